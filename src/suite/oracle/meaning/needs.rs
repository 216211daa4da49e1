//! A shader that fits its host needs no more after it is recompiled: no capability, no extension and no larger buffer.

use super::side::Side;
use super::touches::Memory;
use super::{Breaches, Pair, Rule};
use crate::oracle::capabilities;
use rspirv::binary::Assemble;
use shadewright_recompiler::Profile;
use shadewright_recompiler::target::Feature;
use shadewright_spirv::extensions::is_core;
use shadewright_spirv::module::{Framed, Layout, Operands};
use shadewright_spirv::validate::{Rules, validate};
use shadewright_vocabulary::DescriptorKind;
use spirv::Capability::{self, *};
use spirv::{StorageClass, Word};
use std::ops::Range;

/// Each version of SPIR-V has its own words for this one feature.
const LAYER_CAPABILITIES: [Capability; 3] = [ShaderLayer, ShaderViewportIndex, ShaderViewportIndexLayerEXT];
const LAYER_EXTENSION: &str = "SPV_EXT_shader_viewport_index_layer";

pub(super) fn check(pair: &Pair<'_>, breaches: &mut Breaches) {
    if pair.is_lowered || pair.request.has_state {
        return;
    }
    let Pair { source, output, .. } = pair;
    let mut granted = capabilities::granted(source.analysis);
    let has_layers = granted.iter().any(|capability| LAYER_CAPABILITIES.contains(capability));
    if has_layers {
        granted.extend(LAYER_CAPABILITIES);
    }
    // A narrow number is cut out of its row as an integer.
    if pair.request.profile.lower_ubo_vec4
        && source.used_descriptors().iter().any(|it| it.kind == DescriptorKind::UniformBuffer)
    {
        let narrow = [(UniformAndStorageBuffer8BitAccess, Int8), (UniformAndStorageBuffer16BitAccess, Int16)];
        let integers = narrow.map(|(storage, integer)| granted.contains(&storage).then_some(integer));
        granted.extend(integers.into_iter().flatten());
    }
    for capability in output.analysis.parsed.capabilities().filter(|capability| !granted.contains(capability)) {
        breaches
            .add(Rule::Capability, format!("the output needs the capability {capability:?}, but the source does not"));
    }
    for name in output.view.module.extensions.iter().map(|inst| inst.string(0)) {
        let is_declared = source.view.module.extensions.iter().any(|inst| is_same_extension(inst.string(0), name));
        if !(is_declared || is_core(name, source.view.minor_version()) || has_layers && name == LAYER_EXTENSION) {
            breaches.add(Rule::Extension, format!("the output needs the extension {name}, but the source does not"));
        }
    }
    check_buffers(pair, breaches);
    check_push_constants(pair, breaches);
}

/// Whether the source has a relaxed layout that the profile has not.
pub(super) fn lacks_layout(source: &Side<'_>, profile: &Profile) -> bool {
    let offered = [Feature::ScalarBlockLayout, Feature::UniformStandardLayout].map(|feature| profile.has(feature));
    if offered == [true; 2] {
        return false;
    }
    let words = source.view.module.assemble();
    let is_valid = |[scalar_layout, standard_uniforms]: [bool; 2]| {
        let rules = Rules::StrictWith { scalar_layout, standard_uniforms };
        Framed::new(&words).is_ok_and(|framed| validate(framed, rules, true).is_ok())
    };
    !is_valid(offered) && is_valid([true; 2])
}

/// An extension keeps its name when another vendor, or Khronos, takes it over.
fn is_same_extension(one: &str, other: &str) -> bool {
    one.splitn(3, '_').nth(2) == other.splitn(3, '_').nth(2)
}

fn extent(side: &Side<'_>, block: Word) -> Option<Range<u64>> {
    Layout::new(side.view, side.view.without_arrays(block))?.extent()
}

fn check_buffers(pair: &Pair<'_>, breaches: &mut Breaches) {
    let Pair { source, output, .. } = pair;
    for new in output.used_descriptors() {
        let ends = source.descriptors_at(new.binding).map(|old| Some(extent(source, old.variable.pointee)?.end));
        let old_end = ends.collect::<Option<Vec<_>>>().and_then(|ends| ends.into_iter().max());
        let Some((old_end, extent)) = old_end.zip(extent(output, new.variable.pointee)) else { continue };
        let is_in_rows = new.kind == DescriptorKind::UniformBuffer && pair.request.profile.lower_ubo_vec4;
        if extent.end > old_end.next_multiple_of(if is_in_rows { 16 } else { 1 }) {
            let (memory, end) = (Memory::Bound(new.binding), extent.end);
            breaches
                .add(Rule::BlockSize, format!("the block at {memory} has {end} bytes, but the source's has {old_end}"));
        }
    }
}

fn check_push_constants(&Pair { source, output, .. }: &Pair<'_>, breaches: &mut Breaches) {
    let extents = |side: &Side<'_>| -> Option<Vec<_>> {
        let blocks = side.view.globals().filter(|global| global.class == StorageClass::PushConstant);
        // Vulkan's ranges are in whole words.
        blocks.map(|block| extent(side, block.pointee).map(|it| it.start / 4 * 4..it.end.next_multiple_of(4))).collect()
    };
    let Some((before, after)) = extents(source).zip(extents(output)) else { return };
    for new in after.iter().filter(|new| !before.iter().any(|old| old.start <= new.start && new.end <= old.end)) {
        breaches
            .add(Rule::BlockSize, format!("the push constants take the bytes {new:?}, but the source's {before:?}"));
    }
}

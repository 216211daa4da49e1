//! The fields about descriptors and push constants.

use super::Fields;
use crate::oracle::interface::Emitted;
use shadewright_recompiler::ir::Binding;
use shadewright_recompiler::target::DescriptorKind::{self, *};
use shadewright_spirv::module::Descriptor;
use shadewright_spirv::module::{Layout, Operands, View};
use spirv::{Op, StorageClass};
use std::collections::BTreeMap;

pub(super) fn check(stage: &Emitted<'_, '_>, fields: &mut Fields<'_>) {
    descriptors(stage, fields);
    names(stage, fields);
    let info = stage.info;
    let of_kinds = |kinds: &'static [DescriptorKind]| {
        stage.analysis.descriptors.iter().filter(move |descriptor| kinds.contains(&descriptor.kind))
    };
    let textures = || of_kinds(&[CombinedImageSampler, SampledImage, UniformTexelBuffer]);
    let images = || of_kinds(&[StorageImage, StorageTexelBuffer]);
    fields.compare("texture_count", info.texture_count, count(&stage.analysis.view, textures()));
    fields.compare("image_count", info.image_count, count(&stage.analysis.view, images()));
    fields.compare("textures_used", info.textures_used, mask(textures()));
    fields.compare("images_used", info.images_used, mask(images()));
    fields.compare("image_buffers", info.image_buffers, mask(of_kinds(&[StorageTexelBuffer])));
    fields.compare("msaa_images", info.msaa_images, mask(images().filter(|image| image.multisampled)));
    fields.compare("push_constants", info.push_constants, push_constants(&stage.analysis.view));
}

/// A count that can be specialised stands at its default.
fn default_count(view: &View<'_>, descriptor: &Descriptor<'_>) -> Option<u32> {
    descriptor.count.or_else(|| {
        let array = view.definition(descriptor.variable.pointee).filter(|it| it.op() == Op::TypeArray)?;
        view.specialised_value(array.id(1))
    })
}

fn count<'d, 'a: 'd>(view: &View<'_>, descriptors: impl Iterator<Item = &'d Descriptor<'a>>) -> u32 {
    descriptors.fold(0, |sum, descriptor| sum.saturating_add(default_count(view, descriptor).unwrap_or(1)))
}

fn mask<'d, 'a: 'd>(descriptors: impl Iterator<Item = &'d Descriptor<'a>>) -> u64 {
    descriptors.fold(0, |mask, descriptor| mask | 1u64.checked_shl(descriptor.binding.binding).unwrap_or(0))
}

/// Views of one buffer are one descriptor, which is written if any of them is.
fn descriptors(stage: &Emitted<'_, '_>, fields: &mut Fields<'_>) {
    let (mut claimed, mut found) = (BTreeMap::<_, bool>::new(), BTreeMap::<_, bool>::new());
    for info in &stage.info.descriptors {
        *claimed.entry((info.set, info.binding, info.kind, info.count)).or_default() |= info.written;
    }
    for descriptor in &stage.analysis.descriptors {
        let Binding { set, binding } = descriptor.binding;
        let count = default_count(&stage.analysis.view, descriptor);
        *found.entry((set, binding, descriptor.kind, count)).or_default() |= stage.entry.writes(descriptor);
    }
    fields.compare("descriptors", claimed, found);
}

/// Each entry names a variable of the program, in the program's order, and keeps any binding that it has there.
fn names(stage: &Emitted<'_, '_>, fields: &mut Fields<'_>) {
    let variables = &stage.program.variables;
    let mut rest = variables.iter().filter_map(|(var, variable)| Some((var, variable.kind.descriptor()?.binding)));
    for info in &stage.info.descriptors {
        let reason = match rest.find(|&(var, _)| variables.label(var) == info.name) {
            None => "is no descriptor of the program, or is out of order",
            Some((_, Some(own))) if own != (Binding { set: info.set, binding: info.binding }) => {
                "has another binding in the program"
            }
            Some(_) => continue,
        };
        return fields.wrong("descriptors.name", format!("`{}` {reason}", info.name));
    }
}

/// From the first byte of the block's members to their end, in the whole words that Vulkan's ranges take.
fn push_constants(view: &View<'_>) -> Option<(u32, u32)> {
    let block = view.globals().find(|global| global.class == StorageClass::PushConstant)?.pointee;
    let extent = Layout::new(view, block)?.extent()?;
    Some(((extent.start / 4 * 4).try_into().ok()?, extent.end.next_multiple_of(4).try_into().ok()?))
}

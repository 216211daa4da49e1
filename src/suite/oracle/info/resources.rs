//! The fields about descriptors and push constants.

use super::Fields;
use crate::oracle::interface::Emitted;
use shadewright_recompiler::ir::{Binding, Variable};
use shadewright_recompiler::target::DescriptorKind::{self, *};
use shadewright_spirv::module::Descriptor;
use shadewright_spirv::module::{Index, Layout, Operands, View};
use spirv::{Op, StorageClass};
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

pub(super) fn check(stage: &Emitted<'_, '_>, fields: &mut Fields<'_>) {
    descriptors(stage, fields);
    names(stage, fields);
    used_sizes(stage, fields);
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

/// A used size covers every row that the module can read, and no more than the block. It may cover rows that only
/// another pipeline state reads.
fn used_sizes(stage: &Emitted<'_, '_>, fields: &mut Fields<'_>) {
    let variables = &stage.program.variables;
    for info in &stage.info.descriptors {
        let binding = Binding { set: info.set, binding: info.binding };
        let declared = stage.analysis.descriptors.iter().filter(|it| it.binding == binding && it.kind == UniformBuffer);
        let bounds: Vec<_> = declared.filter_map(|descriptor| bytes_read(stage, descriptor)).collect();
        let is_right = match info.used_bytes {
            Some(used) => info.kind == UniformBuffer && bounds.iter().any(|bounds| bounds.contains(&used.into())),
            None => {
                let keeps_type = |it: &Variable| it.layout.is_some() || it.alias_of.is_some();
                info.kind != UniformBuffer || variables.items().iter().any(keeps_type)
            }
        };
        if !is_right {
            let reason = format!("`{}` has {:?}, and the module allows {bounds:?}", info.name, info.used_bytes);
            fields.wrong("descriptors.used_bytes", reason);
        }
    }
}

/// For a block of rows: from the end of the last row that an access can name, to the end of the block.
fn bytes_read(stage: &Emitted<'_, '_>, descriptor: &Descriptor<'_>) -> Option<RangeInclusive<u64>> {
    let view = &stage.analysis.view;
    let size = Layout::new(view, view.without_arrays(descriptor.variable.pointee))?.size();
    let accesses = stage.entry.accesses.iter().filter(|access| access.place.variable == descriptor.variable.id);
    let ends = accesses.map(|access| match access.place.path.get(1 + usize::from(descriptor.is_array)) {
        Some(&Index::Constant(row)) => 16 * (u64::from(row) + 1),
        _ => size,
    });
    Some(ends.max().unwrap_or(0)..=size)
}

/// From the first byte of the block's members to their end, in the whole words that Vulkan's ranges take.
fn push_constants(view: &View<'_>) -> Option<(u32, u32)> {
    let block = view.globals().find(|global| global.class == StorageClass::PushConstant)?.pointee;
    let extent = Layout::new(view, block)?.extent()?;
    Some(((extent.start / 4 * 4).try_into().ok()?, extent.end.next_multiple_of(4).try_into().ok()?))
}

//! Numbers for descriptors that a program leaves unbound.

use crate::ir::{Binding, Dim, ImageUse, VariableKind};
use crate::named::named_enum;

named_enum! {
    /// Vulkan's descriptor types.
    #[non_exhaustive]
    pub enum DescriptorKind {
        UniformBuffer = "uniform_buffer",
        StorageBuffer = "storage_buffer",
        /// A texture with a sampler of its own.
        CombinedImageSampler = "combined_image_sampler",
        /// A texture that takes a separate sampler, or none.
        SampledImage = "sampled_image",
        UniformTexelBuffer = "uniform_texel_buffer",
        Sampler = "sampler",
        InputAttachment = "input_attachment",
        StorageImage = "storage_image",
        StorageTexelBuffer = "storage_texel_buffer",
    }
}

impl DescriptorKind {
    /// `None` for a variable that is no descriptor.
    pub(crate) fn of(variable: &VariableKind) -> Option<Self> {
        Some(match variable {
            VariableKind::Uniform(_) => Self::UniformBuffer,
            VariableKind::Storage(_) => Self::StorageBuffer,
            VariableKind::Sampler(_) => Self::Sampler,
            VariableKind::Image(image) => match (image.usage, image.dim) {
                (ImageUse::Combined, _) => Self::CombinedImageSampler,
                (ImageUse::Texture, Dim::Buffer) => Self::UniformTexelBuffer,
                (ImageUse::Texture, _) => Self::SampledImage,
                (ImageUse::Storage { .. }, Dim::Buffer) => Self::StorageTexelBuffer,
                (ImageUse::Storage { .. }, _) => Self::StorageImage,
                (ImageUse::InputAttachment { .. }, _) => Self::InputAttachment,
            },
            _ => return None,
        })
    }
}

/// The next free binding numbers, carried from each stage of a pipeline to the next.
///
/// With [`Profile::unified_bindings`](super::Profile::unified_bindings) everything is in set 0. Otherwise each counter
/// has a set of its own, since Vulkan has only one range of bindings in a set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Bindings {
    /// The one counter, in set 0. Only it or only the others are used.
    pub unified: u32,
    /// Set 0.
    pub uniform_buffer: u32,
    /// Set 1.
    pub storage_buffer: u32,
    /// Set 2: textures of all kinds, samplers and input attachments.
    pub texture: u32,
    /// Set 3: storage images and storage texel buffers.
    pub image: u32,
}

impl Bindings {
    /// Takes the next binding for a descriptor, or for an array of them.
    pub(crate) fn take(&mut self, kind: DescriptorKind, unified: bool) -> Binding {
        let (set, counter) = match kind {
            _ if unified => (0, &mut self.unified),
            DescriptorKind::UniformBuffer => (0, &mut self.uniform_buffer),
            DescriptorKind::StorageBuffer => (1, &mut self.storage_buffer),
            DescriptorKind::StorageImage | DescriptorKind::StorageTexelBuffer => (3, &mut self.image),
            _ => (2, &mut self.texture),
        };
        let binding = *counter;
        *counter = counter.wrapping_add(1);
        Binding { set, binding }
    }
}

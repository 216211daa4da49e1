//! Numbers for descriptors that a program leaves unbound.

use crate::Error;
use crate::ir::{Binding, Dim, ImageUse, VariableKind};
use serde::{Deserialize, Serialize};
use shadewright_vocabulary::DescriptorKind;
#[cfg(feature = "arbitrary")]
use shadewright_vocabulary::likely;

impl VariableKind {
    /// `None` for a variable that is no descriptor.
    pub(crate) fn descriptor_kind(&self) -> Option<DescriptorKind> {
        Some(match self {
            _ if self.is_addressed() => return None,
            VariableKind::Uniform(_) => DescriptorKind::UniformBuffer,
            VariableKind::Storage(_) => DescriptorKind::StorageBuffer,
            VariableKind::Sampler(_) => DescriptorKind::Sampler,
            VariableKind::Image(image) => match (image.usage, image.dim) {
                (ImageUse::Combined, _) => DescriptorKind::CombinedImageSampler,
                (ImageUse::Texture, Dim::Buffer) => DescriptorKind::UniformTexelBuffer,
                (ImageUse::Texture, _) => DescriptorKind::SampledImage,
                (ImageUse::Storage { .. }, Dim::Buffer) => DescriptorKind::StorageTexelBuffer,
                (ImageUse::Storage { .. }, _) => DescriptorKind::StorageImage,
                (ImageUse::InputAttachment { .. }, _) => DescriptorKind::InputAttachment,
            },
            _ => return None,
        })
    }
}

/// The next free binding numbers, carried from each stage of a pipeline to the next.
///
/// With [`Profile::unified_bindings`](super::Profile::unified_bindings) everything is in set 0. Otherwise each counter
/// has a set of its own, since Vulkan has only one range of bindings in a set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
#[cfg_attr(feature = "arbitrary", derive(arbitrary::Arbitrary))]
pub struct Bindings {
    /// The one counter, in set 0. Only it or only the others are used.
    #[cfg_attr(feature = "arbitrary", arbitrary(with = likely::index))]
    pub unified: u32,
    /// Set 0.
    #[cfg_attr(feature = "arbitrary", arbitrary(with = likely::index))]
    pub uniform_buffer: u32,
    /// Set 1.
    #[cfg_attr(feature = "arbitrary", arbitrary(with = likely::index))]
    pub storage_buffer: u32,
    /// Set 2: textures of all kinds, samplers and input attachments.
    #[cfg_attr(feature = "arbitrary", arbitrary(with = likely::index))]
    pub texture: u32,
    /// Set 3: storage images and storage texel buffers.
    #[cfg_attr(feature = "arbitrary", arbitrary(with = likely::index))]
    pub image: u32,
}

impl Bindings {
    /// Takes the next binding for a descriptor, or for an array of them.
    pub(crate) fn take(&mut self, kind: DescriptorKind, unified: bool) -> Result<Binding, Error> {
        let (set, counter) = match kind {
            _ if unified => (0, &mut self.unified),
            DescriptorKind::UniformBuffer => (0, &mut self.uniform_buffer),
            DescriptorKind::StorageBuffer => (1, &mut self.storage_buffer),
            DescriptorKind::StorageImage | DescriptorKind::StorageTexelBuffer => (3, &mut self.image),
            _ => (2, &mut self.texture),
        };
        let binding = *counter;
        *counter = counter.checked_add(1).ok_or(Error::OutOfBindings { set })?;
        Ok(Binding { set, binding })
    }
}

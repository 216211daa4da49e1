//! The kinds of descriptor, and where one is bound.

use crate::named_enum;
use serde::{Deserialize, Serialize};

named_enum! {
    /// Vulkan's descriptor types.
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

/// A place in the pipeline's layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Binding {
    /// The number of the descriptor set.
    pub set: u32,
    /// Within the set. An array takes one number.
    pub binding: u32,
}

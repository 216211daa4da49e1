//! The declarations of textures, storage images and input attachments.

use super::{Descriptor, Dim, Format, Scalar, TexelKind, Type, Visibility};
use serde::{Deserialize, Serialize};

/// The kind of descriptor behind an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub enum ImageUse {
    /// A texture with a sampler of its own. Never [`Dim::Buffer`].
    Combined,
    /// A texture that takes a separate sampler, or a uniform texel buffer.
    Texture,
    /// A storage image or storage texel buffer.
    Storage {
        /// `None` needs the host's `read_without_format` or `write_without_format`. Atomics need a format.
        format: Option<Format>,
        /// Other invocations can see its writes, after a barrier.
        coherent: bool,
        /// It may change at any time, so each load reads it again.
        volatile: bool,
    },
    /// Always 2D, and never arrayed.
    InputAttachment {
        /// Its place among the subpass's input attachments.
        index: u32,
    },
}

/// The declaration of a texture, storage image, texel buffer or input attachment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub struct Image {
    /// Where it is bound, and whether it is an array of images.
    pub descriptor: Descriptor,
    /// It decides which operations apply.
    pub usage: ImageUse,
    /// It decides the lanes of coordinates.
    pub dim: Dim,
    /// It has layers. Not for 3D images or buffers.
    pub arrayed: bool,
    /// Only for 2D images.
    pub multisampled: bool,
    /// Declared as a depth image. Comparisons do not need it.
    pub depth: bool,
    /// It must agree with the format, if there is one.
    pub texel_kind: TexelKind,
    /// For storage images: the application may bind its memory to another variable that is aliased too.
    pub aliased: bool,
    /// For coherent storage images.
    pub visibility: Visibility,
    /// Its texels are 64-bit integers. It must agree with the format, if there is one.
    pub wide: bool,
    /// Its texels may be given with no more than 16 bits of precision.
    pub relaxed: bool,
}

impl Image {
    /// A single image that is numbered at emission, with no layers and one sample.
    pub fn new(usage: ImageUse, dim: Dim, texel_kind: TexelKind) -> Self {
        Self {
            descriptor: Descriptor::default(),
            usage,
            dim,
            arrayed: false,
            multisampled: false,
            depth: false,
            texel_kind,
            aliased: false,
            visibility: Visibility::default(),
            wide: false,
            relaxed: false,
        }
    }

    #[doc(hidden)]
    pub const fn is_storage(&self) -> bool {
        matches!(self.usage, ImageUse::Storage { .. })
    }

    /// The lanes of a gradient, of an offset, and of a coordinate without its layer.
    pub const fn spatial_lanes(&self) -> u32 {
        match self.dim {
            Dim::D1 | Dim::Buffer => 1,
            Dim::D2 => 2,
            Dim::D3 | Dim::Cube => 3,
        }
    }

    /// The lanes of a coordinate. A storage cube has three, arrayed or not: the last is 6 * layer + face.
    pub const fn coordinate_lanes(&self) -> u32 {
        if self.is_storage() && matches!(self.dim, Dim::Cube) { 3 } else { self.spatial_lanes() + self.arrayed as u32 }
    }

    /// The type of `image_size`: the extent (two lanes for a cube), then the layers of an array.
    pub const fn size_type(&self) -> Type {
        let extent = if matches!(self.dim, Dim::Cube) { 2 } else { self.spatial_lanes() };
        Type::new(Scalar::I32, extent + self.arrayed as u32)
    }

    /// Whether fetches and size queries name a mip level.
    pub const fn has_levels(&self) -> bool {
        matches!(self.usage, ImageUse::Combined | ImageUse::Texture)
            && !self.multisampled
            && !matches!(self.dim, Dim::Buffer)
    }

    /// Four lanes, whatever the format holds.
    pub const fn texel_type(&self) -> Type {
        Type::new(if self.wide { Scalar::I64 } else { self.texel_kind.scalar() }, 4)
    }

    /// What an atomic works on: the bits of the first lane.
    pub const fn atomic_type(&self) -> Type {
        if self.wide { Type::I64 } else { Type::I32 }
    }
}

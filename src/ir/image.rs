//! The declarations of textures, storage images and input attachments.

use super::{Descriptor, Scalar, Type};
use crate::named::named_enum;

named_enum! {
    /// The axes of an image, without its layers.
    #[non_exhaustive]
    pub enum Dim {
        D1 = "1d",
        D2 = "2d",
        D3 = "3d",
        /// Six square faces, sampled by a direction.
        Cube = "cube",
        /// A texel buffer: one axis, with no levels, layers or sampler.
        Buffer = "buffer",
    }
}

named_enum! {
    /// What the four lanes of a texel are in the shader.
    #[non_exhaustive]
    pub enum TexelKind {
        /// `f32`, from a float or normalised format.
        Float = "float",
        /// `i32`, from a `SINT` format.
        Signed = "signed",
        /// `i32`, from a `UINT` format.
        Unsigned = "unsigned",
    }
}

impl TexelKind {
    /// The type of one lane.
    pub const fn scalar(self) -> Scalar {
        match self {
            Self::Float => Scalar::F32,
            Self::Signed | Self::Unsigned => Scalar::I32,
        }
    }
}

macro_rules! formats {
    ($($kind:ident: $($variant:ident $name:literal)*;)*) => {
        named_enum! {
            /// The format of a storage image, as GLSL names it.
            #[non_exhaustive]
            pub enum Format { $($($variant = $name,)*)* }
        }

        impl Format {
            /// What a load from an image of this format gives.
            pub const fn texel_kind(self) -> TexelKind {
                match self {
                    $($(Self::$variant)|* => TexelKind::$kind,)*
                }
            }

            pub(crate) const fn spirv(self) -> spirv::ImageFormat {
                match self {
                    $($(Self::$variant => spirv::ImageFormat::$variant,)*)*
                }
            }
        }
    };
}

formats! {
    Float: Rgba32f "rgba32f" Rgba16f "rgba16f" R32f "r32f" Rgba8 "rgba8" Rgba8Snorm "rgba8_snorm" Rg32f "rg32f"
        Rg16f "rg16f" R11fG11fB10f "r11f_g11f_b10f" R16f "r16f" Rgba16 "rgba16" Rgb10A2 "rgb10_a2" Rg16 "rg16"
        Rg8 "rg8" R16 "r16" R8 "r8" Rgba16Snorm "rgba16_snorm" Rg16Snorm "rg16_snorm" Rg8Snorm "rg8_snorm"
        R16Snorm "r16_snorm" R8Snorm "r8_snorm";
    Signed: Rgba32i "rgba32i" Rgba16i "rgba16i" Rgba8i "rgba8i" R32i "r32i" Rg32i "rg32i" Rg16i "rg16i" Rg8i "rg8i"
        R16i "r16i" R8i "r8i";
    Unsigned: Rgba32ui "rgba32ui" Rgba16ui "rgba16ui" Rgba8ui "rgba8ui" R32ui "r32ui" Rgb10a2ui "rgb10_a2ui"
        Rg32ui "rg32ui" Rg16ui "rg16ui" Rg8ui "rg8ui" R16ui "r16ui" R8ui "r8ui";
}

/// The kind of descriptor behind an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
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
}

impl Image {
    /// A single image that is numbered at emission, with no layers and one sample.
    pub fn new(usage: ImageUse, dim: Dim, texel_kind: TexelKind) -> Self {
        let descriptor = Descriptor::default();
        Self { descriptor, usage, dim, arrayed: false, multisampled: false, depth: false, texel_kind }
    }

    pub(crate) const fn is_storage(&self) -> bool {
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
        Type::new(self.texel_kind.scalar(), 4)
    }
}

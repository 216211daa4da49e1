//! The dimensions and formats of images.

use crate::{Scalar, named_enum};

named_enum! {
    /// The axes of an image, without its layers.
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
            pub enum Format { $($($variant = $name,)*)* }
        }

        impl Format {
            /// What a load from an image of this format gives.
            pub const fn texel_kind(self) -> TexelKind {
                match self {
                    $($(Self::$variant)|* => TexelKind::$kind,)*
                }
            }

            /// Whether a texel is one 64-bit integer.
            pub const fn is_wide(self) -> bool {
                matches!(self, Self::R64i | Self::R64ui)
            }

            #[doc(hidden)]
            pub const fn spirv(self) -> spirv::ImageFormat {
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
        R16i "r16i" R8i "r8i" R64i "r64i";
    Unsigned: Rgba32ui "rgba32ui" Rgba16ui "rgba16ui" Rgba8ui "rgba8ui" R32ui "r32ui" Rgb10a2ui "rgb10_a2ui"
        Rg32ui "rg32ui" Rg16ui "rg16ui" Rg8ui "rg8ui" R16ui "r16ui" R8ui "r8ui" R64ui "r64ui";
}

//! Handles, and what is behind them.

use crate::call::{Failure, Outcome};
use crate::numbers::Numbered;
use shadewright_recompiler::front::maxwell::{BankPlace, ComposedHandle, HandleWord, TextureType};
use shadewright_recompiler::ir::{Dim, Format, TexelKind};

/// A place in a constant bank.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SwPlace {
    pub bank: u32,
    /// In bytes.
    pub offset: u32,
}

/// What one word of a bank gives a handle: the word, shifted and then masked.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct SwHandleWord {
    pub place: SwPlace,
    /// To the left, or to the right if it is negative.
    pub shift: i32,
    /// If it is 0, the word is not used and need not be read.
    pub mask: u32,
}

/// The handle of a texture: the OR of two words and a constant. Its low 20 bits are the texture's index in the guest's
/// pool, and the rest are the sampler's. Most handles are the first word as it is.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct SwHandle {
    pub words: [SwHandleWord; 2],
    pub constant: u32,
}

pub const SW_TEXTURE_ARRAYED: u32 = 1;
pub const SW_TEXTURE_MULTISAMPLED: u32 = 2;
/// Lookups give its coordinates in texels. Bind it with an ordinary sampler.
pub const SW_TEXTURE_UNNORMALISED: u32 = 4;

/// What is behind a handle.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct SwTextureType {
    /// An SW_DIM.
    pub dim: u32,
    /// The OR of any of SW_TEXTURE.
    pub flags: u32,
    /// An SW_TYPE. A `format` takes its place.
    pub texel_type: u32,
    /// An image format as SPIR-V numbers them, or 0. With one, the host need not read or write images without a format.
    pub format: u32,
}

impl From<BankPlace> for SwPlace {
    fn from(BankPlace { bank, offset }: BankPlace) -> Self {
        Self { bank, offset }
    }
}

impl From<SwPlace> for BankPlace {
    fn from(SwPlace { bank, offset }: SwPlace) -> Self {
        Self { bank, offset }
    }
}

impl From<ComposedHandle> for SwHandle {
    fn from(ComposedHandle { words, constant }: ComposedHandle) -> Self {
        let word = |HandleWord { place, shift, mask }| SwHandleWord { place: place.into(), shift, mask };
        Self { words: words.map(word), constant }
    }
}

impl From<TextureType> for SwTextureType {
    fn from(TextureType { dim, arrayed, multisampled, texel_kind, format, unnormalised }: TextureType) -> Self {
        let flags = (u32::from(arrayed) * SW_TEXTURE_ARRAYED)
            | (u32::from(multisampled) * SW_TEXTURE_MULTISAMPLED)
            | (u32::from(unnormalised) * SW_TEXTURE_UNNORMALISED);
        Self { dim: dim.number(), flags, texel_type: texel_kind.number(), format: format.map_or(0, Format::number) }
    }
}

impl SwTextureType {
    pub(crate) fn to_rust(self) -> Outcome<TextureType> {
        if self.flags & !(SW_TEXTURE_ARRAYED | SW_TEXTURE_MULTISAMPLED | SW_TEXTURE_UNNORMALISED) != 0 {
            return Err(Failure::argument(format!("a texture's `flags` cannot be {:#x}", self.flags)));
        }
        let format = Format::optional(self.format, "format")?;
        Ok(TextureType {
            dim: Dim::from_number(self.dim, "dim")?,
            arrayed: self.flags & SW_TEXTURE_ARRAYED != 0,
            multisampled: self.flags & SW_TEXTURE_MULTISAMPLED != 0,
            texel_kind: format.map_or(TexelKind::from_number(self.texel_type, "texel_type")?, Format::texel_kind),
            format,
            unnormalised: self.flags & SW_TEXTURE_UNNORMALISED != 0,
        })
    }
}

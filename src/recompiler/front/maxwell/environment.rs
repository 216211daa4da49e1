//! What an emulator tells the front end, and what it is told in return.

use super::Header;
use crate::ir::{Dim, Format, Program, TexelKind};
use crate::{DescriptorInfo, Diagnostic};
use std::fmt;
use std::ops::Range;

/// One guest program, and the state around it. [`Dependencies`] lists the answers that a translation used.
pub trait Environment {
    /// The program's header, with the guest's state set in it.
    fn header(&self) -> &Header;

    /// The word at a byte address of the code segment, or `None` where there is none.
    fn code(&self, address: u32) -> Option<u64>;

    /// The address of the program's first scheduling word.
    fn entry(&self) -> u32 {
        0
    }

    /// For a vertex program: program A, if the guest runs one before it.
    fn vertex_a(&self) -> Option<&dyn Environment> {
        None
    }

    /// A word of a constant bank. It is asked only for jump tables; all else is read when the shader runs.
    fn constant(&self, _place: BankPlace) -> Option<u32> {
        None
    }

    /// The texture whose handle is at `place`. Without an answer it is as the instruction says, and holds floats.
    fn texture(&self, _place: BankPlace) -> Option<TextureType> {
        None
    }

    /// As [`Environment::texture`], for a surface instruction's image.
    fn image(&self, _place: BankPlace) -> Option<TextureType> {
        None
    }

    /// The bank of the handles that instructions name by their offset.
    fn texture_bank(&self) -> u32 {
        0
    }

    /// Where the driver keeps the storage buffers' addresses. These are the buffers that a run-time search tries.
    /// Without a table, an address that cannot be traced to a bank is an error.
    fn storage_table(&self) -> Option<StorageTable> {
        None
    }

    /// The words of banks that stand for the draw's parameters, where the host cannot fill them in, as in an indirect
    /// draw. A vertex stage then reads the host's built-ins in their place.
    fn draw_parameters(&self) -> DrawParameters {
        DrawParameters::default()
    }

    /// A bit for each bank that a load which computes its bank may read. The others read as zeros there.
    fn bound_banks(&self) -> u32 {
        u32::MAX
    }

    /// Whether an unknown or unsupported instruction gives zeros and a [`Diagnostic::SkippedInstruction`], and no error.
    fn is_lenient(&self) -> bool {
        false
    }

    /// Whether `.FTZ` is worth extra instructions where no float mode of the host can stand for it.
    fn needs_exact_denormals(&self) -> bool {
        true
    }
}

/// A place in a constant bank, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BankPlace {
    /// The bank's number.
    pub bank: u32,
    /// From the start of the bank.
    pub offset: u32,
}

impl fmt::Display for BankPlace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "c[{:#x}][{:#x}]", self.bank, self.offset)
    }
}

/// Where the driver lists the storage buffers, in entries of 16 bytes: a 64-bit address, then a 32-bit size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StorageTable {
    /// The first entry.
    pub start: BankPlace,
    /// How many there are.
    pub entries: u32,
}

/// Where the guest's driver keeps the parameters of a draw. `None` leaves the word to its bank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub struct DrawParameters {
    /// The word that stands for `BaseVertex`.
    pub base_vertex: Option<BankPlace>,
    /// The one for `BaseInstance`.
    pub base_instance: Option<BankPlace>,
    /// The one for `DrawIndex`.
    pub draw_index: Option<BankPlace>,
}

/// What is behind a handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub struct TextureType {
    /// The shape of one layer.
    pub dim: Dim,
    /// It has layers.
    pub arrayed: bool,
    /// It has several samples for each texel.
    pub multisampled: bool,
    /// What a shader gets from it.
    pub texel_kind: TexelKind,
    /// A storage image is declared with it, so that the host need not read or write without a format.
    pub format: Option<Format>,
}

impl TextureType {
    /// Of floats, with one sample.
    pub fn new(dim: Dim, arrayed: bool) -> Self {
        Self { dim, arrayed, multisampled: false, texel_kind: TexelKind::Float, format: None }
    }

    /// The same, with this format and its kind of texel.
    #[must_use]
    pub fn with_format(self, format: Format) -> Self {
        Self { texel_kind: format.texel_kind(), format: Some(format), ..self }
    }
}

/// A program, and how to bind and cache it.
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub struct Translation {
    /// The IR, for [`Shader::new`](crate::Shader::new).
    pub program: Program,
    /// What to bind to its descriptors.
    pub resources: Resources,
    /// What it rests on.
    pub dependencies: Dependencies,
    /// What the host cannot do as the guest does.
    pub diagnostics: Vec<Diagnostic>,
}

/// The guest's names for a program's descriptors.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Resources(pub(super) Vec<(std::sync::Arc<str>, Resource)>);

/// What to bind to a descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub enum Resource {
    /// The constant bank with this number.
    Bank(u32),
    /// The buffer whose address is at this place, from that address on, rounded down to a multiple of
    /// [`Profile::storage_buffer_alignment`](crate::Profile::storage_buffer_alignment).
    StorageBuffer(BankPlace),
    /// The texture and sampler whose handle is at `handle`. With a `sampler`, the handle is the OR of the two words.
    Texture {
        /// The word that names the texture.
        handle: BankPlace,
        /// The word that names the sampler, if that is another.
        sampler: Option<BankPlace>,
    },
    /// The storage image whose handle is at this place, viewed in the format that its variable has, if any.
    Image(BankPlace),
}

impl Resources {
    /// With the names of their variables, whether or not optimisation leaves those in use.
    pub fn iter(&self) -> impl Iterator<Item = (&str, Resource)> {
        self.0.iter().map(|(name, resource)| (&**name, *resource))
    }

    /// What to bind to one of [`ShaderInfo::descriptors`](crate::ShaderInfo::descriptors).
    pub fn of(&self, descriptor: &DescriptorInfo) -> Option<Resource> {
        self.0.iter().find(|(name, _)| **name == *descriptor.name).map(|&(_, resource)| resource)
    }
}

/// The answers that a translation used, to the questions that name a place. While these, the other answers and the
/// profile stay the same, so does the translation.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub struct Dependencies {
    /// The addresses of the code that was read, in order. Scheduling words do not matter, even within a range.
    pub code: Vec<Range<u32>>,
    /// Likewise for program A of a vertex pair.
    pub vertex_a_code: Vec<Range<u32>>,
    /// The answers of [`Environment::constant`], in the order of their places, as are the next two.
    pub constants: Vec<(BankPlace, u32)>,
    /// Those of [`Environment::texture`].
    pub textures: Vec<(BankPlace, Option<TextureType>)>,
    /// Those of [`Environment::image`].
    pub images: Vec<(BankPlace, Option<TextureType>)>,
    /// That of [`Environment::draw_parameters`], which only a vertex stage asks.
    pub draw_parameters: Option<DrawParameters>,
}

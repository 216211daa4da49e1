//! What an emulator tells the front end, and what it is told in return.

use super::{ComposedHandle, Header, PoolSizes};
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

    /// A word of a constant bank. It is asked for jump tables, and in bank 1 for the masks of handles and the offsets of
    /// lookups. All else is read when the shader runs.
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

    /// The texture behind a handle that the shader puts together from several parts. An emulator reads its words, and
    /// looks up [`ComposedHandle::value`]. Without an answer, [`Environment::texture`] is asked about each word that may
    /// name the texture, and the answer that fits the instruction is taken.
    fn composed_texture(&self, _handle: ComposedHandle) -> Option<TextureType> {
        None
    }

    /// As [`Environment::composed_texture`], for a surface instruction's image.
    fn composed_image(&self, _handle: ComposedHandle) -> Option<TextureType> {
        None
    }

    /// The bytes of a bank outside which it has no handles, such as the size that is bound. An array of handles whose
    /// index has no small bound is looked for in all of them.
    fn handle_span(&self, _bank: u32) -> Range<u32> {
        0..1 << 16
    }

    /// The lengths of [`Resource::TexturePool`] and the other pools.
    fn pool_sizes(&self) -> PoolSizes {
        PoolSizes::default()
    }

    /// Whether the host may draw at another resolution than the guest's. The shader then reads [`Resource::Scales`].
    fn scales_resolution(&self) -> bool {
        false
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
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
    /// Lookups give its coordinates in texels, as for a rectangle texture. The shader divides them by its size, so the
    /// host binds it with an ordinary sampler.
    pub unnormalised: bool,
}

impl TextureType {
    /// Of floats, with one sample.
    pub fn new(dim: Dim, arrayed: bool) -> Self {
        Self { dim, arrayed, multisampled: false, texel_kind: TexelKind::Float, format: None, unnormalised: false }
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub enum Resource {
    /// The constant bank with this number.
    Bank(u32),
    /// The buffer whose address is at this place, from that address on, rounded down to a multiple of
    /// [`Profile::storage_buffer_alignment`](crate::Profile::storage_buffer_alignment).
    StorageBuffer(BankPlace),
    /// The texture and sampler whose handle is at `handle`. With a `sampler`, the handle is the OR of the two words.
    Texture {
        /// The word that names the texture, as far as the environment can tell the two apart.
        handle: BankPlace,
        /// The word that names the sampler, if that is another.
        sampler: Option<BankPlace>,
    },
    /// The storage image whose handle is at this place, viewed in the format that its variable has, if any.
    Image(BankPlace),
    /// The texture and sampler behind [`ComposedHandle::value`]. It is also how a texture is named whose own type the
    /// instruction cannot use.
    TextureView {
        /// How to work out the handle.
        handle: ComposedHandle,
        /// As the shader declares it. If the texture has no such view, bind a blank one.
        ty: TextureType,
    },
    /// As [`Resource::TextureView`], for a storage image.
    ImageView {
        /// How to work out the handle.
        handle: ComposedHandle,
        /// As the shader declares it.
        ty: TextureType,
    },
    /// An array of sampled images or uniform texel buffers, which handles index when the shader runs. Element n is entry
    /// n of the guest's texture pool viewed as this type, or a blank texture if it has no such view.
    TexturePool(TextureType),
    /// As [`Resource::TexturePool`], of storage images or storage texel buffers.
    ImagePool(TextureType),
    /// An array of samplers. Element n is entry n of the guest's sampler pool.
    SamplerPool,
    /// A uniform buffer of `f32`s, each the host's size of something over the guest's. The first is for the render
    /// targets, and [`Resources::scale_offset`] places the others. It has [`Resources::scales_bytes`] bytes.
    Scales,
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

    /// The byte of [`Resource::Scales`] at which the host puts the scale of this texture or storage image. `None` for
    /// any other descriptor, and if the shader reads no scales. The scale of an image that is written must be 1.
    pub fn scale_offset(&self, descriptor: &DescriptorInfo) -> Option<u32> {
        use Resource::{Image, ImageView, Scales, Texture, TextureView};
        let position = self.0.iter().position(|(name, _)| **name == *descriptor.name)?;
        let is_single = matches!(self.0[position].1, Texture { .. } | Image(_) | TextureView { .. } | ImageView { .. });
        (is_single && self.iter().any(|(_, resource)| resource == Scales)).then(|| Self::scale_offset_at(position))
    }

    /// The size of [`Resource::Scales`], which has a word for each of [`Resources::iter`] after its first.
    pub fn scales_bytes(&self) -> u32 {
        Self::scale_offset_at(self.0.len()).next_multiple_of(16)
    }

    pub(super) fn scale_offset_at(position: usize) -> u32 {
        4 * (position as u32 + 1)
    }
}

/// The answers that a translation used, to the questions that name a place. While these, the other answers and the
/// profile stay the same, so does the translation.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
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
    /// The places at which [`Environment::constant`] had no answer, in order.
    pub unknown_constants: Vec<BankPlace>,
    /// Those of [`Environment::composed_texture`], in the order of their handles.
    pub composed_textures: Vec<(ComposedHandle, Option<TextureType>)>,
    /// Those of [`Environment::composed_image`].
    pub composed_images: Vec<(ComposedHandle, Option<TextureType>)>,
    /// Those of [`Environment::handle_span`], by bank.
    pub handle_spans: Vec<(u32, Range<u32>)>,
}

//! Programs in files: deko3d's `.dksh` container, and raw code after its header.

use super::{
    BankPlace, ComposedHandle, DrawParameters, Environment, Error, ErrorKind, Header, PoolSizes, StorageTable,
    TextureType,
};
use crate::ir::{Stage, TessPrimitive, TessSpacing};
use std::collections::BTreeMap;
use std::ops::Range;

/// An [`Environment`] that holds all its answers. Banks are laid out as deko3d does, until the fields say otherwise.
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub struct Binary {
    /// The answer of [`Environment::header`].
    pub header: Header,
    /// The address of `code[0]`, which is a scheduling word.
    pub entry: u32,
    /// Every word, the scheduling words among them.
    pub code: Vec<u64>,
    /// The words of bank 1, where the compiler puts constants of its own.
    pub constants: Vec<u32>,
    /// What is behind each texture's handle.
    pub textures: Vec<(BankPlace, TextureType)>,
    /// What is behind each storage image's handle.
    pub images: Vec<(BankPlace, TextureType)>,
    /// The words of the banks that handles are read from, if they are known. A handle that is not listed above, or
    /// that is composed, then names what is listed at a word with the same index in its low 20 bits.
    pub handle_banks: BTreeMap<u32, Vec<u32>>,
    /// The answer of [`Environment::pool_sizes`].
    pub pool_sizes: PoolSizes,
    /// The answer of [`Environment::scales_resolution`].
    pub scales_resolution: bool,
    /// The answer of [`Environment::texture_bank`].
    pub texture_bank: u32,
    /// The answer of [`Environment::storage_table`].
    pub storage_table: Option<StorageTable>,
    /// The answer of [`Environment::is_lenient`].
    pub lenient: bool,
    /// The answer of [`Environment::draw_parameters`].
    pub draw_parameters: DrawParameters,
    /// The program that runs before this vertex program, if one does.
    pub vertex_a: Option<Box<Self>>,
}

const DKSH_MAGIC: &[u8] = b"DKSH";
const DKSH_STAGES: [Stage; 6] =
    [Stage::Vertex, Stage::Fragment, Stage::Geometry, Stage::TessControl, Stage::TessEval, Stage::Compute];

fn bad(what: &'static str) -> Error {
    ErrorKind::Container(what).into()
}

fn words<const N: usize>(bytes: &[u8], start: u32) -> Option<[u32; N]> {
    let chunks = bytes.get(start as usize..)?.as_chunks().0.first_chunk::<N>()?;
    Some(chunks.map(u32::from_le_bytes))
}

fn code_words(bytes: &[u8]) -> Vec<u64> {
    bytes.as_chunks().0.iter().map(|&chunk| u64::from_le_bytes(chunk)).collect()
}

impl Binary {
    /// `code` starts with a scheduling word, at address 0.
    pub fn new(header: Header, code: Vec<u64>) -> Self {
        let offset = [0xb0, 0x250, 0x3f0, 0x590, 0x730, 0x140][header.stage as usize];
        let storage_table = Some(StorageTable { start: BankPlace { bank: 0, offset }, entries: 16 });
        let (constants, textures, images) = Default::default();
        Self {
            header,
            entry: 0,
            code,
            constants,
            textures,
            images,
            handle_banks: BTreeMap::new(),
            pool_sizes: PoolSizes::default(),
            scales_resolution: false,
            texture_bank: 0,
            storage_table,
            lenient: false,
            draw_parameters: DrawParameters::default(),
            vertex_a: None,
        }
    }

    /// A `.dksh` file if it starts as one, and otherwise raw code after its shader program header.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        if bytes.starts_with(DKSH_MAGIC) { Self::from_dksh(bytes) } else { Self::from_raw(bytes) }
    }

    /// Whether `bytes` start as [`Binary::parse`] expects.
    pub fn is_recognised(bytes: &[u8]) -> bool {
        let has_version = |header: &[u32; Header::WORDS]| header[0] >> 5 & 31 <= 4;
        bytes.starts_with(DKSH_MAGIC)
            || words(bytes, 0).filter(has_version).is_some_and(|it| Header::graphics(&it).is_ok())
    }

    /// A shader program header, then the code.
    pub fn from_raw(bytes: &[u8]) -> Result<Self, Error> {
        let header = words(bytes, 0).ok_or_else(|| bad("it is shorter than a shader program header"))?;
        Self::from_code(Header::graphics(&header)?, &bytes[Header::BYTES as usize..])
    }

    /// The code alone, as a compute shader is stored.
    pub fn from_code(header: Header, bytes: &[u8]) -> Result<Self, Error> {
        if !bytes.len().is_multiple_of(8) {
            return Err(bad("the code ends within a word"));
        }
        Ok(Self::new(header, code_words(bytes)))
    }

    /// A `.dksh` file with one program.
    pub fn from_dksh(bytes: &[u8]) -> Result<Self, Error> {
        let short = || bad("the DKSH file ends too soon");
        let [_, header_size, control_size, code_size, programs, count] = words(bytes, 0).ok_or_else(short)?;
        if !bytes.starts_with(DKSH_MAGIC) || header_size != 24 {
            return Err(bad("it does not start with a DKSH header"));
        } else if count != 1 {
            return Err(bad("a DKSH file must hold exactly one program"));
        }
        let (control, rest) = bytes.split_at_checked(control_size as usize).ok_or_else(short)?;
        let section = rest.get(..code_size as usize).ok_or_else(short)?;
        let [kind, entry, _, bank_start, bank_size, _, state @ ..] =
            words::<14>(control, programs).ok_or_else(|| bad("the program header is outside the control section"))?;
        let stage = *DKSH_STAGES.get(kind as usize).ok_or_else(|| bad("the program type is unknown"))?;
        let bank = section.get(bank_start as usize..).and_then(|rest| rest.get(..bank_size as usize));
        let bank = bank.ok_or_else(|| bad("bank 1 is outside the code section"))?;

        let program_at = |entry: u32| {
            let end = if bank_size != 0 && bank_start > entry { bank_start } else { code_size };
            let bytes = section.get(entry as usize..end as usize);
            let bytes = bytes.ok_or_else(|| bad("the entry point is outside the code section"))?;
            let constants = bank.as_chunks().0.iter().map(|&chunk| u32::from_le_bytes(chunk)).collect();
            Ok::<_, Error>(Self { constants, ..Self::from_dksh_program(stage, entry, bytes, state)? })
        };
        let has_vertex_a = stage == Stage::Vertex && state[1] != 0;
        let vertex_a = has_vertex_a.then(|| program_at(state[0]).map(Box::new)).transpose()?;
        Ok(Self { vertex_a, ..program_at(entry)? })
    }

    fn from_dksh_program(stage: Stage, entry: u32, bytes: &[u8], state: [u32; 8]) -> Result<Self, Error> {
        if stage == Stage::Compute {
            let [x, y, z, shared_bytes, low, high, call_stack, _] = state;
            let local_bytes = Header::local_bytes_of(low, high, call_stack);
            return Ok(Self {
                entry,
                ..Self::from_code(Header::compute([x, y, z], shared_bytes, local_bytes), bytes)?
            });
        }
        let mut binary = Self { entry: entry.wrapping_add(Header::BYTES), ..Self::from_raw(bytes)? };
        if binary.header.stage != stage {
            return Err(bad("the program type is not that of the shader program header"));
        }
        apply_dksh_state(&mut binary.header, state[0]).map(|()| binary)
    }
}

/// The container holds what deko3d writes to the guest's registers when it binds the program.
fn apply_dksh_state(header: &mut Header, first: u32) -> Result<(), Error> {
    let [viewport_relative, early_tests, _, per_sample] = first.to_le_bytes().map(|byte| byte != 0);
    match header.stage {
        Stage::Fragment => (header.modes.early_fragment_tests, header.per_sample) = (early_tests, Some(per_sample)),
        Stage::Geometry => header.viewport_relative_layer = viewport_relative,
        Stage::TessEval => {
            let primitive =
                TessPrimitive::ALL.get(first as usize & 3).zip(TessSpacing::ALL.get(first as usize >> 4 & 3));
            let (&primitive, &spacing) = primitive.ok_or_else(|| bad("the tessellation mode is unknown"))?;
            let output = first >> 8 & 3;
            header.modes.tess_primitive = Some(primitive);
            header.modes.tess_spacing = Some(spacing);
            header.modes.tess_clockwise = Some(output == 3);
            header.modes.tess_point_mode = output == 0;
        }
        _ => {}
    }
    Ok(())
}

impl Binary {
    fn handle_word(&self, place: BankPlace) -> u32 {
        self.handle_banks
            .get(&place.bank)
            .and_then(|words| words.get(place.offset as usize / 4))
            .map_or(0, |&word| word)
    }

    /// A word that is not known reads 0, so that index names nothing.
    fn find_by_index(&self, types: &[(BankPlace, TextureType)], handle: u32) -> Option<TextureType> {
        let index = Some(handle & ComposedHandle::TEXTURE_BITS).filter(|&index| index != 0)?;
        let has_index = |place| self.handle_word(place) & ComposedHandle::TEXTURE_BITS == index;
        types.iter().find(|&&(place, _)| has_index(place)).map(|&(_, ty)| ty)
    }

    fn find(&self, types: &[(BankPlace, TextureType)], place: BankPlace) -> Option<TextureType> {
        let listed = types.iter().find(|(own, _)| *own == place).map(|&(_, ty)| ty);
        listed.or_else(|| self.find_by_index(types, self.handle_word(place)))
    }
}

impl Environment for Binary {
    fn header(&self) -> &Header {
        &self.header
    }

    fn code(&self, address: u32) -> Option<u64> {
        self.code.get(address.checked_sub(self.entry)? as usize / 8).copied()
    }

    fn entry(&self) -> u32 {
        self.entry
    }

    fn vertex_a(&self) -> Option<&dyn Environment> {
        self.vertex_a.as_deref().map(|a| a as _)
    }

    fn constant(&self, place: BankPlace) -> Option<u32> {
        self.constants.get(place.offset as usize / 4).copied().filter(|_| place.bank == 1)
    }

    fn texture(&self, place: BankPlace) -> Option<TextureType> {
        self.find(&self.textures, place)
    }

    fn image(&self, place: BankPlace) -> Option<TextureType> {
        self.find(&self.images, place)
    }

    fn composed_texture(&self, handle: ComposedHandle) -> Option<TextureType> {
        self.find_by_index(&self.textures, handle.value(|place| self.handle_word(place)))
    }

    fn composed_image(&self, handle: ComposedHandle) -> Option<TextureType> {
        self.find_by_index(&self.images, handle.value(|place| self.handle_word(place)))
    }

    fn handle_span(&self, bank: u32) -> Range<u32> {
        let listed = self.textures.iter().chain(&self.images).filter(|(place, _)| place.bank == bank);
        let known = self.handle_banks.get(&bank).map(|words| 0..4 * words.len() as u32);
        let spans = listed.map(|(place, _)| place.offset..place.offset.saturating_add(4)).chain(known);
        spans.reduce(|all, span| all.start.min(span.start)..all.end.max(span.end)).unwrap_or(0..0)
    }

    fn pool_sizes(&self) -> PoolSizes {
        self.pool_sizes
    }

    fn scales_resolution(&self) -> bool {
        self.scales_resolution
    }

    fn is_lenient(&self) -> bool {
        self.lenient
    }

    fn texture_bank(&self) -> u32 {
        self.texture_bank
    }

    fn draw_parameters(&self) -> DrawParameters {
        self.draw_parameters
    }

    fn storage_table(&self) -> Option<StorageTable> {
        self.storage_table
    }
}

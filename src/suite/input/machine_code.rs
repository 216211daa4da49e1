//! Maxwell programs in files, and what commands are told about the state around them.

use crate::case::{parse_runtime, parse_settings};
use crate::files::{FileError, read, read_text};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use shadewright_recompiler::front::maxwell::{self, BankPlace, Binary, ErrorKind, Header, TextureType, Translation};
use shadewright_recompiler::ir::{Dim, Format, Stage};
use shadewright_recompiler::{Profile, RuntimeInfo};
use std::path::{Path, PathBuf};

pub(super) const EXTENSION: &str = "dksh";

/// What a file does not say. The defaults are deko3d's.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub handles: Handles,
    /// Program A, which runs before the vertex program.
    pub vertex_a: Option<PathBuf>,
    /// Makes every input that is no `.dksh` file the bare code of a compute shader with this header.
    pub compute: Option<Header>,
    /// The bytes of bank 1, for the jump tables of raw code.
    pub constants: Option<PathBuf>,
    pub texture_bank: Option<u32>,
    /// Where in bank 0 the storage buffers' addresses start.
    pub storage_table: Option<u32>,
    /// Unknown and unsupported instructions give zeros and a diagnostic.
    pub lenient: bool,
}

/// What a runtime file says of textures, storage images and draw parameters.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Handles {
    textures: Vec<Handle>,
    images: Vec<Handle>,
    draw_parameters: maxwell::DrawParameters,
    #[serde(deserialize_with = "pool_length::<_, { 1 << 20 }>")]
    texture_pool: Option<u32>,
    #[serde(deserialize_with = "pool_length::<_, 4096>")]
    sampler_pool: Option<u32>,
    resolution_scaling: bool,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Handle {
    bank: u32,
    offset: u32,
    #[serde(rename = "type", deserialize_with = "texture_type")]
    ty: TextureType,
    #[serde(default, deserialize_with = "format")]
    format: Option<Format>,
    #[serde(default)]
    unnormalised: bool,
}

fn pool_length<'de, D: Deserializer<'de>, const MOST: u32>(deserializer: D) -> Result<Option<u32>, D::Error> {
    let length = u32::deserialize(deserializer)?;
    if (1..=MOST).contains(&length) {
        Ok(Some(length))
    } else {
        Err(D::Error::custom(format!("the pool has 1 to {MOST} entries")))
    }
}

fn texture_type<'de, D: Deserializer<'de>>(deserializer: D) -> Result<TextureType, D::Error> {
    let name = String::deserialize(deserializer)?;
    let (dim, arrayed, multisampled) = match name.as_str() {
        "1d" => (Dim::D1, false, false),
        "2d" => (Dim::D2, false, false),
        "3d" => (Dim::D3, false, false),
        "cube" => (Dim::Cube, false, false),
        "buffer" => (Dim::Buffer, false, false),
        "1d_array" => (Dim::D1, true, false),
        "2d_array" => (Dim::D2, true, false),
        "cube_array" => (Dim::Cube, true, false),
        "2d_ms" => (Dim::D2, false, true),
        "2d_ms_array" => (Dim::D2, true, true),
        _ => {
            let known = "1d, 2d, 3d, cube, buffer, 1d_array, 2d_array, cube_array, 2d_ms or 2d_ms_array";
            return Err(D::Error::custom(format!("unknown type `{name}`, expected {known}")));
        }
    };
    Ok(TextureType { multisampled, ..TextureType::new(dim, arrayed) })
}

/// Depths are floats, and no storage image has them.
fn format<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Format>, D::Error> {
    let name = String::deserialize(deserializer)?;
    match Format::from_name(&name) {
        None if !matches!(name.as_str(), "depth16" | "depth24" | "depth32f") => Err(D::Error::custom(format!(
            "unknown format `{name}`, expected one as GLSL names it, such as rgba8, or depth16"
        ))),
        format => Ok(format),
    }
}

/// Reads a runtime file once, since it may be a pipe.
pub fn read_runtime(path: &Path) -> Result<(RuntimeInfo, Handles), FileError> {
    read_text(path, |text| Ok((parse_runtime(text)?, parse_settings(text)?)))
}

fn types(handles: &[Handle]) -> Vec<(BankPlace, TextureType)> {
    let entry = |&Handle { bank, offset, ty, format, unnormalised }| {
        let ty = TextureType { unnormalised, ..ty };
        (BankPlace { bank, offset }, format.map_or(ty, |format| ty.with_format(format)))
    };
    handles.iter().map(entry).collect()
}

/// Whether a file is meant as machine code, going by its first bytes or else its name.
pub(crate) fn is_machine_code(path: &Path, bytes: &[u8]) -> bool {
    !bytes.is_empty()
        && !super::has_magic(bytes)
        && (is_container(path, bytes) || Binary::is_recognised(bytes) && bytes.contains(&0))
}

fn is_container(path: &Path, bytes: &[u8]) -> bool {
    bytes.starts_with(b"DKSH") || path.extension().is_some_and(|own| own == EXTENSION) && !Binary::is_recognised(bytes)
}

/// A file's program, and its program A if it is a vertex program and there is one.
pub struct MachineCode<'a> {
    pub path: &'a Path,
    pub binary: Binary,
    pub vertex_a: Option<(&'a Path, Binary)>,
}

impl<'a> MachineCode<'a> {
    pub fn read(path: &'a Path, options: &'a Options) -> Result<Self, FileError> {
        Self::parse(path, &read(path)?, options)
    }

    pub(crate) fn parse(path: &'a Path, bytes: &[u8], options: &'a Options) -> Result<Self, FileError> {
        let mut binary = options.binary(path, bytes)?;
        let own = binary.vertex_a.take().map(|a| options.complete(*a)).transpose()?;
        let vertex_a = match (own, options.vertex_a.as_deref().filter(|_| binary.header.stage == Stage::Vertex)) {
            (Some(_), Some(_)) => return Err(FileError::new(path, "the file has a program A of its own")),
            (None, Some(path)) => Some((path, options.binary(path, &read(path)?)?)),
            (own, None) => own.map(|a| (path, a)),
        };
        if let Some((path, _)) = vertex_a.as_ref().filter(|(_, a)| a.vertex_a.is_some()) {
            return Err(FileError::new(path, "the file holds two programs, so it cannot be program A"));
        }
        Ok(Self { path, binary, vertex_a })
    }

    fn try_translate(&self, profile: &Profile) -> Result<Translation, maxwell::Error> {
        match &self.vertex_a {
            Some((_, a)) => maxwell::translate_vertex_pair(a, &self.binary, profile),
            None => maxwell::translate(&self.binary, profile),
        }
    }

    pub fn translate(&self, profile: &Profile) -> Result<Translation, FileError> {
        self.try_translate(profile).map_err(|error| self.blame(error, profile))
    }

    /// Puts an error down to the file of program A, or else to this one.
    fn blame(&self, error: maxwell::Error, profile: &Profile) -> FileError {
        let is_at_fault = |a: &Binary| {
            a.header.stage != Stage::Vertex || maxwell::translate(a, profile).is_err_and(|own| own == error)
        };
        let path = self.vertex_a.as_ref().filter(|(_, a)| is_at_fault(a)).map_or(self.path, |&(path, _)| path);
        FileError::new(path, error)
    }
}

/// A pass-through geometry shader hands on what the stage before it writes.
fn follow_into_pass_through(stages: &mut [MachineCode<'_>]) {
    let Some(geometry) = stages.iter().position(|code| code.binary.header.is_pass_through()) else { return };
    let earlier = stages.iter().filter(|code| code.binary.header.stage < Stage::Geometry);
    let Some(previous) = earlier.max_by_key(|code| code.binary.header.stage) else { return };
    let programs = previous.vertex_a.iter().map(|(_, a)| a).chain([&previous.binary]);
    let headers: Vec<Header> = programs.map(|program| program.header.clone()).collect();
    headers.iter().for_each(|header| stages[geometry].binary.header.follow(header));
}

/// Translates each stage. Patch varyings that would share locations with others are moved in both tessellation stages.
pub(crate) fn translate_pipeline(
    stages: &mut [MachineCode<'_>],
    profile: &Profile,
) -> Result<Vec<Translation>, FileError> {
    follow_into_pass_through(stages);
    let mut results: Vec<_> = stages.iter().map(|code| code.try_translate(profile)).collect();
    let find = |stage| stages.iter().position(|code| code.binary.header.stage == stage);
    let collides = |at: usize| results[at].as_ref().is_err_and(|it| matches!(it.kind, ErrorKind::SharedLocation(_)));
    if let (Some(first), Some(second)) = (find(Stage::TessControl), find(Stage::TessEval))
        && (collides(first) || collides(second))
        && let Ok([control, evaluation]) = stages.get_disjoint_mut([first, second])
    {
        Header::separate_patches(&mut control.binary.header, &mut evaluation.binary.header);
        (results[first], results[second]) = (control.try_translate(profile), evaluation.try_translate(profile));
    }
    results.into_iter().zip(&*stages).map(|(result, code)| result.map_err(|error| code.blame(error, profile))).collect()
}

impl Options {
    fn binary(&self, path: &Path, bytes: &[u8]) -> Result<Binary, FileError> {
        let parsed = match &self.compute {
            None if super::has_magic(bytes) => return Err(FileError::new(path, "this is SPIR-V, not Maxwell code")),
            _ if is_container(path, bytes) => Binary::from_dksh(bytes),
            Some(header) => Binary::from_code(header.clone(), bytes),
            None => Binary::from_raw(bytes),
        };
        self.complete(parsed.map_err(|error| FileError::new(path, error))?)
    }

    fn complete(&self, mut binary: Binary) -> Result<Binary, FileError> {
        (binary.textures, binary.images) = (types(&self.handles.textures), types(&self.handles.images));
        binary.lenient = self.lenient;
        binary.draw_parameters = self.handles.draw_parameters;
        binary.pool_sizes.textures = self.handles.texture_pool.unwrap_or(binary.pool_sizes.textures);
        binary.pool_sizes.samplers = self.handles.sampler_pool.unwrap_or(binary.pool_sizes.samplers);
        binary.scales_resolution = self.handles.resolution_scaling;
        binary.texture_bank = self.texture_bank.unwrap_or(binary.texture_bank);
        if let (Some(table), Some(offset)) = (&mut binary.storage_table, self.storage_table) {
            table.start.offset = offset;
        }
        if let Some(path) = &self.constants {
            binary.constants = read(path)?.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        }
        Ok(binary)
    }
}

//! Translation: once for each program and host.

use crate::call::{SwStatus, call, make, required};
use crate::environment::{Guest, SwEnvironment};
use crate::numbers::Numbered;
use crate::pointers::{self, Growable};
use crate::profile::SwProfile;
use shadewright_recompiler::Shader;
use shadewright_recompiler::front::assembly;
use shadewright_recompiler::front::maxwell::Prepared;
use shadewright_recompiler::front::spirv::Options;
use shadewright_recompiler::ir::Stage;
use std::ffi::c_char;
use std::ops::Range;

/// A program that is ready for one host. Any thread can emit it, for any pipeline state.
pub struct SwShader(pub(crate) Source);

pub(crate) enum Source {
    Spirv(Box<Shader>),
    Maxwell(Box<Prepared>),
    Assembly(Box<assembly::Prepared>),
}

impl SwShader {
    pub(crate) fn shader(&self) -> &Shader {
        match &self.0 {
            Source::Spirv(shader) => shader,
            Source::Maxwell(prepared) => &prepared.shader,
            Source::Assembly(prepared) => &prepared.shader,
        }
    }

    pub(crate) fn maxwell(&self) -> Option<&Prepared> {
        match &self.0 {
            Source::Spirv(_) | Source::Assembly(_) => None,
            Source::Maxwell(prepared) => Some(prepared),
        }
    }

    pub(crate) fn assembly(&self) -> Option<&assembly::Prepared> {
        match &self.0 {
            Source::Spirv(_) | Source::Maxwell(_) => None,
            Source::Assembly(prepared) => Some(prepared),
        }
    }
}

/// Translates Maxwell code, and prepares it for a host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sw_shader_from_maxwell(
    profile: Option<&SwProfile>,
    environment: *const SwEnvironment,
    out: Option<&mut *mut SwShader>,
) -> SwStatus {
    make(out, || {
        let profile = &required(profile, "profile")?.0;
        // SAFETY: it is the caller's struct.
        let prepared = unsafe { Guest::ask(environment, |guest| Prepared::new(guest, profile)) }??;
        Ok(SwShader(Source::Maxwell(Box::new(prepared))))
    })
}

/// The value of a specialisation constant.
#[repr(C)]
pub struct SwSpecialisation {
    /// Its SpecId.
    pub id: u32,
    pub low_bits: u32,
    /// For a 64-bit constant.
    pub high_bits: u32,
}

/// What to take from a SPIR-V module.
#[repr(C)]
pub struct SwSpirvOptions {
    pub size: usize,
    /// A module with several entry points needs the name of one.
    pub entry_point: *const c_char,
    /// The others stay specialisation constants.
    pub specialisations: *const SwSpecialisation,
    pub specialisation_count: usize,
    /// An SW_STAGE, to choose among entry points of one name.
    pub stage: u32,
    /// True to give the other constants their defaults.
    pub freeze_defaults: u32,
}

// SAFETY: it has only numbers and raw pointers.
unsafe impl Growable for SwSpirvOptions {
    const NAME: &str = "SwSpirvOptions";
}

/// Translates a SPIR-V module, and prepares it for a host. `options` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sw_shader_from_spirv(
    profile: Option<&SwProfile>,
    words: *const u32,
    word_count: usize,
    options: *const SwSpirvOptions,
    out: Option<&mut *mut SwShader>,
) -> SwStatus {
    make(out, || {
        // SAFETY: they are the caller's array and struct.
        let (words, given) =
            unsafe { (pointers::slice(words, word_count, "words")?, pointers::read_optional(options)?) };
        // SAFETY: and the string and the array that the struct names.
        let (entry_point, constants) = unsafe {
            let constants = pointers::slice(given.specialisations, given.specialisation_count, "specialisations")?;
            (pointers::optional_text(given.entry_point, "entry_point")?, constants)
        };
        let entry = |it: &SwSpecialisation| (it.id, u64::from(it.high_bits) << 32 | u64::from(it.low_bits));
        let options = Options {
            entry_point: entry_point.map(str::to_owned),
            stage: Stage::optional(given.stage, "stage")?,
            specialisation: constants.iter().map(entry).collect(),
            freeze_defaults: given.freeze_defaults != 0,
        };
        let shader = Shader::from_spirv(words, &options, &required(profile, "profile")?.0)?;
        Ok(SwShader(Source::Spirv(Box::new(shader))))
    })
}

/// What is known of a shader before it is emitted.
#[repr(C)]
pub struct SwShaderInfo {
    pub size: usize,
    /// An SW_STAGE.
    pub stage: u32,
    /// True if it is from Maxwell code.
    pub is_maxwell: u32,
    /// All the Maxwell code that was read lies from the first address up to the second.
    pub code_span: [u32; 2],
    /// Likewise for program A. Both are 0 without one.
    pub vertex_a_code_span: [u32; 2],
    /// True if it is a TGSI fragment shader that reads its position with the origin UPPER_LEFT.
    pub counts_rows_from_top: u32,
    /// Always 0.
    pub reserved: u32,
}

// SAFETY: it has only numbers.
unsafe impl Growable for SwShaderInfo {
    const NAME: &str = "SwShaderInfo";
}

fn span(ranges: &[Range<u32>]) -> [u32; 2] {
    [ranges.first().map_or(0, |first| first.start), ranges.last().map_or(0, |last| last.end)]
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn sw_shader_info(shader: Option<&SwShader>, out: *mut SwShaderInfo) -> SwStatus {
    call(|| {
        let shader = required(shader, "shader")?;
        let used = shader.maxwell().map(|prepared| &prepared.dependencies);
        let info = SwShaderInfo {
            size: 0,
            stage: shader.shader().stage().number(),
            is_maxwell: used.is_some().into(),
            code_span: used.map_or([0; 2], |used| span(&used.code)),
            vertex_a_code_span: used.map_or([0; 2], |used| span(&used.vertex_a_code)),
            counts_rows_from_top: shader.assembly().is_some_and(|it| it.resources.counts_rows_from_top()).into(),
            reserved: 0,
        };
        // SAFETY: it is the caller's struct.
        unsafe { pointers::write(out, info) }
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn sw_shader_free(shader: Option<Box<SwShader>>) {
    drop(shader);
}

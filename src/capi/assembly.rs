//! Shaders that are text: TGSI and ARB programs.

use crate::call::{Failure, Outcome, SW_ERROR_REFUSED, SwStatus, make, required};
use crate::pointers::{self, Growable};
use crate::profile::SwProfile;
use crate::shader::{Source, SwShader};
use shadewright_recompiler::front::assembly::{Language, Options, Prepared};
use std::ffi::c_char;

/// What a guest tells its host beside a shader's text.
#[repr(C)]
pub struct SwTextOptions {
    pub size: usize,
    /// The size of TGSI's shared memory, or 0 for 16,384.
    pub shared_bytes: u32,
    /// How many targets get the colour of a shader that has one for all, or 0 for 1.
    pub colour_targets: u32,
    /// How many clip distances the stage before writes, and how many cull distances, which divides TGSI's CLIPDIST inputs.
    pub previous_distances: [u32; 2],
}

// SAFETY: it has only numbers.
unsafe impl Growable for SwTextOptions {
    const NAME: &str = "SwTextOptions";
}

unsafe fn prepare(
    language: Language,
    profile: Option<&SwProfile>,
    text: *const c_char,
    byte_count: usize,
    options: *const SwTextOptions,
) -> Outcome<SwShader> {
    let profile = &required(profile, "profile")?.0;
    // SAFETY: they are the caller's array and struct.
    let (bytes, given) =
        unsafe { (pointers::slice(text.cast::<u8>(), byte_count, "text")?, pointers::read_optional(options)?) };
    let or_default = |given: u32, default: u32| if given == 0 { default } else { given };
    let options = Options {
        shared_bytes: or_default(given.shared_bytes, Options::default().shared_bytes),
        colour_targets: or_default(given.colour_targets, Options::default().colour_targets),
        previous_distances: given.previous_distances,
    };
    let translation = language.translate(&String::from_utf8_lossy(bytes), &options);
    let translation = translation.map_err(|error| Failure::new(SW_ERROR_REFUSED, error))?;
    Ok(SwShader(Source::Assembly(Box::new(Prepared::new(translation, profile)?))))
}

/// Translates TGSI text, and prepares it for a host. The text needs no zero at its end. `options` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sw_shader_from_tgsi(
    profile: Option<&SwProfile>,
    text: *const c_char,
    byte_count: usize,
    options: *const SwTextOptions,
    out: Option<&mut *mut SwShader>,
) -> SwStatus {
    // SAFETY: the pointers are the caller's.
    make(out, || unsafe { prepare(Language::Tgsi, profile, text, byte_count, options) })
}

/// As sw_shader_from_tgsi, for an ARB vertex or fragment program.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sw_shader_from_arb(
    profile: Option<&SwProfile>,
    text: *const c_char,
    byte_count: usize,
    options: *const SwTextOptions,
    out: Option<&mut *mut SwShader>,
) -> SwStatus {
    // SAFETY: the pointers are the caller's.
    make(out, || unsafe { prepare(Language::Arb, profile, text, byte_count, options) })
}

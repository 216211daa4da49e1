//! Shaders as bytes, for a cache on disk.

use crate::call::{Failure, SW_ERROR_STALE, SwStatus, call, make, required};
use crate::environment::{Guest, SwEnvironment};
use crate::pointers;
use crate::profile::SwProfile;
use crate::shader::{Source, SwShader};
use shadewright_recompiler::front::assembly;
use shadewright_recompiler::front::maxwell::Prepared;
use shadewright_recompiler::{Shader, cache};

/// Bytes that the library has made.
pub struct SwBytes(Vec<u8>);

/// Makes a cache entry of a shader, with its resources and all that it rests on.
#[unsafe(no_mangle)]
pub extern "C" fn sw_shader_save(shader: Option<&SwShader>, out: Option<&mut *mut SwBytes>) -> SwStatus {
    make(out, || match &required(shader, "shader")?.0 {
        Source::Spirv(shader) => Ok(SwBytes(shader.save())),
        Source::Maxwell(prepared) => Ok(SwBytes(prepared.save())),
        Source::Assembly(prepared) => Ok(SwBytes(prepared.save())),
    })
}

/// Loads a cache entry. One that is damaged, or is from another version or profile, gives SW_ERROR_STALE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sw_shader_load(
    profile: Option<&SwProfile>,
    bytes: *const u8,
    byte_count: usize,
    out: Option<&mut *mut SwShader>,
) -> SwStatus {
    make(out, || {
        let profile = &required(profile, "profile")?.0;
        // SAFETY: it is the caller's array.
        let bytes = unsafe { pointers::slice(bytes, byte_count, "bytes")? };
        Ok(SwShader(match Prepared::load(bytes, profile) {
            Err(cache::Error::NotAnEntry) => match assembly::Prepared::load(bytes, profile) {
                Err(cache::Error::NotAnEntry) => Source::Spirv(Box::new(Shader::load(bytes, profile)?)),
                loaded => Source::Assembly(Box::new(loaded?)),
            },
            loaded => Source::Maxwell(Box::new(loaded?)),
        }))
    })
}

/// Gives SW_OK if the environment would be translated to this shader, and SW_ERROR_STALE if it may not be.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sw_shader_fits(shader: Option<&SwShader>, environment: *const SwEnvironment) -> SwStatus {
    call(|| {
        let prepared = required(shader, "shader")?.maxwell();
        // SAFETY: it is the caller's struct.
        let fits = unsafe { Guest::ask(environment, |guest| prepared.is_some_and(|prepared| prepared.fits(guest)))? };
        if fits { Ok(()) } else { Err(Failure::new(SW_ERROR_STALE, "the shader was made of other code or state")) }
    })
}

/// NULL for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn sw_bytes_data(bytes: Option<&SwBytes>) -> *const u8 {
    bytes.map_or(std::ptr::null(), |bytes| bytes.0.as_ptr())
}

/// 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn sw_bytes_count(bytes: Option<&SwBytes>) -> usize {
    bytes.map_or(0, |bytes| bytes.0.len())
}

#[unsafe(no_mangle)]
pub extern "C" fn sw_bytes_free(bytes: Option<Box<SwBytes>>) {
    drop(bytes);
}

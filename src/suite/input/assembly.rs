//! Files of TGSI text, and ARB programs.

use crate::files::{FileError, is_utf16};
use shadewright_recompiler::front::assembly::{Error, Language, Options, Translation};
use std::path::Path;

pub const TGSI_EXTENSION: &str = "tgsi";
pub const ARB_EXTENSION: &str = "arb";

/// Reads and translates a file, unless it is in neither language.
pub fn read(path: &Path, options: &Options) -> Result<Option<Translation>, FileError> {
    translate(path, &crate::files::read(path)?, options).transpose()
}

/// `None` if the file is in neither language. Its name counts only if its start does not say, so that a mistake there is
/// explained by the right front end.
pub(crate) fn translate(path: &Path, bytes: &[u8], options: &Options) -> Option<Result<Translation, FileError>> {
    if super::has_magic(bytes) || is_utf16(bytes) {
        return None;
    }
    // Only its comments can be in another encoding.
    let text = String::from_utf8_lossy(bytes);
    let by_name = || match path.extension()?.to_str()? {
        TGSI_EXTENSION if !bytes.is_empty() => Some(Language::Tgsi),
        ARB_EXTENSION if !bytes.is_empty() => Some(Language::Arb),
        _ => None,
    };
    let in_file = |Error { at, kind }| FileError {
        position: Some((at.line as usize, at.column as usize)),
        ..FileError::new(path, kind)
    };
    Some(Language::of(&text).or_else(by_name)?.translate(&text, options).map_err(in_file))
}

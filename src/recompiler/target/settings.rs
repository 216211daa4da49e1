//! Profile and runtime files, and the versioned TOML that they share with a case's header.

use crate::ir::text::ParseError;
use crate::{Profile, RuntimeInfo};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use shadewright_vocabulary::suggestion;
use toml::de::{DeTable, Deserializer, ValueDeserializer};

/// The version of the profile and runtime files. A file may state it as `version`.
pub const SETTINGS_VERSION: u32 = 1;

/// The TOML parser takes some hundred bytes for each value.
const MAX_SEPARATORS: usize = 1_000_000;

/// Reads a profile file. Every key is optional, and an unknown one is an error.
pub fn parse_profile(text: &str) -> Result<Profile, ParseError> {
    parse_settings(text)
}

pub fn parse_settings<T: DeserializeOwned>(text: &str) -> Result<T, ParseError> {
    parse_versioned(text, SETTINGS_VERSION, &[])
}

/// Reads a runtime file. The keys about the textures and banks of guest code are left to
/// the caller.
pub fn parse_runtime(text: &str) -> Result<RuntimeInfo, ParseError> {
    parse_versioned(
        text,
        SETTINGS_VERSION,
        &["draw_parameters", "textures", "images", "texture_pool", "sampler_pool", "resolution_scaling"],
    )
}

/// The optional `version` is read first, so that a newer file is refused as that and not for its new keys.
pub fn parse_versioned<T: DeserializeOwned>(text: &str, newest: u32, unused: &[&str]) -> Result<T, ParseError> {
    if let Some((offset, _)) = text.match_indices([',', '=', '[', '.']).nth(MAX_SEPARATORS) {
        return Err(ParseError::at(text, offset, format!("the TOML has over {MAX_SEPARATORS} keys and values")));
    }
    let mut table = DeTable::parse(text).map_err(|error| {
        // What a newer format adds need not even be TOML, so the lines before the fault are asked for their version.
        let lines = text.get(..error.span().map_or(0, |span| span.start)).and_then(|before| before.rsplit_once('\n'));
        let before = lines.and_then(|(before, _)| DeTable::parse(before.trim_end()).ok());
        let refusal = before.and_then(|mut before| take_version(text, before.get_mut(), newest).err());
        refusal.unwrap_or_else(|| located(text, &error, unused))
    })?;
    take_version(text, table.get_mut(), newest)?;
    for &key in unused {
        table.get_mut().remove(key);
    }
    T::deserialize(Deserializer::from(table)).map_err(|error| located(text, &error, unused))
}

fn take_version(text: &str, table: &mut DeTable<'_>, newest: u32) -> Result<(), ParseError> {
    let Some(value) = table.remove("version") else { return Ok(()) };
    let offset = value.span().start;
    match u32::deserialize(ValueDeserializer::from(value)).map_err(|error| located(text, &error, &[]))? {
        0 => Err(ParseError::at(text, offset, "versions start at 1")),
        version if version > newest => {
            let message = format!("the file has version {version}, but this release reads only up to version {newest}");
            Err(ParseError::at(text, offset, message))
        }
        _ => Ok(()),
    }
}

fn located(text: &str, error: &toml::de::Error, other_keys: &[&str]) -> ParseError {
    let offset = error.span().map_or(0, |span| span.start);
    ParseError::at(text, offset, with_suggestion(error.message().trim_end(), other_keys))
}

/// serde words it as "unknown field `a`, expected one of `b`, `c`". The nearest name then takes the list's place.
fn with_suggestion(message: &str, other_keys: &[&str]) -> String {
    let Some((complaint, expected)) = message.split_once(", expected ").filter(|_| message.starts_with("unknown "))
    else {
        return message.to_owned();
    };
    let written = complaint.split('`').nth(1).unwrap_or_default().to_lowercase().replace('-', "_");
    // These are taken out before serde sees the table.
    let unseen =
        other_keys.iter().copied().chain(["version"]).filter(|&key| complaint.contains("field") && key != written);
    let names = expected.split('`').skip(1).step_by(2).chain(unseen);
    let hint = suggestion(&written, names);
    if hint.is_empty() { message.to_owned() } else { format!("{complaint}{hint}") }
}

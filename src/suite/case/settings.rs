//! Profile and runtime files, and the versioned TOML that they share with a case's header.

use crate::ir::text::ParseError;
use crate::target::SETTINGS_VERSION;
use crate::{Profile, RuntimeInfo};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::de::{DeTable, Deserializer, ValueDeserializer};

/// Reads a profile file. Every key is optional, and an unknown one is an error.
pub fn parse_profile(text: &str) -> Result<Profile, ParseError> {
    parse_settings(text)
}

pub fn parse_settings<T: DeserializeOwned>(text: &str) -> Result<T, ParseError> {
    parse_versioned(text, SETTINGS_VERSION, &[])
}

/// Reads a runtime file. `textures` and `images` describe the handles of guest code, and are left to
/// [`Handles`](crate::suite::machine_code::Handles).
pub fn parse_runtime(text: &str) -> Result<RuntimeInfo, ParseError> {
    parse_versioned(text, SETTINGS_VERSION, &["textures", "images"])
}

/// The optional `version` is read first, so that a newer file is refused as that and not for its new keys.
pub(super) fn parse_versioned<T: DeserializeOwned>(text: &str, newest: u32, unused: &[&str]) -> Result<T, ParseError> {
    let locate = |error: toml::de::Error| {
        ParseError::at(text, error.span().map_or(0, |span| span.start), error.message().trim_end())
    };
    let mut table = DeTable::parse(text).map_err(locate)?;
    if let Some(value) = table.get_mut().remove("version") {
        let offset = value.span().start;
        let version = u32::deserialize(ValueDeserializer::from(value)).map_err(locate)?;
        if version == 0 {
            return Err(ParseError::at(text, offset, "versions start at 1"));
        } else if version > newest {
            let message = format!("the file has version {version}, but this release reads only up to version {newest}");
            return Err(ParseError::at(text, offset, message));
        }
    }
    for &key in unused {
        table.get_mut().remove(key);
    }
    T::deserialize(Deserializer::from(table)).map_err(locate)
}

//! Prepared shaders as bytes, for a cache on disk.
//!
//! [`Shader::save`](crate::Shader::save) and [`Prepared::save`](crate::front::maxwell::Prepared::save) write an entry.
//! It loads only in a build of the same source, and for the same [`Profile`]. Any [`Error`] means "translate again".
//!
//! The checksum finds damage, and is no signature: load only entries that your own program wrote.

use crate::Profile;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::hash::{BuildHasher, BuildHasherDefault, Hasher};
use xxhash_rust::xxh3::xxh3_64;

/// Why an entry was not loaded. The cure is always to translate the shader again.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub enum Error {
    /// The bytes are something else, or an entry of another kind.
    #[error("this is no cache entry of the kind that was asked for")]
    NotAnEntry,
    /// Bytes are missing, added or changed.
    #[error("the cache entry is damaged")]
    Damaged,
    /// It has another format, or a recompiler with other source wrote it.
    #[error("the cache entry is from another version of the recompiler")]
    OtherVersion,
    /// It was prepared for another host.
    #[error("the cache entry is for another profile")]
    OtherProfile,
}

/// What an entry holds, and the bytes that it starts with.
#[derive(Clone, Copy)]
pub(crate) struct Kind([u8; 4]);

impl Kind {
    pub const SHADER: Self = Self(*b"SWSH");
    pub const MAXWELL: Self = Self(*b"SWMX");
    pub const ASSEMBLY: Self = Self(*b"SWAS");
}

const FORMAT_VERSION: u32 = 1;
const SOURCE_HASH: u64 = match u64::from_str_radix(env!("SHADEWRIGHT_SOURCE_HASH"), 10) {
    Ok(hash) => hash,
    Err(_) => panic!("build.rs writes a number"),
};
/// The kind, the format's version, the hash of the source and that of the profile.
const HEADER_BYTES: usize = 24;
const CHECKSUM_BYTES: usize = 8;

/// Gathers all that is hashed, since XXH3 is far quicker on the whole than on each field. A hash may differ between
/// platforms, which only makes an entry stale.
pub(crate) struct Digest(Vec<u8>);

impl Default for Digest {
    fn default() -> Self {
        Self(Vec::with_capacity(1000))
    }
}

impl Hasher for Digest {
    #[inline(always)]
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        xxh3_64(&self.0)
    }
}

fn digest(profile: &Profile) -> u64 {
    BuildHasherDefault::<Digest>::default().hash_one(profile)
}

fn header(kind: Kind, profile: &Profile) -> Vec<u8> {
    [&kind.0[..], &FORMAT_VERSION.to_le_bytes(), &SOURCE_HASH.to_le_bytes(), &digest(profile).to_le_bytes()].concat()
}

fn with_checksum(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.extend(xxh3_64(&bytes).to_le_bytes());
    bytes
}

pub(crate) fn write(kind: Kind, profile: &Profile, contents: &impl Serialize) -> Vec<u8> {
    with_checksum(postcard::to_extend(contents, header(kind, profile)).expect("every stored type has a known length"))
}

pub(crate) fn read<T: DeserializeOwned>(kind: Kind, profile: &Profile, bytes: &[u8]) -> Result<T, Error> {
    let after_kind = bytes.strip_prefix(&kind.0).ok_or(Error::NotAnEntry)?;
    let (version, _) = after_kind.split_first_chunk().ok_or(Error::Damaged)?;
    if u32::from_le_bytes(*version) != FORMAT_VERSION {
        return Err(Error::OtherVersion);
    }
    let (covered, checksum) = bytes.split_last_chunk::<CHECKSUM_BYTES>().ok_or(Error::Damaged)?;
    let (header, contents) = covered.split_at_checked(HEADER_BYTES).ok_or(Error::Damaged)?;
    if u64::from_le_bytes(*checksum) != xxh3_64(covered) {
        return Err(Error::Damaged);
    } else if header[8..16] != SOURCE_HASH.to_le_bytes() {
        return Err(Error::OtherVersion);
    } else if header[16..] != digest(profile).to_le_bytes() {
        return Err(Error::OtherProfile);
    }
    match postcard::take_from_bytes(contents) {
        Ok((contents, [])) => Ok(contents),
        _ => Err(Error::Damaged),
    }
}

/// The entry with a right header and checksum, so that a fuzzer's changes reach the decoder. `None` if it is of no kind.
#[doc(hidden)]
pub fn resealed(bytes: &[u8], profile: &Profile) -> Option<Vec<u8>> {
    let kind = [Kind::SHADER, Kind::MAXWELL, Kind::ASSEMBLY].into_iter().find(|kind| bytes.starts_with(&kind.0))?;
    let contents = bytes.get(HEADER_BYTES..bytes.len().checked_sub(CHECKSUM_BYTES)?)?;
    Some(with_checksum([&header(kind, profile), contents].concat()))
}

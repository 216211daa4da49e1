//! The generator's word that a text is well-formed: that the front end must take it, and that it has no race.
//!
//! It is a last line with a hash of those before, so that it lapses when a person, a fuzzer or the reducer changes them.

const PREFIX: &str = "# well-formed while the lines above have the hash ";

/// FNV-1a, spelt out so that a saved case keeps its meaning.
fn hash(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

pub(super) fn add(text: &mut String) {
    *text += &format!("{PREFIX}{:016x}\n", hash(text));
}

pub(super) fn holds(text: &str) -> bool {
    text.rsplit_once(PREFIX).is_some_and(|(code, rest)| u64::from_str_radix(rest.trim_end(), 16) == Ok(hash(code)))
}

//! What a target prints before it aborts.

use crate::check::Finding;
use std::fmt;

/// `Display` writes the report, which people, libFuzzer and ClusterFuzz all read.
#[derive(Clone, Debug)]
pub struct Crash {
    /// The input as text.
    pub input: String,
    pub message: String,
    /// Tells one bug from another, and stays the same while an input shrinks.
    pub token: String,
}

impl Crash {
    pub(super) fn of(finding: &Finding, input: String) -> Self {
        Self { input, message: finding.to_string(), token: finding.signature() }
    }
}

impl fmt::Display for Crash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let token = self.token.replace('\n', " ");
        writeln!(f, "# ---- input ----\n{}\n# ---- end of input ----", self.input.trim_end())?;
        writeln!(f, "{}\nDEDUP_TOKEN: {token}", self.message)?;
        // All crashes have one stack, so ClusterFuzz must go by this line. It keeps the last assertion that it reads,
        // cut to 80 characters, and merges states that are merely alike unless they have a `FuzzerHash`.
        writeln!(f, "ASSERTION FAILED: FuzzerHash={} {token}", hash_in_letters(&token))
    }
}

/// FNV-1a, which is the same in every build. ClusterFuzz blanks out long numbers.
fn hash_in_letters(text: &str) -> String {
    let hash = text.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    (0..8).map(|nibble| char::from(b'a' + (hash >> (4 * nibble) & 15) as u8)).collect()
}

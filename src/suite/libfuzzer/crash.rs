//! What a target prints before it aborts.

use crate::check::Finding;
use crate::report::fingerprint;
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

/// The fingerprint from its last digit to its first, with `a` to `p` for them. ClusterFuzz blanks out long numbers.
fn hash_in_letters(text: &str) -> String {
    let hash = fingerprint(text);
    let digits = hash.chars().rev().filter_map(|digit| digit.to_digit(16));
    digits.map(|digit| char::from(b'a' + digit as u8)).collect()
}

#[cfg(test)]
mod tests {
    /// Another hash would make ClusterFuzz file every open crash again.
    #[test]
    fn the_hash_is_the_one_in_the_manual() {
        assert_eq!(super::hash_in_letters("interface: capture missing"), "innmhgna");
    }
}

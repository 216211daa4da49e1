//! The recompiler's own IR as a language of cases.

pub mod generator;
pub mod interpreter;
pub(crate) mod layer_stage;
pub(crate) mod shrink;

/// Whether a line is the first of a program. In TOML an `=` would follow the word `stage`.
pub(super) fn starts_program(line: &str) -> bool {
    let mut words = line.trim_start_matches('\u{feff}').split_whitespace();
    words.next() == Some("stage") && !words.next().is_some_and(|next| next.starts_with('='))
}

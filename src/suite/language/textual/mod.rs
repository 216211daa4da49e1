//! What checking TGSI and checking ARB programs have in common. docs/tgsi-arb-checking.md describes both.

mod bindings;
mod case;
pub(super) mod float;
pub(super) mod generate;
mod shrink;
pub(super) mod texture;
pub(super) mod vector;

pub use bindings::Bindings;
pub use case::Translated;

pub(super) use bindings::PRIVATE_LOCATIONS;
pub(super) use case::check_translation;
pub(super) use shrink::TextShrinker;

use super::Source;
use shadewright_recompiler::front::assembly::{self, Error, Position};
use shadewright_recompiler::ir::text::ParseError;
use shadewright_spirv::machine::Executor;
use std::collections::BTreeSet;

/// A language whose programs a case holds as their own text, one after another.
pub trait Language: 'static {
    /// The parser's tree for one program.
    type Program;

    const NAME: &str;
    const FRONT_END: assembly::Language;
    /// The opcodes that bring operands in and results out, and so are in nearly every reproducer.
    const PLUMBING: &[&str];

    fn source(text: String) -> Source;

    fn starts_program(line: &str) -> bool;

    fn parse(text: &str) -> Result<Self::Program, Error>;

    /// That of each instruction.
    fn opcodes(program: &Self::Program) -> Vec<&'static str>;

    fn evaluator<'a>(program: &'a Self::Program, bindings: &'a Bindings) -> impl Executor;

    /// The indices of lines that the reducer can only drop together.
    fn brackets(_text: &str) -> Vec<Vec<usize>> {
        Vec::new()
    }

    /// The lines that are left of a text, each of whose own has become the one in `changed` or has gone.
    fn renumbered(_text: &str, changed: Vec<Option<String>>) -> Vec<String> {
        changed.into_iter().flatten().collect()
    }
}

/// The text of each program from byte `start` on, with the byte at which it starts.
fn split_programs<L: Language>(text: &str, start: usize) -> Vec<(usize, &str)> {
    let (mut starts, mut offset) = (vec![start], start);
    for line in text[start..].split_inclusive('\n') {
        if offset > start && L::starts_program(line) {
            starts.push(offset);
        }
        offset += line.len();
    }
    let ends = starts.iter().skip(1).copied().chain([text.len()]);
    starts.iter().zip(ends).map(|(&start, end)| (start, &text[start..end])).collect()
}

/// A case may have lines of comment that start with `#`, whatever its language says of those.
fn without_comments(text: &str) -> String {
    text.lines().flat_map(|line| [if line.trim_start().starts_with('#') { "" } else { line }, "\n"]).collect()
}

/// Parses what a case's text has from byte `start` on.
pub(super) fn parse_programs<L: Language>(text: &str, start: usize) -> Result<Vec<L::Program>, ParseError> {
    let parse = |(start, program): (usize, &str)| {
        L::parse(&without_comments(program)).map_err(|error| {
            let Position { line, column } = error.at;
            let lines_before = text[..start].matches('\n').count();
            ParseError { line: lines_before + line as usize, column: column as usize, message: error.kind.to_string() }
        })
    };
    split_programs::<L>(text, start).into_iter().map(parse).collect()
}

/// That of each instruction of a case's programs.
pub fn opcodes<L: Language>(text: &str) -> Vec<&'static str> {
    parse_programs::<L>(text, 0).unwrap_or_default().iter().flat_map(L::opcodes).collect()
}

/// The opcodes that tell a reduced case from others.
pub(super) fn telling_opcodes<L: Language>(text: &str) -> BTreeSet<&'static str> {
    opcodes::<L>(text).into_iter().filter(|name| !L::PLUMBING.contains(name)).collect()
}

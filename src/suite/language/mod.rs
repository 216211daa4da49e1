//! The languages that a case can be written in.
//!
//! Each has a folder with its text form, its reference run, its translation and its generator. [`Source`] is the one
//! place that tells them apart.

pub mod arb;
pub mod ir;
pub mod maxwell;
mod promise;
pub mod spirv;
pub mod textual;
pub mod tgsi;

use crate::case::Case;
use crate::reduce::Shrinker;
use crate::verdict::Verdict;
use arb::Arb;
use shadewright_recompiler::ir::text::{ParseError, parse_stages};
use shadewright_recompiler::ir::{Program, Stage};
use shadewright_spirv::machine::Stop;
use std::collections::BTreeSet;
use std::fmt;
use std::marker::PhantomData;
use textual::{Language, TextShrinker, Translated};
use tgsi::Tgsi;

/// A case's programs, in pipeline order.
#[derive(Clone)]
pub enum Source {
    Ir(Vec<Program>),
    /// The words of each module, which a subject gets as they are.
    Spirv(Vec<Vec<u32>>),
    /// Assembly text, with the directives that give its buffers and images.
    Maxwell(String),
    /// The text of each stage, one after another.
    Tgsi(String),
    /// The text of a vertex program, of a fragment program, or of both.
    Arb(String),
}

impl Default for Source {
    fn default() -> Self {
        Self::Ir(Vec::new())
    }
}

impl Source {
    /// The words with which a source can start.
    pub(crate) const FIRST_WORDS: [&str; 3] = ["stage", "maxwell", "spirv"];

    /// Whether a line of a case is the first of its source.
    pub(crate) fn starts_at(line: &str) -> bool {
        ir::starts_program(line)
            || maxwell::starts_program(line)
            || spirv::starts_module(line)
            || Tgsi::starts_program(line)
            || Arb::starts_program(line)
    }

    /// Reads what a case's text has from byte `start` on. No front end runs.
    pub(crate) fn parse(text: &str, start: usize) -> Result<Self, ParseError> {
        let first_line = text[start..].lines().next().unwrap_or_default();
        if spirv::starts_module(first_line) {
            spirv::parse_modules(text, start).map(Self::Spirv)
        } else if maxwell::starts_program(first_line) {
            maxwell::assemble_from(text, start).map(|_| Self::Maxwell(text[start..].to_owned()))
        } else if Tgsi::starts_program(first_line) {
            textual::parse_programs::<Tgsi>(text, start).map(|_| Self::Tgsi(text[start..].to_owned()))
        } else if Arb::starts_program(first_line) {
            textual::parse_programs::<Arb>(text, start).map(|_| Self::Arb(text[start..].to_owned()))
        } else {
            parse_stages(text, start).map(Self::Ir)
        }
    }

    pub fn is_ir(&self) -> bool {
        matches!(self, Self::Ir(_))
    }

    /// Empty unless it is IR.
    pub fn programs(&self) -> &[Program] {
        if let Self::Ir(programs) = self { programs } else { &[] }
    }

    /// For code that edits the IR, and so has seen that it is.
    pub fn programs_mut(&mut self) -> &mut Vec<Program> {
        let Self::Ir(programs) = self else { panic!("only a case in the IR has programs to edit") };
        programs
    }

    /// Empty unless it is SPIR-V.
    pub fn modules(&self) -> &[Vec<u32>] {
        if let Self::Spirv(modules) = self { modules } else { &[] }
    }

    /// Empty unless it is Maxwell code.
    pub fn maxwell_text(&self) -> &str {
        if let Self::Maxwell(text) = self { text } else { "" }
    }

    /// Empty unless it is TGSI or ARB programs.
    pub fn text(&self) -> &str {
        if let Self::Tgsi(text) | Self::Arb(text) = self { text } else { "" }
    }

    /// Those in functions, with their terminators.
    pub fn instruction_count(&self) -> usize {
        match self {
            Self::Ir(programs) => programs.iter().map(Program::instruction_count).sum(),
            Self::Spirv(modules) => modules.iter().map(|words| spirv::instruction_count(words)).sum(),
            Self::Maxwell(text) => maxwell::instructions(text).count(),
            Self::Tgsi(text) => textual::opcodes::<Tgsi>(text).len(),
            Self::Arb(text) => textual::opcodes::<Arb>(text).len(),
        }
    }

    pub(crate) fn shrinker(&self) -> &'static dyn Shrinker {
        match self {
            Self::Ir(_) => &ir::shrink::IrShrinker,
            Self::Spirv(_) => &spirv::SpirvShrinker,
            Self::Maxwell(_) => &maxwell::MaxwellShrinker,
            Self::Tgsi(_) => &TextShrinker::<Tgsi>(PhantomData),
            Self::Arb(_) => &TextShrinker::<Arb>(PhantomData),
        }
    }

    pub(crate) fn last_stage(&self) -> Option<Stage> {
        match self {
            Self::Ir(programs) => programs.last().map(|program| program.stage),
            Self::Spirv(modules) => spirv::first_stage(modules.last()?),
            Self::Maxwell(_) | Self::Tgsi(_) | Self::Arb(_) => None,
        }
    }

    /// The instructions that tell a reduced case from others. For the IR, triage finds them by experiment.
    pub(crate) fn telling_words(&self) -> BTreeSet<&'static str> {
        match self {
            Self::Ir(_) => BTreeSet::new(),
            Self::Spirv(modules) => modules.iter().flat_map(|words| spirv::telling_opcodes(words)).collect(),
            Self::Maxwell(text) => maxwell::telling_mnemonics(text),
            Self::Tgsi(text) => textual::telling_opcodes::<Tgsi>(text),
            Self::Arb(text) => textual::telling_opcodes::<Arb>(text),
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ir(programs) => programs.iter().try_for_each(|program| write!(out, "\n{program}")),
            Self::Spirv(modules) => modules.iter().try_for_each(|words| write!(out, "\n{}", spirv::module_text(words))),
            Self::Maxwell(text) | Self::Tgsi(text) | Self::Arb(text) => write!(out, "\n{text}"),
        }
    }
}

/// What the reducer knows of a case from its language's validator and reference run.
#[derive(Clone)]
pub(crate) enum Standing {
    Unknown,
    /// By stage.
    Ir(Vec<ir::interpreter::Trace>),
    Spirv(spirv::SpirvStanding),
}

/// The case in a language with better steps, which a reduction takes if that fails too. A subject gets a module's own
/// words, so SPIR-V stays as it is.
pub(crate) fn simpler_to_reduce(case: &Case) -> Option<Case> {
    match case.source {
        Source::Maxwell(_) | Source::Tgsi(_) | Source::Arb(_) => translate(case).ok(),
        Source::Ir(_) | Source::Spirv(_) => None,
    }
}

/// The same case in the IR. The error is a refusal, a panic or IR that is not well-formed.
pub fn translate(case: &Case) -> Result<Case, Verdict> {
    match case.source {
        Source::Ir(_) => Ok(case.clone()),
        Source::Spirv(_) => spirv::translate(case),
        Source::Maxwell(_) => Ok(maxwell::Translated::of(case)?.case),
        Source::Tgsi(_) => Ok(Translated::<Tgsi>::of(case)?.case),
        Source::Arb(_) => Ok(Translated::<Arb>::of(case)?.case),
    }
}

/// As [`translate`], and the IR must compute what its source does. With it comes the reason why the two could not be
/// compared, if there is one.
pub(crate) fn check_translation(case: &Case) -> Result<(Case, Option<Stop>), Verdict> {
    match case.source {
        Source::Ir(_) => Ok((case.clone(), None)),
        Source::Spirv(_) => spirv::check_translation(case),
        Source::Maxwell(_) => maxwell::check_translation(case),
        Source::Tgsi(_) => textual::check_translation::<Tgsi>(case),
        Source::Arb(_) => textual::check_translation::<Arb>(case),
    }
}

//! The case file: a TOML header, then the text of each stage.

use super::{Case, parse_versioned};
use crate::language::Source;
use serde::{Deserialize, Serialize};
use shadewright_recompiler::ir::Program;
use shadewright_recompiler::ir::text::ParseError;
use shadewright_recompiler::{Bindings, Optimisation, Profile, RuntimeInfo};
use shadewright_spirv::machine::Inputs;
use shadewright_vocabulary::suggestion;
use std::collections::BTreeSet;
use std::fmt;

#[derive(Serialize, Deserialize)]
#[serde(remote = "Optimisation", rename_all = "snake_case")]
enum OptimisationName {
    Full,
    AsWritten,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Header {
    #[serde(with = "OptimisationName")]
    optimisation: Optimisation,
    #[serde(skip_serializing_if = "is_default")]
    round_trip: bool,
    /// Always written in full, so that a saved case outlives changes to the defaults.
    profile: Profile,
    #[serde(skip_serializing_if = "is_default")]
    runtime: RuntimeInfo,
    #[serde(skip_serializing_if = "is_default")]
    bindings: Bindings,
    #[serde(skip_serializing_if = "is_default")]
    inputs: Inputs,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A misspelt first line of a program counts as part of the header, where TOML's error would not name the cause.
fn misspelt_start(header: &str) -> Option<ParseError> {
    let mut start = 0;
    header.split_inclusive('\n').find_map(|line| {
        let code = line.trim_start_matches('\u{feff}').trim_start();
        let offset = start + line.len() - code.len();
        start += line.len();
        let mut words = code.split_whitespace();
        let (word, next) = (words.next()?, words.next()?);
        let is_bare = word.chars().all(char::is_alphabetic) && next.starts_with(char::is_alphanumeric);
        let hint = suggestion(word, Source::FIRST_WORDS.into_iter().filter(|&name| name != word));
        (is_bare && !hint.is_empty()).then(|| ParseError::at(header, offset, format!("unknown word `{word}`{hint}")))
    })
}

impl Case {
    /// Where the programs start in a case's text.
    pub(crate) fn header_length(text: &str) -> usize {
        text.split_inclusive('\n').take_while(|line| !Source::starts_at(line)).map(str::len).sum()
    }

    /// Reads a case and verifies its programs. Buffers and push constants that it leaves out are zeros, and images
    /// that it leaves out are small ones with made-up texels.
    pub fn parse(text: &str) -> Result<Self, ParseError> {
        let mut case = Self::parse_literally(text)?;
        if case.source.is_ir() {
            case.check_input_names(text)?;
        }
        case.supply_blank_inputs();
        Ok(case)
    }

    /// A resource whose name is misspelt would otherwise run on zeros.
    fn check_input_names(&self, text: &str) -> Result<(), ParseError> {
        let mut labels = BTreeSet::new();
        for Program { stage, variables, .. } in self.source.programs() {
            let resources = variables.iter().filter(|(_, variable)| variable.kind.descriptor().is_some());
            labels.extend(resources.map(|(var, _)| (*stage, variables.label(var))));
        }
        // One that an address leads to needs no variable.
        let bound = self.inputs.buffers.iter().filter(|buffer| buffer.address.is_none());
        let buffers = bound.map(|buffer| (buffer.stage, &buffer.name));
        let mut given = buffers.chain(self.inputs.images.iter().map(|image| (image.stage, &image.name)));
        let Some((stage, name)) = given.find(|&(stage, name)| !labels.contains(&(stage, name.clone()))) else {
            return Ok(());
        };
        let hint = suggestion(name, labels.iter().filter(|(own, _)| *own == stage).map(|(_, label)| &**label));
        let offset = ['"', '\''].iter().find_map(|quote| text.find(&format!("{quote}{name}{quote}"))).unwrap_or(0);
        Err(ParseError::at(text, offset, format!("no {stage} stage has a buffer or image `{name}`{hint}")))
    }

    /// The case's file, with each line of `notes` as a comment above it.
    pub fn text_with_notes(&self, notes: &str) -> String {
        format!("{}{self}", Self::comments(notes))
    }

    /// `notes` as the lines that may stand at the top of a case.
    pub fn comments(notes: &str) -> String {
        // A comment in TOML may hold no control character.
        notes.lines().map(|line| format!("# {}\n", line.replace(char::is_control, " "))).collect()
    }

    /// As [`Case::parse`], with no inputs but those in the text.
    pub fn parse_literally(text: &str) -> Result<Self, ParseError> {
        let start = Self::header_length(text);
        let header = &text[..start];
        let Header { optimisation, round_trip, profile, runtime, bindings, inputs } =
            parse_versioned(header, Self::VERSION, &[])
                .map_err(|error| misspelt_start(header).filter(|start| start.line == error.line).unwrap_or(error))?;
        let source = Source::parse(text, start)?;
        let has_resources = !inputs.buffers.is_empty() || !inputs.images.is_empty();
        let has_selection = !inputs.entry_points.is_empty() || !inputs.constants.is_empty();
        let misfit = match source {
            Source::Maxwell(_) if has_resources => {
                "Maxwell code takes its buffers and images from directives, not from [inputs]"
            }
            Source::Tgsi(_) | Source::Arb(_) if has_resources => {
                "the buffers and images of TGSI and ARB programs are made up from the seed, and not given in [inputs]"
            }
            Source::Maxwell(_) | Source::Tgsi(_) | Source::Arb(_) | Source::Ir(_) if has_selection => {
                "only SPIR-V has the `entry_points` and `constants` of [inputs]"
            }
            _ => return Ok(Self { profile, runtime, bindings, optimisation, round_trip, source, inputs }),
        };
        Err(ParseError::at(text, start, misfit))
    }
}

/// Breaks a long list of names into lines.
fn write_wrapped(out: &mut fmt::Formatter<'_>, line: &str) -> fmt::Result {
    const WIDTH: usize = 116;
    let mut column = 0;
    for word in line.split(' ') {
        if column + word.len() > WIDTH {
            out.write_str("\n   ")?;
            column = 4;
        }
        write!(out, "{}{word}", if column == 0 { "" } else { " " })?;
        column += word.len() + 1;
    }
    writeln!(out)
}

impl fmt::Display for Case {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let header = Header {
            optimisation: self.optimisation,
            round_trip: self.round_trip,
            profile: self.profile,
            runtime: self.runtime.clone(),
            bindings: self.bindings,
            inputs: self.inputs.clone(),
        };
        writeln!(out, "version = {}", Self::VERSION)?;
        for line in toml::to_string(&header).map_err(|_| fmt::Error)?.lines() {
            if line.starts_with("features = [") { write_wrapped(out, line) } else { writeln!(out, "{line}") }?;
        }
        write!(out, "{}", self.source)
    }
}

impl fmt::Debug for Case {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "\n{self}")
    }
}

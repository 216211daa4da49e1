//! The case file: a TOML header, then the text of each stage.

use super::settings::parse_versioned;
use super::{Case, blank_inputs};
use crate::ir::Program;
use crate::ir::text::{ParseError, parse_stages};
use crate::suite::exec::Inputs;
use crate::suite::guest;
use crate::{Optimisation, Profile, RuntimeInfo};
use serde::{Deserialize, Serialize};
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
    inputs: Inputs,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Where the first `stage`, `maxwell` or `spirv` line starts. In TOML an `=` would follow that word.
fn header_length(text: &str) -> usize {
    let starts_stage = |line: &str| {
        let mut words = line.trim_start_matches('\u{feff}').split_whitespace();
        guest::starts_program(line)
            || words.next() == Some("stage") && !words.next().is_some_and(|next| next.starts_with('='))
    };
    text.split_inclusive('\n').take_while(|line| !starts_stage(line)).map(str::len).sum()
}

impl Case {
    /// Where the programs start in a case's text.
    pub(crate) fn header_length(text: &str) -> usize {
        header_length(text)
    }

    /// Reads a case and verifies its programs. Buffers and push constants that it leaves out are zeros, and images
    /// that it leaves out are small ones with made-up texels.
    pub fn parse(text: &str) -> Result<Self, ParseError> {
        let mut case = Self::parse_literally(text)?;
        case.supply_blank_inputs();
        Ok(case)
    }

    /// A program by itself, as [`Case::parse`] would read its text.
    pub(crate) fn of_program(program: Program) -> Self {
        let mut case = Self { stages: vec![program], ..Self::default() };
        case.supply_blank_inputs();
        case
    }

    /// The case's file, with each line of `notes` as a comment above it.
    pub fn text_with_notes(&self, notes: &str) -> String {
        // A comment in TOML may hold no control character.
        let comments = notes.lines().map(|line| format!("# {}\n", line.replace(char::is_control, " ")));
        comments.chain([self.to_string()]).collect()
    }

    pub(crate) fn supply_blank_inputs(&mut self) {
        self.stages.iter().for_each(|program| blank_inputs::supply(&mut self.inputs, program));
    }

    /// As [`Case::parse`], with no inputs but those in the text.
    pub fn parse_literally(text: &str) -> Result<Self, ParseError> {
        let start = header_length(text);
        let Header { optimisation, round_trip, profile, runtime, inputs } =
            parse_versioned(&text[..start], Self::VERSION, &[])?;
        let case = Self { profile, runtime, optimisation, round_trip, inputs, ..Self::default() };
        if text[start..].lines().next().is_some_and(guest::starts_program) {
            return guest::parse(case, text, start);
        }
        Ok(Self { stages: parse_stages(text, start)?, ..case })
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
        let mut header = Header {
            optimisation: self.optimisation,
            round_trip: self.round_trip,
            profile: self.profile,
            runtime: self.runtime.clone(),
            inputs: self.inputs.clone(),
        };
        if guest::holds_resources(self) {
            (header.inputs.buffers, header.inputs.images) = Default::default();
        }
        writeln!(out, "version = {}", Self::VERSION)?;
        for line in toml::to_string(&header).map_err(|_| fmt::Error)?.lines() {
            if line.starts_with("features = [") { write_wrapped(out, line) } else { writeln!(out, "{line}") }?;
        }
        match &self.guest {
            Some(text) => write!(out, "\n{text}"),
            None => self.stages.iter().try_for_each(|program| write!(out, "\n{program}")),
        }
    }
}

impl fmt::Debug for Case {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "\n{self}")
    }
}

//! Cases whose programs are a front end's input: Maxwell code, or SPIR-V assembly. This tells the two apart, so that
//! checks, triage and the reducer need not.

use super::case::Case;
use super::language::maxwell::{TRANSLATION, Translated};
use super::language::{maxwell, spirv};
use super::verdict::{Finding, Route, Verdict};
use shadewright_recompiler::ir::text::ParseError;
use shadewright_spirv::machine::{Reason, Stop};
use std::collections::BTreeSet;

fn spirv_of(case: &Case) -> Option<&str> {
    case.guest.as_deref().filter(|text| spirv::starts_module(text))
}

/// Whether a line of a case is the first of such programs.
pub(crate) fn starts_program(line: &str) -> bool {
    maxwell::starts_program(line) || spirv::starts_module(line)
}

/// Whether its buffers and images come from its own text, and not from the inputs.
pub(crate) fn holds_resources(case: &Case) -> bool {
    case.guest.is_some() && spirv_of(case).is_none()
}

/// `header` with the programs that start at `start`.
pub(crate) fn parse(header: Case, text: &str, start: usize) -> Result<Case, ParseError> {
    let case = Case { guest: Some(text[start..].to_owned()), ..header };
    if spirv_of(&case).is_some() {
        spirv::assemble_from(text, start)?;
    } else if case.inputs.buffers.is_empty() && case.inputs.images.is_empty() {
        maxwell::assemble_from(text, start)?;
    } else {
        let reason = "Maxwell code takes its buffers and images from directives, not from [inputs]";
        return Err(ParseError::at(text, start, reason));
    }
    Ok(with_translation(case))
}

/// The same case in the IR. The error is a refusal, a panic or IR that is not well-formed.
pub(crate) fn translate(case: &Case) -> Result<Case, Verdict> {
    if spirv_of(case).is_some() { spirv::translate(case) } else { Ok(Translated::of(case)?.case) }
}

fn with_translation(case: Case) -> Case {
    let translated = translate(&case).ok();
    case.with_translation(translated)
}

/// As [`translate`], and the IR must compute what its source does. With it comes the reason why the two could not be
/// compared, if there is one.
pub(crate) fn check_translation(case: &Case) -> Result<(Case, Option<Stop>), Verdict> {
    if spirv_of(case).is_some() {
        return spirv::compare(case);
    }
    let translated = Translated::of(case)?;
    let stop = translated.compare()?.err();
    Ok((translated.case, stop.filter(|stop| !matches!(stop.reason, Reason::BadInputs | Reason::Malformed))))
}

/// Whether a finding needs the source. Any other is a finding of its translation too.
pub(crate) fn is_cause(case: &Case, finding: &Finding) -> bool {
    let is_translation = matches!(finding.kind, TRANSLATION | "front-end") && finding.route == Route::Direct;
    case.guest.is_some() && (is_translation || case.stages.is_empty())
}

/// The smallest case that `is_kept` accepts.
pub(crate) fn shrink(case: &Case, is_kept: impl FnMut(&Case) -> bool) -> Case {
    with_translation(if spirv_of(case).is_some() {
        spirv::shrink(case, is_kept)
    } else {
        maxwell::shrink(case, is_kept)
    })
}

pub(crate) fn instruction_count(case: &Case) -> usize {
    spirv_of(case).map_or_else(|| maxwell::instructions(case).count(), spirv::instruction_count)
}

/// The instructions that tell a reduced case from others.
pub(crate) fn telling_words(case: &Case) -> BTreeSet<&'static str> {
    spirv_of(case).map_or_else(|| maxwell::telling_mnemonics(case), spirv::telling_opcodes)
}

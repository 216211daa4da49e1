//! Finds out at the start whether a subject can be tested at all.

use super::Cases;
use crate::case::Case;
use crate::cause::{Blame, Kind};
use crate::check::{Checker, Report, Verdict};
use crate::subject::rehearsal::Validator;
use crate::subject::worker::is_interrupted;
use crate::subject::{Lineup, NO_MODULE, NO_OUTPUT, SetupError};
use shadewright_recompiler::ir::Stage;

/// A tool for one stage may refuse the empty compute shader, and many of the campaign's cases too.
const FIRST_CASES: u64 = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Subject,
    Baseline,
}

/// A wrapper whose compiler is missing, or a mistyped flag, fails on every module. That is one error, and no finding.
pub fn try_out(cases: &Cases, lineup: &Lineup) -> Result<(), SetupError> {
    Validator::named().map_or(Ok(()), |validator| validator.try_out())?;
    try_out_build(Role::Subject, cases, &lineup.without_baseline())?;
    lineup.of_baseline().map_or(Ok(()), |lineup| try_out_build(Role::Baseline, cases, &lineup))
}

fn try_out_build(role: Role, cases: &Cases, lineup: &Lineup) -> Result<(), SetupError> {
    let mut checker = Checker::with_lineup(lineup);
    // No device has a part in it.
    checker.choose_device(Some(usize::MAX));
    let Some(complaint) = complaint(role, checker.check(&Case::empty(Stage::Compute)))? else { return Ok(()) };
    for case in (0..FIRST_CASES).filter_map(|index| cases.get(index).ok()) {
        let report = checker.check(&case);
        if !matches!(report.verdict, Verdict::Refused(_)) && self::complaint(role, report)?.is_none() {
            return Ok(());
        }
    }
    let name = if role == Role::Subject { "subject" } else { "baseline" };
    Err(SetupError::Worker(format!("the {name} fails on an empty shader and on each of the first cases: {complaint}")))
}

/// `None` if a subject did any work on the module, right or wrong. A baseline must not fail in any way, since one that
/// crashes on everything would excuse a subject that does.
fn complaint(role: Role, report: Report) -> Result<Option<String>, SetupError> {
    match report.verdict {
        _ if is_interrupted() => Ok(None),
        Verdict::Trouble(trouble) => Err(SetupError::Worker(trouble)),
        Verdict::Failed(finding) if finding.cause.blame == Blame::Tool => {
            let is_idle = finding.kind() == Kind::Rejected
                || [NO_OUTPUT, NO_MODULE].iter().any(|start| finding.cause.symptom.starts_with(start));
            Ok((is_idle || role == Role::Baseline).then_some(finding.message))
        }
        Verdict::Inconclusive(stop) if !report.is_compiled => Ok(Some(stop.detail)),
        _ => Ok(None),
    }
}

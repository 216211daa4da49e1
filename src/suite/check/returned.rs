//! Judges a module that a compiler in this process has returned, by the rules for a tool's.

use super::handed::{Handed, HandedModule};
use super::{Report, Step, Verdict, subjects};
use crate::case::Case;
use crate::cause::Blame;
use shadewright_spirv::inputs;
use shadewright_spirv::machine::{Reason, Stop};
use shadewright_spirv::pipeline::Pipeline;

/// `given` is the case's one module.
pub(crate) fn check_returned(case: &Case, given: &[u32], returned: &[u32]) -> Report {
    let mut report = Report::default();
    report.verdict = match judge(case, given, returned, &mut report) {
        Ok(()) => Verdict::Pass,
        Err(failure @ Verdict::Failed(_)) => failure.blaming(Blame::Tool),
        Err(verdict) => verdict,
    };
    report
}

fn judge(case: &Case, given: &[u32], returned: &[u32], report: &mut Report) -> Step<()> {
    let unread = |why| Verdict::Inconclusive(Stop::new(Reason::Unsupported, why));
    let (module, ours) = HandedModule::new(given)?;
    let theirs = module.admit(returned)?;
    let (ours, theirs) = ([ours.map_err(unread)?], [theirs.map_err(unread)?]);
    let inputs = inputs::complete(&ours, &case.inputs).map_err(|misfit| Verdict::bad_case("inputs", &misfit))?;
    let handed = Handed { modules: vec![module], pipeline: Pipeline::new(&ours, &inputs), inputs: &inputs };
    subjects::compare(&handed, &theirs, report)
}

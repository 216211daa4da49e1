//! Asks whether a tool takes a module, and nothing more.

use super::subjects::refusal;
use super::{Checker, Verdict};
use crate::case::Case;
use crate::cause::Blame;

impl Checker {
    /// A pass only says that the tool gave no error. What it returned is not looked at.
    pub(crate) fn offer(&mut self, case: &Case, words: &[u32]) -> Verdict {
        let Some(tool) = &mut self.subjects.tool else { return Verdict::Pass };
        let verdict = match tool.transform_afresh(case, words) {
            Ok((product, _)) => refusal(&product).unwrap_or(Verdict::Pass),
            Err(fault) => fault.into(),
        };
        verdict.blaming(Blame::Tool)
    }
}

//! Whether two builds fail on the same modules in the same way. In doubt they do not, since that would hide a bug.

use crate::cause::Kind;
use crate::check::Finding;
use crate::check::handed::Handed;
use crate::text::without_numbers;
use shadewright_spirv::equivalence::{Equivalence, explained_equivalence};
use shadewright_spirv::machine::{Mismatch, wrong_values};
use shadewright_spirv::module::Parsed;
use std::collections::HashSet;

/// `reworded` is the baseline's symptom with the subject's file names in it.
pub(super) fn is_same_failure(ours: &Finding, theirs: &Finding, reworded: &str) -> bool {
    let (own, other) = (&ours.cause, &theirs.cause);
    // One build may have no symbols.
    let has_same_stack = own.stack == other.stack || own.stack.is_empty() || other.stack.is_empty();
    let has_same_value = ours.mismatch.as_deref().map(value_of) == theirs.mismatch.as_deref().map(value_of);
    own.kind == other.kind
        && (own.symptom == other.symptom || own.symptom == reworded)
        && has_same_stack
        && has_same_value
        && panic_message(ours) == panic_message(theirs)
}

/// Lines move from build to build, so this is all that tells two panics in one file apart. It follows the place.
fn panic_message(finding: &Finding) -> Option<String> {
    let lines = finding.message.lines().skip(1);
    let message = lines.skip_while(|line| !line.contains("panicked at")).nth(1);
    message.filter(|_| finding.kind() == Kind::Crash).map(without_numbers)
}

/// Where it is and what came. What was expected may be worded as a range or as an estimate.
fn value_of(mismatch: &Mismatch) -> (usize, &str, &str) {
    (mismatch.stage as usize, &mismatch.place, &mismatch.actual)
}

/// Each value that the modules get wrong. A check names only the first, and an old bug there would hide a new one.
pub(super) fn all_mismatches(handed: &Handed<'_>, modules: &[Parsed]) -> Vec<Mismatch> {
    let Ok(reference) = &handed.pipeline else { return Vec::new() };
    let Ok(candidate) = reference.with_modules(modules, handed.inputs) else { return Vec::new() };
    let (Equivalence::Differs(first), evidence) = explained_equivalence(reference, &candidate, handed.inputs) else {
        return Vec::new();
    };
    let others = evidence.map(|evidence| wrong_values(&evidence.allowed, &evidence.actual)).unwrap_or_default();
    [first].into_iter().chain(others).collect()
}

/// The first of `ours` that is not among `theirs`.
pub(super) fn first_new<'a>(ours: &'a [Mismatch], theirs: &[Mismatch]) -> Option<&'a Mismatch> {
    let old: HashSet<_> = theirs.iter().map(value_of).collect();
    ours.iter().find(|mismatch| !old.contains(&value_of(mismatch)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn panics_in_one_file_are_told_apart_by_their_messages() {
        let panic = |line: u32, message: &str| {
            let place = format!("thread 'main' panicked at src/fold.rs:{line}:5:");
            Finding::new(Kind::Crash, &place, format!("exit status: 101: {place}\n{place}\n{message}"))
        };
        assert!(is_same_failure(&panic(10, "no type 7"), &panic(14, "no type 9"), ""));
        assert!(!is_same_failure(&panic(10, "no type 7"), &panic(14, "division by zero"), ""));
    }
}

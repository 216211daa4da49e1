//! Modules that show a failure by themselves, on the inputs that `check` makes up for them.
//!
//! A reduction keeps the inputs with which it started, and a module's file has no room for those.

use super::{Budget, Judge, instruction_count, reduce};
use crate::case::Case;
use crate::cause::Kind;
use crate::check::{Checker, Finding, Report, Verdict};
use crate::language::Source;
use shadewright_recompiler::Optimisation;
use shadewright_spirv::inputs::made_up;
use shadewright_spirv::machine::Inputs;
use shadewright_spirv::module::Parsed;

#[derive(Debug)]
pub struct Standalone {
    /// Its source is SPIR-V. It has the made-up inputs that showed the failure.
    pub case: Case,
    /// What `shadewright check` needs besides the modules.
    pub replay_options: Vec<String>,
    pub is_complete: bool,
    pub checks: u32,
}

/// The modules of `reduced` if they fail alone as `original` did. Otherwise `original` is reduced again, with made-up
/// inputs for each candidate. `None` if it needs its own inputs or settings too.
pub fn standalone(
    original: &Case,
    reduced: &Case,
    like: &Finding,
    checker: &mut Checker,
    budget: Budget,
) -> Option<Standalone> {
    let mut judge = FailsAlone { checker, like };
    let small = as_modules(reduced).filter(|small| instruction_count(small) <= instruction_count(original));
    if let Some((case, replay_options)) = small.and_then(|small| judge.judge(&small)) {
        return Some(Standalone { case, replay_options, is_complete: true, checks: 1 });
    }
    if budget.is_zero() || original.source.modules().is_empty() {
        return None;
    }
    judge.judge(original)?;
    let reduction = reduce(original, judge, budget)?;
    let (case, replay_options) = reduction.evidence;
    Some(Standalone { case, replay_options, is_complete: reduction.is_complete, checks: reduction.checks + 2 })
}

fn as_modules(case: &Case) -> Option<Case> {
    if !case.source.modules().is_empty() {
        return Some(case.clone());
    }
    let modules = Checker::default().compile(&Case { optimisation: Optimisation::AsWritten, ..case.clone() }).ok()?;
    Some(Case { source: Source::Spirv(modules.into_iter().map(|module| module.words).collect()), ..Case::default() })
}

struct FailsAlone<'a> {
    checker: &'a mut Checker,
    like: &'a Finding,
}

impl FailsAlone<'_> {
    fn is_same(&self, finding: &Finding) -> bool {
        let (first, now) = (&self.like.cause, &finding.cause);
        // The symptom of a wrong result only says where it was seen.
        first.kind == now.kind
            && first.blame == now.blame
            && (first.kind == Kind::WrongResult || first.symptom == now.symptom)
            && finding
                .novelty
                .as_ref()
                .zip(self.like.novelty.as_ref())
                .is_none_or(|(now, first)| now.is_as_clear_as(**first))
    }
}

impl Judge for FailsAlone<'_> {
    type Evidence = (Case, Vec<String>);

    fn judge(&mut self, case: &Case) -> Option<Self::Evidence> {
        let parsed: Result<Vec<_>, _> = case.source.modules().iter().map(|words| Parsed::from_words(words)).collect();
        let sets = match parsed {
            Ok(parsed) => made_up(&parsed, &Inputs::default()).ok()?,
            Err(_) => vec![Inputs::default()],
        };
        for inputs in sets {
            let alone = Case { source: case.source.clone(), inputs, ..Case::default() };
            let Report { verdict, replay_options, .. } = self.checker.check(&alone);
            // `check` stops at the first failure too.
            if let Verdict::Failed(finding) = verdict {
                return self.is_same(&finding).then_some((alone, replay_options));
            }
        }
        None
    }
}

//! A user's module on a subject: each of its entry points, with each set of inputs.

use super::{Checker, Finding, Judged, Report, Verdict};
use crate::case::Case;
use crate::cause::Kind;
use crate::files::FileError;
use crate::input::ModuleInput;
use crate::language::Source;
use crate::subject::worker::is_interrupted;
use shadewright_spirv::inputs::MAX_WORK;
use shadewright_spirv::machine::{Inputs, Stop};
use shadewright_spirv::module::Parsed;

/// What came of all the cases that a module stands for.
pub enum ModuleVerdict {
    /// In so many values, over so many sets of inputs. With it comes what kept any other set from being compared.
    Agrees {
        values: u64,
        sets: usize,
        uncompared: Option<Stop>,
    },
    /// Nothing went wrong that shows without a run, and for this reason no results were compared.
    Compiles(Stop),
    /// It passes, with subjects that give no results to compare.
    Passes(Judged),
    Fails(Box<(Case, Finding)>),
    /// It is neither a pass nor a failure.
    Other(Verdict),
}

#[derive(Default)]
struct Tally {
    values: u64,
    sets: usize,
    /// For the entry point in hand.
    work: u64,
    /// The first, since the first set of inputs is the most ordinary.
    uncompared: Option<Stop>,
    /// Of a pass that compared no results.
    judged: Option<Judged>,
    /// The first failure that the baseline shares. Other inputs may still show a new one.
    shared: Option<Finding>,
}

impl Tally {
    /// Checks cases until one decides the module's verdict, or the work has passed `max_work`.
    fn check(
        &mut self,
        checker: &mut Checker,
        cases: impl IntoIterator<Item = Case>,
        max_work: u64,
    ) -> Option<ModuleVerdict> {
        for case in cases {
            // Any other inputs would only cost the same wait again.
            let hangs = self.shared.as_ref().is_some_and(|finding| finding.kind() == Kind::Hang);
            if self.work > max_work || hangs || is_interrupted() {
                break;
            }
            let report = checker.check(&case);
            if let Some(verdict) = self.add(case, report) {
                return Some(verdict);
            }
        }
        None
    }

    /// Gives the module's verdict, if this case decides it.
    fn add(&mut self, case: Case, report: Report) -> Option<ModuleVerdict> {
        if matches!(report.verdict, Verdict::Pass) && report.judged != Judged::Results {
            self.judged = Some(report.judged);
            return None;
        }
        let compared = report.written + report.compared_on_devices;
        self.values += compared;
        self.work += report.work;
        self.sets += usize::from(compared > 0 || matches!(report.verdict, Verdict::Pass));
        match report.verdict {
            Verdict::Pass => None,
            Verdict::Inconclusive(stop) if report.is_compiled => {
                self.uncompared.get_or_insert(stop);
                None
            }
            Verdict::Failed(finding) => Some(ModuleVerdict::Fails(Box::new((case, finding)))),
            Verdict::Shared(finding) => {
                self.shared.get_or_insert(finding);
                None
            }
            other => Some(ModuleVerdict::Other(other)),
        }
    }
}

impl Checker {
    /// The cases that reach further into `ours` and the tool's modules, as in a comparison of the two. They have
    /// the profile and the other settings of `like`.
    pub fn further_cases<'a>(
        &mut self,
        module: &'a ModuleInput,
        ours: &'a [Parsed],
        like: &Case,
    ) -> Result<impl Iterator<Item = Case> + use<'a>, FileError> {
        let source = Source::Spirv(module.modules.clone());
        let plain = Case { source, inputs: Inputs::default(), ..like.clone() };
        let transformed = |words: &Vec<u32>| Parsed::from_words(&self.transform(&plain, words)?).ok();
        let theirs: Option<Vec<_>> = module.modules.iter().map(transformed).collect();
        let sets = theirs.map(|theirs| module.further_sets(ours, &theirs)).transpose()?;
        Ok(sets.into_iter().flatten().map(move |inputs| Case { inputs, ..plain.clone() }))
    }

    /// The error says why the given inputs do not fit.
    pub fn check_module(&mut self, module: &ModuleInput) -> Result<ModuleVerdict, FileError> {
        let mut tally = Tally::default();
        for (_, entry_point) in module.each_entry_point() {
            tally.work = 0;
            if let Some(verdict) = tally.check(self, entry_point.cases()?, u64::MAX) {
                return Ok(verdict);
            }
            let Some(ours) = entry_point.parsed().filter(|_| tally.work > 0) else { continue };
            let further = self.further_cases(&entry_point, &ours, &Case::default())?;
            if let Some(verdict) = tally.check(self, further, MAX_WORK) {
                return Ok(verdict);
            }
        }
        let Tally { values, sets, uncompared, judged, shared, .. } = tally;
        if let Some(finding) = shared {
            return Ok(ModuleVerdict::Other(Verdict::Shared(finding)));
        }
        if let Some(judged) = judged.filter(|_| sets == 0) {
            return Ok(ModuleVerdict::Passes(judged));
        }
        Ok(match uncompared {
            Some(stop) if sets == 0 => ModuleVerdict::Compiles(stop),
            _ => ModuleVerdict::Agrees { values, sets, uncompared },
        })
    }
}

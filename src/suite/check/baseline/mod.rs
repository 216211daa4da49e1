//! Holds the subject against an earlier build of it. docs/baseline.md gives the rules.
//!
//! The subject is judged as ever. At each failure the baseline is asked the same, and where it fails alike the check
//! goes on, so that an old bug hides no new one. A case with nothing new has its time and size compared.

mod costs;
mod likeness;
mod measure;
mod totals;

pub(crate) use measure::Measure;
pub use totals::{Builds, Spent};

use super::handed::Handed;
use super::subjects::{Returned, admit, compare, run_on_device};
use super::{Finding, Report, Step, Verdict};
use crate::case::Case;
use crate::cause::{Blame, Kind};
use crate::subject::worker::{Fault, is_in_haste};
use crate::subject::{Cost, NO_MODULE, Product, RemoteDevice, RemoteSubject, Subject};
use crate::text::without_paths;
use costs::Measurements;
use likeness::{all_mismatches, first_new, is_same_failure};
use measure::Excess;
use shadewright_spirv::machine::{Reason, Stop};
use shadewright_spirv::module::Parsed;

/// How often the baseline must get through a module on which the subject crashes, since many crashes come and go.
const RUNS_AGAINST_CRASH: usize = 3;

/// Why a failure of the subject counts as new.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Novelty {
    BaselinePasses,
    /// It fails in another way, declines, or cannot be judged.
    BaselineDiffers,
    Costs(Excess),
}

impl Novelty {
    /// Whether a reduction may go on to a case that is new for this reason. One that made the baseline fail too might
    /// end in an old bug, which the builds only show differently.
    pub fn is_as_clear_as(self, earlier: Self) -> bool {
        match (self, earlier) {
            (Self::BaselineDiffers, Self::BaselinePasses) => false,
            (Self::Costs(now), Self::Costs(first)) if is_in_haste() => now.keeps_margin_of(first),
            _ => true,
        }
    }
}

pub(super) struct Baseline {
    /// As the user wrote it. `remote` has it with the flags of the case in hand.
    named: Subject,
    remote: RemoteSubject,
    /// The signature of the one failure that is looked for, if any. Other costs are then not measured.
    pub sought: Option<String>,
    measurements: Measurements,
    /// Of the last case that had any module measured.
    pub latest: Option<Builds>,
    /// The subject, with the flags of the case in hand.
    subject: Subject,
    modules: Vec<ModuleInHand>,
    /// The first failure of the case in hand that both builds have.
    shared: Option<Finding>,
}

type Answer = (Result<Product, Fault>, Cost);

#[derive(Clone, Default)]
struct ModuleInHand {
    /// `None` unless the subject took it.
    subject_cost: Option<Cost>,
    /// The baseline's, once it has been asked.
    answer: Option<Answer>,
}

impl Baseline {
    pub fn new(remote: RemoteSubject) -> Self {
        Self {
            named: remote.subject().clone(),
            subject: remote.subject().clone(),
            remote,
            sought: None,
            measurements: Measurements::default(),
            latest: None,
            modules: Vec::new(),
            shared: None,
        }
    }

    pub fn named(&self) -> &Subject {
        &self.named
    }

    /// `subject` has its flags chosen.
    pub fn begin_case(&mut self, subject: Subject, handed: &Handed<'_>) {
        self.remote.swap_subject(&mut self.named.in_step_with(&subject));
        self.remote.begin_case(handed.modules.iter().map(|module| module.words.to_vec()).collect(), handed.inputs);
        self.subject = subject;
        self.modules = vec![ModuleInHand::default(); handed.modules.len()];
        self.shared = None;
    }

    pub fn note_subject_cost(&mut self, position: usize, cost: Cost) {
        self.modules[position].subject_cost = Some(cost);
    }

    /// A tool may decline a module, or write another language, unless its baseline shows that it could do better.
    pub fn check_nothing_is_lost(
        &mut self,
        case: &Case,
        handed: &Handed<'_>,
        position: usize,
        ours: &Product,
    ) -> Step<()> {
        let finding = match ours {
            Product::Declined(message) if self.returned(case, handed, position)?.is_ok() => {
                Finding::new(Kind::Rejected, &without_paths(message), format!("it declines the module: {message}"))
            }
            Product::Accepted if matches!(self.returned(case, handed, position)?, Ok(Some(_))) => {
                Finding::new(Kind::InvalidModule, NO_MODULE, NO_MODULE)
            }
            _ => return Ok(()),
        };
        Err(new_failure(finding.about(handed.modules[position].stage), Ok(())))
    }

    /// The subject has failed on one module. The error is that failure, if it is new.
    pub fn excuse_module(&mut self, case: &Case, handed: &Handed<'_>, position: usize, ours: Finding) -> Step<()> {
        let mut theirs = self.returned(case, handed, position)?;
        let runs = if ours.kind() == Kind::Crash && !is_in_haste() { RUNS_AGAINST_CRASH } else { 1 };
        for _ in 1..runs {
            if theirs.is_ok() {
                let module = &handed.modules[position];
                let product = self.remote.transform_afresh(case, module.words).map(|(product, _)| product);
                theirs = unless_trouble(admit(module, product))?;
            }
        }
        self.excuse(ours, theirs.map(drop))
    }

    /// The subject's modules, which are `returned`, compute something else. The error is that failure, if it is new.
    pub fn excuse_results(&mut self, case: &Case, handed: &Handed<'_>, returned: &[Parsed], ours: Finding) -> Step<()> {
        let (modules, gap) = self.pipeline(case, handed)?;
        let Ok(modules) = modules.iter().map(|words| Parsed::from_words(words)).collect::<Result<Vec<_>, _>>() else {
            let unreadable = "its modules cannot be read";
            return Err(new_failure(ours, Err(Verdict::Inconclusive(Stop::new(Reason::Unsupported, unreadable)))));
        };
        let theirs = compare(handed, &modules, &mut Report::default());
        if ours.mismatch.is_none() || !matches!(&theirs, Err(Verdict::Failed(finding)) if finding.mismatch.is_some()) {
            return self.excuse(ours, theirs.and(gap));
        }
        match first_new(&all_mismatches(handed, returned), &all_mismatches(handed, &modules)) {
            Some(new) => Err(new_failure(Finding { lost: ours.lost, ..Finding::mismatch(new) }, theirs)),
            None => self.share(ours),
        }
    }

    /// The case fails on a device. The error is that failure, unless it is the same with the baseline's modules.
    pub fn excuse_on_device(
        &mut self,
        device: &mut RemoteDevice,
        case: &Case,
        handed: &Handed<'_>,
        ours: Finding,
    ) -> Step<()> {
        let (modules, gap) = self.pipeline(case, handed)?;
        let theirs = unless_trouble(run_on_device(device, case, modules).map(drop))?;
        if matches!(&theirs, Err(Verdict::Failed(theirs)) if self.is_same(&ours, theirs)) {
            self.shared.get_or_insert(ours);
            return Ok(());
        }
        Err(new_failure(ours, theirs.and(gap)))
    }

    /// `result` is the subject's, in which shared failures have been passed over.
    pub fn conclude(
        &mut self,
        tool: &mut RemoteSubject,
        case: &Case,
        handed: &Handed<'_>,
        result: Step<()>,
        report: &mut Report,
    ) -> Step<()> {
        let builds = report.builds.insert(Builds::default());
        if matches!(result, Err(Verdict::Failed(_) | Verdict::BadCase(_) | Verdict::Trouble(_))) {
            return result;
        }
        let costly = self.compare_costs(tool, case, handed, builds)?;
        if builds.modules > 0 || builds.unmeasured > 0 {
            self.latest = Some(*builds);
        }
        match (costly, self.shared.take()) {
            (Some(finding), _) => Err(Verdict::from(finding).blaming(Blame::Tool)),
            (None, Some(finding)) => {
                // The given module has stood in for any that the subject failed on, and that is not its work.
                *report = Report {
                    builds: report.builds,
                    modules_taken: report.modules_taken,
                    module_sizes: std::mem::take(&mut report.module_sizes),
                    replay_options: std::mem::take(&mut report.replay_options),
                    ..Report::default()
                };
                Err(Verdict::Shared(finding))
            }
            (None, None) => result,
        }
    }

    fn is_same(&self, ours: &Finding, theirs: &Finding) -> bool {
        is_same_failure(ours, theirs, &self.remote.subject().reworded_for(&self.subject, &theirs.cause.symptom))
    }

    fn excuse(&mut self, ours: Finding, theirs: Step<()>) -> Step<()> {
        match &theirs {
            Err(Verdict::Failed(failure)) if self.is_same(&ours, failure) => self.share(ours),
            _ => Err(new_failure(ours, theirs)),
        }
    }

    fn share(&mut self, finding: Finding) -> Step<()> {
        self.shared.get_or_insert(finding.blaming(Blame::Tool));
        Ok(())
    }

    /// It runs once for each module of a case, since a hang takes long.
    fn answer(&mut self, case: &Case, handed: &Handed<'_>, position: usize) -> Step<Answer> {
        if let Some(answer) = &self.modules[position].answer {
            return Ok(answer.clone());
        }
        let answer = match self.remote.transform(case, handed.modules[position].words) {
            Ok((product, cost)) => (Ok(product), cost),
            Err(fault @ (Fault::Unavailable(_) | Fault::Interrupted)) => return Err(fault.into()),
            Err(fault) => (Err(fault), Cost::default()),
        };
        Ok(self.modules[position].answer.insert(answer).clone())
    }

    /// The inner error is the baseline's, and the outer one the host's.
    fn returned(&mut self, case: &Case, handed: &Handed<'_>, position: usize) -> Step<Step<Returned>> {
        let (product, _) = self.answer(case, handed, position)?;
        unless_trouble(admit(&handed.modules[position], product))
    }

    /// The baseline's modules. Where it has none the given one stands in, and the second part says why.
    fn pipeline(&mut self, case: &Case, handed: &Handed<'_>) -> Step<(Vec<Vec<u32>>, Step<()>)> {
        let (mut modules, mut gap) = (Vec::new(), Ok(()));
        for (position, module) in handed.modules.iter().enumerate() {
            let returned = self.returned(case, handed, position)?.unwrap_or_else(|verdict| {
                gap = Err(verdict);
                None
            });
            modules.push(returned.map_or_else(|| module.words.to_vec(), |(words, _)| words));
        }
        Ok((modules, gap))
    }

    fn has_wrong_results(&mut self, case: &Case, handed: &Handed<'_>) -> Step<bool> {
        if !self.remote.subject().keeps_results() || handed.pipeline.is_err() {
            return Ok(false);
        }
        let (modules, _) = self.pipeline(case, handed)?;
        let modules: Result<Vec<_>, _> = modules.iter().map(|words| Parsed::from_words(words)).collect();
        Ok(modules.is_ok_and(|it| matches!(compare(handed, &it, &mut Report::default()), Err(Verdict::Failed(_)))))
    }
}

fn unless_trouble<T>(step: Step<T>) -> Step<Step<T>> {
    match step {
        Err(trouble @ Verdict::Trouble(_)) => Err(trouble),
        other => Ok(other),
    }
}

/// Says what the baseline does instead.
fn new_failure(mut ours: Finding, theirs: Step<()>) -> Verdict {
    let novelty = if theirs.is_ok() { Novelty::BaselinePasses } else { Novelty::BaselineDiffers };
    let note = match theirs {
        Ok(()) => "the baseline does not fail".to_owned(),
        Err(Verdict::Failed(finding)) => format!("the baseline fails in another way: {finding}"),
        Err(Verdict::Inconclusive(stop)) => format!("the baseline cannot be judged: {stop}"),
        Err(other) => format!("the baseline declines: {}", other.into_message()),
    };
    ours.message = format!("{}\n{}", ours.message.trim_end(), note.lines().next().unwrap_or_default());
    ours.novelty = Some(Box::new(novelty));
    ours.into()
}

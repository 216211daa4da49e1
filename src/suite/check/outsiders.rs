//! Judges a subject and devices by what our own modules allow. docs/subjects.md gives the rules.

use super::shares::discount_untouched;
use super::{Accepted, Finding, Report, Step, Verdict};
use crate::case::Case;
use crate::oracle::{self, ComplaintKind};
use crate::subject::device::DeviceResult;
use crate::subject::worker::Fault;
use crate::subject::{Product, RemoteDevice, RemoteSubject};
use shadewright_recompiler::Module;
use shadewright_recompiler::ir::Stage;
use shadewright_spirv::evaluate::{evaluate, evaluate_ranges};
use shadewright_spirv::machine::{Reason, Resources, Stop, compare};
use shadewright_spirv::module::Parsed;

const SUBJECT: &str = "subject";
const DEVICE: &str = "device";

#[derive(Default)]
pub(super) struct Outsiders {
    pub subject: Option<RemoteSubject>,
    pub devices: Vec<RemoteDevice>,
    /// The only device that cases are to run on.
    pub chosen_device: Option<usize>,
}

impl Outsiders {
    /// The case must be one that the interpreter has run to its end.
    pub fn check(&mut self, case: &Case, own: &Accepted, report: &mut Report) -> Step<()> {
        let mut theirs = None;
        if let Some(subject) = &mut self.subject {
            report.replay_options = vec!["--subject".to_owned(), subject.name_for(case)];
            theirs = Some(check_subject(subject, case, own, report).map_err(|verdict| verdict.during(SUBJECT))?);
        }
        let is_chosen = |index| self.chosen_device.is_none_or(|chosen| chosen == index);
        // One device that cannot judge the case does not keep the next from it.
        let mut outcome = Ok(());
        for (_, device) in self.devices.iter_mut().enumerate().filter(|&(index, _)| is_chosen(index)) {
            match check_device(device, case, own, theirs.clone(), report) {
                Err(failure @ Verdict::Failed(_)) => {
                    report.replay_options.extend(["--device".to_owned(), device.selector.clone()]);
                    return Err(failure);
                }
                result => outcome = outcome.and(result),
            }
        }
        outcome
    }
}

/// Gives the subject's modules.
fn check_subject(subject: &mut RemoteSubject, case: &Case, own: &Accepted, report: &mut Report) -> Step<Vec<Vec<u32>>> {
    let (mut words, mut parsed) = (Vec::new(), Vec::new());
    for module in &own.modules {
        let stage = module.info.stage;
        let product = subject.transform(case, &module.words).map_err(Verdict::from).and_then(|it| admit(it, stage));
        let (their_words, their_module) = product.map_err(|verdict| verdict.about(stage))?;
        words.push(their_words);
        parsed.push(their_module);
    }
    compare_modules(case, own, &parsed, report).map(|()| words)
}

/// A module must be valid, be for the same stage, and declare what it uses. It may declare more.
fn admit(product: Product, stage: Stage) -> Step<(Vec<u32>, Parsed)> {
    let garbage = |cause: &str| Verdict::from(Finding::new(ComplaintKind::InvalidModule.name(), cause, cause));
    let words = match product {
        Product::Module(words) => words,
        Product::Declined(message) => return Err(Verdict::declined(&message, message.clone())),
        Product::Garbage(cause) => return Err(garbage(&cause)),
    };
    let mut report = oracle::check_module(&words, false).map_err(|error| garbage(&error.to_string()))?;
    if let Some(finding) = Finding::complaints(report.findings()) {
        return Err(finding.into());
    }
    let why_not = report.complaints.first().map_or("", |complaint| &complaint.message);
    let parsed = report.modules.pop().ok_or_else(|| Verdict::Inconclusive(Stop::new(Reason::Unsupported, why_not)))?;
    if parsed.stage() != Some(stage) {
        let message = "the module's entry point is for another stage";
        return Err(Finding::new(ComplaintKind::Interface.name(), "entry point", message).into());
    }
    Ok((words, parsed))
}

fn compare_modules(case: &Case, own: &Accepted, theirs: &[Parsed], report: &mut Report) -> Step<()> {
    let named = |module: &Module| crate::check::descriptors_of(module);
    let descriptors: Vec<_> = own.modules.iter().map(named).collect();
    let [ours, theirs] = [&own.parsed[..], theirs].map(|modules| {
        modules.iter().map(Parsed::module).zip(descriptors.iter().map(Vec::as_slice)).collect::<Vec<_>>()
    });
    let allowed = evaluate_ranges(&ours, &case.inputs).map_err(Verdict::Inconclusive)?;
    let actual = evaluate(&theirs, &case.inputs).map_err(|stop| match stop.reason {
        // The evaluator has 64 times the fuel with which the interpreter came to an end.
        Reason::Undefined(_) | Reason::BadInputs | Reason::OutOfFuel => Finding::stopped(&stop).into(),
        // These show the evaluator's limits, since the module is valid.
        _ => Verdict::Inconclusive(stop),
    })?;
    let mut comparison = compare(&allowed, &actual);
    if let Some(mismatch) = &comparison.mismatch {
        return Err(Finding::mismatch(mismatch).into());
    }
    report.compared += comparison.compared;
    report.skipped += comparison.skipped;
    let start = Resources::new(&case.inputs).map_err(Verdict::Inconclusive)?;
    discount_untouched(&mut comparison.by_stage, &start, &allowed.resources);
    report.shares.record(SUBJECT, &comparison.by_stage, &own.parsed);
    Ok(())
}

fn check_device(
    device: &mut RemoteDevice,
    case: &Case,
    own: &Accepted,
    theirs: Option<Vec<Vec<u32>>>,
    report: &mut Report,
) -> Step<()> {
    let on_device = format!("on {}", device.name);
    let mut run = |words| match device.run(case, words)? {
        DeviceResult::Agrees(tally) => Ok(tally),
        DeviceResult::Mismatch(mismatch) => Err(Finding::mismatch(&mismatch).into()),
        DeviceResult::Inconclusive(stop) => Err(Verdict::Inconclusive(stop)),
        DeviceResult::CannotRun { reason, detail } => Err(Verdict::declined(&format!("device: {reason}"), detail)),
        DeviceResult::Failed { call, result } => {
            let message = format!("{call} gives {result}");
            Err(Verdict::from(Finding::new("device-error", &message, &message)))
        }
    };
    let ours = || own.modules.iter().map(|module| module.words.clone()).collect();
    let tally = match theirs.map(&mut run) {
        None => run(ours()).map_err(|verdict| verdict.during(&on_device))?,
        // The subject is only named if the device gets our own modules right.
        Some(Err(failure @ Verdict::Failed(_))) => {
            run(ours()).map_err(|verdict| verdict.during(&on_device))?;
            return Err(failure.during(&format!("{SUBJECT}, {on_device}")));
        }
        Some(result) => result?,
    };
    report.shares.record(DEVICE, &tally.by_stage, &own.parsed);
    Ok(())
}

impl From<Fault> for Verdict {
    fn from(fault: Fault) -> Self {
        let (kind, cause) = match &fault {
            Fault::Panic(panic) => return Finding::panic(panic).into(),
            Fault::Crash { cause, .. } => ("crash", cause.as_str()),
            Fault::Hang(_) => ("hang", "timeout"),
            Fault::OutOfMemory(_) => ("out-of-memory", "memory limit"),
            Fault::Unavailable(_) | Fault::Interrupted => ("worker", "cannot run"),
        };
        Finding::new(kind, cause, fault.to_string()).into()
    }
}

//! Judges a tool and devices by what the modules that they are handed allow. docs/subjects.md gives the rules.

use super::handed::Handed;
use super::lost::lost;
use super::shares::discount_untouched;
use super::{Finding, Judged, Report, Step, Verdict, meaning};
use crate::case::Case;
use crate::cause::{Blame, Kind};
use crate::subject::device::DeviceResult;
use crate::subject::{Product, RemoteDevice, RemoteSubject};
use shadewright_spirv::equivalence::{Equivalence, equivalence};
use shadewright_spirv::machine::{Reason, Resources, Stop};
use shadewright_spirv::module::Parsed;

const SUBJECT: &str = "subject";
const DEVICE: &str = "device";

#[derive(Default)]
pub(super) struct Subjects {
    pub tool: Option<RemoteSubject>,
    pub devices: Vec<RemoteDevice>,
    /// The only device that cases are to run on.
    pub chosen_device: Option<usize>,
    /// Modules are only handed over, and their results are not compared.
    pub skips_runs: bool,
}

impl Subjects {
    pub fn is_empty(&self) -> bool {
        self.tool.is_none() && self.devices.is_empty()
    }

    /// Whether a pass speaks of them alone, so that this recompiler's own results are not compared or counted.
    pub fn are_judged_alone(&self) -> bool {
        self.tool.is_some() || self.devices.iter().any(|device| device.only_compiles)
    }

    /// What cannot be judged in one of them does not keep the next from the case.
    pub fn check(&mut self, case: &Case, handed: &Handed<'_>, report: &mut Report) -> Step<()> {
        let (mut theirs, mut result) = (None, Ok(()));
        if let Some(tool) = &mut self.tool {
            report.replay_options = tool.subject().for_case(case).options();
            let products = transform(tool, case, handed).map_err(|verdict| verdict.blaming(Blame::Tool))?;
            report.is_compiled = true;
            match products {
                Some(_) if !tool.subject().keeps_results() => report.judged = Judged::Validity,
                Some((words, parsed)) => {
                    result = parsed.map_err(Verdict::Inconclusive).and_then(|parsed| compare(handed, &parsed, report));
                    theirs = Some(words);
                }
                None => report.judged = Judged::Compilation,
            }
            if let Err(failure @ Verdict::Failed(_)) = result {
                return Err(failure.blaming(Blame::Tool));
            }
        }
        let is_chosen = |index| self.chosen_device.is_none_or(|chosen| chosen == index);
        for (_, device) in self.devices.iter_mut().enumerate().filter(|&(index, _)| is_chosen(index)) {
            match check_device(device, case, handed, theirs.clone(), report) {
                Err(trouble @ Verdict::Trouble(_)) => return Err(trouble),
                Err(failure @ Verdict::Failed(_)) => {
                    report.replay_options.extend(device.options());
                    return Err(failure);
                }
                on_device => {
                    if !device.only_compiles {
                        report.judged = Judged::Results;
                    } else if self.tool.is_none() {
                        report.judged = Judged::Compilation;
                    }
                    report.is_compiled = !matches!(on_device, Err(Verdict::Declined { .. }));
                    result = result.and(on_device);
                }
            }
        }
        result
    }
}

/// The tool's modules, which are valid. They come parsed too, unless one is beyond the parser.
type Products = (Vec<Vec<u32>>, Result<Vec<Parsed>, Stop>);

/// `None` if the tool takes each module, and is not one that returns any.
fn transform(tool: &mut RemoteSubject, case: &Case, handed: &Handed<'_>) -> Step<Option<Products>> {
    let (mut all_words, mut all_parsed) = (Vec::new(), Vec::new());
    tool.begin_case(handed.modules.iter().map(|module| module.words.to_vec()).collect(), handed.inputs);
    for module in &handed.modules {
        let admitted = match tool.transform(case, module.words) {
            Ok(Product::Module(words)) => module.admit(&words).map(|parsed| (words, parsed)),
            Ok(Product::Accepted) => continue,
            Ok(Product::Declined(message)) => Err(Verdict::declined(&message, message.clone())),
            Ok(Product::Rejected(rejection)) => {
                Err(Finding::new(Kind::Rejected, &rejection.symptom(), rejection.message()).into())
            }
            Ok(Product::Garbage(cause) | Product::Foreign(cause)) => {
                Err(Finding::new(Kind::InvalidModule, &cause, &cause).into())
            }
            Err(fault) => Err(fault.into()),
        };
        let (words, parsed) = admitted.map_err(|verdict| verdict.about(module.stage))?;
        if let (true, Ok(parsed)) = (tool.is_recompiler(), &parsed) {
            meaning::check_as_subject(module.words, parsed, &case.inputs)?;
        }
        all_words.push(words);
        all_parsed.push(parsed.map_err(|why| Stop::new(Reason::Unsupported, why)));
    }
    Ok((all_words.len() == handed.modules.len()).then(|| (all_words, all_parsed.into_iter().collect())))
}

fn compare(handed: &Handed<'_>, theirs: &[Parsed], report: &mut Report) -> Step<()> {
    let inputs = handed.inputs;
    let reference = handed.pipeline.as_ref().map_err(|stop| Verdict::Inconclusive(stop.clone()))?;
    let candidate = reference.with_modules(theirs, inputs).map_err(Verdict::Inconclusive)?;
    match equivalence(reference, &candidate, inputs) {
        Equivalence::Differs(mismatch) => {
            let stages = reference.stages.iter().zip(&candidate.stages);
            let lost = stages.flat_map(|(given, returned)| lost(&given.module, &returned.module)).collect();
            Err(Finding { lost, ..Finding::mismatch(&mismatch) }.into())
        }
        Equivalence::Stops(stop) => Err(Finding::stopped(&stop).into()),
        Equivalence::Unknown(stop) => Err(Verdict::Inconclusive(stop)),
        Equivalence::Same { mut comparison, allowed } => {
            report.compared += comparison.compared;
            report.skipped += comparison.skipped;
            (report.written, report.work) = (comparison.written.compared(), comparison.work);
            let start = Resources::new(inputs).map_err(Verdict::Inconclusive)?;
            discount_untouched(&mut comparison.by_stage, &start, &allowed.resources);
            report.shares.record(SUBJECT, &comparison.by_stage, reference);
            Ok(())
        }
    }
}

fn check_device(
    device: &mut RemoteDevice,
    case: &Case,
    handed: &Handed<'_>,
    theirs: Option<Vec<Vec<u32>>>,
    report: &mut Report,
) -> Step<()> {
    let name = device.name.clone();
    let mut run = |words| match device.run(case, words)? {
        DeviceResult::Agrees(tally) => Ok(Some(tally)),
        DeviceResult::Compiled => Ok(None),
        DeviceResult::Mismatch(mismatch) => Err(Finding::mismatch(&mismatch).into()),
        DeviceResult::Inconclusive(stop) => Err(Verdict::Inconclusive(stop)),
        DeviceResult::CannotRun { reason, detail } => Err(Verdict::declined(&format!("device: {reason}"), detail)),
        DeviceResult::Failed { call, result } => {
            let message = format!("{call} gives {result}");
            Err(Verdict::from(Finding::new(Kind::DeviceError, &message, &message)))
        }
    };
    let originals = || handed.modules.iter().map(|module| module.words.to_vec()).collect();
    let blame_device = |verdict: Verdict| verdict.blaming(Blame::Device(name.clone()));
    let tally = match theirs.map(&mut run) {
        None => run(originals()).map_err(blame_device)?,
        // The tool is only named if the device gets the originals right.
        Some(Err(failure @ Verdict::Failed(_))) => {
            run(originals()).map_err(blame_device)?;
            return Err(failure.blaming(Blame::ToolOnDevice(name)));
        }
        Some(result) => result?,
    };
    let Some(tally) = tally else { return Ok(()) };
    let total = tally.total();
    report.compared_on_devices += total.exact + total.ranged;
    if let Ok(pipeline) = &handed.pipeline {
        report.shares.record(DEVICE, &tally.by_stage, pipeline);
    }
    Ok(())
}

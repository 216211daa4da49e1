//! Judges a tool and devices by what the modules that they are handed allow. docs/subjects.md gives the rules.

use super::baseline::Baseline;
use super::handed::{Handed, HandedModule, Reading};
use super::lost::lost;
use super::shares::discount_untouched;
use super::{Finding, Judged, Report, Step, Verdict, meaning};
use crate::case::Case;
use crate::cause::{Blame, Kind};
use crate::subject::device::{DeviceResult, Tally};
use crate::subject::worker::Fault;
use crate::subject::{Product, RemoteDevice, RemoteSubject, Subject};
use shadewright_spirv::equivalence::{Equivalence, equivalence};
use shadewright_spirv::machine::{Reason, Resources, Stop};
use shadewright_spirv::module::Parsed;

const SUBJECT: &str = "subject";
const DEVICE: &str = "device";

#[derive(Default)]
pub(super) struct Subjects {
    pub tool: Option<RemoteSubject>,
    pub baseline: Option<Baseline>,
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

    /// The arguments that name the tool and its baseline, as they run on this case.
    pub fn tool_options(&self, case: &Case) -> Vec<String> {
        let mut options = self.tool.as_ref().map(|tool| tool.subject().for_case(case).options()).unwrap_or_default();
        if let Some(baseline) = &self.baseline {
            options.extend([Subject::BASELINE_OPTION.to_owned(), baseline.named().to_string()]);
        }
        options
    }

    pub fn check(&mut self, case: &Case, handed: &Handed<'_>, report: &mut Report) -> Step<()> {
        report.replay_options = self.tool_options(case);
        if let (Some(tool), Some(baseline)) = (&self.tool, &mut self.baseline) {
            baseline.begin_case(tool.subject().for_case(case), handed);
        }
        let result = self.check_each(case, handed, report);
        match (&mut self.tool, &mut self.baseline) {
            (Some(tool), Some(baseline)) => baseline.conclude(tool, case, handed, result, report),
            _ => result,
        }
    }

    /// What cannot be judged in one of them does not keep the next from the case, and nor does a failure that the
    /// baseline shares.
    fn check_each(&mut self, case: &Case, handed: &Handed<'_>, report: &mut Report) -> Step<()> {
        let (mut theirs, mut result) = (None, Ok(()));
        if let Some(tool) = &mut self.tool {
            let products = transform(tool, self.baseline.as_mut(), case, handed, &mut report.modules_taken);
            let products = products.map_err(|verdict| verdict.blaming(Blame::Tool))?;
            report.is_compiled = true;
            match products {
                Some(_) if !tool.subject().keeps_results() => report.judged = Judged::Validity,
                Some((words, parsed)) => {
                    result = parsed.map_err(Verdict::Inconclusive).and_then(|parsed| {
                        match (compare(handed, &parsed, report), &mut self.baseline) {
                            (Err(Verdict::Failed(finding)), Some(baseline)) => {
                                baseline.excuse_results(case, handed, &parsed, finding)
                            }
                            (compared, _) => compared,
                        }
                    });
                    theirs = Some(words);
                }
                None => report.judged = Judged::Compilation,
            }
            if let Err(failure @ (Verdict::Failed(_) | Verdict::Trouble(_))) = result {
                return Err(failure.blaming(Blame::Tool));
            }
        }
        let is_chosen = |index| self.chosen_device.is_none_or(|chosen| chosen == index);
        for (_, device) in self.devices.iter_mut().enumerate().filter(|&(index, _)| is_chosen(index)) {
            let on_device = match (check_device(device, case, handed, theirs.clone(), report), &mut self.baseline) {
                (Err(Verdict::Failed(finding)), Some(baseline)) => {
                    baseline.excuse_on_device(device, case, handed, finding)
                }
                (on_device, _) => on_device,
            };
            match on_device {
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

/// One valid module, or `None` from a tool that returns none.
pub(super) type Returned = Option<(Vec<u32>, Reading)>;

/// `None` if the tool returns no module that could be run.
fn transform(
    tool: &mut RemoteSubject,
    mut baseline: Option<&mut Baseline>,
    case: &Case,
    handed: &Handed<'_>,
    taken: &mut usize,
) -> Step<Option<Products>> {
    let (mut all_words, mut all_parsed, mut stand_ins) = (Vec::new(), Vec::new(), 0);
    tool.begin_case(handed.modules.iter().map(|module| module.words.to_vec()).collect(), handed.inputs);
    for (position, module) in handed.modules.iter().enumerate() {
        let answer = tool.transform(case, module.words);
        let cost = answer.as_ref().map(|&(_, cost)| cost).unwrap_or_default();
        if let (Ok((product, _)), Some(baseline)) = (&answer, baseline.as_deref_mut()) {
            baseline.check_nothing_is_lost(case, handed, position, product)?;
        }
        let admitted = admit(module, answer.map(|(product, _)| product));
        *taken += usize::from(admitted.is_ok() && stand_ins == 0);
        if let (true, Ok(Some((_, Ok(parsed))))) = (tool.is_recompiler(), &admitted) {
            meaning::check_as_subject(module.words, parsed, &case.inputs)?;
        }
        let returned = match (admitted, baseline.as_deref_mut()) {
            (Ok(returned), Some(baseline)) => {
                baseline.note_subject_cost(position, cost);
                returned
            }
            (Err(Verdict::Failed(finding)), Some(baseline)) => {
                baseline.excuse_module(case, handed, position, finding)?;
                // With the given module in its place, the other stages can still show a new fault.
                stand_ins += 1;
                Some((module.words.to_vec(), Parsed::from_words(module.words).map_err(|error| error.to_string())))
            }
            (admitted, _) => admitted?,
        };
        if let Some((words, parsed)) = returned {
            all_words.push(words);
            all_parsed.push(parsed.map_err(|why| Stop::new(Reason::Unsupported, why)));
        }
    }
    let is_whole = all_words.len() == handed.modules.len() && (stand_ins == 0 || stand_ins < all_words.len());
    Ok(is_whole.then(|| (all_words, all_parsed.into_iter().collect())))
}

/// What a tool's answer to a module comes to.
pub(super) fn admit(module: &HandedModule<'_>, answer: Result<Product, Fault>) -> Step<Returned> {
    let admitted = match answer {
        Ok(Product::Module(words)) => module.admit(&words).map(|parsed| Some((words, parsed))),
        Ok(Product::Garbage(cause) | Product::Foreign(cause, _)) => {
            Err(Finding::new(Kind::InvalidModule, &cause, &cause).into())
        }
        Ok(product) => refusal(&product).map_or(Ok(None), Err),
        Err(fault) => Err(fault.into()),
    };
    admitted.map_err(|verdict| verdict.about(module.stage))
}

/// `None` unless the tool gave an error.
pub(super) fn refusal(product: &Product) -> Option<Verdict> {
    match product {
        Product::Declined(message) => Some(Verdict::declined(message, message.clone())),
        Product::Rejected(rejection) => {
            Some(Finding::new(Kind::Rejected, &rejection.symptom(), rejection.message()).into())
        }
        Product::Module(_) | Product::Garbage(_) | Product::Foreign(..) | Product::Accepted => None,
    }
}

pub(super) fn compare(handed: &Handed<'_>, theirs: &[Parsed], report: &mut Report) -> Step<()> {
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

/// `None` if it only compiles.
pub(super) fn run_on_device(device: &mut RemoteDevice, case: &Case, modules: Vec<Vec<u32>>) -> Step<Option<Tally>> {
    match device.run(case, modules)? {
        DeviceResult::Agrees(tally) => Ok(Some(tally)),
        DeviceResult::Compiled => Ok(None),
        DeviceResult::Mismatch(mismatch) => Err(Finding::mismatch(&mismatch).into()),
        DeviceResult::Inconclusive(stop) => Err(Verdict::Inconclusive(stop)),
        DeviceResult::CannotRun { reason, detail } => Err(Verdict::declined(&format!("device: {reason}"), detail)),
        DeviceResult::Failed { call, result } => {
            let message = format!("{call} gives {result}");
            Err(Finding::new(Kind::DeviceError, &message, &message).into())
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
    let mut run = |words| run_on_device(device, case, words);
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

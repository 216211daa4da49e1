//! Runs every oracle on one case. docs/fuzzing.md lists them.
//!
//! A [`Checker`] hands the programs to a [`Compiler`] and its modules to a [`Runner`], and judges both by the oracles
//! and the IR interpreter. The planted faults of tests come in through those traits. A [`Lineup`]'s subject and devices
//! are then judged by our own modules.

mod baseline;
mod compiler;
mod coverage;
mod handed;
mod lost;
mod meaning;
mod module;
mod offer;
mod partial;
mod returned;
mod shares;
mod subjects;
mod words;

pub use super::verdict::{Finding, Verdict};
pub use baseline::{Builds, Spent};
pub(crate) use baseline::{Measure, Novelty};
pub(crate) use compiler::name_by_binding;
pub use compiler::{Compilation, Compiler, Evaluator, Runnable, Runner, Shadewright, descriptors_of};
pub use coverage::{Coverage, Item, Usage};
pub use handed::assess;
pub use module::ModuleVerdict;
pub(crate) use partial::{History, NamedModule};
pub(crate) use returned::check_returned;
pub use shares::{Share, Shares};
pub(crate) use words::{join_words, with_given_words};

use super::case::Case;
use super::language::ir::interpreter;
use super::language::ir::layer_stage::case_with_layer_stage;
use super::oracle;
use super::subject::Lineup;
use crate::cause::{Blame, Kind};
use crate::language::{self, Source};
use crate::panic;
use crate::subject::rehearsal;
use baseline::Baseline;
use handed::{Handed, HandedModule};
use shadewright_recompiler::front::spirv;
use shadewright_recompiler::ir::{Program, verify};
use shadewright_recompiler::{Module, Observer, Optimisation, Rewrites, RuntimeInfo};
use shadewright_spirv::machine::{Outcome, Reason, compare};
use shadewright_spirv::module::{Framed, Parsed};
use shadewright_spirv::{inputs, machine::Stop, pipeline::Pipeline};
use subjects::Subjects;

/// The oracles take far more memory for each than the recompiler does.
const MAX_INSTRUCTIONS: usize = 200_000;

/// How much a pass says. The subjects decide that, and not the case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Judged {
    #[default]
    Results,
    /// The tool's modules are valid, and were not run.
    Validity,
    /// Nothing crashed, hung or gave an error, and there was no module or result to look at.
    Compilation,
}

/// What came of one case.
#[derive(Debug, Default)]
pub struct Report {
    pub verdict: Verdict,
    pub judged: Judged,
    /// What the case exercised. It is empty unless the verdict is a pass.
    pub coverage: Coverage,
    /// The SPIR-V instructions of each of the case's own modules.
    pub module_sizes: Vec<u32>,
    /// The values that a run was compared in, and those that it was free to choose.
    pub compared: u64,
    pub skipped: u64,
    /// Of those, the ones that the modules given to a tool wrote, and the steps that they took for it.
    pub written: u64,
    pub work: u64,
    /// The values that devices wrote, and were compared in.
    pub compared_on_devices: u64,
    /// Each subject compiled the modules, and a tool's own are valid. Only their results may be unknown.
    pub is_compiled: bool,
    /// How many of the case's modules the tool took, before the first that it did not.
    pub modules_taken: usize,
    /// Modules went back through the front end, and passed.
    pub round_tripped: bool,
    /// Why the translation of its Maxwell code or SPIR-V could not be compared with that source.
    pub uncompared_source: Option<Reason>,
    pub shares: Shares,
    /// What the subject and its baseline spent, if it has one.
    pub builds: Option<Builds>,
    /// What `shadewright check` needs besides the case, to come to the same finding.
    pub replay_options: Vec<String>,
}

/// Checks a case and its text form, with this recompiler and the embedded evaluator.
pub fn check_case(case: &Case) -> Report {
    Checker::default().check_with_text(case)
}

/// Runs the oracles that need no run on what [`Checker::compile`] made of a case.
pub fn check_modules(case: &Case, modules: Vec<Module>) -> Result<(), Verdict> {
    catching(|| accept(&Compilation::of(&language::translate(case)?), modules).map(drop))
}

/// Checks only that a case reads back from its text.
pub fn check_text_form(case: &Case) -> Result<(), Verdict> {
    catching(|| well_formed(case).and_then(|()| check_text(case)))
}

/// One thread's tools for checking cases.
pub struct Checker {
    compiler: Box<dyn Compiler>,
    runner: Box<dyn Runner>,
    subjects: Subjects,
    /// The rules that the optimiser has applied to the case in hand.
    rewrites: Rewrites,
    /// The first that a check has met, where a reduction would take it for a pass.
    trouble: Option<String>,
}

impl Default for Checker {
    fn default() -> Self {
        Self::new(Shadewright::default(), Evaluator)
    }
}

/// The error is the verdict that ends the case early.
type Step<T> = Result<T, Verdict>;

/// Modules that the static oracles accept.
struct Accepted {
    modules: Vec<Module>,
    parsed: Vec<Parsed>,
}

impl Checker {
    pub fn new(compiler: impl Compiler + 'static, runner: impl Runner + 'static) -> Self {
        Self {
            compiler: Box::new(compiler),
            runner: Box::new(runner),
            subjects: Subjects::default(),
            rewrites: Rewrites::default(),
            trouble: None,
        }
    }

    /// One that also tests the subject and the devices, with workers of its own.
    pub fn with_lineup(lineup: &Lineup) -> Self {
        let (tool, devices) = (lineup.remote_subject(), lineup.remote_devices());
        let baseline = lineup.remote_baseline().map(Baseline::new);
        Self { subjects: Subjects { tool, baseline, devices, ..Subjects::default() }, ..Self::default() }
    }

    /// From now on cases run on that device of the lineup alone, or with `None` on all.
    pub fn choose_device(&mut self, position: Option<usize>) {
        self.subjects.chosen_device = position;
    }

    /// Runs all oracles but that of the text form, which costs as much as a compilation.
    pub fn check(&mut self, case: &Case) -> Report {
        let mut report = Report::default();
        match catching(|| self.run_oracles(case, &mut report)) {
            Ok(coverage) => report.coverage = coverage,
            Err(verdict) => report.verdict = verdict,
        }
        if let Verdict::Trouble(trouble) = &report.verdict {
            self.trouble.get_or_insert_with(|| trouble.clone());
        }
        report
    }

    /// What has kept the host from running a check, since the last call.
    pub fn take_trouble(&mut self) -> Option<String> {
        self.trouble.take()
    }

    /// What the subject and its baseline spent on the last case that they were measured on, since the last call.
    pub fn take_builds(&mut self) -> Option<Builds> {
        self.subjects.baseline.as_mut()?.latest.take()
    }

    /// As [`Checker::check`], and the case must also read back from its text.
    pub fn check_with_text(&mut self, case: &Case) -> Report {
        match check_text_form(case) {
            Ok(()) => self.check(case),
            Err(verdict) => Report { verdict, ..Report::default() },
        }
    }

    /// Only compiles, with the verifier after each pass. The error is never a pass.
    pub fn compile(&mut self, case: &Case) -> Result<Vec<Module>, Verdict> {
        rehearsal::compilation(case)?;
        let translated = language::translate(case)?;
        catching(|| well_formed(&translated).and_then(|()| self.compile_verified(&Compilation::of(&translated))))
    }

    fn run_oracles(&mut self, case: &Case, report: &mut Report) -> Step<Coverage> {
        if matches!(case.source, Source::Spirv(_)) && !self.subjects.is_empty() {
            return self.hand_over_source(case, report);
        }
        if self.subjects.tool.is_some() && case.optimisation != Optimisation::AsWritten {
            return self.run_oracles(&Case { optimisation: Optimisation::AsWritten, ..case.clone() }, report);
        }
        rehearsal::compilation(case)?;
        self.recompile_and_run(case, case, report)
    }

    /// `original` is the case before any translation.
    fn recompile_and_run(&mut self, case: &Case, original: &Case, report: &mut Report) -> Step<Coverage> {
        if !case.source.is_ir() {
            // What an evaluator cannot judge, the other oracles still can. Code that leaves its buffers makes them
            // look too small, which is no fault of the case's inputs.
            let (translated, stop) = language::check_translation(case)?;
            report.uncompared_source = stop.as_ref().map(|stop| stop.reason);
            return match (self.recompile_and_run(&translated, case, report), stop) {
                (Err(Verdict::BadCase(fault)), Some(stop)) if fault.cause.symptom == Reason::BadInputs.name() => {
                    Err(Verdict::Inconclusive(stop))
                }
                (result, _) => result,
            };
        }
        let has_subject = self.subjects.are_judged_alone();
        well_formed(case)?;
        self.rewrites = Rewrites::default();
        let compilation = Compilation::of(case);
        let modules = self.compile_verified(&compilation)?;
        report.module_sizes = modules.iter().map(|module| instruction_count(&module.words)).collect();
        let own = accept(&compilation, modules)?;
        meaning::check_case(original, &own.parsed)?;

        let with_words = words::with_given_words(case);
        let case = with_words.as_ref().unwrap_or(case);
        let with_layer_stage = case_with_layer_stage(case, own.modules.len());
        let run = with_layer_stage.as_ref().unwrap_or(case);
        let mut executed = interpreter::Coverage::default();
        let expected = interpreter::interpret_covering(
            run.source.programs(),
            &case.profile,
            &run.runtime,
            &case.inputs,
            &mut executed,
        );
        let expected = match expected {
            Ok(expected) => expected,
            Err(stop) if matches!(stop.reason, Reason::BadInputs | Reason::Malformed) => {
                return Err(Verdict::bad_case(stop.reason.name(), &stop));
            }
            Err(stop) => {
                // No result can be judged, but a subject must still compile the modules.
                let handed = Handed { pipeline: Err(stop.clone()), ..Handed::emitted(&own, &case.inputs) };
                self.subjects.check(case, &handed, report)?;
                return match report.judged {
                    Judged::Results => Err(Verdict::Inconclusive(stop)),
                    Judged::Validity | Judged::Compilation => Ok(Coverage::of_modules(&own.parsed)),
                };
            }
        };
        let mut trial = Trial { checker: self, case, expected: &expected, report };
        if has_subject {
            trial.judge_subject(&own)?;
        } else {
            trial.compare(&own, &own.modules)?;
            if case.round_trip {
                trial.round_trip(&own)?;
            }
            self.subjects.check(case, &Handed::emitted(&own, &case.inputs), report)?;
        }
        Ok(Coverage::of(run, &executed, &own.parsed, self.rewrites))
    }

    /// Our recompiler has no part in it.
    fn hand_over_source(&mut self, case: &Case, report: &mut Report) -> Step<Coverage> {
        let modules = case.source.modules().iter().map(|words| HandedModule::new(words));
        let (modules, readings): (Vec<_>, Vec<_>) = modules.collect::<Step<_>>()?;
        report.module_sizes = modules.iter().map(|module| instruction_count(module.words)).collect();
        let parsed = readings.into_iter().collect::<Result<Vec<_>, _>>();
        let parsed = parsed.map_err(|why| Stop::new(Reason::Unsupported, why));
        let inputs = match &parsed {
            Ok(parsed) => {
                inputs::complete(parsed, &case.inputs).map_err(|misfit| Verdict::bad_case("inputs", &misfit))?
            }
            Err(_) => case.inputs.clone(),
        };
        let pipeline = parsed.as_deref().map_err(Stop::clone).and_then(|parsed| Pipeline::new(parsed, &inputs));
        let pipeline =
            if self.subjects.skips_runs { Err(Stop::new(Reason::Unsupported, "no run is wanted")) } else { pipeline };
        self.subjects.check(case, &Handed { modules, pipeline, inputs: &inputs }, report)?;
        Ok(Coverage::of_modules(parsed.as_deref().unwrap_or_default()))
    }

    fn compile_verified(&mut self, compilation: &Compilation<'_>) -> Step<Vec<Module>> {
        let mut verifier = PassVerifier(None, &mut self.rewrites);
        let result = panic::catch(|| self.compiler.compile(compilation, &mut verifier));
        match (verifier.0, result) {
            (Some(finding), _) => Err(finding.into()),
            (None, Err(panic)) => Err(Finding::panic(&panic).into()),
            (None, Ok(result)) => result.map_err(|error| Verdict::of_error(error, compilation)),
        }
    }
}

/// A case that the interpreter has run to its end.
struct Trial<'a> {
    checker: &'a mut Checker,
    case: &'a Case,
    expected: &'a Outcome,
    report: &'a mut Report,
}

impl Trial<'_> {
    /// Runs modules, whose resources are those that `named` have at the same bindings.
    fn compare(&mut self, accepted: &Accepted, named: &[Module]) -> Step<()> {
        let stages = accepted.modules.iter().zip(&accepted.parsed).zip(named).map(|((module, parsed), named)| {
            let descriptors = crate::check::descriptors_of(named);
            Runnable { words: &module.words, parsed: parsed.module(), descriptors }
        });
        let actual = self.checker.runner.run(&stages.collect::<Vec<_>>(), self.case);
        let mut actual = actual.map_err(|stop| Finding::stopped(&stop))?;
        words::join_words(self.expected, &mut actual, &self.case.profile);
        let comparison = compare(self.expected, &actual);
        if !self.checker.subjects.are_judged_alone() {
            self.report.compared += comparison.compared;
            self.report.skipped += comparison.skipped;
        }
        comparison.mismatch.map_or(Ok(()), |mismatch| Err(Finding::mismatch(&mismatch).into()))
    }

    /// Our own modules are only compared with the interpreter when that decides who is at fault.
    fn judge_subject(&mut self, own: &Accepted) -> Step<()> {
        let result = self.checker.subjects.check(self.case, &Handed::emitted(own, &self.case.inputs), self.report);
        if matches!(result, Err(Verdict::Failed(_) | Verdict::Shared(_) | Verdict::Inconclusive(_))) {
            self.compare(own, &own.modules)?;
        }
        result
    }

    fn round_trip(&mut self, own: &Accepted) -> Step<()> {
        if self.case.optimisation == Optimisation::AsWritten {
            return self.read_back(&own.modules).map_err(|verdict| verdict.blaming(Blame::RoundTrip));
        }
        let compilation = Compilation { optimisation: Optimisation::AsWritten, ..Compilation::of(self.case) };
        let as_written = self.checker.compile_verified(&compilation).and_then(|modules| accept(&compilation, modules));
        // A store that is dead needs no layer stage once it is optimised away, so the two cannot be compared.
        if as_written.as_ref().is_ok_and(|accepted| accepted.modules.len() != own.modules.len()) {
            return Ok(());
        }
        match as_written.and_then(|accepted| self.compare(&accepted, &accepted.modules).map(|()| accepted)) {
            Ok(accepted) => self.read_back(&accepted.modules).map_err(|verdict| verdict.blaming(Blame::RoundTrip)),
            // Dead code can need a feature that the optimised modules do without.
            Err(Verdict::Refused(_)) => Ok(()),
            Err(verdict) => Err(verdict.blaming(Blame::AsWritten)),
        }
    }

    /// The modules have the pipeline's state built in, so they must give the same results with none.
    fn read_back(&mut self, modules: &[Module]) -> Step<()> {
        let translate = |module: &Module| spirv::translate(&module.words, &spirv::Options::default());
        let programs = modules.iter().map(translate).collect::<Result<Vec<_>, _>>();
        let programs = programs.map_err(|error| Finding::front_end(&error))?;
        let (profile, runtime) = (interpreter::without_built_in_rules(&self.case.profile), RuntimeInfo::default());
        let compilation = Compilation {
            profile: &profile,
            stages: &programs,
            runtime: &runtime,
            optimisation: Optimisation::Full,
            ..Compilation::of(self.case)
        };
        let again = accept(&compilation, self.checker.compile_verified(&compilation)?)?;
        self.compare(&again, modules)?;
        self.report.round_tripped = true;
        Ok(())
    }
}

fn catching<T>(work: impl FnOnce() -> Step<T>) -> Step<T> {
    panic::catch(work).unwrap_or_else(|panic| Err(Finding::panic(&panic).into()))
}

fn well_formed(case: &Case) -> Step<()> {
    if case.source.programs().iter().map(Program::instruction_count).sum::<usize>() > MAX_INSTRUCTIONS {
        return Err(Verdict::bad_case(
            "size",
            &format_args!("a case to check has at most {MAX_INSTRUCTIONS} instructions"),
        ));
    }
    case.source.programs().iter().try_for_each(|program| {
        verify(program).map_err(|error| Verdict::bad_case(error.rule(), &format_args!("{}: {error}", program.stage)))
    })
}

fn accept(compilation: &Compilation<'_>, modules: Vec<Module>) -> Step<Accepted> {
    let programs: Vec<_> = compilation.stages.iter().collect();
    let mut report = oracle::check_pipeline(&programs, &modules, compilation.profile, compilation.runtime);
    report.complaints.extend(oracle::check_acceptance(compilation, &modules));
    match Finding::complaints(report.findings()) {
        Some(finding) => Err(finding.into()),
        None if report.modules.len() == modules.len() => Ok(Accepted { modules, parsed: report.modules }),
        None => Err(Finding::new(Kind::Unjudged, "validator", "the oracles could not judge the modules").into()),
    }
}

fn check_text(case: &Case) -> Step<()> {
    let fault = |cause: &str, message: String| Verdict::from(Finding::new(Kind::Text, cause, message));
    let text = case.to_string();
    let again = Case::parse_literally(&text).map_err(|error| fault("does not parse", error.to_string()))?;
    let text_again = again.to_string();
    if text != text_again {
        let (before, after) = text.lines().zip(text_again.lines()).find(|(a, b)| a != b).unwrap_or_default();
        return Err(fault("prints differently", format!("`{before}` reads back as `{after}`")));
    }
    // Equal texts say nothing of what the printer leaves out.
    let is_kept = |(a, b): (&Program, &Program)| {
        a.modes == b.modes && a.variables == b.variables && encodings(a).eq(encodings(b))
    };
    if case.profile == again.profile
        && case.inputs == again.inputs
        && case.source.modules() == again.source.modules()
        && case.source.programs().iter().zip(again.source.programs()).all(is_kept)
    {
        Ok(())
    } else {
        Err(fault("loses information", "the case that is read back is not the one that was written".to_owned()))
    }
}

/// Each instruction, with the bits of its constant operands.
fn encodings(program: &Program) -> impl Iterator<Item = impl PartialEq> {
    program.functions.items().iter().flat_map(|func| {
        func.instructions().map(|value| {
            let inst = func.inst(value);
            let operands: Vec<_> = func.args(value).iter().map(|&arg| (func.ty(arg), func.lane_bits(arg))).collect();
            (inst.op, inst.ty, inst.flags, inst.imm, operands)
        })
    })
}

/// Keeps the first rule that a pass breaks, and notes the rewrites.
struct PassVerifier<'a>(Option<Finding>, &'a mut Rewrites);

impl Observer for PassVerifier<'_> {
    fn rewrote(&mut self, rules: Rewrites) {
        *self.1 |= rules;
    }

    fn after_pass(&mut self, pass: &'static str, program: &Program) {
        if let Err(error) = verify(program) {
            let (cause, stage) = (format!("after {pass}: {}", error.rule()), program.stage);
            self.0 = Some(Finding::new(Kind::Verifier, &cause, format!("{stage}, after {pass}: {error}")));
            // Later passes trust their input, and might never end on this.
            std::panic::resume_unwind(Box::new(()));
        }
    }
}

fn instruction_count(words: &[u32]) -> u32 {
    Framed::new(words).map_or(0, |module| module.instructions().count() as u32)
}

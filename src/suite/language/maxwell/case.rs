//! Cases whose programs are Maxwell code: their translation, and its comparison with the evaluator.

use super::bindings::{self, Bindings};
use super::evaluator::{StageEvaluator, is_unknown};
use super::{Program, assemble, file_checks};
use crate::case::Case;
use crate::cause::Kind;
use crate::language::ir::interpreter::{host_of_source, interpret};
use crate::language::{Source, promise};
use crate::panic;
use crate::verdict::{Finding, Verdict, WRONG_TRANSLATION};
use shadewright_recompiler::front::maxwell::{self as front, ErrorKind, Translation};
use shadewright_recompiler::ir::{Stage, verify};
use shadewright_recompiler::target::Feature;
use shadewright_recompiler::{Diagnostic, Profile, RuntimeInfo};
use shadewright_spirv::machine::{
    Comparison, Executor, Inputs, Outcome, Reason, Resources, Stop, Undefined, compare_specified, run_pipeline,
};

/// Maxwell programs, and the same case in the IR.
pub struct Translated {
    pub case: Case,
    programs: Vec<Program>,
    /// One for each stage.
    bindings: Vec<Bindings>,
    is_well_formed: bool,
    /// Lenient mode has skipped an instruction that the evaluator would run, and nothing promises that it need not.
    may_skip_known_code: bool,
}

fn refusal(error: &front::Error, is_well_formed: bool) -> Verdict {
    let mnemonic = error.site.and_then(|site| site.mnemonic).unwrap_or_default();
    let cause = match &error.kind {
        ErrorKind::NoCode(_) => "no code".to_owned(),
        kind => kind.to_string(),
    };
    // A host without pools may refuse any program. `check_tracing` has the others need none.
    if is_well_formed && error.kind != ErrorKind::UntracedHandle {
        let message = format!("well-formed code is refused: {error}");
        return Finding::new(Kind::Translation, &format!("refuses {mnemonic} {cause}"), message).into();
    }
    Verdict::declined(&format!("Maxwell {mnemonic} {cause}"), error.to_string())
}

/// Translates one stage, from its file if its programs ask for that.
fn translate(programs: &[Program], profile: &Profile, is_well_formed: bool) -> Result<Translation, Verdict> {
    let (a, program) = (programs.first().filter(|_| programs.len() == 2), &programs[programs.len() - 1]);
    let refused = |error| refusal(&error, is_well_formed);
    if programs.iter().any(|program| program.keys.dksh.is_none()) {
        return match a {
            Some(a) => front::translate_vertex_pair(&a.binary, &program.binary, profile),
            None => front::translate(&program.binary, profile),
        }
        .map_err(refused);
    }
    let binary = file_checks::read_back(a, program).map_err(|fault| {
        Finding::new(Kind::Translation, fault.split(':').next().unwrap_or_default(), format!("in a file, {fault}"))
    })?;
    let translation = front::translate(&binary, profile).map_err(refused)?;
    let again = front::translate(&file_checks::only_dependencies(&binary, &translation.dependencies), profile);
    let is_same = |again: Translation| {
        (&again.dependencies, &again.resources) == (&translation.dependencies, &translation.resources)
            && again.program.to_string() == translation.program.to_string()
    };
    if again.is_ok_and(is_same) {
        return Ok(translation);
    }
    Err(Finding::new(Kind::Translation, "dependencies", "the translation rests on more than it lists").into())
}

fn skips_known(diagnostics: &[Diagnostic]) -> bool {
    diagnostics.iter().any(|it| matches!(*it, Diagnostic::SkippedInstruction { word, .. } if !is_unknown(word)))
}

/// Such a host may refuse well-formed code, and lenient mode then skips it.
fn skips_for_lack_of_pools(programs: &[Program], profile: &Profile) -> bool {
    let features = profile.features.with(Feature::DynamicIndexing).with(Feature::DescriptorIndexing);
    translate(programs, &Profile { features, ..*profile }, true).is_ok_and(|it| !skips_known(&it.diagnostics))
}

impl Translated {
    /// Translates the case's Maxwell code. The error is a refusal, a panic or IR that is not well-formed.
    pub fn of(case: &Case) -> Result<Self, Verdict> {
        let text = case.source.maxwell_text();
        let is_well_formed = promise::holds(text);
        let programs = assemble(text).map_err(|error| Verdict::bad_case("assembly", &error))?;
        let inputs = Inputs { buffers: Vec::new(), images: Vec::new(), ..case.inputs.clone() };
        let (profile, runtime) = (case.profile, case.runtime.clone());
        let (optimisation, round_trip) = (case.optimisation, case.round_trip);
        let mut case =
            Case { profile, runtime, bindings: case.bindings, optimisation, round_trip, inputs, ..Case::default() };
        let (mut stages, mut all_bindings) = (Vec::new(), Vec::new());
        let mut may_skip_known_code = false;
        for stage in programs.chunk_by(is_vertex_pair) {
            let translation = panic::catch(|| translate(stage, &profile, is_well_formed));
            let Translation { program: ir, resources, diagnostics, .. } =
                translation.map_err(|panic| Finding::panic(&panic))??;
            if skips_known(&diagnostics) {
                may_skip_known_code |= !is_well_formed || skips_for_lack_of_pools(stage, &profile);
            }
            verify(&ir)
                .map_err(|error| Finding::new(Kind::Translation, error.rule(), format!("{}: {error}", ir.stage)))?;
            if is_well_formed {
                super::handles::check_tracing(&stage[stage.len() - 1], &resources)?;
            }
            // Memory is that of a stage's last program.
            all_bindings.push(bindings::supply(&mut case.inputs, &stage[stage.len() - 1], &ir, &resources, &profile));
            stages.push(ir);
        }
        case.source = Source::Ir(stages);
        case.supply_draw_values();
        Ok(Self { case, programs, bindings: all_bindings, is_well_formed, may_skip_known_code })
    }

    /// The code knows nothing of the state that the host applies.
    fn source_state(&self) -> RuntimeInfo {
        RuntimeInfo { input_topology: self.case.runtime.input_topology, ..RuntimeInfo::default() }
    }

    /// Runs the Maxwell code on the evaluator.
    pub fn evaluate(&self) -> Result<Outcome, Stop> {
        if self.may_skip_known_code {
            return Err(Stop::new(Reason::Unsupported, "lenient mode has skipped an instruction that has a meaning"));
        }
        let resources = Resources::new(&self.case.inputs)?;
        let stages = self.programs.chunk_by(is_vertex_pair).zip(&self.bindings).map(|(programs, bindings)| {
            let mut modes = programs[0].keys.modes;
            if modes.stage == Stage::Geometry {
                modes.input_topology = self.case.runtime.input_topology.unwrap_or_default();
            }
            if programs[0].keys.pass_through {
                modes.output_topology = crate::topology::kept(modes.input_topology);
            }
            modes.interlock = modes.interlock.filter(|_| self.case.profile.has(Feature::FragmentInterlock));
            let buffers = bindings.buffers.iter().map(|name| resources.find_buffers(modes.stage, name).start).collect();
            StageEvaluator { modes, programs, buffers, images: &bindings.images }
        });
        let mut stages: Vec<_> = stages.collect();
        run_pipeline(
            &mut stages.iter_mut().map(|stage| stage as &mut dyn Executor).collect::<Vec<_>>(),
            &self.case.inputs,
        )
    }

    /// Runs the translation on the IR's interpreter.
    pub fn interpret(&self) -> Result<Outcome, Stop> {
        interpret(
            self.case.source.programs(),
            &host_of_source(&self.case.profile),
            &self.source_state(),
            &self.case.inputs,
        )
    }

    /// Compares those two runs. The inner error says why they could not be compared.
    pub fn compare(&self) -> Result<Result<Comparison, Stop>, Finding> {
        let runs = self.evaluate().map(|expected| (expected, self.interpret()));
        let (expected, actual) = match runs {
            Ok((expected, Ok(actual))) => (expected, actual),
            Ok((_, Err(stop))) if self.is_fault_of_translation(stop.reason) => {
                return Err(Finding::new(
                    Kind::Translation,
                    stop.reason.name(),
                    format!("the IR stops, and the code does not: {stop}"),
                ));
            }
            Ok((_, Err(stop))) | Err(stop) => return Ok(Err(stop)),
        };
        let comparison = compare_specified(&expected, &actual);
        match &comparison.mismatch {
            Some(mismatch) => Err(Finding::new(Kind::Translation, WRONG_TRANSLATION, mismatch.to_string())),
            None => Ok(Ok(comparison)),
        }
    }

    /// Divergence and registers that were never written are the program's own doing, as are races unless it is known
    /// to have none.
    fn is_fault_of_translation(&self, reason: Reason) -> bool {
        use Undefined::{DataRace, Division, Operand, OutOfRange, Unreachable};
        matches!(reason, Reason::Undefined(Division | Operand | OutOfRange | Unreachable))
            || self.is_well_formed && reason == Reason::Undefined(DataRace)
    }
}

fn is_vertex_pair(a: &Program, b: &Program) -> bool {
    [a, b].iter().all(|program| program.keys.modes.stage == Stage::Vertex)
}

pub(crate) fn check_translation(case: &Case) -> Result<(Case, Option<Stop>), Verdict> {
    let translated = Translated::of(case)?;
    let stop = translated.compare()?.err();
    Ok((translated.case, stop.filter(|stop| !matches!(stop.reason, Reason::BadInputs | Reason::Malformed))))
}

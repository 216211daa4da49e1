//! Cases whose programs are Maxwell code: their translation, and its comparison with the evaluator.

use super::evaluator::StageEvaluator;
use super::{Program, assemble};
use crate::RuntimeInfo;
use crate::front::maxwell::{self as front, ErrorKind, Resource, Translation};
use crate::ir::{Stage, verify};
use crate::suite::case::{Case, blank_inputs};
use crate::suite::check::{Finding, Verdict};
use crate::suite::exec::{
    BufferInput, Comparison, Executor, Inputs, Outcome, Reason, Resources, Stop, Undefined, Words, compare_specified,
    run_pipeline,
};
use crate::suite::interpreter::interpret;
use crate::suite::panic;

/// The kind of a finding about the translation.
const TRANSLATION: &str = "translation";
/// The cause that a check gives for any value that differs.
pub(crate) const WRONG_TRANSLATION: &str = "translation: wrong result";

/// Maxwell programs, and the same case in the IR.
pub struct Translated {
    /// It has no `guest`.
    pub case: Case,
    programs: Vec<Program>,
    /// For each program, the name among the inputs of each of its buffers.
    buffer_names: Vec<Vec<String>>,
}

/// Fills in the stages and the resources of a case that has Maxwell code. If that is refused, there are no stages.
pub(crate) fn with_translation(case: Case) -> Case {
    match Translated::of(&case) {
        Ok(translated) => Case { guest: case.guest, ..translated.case },
        Err(_) => Case { stages: Vec::new(), ..case },
    }
}

/// Whether a finding needs the case's Maxwell code. Any other is a finding of its translation too.
pub(crate) fn is_about_guest(case: &Case, finding: &Finding) -> bool {
    case.guest.is_some() && (finding.kind == TRANSLATION || case.stages.is_empty())
}

fn refusal(error: &front::Error) -> Verdict {
    let mnemonic = error.site.and_then(|site| site.mnemonic).unwrap_or_default();
    let cause = match &error.kind {
        ErrorKind::NoCode(_) => "no code".to_owned(),
        kind => kind.to_string(),
    };
    Verdict::declined(&format!("Maxwell {mnemonic} {cause}"), error.to_string())
}

impl Translated {
    /// Translates the case's `guest`. The error is a refusal, a panic or IR that is not well-formed.
    pub fn of(case: &Case) -> Result<Self, Verdict> {
        let programs = assemble(case.guest.as_deref().unwrap_or_default());
        let programs = programs.map_err(|error| Verdict::bad_case("assembly", &error))?;
        let inputs = Inputs { buffers: Vec::new(), images: Vec::new(), ..case.inputs.clone() };
        let (profile, runtime) = (case.profile, case.runtime.clone());
        let (optimisation, round_trip) = (case.optimisation, case.round_trip);
        let case = Case { profile, runtime, optimisation, round_trip, inputs, ..Case::default() };
        let mut translated = Self { case, programs: Vec::new(), buffer_names: Vec::new() };
        for stage in programs.chunk_by(is_vertex_pair) {
            let translate = || match stage {
                [a, b] => front::translate_vertex_pair(&a.binary, &b.binary, &profile),
                _ => front::translate(&stage[0].binary, &profile),
            };
            let translation = panic::catch(translate).map_err(|panic| Finding::panic(&panic))?;
            translated.add(stage, translation.map_err(|error| refusal(&error))?)?;
        }
        Ok(Self { programs, ..translated })
    }

    /// The words of an error of [`Translated::of`].
    pub(crate) fn why_not(verdict: Verdict) -> String {
        match verdict {
            Verdict::Declined { message, .. } => message,
            Verdict::Failed(finding) | Verdict::BadCase(finding) => finding.to_string(),
            other => format!("{other:?}"),
        }
    }

    /// Banks and buffers are those of a stage's last program.
    fn add(
        &mut self,
        programs: &[Program],
        Translation { program: ir, resources, .. }: Translation,
    ) -> Result<(), Verdict> {
        verify(&ir).map_err(|error| Finding::new(TRANSLATION, &error.message, format!("{}: {error}", ir.stage)))?;
        let program = &programs[programs.len() - 1];
        let mut supply = |name: &str, words| {
            self.case.inputs.buffers.push(BufferInput {
                stage: ir.stage,
                name: name.to_owned(),
                element: 0,
                words: Words(words),
            })
        };
        for (name, resource) in resources.iter() {
            let variable = ir.variables.iter().find(|(_, variable)| variable.name.as_deref() == Some(name));
            if let (Resource::Bank(bank), Some((_, variable))) = (resource, variable) {
                let mut words = program.banks.get(&bank).cloned().unwrap_or_default();
                words.resize(variable.kind.extent().next_multiple_of(16) as usize / 4, 0);
                supply(name, words);
            }
        }
        // A buffer that the translation has missed must be compared too.
        let names = program.buffers.iter().map(|buffer| {
            let declared = resources.iter().find(|&(_, resource)| resource == Resource::StorageBuffer(buffer.place));
            let name =
                declared.map_or_else(|| format!("unbound_{:x}", buffer.place.offset), |(name, _)| name.to_owned());
            supply(&name, buffer.words.clone());
            name
        });
        let names: Vec<_> = names.collect();
        self.buffer_names.extend(programs.iter().map(|_| names.clone()));
        blank_inputs::supply(&mut self.case.inputs, &ir);
        self.case.stages.push(ir);
        Ok(())
    }

    /// The guest knows nothing of the state that the host applies.
    fn guest_state(&self) -> RuntimeInfo {
        RuntimeInfo { input_topology: self.case.runtime.input_topology, ..RuntimeInfo::default() }
    }

    /// Runs the Maxwell code on the evaluator.
    pub fn evaluate(&self) -> Result<Outcome, Stop> {
        let resources = Resources::new(&self.case.inputs)?;
        let mut names = self.buffer_names.iter();
        let stages = self.programs.chunk_by(is_vertex_pair).map(|programs| {
            let mut modes = programs[0].keys.modes;
            if modes.stage == Stage::Geometry {
                modes.input_topology = self.case.runtime.input_topology.unwrap_or_default();
            }
            let buffers = |names: &Vec<String>| {
                names.iter().map(|name| resources.find_buffers(modes.stage, name).start).collect()
            };
            StageEvaluator { modes, programs: programs.iter().zip(names.by_ref().map(buffers)).collect() }
        });
        let mut stages: Vec<_> = stages.collect();
        run_pipeline(
            &mut stages.iter_mut().map(|stage| stage as &mut dyn Executor).collect::<Vec<_>>(),
            &self.case.inputs,
        )
    }

    /// Runs the translation on the IR's interpreter.
    pub fn interpret(&self) -> Result<Outcome, Stop> {
        interpret(&self.case.stages, &self.case.profile, &self.guest_state(), &self.case.inputs)
    }

    /// Compares those two runs. The inner error says why they could not be compared.
    pub fn compare(&self) -> Result<Result<Comparison, Stop>, Finding> {
        let runs = self.evaluate().map(|expected| (expected, self.interpret()));
        let (mut expected, mut actual) = match runs {
            Ok((expected, Ok(actual))) => (expected, actual),
            Ok((_, Err(stop))) if is_fault_of_translation(stop.reason) => {
                return Err(Finding::new(
                    TRANSLATION,
                    stop.reason.name(),
                    format!("the IR stops, and the code does not: {stop}"),
                ));
            }
            Ok((_, Err(stop))) | Err(stop) => return Ok(Err(stop)),
        };
        // The evaluator does not model texels.
        expected.resources.images.clear();
        actual.resources.images.clear();
        let comparison = compare_specified(&expected, &actual);
        match &comparison.mismatch {
            Some(mismatch) => Err(Finding::new(TRANSLATION, "wrong result", mismatch.to_string())),
            None => Ok(Ok(comparison)),
        }
    }
}

fn is_vertex_pair(a: &Program, b: &Program) -> bool {
    [a, b].iter().all(|program| program.keys.modes.stage == Stage::Vertex)
}

/// Races, divergence and registers that were never written are the program's own doing.
fn is_fault_of_translation(reason: Reason) -> bool {
    use Undefined::{Division, Operand, OutOfRange, Unreachable};
    matches!(reason, Reason::Undefined(Division | Operand | OutOfRange | Unreachable))
}

//! Runs a case on its language's reference, and lists what it reads and writes by name.

mod listing;

pub use listing::{Lane, Value};

use crate::case::Case;
use crate::input::{Unreadable, parse_valid};
use crate::language::Source;
use crate::language::ir::interpreter::interpret;
use crate::language::maxwell::Translated;
use crate::language::{arb::Arb, textual, tgsi::Tgsi};
use crate::verdict::Verdict;
use listing::Lister;
use shadewright_recompiler::ir::{Program, Role, VariableKind};
use shadewright_spirv::inputs::complete;
use shadewright_spirv::machine::{Inputs, Outcome, Port, Reason, Resources, Stage, Stop};
use shadewright_spirv::module::{Number, Varying};
use shadewright_spirv::names::Names;
use shadewright_spirv::pipeline::Pipeline;

/// One run that the case's language allows.
pub struct Run {
    /// With blanks for all that the case leaves out.
    pub inputs: Inputs,
    pub outcome: Result<Outcome, Stop>,
    names: Names,
    varyings: Vec<(Stage, Varying)>,
}

impl Run {
    /// The error says why the case is bad input.
    pub fn new(case: &Case) -> Result<Self, String> {
        let run = match &case.source {
            Source::Spirv(modules) => Self::of_modules(modules, &case.inputs)?,
            Source::Ir(programs) => Self::of_programs(
                programs,
                &case.inputs,
                interpret(programs, &case.profile, &case.runtime, &case.inputs),
            ),
            Source::Maxwell(_) => {
                let translated = Translated::of(case).map_err(Verdict::into_message)?;
                Self::of_programs(translated.case.source.programs(), &translated.case.inputs, translated.evaluate())
            }
            Source::Tgsi(_) => Self::of_text::<Tgsi>(case)?,
            Source::Arb(_) => Self::of_text::<Arb>(case)?,
        };
        match &run.outcome {
            Err(stop) if matches!(stop.reason, Reason::BadInputs | Reason::Malformed) => Err(stop.to_string()),
            _ => Ok(run),
        }
    }

    fn of_text<L: textual::Language>(case: &Case) -> Result<Self, String> {
        let translated = textual::Translated::<L>::of(case).map_err(Verdict::into_message)?;
        Ok(Self::of_programs(translated.case.source.programs(), &translated.case.inputs, translated.evaluate()))
    }

    fn of_modules(modules: &[Vec<u32>], given: &Inputs) -> Result<Self, String> {
        let stopped = |stop| Self::of_programs(&[], given, Err(stop));
        let mut parsed = Vec::new();
        for words in modules {
            match parse_valid(words) {
                Ok(module) => parsed.push(module),
                Err(Unreadable::TooNew(cause)) => return Ok(stopped(Stop::new(Reason::Unsupported, cause))),
                Err(error) => return Err(error.to_string()),
            }
        }
        let inputs = complete(&parsed, given).map_err(|misfit| misfit.to_string())?;
        let pipeline = match Pipeline::new(&parsed, &inputs) {
            Ok(pipeline) => pipeline,
            Err(stop) => return Ok(stopped(stop)),
        };
        let (names, mut varyings) = (Names::new(&pipeline, &inputs), Vec::new());
        for stage in pipeline.stages.iter().filter_map(|stage| stage.module.stage()) {
            varyings.extend(names.varyings(stage).iter().map(|varying| (stage, varying.clone())));
        }
        Ok(Self { outcome: pipeline.run_likely(&inputs), inputs, names, varyings })
    }

    fn of_programs(programs: &[Program], inputs: &Inputs, outcome: Result<Outcome, Stop>) -> Self {
        let of_program = |program: &Program| {
            let stage = program.stage;
            varyings(program).into_iter().map(move |varying| (stage, varying))
        };
        let varyings = programs.iter().flat_map(of_program).collect();
        Self { inputs: inputs.clone(), outcome, names: Names::default(), varyings }
    }

    fn lister(&self) -> Lister<'_> {
        Lister { names: &self.names, varyings: &self.varyings, values: Vec::new() }
    }

    /// The buffers, images, push constants and attributes before the run.
    pub fn given_values(&self) -> Vec<Value> {
        let mut lister = self.lister();
        if let Ok(start) = Resources::new(&self.inputs) {
            lister.push_constants(&start);
            lister.resources(&start, false);
        }
        lister.attributes(&self.inputs);
        lister.values
    }

    /// The outputs of this run or of another on the same inputs, and all that it stored.
    pub fn written_values(&self, outcome: &Outcome) -> Vec<Value> {
        let mut lister = self.lister();
        outcome.stages.iter().for_each(|stage| lister.outputs(stage));
        lister.resources(&outcome.resources, true);
        lister.values
    }
}

fn varyings(program: &Program) -> Vec<Varying> {
    let mut varyings = Vec::new();
    for (var, variable) in program.variables.iter() {
        let (VariableKind::Input(attribute) | VariableKind::Output(attribute)) = &variable.kind else { continue };
        let (shape, label) = (&attribute.shape, program.variables.label(var));
        let port = |scalar| match attribute.role {
            Role::BuiltIn(builtin) => Port::BuiltIn(builtin, scalar),
            Role::Generic(first) => {
                let slot = shape.slot_of(first, scalar);
                let (location, component) = (slot.location, slot.component);
                match attribute.blend_index {
                    0 => Port::Generic { location, component },
                    _ => Port::SecondSource { location, component },
                }
            }
        };
        for vector in 0..shape.vectors() {
            varyings.push(Varying {
                variable: 0,
                name: if shape.dims.is_empty() { label.clone() } else { format!("{label}[{vector}]") },
                is_output: matches!(variable.kind, VariableKind::Output(_)),
                number: Number { scalar: shape.scalar, signed: shape.signed },
                ports: (0..shape.lanes).map(|lane| port(vector * shape.lanes + lane)).collect(),
            });
        }
    }
    varyings
}

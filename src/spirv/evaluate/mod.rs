//! Runs SPIR-V by the SPIR-V and Vulkan specifications, sharing no logic with the recompiler.
//!
//! A module is compiled to steps over scalar registers, which all lanes of a group run in lockstep. A result that the
//! specifications leave undefined is *poison*, which spreads through arithmetic but not from the operand that a select
//! passes over. Undefined behaviour stops the run: division by zero, a branch or address that is poison, an access out
//! of range, a race in workgroup memory, or a barrier, derivative or subgroup operation that only part of its group
//! reaches. Floats give the nominal results of docs/ir.md, or the ranges of docs/floats.md.
//!
//! Modules should be validated first. What is not implemented is [`Reason::Unsupported`].

mod code;
mod compile;
mod machine;
mod number;
mod ranges;
mod scalar;

use super::machine::{Executor, Group, GroupOutput, Inputs, Modes, Outcome, Reason, Resources, Stop, run_pipeline};
use rspirv::dr::Module;

/// Says which of the [`Inputs`]' resources is bound where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Descriptor {
    pub name: String,
    pub set: u32,
    pub binding: u32,
    /// A sampler may share its binding with a texture.
    pub is_sampler: bool,
}

/// The first entry point of a module, ready to run on any inputs.
pub struct Evaluator {
    code: code::Code,
    storage: machine::Storage,
}

impl Evaluator {
    pub fn new(module: &Module, descriptors: &[Descriptor]) -> Result<Self, Stop> {
        Ok(Self { code: compile::compile(module, descriptors, false)?, storage: machine::Storage::default() })
    }

    /// Gives each float the range that Vulkan allows it, as docs/floats.md describes. A branch or an address that is
    /// not the same over the whole range stops the run with [`Reason::Unspecified`].
    pub fn with_ranges(module: &Module, descriptors: &[Descriptor]) -> Result<Self, Stop> {
        Ok(Self { code: compile::compile(module, descriptors, true)?, storage: machine::Storage::default() })
    }
}

impl Executor for Evaluator {
    fn modes(&self) -> Modes {
        self.code.modes
    }

    fn run(&mut self, group: &Group<'_>, resources: &mut Resources, output: &mut GroupOutput) -> Result<(), Stop> {
        machine::run(&self.code, &mut self.storage, group, resources, output)
    }
}

pub fn parse(words: &[u32]) -> Result<Module, Stop> {
    rspirv::dr::load_words(words).map_err(|error| Stop::new(Reason::Malformed, error.to_string()))
}

/// Runs the modules of a pipeline, given in pipeline order.
pub fn evaluate(stages: &[(&Module, &[Descriptor])], inputs: &Inputs) -> Result<Outcome, Stop> {
    run_all(stages.iter().map(|(module, descriptors)| Evaluator::new(module, descriptors)), inputs)
}

/// As [`evaluate`], with [`Evaluator::with_ranges`]: what any correct driver or compiler may make of the modules.
pub fn evaluate_ranges(stages: &[(&Module, &[Descriptor])], inputs: &Inputs) -> Result<Outcome, Stop> {
    run_all(stages.iter().map(|(module, descriptors)| Evaluator::with_ranges(module, descriptors)), inputs)
}

fn run_all(evaluators: impl Iterator<Item = Result<Evaluator, Stop>>, inputs: &Inputs) -> Result<Outcome, Stop> {
    let mut evaluators = evaluators.collect::<Result<Vec<_>, _>>()?;
    let mut executors: Vec<_> = evaluators.iter_mut().map(|evaluator| evaluator as &mut dyn Executor).collect();
    run_pipeline(&mut executors, inputs)
}

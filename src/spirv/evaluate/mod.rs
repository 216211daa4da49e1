//! Runs SPIR-V by the SPIR-V and Vulkan specifications, sharing no logic with the recompiler.
//!
//! A module is compiled to steps over scalar registers, which all lanes of a group run in lockstep. A result that the
//! specifications leave undefined is *poison*, which spreads through arithmetic but not from the operand that a select
//! passes over. Undefined behaviour stops the run: division by zero, a branch or address that is poison, an access out
//! of range, a race in workgroup memory, or a barrier, derivative or subgroup operation that only part of its group
//! reaches. Floats give the nominal results of docs/ir.md, or the ranges or estimates of docs/floats.md.
//!
//! Modules should be validated first. What is not implemented stops the run as unsupported.

mod code;
mod compile;
mod lookups;
mod machine;
mod number;
mod observe;
mod origin;
mod probe;
mod ranges;
mod scalar;
mod trial;

pub use observe::{run_within, seen_values};

pub(crate) use compile::MISFIT;
pub(crate) use lookups::Lookups;
pub(crate) use machine::FUEL;
pub(crate) use probe::{Lost, Probe};
pub(crate) use trial::{Trial, Trials};

use super::machine::{Executor, Group, GroupOutput, Inputs, Modes, Outcome, Resources, Stop, run_pipeline};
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

/// What a run makes of floats. docs/floats.md describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Floats {
    Nominal,
    /// A branch or an address that is not the same over a whole range stops the run as unspecified.
    Ranges,
    Estimates,
}

/// The first entry point of a module, ready to run on any inputs.
pub(crate) struct Evaluator<'a> {
    module: &'a Module,
    code: code::Code,
    storage: machine::Storage,
    pub probe: Probe,
}

impl<'a> Evaluator<'a> {
    /// One for each stage.
    pub fn all(stages: &[(&'a Module, &[Descriptor])], floats: Floats) -> Result<Vec<Self>, Stop> {
        let new = |&(module, descriptors): &(&'a Module, &[Descriptor])| {
            let code = compile::compile(module, descriptors, floats)?;
            Ok(Self { module, code, storage: machine::Storage::default(), probe: Probe::default() })
        };
        stages.iter().map(new).collect()
    }

    /// Whether it has an instruction that writes an output, a buffer or an image.
    pub fn writes(&self) -> bool {
        self.code.writes
    }

    /// The widest set of lanes that exchange values.
    pub fn sharing(&self) -> Option<code::Scope> {
        self.code.sharing
    }
}

impl Executor for Evaluator<'_> {
    fn modes(&self) -> Modes {
        self.code.modes
    }

    fn run(&mut self, group: &Group<'_>, resources: &mut Resources, output: &mut GroupOutput) -> Result<(), Stop> {
        machine::run(self, group, resources, output)
    }
}

/// Runs the modules of a pipeline, given in pipeline order.
pub fn evaluate(stages: &[(&Module, &[Descriptor])], inputs: &Inputs) -> Result<Outcome, Stop> {
    run_all(&mut Evaluator::all(stages, Floats::Nominal)?, inputs)
}

/// As [`evaluate`], but gives each float its range: what any correct driver or compiler may make of the modules.
pub fn evaluate_ranges(stages: &[(&Module, &[Descriptor])], inputs: &Inputs) -> Result<Outcome, Stop> {
    run_all(&mut Evaluator::all(stages, Floats::Ranges)?, inputs)
}

/// As [`evaluate`], but a subgroup operation in divergent flow takes the lanes that get there together.
pub(crate) fn evaluate_likely(stages: &[(&Module, &[Descriptor])], inputs: &Inputs) -> Result<Outcome, Stop> {
    let mut evaluators = Evaluator::all(stages, Floats::Nominal)?;
    evaluators.iter_mut().for_each(|stage| stage.probe.guesses = true);
    run_all(&mut evaluators, inputs)
}

/// As [`evaluate`], but whatever is computed from poison is poison, as in the IR.
pub(crate) fn evaluate_strictly(stages: &[(&Module, &[Descriptor])], inputs: &Inputs) -> Result<Outcome, Stop> {
    let mut evaluators = Evaluator::all(stages, Floats::Nominal)?;
    evaluators.iter_mut().for_each(|stage| stage.probe.spreads_poison = true);
    run_all(&mut evaluators, inputs)
}

pub(crate) fn work_of(stages: &[Evaluator<'_>]) -> u64 {
    stages.iter().map(|stage| stage.probe.work).sum()
}

pub(crate) fn run_all(evaluators: &mut [Evaluator<'_>], inputs: &Inputs) -> Result<Outcome, Stop> {
    let mut executors: Vec<_> = evaluators.iter_mut().map(|evaluator| evaluator as &mut dyn Executor).collect();
    run_pipeline(&mut executors, inputs)
}

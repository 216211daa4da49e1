//! Short runs that try out inputs, on modules that are compiled once for all of them.

use super::code::Scope;
use super::{Descriptor, Evaluator, Floats, Lost, Probe, run_all, work_of};
use crate::machine::{Inputs, Outcome, Stop};
use rspirv::dr::Module;

type Compiled<'a> = Result<Vec<Evaluator<'a>>, Stop>;

pub(crate) struct Trials<'a> {
    stages: Vec<(&'a Module, &'a [Descriptor])>,
    with_ranges: Compiled<'a>,
    with_estimates: Option<Compiled<'a>>,
}

pub(crate) struct Trial {
    pub result: Result<Outcome, Stop>,
    /// The steps of all lanes, added up.
    pub work: u64,
    /// How many of the module's instructions some lane got to.
    pub reach: usize,
    pub has_read_outside: bool,
}

impl<'a> Trials<'a> {
    pub fn new(stages: Vec<(&'a Module, &'a [Descriptor])>) -> Self {
        Self { with_ranges: Evaluator::all(&stages, Floats::Ranges), with_estimates: None, stages }
    }

    /// Whether the size of a subgroup may matter.
    pub fn uses_subgroups(&self) -> bool {
        self.with_ranges.iter().flatten().any(|stage| stage.sharing() >= Some(Scope::Subgroup))
    }

    /// Whether some instruction writes an output, a buffer or an image.
    pub fn writes(&self) -> bool {
        self.with_ranges.iter().flatten().any(Evaluator::writes)
    }

    pub fn by_ranges(&mut self, inputs: &Inputs, work_limit: u64) -> Trial {
        run(&mut self.with_ranges, inputs, || Probe { work_limit: Some(work_limit), ..Probe::default() })
    }

    /// With all the guesses that a comparison would make.
    pub fn by_estimates(&mut self, inputs: &Inputs, work_limit: u64) -> Trial {
        let stages = self.with_estimates.get_or_insert_with(|| Evaluator::all(&self.stages, Floats::Estimates));
        run(stages, inputs, || Probe {
            work_limit: Some(work_limit),
            guesses: true,
            allows_partial_quads: true,
            allows_reads_outside: true,
            ..Probe::default()
        })
    }
}

fn run(stages: &mut Compiled<'_>, inputs: &Inputs, probe: impl Fn() -> Probe) -> Trial {
    let stages = match stages {
        Ok(stages) => stages,
        Err(stop) => return Trial { result: Err(stop.clone()), work: 0, reach: 0, has_read_outside: false },
    };
    for stage in stages.iter_mut() {
        stage.probe = Probe {
            may_be_coarse: true,
            lost: Lost { scope: stage.sharing(), ..Lost::default() },
            reached: Some(vec![0; stage.code.steps.len()]),
            ..probe()
        };
    }
    Trial {
        result: run_all(stages, inputs),
        work: work_of(stages),
        reach: stages.iter().map(reach).sum(),
        has_read_outside: stages.iter().any(|stage| stage.probe.has_read_outside.get()),
    }
}

/// An instruction has more steps with estimates than with ranges, and runs of either kind must be comparable.
fn reach(stage: &Evaluator<'_>) -> usize {
    let blocks = stage.probe.reached.iter().flatten().enumerate().filter(|&(_, &length)| length > 0);
    blocks.map(|(start, &length)| stage.code.origins[start..][..length as usize].chunk_by(|a, b| a == b).count()).sum()
}

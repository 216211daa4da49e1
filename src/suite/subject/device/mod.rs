//! Runs a case on a Vulkan device, and compares what it writes with what the evaluator says that Vulkan allows.
//! docs/devices.md says what is compared, and what cannot be.
//!
//! A driver can crash or hang the process that calls it, so campaigns call this in a worker.

mod addresses;
mod bindings;
mod companions;
mod description;
pub(crate) mod draw;
pub(crate) mod formats;
mod inputs;
pub(crate) mod job;
pub(crate) mod judge;
pub(crate) mod limits;
pub(crate) mod needs;
mod observation;
pub(crate) mod plan;
mod portability;
mod program;
pub(crate) mod reflect;
pub(crate) mod stages;
pub(crate) mod verdict;
#[allow(unsafe_code)]
mod vulkan;

pub use description::Description;
pub use observation::Observation;
pub use verdict::{DeviceResult, Tally};

use crate::case::Case;
use crate::language::ir::generator;
use addresses::Heap;
use job::Observed;
use judge::Prediction;
use plan::{Host, Plan};
use reflect::Reflection;
use shadewright_recompiler::target::Feature;
use shadewright_recompiler::{Bindings, Emitter, Module, Shader};
use shadewright_spirv::machine::{Counts, Latitude, Mismatch, Reason, Stage, Stop};
use spirv::ExecutionModel;
use stages::{Part, Stages};
use std::collections::BTreeMap;
use verdict::Halt;
use vulkan::{Abilities, Gpu, Instance};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OpenError {
    #[error("the Vulkan loader cannot be loaded: {0}")]
    NoLoader(String),
    #[error("there is no Vulkan device: {0}")]
    NoDriver(String),
    #[error("the Khronos validation layer is not installed")]
    NoValidationLayer,
    #[error("`{selector}` names {} Vulkan device; there are: {}", if *.is_ambiguous { "more than one" } else { "no" }, .devices.join(", "))]
    NoSuchDevice { selector: String, is_ambiguous: bool, devices: Vec<String> },
    #[error("{name} cannot be used: {reason}")]
    Unusable { name: String, reason: String },
}

/// Every device of every driver that the loader finds.
pub fn list() -> Result<Vec<Description>, OpenError> {
    Ok(describe(&Instance::new(false)?.devices()?))
}

fn describe(devices: &[Abilities]) -> Vec<Description> {
    devices.iter().enumerate().map(|(index, device)| Description::new(index, device)).collect()
}

/// The device with that index, or the only one with `selector` in its name or its driver's, in either case.
pub fn select<'a>(devices: &'a [Description], selector: &str) -> Result<&'a Description, OpenError> {
    let is_named = |device: &&Description| match selector.parse::<usize>() {
        Ok(index) => device.index == index,
        Err(_) => {
            [&device.name, &device.driver].iter().any(|name| name.to_lowercase().contains(&selector.to_lowercase()))
        }
    };
    match devices.iter().filter(is_named).collect::<Vec<_>>()[..] {
        [device] => Ok(device),
        ref named => Err(OpenError::NoSuchDevice {
            selector: selector.to_owned(),
            is_ambiguous: !named.is_empty(),
            devices: devices.iter().map(|device| format!("{} {}", device.index, device.name)).collect(),
        }),
    }
}

pub struct Device {
    gpu: Gpu,
    abilities: Abilities,
    description: Description,
    /// For each length of workgroup that has been probed, whether subgroups take its invocations in order.
    subgroups_in_order: BTreeMap<u32, bool>,
}

impl Device {
    /// Opens the device that [`select`] picks.
    pub fn open(selector: &str) -> Result<Self, OpenError> {
        Self::open_in(Instance::new(false)?, selector)
    }

    /// As [`Device::open`], under the Khronos validation layer.
    pub fn open_validated(selector: &str) -> Result<Self, OpenError> {
        Self::open_in(Instance::new(true)?, selector)
    }

    fn open_in(instance: Instance, selector: &str) -> Result<Self, OpenError> {
        let mut devices = instance.devices()?;
        let description = select(&describe(&devices), selector)?.clone();
        let abilities = devices.swap_remove(description.index);
        Ok(Self { gpu: Gpu::new(instance, &abilities)?, abilities, description, subgroups_in_order: BTreeMap::new() })
    }

    pub fn description(&self) -> &Description {
        &self.description
    }

    pub fn generator_options(&self) -> generator::Options {
        self.description.generator_options()
    }

    /// The validation layer's errors and warnings since the last call.
    pub fn take_validation_messages(&mut self) -> Vec<String> {
        self.gpu.instance.take_messages()
    }

    /// Runs `words` on the device in place of the case's modules, and those in the evaluator. Where no result can be
    /// predicted, the driver only compiles them.
    ///
    /// A case in SPIR-V has modules of its own. For any other, `emitted` is what this recompiler made of it, and has
    /// passed the oracles. `words` are the same modules, or what another compiler made of them. They must be valid too:
    /// a driver may do anything with others.
    pub fn check(&mut self, case: &Case, emitted: &[Module], words: &[&[u32]]) -> DeviceResult {
        self.try_check(case, emitted, words).unwrap_or_else(DeviceResult::from)
    }

    /// As [`Device::check`], but the driver only makes the pipeline.
    pub fn check_compilation(&mut self, case: &Case, emitted: &[Module], words: &[&[u32]]) -> DeviceResult {
        let compiled = self.admit(case, emitted, words).and_then(|stages| self.compile(&stages));
        compiled.map_or_else(DeviceResult::from, |()| DeviceResult::Compiled)
    }

    /// What the device writes for a case, right or wrong. The error is never a mismatch or an agreement.
    pub fn observe(&mut self, case: &Case, emitted: &[Module]) -> Result<Observation, Box<DeviceResult>> {
        self.try_observe(case, emitted).map_err(|halt| Box::new(halt.into()))
    }

    fn try_observe(&mut self, case: &Case, emitted: &[Module]) -> Result<Observation, Halt> {
        let own = case.source.modules().iter().chain(emitted.iter().map(|module| &module.words));
        let stages = self.admit(case, emitted, &own.map(Vec::as_slice).collect::<Vec<_>>())?;
        let (plan, observed) = self.run(case, &stages).map_err(|halt| self.only_compile(&stages, halt))?;
        let mut observation = Observation::new(stages.inputs.clone());
        observation.add(&plan, &observed, stages.parts.last().is_some_and(|last| !last.is_companion));
        Ok(observation)
    }

    fn try_check(&mut self, case: &Case, emitted: &[Module], words: &[&[u32]]) -> Result<DeviceResult, Halt> {
        let stages = self.admit(case, emitted, words)?;
        let mut tally = match self.compare(case, &stages) {
            Ok(DeviceResult::Agrees(tally)) => tally,
            Ok(mismatch) => return Ok(mismatch),
            Err(halt) => return Err(self.only_compile(&stages, halt)),
        };
        if tally.undrawn > 0 {
            self.compile(&stages)?;
        }
        if case.source.is_ir() && !stages.has_companions() {
            return Ok(DeviceResult::Agrees(tally));
        }
        // Real vertex stages seldom fix which pixels they cover, so the fragment stage gets a draw that does.
        if let Some(alone) = stages.lone_fragment_stage().filter(|it| tally.undrawn > 0 && self.check_fit(it).is_ok()) {
            match self.compare(case, &alone) {
                Ok(DeviceResult::Agrees(more)) => {
                    tally.undrawn = 0;
                    tally += more;
                }
                Ok(mismatch) => return Ok(mismatch),
                Err(failure @ Halt::Failed { .. }) => return Err(failure),
                Err(_) => {}
            }
        }
        let total = tally.total();
        if total.exact + total.ranged == 0 {
            let detail = "it was compiled and run, but wrote nothing that can be seen and that Vulkan fixes";
            return Err(Halt::Inconclusive(Stop::new(Reason::Unspecified, detail)));
        }
        Ok(DeviceResult::Agrees(tally))
    }

    /// The case's stages, if the device can be given them.
    fn admit(&self, case: &Case, emitted: &[Module], words: &[&[u32]]) -> Result<Stages, Halt> {
        let stages = Stages::new(case, emitted, words)?;
        if case.source.is_ir() {
            limits::check_profile(&self.description, case, emitted, words)?;
        } else {
            limits::check_link(&stages.reflections())?;
        }
        self.check_fit(&stages).map(|()| stages)
    }

    fn check_fit(&self, stages: &Stages) -> Result<(), Halt> {
        let all = stages.reflections();
        all.iter().try_for_each(|stage| needs::check(&self.abilities, &self.description, stage))?;
        portability::obey(&self.abilities, all.iter().flat_map(portability::switches_of_stage))?;
        let (program, draw) = (program::program(&all, &stages.inputs)?, draw_state(&all, stages));
        limits::check_program((&self.abilities, &self.description), &all, &program, draw.as_ref())
    }

    fn compile(&mut self, stages: &Stages) -> Result<(), Halt> {
        let all = stages.reflections();
        self.gpu.compile(&program::program(&all, &stages.inputs)?, draw_state(&all, stages).as_ref())
    }

    /// What comes of stages that `halt` kept from running.
    fn only_compile(&mut self, stages: &Stages, halt: Halt) -> Halt {
        let stop = match halt {
            Halt::Failed { .. } => return halt,
            Halt::Inconclusive(stop) => stop,
            Halt::CannotRun { detail, .. } => Stop::new(Reason::Unsupported, detail),
        };
        let detail = format!("it was compiled but not run: {}", stop.detail);
        self.compile(stages).err().unwrap_or(Halt::Inconclusive(Stop { detail, ..stop }))
    }

    /// An agreement or a mismatch.
    fn compare(&mut self, case: &Case, stages: &Stages) -> Result<DeviceResult, Halt> {
        let (Plan { job, ranges, nominal, .. }, observed) = self.run(case, stages)?;
        let judgement = judge::judge(&job, Prediction { ranges: &ranges, nominal: &nominal }, &observed);
        // A companion at the end only passes on the outputs of the control stage.
        let is_relayed = stages.parts.last().is_some_and(|last| last.is_companion);
        let mut tally = match judgement {
            Ok(tally) => tally,
            Err(mismatch) if is_relayed => {
                return Ok(DeviceResult::Mismatch(Mismatch { stage: Stage::TessControl, ..*mismatch }));
            }
            Err(mismatch) => return Ok(DeviceResult::Mismatch(*mismatch)),
        };
        if is_relayed {
            let relayed = tally.stage(Stage::TessEval);
            tally.by_stage[Stage::TessControl as usize] += relayed;
        }
        for stage in stages.parts.iter().filter(|part| part.is_companion).filter_map(|part| part.reference.stage()) {
            tally.by_stage[stage as usize] = Counts::default();
        }
        Ok(DeviceResult::Agrees(tally))
    }

    /// Nothing runs unless its behaviour is defined.
    fn run(&mut self, case: &Case, stages: &Stages) -> Result<(Plan, Observed), Halt> {
        let first = Reflection::new(&stages.parts[0]);
        let has_subgroups = first.part.model == ExecutionModel::GLCompute && first.uses_subgroups();
        let row = first.workgroup_size().filter(|size| has_subgroups && size[1..] == [1, 1]).map(|size| size[0]);
        let fixed_subgroups = row.and_then(|length| self.abilities.fixed_subgroups(length));
        // The probe says nothing of a module for which the driver may choose another size.
        let may_vary = self.abilities.varies_subgroup_size && first.part.minor_version() >= 6;
        let probed = row.filter(|_| fixed_subgroups.is_some() || !may_vary);
        let latitude = Latitude {
            subgroups_in_order: probed.map_or(Ok(false), |length| self.has_subgroups_in_order(length))?,
            clips_points: self.description.limits.clips_points,
            ..Latitude::default()
        };
        let (abilities, description) = (&self.abilities, &self.description);
        let takes_recorder = |part: &Part| {
            let stage = Reflection::new(part);
            needs::check(abilities, description, &stage).is_ok() && limits::check_stage(abilities, &stage).is_ok()
        };
        let heap_size = if abilities.offers("bufferDeviceAddress") { Heap::new(&stages.inputs).size() } else { 0 };
        let session = self.gpu.begin(heap_size)?;
        let host = Host {
            // The evaluator has no other sizes, and the probe fails on a device that has one.
            subgroup_size: description.limits.subgroup_size.clamp(4, 64),
            latitude,
            heap_address: session.heap_address,
            takes_recorder: &takes_recorder,
            needs_point_size: description.profile.has(Feature::TessGeometryPointSize),
        };
        let mut plan = Plan::new(case, stages, host)?;
        plan.job.program.subgroups = fixed_subgroups;
        limits::check_job(abilities, &plan.job)?;
        portability::obey(abilities, portability::switches_of_bindings(&plan.job.bindings))?;
        let observed = session.run(&plan.job)?;
        Ok((plan, observed))
    }

    /// Vulkan does not say which invocations share a subgroup, so the device is asked.
    fn has_subgroups_in_order(&mut self, length: u32) -> Result<bool, Halt> {
        if let Some(&answer) = self.subgroups_in_order.get(&length) {
            return Ok(answer);
        }
        let text = include_str!("subgroup_probe.case").replace("{size}", &length.to_string());
        let case = Case::parse(&text.replace("{bytes}", &(16 * length).to_string())).expect("the probe parses");
        let module = Shader::new(case.source.programs()[0].clone(), &case.profile)
            .and_then(|shader| shader.emit(&case.runtime, &mut Bindings::default(), &mut Emitter::default()))
            .expect("the probe compiles");
        // The probe itself is checked on the assumption that it is to test.
        self.subgroups_in_order.insert(length, true);
        let verdict = self.try_check(&case, std::slice::from_ref(&module), &[&module.words]);
        let answer = matches!(verdict, Ok(DeviceResult::Agrees(_)));
        self.subgroups_in_order.insert(length, answer);
        verdict.map(|_| answer)
    }
}

/// `None` for compute and ray tracing stages.
fn draw_state(all: &[Reflection<'_>], stages: &Stages) -> Option<job::DrawJob> {
    use ExecutionModel::{MeshEXT, TaskEXT, Vertex};
    matches!(all[0].part.model, Vertex | TaskEXT | MeshEXT).then(|| draw::state(all, &stages.inputs))
}

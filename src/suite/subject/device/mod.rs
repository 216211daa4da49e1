//! Runs a case on a Vulkan device, and compares what it writes with what the evaluator says that Vulkan allows.
//! docs/devices.md says what is compared, and what cannot be.
//!
//! A driver can crash or hang the process that calls it, so campaigns call this in a worker.

mod bindings;
mod description;
mod draw;
pub(crate) mod formats;
mod inputs;
pub(crate) mod job;
pub(crate) mod judge;
mod limits;
pub(crate) mod plan;
pub(crate) mod reflect;
pub(crate) mod verdict;
#[allow(unsafe_code)]
mod vulkan;

pub use description::Description;
pub use verdict::{DeviceResult, Tally};

use crate::case::Case;
use crate::language::ir::generator;
use judge::Prediction;
use plan::Plan;
use reflect::Reflection;
use shadewright_recompiler::{Bindings, Emitter, Module, Shader};
use shadewright_spirv::evaluate;
use shadewright_spirv::machine::Latitude;
use shadewright_spirv::module::Framed;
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
    /// For each workgroup size that has been probed, whether subgroups take its invocations in order.
    subgroups_in_order: BTreeMap<[u32; 3], bool>,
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

    /// Runs `words` on the device and `reference` in the evaluator, each with a module for every stage of the case.
    ///
    /// `reference` is what this recompiler made of the case, and has passed the oracles. `words` are the same modules,
    /// or what another compiler made of them. They must be valid too: a driver may do anything with others.
    pub fn check(&mut self, case: &Case, reference: &[Module], words: &[&[u32]]) -> DeviceResult {
        self.try_check(case, reference, words).unwrap_or_else(DeviceResult::from)
    }

    fn try_check(&mut self, case: &Case, reference: &[Module], words: &[&[u32]]) -> Result<DeviceResult, Halt> {
        if reference.is_empty() || reference.len() != words.len() {
            return Err(Halt::cannot("inputs", "each stage needs one module to run and one to compare it with"));
        }
        let parsed = reference.iter().map(|module| evaluate::parse(&module.words)).collect::<Result<Vec<_>, _>>()?;
        let reflections: Vec<_> = parsed.iter().map(Reflection).collect();
        limits::check_profile(&self.description, case, reference, words)?;
        limits::check_modules((&self.abilities, &self.description), case, reference, &reflections)?;

        // The probe says nothing of a module for which the driver may choose another size.
        let may_vary =
            self.abilities.varies_subgroup_size && Framed::new(words[0]).is_ok_and(|it| it.minor_version() >= 6);
        let workgroup = reference[0].info.workgroup_size.filter(|_| reflections[0].uses_subgroups() && !may_vary);
        let latitude = Latitude {
            subgroups_in_order: workgroup.map_or(Ok(false), |size| self.has_subgroups_in_order(size))?,
            clips_points: self.description.limits.clips_points,
            ..Latitude::default()
        };
        // The evaluator has no other sizes, and the probe fails on a device that has one.
        let subgroup_size = self.description.limits.subgroup_size.clamp(4, 64);
        let Plan { job, ranges, nominal } = Plan::new(case, (reference, &parsed), words, subgroup_size, latitude)?;
        limits::check_job((&self.abilities, &self.description), &job, &reflections[..job.shaders.len()], &ranges)?;
        let observed = self.gpu.run(&job)?;
        let judgement = judge::judge(&job, Prediction { ranges: &ranges, nominal: &nominal }, &observed);
        Ok(judgement.map_or_else(|mismatch| DeviceResult::Mismatch(*mismatch), DeviceResult::Agrees))
    }

    /// Vulkan does not say which invocations share a subgroup, so the device is asked.
    fn has_subgroups_in_order(&mut self, size @ [x, y, z]: [u32; 3]) -> Result<bool, Halt> {
        if let Some(&answer) = self.subgroups_in_order.get(&size) {
            return Ok(answer);
        }
        let text = include_str!("subgroup_probe.case").replace("{size}", &format!("{x}x{y}x{z}"));
        let case = Case::parse(&text.replace("{bytes}", &(16 * x * y * z).to_string())).expect("the probe parses");
        let module = Shader::new(case.source.programs()[0].clone(), &case.profile)
            .and_then(|shader| shader.emit(&case.runtime, &mut Bindings::default(), &mut Emitter::default()))
            .expect("the probe compiles");
        // The probe itself is checked on the assumption that it is to test.
        self.subgroups_in_order.insert(size, true);
        let verdict = self.try_check(&case, std::slice::from_ref(&module), &[&module.words]);
        let answer = matches!(verdict, Ok(DeviceResult::Agrees(_)));
        self.subgroups_in_order.insert(size, answer);
        verdict.map(|_| answer)
    }
}

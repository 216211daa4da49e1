//! Modules that run together, each with the names that the inputs have for its bindings.

use crate::evaluate::{self, Descriptor};
use crate::inputs::{Directory, binding_name, sampler_name};
use crate::machine::{ConstantInput, Inputs, Outcome, Reason, Stage, Stop};
use crate::module::{Operands, Parsed, View, stage_of};
use rspirv::dr::{Instruction, Operand};
use shadewright_vocabulary::Binding;
use spirv::{Decoration, Op};
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

/// In pipeline order.
#[derive(Clone, Debug)]
pub struct Pipeline<'a> {
    pub stages: Vec<BoundModule<'a>>,
}

#[derive(Clone, Debug)]
pub struct BoundModule<'a> {
    /// Its first entry point is the one that runs.
    pub module: Cow<'a, Parsed>,
    pub descriptors: Vec<Descriptor>,
}

impl<'a> Pipeline<'a> {
    /// Each module gives the entry points that the inputs name, or else its first. The inputs' constants become the
    /// defaults of a copy.
    pub fn new(modules: &'a [Parsed], inputs: &Inputs) -> Result<Self, Stop> {
        let mut stages = Vec::new();
        for module in modules {
            let entries = &module.module().entry_points;
            let is_named = |&index: &usize| inputs.entry_points.iter().any(|name| name == entries[index].string(2));
            let mut chosen: Vec<_> = (0..entries.len()).filter(is_named).collect();
            if chosen.is_empty() {
                chosen.push(0);
            }
            for index in chosen {
                let entry = entries.get(index);
                let stage =
                    stage_of_entry(entry.ok_or_else(|| Stop::new(Reason::Malformed, "there is no entry point"))?)?;
                let descriptors = descriptors(module, stage, inputs);
                stages.push(BoundModule { module: prepared(module, index, inputs), descriptors });
            }
        }
        stages.sort_by_key(|stage| stage.module.stage());
        Ok(Self { stages })
    }

    /// What a compiler made of this pipeline's modules, with the same resources at the same bindings. Each stage is the
    /// entry point of its kind with the same name, or else the first of its kind.
    pub fn with_modules<'b>(&self, modules: &'b [Parsed], inputs: &Inputs) -> Result<Pipeline<'b>, Stop> {
        let mut stages = Vec::new();
        for own in &self.stages {
            let (stage, name) = (own.module.stage(), own.module.module().entry_points.first().map(|it| it.string(2)));
            let entries = modules.iter().flat_map(|module| {
                module.module().entry_points.iter().enumerate().map(move |(index, entry)| (module, index, entry))
            });
            let alike = entries.filter(|(.., entry)| stage_of_entry(entry).ok() == stage);
            let Some((module, index, _)) = alike.min_by_key(|(.., entry)| Some(entry.string(2)) != name) else {
                let detail = format!("there is no {} entry point", stage.unwrap_or_default());
                return Err(Stop::new(Reason::Malformed, detail));
            };
            stages.push(BoundModule { module: prepared(module, index, inputs), descriptors: own.descriptors.clone() });
        }
        Ok(Pipeline { stages })
    }

    /// As the evaluator takes them.
    pub fn modules(&self) -> Vec<(&rspirv::dr::Module, &[Descriptor])> {
        self.stages.iter().map(|stage| (stage.module.module(), stage.descriptors.as_slice())).collect()
    }

    /// One run that Vulkan allows.
    pub fn run(&self, inputs: &Inputs) -> Result<Outcome, Stop> {
        evaluate::evaluate(&self.modules(), inputs)
    }

    /// As [`Pipeline::run`], and where Vulkan leaves open which lanes of a subgroup are active, the likely ones are.
    pub fn run_likely(&self, inputs: &Inputs) -> Result<Outcome, Stop> {
        evaluate::evaluate_likely(&self.modules(), inputs)
    }

    /// As [`Self::run`], but a selection by poison gives poison even between equal values, as it does in the IR.
    pub fn run_strictly(&self, inputs: &Inputs) -> Result<Outcome, Stop> {
        evaluate::evaluate_strictly(&self.modules(), inputs)
    }

    /// All that Vulkan allows.
    pub fn allowed(&self, inputs: &Inputs) -> Result<Outcome, Stop> {
        evaluate::evaluate_ranges(&self.modules(), inputs)
    }
}

/// The names of all the modules' entry points.
pub fn entry_names(modules: &[Parsed]) -> Vec<&str> {
    modules.iter().flat_map(|module| &module.module().entry_points).map(|entry| entry.string(2)).collect()
}

pub(crate) fn specialisation_ids(modules: &[Parsed]) -> Vec<u32> {
    let of_module = |module: &Parsed| {
        let view = View::new(module.module());
        view.module.types_global_values.iter().filter_map(|inst| specialisation_id(&view, inst)).collect::<Vec<_>>()
    };
    modules.iter().flat_map(of_module).collect()
}

fn specialisation_id(view: &View<'_>, inst: &Instruction) -> Option<u32> {
    view.number((inst.result_id?, None), Decoration::SpecId)
}

fn stage_of_entry(entry: &Instruction) -> Result<Stage, Stop> {
    let Some(&Operand::ExecutionModel(model)) = entry.operands.first() else {
        return Err(Stop::new(Reason::Malformed, "an entry point has no execution model"));
    };
    stage_of(model).ok_or_else(|| Stop::new(Reason::Unsupported, format!("the evaluator cannot run a {model:?} stage")))
}

/// The module with this entry point first, and with the inputs' constants as its defaults.
pub fn prepared<'a>(module: &'a Parsed, entry: usize, inputs: &Inputs) -> Cow<'a, Parsed> {
    let mut copy = Cow::Borrowed(module);
    if entry != 0 {
        copy.to_mut().module_mut().entry_points.swap(0, entry);
    }
    if inputs.constants.is_empty() {
        return copy;
    }
    let view = View::new(module.module());
    for (index, inst) in view.module.types_global_values.iter().enumerate() {
        let id = specialisation_id(&view, inst);
        let Some(bits) = inputs.constants.iter().rfind(|given| Some(given.id) == id).map(ConstantInput::bits) else {
            continue;
        };
        let (op, operands) = match inst.operands.first() {
            Some(Operand::LiteralBit64(_)) => (Op::SpecConstant, vec![Operand::LiteralBit64(bits)]),
            Some(Operand::LiteralBit32(_)) => (Op::SpecConstant, vec![Operand::LiteralBit32(bits as u32)]),
            Some(_) => continue,
            None if bits != 0 => (Op::SpecConstantTrue, Vec::new()),
            None => (Op::SpecConstantFalse, Vec::new()),
        };
        copy.to_mut().module_mut().types_global_values[index] =
            Instruction::new(op, inst.result_type, inst.result_id, operands);
    }
    copy
}

/// A binding has the name that the inputs use for it, or else its own.
fn descriptors(module: &Parsed, stage: Stage, inputs: &Inputs) -> Vec<Descriptor> {
    let directory = Directory::new(&View::new(module.module()));
    let buffers = inputs.buffers.iter().map(|buffer| (buffer.stage, buffer.element, &buffer.name));
    let images = inputs.images.iter().map(|image| (image.stage, image.element, &image.name));
    let mut used = BTreeMap::new();
    for (.., name) in buffers.chain(images).filter(|&(own, element, _)| own == stage && element == 0) {
        if let [binding] = directory.bindings_of(name)[..] {
            used.entry(binding).or_insert(name);
        }
    }
    let places: BTreeSet<_> = directory.variables.iter().map(|listed| (listed.binding, listed.is_sampler)).collect();
    let descriptor = |(place, is_sampler): (Binding, bool)| {
        let name = match used.get(&place) {
            _ if is_sampler => sampler_name(place),
            Some(&name) => name.clone(),
            None => binding_name(place.set, place.binding),
        };
        Descriptor { name, set: place.set, binding: place.binding, is_sampler }
    };
    places.into_iter().map(descriptor).collect()
}

//! Modules that run together, each with the names that the inputs have for its bindings.

use crate::evaluate::{self, Descriptor};
use crate::machine::{Inputs, Outcome, Stop};
use crate::module::{Operands, Parsed, View};
use spirv::{Decoration, Op};
use std::borrow::Cow;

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
    /// The inputs know a resource by its `OpName`.
    pub fn new(modules: &'a [Parsed], _inputs: &Inputs) -> Result<Self, Stop> {
        let bound = |module| BoundModule { module: Cow::Borrowed(module), descriptors: descriptors(module) };
        Ok(Self { stages: modules.iter().map(bound).collect() })
    }

    /// What a compiler made of each of this pipeline's modules, with the same resources at the same bindings.
    pub fn with_modules<'b>(&self, modules: &'b [Parsed], _inputs: &Inputs) -> Result<Pipeline<'b>, Stop> {
        let bound = |(module, own): (&'b Parsed, &BoundModule<'_>)| BoundModule {
            module: Cow::Borrowed(module),
            descriptors: own.descriptors.clone(),
        };
        Ok(Pipeline { stages: modules.iter().zip(&self.stages).map(bound).collect() })
    }

    /// As the evaluator takes them.
    pub fn modules(&self) -> Vec<(&rspirv::dr::Module, &[Descriptor])> {
        self.stages.iter().map(|stage| (stage.module.module(), stage.descriptors.as_slice())).collect()
    }

    /// One run that Vulkan allows.
    pub fn run(&self, inputs: &Inputs) -> Result<Outcome, Stop> {
        evaluate::evaluate(&self.modules(), inputs)
    }

    /// All that Vulkan allows.
    pub fn allowed(&self, inputs: &Inputs) -> Result<Outcome, Stop> {
        evaluate::evaluate_ranges(&self.modules(), inputs)
    }
}

fn descriptors(module: &Parsed) -> Vec<Descriptor> {
    let view = View::new(module.module());
    let names = view.module.debug_names.iter().filter(|inst| inst.op() == Op::Name);
    let descriptors = names.filter_map(|name| {
        let number = |decoration| view.number((name.id(0), None), decoration);
        let (set, binding) = (number(Decoration::DescriptorSet)?, number(Decoration::Binding)?);
        Some(Descriptor { name: name.string(1).to_owned(), set, binding, is_sampler: false })
    });
    descriptors.collect()
}

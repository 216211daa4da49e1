//! The SPIR-V evaluator, and the code that feeds and compares stages, against answers worked out from the
//! specifications.

mod comparison;
mod equivalence;
mod modules;
mod operations;
mod pairs;
mod sampling;

use shadewright_spirv::evaluate::{self, Descriptor};
use shadewright_spirv::machine::{Inputs, Outcome, Stop};
use shadewright_spirv::module::Parsed;
use spirv_tools::TargetEnv;
use spirv_tools::assembler::{self, Assembler};
use spirv_tools::val::{self, Validator};

/// Runs a pipeline in which binding n holds the resource named `bn`.
fn evaluate(stages: &[&str], inputs: &str) -> Result<Outcome, Stop> {
    let inputs: Inputs = toml::from_str(inputs).unwrap();
    let descriptors: Vec<_> =
        (0..4).map(|binding| Descriptor { name: format!("b{binding}"), set: 0, binding, is_sampler: false }).collect();
    let modules: Vec<_> = stages.iter().map(|text| Parsed::from_words(&assemble(text)).unwrap()).collect();
    evaluate::evaluate(&modules.iter().map(|module| (module.module(), &descriptors[..])).collect::<Vec<_>>(), &inputs)
}

fn assemble(text: &str) -> Vec<u32> {
    let environment = Some(if text.contains("; SPIR-V 1.4") { TargetEnv::Vulkan_1_2 } else { TargetEnv::Vulkan_1_1 });
    let text = text.replace("COMMON", include_str!("common.spvasm"));
    let binary = assembler::create(environment).assemble(&text, Default::default());
    let binary = binary.unwrap_or_else(|error| panic!("{error}\n{text}"));
    val::create(environment).validate(binary.as_words(), None).unwrap_or_else(|error| panic!("{error}\n{text}"));
    binary.as_words().to_vec()
}

//! The other tools, each set up to be as fast as it can be.

use naga::back::spv::{Options, Writer, WriterFlags, ZeroInitializeWorkgroupMemoryMode};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags};
use rspirv::binary::Assemble;
use rspirv::dr::{Builder, InsertPoint, Module};
use spirv_tools::TargetEnv;
use spirv_tools::opt::{Optimizer, Options as OptimiserOptions, compiled::CompiledOptimizer};
use spirv_tools::val::{Validator, ValidatorOptions, compiled::CompiledValidator};
use std::panic::{AssertUnwindSafe, catch_unwind, set_hook, take_hook};

/// Its writer is reused, and it neither validates, adds guards nor writes names.
pub struct Naga {
    writer: Writer,
    words: Vec<u32>,
}

pub type Read = (naga::Module, ModuleInfo);

pub fn read(words: &[u32]) -> Option<Read> {
    let options = naga::front::spv::Options { adjust_coordinate_space: false, ..Default::default() };
    let module = naga::front::spv::Frontend::new(words.iter().copied(), &options).parse().ok()?;
    let info = naga::valid::Validator::new(ValidationFlags::empty(), Capabilities::all()).validate(&module).ok()?;
    Some((module, info))
}

impl Naga {
    pub fn new() -> Self {
        let options = Options {
            flags: WriterFlags::empty(),
            force_loop_bounding: false,
            emit_int_div_checks: false,
            zero_initialize_workgroup_memory: ZeroInitializeWorkgroupMemoryMode::None,
            ..Options::default()
        };
        Self { writer: Writer::new(&options).expect("the options are valid"), words: Vec::new() }
    }

    pub fn write(&mut self, (module, info): &Read) -> Option<usize> {
        self.words.clear();
        self.writer.write(module, info, None, &None, &mut self.words).ok().map(|()| self.words.len())
    }

    /// `None` unless naga can both read and write it. It panics on some modules.
    pub fn accept(&mut self, words: &[u32]) -> Option<Read> {
        let hook = take_hook();
        set_hook(Box::new(|_| ()));
        let result = catch_unwind(AssertUnwindSafe(|| read(words).filter(|read| self.write(read).is_some())));
        set_hook(hook);
        result.ok().flatten()
    }
}

/// Builds the same instructions again. It is spared the search for equal types that the builder's own methods make.
pub fn rebuild_with_rspirv(module: &Module) -> Vec<u32> {
    let mut builder = Builder::new();
    let built = builder.module_mut();
    built.capabilities.clone_from(&module.capabilities);
    built.extensions.clone_from(&module.extensions);
    built.ext_inst_imports.clone_from(&module.ext_inst_imports);
    built.memory_model.clone_from(&module.memory_model);
    built.entry_points.clone_from(&module.entry_points);
    built.execution_modes.clone_from(&module.execution_modes);
    module.annotations.iter().for_each(|decoration| built.annotations.push(decoration.clone()));
    module
        .types_global_values
        .iter()
        .for_each(|global| builder.insert_types_global_values(InsertPoint::End, global.clone()));
    for function in &module.functions {
        let head = function.def.as_ref().expect("a function starts");
        let (result, signature) = (head.result_type.expect("a type"), head.operands[1].unwrap_id_ref());
        builder.begin_function(result, head.result_id, spirv::FunctionControl::NONE, signature).expect("none is open");
        for block in &function.blocks {
            builder.begin_block(block.label_id()).expect("none is open");
            for instruction in &block.instructions {
                builder.insert_into_block(InsertPoint::End, instruction.clone()).expect("a block is open");
            }
            builder.select_block(None).expect("none is always there");
        }
        builder.end_function().expect("one is open");
    }
    builder.module().assemble()
}

/// The passes of `spirv-opt -O`. An optimiser that has been used does nothing more, so each module needs its own.
pub fn optimise(words: &[u32]) -> Option<usize> {
    let mut optimiser = CompiledOptimizer::with_env(TargetEnv::Vulkan_1_3);
    optimiser.register_performance_passes();
    let binary = optimiser.optimize(words, &mut |_| (), Some(OptimiserOptions::default()));
    binary.ok().map(|binary| binary.as_words().len())
}

/// One for each minor version of SPIR-V, as the oracles choose them.
pub struct Validators([CompiledValidator; 7]);

impl Validators {
    pub fn new() -> Self {
        use TargetEnv::{Vulkan_1_0, Vulkan_1_1, Vulkan_1_1_Spirv_1_4, Vulkan_1_2, Vulkan_1_3};
        let environments =
            [Vulkan_1_0, Vulkan_1_1, Vulkan_1_1, Vulkan_1_1, Vulkan_1_1_Spirv_1_4, Vulkan_1_2, Vulkan_1_3];
        Self(environments.map(CompiledValidator::with_env))
    }

    /// The embedded validator cannot be told that a host takes variable offsets, and stops early at those few modules.
    pub fn validate(&self, words: &[u32]) -> bool {
        let layouts =
            ValidatorOptions { scalar_block_layout: true, uniform_buffer_standard_layout: true, ..Default::default() };
        self.0[usize::from(words[1].to_le_bytes()[1])].validate(words, Some(layouts)).is_ok()
    }
}

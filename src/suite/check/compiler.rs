//! The parts that tests replace with faulty ones: something that compiles a case, and something that runs the modules.

use crate::case::Case;
use shadewright_recompiler::ir::Program;
use shadewright_recompiler::target::DescriptorKind;
use shadewright_recompiler::{
    Bindings, DescriptorInfo, Emitter, Error, Module, Observer, Optimisation, Profile, RuntimeInfo, Shader,
    emit_pipeline,
};
use shadewright_spirv::evaluate::{Descriptor, evaluate};
use shadewright_spirv::inputs::binding_name;
use shadewright_spirv::machine::{Inputs, Outcome, Stop};

/// One pipeline to compile.
#[derive(Clone, Copy)]
pub struct Compilation<'a> {
    pub stages: &'a [Program],
    pub profile: &'a Profile,
    pub runtime: &'a RuntimeInfo,
    pub bindings: Bindings,
    pub optimisation: Optimisation,
}

impl<'a> Compilation<'a> {
    pub fn of(case: &'a Case) -> Self {
        Self {
            stages: case.source.programs(),
            profile: &case.profile,
            runtime: &case.runtime,
            bindings: case.bindings,
            optimisation: case.optimisation,
        }
    }
}

/// Gives a module for each stage. It is used again after a panic.
pub trait Compiler {
    fn compile(&mut self, compilation: &Compilation<'_>, observer: &mut dyn Observer) -> Result<Vec<Module>, Error>;
}

impl<F: FnMut(&Compilation<'_>, &mut dyn Observer) -> Result<Vec<Module>, Error>> Compiler for F {
    fn compile(&mut self, compilation: &Compilation<'_>, observer: &mut dyn Observer) -> Result<Vec<Module>, Error> {
        self(compilation, observer)
    }
}

/// This recompiler. It reuses its emitter, as a host would.
#[derive(Default)]
pub struct Shadewright {
    /// Taken while in use, so that a panic does not leave a half-written module for the next case.
    emitter: Option<Emitter>,
}

impl Compiler for Shadewright {
    fn compile(&mut self, compilation: &Compilation<'_>, observer: &mut dyn Observer) -> Result<Vec<Module>, Error> {
        let prepare = |program: &Program| {
            Shader::with_options(program.clone(), compilation.profile, compilation.optimisation, observer)
        };
        let shaders = compilation.stages.iter().map(prepare).collect::<Result<Vec<_>, _>>()?;
        let shaders: Vec<_> = shaders.iter().collect();
        let mut emitter = self.emitter.take().unwrap_or_default();
        let mut bindings = compilation.bindings;
        let modules = emit_pipeline(&shaders, compilation.runtime, &mut bindings, &mut emitter, observer);
        self.emitter = Some(emitter);
        modules
    }
}

/// Renames the resources of one of our modules, which has no names, after their bindings.
pub(crate) fn name_by_binding(inputs: &mut Inputs, module: &Module) {
    let buffers = inputs.buffers.iter_mut().map(|buffer| (buffer.stage, &mut buffer.name));
    let images = inputs.images.iter_mut().map(|image| (image.stage, &mut image.name));
    for (_, name) in buffers.chain(images).filter(|(stage, _)| *stage == module.info.stage) {
        if let Some(descriptor) = module.info.descriptors.iter().find(|descriptor| descriptor.name == *name) {
            *name = binding_name(descriptor.set, descriptor.binding);
        }
    }
}

/// The names that a case's inputs have for the bindings of one of our modules.
pub fn descriptors_of(module: &Module) -> Vec<Descriptor> {
    let descriptor = |info: &DescriptorInfo| {
        let is_sampler = info.kind == DescriptorKind::Sampler;
        Descriptor { name: info.name.clone(), set: info.set, binding: info.binding, is_sampler }
    };
    module.info.descriptors.iter().map(descriptor).collect()
}

/// A valid module, and the names that the case's inputs have for its bindings.
pub struct Runnable<'a> {
    pub words: &'a [u32],
    pub parsed: &'a rspirv::dr::Module,
    pub descriptors: Vec<Descriptor>,
}

/// Runs the stages of a pipeline on a case's inputs.
pub trait Runner {
    fn run(&mut self, stages: &[Runnable<'_>], case: &Case) -> Result<Outcome, Stop>;
}

/// The embedded SPIR-V evaluator.
pub struct Evaluator;

impl Runner for Evaluator {
    fn run(&mut self, stages: &[Runnable<'_>], case: &Case) -> Result<Outcome, Stop> {
        let stages: Vec<_> = stages.iter().map(|stage| (stage.parsed, stage.descriptors.as_slice())).collect();
        if case.profile.robust_buffer_access2 {
            return evaluate(&stages, &Inputs { has_robust_buffers: true, ..case.inputs.clone() });
        }
        evaluate(&stages, &case.inputs)
    }
}

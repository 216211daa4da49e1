//! Translate once, emit many times.

mod fit;
mod stored;

pub use fit::{FittedPipeline, fit_pipeline};

use crate::back::{self, Source};
use crate::front::{self, arb::State};
use crate::ir::{self, Binding, BuiltIn, Program, Role, Stage, SubgroupRules, Var};
use crate::passes::{self, Observer, Optimisation, Specialised, Usage};
use crate::target::{Bindings, DescriptorKind, Profile, RuntimeInfo, SpirvVersion};
use crate::{Error, ShaderInfo};
use smallvec::SmallVec;

/// A program made ready for one host. Any thread can emit it, for any pipeline state, with the same descriptors.
#[derive(Clone, Debug)]
pub struct Shader {
    program: Program,
    usage: Usage,
    profile: Profile,
    /// The host's own, where `profile` has a lower one.
    host_version: SpirvVersion,
    optimisation: Optimisation,
    shades_samples: bool,
    /// For [`ShaderInfo::state`].
    state: Vec<State>,
}

/// An emitted stage.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub struct Module {
    /// SPIR-V in this machine's byte order, as `vkCreateShaderModule` takes it.
    pub words: Vec<u32>,
    /// What the host must know to build a pipeline around it.
    pub info: ShaderInfo,
}

/// The buffers that emission reuses. Keep one for each thread.
#[derive(Default)]
pub struct Emitter {
    buffers: back::Buffers,
    descriptors: Vec<(Var, Binding)>,
    spares: passes::Spares,
    module: Module,
}

impl std::fmt::Debug for Emitter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Emitter").finish_non_exhaustive()
    }
}

impl Shader {
    /// [Translates](front::spirv::translate) a module and prepares it. It verifies the program once, where the two
    /// calls would each do so.
    pub fn from_spirv(words: &[u32], options: &front::spirv::Options, profile: &Profile) -> Result<Self, Error> {
        Self::prepare(front::spirv::translate(words, options)?, profile, Optimisation::Full, &mut ())
    }

    /// Verifies, optimises and lowers a program.
    pub fn new(program: Program, profile: &Profile) -> Result<Self, Error> {
        Self::with_options(program, profile, Optimisation::Full, &mut ())
    }

    /// As [`Shader::new`], with a choice of passes and an observer of them.
    pub fn with_options(
        program: Program,
        profile: &Profile,
        optimisation: Optimisation,
        observer: &mut dyn Observer,
    ) -> Result<Self, Error> {
        ir::verify(&program)?;
        Self::prepare(program, profile, optimisation, observer)
    }

    fn prepare(
        mut program: Program,
        profile: &Profile,
        optimisation: Optimisation,
        observer: &mut dyn Observer,
    ) -> Result<Self, Error> {
        let shades_samples =
            passes::has_per_sample_input(&program) && passes::shades_samples(&program, &Usage::of(&program));
        passes::prepare(&mut program, profile, optimisation, observer)?;
        Ok(Self::of_prepared(program, profile, optimisation, shades_samples))
    }

    #[inline]
    fn of_prepared(program: Program, host: &Profile, optimisation: Optimisation, shades_samples: bool) -> Self {
        let (usage, mut profile) = (Usage::of(&program), *host);
        // In a module of 1.6, the size of subgroups may vary.
        if usage.uses_subgroups && program.modes.subgroup_rules != SubgroupRules::Varying {
            profile.spirv_version = profile.spirv_version.min(SpirvVersion::V1_5);
        }
        let (host_version, state) = (host.spirv_version, Vec::new());
        Self { usage, program, profile, host_version, optimisation, shades_samples, state }
    }

    #[doc(hidden)]
    #[must_use]
    pub fn with_state(self, state: &[State]) -> Self {
        Self { state: state.to_vec(), ..self }
    }

    /// The stage of the program that it was made from.
    pub fn stage(&self) -> Stage {
        self.program.stage
    }

    /// The program after the passes that do not depend on pipeline state.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The part of `runtime` that [`Shader::emit`] depends on. With the [`Bindings`], it is a cache key for the module.
    pub fn relevant_state(&self, runtime: &RuntimeInfo) -> RuntimeInfo {
        let variables = &self.program.variables;
        let read_inputs = || variables.inputs().filter(|&(var, _)| self.usage.var(var).read).map(|(_, input)| input);
        let end_of_locations = read_inputs().filter_map(|input| match input.role {
            Role::Generic(first) => Some(first.location + input.shape.locations()),
            Role::BuiltIn(_) => None,
        });
        let mut state = runtime.for_stage(self.stage(), true);
        state.generic_input_types.truncate(end_of_locations.max().unwrap_or(0) as usize);
        state.y_negate &= read_inputs().any(|input| input.role == Role::BuiltIn(BuiltIn::YDirection));
        state.rasterizes_points &= state.fixed_state_point_size.is_none();
        state.alpha_test_reference = state.alpha_test_reference.filter(|_| state.alpha_test_func.is_some());
        if state.needs_draw_values() || !state.colour_types.is_empty() {
            self.drop_idle_state(&mut state);
        }
        state
    }

    #[cold]
    fn drop_idle_state(&self, state: &mut RuntimeInfo) {
        let variables = &self.program.variables;
        let end_of_colours = variables.outputs().filter_map(|(_, output)| match output.role {
            Role::Generic(first) => Some(first.location + output.shape.locations()),
            Role::BuiltIn(_) => None,
        });
        state.colour_types.truncate(end_of_colours.max().unwrap_or(0) as usize);
        let (coordinate, position) =
            (variables.find_input(BuiltIn::FragCoord), variables.find_output(BuiltIn::Position));
        state.lower_left_origin &= coordinate.is_some_and(|var| self.usage.var(var).scalars_read.has(1));
        state.disable_viewport_transform &= position.is_some_and(|var| self.usage.var(var).written);
        state.draw_values_offset = state.draw_values_offset.filter(|_| state.needs_draw_values());
    }

    /// Emits this stage alone. A vertex, tessellation evaluation or geometry stage takes itself for the last before
    /// the rasterizer; [`RuntimeInfo::for_stage`] gives the state for one that is not. An error leaves `bindings` alone.
    pub fn emit(&self, runtime: &RuntimeInfo, bindings: &mut Bindings, emitter: &mut Emitter) -> Result<Module, Error> {
        self.emit_in_place(runtime, bindings, emitter)?;
        Ok(std::mem::take(&mut emitter.module))
    }

    /// As [`Shader::emit`], but the module stays in the emitter until its next use. A warm emitter then allocates
    /// nothing, unless the state has to change the program.
    pub fn emit_in_place<'e>(
        &self,
        runtime: &RuntimeInfo,
        bindings: &mut Bindings,
        emitter: &'e mut Emitter,
    ) -> Result<&'e Module, Error> {
        self.emit_among(&[self], runtime, bindings, emitter, &mut ())?;
        Ok(&emitter.module)
    }

    fn emit_among(
        &self,
        stages: &[&Self],
        runtime: &RuntimeInfo,
        bindings: &mut Bindings,
        emitter: &mut Emitter,
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        let Emitter { buffers, descriptors, spares, module } = emitter;
        let mut specialised = Specialised::new(&self.program, &self.usage);
        passes::specialise(&mut specialised, &self.profile, runtime, self.optimisation, self.shades_samples, observer)?;
        let mut counters = *bindings;
        self.bind_descriptors(stages, &mut counters, descriptors)?;
        // The info speaks of 64-bit inputs and outputs even where the module has their words.
        let in_words = match passes::lacks_wide_types(&self.profile) {
            true => passes::lower_wide_attributes(&specialised, &self.profile)?,
            false => None,
        };
        let (program, usage) = match &in_words {
            Some((program, usage)) => {
                observer.after_pass("lower_wide_attributes", program);
                (program, usage)
            }
            None => (&*specialised.program, &*specialised.usage),
        };
        let previous_stage = runtime.previous_stage.as_ref();
        let source = Source { program, usage, profile: &self.profile, descriptors, previous_stage };
        let float_controls = buffers.emit(source, &mut module.words)?;
        passes::gather_info(&mut module.info, spares, &specialised, &self.usage, descriptors, float_controls);
        module.info.state.clone_from(&self.state);
        *bindings = counters;
        Ok(())
    }

    /// The descriptors in use before any state is applied, with the bindings that the program gives them.
    fn descriptors(&self) -> impl Iterator<Item = (Var, DescriptorKind, Option<Binding>)> {
        let in_use =
            self.program.variables.iter().filter(|&(var, it)| self.usage.var(var).named && it.alias_of.is_none());
        in_use.filter_map(|(var, variable)| {
            Some((var, variable.kind.descriptor_kind()?, variable.kind.descriptor()?.binding))
        })
    }

    /// New numbers skip those that any of the stages has bound itself.
    fn bind_descriptors(
        &self,
        stages: &[&Self],
        bindings: &mut Bindings,
        bound: &mut Vec<(Var, Binding)>,
    ) -> Result<(), Error> {
        let mut taken: Option<SmallVec<[Binding; 32]>> = None;
        let own_bindings = || stages.iter().flat_map(|stage| stage.descriptors()).filter_map(|(.., own)| own).collect();
        bound.clear();
        for (var, kind, own) in self.descriptors() {
            let binding = match own {
                Some(own) => own,
                None => loop {
                    let next = bindings.take(kind, self.profile.unified_bindings)?;
                    if !taken.get_or_insert_with(own_bindings).contains(&next) {
                        break next;
                    }
                },
            };
            bound.push((var, binding));
        }
        Ok(())
    }
}

/// Emits the stages of one pipeline, given in pipeline order. Each gets its part of `runtime`, and the output layout of
/// the stage before it; `runtime.previous_stage` is for the first. Stages may be left out, as when they come from
/// elsewhere: a stage is linked only to one that can come right before it.
///
/// There is a module for each stage, and one more if the host needs a geometry stage to write the layer. See
/// [`fit_pipeline`].
pub fn emit_pipeline(
    stages: &[&Shader],
    runtime: &RuntimeInfo,
    bindings: &mut Bindings,
    emitter: &mut Emitter,
    observer: &mut dyn Observer,
) -> Result<Vec<Module>, Error> {
    check_order(stages)?;
    if fit::may_need_fitting(stages, runtime)
        && let Some(fitted) = fit::fit(stages, runtime, observer)?
    {
        let stages: Vec<&Shader> = fitted.stages.iter().map(|shader| &**shader).collect();
        return emit_stages(&stages, &fitted.runtime, bindings, emitter, observer).map_err(|error| fitted.blame(error));
    }
    emit_stages(stages, runtime, bindings, emitter, observer)
}

#[inline]
fn check_order(stages: &[&Shader]) -> Result<(), Error> {
    for (earlier, later) in stages.iter().zip(stages.iter().skip(1)).map(|(a, b)| (a.stage(), b.stage())) {
        if earlier >= later {
            return Err(Error::Pipeline(format!("a {later} stage cannot come after a {earlier} stage")));
        } else if later == Stage::Compute {
            return Err(Error::Pipeline(format!("a {later} stage stands alone, but there is a {earlier} stage too")));
        }
    }
    Ok(())
}

fn emit_stages(
    stages: &[&Shader],
    runtime: &RuntimeInfo,
    bindings: &mut Bindings,
    emitter: &mut Emitter,
    observer: &mut dyn Observer,
) -> Result<Vec<Module>, Error> {
    let last_before_rasterizer = stages.iter().map(|shader| shader.stage()).rfind(|&stage| stage < Stage::Fragment);
    let (mut modules, mut counters) = (Vec::<Module>::with_capacity(stages.len()), *bindings);
    for shader in stages {
        let stage = shader.stage();
        let mut state = runtime.for_stage(stage, last_before_rasterizer == Some(stage));
        if let Some(Module { info, .. }) = modules.last() {
            let is_adjacent = (info.stage == Stage::TessControl) == (stage == Stage::TessEval);
            state.previous_stage = is_adjacent.then(|| info.output_layout.clone());
        }
        shader.emit_among(stages, &state, &mut counters, emitter, observer)?;
        modules.push(std::mem::take(&mut emitter.module));
    }
    *bindings = counters;
    Ok(modules)
}

//! Whether the recompiler was right to refuse a pipeline, or to take it.
//!
//! The rules are those of docs/library.md, applied to the programs as they were given. None of the recompiler's passes
//! or checks is asked. Dead code counts as live, since a compiler need not be able to tell.

mod bindings;
mod captures;
mod constants;
mod linking;
mod state;
mod viewports;

pub(crate) use linking::declared_varyings;

use super::Complaint;
use super::complaint::Complaints;
use crate::check::Compilation;
use crate::language::ir::layer_stage::with_layer_stage;
use shadewright_recompiler::ir::{BuiltIn, Form, Op, Program, Role, Scalar};
use shadewright_recompiler::target::Feature;
use shadewright_recompiler::{Error, Module};
use state::Fit;

/// Whether what the error claims is so.
pub(crate) fn is_justified(error: &Error, compilation: &Compilation<'_>) -> bool {
    let Compilation { stages, profile, .. } = *compilation;
    match error {
        Error::MissingCapability { feature, .. } | Error::MissingFeature { feature, .. } => {
            !profile.has(*feature)
                && !can_do_without(*feature, stages)
                && !viewports::can_do_without(*feature, compilation)
        }
        Error::VersionTooOld { version, .. } => profile.spirv_version < *version,
        Error::TooManyClipDistances { used, limit } => {
            *limit == profile.max_clip_distances && used > limit && *used <= most_clip_distances(compilation)
        }
        Error::State { field, stage, .. } => {
            let position = stages.iter().position(|program| program.stage == *stage);
            position.is_some_and(|position| state::fit(field, compilation, position) != Fit::Suits)
        }
        Error::Specialisation { constant, .. } => {
            stages.iter().any(|program| constants::may_need_value(constant, program, profile))
        }
        Error::OutOfBindings { set } => bindings::may_run_out(*set, compilation),
        // What the passes make of a program cannot be counted without them.
        Error::TooLarge { .. } => true,
        Error::Pipeline(_) | Error::Malformed(_) | Error::Spirv(_) | Error::Maxwell(_) => false,
    }
}

/// For a pipeline that was not refused: its state breaks no rule, and its descriptors have the numbers that were next.
pub(crate) fn check_acceptance(compilation: &Compilation<'_>, modules: &[Module]) -> Vec<Complaint> {
    let Compilation { stages, profile, runtime, .. } = *compilation;
    if let Some((stages, runtime)) = with_layer_stage(stages, profile, runtime, modules.len()) {
        return check_acceptance(&Compilation { stages: &stages, runtime: &runtime, ..*compilation }, modules);
    }
    let mut complaints = Complaints::default();
    for (position, program) in compilation.stages.iter().enumerate() {
        complaints.stage = Some(program.stage);
        for (field, rules) in state::RULES {
            if let Fit::Breaks(rule) = rules(compilation, position) {
                complaints.interface("invalid state", format!("`{field}` is taken, but {rule}"));
            }
        }
    }
    bindings::check_numbers(compilation, modules, &mut complaints);
    complaints.into_vec()
}

/// The most that any stage declares, or that state names.
fn most_clip_distances(compilation: &Compilation<'_>) -> u32 {
    let variables = compilation.stages.iter().flat_map(|program| program.variables.items());
    let arrays = variables.filter_map(|variable| variable.kind.attribute());
    let declared = arrays.filter(|it| it.role == Role::BuiltIn(BuiltIn::ClipDistance)).map(|it| it.shape.scalars());
    let runs = compilation.runtime.xfb_varyings.iter().filter(|run| run.builtin == Some(BuiltIn::ClipDistance));
    let captured = runs.map(|run| run.component.saturating_add(run.components));
    let given = compilation.runtime.previous_stage.iter().map(|layout| layout.clip_distances);
    declared.chain(captured).chain(given).max().unwrap_or(0)
}

/// An atomic of 64 bits, which for doubles may become one on integers, or an image of such texels.
fn has_indivisible_wide_access(program: &Program) -> bool {
    let has_atomic = program.functions.items().iter().any(|func| {
        let accesses = func.instructions().filter(|&value| matches!(func.op(value).row().form, Form::Access(_)));
        let mut atomics = accesses.filter(|&value| !matches!(func.op(value), Op::Load | Op::Store | Op::LoadMatrix));
        atomics.any(|value| func.accessed_type(value).scalar().bits() == 64)
    });
    has_atomic || program.variables.items().iter().filter_map(|it| it.kind.image()).any(|image| image.wide)
}

/// docs/library.md lists what is lowered. Inputs and outputs keep their types, and so do floats with modes.
fn can_do_without(feature: Feature, stages: &[Program]) -> bool {
    use Feature::*;
    let mut attributes = stages.iter().flat_map(|it| it.variables.items()).filter_map(|it| it.kind.attribute());
    let has_modes = |program: &Program| {
        [Scalar::F16, Scalar::F32].iter().any(|&scalar| !program.modes.float_controls.of(scalar).is_ieee_default())
    };
    let has_addresses = stages.iter().flat_map(|it| it.variables.items()).any(|it| it.kind.is_addressed());
    match feature {
        // The word around a narrow scalar at an address may lie outside its buffer.
        Storage8 | Storage16 | Int8 | Int16 if has_addresses => false,
        Storage8 | Storage16 | Int8 | Demote | TrinaryMinMax | Float32AtomicAdd | Float64AtomicAdd => true,
        UniformStorage8 | UniformStorage16 | PushConstant8 | PushConstant16 => true,
        UniformStandardLayout | ScalarBlockLayout | VulkanMemoryModel | MemoryModelDeviceScope => true,
        Float32AtomicMinMax | Float64AtomicMinMax | IntegerDotProduct | TerminateInvocation => true,
        // A host that lacks the shuffles too is refused by their name.
        SubgroupShuffleRelative | SubgroupArithmetic | SubgroupClustered | SubgroupQuad | SubgroupRotate => true,
        SubgroupExtendedTypes | SubgroupExtensions | ZeroedWorkgroupMemory => true,
        Float64 => true,
        Int64 => !stages.iter().any(has_indivisible_wide_access),
        Float16 if stages.iter().any(has_modes) => false,
        Int16 | Float16 => attributes.all(|attribute| attribute.shape.scalar.bits() != 16),
        _ => false,
    }
}

//! What makes one case simpler than another.

use crate::case::Case;
use crate::reduce::Size;
use shadewright_recompiler::ir::{Form, Function, Op, Program, Stage, Value, VariableKind};
use shadewright_recompiler::target::Feature;
use shadewright_recompiler::{Optimisation, Profile};

/// `text` is the case's.
pub fn size(case: &Case, text: &str) -> Size {
    let (draw, programs) = (&case.inputs.draw, case.source.programs());
    let sizes = programs.iter().flat_map(|program| {
        let modes = &program.modes;
        modes.workgroup_size.into_iter().chain([modes.invocations, modes.output_vertices])
    });
    let lanes = sizes.chain(draw.workgroups).chain([draw.vertices, draw.fragments]).map(|count| count as usize).sum();
    [
        case.source.instruction_count(),
        programs.iter().map(intricacy).sum(),
        unusual_settings(case),
        lanes,
        text.len(),
        0,
    ]
}

/// A compute shader that loads from and stores to fixed places of storage buffers has the least.
fn intricacy(program: &Program) -> usize {
    let of_function = |func: &Function| {
        let computed = |value: &Value| !func.is_constant(*value);
        let of_instruction = |value: Value| {
            let own = match (func.op(value), func.op(value).row().form) {
                (Op::Load | Op::Store, _) => match program.variables[func.inst(value).access().var].kind {
                    VariableKind::Storage(_) => 0,
                    _ => 2,
                },
                (Op::Select, _) | (_, Form::Bitcast | Form::Construct | Form::Concatenate | Form::Extract) => 1,
                _ => 3,
            };
            own + func.args(value).iter().copied().filter(computed).count()
        };
        let of_blocks = func.blocks.items().iter().map(|block| {
            3 * block.params.len()
                + 2 * block.terminator.edges().len()
                + block.terminator.uses().filter(computed).count()
        });
        func.instructions().map(of_instruction).chain(of_blocks).sum::<usize>()
    };
    program.functions.items().iter().map(of_function).sum::<usize>() + usize::from(program.stage != Stage::Compute)
}

/// Fewer passes run on a case that is compiled as written, so that counts as the simpler.
fn unusual_settings(case: &Case) -> usize {
    let (own, usual) = (&case.profile, Profile::default());
    let features = Feature::ALL.iter().map(|&feature| own.has(feature) != usual.has(feature));
    let others = [
        own.spirv_version != usual.spirv_version,
        own.max_clip_distances != usual.max_clip_distances,
        own.lower_ubo_vec4 != usual.lower_ubo_vec4,
        own.per_vertex_block != usual.per_vertex_block,
        own.unified_bindings != usual.unified_bindings,
        case.optimisation != Optimisation::AsWritten,
        own.max_loop_iterations.is_some(),
        case.round_trip,
    ];
    features.chain(others).filter(|&differs| differs).count() + own.workarounds.iter().count()
}

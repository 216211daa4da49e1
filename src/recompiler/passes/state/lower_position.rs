//! `disable_viewport_transform` and `invariant_position`.

use super::Specialised;
use super::draw_values::{Floats, VIEWPORT_SCALE};
use crate::Error;
use crate::ir::{BuiltIn, Flags, Op, Type, VariableKind};
use crate::passes::outputs::before_each_exit;
use crate::target::RuntimeInfo;

const W: u32 = 3;

/// Vulkan cannot turn the transform off, so each vertex leaves with its inverse applied. As with the depth, the program
/// never sees the result.
pub fn lower_viewport_transform(s: &mut Specialised, runtime: &RuntimeInfo) -> Result<bool, Error> {
    let applies = runtime.disable_viewport_transform && s.program.stage.feeds_rasterizer();
    let Some(position) = s.program.variables.find_output(BuiltIn::Position).filter(|_| applies) else {
        return Ok(false);
    };
    let axes: Vec<u32> = (0..2).filter(|&axis| s.usage.var(position).scalars_written.has(axis)).collect();
    if axes.is_empty() {
        return Ok(false);
    }
    let scale = Floats::declare(s, runtime, VIEWPORT_SCALE, 2)?;
    s.draw_values.viewport_scale = Some(scale.offset);
    s.edit(|program| {
        before_each_exit(program, |b| {
            b.flags |= Flags::PRECISE;
            let w = b.load_at(Type::F32, position, W);
            for &axis in &axes {
                let factors = [b.load_at(Type::F32, position, axis), scale.load(b, axis)];
                let scaled = b.op(Op::FMul, &factors);
                let clip = b.op(Op::FSub, &[scaled, w]);
                b.store_at(position, axis, clip);
            }
        });
    });
    Ok(true)
}

pub fn lower_invariance(s: &mut Specialised, runtime: &RuntimeInfo) -> bool {
    let Some(var) = s.program.variables.find_output(BuiltIn::Position).filter(|_| runtime.invariant_position) else {
        return false;
    };
    if let VariableKind::Output(position) = &mut s.program.to_mut().variables[var].kind {
        position.invariant = true;
    }
    true
}

//! `lower_left_origin`. Vulkan has only the upper left one.

use super::Specialised;
use super::draw_values::{FRAME_HEIGHT, Floats};
use crate::Error;
use crate::ir::{BuiltIn, Flags, Function, Op, Type, VariableKind};
use crate::passes::outputs::make_private;
use crate::passes::rewrite::prepend;
use crate::target::RuntimeInfo;

const Y: u32 = 1;

/// The program reads a copy of the coordinate, so any access to it stays as it is.
pub fn lower_origin(s: &mut Specialised, runtime: &RuntimeInfo) -> Result<bool, Error> {
    let coordinate = s.program.variables.find_input(BuiltIn::FragCoord).filter(|_| runtime.lower_left_origin);
    let Some(copy) = coordinate.filter(|&var| s.usage.var(var).scalars_read.has(Y)) else { return Ok(false) };
    let height = Floats::declare(s, runtime, FRAME_HEIGHT, 1)?;
    s.draw_values.frame_height = Some(height.offset);
    let read = s.usage.var(copy).scalars_read;
    s.edit(|program| {
        let declared = make_private(program, copy);
        let input = program.variables.declare(VariableKind::Input(declared));
        prepend(program.main_mut(), Function::ENTRY, |b| {
            b.flags |= Flags::PRECISE;
            for scalar in read.iter() {
                let mut value = b.load_at(Type::F32, input, scalar);
                if scalar == Y {
                    let height = height.load(b, 0);
                    value = b.op(Op::FSub, &[height, value]);
                }
                b.store_at(copy, scalar, value);
            }
        });
    });
    Ok(true)
}

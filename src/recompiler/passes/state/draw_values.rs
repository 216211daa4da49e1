//! The values that change from draw to draw, which a module reads from push constants so that it need not change too.

use super::Specialised;
use crate::Error;
use crate::ir::{Builder, LayoutData, Program, Type, Value, Var, VariableKind};
use crate::target::RuntimeInfo;

/// Where each lies after `draw_values_offset`, in bytes.
pub const VIEWPORT_SCALE: u32 = 0;
pub const FRAME_HEIGHT: u32 = 8;

/// The largest alignment of a member of a block, whose padding no other member may take.
const ALIGNMENT: u32 = 32;
const MAX_OFFSET: u32 = 1 << 16;

/// The variable, and the end of its range.
fn push_constants(program: &Program) -> Option<(Var, u32)> {
    program.variables.iter().find_map(|(var, variable)| match variable.kind {
        VariableKind::PushConstants { end, .. } => Some((var, end)),
        _ => None,
    })
}

/// The least `draw_values_offset` that suits the program.
pub fn first_free_push_constant(program: &Program) -> u32 {
    push_constants(program).map_or(0, |(_, end)| end.checked_next_multiple_of(ALIGNMENT).unwrap_or(u32::MAX))
}

/// Floats among the push constants.
#[derive(Clone, Copy)]
pub struct Floats {
    var: Var,
    pub offset: u32,
}

impl Floats {
    /// Adds `count` of them to the push constants, of which a module can have only one block.
    pub fn declare(s: &mut Specialised, runtime: &RuntimeInfo, place: u32, count: u32) -> Result<Self, Error> {
        let least = first_free_push_constant(&s.program);
        let base = runtime.draw_values_offset.unwrap_or(least);
        if base < least || base > MAX_OFFSET || !base.is_multiple_of(4) {
            let reason = format!("it is {base}, and must be a multiple of 4 from {least} to {MAX_OFFSET}");
            return Err(s.error("draw_values_offset", reason));
        }
        let (offset, end) = (base + place, base + place + 4 * count);
        let alone = VariableKind::PushConstants { start: offset, end };
        let program = s.program.to_mut();
        let Some((var, _)) = push_constants(program) else {
            return Ok(Self { var: program.variables.declare(alone), offset });
        };
        let variable = &mut program.variables[var];
        match variable.kind {
            VariableKind::PushConstants { start, .. } if s.usage.var(var).named => {
                variable.kind = VariableKind::PushConstants { start, end };
            }
            _ => (variable.kind, variable.layout) = (alone, None),
        }
        if let Some(LayoutData::Struct { members, is_block }) = variable.layout.map(|it| program.layouts[it].clone()) {
            let word = program.layouts.push(LayoutData::Value(Type::I32));
            let members = members.iter().copied().chain((offset..end).step_by(4).map(|at| (at, word))).collect();
            variable.layout = Some(program.layouts.push(LayoutData::Struct { members, is_block }));
        }
        Ok(Self { var, offset })
    }

    pub fn load(self, b: &mut Builder, nth: u32) -> Value {
        let word = b.load_at(Type::I32, self.var, self.offset + 4 * nth);
        b.bitcast(Type::F32, word)
    }
}

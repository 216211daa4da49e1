//! One look at a program, so that the passes with nothing to do in it need not each walk it.

use crate::ir::{Flags, Form, Function, Op, Program, Traits, Type, Value, VariableKind};

/// What a program holds. It stays an upper bound while the passes remove code.
#[derive(Default)]
pub struct Survey {
    ops: Ops,
    /// An access or image operation that is checked, or has an index.
    pub has_indices: bool,
    pub has_checked_arithmetic: bool,
    /// An access to a buffer that is not of one `i32`.
    pub has_typed_buffer_access: bool,
    pub has_indexed_local: bool,
    pub is_convergent: bool,
}

struct Ops([bool; Op::ALL.len()]);

impl Default for Ops {
    fn default() -> Self {
        Self([false; Op::ALL.len()])
    }
}

impl Survey {
    pub fn of(program: &Program) -> Self {
        let mut survey = Self::default();
        for func in program.functions.items() {
            for block in func.blocks.items() {
                block.body.iter().for_each(|&value| survey.note(program, func, value));
            }
        }
        survey
    }

    #[inline(always)]
    fn note(&mut self, program: &Program, func: &Function, value: Value) {
        let inst = func.inst(value);
        let row = inst.op.row();
        self.ops.0[inst.op as usize] = true;
        if !row.traits.intersects(Traits::PARTIAL | Traits::CONVERGENT) {
            return;
        }
        let is_checked = row.traits.contains(Traits::PARTIAL) && !inst.flags.contains(Flags::UNCHECKED);
        match row.form {
            Form::Access(_) if row.traits.contains(Traits::PARTIAL) => {
                let (kind, is_indexed) = (&program.variables[inst.access().var].kind, inst.access().stride != 0);
                if is_checked || is_indexed || func.bits(func.args_of(inst)[0]) != Some(0) {
                    self.has_indices = true;
                    self.has_indexed_local |= is_indexed && matches!(kind, VariableKind::Local(_));
                }
                if kind.is_byte_addressed() && func.accessed_type(value) != Type::I32 {
                    self.has_typed_buffer_access = true;
                }
            }
            Form::Image(_) => self.has_indices |= is_checked,
            _ => self.has_checked_arithmetic |= is_checked,
        }
        self.is_convergent |= row.traits.contains(Traits::CONVERGENT);
    }

    #[inline]
    pub fn has_any(&self, ops: &[Op]) -> bool {
        ops.iter().any(|&op| self.ops.0[op as usize])
    }
}

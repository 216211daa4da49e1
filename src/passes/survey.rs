//! One look at a program, so that the passes with nothing to do in it need not each walk it.

use crate::ir::{Flags, Form, Op, Program, Traits, Type, VariableKind};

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
        let mut traits = Traits::empty();
        for func in program.functions.items() {
            for &value in func.blocks.items().iter().flat_map(|block| &block.body) {
                let inst = func.inst(value);
                let row = inst.op.row();
                survey.ops.0[inst.op as usize] = true;
                traits |= row.traits;
                if !row.traits.contains(Traits::PARTIAL) {
                    continue;
                }
                let is_checked = !inst.flags.contains(Flags::UNCHECKED);
                match row.form {
                    Form::Access(_) => {
                        let (kind, is_indexed) =
                            (&program.variables[inst.access().var].kind, inst.access().stride != 0);
                        survey.has_indices |= is_checked || is_indexed || func.bits(func.args_of(inst)[0]) != Some(0);
                        survey.has_indexed_local |= is_indexed && matches!(kind, VariableKind::Local(_));
                        survey.has_typed_buffer_access |=
                            kind.is_byte_addressed() && func.accessed_type(value) != Type::I32;
                    }
                    Form::Image(_) => survey.has_indices |= is_checked,
                    _ => survey.has_checked_arithmetic |= is_checked,
                }
            }
        }
        survey.is_convergent = traits.contains(Traits::CONVERGENT);
        survey
    }

    #[inline]
    pub fn has_any(&self, ops: &[Op]) -> bool {
        ops.iter().any(|&op| self.ops.0[op as usize])
    }
}

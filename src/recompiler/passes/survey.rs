//! One look at a program, so that the passes with nothing to do in it need not each walk it.

use super::lower_composed::is_on_every_host;
use crate::ir::{BuiltIn, Flags, Form, Function, Op, Program, Role, Traits, Type, Value, VariableKind};
use std::sync::LazyLock;

/// What a program holds. It stays an upper bound while the passes remove code.
#[derive(Default)]
pub struct Survey {
    ops: Ops,
    /// An access or image operation that is checked, or has an index that can be folded.
    pub has_indices: bool,
    pub has_checked_arithmetic: bool,
    /// An access to a buffer without a layout that is not of one `i32`, or has several indices.
    pub has_typed_buffer_access: bool,
    pub has_indexed_local: bool,
    pub has_distances: bool,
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
        if !row.traits.contains(Traits::PARTIAL) {
            return;
        }
        let is_checked = !inst.flags.contains(Flags::UNCHECKED);
        match row.form {
            Form::Access(_) => {
                let (variable, is_indexed) = (&program.variables[inst.access().var], inst.access().stride != 0);
                let index = func.inst(func.args_of(inst)[0]);
                let is_foldable =
                    if is_indexed { index.op == Op::Const } else { index.op != Op::Const || index.imm != 0 };
                self.has_indices |= is_checked || is_foldable;
                match &variable.kind {
                    VariableKind::Local(_) => self.has_indexed_local |= is_indexed,
                    VariableKind::Input(attribute) | VariableKind::Output(attribute) => {
                        self.has_distances |=
                            matches!(attribute.role, Role::BuiltIn(BuiltIn::ClipDistance | BuiltIn::CullDistance));
                    }
                    kind if kind.is_byte_addressed() && (variable.layout.is_none() || is_checked) => {
                        self.has_typed_buffer_access |= func.accessed_type(value) != Type::I32
                            || index.op == Op::Position
                            || inst.op == Op::ArrayLength
                            || kind.is_addressed()
                            // The guard takes the layout away, and so from the buffer's other accesses too.
                            || variable.layout.is_some() && is_indexed;
                    }
                    _ => {}
                }
            }
            Form::Image(_) => self.has_indices |= is_checked,
            _ => self.has_checked_arithmetic |= is_checked,
        }
    }

    /// Whether a host that has all narrow types may yet lack one of its operations.
    pub fn has_optional_operation(&self) -> bool {
        static OPTIONAL: LazyLock<Vec<Op>> =
            LazyLock::new(|| Op::ALL.iter().copied().filter(|&op| !is_on_every_host(op)).collect());
        self.has_any(&OPTIONAL)
    }

    pub fn has_composed_operation(&self) -> bool {
        static COMPOSED: LazyLock<Vec<Op>> =
            LazyLock::new(|| Op::ALL.iter().copied().filter(|op| op.is(Traits::COMPOSED)).collect());
        self.has_any(&COMPOSED)
    }

    #[inline]
    pub fn has_any(&self, ops: &[Op]) -> bool {
        ops.iter().any(|&op| self.ops.0[op as usize])
    }
}

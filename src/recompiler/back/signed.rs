//! For a driver that takes the sign of an operation from the types of its operands.

use super::{Id, Writer};
use crate::ir::{Function, Mapping, Op, Type, Value};
use smallvec::SmallVec;

impl Writer<'_> {
    /// Writes a signed operation on signed types. `None` for any other operation.
    #[cold]
    pub(super) fn on_signed_types(&mut self, func: &Function, value: Value, mapping: Mapping) -> Option<Id> {
        let inst = func.inst(value);
        let (op, mut operands) = match (inst.op, mapping) {
            (Op::SMin | Op::SMax | Op::SClamp, Mapping::Glsl(op)) => {
                (spirv::Op::ExtInst, SmallVec::<[Id; 5]>::from_slice(&[self.glsl_set(), op as u32]))
            }
            (Op::SToF | Op::FToS, Mapping::Core(op)) => (op, SmallVec::new()),
            _ => return None,
        };
        for &arg in func.args(value) {
            let (id, [usual, signed]) = (self.operand(func, arg), self.both_signs(func.ty(arg)));
            operands.push(self.cast(id, usual, signed));
        }
        let [usual, signed] = self.both_signs(inst.ty);
        let result = self.value(op, signed, &operands[..]);
        Some(self.cast(result, signed, usual))
    }

    /// The type that values have, and the signed one. For floats they are the same.
    fn both_signs(&mut self, ty: Type) -> [Id; 2] {
        [self.ty(ty), self.ty_with_sign(ty, ty.scalar().is_int())]
    }
}

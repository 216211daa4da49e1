//! Specialisation constants, each declared when it is first needed.

use super::{Id, Writer};
use crate::ir::{Arena, Function, Mapping, Op, Program, Scalar, Spec, SpecOrigin, Type, Value};
use crate::target::SpirvVersion;
use smallvec::SmallVec;
use spirv::{Decoration, Op as Spirv};

#[derive(Default)]
pub struct Tables {
    ids: Arena<Spec, Id>,
    /// Those that wait for their operands. A chain may be too long for recursion.
    waiting: Vec<Spec>,
}

impl Tables {
    pub fn reset(&mut self, program: &Program) {
        self.ids.refill(program.spec_constants.len(), 0);
    }
}

impl Writer<'_> {
    pub(super) fn spec_constant(&mut self, wanted: Spec) -> Id {
        self.e.spec_constants.waiting.push(wanted);
        while let Some(&spec) = self.e.spec_constants.waiting.last() {
            let tables = &mut self.e.spec_constants;
            if let SpecOrigin::Derived(_, operands) = &self.program.spec_constants[spec].origin
                && let Some(&missing) = operands.iter().find(|&&operand| tables.ids[operand] == 0)
            {
                tables.waiting.push(missing);
                continue;
            }
            tables.waiting.pop();
            if tables.ids[spec] == 0 {
                self.e.spec_constants.ids[spec] = self.declare_spec_constant(spec);
            }
        }
        self.e.spec_constants.ids[wanted]
    }

    fn declare_spec_constant(&mut self, spec: Spec) -> Id {
        let constant = &self.program.spec_constants[spec];
        let (scalar, bits) = (constant.scalar, constant.default);
        self.require_arithmetic(scalar);
        match constant.origin {
            SpecOrigin::Fixed => self.scalar_constant(scalar, false, bits),
            SpecOrigin::Chosen { id, signed, .. } => self.chosen_constant(scalar, bits, id, signed),
            SpecOrigin::Derived(op, ref operands) => {
                let from = self.program.spec_constants[operands[0]].scalar;
                let operands: SmallVec<[Id; 3]> = operands.iter().map(|&it| self.e.spec_constants.ids[it]).collect();
                match (op, op.row().spirv) {
                    // Before 1.4, only the signed conversion can make a constant.
                    (Op::ZeroExtend, _) if !self.is_at_least(SpirvVersion::V1_4) => {
                        let extended = self.spec_operation(Spirv::SConvert, scalar, &operands);
                        let mask = self.scalar_constant(scalar, false, from.mask());
                        self.spec_operation(Spirv::BitwiseAnd, scalar, &[extended, mask])
                    }
                    (Op::Narrow, _) => self.spec_operation(Spirv::SConvert, scalar, &operands),
                    (_, Mapping::Core(op)) => self.spec_operation(op, scalar, &operands),
                    _ => unreachable!("{op} cannot be specialised"),
                }
            }
        }
    }

    fn chosen_constant(&mut self, scalar: Scalar, bits: u64, spec_id: u32, signed: bool) -> Id {
        let (ty, id) = (self.ty_with_sign(Type::of(scalar), signed), self.id());
        let literal = if signed { scalar.signed(bits) as u64 } else { bits };
        match scalar.bits() {
            1 => self
                .e
                .globals
                .put(if bits == 0 { Spirv::SpecConstantFalse } else { Spirv::SpecConstantTrue }, &[ty, id]),
            64 => self.e.globals.put(Spirv::SpecConstant, &[ty, id, literal as u32, (literal >> 32) as u32]),
            _ => self.e.globals.put(Spirv::SpecConstant, &[ty, id, literal as u32]),
        }
        self.decorate(id, Decoration::SpecId, &[spec_id]);
        if !signed {
            return id;
        }
        let zero = self.scalar_constant(scalar, false, 0);
        self.spec_operation(Spirv::IAdd, scalar, &[id, zero])
    }

    pub(super) fn spec_operation(&mut self, op: Spirv, scalar: Scalar, operands: &[Id]) -> Id {
        let (ty, id) = (self.ty(Type::of(scalar)), self.id());
        self.e.globals.put_parts(Spirv::SpecConstantOp, &[ty, id, op as u32], operands);
        id
    }

    pub(super) fn spec_vector(&mut self, ty: Type, lanes: &[Id]) -> Id {
        let (ty, id) = (self.ty(ty), self.id());
        self.e.globals.put_parts(Spirv::SpecConstantComposite, &[ty, id], lanes);
        id
    }

    /// The id of a constant for a value that is made of specialisation constants and others.
    pub(super) fn specialised_operand(&mut self, func: &Function, value: Value) -> Option<Id> {
        let is_known = |&lane: &Value| matches!(func.op(lane), Op::Const | Op::Specialised);
        match func.op(value) {
            Op::Specialised => Some(self.operand(func, value)),
            Op::Construct if func.args(value).iter().all(is_known) => {
                let lanes: SmallVec<[Id; 4]> = func.args(value).iter().map(|&lane| self.operand(func, lane)).collect();
                Some(self.spec_vector(func.ty(value), &lanes))
            }
            _ => None,
        }
    }
}

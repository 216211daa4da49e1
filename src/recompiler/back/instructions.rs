//! One instruction, as its row in the opcode table maps it.

use super::functions::function_id;
use super::{Id, Writer};
use crate::ir::{AccessForm, Flags, Form, Function, Mapping, Op, Scalar, Type, Value};
use crate::target::Workaround;
use smallvec::SmallVec;
use spirv::{Capability, Decoration, FPRoundingMode, Op as Spirv, PackedVectorFormat};

impl Writer<'_> {
    /// Gives the id of its result, if it has one.
    #[inline(always)]
    pub(super) fn instruction(&mut self, func: &Function, value: Value) -> Id {
        let (inst, row) = (func.inst(value), func.op(value).row());
        // Most instructions are one plain word-for-word instruction of SPIR-V.
        let id = match (&row.form, row.spirv, func.args_of(inst)) {
            (Form::Plain(_), Mapping::Core(op), &[x, y]) => self.plain(op, func, inst.ty, [x, y]),
            (Form::Plain(_), Mapping::Core(op), &[x, y, z]) => self.plain(op, func, inst.ty, [x, y, z]),
            (Form::Extract, Mapping::Core(op), &[x]) => {
                let (ty, vector) = (self.ty(inst.ty), self.operand(func, x));
                self.value(op, ty, &[vector, inst.imm as u32])
            }
            (Form::Construct, Mapping::Core(op), &[x, y, z, w]) => self.plain(op, func, inst.ty, [x, y, z, w]),
            (Form::Bitcast, Mapping::Core(op), &[x]) => self.plain(op, func, inst.ty, [x]),
            (Form::Access(AccessForm::Load | AccessForm::Store), _, args) if inst.access().stride == 0 => {
                self.fixed_access(func, value, inst, args)
            }
            (&Form::Access(form), ..) => self.access(func, value, form),
            _ => self.other_instruction(func, value),
        };
        if inst.flags.intersects(Flags::PRECISE | Flags::RELAXED) {
            self.decorate_precision(id, inst.flags);
        }
        id
    }

    fn decorate_precision(&mut self, id: Id, flags: Flags) {
        if flags.contains(Flags::PRECISE) {
            self.decorate(id, Decoration::NoContraction, &[]);
        }
        if flags.contains(Flags::RELAXED) && id != 0 {
            self.decorate(id, Decoration::RelaxedPrecision, &[]);
        }
    }

    #[inline(always)]
    fn plain<const N: usize>(&mut self, op: Spirv, func: &Function, ty: Type, args: [Value; N]) -> Id {
        let mut operands = [0; N];
        for (operand, arg) in operands.iter_mut().zip(args) {
            *operand = self.operand(func, arg);
        }
        let ty = self.ty(ty);
        self.value(op, ty, &operands)
    }

    #[inline(never)]
    fn other_instruction(&mut self, func: &Function, value: Value) -> Id {
        let inst = func.inst(value);
        let row = inst.op.row();
        match (row.form, row.spirv) {
            (Form::Image(form), _) => return self.image_operation(func, value, form),
            (Form::Call, _) => return self.call(func, value),
            (Form::Specialised, _) => return self.spec_constant(inst.spec()),
            // The access takes its operands.
            (Form::Position, _) => {}
            (Form::IntegerDot { .. }, Mapping::Core(op)) => return self.integer_dot(func, value, op),
            (_, Mapping::Subgroup(core, old)) => return self.subgroup_operation(func, value, core, old),
            (Form::Matrix, _) if inst.op == Op::Matrix && func.args(value).iter().all(|&it| func.is_constant(it)) => {
                let columns: SmallVec<[Id; 4]> = func.args(value).iter().map(|&it| self.operand(func, it)).collect();
                let (ty, id) = (self.ty(inst.ty), self.id());
                self.e.globals.put_parts(Spirv::ConstantComposite, &[ty, id], &columns[..]);
                return id;
            }
            (Form::Barrier, _) => self.barrier(inst.op, inst.barrier()),
            (Form::Stream, _) => self.stream(inst.op, inst.imm as u32),
            (_, Mapping::Core(op)) if inst.ty == Type::VOID => {
                self.require_for(inst.op);
                self.e.code.put(op, &[]);
            }
            (_, mapping) => return self.computation(func, value, mapping),
        }
        0
    }

    fn computation(&mut self, func: &Function, value: Value, mapping: Mapping) -> Id {
        if self.profile.workarounds.has(Workaround::SignedOperations)
            && let Some(id) = self.on_signed_types(func, value, mapping)
        {
            return id;
        }
        let (inst, args) = (func.inst(value), func.args(value));
        // Two words are left free before the operands, for those that some mappings put first.
        let mut words = [0; 8];
        let mut end = 2 + args.len();
        for (word, &arg) in words[2..].iter_mut().zip(args) {
            *word = self.operand(func, arg);
        }
        let literals = match inst.op {
            Op::Column => 1,
            Op::Swizzle => inst.ty.lanes(),
            Op::Insert => {
                words.swap(2, 3);
                1
            }
            _ => 0,
        };
        for lane in 0..literals {
            words[end] = inst.swizzle_source(lane);
            end += 1;
        }
        let ty = self.ty(inst.ty);
        match mapping {
            Mapping::Core(op) => {
                self.require_for(inst.op);
                let id = self.value(op, ty, &words[2..end]);
                match inst.op {
                    Op::ToHalfNearest => self.decorate(id, Decoration::FPRoundingMode, &[FPRoundingMode::RTE as u32]),
                    Op::ToHalfTowardZero => {
                        self.decorate(id, Decoration::FPRoundingMode, &[FPRoundingMode::RTZ as u32])
                    }
                    _ => {}
                }
                id
            }
            Mapping::Glsl(op) => {
                self.require_for(inst.op);
                (words[0], words[1]) = (self.glsl_set(), op as u32);
                self.value(Spirv::ExtInst, ty, &words[..end])
            }
            Mapping::Trinary(op) => {
                (words[0], words[1]) = (self.trinary_set(), op as u32);
                self.value(Spirv::ExtInst, ty, &words[..end])
            }
            Mapping::SecondOf(op) => {
                let pair_type = self.shared_type(Spirv::TypeStruct, &[ty, ty]);
                let pair = self.value(op, pair_type, &words[2..end]);
                self.value(Spirv::CompositeExtract, ty, &[pair, 1])
            }
            Mapping::Subgroup(..) | Mapping::ByForm => unreachable!("{} is no computation", inst.op),
        }
    }

    fn integer_dot(&mut self, func: &Function, value: Value, op: Spirv) -> Id {
        let factor = func.ty(func.args(value)[0]);
        self.require(Capability::DotProduct);
        self.require(match factor {
            Type::I32 => Capability::DotProductInput4x8BitPacked,
            _ if factor == Type::new(Scalar::I8, 4) => Capability::DotProductInput4x8Bit,
            _ => Capability::DotProductInputAll,
        });
        if self.e.needs.capabilities.contains(&Capability::DotProductInputAll) {
            self.e.needs.capabilities.retain(|&capability| capability != Capability::DotProductInput4x8Bit);
        }
        let mut operands: SmallVec<[Id; 4]> = func.args(value).iter().map(|&arg| self.operand(func, arg)).collect();
        operands.extend((factor == Type::I32).then_some(PackedVectorFormat::PackedVectorFormat4x8Bit as u32));
        let ty = self.ty(func.ty(value));
        self.value(op, ty, &operands[..])
    }

    /// The interlock's capability comes with its execution mode.
    #[inline]
    fn require_for(&mut self, op: Op) {
        match op {
            Op::DerivXFine | Op::DerivYFine | Op::DerivXCoarse | Op::DerivYCoarse | Op::WidthFine | Op::WidthCoarse => {
                self.require(Capability::DerivativeControl)
            }
            Op::IsResident => self.require(Capability::SparseResidency),
            Op::PackHalf | Op::UnpackHalf => self.e.needs.converts_halves = true,
            Op::Demote | Op::IsHelper => self.require(Capability::DemoteToHelperInvocation),
            _ => {}
        }
    }

    fn call(&mut self, func: &Function, value: Value) -> Id {
        let (ty, id) = (self.ty(func.ty(value)), self.id());
        let start = self.e.code.open(Spirv::FunctionCall);
        self.e.code.extend([ty, id, function_id(func.inst(value).callee())]);
        for &arg in func.args(value) {
            let arg = self.operand(func, arg);
            self.e.code.push(arg);
        }
        self.e.code.close(start);
        id
    }

    /// The plain instructions are only for modules that have a single stream.
    fn stream(&mut self, op: Op, stream: u32) {
        let (plain, numbered) = match op {
            Op::EmitVertex => (Spirv::EmitVertex, Spirv::EmitStreamVertex),
            _ => (Spirv::EndPrimitive, Spirv::EndStreamPrimitive),
        };
        if self.usage.streams == 1 {
            return self.e.code.put(plain, &[]);
        }
        self.require(Capability::GeometryStreams);
        let stream = self.word(stream);
        self.e.code.put(numbered, &[stream]);
    }
}

//! One instruction, as its row in the opcode table maps it.

use super::functions::function_id;
use super::{Id, Writer};
use crate::ir::{AccessForm, Barrier, Flags, Form, Function, Mapping, MemoryClasses, Op, Scope, Type, Value};
use crate::target::SpirvVersion::{V1_3, V1_5};
use spirv::{Capability, Decoration, MemorySemantics, Op as Spirv};

impl Writer<'_> {
    /// Gives the id of its result, if it has one.
    #[inline(always)]
    pub(super) fn instruction(&mut self, func: &Function, value: Value) -> Id {
        let (inst, row) = (func.inst(value), func.op(value).row());
        // Most instructions are one plain word-for-word instruction of SPIR-V.
        let id = match (&row.form, row.spirv, func.args_of(inst)) {
            (Form::Plain(_), Mapping::Core(op), &[x, y]) => self.plain(op, func, inst.ty, [x, y]),
            (Form::Plain(_), Mapping::Core(op), &[x, y, z]) => self.plain(op, func, inst.ty, [x, y, z]),
            (Form::Construct, Mapping::Core(op), &[x, y, z, w]) => self.plain(op, func, inst.ty, [x, y, z, w]),
            (Form::Bitcast, Mapping::Core(op), &[x]) => self.plain(op, func, inst.ty, [x]),
            (Form::Access(AccessForm::Load | AccessForm::Store), _, args) if inst.access().stride == 0 => {
                return self.fixed_access(func, value, inst, args);
            }
            (&Form::Access(form), ..) => return self.access(func, value, form),
            _ => self.other_instruction(func, value),
        };
        if inst.flags.contains(Flags::PRECISE) {
            self.decorate(id, Decoration::NoContraction, &[]);
        }
        id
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
        let (inst, args) = (func.inst(value), func.args(value));
        // Two words are left free before the operands, for those that some mappings put first.
        let mut words = [0; 8];
        let mut end = 2 + args.len();
        for (word, &arg) in words[2..].iter_mut().zip(args) {
            *word = self.operand(func, arg);
        }
        let literals = match inst.op {
            Op::Extract => 1,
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
                self.value(op, ty, &words[2..end])
            }
            Mapping::Glsl(op) => {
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
            Mapping::Subgroup(_, Some(op)) if !self.is_at_least(V1_3) => {
                self.require(if is_vote(inst.op) {
                    Capability::SubgroupVoteKHR
                } else {
                    Capability::SubgroupBallotKHR
                });
                self.value(op, ty, &words[2..end])
            }
            Mapping::Subgroup(op, _) => {
                // Before 1.5, a broadcast takes only a constant lane.
                let shuffles = inst.op == Op::Shuffle
                    || (inst.op == Op::Broadcast && !func.is_constant(args[1]) && !self.is_at_least(V1_5));
                self.require(match is_vote(inst.op) {
                    true => Capability::GroupNonUniformVote,
                    false if shuffles => Capability::GroupNonUniformShuffle,
                    false => Capability::GroupNonUniformBallot,
                });
                words[1] = self.word(spirv::Scope::Subgroup as u32);
                self.value(if shuffles { Spirv::GroupNonUniformShuffle } else { op }, ty, &words[1..end])
            }
            Mapping::ByForm => unreachable!("no block lists a {}", inst.op),
        }
    }

    /// The interlock's capability comes with its execution mode.
    #[inline]
    fn require_for(&mut self, op: Op) {
        match op {
            Op::DerivXFine | Op::DerivYFine | Op::DerivXCoarse | Op::DerivYCoarse => {
                self.require(Capability::DerivativeControl)
            }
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

    fn barrier(&mut self, op: Op, barrier: Barrier) {
        let mut semantics = MemorySemantics::empty();
        semantics.set(MemorySemantics::UNIFORM_MEMORY, barrier.classes.contains(MemoryClasses::BUFFER));
        semantics.set(MemorySemantics::WORKGROUP_MEMORY, barrier.classes.contains(MemoryClasses::WORKGROUP));
        semantics.set(MemorySemantics::IMAGE_MEMORY, barrier.classes.contains(MemoryClasses::IMAGE));
        let memory = if semantics.is_empty() {
            self.word(spirv::Scope::Invocation as u32)
        } else {
            semantics |= MemorySemantics::ACQUIRE_RELEASE;
            self.scope(barrier.memory)
        };
        let semantics = self.word(semantics.bits());
        if op == Op::Barrier {
            // No extension lets a subgroup wait before 1.3.
            if barrier.execution == Scope::Subgroup {
                self.require(Capability::GroupNonUniform);
            }
            let execution = self.scope(barrier.execution);
            self.e.code.put(Spirv::ControlBarrier, &[execution, memory, semantics]);
        } else {
            self.e.code.put(Spirv::MemoryBarrier, &[memory, semantics]);
        }
    }

    pub(super) fn scope(&mut self, scope: Scope) -> Id {
        let scope = match scope {
            Scope::Device => spirv::Scope::Device,
            Scope::Workgroup => spirv::Scope::Workgroup,
            Scope::Subgroup => {
                self.e.needs.has_subgroup_scope = true;
                spirv::Scope::Subgroup
            }
        };
        self.word(scope as u32)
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

fn is_vote(op: Op) -> bool {
    matches!(op, Op::VoteAll | Op::VoteAny | Op::VoteEqual)
}

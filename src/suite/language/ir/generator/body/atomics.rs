//! Atomics on buffers and workgroup memory, whose results do not depend on the order of invocations.
//!
//! Either an invocation is alone at its place, and uses the old value, or all contend with one commutative operation,
//! and none does.

use super::Body;
use shadewright_recompiler::ir::{AccessForm, Flags, Form, Op, Place, Scalar, Stage, Type, Value, Values};

const CONTENDED_SIZE: u32 = 16;

/// Whether any order of them leaves the same value.
pub(super) fn commutes(op: Op) -> bool {
    !matches!(
        op,
        Op::AtomicExchange | Op::AtomicCompareExchange | Op::ImageAtomicExchange | Op::ImageAtomicCompareExchange
    )
}

fn takes(op: Op, scalar: Scalar) -> bool {
    match op.row().form {
        Form::Access(AccessForm::Atomic(scalars)) => scalars.contains(scalar),
        Form::Access(AccessForm::CompareExchange) => matches!(scalar, Scalar::I32 | Scalar::I64),
        _ => false,
    }
}

impl Body<'_> {
    fn any_atomic(&mut self, in_buffer: bool) -> (Op, Type) {
        let host = self.host;
        let scalar = self.scalar_where(|scalar| scalar.bits() >= 32 && host.has_atomics(scalar, in_buffer));
        let scalar = scalar.filter(|scalar| scalar.is_int() || self.dice.chance(55)).unwrap_or(Scalar::I32);
        let op = self.dice.among(Op::ALL.iter().copied().filter(|&op| takes(op, scalar)));
        (op.expect("the table has atomics"), Type::of(scalar))
    }

    /// Any scope will do for an invocation that is alone at its place.
    pub(super) fn lone_scope(&mut self) -> Flags {
        match self.dice.below(10) {
            0 => Flags::INVOCATION_SCOPE,
            1 if self.host.has_core_subgroups() => Flags::SUBGROUP_SCOPE,
            2 if self.program.stage == Stage::Compute => Flags::WORKGROUP_SCOPE,
            3 => Flags::DEVICE_SCOPE,
            _ => Flags::empty(),
        }
    }

    /// As [`Body::load_or_store`], but often atomic.
    fn access_beside_atomic(&mut self, op: Op, ty: Type, place: Place, flags: Flags) {
        if self.dice.chance(50) {
            return self.load_or_store(op, ty, place, flags);
        }
        let flags = flags | self.lone_scope();
        if op == Op::Store {
            let value = self.storable(ty);
            self.build_with(flags).access(Op::AtomicStore, Type::VOID, place, &[value]);
        } else {
            let value = self.build_with(flags).access(Op::AtomicLoad, ty, place, &[]);
            let value = self.defined_in_helpers(value);
            self.keep(value);
        }
    }

    fn lone_atomic(&mut self, op: Op, ty: Type, place: Place, flags: Flags) {
        let mut data = Values::from_slice(&[self.storable(ty)]);
        if matches!(op, Op::AtomicFMin | Op::AtomicFMax) {
            // SPIR-V leaves open which of two zeros wins, and what becomes of a signalling NaN.
            let start = self.contribution(op, ty);
            self.build_with(flags).store(place, start);
            data[0] = self.contribution(op, ty);
        } else if op == Op::AtomicFAdd && self.setting.comparable {
            // Tame floats are whole sixteenths, so the sum is no zero, on whose sign a compare-exchange loop would branch.
            data[0] = self.op_const(Op::FAdd, data[0], ty.scalar().float_bits(1.0 / 32.0));
        } else if op == Op::AtomicCompareExchange {
            let current = self.build_with(flags).load(ty, place);
            data.push(self.sometimes(current));
        }
        let flags = flags | self.lone_scope();
        let old = self.build_with(flags).access(op, ty, place, &data);
        let old = self.defined_in_helpers(old);
        self.keep(old);
    }

    /// Floats are small whole numbers, whose sums are exact in any order.
    pub(super) fn contribution(&mut self, op: Op, ty: Type) -> Value {
        if ty.scalar().is_float() {
            let mut whole = self.fresh_below(1, 8);
            if self.setting.comparable || op != Op::AtomicFAdd {
                // The sign of a zero would be in doubt, and a compare-exchange loop branches on it.
                whole = self.op_const(Op::IAdd, whole, 1);
            }
            let float = self.build().convert(Op::UToF, ty.scalar(), whole);
            // A contended place starts as zero.
            return if op == Op::AtomicFMin { self.op(Op::FNeg, &[float]) } else { float };
        }
        if !matches!(op, Op::AtomicAnd | Op::AtomicOr | Op::ImageAtomicAnd | Op::ImageAtomicOr) {
            return self.varying(ty);
        }
        // One bit from each invocation, or a few would already set or clear them all.
        let (one, position) = (self.build().constant(ty, 1), self.fresh_below(1, ty.scalar().bits()));
        let bit = self.op(Op::Shl, &[one, position]);
        if matches!(op, Op::AtomicOr | Op::ImageAtomicOr) { bit } else { self.op(Op::Not, &[bit]) }
    }

    pub(super) fn buffer_atomic(&mut self) {
        let (op, ty) = self.any_atomic(true);
        let size = ty.scalar().bytes();
        if commutes(op) && self.dice.chance(35) {
            let var = self.declare_storage(CONTENDED_SIZE, 15);
            if ty.scalar().is_float() {
                self.resources.zeroed.push(var);
            }
            let ((place, flags), value) = (self.buffer_place(var, size, size), self.contribution(op, ty));
            self.build_with(flags).access(op, ty, place, &[value]);
            return;
        }
        // A sum may be a NaN of any payload, which no statement may then read as an integer.
        let slot = if op == Op::AtomicFAdd { self.new_slot(size) } else { self.slot_for(size, size) };
        let (place, flags) = self.place_in(slot, size, size);
        if op == Op::AtomicFAdd && self.setting.comparable || self.dice.chance(20) {
            self.access_beside_atomic(Op::Store, ty, place, flags);
        }
        let loads_around = self.dice.chance(25);
        if loads_around {
            self.access_beside_atomic(Op::Load, ty, place, flags);
        }
        self.lone_atomic(op, ty, place, flags);
        if loads_around {
            self.access_beside_atomic(Op::Load, ty, place, flags);
        }
    }

    pub(super) fn workgroup_atomic(&mut self) {
        let (op, ty) = self.any_atomic(false);
        let (var, own) = self.shared_array(ty);
        if self.frame.scope.uniform && commutes(op) && self.dice.chance(60) {
            let start = if ty.scalar().is_float() { self.contribution(op, ty) } else { self.varying(ty) };
            self.build().store(own, start);
            self.workgroup_barrier();
            let ((place, flags), value) = (self.array_place(var, ty, 80), self.contribution(op, ty));
            self.build_with(flags).access(op, ty, place, &[value]);
            self.workgroup_barrier();
        } else {
            self.access_beside_atomic(Op::Store, ty, own, Flags::empty());
            self.lone_atomic(op, ty, own, Flags::empty());
        }
        self.access_beside_atomic(Op::Load, ty, own, Flags::empty());
    }
}

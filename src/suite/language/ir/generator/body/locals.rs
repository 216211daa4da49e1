//! Arrays in local and workgroup memory.

use super::Body;
use crate::language::ir::generator::Construct;
use shadewright_recompiler::ir::{Access, Array, BuiltIn, Flags, Op, Place, Type, Var, VariableKind};

const MAX_LOCALS: usize = 3;

impl Body<'_> {
    /// Any place for `ty` in an array of scalars.
    pub(super) fn array_place(&mut self, var: Var, ty: Type, dynamic_percent: u32) -> (Place, Flags) {
        let last = self.program.variables[var].kind.extent() - ty.lanes();
        if last == 0 || !self.dice.chance(dynamic_percent) {
            let offset = self.dice.below(last + 1);
            return (self.build().fixed_place(var, offset), Flags::empty());
        }
        let (offset, stride) = (self.dice.below(last.min(3)), self.dice.pick(&[1, 1, 2, ty.lanes()]));
        let unchecked = self.dice.chance(20);
        let counter = self.dice.among(self.frame.uniform_counters.iter().copied()).filter(|_| !unchecked);
        let index = counter.unwrap_or_else(|| self.index((last - offset) / stride + 1, unchecked));
        let place = Place { access: Access { var, stride: stride as u16, offset }, index, element: None };
        (place, if unchecked { Flags::UNCHECKED } else { Flags::empty() })
    }

    /// A local that later statements may use too, if it is sure to be defined by then.
    fn declare_array(&mut self) -> Var {
        let (scalar, length) = (self.any_type().scalar(), self.dice.pick(&[1, 1, 2, 3, 4, 4, 6]));
        let zeroed = self.dice.chance(55);
        let var = self.program.variables.declare(VariableKind::Local(Array { zeroed, ..Array::new(scalar, length) }));
        let has_contents = !zeroed && self.dice.chance(35);
        if has_contents {
            let constants: Vec<_> = (0..length).map(|_| self.constant(Type::of(scalar))).collect();
            self.program.variables[var].contents = constants.into_iter().map(|it| self.frame.func.bits(it)).collect();
        } else if !zeroed {
            for offset in 0..length {
                let value = if self.dice.chance(60) {
                    self.constant(Type::of(scalar))
                } else {
                    self.storable(Type::of(scalar))
                };
                self.build().store_at(var, offset, value);
            }
        }
        if zeroed || has_contents || self.frame.scope.depth == 0 {
            self.locals.push(var);
        }
        var
    }

    /// Copies of a constant array that are each read once, as glslang writes them. Now and then one differs.
    fn table_lookups(&mut self) {
        let (ty, length) = (Type::of(self.any_type().scalar()), self.dice.range(2..=4));
        let mut entries: Vec<_> = (0..length).map(|_| self.constant(ty)).collect();
        for _ in 0..2 {
            let array = Array::new(ty.scalar(), length);
            let var = self.program.variables.declare(VariableKind::Local(array));
            (0..).zip(&entries).for_each(|(offset, &entry)| self.build().store_at(var, offset, entry));
            let (place, flags) = self.array_place(var, ty, 100);
            self.load_or_store(Op::Load, ty, place, flags);
            if self.dice.chance(40) {
                entries[0] = self.constant(ty);
            }
        }
    }

    /// A long local, of which only a few places are used.
    fn scattered_accesses(&mut self) {
        let ty = self.any_type();
        let array = Array { zeroed: true, ..Array::new(ty.scalar(), 400) };
        let var = self.program.variables.declare(VariableKind::Local(array));
        let start = self.dice.below(4);
        for op in [Op::Store, Op::Store, Op::Store, Op::Load, Op::Load, Op::Load] {
            let offset = start + self.dice.pick(&[0, 1, 200, 390]);
            let place = self.build().fixed_place(var, offset);
            self.load_or_store(op, ty, place, Flags::empty());
        }
    }

    pub(super) fn local_access(&mut self) {
        match self.dice.below(20) {
            0..3 => return self.table_lookups(),
            3 => return self.scattered_accesses(),
            _ => {}
        }
        let reuses = self.locals.len() >= MAX_LOCALS || self.dice.chance(65);
        let known = self.dice.among(self.locals.iter().copied()).filter(|_| reuses);
        let var = known.unwrap_or_else(|| self.declare_array());
        let VariableKind::Local(array) = self.program.variables[var].kind else { unreachable!("it is a local") };
        // Half of the locals are never indexed, so that they can become values.
        let dynamic_percent = if var.0.is_multiple_of(2) { 0 } else { 65 };
        let ty = Type::new(array.scalar, self.lane_count().min(array.length));
        let (mut place, mut flags) = self.array_place(var, ty, dynamic_percent);
        let patterns: [&[Op]; 4] = [
            &[Op::Load, Op::Store],
            &[Op::Store, Op::Load],
            &[Op::Store, Op::Store, Op::Load],
            &[Op::Load, Op::Store, Op::Load],
        ];
        for (step, &op) in self.dice.pick(&patterns).iter().enumerate() {
            if step > 0 && self.dice.chance(50) {
                (place, flags) = self.array_place(var, ty, dynamic_percent);
            }
            self.load_or_store(op, ty, place, flags);
        }
    }

    pub(super) fn fold_locals(&mut self) {
        for var in std::mem::take(&mut self.locals) {
            let VariableKind::Local(array) = self.program.variables[var].kind else { continue };
            for offset in 0..array.length {
                let value = self.build().load_at(Type::of(array.scalar), var, offset);
                self.fold(value);
            }
        }
    }

    /// A new workgroup array with one `ty` for each invocation, and the place of this invocation's.
    pub(super) fn shared_array(&mut self, ty: Type) -> (Var, Place) {
        let length = ty.lanes() * self.program.modes.workgroup_size.iter().product::<u32>();
        let var = self.program.variables.declare(VariableKind::Workgroup(Array::new(ty.scalar(), length)));
        let index = self.builtin(BuiltIn::LocalInvocationIndex, 0);
        (var, Place { access: Access { var, stride: ty.lanes() as u16, offset: 0 }, index, element: None })
    }

    pub(super) fn workgroup_access(&mut self) {
        if !self.frame.scope.uniform || self.dice.chance(40) {
            return if self.may_have(Construct::Atomics) { self.workgroup_atomic() } else { self.expression() };
        }
        let ty = self.any_type();
        let (var, own) = self.shared_array(ty);
        // The second round must not see the values of the first, though its loads may be the same.
        let (place, flags) = self.array_place(var, ty, 85);
        for _ in 0..self.dice.pick(&[1, 1, 2]) {
            self.load_or_store(Op::Store, ty, own, Flags::empty());
            self.workgroup_barrier();
            self.load_or_store(Op::Load, ty, place, flags);
            self.workgroup_barrier();
        }
    }
}

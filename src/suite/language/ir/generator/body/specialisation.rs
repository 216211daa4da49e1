//! Specialisation constants, as values and as sizes. Cases run with their defaults.

use super::Body;
use crate::language::ir::generator::Construct;
use shadewright_recompiler::ir::{
    Access, Array, Flags, Op, Place, Scalar, Spec, SpecConstant, SpecOrigin, Stage, Type, VariableKind,
};

impl Body<'_> {
    pub(super) fn specialised_statement(&mut self) {
        if self.dice.chance(20) && self.may_have(Construct::LocalArrays) {
            return self.specialised_local();
        }
        // A constant of a type that is lowered cannot stay one.
        let host = self.host;
        let scalar = self.type_where(|scalar| host.has_arithmetic(scalar)).scalar();
        let mut spec = self.any_chosen(scalar);
        for _ in 0..self.dice.below(4) {
            spec = self.derived(spec);
        }
        let ty = Type::of(self.program.spec_constants[spec].scalar);
        let value = self.build().push(Op::Specialised, ty, spec.0.into(), &[]);
        self.keep(value);
    }

    fn chosen(&mut self, scalar: Scalar, default: u64) -> Spec {
        let (id, signed) = (self.program.spec_constants.len() as u32, scalar.is_int() && self.dice.chance(50));
        self.program.spec_constants.push(SpecConstant {
            scalar,
            default,
            origin: SpecOrigin::Chosen { id, signed, name: None },
        })
    }

    fn any_chosen(&mut self, scalar: Scalar) -> Spec {
        let default = self.dice.number(scalar) & scalar.mask();
        self.chosen(scalar, default)
    }

    /// By an operation that is defined for all operands.
    fn derived(&mut self, first: Spec) -> Spec {
        use Op::{And, IAdd, IEq, IMul, INeg, ISub, LAnd, LNe, LOr, Not, Or, SGe, Select, ULt, Xor};
        let scalar = self.program.spec_constants[first].scalar;
        let second = if self.dice.chance(50) {
            self.any_chosen(scalar)
        } else {
            self.program.spec_constants.fixed(scalar, self.dice.number(scalar) & scalar.mask())
        };
        let (op, result, operands) = match self.dice.below(6) {
            _ if scalar == Scalar::Bool => (self.dice.pick(&[LAnd, LOr, LNe]), scalar, vec![first, second]),
            choice if choice == 0 || scalar.is_float() => {
                (Select, scalar, vec![self.any_chosen(Scalar::Bool), first, second])
            }
            1 => (self.dice.pick(&[IEq, ULt, SGe]), Scalar::Bool, vec![first, second]),
            2 => (self.dice.pick(&[INeg, Not]), scalar, vec![first]),
            _ => (self.dice.pick(&[IAdd, ISub, IMul, And, Or, Xor]), scalar, vec![first, second]),
        };
        self.program.spec_constants.derived(op, result, &operands)
    }

    /// In `percent` of cases, a constant to take the place of a size.
    pub(super) fn perhaps_specialised(&mut self, size: u32, percent: u32) -> Option<Spec> {
        let is_wanted = self.may_have(Construct::SpecialisationConstants) && self.dice.chance(percent);
        is_wanted.then(|| self.chosen(Scalar::I32, size.into()))
    }

    pub(super) fn perhaps_specialise_workgroup(&mut self) {
        if self.program.stage == Stage::Compute {
            let sizes = self.program.modes.workgroup_size;
            self.program.modes.specialised_workgroup_size = sizes.map(|size| self.perhaps_specialised(size, 6));
        }
    }

    fn specialised_local(&mut self) {
        let (ty, length) = (Type::of(self.any_type().scalar()), self.dice.range(1..=5));
        let specialised_length = self.perhaps_specialised(length, 100);
        let array = Array { zeroed: true, specialised_length, ..Array::new(ty.scalar(), length) };
        let var = self.program.variables.declare(VariableKind::Local(array));
        for op in [Op::Store, Op::Store, Op::Load] {
            let index = self.fresh_below(1, length);
            let place = Place { access: Access { var, stride: 1, offset: 0 }, index, element: None };
            self.load_or_store(op, ty, place, Flags::UNCHECKED);
        }
    }
}

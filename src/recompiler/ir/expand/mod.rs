//! The definitions of the [composed](super::Traits::COMPOSED) operations, in terms of the others.
//!
//! A module has such an operation as one instruction wherever the host has it. The definition is for the other hosts,
//! for constant folding and for the interpreter, so a campaign holds it against what SPIR-V says of that instruction.

mod float_bits;
mod formulas;
mod integer_dot;
mod matrices;
mod subgroups;

pub(crate) use float_bits::frexp;
pub(crate) use subgroups::move_across;

use super::{Access, Builder, BuiltIn, Form, Mapping, Op, Place, Stage, Type, Value, Values, Variables};

/// The variables of a program, to which an expansion may add a built-in input.
pub(crate) struct BuiltIns<'a> {
    pub variables: &'a mut Variables,
    pub stage: Stage,
}

impl BuiltIns<'_> {
    fn load(&mut self, b: &mut Builder, builtin: BuiltIn) -> Value {
        b.load_at(builtin.row().ty, self.variables.builtin_input(builtin, self.stage), 0)
    }
}

/// Builds what a composed operation gives. It may split the block, and may build checked instructions.
pub(crate) fn expand(b: &mut Builder, builtins: &mut BuiltIns, value: Value) -> Value {
    let (inst, args) = (*b.func.inst(value), Values::from_slice(b.func.args(value)));
    match (inst.op.row().form, inst.op.row().spirv) {
        (Form::Reduction(_), _) => subgroups::reduce(b, builtins, inst.op, inst.scan(), args[0]),
        (_, Mapping::Subgroup(..)) => subgroups::expand(b, builtins, inst.op, &args),
        _ => expand_alone(b, value),
    }
}

/// As [`expand`], for any but a subgroup operation. It builds straight code.
pub(crate) fn expand_alone(b: &mut Builder, value: Value) -> Value {
    let (inst, args) = (*b.func.inst(value), Values::from_slice(b.func.args(value)));
    match (inst.op, inst.op.row().form) {
        (Op::LoadMatrix, _) => matrices::load(b, value),
        (Op::ArrayLength, _) => array_length(b, value),
        (Op::Concatenate, _) => {
            let lanes: Values = args.iter().flat_map(|&part| b.lanes(part)).collect();
            b.construct(&lanes)
        }
        (op, Form::Matrix) => matrices::expand(b, op, inst.imm, &args),
        (op, Form::IntegerDot { .. }) => integer_dot::expand(b, op, inst.ty.scalar(), &args),
        (op, _) => formulas::expand(b, op, &args).unwrap_or_else(|| unreachable!("{op} is not composed")),
    }
}

fn array_length(b: &mut Builder, value: Value) -> Value {
    let (place, stride) = (b.func.place(value).expect("an access"), b.func.args(value)[1]);
    let start = Place { access: Access::fixed(place.access.var, 0), ..place };
    let size = b.access(Op::BufferSize, Type::I32, start, &[]);
    // The bound range may end before the array starts.
    let end = b.op_const(Op::UMax, size, place.access.offset.into());
    let bytes = b.op_const(Op::ISub, end, place.access.offset.into());
    b.op(Op::UDiv, &[bytes, stride])
}

/// An index as plain arithmetic, if it is a `position`.
pub(crate) fn flat_index(b: &mut Builder, index: Value) -> Value {
    let (mut chain, mut outermost) = (Values::new(), index);
    while b.func.op(outermost) == Op::Position {
        chain.push(outermost);
        outermost = b.func.args(outermost)[0];
    }
    chain.into_iter().rfold(outermost, |outer, position| {
        let (factors, inner) = (b.func.inst(position).factors(), b.func.args(position)[1]);
        let terms = [b.op_const(Op::IMul, outer, factors[0].into()), b.op_const(Op::IMul, inner, factors[1].into())];
        b.op(Op::IAdd, &terms)
    })
}

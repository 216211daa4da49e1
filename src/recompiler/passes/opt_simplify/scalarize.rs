//! Splits vector operations, accesses and block parameters into one for each lane.
//!
//! Each vector that is left is a `construct`, or comes from an operation that works on whole vectors, such as an image
//! operation. A store of a whole vector to an output stays. Accesses must be unchecked, since a guard keeps a vector's
//! lanes together.

use crate::ir::{
    AccessForm, Builder, Form, Function, Inst, Lanes, Op, Rule, Type, Value, Values, Variables, each_lane,
};
use crate::passes::rewrite::{Action, Forwarding, prepend, unchecked_builder};

/// Leaves the uses of the old parameters to `forwarding`.
pub fn split_params(func: &mut Function, forwarding: &mut Forwarding) -> bool {
    let mut has_split = false;
    for block in func.blocks.handles().skip(1) {
        if func.blocks[block].params.iter().all(|&param| !func.ty(param).is_vector()) {
            continue;
        }
        has_split = true;
        let params = std::mem::take(&mut func.blocks[block].params);
        prepend(func, block, |b| {
            for param in params {
                let ty = b.ty(param);
                let lanes: Values = (0..ty.lanes()).map(|_| b.func.add_param(block, ty.element())).collect();
                forwarding.set(param, b.construct(&lanes));
            }
        });
    }
    if !has_split {
        return false;
    }
    for block in func.blocks.handles() {
        let mut terminator = std::mem::take(&mut func.blocks[block].terminator);
        let mut b = unchecked_builder(func, block);
        for edge in terminator.edges_mut() {
            edge.args = edge.args.iter().flat_map(|&arg| b.lanes(arg)).collect();
        }
        b.terminate(terminator);
    }
    true
}

/// For an instruction that takes or gives a vector.
#[inline(always)]
pub fn may_split(func: &Function, variables: &Variables, inst: &Inst) -> bool {
    match inst.op {
        // The rules for vectors see to these.
        Op::Construct | Op::Extract => false,
        // No pass looks through an output, and one store of a whole vector is a third of the words.
        Op::Store => {
            let lanes = func.ty(func.args_of(inst)[1]).lanes();
            variables[inst.access().var].kind.attribute().is_none_or(|output| output.shape.lanes != lanes)
        }
        _ => true,
    }
}

/// For an instruction that [`may_split`].
pub fn scalarize(b: &mut Builder, variables: &Variables, value: Value) -> Action {
    let inst = *b.func.inst(value);
    let Some(args) = Some(b.func.args_of(&inst)).filter(|args| args.len() <= 4) else { return Action::Keep };
    let args = each_lane(args.len() as u32, |nth| args[nth as usize]);
    let lanes: Values = match (inst.op, inst.op.row().form) {
        (Op::Insert, _) => {
            let mut lanes = b.lanes(args[0]);
            lanes[inst.imm as usize] = args[1];
            lanes
        }
        (Op::Swizzle, _) => {
            let first = b.ty(args[0]).lanes();
            let pick = |source| if source < first { (args[0], source) } else { (args[1], source - first) };
            each_lane(inst.ty.lanes(), |lane| {
                let (vector, lane) = pick(inst.swizzle_source(lane));
                b.extract(vector, lane)
            })
        }
        (Op::ExtractDynamic, _) => return Action::Replace(extract_dynamic(b, args[0], args[1])),
        (Op::InsertDynamic, _) => insert_dynamic(b, args[0], args[1], args[2]),
        (Op::Any, _) => return Action::Replace(reduce(b, Op::LOr, args[0])),
        (Op::All, _) => return Action::Replace(reduce(b, Op::LAnd, args[0])),
        (Op::FDot, _) => {
            let products = lanewise(b, Op::FMul, b.ty(args[0]), &args);
            let sum = products.into_iter().reduce(|sum, product| b.op(Op::FAdd, &[sum, product]));
            return sum.into();
        }
        (Op::Bitcast, _) if inst.ty.lanes() == b.ty(args[0]).lanes() => lanewise(b, inst.op, inst.ty, &args),
        (_, Form::Plain(signature)) if signature.lanes == Lanes::Any && signature.operands.contains(&Rule::T) => {
            lanewise(b, inst.op, inst.ty, &args)
        }
        (_, Form::Access(AccessForm::Load | AccessForm::Store)) => return split_access(b, variables, value),
        _ => return Action::Keep,
    };
    Action::Replace(b.construct(&lanes))
}

/// Scalar operands go to every lane.
fn lanewise(b: &mut Builder, op: Op, ty: Type, args: &[Value]) -> Values {
    each_lane(ty.lanes(), |lane| {
        let args = each_lane(args.len() as u32, |nth| b.extract(args[nth as usize], lane));
        b.push(op, ty.element(), 0, &args)
    })
}

fn reduce(b: &mut Builder, op: Op, vector: Value) -> Value {
    let lanes = b.lanes(vector);
    lanes[1..].iter().fold(lanes[0], |result, &lane| b.op(op, &[result, lane]))
}

fn extract_dynamic(b: &mut Builder, vector: Value, index: Value) -> Value {
    let last = b.ty(vector).lanes() - 1;
    (0..last).fold(b.extract(vector, last), |otherwise, lane| {
        let (chosen, value) = (b.op_const(Op::IEq, index, lane.into()), b.extract(vector, lane));
        b.select(chosen, value, otherwise)
    })
}

fn insert_dynamic(b: &mut Builder, vector: Value, new: Value, index: Value) -> Values {
    let last = b.ty(vector).lanes() - 1;
    let one_lane = |lane: u32| {
        let chosen = b.op_const(if lane == last { Op::UGe } else { Op::IEq }, index, lane.into());
        let old = b.extract(vector, lane);
        b.select(chosen, new, old)
    };
    (0..=last).map(one_lane).collect()
}

fn split_access(b: &mut Builder, variables: &Variables, value: Value) -> Action {
    let (ty, place) = (b.func.accessed_type(value), b.func.place(value).expect("an access"));
    let kind = &variables[place.access.var].kind;
    let size = kind.lane_size(ty.scalar());
    if b.func.op(value) == Op::Load {
        let lanes = each_lane(ty.lanes(), |lane| b.load(ty.element(), place.after(lane * size)));
        return Action::Replace(b.construct(&lanes));
    }
    for (lane, &data) in (0..).zip(&b.lanes(b.func.args(value)[1])) {
        b.store(place.after(lane * size), data);
    }
    Action::Remove
}

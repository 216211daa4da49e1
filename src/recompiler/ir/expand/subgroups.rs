//! Subgroup operations, from votes, the ballot, broadcasts and the shuffle of 32-bit values.

use super::BuiltIns;
use crate::ir::{Builder, BuiltIn, Edge, Flags, Merge, Op, Scalar, Scan, Type, Value, Values};

const MASK: Type = Type::new(Scalar::I32, 4);

pub(super) fn expand(b: &mut Builder, builtins: &mut BuiltIns, op: Op, args: &[Value]) -> Value {
    match (op, args) {
        (Op::AllEqual, &[value]) => all_equal(b, value),
        (Op::Elect, _) => {
            let lane = builtins.load(b, BuiltIn::SubgroupInvocationId);
            let first = b.op(Op::BroadcastFirst, &[lane]);
            b.op(Op::IEq, &[lane, first])
        }
        (Op::InverseBallot, &[mask]) => {
            let lane = builtins.load(b, BuiltIn::SubgroupInvocationId);
            has_bit(b, mask, lane)
        }
        (Op::BallotBit, &[mask, lane]) => has_bit(b, mask, lane),
        (Op::BallotCount, &[mask]) => count_bits(b, builtins, mask, Scan::All),
        (Op::BallotCountInclusive, &[mask]) => count_bits(b, builtins, mask, Scan::Inclusive),
        (Op::BallotCountExclusive, &[mask]) => count_bits(b, builtins, mask, Scan::Exclusive),
        (Op::BallotLsb | Op::BallotMsb, &[mask]) => {
            let mask = covered_bits(b, builtins, mask, Scan::All);
            let (find, choose) = if op == Op::BallotLsb { (Op::FindLsb, Op::UMin) } else { (Op::FindUMsb, Op::SMax) };
            // A word without bits gives all ones, which survives the `or` and loses the choice.
            let found = [b.op(find, &[mask]), first_bits(b)];
            let positions = b.op(Op::Or, &found);
            combine_lanes(b, choose, positions)
        }
        _ => read_lane(b, builtins, op, args),
    }
}

fn read_lane(b: &mut Builder, builtins: &mut BuiltIns, op: Op, args: &[Value]) -> Value {
    let lane = builtins.load(b, BuiltIn::SubgroupInvocationId);
    let source = match op {
        Op::ShuffleXor => b.op(Op::Xor, &[lane, args[1]]),
        Op::ShuffleUp => b.op(Op::ISub, &[lane, args[1]]),
        Op::ShuffleDown | Op::Rotate => b.op(Op::IAdd, &[lane, args[1]]),
        Op::QuadBroadcast => {
            let parts = [b.op_const(Op::And, lane, !3), b.op_const(Op::And, args[1], 3)];
            b.op(Op::Or, &parts)
        }
        Op::QuadSwapX => b.op_const(Op::Xor, lane, 1),
        Op::QuadSwapY => b.op_const(Op::Xor, lane, 2),
        _ => b.op_const(Op::Xor, lane, 3),
    };
    // The lanes at one end always look past the subgroup, and a checked shuffle wraps round.
    if matches!(op, Op::ShuffleUp | Op::ShuffleDown | Op::Rotate) {
        b.flags.remove(Flags::UNCHECKED);
    }
    move_across(b, Op::Shuffle, args[0], Some(source))
}

fn count_bits(b: &mut Builder, builtins: &mut BuiltIns, mask: Value, scan: Scan) -> Value {
    let mask = covered_bits(b, builtins, mask, scan);
    let counts = b.op(Op::BitCount, &[mask]);
    combine_lanes(b, Op::IAdd, counts)
}

/// The end of the lanes that a scan covers.
fn covered_lanes(b: &mut Builder, builtins: &mut BuiltIns, scan: Scan) -> Value {
    if matches!(scan, Scan::All | Scan::Cluster(_)) {
        return builtins.load(b, BuiltIn::SubgroupSize);
    }
    let lane = builtins.load(b, BuiltIn::SubgroupInvocationId);
    if scan == Scan::Inclusive { b.op_const(Op::IAdd, lane, 1) } else { lane }
}

/// The bits of a ballot that belong to the lanes that a scan covers.
fn covered_bits(b: &mut Builder, builtins: &mut BuiltIns, mask: Value, scan: Scan) -> Value {
    let end = covered_lanes(b, builtins, scan);
    let bounds = [b.splat(end, 4), first_bits(b)];
    let past = b.op(Op::ISub, &bounds);
    let counts = b.op_const(Op::SMax, past, 0);
    // A checked shift by 32 or more gives 0, so such a word keeps all its bits.
    b.flags.remove(Flags::UNCHECKED);
    let ones = b.constant(MASK, u64::MAX);
    let dropped = b.op(Op::Shl, &[ones, counts]);
    let kept = b.op(Op::Not, &[dropped]);
    b.op(Op::And, &[mask, kept])
}

/// A loop in which all active lanes visit each lane in turn.
pub(super) fn reduce(b: &mut Builder, builtins: &mut BuiltIns, op: Op, scan: Scan, value: Value) -> Value {
    let ty = b.ty(value);
    let (op, identity) = combination(op, ty.scalar());
    let end = covered_lanes(b, builtins, scan);
    let (size, lane) = (builtins.load(b, BuiltIn::SubgroupSize), builtins.load(b, BuiltIn::SubgroupInvocationId));
    let (body, exit) = (b.func.add_block(), b.func.add_block());
    let [no, yes] = [0, 1].map(|bits| b.constant(Type::BOOL, bits));
    let (active, start) = (b.op(Op::Ballot, &[yes]), [b.word(0), b.constant(ty, identity), no]);
    b.jump(body, &start);
    b.block = body;
    b.func.blocks[body].merge = Merge::Loop { exit, latch: None };
    let [visited, so_far, has_term] = [Type::I32, ty, Type::BOOL].map(|ty| b.func.add_param(body, ty));
    let is_active = has_bit(b, active, visited);
    let source = b.select(is_active, visited, lane);
    let term = move_across(b, Op::Shuffle, value, Some(source));
    let is_covered = match scan {
        Scan::Cluster(size) => {
            let differing = b.op(Op::Xor, &[visited, lane]);
            b.op_const(Op::ULt, differing, size.into())
        }
        _ => b.op(Op::ULt, &[visited, end]),
    };
    let counts = b.op(Op::LAnd, &[is_active, is_covered]);
    // The first term is taken as it is: no identity of floats leaves NaNs and zeros of both signs alone.
    let (follows, combined) = (b.splat(has_term, ty.lanes()), b.op(op, &[so_far, term]));
    let (updated, each_counts) = (b.select(follows, combined, term), b.splat(counts, ty.lanes()));
    let result = b.select(each_counts, updated, so_far);
    let (next, has_term) = (b.op_const(Op::IAdd, visited, 1), b.op(Op::LOr, &[has_term, counts]));
    let goes_on = b.op(Op::ULt, &[next, size]);
    b.branch(goes_on, Edge::new(body, &[next, result, has_term]), exit);
    b.block = exit;
    result
}

/// The operation of a reduction of `scalar`s, and the bits of what it makes of no terms.
fn combination(reduction: Op, scalar: Scalar) -> (Op, u64) {
    match reduction {
        Op::ReduceIAdd => (Op::IAdd, 0),
        Op::ReduceIMul => (Op::IMul, 1),
        Op::ReduceUMin => (Op::UMin, u64::MAX),
        Op::ReduceUMax => (Op::UMax, 0),
        Op::ReduceSMin => (Op::SMin, scalar.sign_bit() - 1),
        Op::ReduceSMax => (Op::SMax, scalar.sign_bit()),
        Op::ReduceAnd => (Op::And, u64::MAX),
        Op::ReduceOr => (Op::Or, 0),
        Op::ReduceXor => (Op::Xor, 0),
        Op::ReduceFAdd => (Op::FAdd, 0),
        Op::ReduceFMul => (Op::FMul, scalar.float_bits(1.0)),
        Op::ReduceFMin => (Op::NMin, scalar.float_bits(f64::INFINITY)),
        Op::ReduceFMax => (Op::NMax, scalar.float_bits(f64::NEG_INFINITY)),
        Op::ReduceLAnd => (Op::LAnd, 1),
        Op::ReduceLOr => (Op::LOr, 0),
        _ => (Op::LNe, 0),
    }
}

/// The position of the first bit of each word of a ballot.
fn first_bits(b: &mut Builder) -> Value {
    b.func.constant_of_lanes(MASK, &[0, 32, 64, 96])
}

fn has_bit(b: &mut Builder, mask: Value, lane: Value) -> Value {
    let (word, bit) = (b.op_const(Op::UShr, lane, 5), b.op_const(Op::And, lane, 31));
    let word = b.op(Op::ExtractDynamic, &[mask, word]);
    let shifted = b.op(Op::UShr, &[word, bit]);
    let lowest = b.op_const(Op::And, shifted, 1);
    b.op_const(Op::INe, lowest, 0)
}

fn combine_lanes(b: &mut Builder, op: Op, vector: Value) -> Value {
    let lanes = b.lanes(vector);
    lanes[1..].iter().fold(lanes[0], |so_far, &lane| b.op(op, &[so_far, lane]))
}

/// Moves a value of any type between invocations, as 32-bit lanes.
pub(crate) fn move_across(b: &mut Builder, op: Op, value: Value, source: Option<Value>) -> Value {
    let ty = b.ty(value);
    let carry = |b: &mut Builder, words: Value| b.op(op, &std::iter::once(words).chain(source).collect::<Values>());
    match ty.scalar() {
        Scalar::I32 | Scalar::F32 => carry(b, value),
        Scalar::Bool => {
            let [one, zero] = [1, 0].map(|bits| b.constant(ty.with_scalar(Scalar::I32), bits));
            let words = b.select(value, one, zero);
            let moved = carry(b, words);
            b.op(Op::INe, &[moved, zero])
        }
        Scalar::I8 | Scalar::I16 | Scalar::F16 => {
            let bits = b.bitcast(ty.with_scalar(ty.scalar().as_int()), value);
            let words = b.resize(bits, Scalar::I32, false);
            let moved = carry(b, words);
            let bits = b.resize(moved, ty.scalar().as_int(), false);
            b.bitcast(ty, bits)
        }
        Scalar::I64 | Scalar::F64 => {
            let mut lanes = b.lanes(value);
            for lane in &mut lanes {
                let halves = b.bitcast(Type::new(Scalar::I32, 2), *lane);
                let moved = carry(b, halves);
                *lane = b.bitcast(ty.element(), moved);
            }
            b.construct(&lanes)
        }
    }
}

fn all_equal(b: &mut Builder, value: Value) -> Value {
    let compare = match b.ty(value) {
        Type::BOOL => return b.op(Op::VoteEqual, &[value]),
        ty if ty.scalar().is_int() => Op::IEq,
        ty if ty.scalar().is_float() => Op::FOrdEq,
        _ => Op::LEq,
    };
    let first = move_across(b, Op::BroadcastFirst, value, None);
    let equal = b.op(compare, &[value, first]);
    let equal = if b.ty(value).is_vector() { b.op(Op::All, &[equal]) } else { equal };
    b.op(Op::VoteAll, &[equal])
}

//! Rules for building vectors, taking them apart and casting bits.
//!
//! Each lane is traced to where it was computed. The vector is then built from there, if one instruction can do that.

use super::{Rewrite, Simpler, operand_of};
use crate::ir::{Builder, Function, Inst, Op, Type, Value, Values, each_lane};

/// How far a lane is traced. The vectors on its way have been rebuilt already, so chains are short.
const MAX_STEPS: usize = 8;

/// A scalar, or a lane of a vector that is not made of parts.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lane {
    Scalar(Value),
    Of(Value, u32),
}

#[inline]
pub fn is_made_of_parts(op: Op) -> bool {
    matches!(op, Op::Const | Op::Construct | Op::Concatenate | Op::Insert | Op::Swizzle)
}

pub fn simplify(b: &mut Builder, value: Value) -> Simpler {
    let (inst, first) = (*b.func.inst(value), b.func.args(value)[0]);
    match inst.op {
        Op::Extract => match trace(b.func, first, inst.imm as u32) {
            Lane::Scalar(scalar) => Some((Rewrite::VectorExtract, scalar)),
            Lane::Of(vector, lane) => (vector != first).then(|| (Rewrite::VectorExtract, b.extract(vector, lane))),
        },
        Op::Bitcast => operand_of(b.func, Op::Bitcast, first)
            .map(|source| (Rewrite::VectorBitcastTwice, b.bitcast(inst.ty, source))),
        _ => rebuild(b, value),
    }
}

/// A dynamic lane that has become a constant.
pub fn known_lane(b: &mut Builder, value: Value) -> Simpler {
    let args = Values::from_slice(b.func.args(value));
    let lane = b.func.bits(args[args.len() - 1]).filter(|&lane| lane < b.ty(args[0]).lanes().into())?;
    let op = if args.len() == 2 { Op::Extract } else { Op::Insert };
    Some((Rewrite::VectorKnownLane, b.push(op, b.ty(value), lane, &args[..args.len() - 1])))
}

fn trace(func: &Function, mut value: Value, mut lane: u32) -> Lane {
    for _ in 0..MAX_STEPS {
        let inst = func.inst(value);
        let args = func.args_of(inst);
        (value, lane) = match inst.op {
            Op::Extract => (args[0], inst.imm as u32),
            _ if !inst.ty.is_vector() => break,
            Op::Const | Op::Construct => (args[lane as usize], 0),
            Op::Insert if inst.imm == u64::from(lane) => (args[1], 0),
            Op::Insert => (args[0], lane),
            Op::Swizzle => lane_among(func, args, inst.swizzle_source(lane)),
            Op::Concatenate => lane_among(func, args, lane),
            _ => break,
        };
    }
    if func.ty(value).is_vector() { Lane::Of(value, lane) } else { Lane::Scalar(value) }
}

/// The part that holds a lane, counted through all of them, and its own lane.
fn lane_among(func: &Function, parts: &[Value], mut lane: u32) -> (Value, u32) {
    for &part in parts {
        match lane.checked_sub(func.ty(part).lanes()) {
            Some(rest) => lane = rest,
            None => return (part, lane),
        }
    }
    unreachable!("the parts have the lane")
}

fn rebuild(b: &mut Builder, value: Value) -> Simpler {
    let ty = b.ty(value);
    let mut lanes = [Lane::Scalar(value); 4];
    let lanes = &mut lanes[..ty.lanes() as usize];
    (0..).zip(&mut *lanes).for_each(|(nth, lane)| *lane = trace(b.func, value, nth));
    let (op, imm, args) = match whole_parts(b.func, lanes) {
        Some(parts) if parts.len() == 1 => return Some((Rewrite::VectorRebuilt, parts[0])),
        Some(parts) if parts.iter().all(|&part| b.func.is_constant(part)) => {
            return Some((Rewrite::FoldConstants, b.construct(&parts)));
        }
        Some(parts) => (if parts.len() == lanes.len() { Op::Construct } else { Op::Concatenate }, 0, parts),
        None => as_insert(b.func, ty, lanes).or_else(|| as_swizzle(b, ty, lanes))?,
    };
    let is_new = (op, imm, &args[..]) != (b.func.op(value), b.func.inst(value).imm, b.func.args(value));
    is_new.then(|| (Rewrite::VectorFromSources, b.push(op, ty, imm, &args)))
}

/// The scalars and whole vectors that the lanes are, in order.
fn whole_parts(func: &Function, mut lanes: &[Lane]) -> Option<Values> {
    let mut parts = Values::new();
    while let Some(&first) = lanes.first() {
        let (Lane::Scalar(part) | Lane::Of(part, _)) = first;
        let own = lanes.split_off(..func.ty(part).lanes() as usize)?;
        if own.len() > 1 && !(0..).zip(own).all(|(nth, &lane)| lane == Lane::Of(part, nth)) {
            return None;
        }
        parts.push(part);
    }
    Some(parts)
}

fn as_insert(func: &Function, ty: Type, lanes: &[Lane]) -> Option<(Op, u64, Values)> {
    let position = lanes.iter().position(|lane| matches!(lane, Lane::Scalar(_)))?;
    let (Lane::Scalar(scalar), Lane::Of(vector, _)) = (lanes[position], lanes[usize::from(position == 0)]) else {
        return None;
    };
    let is_in_place = |(nth, &lane): (usize, &Lane)| nth == position || lane == Lane::Of(vector, nth as u32);
    let fits = func.ty(vector) == ty && lanes.iter().enumerate().all(is_in_place);
    fits.then(|| (Op::Insert, position as u64, Values::from_slice(&[vector, scalar])))
}

/// From two vectors, or from one and constants.
fn as_swizzle(b: &mut Builder, ty: Type, lanes: &[Lane]) -> Option<(Op, u64, Values)> {
    let first = lanes.iter().find_map(|&lane| if let Lane::Of(vector, _) = lane { Some(vector) } else { None })?;
    let (first_lanes, mut second, mut has_constants) = (b.ty(first).lanes(), None, false);
    let mut sources = [0; 4];
    for (nth, &lane) in (0..).zip(lanes) {
        sources[nth as usize] = match lane {
            Lane::Of(vector, lane) if vector == first => lane,
            Lane::Of(vector, lane) if *second.get_or_insert(vector) == vector => first_lanes + lane,
            Lane::Scalar(scalar) if b.func.is_constant(scalar) => {
                has_constants = true;
                first_lanes + nth
            }
            _ => return None,
        };
    }
    let second = match (second, has_constants) {
        (Some(_), true) => return None,
        (None, true) => {
            let zero = b.constant(ty.element(), 0);
            let constant = |nth: u32| if let Lane::Scalar(scalar) = lanes[nth as usize] { scalar } else { zero };
            b.construct(&each_lane(ty.lanes(), constant))
        }
        (second, false) => second.unwrap_or(first),
    };
    Some((Op::Swizzle, Inst::swizzle_imm(&sources[..lanes.len()]), Values::from_slice(&[first, second])))
}

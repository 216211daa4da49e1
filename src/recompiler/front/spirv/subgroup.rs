//! Subgroup operations, from the IR's votes, ballot, broadcasts and shuffle.

use super::error::{Result, ensure, malformed, unsupported};
use super::reader::Instruction;
use super::translator::Translator;
use crate::ir::{Builder, BuiltIn, Edge, Flags, Merge, Op, Scalar, Type, Value, Values};
use spirv::{GroupOperation, Op as Spv};

const MASK: Type = Type::new(Scalar::I32, 4);

fn is_core(op: Spv) -> bool {
    (Spv::GroupNonUniformElect as u32..=Spv::GroupNonUniformQuadSwap as u32).contains(&(op as u32))
}

pub(super) fn is_subgroup_instruction(op: Spv) -> bool {
    is_core(op)
        || matches!(
            op,
            Spv::SubgroupBallotKHR
                | Spv::SubgroupFirstInvocationKHR
                | Spv::SubgroupAllKHR
                | Spv::SubgroupAnyKHR
                | Spv::SubgroupAllEqualKHR
                | Spv::SubgroupReadInvocationKHR
        )
}

impl Translator<'_> {
    pub fn subgroup_instruction(&mut self, inst: &Instruction) -> Result<()> {
        let ids = inst.rest(2 + usize::from(is_core(inst.op)));
        if is_core(inst.op) {
            let scope = self.constant_word(inst.word(2)?)?;
            ensure!(scope == spirv::Scope::Subgroup as u32, "the scope is not the subgroup");
        }
        let ty = self.result_type(inst)?;
        let value = match (inst.op, ids) {
            (Spv::GroupNonUniformAll | Spv::SubgroupAllKHR, _) => self.apply(Op::VoteAll, ty, ids)?,
            (Spv::GroupNonUniformAny | Spv::SubgroupAnyKHR, _) => self.apply(Op::VoteAny, ty, ids)?,
            (Spv::GroupNonUniformBallot | Spv::SubgroupBallotKHR, _) => self.apply(Op::Ballot, ty, ids)?,
            (Spv::GroupNonUniformAllEqual | Spv::SubgroupAllEqualKHR, &[id]) => {
                let value = self.value(id)?;
                all_equal(&mut self.builder(), value)
            }
            (Spv::GroupNonUniformElect, []) => {
                let lane = self.load_builtin(BuiltIn::SubgroupInvocationId)?;
                let mut b = self.builder();
                let first = b.op(Op::BroadcastFirst, &[lane]);
                b.op(Op::IEq, &[lane, first])
            }
            (Spv::GroupNonUniformBroadcastFirst | Spv::SubgroupFirstInvocationKHR, &[id]) => {
                let value = self.value(id)?;
                move_across(&mut self.builder(), Op::BroadcastFirst, value, None)
            }
            (
                Spv::GroupNonUniformInverseBallot
                | Spv::GroupNonUniformBallotBitExtract
                | Spv::GroupNonUniformBallotBitCount
                | Spv::GroupNonUniformBallotFindLSB
                | Spv::GroupNonUniformBallotFindMSB,
                _,
            ) => self.read_ballot(inst.op, ty, ids)?,
            (op, _) => match (reduction(op, ty.scalar()), ids) {
                (Some(combine), &[operation, value, ref cluster @ ..]) => {
                    let value = self.value_of_type(value, ty)?;
                    self.reduce(combine, operation, value, cluster)?
                }
                (None, &[value, operand]) => self.read_lane(op, value, operand)?,
                _ => return Err(malformed!("Op{op:?} does not take these operands")),
            },
        };
        self.finish(inst, &[value])
    }

    fn read_lane(&mut self, op: Spv, value: u32, operand: u32) -> Result<Value> {
        let (value, operand) = (self.value(value)?, self.index(operand)?);
        let direct = match op {
            Spv::GroupNonUniformBroadcast | Spv::SubgroupReadInvocationKHR => Some(Op::Broadcast),
            Spv::GroupNonUniformShuffle => Some(Op::Shuffle),
            _ => None,
        };
        if let Some(direct) = direct {
            return Ok(move_across(&mut self.builder(), direct, value, Some(operand)));
        }
        let lane = self.load_builtin(BuiltIn::SubgroupInvocationId)?;
        let b = &mut self.builder();
        let source = match op {
            Spv::GroupNonUniformShuffleXor => b.op(Op::Xor, &[lane, operand]),
            Spv::GroupNonUniformShuffleUp => b.op(Op::ISub, &[lane, operand]),
            Spv::GroupNonUniformShuffleDown => b.op(Op::IAdd, &[lane, operand]),
            Spv::GroupNonUniformQuadBroadcast => {
                let quad = b.op_const(Op::And, lane, !3);
                b.op(Op::Or, &[quad, operand])
            }
            Spv::GroupNonUniformQuadSwap => {
                let flipped_bits = b.op_const(Op::IAdd, operand, 1);
                b.op(Op::Xor, &[lane, flipped_bits])
            }
            _ => return Err(malformed!("Op{op:?} does not take these operands")),
        };
        // The lanes at one end always look past the subgroup, and only their own results are undefined.
        if matches!(op, Spv::GroupNonUniformShuffleUp | Spv::GroupNonUniformShuffleDown) {
            b.flags.remove(Flags::UNCHECKED);
        }
        Ok(move_across(b, Op::Shuffle, value, Some(source)))
    }

    fn read_ballot(&mut self, op: Spv, result: Type, ids: &[u32]) -> Result<Value> {
        let number = match (op, ids) {
            (Spv::GroupNonUniformInverseBallot, &[mask]) => {
                let (mask, lane) = (self.value_of_type(mask, MASK)?, self.load_builtin(BuiltIn::SubgroupInvocationId)?);
                return Ok(has_bit(&mut self.builder(), mask, lane));
            }
            (Spv::GroupNonUniformBallotBitExtract, &[mask, lane]) => {
                let (mask, lane) = (self.value_of_type(mask, MASK)?, self.index(lane)?);
                return Ok(has_bit(&mut self.builder(), mask, lane));
            }
            (Spv::GroupNonUniformBallotBitCount, &[operation, mask]) => {
                let mask = self.counted_bits(mask, group_operation(operation)?)?;
                let b = &mut self.builder();
                let counts = b.op(Op::BitCount, &[mask]);
                combine_lanes(b, Op::IAdd, counts)
            }
            (Spv::GroupNonUniformBallotFindLSB | Spv::GroupNonUniformBallotFindMSB, &[mask]) => {
                let mask = self.counted_bits(mask, GroupOperation::Reduce)?;
                let is_lowest = op == Spv::GroupNonUniformBallotFindLSB;
                let (find, choose) = if is_lowest { (Op::FindLsb, Op::UMin) } else { (Op::FindUMsb, Op::SMax) };
                let b = &mut self.builder();
                // A word without bits gives all ones, which survives the `or` and loses the choice.
                let found = [b.op(find, &[mask]), first_bits(b)];
                let positions = b.op(Op::Or, &found);
                combine_lanes(b, choose, positions)
            }
            _ => return Err(malformed!("Op{op:?} does not take these operands")),
        };
        ensure!(result.scalar().is_int(), "Op{op:?} does not give {result}");
        Ok(self.resize(number, result.scalar(), false))
    }

    /// The end of the lanes that an operation covers.
    fn covered_lanes(&mut self, operation: GroupOperation) -> Result<Value> {
        if matches!(operation, GroupOperation::Reduce | GroupOperation::ClusteredReduce) {
            return self.load_builtin(BuiltIn::SubgroupSize);
        }
        let lane = self.load_builtin(BuiltIn::SubgroupInvocationId)?;
        Ok(if operation == GroupOperation::InclusiveScan { self.builder().op_const(Op::IAdd, lane, 1) } else { lane })
    }

    /// The bits of the ballot `id` that belong to the lanes that an operation covers.
    fn counted_bits(&mut self, id: u32, operation: GroupOperation) -> Result<Value> {
        let (mask, end) = (self.value_of_type(id, MASK)?, self.covered_lanes(operation)?);
        let b = &mut self.builder();
        let bounds = [b.splat(end, 4), first_bits(b)];
        let past = b.op(Op::ISub, &bounds);
        let counts = b.op_const(Op::SMax, past, 0);
        // A checked shift by 32 or more gives 0, so such a word keeps all its bits.
        b.flags.remove(Flags::UNCHECKED);
        let ones = b.constant(MASK, u64::MAX);
        let dropped = b.op(Op::Shl, &[ones, counts]);
        let kept = b.op(Op::Not, &[dropped]);
        Ok(b.op(Op::And, &[mask, kept]))
    }

    /// A reduction or scan, as a loop in which all active lanes visit each lane in turn.
    fn reduce(&mut self, (op, identity): (Op, u64), operation: u32, value: Value, cluster: &[u32]) -> Result<Value> {
        let (operation, ty) = (group_operation(operation)?, self.ty(value));
        let cluster = match (operation, cluster) {
            (GroupOperation::ClusteredReduce, &[size]) => Some(self.constant_word(size)?),
            (GroupOperation::ClusteredReduce, _) => return Err(malformed!("a clustered reduction has no size")),
            _ => None,
        };
        let end = self.covered_lanes(operation)?;
        let (size, lane) =
            (self.load_builtin(BuiltIn::SubgroupSize)?, self.load_builtin(BuiltIn::SubgroupInvocationId)?);
        let b = &mut self.builder();
        let (body, exit) = (b.func.add_block(), b.func.add_block());
        let everyone = b.constant(Type::BOOL, 1);
        let (active, start) = (b.op(Op::Ballot, &[everyone]), [b.word(0), b.constant(ty, identity)]);
        b.jump(body, &start);
        b.block = body;
        b.func.blocks[body].merge = Merge::Loop { exit, latch: None };
        let (visited, so_far) = (b.func.add_param(body, Type::I32), b.func.add_param(body, ty));
        let is_active = has_bit(b, active, visited);
        let source = b.select(is_active, visited, lane);
        let term = move_across(b, Op::Shuffle, value, Some(source));
        let is_covered = match cluster {
            Some(cluster) => {
                let differing = b.op(Op::Xor, &[visited, lane]);
                b.op_const(Op::ULt, differing, cluster.into())
            }
            None => b.op(Op::ULt, &[visited, end]),
        };
        let counts = b.op(Op::LAnd, &[is_active, is_covered]);
        let (counts, combined) = (b.splat(counts, ty.lanes()), b.op(op, &[so_far, term]));
        let (next, result) = (b.op_const(Op::IAdd, visited, 1), b.select(counts, combined, so_far));
        let goes_on = b.op(Op::ULt, &[next, size]);
        b.branch(goes_on, Edge::new(body, &[next, result]), exit);
        self.block = exit;
        Ok(result)
    }
}

fn group_operation(code: u32) -> Result<GroupOperation> {
    match GroupOperation::from_u32(code) {
        Some(operation) if code <= GroupOperation::ClusteredReduce as u32 => Ok(operation),
        Some(operation) => Err(unsupported!("group operation {operation:?}")),
        None => Err(malformed!("{code} is no group operation")),
    }
}

/// The operation of an arithmetic instruction on `scalar`s, and the bits of its identity.
fn reduction(op: Spv, scalar: Scalar) -> Option<(Op, u64)> {
    Some(match op {
        Spv::GroupNonUniformIAdd if scalar.is_int() => (Op::IAdd, 0),
        Spv::GroupNonUniformIMul if scalar.is_int() => (Op::IMul, 1),
        Spv::GroupNonUniformUMin if scalar.is_int() => (Op::UMin, u64::MAX),
        Spv::GroupNonUniformUMax if scalar.is_int() => (Op::UMax, 0),
        Spv::GroupNonUniformSMin if scalar.is_int() => (Op::SMin, scalar.sign_bit() - 1),
        Spv::GroupNonUniformSMax if scalar.is_int() => (Op::SMax, scalar.sign_bit()),
        Spv::GroupNonUniformBitwiseAnd if scalar.is_int() => (Op::And, u64::MAX),
        Spv::GroupNonUniformBitwiseOr if scalar.is_int() => (Op::Or, 0),
        Spv::GroupNonUniformBitwiseXor if scalar.is_int() => (Op::Xor, 0),
        Spv::GroupNonUniformFAdd if scalar.is_float() => (Op::FAdd, 0),
        Spv::GroupNonUniformFMul if scalar.is_float() => (Op::FMul, scalar.float_bits(1.0)),
        Spv::GroupNonUniformFMin if scalar.is_float() => (Op::NMin, scalar.float_bits(f64::INFINITY)),
        Spv::GroupNonUniformFMax if scalar.is_float() => (Op::NMax, scalar.float_bits(f64::NEG_INFINITY)),
        Spv::GroupNonUniformLogicalAnd if scalar == Scalar::Bool => (Op::LAnd, 1),
        Spv::GroupNonUniformLogicalOr if scalar == Scalar::Bool => (Op::LOr, 0),
        Spv::GroupNonUniformLogicalXor if scalar == Scalar::Bool => (Op::LNe, 0),
        _ => return None,
    })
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
fn move_across(b: &mut Builder, op: Op, value: Value, source: Option<Value>) -> Value {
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

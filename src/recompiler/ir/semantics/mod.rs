//! The result of one operation on known operands, for constant folding and for the interpreter.
//!
//! docs/ir.md defines these results. Bits are always zero-extended, and a computed NaN is the `canonical_nan`.

mod float;
mod integer;
#[cfg(test)]
mod tests;

#[cfg(any(test, feature = "internals"))]
pub use float::canonical_nan;
#[cfg(feature = "internals")]
pub use float::is_nan;

use super::{Form, Inst, Op, Scalar, Traits, Type};

/// The bits of each lane, zero-extended; lanes past the type's are zero.
pub type LaneBits = [u64; 4];

/// One lane of each operand of an operation; those that it lacks are ignored.
pub type LaneOperands = [u64; 4];

/// The total result of `inst`, with denormals kept and rounding to nearest. The unchecked flag is ignored.
///
/// `None` for an operation that depends on more than its operands: memory, calls and convergent operations.
/// Likewise for a composed one, which has only its expansion.
pub fn evaluate(inst: &Inst, operands: &[(Type, LaneBits)]) -> Option<LaneBits> {
    if !is_pure(inst.op) {
        return None;
    }
    let ty = |nth: usize| operands[nth].0;
    let bits = |nth: usize| operands[nth].1;
    let lanes = |nth: usize| bits(nth).into_iter().take(ty(nth).lanes() as usize);
    let chosen_lane = |nth: usize| bits(nth)[0].min(u64::from(ty(0).lanes()) - 1) as usize;
    let each = |lane: &dyn Fn(usize) -> u64| {
        std::array::from_fn(|index| if index < inst.ty.lanes() as usize { lane(index) } else { 0 })
    };
    let replace = |target: usize| each(&|lane| if lane == target { bits(1)[0] } else { bits(0)[lane] });
    Some(match inst.op {
        Op::Const if operands.is_empty() => [inst.imm, 0, 0, 0],
        Op::Const | Op::Construct => each(&|lane| bits(lane)[0]),
        Op::Extract => each(&|_| bits(0)[inst.imm as usize]),
        Op::ExtractDynamic => each(&|_| bits(0)[chosen_lane(1)]),
        Op::Insert => replace(inst.imm as usize),
        Op::InsertDynamic => replace(chosen_lane(2)),
        Op::Swizzle => each(&|lane| {
            let source = inst.swizzle_source(lane as u32) as usize;
            source.checked_sub(ty(0).lanes() as usize).map_or_else(|| bits(0)[source], |source| bits(1)[source])
        }),
        Op::Any => each(&|_| lanes(0).any(|lane| lane != 0).into()),
        Op::All => each(&|_| lanes(0).all(|lane| lane != 0).into()),
        Op::FDot => each(&|_| float::dot(ty(0).scalar(), lanes(0).zip(lanes(1)))),
        Op::Bitcast => bitcast(ty(0), bits(0), inst.ty),
        Op::PackHalf => {
            let half = |lane: usize| float::convert(Scalar::F32, Scalar::F16, bits(0)[lane]);
            each(&|_| half(0) | half(1) << 16)
        }
        Op::UnpackHalf => each(&|lane| float::convert(Scalar::F16, Scalar::F32, bits(0)[0] >> (16 * lane) & 0xffff)),
        op => {
            let operation = LaneOperation { op, from: ty(0).scalar(), to: inst.ty.scalar() };
            each(&|lane| operation.evaluate(lane_operands(operands, lane)))
        }
    })
}

/// Whether the result of `op` depends on its operands and immediate alone.
fn is_pure(op: Op) -> bool {
    let form_is_pure = matches!(
        op.row().form,
        Form::Plain(_)
            | Form::Constant
            | Form::Construct
            | Form::Extract
            | Form::Insert
            | Form::Swizzle
            | Form::Bitcast
    );
    form_is_pure
        && !op.is(Traits::READS | Traits::EFFECT | Traits::CONVERGENT | Traits::COMPOSED)
        && op != Op::IsResident
}

/// A pure operation that works lane by lane, on one lane.
#[derive(Clone, Copy, Debug)]
pub struct LaneOperation {
    pub op: Op,
    /// The scalar of the first operand.
    pub from: Scalar,
    /// The scalar of the result.
    pub to: Scalar,
}

impl LaneOperation {
    /// As [`evaluate`]. Panics if `op` does not work lane by lane on `from`.
    #[inline]
    pub fn evaluate(self, operands: LaneOperands) -> u64 {
        if self.from.is_float() { float::evaluate(self, operands) } else { integer::evaluate(self, operands) }
    }

    /// Whether SPIR-V defines the result for these operands, so that the operation needs no guard.
    #[cfg(any(test, feature = "internals"))]
    #[inline]
    pub fn is_defined(self, operands: LaneOperands) -> bool {
        if self.from.is_float() { float::is_defined(self, operands) } else { integer::is_defined(self, operands) }
    }
}

/// A scalar operand, such as a bit field's offset, serves every lane.
fn lane_operands(operands: &[(Type, LaneBits)], lane: usize) -> LaneOperands {
    std::array::from_fn(|nth| operands.get(nth).map_or(0, |(ty, bits)| bits[if ty.is_vector() { lane } else { 0 }]))
}

fn bitcast(from: Type, bits: LaneBits, to: Type) -> LaneBits {
    let (from_size, to_size) = (from.scalar().bytes() as usize, to.scalar().bytes() as usize);
    let mut result = [0; 4];
    for position in 0..from_size * from.lanes() as usize {
        let byte = bits[position / from_size] >> (position % from_size * 8) & 0xff;
        result[position / to_size] |= byte << (position % to_size * 8);
    }
    result
}

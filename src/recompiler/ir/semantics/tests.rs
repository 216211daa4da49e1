use super::*;
use crate::ir::Scalar::{Bool, F16, F32, F64, I8, I16, I32, I64};
use crate::ir::{Flags, Function, Rule};

const DEFINED: bool = true;
const GUARDED: bool = false;
const NAN: u64 = canonical_nan(F32);
const ONES: u64 = 0xffff_ffff;

fn single(value: f32) -> u64 {
    value.to_bits().into()
}

fn inst(op: Op, ty: Type, imm: u64) -> Inst {
    let mut func = Function::new(Type::VOID);
    let value = func.create(op, ty, Flags::empty(), imm, &[]);
    *func.inst(value)
}

fn operand(scalar: Scalar, lanes: &[u64]) -> (Type, LaneBits) {
    (Type::new(scalar, lanes.len() as u32), std::array::from_fn(|lane| lanes.get(lane).copied().unwrap_or(0)))
}

/// Whether SPIR-V defines every lane of the result for these operands, so that `inst` needs no guard.
///
/// False for a partial operation that [`evaluate`] does not cover, since its operands alone cannot tell.
fn is_defined(inst: &Inst, operands: &[(Type, LaneBits)]) -> bool {
    match inst.op {
        op if !op.is(Traits::PARTIAL) => true,
        op if !is_pure(op) => false,
        Op::ExtractDynamic => operands[1].1[0] < operands[0].0.lanes().into(),
        Op::InsertDynamic => operands[2].1[0] < operands[0].0.lanes().into(),
        op => {
            let operation = LaneOperation { op, from: operands[0].0.scalar(), to: inst.ty.scalar() };
            (0..inst.ty.lanes() as usize).all(|lane| operation.is_defined(lane_operands(operands, lane)))
        }
    }
}

/// The operation, its first operand's scalar, the operands, the result and whether SPIR-V defines it.
type Case<'a> = (Op, Scalar, &'a [u64], Scalar, u64, bool);

fn check(cases: &[Case<'_>]) {
    for &(op, from, operands, to, result, defined) in cases {
        let operands: Vec<_> = operands.iter().map(|&bits| operand(from, &[bits])).collect();
        let inst = inst(op, Type::of(to), 0);
        assert_eq!(evaluate(&inst, &operands), Some([result, 0, 0, 0]), "{op} {operands:x?}");
        assert_eq!(is_defined(&inst, &operands), defined, "{op} {operands:x?}");
    }
}

#[test]
fn integer_boundaries() {
    check(&[
        (Op::UDiv, I8, &[7, 0], I8, 0xff, GUARDED),
        (Op::SDiv, I32, &[7, 0], I32, ONES, GUARDED),
        (Op::SDiv, I8, &[0x80, 0xff], I8, 0x80, GUARDED),
        (Op::SDiv, I64, &[1 << 63, u64::MAX], I64, 1 << 63, GUARDED),
        (Op::SDiv, I8, &[0xf9, 2], I8, 0xfd, DEFINED),
        (Op::URem, I16, &[7, 0], I16, 7, GUARDED),
        (Op::SRem, I8, &[0xf9, 3], I8, 0xff, GUARDED),
        (Op::SRem, I64, &[1 << 63, u64::MAX], I64, 0, GUARDED),
        (Op::SMod, I8, &[0xf9, 3], I8, 2, GUARDED),
        (Op::SMod, I8, &[7, 0xfd], I8, 0xfe, GUARDED),
        (Op::SMod, I8, &[6, 0xfd], I8, 0, GUARDED),
        (Op::SMod, I8, &[7, 3], I8, 1, DEFINED),
        (Op::IAbs, I8, &[0x80], I8, 0x80, DEFINED),
        (Op::UAddCarry, I8, &[0xff, 1], I8, 1, DEFINED),
        (Op::UAddCarry, I64, &[u64::MAX, 0], I64, 0, DEFINED),
        (Op::USubBorrow, I16, &[0, 1], I16, 1, DEFINED),
        (Op::UMulHigh, I64, &[u64::MAX, u64::MAX], I64, u64::MAX - 1, DEFINED),
        (Op::SMulHigh, I8, &[0x80, 0x7f], I8, 0xc0, DEFINED),
        (Op::UClamp, I32, &[5, 9, 2], I32, 2, GUARDED),
        (Op::SClamp, I8, &[0x80, 0xff, 2], I8, 0xff, DEFINED),
        (Op::SMid3, I32, &[1, ONES, 5], I32, 1, DEFINED),
        (Op::UMid3, I32, &[1, ONES, 5], I32, 5, DEFINED),
        (Op::SignExtend, I8, &[0x80], I32, 0xffff_ff80, DEFINED),
        (Op::LNot, Bool, &[0], Bool, 1, DEFINED),
    ]);
}

#[test]
fn bit_boundaries() {
    check(&[
        (Op::Shl, I8, &[3, 7], I8, 0x80, DEFINED),
        (Op::Shl, I8, &[3, 8], I8, 0, GUARDED),
        (Op::UShr, I64, &[u64::MAX, 64], I64, 0, GUARDED),
        (Op::SShr, I16, &[0x8000, ONES], I16, 0xffff, GUARDED),
        (Op::BitReverse, I16, &[1], I16, 0x8000, DEFINED),
        (Op::FindLsb, I64, &[0], I32, ONES, DEFINED),
        (Op::FindUMsb, I64, &[1 << 63], I32, 63, DEFINED),
        (Op::FindSMsb, I8, &[0xff], I32, ONES, DEFINED),
        (Op::FindSMsb, I8, &[0x80], I32, 6, DEFINED),
        (Op::BitInsert, I64, &[1, 6, 0, 64], I64, 6, DEFINED),
        (Op::BitInsert, I8, &[0x0f, 0xfa, 4, 5], I8, 0xaf, GUARDED),
        (Op::BitInsert, I64, &[1, 6, 64, 0], I64, 1, DEFINED),
        (Op::UBitExtract, I32, &[ONES, 1, ONES], I32, ONES >> 1, GUARDED),
        (Op::UBitExtract, I32, &[ONES, 33, 0], I32, 0, GUARDED),
        (Op::SBitExtract, I16, &[0x0a50, 8, 4], I16, 0xfffa, DEFINED),
        (Op::SBitExtract, I8, &[0x80, 6, 9], I8, 0xfe, GUARDED),
        (Op::SBitExtract, I8, &[0xff, 3, 0], I8, 0, DEFINED),
    ]);
}

#[test]
fn float_boundaries() {
    let [zero, minus_zero, one, two, minus_one] = [0.0, -0.0, 1.0, 2.0, -1.0].map(single);
    let (infinity, odd_nan) = (single(f32::INFINITY), 0xff80_0001);
    check(&[
        (Op::FAdd, F32, &[minus_zero, zero], F32, zero, DEFINED),
        (Op::FAdd, F16, &[0x7bff, 0x4c00], F16, 0x7c00, DEFINED),
        (Op::FSub, F32, &[infinity, infinity], F32, NAN, DEFINED),
        (Op::FMul, F16, &[3, 0x3800], F16, 2, DEFINED),
        (Op::FNeg, F32, &[odd_nan], F32, NAN, DEFINED),
        (Op::Fma, F32, &[0x3f80_0001, 0x3f80_0001, 0xbf80_0002], F32, 0x2880_0000, DEFINED),
        (Op::FRem, F32, &[single(-5.0), two], F32, minus_one, DEFINED),
        (Op::FMod, F32, &[single(-5.0), two], F32, one, DEFINED),
        (Op::FMod, F32, &[single(-4.0), two], F32, minus_zero, DEFINED),
        (Op::FMod, F32, &[one, minus_zero], F32, NAN, GUARDED),
        (Op::NMin, F32, &[zero, minus_zero], F32, zero, DEFINED),
        (Op::NMax, F32, &[odd_nan, one], F32, one, DEFINED),
        (Op::FMin, F32, &[one, odd_nan], F32, one, GUARDED),
        (Op::FClamp, F32, &[zero, two, one], F32, one, GUARDED),
        (Op::FMid3, F32, &[NAN, one, two], F32, one, GUARDED),
        (Op::RoundEven, F32, &[single(2.5)], F32, two, DEFINED),
        (Op::Ceil, F32, &[single(-0.5)], F32, minus_zero, DEFINED),
        (Op::Fract, F32, &[single(-1e-30)], F32, one, DEFINED),
        (Op::Sqrt, F32, &[minus_zero], F32, minus_zero, DEFINED),
        (Op::Sqrt, F32, &[minus_one], F32, NAN, GUARDED),
        (Op::InverseSqrt, F32, &[minus_zero], F32, single(f32::NEG_INFINITY), GUARDED),
        (Op::Log2, F32, &[minus_zero], F32, single(f32::NEG_INFINITY), GUARDED),
        (Op::Pow, F32, &[minus_one, two], F32, NAN, GUARDED),
        (Op::Pow, F32, &[zero, zero], F32, NAN, GUARDED),
        (Op::Pow, F32, &[zero, two], F32, zero, DEFINED),
        (Op::Acos, F32, &[one], F32, zero, DEFINED),
        (Op::Acosh, F32, &[single(-1e30)], F32, NAN, GUARDED),
        (Op::Atanh, F32, &[one], F32, NAN, GUARDED),
        (Op::Atan2, F32, &[minus_zero, minus_zero], F32, zero, GUARDED),
        (Op::FOrdNe, F32, &[NAN, one], Bool, 0, DEFINED),
        (Op::FUnordEq, F32, &[NAN, one], Bool, 1, DEFINED),
        (Op::FUnordLe, F32, &[two, one], Bool, 0, DEFINED),
    ]);
}

#[test]
fn conversions_saturate_and_round_once() {
    let just_past_a_tie = (1.0 + 2f64.powi(-11) + 2f64.powi(-40)).to_bits();
    let just_short_of_a_tie = (1.0 + 3.0 * 2f64.powi(-11) - 2f64.powi(-40)).to_bits();
    check(&[
        (Op::FToU, F32, &[single(-0.9)], I8, 0, DEFINED),
        (Op::FToU, F32, &[single(-1.0)], I8, 0, GUARDED),
        (Op::FToU, F32, &[single(255.9)], I8, 255, DEFINED),
        (Op::FToU, F32, &[single(256.0)], I8, 255, GUARDED),
        (Op::FToU, F64, &[2f64.powi(64).to_bits()], I64, u64::MAX, GUARDED),
        (Op::FToS, F32, &[NAN], I32, 0, GUARDED),
        (Op::FToS, F32, &[single(-128.9)], I8, 0x80, DEFINED),
        (Op::FToS, F32, &[single(2147483648.0)], I32, 0x7fff_ffff, GUARDED),
        (Op::FToS, F16, &[0xfc00], I64, 1 << 63, GUARDED),
        (Op::FConvert, F64, &[just_past_a_tie], F16, 0x3c01, DEFINED),
        (Op::FConvert, F64, &[just_short_of_a_tie], F16, 0x3c01, DEFINED),
        (Op::FConvert, F64, &[1e300f64.to_bits()], F16, 0x7c00, DEFINED),
        (Op::FConvert, F64, &[(-1e-300f64).to_bits()], F16, 0x8000, DEFINED),
        (Op::UToF, I64, &[1 << 60 | 1 << 36 | 1], F32, 0x5d80_0001, DEFINED),
        (Op::UToF, I32, &[65519], F16, 0x7bff, DEFINED),
        (Op::UToF, I32, &[65520], F16, 0x7c00, DEFINED),
        (Op::SToF, I8, &[0x80], F32, single(-128.0), DEFINED),
    ]);
}

#[test]
fn vector_forms() {
    let check = |op, imm, operands: &[(Type, LaneBits)], (ty, result)| {
        assert_eq!(evaluate(&inst(op, ty, imm), operands), Some(result), "{op}");
    };
    let word = |bits| operand(I32, &[bits]);
    let (three, two) = (operand(I32, &[1, 2, 3]), operand(I32, &[4, 5]));
    check(Op::Construct, 0, &[word(4), word(5)], two);
    check(Op::Extract, 1, &[three], word(2));
    check(Op::Insert, 2, &[three, word(9)], operand(I32, &[1, 2, 9]));
    check(Op::Swizzle, Inst::swizzle_imm(&[4, 0, 3]), &[three, two], operand(I32, &[5, 1, 4]));
    check(Op::ExtractDynamic, 0, &[three, word(ONES)], word(3));
    check(Op::InsertDynamic, 0, &[two, word(9), word(2)], operand(I32, &[4, 9]));
    check(Op::Select, 0, &[operand(Bool, &[0, 1]), two, operand(I32, &[7, 8])], operand(I32, &[7, 5]));
    check(Op::All, 0, &[operand(Bool, &[1, 1])], operand(Bool, &[1]));
    check(Op::UBitExtract, 0, &[three, word(1), word(1)], operand(I32, &[0, 1, 1]));
    check(Op::Bitcast, 0, &[operand(I16, &[1, 2, 3, 4])], operand(I32, &[0x2_0001, 0x4_0003]));
    check(Op::Bitcast, 0, &[operand(F32, &[0xff80_0001])], operand(I8, &[1, 0, 0x80, 0xff]));
    check(Op::PackHalf, 0, &[operand(F32, &[single(1.0), single(-6e-8)])], word(0x8001_3c00));
    check(Op::UnpackHalf, 0, &[word(0xfc01_c000)], operand(F32, &[single(-2.0), NAN]));
    let ones = operand(F32, &[single(1.0); 3]);
    check(Op::FDot, 0, &[operand(F32, &[1e30, -1e30, 1.0].map(single)), ones], operand(F32, &[single(1.0)]));
    check(Op::FDot, 0, &[operand(F32, &[single(-0.0); 3]), ones], operand(F32, &[single(-0.0)]));
    assert!(!is_defined(&inst(Op::UDiv, two.0, 0), &[two, operand(I32, &[1, 0])]));
}

/// A new row of the table fails here until it has a result.
#[test]
fn every_plain_row_is_total_and_only_partial_ones_need_guards() {
    for &op in Op::ALL {
        let Form::Plain(signature) = op.row().form else { continue };
        let mut needs_guard = false;
        let types = signature.scalars.iter().flat_map(|scalar| [Type::of(scalar), Type::new(scalar, 3)]);
        for t in types.filter(|&t| signature.accepts(t)) {
            let results = Scalar::ALL.iter().map(|&scalar| t.with_scalar(scalar));
            let mut results = results.chain(signature.result.resolve(t)).filter(|&ty| signature.result.accepts(t, ty));
            let inst = inst(op, results.next().unwrap_or(Type::VOID), 0);
            for pattern in (0..256).filter(|_| inst.ty != Type::VOID) {
                let operands: Vec<_> = signature
                    .operands
                    .iter()
                    .zip(0..)
                    .map(|(&rule, nth)| boundary(rule, t, pattern >> (2 * nth)))
                    .collect();
                let result = evaluate(&inst, &operands);
                assert_eq!(result.is_some(), is_pure(op), "{op}");
                assert!(result.iter().flatten().all(|&bits| bits <= inst.ty.scalar().mask()), "{op}");
                needs_guard |= !is_defined(&inst, &operands);
            }
        }
        assert_eq!(needs_guard, op.is(Traits::PARTIAL), "{op}");
    }
}

fn boundary(rule: Rule, t: Type, choice: usize) -> (Type, LaneBits) {
    let ty = rule.resolve(t).unwrap();
    let scalar = ty.scalar();
    let minus_two = if scalar.is_float() { scalar.float_bits(-2.0) } else { scalar.mask() - 1 };
    operand(scalar, &[[0, minus_two, scalar.sign_bit(), scalar.mask()][choice % 4]; 4][..ty.lanes() as usize])
}

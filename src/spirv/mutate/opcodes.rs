//! The operations that can stand in for each other.

use super::editor::{Editor, Site};
use crate::module::Operands;
use rspirv::dr::Operand;
use spirv::GlslStd450Op as Glsl;
use spirv::Op::{self, *};

pub const FLOAT_BINARY: &[Op] = &[FAdd, FSub, FMul, FDiv];
pub const INTEGER_BINARY: &[Op] = &[IAdd, ISub, IMul, BitwiseAnd, BitwiseOr, BitwiseXor];
pub const INTEGER_UNARY: &[Op] = &[SNegate, Not];
pub const SIGNED_DIVISIONS: &[Op] = &[SDiv, SRem, SMod];
pub const UNSIGNED_DIVISIONS: &[Op] = &[UDiv, UMod];
pub const SHIFTS: &[Op] = &[ShiftLeftLogical, ShiftRightLogical, ShiftRightArithmetic];
pub const LOGICAL: &[Op] = &[LogicalAnd, LogicalOr, LogicalEqual, LogicalNotEqual];
pub const INTEGER_COMPARISONS: &[Op] = &[
    IEqual,
    INotEqual,
    ULessThan,
    SLessThan,
    ULessThanEqual,
    SLessThanEqual,
    UGreaterThan,
    SGreaterThan,
    UGreaterThanEqual,
    SGreaterThanEqual,
];
pub const FLOAT_COMPARISONS: &[Op] = &[
    FOrdEqual,
    FUnordEqual,
    FOrdNotEqual,
    FUnordNotEqual,
    FOrdLessThan,
    FUnordLessThan,
    FOrdGreaterThan,
    FUnordGreaterThan,
    FOrdLessThanEqual,
    FUnordLessThanEqual,
    FOrdGreaterThanEqual,
    FUnordGreaterThanEqual,
];

const FAMILIES: &[&[Op]] = &[
    FLOAT_BINARY,
    INTEGER_BINARY,
    INTEGER_UNARY,
    SIGNED_DIVISIONS,
    UNSIGNED_DIVISIONS,
    SHIFTS,
    LOGICAL,
    INTEGER_COMPARISONS,
    FLOAT_COMPARISONS,
    &[FMod, FRem],
    &[Any, All],
    &[IsNan, IsInf],
    &[ConvertSToF, ConvertUToF],
    &[BitFieldSExtract, BitFieldUExtract],
    &[AtomicIAdd, AtomicISub, AtomicAnd, AtomicOr, AtomicXor, AtomicSMin, AtomicUMin, AtomicSMax, AtomicUMax],
];

pub const GLSL_FLOAT_UNARY: &[Glsl] =
    &[Glsl::FAbs, Glsl::FSign, Glsl::Floor, Glsl::Ceil, Glsl::Trunc, Glsl::RoundEven, Glsl::Fract];
pub const GLSL_FLOAT_BINARY: &[Glsl] = &[Glsl::FMin, Glsl::FMax, Glsl::NMin, Glsl::NMax, Glsl::Step];
pub const GLSL_FLOAT_TERNARY: &[Glsl] = &[Glsl::FMix, Glsl::Fma];
pub const GLSL_INTEGER_UNARY: &[Glsl] = &[Glsl::SAbs, Glsl::SSign];
pub const GLSL_INTEGER_BINARY: &[Glsl] = &[Glsl::SMin, Glsl::SMax, Glsl::UMin, Glsl::UMax];

const GLSL_FAMILIES: &[&[Glsl]] = &[
    GLSL_FLOAT_UNARY,
    GLSL_FLOAT_BINARY,
    GLSL_FLOAT_TERNARY,
    GLSL_INTEGER_UNARY,
    GLSL_INTEGER_BINARY,
    &[Glsl::Sin, Glsl::Cos, Glsl::Atan, Glsl::Exp, Glsl::Exp2, Glsl::Radians, Glsl::Degrees],
    &[Glsl::Sqrt, Glsl::InverseSqrt],
    &[Glsl::Log, Glsl::Log2],
    &[Glsl::FClamp, Glsl::NClamp],
    &[Glsl::SClamp, Glsl::UClamp],
    &[Glsl::FindSMsb, Glsl::FindUMsb],
];

/// Whether an operation only computes its result from its operands, in any stage.
pub fn is_pure(op: Op) -> bool {
    let ranges = [
        (VectorExtractDynamic, Transpose),
        (ConvertFToU, QuantizeToF16),
        (Bitcast, Bitcast),
        (SNegate, SMulExtended),
        (Any, FUnordGreaterThanEqual),
        (ShiftRightLogical, BitCount),
    ];
    ranges.into_iter().any(|(first, last)| (first as u32..=last as u32).contains(&(op as u32)))
}

fn family(op: Op) -> Option<&'static [Op]> {
    FAMILIES.iter().copied().find(|family| family.contains(&op))
}

impl Editor {
    fn glsl_family(&self, site: Site) -> Option<&'static [Glsl]> {
        let inst = self.at(site);
        if inst.op() != ExtInst || Some(inst.id(0)) != self.imported_glsl() {
            return None;
        }
        let op = Glsl::from_u32(inst.literal(1)?)?;
        GLSL_FAMILIES.iter().copied().find(|family| family.contains(&op))
    }

    pub fn replace_opcode(&mut self) -> Option<()> {
        let site =
            self.site(|editor, site| family(editor.at(site).op()).is_some() || editor.glsl_family(site).is_some())?;
        if let Some(family) = self.glsl_family(site) {
            let old = self.at(site).literal(1)?;
            let new = self.dice.among(family.iter().map(|&op| op as u32).filter(|&op| op != old))?;
            self.at_mut(site).operands[1] = Operand::LiteralExtInstInteger(new);
            return Some(());
        }
        let old = self.at(site).clone();
        let new = self.dice.among(family(old.op())?.iter().filter(|&&op| op != old.op()))?;
        *self.at_mut(site) = rspirv::dr::Instruction::new(*new, old.result_type, old.result_id, old.operands);
        Some(())
    }
}

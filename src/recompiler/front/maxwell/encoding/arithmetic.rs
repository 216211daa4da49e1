//! The table's rows for instructions that work on registers alone.

use super::Mnemonic::*;
use super::Name::{
    self, AbsA, AbsB, BoolFloat, Combine, Compare, DestType, Extended, Flush, High, Integral, Left, Mask, Merge, Mode,
    NegA, NegB, NegC, NotA, NotB, Op, PartA, PartB, PartC, PredA, PredB, PredDest, PredDest2, Reverse, Round, Saturate,
    Scale, SetCc, Shift, Signed, SignedB, SignedDest, Table, Type, Wrap,
};
use super::row::*;
use super::{Field, Kind};

const FLOAT_B: Field = Field::new(Name::B, Kind::Float, 20, 19).and(56, 1);
const DOUBLE_B: Field = Field::new(Name::B, Kind::Double, 20, 19).and(56, 1);
const HALVES_B: Field = Field::new(Name::B, Kind::HalfPair, 20, 19).and(56, 1);
const WORD_B: Field = unsigned(Name::B, 20, 32);
const FLOAT_WORD_B: Field = Field::new(Name::B, Kind::Float, 20, 32);
const HALF_WORD_B: Field = Field::new(Name::B, Kind::HalfPair, 20, 32);
const LATE_B: Field = register(Name::B, 39);
const CONSTANT_C: Field = Field::new(Name::C, Kind::Constant, 20, 19);
const CC: Field = bit(SetCc, 47);
const LATE_CC: Field = bit(SetCc, 52);
const COMBINE: Field = logic(Combine, 45);
const SIGNED: Field = choice(Signed, 48, 1, &["U32", ""]);
const INTEGER_COMPARE: Field = choice(Compare, 49, 3, INTEGER_COMPARISONS);
const INTEGER_COMPARISONS: &[&str] = &["F", "LT", "EQ", "LE", "GT", "NE", "GE", "T"];
const FLOAT_TYPES: &[&str] = &["?", "F16", "F32", "F64"];
const INTEGER_TYPES: &[&str] = &["U8", "U16", "U32", "U64", "S8", "S16", "S32", "S64"];
const SHORT_TYPES: &[&str] = &["U8", "U16", "U32", "?", "S8", "S16", "S32"];
const BYTES: &[&str] = &["", "B1", "B2", "B3"];
const HALF: &[&str] = &["", "H1"];
const HALVES: &[&str] = &["", "H0", "H1"];
const LOGIC: &[&str] = &["AND", "OR", "XOR", "PASS_B"];
const ZERO_TESTS: &[&str] = &["", "T", "Z", "NZ"];
/// The last two both select the whole word.
const VIDEO_PARTS: &[&str] = &["B0", "B1", "B2", "B3", "H0", "H1", "", "WORD"];

const SET_PREDICATES: &[Field] = &[COMBINE, predicate(PredDest, 3), predicate(PredDest2, 0), PRED_C];
const SET_REGISTER: &[Field] = &[COMBINE, CC, DEST, PRED_C];
const FLOAT_SOURCES: &[Field] = &[A, bit(NegA, 48), bit(AbsA, 46), bit(NegB, 45), bit(AbsB, 49)];
const CONVERSION: &[Field] = &[CC, DEST, bit(NegB, 45), bit(AbsB, 49)];
const HALF_OUTPUT: Field = choice(Merge, 49, 2, &["", "F32", "MRG_H0", "MRG_H1"]);
const HALF_B: Field = swizzle(PartB, 28);
const VIDEO_PART_A: Field = choice(PartA, 36, 3, VIDEO_PARTS);
const VIDEO_A: &[Field] = &[A, VIDEO_PART_A, sign(Signed, 48), sign(SignedB, 49)];
const VIDEO_B: &[Field] = &[B, choice(PartB, 28, 3, VIDEO_PARTS)];
const VIDEO_SHORT: &[Field] = &[unsigned(Name::B, 20, 16)];
const VIDEO_MERGE: Field = choice(Merge, 51, 3, &["MRG_16H", "MRG_16L", "MRG_8B0", "MRG_8B2", "ACC", "MIN", "MAX", ""]);
const VIDEO_SIGN: Field = choice(SignedDest, 54, 1, &["UD", "SD"]);
const VIDEO_SHIFT: &[Field] =
    &[VIDEO_SIGN, bit(Wrap, 49), bit(Saturate, 55), VIDEO_MERGE, CC, DEST, A, VIDEO_PART_A, sign(Signed, 48), C];

const fn logic(name: Name, start: u8) -> Field {
    choice(name, start, 2, &["AND", "OR", "XOR"])
}

const fn round(start: u8) -> Field {
    choice(Round, start, 2, &["", "RM", "RP", "RZ"])
}

/// `FMZ` flushes too, and makes zero times anything zero.
const fn flush(start: u8) -> Field {
    choice(Flush, start, 2, &["", "FTZ", "FMZ"])
}

const fn compare(start: u8) -> Field {
    const COMPARISONS: &[&str] =
        &["F", "LT", "EQ", "LE", "GT", "NE", "GE", "NUM", "NAN", "LTU", "EQU", "LEU", "GTU", "NEU", "GEU", "T"];
    choice(Compare, start, 4, COMPARISONS)
}

const fn sign(name: Name, bit: u8) -> Field {
    choice(name, bit, 1, &["U", "S"])
}

/// A constant operand of a half instruction has no such field, and is always `F32`.
const fn swizzle(name: Name, start: u8) -> Field {
    choice(name, start, 2, &["", "F32", "H0_H0", "H1_H1"])
}

/// B from a register, a constant bank or an immediate. The opcodes differ in a regular way.
const fn two(opcode: u16, length: u32, immediate: &'static [Field]) -> [Variant; 3] {
    [op(opcode, length, &[B]), op(opcode - 0x1000, length, &[CONSTANT_B]), op(short(opcode), length, immediate)]
}

/// As [`two`] with a register C, and then with C from a constant bank.
const fn three(opcode: u16, length: u32, immediate: &'static [Field]) -> [Variant; 4] {
    [
        op(opcode, length, &[B, C]),
        op(opcode - 0x1000, length, &[CONSTANT_B, C]),
        op(short(opcode), length, immediate),
        op(opcode - 0x0800, length, &[LATE_B, CONSTANT_C]),
    ]
}

/// The opcode of the variant with an immediate, whose sign takes bit 8.
const fn short(opcode: u16) -> u16 {
    0x3000 | (opcode >> 8 & 7) << 9 | opcode & 0xff
}

const fn video(opcode: u16, length: u32) -> [Variant; 2] {
    [op(opcode, length, VIDEO_B).when(50, 1), op(opcode, length, VIDEO_SHORT).when(50, 0)]
}

#[rustfmt::skip]
pub const ROWS: &[Row] = &[
    row(Fadd, &two(0x5c58, 13, &[FLOAT_B]), &[bit(Flush, 44), round(39), bit(Saturate, 50), CC, DEST]).with(FLOAT_SOURCES),
    row(Fadd32i, &[op(0x0800, 6, &[FLOAT_WORD_B])],
        &[bit(Flush, 55), LATE_CC, DEST, A, bit(NegA, 56), bit(AbsA, 54), bit(NegB, 53), bit(AbsB, 57)]),
    row(Fmul, &two(0x5c68, 13, &[FLOAT_B]),
        &[flush(44), choice(Scale, 41, 3, &["", "D2", "D4", "D8", "M8", "M4", "M2"]), round(39), bit(Saturate, 50), CC, DEST, A,
          bit(NegB, 48)]),
    row(Fmul32i, &[op(0x1e00, 8, &[FLOAT_WORD_B])], &[flush(53), bit(Saturate, 55), LATE_CC, DEST, A]),
    row(Ffma, &three(0x5980, 9, &[FLOAT_B, C]), &[flush(53), round(51), bit(Saturate, 50), CC, DEST, A, bit(NegB, 48), bit(NegC, 49)]),
    row(Ffma32i, &[op(0x0c00, 6, &[FLOAT_WORD_B])], &[flush(53), bit(Saturate, 55), LATE_CC, DEST, A, bit(NegA, 56), bit(NegC, 57)]),
    row(Fmnmx, &two(0x5c60, 13, &[FLOAT_B]), &[bit(Flush, 44), CC, DEST, PRED_C]).with(FLOAT_SOURCES),
    row(Fcmp, &three(0x5ba0, 12, &[FLOAT_B, C]), &[compare(48), bit(Flush, 47), DEST, A]),
    row(Fset, &two(0x5800, 8, &[FLOAT_B]),
        &[bit(BoolFloat, 52), compare(48), bit(Flush, 55), A, bit(NegA, 43), bit(AbsA, 54), bit(NegB, 53), bit(AbsB, 44)]).with(SET_REGISTER),
    row(Fsetp, &two(0x5bb0, 12, &[FLOAT_B]),
        &[compare(48), bit(Flush, 47), A, bit(NegA, 43), bit(AbsA, 7), bit(NegB, 6), bit(AbsB, 44)]).with(SET_PREDICATES),
    row(Fchk, &two(0x5c88, 13, &[FLOAT_B]), &[choice(Mode, 39, 6, &["DIVIDE"]), predicate(PredDest, 3)]).with(FLOAT_SOURCES),
    row(Fswzadd, &[op(0x50f8, 13, &[B])], &[bit(Flush, 44), round(39), flag(Name::Hint, 38, "NDV"), CC, DEST, A, unsigned(Table, 28, 8)]),
    row(Mufu, &[op(0x5080, 13, &[])],
        &[choice(Op, 20, 4, &["COS", "SIN", "EX2", "LG2", "RCP", "RSQ", "RCP64H", "RSQ64H", "SQRT"]), bit(Saturate, 50), DEST, A,
          bit(NegA, 48), bit(AbsA, 46)]),
    row(Rro, &two(0x5c90, 13, &[FLOAT_B]), &[choice(Op, 39, 1, &["SINCOS", "EX2"]), DEST, bit(NegB, 45), bit(AbsB, 49)]),

    row(Dadd, &two(0x5c70, 13, &[DOUBLE_B]), &[round(39), CC, DEST]).with(FLOAT_SOURCES),
    row(Dmul, &two(0x5c80, 13, &[DOUBLE_B]), &[round(39), CC, DEST, A, bit(NegB, 48)]),
    row(Dfma, &three(0x5b70, 12, &[DOUBLE_B, C]), &[round(50), CC, DEST, A, bit(NegB, 48), bit(NegC, 49)]),
    row(Dmnmx, &two(0x5c50, 13, &[DOUBLE_B]), &[CC, DEST, PRED_C]).with(FLOAT_SOURCES),
    row(Dset, &[op(0x5900, 9, &[B]), op(0x4900, 9, &[CONSTANT_B]), op(0x3200, 9, &[DOUBLE_B])],
        &[bit(BoolFloat, 52), compare(48), A, bit(NegA, 43), bit(AbsA, 54), bit(NegB, 53), bit(AbsB, 44)]).with(SET_REGISTER),
    row(Dsetp, &two(0x5b80, 12, &[DOUBLE_B]), &[compare(48), A, bit(NegA, 43), bit(AbsA, 7), bit(NegB, 6), bit(AbsB, 44)]).with(SET_PREDICATES),

    row(Hadd2, &[
        op(0x5d10, 13, &[bit(Saturate, 32), B, HALF_B, bit(NegB, 31), bit(AbsB, 30)]),
        op(0x7a80, 9, &[bit(Saturate, 52), CONSTANT_B, bit(NegB, 56), bit(AbsB, 54)]),
        op(0x7a00, 9, &[bit(Saturate, 52), HALVES_B]),
    ], &[HALF_OUTPUT, bit(Flush, 39), DEST, A, swizzle(PartA, 47), bit(NegA, 43), bit(AbsA, 44)]),
    row(Hadd2Imm, &[op(0x2c00, 7, &[HALF_WORD_B])], &[bit(Flush, 55), bit(Saturate, 52), DEST, A, swizzle(PartA, 53), bit(NegA, 56)]),
    row(Hmul2, &[
        op(0x5d08, 13, &[bit(Saturate, 32), B, HALF_B, bit(NegB, 31), bit(AbsB, 30)]),
        op(0x7880, 9, &[bit(Saturate, 52), CONSTANT_B, bit(NegA, 43), bit(AbsB, 54)]).ignoring(56),
        op(0x7800, 9, &[bit(Saturate, 52), HALVES_B, bit(NegA, 43)]),
    ], &[HALF_OUTPUT, flush(39), DEST, A, swizzle(PartA, 47), bit(AbsA, 44)]),
    row(Hmul2Imm, &[op(0x2a00, 7, &[HALF_WORD_B])], &[flush(55), bit(Saturate, 52), DEST, A, swizzle(PartA, 53)]),
    row(Hfma2, &[
        op(0x5d00, 13, &[flush(37), bit(Saturate, 32), B, HALF_B, bit(NegB, 31), C, swizzle(PartC, 35), bit(NegC, 30)]),
        op(0x7080, 9, &[flush(57), bit(Saturate, 52), CONSTANT_B, bit(NegB, 56), C, swizzle(PartC, 53), bit(NegC, 51)]),
        op(0x7000, 9, &[flush(57), bit(Saturate, 52), HALVES_B, C, swizzle(PartC, 53), bit(NegC, 51)]),
        op(0x6080, 9, &[flush(57), bit(Saturate, 52), LATE_B, swizzle(PartB, 53), bit(NegB, 56), CONSTANT_C, bit(NegC, 51)]),
    ], &[HALF_OUTPUT, DEST, A, swizzle(PartA, 47)]),
    row(Hfma2Imm, &[op(0x2800, 7, &[HALF_WORD_B])], &[flush(55), DEST, A, swizzle(PartA, 53), bit(NegC, 52)]),
    row(Hset2, &[
        op(0x5d18, 13, &[bit(BoolFloat, 49), compare(35), bit(Flush, 50), B, HALF_B, bit(NegB, 31), bit(AbsB, 30)]),
        op(0x7c80, 9, &[bit(BoolFloat, 53), compare(49), bit(Flush, 54), CONSTANT_B, bit(NegB, 56)]),
        op(0x7c00, 9, &[bit(BoolFloat, 53), compare(49), bit(Flush, 54), HALVES_B]),
    ], &[COMBINE, DEST, A, swizzle(PartA, 47), bit(NegA, 43), bit(AbsA, 44), PRED_C]),
    row(Hsetp2, &[
        op(0x5d20, 13, &[compare(35), flag(Merge, 49, "H_AND"), B, HALF_B, bit(NegB, 31), bit(AbsB, 30)]),
        op(0x7e80, 9, &[compare(49), flag(Merge, 53, "H_AND"), CONSTANT_B, bit(NegB, 56), bit(AbsB, 54)]),
        op(0x7e00, 9, &[compare(49), flag(Merge, 53, "H_AND"), HALVES_B]),
    ], &[bit(Flush, 6), A, swizzle(PartA, 47), bit(NegA, 43), bit(AbsA, 44)]).with(SET_PREDICATES),

    row(F2f, &two(0x5ca8, 13, &[FLOAT_B]),
        &[bit(Flush, 44), choice(DestType, 8, 2, FLOAT_TYPES), choice(Type, 10, 2, FLOAT_TYPES), flag(Integral, 42, "INT"), round(39),
          bit(Saturate, 50), choice(PartB, 41, 1, HALF)]).with(CONVERSION),
    row(F2i, &two(0x5cb0, 13, &[FLOAT_B]),
        &[bit(Flush, 44), choice(DestType, 8, 2, INTEGER_TYPES).and(12, 1), choice(Type, 10, 2, FLOAT_TYPES), round(39),
          choice(PartB, 41, 1, HALF)]).with(CONVERSION),
    row(I2f, &two(0x5cb8, 13, &[INTEGER_B]),
        &[choice(DestType, 8, 2, FLOAT_TYPES), choice(Type, 10, 2, INTEGER_TYPES).and(13, 1), round(39), choice(PartB, 41, 2, BYTES)]).with(CONVERSION),
    row(I2i, &two(0x5ce0, 13, &[INTEGER_B]),
        &[choice(DestType, 8, 2, SHORT_TYPES).and(12, 1), choice(Type, 10, 2, SHORT_TYPES).and(13, 1), bit(Saturate, 50),
          choice(PartB, 41, 2, BYTES)]).with(CONVERSION),

    row(Iadd, &two(0x5c10, 13, &[INTEGER_B]), &[bit(Saturate, 50), bit(Extended, 43), CC, DEST, A, bit(NegA, 49), bit(NegB, 48)]),
    row(Iadd32i, &[op(0x1c00, 7, &[WORD_B])], &[bit(Saturate, 54), bit(Extended, 53), LATE_CC, DEST, A, bit(NegA, 56), bit(NegB, 55)]),
    row(Iadd3, &[
        op(0x5cc0, 12, &[choice(Mode, 37, 2, &["", "RS", "LS"]), B, choice(PartA, 35, 2, HALVES), choice(PartB, 33, 2, HALVES),
                         choice(PartC, 31, 2, HALVES), bit(NegA, 51)]),
        op(0x4cc0, 12, &[CONSTANT_B, bit(NegA, 51)]),
        op(0x38c0, 12, &[INTEGER_B, bit(NegA, 51)]),
    ], &[bit(Extended, 48), CC, DEST, A, C, bit(NegB, 50), bit(NegC, 49)]),
    row(Iscadd, &two(0x5c18, 13, &[INTEGER_B]), &[CC, DEST, A, bit(NegA, 49), bit(NegB, 48), unsigned(Shift, 39, 5)]),
    row(Iscadd32i, &[op(0x1400, 6, &[WORD_B])], &[LATE_CC, DEST, A, unsigned(Shift, 53, 5)]),
    row(Lea, &[op(0x5bd0, 13, &[B]), op(0x4bd0, 12, &[CONSTANT_B]), op(0x36d0, 13, &[INTEGER_B])],
        &[bit(Extended, 46), CC, predicate(PredDest, 48), DEST, A, bit(NegA, 45), unsigned(Shift, 39, 5)]),
    row(Lea, &[
        op(0x5bd8, 13, &[marker(High, "HI"), bit(Extended, 38), B, bit(NegA, 37), unsigned(Shift, 28, 5)]),
        op(0x1800, 6, &[marker(High, "HI"), bit(Extended, 57), CONSTANT_B, bit(NegA, 56), unsigned(Shift, 51, 5)]),
    ], &[CC, predicate(PredDest, 48), DEST, A, C]),
    row(Imul, &two(0x5c38, 13, &[INTEGER_B]), &[sign(Signed, 40), sign(SignedB, 41), bit(High, 39), CC, DEST, A]),
    row(Imul32i, &[op(0x1f00, 8, &[WORD_B])], &[sign(Signed, 54), sign(SignedB, 55), bit(High, 53), LATE_CC, DEST, A]),
    row(Imad, &three(0x5a00, 9, &[INTEGER_B, C]),
        &[sign(Signed, 48), sign(SignedB, 53), bit(High, 54), bit(Saturate, 50), bit(Extended, 49), CC, DEST, A, bit(NegA, 52), bit(NegC, 51)]),
    row(Imad32i, &[op(0x1000, 6, &[WORD_B])], &[sign(Signed, 54), sign(SignedB, 57), bit(High, 53), LATE_CC, DEST, A, bit(NegA, 56), bit(NegC, 55)]),
    row(Imadsp, &three(0x5a80, 9, &[INTEGER_B, C]), &[CC, DEST, A]),
    row(Xmad, &[
        op(0x5b00, 10, &[flag(Left, 36, "PSL"), flag(Merge, 37, "MRG"), choice(Mode, 50, 3, &["", "CLO", "CHI", "CSFU", "CBCC"]),
                         bit(Extended, 38), B, choice(PartB, 35, 1, HALF), C]),
        op(0x4e00, 7, &[flag(Left, 55, "PSL"), flag(Merge, 56, "MRG"), choice(Mode, 50, 2, &["", "CLO", "CHI", "CSFU"]),
                        bit(Extended, 54), CONSTANT_B, choice(PartB, 52, 1, HALF), C]),
        op(0x3600, 10, &[flag(Left, 36, "PSL"), flag(Merge, 37, "MRG"), choice(Mode, 50, 3, &["", "CLO", "CHI", "CSFU", "CBCC"]),
                         bit(Extended, 38), unsigned(Name::B, 20, 16), C]).ignoring(56),
        op(0x5100, 9, &[choice(Mode, 50, 2, &["", "CLO", "CHI", "CSFU"]), bit(Extended, 54), LATE_B, choice(PartB, 52, 1, HALF), CONSTANT_C]),
    ], &[sign(Signed, 48), sign(SignedB, 49), CC, DEST, A, choice(PartA, 53, 1, HALF)]),
    row(Idp, &[op(0x53f8, 13, &[B]), op(0x53d8, 13, &[CONSTANT_B])],
        &[choice(Mode, 48, 1, &["4A", "2A_LO", "?", "2A_HI"]).and(50, 1), sign(Signed, 49), sign(SignedB, 47), DEST, A, C]),
    row(Imnmx, &two(0x5c20, 13, &[INTEGER_B]), &[SIGNED, choice(Extended, 43, 2, &["", "XLO", "XMED", "XHI"]), CC, DEST, A, PRED_C]),
    row(Icmp, &three(0x5b40, 12, &[INTEGER_B, C]), &[INTEGER_COMPARE, SIGNED, DEST, A]),
    row(Iset, &two(0x5b50, 12, &[INTEGER_B]), &[bit(BoolFloat, 44), INTEGER_COMPARE, SIGNED, bit(Extended, 43), A]).with(SET_REGISTER),
    row(Isetp, &two(0x5b60, 12, &[INTEGER_B]), &[INTEGER_COMPARE, SIGNED, bit(Extended, 43), A]).with(SET_PREDICATES),

    row(Lop, &two(0x5c40, 13, &[INTEGER_B]),
        &[choice(Op, 41, 2, LOGIC), bit(Extended, 43), choice(Mode, 44, 2, ZERO_TESTS), CC, predicate(PredDest, 48), DEST, A, bit(NotA, 39),
          bit(NotB, 40)]),
    row(Lop32i, &[op(0x0400, 6, &[WORD_B])], &[choice(Op, 53, 2, LOGIC), bit(Extended, 57), LATE_CC, DEST, A, bit(NotA, 55), bit(NotB, 56)]),
    row(Lop3, &[
        op(0x5be0, 13, &[bit(Extended, 38), choice(Mode, 36, 2, ZERO_TESTS), predicate(PredDest, 48), B, unsigned(Table, 28, 8)]),
        op(0x0200, 7, &[bit(Extended, 56), CONSTANT_B, unsigned(Table, 48, 8)]),
        op(0x3c00, 6, &[bit(Extended, 57), INTEGER_B, unsigned(Table, 48, 8)]),
    ], &[CC, DEST, A, C]),
    row(Shl, &two(0x5c48, 13, &[INTEGER_B]), &[bit(Wrap, 39), bit(Extended, 43), CC, DEST, A]),
    row(Shr, &two(0x5c28, 13, &[INTEGER_B]),
        &[SIGNED, bit(Wrap, 39), choice(Extended, 43, 2, &["", "XLO", "XMED", "XHI"]), bit(Reverse, 40), CC, DEST, A]),
    row(Shf, &[
        op(0x5bf8, 13, &[marker(Left, "L"), B]),
        op(0x36f8, 13, &[marker(Left, "L"), unsigned(Name::B, 20, 6)]).ignoring(56),
        op(0x5cf8, 13, &[B]),
        op(0x38f8, 13, &[unsigned(Name::B, 20, 6)]).ignoring(56),
    ], &[bit(Wrap, 50), choice(Type, 37, 2, &["", "?", "U64", "S64"]), bit(High, 48), bit(Extended, 49), CC, DEST, A, C]),
    row(Bfe, &two(0x5c00, 13, &[INTEGER_B]), &[SIGNED, bit(Reverse, 40), CC, DEST, A]),
    row(Bfi, &three(0x5bf0, 13, &[INTEGER_B, C]), &[CC, DEST, A]),
    row(Flo, &two(0x5c30, 13, &[INTEGER_B]), &[SIGNED, flag(Mode, 41, "SH"), CC, DEST, bit(NotB, 40)]),
    row(Popc, &two(0x5c08, 13, &[INTEGER_B]), &[DEST, bit(NotB, 40)]),
    row(Prmt, &three(0x5bc0, 12, &[INTEGER_B, C]), &[choice(Mode, 48, 4, &["", "F4E", "B4E", "RC8", "ECL", "ECR", "RC16"]), DEST, A]),

    row(Mov, &two(0x5c98, 13, &[INTEGER_B]), &[DEST, unsigned(Mask, 39, 4)]),
    row(Mov32i, &[op(0x0100, 12, &[WORD_B])], &[DEST, unsigned(Mask, 12, 4)]),
    row(Sel, &two(0x5ca0, 13, &[INTEGER_B]), &[DEST, A, PRED_C]),
    row(P2r, &two(0x5ce8, 13, &[INTEGER_B]), &[choice(Mode, 40, 1, &["PR", "FLAGS"]), choice(Name::Component, 41, 2, BYTES), DEST, A]),
    row(R2p, &two(0x5cf0, 13, &[INTEGER_B]), &[choice(Mode, 40, 1, &["PR", "FLAGS"]), A, choice(PartA, 41, 2, BYTES)]),
    row(Pset, &[op(0x5088, 13, &[])], &[bit(BoolFloat, 44), logic(Op, 24), condition(PredA, 12), condition(PredB, 29)]).with(SET_REGISTER),
    row(Psetp, &[op(0x5090, 13, &[])], &[logic(Op, 24), condition(PredA, 12), condition(PredB, 29)]).with(SET_PREDICATES),
    row(Cset, &[op(0x5098, 13, &[])], &[bit(BoolFloat, 44), code_test(8)]).with(SET_REGISTER),
    row(Csetp, &[op(0x50a0, 13, &[])], &[code_test(8)]).with(SET_PREDICATES),

    row(Vadd, &video(0x2000, 6), &[VIDEO_SIGN, bit(Saturate, 55), VIDEO_MERGE, CC, DEST, C, bit(NegA, 57), bit(NegB, 56)]).with(VIDEO_A),
    row(Vabsdiff, &video(0x5400, 8), &[VIDEO_SIGN, bit(Saturate, 55), VIDEO_MERGE, CC, DEST, C]).with(VIDEO_A),
    row(Vmnmx, &video(0x3a00, 7), &[choice(Op, 56, 1, &["MN", "MX"]), VIDEO_SIGN, bit(Saturate, 55), VIDEO_MERGE, CC, DEST, C]).with(VIDEO_A),
    row(Vmad, &video(0x5f00, 8),
        &[choice(Scale, 51, 2, &["", "SHR_7", "SHR_15"]), bit(Saturate, 55), CC, DEST, C, bit(NegA, 54), bit(NegC, 53)]).with(VIDEO_A),
    row(Vset, &video(0x4000, 7), &[choice(Compare, 54, 3, INTEGER_COMPARISONS), VIDEO_MERGE, CC, DEST, C]).with(VIDEO_A),
    row(Vsetp, &video(0x50f0, 13),
        &[choice(Compare, 43, 2, INTEGER_COMPARISONS).and(47, 1), COMBINE, predicate(PredDest, 3), predicate(PredDest2, 0), PRED_C]).with(VIDEO_A),
    row(Vshl, &video(0x5700, 8), VIDEO_SHIFT),
    row(Vshr, &video(0x5600, 8), VIDEO_SHIFT),
    row(Vabsdiff4, &[op(0x5000, 9, &[])], &[DEST, A, B, C]),
];

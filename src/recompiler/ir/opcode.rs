//! The opcode table. docs/ir.md gives the results; `semantics` computes them.

use super::row::Rule::{Bools, Chosen, Element, Fixed, T, Words};
use super::row::{AccessForm, Form, ImageForm, Lanes, Mapping, Row, Rule, Signature, Traits, Width};
use super::{Scalar, ScalarSet, Stages, Type};
use serde::{Deserialize, Serialize};

const BOOL: ScalarSet = ScalarSet::of(&[Scalar::Bool]);
const INT: ScalarSet = ScalarSet::of(&[Scalar::I8, Scalar::I16, Scalar::I32, Scalar::I64]);
const FLOAT: ScalarSet = ScalarSet::of(&[Scalar::F16, Scalar::F32, Scalar::F64]);
const UP_TO_F32: ScalarSet = ScalarSet::of(&[Scalar::F16, Scalar::F32]);
const ANY: ScalarSet = ScalarSet::of(Scalar::ALL);
const I32: ScalarSet = ScalarSet::of(&[Scalar::I32]);
const F32: ScalarSet = ScalarSet::of(&[Scalar::F32]);
const WIDER_THAN_F16: ScalarSet = ScalarSet::of(&[Scalar::F32, Scalar::F64]);
const F16: ScalarSet = ScalarSet::of(&[Scalar::F16]);
const ATOMIC_INT: ScalarSet = ScalarSet::of(&[Scalar::I32, Scalar::I64]);
const ATOMIC_FLOAT: ScalarSet = ScalarSet::of(&[Scalar::F32, Scalar::F64]);

const WORD_1: Rule = Fixed(Type::I32);
const BOOL_1: Rule = Fixed(Type::BOOL);
const F32X2: Type = Type::new(Scalar::F32, 2);
const F32X4: Type = Type::new(Scalar::F32, 4);
const BALLOT: Rule = Fixed(Type::new(Scalar::I32, 4));

const fn plain(scalars: ScalarSet, lanes: Lanes, operands: &'static [Rule], result: Rule) -> Form {
    Form::Plain(Signature { scalars, lanes, operands, result })
}

const fn lanewise(scalars: ScalarSet, operands: &'static [Rule], result: Rule) -> Form {
    plain(scalars, Lanes::Any, operands, result)
}

const fn unary(scalars: ScalarSet) -> Form {
    lanewise(scalars, &[T], T)
}

const fn binary(scalars: ScalarSet) -> Form {
    lanewise(scalars, &[T, T], T)
}

const fn ternary(scalars: ScalarSet) -> Form {
    lanewise(scalars, &[T, T, T], T)
}

const fn compare(scalars: ScalarSet) -> Form {
    lanewise(scalars, &[T, T], Bools)
}

const fn convert(from: ScalarSet, to: ScalarSet, width: Width) -> Form {
    lanewise(from, &[T], Chosen(to, width))
}

const fn fixed(operands: &'static [Rule], result: Type) -> Form {
    plain(BOOL, Lanes::Scalar, operands, Fixed(result))
}

const fn atomic(scalars: ScalarSet) -> Form {
    Form::Access(AccessForm::Atomic(scalars))
}

const fn interpolate(operand: Option<Type>) -> Form {
    Form::Access(AccessForm::Interpolate(operand))
}

macro_rules! opcodes {
    (@stages) => { Stages::all() };
    (@stages $stage:ident) => { Stages::$stage };
    (@spirv core $op:ident) => { Mapping::Core(spirv::Op::$op) };
    (@spirv glsl $op:ident) => { Mapping::Glsl(spirv::GlslStd450Op::$op) };
    (@spirv amd $op:ident) => { Mapping::Trinary(spirv::SpvAmdShaderTrinaryMinmaxOp::$op) };
    (@spirv second $op:ident) => { Mapping::SecondOf(spirv::Op::$op) };
    (@spirv subgroup $op:ident) => { Mapping::Subgroup(spirv::Op::$op, None) };
    (@spirv subgroup $op:ident $old:ident) => { Mapping::Subgroup(spirv::Op::$op, Some(spirv::Op::$old)) };
    (@spirv by_form) => { Mapping::ByForm };
    (@doc glsl $op:ident) => { concat!("GLSL.std.450's `", stringify!($op), "`.") };
    (@doc amd $op:ident) => { concat!("AMD's `", stringify!($op), "`.") };
    (@doc second $op:ident) => { concat!("The second result of SPIR-V's `Op", stringify!($op), "`.") };
    (@doc $kind:ident $op:ident $($old:ident)?) => { concat!("SPIR-V's `Op", stringify!($op), "`.") };
    (@doc by_form) => { "" };
    (@trait PARTIAL) => { "It has an [unchecked](super::Flags::UNCHECKED) form." };
    (@trait ROUNDS) => { "It has a [precise](super::Flags::PRECISE) form." };
    (@trait CONVERGENT) => { "It is convergent." };
    (@trait COMPOSED) => { "A host that lacks it gets the operations that define it." };
    (@trait $other:ident) => { "" };
    ($(
        $(#[$meta:meta])*
        $variant:ident $name:literal: $form:expr, [$($trait:ident)*] $(in $stage:ident)?, $($spirv:ident)+;
    )*) => {
        /// An operation. None is tied to a width, and most work lane by lane on vectors too.
        ///
        /// Each takes the operands of the SPIR-V instruction that is named here, and gives its result, unless it says
        /// otherwise. Where SPIR-V leaves a result undefined, docs/ir.md defines it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[cfg_attr(not(feature = "internals"), non_exhaustive)]
        pub enum Op {
            $(
                $(#[$meta])*
                #[doc = concat!(
                    opcodes!(@doc $($spirv)+), " Spelt `", $name, "`.", $(" ", opcodes!(@trait $trait),)*
                )]
                $variant,
            )*
        }

        impl Op {
            /// Every operation, in the order of the table.
            pub const ALL: &'static [Self] = &[$(Self::$variant),*];

            /// The operation that is spelt `name` in the text form.
            pub fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }

        static ROWS: [Row; Op::ALL.len()] = [$(Row::new(
            $name,
            $form,
            Traits::empty()$(.union(Traits::$trait))*,
            opcodes!(@stages $($stage)?),
            opcodes!(@spirv $($spirv)+),
        )),*];
    };
}

opcodes! {
    /// A value that [`Function::constant`](super::Function::constant) made. No block lists it.
    Const "const": Form::Constant, [], by_form;
    /// A parameter of a block, and so of the function if the block is its entry.
    Param "param": Form::Parameter, [], by_form;
    /// Calls the function whose number is the immediate.
    Call "call": Form::Call, [READS EFFECT], core FunctionCall;
    /// The value of the [specialisation constant](super::SpecConstant) whose number is the immediate.
    Specialised "specialised": Form::Specialised, [], by_form;
    /// The sum of two `i32`s, each times its [factor](super::Inst::factors). It keeps apart the indices of nested
    /// arrays, so it is only ever the index of an unchecked access to a buffer, or the first operand of another.
    Position "position": Form::Position, [], by_form;

    /// A vector, from the lanes of two or more scalars and vectors.
    Concatenate "concatenate": Form::Concatenate, [COMPOSED], core CompositeConstruct;
    /// A vector, from a scalar for each lane.
    Construct "construct": Form::Construct, [], core CompositeConstruct;
    /// The lane of a vector that the immediate names.
    Extract "extract": Form::Extract, [], core CompositeExtract;
    /// Takes a vector and then a scalar, which replaces the lane that the immediate names.
    Insert "insert": Form::Insert, [], core CompositeInsert;
    /// The lanes of two vectors that the [immediate](super::Inst::swizzle_imm) names.
    Swizzle "swizzle": Form::Swizzle, [], core VectorShuffle;
    ExtractDynamic "extract_dynamic": plain(ANY, Lanes::Vector, &[T, WORD_1], Element), [PARTIAL], core VectorExtractDynamic;
    InsertDynamic "insert_dynamic": plain(ANY, Lanes::Vector, &[T, Element, WORD_1], T), [PARTIAL], core VectorInsertDynamic;
    /// Takes a `bool` for each lane, the value if true, and the value if false.
    Select "select": lanewise(ANY, &[Bools, T, T], T), [], core Select;

    LNot "lnot": unary(BOOL), [], core LogicalNot;
    LAnd "land": binary(BOOL), [COMMUTATIVE], core LogicalAnd;
    LOr "lor": binary(BOOL), [COMMUTATIVE], core LogicalOr;
    LEq "leq": binary(BOOL), [COMMUTATIVE], core LogicalEqual;
    LNe "lne": binary(BOOL), [COMMUTATIVE], core LogicalNotEqual;
    Any "any": plain(BOOL, Lanes::Vector, &[T], Element), [], core Any;
    All "all": plain(BOOL, Lanes::Vector, &[T], Element), [], core All;

    IAdd "iadd": binary(INT), [COMMUTATIVE], core IAdd;
    ISub "isub": binary(INT), [], core ISub;
    IMul "imul": binary(INT), [COMMUTATIVE], core IMul;
    INeg "ineg": unary(INT), [], core SNegate;
    IAbs "iabs": unary(INT), [], glsl SAbs;
    UDiv "udiv": binary(INT), [PARTIAL], core UDiv;
    SDiv "sdiv": binary(INT), [PARTIAL], core SDiv;
    URem "urem": binary(INT), [PARTIAL], core UMod;
    /// The remainder with the sign of the dividend.
    SRem "srem": binary(INT), [PARTIAL], core SRem;
    /// The remainder with the sign of the divisor.
    SMod "smod": binary(INT), [PARTIAL], core SMod;
    UMin "umin": binary(INT), [COMMUTATIVE], glsl UMin;
    UMax "umax": binary(INT), [COMMUTATIVE], glsl UMax;
    SMin "smin": binary(INT), [COMMUTATIVE], glsl SMin;
    SMax "smax": binary(INT), [COMMUTATIVE], glsl SMax;
    UClamp "uclamp": ternary(INT), [PARTIAL], glsl UClamp;
    SClamp "sclamp": ternary(INT), [PARTIAL], glsl SClamp;
    /// 1 if the sum wraps, else 0.
    UAddCarry "uadd_carry": binary(INT), [COMMUTATIVE], second IAddCarry;
    /// 1 if the difference wraps, else 0.
    USubBorrow "usub_borrow": binary(INT), [], second ISubBorrow;
    UMulHigh "umul_high": binary(INT), [COMMUTATIVE], second UMulExtended;
    SMulHigh "smul_high": binary(INT), [COMMUTATIVE], second SMulExtended;
    ISign "isign": unary(INT), [COMPOSED], glsl SSign;
    /// The dot product of two vectors, or of the four bytes of two `i32`s, in the integer type of the result.
    SDot "sdot": Form::IntegerDot { has_addend: false }, [COMPOSED], core SDot;
    UDot "udot": Form::IntegerDot { has_addend: false }, [COMPOSED], core UDot;
    /// The first operand is signed, and the second is not.
    SUDot "sudot": Form::IntegerDot { has_addend: false }, [COMPOSED], core SUDot;
    /// Adds a third operand to the dot product, and saturates that sum.
    SDotAdd "sdot_add": Form::IntegerDot { has_addend: true }, [PARTIAL COMPOSED], core SDotAccSat;
    UDotAdd "udot_add": Form::IntegerDot { has_addend: true }, [PARTIAL COMPOSED], core UDotAccSat;
    SUDotAdd "sudot_add": Form::IntegerDot { has_addend: true }, [PARTIAL COMPOSED], core SUDotAccSat;

    Not "not": unary(INT), [], core Not;
    And "and": binary(INT), [COMMUTATIVE], core BitwiseAnd;
    Or "or": binary(INT), [COMMUTATIVE], core BitwiseOr;
    Xor "xor": binary(INT), [COMMUTATIVE], core BitwiseXor;
    /// The amount is an `i32` for each lane, as in the other shifts.
    Shl "shl": lanewise(INT, &[T, Words], T), [PARTIAL], core ShiftLeftLogical;
    UShr "ushr": lanewise(INT, &[T, Words], T), [PARTIAL], core ShiftRightLogical;
    SShr "sshr": lanewise(INT, &[T, Words], T), [PARTIAL], core ShiftRightArithmetic;
    /// Gives an `i32` for each lane, as the searches for a bit do.
    BitCount "bit_count": lanewise(INT, &[T], Words), [], core BitCount;
    BitReverse "bit_reverse": unary(INT), [], core BitReverse;
    FindLsb "find_lsb": lanewise(INT, &[T], Words), [], glsl FindILsb;
    FindUMsb "find_umsb": lanewise(INT, &[T], Words), [], glsl FindUMsb;
    FindSMsb "find_smsb": lanewise(INT, &[T], Words), [], glsl FindSMsb;
    /// Takes the base, the field, and a scalar `i32` each for its offset and its count of bits.
    BitInsert "bit_insert": lanewise(INT, &[T, T, WORD_1, WORD_1], T), [PARTIAL], core BitFieldInsert;
    /// Takes the base, and a scalar `i32` each for the field's offset and its count of bits.
    UBitExtract "ubit_extract": lanewise(INT, &[T, WORD_1, WORD_1], T), [PARTIAL], core BitFieldUExtract;
    /// As `UBitExtract`, and extends the field's sign.
    SBitExtract "sbit_extract": lanewise(INT, &[T, WORD_1, WORD_1], T), [PARTIAL], core BitFieldSExtract;

    IEq "ieq": compare(INT), [COMMUTATIVE], core IEqual;
    INe "ine": compare(INT), [COMMUTATIVE], core INotEqual;
    ULt "ult": compare(INT), [], core ULessThan;
    ULe "ule": compare(INT), [], core ULessThanEqual;
    UGt "ugt": compare(INT), [], core UGreaterThan;
    UGe "uge": compare(INT), [], core UGreaterThanEqual;
    SLt "slt": compare(INT), [], core SLessThan;
    SLe "sle": compare(INT), [], core SLessThanEqual;
    SGt "sgt": compare(INT), [], core SGreaterThan;
    SGe "sge": compare(INT), [], core SGreaterThanEqual;

    FAdd "fadd": binary(FLOAT), [COMMUTATIVE ROUNDS], core FAdd;
    FSub "fsub": binary(FLOAT), [ROUNDS], core FSub;
    FMul "fmul": binary(FLOAT), [COMMUTATIVE ROUNDS], core FMul;
    FDiv "fdiv": binary(FLOAT), [ROUNDS], core FDiv;
    FRem "frem": binary(FLOAT), [PARTIAL ROUNDS], core FRem;
    FMod "fmod": binary(FLOAT), [PARTIAL ROUNDS], core FMod;
    /// Nominally fused, though Vulkan lets a driver round twice.
    Fma "fma": ternary(FLOAT), [COMMUTATIVE ROUNDS], glsl Fma;
    FDot "fdot": plain(FLOAT, Lanes::Vector, &[T, T], Element), [COMMUTATIVE ROUNDS], core Dot;
    FNeg "fneg": unary(FLOAT), [], core FNegate;
    FAbs "fabs": unary(FLOAT), [], glsl FAbs;
    FMin "fmin": binary(FLOAT), [PARTIAL], glsl FMin;
    FMax "fmax": binary(FLOAT), [PARTIAL], glsl FMax;
    /// Gives the other operand if one is NaN, as `NMax` does.
    NMin "nmin": binary(FLOAT), [], glsl NMin;
    NMax "nmax": binary(FLOAT), [], glsl NMax;
    FClamp "fclamp": ternary(FLOAT), [PARTIAL], glsl FClamp;
    Floor "floor": unary(FLOAT), [], glsl Floor;
    Ceil "ceil": unary(FLOAT), [], glsl Ceil;
    Trunc "trunc": unary(FLOAT), [], glsl Trunc;
    RoundEven "round_even": unary(FLOAT), [], glsl RoundEven;
    Fract "fract": unary(FLOAT), [], glsl Fract;
    Sqrt "sqrt": unary(FLOAT), [PARTIAL], glsl Sqrt;
    InverseSqrt "inverse_sqrt": unary(FLOAT), [PARTIAL], glsl InverseSqrt;
    Exp2 "exp2": unary(UP_TO_F32), [], glsl Exp2;
    Log2 "log2": unary(UP_TO_F32), [PARTIAL], glsl Log2;
    Exp "exp": unary(UP_TO_F32), [], glsl Exp;
    Log "log": unary(UP_TO_F32), [PARTIAL], glsl Log;
    Pow "pow": binary(UP_TO_F32), [PARTIAL], glsl Pow;
    Sin "sin": unary(UP_TO_F32), [], glsl Sin;
    Cos "cos": unary(UP_TO_F32), [], glsl Cos;
    Tan "tan": unary(UP_TO_F32), [], glsl Tan;
    Asin "asin": unary(UP_TO_F32), [PARTIAL], glsl Asin;
    Acos "acos": unary(UP_TO_F32), [PARTIAL], glsl Acos;
    Atan "atan": unary(UP_TO_F32), [], glsl Atan;
    Atan2 "atan2": binary(UP_TO_F32), [PARTIAL], glsl Atan2;
    Sinh "sinh": unary(UP_TO_F32), [], glsl Sinh;
    Cosh "cosh": unary(UP_TO_F32), [], glsl Cosh;
    Tanh "tanh": unary(UP_TO_F32), [], glsl Tanh;
    Asinh "asinh": unary(UP_TO_F32), [], glsl Asinh;
    Acosh "acosh": unary(UP_TO_F32), [PARTIAL], glsl Acosh;
    Atanh "atanh": unary(UP_TO_F32), [PARTIAL], glsl Atanh;

    FScale "fscale": plain(FLOAT, Lanes::Vector, &[T, Element], T), [ROUNDS COMPOSED], core VectorTimesScalar;
    FSign "fsign": unary(FLOAT), [PARTIAL COMPOSED], glsl FSign;
    Radians "radians": unary(UP_TO_F32), [ROUNDS COMPOSED], glsl Radians;
    Degrees "degrees": unary(UP_TO_F32), [ROUNDS COMPOSED], glsl Degrees;
    FMix "fmix": ternary(FLOAT), [ROUNDS COMPOSED], glsl FMix;
    Step "step": binary(FLOAT), [COMPOSED], glsl Step;
    SmoothStep "smooth_step": ternary(FLOAT), [PARTIAL ROUNDS COMPOSED], glsl SmoothStep;
    NClamp "nclamp": ternary(FLOAT), [PARTIAL COMPOSED], glsl NClamp;
    Ldexp "ldexp": lanewise(FLOAT, &[T, Words], T), [PARTIAL COMPOSED], glsl Ldexp;
    Length "length": plain(FLOAT, Lanes::Any, &[T], Element), [ROUNDS COMPOSED], glsl Length;
    Distance "distance": plain(FLOAT, Lanes::Any, &[T, T], Element), [ROUNDS COMPOSED], glsl Distance;
    Normalize "normalize": unary(FLOAT), [ROUNDS COMPOSED], glsl Normalize;
    Cross "cross": plain(FLOAT, Lanes::Three, &[T, T], T), [ROUNDS COMPOSED], glsl Cross;
    FaceForward "face_forward": ternary(FLOAT), [ROUNDS COMPOSED], glsl FaceForward;
    Reflect "reflect": binary(FLOAT), [ROUNDS COMPOSED], glsl Reflect;
    Refract "refract": plain(FLOAT, Lanes::Any, &[T, T, Element], T), [ROUNDS COMPOSED], glsl Refract;

    /// A matrix, from its two to four columns. No variable or parameter holds a matrix, only their columns.
    Matrix "matrix": Form::Matrix, [COMPOSED], core CompositeConstruct;
    /// The column of a matrix that the immediate names.
    Column "column": Form::Matrix, [COMPOSED], core CompositeExtract;
    Transpose "transpose": Form::Matrix, [COMPOSED], core Transpose;
    OuterProduct "outer_product": Form::Matrix, [ROUNDS COMPOSED], core OuterProduct;
    MatrixTimesScalar "matrix_times_scalar": Form::Matrix, [ROUNDS COMPOSED], core MatrixTimesScalar;
    VectorTimesMatrix "vector_times_matrix": Form::Matrix, [ROUNDS COMPOSED], core VectorTimesMatrix;
    MatrixTimesVector "matrix_times_vector": Form::Matrix, [ROUNDS COMPOSED], core MatrixTimesVector;
    MatrixTimesMatrix "matrix_times_matrix": Form::Matrix, [ROUNDS COMPOSED], core MatrixTimesMatrix;
    Determinant "determinant": Form::Matrix, [ROUNDS COMPOSED], glsl Determinant;
    /// Undefined for a singular matrix.
    Inverse "inverse": Form::Matrix, [ROUNDS COMPOSED], glsl MatrixInverse;

    FOrdEq "foeq": compare(FLOAT), [COMMUTATIVE], core FOrdEqual;
    FOrdNe "fone": compare(FLOAT), [COMMUTATIVE], core FOrdNotEqual;
    FOrdLt "folt": compare(FLOAT), [], core FOrdLessThan;
    FOrdLe "fole": compare(FLOAT), [], core FOrdLessThanEqual;
    FOrdGt "fogt": compare(FLOAT), [], core FOrdGreaterThan;
    FOrdGe "foge": compare(FLOAT), [], core FOrdGreaterThanEqual;
    FUnordEq "fueq": compare(FLOAT), [COMMUTATIVE], core FUnordEqual;
    FUnordNe "fune": compare(FLOAT), [COMMUTATIVE], core FUnordNotEqual;
    FUnordLt "fult": compare(FLOAT), [], core FUnordLessThan;
    FUnordLe "fule": compare(FLOAT), [], core FUnordLessThanEqual;
    FUnordGt "fugt": compare(FLOAT), [], core FUnordGreaterThan;
    FUnordGe "fuge": compare(FLOAT), [], core FUnordGreaterThanEqual;
    IsNan "is_nan": lanewise(FLOAT, &[T], Bools), [], core IsNan;
    IsInf "is_inf": lanewise(FLOAT, &[T], Bools), [], core IsInf;

    UMin3 "umin3": ternary(I32), [], amd UMin3AMD;
    UMax3 "umax3": ternary(I32), [], amd UMax3AMD;
    /// The median of three, as are the other `mid3`s.
    UMid3 "umid3": ternary(I32), [], amd UMid3AMD;
    SMin3 "smin3": ternary(I32), [], amd SMin3AMD;
    SMax3 "smax3": ternary(I32), [], amd SMax3AMD;
    SMid3 "smid3": ternary(I32), [], amd SMid3AMD;
    FMin3 "fmin3": ternary(F32), [PARTIAL], amd FMin3AMD;
    FMax3 "fmax3": ternary(F32), [PARTIAL], amd FMax3AMD;
    FMid3 "fmid3": ternary(F32), [PARTIAL], amd FMid3AMD;

    ZeroExtend "zext": convert(INT, INT, Width::Wider), [], core UConvert;
    SignExtend "sext": convert(INT, INT, Width::Wider), [], core SConvert;
    /// The low bits of an integer.
    Narrow "narrow": convert(INT, INT, Width::Narrower), [], core UConvert;
    FConvert "fconvert": convert(FLOAT, FLOAT, Width::Different), [], core FConvert;
    /// Rounds to the nearest `f16`, whatever the program's mode.
    ToHalfNearest "to_half_nearest": convert(WIDER_THAN_F16, F16, Width::Narrower), [COMPOSED], core FConvert;
    /// Rounds to the next `f16` toward zero, likewise.
    ToHalfTowardZero "to_half_toward_zero": convert(WIDER_THAN_F16, F16, Width::Narrower), [COMPOSED], core FConvert;
    Quantize "quantize": unary(F32), [COMPOSED], core QuantizeToF16;
    UToF "u_to_f": convert(INT, FLOAT, Width::Any), [], core ConvertUToF;
    SToF "s_to_f": convert(INT, FLOAT, Width::Any), [], core ConvertSToF;
    /// Truncates, and if checked saturates, as `FToS` does.
    FToU "f_to_u": convert(FLOAT, INT, Width::Any), [PARTIAL], core ConvertFToU;
    FToS "f_to_s": convert(FLOAT, INT, Width::Any), [PARTIAL], core ConvertFToS;
    /// Between different types of as many bits, but for `bool`. Lane 0 has the lowest.
    Bitcast "bitcast": Form::Bitcast, [], core Bitcast;
    PackHalf "pack_half": fixed(&[Fixed(F32X2)], Type::I32), [], glsl PackHalf2x16;
    UnpackHalf "unpack_half": fixed(&[WORD_1], F32X2), [], glsl UnpackHalf2x16;
    PackSnorm4 "pack_snorm4": fixed(&[Fixed(F32X4)], Type::I32), [PARTIAL COMPOSED], glsl PackSnorm4x8;
    UnpackSnorm4 "unpack_snorm4": fixed(&[WORD_1], F32X4), [COMPOSED], glsl UnpackSnorm4x8;
    PackUnorm4 "pack_unorm4": fixed(&[Fixed(F32X4)], Type::I32), [PARTIAL COMPOSED], glsl PackUnorm4x8;
    UnpackUnorm4 "unpack_unorm4": fixed(&[WORD_1], F32X4), [COMPOSED], glsl UnpackUnorm4x8;
    PackSnorm2 "pack_snorm2": fixed(&[Fixed(F32X2)], Type::I32), [PARTIAL COMPOSED], glsl PackSnorm2x16;
    UnpackSnorm2 "unpack_snorm2": fixed(&[WORD_1], F32X2), [COMPOSED], glsl UnpackSnorm2x16;
    PackUnorm2 "pack_unorm2": fixed(&[Fixed(F32X2)], Type::I32), [PARTIAL COMPOSED], glsl PackUnorm2x16;
    UnpackUnorm2 "unpack_unorm2": fixed(&[WORD_1], F32X2), [COMPOSED], glsl UnpackUnorm2x16;

    /// Reads a [`Place`](super::Place).
    Load "load": Form::Access(AccessForm::Load), [PARTIAL READS], core Load;
    /// Writes its one operand of data to a place.
    Store "store": Form::Access(AccessForm::Store), [PARTIAL EFFECT], core Store;
    /// 16 aligned bytes of a uniform buffer, as an `i32x4`.
    LoadRow "load_row": Form::Access(AccessForm::Row), [PARTIAL], core Load;
    /// The size of a storage buffer in bytes, not in elements. Its place is the fixed one at 0.
    BufferSize "buffer_size": Form::Access(AccessForm::Size), [PARTIAL], core ArrayLength;
    /// Reads a matrix from a buffer. Its data are two constants: the bytes between its columns, and between their lanes.
    LoadMatrix "load_matrix": Form::Access(AccessForm::Matrix), [PARTIAL READS COMPOSED], core Load;
    /// How many elements a storage buffer has room for from a fixed place on. Its data is a constant, their stride.
    ArrayLength "array_length": Form::Access(AccessForm::Length), [PARTIAL COMPOSED], core ArrayLength;
    AtomicLoad "atomic_load": Form::Access(AccessForm::AtomicLoad), [PARTIAL READS], core AtomicLoad;
    AtomicStore "atomic_store": Form::Access(AccessForm::AtomicStore), [PARTIAL EFFECT], core AtomicStore;
    /// As each of the atomics that follow, it is relaxed, takes one operand of data, and gives the old value.
    AtomicAdd "atomic_add": atomic(ATOMIC_INT), [PARTIAL READS EFFECT], core AtomicIAdd;
    AtomicAnd "atomic_and": atomic(ATOMIC_INT), [PARTIAL READS EFFECT], core AtomicAnd;
    AtomicOr "atomic_or": atomic(ATOMIC_INT), [PARTIAL READS EFFECT], core AtomicOr;
    AtomicXor "atomic_xor": atomic(ATOMIC_INT), [PARTIAL READS EFFECT], core AtomicXor;
    AtomicUMin "atomic_umin": atomic(ATOMIC_INT), [PARTIAL READS EFFECT], core AtomicUMin;
    AtomicUMax "atomic_umax": atomic(ATOMIC_INT), [PARTIAL READS EFFECT], core AtomicUMax;
    AtomicSMin "atomic_smin": atomic(ATOMIC_INT), [PARTIAL READS EFFECT], core AtomicSMin;
    AtomicSMax "atomic_smax": atomic(ATOMIC_INT), [PARTIAL READS EFFECT], core AtomicSMax;
    AtomicExchange "atomic_exchange": atomic(ScalarSet::of(&[Scalar::I32, Scalar::I64, Scalar::F32, Scalar::F64])), [PARTIAL READS EFFECT], core AtomicExchange;
    /// Its data are the new value and then the one to compare with.
    AtomicCompareExchange "atomic_compare_exchange": Form::Access(AccessForm::CompareExchange), [PARTIAL READS EFFECT], core AtomicCompareExchange;
    AtomicFAdd "atomic_fadd": atomic(ATOMIC_FLOAT), [PARTIAL READS EFFECT], core AtomicFAddEXT;
    AtomicFMin "atomic_fmin": atomic(ATOMIC_FLOAT), [PARTIAL READS EFFECT], core AtomicFMinEXT;
    AtomicFMax "atomic_fmax": atomic(ATOMIC_FLOAT), [PARTIAL READS EFFECT], core AtomicFMaxEXT;
    /// Waits for other invocations, and orders memory, as the [immediate](super::Barrier) says.
    Barrier "barrier": Form::Barrier, [EFFECT CONVERGENT], core ControlBarrier;
    /// Orders memory as the [immediate](super::Barrier) says, without waiting.
    MemoryBarrier "memory_barrier": Form::Barrier, [EFFECT], core MemoryBarrier;

    /// Filters a texture at the level that the quad's derivatives give.
    Sample "sample": Form::Image(ImageForm::SampleImplicit), [PARTIAL CONVERGENT] in FRAGMENT, by_form;
    /// Filters a texture at a given level, or by given gradients.
    SampleLevel "sample_level": Form::Image(ImageForm::SampleExplicit), [PARTIAL], by_form;
    /// One component of each of the four texels that bilinear filtering would use.
    Gather "gather": Form::Image(ImageForm::Gather), [PARTIAL CONVERGENT], by_form;
    /// One texel of a texture, by integer coordinates.
    Fetch "fetch": Form::Image(ImageForm::Fetch), [PARTIAL], core ImageFetch;
    /// One texel of a storage image or input attachment.
    ImageLoad "image_load": Form::Image(ImageForm::Load), [PARTIAL READS], core ImageRead;
    ImageStore "image_store": Form::Image(ImageForm::Store), [PARTIAL EFFECT], core ImageWrite;
    /// The extent in texels, and then the layers of an array.
    ImageSize "image_size": Form::Image(ImageForm::Size), [PARTIAL], by_form;
    ImageLevels "image_levels": Form::Image(ImageForm::Levels), [PARTIAL], core ImageQueryLevels;
    ImageSamples "image_samples": Form::Image(ImageForm::Samples), [PARTIAL], core ImageQuerySamples;
    QueryLevel "query_level": Form::Image(ImageForm::QueryLevel), [PARTIAL CONVERGENT] in FRAGMENT, core ImageQueryLod;
    /// Whether a [code of residency](super::ImageAccess::residency) says that all texels are in memory.
    IsResident "is_resident": fixed(&[WORD_1], Type::BOOL), [], core ImageSparseTexelsResident;
    ImageAtomicLoad "image_atomic_load": Form::Image(ImageForm::AtomicLoad), [PARTIAL READS], core AtomicLoad;
    ImageAtomicStore "image_atomic_store": Form::Image(ImageForm::AtomicStore), [PARTIAL EFFECT], core AtomicStore;
    ImageAtomicAdd "image_atomic_add": Form::Image(ImageForm::Atomic), [PARTIAL READS EFFECT], core AtomicIAdd;
    ImageAtomicAnd "image_atomic_and": Form::Image(ImageForm::Atomic), [PARTIAL READS EFFECT], core AtomicAnd;
    ImageAtomicOr "image_atomic_or": Form::Image(ImageForm::Atomic), [PARTIAL READS EFFECT], core AtomicOr;
    ImageAtomicXor "image_atomic_xor": Form::Image(ImageForm::Atomic), [PARTIAL READS EFFECT], core AtomicXor;
    ImageAtomicUMin "image_atomic_umin": Form::Image(ImageForm::Atomic), [PARTIAL READS EFFECT], core AtomicUMin;
    ImageAtomicUMax "image_atomic_umax": Form::Image(ImageForm::Atomic), [PARTIAL READS EFFECT], core AtomicUMax;
    ImageAtomicSMin "image_atomic_smin": Form::Image(ImageForm::Atomic), [PARTIAL READS EFFECT], core AtomicSMin;
    ImageAtomicSMax "image_atomic_smax": Form::Image(ImageForm::Atomic), [PARTIAL READS EFFECT], core AtomicSMax;
    ImageAtomicExchange "image_atomic_exchange": Form::Image(ImageForm::Atomic), [PARTIAL READS EFFECT], core AtomicExchange;
    ImageAtomicCompareExchange "image_atomic_compare_exchange": Form::Image(ImageForm::CompareExchange), [PARTIAL READS EFFECT], core AtomicCompareExchange;

    DerivX "deriv_x": unary(F32), [CONVERGENT] in FRAGMENT, core DPdx;
    DerivY "deriv_y": unary(F32), [CONVERGENT] in FRAGMENT, core DPdy;
    DerivXFine "deriv_x_fine": unary(F32), [CONVERGENT] in FRAGMENT, core DPdxFine;
    DerivYFine "deriv_y_fine": unary(F32), [CONVERGENT] in FRAGMENT, core DPdyFine;
    DerivXCoarse "deriv_x_coarse": unary(F32), [CONVERGENT] in FRAGMENT, core DPdxCoarse;
    DerivYCoarse "deriv_y_coarse": unary(F32), [CONVERGENT] in FRAGMENT, core DPdyCoarse;
    Width "width": unary(F32), [CONVERGENT COMPOSED] in FRAGMENT, core Fwidth;
    WidthFine "width_fine": unary(F32), [CONVERGENT COMPOSED] in FRAGMENT, core FwidthFine;
    WidthCoarse "width_coarse": unary(F32), [CONVERGENT COMPOSED] in FRAGMENT, core FwidthCoarse;
    InterpolateAtCentroid "interpolate_at_centroid": interpolate(None), [PARTIAL] in FRAGMENT, glsl InterpolateAtCentroid;
    InterpolateAtSample "interpolate_at_sample": interpolate(Some(Type::I32)), [PARTIAL] in FRAGMENT, glsl InterpolateAtSample;
    InterpolateAtOffset "interpolate_at_offset": interpolate(Some(F32X2)), [PARTIAL] in FRAGMENT, glsl InterpolateAtOffset;
    /// The invocation goes on as a helper, which writes no memory and no outputs.
    Demote "demote": fixed(&[], Type::VOID), [EFFECT] in FRAGMENT, core DemoteToHelperInvocation;
    IsHelper "is_helper": fixed(&[], Type::BOOL), [READS] in FRAGMENT, core IsHelperInvocationEXT;
    InterlockBegin "interlock_begin": fixed(&[], Type::VOID), [EFFECT CONVERGENT] in FRAGMENT, core BeginInvocationInterlockEXT;
    InterlockEnd "interlock_end": fixed(&[], Type::VOID), [EFFECT CONVERGENT] in FRAGMENT, core EndInvocationInterlockEXT;

    /// Sends the outputs to the stream in the immediate. They keep their values.
    EmitVertex "emit_vertex": Form::Stream, [EFFECT] in GEOMETRY, by_form;
    /// Ends the strip of the stream in the immediate.
    EndPrimitive "end_primitive": Form::Stream, [EFFECT] in GEOMETRY, by_form;

    VoteAll "vote_all": fixed(&[BOOL_1], Type::BOOL), [CONVERGENT], subgroup GroupNonUniformAll SubgroupAllKHR;
    VoteAny "vote_any": fixed(&[BOOL_1], Type::BOOL), [CONVERGENT], subgroup GroupNonUniformAny SubgroupAnyKHR;
    VoteEqual "vote_equal": fixed(&[BOOL_1], Type::BOOL), [CONVERGENT], subgroup GroupNonUniformAllEqual SubgroupAllEqualKHR;
    /// A bit for each invocation of the subgroup, as an `i32x4`. Subgroup operations take no scope.
    Ballot "ballot": fixed(&[BOOL_1], Type::new(Scalar::I32, 4)), [CONVERGENT], subgroup GroupNonUniformBallot SubgroupBallotKHR;
    BroadcastFirst "broadcast_first": unary(ANY), [CONVERGENT], subgroup GroupNonUniformBroadcastFirst SubgroupFirstInvocationKHR;
    /// Takes a value, and the lane to read it from, which is the same in all invocations.
    Broadcast "broadcast": lanewise(ANY, &[T, WORD_1], T), [PARTIAL CONVERGENT], subgroup GroupNonUniformBroadcast SubgroupReadInvocationKHR;
    /// As `Broadcast`, but each invocation chooses its own lane.
    Shuffle "shuffle": lanewise(ANY, &[T, WORD_1], T), [PARTIAL CONVERGENT], subgroup GroupNonUniformShuffle;
    ShuffleXor "shuffle_xor": lanewise(ANY, &[T, WORD_1], T), [PARTIAL CONVERGENT COMPOSED], subgroup GroupNonUniformShuffleXor;
    ShuffleUp "shuffle_up": lanewise(ANY, &[T, WORD_1], T), [PARTIAL CONVERGENT COMPOSED], subgroup GroupNonUniformShuffleUp;
    ShuffleDown "shuffle_down": lanewise(ANY, &[T, WORD_1], T), [PARTIAL CONVERGENT COMPOSED], subgroup GroupNonUniformShuffleDown;
    Rotate "rotate": lanewise(ANY, &[T, WORD_1], T), [PARTIAL CONVERGENT COMPOSED], subgroup GroupNonUniformRotateKHR;
    /// Unlike a shuffle, it can always read a helper invocation, as the swaps can.
    QuadBroadcast "quad_broadcast": lanewise(ANY, &[T, WORD_1], T), [PARTIAL CONVERGENT COMPOSED], subgroup GroupNonUniformQuadBroadcast;
    QuadSwapX "quad_swap_x": unary(ANY), [CONVERGENT COMPOSED], subgroup GroupNonUniformQuadSwap;
    QuadSwapY "quad_swap_y": unary(ANY), [CONVERGENT COMPOSED], subgroup GroupNonUniformQuadSwap;
    QuadSwapDiagonal "quad_swap_diagonal": unary(ANY), [CONVERGENT COMPOSED], subgroup GroupNonUniformQuadSwap;
    Elect "elect": fixed(&[], Type::BOOL), [CONVERGENT COMPOSED], subgroup GroupNonUniformElect;
    /// As `VoteEqual`, for a value of any type.
    AllEqual "all_equal": plain(ANY, Lanes::Any, &[T], BOOL_1), [CONVERGENT COMPOSED], subgroup GroupNonUniformAllEqual;
    /// The invocation's own bit of a ballot.
    InverseBallot "inverse_ballot": fixed(&[BALLOT], Type::BOOL), [PARTIAL CONVERGENT COMPOSED], subgroup GroupNonUniformInverseBallot;
    BallotBit "ballot_bit": fixed(&[BALLOT, WORD_1], Type::BOOL), [PARTIAL CONVERGENT COMPOSED], subgroup GroupNonUniformBallotBitExtract;
    BallotCount "ballot_count": fixed(&[BALLOT], Type::I32), [CONVERGENT COMPOSED], subgroup GroupNonUniformBallotBitCount;
    /// Counts the bits up to the invocation's own, and that one.
    BallotCountInclusive "ballot_count_inclusive": fixed(&[BALLOT], Type::I32), [CONVERGENT COMPOSED], subgroup GroupNonUniformBallotBitCount;
    /// Counts the bits below the invocation's own.
    BallotCountExclusive "ballot_count_exclusive": fixed(&[BALLOT], Type::I32), [CONVERGENT COMPOSED], subgroup GroupNonUniformBallotBitCount;
    BallotLsb "ballot_lsb": fixed(&[BALLOT], Type::I32), [PARTIAL CONVERGENT COMPOSED], subgroup GroupNonUniformBallotFindLSB;
    BallotMsb "ballot_msb": fixed(&[BALLOT], Type::I32), [PARTIAL CONVERGENT COMPOSED], subgroup GroupNonUniformBallotFindMSB;
    /// As each reduction, it combines the values of the invocations that the [immediate](super::Scan) names.
    ReduceIAdd "reduce_iadd": Form::Reduction(INT), [CONVERGENT COMPOSED], subgroup GroupNonUniformIAdd;
    ReduceIMul "reduce_imul": Form::Reduction(INT), [CONVERGENT COMPOSED], subgroup GroupNonUniformIMul;
    ReduceUMin "reduce_umin": Form::Reduction(INT), [CONVERGENT COMPOSED], subgroup GroupNonUniformUMin;
    ReduceUMax "reduce_umax": Form::Reduction(INT), [CONVERGENT COMPOSED], subgroup GroupNonUniformUMax;
    ReduceSMin "reduce_smin": Form::Reduction(INT), [CONVERGENT COMPOSED], subgroup GroupNonUniformSMin;
    ReduceSMax "reduce_smax": Form::Reduction(INT), [CONVERGENT COMPOSED], subgroup GroupNonUniformSMax;
    ReduceAnd "reduce_and": Form::Reduction(INT), [CONVERGENT COMPOSED], subgroup GroupNonUniformBitwiseAnd;
    ReduceOr "reduce_or": Form::Reduction(INT), [CONVERGENT COMPOSED], subgroup GroupNonUniformBitwiseOr;
    ReduceXor "reduce_xor": Form::Reduction(INT), [CONVERGENT COMPOSED], subgroup GroupNonUniformBitwiseXor;
    ReduceFAdd "reduce_fadd": Form::Reduction(FLOAT), [CONVERGENT COMPOSED], subgroup GroupNonUniformFAdd;
    ReduceFMul "reduce_fmul": Form::Reduction(FLOAT), [CONVERGENT COMPOSED], subgroup GroupNonUniformFMul;
    ReduceFMin "reduce_fmin": Form::Reduction(FLOAT), [CONVERGENT COMPOSED], subgroup GroupNonUniformFMin;
    ReduceFMax "reduce_fmax": Form::Reduction(FLOAT), [CONVERGENT COMPOSED], subgroup GroupNonUniformFMax;
    ReduceLAnd "reduce_land": Form::Reduction(BOOL), [CONVERGENT COMPOSED], subgroup GroupNonUniformLogicalAnd;
    ReduceLOr "reduce_lor": Form::Reduction(BOOL), [CONVERGENT COMPOSED], subgroup GroupNonUniformLogicalOr;
    ReduceLXor "reduce_lxor": Form::Reduction(BOOL), [CONVERGENT COMPOSED], subgroup GroupNonUniformLogicalXor;
}

impl Op {
    #[doc(hidden)]
    pub fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    /// The spelling in the text form.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// Whether it needs the differences within a quad, which a compute shader has only with a derivative group.
    #[doc(hidden)]
    pub fn takes_derivatives(self) -> bool {
        matches!(self, Self::Sample | Self::QueryLevel) || (Self::DerivX..=Self::WidthCoarse).contains(&self)
    }

    /// Whether the operation has any of `traits`.
    #[doc(hidden)]
    pub fn is(self, traits: Traits) -> bool {
        self.row().traits.intersects(traits)
    }
}

impl std::fmt::Display for Op {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.name())
    }
}

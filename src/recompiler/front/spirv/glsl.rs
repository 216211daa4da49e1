//! Extended instructions: GLSL.std.450, and AMD's trinary minimum and maximum.

use super::arithmetic::ReverseTable;
use super::error::{Result, ensure, malformed, unsupported};
use super::module::InstructionSet;
use super::reader::Instruction;
use super::translator::Translator;
use super::types::Ty;
use crate::ir::expand::frexp;
use crate::ir::{Builder, Mapping, Op, Scalar, Type, Value};
use spirv::{GlslStd450Op as Glsl, SpvAmdShaderTrinaryMinmaxOp as Trinary};
use std::sync::LazyLock;

/// Where the arguments start among the operands of `OpExtInst`.
const ARGUMENTS: usize = 4;

static GLSL: LazyLock<ReverseTable> =
    LazyLock::new(|| ReverseTable::new(|mapping| if let Mapping::Glsl(op) = mapping { Some(op as u32) } else { None }));

static TRINARY: LazyLock<ReverseTable> = LazyLock::new(|| {
    ReverseTable::new(|mapping| if let Mapping::Trinary(op) = mapping { Some(op as u32) } else { None })
});

impl Translator<'_> {
    pub fn extended(&mut self, inst: &Instruction) -> Result<()> {
        match self.declarations.instruction_sets.get(inst.word(2)?) {
            Some(InstructionSet::NonSemantic) => Ok(()),
            Some(InstructionSet::Glsl) => self.glsl(inst),
            Some(InstructionSet::TrinaryMinMax) => self.trinary(inst),
            Some(&InstructionSet::Unknown(import)) => {
                let (name, _) = Instruction::at(self.words, import as usize)?.string(1)?;
                Err(unsupported!("extended instruction set {}", name.as_str()))
            }
            None => Err(malformed!("%{} is not an extended instruction set", inst.word(2)?)),
        }
    }

    fn glsl(&mut self, inst: &Instruction) -> Result<()> {
        let function = inst.enumerant(3, "GLSL.std.450 instruction", Glsl::from_u32)?;
        let (first, ids) = (inst.word(ARGUMENTS)?, inst.rest(ARGUMENTS));
        let value = match function {
            Glsl::Round => self.apply(Op::RoundEven, self.result_type(inst)?, ids)?,
            Glsl::Modf | Glsl::ModfStruct | Glsl::Frexp | Glsl::FrexpStruct => return self.split_float(inst, function),
            Glsl::MatrixInverse => return self.matrix_operation(inst, Op::Inverse, ids),
            Glsl::Determinant => return self.matrix_operation(inst, Op::Determinant, ids),
            Glsl::Ldexp => self.ldexp(first, inst.word(ARGUMENTS + 1)?)?,
            Glsl::Refract => self.refract(self.result_type(inst)?, ids)?,
            Glsl::InterpolateAtCentroid => self.interpolate(Op::InterpolateAtCentroid, first, None)?,
            Glsl::InterpolateAtSample => {
                let sample = self.index(inst.word(ARGUMENTS + 1)?)?;
                self.interpolate(Op::InterpolateAtSample, first, Some(sample))?
            }
            Glsl::InterpolateAtOffset => {
                let offset = self.floats(inst.word(ARGUMENTS + 1)?, 2)?;
                self.interpolate(Op::InterpolateAtOffset, first, Some(offset))?
            }
            Glsl::PackDouble2x32 | Glsl::UnpackDouble2x32 => self.bitcast(first, self.result_type(inst)?)?,
            _ => {
                let op = GLSL.get(function as u32).ok_or_else(|| unsupported!("GLSL.std.450's {function:?}"))?;
                self.apply(op, self.result_type(inst)?, ids)?
            }
        };
        self.finish(inst, &[value])
    }

    /// The exponent may have any width.
    fn ldexp(&mut self, x: u32, exponent: u32) -> Result<Value> {
        let (x, mut exponent) = (self.value(x)?, self.value(exponent)?);
        let (ty, power) = (self.ty(x), self.ty(exponent));
        ensure!(
            ty.scalar().is_float() && power.scalar().is_int() && ty.lanes() == power.lanes(),
            "Ldexp does not take these operands"
        );
        let mut b = self.builder();
        if power.scalar() == Scalar::I64 {
            let raised = b.op_const(Op::SMax, exponent, i64::from(i32::MIN) as u64);
            exponent = b.op_const(Op::SMin, raised, i32::MAX as u64);
        }
        let exponent = b.resize(exponent, Scalar::I32, true);
        Ok(b.op(Op::Ldexp, &[x, exponent]))
    }

    /// The ratio may have any width.
    fn refract(&mut self, ty: Type, ids: &[u32]) -> Result<Value> {
        let &[incident, normal, ratio] = ids else { return Err(malformed!("Refract takes 3 operands")) };
        let (incident, normal, ratio) =
            (self.value_of_type(incident, ty)?, self.value_of_type(normal, ty)?, self.value(ratio)?);
        ensure!(ty.scalar().is_float() && self.ty(ratio).scalar().is_float(), "Refract does not take these operands");
        let mut b = self.builder();
        let ratio = b.convert_float(ty.scalar(), ratio);
        Ok(b.op(Op::Refract, &[incident, normal, ratio]))
    }

    /// `modf` and `frexp`, whose second result goes to a pointer or into a struct.
    fn split_float(&mut self, inst: &Instruction, function: Glsl) -> Result<()> {
        let x = self.value(inst.word(ARGUMENTS)?)?;
        ensure!(self.ty(x).scalar().is_float(), "{function:?} does not take {}", self.ty(x));
        let has_pointer = matches!(function, Glsl::Modf | Glsl::Frexp);
        let pointer = if has_pointer { Some(self.pointer(inst.word(ARGUMENTS + 1)?)?) } else { None };
        let second_type: Ty = match pointer {
            Some(pointer) => pointer.ty,
            None => self.types.child(self.types.get(inst.word(0)?)?, 1)?.0,
        };
        let [first, second] = if matches!(function, Glsl::Modf | Glsl::ModfStruct) {
            modf(&mut self.builder(), x)
        } else {
            let scalar = self.types[second_type].leaf.map(Type::scalar).filter(|scalar| scalar.is_int());
            let scalar = scalar.ok_or_else(|| malformed!("the exponent is not an integer"))?;
            let [significand, exponent] = frexp(&mut self.builder(), x);
            [significand, self.resize(exponent, scalar, true)]
        };
        let Some(pointer) = pointer else { return self.finish_checked(inst, &[first, second]) };
        self.store(pointer, &[second])?;
        self.finish(inst, &[first])
    }

    fn trinary(&mut self, inst: &Instruction) -> Result<()> {
        let function = inst.enumerant(3, "trinary instruction", Trinary::from_u32)?;
        let (ty, ids) = (self.result_type(inst)?, inst.rest(ARGUMENTS));
        if let (Some(op), 32) = (TRINARY.get(function as u32), ty.scalar().bits()) {
            let value = self.apply(op, ty, ids)?;
            return self.finish(inst, &[value]);
        }
        let (min, max) = match function {
            Trinary::FMin3AMD | Trinary::FMax3AMD | Trinary::FMid3AMD => (Op::FMin, Op::FMax),
            Trinary::UMin3AMD | Trinary::UMax3AMD | Trinary::UMid3AMD => (Op::UMin, Op::UMax),
            Trinary::SMin3AMD | Trinary::SMax3AMD | Trinary::SMid3AMD => (Op::SMin, Op::SMax),
        };
        let &[x, y, z] = ids else { return Err(malformed!("{function:?} takes 3 operands")) };
        let (low, high) = (self.apply(min, ty, &[x, y])?, self.apply(max, ty, &[x, y])?);
        let z = self.value_of_type(z, self.ty(low))?;
        let mut b = self.builder();
        let value = match function {
            Trinary::FMin3AMD | Trinary::UMin3AMD | Trinary::SMin3AMD => b.op(min, &[low, z]),
            Trinary::FMax3AMD | Trinary::UMax3AMD | Trinary::SMax3AMD => b.op(max, &[high, z]),
            _ => {
                let capped = b.op(min, &[high, z]);
                b.op(max, &[low, capped])
            }
        };
        self.finish(inst, &[value])
    }
}

/// The fraction and the whole part, both with the sign of `x`.
fn modf(b: &mut Builder, x: Value) -> [Value; 2] {
    let whole = b.op(Op::Trunc, &[x]);
    let difference = b.op(Op::FSub, &[x, whole]);
    // For a whole number the difference would lose the sign, and for infinity it would be NaN.
    let is_whole = b.op(Op::FOrdEq, &[x, whole]);
    let [low, high, zero] = [-1.0, 1.0, 0.0].map(|number| b.float(b.ty(x), number));
    let finite = b.op(Op::NClamp, &[x, low, high]);
    let signed_zero = b.op(Op::FMul, &[finite, zero]);
    [b.select(is_whole, signed_zero, difference), whole]
}

//! Instructions that only compute. Most are a row of the opcode table, read backwards.

use super::error::{ErrorKind, Result, ensure, malformed, unsupported};
use super::float_bits;
use super::reader::Instruction;
use super::translator::Translator;
use crate::ir::{Builder, Form, Mapping, Op, RoundingMode, Rule, Scalar, Type, Value, Values};
use spirv::{Decoration, FPRoundingMode, Op as Spv};
use std::sync::LazyLock;

/// The plain operations, by the number that `code` finds in their mapping.
pub(super) struct ReverseTable([Option<Op>; 256]);

impl ReverseTable {
    pub fn new(code: fn(Mapping) -> Option<u32>) -> Self {
        let mut table = [None; 256];
        for &op in Op::ALL.iter().filter(|op| matches!(op.row().form, Form::Plain(_))) {
            if let Some(entry) = code(op.row().spirv).and_then(|code| table.get_mut(code as usize)) {
                *entry = Some(op);
            }
        }
        Self(table)
    }

    pub fn get(&self, code: u32) -> Option<Op> {
        *self.0.get(code as usize)?
    }
}

static CORE: LazyLock<ReverseTable> =
    LazyLock::new(|| ReverseTable::new(|mapping| if let Mapping::Core(op) = mapping { Some(op as u32) } else { None }));

/// Converts floats to `scalar`, unless they have it.
pub(super) fn convert_float(b: &mut Builder, scalar: Scalar, value: Value) -> Value {
    if b.ty(value).scalar() == scalar { value } else { b.convert(Op::FConvert, scalar, value) }
}

impl Translator<'_> {
    /// Translates an instruction that has no effect, and refuses any other.
    pub fn compute(&mut self, inst: &Instruction) -> Result<()> {
        let value = match inst.op {
            Spv::CompositeConstruct => return self.construct(inst),
            Spv::CompositeConstructReplicateEXT => return self.replicate(inst),
            Spv::CompositeExtract => return self.extract(inst),
            Spv::CompositeInsert => return self.insert(inst),
            Spv::VectorShuffle => return self.shuffle_vectors(inst),
            Spv::Select => return self.select(inst),
            Spv::IAddCarry => return self.pair(inst, Op::IAdd, Op::UAddCarry),
            Spv::ISubBorrow => return self.pair(inst, Op::ISub, Op::USubBorrow),
            Spv::UMulExtended => return self.pair(inst, Op::IMul, Op::UMulHigh),
            Spv::SMulExtended => return self.pair(inst, Op::IMul, Op::SMulHigh),
            Spv::Transpose
            | Spv::OuterProduct
            | Spv::VectorTimesScalar
            | Spv::MatrixTimesScalar
            | Spv::VectorTimesMatrix
            | Spv::MatrixTimesVector
            | Spv::MatrixTimesMatrix => return self.linear_algebra(inst),
            Spv::UConvert | Spv::SConvert => self.convert_integer(inst)?,
            Spv::FConvert => self.convert_width(inst)?,
            Spv::Bitcast => self.bitcast(inst.word(2)?, self.result_type(inst)?)?,
            Spv::QuantizeToF16 => {
                let value = self.value_of_type(inst.word(2)?, self.result_type(inst)?.with_scalar(Scalar::F32))?;
                float_bits::quantize_to_f16(&mut self.builder(), value)
            }
            Spv::DPdx => self.derivative(inst, Op::DerivX, None)?,
            Spv::DPdy => self.derivative(inst, Op::DerivY, None)?,
            Spv::DPdxFine => self.derivative(inst, Op::DerivXFine, None)?,
            Spv::DPdyFine => self.derivative(inst, Op::DerivYFine, None)?,
            Spv::DPdxCoarse => self.derivative(inst, Op::DerivXCoarse, None)?,
            Spv::DPdyCoarse => self.derivative(inst, Op::DerivYCoarse, None)?,
            Spv::Fwidth => self.derivative(inst, Op::DerivX, Some(Op::DerivY))?,
            Spv::FwidthFine => self.derivative(inst, Op::DerivXFine, Some(Op::DerivYFine))?,
            Spv::FwidthCoarse => self.derivative(inst, Op::DerivXCoarse, Some(Op::DerivYCoarse))?,
            other => {
                let op = CORE.get(other as u32).ok_or(ErrorKind::Instruction(other))?;
                self.apply(op, self.result_type(inst)?, inst.rest(2))?
            }
        };
        self.finish(inst, &[value])
    }

    /// Builds a plain operation once its operands are checked. Counts and amounts of any width become `i32`s.
    pub fn apply(&mut self, op: Op, result: Type, ids: &[u32]) -> Result<Value> {
        let Form::Plain(signature) = &op.row().form else { return Err(unsupported!("{op} as a plain operation")) };
        ensure!(ids.len() == signature.operands.len(), "{op} takes {} operands", signature.operands.len());
        let mut args = self.values(ids)?;
        let controlling = signature.controlling_operand().map(|position| self.ty(args[position]));
        let t = controlling.unwrap_or(Type::VOID);
        ensure!(controlling.is_none() || signature.accepts(t), "{op} does not take {t}");
        for (arg, &rule) in args.iter_mut().zip(signature.operands) {
            if matches!(rule, Rule::Words | Rule::Fixed(Type::I32)) && self.ty(*arg).scalar().is_int() {
                *arg = self.resize(*arg, Scalar::I32, false);
            }
            ensure!(rule.accepts(t, self.ty(*arg)), "{op} does not take an operand of {} here", self.ty(*arg));
        }
        let ty = signature.result.resolve(t).unwrap_or(result);
        ensure!(signature.result.accepts(t, ty), "{op} does not turn {t} into {ty}");
        let value = self.builder().push(op, ty, 0, &args);
        let counts_bits = signature.result == Rule::Words && result.scalar().is_int();
        Ok(if counts_bits { self.resize(value, result.scalar(), true) } else { value })
    }

    fn pair(&mut self, inst: &Instruction, low: Op, high: Op) -> Result<()> {
        let halves = [low, high].map(|op| self.apply(op, Type::VOID, inst.rest(2)));
        self.finish_checked(inst, &halves.into_iter().collect::<Result<Values>>()?)
    }

    fn convert_integer(&mut self, inst: &Instruction) -> Result<Value> {
        let (to, value) = (self.result_type(inst)?, self.value(inst.word(2)?)?);
        ensure!(to.scalar().is_int() && self.ty(value).scalar().is_int(), "{} does not become {to}", self.ty(value));
        Ok(self.resize(value, to.scalar(), inst.op == Spv::SConvert))
    }

    fn convert_width(&mut self, inst: &Instruction) -> Result<Value> {
        let to = self.result_type(inst)?;
        let value = self.apply(Op::FConvert, to, inst.rest(2))?;
        let Some(wanted) = self.decorations.of(inst.word(1)?).get(Decoration::FPRoundingMode) else { return Ok(value) };
        let wanted = FPRoundingMode::from_u32(wanted).ok_or_else(|| malformed!("{wanted} is no rounding mode"))?;
        match (wanted, self.program.modes.float_controls.of(to.scalar()).rounding) {
            (FPRoundingMode::RTE, None | Some(RoundingMode::NearestEven))
            | (FPRoundingMode::RTZ, Some(RoundingMode::TowardZero)) => Ok(value),
            _ => Err(unsupported!("decoration FPRoundingMode {wanted:?}, where the module rounds otherwise,")),
        }
    }

    pub fn bitcast(&mut self, id: u32, to: Type) -> Result<Value> {
        let value = self.value(id)?;
        let from = self.ty(value);
        let bits = |ty: Type| (ty.scalar() != Scalar::Bool).then(|| ty.lanes() * ty.scalar().bits());
        ensure!(bits(from).is_some() && bits(from) == bits(to), "{from} and {to} do not have the same bits");
        Ok(self.builder().bitcast(to, value))
    }

    /// One derivative, or the sum of the magnitudes of two.
    fn derivative(&mut self, inst: &Instruction, first: Op, second: Option<Op>) -> Result<Value> {
        let ty = self.result_type(inst)?;
        ensure!(matches!(ty.scalar(), Scalar::F16 | Scalar::F32), "{ty} has no derivative");
        let value = self.value_of_type(inst.word(2)?, ty)?;
        let b = &mut self.builder();
        let value = convert_float(b, Scalar::F32, value);
        let mut result = b.op(first, &[value]);
        if let Some(second) = second {
            let magnitudes = [result, b.op(second, &[value])].map(|slope| b.op(Op::FAbs, &[slope]));
            result = b.op(Op::FAdd, &magnitudes);
        }
        Ok(convert_float(b, ty.scalar(), result))
    }
}

//! Instructions that only compute. Most are a row of the opcode table, read backwards.

use super::error::{ErrorKind, Result, ensure, malformed, unsupported};
use super::reader::Instruction;
use super::translator::Translator;
use crate::ir::{Form, Mapping, Op, RoundingMode, Rule, Scalar, Type, Value, Values};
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
            | Spv::MatrixTimesScalar
            | Spv::VectorTimesMatrix
            | Spv::MatrixTimesVector
            | Spv::MatrixTimesMatrix => return self.linear_algebra(inst),
            Spv::UConvert | Spv::SConvert => self.convert_integer(inst)?,
            Spv::FConvert => self.convert_width(inst)?,
            Spv::Bitcast => self.bitcast(inst.word(2)?, self.result_type(inst)?)?,
            Spv::ConvertUToPtr | Spv::ConvertPtrToU => self.convert_address(inst)?,
            Spv::PtrEqual | Spv::PtrNotEqual | Spv::PtrDiff => self.compare_pointers(inst)?,
            Spv::SDot => self.integer_dot(inst, Op::SDot)?,
            Spv::UDot => self.integer_dot(inst, Op::UDot)?,
            Spv::SUDot => self.integer_dot(inst, Op::SUDot)?,
            Spv::SDotAccSat => self.integer_dot(inst, Op::SDotAdd)?,
            Spv::UDotAccSat => self.integer_dot(inst, Op::UDotAdd)?,
            Spv::SUDotAccSat => self.integer_dot(inst, Op::SUDotAdd)?,
            Spv::ImageSparseTexelsResident => self.apply(Op::IsResident, Type::BOOL, inst.rest(2))?,
            other => {
                let op = CORE.get(other as u32).ok_or(ErrorKind::Instruction(other))?;
                let ty = self.result_type(inst)?;
                match op.takes_derivatives() && ty.scalar() == Scalar::F16 {
                    true => self.derivative_of_halves(op, inst.word(2)?)?,
                    false => self.apply(op, ty, inst.rest(2))?,
                }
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
        let wanted = self.decorations.of(inst.word(1)?).get(Decoration::FPRoundingMode);
        let wanted =
            wanted.map(|code| FPRoundingMode::from_u32(code).ok_or_else(|| malformed!("{code} is no rounding mode")));
        let op = match (wanted.transpose()?, to.scalar(), self.program.modes.float_controls.of(to.scalar()).rounding) {
            (Some(FPRoundingMode::RTE), Scalar::F16, _) => Op::ToHalfNearest,
            (Some(FPRoundingMode::RTZ), Scalar::F16, _) => Op::ToHalfTowardZero,
            (None, ..)
            | (Some(FPRoundingMode::RTE), _, Some(RoundingMode::NearestEven))
            | (Some(FPRoundingMode::RTZ), _, Some(RoundingMode::TowardZero)) => Op::FConvert,
            (Some(wanted), ..) => {
                return Err(unsupported!("decoration FPRoundingMode {wanted:?} on a conversion to {to}"));
            }
        };
        self.apply(op, to, inst.rest(2))
    }

    fn integer_dot(&mut self, inst: &Instruction, op: Op) -> Result<Value> {
        let count = if matches!(op, Op::SDot | Op::UDot | Op::SUDot) { 2 } else { 3 };
        let ids = inst.rest(2).get(..count).ok_or_else(|| malformed!("{op} takes {count} operands"))?;
        ensure!(matches!(inst.rest(2 + count), [] | [0]), "the format of packed vectors is unknown");
        let (ty, args) = (self.result_type(inst)?, self.values(ids)?);
        Ok(self.builder().push(op, ty, 0, &args))
    }

    pub fn bitcast(&mut self, id: u32, to: Type) -> Result<Value> {
        let value = self.value(id)?;
        let from = self.ty(value);
        let bits = |ty: Type| (ty.scalar() != Scalar::Bool).then(|| ty.lanes() * ty.scalar().bits());
        ensure!(bits(from).is_some() && bits(from) == bits(to), "{from} and {to} do not have the same bits");
        Ok(self.builder().bitcast(to, value))
    }

    fn derivative_of_halves(&mut self, op: Op, id: u32) -> Result<Value> {
        let value = self.value(id)?;
        ensure!(self.ty(value).scalar() == Scalar::F16, "%{id} has the wrong type");
        let mut b = self.builder();
        let wide = b.convert_float(Scalar::F32, value);
        let result = b.op(op, &[wide]);
        Ok(b.convert_float(Scalar::F16, result))
    }
}

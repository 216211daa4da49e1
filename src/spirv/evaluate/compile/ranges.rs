//! Float instructions in range mode: the rule that each follows, and the float modes that bind it.

use super::glsl::{FIRST, FROM_SNORM, FROM_UNORM, LDEXP, TO_SNORM, TO_UNORM, split_functions};
use super::image::without_residency;
use super::operands::Operands;
use super::{Compiler, Id, Result, malformed};
use crate::evaluate::code::{Reg, Regs, Step};
use crate::evaluate::number::Number;
use crate::evaluate::ranges::{Format, Operation, Rule, may_move_halves};
use crate::evaluate::scalar;
use crate::machine::{Cell, Stage};
use rspirv::dr::{Instruction, Operand};
use rustc_apfloat::Round;
use spirv::{
    Decoration, FPRoundingMode, GlslStd450Op as Glsl, Op, SpvAmdShaderTrinaryMinmaxOp as Trinary, StorageClass,
};

/// How far a float times the greatest value of a normalized format may be off, as a share.
const PACKING_ERROR: f64 = 1.0 / (1 << 22) as f64;

/// What the operations of one instruction have in common.
#[derive(Clone, Copy)]
pub(super) struct Environment {
    from: Format,
    to: Format,
    may_rearrange: bool,
}

impl Environment {
    pub fn of(format: Format, may_rearrange: bool) -> Self {
        Self { from: format, to: format, may_rearrange }
    }

    /// For an instruction that the modes do not bind, but perhaps for `DenormPreserve`.
    fn unbound(self, keeps_denormals: bool) -> Self {
        let [from, to] = [self.from, self.to].map(|format| Format {
            keeps_denormals: keeps_denormals && format.keeps_denormals,
            ..Format::plain(format.width)
        });
        Self { from, to, ..self }
    }

    pub fn operation(self, rule: Rule, args: &[Reg]) -> Box<Operation> {
        let Self { from, to, may_rearrange } = self;
        Box::new(Operation { rule, from, to, may_rearrange, args: args.into() })
    }
}

fn core_rule(op: Op) -> Option<Rule> {
    Some(match op {
        Op::FAdd => Rule::Add,
        Op::FSub => Rule::Subtract,
        Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar => Rule::Multiply,
        Op::FDiv => Rule::Divide,
        Op::FRem => Rule::Remainder(f64::trunc),
        Op::FMod => Rule::Remainder(f64::floor),
        Op::FNegate => Rule::Negate,
        Op::FmaKHR => Rule::Fma,
        Op::FConvert => Rule::Convert,
        Op::QuantizeToF16 => Rule::Quantize,
        Op::ConvertUToF | Op::ConvertSToF => Rule::FromInteger { signed: op == Op::ConvertSToF },
        Op::ConvertFToU | Op::ConvertFToS => Rule::ToInteger(scalar::core(op)?, 0.0),
        Op::IsNan => Rule::IsNan,
        Op::IsInf => Rule::IsInfinite,
        _ if (Op::FOrdEqual..=Op::FUnordGreaterThanEqual).contains(&op) => Rule::Compare(scalar::core(op)?),
        _ => return None,
    })
}

fn glsl_rule(op: Glsl) -> Option<Rule> {
    use Glsl::*;
    Some(match op {
        FAbs => Rule::Magnitude,
        Round => Rule::Round,
        Fract => Rule::Fract,
        Fma => Rule::Fma,
        FSign | RoundEven | Trunc | Floor | Ceil | Step => Rule::Stepped(scalar::glsl(op)?),
        FMin | FMax | FClamp | NMin | NMax | NClamp => Rule::Monotonic(scalar::glsl(op)?),
        _ => Rule::Approximate(op, scalar::transcendental(op)?),
    })
}

impl Compiler<'_> {
    pub(super) fn ranged_instruction(&mut self, inst: &Instruction) -> Result<()> {
        let op = inst.class.opcode;
        let target = if op == Op::Store && self.code.estimates { Some(inst.id(0)?) } else { inst.result_id };
        let is_relaxed = target.is_some_and(|id| self.view.has((id, None), Decoration::RelaxedPrecision));
        if is_relaxed && self.code.estimates {
            return self.relaxed_instruction(inst);
        }
        // Whatever its result, it may still be undefined, or store something.
        self.precise_instruction(inst)?;
        if is_relaxed && self.types.is_float(inst.ty()?) {
            let anything = self.anything();
            self.define_filled(inst, anything)?;
        }
        Ok(())
    }

    /// Its operands and its result may each be cut to 16 bits.
    fn relaxed_instruction(&mut self, inst: &Instruction) -> Result<()> {
        let mut originals = Vec::new();
        for id in inst.operands.iter().filter_map(|operand| operand.id_ref_any()) {
            if self.value(id).is_ok_and(|value| self.types.is_float(value.ty)) {
                originals.push((id, self.change_floats(id, Rule::Relax, |format| format)?));
            }
        }
        self.precise_instruction(inst)?;
        for (id, regs) in originals.into_iter().rev() {
            self.replace_registers(id, regs);
        }
        match inst.result_id.filter(|&id| self.value(id).is_ok()) {
            Some(id) => self.change_floats(id, Rule::Relax, |format| format).map(drop),
            None => Ok(()),
        }
    }

    fn precise_instruction(&mut self, inst: &Instruction) -> Result<()> {
        if let Some(regs) = self.float_instruction(inst)? {
            return self.define(inst, regs);
        }
        // Every float operation allows for the same changes to its operands, so moves between those need not.
        let op = inst.class.opcode;
        let is_image =
            (Op::ImageSampleImplicitLod..=Op::ImageQueryLod).contains(&op) || without_residency(op).is_some();
        let lets_floats_out = is_image || matches!(op, Op::Store | Op::Bitcast | Op::AtomicStore | Op::AtomicExchange);
        // Vulkan has a cast keep denormals, but does not list it among the moves that keep NaNs, infinities and zeros.
        let on_the_way = |format: Format| Format {
            keeps_denormals: !is_image,
            keeps_specials: format.keeps_specials && !is_image && op != Op::Bitcast,
            ..format
        };
        let mut originals = Vec::new();
        for id in inst.operands.iter().filter_map(|operand| operand.id_ref_any()).filter(|_| lets_floats_out) {
            originals.push((id, self.move_floats(id, on_the_way)?));
        }
        self.nominal_instruction(inst)?;
        for (id, regs) in originals.into_iter().rev() {
            self.replace_registers(id, regs);
        }
        let is_input = op == Op::Load && self.pointer(inst.id(0)?)?.class == StorageClass::Input;
        match inst.result_id {
            Some(id) if is_image || is_input && self.code.modes.stage == Stage::Fragment => {
                self.move_floats(id, |format| Format::plain(format.width)).map(drop)
            }
            Some(id) if op == Op::Bitcast => self.move_floats(id, on_the_way).map(drop),
            Some(id) if is_input => self.move_floats(id, |format| format).map(drop),
            _ => Ok(()),
        }
    }

    /// Gives a value new registers, whose floats may have changed as the format allows. Returns the old ones.
    fn move_floats(&mut self, id: Id, format: impl Fn(Format) -> Format) -> Result<Regs> {
        self.change_floats(id, Rule::Move, format)
    }

    fn change_floats(&mut self, id: Id, rule: Rule, format: impl Fn(Format) -> Format) -> Result<Regs> {
        let value = self.value(id)?.clone();
        let mut regs = value.regs.clone();
        for (register, width) in regs.iter_mut().zip(self.types.float_widths(value.ty)?) {
            if let Some(width) = width {
                let environment = Environment::of(format(self.floats.format(width)), false);
                *register = self.bound(rule, environment, &[*register]);
            }
        }
        self.replace_registers(id, regs);
        Ok(value.regs)
    }

    fn replace_registers(&mut self, id: Id, regs: Regs) {
        if let Some(Some(value)) = self.values.get_mut(id as usize) {
            value.regs = regs;
        }
    }

    pub(super) fn bound(&mut self, rule: Rule, environment: Environment, args: &[Reg]) -> Reg {
        let dst = self.register();
        self.emit(Step::Bound { operation: environment.operation(rule, args), dst });
        dst
    }

    /// To half or twice the width.
    pub(super) fn recut_ranges(&mut self, regs: &[Reg], from: u8, to: u8) -> Regs {
        let environment = Environment::of(Format::plain(to), false);
        if from < to {
            return regs.chunks(2).map(|halves| self.bound(Rule::FromHalves, environment, halves)).collect();
        }
        let halves = regs.iter().flat_map(|&whole| [(whole, 0), (whole, 1)]);
        halves.map(|(whole, index)| self.bound(Rule::Half(index), environment, &[whole])).collect()
    }

    pub(super) fn anything(&mut self) -> Reg {
        let register = self.register();
        self.code.initial.push((register, Cell::UNSPECIFIED));
        register
    }

    fn environment(&self, inst: &Instruction, first: usize) -> Result<Environment> {
        let format = |number: Number| Format { width: number.width, ..self.floats.format(number.width) };
        let from = format(self.operand_number(inst, first)?);
        let to = self.result_number(inst).map_or(from, format);
        Ok(Environment { from, to, may_rearrange: !self.view.has((inst.result()?, None), Decoration::NoContraction) })
    }

    /// A conversion may be contracted with what uses its result, which then sees the number as it was. The range from
    /// one neighbour to the other holds that number too.
    fn may_skip_rounding(&self, conversion: Id, environment: Environment) -> bool {
        let is_local = |pointer: Id| {
            let class = self.view.definition(self.view.type_of(pointer)).and_then(|ty| ty.operands.first());
            matches!(class, Some(Operand::StorageClass(StorageClass::Function | StorageClass::Private)))
        };
        let computes = |inst: &&Instruction| match inst.class.opcode {
            Op::Bitcast => false,
            Op::Store => inst.id(0).is_ok_and(is_local),
            _ => true,
        };
        let operands = || {
            let all = self.view.code().filter(computes).flat_map(|inst| &inst.operands);
            all.filter_map(Operand::id_ref_any).collect()
        };
        environment.may_rearrange
            && environment.to.rounding.is_some()
            && self.operands.get_or_init(operands).contains(&conversion)
    }

    fn each_lane(&mut self, inst: &Instruction, first: usize, rule: Rule, environment: Environment) -> Result<Regs> {
        let count = inst.operands.len().saturating_sub(first).min(4);
        Ok(self.rows(inst, first)?.iter().map(|row| self.bound(rule, environment, &row[..count])).collect())
    }

    /// `None` for an instruction that needs no rule.
    fn float_instruction(&mut self, inst: &Instruction) -> Result<Option<Regs>> {
        let op = inst.class.opcode;
        if let Some(rule) = core_rule(op) {
            let mut environment = self.environment(inst, 0)?;
            match self.view.rounding_mode(inst.result()?) {
                Some(FPRoundingMode::RTE) => environment.to.rounding = Some(Round::NearestTiesToEven),
                Some(FPRoundingMode::RTZ) => environment.to.rounding = Some(Round::TowardZero),
                Some(_) => environment.to.rounding = None,
                None if op == Op::FConvert && self.may_skip_rounding(inst.result()?, environment) => {
                    environment.to.rounding = None;
                }
                None => {}
            }
            match rule {
                Rule::Remainder(_) | Rule::Quantize | Rule::ToInteger(..) => environment = environment.unbound(false),
                Rule::FromInteger { .. } => environment.to.keeps_specials = false,
                Rule::Divide => (environment.from.keeps_denormals, environment.to.keeps_denormals) = (false, false),
                _ => {}
            }
            return self.each_lane(inst, 0, rule, environment).map(Some);
        }
        match op {
            _ if may_move_halves(op) => {
                self.nominal_instruction(inst)?;
                let (results, environment) = (self.value(inst.result()?)?.regs.clone(), self.environment(inst, 0)?);
                let rows = self.rows(inst, 0)?;
                let lane = |(result, [x, y, ..]): (Reg, [Reg; 4])| {
                    self.bound(Rule::MoveHalves(op), environment, &[result, x, y])
                };
                Ok(Some(results.into_iter().zip(rows).map(lane).collect()))
            }
            Op::Select if self.types.is_float(inst.ty()?) => {
                self.each_lane(inst, 0, Rule::Select, self.environment(inst, 1)?).map(Some)
            }
            Op::Dot | Op::MatrixTimesVector | Op::VectorTimesMatrix | Op::MatrixTimesMatrix | Op::OuterProduct => {
                let environment = self.environment(inst, 0)?;
                let entries = self.product_entries(inst)?;
                Ok(Some(entries.iter().map(|pairs| self.bound(Rule::Dot, environment, pairs.as_flattened())).collect()))
            }
            Op::ExtInst => match self.instruction_set(inst)? {
                "GLSL.std.450" => Glsl::from_u32(inst.word(1)?).map_or(Ok(None), |op| self.ranged_glsl(inst, op)),
                "SPV_AMD_shader_trinary_minmax" if self.types.is_float(inst.ty()?) => {
                    let op = Trinary::from_u32(inst.word(1)?).ok_or_else(|| malformed("no such instruction"))?;
                    let environment = self.environment(inst, FIRST)?.unbound(false);
                    self.each_lane(inst, FIRST, Rule::Monotonic(scalar::trinary(op)), environment).map(Some)
                }
                _ => Ok(None),
            },
            _ => Ok(None),
        }
    }

    fn ranged_glsl(&mut self, inst: &Instruction, op: Glsl) -> Result<Option<Regs>> {
        use Glsl::*;
        if matches!(op, InterpolateAtCentroid | InterpolateAtSample | InterpolateAtOffset) {
            let environment = Environment::of(Format::plain(self.result_number(inst)?.width), false);
            let lanes = self.interpolate(inst, op)?;
            return Ok(Some(lanes.iter().map(|&lane| self.bound(Rule::Move, environment, &[lane])).collect()));
        }
        let keeps_denormals = matches!(op, FAbs | FSign | FMin | FMax | FClamp | NMin | NMax | NClamp | Fma);
        let environment = self.environment(inst, FIRST)?.unbound(keeps_denormals);
        if let Some(rule) = glsl_rule(op) {
            return self.each_lane(inst, FIRST, rule, environment).map(Some);
        }
        let regs = match op {
            PackHalf2x16 => self.ranged_pack(inst, 16, Rule::Convert),
            PackUnorm2x16 => self.ranged_pack(inst, 16, Rule::ToInteger(TO_UNORM, PACKING_ERROR)),
            PackUnorm4x8 => self.ranged_pack(inst, 8, Rule::ToInteger(TO_UNORM, PACKING_ERROR)),
            PackSnorm2x16 => self.ranged_pack(inst, 16, Rule::ToInteger(TO_SNORM, PACKING_ERROR)),
            PackSnorm4x8 => self.ranged_pack(inst, 8, Rule::ToInteger(TO_SNORM, PACKING_ERROR)),
            UnpackHalf2x16 => self.ranged_unpack(inst, 16, Rule::Convert),
            UnpackUnorm2x16 => self.ranged_unpack(inst, 16, Rule::FromNormalized(FROM_UNORM)),
            UnpackUnorm4x8 => self.ranged_unpack(inst, 8, Rule::FromNormalized(FROM_UNORM)),
            UnpackSnorm2x16 => self.ranged_unpack(inst, 16, Rule::FromNormalized(FROM_SNORM)),
            UnpackSnorm4x8 => self.ranged_unpack(inst, 8, Rule::FromNormalized(FROM_SNORM)),
            UnpackDouble2x32 => {
                let double = self.each_lane(inst, FIRST, Rule::Move, Environment::of(environment.from, false))?;
                Ok(self.recut(&double, Number::plain(64), Number::WORD))
            }
            Modf | ModfStruct | Frexp | FrexpStruct => self.ranged_split(inst, op, environment.from),
            Ldexp => {
                let rule = Rule::Pointwise { function: LDEXP, gives_float: true };
                let rows = self.scaling_rows(inst)?;
                Ok(rows.iter().map(|row| self.bound(rule, environment, row)).collect())
            }
            _ if self.types.is_float(self.value(inst.id(FIRST)?)?.ty) => {
                self.ranged_formula(inst, op, environment.from)
            }
            _ => return Ok(None),
        };
        regs.map(Some)
    }

    fn ranged_pack(&mut self, inst: &Instruction, width: u8, rule: Rule) -> Result<Regs> {
        let environment = Environment { from: Format::plain(32), to: Format::plain(width), may_rearrange: false };
        let pieces = self.each_lane(inst, FIRST, rule, environment)?;
        Ok(self.recut(&pieces, Number::plain(width), Number::WORD))
    }

    fn ranged_unpack(&mut self, inst: &Instruction, width: u8, rule: Rule) -> Result<Regs> {
        let environment = Environment { from: Format::plain(width), to: Format::plain(32), may_rearrange: false };
        let pieces = self.recut(&self.regs(inst, FIRST)?, Number::WORD, Number::plain(width));
        Ok(pieces.iter().map(|&bits| self.bound(rule, environment, &[bits])).collect())
    }

    fn ranged_split(&mut self, inst: &Instruction, op: Glsl, format: Format) -> Result<Regs> {
        let ([first, second], lanes) = (split_functions(op), self.regs(inst, FIRST)?);
        let mut part = |function, gives_float: bool| -> Regs {
            let to = if gives_float { format } else { Format::plain(32) };
            let environment = Environment { from: format, to, may_rearrange: false };
            lanes.iter().map(|&x| self.bound(Rule::Pointwise { function, gives_float }, environment, &[x])).collect()
        };
        let (result, rest) = (part(first, true), part(second, matches!(op, Glsl::Modf | Glsl::ModfStruct)));
        self.give_both(inst, op, result, rest)
    }

    /// These inherit the precision of a formula in any order. Vulkan states none for a determinant or an inverse,
    /// which no emitter or subject here brings in; they get that of an expansion by cofactors.
    fn ranged_formula(&mut self, inst: &Instruction, op: Glsl, format: Format) -> Result<Regs> {
        let environment = Environment::of(format, true);
        let operands = (FIRST..inst.operands.len()).map(|at| self.regs(inst, at)).collect::<Result<Vec<_>>>()?;
        let root = |this: &mut Self, op, lanes: &[Reg]| {
            let square = this.bound(Rule::Dot, environment, &lanes.iter().flat_map(|&x| [x, x]).collect::<Regs>());
            glsl_rule(op).map(|rule| this.bound(rule, environment, &[square])).ok_or_else(|| malformed("no such root"))
        };
        Ok(match (op, &operands[..]) {
            (Glsl::Length, [x]) => Regs::from_elem(root(self, Glsl::Sqrt, x)?, 1),
            (Glsl::Distance, [_, _]) => {
                let difference = self.each_lane(inst, FIRST, Rule::Subtract, environment)?;
                Regs::from_elem(root(self, Glsl::Sqrt, &difference)?, 1)
            }
            (Glsl::Normalize, [x]) => {
                let scale = root(self, Glsl::InverseSqrt, x)?;
                x.iter().map(|&lane| self.bound(Rule::Multiply, environment, &[lane, scale])).collect()
            }
            (Glsl::Cross, [x, y]) if x.len() == 3 && y.len() == 3 => {
                let lane = |(i, j): (usize, usize)| {
                    let negated = self.bound(Rule::Negate, environment, &[y[i]]);
                    self.bound(Rule::Dot, environment, &[x[i], y[j], x[j], negated])
                };
                [(1, 2), (2, 0), (0, 1)].into_iter().map(lane).collect()
            }
            (Glsl::FMix, _) => {
                let (one, rows) = (self.constant(Number::plain(format.width).encode(1.0)), self.rows(inst, FIRST)?);
                let lane = |&[x, y, weight, _]: &[Reg; 4]| {
                    let negated = self.bound(Rule::Negate, environment, &[weight]);
                    self.bound(Rule::Dot, environment, &[x, one, x, negated, y, weight])
                };
                rows.iter().map(lane).collect()
            }
            _ => self.formula(inst, op, Some(environment))?,
        })
    }
}

//! Which values are the same under every correct driver and compiler, judged from the instructions that make them.
//!
//! This errs towards doubt, and never knows more than the evaluator's range mode will.

use shadewright_recompiler::ir::{Function, Op, Program, Role, Scalar, Stage, Type, Value, VariableKind};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Grade {
    /// Integers or bools with the same bits everywhere.
    Certain,
    /// Floats that are exact in any order, but for the sign of a zero.
    Exact(Terms),
    Doubtful,
}

/// Multiplied out, the expression has terms that are multiples of 2^-`fraction` and whose sizes add up to `size` at most.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Terms {
    pub size: f64,
    pub fraction: i32,
}

impl Terms {
    /// The bound on *tame* floats, which any statement may use. The product of two is still exact.
    pub fn tame(scalar: Scalar) -> Self {
        if scalar == Scalar::F16 { Self { size: 16.0, fraction: 1 } } else { Self { size: 128.0, fraction: 4 } }
    }

    pub fn of_constant(scalar: Scalar, bits: u64) -> Option<Self> {
        let value = match scalar {
            Scalar::F16 => half::f16::from_bits(bits as u16).to_f64(),
            Scalar::F32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        };
        let fraction = (0..24).find(|&bits| (value * 2f64.powi(bits)).fract() == 0.0)?;
        Some(Self { size: if value == 0.0 { 1.0 } else { value.abs() }, fraction })
    }

    pub fn is_tame(self, scalar: Scalar) -> bool {
        self.either(Self::tame(scalar)) == Self::tame(scalar)
    }

    fn either(self, other: Self) -> Self {
        Self { size: self.size.max(other.size), fraction: self.fraction.max(other.fraction) }
    }

    fn plus(self, other: Self) -> Self {
        Self { size: self.size + other.size, ..self.either(other) }
    }

    fn times(self, other: Self) -> Self {
        Self { size: (self.size * other.size).max(1.0), fraction: self.fraction + other.fraction }
    }

    /// With a bit to spare, for a comparison with zero. An `f64` may have been lowered to an `f32`.
    fn fits(self, scalar: Scalar) -> bool {
        self.size.max(1.0) * 2f64.powi(self.fraction) <= if scalar == Scalar::F16 { 1024.0 } else { 8_388_608.0 }
    }
}

/// Those of one function's values, by index.
#[derive(Default)]
pub(super) struct Grades(Vec<Grade>);

impl Grades {
    /// Grades the values that were made since the last call.
    pub fn update(&mut self, program: &Program, func: &Function, last: Value) {
        for index in self.0.len() as u32..=last.0 {
            self.0.push(self.grade(program, func, Value(index)).unwrap_or(Grade::Doubtful));
        }
    }

    /// For a graded integer that is known to be the same everywhere, though its instructions do not show it.
    pub fn vouch_for(&mut self, value: Value) {
        self.0[value.0 as usize] = Grade::Certain;
    }

    pub fn get(&self, value: Value) -> Grade {
        self.0[value.0 as usize]
    }

    /// Whether it may reach a branch, an address, a register or memory that is read back.
    pub fn is_tame(&self, func: &Function, value: Value) -> bool {
        match self.get(value) {
            Grade::Exact(terms) => terms.is_tame(func.ty(value).scalar()),
            grade => grade == Grade::Certain,
        }
    }

    fn grade(&self, program: &Program, func: &Function, value: Value) -> Option<Grade> {
        let (inst, args) = (func.inst(value), func.args(value));
        if inst.ty == Type::VOID {
            return None;
        }
        let scalar = inst.ty.scalar();
        let tame = if scalar.is_float() { Grade::Exact(Terms::tame(scalar)) } else { Grade::Certain };
        match inst.op {
            Op::Param | Op::Call => return Some(tame),
            Op::Load => {
                return match &program.variables[inst.access().var].kind {
                    VariableKind::Local(_) => Some(tame),
                    // Pipeline state may make a vertex attribute a float.
                    VariableKind::Input(input)
                        if program.stage == Stage::Vertex && matches!(input.role, Role::Generic(_)) =>
                    {
                        None
                    }
                    _ => (!scalar.is_float()).then_some(tame),
                };
            }
            _ => {}
        }
        let mut floats = smallvec::SmallVec::<[Terms; 4]>::new();
        for &arg in args {
            match self.0.get(arg.0 as usize)? {
                Grade::Certain => {}
                Grade::Exact(terms) => floats.push(*terms),
                Grade::Doubtful => return None,
            }
        }
        if scalar.is_float() {
            return float_terms(func, value, &floats).filter(|terms| terms.fits(scalar)).map(Grade::Exact);
        }
        let is_certain = match (inst.op, &floats[..]) {
            (_, []) | (Op::FToS | Op::FToU | Op::IsNan | Op::IsInf, _) => true,
            (_, [x, y]) if scalar == Scalar::Bool => x.plus(*y).fits(func.ty(args[0]).scalar()),
            _ => false,
        };
        is_certain.then_some(Grade::Certain)
    }
}

fn float_terms(func: &Function, value: Value, floats: &[Terms]) -> Option<Terms> {
    use Op::*;
    let (inst, args) = (func.inst(value), func.args(value));
    match (inst.op, floats) {
        (Const, _) => {
            let lanes = func.lane_bits(value)?.into_iter().take(inst.ty.lanes() as usize);
            let lanes = lanes.map(|bits| Terms::of_constant(inst.ty.scalar(), bits));
            lanes.reduce(|all, lane| Some(all?.either(lane?)))?
        }
        (SToF | UToF, _) => {
            let (source, shift) = (args[0], if inst.op == SToF { SShr } else { UShr });
            let shifted_out = if func.op(source) == shift { func.bits(func.args(source)[1]).unwrap_or(0) } else { 0 };
            let bits = u64::from(func.ty(source).scalar().bits()).saturating_sub(shifted_out).max(1);
            Some(Terms { size: 2f64.powi(bits as i32 - i32::from(inst.op == SToF)), fraction: 0 })
        }
        (FAdd | FSub, [x, y]) => Some(x.plus(*y)),
        (FMul, [x, y]) => Some(x.times(*y)),
        (Fma, [x, y, z]) => Some(x.times(*y).plus(*z)),
        (FDot, [x, y]) => Some(x.times(*y).times(Terms { size: func.ty(args[0]).lanes().into(), fraction: 0 })),
        (Floor | Ceil | Trunc | RoundEven, [x]) => Some(Terms { size: x.size.ceil(), fraction: 0 }),
        (Fract, [x]) => Some(Terms { size: 1.0, ..*x }),
        (
            Select | Construct | Concatenate | Extract | Insert | Swizzle | ExtractDynamic | InsertDynamic | Shuffle
            | Broadcast,
            _,
        )
        | (FNeg | FAbs | FConvert | FMin | FMax | NMin | NMax | FClamp | FMin3 | FMax3 | FMid3, _) => {
            floats.iter().copied().reduce(Terms::either)
        }
        _ => None,
    }
}

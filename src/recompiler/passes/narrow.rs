//! What a program does with scalars of 8 and 16 bits. To load, store and convert them needs less of a host than to
//! compute with them does.

use crate::Error;
use crate::ir::{Arena, DenormMode, Function, Op, Program, Scalar, Spec, SpecOrigin, Value, VariableKind};
use crate::target::{Feature, Profile};

pub const NARROW_SCALARS: [Scalar; 3] = [Scalar::I8, Scalar::I16, Scalar::F16];
const NARROW: u8 = 1 << Scalar::I8 as u8 | 1 << Scalar::I16 as u8 | 1 << Scalar::F16 as u8;

/// Each field has a bit for each scalar.
#[derive(Clone, Copy, Debug, Default)]
pub struct NarrowUse {
    computed: u8,
    only_stored: u8,
}

impl NarrowUse {
    pub fn of(program: &Program) -> Self {
        let (mut computed, mut converted, mut stored) = (0, 0, 0);
        for func in program.functions.items().iter().filter(|func| func.may_have_narrow_values()) {
            let bit = |value: Value| 1u8 << func.ty(value).scalar() as u8;
            computed |= 1 << func.result.scalar() as u8;
            for block in func.blocks.items() {
                block.params.iter().for_each(|&param| computed |= bit(param));
                for &value in &block.body {
                    let scalars = func.args(value).iter().fold(bit(value), |scalars, &arg| scalars | bit(arg));
                    if scalars & NARROW == 0 {
                        continue;
                    } else if is_plain_transfer(program, func, value) {
                        stored |= scalars;
                    } else if is_conversion(func.op(value)) && !func.is_constant(func.args(value)[0]) {
                        converted |= scalars;
                    } else {
                        computed |= scalars;
                    }
                }
            }
        }
        let computed = (computed | converted & !stored) & NARROW;
        Self { computed, only_stored: stored & NARROW & !computed }
    }

    #[inline]
    pub fn computes_with(self, scalar: Scalar) -> bool {
        self.computed >> scalar as u8 & 1 != 0
    }

    #[inline]
    pub fn only_stores(self, scalar: Scalar) -> bool {
        self.only_stored >> scalar as u8 & 1 != 0
    }
}

/// Whether it is a scalar, narrow or wide, that the host cannot compute with.
pub fn is_lacking(profile: &Profile, scalar: Scalar) -> bool {
    match scalar {
        Scalar::I8 => !profile.has(Feature::Int8),
        Scalar::I16 => !profile.has(Feature::Int16),
        Scalar::F16 => !profile.has(Feature::Float16),
        Scalar::I64 => !profile.has(Feature::Int64),
        Scalar::F64 => !profile.has(Feature::Float64),
        _ => false,
    }
}

/// Whether the program computes with such a scalar. All that the host lacks are then lowered, since one becomes another.
pub fn must_lower_narrow_types(program: &Program, profile: &Profile) -> bool {
    let mut lacking = NARROW_SCALARS.into_iter().filter(|&scalar| is_lacking(profile, scalar)).peekable();
    let used = lacking.peek().map(|_| NarrowUse::of(program)).unwrap_or_default();
    lacking.any(|scalar| used.computes_with(scalar))
}

/// A specialisation constant keeps its type, since the application gives so many bytes for it. So do all that it is
/// computed from.
pub fn refuse_lacking_spec_constants(program: &Program, profile: &Profile) -> Result<(), Error> {
    let constants = &program.spec_constants;
    if !constants.handles().any(|spec| is_lacking(profile, constants[spec].scalar)) {
        return Ok(());
    }
    // For each, the one on its way that needs a value. To give one to any other would not help.
    let mut culprits = Arena::<Spec, Option<Spec>>::default();
    for spec in constants.handles() {
        let through = |&operand: &Spec| match constants[operand].origin {
            SpecOrigin::Fixed => culprits[operand].and(Some(spec)),
            _ => culprits[operand],
        };
        let culprit = match &constants[spec].origin {
            _ if is_lacking(profile, constants[spec].scalar) => Some(spec),
            SpecOrigin::Derived(_, operands) => operands.iter().find_map(through),
            _ => None,
        };
        culprits.push(culprit);
    }
    for func in program.functions.items() {
        let mut specialised = func.instructions().filter(|&value| func.op(value) == Op::Specialised);
        if let Some(spec) = specialised.find_map(|value| culprits[func.inst(value).spec()]) {
            let constant = constants.describe(spec);
            return Err(Error::Specialisation { constant, purpose: "of a type that this host lacks" });
        }
    }
    Ok(())
}

fn is_conversion(op: Op) -> bool {
    matches!(op, Op::ZeroExtend | Op::SignExtend | Op::Narrow | Op::FConvert | Op::ToHalfNearest | Op::ToHalfTowardZero)
}

/// A load or store of a buffer or an attribute that is one instruction of the module.
fn is_plain_transfer(program: &Program, func: &Function, value: Value) -> bool {
    matches!(func.op(value), Op::Load | Op::Store | Op::LoadMatrix)
        && !func.args(value).iter().any(|&arg| is_lost_by_conversion(program, func, arg))
        && match &program.variables[func.inst(value).access().var].kind {
            VariableKind::Input(attribute) | VariableKind::Output(attribute) => {
                [1, attribute.shape.lanes].contains(&func.accessed_type(value).lanes())
            }
            kind => kind.is_byte_addressed(),
        }
}

/// A module that only stores halves makes a constant by a conversion, which may change a NaN or flush a denormal.
fn is_lost_by_conversion(program: &Program, func: &Function, value: Value) -> bool {
    const PLAIN_NAN: u64 = 0x7e00;
    let flushes = program.modes.float_controls.f16.denorms == Some(DenormMode::Flush);
    let is_denormal = |bits: u64| (1..0x400).contains(&(bits & 0x7fff));
    let lanes = func.lane_bits(value).filter(|_| func.ty(value).scalar() == Scalar::F16).unwrap_or_default();
    lanes
        .into_iter()
        .any(|bits| bits != PLAIN_NAN && Scalar::F16.float_value(bits).is_nan() || flushes && is_denormal(bits))
}

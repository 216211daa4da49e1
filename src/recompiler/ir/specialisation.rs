//! Specialisation constants: scalars that the application may choose when it makes a pipeline.

use super::semantics::LaneOperation;
use super::{Arena, Op, Scalar, Spec};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use std::sync::Arc;

/// A scalar that is known once the application has made its choices. [`Op::Specialised`] reads one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub struct SpecConstant {
    /// Its type.
    pub scalar: Scalar,
    /// Its bits if the application chooses nothing.
    pub default: u64,
    /// Where its value comes from.
    pub origin: SpecOrigin,
}

/// Where the value of a [`SpecConstant`] comes from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub enum SpecOrigin {
    /// It always has its default. It is there as an operand of others.
    Fixed,
    /// The application may choose it.
    Chosen {
        /// Its `SpecId`.
        id: u32,
        /// It is declared as a signed integer, for tools that reflect on the module.
        signed: bool,
        /// For messages. Spelt as a variable's name is.
        name: Option<Arc<str>>,
    },
    /// The result of an unchecked operation that [can be specialised](Op::can_be_specialised), on earlier constants.
    Derived(Op, SmallVec<[Spec; 3]>),
}

/// The specialisation constants of a program.
pub type SpecConstants = Arena<Spec, SpecConstant>;

impl SpecConstants {
    /// Adds a constant that always has these bits.
    pub fn fixed(&mut self, scalar: Scalar, bits: u64) -> Spec {
        self.push(SpecConstant { scalar, default: bits, origin: SpecOrigin::Fixed })
    }

    /// Adds the `scalar` that `op` makes of one or more `operands`, whose types must suit it.
    pub fn derived(&mut self, op: Op, scalar: Scalar, operands: &[Spec]) -> Spec {
        let default = self.default_of(op, scalar, operands);
        self.push(SpecConstant { scalar, default, origin: SpecOrigin::Derived(op, operands.into()) })
    }

    pub(super) fn default_of(&self, op: Op, to: Scalar, operands: &[Spec]) -> u64 {
        let bits = std::array::from_fn(|nth| operands.get(nth).map_or(0, |&operand| self[operand].default));
        if op == Op::Quantize {
            return quantised(bits[0]);
        }
        LaneOperation { op, from: self[operands[0]].scalar, to }.evaluate(bits)
    }

    /// Names a constant that the application may choose, and on which `spec` depends.
    pub(crate) fn describe(&self, spec: Spec) -> String {
        let mut current = spec;
        loop {
            let operands = match &self[current].origin {
                SpecOrigin::Chosen { id, name: Some(name), .. } => return format!("`{name}` (SpecId {id})"),
                SpecOrigin::Chosen { id, .. } => return format!("with SpecId {id}"),
                SpecOrigin::Derived(_, operands) => &operands[..],
                SpecOrigin::Fixed => &[],
            };
            match operands.iter().find(|&&operand| self[operand].origin != SpecOrigin::Fixed) {
                Some(&operand) => current = operand,
                None => return format!("{spec:?}"),
            }
        }
    }
}

impl Op {
    /// Whether SPIR-V lets a shader's `OpSpecConstantOp` do it.
    pub fn can_be_specialised(self) -> bool {
        use Op::*;
        matches!(self, Select | LNot | LAnd | LOr | LEq | LNe | ZeroExtend | SignExtend | Narrow | FConvert | Quantize)
            || matches!(self, IAdd | ISub | IMul | INeg | UDiv | SDiv | URem | SRem | SMod)
            || matches!(self, Not | And | Or | Xor | Shl | UShr | SShr)
            || matches!(self, IEq | INe | ULt | ULe | UGt | UGe | SLt | SLe | SGt | SGe)
    }
}

/// The nearest `f32` that a normal `f16` holds, or else a zero of the same sign.
fn quantised(bits: u64) -> u64 {
    const LEAST_NORMAL_HALF: f64 = 1.0 / 16384.0;
    let convert = |from, to, bits| LaneOperation { op: Op::FConvert, from, to }.evaluate([bits, 0, 0, 0]);
    if Scalar::F32.float_value(bits).abs() < LEAST_NORMAL_HALF {
        return bits & Scalar::F32.sign_bit();
    }
    convert(Scalar::F16, Scalar::F32, convert(Scalar::F32, Scalar::F16, bits))
}

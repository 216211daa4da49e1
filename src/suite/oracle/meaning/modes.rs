//! The execution modes stay, unless all that one is about has gone.

use super::side::Side;
use super::{Breaches, Pair, Rule};
use crate::oracle::interface::works_with_floats;
use rspirv::dr::Instruction;
use shadewright_spirv::module::{Operands, mode_of};
use spirv::ExecutionMode::{self, *};
use spirv::{BuiltIn, Op};

const FLOAT_MODES: [ExecutionMode; 5] =
    [DenormPreserve, DenormFlushToZero, RoundingModeRTE, RoundingModeRTZ, SignedZeroInfNanPreserve];

pub(super) fn has_float_mode(side: &Side<'_>, mode: ExecutionMode, bits: u32) -> bool {
    side.entry.modes.iter().any(|inst| mode_of(inst) == Some(mode) && inst.literal(2) == Some(bits))
}

pub(super) fn check(pair: &Pair<'_>, breaches: &mut Breaches) {
    let Pair { source, output, .. } = pair;
    for (one, other, change) in [(source, output, "lost"), (output, source, "gained")] {
        for inst in one.entry.modes.iter().filter(|inst| !other.entry.modes.iter().any(|it| is_same(it, inst))) {
            let Some(mode) = mode_of(inst).filter(|&mode| matters(pair, mode, inst)) else { continue };
            let message = format!("the output has {change} {}", inst.quoted());
            if FLOAT_MODES.contains(&mode) {
                breaches.add(Rule::FloatMode, message);
            } else if !pair.request.has_state {
                breaches.add(Rule::ExecutionMode, message);
            }
        }
    }
}

/// Ids differ from one module to the other.
fn is_same(one: &Instruction, other: &Instruction) -> bool {
    mode_of(one) == mode_of(other) && (2..5).all(|operand| one.literal(operand) == other.literal(operand))
}

fn matters(pair: &Pair<'_>, mode: ExecutionMode, inst: &Instruction) -> bool {
    let output = pair.output;
    let has_op_named =
        |parts: &[&str]| output.code.iter().any(|it| parts.iter().any(|part| it.class.opname.contains(part)));
    match mode {
        // The size can be stated in three ways, and has a rule of its own.
        LocalSize | LocalSizeId => false,
        Invocations => inst.literal(2) != Some(1),
        DepthReplacing | DepthGreater | DepthLess | DepthUnchanged => {
            output.entry.written(BuiltIn::FragDepth).is_some()
        }
        StencilRefReplacingEXT => output.entry.written(BuiltIn::FragStencilRefEXT).is_some(),
        Xfb => output.entry.outputs().any(|port| port.is_captured()),
        PixelInterlockOrderedEXT
        | PixelInterlockUnorderedEXT
        | SampleInterlockOrderedEXT
        | SampleInterlockUnorderedEXT => output.has_op(Op::BeginInvocationInterlockEXT),
        DerivativeGroupQuadsKHR | DerivativeGroupLinearKHR => {
            has_op_named(&["DPd", "Fwidth", "ImplicitLod", "QueryLod", "Quad"])
        }
        _ if FLOAT_MODES.contains(&mode) => {
            works_with_floats(output.view, inst.literal(2).unwrap_or(0), pair.request.profile)
        }
        _ => true,
    }
}

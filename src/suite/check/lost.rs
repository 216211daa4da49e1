//! What a tool's module no longer says, where that may be why it computes something else.

use rspirv::dr::{Instruction, Operand};
use shadewright_spirv::module::Parsed;
use spirv::Decoration;
use std::collections::BTreeSet;

/// Those that change what a module may compute. The others come and go with dead code.
const MEANINGFUL: [Decoration; 18] = {
    use Decoration::*;
    [
        NoContraction,
        FPRoundingMode,
        FPFastMathMode,
        Invariant,
        Volatile,
        Coherent,
        Aliased,
        NonUniform,
        Flat,
        NoPerspective,
        Centroid,
        Sample,
        Patch,
        RowMajor,
        XfbBuffer,
        XfbStride,
        Stream,
        SpecId,
    ]
};

/// The execution modes, and the kinds of decoration, that only `given` has.
pub(super) fn lost(given: &Parsed, returned: &Parsed) -> Vec<String> {
    statements(given).difference(&statements(returned)).cloned().collect()
}

fn statements(module: &Parsed) -> BTreeSet<String> {
    let mode = |inst: &Instruction| {
        let words = inst.operands.iter().filter(|operand| operand.id_ref_any().is_none()).map(ToString::to_string);
        format!("OpExecutionMode {}", words.collect::<Vec<_>>().join(" "))
    };
    let decoration = |operand: &Operand| match operand {
        Operand::Decoration(decoration) if MEANINGFUL.contains(decoration) => {
            Some(format!("OpDecorate {decoration:?}"))
        }
        _ => None,
    };
    let decorations = module.module().annotations.iter().flat_map(|inst| &inst.operands).filter_map(decoration);
    // A workgroup's size can be stated in three ways, and a change of it shows in the results.
    let modes = module.module().execution_modes.iter().map(mode).filter(|mode| !mode.contains("LocalSize"));
    modes.chain(decorations).collect()
}

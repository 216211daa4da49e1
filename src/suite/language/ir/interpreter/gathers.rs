//! Gathers on a host that has a workaround for them. A lookup is a hash of its operands, so another form of the same
//! gather has to be looked up in that form.

use super::arithmetic::Operation;
use super::machine::Machine;
use shadewright_recompiler::ir::{Dim, Op, Scalar};
use shadewright_recompiler::target::Workaround;
use shadewright_spirv::machine::{Cell, LookupOperand};

/// Those of one lane's lookup.
pub(super) type Operands = Vec<(LookupOperand, Vec<Cell>)>;

impl Machine<'_> {
    /// `image` is an index in the resources.
    pub(super) fn nudge_gather(&self, operands: &mut Operands, dim: Dim, image: usize) {
        if dim != Dim::D2 || !self.plan.workarounds.has(Workaround::GatherRounding) {
            return;
        }
        let size = self.resources.images[image].query_size(dim, 0);
        let to_float = Operation::new(Op::UToF, Scalar::I32, Scalar::F32, &self.plan.program.modes.float_controls);
        for (_, coordinate) in operands.iter_mut().filter(|(role, _)| *role == LookupOperand::Coordinate) {
            for (cell, texels) in coordinate.iter_mut().zip(size).take(2) {
                let terms = [Cell::float(1.0 / 512.0), to_float.apply([Cell::word(texels)])];
                let step = self.operation(Op::FDiv, Scalar::F32).apply(terms);
                *cell = self.operation(Op::FAdd, Scalar::F32).apply([*cell, step]);
            }
        }
    }

    /// The operands of the four gathers whose last texels make up one with four offsets, if the host needs those.
    pub(super) fn split_gather(&self, operands: &Operands) -> Option<[Operands; 4]> {
        let find = |wanted| operands.iter().find(|(role, _)| *role == wanted).map(|(_, cells)| cells);
        let (xs, ys) = (find(LookupOperand::OffsetsX)?, find(LookupOperand::OffsetsY)?);
        let with_offset = |texel: usize| {
            let mut own = operands.clone();
            own.retain(|(role, _)| !matches!(role, LookupOperand::OffsetsX | LookupOperand::OffsetsY));
            own.push((LookupOperand::Offset, vec![xs[texel], ys[texel]]));
            own
        };
        self.plan.workarounds.has(Workaround::GatherOffsets).then(|| std::array::from_fn(with_offset))
    }
}

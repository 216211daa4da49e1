//! The values of a draw that modules read from push constants. A case gives them as a host would.

use super::Case;
use shadewright_recompiler::RuntimeInfo;
use shadewright_recompiler::ir::{Program, VariableKind};
use shadewright_spirv::machine::FRAME;

/// In bytes from the start of the values, as docs/hosts.md has them.
pub(crate) const VIEWPORT_SCALE: u32 = 0;
pub(crate) const FRAME_HEIGHT: u32 = 8;
pub(crate) const MAX_OFFSET: u32 = 1 << 16;

/// The first multiple of 32 that is past a program's own push constants.
pub(crate) fn least_offset(program: &Program) -> u32 {
    let ends = program.variables.items().iter().map(|variable| match variable.kind {
        VariableKind::PushConstants { end, .. } => end.div_ceil(32).saturating_mul(32),
        _ => 0,
    });
    ends.max().unwrap_or(0)
}

/// Where the values start in a pipeline.
pub(crate) fn offset<'a>(stages: impl IntoIterator<Item = &'a Program>, runtime: &RuntimeInfo) -> u32 {
    runtime.draw_values_offset.unwrap_or_else(|| stages.into_iter().map(least_offset).max().unwrap_or(0))
}

impl Case {
    /// Adds the values that the state needs and the push constants stop short of. The height is that of the rows which
    /// are shaded, so flipped fragments have the coordinates that others would have had.
    pub(crate) fn supply_draw_values(&mut self) {
        let start = offset(self.source.programs(), &self.runtime);
        if !self.runtime.needs_draw_values() || !self.source.is_ir() || start > MAX_OFFSET {
            return;
        }
        let draw = &self.inputs.draw;
        let height = if draw.assembly.is_some() { FRAME[1] } else { draw.fragments.div_ceil(8) * 2 };
        let values = [2.0 / FRAME[0] as f32, 2.0 / height as f32, height as f32].map(f32::to_bits);
        let (words, first) = (&mut self.inputs.push_constants.0, start as usize / 4);
        words.resize(words.len().max(first), 0);
        words.extend(values.iter().skip(words.len() - first));
    }
}

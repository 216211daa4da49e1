//! Transform feedback, as a program declares it and as pipeline state does.

use super::host::Host;
use super::interface::Port;
use super::pipeline::Blueprint;
use shadewright_recompiler::ir::{BuiltIn, Capture, Role, Slot, Stage};
use shadewright_recompiler::target::{Feature, XfbVarying};
use shadewright_spirv::dice::Dice;

/// The four buffers, as they fill.
#[derive(Default)]
struct Buffers([Fill; 4]);

#[derive(Clone, Copy, Default)]
struct Fill {
    stream: Option<u32>,
    end: u32,
    alignment: u32,
}

impl Buffers {
    /// A buffer and an offset for `bytes` of scalars of `size`, unless other streams have taken every buffer.
    fn place(&mut self, dice: &mut Dice, stream: u32, size: u32, bytes: u32) -> Option<(u32, u32)> {
        let shared = self.0.iter().position(|fill| fill.stream == Some(stream)).filter(|_| dice.chance(65));
        let buffer = shared.or_else(|| dice.among((0..4).filter(|&buffer| self.0[buffer].stream.is_none())))?;
        let fill = &mut self.0[buffer];
        let offset = (fill.end + dice.pick(&[0, 0, 0, 4, 12])).next_multiple_of(size);
        *fill = Fill { stream: Some(stream), end: offset + bytes, alignment: fill.alignment.max(size) };
        Some((buffer as u32, offset))
    }

    fn strides(&self, dice: &mut Dice) -> [u32; 4] {
        self.0.map(|fill| (fill.end + dice.pick(&[0, 0, 4, 16])).next_multiple_of(fill.alignment.max(4)))
    }
}

fn can_capture(host: Host, stage: Stage, output: &Port) -> bool {
    let has_masks = host.has(Feature::MultiViewport) && host.has(Feature::ViewportMask);
    let is_dropped = output.is(BuiltIn::PointSize) && !host.has_builtin(BuiltIn::PointSize, stage)
        || output.is(BuiltIn::ViewportIndex) && !host.has(Feature::MultiViewport)
        || output.is(BuiltIn::ViewportMask) && !has_masks;
    output.attribute.shape.scalar.bits() >= 32 && !is_dropped
}

/// Marks some whole outputs as captured.
pub(super) fn declare(dice: &mut Dice, host: Host, last: &mut Blueprint) {
    let mut buffers = Buffers::default();
    // The members of `gl_PerVertex` are one block on some hosts, and a block has one buffer.
    let mut has_vertex_builtin = false;
    for output in &mut last.interface.outputs {
        let of_vertex = matches!(output.attribute.role, Role::BuiltIn(builtin) if builtin.belongs_to_vertex());
        if can_capture(host, last.stage, output) && !(of_vertex && has_vertex_builtin) && dice.chance(50) {
            let attribute = &mut output.attribute;
            let size = attribute.shape.scalar.bytes();
            let place = buffers.place(dice, attribute.stream, size, size * attribute.shape.scalars());
            attribute.capture = place.map(|(buffer, offset)| Capture { buffer, stride: 0, offset });
            has_vertex_builtin |= of_vertex;
        }
    }
    let strides = buffers.strides(dice);
    for capture in last.interface.outputs.iter_mut().filter_map(|output| output.attribute.capture.as_mut()) {
        capture.stride = strides[capture.buffer as usize];
    }
}

/// Runs of components of any outputs. They may repeat components, and name another stream than the output's.
pub(super) fn runs(dice: &mut Dice, host: Host, last: &Blueprint) -> Vec<XfbVarying> {
    let (mut buffers, mut runs) = (Buffers::default(), Vec::new());
    for _ in 0..dice.range(1..=4) {
        let outputs = last.interface.outputs.iter().filter(|output| can_capture(host, last.stage, output));
        let Some(output) = dice.among(outputs) else { break };
        let mut run = run_of(dice, output);
        if last.interface.has_streams && dice.chance(20) {
            run.stream = dice.below(4);
        }
        let size = output.attribute.shape.scalar.bytes();
        // A run is of a location, and so may go on into the next output there.
        let next =
            run.location.map(|location| Role::Generic(Slot { location, component: run.component + run.components }));
        let is_next = |other: &Port| Some(other.attribute.role) == next && other.attribute.shape.scalar.bits() == 32;
        run.components += u32::from(last.interface.outputs.iter().any(is_next));
        if let Some((buffer, offset)) = buffers.place(dice, run.stream, size, 4 * run.components) {
            runs.push(XfbVarying { buffer, offset, ..run });
        }
    }
    let strides = buffers.strides(dice);
    runs.into_iter().map(|run| XfbVarying { stride: strides[run.buffer as usize], ..run }).collect()
}

fn run_of(dice: &mut Dice, output: &Port) -> XfbVarying {
    let (shape, whole) = (&output.attribute.shape, dice.chance(40));
    let run = XfbVarying { stream: output.attribute.stream, ..XfbVarying::default() };
    let first = if whole { 0 } else { dice.below(shape.scalars()) };
    let mut length = |most: u32| if whole { most } else { dice.range(1..=most) };
    match output.attribute.role {
        Role::BuiltIn(builtin) => {
            XfbVarying { builtin: Some(builtin), component: first, components: length(shape.scalars() - first), ..run }
        }
        Role::Generic(slot) => {
            let (slot, size) = (shape.slot_of(slot, first), shape.components_per_scalar());
            let scalars = length((shape.lanes - first % shape.lanes).min((4 - slot.component) / size));
            XfbVarying { location: Some(slot.location), component: slot.component, components: scalars * size, ..run }
        }
    }
}

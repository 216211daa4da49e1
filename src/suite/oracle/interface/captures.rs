//! Transform feedback.

use super::Emitted;
use crate::oracle::complaint::Complaints;
use rustc_hash::FxHashMap;
use shadewright_recompiler::RuntimeInfo;
use shadewright_recompiler::ir::{BuiltIn, Program, Role, Shape, Slot};
use shadewright_recompiler::target::XfbVarying;
use shadewright_spirv::module::Entry;
use shadewright_spirv::module::{Operands, View};
use shadewright_spirv::module::{Port, builtin_name, components};
use spirv::{ExecutionMode, Op, Word};
use std::collections::BTreeMap;

/// The bytes that a type takes in a buffer.
#[derive(Clone, Copy)]
struct Footprint {
    size: u64,
    alignment: u64,
}

fn footprints(view: &View<'_>) -> FxHashMap<Word, Footprint> {
    view.fold_types(|inst, known: &FxHashMap<Word, Footprint>| {
        let repeated = |count: u32| {
            let Footprint { size, alignment } = *known.get(&inst.id(0))?;
            Some(Footprint { size: size.checked_next_multiple_of(alignment)?.checked_mul(count.into())?, alignment })
        };
        match inst.op() {
            Op::TypeInt | Op::TypeFloat => {
                let size = u64::from(inst.literal(0)? / 8).max(1);
                Some(Footprint { size, alignment: size })
            }
            Op::TypeVector | Op::TypeMatrix => repeated(inst.literal(1)?),
            Op::TypeArray => repeated(view.length(inst)?),
            Op::TypeStruct => inst.ids_from(0).try_fold(Footprint { size: 0, alignment: 1 }, |whole, member| {
                let member = known.get(&member)?;
                let size = whole.size.checked_next_multiple_of(member.alignment)?.checked_add(member.size)?;
                Some(Footprint { size, alignment: whole.alignment.max(member.alignment) })
            }),
            _ => None,
        }
    })
}

pub(super) fn check_alone(view: &View<'_>, entry: &Entry<'_>, complaints: &mut Complaints) {
    let mut captured: Vec<_> = entry.outputs().filter(|port| port.is_captured()).collect();
    let Some(first) = captured.first() else { return };
    if !entry.has_mode(ExecutionMode::Xfb) {
        complaints.interface("Xfb mode", format!("{first} is captured, but the entry point lacks the Xfb mode"));
    }
    captured.sort_by_key(|port| (port.xfb_buffer, port.xfb_offset));
    let footprints = footprints(view);
    let start = |port: &Port<'_>| u64::from(port.xfb_offset.unwrap_or(0));
    let end = |port: &Port<'_>| start(port).saturating_add(footprints.get(&port.ty).map_or(0, |found| found.size));
    for port in &captured {
        let Some(stride) = port.xfb_stride.map(u64::from) else {
            complaints.interface("capture stride", format!("{port} is captured, but has no XfbStride"));
            continue;
        };
        if end(port) > stride {
            let message =
                format!("{port} is captured at bytes {}..{}, past its XfbStride of {stride}", start(port), end(port));
            complaints.interface("capture overrun", message);
        }
        let alignment = footprints.get(&port.ty).map_or(1, |found| found.alignment);
        if start(port) % alignment != 0 || stride % alignment != 0 {
            let message = format!("the Offset and XfbStride of {port} must be multiples of {alignment}");
            complaints.interface("capture alignment", message);
        }
    }
    for (a, b) in captured.iter().zip(&captured[1..]).filter(|(a, b)| a.xfb_buffer == b.xfb_buffer) {
        if end(a) > start(b) {
            complaints.interface("capture overlap", format!("the captures of {a} and {b} overlap"));
        }
        if a.xfb_stride != b.xfb_stride {
            complaints.interface("capture stride", format!("{a} and {b} share a buffer, but not an XfbStride"));
        }
        if a.stream != b.stream {
            complaints.interface("capture stream", format!("{a} and {b} share a buffer, but not a Stream"));
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Source {
    Generic(Slot),
    BuiltIn(Option<BuiltIn>, u32),
}

/// Where a captured component comes from, and how it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Piece {
    source: Source,
    stride: u32,
    stream: u32,
}

/// Every captured component, by its buffer and offset.
#[derive(Default)]
struct Pieces(BTreeMap<(u32, u32), Piece>);

impl Pieces {
    fn add(&mut self, sources: &[Source], bytes: u32, (buffer, offset): (u32, u32), stride: u32, stream: u32) {
        for (&source, at) in sources.iter().zip(0..) {
            self.0.insert((buffer, offset.saturating_add(at * bytes)), Piece { source, stride, stream });
        }
    }

    fn of_state(runs: &[XfbVarying]) -> Self {
        let mut pieces = Self::default();
        for run in runs {
            let source = |component| match run.location {
                Some(location) => Source::Generic(Slot { location, component }),
                None => Source::BuiltIn(run.builtin, component),
            };
            let sources: Vec<_> = (run.component..run.component.saturating_add(run.components)).map(source).collect();
            pieces.add(&sources, 4, (run.buffer, run.offset), run.stride, run.stream);
        }
        pieces
    }

    fn of_program(program: &Program) -> Self {
        let mut pieces = Self::default();
        for (_, output) in program.variables.outputs() {
            let Some(capture) = output.capture else { continue };
            let bytes = output.shape.scalar.bytes().min(4);
            let sources = declared_sources(output.role, &output.shape);
            pieces.add(&sources, bytes, (capture.buffer, capture.offset), capture.stride, output.stream);
        }
        pieces
    }

    fn of_module(entry: &Entry<'_>) -> Self {
        let mut pieces = Self::default();
        for port in entry.outputs() {
            let (Some(start), Some(shape)) = (port.xfb_buffer.zip(port.xfb_offset), &port.shape) else { continue };
            let sources = sources(port.slot, port.builtin.and_then(builtin_name), shape);
            pieces.add(&sources, shape.scalar.bytes().min(4), start, port.xfb_stride.unwrap_or(0), port.stream);
        }
        pieces
    }
}

fn sources(slot: Option<Slot>, builtin: Option<BuiltIn>, shape: &Shape) -> Vec<Source> {
    match slot {
        Some(slot) => components(shape, slot).flatten().map(Source::Generic).collect(),
        None => (0..shape.scalars()).map(|index| Source::BuiltIn(builtin, index)).collect(),
    }
}

fn declared_sources(role: Role, shape: &Shape) -> Vec<Source> {
    match role {
        Role::Generic(slot) => sources(Some(slot), None, shape),
        Role::BuiltIn(builtin) => sources(None, Some(builtin), shape),
    }
}

/// The module captures just what the state asks for, or else what the program declares.
pub(super) fn check_against_state(stage: &Emitted<'_, '_>, runtime: &RuntimeInfo, complaints: &mut Complaints) {
    let runs = &runtime.xfb_varyings;
    let asked = if runs.is_empty() { Pieces::of_program(stage.program) } else { Pieces::of_state(runs) };
    let found = Pieces::of_module(stage.entry);
    if found.0.is_empty() && stage.entry.has_mode(ExecutionMode::Xfb) {
        complaints.interface("Xfb mode", "the entry point has the Xfb mode, but captures nothing".into());
    }
    // What a spare location holds shows only when the module runs.
    let is_spare = |source: Source| {
        let mut outputs = stage.program.variables.outputs();
        matches!(source, Source::Generic(_))
            && !outputs.any(|(_, output)| declared_sources(output.role, &output.shape).contains(&source))
    };
    for (&(buffer, offset), wanted) in &asked.0 {
        let piece = found.0.get(&(buffer, offset));
        let rule = match piece {
            None => "capture missing",
            Some(piece) if (piece.stride, piece.stream) != (wanted.stride, wanted.stream) => "capture layout",
            Some(piece) if piece.source != wanted.source && !is_spare(piece.source) => "capture source",
            Some(_) => continue,
        };
        complaints.interface(rule, format!("byte {offset} of buffer {buffer} should take {wanted:?}, not {piece:?}"));
    }
    if let Some(((buffer, offset), piece)) = found.0.iter().find(|(place, _)| !asked.0.contains_key(place)) {
        let message = format!("byte {offset} of buffer {buffer} takes {piece:?}, which nothing asks for");
        complaints.interface("capture surplus", message);
    }
}

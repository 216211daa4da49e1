//! Whether what a device left behind is among the things that Vulkan allows.

mod captures;
mod frame;

pub(crate) use frame::paint;

use super::Tally;
use super::formats::{decode, texel_size};
use super::job::{Binding, Job, Observed, Resource, Work};
use shadewright_recompiler::ir::Stage;
use shadewright_spirv::machine::{Buffer, Cell, Image, Mismatch, Outcome, channel_widths};
use std::fmt::{Arguments, Display};

type Judgement = Result<(), Box<Mismatch>>;

/// Two runs of the same inputs.
#[derive(Clone, Copy)]
pub(super) struct Prediction<'a> {
    /// The evaluator's, with every range.
    pub ranges: &'a Outcome,
    /// The interpreter's, which knows the values that depend on the order of invocations. Without IR, the evaluator's again.
    pub nominal: &'a Outcome,
}

pub(super) fn judge(job: &Job, prediction: Prediction<'_>, observed: &Observed) -> Result<Tally, Box<Mismatch>> {
    let mut judge = Judge { tally: Tally::default(), stage: Stage::Compute };
    let bindings = || job.bindings.iter().zip(&observed.resources);
    // In pipeline order, so that the first mismatch is nearest to its cause.
    for (binding, found) in bindings().filter(|(binding, _)| binding.stage != Stage::Fragment) {
        judge.binding(binding, prediction, found)?;
    }
    if let Work::Draw(draw) = &job.work {
        judge.captures(prediction.ranges, &observed.captures)?;
        judge.frame(draw, prediction, &observed.frame)?;
    }
    for (binding, found) in bindings().filter(|(binding, _)| binding.stage == Stage::Fragment) {
        judge.binding(binding, prediction, found)?;
    }
    for pointee in &job.pointees {
        let Some(stage) = pointee.writer else { continue };
        let buffers = [prediction.ranges, prediction.nominal].map(|outcome| &outcome.resources.buffers[pointee.index]);
        judge.stage = stage;
        judge.buffer(format_args!("`{}`", pointee.label), buffers, &pointee.bytes, &observed.heap[pointee.offset..])?;
    }
    Ok(judge.tally)
}

struct Judge {
    tally: Tally,
    /// The one that is blamed and credited.
    stage: Stage,
}

/// `expected`, unless the interpreter leaves it open.
pub(crate) fn unless_open(expected: Cell, nominal: Cell) -> Cell {
    if nominal.is_specified() { expected } else { Cell::UNSPECIFIED }
}

pub(crate) fn scalar(bytes: &[u8], offset: usize, width: u32) -> u64 {
    bytes[offset..][..width as usize / 8].iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

impl Judge {
    fn binding(&mut self, binding: &Binding, prediction: Prediction<'_>, found: &[Vec<u8>]) -> Judgement {
        self.stage = binding.stage;
        let (ranges, nominal) = (&prediction.ranges.resources, &prediction.nominal.resources);
        for (element, (resource, found)) in
            binding.elements.iter().zip(found).enumerate().filter(|_| binding.is_written)
        {
            let place = format_args!("`{}`[{element}]", binding.label);
            match *resource {
                Resource::Buffer(index, ref start) => {
                    self.buffer(place, [&ranges.buffers[index], &nominal.buffers[index]], start, found)?;
                }
                Resource::Image(index, ref picture) => {
                    self.image(place, [&ranges.images[index], &nominal.images[index]], &picture.bytes, found)?;
                }
                Resource::Sampler => {}
            }
        }
        Ok(())
    }

    fn buffer(
        &mut self,
        place: Arguments<'_>,
        [expected, nominal]: [&Buffer; 2],
        start: &[u8],
        found: &[u8],
    ) -> Judgement {
        for (offset, width, cell) in expected.scalars() {
            let cell = unless_open(cell, nominal.load(offset, width).unwrap_or_default());
            let [start, found] = [start, found].map(|bytes| scalar(bytes, offset as usize, width));
            self.memory("buffer", format_args!("buffer {place} byte {offset}"), width, cell, [start, found])?;
        }
        Ok(())
    }

    fn image(
        &mut self,
        place: Arguments<'_>,
        [expected, nominal]: [&Image; 2],
        start: &[u8],
        found: &[u8],
    ) -> Judgement {
        let Some(format) = expected.format() else { return Ok(()) };
        let texels = start.chunks(texel_size(format)).zip(found.chunks(texel_size(format)));
        for (texel, (start, found)) in texels.enumerate() {
            let (start, found) = (decode(format, start), decode(format, found));
            for channel in 0..channel_widths(format).len() {
                let cell = unless_open(expected.texels()[texel][channel], nominal.texels()[texel][channel]);
                // A multisampled image cannot be copied out.
                let cell =
                    if expected.samples() > 1 && cell != Cell::word(start[channel]) { Cell::UNSPECIFIED } else { cell };
                let place = format_args!("image {place} texel {texel} channel {channel}");
                self.memory("image", place, 32, cell, [start[channel].into(), found[channel].into()])?;
            }
        }
        Ok(())
    }

    /// What should stay as it was is checked, but not counted.
    fn memory(
        &mut self,
        kind: &str,
        place: Arguments<'_>,
        width: u32,
        expected: Cell,
        [start, found]: [u64; 2],
    ) -> Judgement {
        if found == start && expected == Cell::known(start) {
            Ok(())
        } else {
            self.cell(kind, place, width, expected, found)
        }
    }

    fn cell(&mut self, kind: &str, place: Arguments<'_>, width: u32, expected: Cell, found: u64) -> Judgement {
        self.tally.record(self.stage, expected);
        if expected.allows(width, found) { Ok(()) } else { self.fail(kind, place, expected, Cell::known(found)) }
    }

    #[cold]
    fn fail(&self, kind: &str, place: Arguments<'_>, expected: impl Display, actual: impl Display) -> Judgement {
        let (place, expected, actual) = (place.to_string(), expected.to_string(), actual.to_string());
        Err(Box::new(Mismatch { stage: self.stage, kind: kind.to_owned(), place, expected, actual }))
    }
}

//! Depth and colour.

use super::{Judge, Judgement, Prediction, scalar, unless_open};
use crate::subject::device::job::{BLANK, DrawJob, Picture};
use ash::vk;
use shadewright_recompiler::ir::{DepthHint, Stage};
use shadewright_spirv::machine::{BuiltIn, Cell, FRAME, Fragment, LaneOutput, Modes, Outcome, Port};

impl Judge {
    pub(super) fn frame(&mut self, draw: &DrawJob, prediction: Prediction<'_>, found: &[Vec<u8>]) -> Judgement {
        let last = prediction.ranges.stages.last().map_or(self.stage, |stage| stage.modes.stage);
        let feeder = self.stage;
        for (picture, found) in draw.frame.iter().zip(found) {
            let (channels, kind) = if picture.attachment.is_some() { (4, "colour") } else { (1, "depth") };
            let width = 8 * picture.texel_size / channels;
            let (expected, nominal) =
                (paint(picture, prediction.ranges, width), paint(picture, prediction.nominal, width));
            for (index, (expected, nominal)) in expected.into_iter().zip(nominal).enumerate() {
                let (texel, channel) = (index as u32 / channels, index as u32 % channels);
                let (x, y, layer) = (texel % FRAME[0], texel / FRAME[0] % FRAME[1], texel / FRAME[0] / FRAME[1]);
                let location = picture.attachment.unwrap_or(0);
                let place = format_args!("{kind} {location} channel {channel} at pixel ({x}, {y}) of layer {layer}");
                let found = scalar(found, index * width as usize / 8, width);
                self.stage = if kind == "depth" && !writes_depth(prediction.ranges) { feeder } else { last };
                match expected {
                    // A channel that the shader leaves alone is no output.
                    Some(Cell::UNDEFINED) => {}
                    Some(cell) => self.cell(kind, place, width, unless_open(cell, nominal.unwrap_or(cell)), found)?,
                    None if found == scalar(&[BLANK; 4], 0, width) => {}
                    None => self.fail("coverage", place, "no write", Cell::known(found))?,
                }
            }
        }
        if draw.frame.is_empty() && last == Stage::Fragment {
            self.tally.undrawn += 1;
        }
        Ok(())
    }
}

fn shaded(outcome: &Outcome) -> Option<(&Modes, &[LaneOutput])> {
    let stage = outcome.stages.last().filter(|stage| stage.modes.stage == Stage::Fragment)?;
    Some((&stage.modes, &stage.groups.first()?.lanes))
}

fn builtin(lane: &LaneOutput, builtin: BuiltIn) -> Option<Cell> {
    lane.vertex.varyings.get(Port::BuiltIn(builtin, 0)).map(|(_, cell)| cell)
}

fn writes_depth(outcome: &Outcome) -> bool {
    shaded(outcome).is_some_and(|(_, lanes)| lanes.iter().any(|lane| builtin(lane, BuiltIn::FragDepth).is_some()))
}

/// Each channel of an attachment after the draw; `None` where nothing is written.
pub(crate) fn paint(picture: &Picture, outcome: &Outcome, width: u32) -> Vec<Option<Cell>> {
    let mut cells = vec![None; picture.bytes.len() * 8 / width as usize];
    let fragments = outcome.drawn.iter().flat_map(|drawn| &drawn.fragments).flatten().enumerate();
    for (lane, fragment) in fragments.filter(|(_, fragment)| fragment.is_covered && fragment.layer < picture.layers) {
        let texel = ((fragment.layer * FRAME[1] + fragment.pixel[1]) * FRAME[0] + fragment.pixel[0]) as usize;
        let shaded = shaded(outcome).map(|(modes, lanes)| (modes, &lanes[lane]));
        match (picture.attachment, shaded) {
            (None, None) => cells[texel] = Some(fragment.depth),
            (None, Some((modes, _))) if modes.early_fragment_tests => cells[texel] = Some(fragment.depth),
            (None, Some((modes, lane))) => cells[texel] = written(lane, depth(modes, lane, fragment)).or(cells[texel]),
            (Some(location), Some((_, lane))) => {
                for (cell, component) in cells[4 * texel..].iter_mut().zip(0..4) {
                    let given = lane.vertex.varyings.get(Port::Generic { location, component }).unwrap_or_default().1;
                    *cell = written(lane, colour(picture.format, given, width)).or(*cell);
                }
            }
            (Some(_), None) => {}
        }
    }
    cells
}

/// `cell`, unless the fragment is discarded or its one sample is masked out.
fn written(lane: &LaneOutput, cell: Cell) -> Option<Cell> {
    match builtin(lane, BuiltIn::SampleMask) {
        _ if lane.discarded => None,
        Some(mask) if !mask.is_known() => Some(Cell::UNSPECIFIED),
        Some(mask) if mask.bits() & 1 == 0 => None,
        _ => Some(cell),
    }
}

/// A depth outside 0 to 1, or one that breaks the shader's promise, may be anything.
fn depth(modes: &Modes, lane: &LaneOutput, fragment: &Fragment) -> Cell {
    let Some(given) = builtin(lane, BuiltIn::FragDepth) else { return fragment.depth };
    let (Some([low, high]), Some([least, most])) = (given.bounds(32), fragment.depth.bounds(32)) else {
        return Cell::UNSPECIFIED;
    };
    let is_promised = match modes.depth_hint {
        Some(DepthHint::Greater) => low >= most,
        Some(DepthHint::Less) => high <= least,
        Some(DepthHint::Unchanged) => false,
        None => true,
    };
    if is_promised && low >= 0.0 && high <= 1.0 { flushable(given, 32) } else { Cell::UNSPECIFIED }
}

fn colour(format: vk::Format, given: Cell, width: u32) -> Cell {
    let is_float = matches!(format, vk::Format::R32G32B32A32_SFLOAT | vk::Format::R16G16B16A16_SFLOAT);
    if is_float && given != Cell::UNDEFINED { flushable(given, width) } else { given }
}

/// On its way to an attachment, a denormal may become a zero, a zero may change its sign, and a NaN may become anything.
fn flushable(cell: Cell, width: u32) -> Cell {
    let least = if width == 16 { 2f64.powi(-14) } else { f32::MIN_POSITIVE.into() };
    match cell.bounds(width) {
        Some([low, high]) if low < least && high > -least => cell.union(Cell::covering(width, -0.0, 0.0), width),
        Some(_) => cell,
        None => Cell::UNSPECIFIED,
    }
}

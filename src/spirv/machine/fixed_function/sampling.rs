//! Sampling and gathering with the sampler that a device is given: nearest texel, nearest level, clamped to the edge.

use crate::machine::{Cell, Dim, Image, LookupKind, LookupOperand as Operand, TexelAddress};

/// How far a coordinate must stay from the border between two texels, levels or layers.
const MARGIN: f64 = 0.125;

/// The result, if every device must read the same texels. `operands` gives the lanes of an operand, if there is one.
pub fn nearest_texels(
    image: &Image,
    (dim, arrayed): (Dim, bool),
    kind: LookupKind,
    operands: impl Fn(Operand) -> Vec<Cell>,
) -> Option<[Cell; 4]> {
    let axes = match dim {
        Dim::D1 => 1,
        Dim::D2 => 2,
        Dim::D3 => 3,
        _ => return None,
    };
    let (coordinate, level) = (operands(Operand::Coordinate), level(image, kind, &operands)?);
    let layer = if arrayed { clamped(floor(*coordinate.get(axes)?, 1.0, 0.5)?, image.layers()) } else { 0 };
    let offset = |role, lane: usize| match operands(role).get(lane) {
        Some(cell) => Some(i64::from(cell.bits() as i32)).filter(|offset| cell.is_known() && (-8..8).contains(offset)),
        None => Some(0),
    };
    let extent = image.extent(level);
    let read = |shift: f64, steps: [i64; 3]| {
        let mut position = [0; 3];
        for axis in 0..axes {
            let texel = floor(*coordinate.get(axis)?, extent[axis].into(), shift)?;
            position[axis] = clamped(texel + offset(Operand::Offset, axis)? + steps[axis], extent[axis]);
        }
        Some(image.load_loosely(image.locate(TexelAddress { position, layer, level, sample: 0 })?))
    };
    let LookupKind::Gather(channel) = kind else { return read(0.0, [0; 3]) };
    let mut cells = [Cell::UNSPECIFIED; 4];
    for (lane, [x, y]) in [[0, 1], [1, 1], [1, 0], [0, 0]].into_iter().enumerate() {
        let has_four_offsets = !operands(Operand::OffsetsX).is_empty();
        let [x, y] = if has_four_offsets {
            [offset(Operand::OffsetsX, lane)?, offset(Operand::OffsetsY, lane)?]
        } else {
            [x, y]
        };
        cells[lane] = *read(-0.5, [x, y, 0])?.get(channel as usize)?;
    }
    Some(cells)
}

/// Levels from derivatives are approximate, so those count only where there is one level.
fn level(image: &Image, kind: LookupKind, operands: impl Fn(Operand) -> Vec<Cell>) -> Option<u32> {
    let others = [Operand::Bias, Operand::Level, Operand::MinLevel, Operand::GradientX, Operand::GradientY];
    let is_modest = |cell: Cell| cell.bounds(32).is_some_and(|bounds| bounds.iter().all(|bound| bound.abs() <= 512.0));
    if kind == LookupKind::QueryLevel || !operands(Operand::Reference).is_empty() {
        return None;
    }
    others.into_iter().flat_map(&operands).all(is_modest).then_some(())?;
    match (kind, &operands(Operand::Level)[..]) {
        _ if image.levels() == 1 => Some(0),
        (LookupKind::Gather(_), []) if operands(Operand::Bias).is_empty() => Some(0),
        (LookupKind::Sample, &[level]) => Some(clamped(floor(level, 1.0, 0.5)?, image.levels())),
        _ => None,
    }
}

fn floor(cell: Cell, scale: f64, shift: f64) -> Option<i64> {
    let [low, high] = cell.bounds(32)?.map(|bound| bound * scale + shift);
    let whole = (low - MARGIN).floor();
    (whole == (high + MARGIN).floor() && whole.abs() < 1024.0).then_some(whole as i64)
}

fn clamped(index: i64, count: u32) -> u32 {
    index.clamp(0, i64::from(count) - 1) as u32
}

//! Transform feedback.

use super::{Judge, Judgement, scalar};
use crate::subject::device::job::BLANK;
use shadewright_recompiler::ir::{Stage, TessPrimitive};
use shadewright_spirv::machine::{Captured, Outcome, Primitive, Vertex};

/// One buffer as the device left it.
struct Records<'a> {
    buffer: u32,
    stride: usize,
    bytes: &'a [u8],
}

impl Records<'_> {
    fn captures<'v>(&self, vertex: &'v Vertex) -> impl Iterator<Item = &'v Captured> {
        vertex.captures.iter().filter(|capture| capture.buffer == self.buffer)
    }

    fn found(&self, record: usize, capture: &Captured) -> u64 {
        scalar(self.bytes, record * self.stride + capture.offset as usize, capture.width)
    }

    fn holds(&self, record: usize, vertex: &Vertex) -> bool {
        self.captures(vertex).all(|capture| capture.cell.allows(capture.width, self.found(record, capture)))
    }

    /// A device may start a primitive at any of its vertices, but keeps its winding.
    fn rotation(&self, slot: usize, primitive: &Primitive) -> Option<usize> {
        let size = primitive.vertices.len();
        (0..size)
            .find(|first| (0..size).all(|at| self.holds(slot * size + at, &primitive.vertices[(first + at) % size])))
    }
}

impl Judge {
    pub(super) fn captures(&mut self, expected: &Outcome, found: &[Vec<u8>]) -> Judgement {
        let (Some(drawn), mut modes) = (&expected.drawn, expected.stages.iter().map(|stage| stage.modes)) else {
            return Ok(());
        };
        let tessellation = modes.clone().find(|modes| modes.stage == Stage::TessEval);
        self.stage = modes.rfind(|modes| modes.stage.feeds_rasterizer()).map_or(Stage::Vertex, |modes| modes.stage);
        let has_open_diagonal = tessellation
            .is_some_and(|modes| modes.tess_primitive == Some(TessPrimitive::Quads) && !modes.tess_point_mode);
        for (bytes, buffer) in found.iter().zip(0..) {
            let of_buffer =
                |primitive: &Primitive| primitive.vertices[0].captures.iter().find(|c| c.buffer == buffer).copied();
            let primitives: Vec<_> =
                drawn.primitives.iter().filter(|primitive| of_buffer(primitive).is_some()).collect();
            let stride = primitives.first().and_then(|first| of_buffer(first)).map_or(4, |capture| capture.stride);
            let records = Records { buffer, stride: stride as usize, bytes };
            match tessellation {
                None => self.in_order(&records, &primitives)?,
                Some(_) if has_open_diagonal => self.as_vertices(&records, &primitives)?,
                Some(_) => self.in_order(&records, &best_order(&records, &primitives))?,
            }
            self.nothing_else(&records, &primitives)?;
        }
        Ok(())
    }

    fn in_order(&mut self, records: &Records<'_>, primitives: &[&Primitive]) -> Judgement {
        for (slot, primitive) in primitives.iter().enumerate() {
            let (size, first) = (primitive.vertices.len(), records.rotation(slot, primitive).unwrap_or(0));
            (0..size)
                .try_for_each(|at| self.record(records, slot * size + at, &primitive.vertices[(first + at) % size]))?;
        }
        Ok(())
    }

    /// Every record is some vertex, and every vertex has some record.
    fn as_vertices(&mut self, records: &Records<'_>, primitives: &[&Primitive]) -> Judgement {
        let vertices: Vec<_> = primitives.iter().flat_map(|primitive| &primitive.vertices).collect();
        for (position, &vertex) in vertices.iter().enumerate() {
            let record = (0..vertices.len()).find(|&record| records.holds(record, vertex));
            self.record(records, record.unwrap_or(position), vertex)?;
            if !vertices.iter().any(|vertex| records.holds(position, vertex)) {
                return self.record(records, position, vertex);
            }
        }
        Ok(())
    }

    fn record(&mut self, records: &Records<'_>, record: usize, vertex: &Vertex) -> Judgement {
        records.captures(vertex).try_for_each(|capture| {
            let place = format_args!("capture buffer {} vertex {record} byte {}", records.buffer, capture.offset);
            self.cell("capture", place, capture.width, capture.cell, records.found(record, capture))
        })
    }

    fn nothing_else(&mut self, records: &Records<'_>, primitives: &[&Primitive]) -> Judgement {
        let mut rest = records.bytes.to_vec();
        for (record, vertex) in rest.chunks_mut(records.stride).zip(primitives.iter().flat_map(|p| &p.vertices)) {
            for capture in records.captures(vertex) {
                record[capture.offset as usize..][..capture.width as usize / 8].fill(BLANK);
            }
        }
        let Some(at) = rest.iter().position(|&byte| byte != BLANK) else { return Ok(()) };
        let place = format_args!(
            "capture buffer {} vertex {} byte {}",
            records.buffer,
            at / records.stride,
            at % records.stride
        );
        self.fail("capture-surplus", place, "no write", format_args!("{:#x}", rest[at]))
    }
}

/// The primitives in an order that puts as many as possible where the device has them: a maximum bipartite matching.
fn best_order<'a>(records: &Records<'_>, primitives: &[&'a Primitive]) -> Vec<&'a Primitive> {
    let count = primitives.len();
    let (mut in_slot, mut slot_of, mut unplaced) = (vec![None; count], vec![None; count], Vec::new());
    for newcomer in 0..count {
        // A breadth-first search for a chain of moves that ends in a free slot.
        let (mut claimed_by, mut queue) = (vec![None; count], std::collections::VecDeque::from([newcomer]));
        let mut free = None;
        while let Some(mover) = queue.pop_front().filter(|_| free.is_none()) {
            for slot in 0..count {
                if free.is_none() && claimed_by[slot].is_none() && records.rotation(slot, primitives[mover]).is_some() {
                    claimed_by[slot] = Some(mover);
                    match in_slot[slot] {
                        Some(occupant) => queue.push_back(occupant),
                        None => free = Some(slot),
                    }
                }
            }
        }
        unplaced.extend(free.is_none().then_some(newcomer));
        while let Some((slot, mover)) = free.and_then(|slot| Some((slot, claimed_by[slot]?))) {
            in_slot[slot] = Some(mover);
            free = slot_of[mover].replace(slot);
        }
    }
    let mut unplaced = unplaced.into_iter();
    in_slot.into_iter().filter_map(|placed| placed.or_else(|| unplaced.next())).map(|index| primitives[index]).collect()
}

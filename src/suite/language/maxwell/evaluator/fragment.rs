//! What a fragment shader reads of its pixel, and what it leaves there.

use super::Machine;
use super::float::{from_cell, saturated};
use super::lane::{Lane, PT, RZ, known};
use crate::language::maxwell::linking::is_varying;
use rustc_apfloat::Float;
use rustc_apfloat::ieee::Single;
use shadewright_recompiler::front::maxwell::encoding::Instruction;
use shadewright_recompiler::front::maxwell::encoding::Name::*;
use shadewright_spirv::machine::{BuiltIn, Cell, Port, SamplePoint};

/// The header has no mode for it.
const FOG: u32 = 0x2e8;

/// How far a few roundings and a reciprocal can move a product.
const TOLERANCE: f64 = 1.0 / (1 << 20) as f64;

/// The ends of a float that is zero, or so far from the ends of its type that products with others are normal.
fn moderate(cell: Cell) -> Option<[f64; 2]> {
    cell.bounds(32).filter(|ends| *ends == [0.0; 2] || ends.iter().all(|end| (1e-12..1e12).contains(&end.abs())))
}

/// All that the product of an input, its 1 / w and an instruction's factor may be.
fn product(input: Cell, inverse_w: Cell, factor: Cell) -> Option<Cell> {
    let ([input, _], [inverse_w, _]) = (moderate(input).filter(|_| input.is_known())?, moderate(inverse_w)?);
    let [a, b] = moderate(factor)?.map(|end| end * inverse_w);
    // The reciprocal of another point's 1 / w is taken for w, by hosts that have done the division themselves.
    let is_known = factor.is_known() || (a - 1.0).abs() < TOLERANCE;
    let (a, b) = (a * input, b * input);
    let error = a.abs() * TOLERANCE;
    is_known.then(|| Cell::covering(32, a.min(b) - error, a.max(b) + error))
}

impl Machine<'_> {
    fn pixel_value(&self, lane: u32, builtin: BuiltIn, scalar: u32) -> Cell {
        self.group.input(lane, Port::BuiltIn(builtin, scalar), None, 32)
    }

    /// An offset is two signed halves, in 4096ths of a pixel.
    fn sample_point(&self, lane: &Lane<'_>, inst: &Instruction) -> Option<SamplePoint> {
        Some(match inst.spelling(Mode) {
            "OFFSET" => {
                let both = lane.word(inst, C)?;
                SamplePoint::Offset([both as i16, (both >> 16) as i16].map(|it| Cell::float(f32::from(it) / 4096.0)))
            }
            _ if self.program.keys.per_sample == Some(true) => SamplePoint::OwnSample,
            "CENTROID" => SamplePoint::Centroid,
            _ => SamplePoint::Center,
        })
    }

    /// A value that is linear on the screen, so that the next pixels say what it is at an offset.
    fn on_screen(&self, lane: u32, builtin: BuiltIn, scalar: u32, point: SamplePoint) -> Option<Cell> {
        let SamplePoint::Offset(offset) = point else { return Some(self.pixel_value(lane, builtin, scalar)) };
        let number = |cell| known(cell).map(|bits| f64::from(f32::from_bits(bits)));
        let at = |lane| number(self.pixel_value(lane, builtin, scalar));
        let change = |axis: u32, distance| Some((at(lane | axis)? - at(lane & !axis)?) * number(distance)?);
        let exact = at(lane)? + change(1, offset[0])? + change(2, offset[1])?;
        (f64::from(exact as f32) == exact).then(|| Cell::float(exact as f32))
    }

    /// An input that is the same all over its primitive.
    fn flat_input(&self, lane: u32, address: u32) -> Option<Cell> {
        let keys = &self.program.keys;
        match keys.links.input_port(address) {
            None if address == 0x3fc => known(self.pixel_value(lane, BuiltIn::FrontFacing, 0))
                .map(|is_front| Cell::word(is_front.wrapping_neg())),
            _ if !keys.inputs.contains(&address) => None,
            Some(port @ Port::BuiltIn(BuiltIn::PrimitiveId | BuiltIn::Layer | BuiltIn::ViewportIndex, _)) => {
                Some(self.group.input(lane, port, None, 32))
            }
            Some(port @ Port::Generic { .. }) if keys.is_interpolated_alike(address) && address != FOG => {
                Some(self.group.input(lane, port, None, 32))
            }
            _ => None,
        }
    }

    /// The hardware interpolates an input in perspective over w, and leaves it to the instruction to multiply.
    fn interpolated_input(&self, lane: &Lane<'_>, inst: &Instruction, address: u32) -> Option<Cell> {
        let (keys, point) = (&self.program.keys, self.sample_point(lane, inst)?);
        let on_screen = |builtin, scalar| self.on_screen(lane.index, builtin, scalar, point);
        let is_listed = keys.inputs.contains(&address);
        let is_in_perspective = keys.smooth.contains(&address) || is_listed && matches!(address, 0x2c0..0x2e0 | FOG);
        let input = match address {
            0x70..0x80 if is_listed => self.unscaled(inst, address, on_screen(BuiltIn::FragCoord, address / 4 % 4)?),
            0x2e0 | 0x2e4 if is_listed && inst.spelling(Op) == "PASS" => {
                on_screen(BuiltIn::PointCoord, address / 4 % 4)?
            }
            _ if !keys.is_interpolated_alike(address) => return None,
            _ if is_in_perspective || keys.no_perspective.contains(&address) => {
                self.group.interpolate(lane.index, keys.links.input_port(address)?, 32, is_in_perspective, point)
            }
            _ => return None,
        };
        let one = Cell::float(1.0);
        let inverse_w = if is_in_perspective { on_screen(BuiltIn::FragCoord, 3)? } else { one };
        match inst.spelling(Op) {
            "CONSTANT" if is_listed || inst.is(Indexed) => None,
            "PASS" | "CONSTANT" if !is_in_perspective => Some(input),
            "PASS" | "CONSTANT" => product(input, inverse_w, one),
            _ => product(input, inverse_w, lane.cell(inst, B)),
        }
    }

    pub(super) fn interpolate(&self, lane: &mut Lane<'_>, inst: &Instruction) -> Option<()> {
        let is_indexed = inst.is(Indexed) && inst.get(A) != RZ;
        let in_array = |address: &u32| matches!(address, 0x80..0x2e0 | 0x300..0x3a0);
        let address = if is_indexed { lane.word(inst, A).filter(in_array)? } else { inst.get(Offset) };
        if inst.get(PredC) != PT || !address.is_multiple_of(4) {
            return None;
        }
        let mut cell = match (self.flat_input(lane.index, address), inst.spelling(Op)) {
            (Some(_), _) if inst.is(Mode) => return None,
            (Some(flat), "") if is_varying(address) => product(flat, Cell::float(1.0), lane.cell(inst, B))?,
            (Some(_), "") => return None,
            (Some(flat), _) => flat,
            // Built-ins that the stage lacks.
            (None, _) if matches!(address, 0x6c | 0x2f0..0x300) => Cell::word(0),
            (None, _) => self.interpolated_input(lane, inst, address)?,
        };
        if inst.is(Saturate) {
            cell = saturated(inst, from_cell::<Single>(cell).filter(|value| !value.is_denormal())?);
        }
        lane.write_cell(inst, cell)
    }

    /// A shader that runs once for its pixel is that of sample 0. The pixel counts as one sample, at its centre.
    pub(super) fn load_pixel(&self, lane: &mut Lane<'_>, inst: &Instruction) -> Option<()> {
        let mask = self.pixel_value(lane.index, BuiltIn::SampleMask, 0);
        let cell = match inst.spelling(Mode) {
            "COVMASK" => mask,
            "MY_INDEX" if self.program.keys.per_sample == Some(false) => Cell::word(0),
            "MY_INDEX" => self.pixel_value(lane.index, BuiltIn::SampleId, 0),
            "COUNT" => Cell::word(1),
            _ => Cell::word(0),
        };
        let is_covered = || {
            let sample = lane.word(inst, A)?.wrapping_add(inst.immediate(Offset));
            Some(known(mask)?.checked_shr(sample).unwrap_or(0) & 1 == 1)
        };
        let predicate = if inst.spelling(Mode) == "COVERED" { is_covered() } else { None };
        lane.set_predicate(inst, PredDest, predicate);
        lane.write_cell(inst, cell)
    }

    /// Each target that is written has four registers, from R0 on. The sample mask comes next, and then the depth.
    pub(super) fn write_fragment(&mut self, lane: &Lane<'_>) {
        let (keys, varyings) = (&self.program.keys, &mut self.output.lanes[lane.index as usize].vertex.varyings);
        let mut next = 0;
        for location in (0..8).filter(|location| keys.colours >> (4 * location) & 15 != 0) {
            for component in (0..4).filter(|component| keys.colours >> (4 * location + component) & 1 != 0) {
                varyings.set(Port::Generic { location, component }, 32, lane.register(next + component));
            }
            next += 4;
        }
        for (is_written, builtin, register) in
            [(keys.sample_mask, BuiltIn::SampleMask, next), (keys.depth, BuiltIn::FragDepth, next + 1)]
        {
            if is_written {
                varyings.set(Port::BuiltIn(builtin, 0), 32, lane.register(register));
            }
        }
    }
}

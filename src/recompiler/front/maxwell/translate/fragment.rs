//! Interpolation, pixel state, and the outputs that a fragment shader leaves in registers.

use super::cells::{Cell, HoldsCells};
use super::interface::{POSITION, Space, Target, vector_at};
use super::operands::{PT, RZ};
use super::{Outcome, Translator};
use crate::front::maxwell::ErrorKind;
use crate::front::maxwell::encoding::Name;
use crate::ir::{BuiltIn, Interpolation, Op, Role, Sampling, Stage, TexelKind, Type, Value, VariableKind};

/// Offsets from the pixel's centre count in these parts of a pixel.
const OFFSET_UNITS: f64 = 4096.0;

impl Translator<'_> {
    pub fn begin_fragment(&mut self) {
        if self.stage == Stage::Fragment && self.header.per_sample == Some(true) {
            // Even unused, it makes the shader run for each sample.
            self.builtin(BuiltIn::SampleId, 0);
        }
    }

    /// Each target that is written at all has four registers. The sample mask and the depth follow.
    pub fn end_fragment(&mut self) {
        if self.stage != Stage::Fragment {
            return;
        }
        let mut register = 0;
        for (location, kind) in (0..).zip(self.header.colour_kinds) {
            let (mask, ty) = (self.header.colour_masks() >> (4 * location) & 15, Type::of(kind.scalar()));
            if mask == 0 {
                continue;
            }
            let mut colour = vector_at(location, ty);
            colour.shape.signed = kind == TexelKind::Signed;
            let var = self.variables.declare(VariableKind::Output(colour));
            let lanes = if mask == 15 { 4 } else { 1 };
            for component in (0..4).step_by(lanes as usize).filter(|component| mask >> component & 1 != 0) {
                let value = self.registers_as_vector(register + component..register + component + lanes, ty);
                self.unchecked().store_at(var, component, value);
            }
            register += 4;
        }
        let others =
            [(BuiltIn::SampleMask, self.header.writes_sample_mask()), (BuiltIn::FragDepth, self.header.writes_depth())];
        for (register, (builtin, _)) in (register..).zip(others).filter(|(_, (_, is_written))| *is_written) {
            let (var, value) = (
                self.variables.builtin_output(builtin, self.stage),
                self.value(self.register(register), builtin.row().ty),
            );
            self.unchecked().store_at(var, 0, value);
        }
    }

    pub fn ipa(&mut self) -> Outcome {
        self.require_stage(Stage::Fragment, "only a fragment shader interpolates")?;
        if self.get(Name::PredC) != PT {
            return Err(ErrorKind::Unsupported("a predicate on the multiplication"));
        }
        let offset = (self.inst.spelling(Name::Mode) == "OFFSET").then(|| self.pixel_offset());
        let address = if self.is(Name::Indexed) && self.get(Name::A) != RZ {
            // The register holds the whole address.
            let address = self.integer(Name::A);
            self.known(address).ok_or(address)
        } else {
            Ok(self.get(Name::Offset))
        };
        let mut cell = match address {
            Ok(address) => self.interpolate(address, offset)?,
            Err(address) => {
                self.load_indexed(address, 0, Space::INPUT, |this, address| this.element(address, offset))?
            }
        };
        if self.is(Name::Saturate) {
            let value = self.value(cell, Type::F32);
            let saturated = self.finished(value);
            cell = self.cell(saturated);
        }
        self.set_cells(&[cell]);
        Ok(())
    }

    /// An index that reads a flat array cannot mean the interpolated inputs around it.
    fn element(&mut self, address: u32, offset: Option<[Value; 2]>) -> Outcome<Cell> {
        let is_flat = self.header.interpolation(address) == Some(Interpolation::Flat);
        if self.inst.spelling(Name::Op) == "CONSTANT" && !is_flat {
            return Ok(Cell::ZERO);
        }
        self.interpolate(address, offset)
    }

    fn pixel_offset(&mut self) -> [Value; 2] {
        let both = self.integer(Name::C);
        [0, 16].map(|start| {
            let units = self.field(both, start, 16, true);
            let float = self.convert(Op::SToF, Type::F32, units);
            self.float_with(Op::FMul, float, 1.0 / OFFSET_UNITS)
        })
    }

    /// The hardware interpolates `attribute / w`, and the shader multiplies by the reciprocal of the interpolated
    /// `1 / w`. The host has done both, so where the two meet they cancel.
    fn interpolate(&mut self, address: u32, offset: Option<[Value; 2]>) -> Outcome<Cell> {
        let Some(target) = self.target(address, Space::INPUT)? else {
            let value = self.default_value(address, Space::INPUT, Type::F32);
            return Ok(self.cell(value));
        };
        let input = self.variables[target.var].kind.attribute().expect("an input");
        let (role, interpolation, sampling) = (input.role, input.interpolation, input.sampling);
        if target.ty != Type::F32 || interpolation == Interpolation::Flat {
            let value = self.unchecked().load_at(target.ty, target.var, target.offset);
            let value = match target.ty {
                Type::BOOL => self.select_words(value, u32::MAX, 0),
                // `.SC` leaves it to the shade model, which does not multiply what is flat.
                Type::F32 if self.inst.spelling(Name::Op).is_empty() => {
                    let factor = self.factor();
                    self.op(Op::FMul, &[value, factor])
                }
                _ => value,
            };
            return Ok(self.cell(value));
        }
        let (op, is_varying) =
            (self.inst.spelling(Name::Op), matches!(role, Role::Generic(_) | Role::BuiltIn(BuiltIn::ClipDistance)));
        if op == "CONSTANT" && is_varying {
            // The host gives an input in one way only, so this reads as `.PASS` does.
            self.note_inexact();
        }
        let mut value =
            if is_varying { self.varying(target, sampling, offset) } else { self.screen_linear(target, offset) };
        value = self.unscaled_attribute(address, value);
        if address == POSITION.end - 4 {
            self.interface.inverse_ws.push(value);
        }
        let factor = matches!(op, "" | "SC").then(|| self.factor());
        let is_perspective = interpolation == Interpolation::Smooth && !POSITION.contains(&address);
        if !(is_perspective && factor.is_some_and(|factor| self.is_w(factor))) {
            if is_perspective
                && is_varying
                && let Some(position) = self.target(POSITION.end - 4, Space::INPUT)?
            {
                let inverse_w = self.screen_linear(position, offset);
                value = self.op(Op::FMul, &[value, inverse_w]);
            }
            value = factor.map_or(value, |factor| self.op(Op::FMul, &[value, factor]));
        }
        Ok(self.cell(value))
    }

    fn factor(&mut self) -> Value {
        self.value(self.register(self.get(Name::B)), Type::F32)
    }

    fn is_w(&self, value: Value) -> bool {
        let (Op::FDiv, &[one, divisor]) = (self.func.op(value), self.func.args(value)) else { return false };
        self.known(one) == Some(1f32.to_bits()) && self.interface.inverse_ws.binary_search(&divisor).is_ok()
    }

    fn varying(&mut self, target: Target, declared: Sampling, offset: Option<[Value; 2]>) -> Value {
        let at_centroid = self.inst.spelling(Name::Mode) == "CENTROID" && declared == Sampling::Center;
        let mut builder = self.unchecked();
        let place = builder.fixed_place(target.var, target.offset);
        match offset.map(|offset| builder.construct(&offset)) {
            Some(offset) => builder.access(Op::InterpolateAtOffset, Type::F32, place, &[offset]),
            None => {
                builder.access(if at_centroid { Op::InterpolateAtCentroid } else { Op::Load }, Type::F32, place, &[])
            }
        }
    }

    /// A built-in cannot be interpolated again, but its derivatives say what it is nearby.
    fn screen_linear(&mut self, target: Target, offset: Option<[Value; 2]>) -> Value {
        let centre = self.unchecked().load_at(Type::F32, target.var, target.offset);
        offset.into_iter().flatten().zip([Op::DerivX, Op::DerivY]).fold(centre, |sum, (distance, op)| {
            let slope = self.op(op, &[centre]);
            self.op(Op::Fma, &[slope, distance, sum])
        })
    }

    /// A shader cannot ask the host how many samples there are, or where. So the pixel is said to have one, at its centre.
    pub fn pixld(&mut self) -> Outcome {
        self.require_stage(Stage::Fragment, "only a fragment shader has a pixel")?;
        let mode = self.inst.spelling(Name::Mode);
        let value = match mode {
            "COVMASK" => self.builtin(BuiltIn::SampleMask, 0),
            "MY_INDEX" if self.header.per_sample != Some(false) => self.builtin(BuiltIn::SampleId, 0),
            "COUNT" => self.word(1),
            _ => self.word(0),
        };
        if !matches!(mode, "COVMASK" | "MY_INDEX") || self.writes_predicate(Name::PredDest) {
            self.note_inexact();
            let is_covered = if mode == "COVERED" { self.is_covered() } else { self.truth(false) };
            self.set_predicate(Name::PredDest, is_covered);
        }
        self.set_dest(value);
        Ok(())
    }

    fn is_covered(&mut self) -> Value {
        let (mask, sample) = (self.builtin(BuiltIn::SampleMask, 0), self.address());
        let shifted = self.shift(Op::UShr, mask, sample);
        self.bit(shifted, 0)
    }
}

//! Attributes and results, and what the options do to them.

use super::Lane;
use crate::language::textual::float::{OPEN, SINGLE, Vector};
use crate::language::textual::vector;
use shadewright_recompiler::front::arb::syntax::{Attribute, Matrix, MatrixForm, Output, ProgramOption, State};
use shadewright_spirv::machine::{BuiltIn, Cell, Port, SamplePoint, Stage, Varyings};
use std::array::from_fn;

const ZERO: Cell = Cell::float(0.0);
const ONE: Cell = Cell::float(1.0);

/// That of a varying, as docs/arb.md has it.
fn location_of(output: Output) -> Option<u32> {
    match output {
        Output::TexCoord(unit) => Some(unit),
        Output::Color { back, secondary } => Some(8 + 2 * u32::from(back) + u32::from(secondary)),
        Output::FogCoord => Some(12),
        _ => None,
    }
}

impl Lane<'_> {
    fn has(&self, option: ProgramOption) -> bool {
        self.program.options.contains(&option)
    }

    pub(super) fn attribute(&self, attribute: Attribute) -> Vector {
        let [x, y, z, w] = match self.program.stage {
            Stage::Vertex => self.vertex_attribute(attribute),
            _ => self.fragment_attribute(attribute),
        };
        match attribute {
            Attribute::FogCoord => [x, ZERO, ZERO, ONE],
            Attribute::Normal => [x, y, z, ONE],
            _ => [x, y, z, w],
        }
    }

    /// Each is at the generic attribute that it may alias.
    fn vertex_attribute(&self, attribute: Attribute) -> Vector {
        let location = match attribute {
            Attribute::Position => 0,
            Attribute::Weight => 1,
            Attribute::Normal => 2,
            Attribute::Color { secondary } => 3 + u32::from(secondary),
            Attribute::FogCoord => 5,
            Attribute::TexCoord(unit) => 8 + unit,
            Attribute::Generic(location) => location,
            Attribute::MatrixIndex => return [OPEN; 4],
        };
        from_fn(|channel| self.group.input(self.index, Port::Generic { location, component: channel as u32 }, None, 32))
    }

    fn fragment_attribute(&self, attribute: Attribute) -> Vector {
        let written_as = match attribute {
            Attribute::Color { secondary } => Output::Color { back: false, secondary },
            Attribute::FogCoord => Output::FogCoord,
            Attribute::TexCoord(unit) => Output::TexCoord(unit),
            _ => return self.fragment_position(),
        };
        let Some(location) = location_of(written_as) else { return [OPEN; 4] };
        from_fn(|channel| {
            let port = Port::Generic { location, component: channel as u32 };
            self.group.interpolate(self.index, port, 32, true, SamplePoint::Center)
        })
    }

    fn fragment_position(&self) -> Vector {
        let mut position: Vector = from_fn(|channel| {
            self.group.input(self.index, Port::BuiltIn(BuiltIn::FragCoord, channel as u32), None, 32)
        });
        let minus =
            |a: Cell, b: Cell| SINGLE.value(a).zip(SINGLE.value(b)).map_or(OPEN, |(a, b)| SINGLE.rounded(a - b));
        if self.has(ProgramOption::OriginUpperLeft) {
            position[1] = minus(self.bindings.state(State::FramebufferHeight)[1], position[1]);
        }
        if self.has(ProgramOption::PixelCenterInteger) {
            position[..2].iter_mut().for_each(|cell| *cell = minus(*cell, Cell::float(0.5)));
        }
        position
    }

    pub(super) fn results(&self) -> Varyings {
        let mut varyings = Varyings::default();
        let mut set = |port: &dyn Fn(u32) -> Port, cells: &[Cell]| {
            cells.iter().zip(0..).for_each(|(&cell, channel)| varyings.set(port(channel), 32, cell));
        };
        let built_in = |builtin| move |channel| Port::BuiltIn(builtin, channel);
        let at = |location| move |component| Port::Generic { location, component };
        for (output, value) in self.outputs() {
            let clamped = value.map(|cell| SINGLE.saturated(cell));
            match (output, location_of(output)) {
                (Output::Position, _) => set(&built_in(BuiltIn::Position), &value),
                (Output::PointSize, _) => set(&built_in(BuiltIn::PointSize), &value[..1]),
                (Output::Depth, _) => set(&built_in(BuiltIn::FragDepth), &clamped[2..3]),
                (Output::FragmentColor(target), _) => set(&at(target), &self.fogged(target, value)),
                (Output::Color { .. }, Some(location)) => set(&at(location), &clamped),
                (Output::FogCoord, Some(location)) => set(&at(location), &value[..1]),
                (_, Some(location)) => set(&at(location), &value),
                (_, None) => {}
            }
        }
        if self.has(ProgramOption::PositionInvariant) {
            let row = |row: usize| self.bindings.state(State::MatrixRow(Matrix::Mvp, MatrixForm::Plain, row as u8));
            let position: Vector = from_fn(|n| vector::dot(&row(n), &self.attribute(Attribute::Position)));
            set(&built_in(BuiltIn::Position), &position);
        }
        varyings
    }

    /// How much of the fragment's own colour is left, and the size of the numbers that this comes from.
    fn fog_factor(&self, option: ProgramOption) -> Option<(f64, f64)> {
        let distance = SINGLE.value(self.attribute(Attribute::FogCoord)[0])?;
        let [density, start, end, scale] = self.bindings.state(State::FogParams).map(|cell| SINGLE.value(cell));
        let (factor, size) = match option {
            ProgramOption::FogExp => ((-density? * distance).exp(), 1.0),
            ProgramOption::FogExp2 => ((-(density? * distance).powi(2)).exp(), 1.0),
            _ => ((end? - distance) / (end? - start?), 1.0 + (end?.abs() + distance.abs()) * scale?.abs()),
        };
        (distance.abs() < 1e18 && !factor.is_nan()).then(|| (factor.clamp(0.0, 1.0), size))
    }

    /// Fog applies to the clamped colour. Nothing says whether it does so in the draw buffers after the first.
    fn fogged(&self, target: u32, colour: Vector) -> Vector {
        let options = [ProgramOption::FogExp, ProgramOption::FogExp2, ProgramOption::FogLinear];
        let Some(option) = options.into_iter().find(|&option| self.has(option)) else { return colour };
        let (fog, factor) = (self.bindings.state(State::FogColor), self.fog_factor(option));
        let blended = |channel: usize| {
            let ((factor, size), fog) = (factor?, SINGLE.value(fog[channel])?);
            let [low, high] = SINGLE
                .saturated(colour[channel])
                .bounds(32)?
                .map(|own| SINGLE.near(factor * own + (1.0 - factor) * fog, size * (1.0 + fog.abs()), 16.0));
            Some(low.union(high, 32))
        };
        from_fn(|channel| match channel {
            _ if target > 0 => OPEN,
            3 => SINGLE.saturated(colour[3]),
            _ => blended(channel).unwrap_or(OPEN),
        })
    }
}

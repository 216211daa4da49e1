//! Runs ARB programs as their specifications describe them. It shares the parser with the front end, and nothing else.
//!
//! A value that they leave open is *unspecified*, as is all that is computed from it, and a comparison skips it.

mod interface;

use crate::language::textual::float::{OPEN, SINGLE, Vector};
use crate::language::textual::texture::{Level, Request, Target, quotient};
use crate::language::textual::{Bindings, vector};
use shadewright_recompiler::front::arb::syntax::{
    Instruction, ONE, Opcode, Output, Parameter, Program, Read, Source, Written, ZERO,
};
use shadewright_recompiler::front::assembly::Resource;
use shadewright_spirv::machine::{
    Cell, Dim, Executor, Group, GroupOutput, LookupKind, Modes, Reason, Resources, Stop, TexelKind,
};
use std::array::from_fn;

const UNDEFINED: Vector = [Cell::UNDEFINED; 4];

pub(super) struct Evaluator<'a> {
    pub program: &'a Program,
    pub bindings: &'a Bindings,
}

/// One vertex or fragment.
struct Lane<'a> {
    program: &'a Program,
    bindings: &'a Bindings,
    group: &'a Group<'a>,
    resources: &'a Resources,
    index: u32,
    /// All that has been written. An address is kept as a float.
    registers: Vec<(Written, Vector)>,
    is_killed: bool,
}

impl Executor for Evaluator<'_> {
    fn modes(&self) -> Modes {
        Modes::new(self.program.stage)
    }

    fn run(&mut self, group: &Group<'_>, resources: &mut Resources, output: &mut GroupOutput) -> Result<(), Stop> {
        let Self { program, bindings } = *self;
        for (output, index) in output.lanes.iter_mut().zip(0..) {
            let mut lane = Lane { program, bindings, group, resources, index, registers: Vec::new(), is_killed: false };
            program.instructions.iter().try_for_each(|inst| lane.execute(inst))?;
            (output.vertex.varyings, output.discarded) = (lane.results(), lane.is_killed);
        }
        Ok(())
    }
}

impl Lane<'_> {
    fn register(&self, register: Written) -> Vector {
        self.registers.iter().find(|(written, _)| *written == register).map_or(UNDEFINED, |(_, value)| *value)
    }

    fn outputs(&self) -> impl Iterator<Item = (Output, Vector)> {
        self.registers.iter().filter_map(|&(register, value)| match register {
            Written::Output(output) => Some((output, value)),
            _ => None,
        })
    }

    fn parameter(&self, parameter: Parameter) -> Vector {
        match parameter {
            Parameter::Constant(values) => values.map(Cell::float),
            Parameter::Env(index) => self.bindings.constant(0, index),
            Parameter::Local(index) => self.bindings.constant(1, index),
            Parameter::State(state) => self.bindings.state(state),
        }
    }

    fn source(&self, source: &Source) -> Vector {
        let register = match source.register {
            Read::Temporary(index) => self.register(Written::Temporary(index)),
            Read::Attribute(attribute) => self.attribute(attribute),
            Read::Parameter(parameter) => self.parameter(parameter),
            Read::Relative { array, address, offset } => {
                let index = SINGLE.value(self.register(Written::Address(address))[0]).map(|it| it + f64::from(offset));
                let element = index
                    .filter(|&index| index >= 0.0)
                    .and_then(|it| self.program.arrays[array as usize].get(it as usize));
                element.map_or([OPEN; 4], |&parameter| self.parameter(parameter))
            }
        };
        from_fn(|channel| match (source.swizzle[channel], source.negate >> channel & 1 == 1) {
            (ZERO, false) => Cell::float(0.0),
            (ZERO, true) => SINGLE.of_any_zero(0.0),
            (ONE, is_negated) => Cell::float(if is_negated { -1.0 } else { 1.0 }),
            (chosen, false) => register[usize::from(chosen)],
            (chosen, true) => SINGLE.negated(register[usize::from(chosen)]),
        })
    }

    fn execute(&mut self, inst: &Instruction) -> Result<(), Stop> {
        let sources: [Vector; 3] =
            from_fn(|nth| inst.sources.get(nth).map_or([Cell::word(0); 4], |it| self.source(it)));
        let [a, b, c] = sources;
        let Some(destination) = inst.destination else { return self.kill(a) };
        let computed = |name, a| vector::compute(name, [a, b, c]).unwrap_or([OPEN; 4]);
        let mut result = match inst.opcode {
            Opcode::Tex | Opcode::Txb | Opcode::Txp => self.texture(inst, a)?,
            Opcode::Swz => a,
            Opcode::Arl => computed("FLR", a),
            Opcode::Rsq => computed("RSQ", a.map(|cell| SINGLE.absolute(cell))),
            // OpenGL has 0 to the power of 0 be 1.
            Opcode::Pow if [a[0], b[0]].map(|cell| SINGLE.value(cell)) == [Some(0.0); 2] => [Cell::float(1.0); 4],
            opcode => computed(opcode.name(), a),
        };
        match inst.opcode {
            Opcode::Scs => result[2..].fill(OPEN),
            Opcode::Xpd => result[3] = OPEN,
            _ => {}
        }
        let old = self.register(destination.register);
        let new = if inst.saturate { result.map(|cell| SINGLE.saturated(cell)) } else { result };
        let merged = from_fn(|channel| if destination.mask >> channel & 1 == 1 { new[channel] } else { old[channel] });
        self.registers.retain(|(written, _)| *written != destination.register);
        self.registers.push((destination.register, merged));
        Ok(())
    }

    fn kill(&mut self, tested: Vector) -> Result<(), Stop> {
        let values = tested.map(|cell| SINGLE.value(cell));
        self.is_killed |= values.iter().flatten().any(|&value| value < 0.0);
        if !self.is_killed && values.contains(&None) {
            return Err(Stop::new(Reason::Unspecified, "an open value decides a KIL"));
        }
        Ok(())
    }

    fn texture(&self, inst: &Instruction, mut coordinate: Vector) -> Result<Vector, Stop> {
        let Some((unit, target)) = inst.texture else { return Ok([OPEN; 4]) };
        let (target, last) = (Target::named(target.name()), coordinate[3]);
        if inst.opcode == Opcode::Txp {
            // A direction is the same, divided or not, but a lookup is a hash of its operands.
            let is_known = !target.is_array && (target.dim != Dim::Cube || last == Cell::float(1.0));
            coordinate = coordinate.map(|cell| if is_known { quotient(cell, last) } else { OPEN });
        }
        let request = Request {
            kind: LookupKind::Sample,
            target,
            texel_kind: TexelKind::Float,
            coordinate,
            reference: coordinate[target.reference_channel()],
            level: if inst.opcode == Opcode::Txb { Level::Bias(last) } else { Level::Implicit },
            offset: None,
        };
        Ok(request.look_up(self.resources, self.bindings.find(self.resources, Resource::Texture(unit))?))
    }
}

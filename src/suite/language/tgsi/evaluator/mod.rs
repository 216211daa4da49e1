//! Runs TGSI as Gallium's documentation describes it. It shares the parser with the front end, and nothing else.
//!
//! A value that the documentation leaves open is *unspecified*, as is all that is computed from it, and a comparison
//! skips it. If one decides a branch or an address, the run stops.

mod arithmetic;
mod flow;
mod interface;
mod lanes;
mod memory;
mod modes;
mod registers;
mod texture;
mod wide;

use crate::language::textual::float::{OPEN, SINGLE, Vector};
use crate::language::textual::{Bindings, vector};
use flow::Nesting;
use registers::Registers;
use shadewright_recompiler::front::tgsi::syntax::{File, Instruction, Opcode, PropertyName, Shader};
use shadewright_spirv::machine::{Cell, Executor, Group, GroupOutput, Modes, Reason, Resources, Stage, Stop};
use std::collections::BTreeMap;

/// Instructions for each group of lanes.
const FUEL: u32 = 1 << 16;

pub(super) struct Evaluator<'a> {
    pub shader: &'a Shader,
    pub bindings: &'a Bindings,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Status {
    #[default]
    Running,
    /// For the other lanes, at the instruction before its next.
    Waiting,
    Ended,
}

#[derive(Default)]
struct Lane {
    index: u32,
    status: Status,
    next: usize,
    returns: Vec<usize>,
    temporaries: Registers,
    addresses: Registers,
}

/// What the lanes of a group share.
struct Machine<'a> {
    shader: &'a Shader,
    bindings: &'a Bindings,
    nesting: Nesting,
    group: &'a Group<'a>,
    resources: &'a mut Resources,
    output: &'a mut GroupOutput,
    /// The output registers of each lane, and those of a patch as a whole.
    outputs: Vec<Registers>,
    patch: Registers,
    /// Words, by the address of their first byte.
    shared: BTreeMap<u32, Cell>,
    fuel: u32,
}

impl Executor for Evaluator<'_> {
    fn modes(&self) -> Modes {
        modes::of(self.shader)
    }

    fn run(&mut self, group: &Group<'_>, resources: &mut Resources, output: &mut GroupOutput) -> Result<(), Stop> {
        let Self { shader, bindings } = *self;
        let unknown = [PropertyName::MulZeroWins, PropertyName::LegacyMathRules, PropertyName::VsWindowSpacePosition];
        if let Some(name) = unknown.into_iter().find(|&name| shader.property(name).unwrap_or(0) != 0) {
            return Err(not_modelled(name.name()));
        }
        let (nesting, outputs) = (Nesting::of(shader), vec![Registers::default(); group.lanes() as usize]);
        let (patch, shared) = Default::default();
        Machine { shader, bindings, nesting, group, resources, output, outputs, patch, shared, fuel: FUEL }.run()
    }
}

fn not_modelled(what: &str) -> Stop {
    Stop::new(Reason::Unsupported, format!("the TGSI evaluator does not know {what}"))
}

/// A value that the run cannot go on without.
fn decided<T>(value: Option<T>) -> Result<T, Stop> {
    value.ok_or_else(|| Stop::new(Reason::Unspecified, "an open value decides a branch or an address"))
}

impl Machine<'_> {
    /// Each lane runs until it needs the others, and then all go on together.
    fn run(&mut self) -> Result<(), Stop> {
        let mut lanes: Vec<_> = (0..self.group.lanes()).map(|index| Lane { index, ..Lane::default() }).collect();
        while lanes.iter().any(|lane| lane.status == Status::Running) {
            for lane in &mut lanes {
                while lane.status == Status::Running {
                    self.step(lane)?;
                }
            }
            self.meet(&mut lanes)?;
        }
        if self.shader.stage != Stage::Geometry {
            for (lane, registers) in self.outputs.iter().enumerate() {
                self.output.lanes[lane].vertex.varyings = self.varyings(registers, false);
            }
            self.output.patch = self.varyings(&self.patch, true);
        }
        Ok(())
    }

    fn step(&mut self, lane: &mut Lane) -> Result<(), Stop> {
        self.fuel = self.fuel.checked_sub(1).ok_or_else(|| Stop::new(Reason::OutOfFuel, "the program does not end"))?;
        let Some(inst) = self.shader.instructions.get(lane.next) else {
            lane.status = Status::Ended;
            return Ok(());
        };
        lane.next += 1;
        let result = match inst.opcode {
            opcode if lanes::looks_at_others(opcode) => {
                lane.status = Status::Waiting;
                return Ok(());
            }
            Opcode::Store => return self.store(lane, inst),
            Opcode::Emit | Opcode::Endprim => return self.emit(lane, inst),
            opcode if opcode.operands().0 == 0 => return self.control(lane, inst),
            opcode if opcode.is_memory() => self.access(lane, inst)?,
            opcode if opcode.is_texture() => self.texture(lane, inst)?,
            Opcode::InterpCentroid | Opcode::InterpSample | Opcode::InterpOffset => self.interpolate_at(lane, inst)?,
            Opcode::ReadHelper => [Cell::word(arithmetic::truth(self.is_helper(lane))), OPEN, OPEN, OPEN],
            Opcode::Fbfetch => self.fetch_colour(lane, inst)?,
            Opcode::Clock => [OPEN; 4],
            _ => return self.compute(lane, inst),
        };
        self.write(lane, inst, 0, result)
    }

    fn is_helper(&self, lane: &Lane) -> bool {
        self.group.is_helper(lane.index) || self.output.lanes[lane.index as usize].discarded
    }

    fn compute(&mut self, lane: &mut Lane, inst: &Instruction) -> Result<(), Stop> {
        let (opcode, sources) = (inst.opcode, self.sources(lane, inst)?);
        let result = if wide::is_wide(opcode) {
            wide::compute(opcode, sources, self.shader.destinations(inst)[0].mask)
        } else {
            let of_floats = || vector::compute(opcode.name(), [sources[0], sources[1], sources[2]]);
            arithmetic::compute(opcode, sources).or_else(of_floats).ok_or_else(|| not_modelled(opcode.name()))?
        };
        if opcode == Opcode::Dfracexp {
            self.write(lane, inst, 1, wide::exponent(sources[0]))?;
        }
        self.write(lane, inst, 0, result)
    }

    /// With zeros for those that it lacks.
    fn sources(&self, lane: &Lane, inst: &Instruction) -> Result<[Vector; 4], Stop> {
        let mut sources = [[Cell::word(0); 4]; 4];
        for (nth, operand) in self.shader.sources(inst).iter().enumerate() {
            if !matches!(
                operand.file,
                File::Sampler | File::SamplerView | File::Buffer | File::Image | File::Memory | File::HwAtomic
            ) {
                sources[nth] = registers::modified(self.register(lane, operand)?, operand, inst.opcode, nth);
            }
        }
        Ok(sources)
    }

    /// Writes the nth destination.
    fn write(&mut self, lane: &mut Lane, inst: &Instruction, nth: usize, mut value: Vector) -> Result<(), Stop> {
        if inst.saturate {
            let is_single = !wide::is_wide(inst.opcode) && !arithmetic::takes_integer(inst.opcode, 0);
            value =
                value.map(
                    |cell| if is_single || inst.opcode.name().ends_with("2F") { SINGLE.saturated(cell) } else { OPEN },
                );
        }
        self.set_register(lane, &self.shader.destinations(inst)[nth], value)
    }
}

//! One lane's registers, and the reading and writing of operands.

use super::memory::Words;
use super::result_registers;
use crate::language::maxwell::Program;
use shadewright_recompiler::front::maxwell::BankPlace;
use shadewright_recompiler::front::maxwell::encoding::{Instruction, Kind, Mnemonic, Name};
use shadewright_spirv::machine::{Cell, State};
use std::cmp::Ordering;

pub const RZ: u32 = 255;
pub const PT: u32 = 7;

/// Positions in [`Lane::flags`], which are also the bits that `P2R` gives them.
pub const ZERO: usize = 0;
pub const CARRY: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Running,
    /// For the other lanes, at the instruction with this address.
    Waiting(u32),
    Ended,
}

pub struct Lane<'a> {
    pub program: &'a Program,
    pub index: u32,
    pub status: Status,
    pub next: u32,
    /// The instruction that pops each entry, and where it then goes.
    pub stack: Vec<(Mnemonic, u32)>,
    registers: Vec<Cell>,
    pub predicates: [Option<bool>; PT as usize],
    /// Zero, sign, carry and overflow.
    pub flags: [Option<bool>; 4],
    /// The last `RRO` and its operand, while its result stands. Only `MUFU` knows that result's format.
    pub reduced: Option<(Instruction, f32)>,
    /// How the words of a wide `IMNMX` have compared so far, while the flags say that in a way that is not known.
    pub order_so_far: Option<Ordering>,
    pub local: Words,
    /// The instructions since it was killed.
    pub steps_as_helper: u32,
    /// The words of banks that the host replaces.
    pub draw_parameters: Vec<(BankPlace, u32)>,
}

pub fn known(cell: Cell) -> Option<u32> {
    cell.is_known().then_some(cell.bits() as u32)
}

impl<'a> Lane<'a> {
    pub fn new(program: &'a Program, index: u32) -> Self {
        Self {
            program,
            index,
            status: Status::Running,
            next: program.binary.entry,
            stack: Vec::new(),
            registers: Vec::new(),
            predicates: [None; PT as usize],
            flags: [None; 4],
            reduced: None,
            order_so_far: None,
            local: Words::default(),
            steps_as_helper: 0,
            draw_parameters: Vec::new(),
        }
    }

    /// Leaves the instruction to be done when the other lanes have come.
    pub fn wait(&mut self, inst: &Instruction) -> Option<()> {
        self.status = Status::Waiting(inst.address);
        Some(())
    }

    pub fn register(&self, number: u32) -> Cell {
        if number >= RZ { Cell::word(0) } else { self.registers.get(number as usize).copied().unwrap_or_default() }
    }

    pub fn set_register(&mut self, number: u32, cell: Cell) {
        if number < RZ {
            self.registers.resize(self.registers.len().max(number as usize + 1), Cell::UNDEFINED);
            self.registers[number as usize] = cell;
            self.reduced.take_if(|(inst, _)| inst.get(Name::Dest) == number);
        }
    }

    pub fn draw_parameter(&self, bank: u32, offset: u32) -> Option<u32> {
        self.draw_parameters.iter().find(|(place, _)| *place == BankPlace { bank, offset }).map(|&(_, value)| value)
    }

    pub fn constant(&self, bank: u32, offset: u32) -> u32 {
        if let Some(value) = self.draw_parameter(bank, offset) {
            return value;
        }
        self.program.banks.get(&bank).and_then(|words| words.get(offset as usize / 4)).copied().unwrap_or(0)
    }

    /// Word `index` of an operand. A form without the operand has `Dest` for `C`, and zero for any other.
    pub fn cell_at(&self, inst: &Instruction, name: Name, index: u32) -> Cell {
        let value = inst.get(name);
        match inst.form.field(name).map(|field| field.kind) {
            Some(Kind::Register) => self.register(value + index),
            Some(Kind::Constant) => Cell::word(self.constant(value >> 14, 4 * ((value & 0x3fff) + index))),
            None if name == Name::C && inst.has(Name::NegC) => self.cell_at(inst, Name::Dest, index),
            _ => Cell::word(inst.immediate(name)),
        }
    }

    pub fn cell(&self, inst: &Instruction, name: Name) -> Cell {
        self.cell_at(inst, name, 0)
    }

    pub fn word(&self, inst: &Instruction, name: Name) -> Option<u32> {
        known(self.cell(inst, name))
    }

    /// An operand of 64 bits, of which an immediate gives the high ones.
    pub fn pair(&self, inst: &Instruction, name: Name) -> Cell {
        match inst.form.field(name).map(|field| field.kind) {
            Some(Kind::Float | Kind::Double) => Cell::known(u64::from(inst.immediate(name)) << 32),
            _ => join([0, 1].map(|index| self.cell_at(inst, name, index))),
        }
    }

    /// True if the form lacks the field.
    pub fn predicate(&self, inst: &Instruction, name: Name) -> Option<bool> {
        let field = inst.get_or(name, PT);
        Some(self.predicates.get(field as usize & 7).copied().unwrap_or(Some(true))? != (field > PT))
    }

    pub fn set_predicate(&mut self, inst: &Instruction, name: Name, value: Option<bool>) {
        if let Some(predicate) = self.predicates.get_mut(inst.get_or(name, PT) as usize) {
            *predicate = value;
        }
    }

    pub fn write_cell(&mut self, inst: &Instruction, cell: Cell) -> Option<()> {
        self.set_register(inst.get_or(Name::Dest, RZ), cell);
        Some(())
    }

    /// Sets the flags too, if the instruction asks for that, as an operation without a carry does.
    pub fn write(&mut self, inst: &Instruction, value: u32) -> Option<()> {
        if inst.is(Name::SetCc) {
            self.flags = [value == 0, (value as i32) < 0, false, false].map(Some);
        }
        self.write_cell(inst, Cell::word(value))
    }

    pub fn write_pair(&mut self, inst: &Instruction, cell: Cell) -> Option<()> {
        for (half, index) in split(cell).into_iter().zip(0..) {
            self.set_register(inst.get_or(Name::Dest, RZ) + index, half);
        }
        Some(())
    }

    /// Joins a result with `PredC`.
    pub fn combined(&self, inst: &Instruction, result: bool) -> Option<bool> {
        Some(boolean(inst.spelling(Name::Combine), result, self.predicate(inst, Name::PredC)?))
    }

    /// Ends a `SET` or a `SETP`. Only the latter uses `second`.
    pub fn write_condition(&mut self, inst: &Instruction, first: bool, second: bool) -> Option<()> {
        let (first, second) = (self.combined(inst, first)?, self.combined(inst, second)?);
        if inst.has(Name::Dest) {
            let truth = if inst.is(Name::BoolFloat) { 1f32.to_bits() } else { u32::MAX };
            return self.write(inst, if first { truth } else { 0 });
        }
        self.write_predicates(inst, first, second)
    }

    pub fn write_predicates(&mut self, inst: &Instruction, first: bool, second: bool) -> Option<()> {
        let is_clash = inst.get(Name::PredDest) == inst.get(Name::PredDest2) && first != second;
        self.set_predicate(inst, Name::PredDest, Some(first));
        self.set_predicate(inst, Name::PredDest2, (!is_clash).then_some(second));
        Some(())
    }

    /// Makes all that the instruction may write unspecified.
    pub fn forget_results(&mut self, inst: &Instruction) {
        for (name, index) in
            [Name::Dest, Name::Dest2].into_iter().flat_map(|name| (0..4).map(move |index| (name, index)))
        {
            if index < result_registers(inst) {
                self.set_register(inst.get_or(name, RZ) + index, Cell::UNSPECIFIED);
            }
        }
        self.set_predicate(inst, Name::PredDest, None);
        self.set_predicate(inst, Name::PredDest2, None);
        if inst.is(Name::SetCc) {
            self.flags = [None; 4];
        }
    }
}

pub fn boolean(op: &str, a: bool, b: bool) -> bool {
    match op {
        "AND" => a && b,
        "OR" => a || b,
        _ => a != b,
    }
}

/// The words of an `f64` that is a NaN of any payload. They are unspecified, but a join knows them again.
const NAN_HALVES: [Cell; 2] = [Cell::new(1 << 32, State::Unspecified), Cell::new(2 << 32, State::Unspecified)];

pub fn split(cell: Cell) -> [Cell; 2] {
    if cell == Cell::any_nan(64) { NAN_HALVES } else { [0, 1].map(|index| cell.half(32, index)) }
}

pub fn join(halves: [Cell; 2]) -> Cell {
    if halves == NAN_HALVES { Cell::any_nan(64) } else { Cell::from_halves(halves, 32) }
}

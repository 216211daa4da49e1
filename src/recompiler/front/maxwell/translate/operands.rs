//! Reads and writes the operands of the current instruction.

use super::Translator;
use super::cells::{Cell, HoldsCells, Own, Recipe};
use crate::front::maxwell::BankPlace;
use crate::front::maxwell::encoding::{Kind, Name};
use crate::front::maxwell::flow::RegisterSet;
use crate::ir::{Op, Type, Value, each_lane};

pub const RZ: u32 = 255;
pub const PT: u32 = 7;

/// A `bool`, and the truth of it that counts.
#[derive(Clone, Copy)]
pub struct Condition {
    pub value: Value,
    pub holds: bool,
}

impl Translator<'_> {
    #[inline]
    pub fn get(&self, name: Name) -> u32 {
        self.inst.get(name)
    }

    #[inline]
    pub fn is(&self, name: Name) -> bool {
        self.inst.is(name)
    }

    /// A predicate, flag or register, as [`RegisterSet`] numbers them. All start as zeros.
    #[inline]
    pub fn slot(&self, slot: usize) -> Cell {
        let cell = self.registers.get(slot).copied().unwrap_or(Cell::ZERO);
        match self.guard {
            Some(Condition { value, holds }) => self.assuming(cell, value, holds),
            None => cell,
        }
    }

    /// Under a guard the write waits until the instruction ends.
    #[inline]
    pub fn set_slot(&mut self, slot: usize, cell: Cell) {
        if self.guard.is_some() {
            self.guarded_writes.push((slot, cell));
            return;
        } else if slot >= self.registers.len() {
            self.registers.resize(slot + 1, Cell::ZERO);
        }
        self.registers[slot] = cell;
    }

    /// Registers from RZ on are all RZ.
    #[inline]
    pub fn register(&self, register: u32) -> Cell {
        self.slot(register as usize + RegisterSet::FIRST_REGISTER)
    }

    #[inline]
    pub fn set_register(&mut self, register: u32, cell: Cell) {
        if register < RZ {
            self.set_slot(register as usize + RegisterSet::FIRST_REGISTER, cell);
        }
    }

    /// Writes consecutive registers from `Dest` on.
    #[inline]
    pub fn set_cells(&mut self, cells: &[Cell]) {
        (self.inst.get_or(Name::Dest, RZ)..).zip(cells).for_each(|(register, &cell)| self.set_register(register, cell));
    }

    #[inline]
    pub fn set_dest(&mut self, value: Value) {
        let cell = self.cell(value);
        self.set_register(self.get(Name::Dest), cell);
    }

    pub fn set_wide_dest(&mut self, value: Value) {
        let words = self.words(value);
        self.set_cells(&words);
    }

    /// An operand of any kind. A form without it has it in `Dest`.
    #[inline]
    pub fn source(&mut self, name: Name) -> Cell {
        let Some(field) = self.inst.form.field(name) else { return self.register(self.get(Name::Dest)) };
        match field.kind {
            Kind::Register => self.register(field.extract(self.inst.word)),
            Kind::Constant => self.bank_cell(constant_place(field.extract(self.inst.word))),
            _ => self.constant_cell(field.immediate(self.inst.word)),
        }
    }

    pub fn kind(&self, name: Name) -> Option<Kind> {
        self.inst.form.field(name).map(|field| field.kind)
    }

    /// The low and high words of a 64-bit operand.
    pub fn wide_source(&mut self, name: Name) -> [Cell; 2] {
        let first = self.source(name);
        match (self.kind(name), self.recipe(first)) {
            (Some(Kind::Register), _) => [first, self.register(self.get(name) + 1)],
            (Some(Kind::Constant), Recipe::Own(Own::Bank(place))) if place.offset % 8 == 0 => {
                [first, self.bank_cell(BankPlace { offset: place.offset + 4, ..place })]
            }
            (Some(Kind::Signed), Recipe::Constant(bits)) => [first, self.constant_cell((bits as i32 >> 31) as u32)],
            // A float's immediate, or a constant that is not aligned, is the high word.
            _ => [Cell::ZERO, first],
        }
    }

    /// Of up to four registers; of one, a scalar.
    pub fn registers_as_vector(&mut self, registers: std::ops::Range<u32>, ty: Type) -> Value {
        let lanes = each_lane(registers.len() as u32, |lane| self.value(self.register(registers.start + lane), ty));
        self.checked().construct(&lanes)
    }

    #[inline]
    pub fn integer(&mut self, name: Name) -> Value {
        let cell = self.source(name);
        self.value(cell, Type::I32)
    }

    pub fn condition(&mut self, name: Name) -> Condition {
        let field = self.inst.get_or(name, PT);
        let cell = if field & 7 == PT { Cell::TRUE } else { self.slot(field as usize & 7) };
        let value = self.value(cell, Type::BOOL);
        match self.func.op(value) {
            Op::LNot => Condition { value: self.func.args(value)[0], holds: field >= 8 },
            _ => Condition { value, holds: field < 8 },
        }
    }

    pub fn predicate(&mut self, name: Name) -> Value {
        let Condition { value, holds } = self.condition(name);
        self.not_if(!holds, value)
    }

    pub fn choose(&mut self, Condition { value, holds }: Condition, yes: Cell, no: Cell) -> Cell {
        if holds { self.choice(value, yes, no) } else { self.choice(value, no, yes) }
    }

    pub fn writes_predicate(&self, name: Name) -> bool {
        self.inst.get_or(name, PT) != PT
    }

    pub fn set_predicate_cell(&mut self, name: Name, cell: Cell) {
        if self.writes_predicate(name) {
            self.set_slot(self.get(name) as usize, cell);
        }
    }

    pub fn set_predicate(&mut self, name: Name, value: Value) {
        let cell = self.cell(value);
        self.set_predicate_cell(name, cell);
    }
}

fn constant_place(field: u32) -> BankPlace {
    BankPlace { bank: field >> 14, offset: (field & 0x3fff) * 4 }
}

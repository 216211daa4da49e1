//! Sources with their swizzles and modifiers, and destinations with their masks and saturation.

use super::{Lanes, Translator, X, ZEROS, lanes_of};
use crate::front::assembly::Outcome;
use crate::front::cells::HoldsCells;
use crate::front::tgsi::syntax::{File, Index, Instruction, Operand};
use crate::ir::{Builder, Op, Place, Type, Value};

impl<'a> Translator<'a> {
    #[inline]
    pub fn begin(&mut self, instruction: &'a Instruction) {
        (self.inst, self.sources) = (instruction, self.shader.sources(instruction));
        self.mask = self.shader.destinations(instruction).first().map_or(0, |destination| destination.mask);
    }

    /// The lanes of `mask`, after the swizzle and before the modifiers.
    #[inline]
    pub fn swizzled(&mut self, operand: &Operand, mask: u8) -> Outcome<Lanes> {
        let lanes = lanes_of(mask).fold(0, |lanes, lane| lanes | 1 << operand.swizzle[lane]);
        let cells = match operand.file {
            File::Temporary | File::Address => self.read_register(operand, lanes)?,
            File::Immediate => self.read_immediate(operand, lanes)?,
            File::Constant => self.read_constant(operand, lanes)?,
            File::Input | File::SystemValue => self.read_input(operand, lanes)?,
            File::Output => self.read_output(operand, lanes)?,
            File::Null => ZEROS,
            file => return Err(self.at(operand).illegal(format!("{} holds no value to read", file.name()))),
        };
        Ok(operand.swizzle.map(|lane| cells[usize::from(lane & 3)]))
    }

    /// The lanes of `mask` of a source, as a vector of `ty` or as one such scalar.
    pub fn source(&mut self, position: usize, mask: u8, ty: Type) -> Outcome<Value> {
        self.read(&self.sources[position], mask, ty)
    }

    pub fn read(&mut self, operand: &Operand, mask: u8, ty: Type) -> Outcome<Value> {
        let cells = self.swizzled(operand, mask)?;
        let value = self.gather(cells, mask, ty);
        Ok(self.modified(operand, value))
    }

    /// As cells, whose modifiers are those of `ty`.
    pub fn source_cells(&mut self, position: usize, mask: u8, ty: Type) -> Outcome<Lanes> {
        let operand = &self.sources[position];
        if !operand.negate && !operand.absolute {
            return self.swizzled(operand, mask);
        }
        let value = self.read(operand, mask, ty)?;
        Ok(self.spread(value, mask))
    }

    /// Whether any bit of the first source's x is set.
    pub fn source_truth(&mut self) -> Outcome<Value> {
        let [x, ..] = self.source_cells(0, X, Type::I32)?;
        Ok(self.truth(x))
    }

    /// The x of a source that must be known now.
    pub fn constant_source(&mut self, position: usize) -> Outcome<u32> {
        let [x, ..] = self.source_cells(position, X, Type::I32)?;
        self.constant_of(x).ok_or_else(|| self.misuse("takes a constant"))
    }

    #[inline]
    pub fn modified(&mut self, operand: &Operand, mut value: Value) -> Value {
        if operand.absolute {
            value = self.op(if self.func.ty(value).scalar().is_float() { Op::FAbs } else { Op::IAbs }, &[value]);
        }
        if operand.negate {
            value = self.op(if self.func.ty(value).scalar().is_float() { Op::FNeg } else { Op::INeg }, &[value]);
        }
        value
    }

    /// One of an operand's indices, counted from register `first`.
    pub fn index_from(&mut self, operand: &Operand, index: Index, first: u32) -> Outcome<Value> {
        let offset = (index.offset as u32).wrapping_sub(first);
        let Some(indirect) = index.indirect else { return Ok(self.word(offset)) };
        let register = Operand { column: operand.column, ..Operand::new(indirect.file, indirect.index.into()) };
        let address = self.read(&register, 1 << indirect.lane, Type::I32)?;
        Ok(match self.known(address) {
            Some(address) => self.word(address.wrapping_add(offset)),
            None if offset == 0 => address,
            None => self.op_bits(Op::IAdd, address, offset.into()),
        })
    }

    /// An access needs a guard only if it has an index or an element.
    pub fn builder_for(&mut self, place: Place) -> Builder<'_> {
        if place.access.stride == 0 && place.element.is_none() { self.unchecked() } else { self.checked() }
    }

    /// NaN becomes 0.
    pub fn saturated(&mut self, value: Value) -> Value {
        let args = [value, self.number_like(value, 0.0), self.number_like(value, 1.0)];
        self.unchecked().op(Op::NClamp, &args)
    }

    #[inline]
    pub fn write(&mut self, destination: &Operand, cells: Lanes) -> Outcome {
        match destination.file {
            File::Temporary | File::Address => self.write_register(destination, cells),
            File::Output => self.write_output(destination, cells),
            File::Null => Ok(()),
            file => Err(self.at(destination).illegal(format!("{} cannot be written", file.name()))),
        }
    }
}

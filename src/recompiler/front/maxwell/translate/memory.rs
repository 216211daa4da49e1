//! Constant banks, local and shared memory, and the loads and stores that global memory has in common with them.

use super::cells::{Cell, Cells, Recipe};
use super::operands::RZ;
use super::{Outcome, Translator};
use crate::front::maxwell::encoding::Name;
use crate::front::maxwell::{BankPlace, ErrorKind, Resource};
use crate::ir::{
    Access, Array, Barrier, Buffer, Builder, MemoryClasses, Op, Place, Scalar, Scope, Stage, Type, Value, Var,
    VariableKind,
};

const BANKS: u32 = 18;
const BANK_BYTES: u32 = 1 << 16;
/// The banks that `LDC.ISL` can reach.
const USER_BANKS: u32 = 14;
/// A constant offset makes a storage buffer's least size grow, up to this. Past it, the real size is asked.
const MAX_BUFFER_BYTES: u32 = 1 << 16;

#[derive(Default)]
pub struct Memory {
    /// Five bits name a bank.
    banks: [Option<Var>; 32],
    /// The last cell of some bank words, by a hash of their place.
    recent_words: [Option<Cell>; 16],
    /// Each word that was loaded from a computed address, with its bank and that address.
    pub indexed_words: Vec<(Value, u32, Value)>,
    local: Option<Var>,
    shared: Option<Var>,
    pub buffers: Vec<(BankPlace, Var)>,
}

/// The bytes of a load or store, and whether it extends a sign.
fn size_of(field: u32) -> (u32, bool) {
    [(1, false), (1, true), (2, false), (2, true), (4, false), (8, false), (16, false), (16, false)][field as usize]
}

impl Translator<'_> {
    pub fn bank_cell(&mut self, place: BankPlace) -> Cell {
        if place.offset >= BANK_BYTES {
            return Cell::ZERO;
        }
        let slot = (place.offset / 4 + 5 * place.bank) as usize % self.memory.recent_words.len();
        let is_usable = |&cell: &Cell| self.recipe(cell) == Recipe::Bank(place) && self.data(cell).block == self.block;
        self.memory.recent_words[slot].filter(is_usable).unwrap_or_else(|| {
            let cell = self.lazy(Recipe::Bank(place), Type::VOID);
            *self.memory.recent_words[slot].insert(cell)
        })
    }

    /// The bank's variable, made to reach `end`.
    fn bank(&mut self, bank: u32, end: u32) -> Var {
        let var = self.memory.banks[bank as usize].unwrap_or_else(|| {
            let var = self.declare_resource(Resource::Bank(bank), VariableKind::Uniform(empty_buffer()));
            *self.memory.banks[bank as usize].insert(var)
        });
        self.grow(var, end);
        var
    }

    fn grow(&mut self, var: Var, end: u32) {
        if let VariableKind::Uniform(buffer) | VariableKind::Storage(buffer) = &mut self.variables[var].kind {
            buffer.size = buffer.size.max(end.next_multiple_of(4));
        }
    }

    pub fn load_bank(&mut self, place: BankPlace) -> Value {
        let var = self.bank(place.bank, place.offset + 4);
        self.unchecked().load_at(Type::I32, var, place.offset)
    }

    /// Where `value` was loaded from, if that is a fixed word of a bank.
    pub fn bank_place(&self, value: Value) -> Option<BankPlace> {
        let inst = self.func.inst(value);
        let access = (inst.op == Op::Load).then(|| inst.access()).filter(|access| access.stride == 0)?;
        let bank = self.memory.banks.iter().position(|&var| var == Some(access.var))?;
        Some(BankPlace { bank: bank as u32, offset: access.offset })
    }

    /// `A` plus `Offset`.
    pub fn address(&mut self) -> Value {
        let base = self.integer(Name::A);
        self.int_with(Op::IAdd, base, self.inst.immediate(Name::Offset))
    }

    /// A value as a part that is computed, and a constant that is added to it.
    pub fn split_constant(&self, mut value: Value) -> (Value, u32) {
        let mut sum = 0u32;
        for _ in 0..4 {
            let (Op::IAdd, &[rest, addend]) = (self.func.op(value), self.func.args(value)) else { break };
            let Some(addend) = self.known(addend) else { break };
            (value, sum) = (rest, sum.wrapping_add(addend));
        }
        (value, sum)
    }

    pub fn ldc(&mut self) {
        let (first_bank, mode) = (self.get(Name::Bank), self.inst.spelling(Name::Mode));
        let (address, extra_banks) = match mode {
            // With nothing to count back from, the offset's top bit reaches the upper half of the bank.
            "" if self.get(Name::A) == RZ => (self.word(self.inst.immediate(Name::Offset) % BANK_BYTES), self.word(0)),
            "" => (self.address(), self.word(0)),
            "IL" => {
                let both = self.address();
                (self.field(both, 0, 16, false), self.field(both, 16, 16, false))
            }
            _ => {
                let both = self.integer(Name::A);
                let base = self.field(both, 0, 16, false);
                (self.int_with(Op::IAdd, base, self.inst.immediate(Name::Offset)), self.field(both, 16, 16, false))
            }
        };
        let end = if mode == "ISL" { USER_BANKS } else { BANKS };
        let mut cells = Cells::from_elem(Cell::ZERO, size_of(self.get(Name::Size)).0.div_ceil(4) as usize);
        match self.known(extra_banks).map(|extra| first_bank + extra) {
            Some(bank) if bank < end => cells = self.bank_words(bank, address),
            Some(_) => {}
            None => {
                let bound = self.environment.bound_banks();
                for bank in (first_bank..end).filter(|bank| bound >> bank & 1 != 0) {
                    let is_chosen = self.int_with(Op::IEq, extra_banks, bank - first_bank);
                    for (word, cell) in self.bank_words(bank, address).into_iter().zip(&mut cells) {
                        *cell = self.choice(is_chosen, word, *cell);
                    }
                }
            }
        }
        let cells = self.narrow_load(cells, address);
        self.set_cells(&cells);
    }

    fn bank_words(&mut self, bank: u32, address: Value) -> Cells {
        let words = 0..size_of(self.get(Name::Size)).0.div_ceil(4);
        if let Some(offset) = self.known(address) {
            return words
                .map(|word| self.bank_cell(BankPlace { bank, offset: (offset & !3).saturating_add(4 * word) }))
                .collect();
        }
        let (var, index) = (self.bank(bank, BANK_BYTES), self.shift_by(Op::UShr, address, 2));
        let index = self.int_with(Op::UMin, index, BANK_BYTES / 4 - words.end);
        let load = |word| {
            let place = Place { access: Access { var, stride: 4, offset: 4 * word }, index, element: None };
            let value = self.unchecked().load(Type::I32, place);
            if word == 0 {
                self.memory.indexed_words.push((value, bank, address));
            }
            self.cell(value)
        };
        words.map(load).collect()
    }

    /// Where in its word a byte or a half is.
    fn bit_offset(&mut self, address: Value, bytes: u32) -> Value {
        let byte = self.int_with(Op::And, address, 4 - bytes);
        self.shift_by(Op::Shl, byte, 3)
    }

    /// Takes a byte or a half from the word that holds it.
    fn narrow_load(&mut self, mut words: Cells, address: Value) -> Cells {
        if let (bytes @ ..4, signed) = size_of(self.get(Name::Size)) {
            let args = [self.value(words[0], Type::I32), self.bit_offset(address, bytes), self.word(8 * bytes)];
            let value = self.op(if signed { Op::SBitExtract } else { Op::UBitExtract }, &args);
            words[0] = self.cell(value);
        }
        words
    }

    /// The place of `count` scalars of `size` bytes at a byte address, which is rounded down to one of them, and a
    /// builder that checks the access if it may be out of range.
    pub fn place(&mut self, var: Var, address: Value, size: u32, count: u32) -> (Place, Builder<'_>) {
        let kind = &self.variables[var].kind;
        let (stride, length) =
            if kind.is_byte_addressed() { (size, MAX_BUFFER_BYTES / size) } else { (1, kind.extent()) };
        let index = self.shift_by(Op::UShr, address, size.ilog2());
        match self.known(index).filter(|&index| index <= length - count) {
            Some(index) => {
                self.grow(var, (index + count) * size);
                let mut builder = self.unchecked();
                (builder.fixed_place(var, index * stride), builder)
            }
            None => {
                self.grow(var, count * size);
                (
                    Place { access: Access { var, stride: stride as u16, offset: 0 }, index, element: None },
                    self.checked(),
                )
            }
        }
    }

    /// The instruction's load, store or atomic, at a byte address of a variable.
    pub fn access(&mut self, var: Var, address: Value) -> Outcome<Cells> {
        if self.inst.has(Name::Op) || self.inst.has(Name::Mode) {
            return self.atomic(var, address);
        }
        let bytes = size_of(self.get(Name::Size)).0;
        let count = bytes.div_ceil(4);
        if self.inst.has(Name::Dest) {
            let (place, mut builder) = self.place(var, address, 4, count);
            let loaded = builder.load(Type::I32.with_lanes(count), place);
            let words = builder.lanes(loaded).into_iter().map(|word| self.cell(word)).collect();
            return Ok(self.narrow_load(words, address));
        }
        let data = self.registers_as_vector(self.get(Name::Data)..self.get(Name::Data) + count, Type::I32);
        if bytes < 4 {
            self.narrow_store(var, address, bytes, data);
        } else {
            let (place, mut builder) = self.place(var, address, 4, count);
            builder.store(place, data);
        }
        Ok(Cells::new())
    }

    fn narrow_store(&mut self, var: Var, address: Value, bytes: u32, data: Value) {
        if self.variables[var].kind.is_byte_addressed() {
            let (place, mut builder) = self.place(var, address, bytes, 1);
            let data = builder.resize(data, if bytes == 1 { Scalar::I8 } else { Scalar::I16 }, false);
            return builder.store(place, data);
        }
        let (offset, count) = (self.bit_offset(address, bytes), self.word(8 * bytes));
        if let VariableKind::Local(array) = &mut self.variables[var].kind {
            // The rest of the word is read, and must not make the stored part undefined.
            array.zeroed = true;
            let (place, mut builder) = self.place(var, address, 4, 1);
            let old = builder.load(Type::I32, place);
            let new = self.op(Op::BitInsert, &[old, data, offset, count]);
            let (place, mut builder) = self.place(var, address, 4, 1);
            return builder.store(place, new);
        }
        // Other invocations may be writing the rest of the word.
        let (ones, zeros) = (self.word(u32::MAX), self.word(0));
        for (op, base, part) in [(Op::AtomicAnd, ones, zeros), (Op::AtomicOr, zeros, data)] {
            let operand = self.op(Op::BitInsert, &[base, part, offset, count]);
            let (place, mut builder) = self.place(var, address, 4, 1);
            builder.access(op, Type::I32, place, &[operand]);
        }
    }

    /// Makes an array at least `bytes` long, in whole 16-byte rows, and does the instruction's access to it.
    fn array_access(&mut self, var: Var, bytes: u32) -> Outcome {
        if let VariableKind::Local(array) | VariableKind::Workgroup(array) = &mut self.variables[var].kind {
            array.length = array.length.max(bytes.next_multiple_of(16) / 4);
        }
        let address = self.address();
        self.access(var, address).map(|cells| self.set_cells(&cells))
    }

    pub fn local_access(&mut self) -> Outcome {
        if self.header.local_bytes == 0 {
            return Err(ErrorKind::Illegal("the header gives the program no local memory"));
        }
        let var = *self.memory.local.get_or_insert_with(|| self.variables.declare(VariableKind::Local(EMPTY_ARRAY)));
        self.array_access(var, self.header.local_bytes)
    }

    pub fn shared_access(&mut self) -> Outcome {
        if self.stage != Stage::Compute || self.header.shared_bytes == 0 {
            return Err(ErrorKind::Illegal("the program has no shared memory"));
        }
        let var =
            *self.memory.shared.get_or_insert_with(|| self.variables.declare(VariableKind::Workgroup(EMPTY_ARRAY)));
        self.array_access(var, self.header.shared_bytes)
    }

    pub fn barrier(&mut self, op: Op, execution: Scope, memory: Scope, classes: MemoryClasses) {
        self.checked().push(op, Type::VOID, Barrier { execution, memory, classes }.imm(), &[]);
    }

    pub fn membar(&mut self) {
        let is_compute = self.stage == Stage::Compute;
        let scope =
            if is_compute && self.inst.spelling(Name::Mode) == "CTA" { Scope::Workgroup } else { Scope::Device };
        let mut classes = MemoryClasses::all();
        classes.set(MemoryClasses::WORKGROUP, is_compute);
        self.barrier(Op::MemoryBarrier, Scope::Subgroup, scope, classes);
    }
}

const EMPTY_ARRAY: Array = Array::new(Scalar::I32, 0);

pub fn empty_buffer() -> Buffer {
    Buffer::new(0)
}

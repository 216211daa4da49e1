//! Constant banks, barriers, and the loads and stores that global, local and shared memory have in common.

use super::cells::{Cell, Cells, HoldsCells, Own, Recipe};
use super::operands::RZ;
use super::pointers::Pointers;
use super::{Outcome, Translator};
use crate::front::maxwell::encoding::Name;
use crate::front::maxwell::{BankPlace, DrawParameters, Environment, Resource};
use crate::ir::{
    Access, Barrier, Buffer, BuiltIn, MemoryClasses, Op, Place, Scalar, Scope, Stage, Type, Value, Var, VariableKind,
};

const BANKS: u32 = 18;
const BANK_BYTES: u32 = 1 << 16;
/// The banks that `LDC.ISL` can reach.
const USER_BANKS: u32 = 14;
/// How far [`Translator::greatest`] looks.
const BOUND_DEPTH: u32 = 4;

#[derive(Default)]
pub struct Memory {
    /// Five bits name a bank.
    banks: [Option<Var>; 32],
    /// The last cell of some bank words, by a hash of their place.
    recent_words: [Option<Cell>; 16],
    /// Each word that was loaded from a computed address, with its bank and that address.
    pub indexed_words: Vec<(Value, u32, Value)>,
    /// Only if a bank's word stands for one.
    draw_parameters: Option<DrawParameters>,
    pub local: Option<Var>,
    pub shared: Option<Var>,
    pub buffers: Vec<(BankPlace, Var)>,
    pub pointers: Pointers,
}

/// The bytes of a load or store, and whether it extends a sign.
pub fn size_of(field: u32) -> (u32, bool) {
    [(1, false), (1, true), (2, false), (2, true), (4, false), (8, false), (16, false), (16, false)][field as usize]
}

impl Translator<'_> {
    /// Only a vertex stage has the host's draw parameters.
    #[inline]
    pub fn ask_for_draw_parameters(&mut self, environment: &dyn Environment) {
        if self.stage == Stage::Vertex {
            let answer = environment.draw_parameters();
            self.dependencies.draw_parameters = Some(answer);
            self.memory.draw_parameters = (answer != DrawParameters::default()).then_some(answer);
        }
    }

    pub fn bank_cell(&mut self, place: BankPlace) -> Cell {
        if place.offset >= BANK_BYTES {
            return Cell::ZERO;
        }
        let slot = (place.offset / 4 + 5 * place.bank) as usize % self.memory.recent_words.len();
        let is_usable =
            |&cell: &Cell| self.recipe(cell) == Recipe::Own(Own::Bank(place)) && self.data(cell).block == self.block;
        self.memory.recent_words[slot].filter(is_usable).unwrap_or_else(|| {
            let cell = self.lazy(Recipe::Own(Own::Bank(place)), Type::VOID);
            *self.memory.recent_words[slot].insert(cell)
        })
    }

    /// The bank's variable, made to reach `end`.
    fn bank(&mut self, bank: u32, end: u32) -> Var {
        let var = self.memory.banks[bank as usize].unwrap_or_else(|| {
            let var = self.declare_resource(Resource::Bank(bank), VariableKind::Uniform(Buffer::new(0)));
            *self.memory.banks[bank as usize].insert(var)
        });
        if let VariableKind::Uniform(buffer) = &mut self.variables[var].kind {
            buffer.size = buffer.size.max(end);
        }
        var
    }

    pub fn load_bank(&mut self, place: BankPlace) -> Value {
        if let Some(DrawParameters { base_vertex, base_instance, draw_index }) = self.memory.draw_parameters {
            let builtins = [
                (base_vertex, BuiltIn::BaseVertex),
                (base_instance, BuiltIn::BaseInstance),
                (draw_index, BuiltIn::DrawIndex),
            ];
            if let Some((_, builtin)) = builtins.into_iter().find(|(own, _)| *own == Some(place)) {
                return self.builtin(builtin, 0);
            }
        }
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

    /// A number that an `i32` surely does not pass, as an unsigned one.
    pub fn greatest(&self, value: Value) -> u32 {
        self.greatest_within(value, BOUND_DEPTH).unwrap_or(u32::MAX)
    }

    fn greatest_within(&self, value: Value, depth: u32) -> Option<u32> {
        if let Some(bits) = self.known(value) {
            return Some(bits);
        }
        let (depth, args) = (depth.checked_sub(1)?, self.func.args(value));
        let of = |position: usize| self.greatest_within(args[position], depth);
        match self.func.op(value) {
            Op::And | Op::UMin => of(0).into_iter().chain(of(1)).min(),
            Op::IAdd => of(0)?.checked_add(of(1)?),
            Op::IMul => of(0)?.checked_mul(of(1)?),
            Op::Shl => of(0)?.checked_mul(1u32.checked_shl(self.known(args[1])?)?),
            Op::UShr => of(0).unwrap_or(u32::MAX).checked_shr(self.known(args[1])?),
            Op::UBitExtract => Some(super::emit::low_mask(self.known(args[2])?)),
            _ => None,
        }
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
        // The bank reaches only as far as the address can, so that the host has less to bind.
        let (last_index, mut index) = (self.greatest(address) / 4, self.shift_by(Op::UShr, address, 2));
        let last_in_bank = BANK_BYTES / 4 - words.end;
        if last_index > last_in_bank {
            index = self.int_with(Op::UMin, index, last_in_bank);
        }
        let var = self.bank(bank, 4 * (last_index.min(last_in_bank) + words.end));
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
    pub fn bit_offset(&mut self, address: Value, bytes: u32) -> Value {
        let byte = self.int_with(Op::And, address, 4 - bytes);
        self.shift_by(Op::Shl, byte, 3)
    }

    /// Takes a byte or a half from the word that holds it.
    pub fn narrow_load(&mut self, mut words: Cells, address: Value) -> Cells {
        if let (bytes @ ..4, signed) = size_of(self.get(Name::Size)) {
            let args = [self.value(words[0], Type::I32), self.bit_offset(address, bytes), self.word(8 * bytes)];
            let value = self.op(if signed { Op::SBitExtract } else { Op::UBitExtract }, &args);
            words[0] = self.cell(value);
        }
        words
    }

    /// The place of a scalar of `size` bytes at a byte address, which is rounded down to one of them.
    pub fn place(&mut self, var: Var, address: Value, size: u32) -> Place {
        let stride = if self.variables[var].kind.is_byte_addressed() { size } else { 1 };
        let index = self.shift_by(Op::UShr, address, size.ilog2());
        match self.known(index) {
            Some(index) => self.unchecked().fixed_place(var, index * stride),
            None => Place { access: Access { var, stride: stride as u16, offset: 0 }, index, element: None },
        }
    }

    pub fn is_atomic(&self) -> bool {
        self.inst.has(Name::Op) || self.inst.has(Name::Mode)
    }

    /// The bytes that the instruction's load, store or atomic takes.
    pub fn access_bytes(&self) -> u32 {
        match self.is_atomic() {
            true if self.inst.spelling(Name::Type).ends_with("64") || self.is(Name::Size) => 8,
            true => 4,
            false => size_of(self.get(Name::Size)).0,
        }
    }

    /// What the instruction gives where there is no memory.
    pub fn missed_access(&self) -> Cells {
        Cells::from_elem(
            Cell::ZERO,
            if self.inst.has(Name::Dest) { self.access_bytes().div_ceil(4) as usize } else { 0 },
        )
    }

    /// The instruction's load, store or atomic, at a byte address of a robust buffer, or one that is within an array.
    pub fn access(&mut self, var: Var, address: Value) -> Outcome<Cells> {
        if self.is_atomic() {
            return self.atomic(var, address);
        }
        let bytes = size_of(self.get(Name::Size)).0;
        let count = bytes.div_ceil(4);
        if self.inst.has(Name::Dest) {
            let place = self.place(var, address, 4);
            let loaded = self.unchecked().load(Type::I32.with_lanes(count), place);
            let words = self.unchecked().lanes(loaded).into_iter().map(|word| self.cell(word)).collect();
            return Ok(self.narrow_load(words, address));
        }
        let data = self.registers_as_vector(self.get(Name::Data)..self.get(Name::Data) + count, Type::I32);
        if bytes < 4 {
            self.narrow_store(var, address, bytes, data);
        } else {
            let place = self.place(var, address, 4);
            self.unchecked().store(place, data);
        }
        Ok(Cells::new())
    }

    fn narrow_store(&mut self, var: Var, address: Value, bytes: u32, data: Value) {
        if self.variables[var].kind.is_byte_addressed() {
            let place = self.place(var, address, bytes);
            let data = self.unchecked().resize(data, if bytes == 1 { Scalar::I8 } else { Scalar::I16 }, false);
            return self.unchecked().store(place, data);
        }
        let (offset, count, place) =
            (self.bit_offset(address, bytes), self.word(8 * bytes), self.place(var, address, 4));
        if let VariableKind::Local(array) = &mut self.variables[var].kind {
            // The rest of the word is read, and must not make the stored part undefined.
            array.zeroed = true;
            let old = self.unchecked().load(Type::I32, place);
            let new = self.op(Op::BitInsert, &[old, data, offset, count]);
            return self.unchecked().store(place, new);
        }
        // Other invocations may be writing the rest of the word.
        let (ones, zeros) = (self.word(u32::MAX), self.word(0));
        for (op, base, part) in [(Op::AtomicAnd, ones, zeros), (Op::AtomicOr, zeros, data)] {
            let operand = self.op(Op::BitInsert, &[base, part, offset, count]);
            self.unchecked().access(op, Type::I32, place, &[operand]);
        }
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

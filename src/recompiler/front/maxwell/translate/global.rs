//! Global memory. The guest has addresses where the host has buffers, so each address is traced back to the place in a
//! bank that it was computed from. Where that fails, the shader searches the driver's table when it runs,
//! and any other pointers that the address may have come from.

use super::cells::{Cell, Cells, HoldsCells, Own, Recipe};
use super::operands::PT;
use super::{Outcome, Translator, make_coherent};
use crate::front::maxwell::encoding::Name;
use crate::front::maxwell::{BankPlace, ErrorKind, Resource, StorageTable};
use crate::ir::{Buffer, Op, Type, Value, Var, VariableKind};
use smallvec::SmallVec;

/// How many cells and values one trace looks at.
const TRACE_STEPS: u32 = 256;
const ENTRY_BYTES: u32 = 16;
const MAX_TABLE_ENTRIES: u32 = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Place(BankPlace),
    /// Whatever the other ways to the join give: this one goes round a loop.
    Loop,
    /// It adds or subtracts several pointers, so no sum with it is traced.
    Mixed,
    Unknown,
}

impl Origin {
    fn either(self, other: Self) -> Self {
        match (self, other) {
            (Self::Loop, origin) | (origin, Self::Loop) => origin,
            (Self::Mixed, _) | (_, Self::Mixed) => Self::Mixed,
            _ if self == other => self,
            _ => Self::Unknown,
        }
    }

    fn sum(self, other: Self) -> Self {
        match (self, other) {
            (Self::Place(_), Self::Place(_)) | (Self::Mixed, _) | (_, Self::Mixed) => Self::Mixed,
            (Self::Place(_), _) | (_, Self::Unknown) => self,
            _ => other,
        }
    }
}

struct Trace<'a> {
    translator: &'a Translator<'a>,
    is_address: &'a dyn Fn(BankPlace) -> bool,
    steps: u32,
    /// By first input.
    joins: SmallVec<[(u32, Origin); 4]>,
    /// It met a back edge that is not translated yet.
    is_provisional: bool,
}

impl Trace<'_> {
    fn place(&self, place: BankPlace) -> Origin {
        if (self.is_address)(place) { Origin::Place(place) } else { Origin::Unknown }
    }

    fn is_spent(&mut self) -> bool {
        self.steps += 1;
        self.steps > TRACE_STEPS
    }

    fn cell(&mut self, cell: Cell) -> Origin {
        if cell == Cell::UNKNOWN {
            self.is_provisional = true;
            return Origin::Loop;
        }
        match self.translator.recipe(cell) {
            _ if self.is_spent() => Origin::Unknown,
            Recipe::Own(Own::Bank(place)) => self.place(place),
            Recipe::Select { yes, no, .. } => self.cell(yes).either(self.cell(no)),
            Recipe::Join { junction, first_input } => self.join(junction, first_input),
            Recipe::Own(Own::Product { addend, .. }) => self.cell(addend),
            _ => self.translator.data(cell).values[0].map_or(Origin::Unknown, |value| self.value(value)),
        }
    }

    fn join(&mut self, junction: u32, first_input: u32) -> Origin {
        if let Some(&(_, origin)) = self.joins.iter().find(|(seen, _)| *seen == first_input) {
            return origin;
        }
        let position = self.joins.len();
        self.joins.push((first_input, Origin::Loop));
        let inputs = self.translator.inputs_of(junction, first_input);
        let mut origin = Origin::Loop;
        for &input in inputs {
            origin = origin.either(self.cell(input));
            if origin == Origin::Unknown {
                break;
            }
        }
        self.joins[position].1 = origin;
        origin
    }

    #[cold]
    fn may_hold_pointer(&self, value: Value) -> bool {
        self.translator.known(value).is_none() && self.translator.bank_words_in(value).into_iter().any(self.is_address)
    }

    fn value(&mut self, value: Value) -> Origin {
        let (func, parameters) = (&self.translator.func, &self.translator.cells.parameters);
        match (func.op(value), func.args(value)) {
            _ if self.is_spent() => Origin::Unknown,
            (Op::IAdd, &[x, y]) => self.value(x).sum(self.value(y)),
            (Op::ISub, &[x, y]) if self.may_hold_pointer(y) => match (self.value(x), self.value(y)) {
                // A distance within one buffer is a plain number.
                (Origin::Place(first), Origin::Place(second)) if first == second => Origin::Unknown,
                _ => Origin::Mixed,
            },
            (Op::INeg | Op::Not, &[x]) if self.may_hold_pointer(x) => Origin::Mixed,
            (Op::ISub | Op::Bitcast, &[x, ..]) => self.value(x),
            (Op::Select, &[_, yes, no]) => self.value(yes).either(self.value(no)),
            (Op::Param, _) => match parameters.binary_search_by_key(&value, |parameter| parameter.value) {
                Ok(position) => self.join(parameters[position].junction, parameters[position].first_inputs[0]),
                Err(_) => Origin::Unknown,
            },
            _ => self.translator.bank_place(value).map_or(Origin::Unknown, |place| self.place(place)),
        }
    }
}

impl StorageTable {
    fn places(self) -> impl Iterator<Item = BankPlace> {
        let place =
            move |entry| BankPlace { offset: self.start.offset.saturating_add(ENTRY_BYTES * entry), ..self.start };
        (0..self.entries.min(MAX_TABLE_ENTRIES))
            .map(place)
            .filter(|place| place.bank < 32 && place.offset < 1 << 16 && place.offset.is_multiple_of(4))
    }

    pub(super) fn has(self, place: BankPlace) -> bool {
        let distance = place.offset.wrapping_sub(self.start.offset);
        place.bank == self.start.bank && distance.is_multiple_of(ENTRY_BYTES) && distance / ENTRY_BYTES < self.entries
    }
}

impl Translator<'_> {
    /// The one place that the cell comes from, and whether a back edge may yet say otherwise.
    fn trace(&self, cell: Cell, is_address: &dyn Fn(BankPlace) -> bool) -> Option<(BankPlace, bool)> {
        let mut trace = Trace { translator: self, is_address, steps: 0, joins: SmallVec::new(), is_provisional: false };
        match trace.cell(cell) {
            Origin::Place(place) if trace.steps <= TRACE_STEPS && (self.trusts_loops || !trace.is_provisional) => {
                Some((place, trace.is_provisional))
            }
            _ => None,
        }
    }

    fn trace_address(&self, words: [Cell; 2]) -> Option<(BankPlace, bool)> {
        let table = self.environment.storage_table();
        table.and_then(|table| self.trace(words[0], &|place| table.has(place))).or_else(|| {
            let pointer = self.only_pointer(words)?;
            self.trace(words[0], &|place| place == pointer)
        })
    }

    pub fn trust_was_kept(&self) -> bool {
        // A second attempt trusts nothing, and its searches have the pointers of the back edges from the start.
        if !self.trusts_loops {
            return true;
        }
        self.trusted.iter().all(|&(low, place)| self.trace(low, &|other| other == place).is_some())
            && self.searches_were_complete()
    }

    fn buffer(&mut self, place: BankPlace) -> Var {
        let known = self.memory.buffers.iter().find(|(own, _)| *own == place).map(|&(_, var)| var);
        let var = known.unwrap_or_else(|| {
            // No binding is empty, so the first word needs no guard.
            let buffer = Buffer { robust: true, ..Buffer::new(4) };
            let var = self.declare_resource(Resource::StorageBuffer(place), VariableKind::Storage(buffer));
            self.memory.buffers.push((place, var));
            var
        });
        if self.bypasses_cache() {
            make_coherent(&mut self.variables[var].kind);
        }
        var
    }

    pub fn bypasses_cache(&self) -> bool {
        matches!(self.inst.spelling(Name::Cache), "CG" | "CV" | "WT")
    }

    fn bank_word(&mut self, place: BankPlace, distance: u32) -> Value {
        let cell = self.bank_cell(BankPlace { offset: place.offset + distance, ..place });
        self.value(cell, Type::I32)
    }

    /// The low word of an address, less that of the buffer at `place`.
    fn offset_in_buffer(&mut self, low: Cell, place: BankPlace) -> Value {
        if self.recipe(low) == Recipe::Own(Own::Bank(place)) {
            return self.word(self.inst.immediate(Name::Offset));
        }
        let address = self.value(low, Type::I32);
        let (sum, constant) = self.split_constant(address);
        let is_base = |value| self.bank_place(value) == Some(place);
        let computed = match (self.func.op(sum), self.func.args(sum)) {
            _ if is_base(sum) => self.word(0),
            (Op::IAdd, &[x, y]) if is_base(x) => y,
            (Op::IAdd, &[x, y]) if is_base(y) => x,
            _ => {
                let base = self.bank_word(place, 0);
                self.int(Op::ISub, sum, base)
            }
        };
        self.int_with(Op::IAdd, computed, constant.wrapping_add(self.inst.immediate(Name::Offset)))
    }

    pub fn global_access(&mut self) -> Outcome {
        if self.inst.get_or(Name::PredC, PT) != PT {
            return Err(ErrorKind::Unsupported("a generic access that may be to shared memory"));
        }
        let words = if self.is(Name::Wide) { self.wide_source(Name::A) } else { [self.source(Name::A), Cell::ZERO] };
        let cells = match self.trace_address(words) {
            Some((place, is_provisional)) => {
                if is_provisional {
                    self.trusted.push((words[0], place));
                    if self.environment.storage_table().is_some_and(|table| table.has(place)) {
                        self.note_table_address_in_loop(words);
                    } else {
                        self.note_address_in_loop(words);
                    }
                }
                let (var, offset) = (self.buffer(place), self.offset_in_buffer(words[0], place));
                self.buffer_access(var, place, offset)?
            }
            None => {
                let mut places: Vec<_> =
                    self.environment.storage_table().into_iter().flat_map(StorageTable::places).collect();
                let table_entries = places.len();
                places.extend(self.pointers_to_search(words));
                if places.is_empty() {
                    return Err(ErrorKind::Unsupported(
                        "an address that cannot be traced, with no storage table to search",
                    ));
                }
                let (entry, offset) = self.search(words, &places, table_entries);
                self.switch(entry, (0..places.len() as u32).collect(), |this, entry| {
                    let var = this.buffer(places[entry]);
                    this.buffer_access(var, places[entry], offset)
                })?
            }
        };
        self.set_cells(&cells);
        Ok(())
    }

    /// How far before the guest's buffer the host's binding starts, if it can.
    fn slack(&mut self, place: BankPlace) -> Option<Value> {
        let alignment = self.profile.storage_buffer_alignment;
        (alignment > 1).then(|| {
            let base = self.bank_word(place, 0);
            self.int_with(Op::And, base, alignment - 1)
        })
    }

    /// The instruction's access, `offset` bytes from the address at `place`.
    fn buffer_access(&mut self, var: Var, place: BankPlace, mut offset: Value) -> Outcome<Cells> {
        if self.known(offset).is_some_and(|offset| (offset as i32) < 0) {
            return Ok(self.missed_access());
        }
        if let Some(slack) = self.slack(place) {
            // The bytes before the buffer are not the guest's to touch, so a negative offset stays one.
            let (is_before, shifted) = (self.int_with(Op::SLt, offset, 0), self.int(Op::IAdd, offset, slack));
            offset = self.select(is_before, offset, shifted);
        }
        self.access(var, offset)
    }

    /// A pointer outside the table has no size beside it, so its buffer is as long as the host has bound it.
    fn bound_size(&mut self, place: BankPlace) -> Value {
        let var = self.buffer(place);
        let start = self.unchecked().fixed_place(var, 0);
        let size = self.unchecked().access(Op::BufferSize, Type::I32, start, &[]);
        let Some(slack) = self.slack(place) else { return size };
        let skipped = self.int(Op::UMin, slack, size);
        self.int(Op::ISub, size, skipped)
    }

    /// The first entry whose buffer holds the address, or all ones; and the offset in that buffer.
    fn search(&mut self, words: [Cell; 2], places: &[BankPlace], table_entries: usize) -> (Value, Value) {
        let ([base, base_high], distance) =
            (words.map(|cell| self.value(cell, Type::I32)), self.inst.immediate(Name::Offset));
        let low = self.int_with(Op::IAdd, base, distance);
        let (carries, sign) = (self.int(Op::ULt, low, base), (distance as i32 >> 31) as u32);
        let change = if distance == 0 { self.word(0) } else { self.select_words(carries, sign.wrapping_add(1), sign) };
        let high = self.int(Op::IAdd, base_high, change);
        let (mut found, mut offset) = (self.word(u32::MAX), self.word(0));
        for (entry, &place) in places.iter().enumerate().rev() {
            let start = self.bank_word(place, 0);
            let size = if entry < table_entries { self.bank_word(place, 8) } else { self.bound_size(place) };
            let own_offset = self.int(Op::ISub, low, start);
            let mut is_inside = self.int(Op::ULt, own_offset, size);
            if self.is(Name::Wide) {
                let (start_high, borrow) = (self.bank_word(place, 4), self.int(Op::USubBorrow, low, start));
                let expected = self.int(Op::IAdd, start_high, borrow);
                let is_near = self.int(Op::IEq, high, expected);
                is_inside = self.and(is_inside, is_near);
            }
            let number = self.word(entry as u32);
            (found, offset) = (self.select(is_inside, number, found), self.select(is_inside, own_offset, offset));
        }
        (found, offset)
    }
}

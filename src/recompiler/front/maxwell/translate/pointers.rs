//! Pointers outside the driver's table. Nothing marks one, so it is known by its use: two neighbouring words of a bank
//! go into the low and the high word of an address. Any operation may lie between, but the shifts on the way must cancel
//! out, which tells a pointer from an index.

use super::Translator;
use super::cells::{Cell, HoldsCells, Own, Recipe};
use crate::front::maxwell::BankPlace;
use crate::front::maxwell::encoding::Name;
use crate::ir::{Op, Type, Value, Var, VariableKind};
use rustc_hash::FxHashSet;
use std::collections::VecDeque;

/// How many cells and values are looked at for one word of an address. As many again may be shifted.
const MAX_STEPS: usize = 512;
/// How many of the latest spills a load may give back.
const MAX_SPILLS: usize = 256;
/// How many pointers one search tries.
const MAX_POINTERS: usize = 16;

#[derive(Default)]
pub struct Pointers {
    spills: Vec<Spill>,
    /// Addresses that go round a loop, each with how many pointers it was known to come from before the loop's end.
    in_loops: Vec<(Address, usize)>,
    /// Those that were traced to the driver's table instead. Their pointers matter only if a back edge undoes that.
    in_table: Vec<Address>,
    /// What an earlier attempt at the translation found on back edges.
    pub from_back_edges: Vec<BankPlace>,
}

/// A word that was stored to local or shared memory.
struct Spill {
    var: Var,
    /// Which word of that, if it is fixed.
    index: Option<u32>,
    cell: Cell,
}

#[derive(Clone, Copy)]
struct Address {
    low: Cell,
    high: Option<Cell>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Source {
    Cell(Cell),
    Value(Value),
}

/// A source, and how many bits to the left it is moved.
type Part = (Source, i32);

/// What goes into one word without being shifted in the end.
#[derive(Default)]
struct Sources {
    places: Vec<BankPlace>,
    /// There may be others, such as a word from memory.
    has_others: bool,
}

impl Translator<'_> {
    /// Remembers what the instruction stores at a byte address of local or shared memory.
    pub fn note_spill(&mut self, var: Var, address: Value) {
        let first = self.known(address).map(|address| address / 4);
        for word in 0..self.access_bytes() / 4 {
            let cell = self.register(self.get(Name::Data) + word);
            if self.constant_of(cell).is_none() {
                self.memory.pointers.spills.push(Spill { var, index: first.map(|first| first + word), cell });
            }
        }
    }

    fn address_in(&self, [low, high]: [Cell; 2]) -> Address {
        Address { low, high: self.is(Name::Wide).then_some(high) }
    }

    /// The pointer that the instruction's address comes from, if it can come from no other.
    pub fn only_pointer(&self, words: [Cell; 2]) -> Option<BankPlace> {
        let address = self.address_in(words);
        let sources = self.sources(Source::Cell(address.high.unwrap_or(address.low)));
        match self.pointers(address)[..] {
            [pointer] if sources.places.len() == 1 && !sources.has_others => Some(pointer),
            _ => None,
        }
    }

    /// The pointers that the instruction's address may come from.
    pub fn pointers_to_search(&mut self, words: [Cell; 2]) -> Vec<BankPlace> {
        self.note_address_in_loop(words);
        let mut pointers = self.pointers(self.address_in(words));
        pointers.extend(&self.memory.pointers.from_back_edges);
        pointers.sort_unstable();
        pointers.dedup();
        pointers.truncate(MAX_POINTERS);
        pointers
    }

    pub fn note_address_in_loop(&mut self, words: [Cell; 2]) {
        if !self.may_repeat {
            return;
        }
        let address = self.address_in(words);
        let known = self.pointers(address).len();
        self.memory.pointers.in_loops.push((address, known));
    }

    pub fn note_table_address_in_loop(&mut self, words: [Cell; 2]) {
        let address = self.address_in(words);
        self.memory.pointers.in_table.push(address);
    }

    /// Whether no back edge has brought another pointer to an address.
    pub fn searches_were_complete(&self) -> bool {
        self.memory.pointers.in_loops.iter().all(|&(address, known)| self.pointers(address).len() <= known)
    }

    /// The pointers that back edges may have brought to addresses.
    pub fn pointers_from_back_edges(&self) -> Vec<BankPlace> {
        let Pointers { in_loops, in_table, .. } = &self.memory.pointers;
        let addresses = in_loops.iter().copied().chain(in_table.iter().map(|&address| (address, 0)));
        let found = addresses.map(|(address, known)| (self.pointers(address), known));
        found.filter(|(pointers, known)| pointers.len() > *known).flat_map(|(pointers, _)| pointers).collect()
    }

    /// The bank words that would be pointers, if `value` were an address.
    pub fn bank_words_in(&self, value: Value) -> Vec<BankPlace> {
        self.sources(Source::Value(value)).places
    }

    fn pointers(&self, address: Address) -> Vec<BankPlace> {
        let table = self.environment.storage_table();
        let mut places = self.sources(Source::Cell(address.low)).places;
        places.retain(|&place| place.offset.is_multiple_of(4) && !table.is_some_and(|table| table.has(place)));
        if let Some(high) = address.high.filter(|_| !places.is_empty()) {
            let high_words = self.sources(Source::Cell(high)).places;
            places.retain(|&place| high_words.contains(&BankPlace { offset: place.offset + 4, ..place }));
        }
        places
    }

    fn sources(&self, word: Source) -> Sources {
        let (mut found, mut seen, mut queue) = (Sources::default(), FxHashSet::default(), VecDeque::from([(word, 0)]));
        // Shifted parts have steps of their own, so that a long computation of an index cannot hide the pointer.
        let (mut unshifted_steps, mut shifted_steps) = (0, 0);
        while let Some((source, shift)) = queue.pop_front() {
            let place = match source {
                Source::Cell(Cell::UNKNOWN) => continue,
                Source::Cell(cell) => match self.recipe(cell) {
                    Recipe::Own(Own::Bank(place)) => Some(place),
                    _ => None,
                },
                Source::Value(value) => self.bank_place(value),
            };
            if let Some(place) = place {
                if shift == 0 && !found.places.contains(&place) {
                    found.places.push(place);
                }
                continue;
            }
            let mut is_from_memory = false;
            let parts = match source {
                Source::Cell(cell) => self.parts_of_cell(cell),
                Source::Value(value) => self.parts_of_value(value, &mut is_from_memory),
            };
            found.has_others |= is_from_memory && shift == 0;
            for (part, own_shift) in parts {
                let shift = shift + own_shift;
                let steps = if shift == 0 { &mut unshifted_steps } else { &mut shifted_steps };
                if *steps == MAX_STEPS {
                    found.has_others |= shift == 0;
                } else if shift.abs() < 32 && seen.insert((part, shift)) {
                    *steps += 1;
                    queue.push_back((part, shift));
                }
            }
        }
        found
    }

    fn joined(&self, junction: u32, first_input: u32) -> Vec<Part> {
        self.inputs_of(junction, first_input).iter().map(|&input| (Source::Cell(input), 0)).collect()
    }

    fn parts_of_cell(&self, cell: Cell) -> Vec<Part> {
        let scaled = |factor, other| (Source::Cell(factor), shift_of_product(self.constant_of(other)));
        match self.recipe(cell) {
            Recipe::Select { yes, no, .. } => vec![(Source::Cell(yes), 0), (Source::Cell(no), 0)],
            Recipe::Join { junction, first_input } => self.joined(junction, first_input),
            Recipe::Own(Own::Product { x, y, addend, .. }) => {
                vec![(Source::Cell(addend), 0), scaled(x, y), scaled(y, x)]
            }
            Recipe::Own(Own::CrossTerm { x, y }) => vec![(Source::Cell(x), 0), (Source::Cell(y), 16)],
            Recipe::Own(Own::Neighbour { source, .. }) => vec![(Source::Cell(source), 0)],
            Recipe::Word { whole, .. } => vec![(Source::Value(whole), 0)],
            Recipe::Own(Own::Halves([low, high])) => vec![(Source::Value(low), 0), (Source::Value(high), 16)],
            Recipe::Given => {
                let [integer, float] = self.data(cell).values;
                integer.or(float).map(|value| (Source::Value(value), 0)).into_iter().collect()
            }
            Recipe::Constant(_) | Recipe::Own(Own::Bank(_) | Own::Compare(..) | Own::Overflow { .. }) => Vec::new(),
        }
    }

    /// A shift by an unknown amount may be one by nothing. Truths and carries hold no pointer's bits.
    fn parts_of_value(&self, value: Value, is_from_memory: &mut bool) -> Vec<Part> {
        let args = self.func.args(value);
        let amount = |position: usize| self.known(args[position]).map_or(0, |amount| amount.min(64) as i32);
        let part = |position: usize, shift| (Source::Value(args[position]), shift);
        let scaled = |factor, other: usize| part(factor, shift_of_product(self.known(args[other])));
        match self.func.op(value) {
            _ if self.func.ty(value) == Type::BOOL => Vec::new(),
            Op::UMulHigh | Op::SMulHigh | Op::USubBorrow => Vec::new(),
            Op::Shl => vec![part(0, amount(1))],
            Op::UShr | Op::SShr | Op::UBitExtract | Op::SBitExtract => vec![part(0, -amount(1))],
            Op::BitInsert => vec![part(0, 0), part(1, amount(2))],
            Op::IMul => vec![scaled(0, 1), scaled(1, 0)],
            Op::Param => match self.cells.parameters.binary_search_by_key(&value, |parameter| parameter.value) {
                Ok(position) => self
                    .joined(self.cells.parameters[position].junction, self.cells.parameters[position].first_inputs[0]),
                Err(_) => Vec::new(),
            },
            Op::Extract if self.func.op(args[0]) == Op::Load => {
                *is_from_memory = true;
                self.spills_behind(args[0], self.func.inst(value).imm as u32)
            }
            Op::Load => {
                *is_from_memory = true;
                self.spills_behind(value, 0)
            }
            _ if self.func.place(value).is_some() => {
                *is_from_memory = true;
                Vec::new()
            }
            _ => (0..args.len()).map(|position| part(position, 0)).collect(),
        }
    }

    /// The stored words that a lane of a load may give back.
    fn spills_behind(&self, load: Value, lane: u32) -> Vec<Part> {
        let access = self.func.inst(load).access();
        if !matches!(self.variables[access.var].kind, VariableKind::Local(_) | VariableKind::Workgroup(_)) {
            return Vec::new();
        }
        let may_match = |spill: &&Spill| {
            spill.var == access.var && (access.stride != 0 || spill.index.is_none_or(|own| own == access.offset + lane))
        };
        let latest = self.memory.pointers.spills.iter().rev().take(MAX_SPILLS);
        latest.filter(may_match).map(|spill| (Source::Cell(spill.cell), 0)).collect()
    }
}

/// About how far a factor moves the other one. One that is not known may be 1.
fn shift_of_product(factor: Option<u32>) -> i32 {
    factor.and_then(u32::checked_ilog2).unwrap_or(0) as i32
}

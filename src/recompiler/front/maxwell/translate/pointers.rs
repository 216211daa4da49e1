//! Pointers outside the driver's table. Nothing marks one, so it is known by its use: two neighbouring words of a bank
//! go into the low and the high word of an address.

use super::Translator;
use super::cells::{Cell, Recipe};
use crate::front::maxwell::BankPlace;
use crate::front::maxwell::encoding::Name;
use crate::ir::{Op, Value, Var, VariableKind};

/// How many cells and values are looked at for one word of an address, and how many of the latest spills.
const MAX_STEPS: usize = 256;
/// How many pointers one search tries.
const MAX_POINTERS: usize = 16;

#[derive(Default)]
pub struct Pointers {
    spills: Vec<Spill>,
    /// Addresses that go round a loop, each with how many pointers it was known to come from before the loop's end.
    in_loops: Vec<(Address, usize)>,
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

#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Cell(Cell),
    Value(Value),
}

/// What is added, masked or chosen to make one word.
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
        let sources = self.sources(address.high.unwrap_or(address.low));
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

    /// Whether no back edge has brought another pointer to an address.
    pub fn searches_were_complete(&self) -> bool {
        self.memory.pointers.in_loops.iter().all(|&(address, known)| self.pointers(address).len() <= known)
    }

    /// The pointers of the addresses for which the last does not hold.
    pub fn pointers_from_back_edges(&self) -> Vec<BankPlace> {
        let found = self.memory.pointers.in_loops.iter().map(|&(address, known)| (self.pointers(address), known));
        found.filter(|(pointers, known)| pointers.len() > *known).flat_map(|(pointers, _)| pointers).collect()
    }

    fn pointers(&self, address: Address) -> Vec<BankPlace> {
        let table = self.environment.storage_table();
        let mut places = self.sources(address.low).places;
        places.retain(|&place| place.offset.is_multiple_of(8) && !table.is_some_and(|table| table.has(place)));
        if let Some(high) = address.high.filter(|_| !places.is_empty()) {
            let high_words = self.sources(high).places;
            places.retain(|&place| high_words.contains(&BankPlace { offset: place.offset + 4, ..place }));
        }
        places
    }

    fn sources(&self, word: Cell) -> Sources {
        let (mut found, mut queue, mut next) = (Sources::default(), vec![Source::Cell(word)], 0);
        while let Some(&source) = queue.get(next) {
            next += 1;
            let place = match source {
                Source::Cell(Cell::UNKNOWN) => continue,
                Source::Cell(cell) => match self.recipe(cell) {
                    Recipe::Bank(place) => Some(place),
                    _ => None,
                },
                Source::Value(value) => self.bank_place(value),
            };
            if let Some(place) = place {
                if !found.places.contains(&place) {
                    found.places.push(place);
                }
                continue;
            }
            let parts = match source {
                Source::Cell(cell) => self.parts_of_cell(cell),
                Source::Value(value) => self.parts_of_value(value, &mut found.has_others),
            };
            for part in parts {
                if queue.len() == MAX_STEPS {
                    found.has_others = true;
                } else if !queue.contains(&part) {
                    queue.push(part);
                }
            }
        }
        found
    }

    fn joined(&self, junction: u32, first_input: u32) -> Vec<Source> {
        self.inputs_of(junction, first_input).iter().map(|&input| Source::Cell(input)).collect()
    }

    fn parts_of_cell(&self, cell: Cell) -> Vec<Source> {
        match self.recipe(cell) {
            Recipe::Select { yes, no, .. } => vec![Source::Cell(yes), Source::Cell(no)],
            Recipe::Join { junction, first_input } => self.joined(junction, first_input),
            Recipe::Product { addend, .. } => vec![Source::Cell(addend)],
            Recipe::Word { whole, .. } => vec![Source::Value(whole)],
            _ => self.data(cell).values[0].map(Source::Value).into_iter().collect(),
        }
    }

    /// Shifts, products and carries make offsets, and are not followed.
    fn parts_of_value(&self, value: Value, has_others: &mut bool) -> Vec<Source> {
        let args = self.func.args(value);
        let values = |args: &[Value]| args.iter().map(|&arg| Source::Value(arg)).collect();
        match self.func.op(value) {
            Op::Extract if self.func.op(args[0]) == Op::Load => {
                *has_others = true;
                self.spills_behind(args[0], self.func.inst(value).imm as u32)
            }
            Op::IAdd | Op::And | Op::Or | Op::Bitcast | Op::Construct | Op::Extract => values(args),
            Op::ISub => values(&args[..1]),
            Op::Select => values(&args[1..]),
            Op::Param => match self.parameters.binary_search_by_key(&value, |parameter| parameter.value) {
                Ok(position) => {
                    self.joined(self.parameters[position].junction, self.parameters[position].first_inputs[0])
                }
                Err(_) => Vec::new(),
            },
            Op::Load => {
                *has_others = true;
                self.spills_behind(value, 0)
            }
            _ => {
                *has_others |= self.func.place(value).is_some();
                Vec::new()
            }
        }
    }

    /// The stored words that a lane of a load may give back.
    fn spills_behind(&self, load: Value, lane: u32) -> Vec<Source> {
        let access = self.func.inst(load).access();
        if !matches!(self.variables[access.var].kind, VariableKind::Local(_) | VariableKind::Workgroup(_)) {
            return Vec::new();
        }
        let may_match = |spill: &&Spill| {
            spill.var == access.var && (access.stride != 0 || spill.index.is_none_or(|own| own == access.offset + lane))
        };
        let latest = self.memory.pointers.spills.iter().rev().take(MAX_STEPS);
        latest.filter(may_match).map(|spill| Source::Cell(spill.cell)).collect()
    }
}

//! Decodes the instructions that the entry point can reach, each once.

use super::tables::{self, Table};
use super::{Flow, MAX_INSTRUCTIONS, is_conditional};
use crate::front::maxwell::encoding::{BUNDLE, Form, Instruction, Mnemonic, Name};
use crate::front::maxwell::{BankPlace, Environment, Error, ErrorKind, Site};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::ops::Range;

/// Runs of consecutive instructions.
pub struct Code {
    pub items: Vec<Item>,
    pub(super) tables: Vec<Table>,
    /// The constants that targets came from.
    pub constants: Vec<(BankPlace, u32)>,
    pub(super) entry: u32,
    /// By their first ordinals.
    runs: BTreeMap<u32, Run>,
}

pub struct Item {
    pub inst: Instruction,
    pub(super) flow: Flow,
    /// Control can get here from elsewhere than the item before.
    pub(super) is_leader: bool,
    /// An address, or for a table its number.
    pub(super) target: u32,
}

struct Run {
    ordinals: Range<u32>,
    first_item: usize,
}

impl Code {
    pub fn scan(environment: &dyn Environment) -> Result<Self, Error> {
        let (tables, constants, runs) = Default::default();
        let mut code = Self { items: Vec::with_capacity(64), tables, constants, entry: environment.entry(), runs };
        code.scan_all(environment, code.ordinal(code.entry), BinaryHeap::new())?;
        if !code.tables.is_empty() {
            code.fill_tables(environment)?;
        }
        Ok(code)
    }

    /// Decodes all that these ordinals lead to, but for the cases of tables.
    pub(super) fn scan_from(&mut self, environment: &dyn Environment, ordinals: Vec<u32>) -> Result<(), Error> {
        let mut pending: BinaryHeap<_> = ordinals.into_iter().map(Reverse).collect();
        pending.pop().map_or(Ok(()), |Reverse(first)| self.scan_all(environment, first, pending))
    }

    /// Lowest first, so that runs are as long as they can be.
    #[inline(always)]
    fn scan_all(
        &mut self,
        environment: &dyn Environment,
        first: u32,
        mut pending: BinaryHeap<Reverse<u32>>,
    ) -> Result<(), Error> {
        let mut next = Some(Reverse(first));
        while let Some(Reverse(ordinal)) = next {
            match self.item_at(ordinal) {
                Some(item) => self.items[item].is_leader = true,
                None => self.scan_run(environment, ordinal, &mut pending)?,
            }
            next = pending.pop();
        }
        Ok(())
    }

    /// Counts instructions and skips scheduling words. The address of one of those stands for the instruction after it.
    fn ordinal(&self, address: u32) -> u32 {
        let word = address.wrapping_sub(self.entry % BUNDLE) / 8;
        word / 4 * 3 + (word % 4).saturating_sub(1)
    }

    fn address(&self, ordinal: u32) -> u32 {
        (ordinal / 3 * 4 + ordinal % 3 + 1).wrapping_mul(8).wrapping_add(self.entry % BUNDLE)
    }

    fn item_at(&self, ordinal: u32) -> Option<usize> {
        let (_, run) = self.runs.range(..=ordinal).next_back().filter(|(_, run)| run.ordinals.contains(&ordinal))?;
        Some(run.first_item + (ordinal - run.ordinals.start) as usize)
    }

    pub(super) fn locate(&self, address: u32) -> Result<usize, ErrorKind> {
        self.item_at(self.ordinal(address)).ok_or(ErrorKind::NoCode(address))
    }

    /// The addresses that were read.
    pub fn ranges(&self) -> Vec<Range<u32>> {
        let range = |run: &Run| self.address(run.ordinals.start)..self.address(run.ordinals.end - 1).saturating_add(8);
        self.runs.values().map(range).collect()
    }

    fn scan_run(
        &mut self,
        environment: &dyn Environment,
        start: u32,
        pending: &mut BinaryHeap<Reverse<u32>>,
    ) -> Result<(), Error> {
        let first_item = self.items.len();
        let limit = self.runs.range(start..).next().map_or(u32::MAX, |(&next, _)| next);
        let mut end = start;
        while end < limit {
            let inst = self.decode(environment, self.address(end))?;
            let flow = Flow::of(&inst);
            self.items.push(Item { inst, flow, is_leader: end == start, target: 0 });
            end += 1;
            if flow != Flow::Next {
                self.note_targets(environment, pending).map_err(|kind| kind.at(&inst))?;
                if !matches!(flow, Flow::Push(_) | Flow::Call) && !is_conditional(&inst) {
                    break;
                }
            }
        }
        self.runs.insert(start, Run { ordinals: start..end, first_item });
        Ok(())
    }

    fn decode(&self, environment: &dyn Environment, address: u32) -> Result<Instruction, Error> {
        if self.items.len() == MAX_INSTRUCTIONS {
            return Err(ErrorKind::TooLarge { what: "instructions", limit: MAX_INSTRUCTIONS }.into());
        }
        let word = environment.code(address).ok_or(ErrorKind::NoCode(address))?;
        let refusal = match Instruction::decode(address, word) {
            Some(inst) => match inst.illegal_field() {
                Some(name) => ErrorKind::Reserved(name.name()).at(&inst),
                None => return Ok(inst),
            },
            None => Error { kind: ErrorKind::Unknown, site: Some(Site { address, word, mnemonic: None }) },
        };
        if environment.is_lenient() { Ok(stand_in(address, word)) } else { Err(refusal) }
    }

    /// Of the last item.
    fn note_targets(
        &mut self,
        environment: &dyn Environment,
        pending: &mut BinaryHeap<Reverse<u32>>,
    ) -> Result<(), ErrorKind> {
        let last = self.items.len() - 1;
        let Item { inst, flow, .. } = self.items[last];
        match flow {
            Flow::Next | Flow::Pop(_) | Flow::Exit => {}
            Flow::Table => {
                self.items[last].target = self.tables.len() as u32;
                self.tables.push(Table::default());
            }
            Flow::Push(_) | Flow::Jump | Flow::Call => {
                let target = match inst.target() {
                    Some(target) => target,
                    None => {
                        let place = BankPlace { bank: inst.get(Name::Bank), offset: inst.get(Name::Offset) };
                        origin(&inst).wrapping_add(tables::read_constant(environment, place, &mut self.constants)?)
                    }
                };
                pending.push(Reverse(self.checked_ordinal(environment, target)?));
                self.items[last].target = target;
            }
        }
        Ok(())
    }

    pub(super) fn checked_ordinal(&self, environment: &dyn Environment, target: u32) -> Result<u32, ErrorKind> {
        if !target.wrapping_sub(self.entry).is_multiple_of(8) {
            return Err(ErrorKind::Illegal("a target is not the address of a word"));
        }
        let ordinal = self.ordinal(target);
        environment.code(self.address(ordinal)).map(|_| ordinal).ok_or(ErrorKind::NoCode(target))
    }
}

/// Gives a word that means nothing the form of an instruction that the translation refuses, and so skips. B2R has its
/// result and its guard where nearly all instructions do, and BPT has neither.
#[cold]
fn stand_in(address: u32, word: u64) -> Instruction {
    let has_result = Instruction::decode(address, word).is_none_or(|inst| inst.has(Name::Dest));
    let mnemonic = if has_result { Mnemonic::B2r } else { Mnemonic::Bpt };
    let form = Form::all().iter().find(|form| form.mnemonic == mnemonic).expect("every mnemonic has a form");
    Instruction { address, word, form }
}

/// What a target that comes from a constant counts from.
pub(super) fn origin(inst: &Instruction) -> u32 {
    let is_absolute = matches!(inst.mnemonic(), Mnemonic::Jmp | Mnemonic::Jmx | Mnemonic::Jcal);
    if is_absolute { 0 } else { inst.address.wrapping_add(8) }
}

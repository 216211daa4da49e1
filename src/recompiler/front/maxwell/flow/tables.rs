//! The targets of BRX and JMX, found by working out every value that the code before one can give its register.

use super::scan::{Item, origin};
use super::{ALWAYS, Flow, guard_and_test, is_conditional, written_registers};
use crate::front::maxwell::encoding::{Instruction, Kind, Mnemonic, Name};
use crate::front::maxwell::{BankPlace, Environment, Error, ErrorKind};
use std::ops::Range;

const MAX_ENTRIES: u32 = 1024;
/// How many instructions before the branch are searched.
const WINDOW: usize = 64;
const UNBOUNDED: ErrorKind = ErrorKind::Unsupported("an indirect branch whose targets cannot be bounded");

pub struct Table {
    /// Each value of the register, in order, and the address that it leads to.
    pub cases: Vec<(u32, u32)>,
    /// From the first instruction that the values rest on to the branch.
    items: Range<usize>,
}

impl Table {
    /// The values hold only if nothing jumps into the code that computes them.
    pub fn check_is_straight(&self, items: &[Item]) -> Result<(), Error> {
        let items = &items[self.items.clone()];
        match items.last() {
            Some(branch) if items[1..].iter().any(|item| item.is_leader) => Err(UNBOUNDED.at(&branch.inst)),
            _ => Ok(()),
        }
    }
}

pub fn read_constant(
    environment: &dyn Environment,
    place: BankPlace,
    constants: &mut Vec<(BankPlace, u32)>,
) -> Result<u32, ErrorKind> {
    if !place.offset.is_multiple_of(4) {
        return Err(ErrorKind::Illegal("a target is read from an unaligned constant"));
    }
    let value = environment.constant(place).ok_or(ErrorKind::UnknownConstant(place))?;
    constants.push((place, value));
    Ok(value)
}

/// For the last item, whose run starts at `first_item`.
pub fn find(
    items: &[Item],
    first_item: usize,
    environment: &dyn Environment,
    constants: &mut Vec<(BankPlace, u32)>,
) -> Result<Table, ErrorKind> {
    let last = items.len() - 1;
    let branch = items[last].inst;
    let floor = first_item.max(last.saturating_sub(WINDOW));
    let mut search = Search { items, floor, earliest: last, environment, constants };
    let mut values = search.values(branch.get(Name::A), last)?;
    values.sort_unstable();
    values.dedup();
    let mut case = |value: u32| match branch.target() {
        Some(base) => Ok((value, base.wrapping_add(value))),
        None => Ok((value, origin(&branch).wrapping_add(search.load(&branch, value)?))),
    };
    let cases = values.into_iter().map(&mut case).collect::<Result<_, ErrorKind>>()?;
    Ok(Table { cases, items: search.earliest..last + 1 })
}

/// The operand B, if it is an integer in the instruction.
fn immediate(inst: &Instruction) -> Option<u32> {
    let field = inst.form.field(Name::B).filter(|field| matches!(field.kind, Kind::Signed | Kind::Unsigned))?;
    Some(field.immediate(inst.word))
}

struct Search<'a> {
    items: &'a [Item],
    floor: usize,
    earliest: usize,
    environment: &'a dyn Environment,
    constants: &'a mut Vec<(BankPlace, u32)>,
}

impl Search<'_> {
    fn load(&mut self, inst: &Instruction, base: u32) -> Result<u32, ErrorKind> {
        let place = BankPlace { bank: inst.get(Name::Bank), offset: base.wrapping_add(inst.immediate(Name::Offset)) };
        read_constant(self.environment, place, self.constants)
    }

    /// What `register` can hold when item `before` runs. Each step goes back, so the window bounds the depth.
    fn values(&mut self, register: u32, before: usize) -> Result<Vec<u32>, ErrorKind> {
        if register == 255 {
            return Ok(vec![0]);
        }
        let may_write = |item: &Item| {
            matches!(item.inst.mnemonic(), Mnemonic::Cal | Mnemonic::Jcal)
                || written_registers(&item.inst).any(|written| written == register)
        };
        let writer = self.items[self.floor..before].iter().rposition(may_write).map(|index| self.floor + index);
        let unchanged = writer.map_or(self.floor, |writer| writer + 1)..before;
        let written = writer.ok_or(UNBOUNDED).and_then(|writer| self.results(writer));
        written.or_else(|error| {
            let (comparison, count) = self.bound_by_branch(register, unchanged).ok_or(error)?;
            self.earliest = comparison;
            Ok((0..count).collect())
        })
    }

    /// Finds a branch in `span` that leaves if `register` is too large: where the comparison is, and how many values
    /// pass it.
    fn bound_by_branch(&self, register: u32, span: Range<usize>) -> Option<(usize, u32)> {
        let items = &self.items[span.clone()];
        (0..items.len()).rev().find_map(|branch| {
            let (guard, test) = guard_and_test(&items[branch].inst);
            let leaves = matches!(items[branch].flow, Flow::Jump | Flow::Pop(_) | Flow::Exit) && test == ALWAYS.1;
            let predicate = Some(guard & 7).filter(|&predicate| leaves && predicate != 7)?;
            let writes = |inst: &Instruction, name| inst.get_or(name, 7) == predicate;
            let position = items[..branch].iter().rposition(|Item { inst, .. }| {
                inst.mnemonic() == Mnemonic::R2p || writes(inst, Name::PredDest) || writes(inst, Name::PredDest2)
            })?;
            let inst = &items[position].inst;
            let is_plain = inst.mnemonic() == Mnemonic::Isetp
                && !is_conditional(inst)
                && !writes(inst, Name::PredDest2)
                && (inst.get(Name::A), inst.get(Name::PredC)) == (register, 7)
                && ![Name::Signed, Name::Extended, Name::Combine].into_iter().any(|name| inst.is(name));
            let limit = immediate(inst).filter(|&limit| is_plain && limit < MAX_ENTRIES)?;
            let count = match (inst.spelling(Name::Compare), guard == predicate) {
                ("GE", true) | ("LT", false) => limit,
                ("GT", true) | ("LE", false) => limit + 1,
                _ => 0,
            };
            (count > 0).then_some((span.start + position, count))
        })
    }

    /// What the item at `position` can write.
    fn results(&mut self, position: usize) -> Result<Vec<u32>, ErrorKind> {
        let inst = self.items[position].inst;
        self.earliest = position;
        let modifiers = [Name::NegA, Name::NegB, Name::NotA, Name::NotB, Name::Extended, Name::Saturate, Name::Reverse];
        if is_conditional(&inst) || modifiers.into_iter().any(|name| inst.is(name)) {
            return Err(UNBOUNDED);
        }
        let kind = inst.form.field(Name::B).map(|field| field.kind);
        let mut source = |name| self.values(inst.get(name), position);
        let is_whole_move = inst.get(Name::Mask) == 15;
        Ok(match (inst.mnemonic(), immediate(&inst)) {
            (Mnemonic::Mov | Mnemonic::Mov32i, Some(value)) if is_whole_move => vec![value],
            (Mnemonic::Mov, None) if is_whole_move && kind == Some(Kind::Register) => source(Name::B)?,
            // A signed minimum bounds only an index that is not negative, which the compiler has made sure of.
            (Mnemonic::Imnmx, Some(last @ ..MAX_ENTRIES)) if inst.get(Name::PredC) == 7 => (0..=last).collect(),
            (Mnemonic::Lop | Mnemonic::Lop32i, Some(mask @ ..MAX_ENTRIES)) if inst.get(Name::Op) == 0 => {
                (0..=mask).filter(|value| value & !mask == 0).collect()
            }
            (Mnemonic::Shl, Some(amount @ ..32)) => source(Name::A)?.iter().map(|value| value << amount).collect(),
            (Mnemonic::Iadd | Mnemonic::Iadd32i | Mnemonic::Iscadd | Mnemonic::Iscadd32i, Some(addend)) => {
                source(Name::A)?.iter().map(|value| (value << inst.get(Name::Shift)).wrapping_add(addend)).collect()
            }
            (Mnemonic::Ldc, _) if !inst.is(Name::Mode) && inst.get(Name::Size) == 4 => {
                source(Name::A)?.into_iter().map(|base| self.load(&inst, base)).collect::<Result<_, _>>()?
            }
            _ => return Err(UNBOUNDED),
        })
    }
}

//! Finds every way in which a register can have been made of bank words and constants.
//!
//! The answer is a set of *forms*. Masks, shifts and ORs change each form, a selection or a join unites two sets, and
//! a shuffle changes nothing, since banks are the same in all lanes. Loops are followed until their sets stop growing.

use crate::front::maxwell::handle::shifted;
use crate::front::maxwell::translate::Translator;
use crate::front::maxwell::translate::cells::{Cell, HoldsCells, Own, Recipe};
use crate::front::maxwell::translate::emit::low_mask;
use crate::front::maxwell::{BankPlace, HandleWord};
use crate::ir::semantics::LaneOperation;
use crate::ir::{Op, Scalar, Value, Var, VariableKind};
use smallvec::SmallVec;

pub const MAX_FORMS: usize = 32;
/// How many cells and values one trace looks at, and how deep it recurses.
const MAX_STEPS: u32 = 2048;
const MAX_DEPTH: u32 = 80;
/// Where compilers keep their own constants.
const COMPILER_BANK: u32 = 1;

/// A word of a bank. With an index, that is added to its offset.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Part {
    pub word: HandleWord,
    pub index: Option<Value>,
}

/// The OR of its parts, which are in order, and of a constant.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Form {
    pub parts: SmallVec<[Part; 2]>,
    pub constant: u32,
}

impl Form {
    fn constant(constant: u32) -> Self {
        Self { parts: SmallVec::new(), constant }
    }

    fn word(place: BankPlace, index: Option<Value>, mask: u32) -> Self {
        let part = Part { word: HandleWord { place, shift: 0, mask }, index };
        Self { parts: SmallVec::from_slice(&[part]), constant: 0 }
    }

    fn possible_bits(&self) -> u32 {
        self.parts.iter().fold(self.constant, |bits, part| bits | part.word.mask)
    }

    fn masked(mut self, mask: u32) -> Self {
        self.constant &= mask;
        self.parts.iter_mut().for_each(|part| part.word.mask &= mask);
        self.parts.retain(|part| part.word.mask != 0);
        self
    }

    fn shifted(mut self, amount: i32) -> Self {
        self.constant = shifted(self.constant, amount);
        for Part { word, .. } in &mut self.parts {
            (word.shift, word.mask) = (word.shift + amount, shifted(word.mask, amount));
        }
        self.masked(u32::MAX)
    }

    /// `None` if that takes more than two words.
    fn or(mut self, other: &Self) -> Option<Self> {
        self.constant |= other.constant;
        for part in &other.parts {
            let source = |part: &Part| (part.word.place, part.word.shift, part.index);
            match self.parts.iter_mut().find(|own| source(own) == source(part)) {
                Some(own) => own.word.mask |= part.word.mask,
                None => self.parts.push(*part),
            }
        }
        self.parts.sort_unstable();
        (self.parts.len() <= 2).then_some(self)
    }
}

/// In order, and each once. `None` stands for anything at all.
type Forms = Option<Vec<Form>>;

fn as_set(mut forms: Vec<Form>) -> Forms {
    forms.sort_unstable();
    forms.dedup();
    (forms.len() <= MAX_FORMS).then_some(forms)
}

#[derive(Clone, Copy)]
enum Source {
    Cell(Cell),
    /// One lane of a value.
    Lane(Value, u32),
}

/// Where several sources meet, and so where a trace can come round to itself.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Meeting {
    /// By its first input.
    Join(u32),
    Local(Var, u32),
}

struct OpenMeeting {
    key: (Meeting, u32),
    forms: Vec<Form>,
    is_in_cycle: bool,
}

pub struct Trace<'a, 'b> {
    translator: &'a mut Translator<'b>,
    open: Vec<OpenMeeting>,
    depth: u32,
    pub steps: u32,
    /// Code that is not yet translated may add forms.
    pub is_provisional: bool,
    /// It went through a choice or to another lane, so an index that it met need not be the one that counts.
    pub is_indirect: bool,
}

impl<'a, 'b> Trace<'a, 'b> {
    pub fn new(translator: &'a mut Translator<'b>) -> Self {
        Self { translator, open: Vec::new(), depth: 0, steps: 0, is_provisional: false, is_indirect: false }
    }

    /// The forms of `cell & wanted`.
    pub fn cell(&mut self, cell: Cell, wanted: u32) -> Forms {
        self.follow(Source::Cell(cell), wanted)
    }

    fn value(&mut self, value: Value, wanted: u32) -> Forms {
        self.follow(Source::Lane(value, 0), wanted)
    }

    fn follow(&mut self, source: Source, wanted: u32) -> Forms {
        self.steps += 1;
        if wanted == 0 {
            return Some(vec![Form::constant(0)]);
        } else if self.steps > MAX_STEPS || self.depth == MAX_DEPTH {
            return None;
        }
        self.depth += 1;
        let forms = match source {
            Source::Cell(cell) => self.by_recipe(cell, wanted),
            Source::Lane(value, lane) => self.by_operation(value, lane, wanted),
        };
        self.depth -= 1;
        forms
    }

    fn by_recipe(&mut self, cell: Cell, wanted: u32) -> Forms {
        if cell == Cell::UNKNOWN {
            self.is_provisional = true;
            return Some(Vec::new());
        }
        match self.translator.recipe(cell) {
            Recipe::Constant(bits) => Some(vec![Form::constant(bits & wanted)]),
            Recipe::Own(Own::Bank(place)) => Some(vec![Form::word(place, None, wanted)]),
            Recipe::Select { yes, no, .. } => self.any_of(&[Source::Cell(yes), Source::Cell(no)], wanted),
            Recipe::Join { junction, first_input } => self.join(junction, first_input, wanted),
            Recipe::Own(Own::Neighbour { source, .. }) => self.any_of(&[Source::Cell(source)], wanted),
            _ => {
                let [integer, float] = self.translator.data(cell).values;
                self.value(integer.or(float)?, wanted)
            }
        }
    }

    fn by_operation(&mut self, value: Value, lane: u32, wanted: u32) -> Forms {
        let func = &self.translator.func;
        let (inst, args) = (*func.inst(value), SmallVec::<[Value; 4]>::from_slice(func.args(value)));
        if !matches!(inst.ty.scalar(), Scalar::I32 | Scalar::F32) {
            return None;
        }
        match (inst.op, &args[..]) {
            (Op::Const, []) => Some(vec![Form::constant(inst.imm as u32 & wanted)]),
            (Op::Const | Op::Construct, lanes) => self.value(lanes[lane as usize], wanted),
            (Op::Extract, &[vector]) => self.follow(Source::Lane(vector, inst.imm as u32), wanted),
            (Op::Load, _) => self.load(value, lane, wanted),
            _ if inst.ty.is_vector() => None,
            (Op::Bitcast, &[source]) => self.value(source, wanted),
            (Op::Shuffle, &[source, _]) => self.any_of(&[Source::Lane(source, 0)], wanted),
            (Op::Select, &[_, yes, no]) => self.any_of(&[Source::Lane(yes, 0), Source::Lane(no, 0)], wanted),
            (Op::Param, _) => {
                let parameters = &self.translator.cells.parameters;
                let parameter = parameters[parameters.binary_search_by_key(&value, |it| it.value).ok()?];
                self.join(parameter.junction, parameter.first_inputs[0], wanted)
            }
            (op, args) => self.arithmetic(op, args, wanted),
        }
    }

    fn arithmetic(&mut self, op: Op, args: &[Value], wanted: u32) -> Forms {
        if let (Op::Xor, &[base, change]) = (op, args)
            && let Some((other, mask)) = self.merged_in(base, change)
        {
            let (base, other) = (self.value(base, wanted & !mask)?, self.value(other, wanted & mask)?);
            return self.pairs(&base, &other, |_, x, y| x.clone().or(y));
        }
        match (op, args) {
            (Op::And, &[x, y]) => match self.constant(y) {
                Some(mask) => self.value(x, wanted & mask),
                None => self.constant(x).and_then(|mask| self.value(y, wanted & mask)),
            },
            (Op::Or, &[x, y]) => {
                let (x, y) = (self.value(x, wanted)?, self.value(y, wanted)?);
                self.pairs(&x, &y, |_, x, y| x.clone().or(y))
            }
            (Op::Shl | Op::UShr, &[x, amount]) => {
                let amount = self.small_constant(amount)?;
                self.moved(x, if op == Op::Shl { amount } else { -amount }, wanted)
            }
            (Op::UBitExtract, &[x, offset, count]) => {
                let (offset, count) = (self.small_constant(offset)?, self.constant(count)?);
                self.moved(x, -offset, wanted & low_mask(count))
            }
            (Op::BitInsert, &[base, part, offset, count]) => {
                let offset = self.small_constant(offset)?;
                let field = low_mask(self.constant(count)?) << offset;
                let (base, part) = (self.value(base, wanted & !field)?, self.moved(part, offset, wanted & field)?);
                self.pairs(&base, &part, |_, x, y| x.clone().or(y))
            }
            (Op::Not, &[x]) => Some(vec![Form::constant(!self.constant(x)? & wanted)]),
            (Op::INeg, &[x]) => Some(vec![Form::constant(self.constant(x)?.wrapping_neg() & wanted)]),
            (Op::IAdd | Op::ISub | Op::IMul | Op::Xor, &[x, y]) => {
                let (x, y) = (self.value(x, u32::MAX)?, self.value(y, u32::MAX)?);
                self.pairs(&x, &y, |this, x, y| Some(this.computed(op, x, y)?.masked(wanted)))
            }
            _ => None,
        }
    }

    /// LOP3 takes the bits of a mask from another value as `base ^ (base ^ other) & mask`. Gives those two.
    fn merged_in(&mut self, base: Value, change: Value) -> Option<(Value, u32)> {
        let func = &self.translator.func;
        let (Op::And, &[x, y]) = (func.op(change), func.args(change)) else { return None };
        let (other, mask) =
            [(x, y), (y, x)].into_iter().find_map(|(both, mask)| match (func.op(both), func.args(both)) {
                (Op::Xor, &[own, other]) | (Op::Xor, &[other, own]) if own == base => Some((other, mask)),
                _ => None,
            })?;
        Some((other, self.constant(mask)?))
    }

    /// Without common bits, a sum is an OR. Anything else needs constants.
    fn computed(&mut self, op: Op, x: &Form, y: &Form) -> Option<Form> {
        if matches!(op, Op::IAdd | Op::Xor) && x.possible_bits() & y.possible_bits() == 0 {
            return x.clone().or(y);
        }
        let operands = [self.known_bits(x)?.into(), self.known_bits(y)?.into(), 0, 0];
        Some(Form::constant(LaneOperation { op, from: Scalar::I32, to: Scalar::I32 }.evaluate(operands) as u32))
    }

    fn pairs(&mut self, x: &[Form], y: &[Form], combine: impl Fn(&mut Self, &Form, &Form) -> Option<Form>) -> Forms {
        self.steps += (x.len() * y.len()) as u32;
        let pairs = x.iter().flat_map(|x| y.iter().map(move |y| (x, y)));
        as_set(pairs.map(|(x, y)| combine(self, x, y)).collect::<Option<_>>()?)
    }

    fn moved(&mut self, value: Value, amount: i32, wanted: u32) -> Forms {
        let forms = self.value(value, shifted(wanted, -amount))?;
        as_set(forms.into_iter().map(|form| form.shifted(amount)).collect())
    }

    /// The one number that a value can be.
    fn constant(&mut self, value: Value) -> Option<u32> {
        let forms = self.value(value, u32::MAX)?;
        let [form] = &forms[..] else { return None };
        self.known_bits(form)
    }

    fn small_constant(&mut self, value: Value) -> Option<i32> {
        self.constant(value).filter(|&amount| amount < 32).map(|amount| amount as i32)
    }

    fn known_bits(&mut self, form: &Form) -> Option<u32> {
        form.parts.iter().try_fold(form.constant, |bits, part| {
            let word = self.translator.compiler_constant(part.index.is_none().then_some(part.word.place)?)?;
            Some(bits | part.word.bits(word))
        })
    }

    fn any_of(&mut self, sources: &[Source], wanted: u32) -> Forms {
        self.is_indirect = true;
        let mut forms = Vec::new();
        for &source in sources {
            forms.extend(self.follow(source, wanted)?);
        }
        as_set(forms)
    }

    fn join(&mut self, junction: u32, first_input: u32, wanted: u32) -> Forms {
        let inputs = self.translator.inputs_of(junction, first_input).iter().take(MAX_STEPS as usize);
        let sources: Vec<_> = inputs.map(|&cell| Source::Cell(cell)).collect();
        self.meet(Meeting::Join(first_input), &sources, wanted)
    }

    fn meet(&mut self, meeting: Meeting, sources: &[Source], wanted: u32) -> Forms {
        if let Some(open) = self.open.iter_mut().find(|open| open.key == (meeting, wanted)) {
            open.is_in_cycle = true;
            return Some(open.forms.clone());
        }
        let position = self.open.len();
        self.open.push(OpenMeeting { key: (meeting, wanted), forms: Vec::new(), is_in_cycle: false });
        loop {
            let forms = self.any_of(sources, wanted);
            let open = &mut self.open[position];
            match forms {
                Some(forms) if open.is_in_cycle && forms != open.forms => open.forms = forms,
                settled => {
                    self.open.truncate(position);
                    return settled;
                }
            }
        }
    }

    fn load(&mut self, value: Value, lane: u32, wanted: u32) -> Forms {
        let translator = &*self.translator;
        let access = translator.func.inst(value).access();
        if let VariableKind::Local(_) = translator.variables[access.var].kind {
            return (access.stride == 0).then(|| self.spilled(access.var, access.offset + lane, wanted))?;
        } else if lane != 0 {
            return None;
        } else if let Some(place) = translator.bank_place(value) {
            return Some(vec![Form::word(place, None, wanted)]);
        }
        // Only the first word of a wide load is listed, and the next has the same index.
        let words = &translator.memory.indexed_words;
        let &(first, bank, address) = words[..words.partition_point(|&(word, ..)| word <= value)].last()?;
        let place_of = |load| translator.func.place(load).map(|place| (place.access.var, place.index));
        if access.stride == 0 || place_of(first) != place_of(value) {
            return None;
        }
        let (index, offset) = translator.split_constant(address);
        let place = BankPlace { bank, offset: offset.wrapping_add(access.offset) };
        Some(vec![Form::word(place, Some(index), wanted)])
    }

    /// A word of local memory holds what some store put there.
    fn spilled(&mut self, var: Var, offset: u32, wanted: u32) -> Forms {
        let func = &self.translator.func;
        self.steps += (func.value_count() / 128) as u32;
        let mut sources = Vec::new();
        for store in func.instructions().filter(|&value| func.op(value) == Op::Store) {
            let (access, data) = (func.inst(store).access(), func.args(store)[1]);
            let lane = offset.wrapping_sub(access.offset);
            if access.var == var && access.stride != 0 {
                return None;
            } else if access.var == var && lane < func.ty(data).lanes() {
                sources.push(Source::Lane(data, lane));
            }
        }
        self.is_provisional = true;
        self.meet(Meeting::Local(var, offset), &sources, wanted)
    }
}

impl Translator<'_> {
    /// A word of the compiler's own bank, if the environment knows it. The translation then rests on it.
    pub fn compiler_constant(&mut self, place: BankPlace) -> Option<u32> {
        let Some(word) = (place.bank == COMPILER_BANK).then(|| self.environment.constant(place))? else {
            let unknown = &mut self.dependencies.unknown_constants;
            if let Err(position) = unknown.binary_search(&place) {
                unknown.insert(position, place);
            }
            return None;
        };
        if self.dependencies.constants.last() != Some(&(place, word)) {
            self.dependencies.constants.push((place, word));
        }
        Some(word)
    }
}

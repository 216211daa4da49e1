//! What a trace finds, in terms that hold for any translation of the program.
//!
//! A register is traced when its instruction is translated, and the end of a loop round it has then not been seen. So
//! the first translation guesses that the rest adds nothing. Each guess is traced again in the finished program, and
//! if one was wrong, the program is translated again with all that was then found.

use super::trace::{Form, MAX_FORMS, Trace};
use crate::front::maxwell::translate::Translator;
use crate::front::maxwell::translate::cells::Cell;
use crate::front::maxwell::translate::emit::known_bits;
use crate::front::maxwell::{ComposedHandle, HandleWord};
use crate::ir::{Function, Op, Value};
use std::collections::BTreeMap;

/// The steps of all the traces of one translation.
const MAX_STEPS: u32 = 1 << 21;
/// After so many translations, nothing more is guessed.
const MAX_GUESSING_ROUNDS: u32 = 2;

/// A handle, or an array of them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pattern {
    /// In an array, the one at index 0.
    pub handle: ComposedHandle,
    pub array: Option<Array>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Array {
    /// Which of the handle's words the index moves.
    pub moves: [bool; 2],
    /// The index is in bytes: a multiple of `stride`, and as an unsigned number no more than `most`.
    pub stride: u32,
    pub most: u32,
}

pub struct Traced {
    /// At least one.
    pub patterns: Vec<Pattern>,
    /// The index of the only pattern, if it is at hand.
    pub index: Option<Value>,
}

/// Which operand of its instruction is traced.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Handle,
    Offsets,
    MoreOffsets,
}

/// The address of an instruction, its operand, and the bits of that.
type Site = (u32, Role, u32);

struct Guess {
    site: Site,
    cell: Cell,
    patterns: Vec<Pattern>,
}

#[derive(Default)]
pub struct Tracing {
    guesses: Vec<Guess>,
    /// What earlier translations found where they had guessed wrong. `None` is anything at all.
    corrections: BTreeMap<Site, Option<Vec<Pattern>>>,
    earlier_rounds: u32,
    steps: u32,
}

fn upper_bound(func: &Function, value: Value, depth: u32) -> u32 {
    let of = |operand| upper_bound(func, operand, depth - 1);
    let by_operation = match (func.op(value), func.args(value)) {
        _ if depth == 0 => u32::MAX,
        (Op::UMin | Op::And, &[x, y]) => of(x).min(of(y)),
        (Op::IAdd, &[x, y]) => of(x).saturating_add(of(y)),
        (Op::IMul, &[x, y]) => of(x).saturating_mul(of(y)),
        (Op::Shl, &[x, amount]) => of(x).saturating_mul(1 << of(amount).min(31)),
        _ => u32::MAX,
    };
    by_operation.min(!known_bits(func, value).0)
}

fn index_of(form: &Form) -> Option<Value> {
    form.parts.iter().find_map(|part| part.index)
}

/// `None` if each word has an index of its own.
fn pattern_of(func: &Function, form: &Form) -> Option<Pattern> {
    let (mut parts, index) = (form.parts.clone(), index_of(form));
    if parts.iter().any(|part| part.index.is_some() && part.index != index) {
        return None;
    }
    parts.sort_by_key(|part| part.word.mask & ComposedHandle::TEXTURE_BITS == 0);
    let words = [0, 1].map(|nth| parts.get(nth).map_or(HandleWord::UNUSED, |part| part.word));
    let array = index.map(|index| Array {
        moves: [0, 1].map(|nth| parts.get(nth).is_some_and(|part| part.index.is_some())),
        stride: 1 << known_bits(func, index).0.trailing_ones().clamp(2, 8),
        most: upper_bound(func, index, 4),
    });
    Some(Pattern { handle: ComposedHandle { words, constant: form.constant }, array })
}

fn united(mut patterns: Vec<Pattern>, more: &[Pattern]) -> Option<Vec<Pattern>> {
    patterns.extend(more);
    patterns.sort_unstable();
    patterns.dedup();
    (1..=MAX_FORMS).contains(&patterns.len()).then_some(patterns)
}

impl Translator<'_> {
    /// What the code so far says, and whether later code may add to that.
    fn trace_so_far(&mut self, cell: Cell, wanted: u32) -> Option<(Traced, bool)> {
        if self.tracing.steps > MAX_STEPS {
            return None;
        }
        let mut trace = Trace::new(self);
        let forms = trace.cell(cell, wanted);
        let Trace { steps, is_provisional, is_indirect, .. } = trace;
        self.tracing.steps += steps;
        let forms = forms?;
        let patterns = forms.iter().map(|form| pattern_of(&self.func, form)).collect::<Option<_>>()?;
        let index = forms.first().and_then(index_of).filter(|_| !is_indirect);
        Some((Traced { patterns: united(patterns, &[])?, index }, is_provisional))
    }

    /// All that the bits `wanted` of a register can be, or `None` if they come from more than banks and constants.
    pub fn trace_bits(&mut self, cell: Cell, role: Role, wanted: u32) -> Option<Traced> {
        let (traced, is_provisional) = self.trace_so_far(cell, wanted)?;
        if !is_provisional {
            return Some(traced);
        } else if self.tracing.earlier_rounds >= MAX_GUESSING_ROUNDS {
            return None;
        }
        let site = (self.inst.address, role, wanted);
        let patterns = match self.tracing.corrections.get(&site) {
            Some(found) => united(traced.patterns, found.as_ref()?)?,
            None => traced.patterns,
        };
        self.tracing.guesses.push(Guess { site, cell, patterns: patterns.clone() });
        Some(Traced { patterns, index: None })
    }

    /// If the finished program shows that a guess was wrong, what the next translation starts with.
    #[inline]
    pub fn corrected_tracing(&mut self) -> Option<Tracing> {
        if self.tracing.guesses.is_empty() { None } else { self.check_guesses() }
    }

    fn check_guesses(&mut self) -> Option<Tracing> {
        let (mut corrections, mut were_right) = (std::mem::take(&mut self.tracing.corrections), true);
        self.tracing.steps = 0;
        for Guess { site, cell, patterns } in std::mem::take(&mut self.tracing.guesses) {
            let found = self.trace_so_far(cell, site.2).map(|(traced, _)| traced.patterns);
            if found.as_ref().is_some_and(|found| found.iter().all(|pattern| patterns.contains(pattern))) {
                continue;
            }
            were_right = false;
            let known = corrections.entry(site).or_insert(Some(Vec::new()));
            *known = known.take().zip(found).and_then(|(known, found)| united(known, &found));
        }
        let earlier_rounds = self.tracing.earlier_rounds + 1;
        (!were_right).then(|| Tracing { corrections, earlier_rounds, ..Tracing::default() })
    }

    /// The numbers that were traced, if all are known now.
    pub fn traced_numbers(&mut self, traced: &Traced) -> Option<Vec<u32>> {
        let mut numbers = Vec::new();
        for Pattern { handle, array } in &traced.patterns {
            let mut words = handle.used_words();
            let with_word = |bits, word: HandleWord| Some(bits | word.bits(self.compiler_constant(word.place)?));
            numbers.push(array.is_none().then(|| words.try_fold(handle.constant, with_word))??);
        }
        numbers.sort_unstable();
        numbers.dedup();
        Some(numbers)
    }
}

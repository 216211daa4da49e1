//! Which texture an instruction means. The guest has handles where the host has descriptors, so a handle in a register
//! is traced back to the banks, and the shader chooses among all that it can be. One that comes from anywhere else
//! indexes the guest's whole pool.

mod patterns;
mod questions;
mod trace;

use super::cells::{Cell, Cells, HoldsCells, Own, Recipe};
use super::descriptors::MAX_RESOURCES;
use super::{Outcome, Translator};
use crate::front::maxwell::encoding::Name;
use crate::front::maxwell::{BankPlace, ComposedHandle, ErrorKind, TextureType};
use crate::ir::{Dim, Op, Type, Value};
use crate::target::Feature;
pub use patterns::{Role, Tracing};

/// The most handles that a shader chooses among, on a host that can index a pool.
const MAX_CHOICES: usize = 128;
/// Among so few, a lookup that takes derivatives is done for each, since a branch might part its quad.
const MAX_UNBRANCHED_CHOICES: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Word(BankPlace),
    Composed(ComposedHandle),
    /// The handle itself, which only the running shader has.
    Pool(Value),
}

/// A handle, and what the environment says is behind it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Named {
    pub source: Source,
    pub ty: Option<TextureType>,
}

/// What an instruction wants of its handle.
#[derive(Clone, Copy)]
pub struct Need {
    pub is_image: bool,
    /// The type that it spells. A query spells none.
    pub stated: Option<TextureType>,
    pub takes_derivatives: bool,
}

impl Need {
    pub const QUERY: Self = Self { is_image: false, stated: None, takes_derivatives: false };

    /// Whether a compiler would write the instruction for this type.
    fn fits(self, ty: TextureType) -> bool {
        let Some(stated) = self.stated else { return true };
        let shape = match ty.dim {
            Dim::Cube if self.is_image => (Dim::D2, true),
            Dim::Buffer if !self.is_image => (Dim::D1, false),
            dim => (dim, ty.arrayed),
        };
        shape == (stated.dim, stated.arrayed) && (self.is_image || ty.multisampled == stated.multisampled)
    }
}

/// Handles, each after the index that names it if it is in an array.
type Choices = Vec<(u32, Named)>;

type Body<'a, 'b> = &'a mut dyn FnMut(&mut Translator<'b>, Named) -> Outcome<Cells>;

impl<'a> Translator<'a> {
    /// What `body` gives for the instruction's handle, which is in `register` if it is not in the instruction.
    pub fn with_handle(
        &mut self,
        register: Cell,
        need: Need,
        mut body: impl FnMut(&mut Self, Named) -> Outcome<Cells>,
    ) -> Outcome<Cells> {
        let place = if self.inst.has(Name::Handle) {
            BankPlace { bank: self.environment.texture_bank(), offset: 4 * self.get(Name::Handle) }
        } else if let Recipe::Own(Own::Bank(place)) = self.recipe(register) {
            place
        } else {
            return self.with_traced_handle(register, need, &mut body);
        };
        let ty = self.type_at(place, need.is_image);
        body(self, Named { source: Source::Word(place), ty })
    }

    fn with_traced_handle(&mut self, register: Cell, need: Need, body: Body<'_, 'a>) -> Outcome<Cells> {
        let has_pools = self.profile.has(Feature::DynamicIndexing) && self.profile.has(Feature::DescriptorIndexing);
        let limit = if has_pools { MAX_CHOICES } else { MAX_RESOURCES };
        let handle = self.value(register, Type::I32);
        let Some((choices, index)) = self.choices(register, need, limit) else {
            if !has_pools {
                return Err(ErrorKind::UntracedHandle);
            }
            self.images.indexes_pool = true;
            let ty = self.likeliest_type(register, need);
            return body(self, Named { source: Source::Pool(handle), ty });
        };
        let (selector, cases) = match (index, &choices[..]) {
            (Some(index), _) => (index, choices.iter().map(|&(index, _)| index).collect()),
            (None, &[(_, only)]) => return body(self, only),
            _ if need.takes_derivatives && choices.len() <= MAX_UNBRANCHED_CHOICES => {
                return self.select_among(handle, &choices, body);
            }
            _ => (self.position_among(handle, &choices), (0..choices.len() as u32).collect()),
        };
        self.switch(selector, cases, |this, position| {
            this.check_size()?;
            body(this, choices[position].1)
        })
    }

    /// For a handle that can be too many things: the type of the first, which in an array is that of all its elements.
    fn likeliest_type(&mut self, register: Cell, need: Need) -> Option<TextureType> {
        let traced = self.trace_bits(register, Role::Handle, u32::MAX)?;
        let first = traced.patterns.first()?;
        let handle = match first.array {
            Some(array) => array.element(first.handle, 0)?,
            None => first.handle,
        };
        self.name(handle, need).ty.filter(|&ty| need.fits(ty))
    }

    /// All that a handle can be. If an index tells them apart, that is given too, and each has its value of it.
    fn choices(&mut self, register: Cell, need: Need, limit: usize) -> Option<(Choices, Option<Value>)> {
        let traced = self.trace_bits(register, Role::Handle, u32::MAX)?;
        let mut choices = Choices::new();
        for pattern in &traced.patterns {
            let found = match pattern.array {
                Some(array) => self.elements(pattern.handle, array, need, limit).filter(|found| !found.is_empty())?,
                None => vec![(0, self.name(pattern.handle, need))],
            };
            let earlier = choices.len();
            for (index, named) in found {
                if choices[..earlier].iter().all(|&(_, other)| other != named) {
                    choices.push((index, named));
                }
            }
        }
        (choices.len() <= limit).then_some((choices, traced.index))
    }

    /// Equal handles name the same texture, so it does not matter which way the register's took.
    fn is_handle(&mut self, handle: Value, source: Source) -> Value {
        let composed = match source {
            Source::Word(place) => ComposedHandle::at(place),
            Source::Composed(composed) => composed,
            Source::Pool(_) => unreachable!("a pool is no choice"),
        };
        let mut bits = self.word(composed.constant);
        for word in composed.used_words() {
            let cell = self.bank_cell(word.place);
            let loaded = self.value(cell, Type::I32);
            let moved =
                self.shift_by(if word.shift < 0 { Op::UShr } else { Op::Shl }, loaded, word.shift.unsigned_abs());
            let masked = self.int_with(Op::And, moved, word.mask);
            bits = self.int(Op::Or, bits, masked);
        }
        self.int(Op::IEq, handle, bits)
    }

    fn position_among(&mut self, handle: Value, choices: &[(u32, Named)]) -> Value {
        let mut position = self.word(u32::MAX);
        for (nth, (_, named)) in choices.iter().enumerate().rev() {
            let (is_it, number) = (self.is_handle(handle, named.source), self.word(nth as u32));
            position = self.select(is_it, number, position);
        }
        position
    }

    fn select_among(&mut self, handle: Value, choices: &[(u32, Named)], body: Body<'_, 'a>) -> Outcome<Cells> {
        let mut results = Cells::new();
        for &(_, named) in choices.iter().rev() {
            let cells = body(self, named)?;
            let is_it = self.is_handle(handle, named.source);
            results.resize(cells.len(), Cell::ZERO);
            for (result, cell) in results.iter_mut().zip(cells) {
                *result = self.choice(is_it, cell, *result);
            }
        }
        Ok(results)
    }
}

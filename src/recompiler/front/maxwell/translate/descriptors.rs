//! Handles traced to the places in banks that hold them, and the variables for those.

use super::cells::{Cell, Cells, Recipe};
use super::emit::known_bits;
use super::{Outcome, Translator};
use crate::front::maxwell::encoding::{Mnemonic, Name};
use crate::front::maxwell::{BankPlace, ErrorKind, Resource, TextureType};
use crate::ir::{Dim, Image, ImageUse, Op, Type, Value, Values, Var, Variable, VariableKind};
use std::fmt::Write;

/// The most handles that an index chooses among.
const MAX_ARRAY_LENGTH: usize = 32;
const MAX_RESOURCES: usize = 1024;

/// Where a handle is, and what the environment says is behind it.
#[derive(Clone, Copy)]
pub struct Handle {
    pub place: BankPlace,
    sampler: Option<BankPlace>,
    pub ty: Option<TextureType>,
}

/// A declared image.
#[derive(Clone, Copy)]
pub struct Bound {
    pub var: Var,
    pub image: Image,
}

impl Handle {
    pub fn unknown(&self, needed: &'static str) -> ErrorKind {
        ErrorKind::UnknownTexture { handle: self.place, needed }
    }
}

impl Translator<'_> {
    pub fn declare_resource(&mut self, resource: Resource, kind: VariableKind) -> Var {
        let mut name = String::with_capacity(24);
        let _ = match resource {
            Resource::Bank(bank) => write!(name, "c{bank}"),
            Resource::StorageBuffer(place) => write!(name, "buffer_c{}_{:x}", place.bank, place.offset),
            Resource::Texture { handle, .. } => write!(name, "texture_c{}_{:x}", handle.bank, handle.offset),
            Resource::Image(handle) => write!(name, "image_c{}_{:x}", handle.bank, handle.offset),
        };
        // One handle may be viewed in several ways.
        if kind.image().is_some() && self.resources.iter().any(|(taken, _)| taken == name) {
            let _ = write!(name, "_{}", self.variables.len());
        }
        let name: std::sync::Arc<str> = name.into();
        self.resources.0.push((name.clone(), resource));
        self.variables.push(Variable { name: Some(name), ..Variable::new(kind) })
    }

    #[inline]
    pub fn check_resource_count(&self) -> Outcome {
        let is_within = self.resources.0.len() <= MAX_RESOURCES;
        if is_within { Ok(()) } else { Err(ErrorKind::TooLarge { what: "descriptors", limit: MAX_RESOURCES }) }
    }

    /// Asks the environment once, and notes the answer.
    pub fn type_at(&mut self, place: BankPlace, is_image: bool) -> Option<TextureType> {
        let answers = if is_image { &mut self.dependencies.images } else { &mut self.dependencies.textures };
        match answers.binary_search_by_key(&place, |&(place, _)| place) {
            Ok(position) => answers[position].1,
            Err(position) => {
                let ty = if is_image { self.environment.image(place) } else { self.environment.texture(place) };
                answers.insert(position, (place, ty));
                ty
            }
        }
    }

    /// What `body` gives for the instruction's handle, which is in `register` if it is not in the instruction.
    pub fn with_handle(
        &mut self,
        register: Cell,
        is_image: bool,
        mut body: impl FnMut(&mut Self, Handle) -> Outcome<Cells>,
    ) -> Outcome<Cells> {
        let mut single = |this: &mut Self, place, sampler| {
            let ty = this.type_at(place, is_image);
            body(this, Handle { place, sampler, ty })
        };
        if self.inst.has(Name::Handle) {
            return single(
                self,
                BankPlace { bank: self.environment.texture_bank(), offset: 4 * self.get(Name::Handle) },
                None,
            );
        } else if let Recipe::Bank(place) = self.recipe(register) {
            return single(self, place, None);
        }
        let value = self.value(register, Type::I32);
        if let (Op::Or, &[x, y], false) = (self.func.op(value), self.func.args(value), is_image)
            && let (Some(first), Some(second)) = (self.bank_place(x), self.bank_place(y))
        {
            let is_swapped = self.type_at(first, false).is_none() && self.type_at(second, false).is_some();
            return if is_swapped { single(self, second, Some(first)) } else { single(self, first, Some(second)) };
        }
        let (computed, elements) = self.handle_array(value, is_image)?;
        let cases = elements.iter().map(|place| place.offset - elements[0].offset).collect();
        self.switch(computed, cases, |this, position| single(this, elements[position], None))
    }

    /// For a handle that was loaded from a computed address: the distance from the first handle, and the places from
    /// there on, for as long as the environment knows them to be of one dimension.
    fn handle_array(&mut self, handle: Value, is_image: bool) -> Outcome<(Value, Vec<BankPlace>)> {
        let words = &self.memory.indexed_words;
        let position = words.binary_search_by_key(&handle, |&(word, ..)| word);
        let (_, bank, address) =
            words[position.or(Err(ErrorKind::Unsupported("a handle that cannot be traced to a bank")))?];
        let (computed, offset) = self.split_constant(address);
        let stride = 1 << known_bits(&self.func, computed).0.trailing_ones().clamp(2, 8);
        let (mut shape, is_query) = (None, self.inst.mnemonic() == Mnemonic::Txq);
        let places = (offset..1 << 16).step_by(stride).take(MAX_ARRAY_LENGTH).map(|offset| BankPlace { bank, offset });
        let is_alike = |&place: &BankPlace| {
            // TXQ is how the size of a storage image is asked too.
            let ty = self.type_at(place, is_image).or_else(|| is_query.then(|| self.type_at(place, true))?);
            let own = ty.map(|ty| (ty.dim, ty.arrayed, ty.multisampled));
            own.is_some_and(|own| *shape.get_or_insert(own) == own)
        };
        let elements: Vec<_> = places.take_while(is_alike).collect();
        if elements.is_empty() {
            Err(ErrorKind::UnknownTexture { handle: BankPlace { bank, offset }, needed: "type" })
        } else {
            Ok((computed, elements))
        }
    }

    pub fn bind(&mut self, handle: Handle, ty: TextureType, usage: ImageUse) -> Outcome<Bound> {
        let TextureType { dim, arrayed, multisampled, texel_kind, .. } = ty;
        if arrayed && matches!(dim, Dim::D3 | Dim::Buffer) || multisampled && dim != Dim::D2 {
            return Err(ErrorKind::Illegal("no texture has this type"));
        }
        let image = Image { arrayed, multisampled, ..Image::new(usage, dim, texel_kind) };
        let resource = match image.is_storage() {
            true => Resource::Image(handle.place),
            false => Resource::Texture { handle: handle.place, sampler: handle.sampler },
        };
        let known = self.images.iter().find(|&&(own, bound)| own == resource && bound.image == image);
        Ok(known.map(|&(_, bound)| bound).unwrap_or_else(|| {
            let bound = Bound { var: self.declare_resource(resource, VariableKind::Image(image)), image };
            self.images.push((resource, bound));
            bound
        }))
    }

    /// `cells` as exactly `lanes` values; those that are missing are zeros.
    pub fn padded(&mut self, cells: &[Cell], lanes: u32, ty: Type) -> Values {
        (0..lanes as usize).map(|lane| self.value(cells.get(lane).copied().unwrap_or(Cell::ZERO), ty)).collect()
    }

    /// The lanes of `texel` that `mask` has a bit for.
    pub fn masked(&mut self, texel: Value, mask: u32) -> Cells {
        let lane = |lane| {
            let value = self.checked().extract(texel, lane);
            self.cell(value)
        };
        (0..4).filter(|lane| mask >> lane & 1 != 0).map(lane).collect()
    }

    /// Whether each coordinate is below the size's lane.
    pub fn is_inside(&mut self, coordinates: &[Value], size: &[Value]) -> Value {
        coordinates.iter().zip(size).fold(self.truth(true), |inside, (&coordinate, &count)| {
            let is_below = self.int(Op::ULt, coordinate, count);
            self.and(inside, is_below)
        })
    }
}

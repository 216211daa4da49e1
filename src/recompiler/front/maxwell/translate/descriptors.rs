//! The variables that stand for what a host binds, and operations on those that are images.

use super::cells::{Cell, Cells, HoldsCells};
use super::handles::{Named, Source};
use super::{Outcome, Translator};
use crate::front::maxwell::{ComposedHandle, ErrorKind, Resource, TextureType};
use crate::ir::{
    Builder, Count, Descriptor, Dim, Flags, Image, ImageOperand, ImageUse, Op, Type, Value, Values, Var, Variable,
    VariableKind,
};
use smallvec::SmallVec;
use std::fmt::Write;

pub const MAX_RESOURCES: usize = 1024;
const TEXTURE_INDEX_BITS: u32 = ComposedHandle::TEXTURE_BITS.count_ones();

pub type Operands = SmallVec<[(ImageOperand, Value); 6]>;

/// What has been declared for textures and surfaces.
#[derive(Default)]
pub struct Images {
    /// Each with its position among the resources.
    declared: Vec<(usize, Var)>,
    sampler_pool: Option<Var>,
    pub scales: Option<Var>,
    /// A query has given zeros, since no host can answer it.
    pub has_unanswered_query: bool,
    pub indexes_pool: bool,
}

/// A declared image, or an entry of a pool.
#[derive(Clone, Copy)]
pub struct Bound {
    pub var: Var,
    pub image: Image,
    /// Among the resources.
    pub position: usize,
    /// For a pool: the handle that indexes it.
    pub handle: Option<Value>,
    pub is_unnormalised: bool,
}

/// Whether an image operation's coordinates, level and sample may be out of range.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Range {
    Checked,
    Unchecked,
}

fn shape(ty: TextureType) -> (Dim, bool, bool) {
    (ty.dim, ty.arrayed, ty.multisampled)
}

fn resource_of(named: Named, ty: TextureType, is_storage: bool) -> Resource {
    let is_own_shape = named.ty.is_none_or(|own| shape(own) == shape(ty));
    let handle = match (named.source, is_storage) {
        (Source::Pool(_), false) => return Resource::TexturePool(ty),
        (Source::Pool(_), true) => return Resource::ImagePool(ty),
        (Source::Word(handle), false) if is_own_shape => return Resource::Texture { handle, sampler: None },
        (Source::Word(handle), true) if is_own_shape => return Resource::Image(handle),
        (Source::Word(place), _) => ComposedHandle::at(place),
        (Source::Composed(handle), _) => handle,
    };
    let [first, second] = handle.words;
    if is_storage {
        Resource::ImageView { handle, ty }
    } else if is_own_shape && first.is_whole() && second.is_whole() && handle.constant == 0 {
        Resource::Texture { handle: first.place, sampler: Some(second.place) }
    } else {
        Resource::TextureView { handle, ty }
    }
}

fn write_view_name(name: &mut String, prefix: &str, handle: ComposedHandle) -> std::fmt::Result {
    match handle.used_words().next() {
        Some(word) => write!(name, "{prefix}_c{}_{:x}", word.place.bank, word.place.offset),
        None => write!(name, "{prefix}_constant_{:x}", handle.constant),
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
            Resource::TextureView { handle, .. } => write_view_name(&mut name, "texture", handle),
            Resource::ImageView { handle, .. } => write_view_name(&mut name, "image", handle),
            Resource::TexturePool(_) => name.write_str("texture_pool"),
            Resource::ImagePool(_) => name.write_str("image_pool"),
            Resource::SamplerPool => name.write_str("sampler_pool"),
            Resource::Scales => name.write_str("scales"),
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

    pub fn bind(&mut self, named: Named, ty: TextureType, usage: ImageUse) -> Outcome<Bound> {
        let TextureType { dim, arrayed, multisampled, texel_kind, unnormalised, .. } = ty;
        if arrayed && matches!(dim, Dim::D3 | Dim::Buffer) || multisampled && dim != Dim::D2 {
            return Err(ErrorKind::Illegal("no texture has this type"));
        }
        let mut image = Image { arrayed, multisampled, ..Image::new(usage, dim, texel_kind) };
        let handle = if let Source::Pool(handle) = named.source { Some(handle) } else { None };
        if handle.is_some() {
            let length = self.environment.pool_sizes().textures;
            image.descriptor.count = Count::Array(length.clamp(1, 1 << TEXTURE_INDEX_BITS));
        }
        let resource = resource_of(named, ty, image.is_storage());
        let is_it = |&(position, var): &(usize, Var)| {
            self.resources.0[position].1 == resource && self.is_declared_as(var, &image)
        };
        let (position, var) = self.images.declared.iter().copied().find(is_it).unwrap_or_else(|| {
            let new = (self.resources.0.len(), self.declare_resource(resource, VariableKind::Image(image)));
            self.images.declared.push(new);
            new
        });
        Ok(Bound { var, image, position, handle, is_unnormalised: unnormalised && dim != Dim::Cube })
    }

    /// An image that an instruction has made coherent is still the same image.
    fn is_declared_as(&self, var: Var, wanted: &Image) -> bool {
        let Some(&(mut own)) = self.variables[var].kind.image() else { return false };
        if let ImageUse::Storage { coherent, .. } = &mut own.usage {
            *coherent = false;
        }
        own == *wanted
    }

    /// The type as which an earlier instruction has declared a handle that the environment does not know.
    pub fn declared_type(&self, named: Named) -> Option<TextureType> {
        self.images.declared.iter().find_map(|&(position, var)| {
            let image = self.variables[var].kind.image()?;
            let (multisampled, texel_kind) = (image.multisampled, image.texel_kind);
            let ty = TextureType { multisampled, texel_kind, ..TextureType::new(image.dim, image.arrayed) };
            let is_it = self.resources.0[position].1 == resource_of(named, ty, false);
            (is_it && !matches!(named.source, Source::Pool(_))).then_some(ty)
        })
    }

    #[inline]
    pub fn image_op(
        &mut self,
        bound: &Bound,
        range: Range,
        (op, component): (Op, u8),
        ty: Type,
        operands: &[(ImageOperand, Value)],
    ) -> Value {
        let flags = if range == Range::Checked { Flags::empty() } else { Flags::UNCHECKED | Flags::PRECISE };
        let Some(handle) = bound.handle else {
            let mut builder = Builder { flags, ..self.checked() };
            return builder.image(op, ty, (bound.var, None), component, operands);
        };
        let mut operands = Operands::from_slice(operands);
        let filters = matches!(op, Op::Sample | Op::SampleLevel | Op::Gather | Op::QueryLevel);
        let sampler = self.index_pools(bound, handle, filters, &mut operands);
        let mut builder = Builder { flags: flags | Flags::NON_UNIFORM, ..self.checked() };
        builder.image(op, ty, (bound.var, sampler), component, &operands)
    }

    /// Adds the elements that a handle names, and gives the pool of samplers if the operation takes one.
    fn index_pools(&mut self, bound: &Bound, handle: Value, filters: bool, operands: &mut Operands) -> Option<Var> {
        let Count::Array(textures) = bound.image.descriptor.count else { unreachable!("a pool is an array") };
        let texture = self.field(handle, 0, TEXTURE_INDEX_BITS, false);
        operands.push((ImageOperand::Element, self.int_with(Op::UMin, texture, textures - 1)));
        if !filters {
            return None;
        }
        let samplers = self.environment.pool_sizes().samplers.clamp(1, 1 << (32 - TEXTURE_INDEX_BITS));
        let sampler = self.shift_by(Op::UShr, handle, TEXTURE_INDEX_BITS);
        operands.push((ImageOperand::SamplerElement, self.int_with(Op::UMin, sampler, samplers - 1)));
        if self.images.sampler_pool.is_none() {
            let kind = VariableKind::Sampler(Descriptor { count: Count::Array(samplers), ..Descriptor::default() });
            self.images.sampler_pool = Some(self.declare_resource(Resource::SamplerPool, kind));
        }
        self.images.sampler_pool
    }

    /// The levels or the samples.
    pub fn image_count(&mut self, bound: &Bound, query: Op) -> Value {
        self.image_op(bound, Range::Unchecked, (query, 0), Type::I32, &[])
    }

    /// The extent at a level and then the layers, of the host's image.
    pub fn host_size(&mut self, bound: &Bound, level: Cell) -> Values {
        let level = bound.image.has_levels().then(|| (ImageOperand::Level, self.value(level, Type::I32)));
        let range = if level.is_some() { Range::Checked } else { Range::Unchecked };
        let size = self.image_op(bound, range, (Op::ImageSize, 0), bound.image.size_type(), level.as_slice());
        self.checked().lanes(size)
    }

    /// The nearest texel's coordinates, for signed ones.
    pub fn clamped_inside(&mut self, coordinates: &[Value], size: &[Value]) -> Values {
        let clamped = |(&coordinate, &count)| {
            let (raised, last) = (self.int_with(Op::SMax, coordinate, 0), self.int_with(Op::ISub, count, 1));
            self.int(Op::UMin, raised, last)
        };
        coordinates.iter().zip(size).map(clamped).collect()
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

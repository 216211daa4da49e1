//! Pointers, which exist only during translation: a variable, and a path into it.

use super::error::{Result, ensure, malformed, unsupported};
use super::reader::Instruction;
use super::translator::{Meaning, Object, Translator};
use super::types::{Kind, MatrixLayout, Ty};
use crate::ir::expand::flat_index;
use crate::ir::{Builder, Flags, Inst, Op, Spec, Type, Value};
use spirv::Decoration;

/// How a variable is laid out in its parts.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Space {
    /// A flat array for each field, however many arrays of structs are around it.
    Arrays,
    /// An attribute for each field of each element of an array of structs.
    Interface,
    /// One buffer, with explicit offsets and strides.
    Bytes,
    /// One image or sampler.
    Opaque,
}

/// Which descriptor or vertex a pointer is in.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Element {
    /// The variable has no elements.
    None,
    /// The next index will say.
    Pending,
    Chosen(Index),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Index {
    Fixed(u32),
    Dynamic(Value),
}

/// `index * stride + offset`. The arithmetic saturates, which only an access that is out of bounds can notice.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Position {
    pub index: Option<Value>,
    pub stride: u32,
    pub offset: u32,
}

impl Position {
    pub fn scaled(self, factor: u32) -> Self {
        Self { stride: self.stride.saturating_mul(factor), offset: self.offset.saturating_mul(factor), ..self }
    }

    pub fn advanced(self, distance: u32) -> Self {
        Self { offset: self.offset.saturating_add(distance), ..self }
    }

    /// The same position with a stride that divides this one.
    pub fn with_stride(self, b: &mut Builder, stride: u32) -> Self {
        let factor = self.stride / stride.max(1);
        let index =
            self.index.map(|index| if factor == 1 { index } else { b.op_const(Op::IMul, index, factor.into()) });
        Self { index, stride, ..self }
    }

    /// As one `i32`.
    pub fn flat(self, b: &mut Builder) -> Value {
        let Some(index) = self.index else { return b.word(self.offset) };
        let index = Self { index: Some(flat_index(b, index)), ..self }.with_stride(b, 1).index.unwrap_or(index);
        if self.offset == 0 { index } else { b.op_const(Op::IAdd, index, self.offset.into()) }
    }

    /// As [`Position::plus`], but the indices stay apart, so that a buffer's layout can have one for each array.
    pub fn beside(self, b: &mut Builder, index: Index, stride: u32) -> Self {
        let (Some(outer), Index::Dynamic(inner)) = (self.index, index) else { return self.plus(b, index, stride) };
        let unit = gcd(self.stride, stride);
        let factors = Inst::factors_imm([self.stride / unit, stride / unit]);
        Self { index: Some(b.push(Op::Position, Type::I32, factors, &[outer, inner])), stride: unit, ..self }
    }

    /// The same position in a buffer, with a stride that an access can have.
    pub fn with_short_stride(self, b: &mut Builder) -> Self {
        let (unit, zero) = (gcd(self.stride, 1 << 15), b.word(0));
        let factors = Inst::factors_imm([self.stride / unit, 0]);
        Self {
            index: self.index.map(|index| b.push(Op::Position, Type::I32, factors, &[index, zero])),
            stride: unit,
            ..self
        }
    }

    pub fn plus(self, b: &mut Builder, index: Index, stride: u32) -> Self {
        let added = match index {
            Index::Fixed(index) => return self.advanced(index.saturating_mul(stride)),
            Index::Dynamic(index) => Self { index: Some(index), stride, ..self },
        };
        if self.index.is_none() {
            return added;
        }
        let stride = gcd(self.stride, stride);
        let terms = self.with_stride(b, stride).index.zip(added.with_stride(b, stride).index);
        Self { index: terms.map(|(old, new)| b.op(Op::IAdd, &[old, new])), stride, ..self }
    }
}

fn gcd(mut a: u32, mut b: u32) -> u32 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Pointer {
    /// A position in [`Roots`](super::variable::Roots), or [`Pointer::ANY_ROOT`].
    pub root: u32,
    pub space: Space,
    /// What it points to.
    pub ty: Ty,
    pub element: Element,
    pub non_uniform: bool,
    /// The first field that it covers.
    pub field: u32,
    /// The first part that it covers. Only an array of structs in the interface, or a variable pointer, has an index.
    pub part: Position,
    /// In bytes for a buffer. Otherwise it counts things of the type `ty` within a part.
    pub position: Position,
    pub matrix: MatrixLayout,
    /// For a column of a row-major matrix: the bytes from one lane to the next.
    pub lane_stride: Option<u32>,
}

/// A pointer, or an image and the sampler that `OpSampledImage` gave it.
pub(super) type Handle = (Pointer, Option<Pointer>);

impl Pointer {
    /// For a variable pointer.
    pub const ANY_ROOT: u32 = u32::MAX;

    pub fn new(root: u32, space: Space, ty: Ty, has_elements: bool) -> Self {
        let element = if has_elements { Element::Pending } else { Element::None };
        let (part, position, matrix) = Default::default();
        Self { root, space, ty, element, non_uniform: false, field: 0, part, position, matrix, lane_stride: None }
    }

    pub fn dynamic_indices(&mut self) -> impl Iterator<Item = &mut Value> {
        let element = if let Element::Chosen(Index::Dynamic(index)) = &mut self.element { Some(index) } else { None };
        [element, self.part.index.as_mut(), self.position.index.as_mut()].into_iter().flatten()
    }
}

impl Translator<'_> {
    /// A pointer, an image, a sampler or a sampled image.
    pub fn handle(&mut self, id: u32) -> Result<Handle> {
        let Object { ty, meaning } = self.object(id)?;
        let stored = |position: u32| self.scope.pointers[position as usize];
        match meaning {
            Meaning::Pointer(pointer) => Ok((stored(pointer), None)),
            Meaning::Sampled { image, sampler } => Ok((stored(image), Some(stored(sampler)))),
            Meaning::Variable(offset) => Ok((self.root_pointer(id, offset as usize)?, None)),
            Meaning::Register(register) => Ok((self.escape(register)?, None)),
            Meaning::Lane { register, lane } => {
                let vector = self.escape(register)?;
                Ok((self.fixed_child(vector, lane)?, None))
            }
            Meaning::Copied(value) => Ok((self.pointer_to_copy(value, ty)?, None)),
            Meaning::Leaf(value) => Ok((self.pointer_from_value(value, ty)?, None)),
            Meaning::Texel(_) => Err(unsupported!("a texel pointer anywhere but in an atomic instruction")),
            _ => Err(malformed!("%{id} is not a pointer, an image or a sampler")),
        }
    }

    pub fn pointer(&mut self, id: u32) -> Result<Pointer> {
        let Object { ty, meaning } = self.object(id)?;
        ensure!(self.types.pointee(ty).is_some(), "%{id} is not a pointer");
        match meaning {
            Meaning::Pointer(pointer) => Ok(self.scope.pointers[pointer as usize]),
            Meaning::Variable(offset) => self.root_pointer(id, offset as usize),
            _ => Ok(self.handle(id)?.0),
        }
    }

    /// Keeps a handle as the result of the current instruction, which may be decorated as not uniform.
    pub fn remember(&mut self, (pointer, sampler): Handle) -> Meaning {
        let mut keep = |mut pointer: Pointer| {
            pointer.non_uniform |= self.flags.contains(Flags::NON_UNIFORM);
            self.scope.pointers.push(pointer);
            self.scope.pointers.len() as u32 - 1
        };
        let image = keep(pointer);
        sampler.map_or(Meaning::Pointer(image), |sampler| Meaning::Sampled { image, sampler: keep(sampler) })
    }

    pub fn access_chain(&mut self, inst: &Instruction) -> Result<()> {
        let base = self.object(inst.word(2)?)?;
        if self.chain_into_register(inst, base)? {
            return Ok(());
        }
        let base = self.pointer(inst.word(2)?)?;
        self.follow_indices(inst, base, inst.rest(3))
    }

    /// Defines the result of an access chain.
    pub fn follow_indices(&mut self, inst: &Instruction, mut pointer: Pointer, indices: &[u32]) -> Result<()> {
        let [ty, id] = inst.words()?;
        let ty = self.types.get(ty)?;
        for &index_id in indices {
            let value = self.index(index_id)?;
            let index = self.scope.func.bits(value).map_or(Index::Dynamic(value), |bits| Index::Fixed(bits as u32));
            pointer.non_uniform |=
                pointer.element == Element::Pending && self.decorations.of(index_id).has(Decoration::NonUniform);
            pointer = self.child(pointer, index)?;
        }
        let fits = self.types.pointee(ty).is_some_and(|pointee| self.types.agree(pointee, pointer.ty));
        ensure!(fits, "the indices do not lead to the result's type");
        let meaning = self.remember((pointer, None));
        self.define(id, ty, meaning)
    }

    pub fn fixed_child(&mut self, pointer: Pointer, index: u32) -> Result<Pointer> {
        self.child(pointer, Index::Fixed(index))
    }

    /// A member, element, column or lane.
    pub fn child(&mut self, pointer: Pointer, index: Index) -> Result<Pointer> {
        let length = self.types[pointer.ty].children();
        let (ty, specialised) = match self.types[pointer.ty].kind {
            Kind::Struct { .. } => return self.member(pointer, index),
            Kind::Vector { lane: ty, .. } | Kind::Matrix { column: ty, .. } => (ty, None),
            Kind::Array { element, specialised, .. } => (element, specialised),
            _ => return Err(malformed!("an index is into something that has no parts")),
        };
        let index = match index {
            Index::Fixed(index) if index >= length && specialised.is_some() => {
                Index::Dynamic(self.builder().word(index))
            }
            // A constant past the end is valid until it is executed, and is then undefined.
            Index::Fixed(index) if length > 0 => Index::Fixed(index.min(length - 1)),
            other => other,
        };
        let mut child = Pointer { ty, ..pointer };
        if pointer.element == Element::Pending {
            child.element = Element::Chosen(index);
        } else if pointer.space == Space::Bytes {
            let stride;
            (stride, child.lane_stride) = self.byte_strides(&pointer, ty)?;
            child.position = self.byte_position(pointer.position, index, stride);
            let steps = if let Index::Fixed(steps) = index { steps } else { 1 };
            child.root = self.root_after(pointer.root, steps.wrapping_mul(stride));
        } else if pointer.space == Space::Interface && self.types[ty].has_struct {
            let attributes = self.types[ty].counts.attributes;
            child.part = pointer.part.plus(&mut self.builder(), index, attributes);
        } else {
            let first = match specialised {
                Some(length) => self.scaled_by_spec(pointer.position, length),
                None => pointer.position.scaled(length),
            };
            child.position = first.plus(&mut self.builder(), index, 1);
        }
        Ok(child)
    }

    fn scaled_by_spec(&mut self, position: Position, factor: Spec) -> Position {
        if position == Position::default() {
            return position;
        }
        let mut b = self.builder();
        let factors = [position.flat(&mut b), b.push(Op::Specialised, Type::I32, factor.0.into(), &[])];
        Position { index: Some(b.op(Op::IMul, &factors)), stride: 1, offset: 0 }
    }

    fn byte_position(&mut self, position: Position, index: Index, stride: u32) -> Position {
        let mut b = self.builder();
        // Only an element of a runtime array can be too far for an offset.
        let is_far = |index: u32| u64::from(index) * u64::from(stride) + u64::from(position.offset) > i32::MAX as u64;
        let index = match index {
            Index::Fixed(index) if is_far(index) => Index::Dynamic(b.word(index)),
            other => other,
        };
        position.beside(&mut b, index, stride)
    }

    /// The bytes from one child of an array, matrix or vector to the next, and a child's [`Pointer::lane_stride`].
    fn byte_strides(&self, pointer: &Pointer, child: Ty) -> Result<(u32, Option<u32>)> {
        let scalar_size = self.types[child].leaf.map_or(0, |leaf| leaf.scalar().bytes());
        let given = |stride: Option<u32>, decoration: Decoration| {
            stride.filter(|&stride| stride > 0).ok_or_else(|| malformed!("a type in a buffer has no {decoration:?}"))
        };
        Ok(match self.types[pointer.ty].kind {
            Kind::Array { stride, .. } => (given(stride, Decoration::ArrayStride)?, None),
            Kind::Matrix { .. } => {
                let stride = given(pointer.matrix.stride, Decoration::MatrixStride)?;
                if pointer.matrix.row_major { (scalar_size, Some(stride)) } else { (stride, None) }
            }
            _ => (pointer.lane_stride.unwrap_or(scalar_size), None),
        })
    }

    fn member(&mut self, pointer: Pointer, index: Index) -> Result<Pointer> {
        let Index::Fixed(index) = index else { return Err(malformed!("the index of a member is not a constant")) };
        let member = self.types.members(pointer.ty).get(index as usize);
        let member = *member.ok_or_else(|| malformed!("the struct has no member {index}"))?;
        let field = pointer.field.saturating_add(member.before.fields);
        let mut child = Pointer { ty: member.ty, field, matrix: member.matrix, ..pointer };
        match pointer.space {
            Space::Arrays => child.part = pointer.part.advanced(member.before.fields),
            Space::Interface => child.part = pointer.part.advanced(member.before.attributes),
            Space::Bytes | Space::Opaque => {
                let offset = member.offset.ok_or_else(|| malformed!("a member in a buffer has no Offset"))?;
                child.position = pointer.position.advanced(offset);
                child.root = self.root_after(pointer.root, offset);
            }
        }
        Ok(child)
    }

    /// The same root, with the alignment that is left of a device address once a multiple of `distance` is added.
    #[inline]
    fn root_after(&mut self, root: u32, distance: u32) -> u32 {
        match self.roots.addressed(root) {
            Some((ty, alignment)) if !distance.is_multiple_of(alignment) => {
                self.address_root(ty, 1 << distance.trailing_zeros()).root
            }
            _ => root,
        }
    }

    /// The element operand of an access through a pointer.
    pub fn element_operand(&mut self, pointer: &Pointer) -> Result<Option<Value>> {
        match pointer.element {
            Element::None => Ok(None),
            Element::Pending => Err(malformed!("an array of descriptors is used as one")),
            Element::Chosen(Index::Fixed(index)) => Ok(Some(self.builder().word(index))),
            Element::Chosen(Index::Dynamic(index)) => Ok(Some(index)),
        }
    }
}

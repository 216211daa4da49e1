//! Types, and where their scalars lie in a buffer.

use super::{Generator, ratios};
use shadewright_vocabulary::{Scalar, Stage};
use std::fmt;
use std::ops::Deref;
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Number {
    pub scalar: Scalar,
    pub signed: bool,
}

impl Number {
    pub const BOOL: Self = Self::of(Scalar::Bool);
    pub const U32: Self = Self::of(Scalar::I32);
    pub const I32: Self = Self { signed: true, ..Self::U32 };
    pub const F32: Self = Self::of(Scalar::F32);

    pub const fn of(scalar: Scalar) -> Self {
        Self { scalar, signed: false }
    }
}

/// It prints as its id.
#[derive(Clone)]
pub(super) struct Ty(Rc<Type>);

pub(super) struct Type {
    pub id: String,
    pub shape: Shape,
    /// The bytes that it takes in a buffer, if it can be in one.
    pub size: Option<u32>,
    layout: Layout,
    /// Offsets and strides may be larger than the layout's rules make them, which no shading language can say.
    has_gaps: bool,
}

pub(super) enum Shape {
    Scalar(Number),
    Vector(Ty, u32),
    Matrix(Ty, u32),
    /// With the bytes from one element to the next, if it has a layout.
    Array(Ty, u32, u32),
    Struct(Vec<Member>),
}

pub(super) struct Member {
    pub ty: Ty,
    offset: u32,
    row_major: bool,
}

/// The rules that all of a module's buffers follow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    Scalar,
    /// Uniform buffers cannot have it.
    Std430,
    Std140,
}

/// Where a type is to be used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Home {
    Buffer,
    Local,
    Interface,
}

impl Deref for Ty {
    type Target = Type;

    fn deref(&self) -> &Type {
        &self.0
    }
}

impl PartialEq for Ty {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.id)
    }
}

impl Type {
    /// How many lanes, columns, elements or members it has.
    pub fn count(&self) -> u32 {
        match &self.shape {
            Shape::Scalar(_) => 0,
            Shape::Vector(_, count) | Shape::Matrix(_, count) | Shape::Array(_, count, _) => *count,
            Shape::Struct(members) => members.len() as u32,
        }
    }

    pub fn children(&self) -> impl Iterator<Item = &Ty> {
        (0..self.count() as usize).filter_map(|index| match &self.shape {
            Shape::Scalar(_) => None,
            Shape::Vector(child, _) | Shape::Matrix(child, _) | Shape::Array(child, ..) => Some(child),
            Shape::Struct(members) => Some(&members[index].ty),
        })
    }

    pub fn child(&self, index: u32) -> Ty {
        self.children().nth(index as usize).expect("the index is below the count").clone()
    }

    /// Whether it, or any type within it, passes the test.
    pub fn has(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.children().any(|child| child.has(test))
    }

    pub fn has_number(&self, test: impl Fn(Number) -> bool) -> bool {
        self.has(&|ty| matches!(ty.shape, Shape::Scalar(number) if test(number)))
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self.shape, Shape::Array(..) | Shape::Struct(_))
    }

    pub fn is_struct(&self) -> bool {
        matches!(self.shape, Shape::Struct(_))
    }

    /// That of its first scalar.
    pub fn number(&self) -> Number {
        if let Shape::Scalar(number) = self.shape { number } else { self.child(0).number() }
    }

    pub fn is_leaf(&self) -> bool {
        matches!(self.shape, Shape::Scalar(_) | Shape::Vector(..))
    }

    /// An aggregate with a layout may be in no variable but a buffer.
    pub fn has_layout(&self) -> bool {
        self.is_aggregate() && self.size.is_some()
    }

    pub fn widest_scalar_bytes(&self) -> u32 {
        match self.shape {
            Shape::Scalar(number) => number.scalar.bytes().max(1),
            _ => self.children().map(|child| child.widest_scalar_bytes()).max().unwrap_or(1),
        }
    }

    fn alignment(&self) -> u32 {
        let (bytes, least) = (self.widest_scalar_bytes(), if self.layout == Layout::Std140 { 16 } else { 1 });
        match &self.shape {
            _ if self.layout == Layout::Scalar => bytes,
            Shape::Scalar(_) => bytes,
            Shape::Vector(_, lanes) => bytes * lanes.next_power_of_two(),
            Shape::Matrix(column, _) if !self.has_gaps => column.alignment().max(least),
            // It suits either order.
            Shape::Matrix(column, columns) => (bytes * column.count().max(*columns).next_power_of_two()).max(least),
            Shape::Array(..) | Shape::Struct(_) => self.children().map(|child| child.alignment()).fold(least, u32::max),
        }
    }

    /// That of the matrix that it is or holds. With gaps, it has room for either order.
    fn matrix_stride(&self) -> Option<u32> {
        match &self.shape {
            Shape::Matrix(column, _) if self.layout == Layout::Scalar && !self.has_gaps => column.size,
            Shape::Matrix(column, columns) if self.layout == Layout::Scalar => {
                Some((column.count().max(*columns) + 1) * self.alignment())
            }
            Shape::Matrix(..) => Some(self.alignment()),
            Shape::Array(element, ..) => element.matrix_stride(),
            _ => None,
        }
    }

    fn fits_either_order(&self) -> bool {
        self.has_gaps
            || !self.has(&|ty| matches!(&ty.shape, Shape::Matrix(column, columns) if column.count() != *columns))
    }

    /// The offset and type of each scalar of a value at `offset`.
    pub fn scalars(&self, offset: u32, row_major: bool, visit: &mut impl FnMut(u32, Scalar)) {
        let (bytes, stride) = (self.widest_scalar_bytes(), self.matrix_stride().unwrap_or(0));
        match &self.shape {
            Shape::Scalar(number) => visit(offset, number.scalar),
            Shape::Vector(lane, lanes) => (0..*lanes).for_each(|at| lane.scalars(offset + at * bytes, false, visit)),
            Shape::Matrix(column, columns) => {
                let (across, down) = if row_major { (bytes, stride) } else { (stride, bytes) };
                for (x, y) in (0..*columns).flat_map(|x| (0..column.count()).map(move |y| (x, y))) {
                    column.child(0).scalars(offset + x * across + y * down, false, visit);
                }
            }
            Shape::Array(element, length, stride) => {
                (0..*length).for_each(|at| element.scalars(offset + at * stride, row_major, visit));
            }
            Shape::Struct(members) => {
                members.iter().for_each(|it| it.ty.scalars(offset + it.offset, it.row_major, visit))
            }
        }
    }
}

impl Generator {
    /// Inputs and outputs pass few types, so the stages that have those use no others.
    pub fn any_number(&mut self, accepts: impl Fn(Scalar) -> bool) -> Number {
        use Scalar::*;
        let scalars: &[_] = if self.is_compute() && !self.mix.has_only_words {
            &[I32, I32, F32, F32, I8, I16, I64, F16, F64]
        } else {
            &[I32, F32]
        };
        let is_usable = |&scalar: &Scalar| {
            accepts(scalar) && !self.lacks(scalar) && (self.has_narrow_arithmetic || scalar.bits() >= 32)
        };
        let usable: Vec<_> = scalars.iter().copied().filter(is_usable).collect();
        let scalar = self.dice.among(usable.into_iter()).unwrap_or(F32);
        Number { scalar, signed: scalar.is_int() && self.dice.chance(ratios::SIGNED) }
    }

    pub fn scalar(&mut self, number: Number) -> Ty {
        let (scalar, bits) = (number.scalar, number.scalar.bits());
        self.module.require(match scalar {
            // Inputs and outputs bring their own capability.
            Scalar::I16 | Scalar::F16 if self.stage != Stage::Compute => &[],
            Scalar::I16 | Scalar::F16 if !self.has_narrow_arithmetic => &["StorageBuffer16BitAccess"],
            Scalar::I8 if !self.has_narrow_arithmetic => &["StorageBuffer8BitAccess"],
            Scalar::I8 => &["Int8", "UniformAndStorageBuffer8BitAccess", "StoragePushConstant8"],
            Scalar::I16 => &["Int16", "UniformAndStorageBuffer16BitAccess", "StoragePushConstant16"],
            Scalar::F16 => &["Float16", "UniformAndStorageBuffer16BitAccess", "StoragePushConstant16"],
            Scalar::I64 => &["Int64"],
            Scalar::F64 => &["Float64"],
            _ => &[],
        });
        if scalar == Scalar::I8 {
            self.module.extend_with("SPV_KHR_8bit_storage");
        }
        let (id, definition) = match scalar {
            Scalar::Bool => ("%bool".to_owned(), "TypeBool".to_owned()),
            _ if scalar.is_float() => (format!("%f{bits}"), format!("TypeFloat {bits}")),
            _ if number.signed => (format!("%i{bits}"), format!("TypeInt {bits} 1")),
            _ => (format!("%u{bits}"), format!("TypeInt {bits} 0")),
        };
        let size = (scalar != Scalar::Bool).then(|| scalar.bytes());
        Ty(Rc::new(Type {
            layout: self.layout,
            has_gaps: self.mix.has_gaps,
            id: self.module.declare(id, definition),
            shape: Shape::Scalar(number),
            size,
        }))
    }

    /// A scalar, if there is one lane.
    pub fn vector(&mut self, number: Number, lanes: u32) -> Ty {
        let lane = self.scalar(number);
        if lanes == 1 {
            return lane;
        }
        let id = self.module.declare(format!("{lane}x{lanes}"), format_args!("TypeVector {lane} {lanes}"));
        Ty(Rc::new(Type {
            layout: self.layout,
            has_gaps: self.mix.has_gaps,
            id,
            size: lane.size.map(|size| size * lanes),
            shape: Shape::Vector(lane, lanes),
        }))
    }

    pub fn matrix(&mut self, number: Number, rows: u32, columns: u32) -> Ty {
        let column = self.vector(number, rows);
        let id = self.module.declare(format!("{column}x{columns}"), format_args!("TypeMatrix {column} {columns}"));
        let ty = Type {
            layout: self.layout,
            has_gaps: self.mix.has_gaps,
            id,
            shape: Shape::Matrix(column, columns),
            size: None,
        };
        let vectors = if ty.has_gaps { rows.max(columns) } else { columns };
        Ty(Rc::new(Type { size: ty.matrix_stride().map(|stride| stride * vectors), ..ty }))
    }

    /// With a gap of a few scalars at times.
    fn aligned(&mut self, offset: u32, ty: &Ty) -> u32 {
        let gap = if self.mix.has_gaps { self.dice.pick(&[0, 0, 1, 3]) } else { 0 };
        offset.next_multiple_of(ty.alignment()) + gap * ty.alignment()
    }

    /// A runtime array has its length only in the buffer.
    pub fn array(&mut self, element: &Ty, length: u32, home: Home, is_runtime: bool) -> Ty {
        let definition = match is_runtime {
            true => format!("TypeRuntimeArray {element}"),
            false => format!("TypeArray {element} {}", self.length(length)),
        };
        let id = self.module.declare_fresh("array", definition);
        let stride = element.size.filter(|_| home == Home::Buffer).map(|size| self.aligned(size, element));
        let stride = stride.map(|stride| stride.next_multiple_of(if self.layout == Layout::Std140 { 16 } else { 1 }));
        stride.iter().for_each(|stride| self.module.decorate(&id, format_args!("ArrayStride {stride}")));
        let shape = Shape::Array(element.clone(), length, stride.unwrap_or(0));
        Ty(Rc::new(Type {
            layout: self.layout,
            has_gaps: self.mix.has_gaps,
            id,
            shape,
            size: stride.map(|stride| stride * length),
        }))
    }

    /// A runtime array of 16-byte elements, without gaps.
    pub fn packed_array(&mut self, element: &Ty, length: u32) -> Ty {
        let id = self.module.declare_fresh("array", format_args!("TypeRuntimeArray {element}"));
        self.module.decorate(&id, "ArrayStride 16");
        let shape = Shape::Array(element.clone(), length, 16);
        Ty(Rc::new(Type { layout: self.layout, has_gaps: self.mix.has_gaps, id, shape, size: Some(16 * length) }))
    }

    /// A block that is nothing but `member`.
    pub fn bare_block(&mut self, member: &Ty) -> Ty {
        let id = self.module.declare_fresh("struct", format_args!("TypeStruct {member}"));
        self.module.decorate(&id, "Block");
        self.module.decorate_member(&id, 0, "Offset 0");
        let shape = Shape::Struct(vec![Member { ty: member.clone(), offset: 0, row_major: false }]);
        Ty(Rc::new(Type { layout: self.layout, has_gaps: self.mix.has_gaps, id, shape, size: member.size }))
    }

    pub fn structure(&mut self, types: &[Ty], home: Home) -> Ty {
        let id = self.module.declare_fresh("struct", format_args!("TypeStruct {}", super::values::list(types)));
        let (mut members, mut end) = (Vec::new(), 0);
        for (index, ty) in types.iter().enumerate() {
            let (offset, row_major) =
                (self.aligned(end, ty), ty.fits_either_order() && self.dice.chance(ratios::ROW_MAJOR));
            if home == Home::Buffer {
                end = offset + ty.size.expect("what is in a buffer has a size");
                self.module.decorate_member(&id, index, format_args!("Offset {offset}"));
                if let Some(stride) = ty.matrix_stride() {
                    self.module.decorate_member(&id, index, format_args!("MatrixStride {stride}"));
                    self.module.decorate_member(&id, index, if row_major { "RowMajor" } else { "ColMajor" });
                }
            }
            let is_float = ty.is_leaf() && ty.number() == Number::F32;
            if home == Home::Local && is_float && self.dice.chance(self.mix.relaxed_precision) {
                self.module.decorate_member(&id, index, "RelaxedPrecision");
            }
            members.push(Member { ty: ty.clone(), offset, row_major });
        }
        let ty =
            Type { layout: self.layout, has_gaps: self.mix.has_gaps, id, shape: Shape::Struct(members), size: None };
        Ty(Rc::new(Type { size: (home == Home::Buffer).then(|| end.next_multiple_of(ty.alignment())), ..ty }))
    }

    pub fn any_type(&mut self, home: Home) -> Ty {
        let depth = self.dice.pick(&[0, 1, 1, 2, 2, 3]);
        self.nested_type(home, depth)
    }

    pub fn nested_type(&mut self, home: Home, depth: u32) -> Ty {
        match (depth, self.dice.below(10)) {
            (0, 0..2) => {
                let (number, rows, columns) =
                    (self.any_number(Scalar::is_float), self.dice.range(2..=4), self.dice.range(2..=3));
                self.matrix(number, rows, columns)
            }
            (0, choice) => {
                let number = if choice == 2 && home == Home::Local { Number::BOOL } else { self.any_number(|_| true) };
                let lanes = self.dice.range(1..=4);
                self.vector(number, lanes)
            }
            (_, 0..5) => {
                let (element, length) = (self.nested_type(home, depth - 1), self.dice.pick(&[1, 2, 2, 3]));
                self.array(&element, length, home, false)
            }
            _ => {
                let mut depths = vec![0; self.dice.range(1..=3) as usize];
                let deepest = self.dice.index(depths.len());
                depths[deepest] = depth - 1;
                let members: Vec<_> = depths.into_iter().map(|depth| self.nested_type(home, depth)).collect();
                self.structure(&members, home)
            }
        }
    }

    /// A type that matches logically, for another home.
    pub fn twin(&mut self, ty: &Ty, home: Home) -> Ty {
        match &ty.shape {
            Shape::Array(element, length, _) => {
                let element = self.twin(element, home);
                self.array(&element, *length, home, false)
            }
            Shape::Struct(members) => {
                let members: Vec<_> = members.iter().map(|member| self.twin(&member.ty, home)).collect();
                self.structure(&members, home)
            }
            _ => ty.clone(),
        }
    }
}

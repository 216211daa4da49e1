//! Where the numbers of a type lie in memory, and what they are called.

use super::view::{Operands, View};
use crate::machine::{Cell, State};
use rspirv::dr::Instruction;
use shadewright_vocabulary::Scalar;
use spirv::{Decoration, Op, Word};
use std::fmt;

/// A type with more parts than this, or a deeper one, has no layout.
const MAX_PARTS: usize = 1 << 16;
const MAX_DEPTH: usize = 255;

/// The type of a scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    pub scalar: Scalar,
    pub signed: bool,
}

impl Number {
    pub const ADDRESS: Self = Self { scalar: Scalar::I64, signed: false };

    pub fn of(ty: &Instruction) -> Option<Self> {
        let scalar = match (ty.op(), ty.literal(0)) {
            (Op::TypeBool, _) => Scalar::Bool,
            (Op::TypeInt, Some(8)) => Scalar::I8,
            (Op::TypeInt, Some(16)) => Scalar::I16,
            (Op::TypeInt, Some(32)) => Scalar::I32,
            (Op::TypeInt, Some(64)) => Scalar::I64,
            (Op::TypeFloat, Some(16)) => Scalar::F16,
            (Op::TypeFloat, Some(32)) => Scalar::F32,
            (Op::TypeFloat, Some(64)) => Scalar::F64,
            _ => return None,
        };
        Some(Self { scalar, signed: ty.op() == Op::TypeInt && ty.literal(1) == Some(1) })
    }

    /// The value as a shader would spell it, or else what is known of it.
    pub fn show(self, cell: Cell) -> String {
        match (cell.state(), cell.ends(self.scalar.bits())) {
            (State::Known, _) => self.show_bits(cell.bits()),
            (State::Range, Some([low, high])) if self.scalar.is_float() => {
                format!("{} to {}", self.show_bits(low), self.show_bits(high))
            }
            _ => cell.to_string(),
        }
    }

    pub fn show_bits(self, bits: u64) -> String {
        match self.scalar {
            Scalar::Bool => (bits != 0).to_string(),
            Scalar::F64 => format!("{:?}", f64::from_bits(bits)),
            Scalar::F16 | Scalar::F32 => format!("{:?}", self.scalar.float_value(bits) as f32),
            _ if self.signed => self.scalar.signed(bits).to_string(),
            _ => bits.to_string(),
        }
    }

    /// That of a vector of these, such as `f32x4`.
    pub fn type_name(self, lanes: u32) -> String {
        if lanes == 1 { self.to_string() } else { format!("{self}x{lanes}") }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.scalar.is_int() && !self.signed {
            true => write!(f, "u{}", self.scalar.bits()),
            false => write!(f, "{}", self.scalar),
        }
    }
}

/// A type with its offsets and strides, in bytes. Where the module states none, the parts are packed.
#[derive(Clone, Debug)]
pub enum Layout {
    /// A scalar has one lane.
    Vector {
        number: Number,
        lanes: u32,
        stride: u32,
    },
    /// A buffer device address, with the id of its pointer type.
    Pointer(Word),
    Matrix {
        column: Box<Layout>,
        columns: u32,
        stride: u32,
    },
    /// A runtime array has no length.
    Array {
        element: Box<Layout>,
        length: Option<u32>,
        stride: u64,
    },
    Struct {
        id: Word,
        members: Vec<Member>,
    },
}

#[derive(Clone, Debug)]
pub struct Member {
    /// Its number, if the module gives it no name.
    pub name: String,
    pub offset: u64,
    pub layout: Layout,
}

/// One step from a type to a part of it.
#[derive(Clone, Copy, Debug)]
pub enum Step<'a> {
    Member { of: Word, index: u32, name: &'a str },
    Element(u32),
    Column(u32),
}

/// A scalar, a vector or a pointer within a type.
#[derive(Clone, Copy, Debug)]
pub struct Field<'a> {
    pub path: &'a [Step<'a>],
    pub offset: u64,
    pub number: Number,
    pub lanes: u32,
    pub stride: u32,
    /// The id of its type, if it is a pointer.
    pub pointer: Option<Word>,
}

impl Field<'_> {
    pub fn lane_offset(&self, lane: u32) -> u64 {
        self.offset + u64::from(lane) * u64::from(self.stride)
    }

    /// Such as `root.lights[2].colour`. The root may be empty.
    pub fn name(&self, root: &str) -> String {
        let mut text = root.to_owned();
        for step in self.path {
            match step {
                Step::Member { name, .. } if text.is_empty() => text.push_str(name),
                Step::Member { name, .. } => text.push_str(&format!(".{name}")),
                Step::Element(index) | Step::Column(index) => text.push_str(&format!("[{index}]")),
            }
        }
        text
    }
}

impl Layout {
    /// `None` for a type that holds anything but numbers and pointers. Specialisation constants count as their defaults.
    pub fn new(view: &View<'_>, ty: Word) -> Option<Self> {
        Builder { view, parts: 0 }.layout(ty, MatrixOrder::default(), 0)
    }

    /// What lies behind a pointer type. Arithmetic on a pointer may reach the neighbours of what it points to, so this
    /// always ends in a runtime array.
    pub fn behind(view: &View<'_>, pointer: Word) -> Option<Self> {
        let pointee = Self::new(view, view.defined_by(pointer, Op::TypePointer)?.id(1))?;
        if pointee.runtime_stride().is_some() {
            return Some(pointee);
        }
        let stride = view.number((pointer, None), Decoration::ArrayStride).map_or(0, u64::from).max(pointee.size());
        Some(Self::Array { element: Box::new(pointee), length: None, stride: stride.max(1) })
    }

    /// Where its last number ends, or its runtime array starts.
    pub fn size(&self) -> u64 {
        let repeated = |count: u32, stride: u64, last: u64| match count {
            0 => 0,
            _ => u64::from(count - 1).saturating_mul(stride).saturating_add(last),
        };
        match self {
            Self::Vector { number, lanes, stride } => repeated(*lanes, (*stride).into(), bytes(*number).into()),
            Self::Pointer(_) => 8,
            Self::Matrix { column, columns, stride } => repeated(*columns, (*stride).into(), column.size()),
            Self::Array { element, length, stride } => repeated(length.unwrap_or(0), *stride, element.size()),
            Self::Struct { members, .. } => {
                members.iter().map(|member| member.offset.saturating_add(member.layout.size())).max().unwrap_or(0)
            }
        }
    }

    /// From a struct's first member to its [size](Self::size).
    pub fn extent(&self) -> Option<std::ops::Range<u64>> {
        let Self::Struct { members, .. } = self else { return None };
        Some(members.iter().map(|member| member.offset).min()?..self.size())
    }

    /// The stride of the runtime array that it ends in.
    pub fn runtime_stride(&self) -> Option<u64> {
        match self {
            Self::Array { length: None, stride, .. } => Some(*stride),
            Self::Struct { members, .. } => members.last()?.layout.runtime_stride(),
            _ => None,
        }
    }

    /// Each field that starts before byte `end`, in the order of declaration.
    pub fn visit(&self, end: u64, visitor: &mut dyn FnMut(Field<'_>)) {
        self.walk(0, end, &mut Vec::new(), visitor);
    }

    fn walk<'a>(&'a self, offset: u64, end: u64, path: &mut Vec<Step<'a>>, visitor: &mut dyn FnMut(Field<'_>)) {
        let mut enter = |step, part: &'a Self, start: u64| {
            path.push(step);
            part.walk(offset.saturating_add(start), end, path, visitor);
            path.pop();
        };
        match *self {
            _ if offset >= end => {}
            Self::Vector { number, lanes, stride } => {
                visitor(Field { path, offset, number, lanes, stride, pointer: None });
            }
            Self::Pointer(ty) => {
                visitor(Field { path, offset, number: Number::ADDRESS, lanes: 1, stride: 8, pointer: Some(ty) });
            }
            Self::Matrix { ref column, columns, stride } => {
                for index in 0..columns {
                    enter(Step::Column(index), column, u64::from(index) * u64::from(stride));
                }
            }
            Self::Array { ref element, length, stride } => {
                let within = u32::try_from((end - offset).div_ceil(stride)).unwrap_or(u32::MAX);
                for index in 0..length.map_or(within, |length| length.min(within)) {
                    enter(Step::Element(index), element, u64::from(index) * stride);
                }
            }
            Self::Struct { id, ref members } => {
                for (member, index) in members.iter().zip(0..) {
                    enter(Step::Member { of: id, index, name: &member.name }, &member.layout, member.offset);
                }
            }
        }
    }
}

fn bytes(number: Number) -> u32 {
    number.scalar.bits().div_ceil(8)
}

/// A member's decorations for the matrices in it.
#[derive(Clone, Copy, Default)]
struct MatrixOrder {
    stride: Option<u32>,
    row_major: bool,
}

struct Builder<'v, 'a> {
    view: &'v View<'a>,
    parts: usize,
}

impl Builder<'_, '_> {
    fn layout(&mut self, id: Word, order: MatrixOrder, depth: usize) -> Option<Layout> {
        self.parts += 1;
        let ty = self.view.definition(id).filter(|_| self.parts <= MAX_PARTS && depth <= MAX_DEPTH)?;
        match ty.op() {
            Op::TypePointer => Some(Layout::Pointer(id)),
            Op::TypeMatrix => self.matrix(ty, order),
            Op::TypeArray | Op::TypeRuntimeArray => {
                let element = Box::new(self.layout(ty.id(0), order, depth + 1)?);
                let length = if ty.op() == Op::TypeArray { Some(self.view.specialised_length(ty)?) } else { None };
                let stated = self.view.number((id, None), Decoration::ArrayStride).map_or(0, u64::from);
                Some(Layout::Array { stride: stated.max(element.size()).max(1), element, length })
            }
            Op::TypeStruct => self.members(id, ty, depth),
            _ => {
                let (number, lanes) = self.vector(ty)?;
                Some(Layout::Vector { number, lanes, stride: bytes(number) })
            }
        }
    }

    fn vector(&self, ty: &Instruction) -> Option<(Number, u32)> {
        if ty.op() != Op::TypeVector {
            return Some((Number::of(ty)?, 1));
        }
        Some((Number::of(self.view.definition(ty.id(0))?)?, ty.literal(1).filter(|&lanes| lanes <= 16)?))
    }

    fn matrix(&self, ty: &Instruction, order: MatrixOrder) -> Option<Layout> {
        let (number, lanes) = self.vector(self.view.definition(ty.id(0))?)?;
        let columns = ty.literal(1).filter(|&columns| columns <= 16)?;
        let major = order.stride.unwrap_or(bytes(number) * if order.row_major { columns } else { lanes });
        let (between_columns, between_rows) =
            if order.row_major { (bytes(number), major) } else { (major, bytes(number)) };
        let column = Box::new(Layout::Vector { number, lanes, stride: between_rows });
        Some(Layout::Matrix { column, columns, stride: between_columns })
    }

    fn members(&mut self, id: Word, ty: &Instruction, depth: usize) -> Option<Layout> {
        let (mut members, mut end) = (Vec::new(), 0u64);
        for (member_type, index) in ty.ids_from(0).zip(0..) {
            let target = (id, Some(index));
            let order = MatrixOrder {
                stride: self.view.number(target, Decoration::MatrixStride),
                row_major: self.view.has(target, Decoration::RowMajor),
            };
            let layout = self.layout(member_type, order, depth + 1)?;
            let offset = self.view.number(target, Decoration::Offset).map_or(end, u64::from);
            end = offset.saturating_add(layout.size());
            let name = self.view.name(target).map_or_else(|| index.to_string(), str::to_owned);
            members.push(Member { name, offset, layout });
        }
        Some(Layout::Struct { id, members })
    }
}

//! The types with which a source declared its buffers and interface blocks.
//!
//! A layout never changes which bytes an access means. It lets the module declare a variable as its source did, so
//! that it needs the same of the host, and lets the driver see whole vectors and matrices.

use super::{Arena, Function, Layout, Op, Place, Scalar, Spec, Type, Value};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use std::sync::Arc;

/// One type. It names only layouts that come before it. Distances are in bytes, and are 0 in an interface.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub enum LayoutData {
    /// A scalar or a vector in a buffer.
    Value(Type),
    /// A matrix in a buffer.
    Matrix {
        /// Its columns and their type.
        ty: Type,
        /// From one column to the next, or from one row to the next.
        stride: u32,
        /// The lanes of a row are neighbours, not those of a column.
        row_major: bool,
    },
    /// In an interface: the next of the attributes that are [members](super::Member) of it.
    Attribute,
    /// Elements of one type.
    Array {
        /// The type of each.
        element: Layout,
        /// How many there are.
        length: Length,
        /// From one to the next.
        stride: u32,
    },
    /// Members of their own types.
    Struct {
        /// The offset and the type of each. In a buffer the offsets rise.
        members: Arc<[(u32, Layout)]>,
        /// In an interface: it is a block, whose members have qualifiers of their own.
        is_block: bool,
    },
}

/// How many elements a [`LayoutData::Array`] has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub enum Length {
    /// So many, at least 1.
    Fixed(u32),
    /// As many as this integer says.
    Specialised(Spec),
    /// As many as the buffer has room for.
    Unbounded,
}

/// The layouts of a program.
pub type Layouts = Arena<Layout, LayoutData>;

/// One index of the way into a layout: `known`, plus `varying` if there is one.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub known: u32,
    pub varying: Option<Value>,
}

pub(crate) type Path = SmallVec<[Step; 8]>;

/// What an access wants to find at the end of its way.
#[derive(Clone, Copy)]
pub(crate) enum Goal {
    Value(Type),
    /// With the distances from column to column and from lane to lane.
    Matrix(Type, [u32; 2]),
    /// An unbounded array with this stride.
    Tail(u32),
}

impl Goal {
    /// `None` for an access that sees a buffer only as bytes.
    #[inline]
    pub fn of(func: &Function, access: Value) -> Option<Self> {
        let distance = |nth: usize| func.inst(func.args(access)[nth]).imm as u32;
        match func.op(access) {
            Op::BufferSize | Op::LoadRow => None,
            Op::LoadMatrix => Some(Self::Matrix(func.ty(access), [distance(1), distance(2)])),
            Op::ArrayLength => Some(Self::Tail(distance(1))),
            _ => Some(Self::Value(func.accessed_type(access))),
        }
    }
}

/// The indices of a place, each with its stride in bytes. Each must move within an array or vector of that stride.
struct Terms(SmallVec<[(Value, u64); 4]>);

impl Terms {
    #[inline]
    fn of(func: &Function, place: Place) -> Self {
        let (mut terms, mut index, mut stride) = (SmallVec::new(), place.index, u64::from(place.access.stride));
        while stride != 0 && func.op(index) == Op::Position {
            let [outer, inner] = func.inst(index).factors().map(u64::from);
            if inner != 0 {
                terms.push((func.args(index)[1], stride.saturating_mul(inner)));
            }
            (index, stride) = (func.args(index)[0], stride.saturating_mul(outer));
        }
        if stride != 0 {
            terms.push((index, stride));
        }
        Self(terms)
    }

    /// The step to the element that holds `offset`, which becomes the offset within that element.
    #[inline]
    fn step(&mut self, offset: &mut u32, stride: u32, length: u32) -> Option<Step> {
        let known = offset.checked_div(stride).filter(|&known| known < length)?;
        *offset -= known * stride;
        let term = self.0.iter().rposition(|&(_, own)| own == u64::from(stride));
        Some(Step { known, varying: term.map(|position| self.0.remove(position).0) })
    }
}

impl Layouts {
    /// The way from `root` to the part that an access names, if it names exactly one.
    pub(crate) fn path(&self, root: Layout, func: &Function, place: Place, goal: Goal) -> Option<Path> {
        let (mut path, mut terms) = (Path::new(), Terms::of(func, place));
        let (mut layout, mut offset) = (root, place.access.offset);
        loop {
            match (&self[layout], goal) {
                (LayoutData::Struct { members, .. }, _) => {
                    let member = members.partition_point(|&(start, _)| start <= offset).checked_sub(1)?;
                    path.push(Step { known: member as u32, varying: None });
                    (offset, layout) = (offset - members[member].0, members[member].1);
                }
                (&LayoutData::Array { length, stride, .. }, Goal::Tail(wanted)) => {
                    break (length == Length::Unbounded && stride == wanted && path.len() == 1).then_some(())?;
                }
                (&LayoutData::Array { element, length, stride }, _) => {
                    let length = if let Length::Fixed(length) = length { length } else { u32::MAX };
                    path.push(terms.step(&mut offset, stride, length)?);
                    layout = element;
                }
                (&LayoutData::Value(ty), Goal::Value(wanted)) => {
                    if wanted != ty {
                        (wanted == ty.element()).then_some(())?;
                        path.push(terms.step(&mut offset, ty.scalar().bytes(), ty.lanes())?);
                    }
                    break;
                }
                (&LayoutData::Matrix { ty, stride, row_major }, _) => {
                    let size = ty.scalar().bytes();
                    let distances = if row_major { [size, stride] } else { [stride, size] };
                    match goal {
                        Goal::Matrix(wanted, own) if (wanted, own) == (ty, distances) => {}
                        Goal::Value(wanted) if wanted == ty.column() && !row_major => {
                            path.push(terms.step(&mut offset, stride, ty.columns())?);
                        }
                        Goal::Value(wanted) if wanted == ty.element() && row_major => {
                            let lane = terms.step(&mut offset, stride, ty.lanes())?;
                            path.extend([terms.step(&mut offset, size, ty.columns())?, lane]);
                        }
                        Goal::Value(wanted) if wanted == ty.element() => {
                            path.push(terms.step(&mut offset, stride, ty.columns())?);
                            path.push(terms.step(&mut offset, size, ty.lanes())?);
                        }
                        _ => return None,
                    }
                    break;
                }
                _ => return None,
            }
        }
        (offset == 0 && terms.0.is_empty()).then_some(path)
    }

    /// A fact about each layout, from the facts about those before it.
    pub(crate) fn summarise<T>(&self, mut fact: impl FnMut(&LayoutData, &Arena<Layout, T>) -> T) -> Arena<Layout, T> {
        let mut facts = Arena::with_capacity(self.len());
        for data in self.items() {
            facts.push(fact(data, &facts));
        }
        facts
    }
}

impl LayoutData {
    /// The layouts that it names.
    pub(crate) fn parts(&self) -> impl Iterator<Item = Layout> {
        let (element, members) = match self {
            &Self::Array { element, .. } => (Some(element), &[][..]),
            Self::Struct { members, .. } => (None, &members[..]),
            _ => (None, &[][..]),
        };
        element.into_iter().chain(members.iter().map(|&(_, member)| member))
    }

    /// For a scalar, a vector or a matrix.
    pub(crate) fn scalar(&self) -> Option<Scalar> {
        if let Self::Value(ty) | Self::Matrix { ty, .. } = self { Some(ty.scalar()) } else { None }
    }
}

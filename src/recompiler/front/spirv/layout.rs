//! The layouts of buffers and of interface blocks.

use super::translator::Translator;
use super::types::{Kind, MatrixLayout, Ty};
use crate::ir::{Layout, LayoutData, Length, Scalar};
use smallvec::SmallVec;
use spirv::Decoration;

impl Translator<'_> {
    /// The struct that declares a buffer which holds `ty`. `None` if that lacks an offset or a stride.
    pub fn block_layout(&mut self, ty: Ty) -> Option<Layout> {
        let layout = self.buffer_layout(ty, MatrixLayout::default())?;
        Some(match self.types[ty].kind {
            Kind::Struct { .. } => layout,
            _ => self.program.layouts.push(LayoutData::Struct { members: [(0, layout)].into(), is_block: false }),
        })
    }

    fn buffer_layout(&mut self, ty: Ty, matrix: MatrixLayout) -> Option<Layout> {
        let info = &self.types[ty];
        if info.layout.is_some() {
            return info.layout;
        }
        self.budget.spend(1).ok()?;
        let (data, is_own) = match (info.kind, info.leaf) {
            (_, Some(leaf)) => (Some(LayoutData::Value(leaf)).filter(|_| leaf.scalar() != Scalar::Bool)?, true),
            (Kind::Matrix { .. }, _) => {
                let stride = matrix.stride.filter(|&stride| stride > 0)?;
                (LayoutData::Matrix { ty: self.types.matrix(ty)?, stride, row_major: matrix.row_major }, false)
            }
            (Kind::Array { element: element_type, length, specialised, stride }, _) => {
                let element = self.buffer_layout(element_type, matrix).filter(|&it| !self.is_unbounded(it))?;
                let length = specialised.map_or(length.map_or(Length::Unbounded, Length::Fixed), Length::Specialised);
                (LayoutData::Array { element, length, stride: stride? }, self.types[element_type].layout.is_some())
            }
            (Kind::Struct { .. }, _) => (self.struct_layout(ty)?, true),
            _ => return None,
        };
        let layout = self.program.layouts.push(data);
        self.types[ty].layout = is_own.then_some(layout);
        Some(layout)
    }

    fn struct_layout(&mut self, ty: Ty) -> Option<LayoutData> {
        let mut members = SmallVec::<[(u32, Layout); 16]>::new();
        for nth in 0..self.types.members(ty).len() {
            let member = self.types.members(ty)[nth];
            members.push((member.offset?, self.buffer_layout(member.ty, member.matrix)?));
        }
        members.sort_by_key(|&(offset, _)| offset);
        let is_sized_before_last = !members.iter().rev().skip(1).any(|&(_, member)| self.is_unbounded(member));
        is_sized_before_last.then(|| LayoutData::Struct { members: members[..].into(), is_block: false })
    }

    fn is_unbounded(&self, layout: Layout) -> bool {
        matches!(self.program.layouts[layout], LayoutData::Array { length: Length::Unbounded, .. })
    }

    /// A layout of its own for an input or output that holds a struct. Each type that holds none is one attribute.
    pub fn interface_layout(&mut self, ty: Ty) -> Layout {
        let data = match self.types[ty].kind {
            Kind::Array { element, length: Some(length), .. } if self.types[ty].has_struct => {
                LayoutData::Array { element: self.interface_layout(element), length: Length::Fixed(length), stride: 0 }
            }
            Kind::Struct { id, members, .. } if self.types[ty].counts.scalars > 0 => {
                let member = |nth| (0, self.interface_layout(self.types.members(ty)[nth as usize].ty));
                LayoutData::Struct {
                    members: (0..members).map(member).collect(),
                    is_block: self.decorations.of(id).has(Decoration::Block),
                }
            }
            _ => LayoutData::Attribute,
        };
        self.program.layouts.push(data)
    }
}

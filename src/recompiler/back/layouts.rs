//! Buffers that are declared as their sources declared them.

use super::memory::Pointer;
use super::{Id, Writer};
use crate::ir::{Flags, Function, Goal, Layout, LayoutData, Length, Place, Step};
use smallvec::SmallVec;
use spirv::{Decoration, Op};

/// The type of a layout.
#[derive(Clone, Copy, Default)]
pub struct Declared {
    pub id: Id,
    /// Whether it holds scalars of 8 bits, and of 16.
    pub has_narrow: [bool; 2],
}

impl Writer<'_> {
    pub(super) fn layout_pointer(
        &mut self,
        func: &Function,
        place: Place,
        flags: Flags,
        layout: Layout,
        goal: Goal,
    ) -> Pointer {
        let var = place.access.var;
        let path = self.program.layouts.path(layout, func, place, goal).expect("a layout that does not fit is dropped");
        let mut chain = SmallVec::<[Id; 12]>::new();
        let class = self.start_buffer_chain(func, place, flags, None, &mut chain);
        for Step { known, varying } in path {
            chain.push(match varying.map(|index| self.operand(func, index)) {
                None => self.word(known),
                Some(index) if known == 0 => index,
                Some(index) => self.arithmetic(Op::IAdd, index, known),
            });
        }
        let (Goal::Value(ty) | Goal::Matrix(ty, _)) = goal else { unreachable!("a length needs no pointer") };
        let pointee = self.ty(ty);
        let pointer = self.pointer(class, pointee);
        Pointer { id: self.buffer_chain(func, var, place.element, flags, pointer, &chain), pointee }
    }

    fn layout_type(&mut self, layout: Layout) -> Declared {
        if self.e.layouts[layout].id != 0 {
            return self.e.layouts[layout];
        }
        let declared = match self.program.layouts[layout] {
            LayoutData::Value(ty) | LayoutData::Matrix { ty, .. } => {
                Declared { id: self.ty(ty), has_narrow: [8, 16].map(|bits| ty.scalar().bits() == bits) }
            }
            LayoutData::Array { element, length, stride } => {
                let element = self.layout_type(element);
                let length = match length {
                    Length::Fixed(length) => Some(self.word(length)),
                    Length::Specialised(spec) => Some(self.spec_constant(spec)),
                    Length::Unbounded => None,
                };
                Declared { id: self.strided_array(element.id, length, stride), ..element }
            }
            LayoutData::Struct { ref members, .. } => self.new_struct(members),
            LayoutData::Attribute => unreachable!("a layout that does not fit is dropped"),
        };
        self.e.layouts[layout] = declared;
        declared
    }

    /// A type of its own, which the caller may decorate further.
    pub(super) fn new_struct(&mut self, members: &[(u32, Layout)]) -> Declared {
        let (mut types, mut has_narrow) = (SmallVec::<[Id; 32]>::new(), [false; 2]);
        for &(_, member) in members {
            let member = self.layout_type(member);
            types.push(member.id);
            has_narrow = [0, 1].map(|width| has_narrow[width] | member.has_narrow[width]);
        }
        let id = self.new_type(Op::TypeStruct, &types[..]);
        for (member, &(offset, mut layout)) in (0..).zip(members) {
            self.decorate_member(id, member, Decoration::Offset, &[offset]);
            while let LayoutData::Array { element, .. } = self.program.layouts[layout] {
                layout = element;
            }
            if let LayoutData::Matrix { stride, row_major, .. } = self.program.layouts[layout] {
                self.decorate_member(
                    id,
                    member,
                    if row_major { Decoration::RowMajor } else { Decoration::ColMajor },
                    &[],
                );
                self.decorate_member(id, member, Decoration::MatrixStride, &[stride]);
            }
        }
        Declared { id, has_narrow }
    }
}

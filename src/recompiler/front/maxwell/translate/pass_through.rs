//! A pass-through geometry shader only stores what belongs to its primitive, such as a layer. The hardware then hands the
//! primitive on. Here the shader emits it itself, which any host can do.

use super::cells::{Cells, HoldsCells};
use super::interface::Space;
use super::{Outcome, Translator};
use crate::Diagnostic;
use crate::front::maxwell::attribute_set::AttributeSet;
use crate::ir::{BuiltIn, Op, Place, Type, Value};
use crate::target::Feature;

const PRIMITIVE_ID: AttributeSet = AttributeSet::of(&[(0x60, 0x64)]);
const POINT_SIZE: AttributeSet = AttributeSet::of(&[(0x6c, 0x70)]);

impl Translator<'_> {
    /// Pipeline state may choose the topology, so it is told from the number of input vertices.
    #[cold]
    pub fn pass_primitive_on(&mut self) -> Outcome {
        let copied = self.copied_attributes();
        let count = self.builtin(BuiltIn::InputVertices, 0);
        let last = self.int_with(Op::ISub, count, 1);
        // With adjacency, a line is vertices 1 and 2 of four, and a triangle is the even ones of six.
        let (has_four, has_six) = (self.int_with(Op::IEq, count, 4), self.int_with(Op::IEq, count, 6));
        let (first, step) = (self.select_words(has_four, 1, 0), self.select_words(has_six, 2, 1));
        self.emit_copy(copied, first)?;

        let second = self.int(Op::IAdd, first, step);
        let third = self.int(Op::IAdd, second, step);
        let has_second = self.int_with(Op::UGt, count, 1);
        let has_three = self.int_with(Op::IEq, count, 3);
        let has_third = self.or(has_three, has_six);
        for (exists, vertex) in [(has_second, second), (has_third, third)] {
            let vertex = self.int(Op::UMin, vertex, last);
            self.only_if(exists, |this| this.emit_copy(copied, vertex).map(|()| Cells::new()))?;
        }
        Ok(())
    }

    /// The primitive's number is among them, since a fragment shader gets it from the geometry shader if there is one.
    fn copied_attributes(&mut self) -> AttributeSet {
        if self.header.previous_outputs.is_none() && self.header.pass_through_mask.is_none() {
            self.shortfalls.push(Diagnostic::UnknownPassThrough);
        }
        let copied = (self.header.passed_attributes() | PRIMITIVE_ID) & !self.interface.stores.anywhere;
        if (copied & POINT_SIZE).is_empty() || self.profile.has(Feature::TessGeometryPointSize) {
            return copied;
        }
        self.shortfalls.push(Diagnostic::PointSizeDropped);
        copied & !POINT_SIZE
    }

    fn emit_copy(&mut self, attributes: AttributeSet, vertex: Value) -> Outcome {
        for (address, count) in attributes.accesses() {
            let (from, to) = (self.target(address, Space::INPUT)?, self.target(address, Space::OUTPUT)?);
            let Some((from, to)) = from.zip(to) else { continue };
            let mut builder = self.unchecked();
            let place =
                Place { element: from.per_vertex.then_some(vertex), ..builder.fixed_place(from.var, from.offset) };
            let value = builder.load(from.ty.with_lanes(count), place);
            builder.store_at(to.var, to.offset, value);
            self.note_store(address, count, true);
        }
        self.note_emitted_vertex();
        self.checked().push(Op::EmitVertex, Type::VOID, 0, &[]);
        Ok(())
    }
}

//! Offsets in texels. Vulkan wants most of them constant, and the guest has them in registers.

use super::lookup::{Kind, Lookup};
use crate::front::maxwell::translate::cells::{Cell, Cells, HoldsCells};
use crate::front::maxwell::translate::descriptors::{Bound, Operands};
use crate::front::maxwell::translate::emit::{known_bits, low_mask};
use crate::front::maxwell::translate::handles::Role;
use crate::front::maxwell::translate::{Outcome, Translator};
use crate::ir::{Dim, ImageOperand, Op, Type, Value, Values};
use crate::target::Feature;

/// The distance between the offsets in a register, and the bits of each.
const SAMPLE_FIELDS: (u32, u32) = (4, 4);
const GATHER_FIELDS: (u32, u32) = (8, 6);

#[derive(Clone, Copy)]
pub enum Offsets {
    None,
    /// From bit `start`: four bits for each coordinate, or for a gather six bits of each byte.
    Packed {
        cell: Cell,
        start: u32,
    },
    /// A gather's four pairs, a byte for each number.
    PerTexel([Cell; 2]),
}

impl Translator<'_> {
    pub(super) fn are_constant(&self, lanes: &[Value]) -> bool {
        lanes.iter().all(|&lane| self.func.is_constant(lane))
    }

    pub(super) fn takes_variable_offsets(&self) -> bool {
        self.profile.has(Feature::VariableOffsets) && self.profile.has(Feature::GatherExtended)
    }

    fn fields(&mut self, word: Value, start: u32, (stride, bits): (u32, u32), count: u32) -> Values {
        (0..count).map(|nth| self.field(word, start + stride * nth, bits, true)).collect()
    }

    /// The signed fields of a register, which are constants if a trace finds that they can be only one thing.
    fn traced_fields(&mut self, cell: Cell, role: Role, start: u32, layout: (u32, u32), count: u32) -> Values {
        let word = self.value(cell, Type::I32);
        let fields = self.fields(word, start, layout, count);
        if self.are_constant(&fields) {
            return fields;
        }
        let wanted = (0..count).fold(0, |wanted, nth| wanted | low_mask(layout.1) << (start + layout.0 * nth));
        let numbers = self.trace_bits(cell, role, wanted).and_then(|traced| self.traced_numbers(&traced));
        let Some(&[only]) = numbers.as_deref() else { return fields };
        let word = self.word(only);
        self.fields(word, start, layout, count)
    }

    /// One for each spatial coordinate, if there are any and the texture can have them.
    #[inline]
    pub(super) fn offsets(&mut self, lookup: &Lookup, bound: &Bound) -> Option<Values> {
        let (Offsets::Packed { cell, start }, false) = (lookup.offsets, bound.image.dim == Dim::Cube) else {
            return None;
        };
        let layout = if matches!(lookup.kind, Kind::Gather { .. }) { GATHER_FIELDS } else { SAMPLE_FIELDS };
        Some(self.traced_fields(cell, Role::Offsets, start, layout, bound.image.spatial_lanes()))
    }

    /// The x of each of a gather's texels, and the y of each.
    pub(super) fn offsets_of_texels(&mut self, lookup: &Lookup, bound: &Bound) -> Option<[[Value; 4]; 2]> {
        let (Offsets::PerTexel([low, high]), Dim::D2) = (lookup.offsets, bound.image.dim) else { return None };
        let first = self.traced_fields(low, Role::Offsets, 0, GATHER_FIELDS, 4);
        let last = self.traced_fields(high, Role::MoreOffsets, 0, GATHER_FIELDS, 4);
        Some([0, 1].map(|axis| [first[axis], first[axis + 2], last[axis], last[axis + 2]]))
    }

    /// A gather reads only level 0, so there an offset is a distance in its coordinates.
    pub(super) fn moved_by_texels(&mut self, position: &[Value], offset: &[Value], bound: &Bound) -> Values {
        let mut moved = Values::from_slice(position);
        for ((lane, &texels), length) in moved.iter_mut().zip(offset).zip(self.host_size(bound, Cell::ZERO)) {
            let ratio = [self.convert(Op::SToF, Type::F32, texels), self.convert(Op::UToF, Type::F32, length)];
            let distance = self.op(Op::FDiv, &ratio);
            *lane = self.op(Op::FAdd, &[*lane, distance]);
        }
        moved
    }

    /// A case for each offset that the register can hold. Moving the coordinates would be shorter, but wrong wherever
    /// two levels are blended, since a texel is twice as wide in one as in the other.
    pub(super) fn sample_for_each_offset(
        &mut self,
        lookup: &Lookup,
        bound: &Bound,
        mut op: Op,
        mut operands: Operands,
    ) -> Outcome<Cells> {
        let Offsets::Packed { cell, start } = lookup.offsets else { unreachable!("a sample has only packed offsets") };
        let (word, axes) = (self.value(cell, Type::I32), bound.image.spatial_lanes());
        let bits = SAMPLE_FIELDS.0 * axes;
        let traced = self.trace_bits(cell, Role::Offsets, low_mask(bits) << start);
        let is_uniform = traced.as_ref().is_some_and(|it| matches!(it.patterns[..], [only] if only.array.is_none()));
        if op == Op::Sample && !is_uniform {
            self.take_gradients(bound, &mut operands);
            op = Op::SampleLevel;
        }
        let cases: Vec<u32> = match traced.and_then(|traced| self.traced_numbers(&traced)) {
            Some(numbers) => numbers.into_iter().map(|number| number >> start).collect(),
            None => {
                let (zeros, ones) = known_bits(&self.func, word);
                let (zeros, ones) = (zeros >> start, ones >> start & low_mask(bits));
                (0..1 << bits).filter(|case| case & zeros == 0 && case & ones == ones).collect()
            }
        };
        let selector = self.field(word, start, bits, false);
        self.switch(selector, cases.clone(), |this, position| {
            this.check_size()?;
            let (case, mut operands) = (this.word(cases[position]), operands.clone());
            let lanes = this.fields(case, 0, SAMPLE_FIELDS, axes);
            operands.push((ImageOperand::Offset, this.checked().construct(&lanes)));
            Ok(this.sampled(lookup, bound, op, &operands))
        })
    }

    /// Takes a lookup's derivatives while its quad is still together. A bias of one level doubles them.
    fn take_gradients(&mut self, bound: &Bound, operands: &mut Operands) {
        let given = |wanted| operands.iter().find(|&&(operand, _)| operand == wanted).map(|&(_, value)| value);
        let (coordinate, bias) = (given(ImageOperand::Coordinate).expect("a coordinate"), given(ImageOperand::Bias));
        operands.retain(|(operand, _)| *operand != ImageOperand::Bias);
        let factor = bias.map(|bias| self.op(Op::Exp2, &[bias]));
        let position = self.checked().lanes(coordinate);
        for (operand, op) in [(ImageOperand::GradientX, Op::DerivX), (ImageOperand::GradientY, Op::DerivY)] {
            let slope = |&lane: &Value| {
                let slope = self.op(op, &[lane]);
                factor.map_or(slope, |factor| self.op(Op::FMul, &[slope, factor]))
            };
            let lanes: Values = position[..bound.image.spatial_lanes() as usize].iter().map(slope).collect();
            operands.push((operand, self.checked().construct(&lanes)));
        }
    }
}

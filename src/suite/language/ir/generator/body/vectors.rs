//! Building vectors and taking them apart, without the shortcuts that the builder takes.

use super::Body;
use shadewright_recompiler::ir::{Inst, Op, Type, Value, Values};

impl Body<'_> {
    pub(super) fn vector_shuffling(&mut self) {
        let ty = self.any_type().with_lanes(self.dice.range(2..=4));
        let mut vector = if self.dice.chance(50) { self.constructed(ty) } else { self.operand(ty) };
        for _ in 0..self.dice.below(4) {
            vector = self.rearranged(vector);
        }
        let result = if self.dice.chance(40) { self.reshape(vector, 1) } else { vector };
        self.keep(result);
    }

    fn constructed(&mut self, ty: Type) -> Value {
        if ty.lanes() > 2 && self.dice.chance(40) {
            let first = self.dice.range(1..=ty.lanes() - 1);
            let parts = [first, ty.lanes() - first].map(|lanes| self.operand(ty.with_lanes(lanes)));
            return self.build().push(Op::Concatenate, ty, 0, &parts);
        }
        let lanes: Values = (0..ty.lanes()).map(|_| self.operand(ty.element())).collect();
        self.build().push(Op::Construct, ty, 0, &lanes)
    }

    fn rearranged(&mut self, vector: Value) -> Value {
        let ty = self.ty(vector);
        match self.dice.below(5) {
            0 | 1 => {
                let (lane, scalar) = (self.dice.below(ty.lanes()), self.operand(ty.element()));
                self.build().push(Op::Insert, ty, lane.into(), &[vector, scalar])
            }
            2 | 3 => {
                let other_type = ty.with_lanes(self.dice.range(2..=4));
                let mut operands = [vector, self.operand(other_type)];
                self.dice.shuffle(&mut operands);
                let sources = [(); 4].map(|()| self.dice.below(ty.lanes() + other_type.lanes()));
                let lanes = self.dice.range(2..=4) as usize;
                self.swizzle(operands, &sources[..lanes])
            }
            _ => {
                let extract = |lane: u32| self.build().push(Op::Extract, ty.element(), lane.into(), &[vector]);
                let mut lanes: Values = (0..ty.lanes()).map(extract).collect();
                if self.dice.chance(50) {
                    self.dice.shuffle(&mut lanes);
                }
                self.build().push(Op::Construct, ty, 0, &lanes)
            }
        }
    }

    pub(super) fn swizzle(&mut self, operands: [Value; 2], sources: &[u32]) -> Value {
        let ty = self.ty(operands[0]).with_lanes(sources.len() as u32);
        self.build().push(Op::Swizzle, ty, Inst::swizzle_imm(sources), &operands)
    }
}

//! Votes, shuffles and quads. A warp is 32 lanes: a wider subgroup is cut into warps, and a narrower one is a warp whose
//! other lanes are inactive.

use super::Translator;
use super::cells::{Cell, HoldsCells, Own, Recipe};
use super::rounding::Rounding;
use crate::front::maxwell::encoding::Name;
use crate::ir::{BuiltIn, Op, Stage, Type, Value};

pub const WIDTH: u32 = 32;
/// The C of a shuffle that stays within a quad.
pub const QUAD_BOUNDS: u32 = 0x1c03;

impl Translator<'_> {
    fn may_be_wider(&self) -> bool {
        self.profile.subgroup_size.is_none_or(|size| size > WIDTH)
    }

    /// A control shader that only finds its patch's outputs by the lane is told that the patch is alone in its warp.
    pub fn lane(&mut self) -> Value {
        if self.stage == Stage::TessControl && !self.survey.uses_lanes {
            return self.invocation_id();
        }
        let lane = self.builtin(BuiltIn::SubgroupInvocationId, 0);
        if self.may_be_wider() { self.int_with(Op::And, lane, WIDTH - 1) } else { lane }
    }

    /// For the system registers, in their order.
    pub fn lane_mask(&mut self, which: u32) -> Value {
        let (lane, from) = (self.lane(), self.word([1, u32::MAX, !1, !1, u32::MAX][which as usize]));
        let mask = self.op(Op::Shl, &[from, lane]);
        if matches!(which, 1 | 2) { self.complement(mask) } else { mask }
    }

    fn ballot(&mut self, holds: Value) -> Value {
        let words = self.op(Op::Ballot, &[holds]);
        if !self.may_be_wider() {
            return self.checked().extract(words, 0);
        }
        let lane = self.builtin(BuiltIn::SubgroupInvocationId, 0);
        let warp = self.shift_by(Op::UShr, lane, WIDTH.ilog2());
        self.op(Op::ExtractDynamic, &[words, warp])
    }

    pub fn vote(&mut self) {
        // `.VTG` lets the hardware cull a primitive early. The host's clipper does that by itself.
        if self.inst.has(Name::Mode) {
            return;
        }
        let (holds, mode) = (self.predicate(Name::PredC), self.get(Name::Op));
        let ayes = self.ballot(holds);
        let verdict = if self.may_be_wider() {
            let everyone = self.truth(true);
            let present = self.ballot(everyone);
            let (all, none) = (self.int(Op::IEq, ayes, present), self.int_with(Op::IEq, ayes, 0));
            match mode {
                0 => all,
                1 => self.not(none),
                _ => self.or(all, none),
            }
        } else {
            self.op([Op::VoteAll, Op::VoteAny, Op::VoteEqual][mode as usize], &[holds])
        };
        self.set_predicate(Name::PredDest, verdict);
        self.set_dest(ayes);
    }

    /// C has the last lane (for UP, the first) in its low five bits, and from bit 8 the lane bits that stay as they are.
    pub fn shfl(&mut self) {
        let (source, distance, bounds) = (self.source(Name::A), self.integer(Name::B), self.integer(Name::C));
        let (mode, distance) = (self.inst.spelling(Name::Op), self.field(distance, 0, 5, false));
        if let ("BFLY", Some(mask @ ..4), Some(QUAD_BOUNDS)) = (mode, self.known(distance), self.known(bounds)) {
            let cell = self.derived(Recipe::Own(Own::Neighbour { source, mask }), Type::VOID, &[source]);
            self.set_predicate_cell(Name::PredDest, Cell::TRUE);
            return self.set_cells(&[cell]);
        }
        let (lane, clamp, fixed) = (self.lane(), self.field(bounds, 0, 5, false), self.field(bounds, 8, 5, false));
        let (first, free) = (self.int(Op::And, lane, fixed), self.complement(fixed));
        let within = |this: &mut Self, value| {
            let part = this.int(Op::And, value, free);
            this.int(Op::Or, first, part)
        };
        let other = match mode {
            "IDX" => within(self, distance),
            "UP" => self.int(Op::ISub, lane, distance),
            "DOWN" => self.int(Op::IAdd, lane, distance),
            _ => self.int(Op::Xor, lane, distance),
        };
        let limit = within(self, clamp);
        let is_in_range = self.int(if mode == "UP" { Op::SGe } else { Op::SLe }, other, limit);
        let from = self.select(is_in_range, other, lane);
        let value = self.shuffle(source, from);
        self.set_predicate(Name::PredDest, is_in_range);
        self.set_dest(value);
    }

    /// From a lane of this warp. One that the host lacks gives this invocation's own value.
    fn shuffle(&mut self, source: Cell, mut lane: Value) -> Value {
        let (value, own) = (self.any_value(source), self.builtin(BuiltIn::SubgroupInvocationId, 0));
        if self.may_be_wider() {
            let first = self.int_with(Op::And, own, !(WIDTH - 1));
            lane = self.int(Op::Or, first, lane);
        }
        if self.profile.subgroup_size.is_none_or(|size| size < WIDTH) {
            let size = self.builtin(BuiltIn::SubgroupSize, 0);
            let exists = self.int(Op::ULt, lane, size);
            lane = self.select(exists, lane, own);
        }
        self.op(Op::Shuffle, &[value, lane])
    }

    pub fn neighbour(&mut self, source: Cell, mask: u32) -> Value {
        let (value, own) = (self.any_value(source), self.builtin(BuiltIn::SubgroupInvocationId, 0));
        let lane = self.int_with(Op::Xor, own, mask);
        self.checked().op(Op::Shuffle, &[value, lane])
    }

    fn lane_in_quad(&mut self) -> Value {
        let lane = self.builtin(BuiltIn::SubgroupInvocationId, 0);
        self.int_with(Op::And, lane, 3)
    }

    /// Two bits for each lane of a quad, from the top down, choose among A + B, B - A, A - B and B.
    pub fn fswzadd(&mut self) {
        let result = self.derivative().unwrap_or_else(|| {
            let (x, y) = (self.float(Name::A, Type::F32), self.float(Name::B, Type::F32));
            let (lane, table, top) = (self.lane_in_quad(), self.word(self.get(Name::Table)), self.word(6));
            let skipped = self.shift_by(Op::Shl, lane, 1);
            let start = self.int(Op::ISub, top, skipped);
            let code = self.op(Op::UShr, &[table, start]);
            let (odd, upper, minus_x, minus_y) =
                (self.bit(code, 0), self.bit(code, 1), self.negated(x), self.negated(y));
            let (nothing, first) = (self.number(Type::F32, -0.0), self.select(odd, minus_x, x));
            let (is_move, even) = (self.and(odd, upper), self.not(odd));
            let subtracts_y = self.and(upper, even);
            let (first, second) = (self.select(is_move, nothing, first), self.select(subtracts_y, minus_y, y));
            match Rounding::of(&self.inst) {
                Rounding::Nearest => self.op(Op::FAdd, &[first, second]),
                rounding => self.directed_sum(first, second, rounding),
            }
        });
        let result = self.finished(result);
        self.set_float(result);
    }

    /// A swap with the next lane or row, and then the difference, is how compilers spell a derivative.
    fn derivative(&mut self) -> Option<Value> {
        let (other, own) = (self.source(Name::A), self.source(Name::B));
        let Recipe::Own(Own::Neighbour { source, mask }) = self.recipe(other) else { return None };
        let op = match (mask, self.get(Name::Table)) {
            _ if self.stage != Stage::Fragment || !self.same(source, own) || self.is(Name::Round) => return None,
            (1, 0x99) => Op::DerivXFine,
            (2, 0xa5) => Op::DerivYFine,
            _ => return None,
        };
        let value = self.float(Name::B, Type::F32);
        Some(self.op(op, &[value]))
    }

    /// The mask has a bit for each lane of a quad that takes part.
    pub fn mov(&mut self) {
        let mut cell = self.source(Name::B);
        if self.get(Name::Mask) != 15 {
            let (lane, mask) = (self.lane_in_quad(), self.word(self.get(Name::Mask)));
            let shifted = self.op(Op::UShr, &[mask, lane]);
            let takes_part = self.bit(shifted, 0);
            cell = self.choice(takes_part, cell, self.register(self.get(Name::Dest)));
        }
        self.set_register(self.get(Name::Dest), cell);
    }
}

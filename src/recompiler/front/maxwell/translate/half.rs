//! Arithmetic on pairs of `f16`s. Where an operand is an `f32`, the whole instruction works in `f32`.

use super::Translator;
use super::cells::{Cell, HoldsCells, Own, Recipe};
use crate::front::maxwell::encoding::{Kind, Mnemonic, Name};
use crate::ir::{Op, Type, Value};

const HALF_ONE: u32 = 0x3c00;

impl Translator<'_> {
    pub fn is_half_arithmetic(&self) -> bool {
        (Mnemonic::Hadd2..=Mnemonic::Hsetp2).contains(&self.inst.mnemonic())
    }

    pub fn half(&mut self, cell: Cell, lane: u32) -> Value {
        match self.recipe(cell) {
            Recipe::Own(Own::Halves(halves)) => halves[lane as usize],
            Recipe::Constant(bits) => self.func.constant(Type::F16, (bits >> (16 * lane)).into()),
            _ => {
                let word = self.any_value(cell);
                let pair = self.bitcast(Type::F16.with_lanes(2), word);
                self.checked().extract(pair, lane)
            }
        }
    }

    pub fn halves_cell(&mut self, halves: [Value; 2]) -> Cell {
        match halves.map(|half| self.known(half)) {
            [Some(low), Some(high)] => self.constant_cell(low | high << 16),
            _ => self.lazy(Recipe::Own(Own::Halves(halves)), Type::I32),
        }
    }

    pub fn set_halves(&mut self, halves: [Value; 2]) {
        let cell = self.halves_cell(halves);
        self.set_cells(&[cell]);
    }

    pub fn resized(&mut self, value: Value, ty: Type) -> Value {
        self.float_types |= 1 << ty.scalar() as u8;
        if self.func.ty(value) == ty { value } else { self.convert(Op::FConvert, ty, value) }
    }

    /// For each of the two lanes, the first `N` of A, B and C, in one type.
    fn half_operands<const N: usize>(&mut self) -> [[Value; N]; 2] {
        const OPERANDS: [(Name, Name); 3] = [(Name::A, Name::PartA), (Name::B, Name::PartB), (Name::C, Name::PartC)];
        let pairs: [[Value; 2]; N] = std::array::from_fn(|nth| {
            let (name, part) = OPERANDS[nth];
            let cell = self.source(name);
            let single = match if self.kind(name) == Some(Kind::Constant) { 1 } else { self.get(part) } {
                0 => {
                    return [0, 1].map(|lane| {
                        let half = self.half(cell, lane);
                        self.modified(name, half)
                    });
                }
                1 => self.value(cell, Type::F32),
                swizzle => self.half(cell, swizzle - 2),
            };
            [self.modified(name, single); 2]
        });
        let ty = if pairs.iter().any(|pair| self.func.ty(pair[0]) == Type::F32) { Type::F32 } else { Type::F16 };
        [0, 1].map(|lane| pairs.map(|pair| self.resized(pair[lane], ty)))
    }

    fn set_half_results(&mut self, results: [Value; 2]) {
        let merge = self.inst.spelling(Name::Merge);
        if merge == "F32" {
            let result = self.finished(results[0]);
            let single = self.resized(result, Type::F32);
            return self.set_dest(single);
        }
        let old = self.register(self.get(Name::Dest));
        let halves = [(0, "MRG_H1"), (1, "MRG_H0")].map(|(lane, keeping)| {
            if merge == keeping {
                return self.half(old, lane);
            }
            let half = self.resized(results[lane as usize], Type::F16);
            self.finished(half)
        });
        self.set_halves(halves);
    }

    pub fn hadd2(&mut self) {
        let results = self.half_operands::<2>().map(|terms| self.op(Op::FAdd, &terms));
        self.set_half_results(results);
    }

    pub fn hmul2(&mut self) {
        let results = self.half_operands().map(|[x, y]| {
            let factors = self.factors(x, y);
            self.op(Op::FMul, &factors)
        });
        self.set_half_results(results);
    }

    pub fn hfma2(&mut self) {
        let results = self.half_operands().map(|[x, y, addend]| {
            let [x, y] = self.factors(x, y);
            self.op(Op::Fma, &[x, y, addend])
        });
        self.set_half_results(results);
    }

    fn half_comparisons(&mut self) -> [Value; 2] {
        self.half_operands().map(|[x, y]| self.compare_floats(x, y))
    }

    pub fn hset2(&mut self) {
        let [low, high] = self.half_comparisons().map(|holds| self.combined(holds));
        let truth = if self.is(Name::BoolFloat) { HALF_ONE } else { 0xffff };
        let (low, high) = (self.select_words(low, truth, 0), self.select_words(high, truth << 16, 0));
        let result = self.int(Op::Or, low, high);
        self.set_dest(result);
    }

    /// `.H_AND` joins the two comparisons before `PredC` does.
    pub fn hsetp2(&mut self) {
        let [mut first, mut second] = self.half_comparisons();
        if self.is(Name::Merge) {
            first = self.and(first, second);
            second = self.not(first);
        }
        let (first, second) = (self.combined(first), self.combined(second));
        self.set_predicate(Name::PredDest2, second);
        self.set_predicate(Name::PredDest, first);
    }
}

//! Implementations that make each choice that Vulkan leaves open stay in range, and what lies outside is refused.

use super::*;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};
use rustc_apfloat::Round;
use rustc_apfloat::ieee::Single;

const ROUNDS: [Round; 4] = [Round::NearestTiesToEven, Round::TowardZero, Round::TowardPositive, Round::TowardNegative];
const SPECIALS: Format = Format { keeps_specials: true, ..Format::plain(32) };
const EXACT: Format = Format { keeps_denormals: true, rounding: Some(Round::NearestTiesToEven), ..SPECIALS };

fn run(rule: Rule, format: Format, may_rearrange: bool, cells: &[Cell]) -> Cell {
    Operation { rule, from: format, to: format, may_rearrange, args: Regs::new() }.evaluate(cells)
}

fn strict(rule: Rule, format: Format, operands: &[f32]) -> Cell {
    run(rule, format, false, &operands.iter().copied().map(Cell::float).collect::<Vec<_>>())
}

fn allows(cell: Cell, value: f32) -> bool {
    cell.allows(32, value.to_bits().into())
}

fn approximate(op: Glsl) -> Rule {
    Rule::Approximate(op, scalar::transcendental(op).unwrap())
}

fn any_float(rng: &mut impl Rng) -> f32 {
    let word = rng.next_u32();
    let edges = [0.0, 1.0, f32::INFINITY, f32::NAN, f32::MAX, f32::MIN_POSITIVE, 1e-40, 1e-20];
    match rng.next_u32() % 6 {
        0 => f32::from_bits(word),
        1 => edges[word as usize % edges.len()].copysign(word as i32 as f32),
        2 | 3 => (word % 64) as f32 / 4.0 - 8.0,
        _ => word as i32 as f32 / 1e9,
    }
}

/// One implementation of single-precision arithmetic.
#[derive(Clone, Copy)]
struct Unit {
    round: Round,
    flushes_operands: bool,
    flushes_results: bool,
}

impl Unit {
    fn all() -> impl Iterator<Item = Self> {
        (0..16).map(|n| Self { round: ROUNDS[n % 4], flushes_operands: n & 4 != 0, flushes_results: n & 8 != 0 })
    }

    fn apply(self, operands: [f32; 3], operation: impl Fn([Single; 3]) -> rustc_apfloat::StatusAnd<Single>) -> f32 {
        let flush = |x: f32, flushes| if flushes && x.is_subnormal() { 0f32.copysign(x) } else { x };
        let operands = operands.map(|x| Single::from_bits(flush(x, self.flushes_operands).to_bits().into()));
        flush(f32::from_bits(operation(operands).value.to_bits() as u32), self.flushes_results)
    }

    fn add(self, x: f32, y: f32) -> f32 {
        self.apply([x, y, 0.0], |[x, y, _]| x.add_r(y, self.round))
    }

    fn multiply(self, x: f32, y: f32) -> f32 {
        self.apply([x, y, 0.0], |[x, y, _]| x.mul_r(y, self.round))
    }

    fn divide(self, x: f32, y: f32) -> f32 {
        self.apply([x, y, 0.0], |[x, y, _]| x.div_r(y, self.round))
    }

    fn fuse(self, x: f32, y: f32, z: f32) -> f32 {
        self.apply([x, y, z], |[x, y, z]| x.mul_add_r(y, z, self.round))
    }
}

#[test]
fn every_unit_stays_in_range_under_no_contraction() {
    let (mut rng, mut specified) = (Xoshiro256PlusPlus::seed_from_u64(1), 0);
    for _ in 0..1500 {
        let [x, y, z] = [(); 3].map(|()| any_float(&mut rng));
        let product = strict(Rule::Multiply, SPECIALS, &[x, y]);
        let chain = [Rule::Add, Rule::Divide].map(|rule| run(rule, SPECIALS, false, &[product, Cell::float(z)]));
        let (fma, dot) = (strict(Rule::Fma, Format::plain(32), &[x, y, z]), strict(Rule::Dot, SPECIALS, &[x, y, z, x]));
        for unit in Unit::all() {
            let rounded = unit.multiply(x, y);
            let results = [
                (product, rounded),
                (chain[0], unit.add(rounded, z)),
                (chain[1], unit.divide(rounded, z)),
                (fma, unit.add(rounded, z)),
                (fma, unit.fuse(x, y, z)),
                (dot, unit.fuse(z, x, rounded)),
                (dot, unit.multiply(x, unit.add(y, z))),
            ];
            for (index, (cell, result)) in results.into_iter().enumerate() {
                assert!(allows(cell, result), "result {index} of {x:e}, {y:e}, {z:e} is {result:e}, not {cell}");
                specified += u32::from(cell.is_specified());
            }
        }
    }
    assert!(specified > 1500 * 16 * 7 * 8 / 10, "only {specified} results have a range");
}

#[test]
fn every_order_stays_in_range_without_it() {
    let (mut rng, mut exact) = (Xoshiro256PlusPlus::seed_from_u64(2), 0);
    let relaxed = |rule, x, y| run(rule, Format::plain(32), true, &[x, y]);
    for _ in 0..1500 {
        let [x, y, z] = [(); 3].map(|()| any_float(&mut rng));
        let [a, b, c] = [x, y, z].map(Cell::float);
        let (sum, product) = (relaxed(Rule::Add, a, b), relaxed(Rule::Multiply, a, b));
        let [sums, spread, shared] = [Rule::Add, Rule::Multiply, Rule::Divide].map(|rule| relaxed(rule, sum, c));
        let [fused, products] = [Rule::Add, Rule::Multiply].map(|rule| relaxed(rule, product, c));
        exact += u32::from(spread.is_known());
        for unit in Unit::all() {
            let results = [
                (sums, unit.add(unit.add(x, y), z)),
                (sums, unit.add(unit.add(x, z), y)),
                (spread, unit.add(unit.multiply(x, z), unit.multiply(y, z))),
                (shared, unit.add(unit.divide(x, z), unit.divide(y, z))),
                (shared, unit.multiply(unit.add(x, y), unit.divide(1.0, z))),
                (fused, unit.fuse(x, y, z)),
                (products, unit.multiply(unit.multiply(x, z), y)),
            ];
            for (index, (cell, result)) in results.into_iter().enumerate() {
                assert!(allows(cell, result), "result {index} of {x:e}, {y:e}, {z:e} is {result:e}, not {cell}");
            }
        }
    }
    assert!(exact > 30, "only {exact} results are exact");
}

#[test]
fn nominal_functions_stay_in_range_at_every_width() {
    use Glsl::*;
    let ops = [
        Sqrt,
        InverseSqrt,
        Exp,
        Exp2,
        Log,
        Log2,
        Pow,
        Sin,
        Cos,
        Tan,
        Asin,
        Acos,
        Atan,
        Atan2,
        Sinh,
        Cosh,
        Tanh,
        Asinh,
        Acosh,
        Atanh,
        Radians,
        Degrees,
    ];
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(3);
    for (op, width) in ops.into_iter().flat_map(|op| [(op, 16), (op, 32)]).chain([(Sqrt, 64), (InverseSqrt, 64)]) {
        let (number, mut specified) = (Number::plain(width), 0);
        for _ in 0..200 {
            let [x, y, beside] = [(); 3].map(|()| Cell::known(number.encode(any_float(&mut rng).into())));
            let nominal = scalar::apply(scalar::transcendental(op).unwrap(), number, number, [x, y, y, y]);
            for operand in [x, x.union(beside, width.into())] {
                let cells = &[operand, y][..if matches!(op, Pow | Atan2) { 2 } else { 1 }];
                let range = run(approximate(op), Format::plain(width), false, cells);
                let is_inside = nominal.is_known() && range.allows(width.into(), nominal.bits());
                assert!(is_inside || !range.is_specified(), "{op:?} of {operand}, {y} is {nominal}, not {range}");
                specified += u32::from(range.is_specified());
            }
        }
        assert!(specified > 30, "{op:?} has a range only {specified} times at {width} bits");
    }
}

#[test]
fn the_floats_beside_the_neighbours_are_refused() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(4);
    let [down, up] = [Round::TowardNegative, Round::TowardPositive].map(|round| Unit {
        round,
        flushes_operands: false,
        flushes_results: false,
    });
    for _ in 0..1000 {
        let [x, y] = [(); 2].map(|()| (rng.next_u32() | 1) as i32 as f32 / 1e7);
        let sum = strict(Rule::Add, SPECIALS, &[x, y]);
        assert_eq!(sum.bounds(32), Some([down.add(x, y).into(), up.add(x, y).into()]));
        assert!(!allows(sum, down.add(x, y).next_down()) && !allows(sum, up.add(x, y).next_up()));
        assert_eq!(strict(Rule::Multiply, EXACT, &[x, y]), Cell::float(x * y));
    }
}

#[test]
fn bounds_are_those_of_the_tables() {
    let steps = |cell: Cell| cell.bounds(32).map(|ends| ends.map(|end| (end as f32).to_bits()));
    let around = |value: f32, ulps: u32| Some([value.to_bits() - ulps, value.to_bits() + ulps]);
    let of = |op, x| strict(approximate(op), Format::plain(32), &[x]);
    assert_eq!(steps(strict(Rule::Divide, SPECIALS, &[3.0, 2.0])), around(1.5, 2));
    assert_eq!(steps(of(Glsl::Log2, 8.0)), around(3.0, 3));
    assert_eq!(steps(of(Glsl::Exp2, 2.0)).unwrap()[1], 4f32.to_bits() + 7);
    assert_eq!(of(Glsl::Log2, 1.0).bounds(32), Some([-1.0, 1.0].map(|sign| sign / f64::from(1 << 21))));
    assert_eq!(of(Glsl::Sin, 0.0).bounds(32), Some([-1.0, 1.0].map(|sign| sign / 2048.0)));
    assert_eq!(of(Glsl::Sin, 3.25), Cell::UNSPECIFIED);
    assert_eq!(strict(Rule::Divide, SPECIALS, &[1.0, f32::MAX]), Cell::UNSPECIFIED);
    let remainder = strict(Rule::Remainder(f64::floor), Format::plain(32), &[3.0, 3.0]);
    assert!(allows(remainder, 0.0) && allows(remainder, 3.0));
}

#[test]
fn special_values_need_their_modes() {
    let (plain, infinity) = (Format::plain(32), f32::INFINITY);
    assert_eq!(strict(Rule::Add, plain, &[infinity, 1.0]), Cell::UNSPECIFIED);
    assert_eq!(strict(Rule::Add, SPECIALS, &[infinity, 1.0]), Cell::float(infinity));
    assert_eq!(strict(Rule::Add, SPECIALS, &[infinity, -infinity]), Cell::any_nan(32));
    assert_eq!(strict(Rule::Divide, SPECIALS, &[1.0, -0.0]), Cell::float(-infinity));
    assert_eq!(strict(Rule::Move, EXACT, &[f32::from_bits(0x7f80_0001)]), Cell::any_nan(32));
    assert_eq!(strict(Rule::Negate, SPECIALS, &[0.0]), Cell::float(-0.0));
    assert!(allows(strict(Rule::Negate, plain, &[0.0]), 0.0));
    assert_eq!(strict(Rule::Add, EXACT, &[1e-40, 0.0]), Cell::float(1e-40));
    let flushed = strict(Rule::Add, Format { flushes_denormals: true, ..SPECIALS }, &[1e-40, 0.0]);
    assert!(allows(flushed, 0.0) && !allows(flushed, 1e-40));
}

#[test]
fn decisions_are_known_where_the_whole_range_agrees() {
    let (plain, range) = (Format::plain(32), Cell::covering(32, 2.25, 2.75));
    let less = |y| run(Rule::Compare(scalar::core(spirv::Op::FOrdLessThan).unwrap()), plain, false, &[range, y]);
    assert_eq!([3.0, 2.25, 2.5].map(Cell::float).map(less), [Cell::known(1), Cell::known(0), Cell::UNSPECIFIED]);
    let whole = |x| run(Rule::ToInteger(scalar::core(spirv::Op::ConvertFToS).unwrap(), 0.0), plain, false, &[x]);
    assert_eq!([range, Cell::covering(32, 2.5, 3.0)].map(whole), [Cell::known(2), Cell::UNSPECIFIED]);
    let least = Rule::Monotonic(scalar::glsl(Glsl::FMin).unwrap());
    assert_eq!(run(least, plain, false, &[range, Cell::float(2.0)]), Cell::float(2.0));
    let either = run(Rule::Select, plain, false, &[Cell::UNSPECIFIED, range, Cell::float(4.0)]);
    assert_eq!(either.bounds(32), Some([2.25, 4.0]));
}

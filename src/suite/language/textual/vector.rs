//! The instructions on four 32-bit floats, most of which TGSI inherited from ARB programs.

use super::float::{OPEN, SINGLE, Vector};
use shadewright_spirv::machine::Cell;
use std::array::from_fn;

const ONE: Cell = Cell::float(1.0);

/// The numbers in some cells, or `None` if one is open.
fn numbers<const N: usize>(cells: [Cell; N]) -> Option<[f64; N]> {
    let values = cells.map(|cell| SINGLE.value(cell));
    values.iter().all(Option::is_some).then(|| values.map(Option::unwrap_or_default))
}

fn with<const N: usize>(cells: [Cell; N], result: impl FnOnce([f64; N]) -> Cell) -> Cell {
    numbers(cells).map_or(OPEN, result)
}

/// `None` if there is no such instruction. Sources that it lacks are zeros.
pub fn compute(name: &str, [a, b, c]: [Vector; 3]) -> Option<Vector> {
    let of_x = |function: fn(f64) -> Cell| with([a[0]], |[x]| function(x));
    let crossed = |i: usize, j: usize| with([a[i], b[j], a[j], b[i]], |[p, q, r, s]| SINGLE.sum(&[p * q, -r * s]));
    Some(match name {
        "MOV" => a,
        "CMP" => from_fn(|n| with([a[n]], |[test]| if test < 0.0 { b[n] } else { c[n] })),
        "DP2" => [dot(&a[..2], &b[..2]); 4],
        "DP3" => [dot(&a[..3], &b[..3]); 4],
        "DP4" => [dot(&a, &b); 4],
        "DPH" => [dot(&[a[0], a[1], a[2], ONE], &b); 4],
        "XPD" => [crossed(1, 2), crossed(2, 0), crossed(0, 1), ONE],
        "DST" => [ONE, with([a[1], b[1]], |[p, q]| SINGLE.rounded(p * q)), a[2], b[3]],
        "LIT" => lighting(a),
        "RCP" | "RSQ" | "SQRT" => [with([a[0]], |[x]| SINGLE.channel(name, [x; 3]).unwrap_or(OPEN)); 4],
        "EX2" => [of_x(exponential); 4],
        "LG2" => [of_x(logarithm); 4],
        "POW" => [with([a[0], b[0]], |[base, exponent]| power(base, exponent)); 4],
        "SIN" => [of_x(sine); 4],
        "COS" => [of_x(cosine); 4],
        "SCS" => [of_x(cosine), of_x(sine), Cell::float(0.0), ONE],
        "EXP" => [of_x(|x| exponential(x.floor())), of_x(|x| SINGLE.about(x - x.floor())), of_x(exponential), ONE],
        "LOG" => [of_x(exponent_of), of_x(significand_of), of_x(|x| logarithm(x.abs())), ONE],
        _ => {
            SINGLE.channel(name, [0.0; 3])?;
            from_fn(|n| with([a[n], b[n], c[n]], |values| SINGLE.channel(name, values).unwrap_or(OPEN)))
        }
    })
}

pub fn dot(a: &[Cell], b: &[Cell]) -> Cell {
    let products: Option<Vec<_>> = a.iter().zip(b).map(|(&a, &b)| numbers([a, b]).map(|[a, b]| a * b)).collect();
    products.map_or(OPEN, |products| SINGLE.sum(&products))
}

fn exponential(x: f64) -> Cell {
    SINGLE.about(x.exp2())
}

fn logarithm(x: f64) -> Cell {
    SINGLE.about(x.log2())
}

fn sine(x: f64) -> Cell {
    SINGLE.near(x.sin(), 1.0, 4.0)
}

fn cosine(x: f64) -> Cell {
    SINGLE.near(x.cos(), 1.0, 4.0)
}

/// It may be computed through the logarithm, whose error grows with the result's exponent.
fn power(base: f64, exponent: f64) -> Cell {
    if base == 0.0 && exponent > 0.0 {
        return SINGLE.of_any_zero(0.0);
    }
    let (result, scaled) = (base.powf(exponent), exponent * base.log2());
    if scaled.is_finite() { SINGLE.near(result, result, 4.0 + 2.0 * scaled.abs()) } else { OPEN }
}

/// `None` where a rounded logarithm could fall on the other side of a whole number.
fn floor_of_logarithm(x: f64) -> Option<f64> {
    let exact = x.abs().log2();
    let is_clear = exact.fract() == 0.0 || (exact - exact.round()).abs() > 1e-4;
    ((x as f32).is_normal() && exact < 126.0 && is_clear).then(|| exact.floor())
}

fn exponent_of(x: f64) -> Cell {
    floor_of_logarithm(x).map_or(OPEN, |exponent| SINGLE.of_any_zero(exponent))
}

fn significand_of(x: f64) -> Cell {
    floor_of_logarithm(x).map_or(OPEN, |exponent| SINGLE.about(x.abs() / exponent.exp2()))
}

fn lighting([diffuse, specular, _, shininess]: Vector) -> Vector {
    let lit = with([diffuse], |[x]| if x.is_nan() { OPEN } else { SINGLE.of_any_zero(x.max(0.0)) });
    let highlight = with([diffuse, specular, shininess], |[x, y, w]| match w {
        _ if x.is_nan() || y.is_nan() || w.is_nan() => OPEN,
        _ if x <= 0.0 => SINGLE.of_any_zero(0.0),
        0.0 if y.is_finite() => SINGLE.about(1.0),
        // The exponent is clamped to 128 less some small amount.
        _ if w.abs() > 127.0 => {
            power(y.max(0.0), 127.9_f64.copysign(w)).union(power(y.max(0.0), w.clamp(-128.0, 128.0)), 32)
        }
        _ => power(y.max(0.0), w),
    });
    [ONE, lit, highlight, ONE]
}

//! Redirects reads of inputs to variables that are declared as the other end has them, or to constants.

use crate::ir::{Arena, Builder, Op, Place, Program, Scalar, Shape, Slot, Type, Value, Values, Var, Variables};
use crate::passes::outputs::make_private;
use crate::passes::rewrite::{Action, rewrite_program};
use crate::passes::usage::starts;

/// Where one scalar of an input comes from.
#[derive(Clone, Copy)]
pub enum Source {
    Constant(u64),
    /// The bits of a scalar of another input, after a conversion to `f32` if there is one.
    Input {
        var: Var,
        scalar: u32,
        conversion: Option<Op>,
    },
}

impl Source {
    /// (0, 0, 0, 1), for an input that nothing feeds. A 64-bit scalar takes two components, and counts once.
    pub fn default_for(shape: &Shape, first: Slot, scalar: u32) -> Self {
        let is_w = first.component / shape.components_per_scalar() + scalar % shape.lanes == 3;
        let one = if shape.scalar.is_float() { shape.scalar.float_bits(1.0) } else { 1 };
        Self::Constant(if is_w { one } else { 0 })
    }
}

/// Retires each input, whose scalars now come from the sources.
pub fn redirect_inputs(program: &mut Program, redirected: Vec<(Var, Vec<Source>)>) {
    let mut sources_of = Arena::filled(program.variables.len(), Vec::new());
    for (var, sources) in redirected {
        make_private(program, var);
        sources_of[var] = sources;
    }
    rewrite_program(program, |b, variables, value| {
        let Some(place) = b.func.place(value).filter(|place| !sources_of[place.access.var].is_empty()) else {
            return Action::Keep;
        };
        let (sources, lanes) = (&sources_of[place.access.var], b.ty(value).lanes());
        let one_lane = |lane| {
            // A dynamic index chooses among all that it can name.
            let mut result = None;
            for (index, start) in starts(place.access, lanes, sources.len() as u32).enumerate().rev() {
                let candidate = read(b, variables, value, sources[(start + lane) as usize]);
                result = Some(result.map_or(candidate, |later| {
                    let is_chosen = b.op_const(Op::IEq, place.index, index as u64);
                    b.select(is_chosen, candidate, later)
                }));
            }
            result.expect("an access has a place")
        };
        let lanes: Values = (0..lanes).map(one_lane).collect();
        Action::Replace(b.construct(&lanes))
    });
}

/// Does to `source` what `original` did to one scalar of the retired input.
fn read(b: &mut Builder, variables: &Variables, original: Value, source: Source) -> Value {
    let (op, ty) = (b.func.op(original), b.ty(original).element());
    let (var, scalar, conversion) = match source {
        Source::Constant(bits) => return b.constant(ty, bits),
        Source::Input { var, scalar, conversion } => (var, scalar, conversion),
    };
    let element = b.func.place(original).and_then(|place| place.element);
    let place = Place { element, ..b.fixed_place(var, scalar) };
    let declared = Type::of(variables[var].kind.scalar().expect("an input"));
    let value = if op != Op::Load && declared == ty {
        let position = b.func.args(original).get(1).copied();
        b.access(op, ty, place, position.as_slice())
    } else {
        // Integers are flat, so they are the same all over the pixel.
        b.load(declared, place)
    };
    let converted = conversion.map_or(value, |conversion| b.convert(conversion, Scalar::F32, value));
    b.bitcast(ty, converted)
}

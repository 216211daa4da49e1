//! Inputs and outputs as unsigned words, in the same components of the same locations.
//!
//! The declarations follow from the shape alone, so both ends of a varying agree.

use super::is_split;
use crate::ir::{
    Access, Attribute, Builder, Capture, Op, Place, Program, Role, Scalar, Shape, Slot, Type, Value, Var, VariableKind,
    Variables,
};
use crate::passes::rewrite::{Action, rewrite_program};
use crate::passes::usage::starts;
use crate::target::Profile;
use rustc_hash::FxHashMap;

/// Three lanes fill a location and a half, and the other half may be another variable's. No array has that layout, so
/// each location gets a variable of its own.
fn is_scattered(shape: &Shape) -> bool {
    shape.lanes == 3
}

/// Leaves only fixed places in the attributes that will be scattered. It branches, so it comes before the structurizer.
pub fn fix_indices(program: &mut Program, profile: &Profile) {
    rewrite_program(program, |b, variables, value| {
        let Some(place) = b.func.place(value).filter(|place| place.access.stride != 0) else { return Action::Keep };
        let shape = match variables[place.access.var].kind.attribute() {
            Some(Attribute { shape, .. }) if is_split(profile, shape.vector()) && is_scattered(shape) => shape,
            _ => return Action::Keep,
        };
        let ty = b.func.accessed_type(value);
        let data = (b.func.op(value) == Op::Store).then(|| b.func.args(value)[1]);
        let mut loaded = b.constant(ty, 0);
        for (index, start) in starts(place.access, ty.lanes(), shape.scalars()).enumerate() {
            let fixed = Place { element: place.element, ..b.fixed_place(place.access.var, start) };
            let is_chosen = b.op_const(Op::IEq, place.index, index as u64);
            let access = |b: &mut Builder| match data {
                Some(data) => {
                    b.store(fixed, data);
                    None
                }
                None => Some((b.load(ty, fixed), loaded)),
            };
            loaded = b.if_then(is_chosen, access).unwrap_or(loaded);
        }
        if data.is_some() { Action::Remove } else { Action::Replace(loaded) }
    });
}

/// For each scattered attribute, the variable of each of its locations. The others are their own one piece.
pub struct Pieces(FxHashMap<Var, Vec<Var>>);

impl Pieces {
    pub fn declare(variables: &mut Variables, profile: &Profile) -> Self {
        let mut scattered = FxHashMap::default();
        for var in variables.handles() {
            let (whole, kind): (_, fn(Attribute) -> VariableKind) = match &variables[var].kind {
                VariableKind::Input(input) => (input.clone(), VariableKind::Input),
                VariableKind::Output(output) => (output.clone(), VariableKind::Output),
                _ => continue,
            };
            if !is_split(profile, whole.shape.vector()) {
                continue;
            }
            let mut pieces = pieces_of(&whole).into_iter().map(kind);
            variables[var].kind = pieces.next().expect("an attribute has a location");
            if is_scattered(&whole.shape) {
                scattered.insert(var, [var].into_iter().chain(pieces.map(|it| variables.declare(it))).collect());
            }
        }
        Self(scattered)
    }

    /// Where word `word` of an access to the former attribute is.
    pub fn place_of(&self, place: Place, word: u32) -> Place {
        let Access { var, stride, offset } = place.access;
        let word = 2 * offset + word;
        let access = match self.0.get(&var) {
            Some(pieces) => Access::fixed(pieces[(word / 6 * 2 + word % 6 / 4) as usize], word % 6 % 4),
            None => Access { var, stride: stride.saturating_mul(2), offset: word },
        };
        Place { access, ..place }
    }

    pub fn load(&self, b: &mut Builder, place: Place, word: u32) -> Value {
        b.load(Type::I32, self.place_of(place, word))
    }
}

fn pieces_of(whole: &Attribute) -> Vec<Attribute> {
    let words = |lanes| Shape::of(Type::new(Scalar::I32, lanes));
    let (shape, model) = (&whole.shape, Attribute { member: None, ..whole.clone() });
    match (whole.role, shape.lanes) {
        (Role::Generic(first), 3) => {
            let piece = |nth: u32| Attribute {
                role: Role::Generic(Slot { location: first.location + nth, component: 0 }),
                shape: words(4 - nth % 2 * 2),
                capture: whole.capture.map(|it| Capture { offset: it.offset + nth / 2 * 24 + nth % 2 * 16, ..it }),
                ..model.clone()
            };
            (0..shape.locations()).map(piece).collect()
        }
        (_, 4) => vec![Attribute { shape: Shape { dims: [shape.locations()][..].into(), ..words(4) }, ..model }],
        (_, lanes) => vec![Attribute { shape: Shape { dims: shape.dims.clone(), ..words(2 * lanes) }, ..model }],
    }
}

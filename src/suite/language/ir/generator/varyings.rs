//! Generic inputs and outputs: their shapes and slots, and the ways in which a consumer may declare a producer's.

use super::host::Host;
use shadewright_recompiler::ir::{Attribute, Interpolation, Role, Sampling, Scalar, Shape, Slot, Stage, Type};
use shadewright_recompiler::target::Feature;
use shadewright_spirv::dice::Dice;
use smallvec::smallvec;

pub(super) fn slot(attribute: &Attribute) -> Option<Slot> {
    match attribute.role {
        Role::Generic(slot) => Some(slot),
        Role::BuiltIn(_) => None,
    }
}

/// Hands out locations in rising order.
pub(super) struct Locations {
    pub next: u32,
    /// Fragment outputs have no matrices, no 64-bit types and few locations.
    pub colours: bool,
}

impl Locations {
    /// One variable, or two that share a location.
    pub fn allocate(&mut self, dice: &mut Dice, host: Host) -> Vec<Attribute> {
        let shape = self.shape(dice, host);
        let (location, size) = (self.take(dice, shape.locations()), shape.components_per_scalar());
        let spare = (4 / size).saturating_sub(shape.lanes);
        let before = if !shape.matrix && dice.chance(30) { dice.below(spare + 1) } else { 0 };
        let at = |scalar: u32| Role::Generic(Slot { location, component: scalar * size });
        let mut attributes = vec![Attribute::new(at(before), shape.clone())];
        if shape.dims.is_empty() && spare > before && dice.chance(30) {
            let lanes = dice.range(1..=spare - before);
            attributes.push(Attribute::new(at(before + shape.lanes), Shape { lanes, ..shape }));
        }
        attributes
    }

    /// One variable with a location to itself.
    pub fn plain(&mut self, dice: &mut Dice, ty: Type) -> Attribute {
        Attribute::new(Role::Generic(Slot { location: self.take(dice, 1), component: 0 }), Shape::of(ty))
    }

    fn take(&mut self, dice: &mut Dice, count: u32) -> u32 {
        let location = self.next + if self.colours { 0 } else { dice.pick(&[0, 0, 0, 1, 2]) };
        self.next = location + count;
        location
    }

    fn shape(&self, dice: &mut Dice, host: Host) -> Shape {
        use Scalar::{F16, F32, F64, I16, I32, I64};
        let passes = |scalar: Scalar| host.passes(scalar) && !(self.colours && scalar.bits() == 64);
        let scalar =
            Some(dice.pick(&[F32, F32, F32, F32, I32, I32, F16, F16, I16, F64, I64])).filter(|&scalar| passes(scalar));
        let scalar = scalar.unwrap_or(F32);
        let lanes = if self.colours && dice.chance(50) { 4 } else { dice.range(1..=4) };
        let mut shape = Shape { signed: scalar.is_int() && dice.chance(50), ..Shape::of(Type::new(scalar, lanes)) };
        let has_matrices = scalar.is_float() && lanes > 1 && !self.colours;
        match dice.below(20) {
            0..3 => shape.dims = smallvec![dice.range(1..=if self.colours { 2 } else { 3 })],
            3..6 if has_matrices => (shape.dims, shape.matrix) = (smallvec![dice.pick(&[2, 2, 3, 4])], true),
            6 if lanes <= 2 && !self.colours => (shape.dims, shape.matrix) = (smallvec![2, 2], has_matrices),
            _ => {}
        }
        shape
    }
}

/// How a consumer declares the outputs that start at one location: as they are, not at all, or in another shape or type.
pub(super) fn consume(dice: &mut Dice, host: Host, stage: Stage, outputs: &[&Attribute]) -> Vec<Attribute> {
    let first = outputs[0];
    let mut inputs: Vec<Attribute> = match (dice.below(20), slot(first)) {
        (0..2, _) => Vec::new(),
        (2..8, Some(slot)) => vec![recut(dice, slot, &first.shape)],
        _ => outputs.iter().map(|output| Attribute::new(output.role, output.shape.clone())).collect(),
    };
    let (scalar, signed, flatten) =
        (dice.chance(20).then(|| other_kind(first.shape.scalar)), dice.chance(50), dice.chance(20));
    for shape in inputs.iter_mut().map(|input| &mut input.shape) {
        if let Some(scalar) = scalar.filter(|&scalar| host.passes(scalar)) {
            (shape.scalar, shape.signed, shape.matrix) = (scalar, signed && scalar.is_int(), false);
        }
        if flatten && !shape.dims.is_empty() {
            (shape.dims, shape.matrix) = (smallvec![shape.vectors()], false);
        }
    }
    qualify(dice, host, stage, first, &mut inputs);
    inputs
}

/// Any run of components of one of a variable's locations, be it more or less than the variable has there.
fn recut(dice: &mut Dice, first: Slot, shape: &Shape) -> Attribute {
    let size = shape.components_per_scalar();
    let start = if dice.chance(60) { 0 } else { dice.below(4 / size) };
    let lanes = if dice.chance(50) { 4 / size - start } else { dice.range(1..=4 / size - start) };
    let slot = Slot { location: first.location + dice.below(shape.locations()), component: start * size };
    Attribute::new(Role::Generic(slot), Shape { signed: shape.signed, ..Shape::of(Type::new(shape.scalar, lanes)) })
}

fn other_kind(scalar: Scalar) -> Scalar {
    match scalar {
        Scalar::I16 => Scalar::F16,
        Scalar::I32 => Scalar::F32,
        Scalar::I64 => Scalar::F64,
        float => float.as_int(),
    }
}

/// Gives the same qualifiers to all the inputs that take `source`, as Vulkan demands within a location.
pub(super) fn qualify(dice: &mut Dice, host: Host, stage: Stage, source: &Attribute, inputs: &mut [Attribute]) {
    let interpolates = |shape: &Shape| matches!(shape.scalar, Scalar::F16 | Scalar::F32);
    let barycentric = host.has(Feature::FragmentBarycentric) && dice.chance(10);
    let interpolation =
        dice.pick(&[Interpolation::Smooth, Interpolation::Smooth, Interpolation::NoPerspective, Interpolation::Flat]);
    let allowed = |sampling: &Sampling| *sampling != Sampling::Sample || host.has(Feature::SampleRateShading);
    let sampling = dice.maybe(60, Sampling::ALL).filter(allowed).unwrap_or_default();
    for input in inputs {
        input.patch = source.patch;
        if stage != Stage::Fragment {
            input.per_vertex = !source.patch;
        } else if !interpolates(&input.shape) || !interpolates(&source.shape) {
            input.interpolation = Interpolation::Flat;
        } else if barycentric {
            input.per_vertex = true;
        } else {
            (input.interpolation, input.sampling) = (interpolation, sampling);
        }
    }
}

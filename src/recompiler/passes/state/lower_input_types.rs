//! `generic_input_types`: declares vertex attributes with the types of the host's formats.

use super::Specialised;
use super::inputs::{Source, redirect_inputs};
use crate::Error;
use crate::ir::{Attribute, Op, Role, Scalar, Shape, Slot, Stage, Type, Var, VariableKind};
use crate::target::{AttributeType, RuntimeInfo};

pub fn lower_input_types(s: &mut Specialised, runtime: &RuntimeInfo) -> Result<bool, Error> {
    if s.program.stage != Stage::Vertex || runtime.generic_input_types.is_empty() {
        return Ok(false);
    }
    let type_at = |location: u32| runtime.generic_input_types.get(location as usize).copied();
    let mut changing = Vec::new();
    for (var, input) in s.program.variables.inputs().filter(|&(var, _)| s.usage.var(var).read) {
        let Role::Generic(first) = input.role else { continue };
        let mut locations = first.location..first.location + input.shape.locations();
        if locations.any(|location| type_at(location).is_some_and(|host| host != declared_type(&input.shape))) {
            changing.push((var, first, input.shape.clone()));
        }
    }
    let mut redirected = Vec::new();
    for (var, first, shape) in changing {
        redirected.push((var, sources(s, var, first, &shape, type_at)?));
    }
    let changed = !redirected.is_empty();
    if changed {
        s.edit(|program| redirect_inputs(program, redirected));
    }
    Ok(changed)
}

fn declared_type(shape: &Shape) -> AttributeType {
    match (shape.scalar.is_float(), shape.signed) {
        (true, _) => AttributeType::Float,
        (false, true) => AttributeType::SignedInt,
        (false, false) => AttributeType::UnsignedInt,
    }
}

/// Declares a variable for each vector of the input that is enabled. The first location of a vector decides.
fn sources(
    s: &mut Specialised,
    original: Var,
    first: Slot,
    shape: &Shape,
    type_at: impl Fn(u32) -> Option<AttributeType>,
) -> Result<Vec<Source>, Error> {
    let mut sources = Vec::new();
    for start in (0..shape.scalars()).step_by(shape.lanes as usize) {
        let slot = shape.slot_of(first, start);
        let host = type_at(slot.location).unwrap_or(declared_type(shape));
        let defaults = (0..shape.lanes).map(|lane| Source::default_for(shape, first, lane));
        let (is_float, signed, conversion) = match host {
            AttributeType::Float => (true, false, None),
            AttributeType::SignedInt => (false, true, None),
            AttributeType::UnsignedInt => (false, false, None),
            AttributeType::SignedScaled => (false, true, Some(Op::SToF)),
            AttributeType::UnsignedScaled => (false, false, Some(Op::UToF)),
            AttributeType::Disabled => {
                sources.extend(defaults);
                continue;
            }
        };
        let scalar = match (shape.scalar.bits(), is_float) {
            (32, true) => Scalar::F32,
            (32, false) => Scalar::I32,
            _ if is_float == shape.scalar.is_float() && conversion.is_none() => shape.scalar,
            // The format of a location that nothing reads does not matter.
            _ if s.usage.var(original).scalars_read.run(start, shape.lanes) == 0 => {
                sources.extend(defaults);
                continue;
            }
            _ => {
                let reason = format!("location {} is declared as {}, not `{host}`", slot.location, shape.scalar);
                return Err(s.error("generic_input_types", reason));
            }
        };
        let input = Attribute::new(Role::Generic(slot), Shape { signed, ..Shape::of(Type::new(scalar, shape.lanes)) });
        let var: Var = s.program.to_mut().variables.declare(VariableKind::Input(input));
        sources.extend((0..shape.lanes).map(|scalar| Source::Input { var, scalar, conversion }));
    }
    Ok(sources)
}

//! `colour_types` and `dual_source_blend`: declares a fragment shader's colours as the targets and the blender take them.

use super::Specialised;
use crate::ir::{Attribute, Role, Scalar, Shape, Slot, Stage, Type, Var, VariableKind};
use crate::passes::outputs::{before_each_exit, make_private};
use crate::passes::usage::Scalars;
use crate::target::{ColourType, RuntimeInfo};
use crate::{Diagnostic, Error};

/// A colour output that does not stay as it is.
struct Change {
    var: Var,
    declared: Attribute,
    written: Scalars,
    /// What each of its vectors becomes. `None` is for one that no target takes.
    vectors: Vec<Option<Attribute>>,
}

pub fn lower_colours(s: &mut Specialised, runtime: &RuntimeInfo) -> Result<bool, Error> {
    if s.program.stage != Stage::Fragment {
        return Ok(false);
    }
    let has_second_source = s.program.variables.outputs().any(|(_, output)| output.blend_index != 0);
    let pairs_sources = runtime.dual_source_blend && !has_second_source;
    let (mut changes, mut has_lost_colour) = (Vec::new(), false);
    for (var, output) in s.program.variables.outputs() {
        let Role::Generic(first) = output.role else { continue };
        let (shape, written) = (&output.shape, s.usage.var(var).scalars_written);
        let (mut vectors, mut differs) = (Vec::new(), false);
        for start in (0..shape.scalars()).step_by(shape.lanes as usize) {
            let own = Attribute {
                role: Role::Generic(shape.slot_of(first, start)),
                shape: Shape { signed: shape.signed, ..Shape::of(shape.vector()) },
                member: None,
                ..output.clone()
            };
            let is_written = written.run(start, shape.lanes) != 0;
            let placed = if pairs_sources { as_source(own.clone()) } else { Some(own.clone()) };
            let typed = placed.map(|vector| with_target_type(vector, is_written, runtime)).transpose();
            let vector = typed.map_err(|reason| s.error("colour_types", reason))?;
            has_lost_colour |= vector.is_none() && is_written;
            differs |= vector.as_ref() != Some(&own);
            vectors.push(vector);
        }
        if differs {
            changes.push(Change { var, declared: output.clone(), written, vectors });
        }
    }
    if has_lost_colour {
        s.diagnostics.push(Diagnostic::ColoursDropped);
    }
    let changed = !changes.is_empty();
    changes.into_iter().for_each(|change| apply(s, change));
    Ok(changed)
}

/// Colour 1 is the second source of target 0. Vulkan promises no further target beside those.
fn as_source(vector: Attribute) -> Option<Attribute> {
    match vector.role {
        Role::Generic(Slot { location: 0, .. }) => Some(vector),
        Role::Generic(slot @ Slot { location: 1, .. }) => {
            Some(Attribute { role: Role::Generic(Slot { location: 0, ..slot }), blend_index: 1, ..vector })
        }
        _ => None,
    }
}

fn with_target_type(mut vector: Attribute, is_written: bool, runtime: &RuntimeInfo) -> Result<Attribute, String> {
    let Role::Generic(Slot { location, .. }) = vector.role else { return Ok(vector) };
    let Some(&target) = runtime.colour_types.get(location as usize) else { return Ok(vector) };
    let (shape, is_float) = (&mut vector.shape, target == ColourType::Float);
    if shape.scalar.is_float() != is_float {
        match shape.scalar.bits() {
            32 => shape.scalar = if is_float { Scalar::F32 } else { Scalar::I32 },
            _ if is_written => return Err(format!("target {location} is written as {}, not `{target}`", shape.scalar)),
            _ => return Ok(vector),
        }
        // Bits of another type have no precision to spare.
        vector.relaxed = false;
    }
    shape.signed = target == ColourType::SignedInt;
    Ok(vector)
}

fn apply(s: &mut Specialised, Change { var, declared, written, vectors }: Change) {
    let shape = &declared.shape;
    if let [Some(only)] = &vectors[..]
        && only.shape.scalar == shape.scalar
        && shape.dims.is_empty()
    {
        s.program.to_mut().variables[var].kind = VariableKind::Output(only.clone());
        return;
    }
    s.edit(|program| {
        make_private(program, var);
        let mut copies = Vec::new();
        for (start, vector) in (0..).step_by(shape.lanes as usize).zip(vectors) {
            let Some(vector) = vector else { continue };
            let ty = Type::of(vector.shape.scalar);
            let output = program.variables.declare(VariableKind::Output(vector));
            let lanes = (0..shape.lanes).filter(|lane| written.has(start + lane));
            copies.extend(lanes.map(|lane| (start + lane, ty, output, lane)));
        }
        before_each_exit(program, |b| {
            for &(scalar, ty, output, lane) in &copies {
                let value = b.load_at(Type::of(shape.scalar), var, scalar);
                let bits = b.bitcast(ty, value);
                b.store_at(output, lane, bits);
            }
        });
    });
}

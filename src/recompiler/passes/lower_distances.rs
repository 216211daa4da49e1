//! Clip and cull distances: the host's limit, and the zeros that unwritten ones have.

use super::Usage;
use super::rewrite::prepend;
use crate::Error;
use crate::ir::{BuiltIn, Function, Place, Program, Role, Stage, Type, VariableKind};
use crate::target::Profile;

/// `may_be_accessed` is false if no instruction names a distance, as none does in most blocks of built-ins.
pub fn lower_distances(program: &mut Program, profile: &Profile, may_be_accessed: bool) -> Result<bool, Error> {
    let is_distance = |role| matches!(role, Role::BuiltIn(BuiltIn::ClipDistance | BuiltIn::CullDistance));
    let attributes = program.variables.iter().filter_map(|(var, variable)| Some((var, variable.kind.attribute()?)));
    let distances: Vec<_> =
        attributes.filter(|(_, attribute)| is_distance(attribute.role)).map(|(var, _)| var).collect();
    if distances.is_empty() {
        return Ok(false);
    }
    let (usage, mut changed) = (if may_be_accessed { Usage::of(program) } else { Usage::default() }, false);
    for var in distances {
        let (used, kind) = (usage.var(var), &mut program.variables[var].kind);
        let is_output = matches!(kind, VariableKind::Output(_));
        let (VariableKind::Input(attribute) | VariableKind::Output(attribute)) = kind else { continue };
        let length = &mut attribute.shape.dims[0];
        if attribute.role == Role::BuiltIn(BuiltIn::ClipDistance) {
            let touched = used.scalars_read.iter().chain(used.scalars_written.iter()).max().map_or(0, |last| last + 1);
            let needed = if attribute.capture.is_some() { *length } else { touched };
            if needed > profile.max_clip_distances {
                return Err(Error::TooManyClipDistances { used: needed, limit: profile.max_clip_distances });
            }
            changed |= *length > profile.max_clip_distances.max(1);
            *length = profile.max_clip_distances.clamp(1, *length);
        }
        if is_output && used.named {
            let length = *length;
            changed = true;
            let own_vertex = (program.stage == Stage::TessControl)
                .then(|| program.variables.builtin_input(BuiltIn::InvocationId, Stage::TessControl));
            prepend(program.main_mut(), Function::ENTRY, |b| {
                let (element, zero) = (own_vertex.map(|id| b.load_at(Type::I32, id, 0)), b.float(Type::F32, 0.0));
                for scalar in 0..length {
                    let place = Place { element, ..b.fixed_place(var, scalar) };
                    b.store(place, zero);
                }
            });
        }
    }
    Ok(changed)
}

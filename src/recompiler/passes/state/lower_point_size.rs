//! `fixed_state_point_size` and `rasterizes_points`, and the stages that may not have a point size at all.

use super::Specialised;
use crate::ir::{BuiltIn, Function, Op, Stage, Type, Value, Var};
use crate::passes::lower_persistent_outputs::keep_across_emits;
use crate::passes::outputs::make_private;
use crate::passes::rewrite::{Action, prepend, rewrite_program};
use crate::target::{Feature, Profile, RuntimeInfo};
use crate::{Diagnostic, Error};
use spirv::Capability;

/// The size that state starts each vertex at.
#[inline]
pub fn first_point_size(profile: &Profile, runtime: &RuntimeInfo) -> Option<f32> {
    let demanded = (runtime.rasterizes_points && !profile.has(Feature::Maintenance5)).then_some(1.0);
    runtime.fixed_state_point_size.map(|size| size.0).or(demanded)
}

pub fn lower_point_size(s: &mut Specialised, profile: &Profile, runtime: &RuntimeInfo) -> Result<bool, Error> {
    let stage = s.program.stage;
    let first_value = first_point_size(profile, runtime).filter(|_| stage.feeds_rasterizer());
    if let Some(size) = first_value.filter(|&size| !size.is_finite() || size <= 0.0) {
        return Err(
            s.error("fixed_state_point_size", format!("it is {size}, and Vulkan takes only finite sizes above 0"))
        );
    }
    let is_allowed = stage == Stage::Vertex || profile.has(Feature::TessGeometryPointSize);
    if first_value.is_none() && is_allowed && stage != Stage::Geometry {
        return Ok(false);
    }
    let own = s.program.variables.find_output(BuiltIn::PointSize).filter(|&var| s.usage.var(var).named);
    if first_value.is_none() && own.is_none() {
        return Ok(false);
    }
    if !is_allowed {
        check_droppable(s, runtime, own)?;
        s.diagnostics.push(Diagnostic::PointSizeDropped);
    }
    s.edit(|program| {
        let var = program.variables.builtin_output(BuiltIn::PointSize, stage);
        if let Some(size) = first_value {
            prepend(program.main_mut(), Function::ENTRY, |b| {
                let size = b.constant(Type::F32, size.to_bits().into());
                b.store_at(var, 0, size);
            });
        }
        if is_allowed {
            keep_across_emits(program, &[var]);
            return;
        }
        make_private(program, var);
        if stage == Stage::TessControl {
            rewrite_program(program, |b, _, value| remove_store_to(b.func, var, value));
        }
    });
    Ok(true)
}

/// A private copy can stand in for the output, unless other invocations or transform feedback read it.
fn check_droppable(s: &Specialised, runtime: &RuntimeInfo, own: Option<Var>) -> Result<(), Error> {
    let stage = s.program.stage;
    let is_needed = match &runtime.xfb_varyings[..] {
        _ if stage == Stage::TessControl => own.is_some_and(|var| s.usage.var(var).read),
        [] => own.and_then(|var| s.program.variables[var].kind.attribute()?.capture).is_some(),
        runs => runs.iter().any(|run| run.builtin == Some(BuiltIn::PointSize)),
    };
    let capability =
        if stage == Stage::Geometry { Capability::GeometryPointSize } else { Capability::TessellationPointSize };
    if is_needed {
        Err(Error::MissingCapability { capability, feature: Feature::TessGeometryPointSize })
    } else {
        Ok(())
    }
}

fn remove_store_to(func: &Function, var: Var, value: Value) -> Action {
    if func.op(value) == Op::Store && func.inst(value).access().var == var { Action::Remove } else { Action::Keep }
}

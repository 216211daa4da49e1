//! The viewport index on a host with one viewport, and the viewport mask on a host without masks.

use super::Specialised;
use super::inputs::{Source, redirect_inputs};
use crate::Diagnostic;
use crate::ir::{BuiltIn, VariableKind};
use crate::passes::outputs::make_private;
use crate::target::{Feature, Profile, RuntimeInfo};

pub fn has_viewport_masks(profile: &Profile) -> bool {
    profile.has(Feature::MultiViewport) && profile.has(Feature::ViewportMask)
}

pub fn lower_viewports(s: &mut Specialised, profile: &Profile, runtime: &RuntimeInfo) -> bool {
    let mut changed = false;
    if !profile.has(Feature::MultiViewport) {
        changed |= read_first_viewport(s);
        if drop_output(s, runtime, BuiltIn::ViewportIndex) {
            s.diagnostics.push(Diagnostic::ViewportIndexDropped);
            changed = true;
        }
    }
    if !has_viewport_masks(profile) && (drop_output(s, runtime, BuiltIn::ViewportMask) | make_layer_absolute(s)) {
        s.diagnostics.push(Diagnostic::ViewportMaskDropped);
        changed = true;
    }
    changed
}

fn read_first_viewport(s: &mut Specialised) -> bool {
    let input = s.program.variables.find_input(BuiltIn::ViewportIndex);
    let Some(var) = input.filter(|&var| s.usage.var(var).read) else { return false };
    s.edit(|program| redirect_inputs(program, vec![(var, vec![Source::Constant(0)])]));
    true
}

/// The program can still read back what it stored. A captured output stays, for the emitter to refuse.
fn drop_output(s: &mut Specialised, runtime: &RuntimeInfo, builtin: BuiltIn) -> bool {
    let Some(var) = s.program.variables.find_output(builtin).filter(|&var| s.usage.var(var).named) else {
        return false;
    };
    let is_captured = match &runtime.xfb_varyings[..] {
        [] => s.program.variables[var].kind.attribute().is_some_and(|output| output.capture.is_some()),
        runs => runs.iter().any(|run| run.builtin == Some(builtin)),
    };
    if !is_captured {
        s.edit(|program| make_private(program, var));
    }
    !is_captured
}

/// A layer that is relative to the viewport comes with the masks' extension.
fn make_layer_absolute(s: &mut Specialised) -> bool {
    let relative = s.program.variables.outputs().find(|(_, output)| output.viewport_relative);
    let Some((var, _)) = relative else { return false };
    if let VariableKind::Output(layer) = &mut s.program.to_mut().variables[var].kind {
        layer.viewport_relative = false;
    }
    true
}

//! The built-ins whose needs depend on the stage, or on whether they are accessed.

use super::{Needs, Strength};
use shadewright_spirv::module::Port;
use shadewright_spirv::module::{Analysis, Entry};
use spirv::{BuiltIn, Capability, ExecutionModel};

pub(super) fn gather<'a>(analysis: &Analysis<'a>, needs: &mut Needs<'a>) {
    for entry in &analysis.entries {
        for port in &entry.ports {
            layer_and_viewport(entry.model, port, needs);
            if port.member.is_some() {
                block_member(entry, port, needs);
            }
        }
    }
    standalone_variables(analysis, needs);
    stray_accesses(analysis, needs);
}

/// The capability that glslang's rule concerns, and the words for an instruction that comes under it.
fn on_use(builtin: Option<BuiltIn>, model: ExecutionModel) -> Option<(Capability, &'static str)> {
    use ExecutionModel::{Geometry, TessellationControl, TessellationEvaluation};
    match (builtin?, model) {
        (BuiltIn::ClipDistance, _) => Some((Capability::ClipDistance, "accesses the built-in ClipDistance, and so ")),
        (BuiltIn::CullDistance, _) => Some((Capability::CullDistance, "accesses the built-in CullDistance, and so ")),
        (BuiltIn::PointSize, Geometry) => {
            Some((Capability::GeometryPointSize, "accesses PointSize in a geometry shader, and so "))
        }
        (BuiltIn::PointSize, TessellationControl | TessellationEvaluation) => {
            Some((Capability::TessellationPointSize, "accesses PointSize in a tessellation shader, and so "))
        }
        _ => None,
    }
}

fn block_member<'a>(entry: &Entry<'a>, port: &Port<'a>, needs: &mut Needs<'a>) {
    let Some((capability, detail)) = on_use(port.builtin, entry.model) else { return };
    if let Some(access) = entry.accesses.iter().find(|access| port.is_within(&access.place)) {
        needs.add(&[capability], Strength::Required, access.inst, detail);
    }
}

fn standalone_variables<'a>(analysis: &Analysis<'a>, needs: &mut Needs<'a>) {
    for global in analysis.view.globals() {
        let Some(builtin) = analysis.view.builtin((global.id, None)) else { continue };
        let lists_it = |entry: &Entry<'_>| entry.ports.iter().any(|port| port.variable.id == global.id);
        let is_listed = analysis.entries.iter().any(lists_it);
        for entry in analysis.entries.iter().filter(|entry| !is_listed || lists_it(entry)) {
            if let Some((capability, _)) = on_use(Some(builtin), entry.model) {
                needs.add(&[capability], Strength::Required, global.inst, "declares the built-in on its own, and so ");
            }
        }
    }
}

/// An access that no entry point reaches has no stage, so it is a reason for a capability but does not demand one.
fn stray_accesses<'a>(analysis: &Analysis<'a>, needs: &mut Needs<'a>) {
    let mut ports = Vec::new();
    for access in &analysis.stray_accesses {
        let Some(global) = analysis.view.global(access.place.variable) else { continue };
        for entry in &analysis.entries {
            ports.clear();
            Port::gather(&analysis.view, entry.model, global, &mut ports);
            let touched = ports.iter().filter(|port| port.is_within(&access.place));
            for (capability, _) in touched.filter_map(|port| on_use(port.builtin, entry.model)) {
                needs.justify(capability, access.inst);
            }
        }
    }
}

/// The grammar lets `Geometry` and `MultiViewport` enable these, but they do not in the stages before geometry.
fn layer_and_viewport<'a>(model: ExecutionModel, port: &Port<'a>, needs: &mut Needs<'a>) {
    let core = match port.builtin {
        Some(BuiltIn::Layer) => Capability::ShaderLayer,
        Some(BuiltIn::ViewportIndex) => Capability::ShaderViewportIndex,
        _ => return,
    };
    if matches!(model, ExecutionModel::Vertex | ExecutionModel::TessellationEvaluation) {
        let detail = "is the layer or viewport of a stage before geometry, and so ";
        needs.add(&[core, Capability::ShaderViewportIndexLayerEXT], Strength::Required, port.variable.inst, detail);
    }
}

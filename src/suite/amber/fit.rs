//! Takes from a case what Amber lacks, where a test is still left, and says so.

use super::Refusal;
use crate::case::Case;
use crate::check::Checker;
use crate::subject::device::job::Work;
use crate::subject::device::plan::Plan;
use crate::subject::device::stages::Stages;
use shadewright_recompiler::Module;
use shadewright_recompiler::ir::{BuiltIn, Stage, VariableKind};
use shadewright_recompiler::target::Feature;
use shadewright_spirv::machine::{Assembly, Cell, Drawn, Port};

/// Amber cannot enable these, but the recompiler can do without them.
const LOWERED: [Feature; 4] =
    [Feature::Demote, Feature::Float32AtomicAdd, Feature::Float64AtomicAdd, Feature::Maintenance5];

const ONE_LEVEL: &str = "Amber cannot fill the levels of a texture, so each has only its first.";

pub(super) fn fit_case(
    case: &Case,
    checker: &mut Checker,
    notes: &mut Vec<String>,
) -> Result<(Case, Vec<Module>), Refusal> {
    let (mut modules, mut case) = (checker.compile(case)?, case.clone());
    if modules.is_empty() {
        return Err(Refusal::Uncompiled("it has no stage".to_owned()));
    }
    if let Some(whole) = crate::language::ir::layer_stage::case_with_layer_stage(&case, modules.len()) {
        notes.push("The geometry stage that writes the layer is written out as a stage of the case.".to_owned());
        (modules, case) = (checker.compile(&whole)?, whole);
    }
    let mut adopt = |fitted: Case, case: &mut Case, note: String| {
        // Where the lowering is refused, the capability stays, and is later given as the reason.
        let Ok(again) = checker.compile(&fitted) else { return };
        if again.iter().zip(&modules).any(|(new, old)| new.words != old.words) {
            notes.push(note);
            (*case, modules) = (fitted, again);
        }
    };
    let note = "Amber has no transform feedback, so the shaders capture nothing, and captures are not checked.";
    adopt(without_captures(&case), &mut case, note.to_owned());
    for feature in LOWERED {
        let mut fitted = case.clone();
        fitted.profile.features = fitted.profile.features.without(feature);
        let note = format!("Amber cannot enable `{feature}`, so the shaders are compiled for a host without it.");
        adopt(fitted, &mut case, note);
    }
    let is_bound = |stage, name: &str| {
        let mut descriptors = modules.iter().filter(|it| it.info.stage == stage).flat_map(|it| &it.info.descriptors);
        descriptors.any(|descriptor| descriptor.name == name)
    };
    let mut deep = case.inputs.images.iter_mut().filter(|it| it.levels > 1 && is_bound(it.stage, &it.name)).peekable();
    if deep.peek().is_some() {
        notes.push(ONE_LEVEL.to_owned());
        deep.for_each(|image| image.levels = 1);
    }
    let least = primitive_size(&case, &modules[0]);
    if case.inputs.draw.vertices < least {
        notes.push(format!("The draw has {least} vertices, since the case's few make no primitive."));
        case.inputs.draw.vertices = least;
    }
    Ok((case, modules))
}

/// The modules of a case in SPIR-V stay as they are, so only its inputs can be fitted.
pub(super) fn fit_stages(stages: &mut Stages, notes: &mut Vec<String>) {
    if stages.inputs.images.iter().any(|image| image.levels > 1) {
        notes.push(ONE_LEVEL.to_owned());
        stages.inputs.images.iter_mut().for_each(|image| image.levels = 1);
    }
}

fn primitive_size(case: &Case, first: &Module) -> u32 {
    let makes_points = first.info.outputs_written.builtins.contains(&BuiltIn::PointSize);
    match case.source.programs().get(1).map(|program| (program.stage, program.modes.input_topology)) {
        Some((Stage::TessControl, _)) => case.inputs.draw.patch_size,
        Some((Stage::Geometry, declared)) => case.runtime.input_topology.unwrap_or(declared).vertices(),
        _ if first.info.stage != Stage::Vertex => 1,
        _ if case.inputs.draw.assembly.map_or(makes_points, |assembly| assembly == Assembly::Points) => 1,
        _ => 3,
    }
}

fn without_captures(case: &Case) -> Case {
    let mut case = case.clone();
    case.runtime.xfb_varyings.clear();
    for variable in case.source.programs_mut().iter_mut().flat_map(|program| program.variables.items_mut()) {
        if let VariableKind::Output(output) = &mut variable.kind {
            output.capture = None;
        }
    }
    case
}

/// Amber has one layer and one viewport, and cannot turn the rasterizer off, but it can leave out the fragment stage.
pub(super) fn fit_draw(plan: &mut Plan, notes: &mut Vec<String>) {
    let (Work::Draw(draw), Some(drawn)) = (&mut plan.job.work, &plan.ranges.drawn) else { return };
    let why = match drawn.fragments {
        None => "Vulkan does not fix which pixels this draw covers",
        Some(_) if !stays_in_first_layer(drawn) => "Amber has only one layer and one viewport",
        Some(_) => {
            for picture in &mut draw.frame {
                picture.bytes.truncate(picture.bytes.len() / picture.layers as usize);
                (picture.layers, picture.arrayed) = (1, false);
            }
            return;
        }
    };
    let has_fragments = plan.ranges.stages.iter().any(|stage| stage.modes.stage == Stage::Fragment);
    let loss = if has_fragments { "the fragment stage is left out" } else { "depth is not checked" };
    notes.push(format!("{why}, so {loss}."));
    draw.frame.clear();
    plan.job.program.shaders.retain(|shader| shader.stage != Some(Stage::Fragment));
    plan.job.bindings.retain(|binding| binding.stage != Stage::Fragment);
}

fn stays_in_first_layer(drawn: &Drawn) -> bool {
    let rasterized = drawn.primitives.iter().filter(|primitive| primitive.stream == 0);
    rasterized.flat_map(|primitive| &primitive.vertices).all(|vertex| {
        let is_first = |builtin| vertex.varyings.get(Port::BuiltIn(builtin, 0)).is_none_or(|it| it.1 == Cell::word(0));
        is_first(BuiltIn::Layer) && is_first(BuiltIn::ViewportIndex)
    })
}

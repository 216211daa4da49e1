//! Generated stages that make a whole pipeline of a partial one, and that show the outputs of a case's stages.

mod feeder;
mod recorder;
mod writer;

pub(crate) use recorder::Recorder;

use super::Halt;
use super::draw::primitive_size;
use super::reflect::Reflection;
use super::stages::{Part, Stages};
use shadewright_spirv::machine::{Assembly, Inputs};
use spirv::ExecutionModel as Model;
use writer::Writer;

/// The stages of a draw, in order. A pipeline has those of the first line or those of the second.
#[rustfmt::skip]
const DRAW: [Model; 7] = [
    Model::Vertex, Model::TessellationControl, Model::TessellationEvaluation, Model::Geometry,
    Model::TaskEXT, Model::MeshEXT,
    Model::Fragment,
];

/// Puts the parts in order, and adds each stage that Vulkan needs beside them.
pub(super) fn complete(mut parts: Vec<Part>, mut inputs: Inputs) -> Result<Stages, Halt> {
    let rank = |model| DRAW.iter().position(|&own| own == model);
    parts.sort_by_key(|part| rank(part.model));
    let models: Vec<_> = parts.iter().map(|part| part.model).collect();
    let has = |model| models.contains(&model);
    let has_mesh = has(Model::TaskEXT) || has(Model::MeshEXT);
    let is_draw = models.iter().all(|&model| rank(model).is_some());
    let is_one_pipeline = if is_draw {
        models.windows(2).all(|pair| pair[0] != pair[1]) && !(has_mesh && DRAW[..4].iter().any(|&model| has(model)))
    } else {
        models.len() == 1 || models.iter().all(|&model| rank(model).is_none() && model != Model::GLCompute)
    };
    if !is_one_pipeline {
        return Err(Halt::cannot("link", format!("these stages make no pipeline: {models:?}")));
    }

    let needed: &[Model] = if has(Model::GLCompute) {
        &[]
    } else if !is_draw {
        &[Model::RayGenerationKHR]
    } else if has_mesh {
        &[Model::MeshEXT]
    } else if has(Model::TessellationControl) || has(Model::TessellationEvaluation) {
        &DRAW[..3]
    } else {
        &[Model::Vertex]
    };
    // From the last, since each is made to fit the stage after it.
    for &model in needed.iter().rev().filter(|&&model| !has(model)) {
        let position = parts.partition_point(|part| rank(part.model) < rank(model));
        let companion = match model {
            Model::RayGenerationKHR | Model::MeshEXT => idle(model)?,
            Model::TessellationEvaluation if position == parts.len() => {
                recorder::relay(&Reflection::new(&parts[position - 1]), &inputs)?
            }
            _ => {
                let stages: Vec<_> = parts.iter().map(Reflection::new).collect();
                if model == Model::Vertex {
                    fit_draw(&mut inputs, &stages);
                }
                feeder::feeder(model, &stages[..position], stages.get(position), &inputs)?
            }
        };
        parts.insert(position, companion);
    }
    Ok(Stages { parts, inputs })
}

/// A companion has values for a few vertices, and gives a fragment stage points, whose inputs are exact.
fn fit_draw(inputs: &mut Inputs, later: &[Reflection<'_>]) {
    let draw = &mut inputs.draw;
    (draw.assembly, draw.first_vertex) = (Some(Assembly::Points), 0);
    draw.vertices = draw.vertices.max(primitive_size(later.first(), draw)).min(feeder::VERTICES);
}

/// A stage that does nothing, for a pipeline that is only compiled.
fn idle(model: Model) -> Result<Part, Halt> {
    let mut writer = Writer::new(model, 4);
    if model == Model::MeshEXT {
        writer.require("MeshShadingEXT", Some("SPV_EXT_mesh_shader"));
        for mode in ["LocalSize 1 1 1", "OutputTrianglesEXT", "OutputVertices 3", "OutputPrimitivesEXT 1"] {
            writer.mode(mode);
        }
    } else {
        writer.require("RayTracingKHR", Some("SPV_KHR_ray_tracing"));
    }
    writer.finish()
}

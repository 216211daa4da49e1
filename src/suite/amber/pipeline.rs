//! The shaders, the pipeline that joins them, and the command that runs it.

use super::Refusal;
use crate::subject::device::job::{Job, Work};
use ash::vk;
use shadewright_spirv::machine::FRAME;
use shadewright_spirv::validate::environment;
use spirv_tools::assembler::compiled::CompiledAssembler;
use spirv_tools::assembler::{Assembler, DisassembleOptions};

/// By `stage as usize`.
const SHADER_TYPES: [&str; 6] =
    ["vertex", "tessellation_control", "tessellation_evaluation", "geometry", "fragment", "compute"];

/// Each is named after its stage.
pub(super) fn shaders(job: &Job<'_>) -> Result<String, Refusal> {
    let mut text = String::new();
    for shader in &job.shaders {
        let (stage, minor) = (shader.stage, shader.module.minor_version());
        let options = DisassembleOptions { no_header: true, comment: false, ..Default::default() };
        let assembly = CompiledAssembler::with_env(environment(minor)).disassemble(shader.module.words(), options);
        let assembly = assembly.map_err(|error| Refusal::Uncompiled(error.to_string()))?.unwrap_or_default();
        let kind = SHADER_TYPES[stage as usize];
        text += &format!("SHADER {kind} {stage} SPIRV-ASM TARGET_ENV spv1.{minor}\n{}\nEND\n\n", assembly.trim_end());
    }
    Ok(text)
}

pub(super) fn pipeline(
    job: &Job<'_>,
    bindings: &[String],
    optimiser_flags: &[String],
    subgroup_size: Option<u32>,
) -> String {
    let mut lines = Vec::new();
    for stage in job.shaders.iter().map(|shader| shader.stage) {
        lines.push(format!("ATTACH {stage}"));
        if !optimiser_flags.is_empty() {
            lines.extend(block(&format!("SHADER_OPTIMIZATION {stage}"), optimiser_flags));
        }
        if let Some(size) = subgroup_size {
            lines.extend(block(&format!("SUBGROUP {stage}"), &[format!("REQUIRED_SIZE {size}")]));
        }
    }
    if let Work::Draw(draw) = &job.work {
        lines.push(format!("FRAMEBUFFER_SIZE {} {}", FRAME[0], FRAME[1]));
        if draw.topology == vk::PrimitiveTopology::PATCH_LIST {
            lines.push(format!("PATCH_CONTROL_POINTS {}", draw.patch_size));
        }
        if !draw.frame.is_empty() {
            lines.extend(block("DEPTH", &["TEST on", "WRITE on", "COMPARE_OP always"].map(String::from)));
        }
    }
    lines.extend_from_slice(bindings);
    let kind = if matches!(job.work, Work::Draw(_)) { "graphics" } else { "compute" };
    block(&format!("PIPELINE {kind} pipeline"), &lines).join("\n")
}

pub(super) fn block(start: &str, lines: &[String]) -> Vec<String> {
    [start.to_owned()].into_iter().chain(lines.iter().map(|line| format!("  {line}"))).chain(["END".into()]).collect()
}

pub(super) fn run(job: &Job<'_>) -> String {
    match &job.work {
        Work::Dispatch([x, y, z]) => format!("RUN pipeline {x} {y} {z}"),
        Work::Draw(draw) => format!(
            "RUN pipeline DRAW_ARRAY AS {:?} START_IDX {} COUNT {} START_INSTANCE {}",
            draw.topology, draw.first_vertex, draw.vertices, draw.first_instance
        ),
    }
}

//! The shaders, the pipeline that joins them, and the command that runs it.

use super::Refusal;
use crate::subject::device::job::{Job, Shader, Work};
use ash::vk;
use shadewright_recompiler::ir::Stage;
use shadewright_spirv::machine::FRAME;
use shadewright_spirv::validate::environment;
use spirv_tools::assembler::compiled::CompiledAssembler;
use spirv_tools::assembler::{Assembler, DisassembleOptions};

const WORDS_PER_LINE: usize = 6;
/// By `stage as usize`.
const SHADER_TYPES: [&str; 6] =
    ["vertex", "tessellation_control", "tessellation_evaluation", "geometry", "fragment", "compute"];

/// A plan has no others.
fn stage_of(shader: &Shader) -> Stage {
    shader.stage.unwrap_or_default()
}

pub(super) fn minor_version(shader: &Shader) -> u8 {
    (shader.words[1] >> 8) as u8
}

/// Each is named after its stage. Assembly would be numbered afresh, so `word_for_word` gives the bytes, after the
/// assembly as a comment.
pub(super) fn shaders(job: &Job, word_for_word: bool) -> Result<String, Refusal> {
    let mut text = String::new();
    for shader in &job.program.shaders {
        let (stage, minor) = (stage_of(shader), minor_version(shader));
        let options = DisassembleOptions { no_header: true, comment: false, ..Default::default() };
        let assembly = CompiledAssembler::with_env(environment(minor)).disassemble(&shader.words, options);
        let assembly = assembly.map_err(|error| Refusal::Uncompiled(error.to_string()))?.unwrap_or_default();
        let start = |form| format!("SHADER {} {stage} {form} TARGET_ENV spv1.{minor}", SHADER_TYPES[stage as usize]);
        if word_for_word {
            let printable = |line: &str| line.replace(char::is_control, " ");
            text.extend(assembly.lines().map(|line| format!("# {}\n", printable(line))));
            let line = |words: &[u32]| {
                let bytes = words.iter().flat_map(|word| word.to_le_bytes());
                bytes.map(|byte| format!("{byte:#04x}")).collect::<Vec<_>>().join(" ")
            };
            let lines: Vec<_> = shader.words.chunks(WORDS_PER_LINE).map(line).collect();
            text += &format!("{}\n{}\nEND\n\n", start("SPIRV-HEX"), lines.join("\n"));
        } else {
            text += &format!("{}\n{}\nEND\n\n", start("SPIRV-ASM"), assembly.trim_end());
        }
    }
    Ok(text)
}

fn attach(shader: &Shader) -> Result<String, Refusal> {
    let (mut line, name) = (format!("ATTACH {}", stage_of(shader)), shader.entry_point.to_string_lossy());
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return Err(Refusal::Inexpressible(format!("it cannot name the entry point {name:?}")));
    } else if name != "main" {
        line += &format!(" ENTRY_POINT {name}");
    }
    for constant in &shader.constants {
        let Ok(bytes) = constant.bytes[..].try_into() else {
            return Err(Refusal::Inexpressible(format!(
                "the specialisation constant {} is not of 32 bits",
                constant.id
            )));
        };
        line += &format!(" SPECIALIZE {} AS uint32 {}", constant.id, u32::from_le_bytes(bytes));
    }
    Ok(line)
}

pub(super) fn pipeline(
    job: &Job,
    bindings: &[String],
    optimiser_flags: &[String],
    subgroup_size: Option<u32>,
) -> Result<String, Refusal> {
    let mut lines = Vec::new();
    for shader in &job.program.shaders {
        let stage = stage_of(shader);
        lines.push(attach(shader)?);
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
    Ok(block(&format!("PIPELINE {kind} pipeline"), &lines).join("\n"))
}

pub(super) fn block(start: &str, lines: &[String]) -> Vec<String> {
    [start.to_owned()].into_iter().chain(lines.iter().map(|line| format!("  {line}"))).chain(["END".into()]).collect()
}

pub(super) fn run(job: &Job) -> String {
    match &job.work {
        Work::Dispatch([x, y, z]) => format!("RUN pipeline {x} {y} {z}"),
        Work::Draw(draw) => format!(
            "RUN pipeline DRAW_ARRAY AS {:?} START_IDX {} COUNT {} START_INSTANCE {}",
            draw.topology, draw.first_vertex, draw.vertices, draw.first_instance
        ),
    }
}

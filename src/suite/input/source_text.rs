//! SPIR-V from text: assembly through the embedded assembler, and GLSL through an installed glslang.

use crate::files::FileError;
use crate::language::Source;
use crate::language::spirv::starts_module;
use shadewright_recompiler::front::spirv::words_from_bytes;
use shadewright_recompiler::ir::Stage;
use shadewright_recompiler::ir::text::ParseError;
use shadewright_spirv::module::Framed;
use shadewright_spirv::text::{self, Numbering, version_word};
use shadewright_spirv::validate::{Rules, validate};
use std::path::Path;
use std::process::Command;

const NEWEST_MINOR: u8 = 6;
/// The version of assembly that states none and cannot be shown valid in any: the last with the old rules for interfaces.
const USUAL_MINOR: u8 = 3;
/// The validator is far from linear in time, so a larger module is not tried.
const MAX_TRIED_WORDS: usize = 20_000;

/// Those that glslang has beside the IR's six. They need SPIR-V 1.4.
const LATER_STAGES: [&str; 8] = ["task", "mesh", "rgen", "rint", "rahit", "rchit", "rmiss", "rcall"];

pub(super) fn is_glsl_stage(name: &str) -> bool {
    Stage::from_name(name).is_some() || LATER_STAGES.contains(&name)
}

/// A case may hold assembly, and its comments may say anything.
fn is_case(text: &str) -> bool {
    let is_stage = |line: &str| line.split_whitespace().nth(1).and_then(Stage::from_name).is_some();
    text.lines().any(|line| starts_module(line) || Source::starts_at(line) && is_stage(line))
}

pub(super) fn is_assembly(text: &str) -> bool {
    let opens = |line: &str| ["OpCapability", "OpMemoryModel"].contains(&line.split_whitespace().next().unwrap_or(""));
    text.lines().any(opens) && !is_case(text)
}

pub(super) fn is_glsl(text: &str) -> bool {
    let directive =
        |line: &str| line.trim_start().strip_prefix('#').is_some_and(|rest| rest.trim_start().starts_with("version"));
    (text.lines().any(directive) || text.contains("void main")) && !is_case(text)
}

/// The version is that of the disassembler's `; Version:` comment, or else the oldest in which the module is valid.
pub(super) fn assemble(path: &Path, text: &str) -> Result<Vec<u32>, FileError> {
    let mut words = text::assemble(text, NEWEST_MINOR, Numbering::AsWritten)
        .map_err(|error| FileError::in_text(path, ParseError::at(text, error.offset, error.message)))?;
    let stated = text.lines().find_map(|line| line.strip_prefix("; Version: 1.")?.trim().parse().ok());
    let is_small = words.len() <= MAX_TRIED_WORDS && Framed::new(&words).and_then(Framed::within_limits).is_ok();
    let mut oldest_under = |rules| {
        (0..=NEWEST_MINOR).filter(|_| is_small).find(|&minor| {
            words[1] = version_word(minor);
            Framed::new(&words).is_ok_and(|framed| validate(framed, rules, true).is_ok())
        })
    };
    let minor =
        stated.or_else(|| oldest_under(Rules::Strict)).or_else(|| oldest_under(Rules::Lenient)).unwrap_or(USUAL_MINOR);
    words[1] = version_word(minor);
    Ok(words)
}

/// The stage is a part of the file's name, as in `blur.frag` or `frag.glsl`.
pub(super) fn compile_glsl(path: &Path, text: &str) -> Result<Vec<u32>, FileError> {
    const ADVICE: &str = "compile it first, as with `glslangValidator -V`";
    let fail = |cause: String| FileError::new(path, cause);
    let tool = ["glslang", "glslangValidator"].into_iter().find_map(|name| which::which(name).ok());
    let tool = tool.ok_or_else(|| fail(format!("this is GLSL source, and glslang is not installed; {ADVICE}")))?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let stage = name.rsplit(['.', '_', '-']).find(|part| is_glsl_stage(part));
    let stage = stage
        .ok_or_else(|| fail(format!("this is GLSL source, but its name has no stage, such as `.frag`; {ADVICE}")))?;

    let folder = tempfile::tempdir().map_err(|error| fail(format!("cannot make a folder for glslang: {error}")))?;
    let module = folder.path().join(format!("{name}.spv"));
    // glslang takes no byte-order mark, so it gets a copy.
    let copy = folder.path().join(&*name);
    std::fs::write(&copy, text).map_err(|error| fail(format!("cannot make a copy for glslang: {error}")))?;
    let mut includes = std::ffi::OsString::from("-I");
    includes.push(Path::new(".").join(path).with_file_name(""));
    // What needs a later version, such as a ray query, fails with the same complaints as a mistake.
    let environments: &[_] = if LATER_STAGES.contains(&stage) { &["vulkan1.2"] } else { &["vulkan1.1", "vulkan1.3"] };
    let mut printed = Vec::new();
    for environment in environments {
        let mut command = Command::new(&tool);
        command.args(["--target-env", environment, "-S", stage, "-o"]).arg(&module).arg(&includes).arg(&copy);
        let output = command.output().map_err(|error| fail(format!("cannot run {}: {error}", tool.display())))?;
        match std::fs::read(&module) {
            Ok(bytes) if output.status.success() => return words_from_bytes(&bytes).map_err(|it| fail(it.to_string())),
            _ => printed = [output.stdout, output.stderr].concat(),
        }
    }
    let printed = String::from_utf8_lossy(&printed).replace(&*copy.to_string_lossy(), &name);
    let complaint = printed.lines().find(|line| line.starts_with("ERROR")).unwrap_or(printed.trim());
    Err(fail(format!("glslang cannot compile it: {}", complaint.trim())))
}

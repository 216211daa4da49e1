//! Checks the TGSI front end. docs/tgsi-arb-checking.md describes the evaluator and the generator.

mod evaluator;
mod generator;
mod lines;

pub use generator::generate;

use super::Source;
use super::textual::{Bindings, Language};
use shadewright_recompiler::front::assembly::{self, Error};
use shadewright_recompiler::front::tgsi::{self as front, syntax::Shader};
use shadewright_spirv::machine::Executor;

/// The first line of each stage, in pipeline order.
const STAGE_WORDS: [&str; 6] = ["VERT", "TESS_CTRL", "TESS_EVAL", "GEOM", "FRAG", "COMP"];

pub struct Tgsi;

impl Language for Tgsi {
    type Program = Shader;

    const NAME: &str = "TGSI";
    const FRONT_END: assembly::Language = assembly::Language::Tgsi;
    const PLUMBING: &[&str] = &["AND", "END", "MOV", "STORE", "UARL", "UMAD"];

    fn source(text: String) -> Source {
        Source::Tgsi(text)
    }

    fn starts_program(line: &str) -> bool {
        STAGE_WORDS.contains(&line.trim_start_matches('\u{feff}').trim())
    }

    fn parse(text: &str) -> Result<Shader, Error> {
        front::parse(text)
    }

    fn opcodes(shader: &Shader) -> Vec<&'static str> {
        shader.instructions.iter().map(|inst| inst.opcode.name()).collect()
    }

    fn evaluator<'a>(shader: &'a Shader, bindings: &'a Bindings) -> impl Executor {
        evaluator::Evaluator { shader, bindings }
    }

    fn brackets(text: &str) -> Vec<Vec<usize>> {
        lines::brackets(text)
    }

    fn renumbered(text: &str, changed: Vec<Option<String>>) -> Vec<String> {
        lines::renumbered(text, changed)
    }
}

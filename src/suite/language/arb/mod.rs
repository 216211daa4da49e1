//! Checks the front end for ARB programs. docs/tgsi-arb-checking.md describes the evaluator and the generator.

mod evaluator;
mod generator;

pub use generator::generate;

use super::Source;
use super::textual::{Bindings, Language};
use shadewright_recompiler::front::arb::{self as front, syntax::Program};
use shadewright_recompiler::front::assembly::{self, Error};
use shadewright_spirv::machine::Executor;

pub struct Arb;

impl Language for Arb {
    type Program = Program;

    const NAME: &str = "ARB";
    const FRONT_END: assembly::Language = assembly::Language::Arb;
    const PLUMBING: &[&str] = &["MOV"];

    fn source(text: String) -> Source {
        Source::Arb(text)
    }

    fn starts_program(line: &str) -> bool {
        line.trim_start_matches('\u{feff}').trim_start().starts_with("!!ARB")
    }

    fn parse(text: &str) -> Result<Program, Error> {
        front::parse(text)
    }

    fn opcodes(program: &Program) -> Vec<&'static str> {
        program.instructions.iter().map(|inst| inst.opcode.name()).collect()
    }

    fn evaluator<'a>(program: &'a Program, bindings: &'a Bindings) -> impl Executor {
        evaluator::Evaluator { program, bindings }
    }
}

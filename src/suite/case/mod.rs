//! A case: one pipeline with all that is needed to compile and run it. docs/text-form.md describes its file.

pub(super) mod blank_inputs;
pub(crate) mod draw_values;
mod file;

use crate::language::Source;
use shadewright_recompiler::ir::{Program, Stage};
use shadewright_recompiler::{Bindings, Optimisation, Profile, RuntimeInfo};
use shadewright_spirv::machine::Inputs;

pub use shadewright_recompiler::target::settings::{parse_profile, parse_runtime};
pub(super) use shadewright_recompiler::target::settings::{parse_settings, parse_versioned};

/// `Display` and `Debug` both write the file that [`Case::parse`] reads.
#[derive(Clone, Default)]
pub struct Case {
    pub profile: Profile,
    pub runtime: RuntimeInfo,
    /// Where the numbers of unbound descriptors start.
    pub bindings: Bindings,
    pub optimisation: Optimisation,
    /// The as-written modules also go back through the SPIR-V front end, and are checked again.
    pub round_trip: bool,
    pub source: Source,
    pub inputs: Inputs,
}

impl Case {
    /// The newest version of the file format.
    pub const VERSION: u32 = 2;
    /// The extension of case files.
    pub const EXTENSION: &str = "case";

    /// A program by itself, as [`Case::parse`] would read its text.
    pub(crate) fn of_program(program: Program) -> Self {
        let mut case = Self { source: Source::Ir(vec![program]), ..Self::default() };
        case.supply_blank_inputs();
        case
    }

    /// A shader that does nothing.
    pub(crate) fn empty(stage: Stage) -> Self {
        Self::parse(&format!("stage {stage}\nfn main() {{\n    return\n}}")).expect("it is a case")
    }

    pub(crate) fn supply_blank_inputs(&mut self) {
        blank_inputs::name_indices_by_binding(&mut self.inputs, self.source.modules());
        self.source.programs().iter().for_each(|program| blank_inputs::supply(&mut self.inputs, program));
        self.supply_draw_values();
    }
}

//! A case: one pipeline with all that is needed to compile and run it. docs/text-form.md describes its file.

pub(super) mod blank_inputs;
pub(crate) mod file;
mod settings;

use shadewright_recompiler::ir::Program;
use shadewright_recompiler::{Optimisation, Profile, RuntimeInfo};
use shadewright_spirv::machine::Inputs;

pub use settings::{parse_profile, parse_runtime};
pub(super) use settings::{parse_settings, parse_versioned};

/// `Display` and `Debug` both write the file that [`Case::parse`] reads.
#[derive(Clone, Default)]
pub struct Case {
    pub profile: Profile,
    pub runtime: RuntimeInfo,
    pub optimisation: Optimisation,
    /// The as-written modules also go back through the SPIR-V front end, and are checked again.
    pub round_trip: bool,
    /// In pipeline order.
    pub stages: Vec<Program>,
    pub inputs: Inputs,
    /// Maxwell programs or a SPIR-V module, as assembly text. The stages then come from translating it, and the file
    /// holds this text in their place.
    pub guest: Option<String>,
}

impl Case {
    /// The version of the file format.
    pub const VERSION: u32 = 1;
    /// The extension of case files.
    pub const EXTENSION: &str = "case";

    /// A program by itself, as [`Case::parse`] would read its text.
    pub(crate) fn of_program(program: Program) -> Self {
        let mut case = Self { stages: vec![program], ..Self::default() };
        case.supply_blank_inputs();
        case
    }

    pub(crate) fn supply_blank_inputs(&mut self) {
        self.stages.iter().for_each(|program| blank_inputs::supply(&mut self.inputs, program));
    }

    /// Takes the stages and the resources from the translation of its `guest`. Without one, it has no stages.
    pub(super) fn with_translation(self, translated: Option<Self>) -> Self {
        match translated {
            Some(translated) => Self { guest: self.guest, ..translated },
            None => Self { stages: Vec::new(), ..self },
        }
    }
}

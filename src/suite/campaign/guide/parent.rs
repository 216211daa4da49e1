//! A kept case, as what is mutated.

use crate::campaign::mutants::{Footing, mutant};
use crate::case::Case;
use crate::files::read_text;
use crate::language::Source;
use crate::report::Recipe;
use shadewright_recompiler::{Optimisation, Profile};
use shadewright_spirv::dice::Dice;
use shadewright_spirv::machine::Inputs;
use shadewright_spirv::module::Parsed;
use shadewright_spirv::mutate::Donors;
use std::path::PathBuf;
use std::sync::OnceLock;

/// Its file is read when it is first needed, so that a campaign with thousands resumes at once.
pub struct Parent {
    pub file: PathBuf,
    pub recipe: Option<Recipe>,
    stored: OnceLock<Option<(Vec<u32>, Footing)>>,
}

fn module_and_footing(case: Case) -> Option<(Vec<u32>, Footing)> {
    Some((case.source.modules().first()?.clone(), Footing::new(case.inputs)))
}

pub fn case_of(words: Vec<u32>, inputs: Inputs) -> Case {
    let profile = Profile::for_module(&words);
    let source = Source::Spirv(vec![words]);
    Case { profile, optimisation: Optimisation::AsWritten, inputs, source, ..Case::default() }
}

impl Parent {
    pub fn new(file: PathBuf, recipe: Option<Recipe>) -> Self {
        Self { file, recipe, stored: OnceLock::new() }
    }

    /// The module and its inputs have just been written to the file.
    pub fn of_module(file: PathBuf, recipe: Option<Recipe>, words: Vec<u32>, footing: Footing) -> Self {
        Self { file, recipe, stored: Some((words, footing)).into() }
    }

    /// `None` if its file is gone.
    fn stored(&self) -> Option<&(Vec<u32>, Footing)> {
        self.stored.get_or_init(|| module_and_footing(read_text(&self.file, Case::parse).ok()?)).as_ref()
    }

    pub fn parsed(&self) -> Option<Parsed> {
        Parsed::from_words(&self.stored()?.0).ok()
    }

    pub fn case(&self) -> Option<Case> {
        let (words, footing) = self.stored()?;
        Some(case_of(words.clone(), footing.inputs.clone()))
    }

    /// The same module on another seed of its inputs, and so with other `{flags}`.
    pub fn with_other_flags(&self, dice: &mut Dice) -> Option<Case> {
        let mut case = self.case()?;
        case.inputs.seed = dice.bits() as u32;
        Some(case)
    }

    /// `None` if no attempt gave a valid one.
    pub fn mutant(&self, donors: Donors<'_>, rounds: u32, dice: &mut Dice) -> Option<Case> {
        let (words, footing) = self.stored()?;
        let mutant = mutant(words, &self.parsed()?, footing, donors, rounds, dice)?;
        Some(case_of(mutant, footing.inputs.clone()))
    }
}

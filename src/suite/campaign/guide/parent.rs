//! A kept case, as what is mutated.

use crate::campaign::mutants::mutant;
use crate::case::Case;
use crate::files::read_text;
use crate::language::Source;
use crate::report::Recipe;
use shadewright_recompiler::{Optimisation, Profile};
use shadewright_spirv::dice::Dice;
use shadewright_spirv::inputs::made_up;
use shadewright_spirv::machine::Inputs;
use shadewright_spirv::module::Parsed;
use shadewright_spirv::mutate::Donors;
use std::path::PathBuf;
use std::sync::OnceLock;

/// Its file is read when it is first needed, so that a campaign with thousands resumes at once.
pub struct Parent {
    pub file: PathBuf,
    pub recipe: Option<Recipe>,
    stored: OnceLock<Option<(Vec<u32>, Inputs)>>,
    inputs: OnceLock<Inputs>,
}

/// One module of a case as a case of its own. A stage of the IR's pipeline takes only the seed of its inputs along,
/// from which `{flags}` are drawn.
pub fn lone_module(case: &Case, words: &[u32]) -> Case {
    let is_whole = case.source.modules() == [words];
    case_of(words.to_vec(), if is_whole { case.inputs.clone() } else { only_seed(&case.inputs) })
}

fn module_and_inputs(case: Case) -> Option<(Vec<u32>, Inputs)> {
    Some((case.source.modules().first()?.clone(), case.inputs))
}

fn only_seed(inputs: &Inputs) -> Inputs {
    Inputs { seed: inputs.seed, ..Inputs::default() }
}

fn case_of(words: Vec<u32>, inputs: Inputs) -> Case {
    let profile = Profile::for_module(&words);
    let source = Source::Spirv(vec![words]);
    Case { profile, optimisation: Optimisation::AsWritten, inputs, source, ..Case::default() }
}

impl Parent {
    pub fn new(file: PathBuf, recipe: Option<Recipe>) -> Self {
        Self { file, recipe, stored: OnceLock::new(), inputs: OnceLock::new() }
    }

    /// `case` is what has just been written to the file.
    pub fn of_case(file: PathBuf, recipe: Option<Recipe>, case: Case) -> Self {
        Self { stored: module_and_inputs(case).into(), ..Self::new(file, recipe) }
    }

    /// `None` if its file is gone.
    fn stored(&self) -> Option<&(Vec<u32>, Inputs)> {
        self.stored.get_or_init(|| module_and_inputs(read_text(&self.file, Case::parse).ok()?)).as_ref()
    }

    pub fn parsed(&self) -> Option<Parsed> {
        Parsed::from_words(&self.stored()?.0).ok()
    }

    /// If it has none, they are made up as for a user's module.
    fn inputs(&self) -> Option<&Inputs> {
        let (_, given) = self.stored()?;
        if *given != only_seed(given) {
            return Some(given);
        }
        Some(self.inputs.get_or_init(|| {
            let sets = self.parsed().and_then(|parsed| made_up(&[parsed], given).ok());
            Inputs { seed: given.seed, ..sets.into_iter().flatten().next().unwrap_or_default() }
        }))
    }

    pub fn case(&self) -> Option<Case> {
        Some(case_of(self.stored()?.0.clone(), self.inputs()?.clone()))
    }

    /// The same module on another seed of its inputs, and so with other `{flags}`.
    pub fn with_other_flags(&self, dice: &mut Dice) -> Option<Case> {
        let mut case = self.case()?;
        case.inputs.seed = dice.bits() as u32;
        Some(case)
    }

    /// `None` if no attempt gave a valid one.
    pub fn mutant(&self, donors: Donors<'_>, rounds: u32, dice: &mut Dice) -> Option<Case> {
        let (words, inputs) = (&self.stored()?.0, self.inputs()?);
        let mutant = mutant(words, &self.parsed()?, inputs, donors, rounds, dice)?;
        Some(case_of(mutant, inputs.clone()))
    }
}

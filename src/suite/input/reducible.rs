//! The files that can be reduced: cases, libFuzzer's artifacts and SPIR-V modules.

use super::{Input, Selection, Selector, as_text, has_known_extension, has_magic};
use crate::case::Case;
use crate::files::{FileError, is_utf16, read};
use crate::libfuzzer::{Target, case_from_artifact};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};
use shadewright_recompiler::Optimisation;
use shadewright_recompiler::ir::Program;
use shadewright_spirv::machine::Words;
use std::path::Path;

/// How the words of a module's buffers are made up, given random bits. Small integers keep indices in range and loops
/// short.
const FILLERS: [fn(u32) -> u32; 5] =
    [|_| 0, |bits| bits % 4, |bits| bits % 61 + 1, |bits| ((bits % 65) as f32 / 8.0 - 4.0).to_bits(), |bits| bits];

/// How the names of libFuzzer's artifacts start.
const ARTIFACT_NAMES: [&str; 6] = ["crash-", "timeout-", "oom-", "leak-", "slow-unit-", "minimized-from-"];

/// What a file stands for.
pub struct Reducible {
    /// One, but for a module. That has no inputs, and a wrong result may need any of several to show; each comes as
    /// written and then optimised.
    pub cases: Vec<Case>,
    pub is_module: bool,
}

impl Reducible {
    pub fn read(path: &Path, selection: &Selection) -> Result<Self, FileError> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_artifact = ARTIFACT_NAMES.iter().any(|start| name.starts_with(start));
        let bytes = read(path)?;
        let is_named_program = has_known_extension(path) || path.extension().is_some_and(|it| it == "ir");
        let is_program = is_named_program || as_text(&bytes).is_some() || has_magic(&bytes) || is_utf16(&bytes);
        let case = match Input::parse(path, &bytes) {
            Ok(Input::Case(case)) => *case,
            Ok(Input::Spirv(words)) => match is_artifact.then(|| case_from_artifact(path, &bytes)).flatten() {
                Some(case) => case,
                None => return Self::of_module(path, &words, selection),
            },
            // What is not named as an artifact is more likely a program with a mistake in it.
            Err(error) if is_program && !is_artifact => return Err(error),
            // Bytes on which no target fails may still fail under a subject or a script.
            Err(error) => {
                case_from_artifact(path, &bytes).or_else(|| Target::Differential.decode(&bytes).ok()?).ok_or(error)?
            }
        };
        // Only a module has entry points and constants to choose.
        Selector::new(selection).finish().map_err(|cause| FileError::new(path, cause))?;
        Ok(Self { cases: vec![case], is_module: false })
    }

    fn of_module(path: &Path, words: &[u32], selection: &Selection) -> Result<Self, FileError> {
        let (mut selector, fail) = (Selector::new(selection), |cause| FileError::new(path, cause));
        let programs =
            selector.translate(words).and_then(|programs| selector.finish().map(|()| programs)).map_err(fail)?;
        let [program] = programs.try_into().map_err(|_| fail("several entry points have that name".to_owned()))?;
        Ok(Self { cases: with_inputs(program), is_module: true })
    }
}

fn with_inputs(program: Program) -> Vec<Case> {
    let blank = Case::of_program(program);
    let filled = (0..).zip(FILLERS).map(|(seed, filler)| {
        let (mut case, mut random) = (blank.clone(), Xoshiro256PlusPlus::seed_from_u64(seed.into()));
        let buffers = case.inputs.buffers.iter_mut().map(|buffer| &mut buffer.words);
        for Words(words) in buffers.chain([&mut case.inputs.push_constants]) {
            words.fill_with(|| filler(random.next_u32()));
        }
        case.inputs.seed = seed;
        case
    });
    let both = |case: Case| {
        [Optimisation::AsWritten, Optimisation::Full].map(|optimisation| Case { optimisation, ..case.clone() })
    };
    filled.flat_map(both).collect()
}

//! Other people's compilers and drivers, each behind a worker process. docs/subjects.md says how they are judged.

mod baseline;
mod command;
pub mod device;
mod edges;
mod flags;
mod fork_server;
#[cfg(feature = "naga")]
mod naga;
mod optimiser;
mod output;
mod recompiler;
pub mod rehearsal;
mod rejection;
mod remote;
pub mod worker;

pub(crate) use baseline::Cost;
pub(crate) use edges::{Edges, Instrumentation, Trace};
pub use flags::{FlagList, Flags};
pub use remote::{Lineup, Unobserved, serve};
pub(crate) use remote::{RemoteDevice, RemoteSubject};

use super::case::Case;
use super::language::ir::generator::Omission;
use super::subject::worker::Fault;
use command::Template;
use optimiser::Recipe;
use rejection::Rejection;
use serde::{Deserialize, Serialize};
use shadewright_spirv::machine::Inputs;
use shadewright_spirv::module::Framed;
use std::fmt;
use std::path::Path;
use std::str::FromStr;

/// A tool that takes a SPIR-V module. It is written as `--subject` takes it, which leaves out a command's [`Flags`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subject(Tool);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Tool {
    /// Without a recipe, each case chooses its own.
    Optimiser(Option<Recipe>),
    #[cfg(feature = "naga")]
    Naga,
    Recompiler,
    Command(Template),
}

/// Why a subject or a device cannot be tested at all.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SetupError {
    #[error("expected spirv-opt, spirv-opt:PASS,..., shadewright, naga or cmd:'TOOL {{in}} -o {{out}}'")]
    UnknownSubject,
    #[error("there is no pass `{0}`; there are {names}", names = optimiser::names())]
    UnknownPass(String),
    #[error("this build has no naga; build with `--features naga`")]
    NoNaga,
    #[error("the command {0}")]
    BadCommand(&'static str),
    #[error("the command has `{0}` or the like, but the places for its files are written {{in}} and {{out}}")]
    UnknownPlace(&'static str),
    #[error("the list of flags has a quote that is not closed")]
    BadFlags,
    #[error("--flags and --use-flags are for a cmd: subject with {{flags}} among its arguments")]
    NoPlaceForFlags,
    #[error("the command has {{flags}}, so give it a list to draw from with --flags, or a fixed one with --use-flags")]
    NoFlags,
    #[error("the baseline {0}")]
    BadBaseline(&'static str),
    #[error("the command `{0}` is not a program that can be found and run")]
    MissingTool(String),
    #[error("the command `{0}` is a script that cannot be run: {1}")]
    BadScript(String, String),
    #[error("`{0}` seems to be built with AFL++, but its fork server does not start: {1}")]
    NoForkServer(String, String),
    #[error("{0}")]
    Device(String),
    #[error("{0}")]
    Worker(String),
}

pub(crate) const NO_MODULE: &str = "what it wrote is no module";
pub(crate) const NO_OUTPUT: &str = "it succeeded without writing {out}";

/// What a subject made of a module.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Product {
    Module(Vec<u32>),
    /// It said that the module needs what it does not support.
    Declined(String),
    /// It gave any other error.
    Rejected(Rejection),
    /// It claimed success, but what it left is no module.
    Garbage(String),
    /// It claimed success, and left something with no trace of SPIR-V. It holds the complaint, if a module was due,
    /// and the size in bytes.
    Foreign(String, u64),
    /// It succeeded, and is not a tool that returns a module.
    Accepted,
}

impl Subject {
    /// With nothing left to choose, so that its [options](Self::options) are enough to replay the case.
    pub fn for_case(&self, case: &Case) -> Self {
        match (&self.0, self.flags()) {
            (Tool::Optimiser(None), _) => self.with_steps(Recipe::choose(case.inputs.seed).0),
            (_, Some(Flags::Drawn(list))) => self.with_steps(list.draw(case.inputs.seed).0),
            _ => self.clone(),
        }
    }

    /// Whether it is a command with `{flags}`.
    pub fn takes_flags(&self) -> bool {
        matches!(&self.0, Tool::Command(template) if template.takes_flags())
    }

    pub fn with_flags(self, flags: Flags) -> Result<Self, SetupError> {
        match self.0 {
            Tool::Command(mut template) if template.takes_flags() => {
                template.flags = Some(flags);
                Ok(Self(Tool::Command(template)))
            }
            _ => Err(SetupError::NoPlaceForFlags),
        }
    }

    pub fn flags(&self) -> Option<&Flags> {
        if let Tool::Command(template) = &self.0 { template.flags.as_ref() } else { None }
    }

    /// As `--subject` would take it with this flag in the place of `{flags}`.
    pub fn name_with_flag(&self, flag: &str) -> String {
        match &self.0 {
            Tool::Command(template) => format!("cmd:{}", template.line_with(flag)),
            _ => self.to_string(),
        }
    }

    /// The arguments that name it.
    pub fn options(&self) -> Vec<String> {
        let name = ["--subject".to_owned(), self.to_string()];
        name.into_iter().chain(self.flags().into_iter().flat_map(Flags::options)).collect()
    }

    /// What a reduction may take from: the embedded optimiser's passes or a command's flags, once they are chosen.
    pub(crate) fn steps(&self) -> Option<&[String]> {
        match (&self.0, self.flags()) {
            (Tool::Optimiser(Some(recipe)), _) => Some(&recipe.0),
            (_, Some(Flags::Fixed(list))) => Some(&list.0),
            _ => None,
        }
    }

    /// A subject that has no steps stays as it is.
    pub(crate) fn with_steps(&self, steps: Vec<String>) -> Self {
        match &self.0 {
            Tool::Optimiser(_) => Self(Tool::Optimiser(Some(Recipe(steps)))),
            _ => self.clone().with_flags(Flags::Fixed(FlagList(steps))).unwrap_or_else(|_| self.clone()),
        }
    }

    /// With the steps of a finding's subject. That may come from anyone, so its flags must be in the user's own list.
    pub(crate) fn with_steps_of(&self, stored: &Self) -> Option<Self> {
        let steps = stored.steps()?;
        let is_allowed = match self.flags() {
            Some(flags) => steps.iter().all(|flag| flags.list().0.contains(flag)),
            None => self.is_embedded_optimiser() && stored.is_embedded_optimiser(),
        };
        is_allowed.then(|| self.with_steps(steps.to_vec()))
    }

    /// What cases had better do without, since it is known to decline that.
    pub fn omissions(&self) -> Vec<Omission> {
        match self.0 {
            #[cfg(feature = "naga")]
            Tool::Naga => naga::omissions().collect(),
            _ => Vec::new(),
        }
    }

    /// The flags of `spirv-opt` that do to this case what the subject does, if it is the embedded optimiser.
    pub fn optimiser_flags(&self, case: &Case) -> Option<Vec<String>> {
        match self.for_case(case).0 {
            Tool::Optimiser(recipe) => recipe.map(|recipe| recipe.flags()),
            _ => None,
        }
    }

    /// A line that needs only the tool itself, with the files of these names. `None` for this recompiler.
    pub(crate) fn command_line(&self, input: &str, output: &str) -> Option<Vec<String>> {
        let line = |words: &[&str]| words.iter().map(|&word| word.to_owned()).collect::<Vec<_>>();
        match &self.0 {
            Tool::Optimiser(recipe) => {
                Some([line(&["spirv-opt"]), recipe.as_ref()?.flags(), line(&[input, "-o", output])].concat())
            }
            #[cfg(feature = "naga")]
            Tool::Naga => Some(line(&["naga", "--keep-coordinate-space", input, output])),
            Tool::Recompiler => None,
            Tool::Command(template) => Some(template.words(input, output)),
        }
    }

    pub(crate) fn reads_standard_input(&self) -> bool {
        matches!(&self.0, Tool::Command(template) if template.reads_standard_input())
    }

    /// The program that a `cmd:` subject runs.
    pub fn program(&self) -> Option<&str> {
        if let Tool::Command(template) = &self.0 { Some(template.program()) } else { None }
    }

    /// The last of its passes or flags, which in a reduced list is the one that fails.
    pub(crate) fn last_pass(&self) -> Option<String> {
        if let Tool::Optimiser(Some(recipe)) = &self.0 { recipe.flags().pop() } else { self.steps()?.last().cloned() }
    }

    /// False for passes that are meant to change what a module computes, or its descriptors.
    pub(crate) fn keeps_results(&self) -> bool {
        !matches!(&self.0, Tool::Optimiser(Some(recipe)) if !recipe.keeps_results())
    }

    pub(crate) fn is_embedded_optimiser(&self) -> bool {
        matches!(self.0, Tool::Optimiser(_))
    }

    /// Only a worker calls this.
    fn transform(&self, words: &[u32], inputs: &Inputs, folder: &Path) -> Result<Product, Fault> {
        let module = match Framed::new(words) {
            Ok(module) => module,
            Err(error) => return Ok(Product::Declined(error.to_string())),
        };
        match &self.0 {
            Tool::Optimiser(recipe) => Ok(recipe.clone().unwrap_or_default().run(module)),
            #[cfg(feature = "naga")]
            Tool::Naga => Ok(naga::transform(module)),
            Tool::Recompiler => Ok(recompiler::recompile(module, inputs)),
            Tool::Command(template) => template.run(words, folder),
        }
    }
}

impl FromStr for Subject {
    type Err = SetupError;

    fn from_str(text: &str) -> Result<Self, SetupError> {
        Ok(Self(match text.split_once(':') {
            None if text == "spirv-opt" => Tool::Optimiser(None),
            Some(("spirv-opt", passes)) => Tool::Optimiser(Some(passes.parse()?)),
            #[cfg(feature = "naga")]
            None if text == "naga" => Tool::Naga,
            #[cfg(not(feature = "naga"))]
            None if text == "naga" => return Err(SetupError::NoNaga),
            None if text == "shadewright" => Tool::Recompiler,
            Some(("cmd", line)) => Tool::Command(line.parse()?),
            _ => return Err(SetupError::UnknownSubject),
        }))
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Tool::Optimiser(None) => f.write_str("spirv-opt"),
            Tool::Optimiser(Some(recipe)) => write!(f, "spirv-opt:{recipe}"),
            #[cfg(feature = "naga")]
            Tool::Naga => f.write_str("naga"),
            Tool::Recompiler => f.write_str("shadewright"),
            Tool::Command(template) => write!(f, "cmd:{template}"),
        }
    }
}

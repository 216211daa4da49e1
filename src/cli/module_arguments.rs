//! The arguments that say how to run a SPIR-V module.

use shadewright::suite::input::{ModuleOptions, Selection, Specialisation};
use std::path::PathBuf;

#[derive(Clone, Default, clap::Args)]
pub struct ModuleArguments {
    /// Inputs for a module, as TOML in the keys of a case's [inputs]. What it leaves out is made up
    #[arg(long, value_name = "FILE")]
    inputs: Option<PathBuf>,
    /// An entry point to take from a module that has several. Repeat it for more stages
    #[arg(long, value_name = "NAME")]
    entry: Vec<String>,
    /// The value of a specialisation constant, named by its SpecId or its name. Repeat it for more. With `--spec
    /// defaults` the others are tried only at their defaults
    #[arg(long, value_name = "ID=VALUE", value_delimiter = ',')]
    spec: Vec<Specialisation>,
}

impl ModuleArguments {
    pub fn options(&self) -> ModuleOptions {
        let selection = Selection { entry_points: self.entry.clone(), specialisations: self.spec.clone() };
        ModuleOptions { inputs: self.inputs.clone(), selection }
    }

    /// `paths`, and the file that `--inputs` names.
    pub fn with_inputs_file(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        paths.iter().chain(&self.inputs).cloned().collect()
    }
}

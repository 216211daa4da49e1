//! What modules leave out.

use crate::language::ir::generator::{Omission, Without};
use shadewright_recompiler::ir::Stage;
use shadewright_recompiler::target::SpirvVersion;
use shadewright_vocabulary::suggestion;

/// What modules may have. The default allows everything.
#[derive(Clone, Debug)]
pub struct Config {
    /// Never empty.
    pub(super) stages: Vec<Stage>,
    /// It names no stage, since a module is taken from a pipeline that needs the others.
    pub(super) without: Without,
    pub(super) max_version: Option<SpirvVersion>,
}

/// Why a [`Config`] cannot be as it was asked to be.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    /// It is not among [`Config::names`].
    #[error("nothing that can be left out is called `{0}`{hint}", hint = suggestion(.0, Config::names()))]
    UnknownName(String),
    /// Every stage is left out.
    #[error("no stage is left to test")]
    NoStage,
}

impl Default for Config {
    fn default() -> Self {
        Self { stages: Stage::ALL.to_vec(), without: Without::default(), max_version: None }
    }
}

impl Config {
    /// All that [`Config::without`] takes, which are the names of `shadewright fuzz --without`.
    pub fn names() -> impl Iterator<Item = &'static str> {
        Omission::all().map(Omission::name)
    }

    /// Also leaves out these stages (`geom`), kinds of statement (`atomics`) and
    /// [features](shadewright_recompiler::target::Feature) (`float64`).
    pub fn without(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, ConfigError> {
        for name in names {
            let name = name.as_ref();
            match Omission::all().find(|omission| omission.name() == name) {
                Some(Omission::Stage(stage)) => self.stages.retain(|&other| other != stage),
                Some(omission) => self.without = self.without.and(omission),
                None => return Err(ConfigError::UnknownName(name.to_owned())),
            }
        }
        self.stages.retain(|&stage| self.without.allows_stage(stage));
        if self.stages.is_empty() { Err(ConfigError::NoStage) } else { Ok(self) }
    }

    /// No module is of a later version of SPIR-V.
    #[must_use]
    pub fn up_to_version(self, version: SpirvVersion) -> Self {
        Self { max_version: Some(version), ..self }
    }
}

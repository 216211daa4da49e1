//! A prepared shader as a cache entry holds it.

use super::Shader;
use crate::cache::{self, Kind};
use crate::ir::{self, Program};
use crate::{Optimisation, Profile};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// The rest follows from these and the profile.
#[derive(Serialize, Deserialize)]
pub(crate) struct Stored<'a> {
    program: Cow<'a, Program>,
    optimisation: Optimisation,
    shades_samples: bool,
}

impl Shader {
    /// The bytes of a [cache](crate::cache) entry. They say nothing of the source, so keep them under a hash of that.
    pub fn save(&self) -> Vec<u8> {
        cache::write(Kind::SHADER, &self.host(), &self.stored())
    }

    /// Reads what [`Shader::save`] wrote for the same profile. The shader gives the same modules as the one that was saved.
    pub fn load(bytes: &[u8], profile: &Profile) -> Result<Self, cache::Error> {
        Self::from_stored(cache::read(Kind::SHADER, profile, bytes)?, profile)
    }

    pub(crate) fn host(&self) -> Profile {
        Profile { spirv_version: self.host_version, ..self.profile }
    }

    pub(crate) fn stored(&self) -> Stored<'_> {
        let program = Cow::Borrowed(&self.program);
        Stored { program, optimisation: self.optimisation, shades_samples: self.shades_samples }
    }

    pub(crate) fn from_stored(stored: Stored<'_>, profile: &Profile) -> Result<Self, cache::Error> {
        if !ir::is_well_formed(&stored.program) {
            return Err(cache::Error::Damaged);
        }
        Ok(Self::of_prepared(stored.program.into_owned(), profile, stored.optimisation, stored.shades_samples))
    }
}

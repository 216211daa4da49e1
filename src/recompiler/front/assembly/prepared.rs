//! A translated text as a host keeps it.

use super::{Resources, Translation};
use crate::cache::{self, Kind};
use crate::{Diagnostic, Error, Profile, Shader};

/// A translated and prepared program, which can be [saved](Prepared::save) to a cache on disk.
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub struct Prepared {
    /// For [`Shader::emit`]. Its modules list [`Resources::state`] in [`ShaderInfo::state`](crate::ShaderInfo::state).
    pub shader: Shader,
    /// As in [`Translation`].
    pub resources: Resources,
    /// As in [`Translation`].
    pub diagnostics: Vec<Diagnostic>,
}

impl Prepared {
    /// Verifies, optimises and lowers a translation.
    pub fn new(translation: Translation, profile: &Profile) -> Result<Self, Error> {
        let Translation { program, resources, diagnostics } = translation;
        Ok(Self { shader: Shader::new(program, profile)?.with_state(resources.state()), resources, diagnostics })
    }

    /// The bytes of a [cache](crate::cache) entry. Keep them under a hash of the text and its options.
    pub fn save(&self) -> Vec<u8> {
        cache::write(Kind::ASSEMBLY, &self.shader.host(), &(self.shader.stored(), &self.resources, &self.diagnostics))
    }

    /// Reads what [`Prepared::save`] wrote for the same profile.
    pub fn load(bytes: &[u8], profile: &Profile) -> Result<Self, cache::Error> {
        let (stored, resources, diagnostics): (_, Resources, _) = cache::read(Kind::ASSEMBLY, profile, bytes)?;
        Ok(Self { shader: Shader::from_stored(stored, profile)?.with_state(resources.state()), resources, diagnostics })
    }
}

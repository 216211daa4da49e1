//! A Maxwell program as a host keeps it: prepared, with what to bind to it and what it rests on.

use super::encoding::BUNDLE;
use super::{Dependencies, Environment, Resources, Translation, translate};
use crate::cache::{self, Digest, Kind};
use crate::{Diagnostic, Error, Profile, Shader};
use std::hash::{Hash, Hasher};
use std::ops::Range;

/// A translated and prepared program, which can be [saved](Prepared::save) to a cache on disk.
#[derive(Clone, Debug)]
pub struct Prepared {
    /// For [`Shader::emit`].
    pub shader: Shader,
    /// As in [`Translation`].
    pub resources: Resources,
    /// As in [`Translation`]. [`Prepared::fits`] asks the environment these questions again.
    pub dependencies: Dependencies,
    /// As in [`Translation`].
    pub diagnostics: Vec<Diagnostic>,
    /// A hash of every answer that the translation may have used.
    answers: u64,
}

impl Prepared {
    /// [Translates](translate) a program and prepares it. The environment's answers must not change meanwhile.
    pub fn new(environment: &dyn Environment, profile: &Profile) -> Result<Self, Error> {
        let Translation { program, resources, dependencies, diagnostics } = translate(environment, profile)?;
        let answers = hash_answers(environment, &dependencies);
        Ok(Self { shader: Shader::new(program, profile)?, resources, dependencies, diagnostics, answers })
    }

    /// Whether the environment would still be translated to this: it has the same code, header and state, and the same
    /// constants and types of textures where the translation asked for any.
    pub fn fits(&self, environment: &dyn Environment) -> bool {
        hash_answers(environment, &self.dependencies) == self.answers
    }

    /// The bytes of a [cache](crate::cache) entry.
    pub fn save(&self) -> Vec<u8> {
        let Self { shader, resources, dependencies, diagnostics, answers } = self;
        let contents = (shader.stored(), &resources.0, dependencies, diagnostics, answers);
        cache::write(Kind::MAXWELL, &shader.host(), &contents)
    }

    /// Reads what [`Prepared::save`] wrote for the same profile. It needs no guest memory, so ask [`Prepared::fits`]
    /// before you use it.
    pub fn load(bytes: &[u8], profile: &Profile) -> Result<Self, cache::Error> {
        let (stored, resources, dependencies, diagnostics, answers) = cache::read(Kind::MAXWELL, profile, bytes)?;
        let shader = Shader::from_stored(stored, profile)?;
        Ok(Self { shader, resources: Resources(resources), dependencies, diagnostics, answers })
    }
}

fn hash_answers(environment: &dyn Environment, used: &Dependencies) -> u64 {
    let mut hasher = Digest::default();
    hash_program(environment, &used.code, used, &mut hasher);
    if let Some(a) = environment.vertex_a() {
        hash_program(a, &used.vertex_a_code, used, &mut hasher);
    }
    hasher.finish()
}

/// The dependencies do not say which program of a pair asked about a place, so each is asked about all.
fn hash_program(environment: &dyn Environment, code: &[Range<u32>], used: &Dependencies, hasher: &mut Digest) {
    let Dependencies {
        code: _,
        vertex_a_code: _,
        constants,
        unknown_constants,
        textures,
        images,
        composed_textures,
        composed_images,
        handle_spans,
        draw_parameters,
    } = used;
    let entry = environment.entry();
    (environment.header(), entry, environment.texture_bank(), environment.storage_table()).hash(hasher);
    (environment.bound_banks(), environment.pool_sizes(), environment.scales_resolution()).hash(hasher);
    (environment.is_lenient(), environment.needs_exact_denormals()).hash(hasher);
    draw_parameters.map(|_| environment.draw_parameters()).hash(hasher);
    constants.iter().for_each(|&(place, _)| environment.constant(place).hash(hasher));
    unknown_constants.iter().for_each(|&place| environment.constant(place).hash(hasher));
    textures.iter().for_each(|&(place, _)| environment.texture(place).hash(hasher));
    images.iter().for_each(|&(place, _)| environment.image(place).hash(hasher));
    composed_textures.iter().for_each(|&(handle, _)| environment.composed_texture(handle).hash(hasher));
    composed_images.iter().for_each(|&(handle, _)| environment.composed_image(handle).hash(hasher));
    handle_spans.iter().for_each(|&(bank, _)| environment.handle_span(bank).hash(hasher));

    for address in code.iter().flat_map(|range| range.clone().step_by(8)) {
        if address.wrapping_sub(entry).is_multiple_of(BUNDLE) {
            continue;
        }
        let Some(word) = environment.code(address) else { return "the code ends".hash(hasher) };
        word.hash(hasher);
    }
}

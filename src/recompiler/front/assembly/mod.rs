//! What the two front ends for text, [`tgsi`](super::tgsi) and [`arb`](super::arb), have in common.

mod cursor;
mod error;
mod names;
mod prepared;
mod resources;

pub(crate) use cursor::{Comments, Cursor};
pub(crate) use error::Outcome;
pub use error::{Error, ErrorKind, Position};
pub(crate) use names::names;
pub use prepared::Prepared;
pub use resources::{Resource, Resources};

use super::{arb, tgsi};
use crate::Diagnostic;
use crate::ir::Program;

/// A language that is written as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub enum Language {
    /// Gallium's TGSI.
    Tgsi,
    /// `ARB_vertex_program` and `ARB_fragment_program`.
    Arb,
}

impl Language {
    /// The language that a text starts as, after any byte-order mark, space and comments.
    pub fn of(text: &str) -> Option<Self> {
        if arb::is_arb(text) { Some(Self::Arb) } else { tgsi::is_tgsi(text).then_some(Self::Tgsi) }
    }

    /// Calls the front end for this language.
    pub fn translate(self, text: &str, options: &Options) -> Result<Translation, Error> {
        match self {
            Self::Tgsi => tgsi::translate(text, options),
            Self::Arb => arb::translate(text, options),
        }
    }
}

/// What a guest tells its host beside the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub struct Options {
    /// The size of TGSI's shared memory, up to 1 MiB. By default it is 16,384, which every Vulkan device has.
    pub shared_bytes: u32,
    /// How many targets get the colour of a shader that has one for all: from 1, the default, to 8.
    pub colour_targets: u32,
    /// How many clip distances the stage before writes, and how many cull distances. TGSI's `CLIPDIST` inputs hold both,
    /// and do not say where the first end. It matters only if there are cull distances.
    pub previous_distances: [u32; 2],
}

impl Default for Options {
    fn default() -> Self {
        Self { shared_bytes: 16_384, colour_targets: 1, previous_distances: [0; 2] }
    }
}

/// A program, and how to bind it.
///
/// Vertex attribute n and colour n are at location n. So is TGSI's `GENERIC[n]` below 32, and an ARB program's varyings
/// have fixed locations too. Any other varying takes the lowest that is free and has a
/// [`semantic`](crate::ir::Attribute::semantic), by which [`emit_pipeline`](crate::emit_pipeline) or
/// [`RuntimeInfo::previous_stage`](crate::RuntimeInfo::previous_stage) links it.
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub struct Translation {
    /// The IR, for [`Prepared::new`] or [`Shader::new`](crate::Shader::new).
    pub program: Program,
    /// What to bind to its descriptors.
    pub resources: Resources,
    /// What the host cannot do as the guest does.
    pub diagnostics: Vec<Diagnostic>,
}

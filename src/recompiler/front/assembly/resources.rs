//! The guest's names for a program's descriptors.

use crate::DescriptorInfo;
use crate::front::arb::State;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// What to bind to a descriptor. Each stage has numbers of its own, and no descriptor is an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub enum Resource {
    /// The uniform buffer `CONST[n]`. For an ARB program, 0 is `program.env`, 1 is `program.local`, and 2 holds
    /// [`Resources::state`].
    Bank(u32),
    /// The storage buffer `BUFFER[n]`.
    Buffer(u32),
    /// The storage buffer that holds the counters `HWATOMIC[n]`, each of four bytes.
    Counters(u32),
    /// `SVIEW[n]` with `SAMP[n]`, or `texture[n]`. A rectangle is a 2D texture with an ordinary sampler.
    Texture(u32),
    /// The storage image `IMAGE[n]`.
    Image(u32),
    /// Colour target n as input attachment n, for `FBFETCH`.
    Framebuffer(u32),
}

impl Resource {
    /// That of its variable.
    pub(crate) fn name(self) -> Arc<str> {
        let (prefix, number) = match self {
            Self::Bank(number) => ("bank", number),
            Self::Buffer(number) => ("buffer", number),
            Self::Counters(number) => ("counters", number),
            Self::Texture(number) => ("texture", number),
            Self::Image(number) => ("image", number),
            Self::Framebuffer(number) => ("framebuffer", number),
        };
        format!("{prefix}{number}").into()
    }
}

/// What the host must give a program.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resources {
    pub(crate) descriptors: Vec<(Arc<str>, Resource)>,
    pub(crate) state: Vec<State>,
    pub(crate) counts_rows_from_top: bool,
}

impl Resources {
    /// With the names of their variables, whether or not optimisation leaves those in use.
    pub fn iter(&self) -> impl Iterator<Item = (&str, Resource)> {
        self.descriptors.iter().map(|(name, resource)| (&**name, *resource))
    }

    /// What to bind to one of [`ShaderInfo::descriptors`](crate::ShaderInfo::descriptors).
    pub fn of(&self, descriptor: &DescriptorInfo) -> Option<Resource> {
        self.iter().find(|(name, _)| *name == descriptor.name).map(|(_, resource)| resource)
    }

    /// For an ARB program: the host puts the nth at byte 16n of bank 2. If there is any, the first four are the rows of
    /// `state.matrix.mvp`.
    pub fn state(&self) -> &[State] {
        &self.state
    }

    /// Whether it is a TGSI fragment shader that reads its position, with the origin `UPPER_LEFT`. It gets `FragCoord` as
    /// it is, so a host whose row 0 is the bottom one flips that with
    /// [`lower_left_origin`](crate::RuntimeInfo::lower_left_origin).
    pub fn counts_rows_from_top(&self) -> bool {
        self.counts_rows_from_top
    }
}

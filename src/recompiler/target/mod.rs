//! What a module is specialised for: the host ([`Profile`]), the draw ([`RuntimeInfo`]) and the descriptor numbers
//! that earlier stages took ([`Bindings`]).

mod bindings;
mod feature;
mod layout;
mod profile;
mod runtime;
mod workaround;

pub use bindings::Bindings;
pub use feature::{Feature, Features};
pub use layout::{OutputLayout, Varying};
pub use profile::{Profile, SpirvVersion};
pub use runtime::{AttributeType, ColourType, CompareFunction, Float, RuntimeInfo, XfbVarying};
pub use shadewright_vocabulary::DescriptorKind;
pub use workaround::{Workaround, Workarounds};

/// The version of the profile and runtime files. A file may state it as `version`.
#[cfg(feature = "internals")]
#[doc(hidden)]
pub const SETTINGS_VERSION: u32 = 1;

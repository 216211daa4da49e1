//! What a module is specialised for: the host ([`Profile`]), the draw ([`RuntimeInfo`]) and the descriptor numbers
//! that earlier stages took ([`Bindings`]).

mod bindings;
mod feature;
mod layout;
mod profile;
mod runtime;
#[cfg(feature = "settings")]
#[doc(hidden)]
pub mod settings;
mod workaround;

pub use bindings::Bindings;
pub use feature::{Feature, Features};
pub use layout::{OutputLayout, Varying};
pub use profile::{Profile, SpirvVersion};
pub use runtime::{AttributeType, ColourType, CompareFunction, Float, RuntimeInfo, XfbVarying};
pub use shadewright_vocabulary::DescriptorKind;
pub use workaround::{Workaround, Workarounds};

//! The one parser of SPIR-V in the suite, and what can be read off a module.
//!
//! Words whose framing is sound are [`Framed`], which is all that a module with unknown instructions ever becomes.
//! [`Parsed`] has each instruction decoded, a [`View`] looks ids and decorations up in that, and an [`Analysis`] lists
//! the entry points with their interfaces and accesses.

mod access;
mod descriptor;
mod entry;
mod layout;
mod limits;
mod loader;
mod parse;
mod port;
mod specialised;
mod varying;
mod view;

pub use access::{Access, Index, Place};
pub use descriptor::Descriptor;
pub use entry::{Analysis, Entry, mode_of};
pub use layout::{Field, Layout, Member, Number, Step};
pub use parse::{Framed, Malformed, Parsed, stage_of, words_from_bytes};
pub use port::{Port, builtin_name, components};
pub use varying::Varying;
pub use view::{Global, ImageType, Operands, Target, View, code_of};

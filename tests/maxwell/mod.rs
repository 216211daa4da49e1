//! The Maxwell front end, and the parts of the suite that check it.

mod assembly;
mod commands;
mod fallbacks;
mod front;
mod instructions;
mod memory;
mod operands;
mod stages;
mod streams;
mod textures;

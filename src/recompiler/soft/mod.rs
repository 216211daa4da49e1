//! Wide integers and IEEE 754 floats, computed with operations on 32-bit integers alone.
//!
//! The passes use it for the types that a host lacks, and guest front ends for what SPIR-V cannot ask of one
//! instruction. No float mode of the module affects it. Only a float remainder branches on its operands.

mod code;
mod division;
pub mod float;
mod integer;

pub use code::{Code, Truth};
pub use integer::Int;

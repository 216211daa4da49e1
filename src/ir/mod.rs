//! The intermediate representation: typed SSA with block parameters, in flat arenas behind `u32` handles.
//!
//! A [`Program`] is one stage: its [`Modes`], its [`Variable`]s and its [`Function`]s. A function is a graph of
//! [`Block`]s of any shape, and a block lists [`Value`]s, each an instruction with at most one result. What an [`Op`]
//! takes and does is its [`Row`] in the one opcode table. docs/ir.md defines the results and the text form.

mod attribute;
mod block;
mod builder;
mod builtin;
pub mod cfg;
mod entity;
mod function;
mod image;
mod inst;
mod opcode;
mod program;
mod row;
pub mod semantics;
mod stage;
pub mod text;
mod types;
mod variable;
mod verifier;

pub use attribute::{Attribute, Capture, Interpolation, Role, Sampling, Shape, Slot};
pub(crate) use block::each_lane;
pub use block::{BlockData, Edge, Merge, Terminator, Values};
pub use builder::Builder;
pub use builtin::{BuiltIn, BuiltInLength, BuiltInRow};
pub use entity::{Arena, Block, Func, Handle, Value, Var};
pub use function::Function;
pub use image::{Dim, Format, Image, ImageUse, TexelKind};
pub use inst::{Access, Barrier, Flags, ImageAccess, ImageOperand, ImageOperands, Inst, MemoryClasses, Place, Scope};
pub use opcode::Op;
pub use program::{Program, Variables};
pub use row::{AccessForm, Form, ImageForm, Lanes, Mapping, Row, Rule, Signature, Traits, Width};
pub use stage::{
    DenormMode, DepthHint, FloatControls, FloatMode, InputTopology, Interlock, Modes, OutputTopology, RoundingMode,
    Stage, Stages, TessPrimitive, TessSpacing,
};
pub use types::{Scalar, ScalarSet, Type};
pub use variable::{Array, Binding, Buffer, Count, Descriptor, Variable, VariableKind};
pub use verifier::{VerifyError, verify};

//! The intermediate representation: typed SSA with block parameters, in flat arenas behind `u32` handles.
//!
//! # Programs
//!
//! A [`Program`] is one [`Stage`]: its [`Modes`], its [`Variable`]s and its [`Function`]s. Things name each other by
//! handles ([`Var`], [`Func`], [`Block`] and [`Value`]), each a position in an [`Arena`]. A block or value means
//! something only in the function that made it.
//!
//! # Values
//!
//! A [`Value`] is an instruction, a block parameter or a constant, and is defined once, before every use. Its [`Type`]
//! is a [`Scalar`], a vector of two to four, or a matrix. There are no structs or pointers. Integers have no sign, but
//! operations do: [`Op::UDiv`] and [`Op::SDiv`] take the same types. Constants are in no block, so any block may use
//! one.
//!
//! Operations are *total*, as a guest's are: a shift by 40, a division by zero and an index past the end all have
//! results, which docs/ir.md lists. The recompiler adds the guards that SPIR-V needs for them. An instruction with
//! [`Flags::UNCHECKED`] gets none, and is undefined where SPIR-V's is.
//!
//! # Control flow
//!
//! A function is a graph of blocks of any shape, irreducible ones included; the recompiler finds the structure that
//! SPIR-V demands. A block has parameters in the place of phis, and each [`Edge`] to it gives them values.
//!
//! Barriers, derivatives and subgroup operations are *convergent*: they depend on which invocations reach them
//! together. A graph alone does not say that, so a block may name the source's [`Merge`] point.
//!
//! # Memory
//!
//! One [`Op::Load`] and one [`Op::Store`] serve every [`VariableKind`] but images and samplers. They work on a
//! [`Place`]: `index * stride + offset`, in bytes for buffers and push constants, and in scalars for all else. A front
//! end need not build SSA form itself: it can keep each guest register in a [local](Variables::declare_local), which
//! the optimiser turns into values. A buffer may also have the [layout](LayoutData) that its source declared.
//!
//! # Building
//!
//! A program comes from a [front end](crate::front), from [`text`], or from a [`Builder`]. Nothing is checked until
//! [`verify`], which [`Shader::new`](crate::Shader::new) calls. This one halves a word until it is below 10:
//!
//! ```
//! use shadewright_recompiler::ir::{self, Buffer, Builder, Edge, Function, Op, Program, Stage, Terminator, Type, VariableKind};
//!
//! let mut program = Program::new(Stage::Compute);
//! let data = program.variables.declare(VariableKind::Storage(Buffer::new(4)));
//!
//! let mut b = Builder::new(program.main_mut(), Function::ENTRY);
//! let (head, done) = (b.func.add_block(), b.func.add_block());
//! let first = b.load_at(Type::I32, data, 0);
//! b.jump(head, &[first]);
//!
//! b.block = head;
//! let x = b.func.add_param(head, Type::I32);
//! let (is_small, half) = (b.op_const(Op::ULt, x, 10), b.op_const(Op::UShr, x, 1));
//! b.branch(is_small, done, Edge::new(head, &[half]));
//!
//! b.block = done;
//! b.store_at(data, 0, x);
//! b.terminate(Terminator::Return(None));
//! ir::verify(&program)?;
//!
//! let as_text = ir::text::parse(
//!     "stage comp
//!      @0 = storage size=4
//!      fn main() {
//!          %first: i32 = load @0
//!          jump head(%first)
//!      head(%x: i32):
//!          %is_small = ult %x, 10
//!          %half = ushr %x, 1
//!          branch %is_small, done, head(%half)
//!      done:
//!          store @0, %x
//!          return
//!      }",
//! )?;
//! assert_eq!(program.to_string(), as_text.to_string());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod attribute;
mod block;
mod builder;
// What is hidden here is public only for the tests.
#[doc(hidden)]
pub mod cfg;
mod entity;
#[doc(hidden)]
pub mod expand;
mod function;
mod image;
mod inst;
mod layout;
mod matrix;
mod modes;
mod opcode;
mod program;
#[allow(missing_docs)]
mod row;
#[doc(hidden)]
pub mod semantics;
mod specialisation;
pub mod text;
mod typing;
mod variable;
mod verifier;

pub use attribute::{Attribute, Capture, Interpolation, Member, Role, Sampling};
pub use block::{BlockData, Edge, LoopHint, Merge, Terminator, Values};
pub use builder::Builder;
pub use entity::{Arena, Block, Func, Layout, Spec, Value, Var};
pub use function::Function;
pub use image::{Image, ImageUse};
pub use inst::{
    Access, Barrier, Flags, ImageAccess, ImageOperand, ImageOperands, Inst, MemoryClasses, Place, Scan, Scope,
};
pub use layout::{LayoutData, Layouts, Length};
pub use modes::{DenormMode, DerivativeGroup, FloatControls, FloatMode, Modes, RoundingMode, SubgroupRules};
pub use opcode::Op;
pub use program::{Program, Variables};
#[doc(hidden)]
pub use row::Form;
pub use shadewright_vocabulary::{
    Binding, BuiltIn, DepthHint, Dim, Format, InputTopology, Interlock, OutputTopology, Scalar, Shape, Slot, Stage,
    TessPrimitive, TessSpacing, TexelKind, Type,
};
pub use specialisation::{SpecConstant, SpecConstants, SpecOrigin};
pub use variable::{Array, Buffer, Count, Descriptor, Variable, VariableKind, Visibility};
pub use verifier::{VerifyError, verify};

#[doc(hidden)]
pub use block::each_lane;
#[doc(hidden)]
pub use entity::Handle;
pub(crate) use layout::{Goal, Step};
#[doc(hidden)]
pub use matrix::matrix_result;
#[doc(hidden)]
pub use row::{AccessForm, ImageForm, Lanes, Mapping, Rule, Signature, Traits};
#[doc(hidden)]
pub use shadewright_vocabulary::{BuiltInLength, ScalarSet, Stages};
#[doc(hidden)]
pub use verifier::is_declarable;
pub(crate) use verifier::is_well_formed;

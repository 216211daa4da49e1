//! How often each mutation and each of its variants is chosen, and how large they get. Chances are in percent.

use super::aggregates::Detour;
use super::flow::LoopPart;
use spirv::{FunctionControl, LoopControl};

/// A mutation is chosen in proportion to its weight.
pub mod weights {
    pub const OTHER_OPERAND: u32 = 8;
    pub const CONSTANT: u32 = 8;
    pub const SPECIALISED: u32 = 4;
    pub const ARITHMETIC: u32 = 14;
    pub const AGGREGATE: u32 = 10;
    pub const HELPER: u32 = 7;
    pub const SPLICE_SEED: u32 = 6;
    pub const SPLICE_GENERATED: u32 = 5;
    pub const OPCODE: u32 = 10;
    pub const STORE: u32 = 4;
    pub const LOOP: u32 = 10;
    pub const SELECTION: u32 = 6;
    pub const EXIT: u32 = 6;
    /// In the place of `EXIT`, inside a new construct or function.
    pub const NESTED_EXIT: u32 = 16;
    pub const CONTROL: u32 = 5;
    pub const DECORATION: u32 = 4;
}

/// The weights of the operations in a new expression, of which those that suit its type count.
pub mod operations {
    pub const UNARY: u32 = 2;
    pub const BINARY: u32 = 5;
    /// For each group of GLSL's instructions.
    pub const EXTENDED: u32 = 1;
    pub const SELECT: u32 = 1;
    pub const ONE_LANE: u32 = 1;
    pub const SHUFFLE: u32 = 1;
    pub const PRODUCT: u32 = 3;
    pub const DIVISION: u32 = 3;
    pub const SHIFT: u32 = 1;
    pub const MIXED_SIGNEDNESS: u32 = 1;
}

pub const DETOURS: [(u32, Detour); 4] =
    [(1, Detour::Copy), (1, Detour::Function), (3, Detour::Twin), (3, Detour::Variable)];
pub const LOOP_PARTS: [(u32, LoopPart); 3] = [(2, LoopPart::Test), (4, LoopPart::Body), (1, LoopPart::BodyBeforeTest)];
pub const LOOP_CONTROLS: [(u32, LoopControl); 3] =
    [(3, LoopControl::NONE), (6, LoopControl::UNROLL), (1, LoopControl::DONT_UNROLL)];
pub const FUNCTION_CONTROLS: [(u32, FunctionControl); 3] =
    [(3, FunctionControl::NONE), (1, FunctionControl::INLINE), (1, FunctionControl::DONT_INLINE)];

/// The weight of each number of mutations in one mutant.
pub const MUTATIONS: [(u32, u32); 6] = [(2, 1), (3, 2), (4, 3), (4, 5), (3, 8), (1, 14)];
/// A mutant starts with one of the reducer's steps, which inline calls and forward stores.
pub const RESHAPED: u32 = 12;

/// Between two variants, of which neither is known to find more.
pub const EITHER_WAY: u32 = 50;
pub const NULL_COMPOSITE: u32 = 12;
pub const UNDEFINED_COMPOSITE: u32 = 3;
/// Of other constants, an equal share is neutral and moderate.
pub const BOUNDARY_CONSTANT: u32 = 20;
/// Of specialisation constants that are floats.
pub const QUANTISED: u32 = 25;
pub const SPLAT: u32 = 40;
pub const CONSTANT_OPERAND: u32 = 60;
/// The value itself is left out of an expression, which can then be folded whole.
pub const CONSTANT_EXPRESSION: u32 = 15;
pub const CONSTANT_CONDITION: u32 = 12;
/// So that most early exits are not taken, and the code after them still shows.
pub const RARE_CONDITION: u32 = 65;
pub const PRIVATE_VARIABLE: u32 = 35;
pub const BY_POINTER: u32 = 40;
pub const COUNTER_IN_VARIABLE: u32 = 50;
pub const VARIABLE_TRIP_COUNT: u32 = 25;
/// A new construct gets another, or an early exit, inside it.
pub const NESTED: u32 = 45;
/// An exit inside a loop is a `break` or a `continue`, and not a return.
pub const LOOP_EXIT: u32 = 55;
/// A counter goes down, in steps of two, or until it equals its end.
pub const UNUSUAL_COUNTER: u32 = 50;
/// From SPIR-V 1.4 on, a loop is to be peeled or unrolled some number of times.
pub const COUNTED_CONTROL: u32 = 15;
pub const SWITCH: u32 = 25;
pub const COPIED_VARIABLE: u32 = 35;
pub const DECORATION_GROUP: u32 = 20;

pub const MOST_OPERATIONS: u32 = 3;
pub const MOST_DETOURS: u32 = 3;
pub const MOST_CONSTRUCTS_OF_HELPER: u32 = 3;
pub const MOST_GENERATED_STATEMENTS: u32 = 4;
pub const MOST_TRIPS: u32 = 4;
pub const MOST_WRAPPED_INSTRUCTIONS: u32 = 24;
/// How many of the latest values can become operands.
pub const VALUES_IN_SCOPE: usize = 48;
/// A type with more scalars is left alone.
pub const MOST_SCALARS: u32 = 1024;
/// A constant with more scalars is a null.
pub const MOST_SPELT_SCALARS: u32 = 64;
pub const MOST_SPLICED_INSTRUCTIONS: usize = 800;
/// How many variables of spliced code are written before it runs, and read afterwards.
pub const CONNECTED_VARIABLES: usize = 3;
/// What a runtime array of spliced code becomes.
pub const RUNTIME_ARRAY_LENGTH: u32 = 16;

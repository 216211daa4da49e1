//! How often the generator makes each choice. All are percentages, but for counts and the weights of statements.

use std::ops::RangeInclusive;

// The module as a whole.
pub const VULKAN_MEMORY_MODEL: u32 = 25;
/// Its 8- and 16-bit types are only loaded, stored and converted.
pub const NARROW_STORAGE_ONLY: u32 = 30;
/// It has one statement or two.
pub const SMALL_MODULE: u32 = 30;
/// It keeps NaNs, infinities and signed zeros.
pub const STRICT: u32 = 25;
/// It has a mode for denormals or for rounding.
pub const FLOAT_MODE: u32 = 8;
/// The entry point comes before the functions that it calls.
pub const MAIN_FIRST: u32 = 50;
pub const PER_VERTEX_BLOCK: u32 = 50;
/// A fragment shader ends some of its invocations.
pub const TERMINATION: u32 = 45;

// The mix of one module.
/// Every choice has its usual weight.
pub const EVEN_MIX: u32 = 20;
pub const ONLY_WORDS: u32 = 50;
pub const GAPS: u32 = 35;
/// A module draws one of these, for all its operands or operations.
pub const MIXED_SIGNEDNESS: [u32; 4] = [0, 0, 10, 40];
pub const RELAXED_PRECISION: [u32; 8] = [0, 0, 0, 0, 0, 0, 20, 90];
pub const NO_CONTRACTION: [u32; 8] = [0, 0, 0, 0, 0, 0, 20, 100];

// Annotations.
pub const NAMES: u32 = 30;
pub const NAMED_VALUE: u32 = 10;
pub const LINES: u32 = 10;
pub const DEBUG_INFO: u32 = 12;
/// Non-semantic instructions of a set that no tool knows.
pub const NOTES: u32 = 4;
/// An instruction has a line or a note, where the module has those.
pub const MARKED_LINE: u32 = 15;
/// A variable is described by `DebugValue` and a dereference, and not by `DebugDeclare`.
pub const DEREFERENCED_VARIABLE: u32 = 15;
pub const DECORATION_GROUPS: u32 = 6;
/// A kind of decoration is in groups, where the module has those.
pub const GROUPED_KIND: u32 = 50;

// Expressions.
/// How many a statement of formulas has.
pub const FORMULAS: RangeInclusive<u32> = 3..=7;
pub const OTHER_FORMULA_TYPE: u32 = 50;
pub const TRUTH_FORMULA: u32 = 30;
pub const EARLY_LEAF: u32 = 10;
/// An operation moves lanes or chooses, and does not compute.
pub const RESHAPING: u32 = 20;
pub const LONGER_CHAIN: u32 = 40;
pub const CONSTANT_OPERAND: u32 = 45;
pub const SAME_OPERAND: u32 = 10;
pub const CONSTANT_DIVISOR: u32 = 70;
pub const CONSTANT_SHIFT: u32 = 60;
/// All lanes of a constant are equal.
pub const SPLAT: u32 = 50;
/// An operand of `OpSpecConstantOp` is a plain constant.
pub const PLAIN_SPECIALISED_LEAF: u32 = 35;
/// A composite is another with one part replaced.
pub const CHANGED_COMPOSITE: u32 = 40;
pub const CLAMPED_COMPARAND: u32 = 30;
/// Of the comparisons of special floats: `OpIsNan` or `OpIsInf`, a negated result, and a computed operand.
pub const CLASS_TEST: u32 = 14;
pub const NEGATED_COMPARISON: u32 = 25;
pub const COMPUTED_SPECIAL: u32 = 20;

// Routines.
pub const ROUTINE_VARIABLES: RangeInclusive<u32> = 2..=4;
pub const ROUTINE_STEPS: RangeInclusive<u32> = 3..=14;
pub const CONSTANT_START: u32 = 45;
pub const INITIALISED_IN_PARTS: u32 = 40;
pub const CONSTANT_ASSIGNMENT: u32 = 25;
/// An `if` has an `else`, or a switch a default.
pub const ELSE: u32 = 50;
pub const FALL_THROUGH: u32 = 25;
pub const BRANCH_WEIGHTS: u32 = 3;
pub const SHORT_CIRCUIT: u32 = 70;
/// An arm ends in `break`, `continue` or `return`.
pub const EXIT_FROM_ARM: u32 = 25;
pub const RETURN_FROM_CONSTRUCT: u32 = 50;
/// `break` or `continue` is a target of a conditional branch, and has no block of its own.
pub const BARE_EXIT: u32 = 25;
/// A loop's header is also the merge block of an `if` that leaves.
pub const HEADER_AS_MERGE: u32 = 20;
/// A loop's test holds when it is done.
pub const EXIT_ON_TRUE: u32 = 10;
pub const COUNTING_DOWN: u32 = 25;
pub const COUNTER_IN_PHI: u32 = 25;
pub const COUNTER_AFTER_LOOP: u32 = 15;
/// An index is the counter of a loop, where one fits.
pub const COUNTER_INDEX: u32 = 70;
pub const STEPS_IN_TEST: u32 = 12;
pub const STEPS_IN_LATCH: u32 = 15;
pub const VOID_FUNCTION: u32 = 35;
pub const STATIC_VARIABLE: u32 = 15;
pub const KNOWN_FUNCTION: u32 = 40;
pub const FUNCTION_CONTROL: u32 = 12;

// Copies of aggregates.
pub const TWIN_TYPE: u32 = 60;
pub const COPY_LOGICAL: u32 = 30;
/// A part is taken apart and put together again, although it has the right type.
pub const REBUILT_PART: u32 = 20;
pub const JOINED_BY_INSERTS: u32 = 25;
/// A copy is shown whole.
pub const SHOWN_COPY: u32 = 25;
/// The copy or its source changes before the copy is read.
pub const CHANGED_COPY: u32 = 25;

// Constants.
/// A composite, or one within another, is `OpConstantNull`.
pub const NULL_PART: u32 = 10;
pub const NULL_SCALAR: u32 = 3;
/// The inputs give a specialisation constant another value than its default.
pub const GIVEN_CONSTANT: u32 = 15;
/// Of the workgroup sizes that are stated by ids.
pub const SPECIALISED_WORKGROUP_SIZE: u32 = 70;
/// An array's length is computed from its specialisation constant.
pub const COMPUTED_LENGTH: u32 = 40;
/// A part of a composite is as costly as any value, and not a plain constant.
pub const COSTLY_PART: u32 = 30;

// Types.
pub const SIGNED: u32 = 50;
pub const ROW_MAJOR: u32 = 50;
/// A path into a composite goes one level further.
pub const LONGER_PATH: u32 = 60;

// Memory.
pub const MEMBER_BEFORE: u32 = 25;
/// A buffer holds any bits, and not only small numbers.
pub const WILD_CONTENTS: u32 = 25;
pub const RUNTIME_ARRAY: u32 = 60;
pub const ARRAY_LENGTH: u32 = 25;
/// Each invocation reads an operand of its own.
pub const OWN_OPERAND: u32 = 60;
pub const PUSH_CONSTANT: u32 = 30;
pub const UNIFORM_BUFFER: u32 = 50;
/// A storage buffer that is only read says so.
pub const NON_WRITABLE: u32 = 70;
/// A variable is in `Function`, and not in `Private`.
pub const LOCAL: u32 = 60;
pub const KNOWN_PLACE: u32 = 65;
pub const DEEPER_ACCESS: u32 = 75;
pub const CONSTANT_INDEX: u32 = 40;
pub const COPIED_POINTER: u32 = 5;
pub const CHAIN_FOR_EACH_STEP: u32 = 30;
/// A storage buffer is a `BufferBlock` in `Uniform`, where the version allows that.
pub const BUFFER_BLOCK: u32 = 50;
pub const READ: u32 = 25;
pub const COPY_MEMORY: u32 = 25;
/// Aliases are two declarations of one binding, and not two bindings.
pub const ONE_BINDING: u32 = 50;
/// A decoration is on a block's member, and not on its variable.
pub const ON_MEMBER: u32 = 50;
pub const VOLATILE: u32 = 30;
/// A table gets its contents from an initialiser, and not from a store.
pub const INITIALISED_TABLE: u32 = 60;
/// A device address passes through a variable.
pub const ADDRESS_IN_VARIABLE: u32 = 30;
/// A choice of pointers is between two buffers, and not within one.
pub const TWO_BUFFERS: u32 = 50;
/// A pointer is stepped forwards and then back.
pub const STEPPED_TWICE: u32 = 50;
/// A node holds an array of addresses.
pub const ARRAY_OF_LINKS: u32 = 50;

// Atomics and subgroups.
pub const SHARED_ATOMIC: u32 = 30;
pub const RELAXED_ATOMIC: u32 = 50;
/// A compare-exchange finds what it expects.
pub const EXPECTED_VALUE: u32 = 60;
pub const BOOLEAN_LANES: u32 = 15;
pub const UNCLUSTERED: u32 = 80;
pub const CONSTANT_BALLOT: u32 = 50;
/// Of a fragment's statements on quads, those that are no derivative.
pub const QUAD_OPERATION: u32 = 45;

// Control flow.
pub const VALUE_PARAMETER: u32 = 50;
pub const RESULT_LIKE_PARAMETER: u32 = 50;
pub const LOOP: u32 = 30;
/// A selection is an `if`, and not a `switch`.
pub const IF: u32 = 50;
/// A construct has `Unroll`, `Flatten` or one of their opposites.
pub const CONTROL: u32 = 50;
/// An invocation ends within a loop.
pub const TERMINATION_IN_LOOP: u32 = 35;
pub const TERMINATION_IN_FUNCTION: u32 = 35;
/// That function is called from the continue construct of a loop.
pub const TERMINATION_IN_LATCH: u32 = 60;

// Operations.
pub const STRUCT_RESULT: u32 = 50;
pub const NORMALISED_PACKING: u32 = 85;
pub const PACK: u32 = 50;
pub const ROUNDING_DECORATION: u32 = 70;
pub const PACKED_DOT_PRODUCT: u32 = 60;
pub const SATURATING_DOT_PRODUCT: u32 = 40;
pub const WIDE_TEXELS: u32 = 60;

// The interface.
pub const PATCH: u32 = 30;
pub const INTERPOLATION: u32 = 60;
pub const INTERFACE_BLOCK: u32 = 35;
/// A block has a member after the one that is used.
pub const SPARE_MEMBER: u32 = 40;
pub const INITIALISED_OUTPUT: u32 = 15;
pub const COMPONENT: u32 = 30;
pub const INVARIANT: u32 = 15;
pub const RELAXED_INTERFACE: u32 = 15;

/// The weight of each kind of statement, in a compute shader and in any other stage.
pub mod weights {
    pub type Weight = (u32, u32);

    pub const ROUTINE: Weight = (26, 12);
    pub const FORMULAS: Weight = (18, 4);
    pub const SPECIAL_COMPARISONS: Weight = (24, 6);
    pub const SPECIALISED_FORMULAS: Weight = (3, 1);
    pub const FOLDABLE: Weight = (9, 2);
    pub const AGGREGATE_COPY: Weight = (7, 3);
    pub const LINKED_LIST: Weight = (1, 0);
    pub const EXTENDED: Weight = (10, 1);
    pub const LINEAR_ALGEBRA: Weight = (4, 0);
    pub const CORE: Weight = (4, 0);
    pub const DOT_PRODUCT: Weight = (2, 0);
    pub const PRECISION: Weight = (2, 1);
    pub const NARROW: Weight = (2, 1);
    pub const COMPOSITE: Weight = (3, 3);
    pub const ACCESS: Weight = (8, 8);
    pub const ALIASES: Weight = (2, 0);
    pub const COHERENT: Weight = (2, 0);
    pub const TABLE: Weight = (1, 1);
    pub const LARGE_AGGREGATE: Weight = (1, 0);
    pub const SPECIALISED_ARRAY: Weight = (1, 1);
    pub const DEVICE_ADDRESS: Weight = (2, 0);
    pub const VARIABLE_POINTER: Weight = (2, 0);
    pub const CALL: Weight = (2, 2);
    pub const CONSTRUCT: Weight = (3, 3);
    pub const DEAD_LOOP: Weight = (1, 1);
    pub const ATOMIC: Weight = (3, 1);
    pub const BARRIER: Weight = (2, 0);
    pub const SUBGROUP: Weight = (7, 0);
    pub const QUAD: Weight = (1, 3);
    pub const IMAGE: Weight = (3, 2);
    pub const VARIABLE_OFFSET: Weight = (1, 1);
    pub const SPARSE: Weight = (1, 1);
    pub const STORAGE_IMAGE: Weight = (3, 0);
    pub const PASS_ON: Weight = (0, 8);
    pub const STENCIL: Weight = (0, 1);
}

//! How often the generator makes each choice. All are percentages, but for the weights of statements.

// The module as a whole.
pub const VULKAN_MEMORY_MODEL: u32 = 25;
/// Its 8- and 16-bit types are only loaded, stored and converted.
pub const NARROW_STORAGE_ONLY: u32 = 30;
pub const FLOAT_MODE: u32 = 10;
pub const PER_VERTEX_BLOCK: u32 = 50;
/// A fragment shader ends some of its invocations.
pub const TERMINATION: u32 = 45;

// Constants.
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

    pub const EXTENDED: Weight = (10, 1);
    pub const LINEAR_ALGEBRA: Weight = (4, 0);
    pub const CORE: Weight = (4, 0);
    pub const DOT_PRODUCT: Weight = (1, 0);
    pub const PRECISION: Weight = (2, 1);
    pub const NARROW: Weight = (2, 1);
    pub const COMPOSITE: Weight = (3, 3);
    pub const ACCESS: Weight = (8, 8);
    pub const ALIASES: Weight = (1, 0);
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
    pub const BARRIER: Weight = (1, 0);
    pub const SUBGROUP: Weight = (7, 0);
    pub const QUAD: Weight = (1, 3);
    pub const IMAGE: Weight = (2, 2);
    pub const VARIABLE_OFFSET: Weight = (1, 1);
    pub const SPARSE: Weight = (1, 1);
    pub const STORAGE_IMAGE: Weight = (1, 0);
    pub const PASS_ON: Weight = (0, 8);
    pub const STENCIL: Weight = (0, 1);
}

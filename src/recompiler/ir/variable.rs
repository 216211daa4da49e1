//! Everything that a program declares outside its functions.

use super::{Attribute, Binding, Image, Layout, Scalar, Spec, Var};
use serde::{Deserialize, Serialize};
use shadewright_vocabulary::named_enum;
use std::sync::Arc;

/// Memory, an input or output, or a descriptor. [`Variables::declare`](super::Variables::declare) adds one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub struct Variable {
    /// Unique in the program: a letter or `_`, then those and digits. Text shows the index where there is none.
    pub name: Option<Arc<str>>,
    /// What it is, with all that is declared of it.
    pub kind: VariableKind,
    /// For a buffer or push constants: the struct to declare it as. An unchecked index must then stay within the array,
    /// matrix or vector that has its stride. The layout is dropped if the host or an access does not suit it.
    pub layout: Option<Layout>,
    /// For a buffer: the earlier one, with the same descriptor, of which this is only another declaration.
    pub alias_of: Option<Var>,
    /// For a local that is not zeroed: the bits with which each of its scalars starts.
    pub contents: Option<Arc<[u64]>>,
}

impl Variable {
    /// A variable with no name, and nothing beyond its kind.
    pub fn new(kind: VariableKind) -> Self {
        Self { name: None, kind, layout: None, alias_of: None, contents: None }
    }
}

named_enum! {
    /// In Vulkan's memory model: who can see a coherent access without a barrier that makes it visible.
    #[derive(Default)]
    #[cfg_attr(not(feature = "internals"), non_exhaustive)]
    pub enum Visibility {
        /// No other invocation, but barriers order it.
        NonPrivate = "non_private",
        Subgroup = "subgroup",
        /// Only in a compute shader.
        Workgroup = "workgroup",
        #[default]
        QueueFamily = "queue_family",
        Device = "device",
    }
}

/// Where a variable lives. Buffers and push constants are addressed in bytes, and all other memory in scalars.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
#[repr(u8)] // A tag of its own is quicker to match than a niche.
pub enum VariableKind {
    /// One for each invocation. Nothing recurses, so all functions share them.
    Local(Array),
    /// One for each workgroup of a compute shader. It starts undefined.
    Workgroup(Array),
    /// What the stage before, or the fixed functions, supply. It is only read.
    Input(Attribute),
    /// It can be read back, and keeps its value across `emit_vertex`.
    Output(Attribute),
    /// A uniform buffer, which is only read. Bind it with its size rounded up to 16.
    Uniform(Buffer),
    /// A storage buffer. Checked accesses are bounded by the size that is bound.
    Storage(Buffer),
    /// The one range of push constants. Accesses count from byte 0, not from its start.
    PushConstants {
        /// The first byte, a multiple of 4.
        start: u32,
        /// The byte after the last, a multiple of 4.
        end: u32,
    },
    /// Only image operations reach it.
    Image(Image),
    /// For textures that have none of their own.
    Sampler(Descriptor),
}

/// A flat array of scalars.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub struct Array {
    /// The type of every access, or of its lanes.
    pub scalar: Scalar,
    /// In scalars: at least 1.
    pub length: u32,
    /// Starts as zeros, not undefined.
    pub zeroed: bool,
    /// Each load reads it again. Only for workgroup memory.
    pub volatile: bool,
    /// The `i32` that takes the place of `length`, which is then its default, or 1. Accesses must be unchecked.
    pub specialised_length: Option<Spec>,
}

impl Array {
    /// `length` scalars that start undefined.
    pub const fn new(scalar: Scalar, length: u32) -> Self {
        Self { scalar, length, zeroed: false, volatile: false, specialised_length: None }
    }
}

/// Bytes, which any type but `bool` may access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub struct Buffer {
    /// Where it is bound, and whether it is an array of buffers.
    pub descriptor: Descriptor,
    /// In bytes, a multiple of 4: the size of a uniform buffer, or the least size of a storage buffer (which may be 0).
    pub size: u32,
    /// For storage buffers: other invocations can see its writes, after a barrier.
    pub coherent: bool,
    /// For storage buffers: it may change at any time, so each load reads it again.
    pub volatile: bool,
    /// For storage buffers: the application may bind its memory to another variable that is aliased too.
    pub aliased: bool,
    /// For storage buffers: where a scalar of an unchecked access is outside the bound range, it reads as zero and is
    /// not written.
    pub robust: bool,
    /// For coherent storage buffers.
    pub visibility: Visibility,
    /// For storage buffers: it is no descriptor, but lies at the device address that each access has as its element.
    /// Accesses must be unchecked, and promise that their first byte is at a multiple of this power of two.
    pub address_alignment: Option<u32>,
}

impl Buffer {
    /// A single buffer of `size` bytes that is numbered at emission, and is not coherent, volatile or aliased.
    pub fn new(size: u32) -> Self {
        Self {
            descriptor: Descriptor::default(),
            size,
            coherent: false,
            volatile: false,
            aliased: false,
            robust: false,
            visibility: Visibility::default(),
            address_alignment: None,
        }
    }
}

/// How a buffer, image or sampler is bound. The default is a single one, numbered at emission.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub struct Descriptor {
    /// `None` takes the next number from `Bindings` at emission.
    pub binding: Option<Binding>,
    /// In an array, each access names an element.
    pub count: Count,
    /// The `i32` that takes the place of the array's count, which is then its default. Accesses must be unchecked.
    pub specialised_count: Option<Spec>,
}

/// Whether a binding is an array of descriptors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Count {
    /// No array, so accesses name no element.
    #[default]
    Single,
    /// So many, at least 1.
    Array(u32),
    /// The host chooses the length, so every access must be unchecked.
    Unbounded,
}

impl VariableKind {
    pub(crate) fn is_aliased(&self) -> bool {
        matches!(self, Self::Storage(Buffer { aliased: true, .. }) | Self::Image(Image { aliased: true, .. }))
    }

    /// Whether it is a buffer that is reached by its device address.
    #[inline]
    pub fn is_addressed(&self) -> bool {
        matches!(self, Self::Storage(Buffer { address_alignment: Some(_), .. }))
    }

    /// Whether it may change at any time.
    pub(crate) fn is_volatile(&self) -> bool {
        match self {
            Self::Storage(buffer) => buffer.volatile,
            Self::Workgroup(array) => array.volatile,
            Self::Image(image) => matches!(image.usage, super::ImageUse::Storage { volatile: true, .. }),
            _ => false,
        }
    }

    /// For a buffer that is bound, an image or a sampler.
    pub fn descriptor(&self) -> Option<&Descriptor> {
        match self {
            _ if self.is_addressed() => None,
            Self::Uniform(buffer) | Self::Storage(buffer) => Some(&buffer.descriptor),
            Self::Image(image) => Some(&image.descriptor),
            Self::Sampler(descriptor) => Some(descriptor),
            _ => None,
        }
    }

    /// For an input or output.
    pub fn attribute(&self) -> Option<&Attribute> {
        match self {
            Self::Input(attribute) | Self::Output(attribute) => Some(attribute),
            _ => None,
        }
    }

    /// For a texture, storage image, texel buffer or input attachment.
    pub fn image(&self) -> Option<&Image> {
        match self {
            Self::Image(image) => Some(image),
            _ => None,
        }
    }

    /// Whether an access takes an *element* operand: a vertex, an index into an array of descriptors, or an address.
    pub fn has_elements(&self) -> bool {
        self.attribute().is_some_and(|attribute| attribute.per_vertex)
            || self.descriptor().is_some_and(|descriptor| descriptor.count != Count::Single)
            || self.is_addressed()
    }

    /// Whether accesses count in bytes, not in scalars.
    pub(crate) fn is_byte_addressed(&self) -> bool {
        matches!(self, Self::Uniform(_) | Self::Storage(_) | Self::PushConstants { .. })
    }

    /// The type of the scalars of a variable that is addressed in scalars.
    pub(crate) fn scalar(&self) -> Option<Scalar> {
        match self {
            Self::Local(array) | Self::Workgroup(array) => Some(array.scalar),
            Self::Input(attribute) | Self::Output(attribute) => Some(attribute.shape.scalar),
            _ => None,
        }
    }

    /// The declared end of the variable, in the unit of its accesses; 0 for images and samplers.
    #[doc(hidden)]
    pub fn extent(&self) -> u32 {
        match self {
            Self::Local(array) | Self::Workgroup(array) => array.length,
            Self::Input(attribute) | Self::Output(attribute) => attribute.shape.scalars(),
            Self::Uniform(buffer) | Self::Storage(buffer) => buffer.size,
            Self::PushConstants { end, .. } => *end,
            Self::Image(_) | Self::Sampler(_) => 0,
        }
    }

    /// The distance between the lanes of an access to `scalar`s, in the unit of accesses.
    #[doc(hidden)]
    pub fn lane_size(&self, scalar: Scalar) -> u32 {
        if self.is_byte_addressed() { scalar.bytes() } else { 1 }
    }

    /// Whether nothing can change it while an invocation runs.
    pub(crate) fn is_read_only(&self) -> bool {
        match self {
            Self::Input(_) | Self::Uniform(_) | Self::PushConstants { .. } | Self::Sampler(_) => true,
            Self::Image(image) => !image.is_storage(),
            Self::Local(_) | Self::Workgroup(_) | Self::Output(_) | Self::Storage(_) => false,
        }
    }
}

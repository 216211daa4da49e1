//! Everything that a program declares outside its functions.

use super::{Attribute, Image, Scalar};
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// Unique in the program: a letter or `_`, then those and digits. Text shows the index where there is none.
    pub name: Option<Arc<str>>,
    pub kind: VariableKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum VariableKind {
    /// One for each invocation. Nothing recurses, so all functions share them.
    Local(Array),
    Workgroup(Array),
    Input(Attribute),
    Output(Attribute),
    Uniform(Buffer),
    Storage(Buffer),
    /// The bytes `start..end` of the push constants, both multiples of 4. Accesses count from byte 0.
    PushConstants {
        start: u32,
        end: u32,
    },
    Image(Image),
    Sampler(Descriptor),
}

/// A flat array of scalars.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Array {
    pub scalar: Scalar,
    pub length: u32,
    /// Starts as zeros, not undefined. Only for locals.
    pub zeroed: bool,
}

/// Bytes, which any type but `bool` may access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    pub descriptor: Descriptor,
    /// A multiple of 4: the size of a uniform buffer, or the least size of a storage buffer (which may be 0).
    pub size: u32,
    /// For storage buffers, as is `volatile`.
    pub coherent: bool,
    pub volatile: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Descriptor {
    /// `None` takes the next number from `Bindings` at emission.
    pub binding: Option<Binding>,
    pub count: Count,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Binding {
    pub set: u32,
    pub binding: u32,
}

/// Whether a binding is an array of descriptors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Count {
    #[default]
    Single,
    Array(u32),
    /// The host chooses the length, so every access must be unchecked.
    Unbounded,
}

impl VariableKind {
    pub fn descriptor(&self) -> Option<&Descriptor> {
        match self {
            Self::Uniform(buffer) | Self::Storage(buffer) => Some(&buffer.descriptor),
            Self::Image(image) => Some(&image.descriptor),
            Self::Sampler(descriptor) => Some(descriptor),
            _ => None,
        }
    }

    pub fn attribute(&self) -> Option<&Attribute> {
        match self {
            Self::Input(attribute) | Self::Output(attribute) => Some(attribute),
            _ => None,
        }
    }

    pub fn image(&self) -> Option<&Image> {
        match self {
            Self::Image(image) => Some(image),
            _ => None,
        }
    }

    /// Whether an access takes an *element* operand: a vertex, or an index into an array of descriptors.
    pub fn has_elements(&self) -> bool {
        self.attribute().is_some_and(|attribute| attribute.per_vertex)
            || self.descriptor().is_some_and(|descriptor| descriptor.count != Count::Single)
    }

    /// Whether accesses count in bytes, not in scalars.
    pub fn is_byte_addressed(&self) -> bool {
        matches!(self, Self::Uniform(_) | Self::Storage(_) | Self::PushConstants { .. })
    }

    /// The type of the scalars of a variable that is addressed in scalars.
    pub fn scalar(&self) -> Option<Scalar> {
        match self {
            Self::Local(array) | Self::Workgroup(array) => Some(array.scalar),
            Self::Input(attribute) | Self::Output(attribute) => Some(attribute.shape.scalar),
            _ => None,
        }
    }

    /// The declared end of the variable, in the unit of its accesses; 0 for images and samplers.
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
    pub fn lane_size(&self, scalar: Scalar) -> u32 {
        if self.is_byte_addressed() { scalar.bytes() } else { 1 }
    }

    /// Whether nothing can change it while an invocation runs.
    pub fn is_read_only(&self) -> bool {
        match self {
            Self::Input(_) | Self::Uniform(_) | Self::PushConstants { .. } | Self::Sampler(_) => true,
            Self::Image(image) => !image.is_storage(),
            Self::Local(_) | Self::Workgroup(_) | Self::Output(_) | Self::Storage(_) => false,
        }
    }
}

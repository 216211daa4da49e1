//! Inputs and outputs: how they meet their other ends, and their qualifiers.

use super::{BuiltIn, Layout, Shape, Slot, Stage};
use serde::{Deserialize, Serialize};
use shadewright_vocabulary::named_enum;

/// How an input or output meets its other end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Role {
    /// By the slot of its first scalar.
    Generic(Slot),
    /// By its meaning.
    BuiltIn(BuiltIn),
}

named_enum! {
    /// How a fragment input follows from the values at the vertices.
    #[derive(Default)]
    #[cfg_attr(not(feature = "internals"), non_exhaustive)]
    pub enum Interpolation {
        /// With perspective correction.
        #[default]
        Smooth = "smooth",
        /// Linearly on the screen.
        NoPerspective = "no_perspective",
        /// The provoking vertex's value.
        Flat = "flat",
    }
}

named_enum! {
    /// Where in the pixel an input is interpolated.
    #[derive(Default)]
    pub enum Sampling {
        #[default]
        Center = "center",
        /// At a point that the primitive covers.
        Centroid = "centroid",
        /// At the sample. To read such an input makes the shader run for each sample.
        Sample = "sample",
    }
}

/// Where transform feedback writes a whole output, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Capture {
    /// Captures in one buffer have one stride and one stream, and do not overlap.
    pub buffer: u32,
    /// From one vertex to the next.
    pub stride: u32,
    /// From the start of a vertex. It and the stride are multiples of the scalar's size.
    pub offset: u32,
}

/// The place of an attribute in the block or struct that its source declared.
///
/// The module has that block or struct if all its members are still there, as it needs them. Otherwise each stands
/// alone at its location.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    /// The type of the whole, without the array over vertices. No other input or output has this one.
    pub of: Layout,
    /// How many of its [attributes](super::LayoutData::Attribute) come before this one.
    pub position: u32,
}

/// An input or an output.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub struct Attribute {
    /// Its location, or the built-in that it is.
    pub role: Role,
    /// For a built-in, exactly [`BuiltIn::shape`].
    pub shape: Shape,
    /// Each access names a vertex. True of tessellation and geometry inputs and of tessellation control outputs,
    /// unless they belong to the patch or the primitive. A generic fragment input may have it too, and then gives
    /// the three vertices' values without interpolation.
    pub per_vertex: bool,
    /// A generic attribute that the whole patch shares.
    pub patch: bool,
    /// For fragment inputs, whose generic integers and 64-bit floats must be flat. A generic output of another stage
    /// may state it too, for the sake of linking.
    pub interpolation: Interpolation,
    /// As `interpolation`.
    pub sampling: Sampling,
    /// It may be kept with no more than 16 bits of precision.
    pub relaxed: bool,
    /// For one that its source declared within a block or a struct.
    pub member: Option<Member>,
    /// For a generic attribute within one location: a number by which `previous_stage` links it, wherever the two
    /// stages have it. For Maxwell code it is the address of the vector.
    pub semantic: Option<u32>,
    /// For outputs, as are all that follow: the same expression gives the same bits in every shader.
    pub invariant: bool,
    /// The geometry stream, 0 to 3. The members of `gl_PerVertex` share one.
    pub stream: u32,
    /// 1 for the second source of dual-source blending.
    pub blend_index: u32,
    /// For `layer`: the viewport index is added to it.
    pub viewport_relative: bool,
    /// Only for 32- and 64-bit scalars, in a stage that can feed the rasterizer.
    pub capture: Option<Capture>,
}

impl Attribute {
    /// An attribute with no qualifiers.
    pub fn new(role: Role, shape: Shape) -> Self {
        Self {
            role,
            shape,
            per_vertex: false,
            patch: false,
            interpolation: Interpolation::default(),
            sampling: Sampling::default(),
            relaxed: false,
            member: None,
            semantic: None,
            invariant: false,
            stream: 0,
            blend_index: 0,
            viewport_relative: false,
            capture: None,
        }
    }

    /// A built-in as `stage` declares it. `length` counts only where the program chooses it.
    pub fn builtin(builtin: BuiltIn, length: u32, stage: Stage, is_output: bool) -> Self {
        let per_vertex = builtin.is_per_vertex(stage, is_output);
        Self { per_vertex, ..Self::new(Role::BuiltIn(builtin), builtin.shape(length)) }
    }
}

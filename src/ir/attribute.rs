//! Inputs and outputs: their declared types, and the slots that they take.

use super::{BuiltIn, Scalar, Stage, Type};
use crate::named::named_enum;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// The declared type of an input or output. Accesses see it as a flat array of scalars.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Shape {
    /// Of 16 bits or more, except in some built-ins.
    pub scalar: Scalar,
    /// Values have no sign, but Vulkan matches that of integers with formats and with other stages.
    #[serde(default)]
    pub signed: bool,
    /// Of the innermost vector: 1 to 4.
    pub lanes: u32,
    /// Array lengths, outermost first, without the one over vertices.
    #[serde(default)]
    pub dims: SmallVec<[u32; 2]>,
    /// The last of `dims` counts the columns of a matrix.
    #[serde(default)]
    pub matrix: bool,
}

impl Shape {
    /// A lone scalar or vector, unsigned if it is an integer.
    pub fn of(ty: Type) -> Self {
        Self { scalar: ty.scalar(), signed: false, lanes: ty.lanes(), dims: SmallVec::new(), matrix: false }
    }

    /// The innermost scalar or vector.
    pub fn vector(&self) -> Type {
        Type::new(self.scalar, self.lanes)
    }

    /// How many of [`Shape::vector`] there are.
    pub(crate) fn vectors(&self) -> u32 {
        self.dims.iter().fold(1, |product, &length| product.saturating_mul(length))
    }

    /// The length of the flat array of scalars.
    pub fn scalars(&self) -> u32 {
        self.vectors().saturating_mul(self.lanes)
    }

    /// The 32-bit components that one scalar takes.
    pub(crate) fn components_per_scalar(&self) -> u32 {
        if self.scalar.bits() == 64 { 2 } else { 1 }
    }

    pub(crate) fn locations_per_vector(&self) -> u32 {
        (self.lanes * self.components_per_scalar()).div_ceil(4)
    }

    /// How many locations the whole takes. A vector of three or four 64-bit scalars takes two.
    pub fn locations(&self) -> u32 {
        self.vectors().saturating_mul(self.locations_per_vector())
    }

    /// Where scalar `index` of the flat array starts, if the whole starts at `first`.
    pub(crate) fn slot_of(&self, first: Slot, index: u32) -> Slot {
        let component = first.component + index % self.lanes * self.components_per_scalar();
        let location = first.location + index / self.lanes * self.locations_per_vector() + component / 4;
        Slot { location, component: component % 4 }
    }

    /// The scalar of the flat array that covers `slot`, if the whole starts at `first`.
    pub(crate) fn scalar_at(&self, first: Slot, slot: Slot) -> Option<u32> {
        let location = slot.location.checked_sub(first.location).filter(|&location| location < self.locations())?;
        let (vector, within) = (location / self.locations_per_vector(), location % self.locations_per_vector());
        let lane = (4 * within + slot.component).checked_sub(first.component)? / self.components_per_scalar();
        (lane < self.lanes).then_some(vector * self.lanes + lane)
    }
}

/// One 32-bit component of a location.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Slot {
    /// Below [`Slot::LOCATIONS`].
    pub location: u32,
    /// 0 to 3. A 64-bit scalar starts at an even one.
    #[serde(default)]
    pub component: u32,
}

impl Slot {
    /// Every location is below this.
    pub const LOCATIONS: u32 = 128;
}

/// How an input or output meets its other end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// By the slot of its first scalar.
    Generic(Slot),
    /// By its meaning.
    BuiltIn(BuiltIn),
}

named_enum! {
    /// How a fragment input follows from the values at the vertices.
    #[derive(Default)]
    #[non_exhaustive]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Capture {
    /// Captures in one buffer have one stride and one stream, and do not overlap.
    pub buffer: u32,
    /// From one vertex to the next.
    pub stride: u32,
    /// From the start of a vertex. It and the stride are multiples of the scalar's size.
    pub offset: u32,
}

/// An input or an output.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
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
    /// For fragment inputs. Generic integers and 64-bit floats must be flat.
    pub interpolation: Interpolation,
    /// For fragment inputs.
    pub sampling: Sampling,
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

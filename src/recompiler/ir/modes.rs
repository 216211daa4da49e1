//! The execution modes that a program declares.

use super::{DepthHint, InputTopology, Interlock, OutputTopology, Scalar, Spec, TessPrimitive, TessSpacing};
use serde::{Deserialize, Serialize};
use shadewright_vocabulary::named_enum;

named_enum! {
    /// What arithmetic does with floats below the least normal one.
    pub enum DenormMode {
        /// Keeps them, as IEEE 754 does.
        Preserve = "preserve",
        /// Takes them as zeros of the same sign, in operands and in results.
        Flush = "flush",
    }
}

named_enum! {
    /// Where an inexact result goes.
    #[cfg_attr(not(feature = "internals"), non_exhaustive)]
    pub enum RoundingMode {
        NearestEven = "nearest_even",
        TowardZero = "toward_zero",
    }
}

named_enum! {
    /// Which four invocations of a compute shader share their derivatives.
    pub enum DerivativeGroup {
        /// Two by two, in the workgroup's x and y.
        Quads = "quads",
        /// Four in a row, by their index in the workgroup.
        Linear = "linear",
    }
}

named_enum! {
    /// The generation of SPIR-V whose subgroups a program was written for.
    #[derive(Default)]
    #[cfg_attr(not(feature = "internals"), non_exhaustive)]
    pub enum SubgroupRules {
        /// Those of 1.3 to 1.5: a subgroup has the size that the device reports. A module that works with subgroups is
        /// at most 1.5, whatever the profile says.
        #[default]
        Core = "core",
        /// The same rules, by the instructions of the extensions that came before 1.3.
        Extensions = "extensions",
        /// Those of 1.6: the size may vary from one dispatch to the next, and subgroups are full.
        Varying = "varying",
    }
}

/// What a program demands of the floats of one width. `None` leaves the choice to the host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub struct FloatMode {
    /// Moves keep denormals, whatever this says.
    pub denorms: Option<DenormMode>,
    /// For arithmetic, and for conversions to this width.
    pub rounding: Option<RoundingMode>,
    /// The driver may not assume that these never occur.
    pub preserve_signed_zero_inf_nan: bool,
}

impl FloatMode {
    /// Whether results are IEEE 754's default ones: denormals kept, and rounding to nearest.
    #[doc(hidden)]
    pub fn is_ieee_default(self) -> bool {
        self.denorms != Some(DenormMode::Flush) && self.rounding != Some(RoundingMode::TowardZero)
    }
}

/// A [`FloatMode`] for each width.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub struct FloatControls {
    /// A mode that flushes or rounds toward zero needs the host's `float16`.
    pub f16: FloatMode,
    /// Declared only if the module has an `f32` type, as the others are for theirs. To pack halves counts as `f16`.
    pub f32: FloatMode,
    /// It also governs conversions to `f64`.
    pub f64: FloatMode,
}

impl FloatControls {
    /// The mode of a float type, and the default mode for any other.
    pub fn of(&self, scalar: Scalar) -> FloatMode {
        match scalar {
            Scalar::F16 => self.f16,
            Scalar::F32 => self.f32,
            Scalar::F64 => self.f64,
            _ => FloatMode::default(),
        }
    }
}

/// Execution modes. Those of other stages than the program's stay at their defaults.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub struct Modes {
    /// For any stage. Each mode needs its [`Feature`](crate::target::Feature).
    pub float_controls: FloatControls,
    /// For any stage: it is written for Vulkan's memory model, and not for GLSL's. A host without that gets GLSL's.
    pub vulkan_memory_model: bool,
    /// For any stage.
    pub subgroup_rules: SubgroupRules,
    /// For any stage: it has barycentrics and compute derivatives by NVIDIA's extensions, which older drivers have alone.
    pub nv_extensions: bool,
    /// Compute: invocations along x, y and z, each at least 1.
    pub workgroup_size: [u32; 3],
    /// Compute: the `i32`s that take the place of those sizes, which are then their defaults.
    pub specialised_workgroup_size: [Option<Spec>; 3],
    /// Compute: derivatives and implicit levels need one.
    pub derivative_group: Option<DerivativeGroup>,
    /// The size of the output patch (either tessellation stage; 0 leaves it to the other one), or the most vertices
    /// that a geometry invocation emits.
    pub output_vertices: u32,
    /// Either tessellation stage. `None` leaves it to the other one, or to pipeline state.
    pub tess_primitive: Option<TessPrimitive>,
    /// As `tess_primitive`.
    pub tess_spacing: Option<TessSpacing>,
    /// As `tess_primitive`: the winding of the triangles that the tessellator makes.
    pub tess_clockwise: Option<bool>,
    /// Either tessellation stage: the tessellator makes a point for each vertex.
    pub tess_point_mode: bool,
    /// Geometry: what each invocation takes.
    pub input_topology: InputTopology,
    /// Geometry: what it makes. Streams other than 0 need points.
    pub output_topology: OutputTopology,
    /// Geometry: it makes the kind of primitive that it takes, also if pipeline state chooses that.
    /// `output_topology` must be a strip, which rules out other streams than 0, and is otherwise not used.
    pub keeps_topology: bool,
    /// Geometry: generic outputs are undefined after each `emit_vertex`, as in SPIR-V. Otherwise they keep their values.
    pub forgets_outputs: bool,
    /// Geometry: how often it runs for each primitive, at least once.
    pub invocations: u32,
    /// Fragment: the depth and stencil tests come before the shader.
    pub early_fragment_tests: bool,
    /// Fragment: how the depth that it writes compares with the interpolated one.
    pub depth_hint: Option<DepthHint>,
    /// Fragment: `interlock_begin` and `interlock_end` need one.
    pub interlock: Option<Interlock>,
}

impl Modes {
    /// The most vertices that a patch can have.
    pub(crate) const MAX_PATCH_SIZE: u32 = 32;

    /// The length of a tessellation control shader's per-vertex outputs.
    #[doc(hidden)]
    pub fn patch_size(&self) -> u32 {
        if self.output_vertices == 0 { Self::MAX_PATCH_SIZE } else { self.output_vertices }
    }
}

impl Default for Modes {
    fn default() -> Self {
        Self {
            float_controls: FloatControls::default(),
            vulkan_memory_model: false,
            subgroup_rules: SubgroupRules::default(),
            nv_extensions: false,
            workgroup_size: [1; 3],
            specialised_workgroup_size: [None; 3],
            derivative_group: None,
            output_vertices: 0,
            tess_primitive: None,
            tess_spacing: None,
            tess_clockwise: None,
            tess_point_mode: false,
            input_topology: InputTopology::default(),
            output_topology: OutputTopology::default(),
            keeps_topology: false,
            forgets_outputs: false,
            invocations: 1,
            early_fragment_tests: false,
            depth_hint: None,
            interlock: None,
        }
    }
}

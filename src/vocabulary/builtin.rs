//! The built-in inputs and outputs: one row each, with its type and the stages that have it.

use crate::named_enum;
use crate::{Scalar, Shape, Stage, Stages, Type};

/// Whether a built-in is an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuiltInLength {
    Single,
    Fixed(u32),
    /// The program chooses, from 1 up to this.
    UpTo(u32),
}

/// The facts about a built-in.
#[derive(Clone, Copy, Debug)]
pub struct BuiltInRow {
    /// The type of the variable, or of its elements.
    pub ty: Type,
    pub length: BuiltInLength,
    pub input_of: Stages,
    pub output_of: Stages,
    /// `None` for a value that pipeline state supplies.
    pub spirv: Option<spirv::BuiltIn>,
}

const V: u8 = Stages::VERTEX.bits();
const TC: u8 = Stages::TESS_CONTROL.bits();
const TE: u8 = Stages::TESS_EVAL.bits();
const G: u8 = Stages::GEOMETRY.bits();
const F: u8 = Stages::FRAGMENT.bits();
const C: u8 = Stages::COMPUTE.bits();
const ANY: u8 = Stages::all().bits();

macro_rules! builtins {
    (@spirv) => { None };
    (@spirv $spirv:ident) => { Some(spirv::BuiltIn::$spirv) };
    ($($(#[$meta:meta])* $variant:ident $name:literal: $scalar:ident $lanes:literal, $length:expr, $input:expr, $output:expr $(, $spirv:ident)?;)*) => {
        named_enum! {
            /// An input or output with a meaning of its own.
            #[non_exhaustive]
            #[cfg_attr(feature = "arbitrary", derive(arbitrary::Arbitrary))]
            pub enum BuiltIn {$(
                $(#[$meta])*
                $(#[doc = concat!("SPIR-V's `", stringify!($spirv), "`.")])?
                #[doc = concat!("Made of ", $lanes, " × [`Scalar::", stringify!($scalar), "`].")]
                $variant = $name,
            )*}
        }

        const ROWS: &[BuiltInRow] = {
            use BuiltInLength::*;
            &[$(BuiltInRow {
                ty: Type::new(Scalar::$scalar, $lanes),
                length: $length,
                input_of: Stages::from_bits_retain($input),
                output_of: Stages::from_bits_retain($output),
                spirv: builtins!(@spirv $($spirv)?),
            }),*]
        };
    };
}

// Variant, name: scalar and lanes, length, input of, output of, SPIR-V's name.
builtins! {
    Position "position": F32 4, Single, TC | TE | G, V | TC | TE | G, Position;
    PointSize "point_size": F32 1, Single, TC | TE | G, V | TC | TE | G, PointSize;
    /// An array of 1 to 8. As an output it starts as zeros.
    ClipDistance "clip_distance": F32 1, UpTo(8), TC | TE | G | F, V | TC | TE | G, ClipDistance;
    /// An array of 1 to 8. As an output it starts as zeros.
    CullDistance "cull_distance": F32 1, UpTo(8), TC | TE | G | F, V | TC | TE | G, CullDistance;
    Layer "layer": I32 1, Single, F, V | TE | G, Layer;
    ViewportIndex "viewport_index": I32 1, Single, F, V | TE | G, ViewportIndex;
    /// An array of 1.
    ViewportMask "viewport_mask": I32 1, Fixed(1), 0, V | TE | G, ViewportMaskNV;
    PrimitiveId "primitive_id": I32 1, Single, TC | TE | G | F, G, PrimitiveId;
    VertexIndex "vertex_index": I32 1, Single, V, 0, VertexIndex;
    InstanceIndex "instance_index": I32 1, Single, V, 0, InstanceIndex;
    BaseVertex "base_vertex": I32 1, Single, V, 0, BaseVertex;
    BaseInstance "base_instance": I32 1, Single, V, 0, BaseInstance;
    DrawIndex "draw_index": I32 1, Single, V, 0, DrawIndex;
    ViewIndex "view_index": I32 1, Single, V | TC | TE | G | F, 0, ViewIndex;
    InvocationId "invocation_id": I32 1, Single, TC | G, 0, InvocationId;
    /// The vertices of the input patch, or of a geometry shader's input primitive.
    InputVertices "input_vertices": I32 1, Single, TC | TE | G, 0, PatchVertices;
    /// An array of 4.
    TessLevelOuter "tess_level_outer": F32 1, Fixed(4), TE, TC, TessLevelOuter;
    /// An array of 2.
    TessLevelInner "tess_level_inner": F32 1, Fixed(2), TE, TC, TessLevelInner;
    TessCoord "tess_coord": F32 3, Single, TE, 0, TessCoord;
    FragCoord "frag_coord": F32 4, Single, F, 0, FragCoord;
    PointCoord "point_coord": F32 2, Single, F, 0, PointCoord;
    FrontFacing "front_facing": Bool 1, Single, F, 0, FrontFacing;
    /// Only for programs that never `demote`; `is_helper` is right in all.
    HelperInvocation "helper_invocation": Bool 1, Single, F, 0, HelperInvocation;
    SampleId "sample_id": I32 1, Single, F, 0, SampleId;
    SamplePosition "sample_position": F32 2, Single, F, 0, SamplePosition;
    /// An array of 1 or 2.
    SampleMask "sample_mask": I32 1, UpTo(2), F, F, SampleMask;
    FragDepth "frag_depth": F32 1, Single, 0, F, FragDepth;
    ShadingRate "shading_rate": I32 1, Single, F, 0, ShadingRateKHR;
    FragSize "frag_size": I32 2, Single, F, 0, FragSizeEXT;
    BaryCoord "bary_coord": F32 3, Single, F, 0, BaryCoordKHR;
    BaryCoordNoPerspective "bary_coord_no_perspective": F32 3, Single, F, 0, BaryCoordNoPerspKHR;
    /// 1.0, or -1.0 under `RuntimeInfo::y_negate`.
    YDirection "y_direction": F32 1, Single, V | TC | TE | G | F, 0;
    NumWorkgroups "num_workgroups": I32 3, Single, C, 0, NumWorkgroups;
    WorkgroupId "workgroup_id": I32 3, Single, C, 0, WorkgroupId;
    LocalInvocationId "local_invocation_id": I32 3, Single, C, 0, LocalInvocationId;
    GlobalInvocationId "global_invocation_id": I32 3, Single, C, 0, GlobalInvocationId;
    LocalInvocationIndex "local_invocation_index": I32 1, Single, C, 0, LocalInvocationIndex;
    NumSubgroups "num_subgroups": I32 1, Single, C, 0, NumSubgroups;
    SubgroupId "subgroup_id": I32 1, Single, C, 0, SubgroupId;
    SubgroupSize "subgroup_size": I32 1, Single, ANY, 0, SubgroupSize;
    SubgroupInvocationId "subgroup_invocation_id": I32 1, Single, ANY, 0, SubgroupLocalInvocationId;
    SubgroupEqMask "subgroup_eq_mask": I32 4, Single, ANY, 0, SubgroupEqMask;
    SubgroupGeMask "subgroup_ge_mask": I32 4, Single, ANY, 0, SubgroupGeMask;
    SubgroupGtMask "subgroup_gt_mask": I32 4, Single, ANY, 0, SubgroupGtMask;
    SubgroupLeMask "subgroup_le_mask": I32 4, Single, ANY, 0, SubgroupLeMask;
    SubgroupLtMask "subgroup_lt_mask": I32 4, Single, ANY, 0, SubgroupLtMask;
    FragStencilRef "frag_stencil_ref": I32 1, Single, 0, F, FragStencilRefEXT;
    PrimitiveShadingRate "primitive_shading_rate": I32 1, Single, 0, V | G, PrimitiveShadingRateKHR;
    DeviceIndex "device_index": I32 1, Single, ANY, 0, DeviceIndex;
}

impl BuiltIn {
    #[doc(hidden)]
    #[inline]
    pub const fn row(self) -> &'static BuiltInRow {
        &ROWS[self as usize]
    }

    /// Whether this is a member of `gl_PerVertex`, of which each vertex of a patch or primitive has its own.
    #[doc(hidden)]
    #[inline]
    pub const fn belongs_to_vertex(self) -> bool {
        matches!(self, Self::Position | Self::PointSize | Self::ClipDistance | Self::CullDistance)
    }

    /// Whether accesses in `stage` name a vertex.
    #[doc(hidden)]
    #[inline]
    pub const fn is_per_vertex(self, stage: Stage, is_output: bool) -> bool {
        self.belongs_to_vertex()
            && match stage {
                Stage::TessControl => true,
                Stage::TessEval | Stage::Geometry => !is_output,
                _ => false,
            }
    }

    /// The declared type. `length` counts only where the program chooses it.
    #[inline]
    pub fn shape(self, length: u32) -> Shape {
        let mut shape = Shape::of(self.row().ty);
        match self.row().length {
            BuiltInLength::Single => {}
            BuiltInLength::Fixed(length) => shape.dims.push(length),
            BuiltInLength::UpTo(_) => shape.dims.push(length),
        }
        shape
    }
}

//! Properties, as execution modes.

use crate::front::assembly::Outcome;
use crate::front::tgsi::syntax::{Primitive, Property, PropertyName, Shader};
use crate::ir::{DepthHint, InputTopology, Modes, OutputTopology, Stage, TessPrimitive, TessSpacing};
use std::ops::RangeInclusive;

/// OpenGL demands these much, and few devices have more.
const WORKGROUP_LENGTH: u32 = 1024;
const GEOMETRY_VERTICES: u32 = 1024;
const GEOMETRY_INVOCATIONS: u32 = 127;
pub const DISTANCES: u32 = 8;

pub fn modes(shader: &Shader) -> Outcome<Modes> {
    let mut modes = Modes::default();
    if shader.stage == Stage::TessEval {
        (modes.tess_spacing, modes.tess_clockwise) = (Some(TessSpacing::Equal), Some(false));
    }
    for property in &shader.properties {
        apply(&mut modes, property, shader.stage)?;
    }
    Ok(modes)
}

fn apply(modes: &mut Modes, property: &Property, stage: Stage) -> Outcome {
    use PropertyName::*;
    let Property { at, name, value } = *property;
    let refusal = || at.illegal(format!("{} cannot have this value", name.name()));
    let within = |range: RangeInclusive<u32>| match range.contains(&value) {
        true => Ok(value),
        false => Err(at.illegal(format!("{} must be from {} to {}", name.name(), range.start(), range.end()))),
    };
    let primitive = Primitive::ALL.get(value as usize);
    match (name, stage) {
        (GsInputPrimitive, Stage::Geometry) => {
            modes.input_topology = match primitive {
                Some(Primitive::Points) => InputTopology::Points,
                Some(Primitive::Lines) => InputTopology::Lines,
                Some(Primitive::LinesAdjacency) => InputTopology::LinesAdjacency,
                Some(Primitive::Triangles) => InputTopology::Triangles,
                Some(Primitive::TrianglesAdjacency) => InputTopology::TrianglesAdjacency,
                _ => return Err(refusal()),
            }
        }
        (GsOutputPrimitive, Stage::Geometry) => {
            modes.output_topology = match primitive {
                Some(Primitive::Points) => OutputTopology::Points,
                Some(Primitive::LineStrip) => OutputTopology::LineStrip,
                Some(Primitive::TriangleStrip) => OutputTopology::TriangleStrip,
                _ => return Err(refusal()),
            }
        }
        (GsMaxOutputVertices, Stage::Geometry) => modes.output_vertices = within(0..=GEOMETRY_VERTICES)?,
        (GsInvocations, Stage::Geometry) => modes.invocations = within(0..=GEOMETRY_INVOCATIONS)?.max(1),
        (TcsVerticesOut, Stage::TessControl) => modes.output_vertices = within(1..=Modes::MAX_PATCH_SIZE)?,
        (TesPrimMode, Stage::TessEval) => {
            modes.tess_primitive = Some(match primitive {
                Some(Primitive::Lines) => TessPrimitive::Isolines,
                Some(Primitive::Triangles) => TessPrimitive::Triangles,
                Some(Primitive::Quads) => TessPrimitive::Quads,
                _ => return Err(refusal()),
            })
        }
        (TesSpacing, Stage::TessEval) => {
            let spacings = [TessSpacing::FractionalOdd, TessSpacing::FractionalEven, TessSpacing::Equal];
            modes.tess_spacing = Some(spacings[within(0..=2)? as usize]);
        }
        (TesVertexOrderCw, Stage::TessEval) => modes.tess_clockwise = Some(value != 0),
        (TesPointMode, Stage::TessEval) => modes.tess_point_mode = value != 0,
        (FsEarlyDepthStencil, Stage::Fragment) => modes.early_fragment_tests = value != 0,
        (FsDepthLayout, Stage::Fragment) => {
            let hints = [None, None, Some(DepthHint::Greater), Some(DepthHint::Less), Some(DepthHint::Unchanged)];
            modes.depth_hint = hints[within(0..=4)? as usize];
        }
        (CsFixedBlockWidth, Stage::Compute) => modes.workgroup_size[0] = within(1..=WORKGROUP_LENGTH)?,
        (CsFixedBlockHeight, Stage::Compute) => modes.workgroup_size[1] = within(1..=WORKGROUP_LENGTH)?,
        (CsFixedBlockDepth, Stage::Compute) => modes.workgroup_size[2] = within(1..=WORKGROUP_LENGTH)?,
        (GsInputPrimitive | GsOutputPrimitive | GsMaxOutputVertices | GsInvocations | TcsVerticesOut, _)
        | (TesPrimMode | TesSpacing | TesVertexOrderCw | TesPointMode | FsEarlyDepthStencil | FsDepthLayout, _)
        | (CsFixedBlockWidth | CsFixedBlockHeight | CsFixedBlockDepth, _) => {
            return Err(at.illegal(format!("{} is for another stage", name.name())));
        }
        (VsWindowSpacePosition | FsPostDepthCoverage, _) if value != 0 => {
            return Err(at.unsupported(format!("the property {}", name.name())));
        }
        (VsWindowSpacePosition | FsPostDepthCoverage, _) => {}
        // These are read where they apply.
        (NumClipdistEnabled | NumCulldistEnabled, _) => _ = within(0..=DISTANCES)?,
        (FsCoordOrigin | FsCoordPixelCenter, _) => _ = within(0..=1)?,
        (FsColor0WritesAllCbufs | LayerViewportRelative | MulZeroWins | LegacyMathRules, _) => {}
        // These say how the shader may be used, and nothing of what it computes.
        (VsProhibitUcps | NextShader | SeparableProgram | FsBlendEquationAdvanced, _) => {}
    }
    Ok(())
}

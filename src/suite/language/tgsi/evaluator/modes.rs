//! What a shader's properties say of how it runs.

use shadewright_recompiler::front::tgsi::syntax::PropertyName::*;
use shadewright_recompiler::front::tgsi::syntax::{Primitive, Shader};
use shadewright_spirv::machine::{DepthHint, InputTopology, Modes, OutputTopology, Stage, TessPrimitive, TessSpacing};

pub fn of(shader: &Shader) -> Modes {
    let mut modes = Modes::new(shader.stage);
    let is_set = |name| shader.property(name).is_some_and(|value| value != 0);
    let primitive = |name| shader.property(name).and_then(|value| Primitive::ALL.get(value as usize).copied());
    modes.layer_viewport_relative = is_set(LayerViewportRelative);
    match shader.stage {
        Stage::Vertex => {}
        Stage::TessControl => modes.output_vertices = shader.property(TcsVerticesOut).unwrap_or(0),
        Stage::TessEval => {
            let spacings = [TessSpacing::FractionalOdd, TessSpacing::FractionalEven, TessSpacing::Equal];
            modes.tess_primitive = primitive(TesPrimMode).map(|primitive| match primitive {
                Primitive::Lines => TessPrimitive::Isolines,
                Primitive::Quads => TessPrimitive::Quads,
                _ => TessPrimitive::Triangles,
            });
            modes.tess_spacing = shader.property(TesSpacing).and_then(|value| spacings.get(value as usize).copied());
            modes.tess_clockwise = shader.property(TesVertexOrderCw).map(|value| value != 0);
            modes.tess_point_mode = is_set(TesPointMode);
        }
        Stage::Geometry => {
            modes.input_topology = match primitive(GsInputPrimitive) {
                Some(Primitive::Points) => InputTopology::Points,
                Some(Primitive::Lines) => InputTopology::Lines,
                Some(Primitive::LinesAdjacency) => InputTopology::LinesAdjacency,
                Some(Primitive::TrianglesAdjacency) => InputTopology::TrianglesAdjacency,
                _ => InputTopology::Triangles,
            };
            modes.output_topology = match primitive(GsOutputPrimitive) {
                Some(Primitive::LineStrip) => OutputTopology::LineStrip,
                Some(Primitive::TriangleStrip) => OutputTopology::TriangleStrip,
                _ => OutputTopology::Points,
            };
            modes.output_vertices = shader.property(GsMaxOutputVertices).unwrap_or(0);
            modes.invocations = shader.property(GsInvocations).unwrap_or(1).max(1);
        }
        Stage::Fragment => {
            modes.early_fragment_tests = is_set(FsEarlyDepthStencil);
            modes.depth_hint = match shader.property(FsDepthLayout) {
                Some(2) => Some(DepthHint::Greater),
                Some(3) => Some(DepthHint::Less),
                Some(4) => Some(DepthHint::Unchanged),
                _ => None,
            };
        }
        Stage::Compute => {
            let sizes = [CsFixedBlockWidth, CsFixedBlockHeight, CsFixedBlockDepth];
            modes.workgroup_size = sizes.map(|name| shader.property(name).unwrap_or(1));
        }
    }
    modes
}

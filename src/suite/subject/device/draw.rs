//! The fixed-function state of a draw.

use super::Halt;
use super::formats::{texel_size, vulkan_format, widest};
use super::job::{BLANK, DrawJob, Picture};
use super::reflect::{Location, Reflection};
use ash::vk;
use shadewright_recompiler::ir::{Dim, Format, Stage, TexelKind};
use shadewright_spirv::machine::{Assembly, Draw, Drawn, FRAME, FRAME_LAYERS, Inputs, vertex_attribute};
use spirv::{BuiltIn, ExecutionMode, StorageClass};

/// Room for four scalars of 64 bits.
const ATTRIBUTE_SIZE: usize = 32;
const MAX_FIRST_VERTEX: u32 = 4096;
/// In bytes, for one vertex in all capture buffers.
const MAX_CAPTURED_VERTEX: u32 = 1 << 16;

/// The case's own, or else points if the vertex stage gives them a size.
pub(super) fn assembly(stages: &[Reflection<'_>], inputs: &Inputs) -> Assembly {
    let has_size = stages[0].entry().written(BuiltIn::PointSize).is_some();
    inputs.draw.assembly.unwrap_or(if has_size { Assembly::Points } else { Assembly::Triangles })
}

/// What a draw's vertices make, and how many make one. `second` is the stage after the vertex stage.
fn topology(second: Option<&Reflection<'_>>, draw: &Draw) -> (vk::PrimitiveTopology, u32) {
    use vk::PrimitiveTopology as Topology;
    let has = |mode| second.is_some_and(|stage| stage.entry().has_mode(mode));
    match second.and_then(Reflection::stage) {
        Some(Stage::TessControl) => (Topology::PATCH_LIST, draw.patch_size),
        Some(Stage::Geometry) if has(ExecutionMode::InputPoints) => (Topology::POINT_LIST, 1),
        Some(Stage::Geometry) if has(ExecutionMode::InputLines) => (Topology::LINE_LIST, 2),
        Some(Stage::Geometry) if has(ExecutionMode::InputLinesAdjacency) => (Topology::LINE_LIST_WITH_ADJACENCY, 4),
        Some(Stage::Geometry) if has(ExecutionMode::InputTrianglesAdjacency) => {
            (Topology::TRIANGLE_LIST_WITH_ADJACENCY, 6)
        }
        Some(Stage::Geometry) => (Topology::TRIANGLE_LIST, 3),
        _ if draw.assembly == Some(Assembly::Points) => (Topology::POINT_LIST, 1),
        _ => (Topology::TRIANGLE_LIST, 3),
    }
}

pub(crate) fn primitive_size(second: Option<&Reflection<'_>>, draw: &Draw) -> u32 {
    topology(second, draw).1
}

/// The state that a pipeline of these stages is made with. It has the rasterizer on, and no vertices or captures.
pub(super) fn state(stages: &[Reflection<'_>], inputs: &Inputs) -> DrawJob {
    let draw = Draw { assembly: Some(assembly(stages, inputs)), ..inputs.draw };
    let (topology, size) = topology(stages.get(1), &draw);
    let (fragment, earlier): (Vec<_>, Vec<_>) = stages.iter().partition(|it| it.stage() == Some(Stage::Fragment));
    // Only the last stage's choice counts, but the validation layer warns of any that the frame has no room for.
    let count_for = |builtin| if earlier.iter().any(|stage| stage.has_builtin(builtin)) { FRAME_LAYERS } else { 1 };
    let layers = count_for(BuiltIn::Layer);
    let mut frame = vec![target(vk::Format::D32_SFLOAT, 4, layers, None)];
    for (location, held) in fragment.iter().flat_map(|stage| stage.locations(StorageClass::Output)) {
        let format = four_lanes(held);
        frame.push(target(vulkan_format(format), texel_size(format), layers, Some(location)));
    }
    let describe = |((location, held), offset): ((u32, Location), usize)| vk::VertexInputAttributeDescription {
        location,
        binding: 0,
        format: attribute_format(held),
        offset: offset as u32,
    };
    let offsets = (0..).step_by(ATTRIBUTE_SIZE);
    let attributes: Vec<_> = stages[0].locations(StorageClass::Input).into_iter().zip(offsets).map(describe).collect();
    DrawJob {
        topology,
        patch_size: draw.patch_size,
        vertices: draw.vertices - draw.vertices.checked_rem(size).unwrap_or(0),
        first_vertex: draw.first_vertex,
        first_instance: draw.first_instance,
        vertex_stride: (ATTRIBUTE_SIZE * attributes.len().max(1)) as u32,
        attributes,
        vertex_bytes: Vec::new(),
        viewports: count_for(BuiltIn::ViewportIndex),
        layers,
        frame,
        captures: Vec::new(),
    }
}

/// `stages` are those that run: the fragment stage is left out if the rasterizer is off.
pub(super) fn draw_job(stages: &[Reflection<'_>], inputs: &Inputs, drawn: &Drawn) -> Result<DrawJob, Halt> {
    if inputs.draw.first_vertex > MAX_FIRST_VERTEX {
        return Err(Halt::cannot("inputs", format!("`first_vertex` is above {MAX_FIRST_VERTEX}")));
    }
    let mut job = state(stages, inputs);
    supply_vertices(&mut job, &stages[0], inputs);
    if drawn.fragments.is_none() {
        job.frame.clear();
    }
    if let Some((count, stride)) = stages.iter().rfind(|it| it.stage() != Some(Stage::Fragment)).and_then(captures) {
        if count.saturating_mul(stride) > MAX_CAPTURED_VERTEX {
            return Err(Halt::cannot(
                "limit",
                format!("a captured vertex takes more than {MAX_CAPTURED_VERTEX} bytes"),
            ));
        }
        job.captures = (0..count).map(|_| capture_buffer(drawn, stride)).collect();
    }
    Ok(job)
}

/// How many buffers a stage captures to, and the greatest stride.
pub(super) fn captures(stage: &Reflection<'_>) -> Option<(u32, u32)> {
    let entry = Some(stage.entry()).filter(|entry| entry.has_mode(ExecutionMode::Xfb))?;
    let last = entry.outputs().filter_map(|port| port.xfb_buffer).max()?;
    Some((last.saturating_add(1), entry.outputs().filter_map(|port| port.xfb_stride).fold(4, u32::max)))
}

/// The format that passes scalars of 16 or 32 bits on unchanged.
fn four_lanes(held: Location) -> Format {
    match (held.width, held.kind) {
        (16, TexelKind::Float) => Format::Rgba16f,
        (16, TexelKind::Signed) => Format::Rgba16i,
        (16, TexelKind::Unsigned) => Format::Rgba16ui,
        (_, kind) => widest(kind),
    }
}

fn attribute_format(held: Location) -> vk::Format {
    use vk::Format as F;
    let formats = match held.kind {
        _ if held.width < 64 => return vulkan_format(four_lanes(held)),
        TexelKind::Float => [F::R64_SFLOAT, F::R64G64_SFLOAT, F::R64G64B64_SFLOAT, F::R64G64B64A64_SFLOAT],
        TexelKind::Signed => [F::R64_SINT, F::R64G64_SINT, F::R64G64B64_SINT, F::R64G64B64A64_SINT],
        TexelKind::Unsigned => [F::R64_UINT, F::R64G64_UINT, F::R64G64B64_UINT, F::R64G64B64A64_UINT],
    };
    formats[held.scalars.min(4) as usize - 1]
}

fn supply_vertices(job: &mut DrawJob, stage: &Reflection<'_>, inputs: &Inputs) {
    let stride = job.vertex_stride as usize;
    job.vertex_bytes = vec![0; stride * (job.first_vertex + job.vertices) as usize];
    for ((location, held), offset) in
        stage.locations(StorageClass::Input).into_iter().zip((0..).step_by(ATTRIBUTE_SIZE))
    {
        for (vertex, lane) in job.vertex_bytes.chunks_mut(stride).skip(job.first_vertex as usize).zip(0..) {
            let bytes =
                held.ports(location).flat_map(|port| held.bytes(vertex_attribute(inputs, lane, port, held.width)));
            vertex[offset..].iter_mut().zip(bytes).for_each(|(place, byte)| *place = byte);
        }
    }
}

fn target(format: vk::Format, texel_size: usize, layers: u32, attachment: Option<u32>) -> Picture {
    Picture {
        format,
        texel_size: texel_size as u32,
        dim: Dim::D2,
        arrayed: layers > 1,
        size: [FRAME[0], FRAME[1], 1],
        layers,
        levels: 1,
        samples: 1,
        bytes: vec![BLANK; texel_size * (FRAME[0] * FRAME[1] * layers) as usize],
        first_texel: [0; 4],
        attachment,
    }
}

/// It has room for a few more vertices than there should be, so that surplus ones show.
pub(super) fn capture_buffer(drawn: &Drawn, stride: u32) -> Vec<u8> {
    let vertices = drawn.primitives.iter().map(|primitive| primitive.vertices.len()).sum::<usize>() + 6;
    vec![BLANK; vertices * stride as usize]
}

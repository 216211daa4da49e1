//! The fixed-function state of a draw.

use super::Halt;
use super::formats::{texel_size, vulkan_format, widest};
use super::job::{BLANK, DrawJob, Picture};
use super::reflect::{Location, Reflection};
use ash::vk;
use shadewright_recompiler::ir::{Dim, Format, InputTopology, Stage, TexelKind};
use shadewright_spirv::machine::{
    Assembly, Drawn, FRAME, FRAME_LAYERS, Inputs, Modes, Outcome, vertex_attribute, vertices_per_primitive,
};
use spirv::{BuiltIn, Decoration, ExecutionMode, StorageClass};

/// Room for four scalars of 64 bits.
const ATTRIBUTE_SIZE: usize = 32;
const MAX_FIRST_VERTEX: u32 = 4096;
/// In bytes, for one vertex in all capture buffers. They are allocated before the device's own limits are checked.
const MAX_CAPTURED_VERTEX: u64 = 1 << 16;

/// `modules` are those that run: the fragment stage's is left out if the rasterizer is off.
pub(super) fn draw_job(
    modules: &[Reflection<'_>],
    inputs: &Inputs,
    expected: &Outcome,
    drawn: &Drawn,
) -> Result<DrawJob, Halt> {
    let (draw, modes) = (&inputs.draw, || expected.stages.iter().map(|stage| stage.modes));
    if draw.first_vertex > MAX_FIRST_VERTEX {
        return Err(Halt::cannot("inputs", format!("`first_vertex` is above {MAX_FIRST_VERTEX}")));
    }
    let assembly = draw.assembly.unwrap_or(Assembly::Points);
    let size = vertices_per_primitive(modes(), assembly, draw.patch_size);
    let last = modes().filter(|modes| modes.stage != Stage::Fragment).count() - 1;
    // Only the last stage's choice counts, but the validation layer warns of any that the frame has no room for.
    let count_for = |builtin| if modules[..=last].iter().any(|m| m.has_builtin(builtin)) { FRAME_LAYERS } else { 1 };
    let mut job = DrawJob {
        topology: topology(modes().nth(1), assembly),
        patch_size: draw.patch_size,
        vertices: draw.vertices / size * size,
        first_vertex: draw.first_vertex,
        first_instance: draw.first_instance,
        attributes: Vec::new(),
        vertex_stride: 0,
        vertex_bytes: Vec::new(),
        viewports: count_for(BuiltIn::ViewportIndex),
        layers: count_for(BuiltIn::Layer),
        frame: Vec::new(),
        captures: capture_buffers(modules[last], drawn)?,
    };
    supply_vertices(&mut job, modules[0], inputs);
    if drawn.fragments.is_some() {
        let layers = job.layers;
        job.frame.push(target(vk::Format::D32_SFLOAT, 4, layers, None));
        for (location, held) in
            modules.get(last + 1).iter().flat_map(|module| module.locations(StorageClass::Output, false))
        {
            let format = four_lanes(held);
            job.frame.push(target(vulkan_format(format), texel_size(format), layers, Some(location)));
        }
    }
    Ok(job)
}

fn topology(second: Option<Modes>, assembly: Assembly) -> vk::PrimitiveTopology {
    use vk::PrimitiveTopology as Topology;
    match second.map(|modes| (modes.stage, modes.input_topology)) {
        Some((Stage::TessControl, _)) => Topology::PATCH_LIST,
        Some((Stage::Geometry, input)) => match input {
            InputTopology::Points => Topology::POINT_LIST,
            InputTopology::Lines => Topology::LINE_LIST,
            InputTopology::LinesAdjacency => Topology::LINE_LIST_WITH_ADJACENCY,
            InputTopology::Triangles => Topology::TRIANGLE_LIST,
            InputTopology::TrianglesAdjacency => Topology::TRIANGLE_LIST_WITH_ADJACENCY,
        },
        _ if assembly == Assembly::Points => Topology::POINT_LIST,
        _ => Topology::TRIANGLE_LIST,
    }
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
    formats[held.scalars as usize - 1]
}

fn supply_vertices(job: &mut DrawJob, module: Reflection<'_>, inputs: &Inputs) {
    let locations = module.locations(StorageClass::Input, false);
    let stride = ATTRIBUTE_SIZE * locations.len().max(1);
    job.vertex_stride = stride as u32;
    job.vertex_bytes = vec![0; stride * (job.first_vertex + job.vertices) as usize];
    for ((&location, &held), offset) in locations.iter().zip((0..).step_by(ATTRIBUTE_SIZE)) {
        let format = attribute_format(held);
        job.attributes.push(vk::VertexInputAttributeDescription {
            location,
            binding: 0,
            format,
            offset: offset as u32,
        });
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

/// Each has room for a few more vertices than there should be, so that surplus ones show.
fn capture_buffers(module: Reflection<'_>, drawn: &Drawn) -> Result<Vec<Vec<u8>>, Halt> {
    let Some(last) = module.greatest(Decoration::XfbBuffer).filter(|_| module.has_mode(ExecutionMode::Xfb)) else {
        return Ok(Vec::new());
    };
    let vertices = drawn.primitives.iter().map(|primitive| primitive.vertices.len()).sum::<usize>() + 6;
    let stride = module.greatest(Decoration::XfbStride).unwrap_or(0).max(4);
    if (u64::from(last) + 1) * u64::from(stride) > MAX_CAPTURED_VERTEX {
        return Err(Halt::cannot("limit", format!("a captured vertex takes more than {MAX_CAPTURED_VERTEX} bytes")));
    }
    Ok((0..=last).map(|_| vec![BLANK; vertices * stride as usize]).collect())
}

//! Buffers, images, samplers, vertices and attachments.
//!
//! All contents are written as bits. Amber would round a float's digits, and has no way to write most NaNs, so an image
//! of floats gets a copy of one of integers.

use super::Refusal;
use super::expect::integer_format;
use super::pipeline::block;
use crate::subject::device::job::{Binding, DrawJob, Job, Picture, Resource, Work};
use crate::subject::device::judge::scalar;
use ash::vk;
use shadewright_recompiler::ir::Dim;
use shadewright_recompiler::target::DescriptorKind as Kind;

const VALUES_PER_LINE: usize = 8;
const SAMPLER_STATE: &str = "ADDRESS_MODE_U clamp_to_edge ADDRESS_MODE_V clamp_to_edge ADDRESS_MODE_W clamp_to_edge";

#[derive(Default)]
pub(super) struct Resources {
    pub declarations: String,
    /// The lines of the pipeline.
    pub bindings: Vec<String>,
    /// The commands that come before the run.
    pub uploads: String,
}

pub(super) fn declare(job: &Job) -> Result<Resources, Refusal> {
    let mut resources = Resources::default();
    let end = job.program.pushed_bytes.next_multiple_of(4);
    if end > 0 {
        resources.buffer("push_constants", &job.push_constants[..end as usize]);
        resources.bindings.push("BIND BUFFER push_constants AS push_constant".to_owned());
    }
    job.bindings.iter().try_for_each(|binding| resources.descriptor(binding))?;
    if let Work::Draw(draw) = &job.work {
        resources.vertices(draw);
        resources.frame(draw);
    }
    Ok(resources)
}

/// Labels may hold what Amber's names cannot, and need not differ between stages.
pub(super) fn element_name(binding: &Binding, element: usize) -> String {
    let name = format!("set{}_binding{}", binding.set, binding.binding);
    if binding.elements.len() > 1 { format!("{name}_element{element}") } else { name }
}

pub(super) fn attachment_name(picture: &Picture) -> String {
    picture.attachment.map_or_else(|| "depth".to_owned(), |location| format!("colour{location}"))
}

/// The bits of a channel, or of the whole texel if its format is packed.
pub(super) fn channel_width(picture: &Picture) -> u32 {
    let name = format!("{:?}", picture.format);
    let digits: String = name.chars().skip(1).take_while(char::is_ascii_digit).collect();
    digits.parse().ok().filter(|_| !name.contains("PACK")).unwrap_or(8 * picture.texel_size)
}

impl Resources {
    fn descriptor(&mut self, binding: &Binding) -> Result<(), Refusal> {
        let mut names = Vec::new();
        self.declarations += &format!("\n# {} `{}`\n", binding.stage, binding.label.escape_debug());
        let sampler = format!("set{}_binding{}_sampler", binding.set, binding.binding);
        if matches!(binding.kind, Kind::Sampler | Kind::CombinedImageSampler) {
            let comparison = if binding.compares { " COMPARE on COMPARE_OP less" } else { "" };
            self.declarations += &format!("SAMPLER {sampler} {SAMPLER_STATE}{comparison}\n");
        }
        for (element, resource) in binding.elements.iter().enumerate() {
            let name = element_name(binding, element);
            match resource {
                Resource::Buffer(_, bytes) => self.buffer(&name, bytes),
                Resource::Image(_, picture) => self.image(&name, plain(binding, picture)?),
                Resource::Sampler => {}
            }
            names.push(if binding.kind == Kind::Sampler { sampler.clone() } else { name });
        }
        let (object, usage) = match binding.kind {
            Kind::Sampler => ("SAMPLER", String::new()),
            Kind::CombinedImageSampler => ("BUFFER", format!(" AS combined_image_sampler SAMPLER {sampler}")),
            Kind::UniformBuffer => ("BUFFER", " AS uniform".into()),
            Kind::StorageBuffer => ("BUFFER", " AS storage".into()),
            Kind::SampledImage | Kind::InputAttachment => ("BUFFER", " AS sampled_image".into()),
            Kind::StorageImage => ("BUFFER", " AS storage_image".into()),
            Kind::UniformTexelBuffer => ("BUFFER", " AS uniform_texel_buffer".into()),
            Kind::StorageTexelBuffer => ("BUFFER", " AS storage_texel_buffer".into()),
        };
        let (array, names) = (if names.len() > 1 { "_ARRAY" } else { "" }, names.join(" "));
        let place = format!("DESCRIPTOR_SET {} BINDING {}", binding.set, binding.binding);
        self.bindings.push(format!("BIND {object}{array} {names}{usage} {place}"));
        Ok(())
    }

    fn buffer(&mut self, name: &str, bytes: &[u8]) {
        let start = format!("BUFFER {name} DATA_TYPE uint32");
        self.filled(&start, &format!(" SIZE {}", bytes.len() / 4), bytes, 32);
    }

    fn image(&mut self, name: &str, picture: &Picture) {
        let [width, height, depth] = picture.size;
        let shape = match picture.dim {
            Dim::D1 | Dim::Buffer => format!("DIM_1D WIDTH {width}"),
            Dim::D2 | Dim::Cube => format!("DIM_2D WIDTH {width} HEIGHT {height}"),
            Dim::D3 => format!("DIM_3D WIDTH {width} HEIGHT {height} DEPTH {depth}"),
        };
        let (format, bits) = (format!("{:?}", picture.format), channel_width(picture));
        let integers = integer_format(bits, 8 * picture.texel_size / bits, "UINT");
        if format == integers {
            return self.filled(&format!("IMAGE {name} FORMAT {format} {shape}"), "", &picture.bytes, bits);
        }
        self.filled(&format!("IMAGE {name}_start FORMAT {integers} {shape}"), "", &picture.bytes, bits);
        self.declarations += &format!("IMAGE {name} FORMAT {format} {shape}\n");
        self.uploads += &format!("COPY {name}_start TO {name}\n");
    }

    /// `size` is what a declaration must add if it does not list its values.
    fn filled(&mut self, start: &str, size: &str, bytes: &[u8], width: u32) {
        let values: Vec<_> = bytes.chunks(width as usize / 8).map(|bytes| scalar(bytes, 0, width)).collect();
        if values.iter().all(|&value| value == values[0]) {
            self.declarations += &format!("{start}{size} FILL {}\n", values[0]);
        } else {
            let line = |values: &[u64]| values.iter().map(|it| format!("{it:#x}")).collect::<Vec<_>>().join(" ");
            let lines: Vec<_> = values.chunks(VALUES_PER_LINE).map(line).collect();
            self.declarations += &(block(&format!("{start} DATA"), &lines).join("\n") + "\n");
        }
    }

    fn vertices(&mut self, draw: &DrawJob) {
        self.declarations.push('\n');
        if draw.attributes.is_empty() {
            self.declarations += "# No shader reads this, but Amber draws nothing without it.\n";
            self.buffer("attribute0", &vec![0; 4 * (draw.first_vertex + draw.vertices) as usize]);
            self.bindings.push("VERTEX_DATA attribute0 LOCATION 0".to_owned());
        }
        for &vk::VertexInputAttributeDescription { location, format, offset, .. } in &draw.attributes {
            let stride = if format >= vk::Format::R64_UINT { 32 } else { 16 };
            let vertices = draw.vertex_bytes.chunks(draw.vertex_stride as usize);
            let bytes: Vec<_> = vertices.flat_map(|vertex| &vertex[offset as usize..][..stride]).copied().collect();
            let name = format!("attribute{location}");
            self.buffer(&name, &bytes);
            self.bindings.push(format!("VERTEX_DATA {name} LOCATION {location} FORMAT {format:?} STRIDE {stride}"));
        }
    }

    /// The attachments start with a pattern, so that a pixel that is wrongly written or left out shows.
    fn frame(&mut self, draw: &DrawJob) {
        self.declarations.push('\n');
        let mut next_location = 0;
        for picture in &draw.frame {
            let name = attachment_name(picture);
            self.image(&name, picture);
            let Some(location) = picture.attachment else {
                self.bindings.push(format!("BIND BUFFER {name} AS depth_stencil"));
                continue;
            };
            // Amber allows no gaps.
            for unused in next_location..location {
                self.declarations += &format!("BUFFER unused{unused} FORMAT R8G8B8A8_UNORM\n");
                self.bindings.push(format!("BIND BUFFER unused{unused} AS color LOCATION {unused}"));
            }
            self.bindings.push(format!("BIND BUFFER {name} AS color LOCATION {location}"));
            next_location = location + 1;
        }
    }
}

/// The picture, if it is of a kind that Amber has.
fn plain<'a>(binding: &Binding, picture: &'a Picture) -> Result<&'a Picture, Refusal> {
    let lacking = match picture {
        Picture { attachment: Some(_), .. } => "has no input attachments",
        Picture { dim: Dim::Cube, .. } => "has no cube images",
        Picture { arrayed: true, .. } => "has no arrayed images",
        Picture { samples: 2.., .. } => "cannot fill a multisampled image",
        _ => return Ok(picture),
    };
    Err(Refusal::Inexpressible(format!("it {lacking} ({} `{}`)", binding.stage, binding.label)))
}

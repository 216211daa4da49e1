//! A job's resources, in descriptor sets.

use super::memory::{Buffer, Image};
use super::{Result, Scope, compile, failed};
use crate::subject::device::job::{Binding, Job, Resource};
use crate::subject::device::program::descriptor_type;
use ash::vk;
use shadewright_recompiler::target::DescriptorKind as Kind;
use std::collections::BTreeMap;

enum Object {
    Buffer(Buffer),
    Image(Image),
    Sampler,
}

pub(super) struct Bound {
    pub layout: vk::PipelineLayout,
    sets: Vec<vk::DescriptorSet>,
    /// By binding and element.
    objects: Vec<Vec<Object>>,
}

impl Bound {
    pub fn new(scope: &mut Scope<'_>, job: &Job) -> Result<Self> {
        let (layout, layouts) = compile::layouts(scope, &job.program)?;
        let sets = allocate_sets(scope, job, &layouts)?;
        let objects = job.bindings.iter().map(|binding| {
            let target =
                vk::WriteDescriptorSet::default().dst_set(sets[binding.set as usize]).dst_binding(binding.binding);
            let elements = binding.elements.iter().zip(0..);
            elements.map(|(resource, at)| write(scope, target.dst_array_element(at), binding, resource)).collect()
        });
        Ok(Self { layout, objects: objects.collect::<Result<_>>()?, sets })
    }

    /// The view of each input attachment, by its index.
    pub fn attachments(&self, job: &Job) -> BTreeMap<u32, vk::ImageView> {
        let resources = job.bindings.iter().flat_map(|binding| &binding.elements);
        let attachment = |pair: (&Resource, &Object)| match pair {
            (Resource::Image(_, picture), Object::Image(image)) => Some((picture.attachment?, image.view)),
            _ => None,
        };
        resources.zip(self.objects.iter().flatten()).filter_map(attachment).collect()
    }

    pub fn bind(&self, scope: &Scope<'_>, job: &Job, point: vk::PipelineBindPoint, pipeline: vk::Pipeline) {
        let (device, commands) = (scope.device(), scope.commands);
        // SAFETY: the pipeline has this layout, whose one range is the whole of the push constants.
        unsafe {
            device.cmd_bind_pipeline(commands, point, pipeline);
            device.cmd_push_constants(commands, self.layout, vk::ShaderStageFlags::ALL, 0, &job.push_constants);
            if !self.sets.is_empty() {
                device.cmd_bind_descriptor_sets(commands, point, self.layout, 0, &self.sets, &[]);
            }
        }
    }

    pub fn download(&self, scope: &Scope<'_>) {
        for object in self.objects.iter().flatten() {
            if let Object::Image(image) = object {
                image.download(scope);
            }
        }
    }

    pub fn read(&self, scope: &Scope<'_>) -> Vec<Vec<Vec<u8>>> {
        let read = |object: &Object| match object {
            Object::Buffer(buffer) | Object::Image(Image { staging: buffer, .. }) => buffer.read(scope),
            Object::Sampler => Vec::new(),
        };
        self.objects.iter().map(|elements| elements.iter().map(read).collect()).collect()
    }
}

fn allocate_sets(
    scope: &mut Scope<'_>,
    job: &Job,
    layouts: &[vk::DescriptorSetLayout],
) -> Result<Vec<vk::DescriptorSet>> {
    if layouts.is_empty() {
        return Ok(Vec::new());
    }
    let size = |binding: &Binding| vk::DescriptorPoolSize {
        ty: descriptor_type(binding.kind),
        descriptor_count: binding.elements.len() as u32,
    };
    let (device, sizes) = (scope.device(), job.bindings.iter().map(size).collect::<Vec<_>>());
    let info = vk::DescriptorPoolCreateInfo::default().max_sets(layouts.len() as u32).pool_sizes(&sizes);
    // SAFETY: the pool has room for exactly these sets.
    unsafe {
        let pool = scope.own("vkCreateDescriptorPool", device.create_descriptor_pool(&info, None))?;
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(layouts);
        device.allocate_descriptor_sets(&info).map_err(failed("vkAllocateDescriptorSets"))
    }
}

/// Makes a resource, and points a descriptor at it.
fn write(
    scope: &mut Scope<'_>,
    target: vk::WriteDescriptorSet<'_>,
    binding: &Binding,
    resource: &Resource,
) -> Result<Object> {
    use vk::{BufferUsageFlags as BufferUse, ImageUsageFlags as ImageUse};
    let (device, target) = (scope.device(), target.descriptor_type(descriptor_type(binding.kind)));
    // SAFETY: the set is not in use, and each arm below gives what the descriptor's type takes.
    let update = |write: vk::WriteDescriptorSet<'_>| unsafe { device.update_descriptor_sets(&[write], &[]) };
    let mut info = vk::DescriptorImageInfo::default().image_layout(vk::ImageLayout::GENERAL);
    if matches!(binding.kind, Kind::Sampler | Kind::CombinedImageSampler) {
        info.sampler = sampler(scope, binding.compares)?;
    }
    Ok(match (resource, binding.kind) {
        (Resource::Buffer(_, bytes), _) => {
            let buffer = Buffer::new(scope, BufferUse::UNIFORM_BUFFER | BufferUse::STORAGE_BUFFER, bytes)?;
            update(target.buffer_info(&[vk::DescriptorBufferInfo::default().buffer(buffer.raw).range(vk::WHOLE_SIZE)]));
            Object::Buffer(buffer)
        }
        (Resource::Image(_, picture), kind @ (Kind::UniformTexelBuffer | Kind::StorageTexelBuffer)) => {
            let is_storage = kind == Kind::StorageTexelBuffer;
            let usage = if is_storage { BufferUse::STORAGE_TEXEL_BUFFER } else { BufferUse::UNIFORM_TEXEL_BUFFER };
            let buffer = Buffer::new(scope, usage, &picture.bytes)?;
            update(target.texel_buffer_view(&[buffer.texel_view(scope, picture.format, is_storage)?]));
            Object::Buffer(buffer)
        }
        (Resource::Image(_, picture), kind) => {
            let usage = match kind {
                Kind::StorageImage => ImageUse::STORAGE,
                Kind::InputAttachment => ImageUse::INPUT_ATTACHMENT,
                _ => ImageUse::SAMPLED,
            };
            let image = Image::new(scope, picture, usage)?;
            update(target.image_info(&[info.image_view(image.view)]));
            Object::Image(image)
        }
        (Resource::Sampler, _) => {
            update(target.image_info(&[info]));
            Object::Sampler
        }
    })
}

/// It takes the nearest texel of the nearest level, and clamps to the edge.
fn sampler(scope: &mut Scope<'_>, compares: bool) -> Result<vk::Sampler> {
    let edge = vk::SamplerAddressMode::CLAMP_TO_EDGE;
    let info = vk::SamplerCreateInfo::default().address_mode_u(edge).address_mode_v(edge).address_mode_w(edge);
    let info = info.max_lod(vk::LOD_CLAMP_NONE).compare_enable(compares).compare_op(vk::CompareOp::LESS);
    // SAFETY: it needs no feature.
    scope.own("vkCreateSampler", unsafe { scope.device().create_sampler(&info, None) })
}

//! All calls into Vulkan. They take a plain [`Job`] and give back bytes, and know nothing of what is expected.
//!
//! Every handle that is passed in an `unsafe` block here was made from the same instance or device and is still alive:
//! an [`Instance`] outlives its [`Gpu`], and that outlives the [`Scope`] that owns the objects of one run.

mod descriptors;
mod features;
mod graphics;
mod instance;
mod memory;
mod scope;

pub(super) use features::Abilities;
pub(super) use instance::Instance;

use super::job::{Job, Observed, Work};
use super::{Halt, OpenError};
use ash::vk;
use descriptors::Bound;
use scope::Scope;
use shadewright_recompiler::ir::Stage;

type Result<T = ()> = std::result::Result<T, Halt>;

/// Names the call that failed.
fn failed(call: &'static str) -> impl Fn(vk::Result) -> Halt {
    move |result| Halt::Failed { call, result: format!("{result:?}") }
}

/// A logical device with one queue.
pub(super) struct Gpu {
    device: ash::Device,
    feedback: ash::ext::transform_feedback::Device,
    queue: vk::Queue,
    family: u32,
    physical: vk::PhysicalDevice,
    memory: vk::PhysicalDeviceMemoryProperties,
    pub instance: Instance,
}

impl Gpu {
    pub fn new(instance: Instance, abilities: &Abilities) -> std::result::Result<Self, OpenError> {
        let unusable = |reason: String| OpenError::Unusable { name: abilities.name(), reason };
        let family = abilities.queue_family.ok_or_else(|| unusable("no queue both draws and computes".into()))?;
        if abilities.core.api_version < vk::API_VERSION_1_2 {
            return Err(unusable("it lacks Vulkan 1.2".into()));
        }
        let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
        let extensions = abilities.extensions_to_enable();
        let physical = abilities.physical;
        let device = abilities.with_features_to_enable(|features| {
            let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&extensions);
            // SAFETY: the device reported these features and extensions, and the chain lives until the call returns.
            unsafe { instance.raw.create_device(physical, &info.push_next(features), None) }
        });
        let device = device.map_err(|result| unusable(format!("vkCreateDevice gave {result:?}")))?;
        // SAFETY: the device was made with this queue.
        let (queue, memory) = unsafe {
            (device.get_device_queue(family, 0), instance.raw.get_physical_device_memory_properties(physical))
        };
        let feedback = ash::ext::transform_feedback::Device::new(&instance.raw, &device);
        Ok(Self { device, feedback, queue, family, physical, memory, instance })
    }

    /// Runs a job to its end, however long that takes. Its modules must be valid, and fit the device.
    pub fn run(&mut self, job: &Job<'_>) -> Result<Observed> {
        let scope = &mut Scope::begin(self)?;
        let bound = Bound::new(scope, job)?;
        let targets = match &job.work {
            &Work::Dispatch(groups) => dispatch(scope, job, &bound, groups).map(|()| None)?,
            Work::Draw(draw) => Some(graphics::draw(scope, job, draw, &bound)?),
        };
        scope.barrier();
        bound.download(scope);
        targets.iter().for_each(|targets| targets.download(scope));
        scope.finish()?;
        let mut observed = Observed { resources: bound.read(scope), ..Observed::default() };
        targets.iter().for_each(|targets| targets.read(scope, &mut observed));
        Ok(observed)
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // SAFETY: every scope has waited for its work and destroyed its objects.
        unsafe { self.device.destroy_device(None) }
    }
}

fn stage_flag(stage: Stage) -> vk::ShaderStageFlags {
    match stage {
        Stage::Vertex => vk::ShaderStageFlags::VERTEX,
        Stage::TessControl => vk::ShaderStageFlags::TESSELLATION_CONTROL,
        Stage::TessEval => vk::ShaderStageFlags::TESSELLATION_EVALUATION,
        Stage::Geometry => vk::ShaderStageFlags::GEOMETRY,
        Stage::Fragment => vk::ShaderStageFlags::FRAGMENT,
        Stage::Compute => vk::ShaderStageFlags::COMPUTE,
    }
}

fn shader_stages<'a>(scope: &mut Scope<'_>, job: &'a Job<'_>) -> Result<Vec<vk::PipelineShaderStageCreateInfo<'a>>> {
    let stages = job.shaders.iter().map(|shader| {
        let info = vk::ShaderModuleCreateInfo::default().code(shader.module.words());
        // SAFETY: the caller of `Gpu::run` has validated the words.
        let module = scope.own("vkCreateShaderModule", unsafe { scope.device().create_shader_module(&info, None) })?;
        let info = vk::PipelineShaderStageCreateInfo::default();
        Ok(info.stage(stage_flag(shader.stage)).module(module).name(&shader.entry_point))
    });
    stages.collect()
}

fn dispatch(scope: &mut Scope<'_>, job: &Job<'_>, bound: &Bound, [x, y, z]: [u32; 3]) -> Result {
    let info = vk::ComputePipelineCreateInfo::default().stage(shader_stages(scope, job)?[0]).layout(bound.layout);
    // SAFETY: the layout has every descriptor of the module.
    let made = unsafe { scope.device().create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
    let pipeline = scope.own("vkCreateComputePipelines", made.map(|all| all[0]).map_err(|(_, result)| result))?;
    scope.barrier();
    bound.bind(scope, job, vk::PipelineBindPoint::COMPUTE, pipeline);
    // SAFETY: the pipeline and its descriptors are bound, and the counts are within Vulkan's least limits.
    unsafe { scope.device().cmd_dispatch(scope.commands, x, y, z) };
    Ok(())
}

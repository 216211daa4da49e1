//! All calls into Vulkan. They take a plain [`Job`] and give back bytes, and know nothing of what is expected.
//!
//! Every handle that is passed in an `unsafe` block here was made from the same instance or device and is still alive:
//! an [`Instance`] outlives its [`Gpu`], and that outlives the [`Scope`] that owns the objects of one run.

mod compile;
mod descriptors;
mod extensions;
mod features;
mod graphics;
mod instance;
mod memory;
mod scope;

pub(super) use features::Abilities;
pub(super) use instance::Instance;

use super::job::{DrawJob, Job, Observed, Program, Work};
use super::{Halt, OpenError};
use ash::vk;
use descriptors::Bound;
use memory::Buffer;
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

    /// Makes a pipeline, and runs nothing. Its modules must be valid, and fit the device. `draw` is its state if it draws.
    pub fn compile(&mut self, program: &Program, draw: Option<&DrawJob>) -> Result {
        let scope = &mut Scope::without_commands(self);
        let (layout, _) = compile::layouts(scope, program)?;
        match draw {
            Some(draw) => {
                let pass = graphics::render_pass(scope, draw, &program.attachments)?;
                graphics::pipeline(scope, program, draw, layout, pass)?
            }
            None if program.shaders[0].stage.is_some() => compile::compute_pipeline(scope, program, layout)?,
            None => compile::ray_pipeline(scope, program, layout)?,
        };
        Ok(())
    }

    /// `heap_size` is in bytes, and must be 0 on a device without buffer addresses.
    pub fn begin(&mut self, heap_size: usize) -> Result<Session<'_>> {
        let mut session = Session { scope: Scope::begin(self)?, heap: None, heap_address: 0 };
        if heap_size > 0 {
            let heap =
                Buffer::new(&mut session.scope, vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS, &vec![0; heap_size])?;
            let info = vk::BufferDeviceAddressInfo::default().buffer(heap.raw);
            // SAFETY: the feature is enabled, and the buffer and its memory were made for this.
            session.heap_address = unsafe { session.scope.device().get_buffer_device_address(&info) };
            session.heap = Some(heap);
        }
        Ok(session)
    }
}

/// One run. It starts before its job is made, which depends on where the buffers with addresses are.
pub(super) struct Session<'a> {
    scope: Scope<'a>,
    heap: Option<Buffer>,
    pub heap_address: u64,
}

impl Session<'_> {
    /// Runs a job to its end, however long that takes. Its modules must be valid, and fit the device.
    pub fn run(mut self, job: &Job) -> Result<Observed> {
        let scope = &mut self.scope;
        if let Some(heap) = &mut self.heap {
            job.pointees.iter().for_each(|pointee| heap.write(scope, pointee.offset, &pointee.bytes));
        }
        let bound = Bound::new(scope, job)?;
        let targets = match &job.work {
            &Work::Dispatch(groups) => dispatch(scope, job, &bound, groups).map(|()| None)?,
            Work::Draw(draw) => Some(graphics::draw(scope, job, draw, &bound)?),
        };
        scope.barrier();
        bound.download(scope);
        targets.iter().for_each(|targets| targets.download(scope));
        scope.finish()?;
        let heap = self.heap.map(|heap| heap.read(scope)).unwrap_or_default();
        let mut observed = Observed { resources: bound.read(scope), heap, ..Observed::default() };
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

fn dispatch(scope: &mut Scope<'_>, job: &Job, bound: &Bound, [x, y, z]: [u32; 3]) -> Result {
    let pipeline = compile::compute_pipeline(scope, &job.program, bound.layout)?;
    scope.barrier();
    bound.bind(scope, job, vk::PipelineBindPoint::COMPUTE, pipeline);
    // SAFETY: the pipeline and its descriptors are bound, and the counts are within Vulkan's least limits.
    unsafe { scope.device().cmd_dispatch(scope.commands, x, y, z) };
    Ok(())
}

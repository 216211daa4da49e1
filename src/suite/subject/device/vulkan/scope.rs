//! The command buffer of one run, and the objects that die with it.

use super::{Gpu, Result, failed};
use ash::prelude::VkResult;
use ash::vk::{self, Handle};

pub(super) struct Scope<'a> {
    pub gpu: &'a Gpu,
    /// Recording, from [`Scope::begin`] until [`Scope::finish`].
    pub commands: vk::CommandBuffer,
    objects: Vec<(vk::ObjectType, u64)>,
}

impl<'a> Scope<'a> {
    /// For objects alone. A driver with no hardware behind it, as RADV can be, crashes on a command buffer.
    pub fn without_commands(gpu: &'a Gpu) -> Self {
        Self { gpu, commands: vk::CommandBuffer::null(), objects: Vec::new() }
    }

    pub fn begin(gpu: &'a Gpu) -> Result<Self> {
        let (mut scope, device) = (Self::without_commands(gpu), &gpu.device);
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(gpu.family);
        // SAFETY: the pool is for the device's queue, and only this scope uses it.
        unsafe {
            let pool = scope.own("vkCreateCommandPool", device.create_command_pool(&info, None))?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            scope.commands = device.allocate_command_buffers(&info).map_err(failed("vkAllocateCommandBuffers"))?[0];
            device.begin_command_buffer(scope.commands, &Default::default()).map_err(failed("vkBeginCommandBuffer"))?;
        }
        Ok(scope)
    }

    pub fn device(&self) -> &'a ash::Device {
        &self.gpu.device
    }

    /// Takes charge of what `call` made.
    pub fn own<T: Handle + Copy>(&mut self, call: &'static str, made: VkResult<T>) -> Result<T> {
        let object = made.map_err(failed(call))?;
        self.objects.push((T::TYPE, object.as_raw()));
        Ok(object)
    }

    /// Makes all writes so far visible to all that follows, the host included.
    pub fn barrier(&self) {
        self.barrier_with(&[]);
    }

    pub fn barrier_with(&self, images: &[vk::ImageMemoryBarrier<'_>]) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stages};
        let memory = vk::MemoryBarrier::default()
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE | Access::HOST_READ);
        let (before, after) = (Stages::ALL_COMMANDS, Stages::ALL_COMMANDS | Stages::HOST);
        // SAFETY: the buffer is recording, outside a render pass.
        unsafe {
            self.device().cmd_pipeline_barrier(self.commands, before, after, Default::default(), &[memory], &[], images)
        }
    }

    /// Submits the commands and waits for them.
    pub fn finish(&mut self) -> Result {
        self.barrier();
        let (device, queue, commands) = (self.device(), self.gpu.queue, [self.commands]);
        // SAFETY: a session has its `Gpu` to itself, so nothing else uses the queue.
        unsafe {
            device.end_command_buffer(self.commands).map_err(failed("vkEndCommandBuffer"))?;
            let submit = vk::SubmitInfo::default().command_buffers(&commands);
            device.queue_submit(queue, &[submit], vk::Fence::null()).map_err(failed("vkQueueSubmit"))?;
            device.queue_wait_idle(queue).map_err(failed("vkQueueWaitIdle"))
        }
    }
}

impl Drop for Scope<'_> {
    fn drop(&mut self) {
        let device = self.device();
        macro_rules! destroy {
            ($kind:expr, $raw:expr; $($name:ident $call:ident,)*) => {
                match $kind {
                    // SAFETY: the commands were never submitted, or have ended, or the device is lost.
                    $(vk::ObjectType::$name => unsafe { device.$call(Handle::from_raw($raw), None) },)*
                    other => unreachable!("no run makes a {other:?}"),
                }
            };
        }
        for (kind, raw) in self.objects.drain(..).rev() {
            destroy! {
                kind, raw;
                COMMAND_POOL destroy_command_pool,
                DEVICE_MEMORY free_memory,
                BUFFER destroy_buffer,
                BUFFER_VIEW destroy_buffer_view,
                IMAGE destroy_image,
                IMAGE_VIEW destroy_image_view,
                SAMPLER destroy_sampler,
                SHADER_MODULE destroy_shader_module,
                DESCRIPTOR_SET_LAYOUT destroy_descriptor_set_layout,
                DESCRIPTOR_POOL destroy_descriptor_pool,
                PIPELINE_LAYOUT destroy_pipeline_layout,
                PIPELINE destroy_pipeline,
                RENDER_PASS destroy_render_pass,
                FRAMEBUFFER destroy_framebuffer,
            }
        }
    }
}

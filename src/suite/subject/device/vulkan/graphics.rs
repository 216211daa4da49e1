//! One draw, in a render pass of its own.

use super::memory::{Buffer, Image};
use super::{Bound, Result, Scope, compile};
use crate::subject::device::job::{DrawJob, Job, Observed, Program};
use ash::vk;
use shadewright_spirv::machine::FRAME;
use std::collections::BTreeMap;

const AREA: vk::Rect2D =
    vk::Rect2D { offset: vk::Offset2D { x: 0, y: 0 }, extent: vk::Extent2D { width: FRAME[0], height: FRAME[1] } };

/// What a draw writes besides its descriptors.
pub(super) struct Targets {
    /// The depth, then the colours.
    frame: Vec<Image>,
    captures: Vec<Buffer>,
}

impl Targets {
    pub fn download(&self, scope: &Scope<'_>) {
        self.frame.iter().for_each(|image| image.download(scope));
    }

    pub fn read(&self, scope: &Scope<'_>, observed: &mut Observed) {
        observed.frame = self.frame.iter().map(|image| image.staging.read(scope)).collect();
        observed.captures = self.captures.iter().map(|buffer| buffer.read(scope)).collect();
    }
}

pub(super) fn draw(scope: &mut Scope<'_>, job: &Job, draw: &DrawJob, bound: &Bound) -> Result<Targets> {
    let mut targets = Targets { frame: Vec::new(), captures: Vec::new() };
    for (picture, position) in draw.frame.iter().zip(0..) {
        use vk::ImageUsageFlags as Usage;
        let usage = if position == 0 { Usage::DEPTH_STENCIL_ATTACHMENT } else { Usage::COLOR_ATTACHMENT };
        targets.frame.push(Image::new(scope, picture, usage)?);
    }
    for bytes in &draw.captures {
        targets.captures.push(Buffer::new(scope, vk::BufferUsageFlags::TRANSFORM_FEEDBACK_BUFFER_EXT, bytes)?);
    }
    let pass = render_pass(scope, draw, &job.program.attachments)?;
    let views = targets.frame.iter().map(|image| image.view).chain(bound.attachments(job).into_values());
    let framebuffer = framebuffer(scope, pass, &views.collect::<Vec<_>>(), draw.layers)?;
    let pipeline = pipeline(scope, &job.program, draw, bound.layout, pass)?;
    let vertices = Buffer::new(scope, vk::BufferUsageFlags::VERTEX_BUFFER, &draw.vertex_bytes)?;
    scope.barrier();
    bound.bind(scope, job, vk::PipelineBindPoint::GRAPHICS, pipeline);

    let (device, commands, feedback) = (scope.device(), scope.commands, scope.gpu.feedback.fp());
    let begin = vk::RenderPassBeginInfo::default().render_pass(pass).framebuffer(framebuffer).render_area(AREA);
    // SAFETY: the pipeline was made for this pass, and the vertex buffer holds every vertex. A job has captures only
    // where the extension is enabled, and no more than the device's count; with no counters, the pointers may be null.
    unsafe {
        device.cmd_begin_render_pass(commands, &begin, vk::SubpassContents::INLINE);
        device.cmd_bind_vertex_buffers(commands, 0, &[vertices.raw], &[0]);
        for (buffer, index) in targets.captures.iter().zip(0..) {
            (feedback.cmd_bind_transform_feedback_buffers_ext)(commands, index, 1, &buffer.raw, &0, &vk::WHOLE_SIZE);
        }
        if !targets.captures.is_empty() {
            (feedback.cmd_begin_transform_feedback_ext)(commands, 0, 0, std::ptr::null(), std::ptr::null());
        }
        device.cmd_draw(commands, draw.vertices, 1, draw.first_vertex, draw.first_instance);
        if !targets.captures.is_empty() {
            (feedback.cmd_end_transform_feedback_ext)(commands, 0, 0, std::ptr::null(), std::ptr::null());
        }
        device.cmd_end_render_pass(commands);
    }
    Ok(targets)
}

/// A reference for each index up to the greatest, to the attachments from `first` on.
fn references(indices: &[u32], first: u32) -> Vec<vk::AttachmentReference> {
    let reference = |index: u32| {
        let position = indices.iter().position(|&used| used == index);
        let attachment = position.map_or(vk::ATTACHMENT_UNUSED, |position| first + position as u32);
        vk::AttachmentReference { attachment, layout: vk::ImageLayout::GENERAL }
    };
    (0..indices.iter().max().map_or(0, |last| last + 1)).map(reference).collect()
}

fn colour_references(draw: &DrawJob) -> Vec<vk::AttachmentReference> {
    references(&draw.frame.iter().filter_map(|picture| picture.attachment).collect::<Vec<_>>(), 1)
}

/// Its attachments are the frame's, and then the input attachments.
pub(super) fn render_pass(
    scope: &mut Scope<'_>,
    draw: &DrawJob,
    inputs: &BTreeMap<u32, vk::Format>,
) -> Result<vk::RenderPass> {
    let general = vk::ImageLayout::GENERAL;
    let kept = vk::AttachmentDescription::default().initial_layout(general).final_layout(general);
    let formats = draw.frame.iter().map(|picture| picture.format).chain(inputs.values().copied());
    let attachments: Vec<_> = formats.map(|format| kept.format(format).samples(vk::SampleCountFlags::TYPE_1)).collect();
    let (depth, colours) = (vk::AttachmentReference { attachment: 0, layout: general }, colour_references(draw));
    let inputs = references(&inputs.keys().copied().collect::<Vec<_>>(), draw.frame.len() as u32);
    let mut subpass = vk::SubpassDescription::default().color_attachments(&colours).input_attachments(&inputs);
    if !draw.frame.is_empty() {
        subpass = subpass.depth_stencil_attachment(&depth);
    }
    let subpasses = [subpass];
    let info = vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpasses);
    // SAFETY: every reference is to one of the descriptions.
    scope.own("vkCreateRenderPass", unsafe { scope.device().create_render_pass(&info, None) })
}

fn framebuffer(
    scope: &mut Scope<'_>,
    pass: vk::RenderPass,
    views: &[vk::ImageView],
    layers: u32,
) -> Result<vk::Framebuffer> {
    let info = vk::FramebufferCreateInfo::default().render_pass(pass).attachments(views);
    let info = info.width(FRAME[0]).height(FRAME[1]).layers(layers);
    // SAFETY: the views are in the order of the pass's descriptions, and all have the frame's size and layers.
    scope.own("vkCreateFramebuffer", unsafe { scope.device().create_framebuffer(&info, None) })
}

/// Nothing is culled or blended, and the depth test always passes and writes.
pub(super) fn pipeline(
    scope: &mut Scope<'_>,
    program: &Program,
    draw: &DrawJob,
    layout: vk::PipelineLayout,
    pass: vk::RenderPass,
) -> Result<vk::Pipeline> {
    let bindings = [vk::VertexInputBindingDescription::default().stride(draw.vertex_stride)];
    let input = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_binding_descriptions(&bindings)
        .vertex_attribute_descriptions(&draw.attributes);
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(draw.topology);
    let tessellation = vk::PipelineTessellationStateCreateInfo::default().patch_control_points(draw.patch_size);
    let viewport = vk::Viewport::default().width(FRAME[0] as f32).height(FRAME[1] as f32).max_depth(1.0);
    let (viewports, scissors) = (vec![viewport; draw.viewports as usize], vec![AREA; draw.viewports as usize]);
    let viewport = vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
    let rasterization = vk::PipelineRasterizationStateCreateInfo::default()
        .rasterizer_discard_enable(draw.frame.is_empty())
        .line_width(1.0)
        .front_face(vk::FrontFace::COUNTER_CLOCKWISE);
    let samples = vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let depth = vk::PipelineDepthStencilStateCreateInfo::default().depth_test_enable(true).depth_write_enable(true);
    let depth = depth.depth_compare_op(vk::CompareOp::ALWAYS);
    let unblended = vk::PipelineColorBlendAttachmentState::default().color_write_mask(vk::ColorComponentFlags::RGBA);
    let colours = vec![unblended; colour_references(draw).len()];
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&colours);
    let mut info = vk::GraphicsPipelineCreateInfo::default()
        .tessellation_state(&tessellation)
        .viewport_state(&viewport)
        .rasterization_state(&rasterization)
        .multisample_state(&samples)
        .depth_stencil_state(&depth)
        .color_blend_state(&blend)
        .layout(layout)
        .render_pass(pass);
    if program.shaders[0].flag == vk::ShaderStageFlags::VERTEX {
        info = info.vertex_input_state(&input).input_assembly_state(&assembly);
    }
    let device = scope.device();
    let made = compile::with_stages(scope, program, |stages| {
        // SAFETY: the state suits the modules and is within the device's limits.
        unsafe { device.create_graphics_pipelines(vk::PipelineCache::null(), &[info.stages(stages)], None) }
    })?;
    scope.own("vkCreateGraphicsPipelines", made.map(|all| all[0]).map_err(|(_, result)| result))
}

//! Whether a pipeline is within what a device has. Vulkan leaves the rest undefined, so none of it may reach a driver.

use super::job::{DrawJob, Job, Resource, Work};
use super::reflect::Reflection;
use super::vulkan::Abilities;
use super::{Description, Halt};
use crate::case::Case;
use crate::oracle::{self, ComplaintKind};
use ash::vk;
use shadewright_recompiler::Module;
use shadewright_recompiler::ir::{OutputTopology, Role, Stage};
use shadewright_recompiler::target::{DescriptorKind as Kind, Feature};
use shadewright_spirv::machine::{self, Modes, Outcome, Port};
use spirv::{BuiltIn, Capability, Decoration, StorageClass};

fn at_most(what: &str, count: u32, limit: u32) -> Result<(), Halt> {
    if count <= limit {
        Ok(())
    } else {
        Err(Halt::cannot("limit", format!("{what}: {count}, and the device allows {limit}")))
    }
}

fn demand(is_met: bool, what: &str) -> Result<(), Halt> {
    if is_met { Ok(()) } else { Err(Halt::cannot("feature", format!("the device lacks {what}"))) }
}

/// Another compiler's `words` may declare what `reference` does not, or be of a later version.
pub(super) fn check_profile(
    description: &Description,
    case: &Case,
    reference: &[Module],
    words: &[&[u32]],
) -> Result<(), Halt> {
    let profile = description.runnable_profile();
    let is_within = case.profile.features.iter().all(|feature| profile.has(feature))
        && case.profile.spirv_version <= profile.spirv_version
        && case.profile.max_clip_distances <= profile.max_clip_distances;
    if is_within && reference.iter().zip(words).all(|(module, &words)| module.words == words) {
        return Ok(());
    }
    let running = |(module, words): (&Module, &&[u32])| Module { words: words.to_vec(), info: module.info.clone() };
    let modules: Vec<_> = reference.iter().zip(words).map(running).collect();
    let report =
        oracle::check_pipeline(&case.source.programs().iter().collect::<Vec<_>>(), &modules, &profile, &case.runtime);
    let beyond = report.findings().find(|complaint| complaint.kind == ComplaintKind::BeyondProfile);
    beyond.map_or(Ok(()), |beyond| Err(Halt::cannot("feature", beyond.message.clone())))
}

/// What else can be said before the evaluator runs.
pub(super) fn check_modules(
    (device, description): (&Abilities, &Description),
    case: &Case,
    modules: &[Module],
    reflections: &[Reflection<'_>],
) -> Result<(), Halt> {
    let limits = &description.limits;
    let attributes =
        case.source.programs().iter().flat_map(|program| program.variables.inputs().chain(program.variables.outputs()));
    for (_, mask) in attributes.filter(|(_, attribute)| attribute.role == Role::BuiltIn(machine::BuiltIn::SampleMask)) {
        at_most("words of sample mask", mask.shape.scalars(), device.core.limits.max_sample_mask_words)?;
    }
    for (Module { info, .. }, module) in modules.iter().zip(reflections) {
        let is_extension =
            |capability| matches!(capability, Capability::SubgroupBallotKHR | Capability::SubgroupVoteKHR);
        demand(!module.uses_subgroups() || device.has_subgroups_in(info.stage), "subgroups in this stage")?;
        demand(!module.declares(is_extension) || limits.subgroup_extensions, "the subgroup extensions")?;
        demand(!module.has_second_source() || limits.dual_source, "dual-source blending")?;
        let modes = [info.float_controls.f16, info.float_controls.f32, info.float_controls.f64];
        let chosen = modes.iter().filter(|mode| mode.denorms.is_some() || mode.rounding.is_some()).count();
        demand(chosen <= 1 || limits.independent_float_modes, "float modes that differ by width")?;
    }
    Ok(())
}

pub(super) fn check_job(
    (device, description): (&Abilities, &Description),
    job: &Job<'_>,
    modules: &[Reflection<'_>],
    expected: &Outcome,
) -> Result<(), Halt> {
    let limits = &device.core.limits;
    at_most("bytes of push constants", job.push_constants.len() as u32, limits.max_push_constants_size)?;
    job.shaders.iter().try_for_each(|shader| check_descriptors(limits, job, shader.stage))?;
    let Work::Draw(draw) = &job.work else {
        at_most("bytes of workgroup memory", modules[0].workgroup_bytes(), limits.max_compute_shared_memory_size)?;
        let size = expected.stages[0].modes.workgroup_size;
        (0..3).try_for_each(|axis| at_most("workgroup size", size[axis], limits.max_compute_work_group_size[axis]))?;
        return at_most("invocations", size.iter().product(), limits.max_compute_work_group_invocations);
    };
    check_draw(device, job, draw)?;
    let is_wide = |attribute: &vk::VertexInputAttributeDescription| attribute.format >= vk::Format::R64_UINT;
    demand(!draw.attributes.iter().any(is_wide) || description.limits.wide_attributes, "64-bit attributes")?;
    for (&module, stage) in modules.iter().zip(&expected.stages) {
        check_interface(device, module, &stage.modes)?;
    }
    check_point_size(description, draw, expected)
}

fn check_descriptors(limits: &vk::PhysicalDeviceLimits, job: &Job<'_>, stage: Stage) -> Result<(), Halt> {
    let kinds: [(&str, &[Kind], u32); 6] = [
        ("uniform buffers", &[Kind::UniformBuffer], limits.max_per_stage_descriptor_uniform_buffers),
        ("storage buffers", &[Kind::StorageBuffer], limits.max_per_stage_descriptor_storage_buffers),
        ("samplers", &[Kind::Sampler, Kind::CombinedImageSampler], limits.max_per_stage_descriptor_samplers),
        (
            "textures",
            &[Kind::CombinedImageSampler, Kind::SampledImage, Kind::UniformTexelBuffer],
            limits.max_per_stage_descriptor_sampled_images,
        ),
        (
            "storage images",
            &[Kind::StorageImage, Kind::StorageTexelBuffer],
            limits.max_per_stage_descriptor_storage_images,
        ),
        ("input attachments", &[Kind::InputAttachment], limits.max_per_stage_descriptor_input_attachments),
    ];
    let bindings = || job.bindings.iter().filter(|binding| binding.stage == stage);
    for (name, kinds, limit) in kinds {
        let counts = bindings().filter(|binding| kinds.contains(&binding.kind)).map(|binding| binding.elements.len());
        at_most(name, counts.sum::<usize>() as u32, limit)?;
    }
    for binding in bindings() {
        at_most("descriptor sets", binding.set.saturating_add(1), limits.max_bound_descriptor_sets)?;
        for element in &binding.elements {
            match (element, binding.kind) {
                (Resource::Buffer(_, bytes), Kind::UniformBuffer) => {
                    at_most("bytes of a uniform buffer", bytes.len() as u32, limits.max_uniform_buffer_range)?;
                }
                (Resource::Image(_, picture), Kind::UniformTexelBuffer | Kind::StorageTexelBuffer) => {
                    at_most("texels of a buffer", picture.size[0], limits.max_texel_buffer_elements)?;
                }
                _ => {}
            }
        }
    }
    Ok(())
}

fn check_draw(device: &Abilities, job: &Job<'_>, draw: &DrawJob) -> Result<(), Halt> {
    let (core, limits) = (&device.features.core, &device.core.limits);
    let stores = [core.vertex_pipeline_stores_and_atomics, core.fragment_stores_and_atomics];
    demand(stores == [vk::TRUE; 2] && core.large_points == vk::TRUE, "large points, or stores in every stage")?;
    demand(draw.viewports == 1 || core.multi_viewport == vk::TRUE, "several viewports")?;
    at_most("capture buffers", draw.captures.len() as u32, device.feedback.max_transform_feedback_buffers)?;
    at_most("bytes of a vertex", draw.vertex_stride, limits.max_vertex_input_binding_stride)?;
    let mut indices = Vec::new();
    for element in job.bindings.iter().flat_map(|binding| &binding.elements) {
        let Resource::Image(_, picture) = element else { continue };
        let Some(index) = picture.attachment else { continue };
        at_most("input attachments", index.saturating_add(1), limits.max_per_stage_descriptor_input_attachments)?;
        if picture.samples > 1 || draw.layers > 1 || indices.contains(&index) {
            return Err(Halt::cannot(
                "input-attachment",
                "an input attachment is multisampled, layered or declared twice",
            ));
        }
        indices.push(index);
    }
    Ok(())
}

fn check_interface(device: &Abilities, module: Reflection<'_>, modes: &Modes) -> Result<(), Halt> {
    let (limits, stage) = (&device.core.limits, modes.stage);
    let end = |class, is_arrayed| {
        let ports = module.locations(class, is_arrayed).into_iter().flat_map(|(at, held)| held.ports(at));
        ports
            .map(|port| if let Port::Generic { location, .. } = port { 4 * (location + 1) } else { 0 })
            .max()
            .unwrap_or(0)
    };
    let inputs = end(StorageClass::Input, !matches!(stage, Stage::Vertex | Stage::Fragment));
    let outputs = end(StorageClass::Output, stage == Stage::TessControl);
    // Built-ins count too: a position, a point size, eight distances, a layer, a viewport and an id.
    let spare = |limit: u32| limit.saturating_sub(16);
    let (most_inputs, most_outputs) = match stage {
        Stage::Vertex => (4 * limits.max_vertex_input_attributes, spare(limits.max_vertex_output_components)),
        Stage::TessControl => (
            spare(limits.max_tessellation_control_per_vertex_input_components),
            spare(limits.max_tessellation_control_per_vertex_output_components),
        ),
        Stage::TessEval => (
            spare(limits.max_tessellation_evaluation_input_components),
            spare(limits.max_tessellation_evaluation_output_components),
        ),
        Stage::Geometry => (spare(limits.max_geometry_input_components), spare(limits.max_geometry_output_components)),
        _ => (spare(limits.max_fragment_input_components), 4 * limits.max_color_attachments),
    };
    at_most("input components", inputs, most_inputs)?;
    at_most("output components", outputs, most_outputs)?;
    if let Some(stride) = module.greatest(Decoration::XfbStride) {
        let feedback = &device.feedback;
        let limit =
            feedback.max_transform_feedback_buffer_data_stride.min(feedback.max_transform_feedback_buffer_data_size);
        at_most("bytes of a captured vertex", stride, limit)?;
    }
    if stage == Stage::Geometry {
        let declared = module.locations(StorageClass::Output, false);
        let components = declared.values().map(|held| held.scalars * held.width.div_ceil(32)).sum::<u32>() + 16;
        at_most("invocations", modes.invocations, limits.max_geometry_shader_invocations)?;
        at_most("emitted vertices", modes.output_vertices, limits.max_geometry_output_vertices)?;
        at_most("emitted components", components * modes.output_vertices, limits.max_geometry_total_output_components)?;
    }
    demand(!module.has_builtin(BuiltIn::ViewportMaskNV), "a model of viewport masks")
}

/// Points need a size, whether or not they are rasterized.
fn check_point_size(description: &Description, draw: &DrawJob, expected: &Outcome) -> Result<(), Halt> {
    let Some(last) = expected.stages.iter().rfind(|stage| stage.modes.stage.feeds_rasterizer()) else { return Ok(()) };
    let can_write = description.profile.has(Feature::TessGeometryPointSize);
    let needs_one = match last.modes.stage {
        Stage::Geometry => can_write && last.modes.output_topology == OutputTopology::Points,
        Stage::TessEval => can_write && last.modes.tess_point_mode,
        _ => draw.topology == vk::PrimitiveTopology::POINT_LIST,
    };
    let mut primitives =
        expected.drawn.iter().flat_map(|drawn| &drawn.primitives).filter(|primitive| primitive.stream == 0);
    let has_one = primitives
        .all(|primitive| primitive.vertices[0].varyings.get(Port::BuiltIn(machine::BuiltIn::PointSize, 0)).is_some());
    demand(!needs_one || has_one || description.profile.has(Feature::Maintenance5), "a default size for points")
}

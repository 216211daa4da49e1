//! Whether a pipeline is within what a device has. Vulkan leaves the rest undefined, so none of it may reach a driver.

use super::draw::captures;
use super::job::{DrawJob, Job, Program, Resource, Work};
use super::needs::demand;
use super::reflect::Reflection;
use super::vulkan::Abilities;
use super::{Description, Halt};
use crate::case::Case;
use crate::oracle::{self, ComplaintKind};
use ash::vk;
use shadewright_recompiler::Module;
use shadewright_recompiler::target::{DescriptorKind as Kind, Feature};
use shadewright_spirv::machine::Port;
use spirv::{BuiltIn, ExecutionMode as Mode, ExecutionModel as Model, StorageClass};

fn at_most(what: &str, count: u32, limit: u32) -> Result<(), Halt> {
    if count <= limit {
        Ok(())
    } else {
        Err(Halt::cannot("limit", format!("{what}: {count}, and the device allows {limit}")))
    }
}

/// For a case in the IR. Another compiler's `words` may declare what `reference` does not, or be of a later version.
pub(super) fn check_profile(
    description: &Description,
    case: &Case,
    reference: &[Module],
    words: &[&[u32]],
) -> Result<(), Halt> {
    let profile = description.profile;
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

/// All that must hold for the pipeline to be made. `draw` is its state, if it draws.
pub(super) fn check_program(
    (device, description): (&Abilities, &Description),
    stages: &[Reflection<'_>],
    program: &Program,
    draw: Option<&DrawJob>,
) -> Result<(), Halt> {
    let limits = &device.core.limits;
    at_most("bytes of push constants", program.push_range(), limits.max_push_constants_size)?;
    program.shaders.iter().try_for_each(|shader| check_descriptors(device, program, shader.flag))?;
    stages.iter().try_for_each(|stage| check_stage(device, stage))?;
    let Some(draw) = draw else { return Ok(()) };

    let core = &device.features.core;
    let stores = [core.vertex_pipeline_stores_and_atomics, core.fragment_stores_and_atomics];
    demand(stores == [vk::TRUE; 2] && core.large_points == vk::TRUE, "large points, or stores in every stage")?;
    demand(draw.viewports == 1 || core.multi_viewport == vk::TRUE, "several viewports")?;
    at_most("bytes of a vertex", draw.vertex_stride, limits.max_vertex_input_binding_stride)?;
    let is_wide = |attribute: &vk::VertexInputAttributeDescription| attribute.format >= vk::Format::R64_UINT;
    demand(!draw.attributes.iter().any(is_wide) || description.limits.wide_attributes, "64-bit attributes")?;
    if draw.topology == vk::PrimitiveTopology::PATCH_LIST {
        at_most("vertices of a patch", draw.patch_size, limits.max_tessellation_patch_size)?;
    }
    if let Some((&last, _)) = program.attachments.last_key_value() {
        at_most("input attachments", last.saturating_add(1), limits.max_per_stage_descriptor_input_attachments)?;
    }
    check_point_size(description, stages, draw)
}

fn check_descriptors(device: &Abilities, program: &Program, stage: vk::ShaderStageFlags) -> Result<(), Halt> {
    use vk::DescriptorType as Type;
    let limits = &device.core.limits;
    let kinds: [(&str, &[Type], u32); 7] = [
        ("uniform buffers", &[Type::UNIFORM_BUFFER], limits.max_per_stage_descriptor_uniform_buffers),
        ("storage buffers", &[Type::STORAGE_BUFFER], limits.max_per_stage_descriptor_storage_buffers),
        ("samplers", &[Type::SAMPLER, Type::COMBINED_IMAGE_SAMPLER], limits.max_per_stage_descriptor_samplers),
        (
            "textures",
            &[Type::COMBINED_IMAGE_SAMPLER, Type::SAMPLED_IMAGE, Type::UNIFORM_TEXEL_BUFFER],
            limits.max_per_stage_descriptor_sampled_images,
        ),
        (
            "storage images",
            &[Type::STORAGE_IMAGE, Type::STORAGE_TEXEL_BUFFER],
            limits.max_per_stage_descriptor_storage_images,
        ),
        ("input attachments", &[Type::INPUT_ATTACHMENT], limits.max_per_stage_descriptor_input_attachments),
        (
            "acceleration structures",
            &[Type::ACCELERATION_STRUCTURE_KHR],
            device.structures.max_per_stage_descriptor_acceleration_structures,
        ),
    ];
    let slots = || program.slots.iter().filter(|slot| slot.stages.contains(stage));
    for (name, types, limit) in kinds {
        let counts = slots().filter(|slot| types.contains(&slot.ty)).map(|slot| slot.count);
        at_most(name, counts.fold(0, u32::saturating_add), limit)?;
    }
    slots()
        .try_for_each(|slot| at_most("descriptor sets", slot.set.saturating_add(1), limits.max_bound_descriptor_sets))
}

pub(super) fn check_stage(device: &Abilities, stage: &Reflection<'_>) -> Result<(), Halt> {
    let (limits, mesh, entry) = (&device.core.limits, &device.mesh, stage.entry());
    let mode = |mode| entry.mode_number(mode).unwrap_or(0);
    let bytes = |class| stage.sizes(class).fold(0, u32::saturating_add);
    let check_workgroup = |most_bytes, most_size: [u32; 3], most_invocations| {
        at_most("bytes of workgroup memory", bytes(StorageClass::Workgroup), most_bytes)?;
        let size = stage.workgroup_size().filter(|size| !size.contains(&0));
        let size = size.ok_or_else(|| Halt::cannot("inputs", "the workgroup has no valid size"))?;
        (0..3).try_for_each(|axis| at_most("workgroup size", size[axis], most_size[axis]))?;
        at_most("invocations", size.into_iter().fold(1, u32::saturating_mul), most_invocations)
    };
    let components = |class| {
        let ports = stage.locations(class).into_iter().flat_map(|(at, held)| held.ports(at));
        let end = |port| {
            if let Port::Generic { location, .. } = port { location.saturating_add(1).saturating_mul(4) } else { 0 }
        };
        ports.map(end).max().unwrap_or(0)
    };
    // Built-ins count too: a position, a point size, eight distances, a layer, a viewport and an id.
    let spare = |limit: u32| limit.saturating_sub(16);
    let (most_inputs, most_outputs) = match entry.model {
        Model::GLCompute => {
            let size = limits.max_compute_work_group_size;
            return check_workgroup(
                limits.max_compute_shared_memory_size,
                size,
                limits.max_compute_work_group_invocations,
            );
        }
        Model::TaskEXT => {
            at_most("bytes of payload", bytes(StorageClass::TaskPayloadWorkgroupEXT), mesh.max_task_payload_size)?;
            let size = mesh.max_task_work_group_size;
            return check_workgroup(mesh.max_task_shared_memory_size, size, mesh.max_task_work_group_invocations);
        }
        Model::MeshEXT => {
            let size = mesh.max_mesh_work_group_size;
            check_workgroup(mesh.max_mesh_shared_memory_size, size, mesh.max_mesh_work_group_invocations)?;
            at_most("bytes of payload", bytes(StorageClass::TaskPayloadWorkgroupEXT), mesh.max_task_payload_size)?;
            at_most("vertices of a mesh", mode(Mode::OutputVertices), mesh.max_mesh_output_vertices)?;
            at_most("primitives of a mesh", mode(Mode::OutputPrimitivesEXT), mesh.max_mesh_output_primitives)?;
            (0, spare(mesh.max_mesh_output_components))
        }
        Model::Vertex => (4 * limits.max_vertex_input_attributes, spare(limits.max_vertex_output_components)),
        Model::TessellationControl => {
            at_most("vertices of a patch", mode(Mode::OutputVertices), limits.max_tessellation_patch_size)?;
            (
                spare(limits.max_tessellation_control_per_vertex_input_components),
                spare(limits.max_tessellation_control_per_vertex_output_components),
            )
        }
        Model::TessellationEvaluation => (
            spare(limits.max_tessellation_evaluation_input_components),
            spare(limits.max_tessellation_evaluation_output_components),
        ),
        Model::Geometry => {
            let declared = stage.locations(StorageClass::Output);
            let each = declared.values().map(|held| held.scalars * held.width.div_ceil(32)).sum::<u32>() + 16;
            let vertices = mode(Mode::OutputVertices);
            at_most("invocations", mode(Mode::Invocations), limits.max_geometry_shader_invocations)?;
            at_most("emitted vertices", vertices, limits.max_geometry_output_vertices)?;
            at_most("emitted components", each.saturating_mul(vertices), limits.max_geometry_total_output_components)?;
            (spare(limits.max_geometry_input_components), spare(limits.max_geometry_output_components))
        }
        Model::Fragment => (spare(limits.max_fragment_input_components), 4 * limits.max_color_attachments),
        _ => return Ok(()),
    };
    at_most("input components", components(StorageClass::Input), most_inputs)?;
    at_most("output components", components(StorageClass::Output), most_outputs)?;
    if let Some((count, stride)) = captures(stage) {
        let feedback = &device.feedback;
        let limit =
            feedback.max_transform_feedback_buffer_data_stride.min(feedback.max_transform_feedback_buffer_data_size);
        at_most("bytes of a captured vertex", stride, limit)?;
        at_most("capture buffers", count, feedback.max_transform_feedback_buffers)?;
    }
    for are_outputs in [false, true] {
        let length = |builtin| {
            let ports =
                entry.ports.iter().filter(|port| (port.builtin, port.is_output) == (Some(builtin), are_outputs));
            // A block declares arrays that the stage does not use, and those take no room.
            ports.filter(|port| entry.is_used(port)).map(|port| port.length()).max().unwrap_or(0)
        };
        let (clip, cull) = (length(BuiltIn::ClipDistance), length(BuiltIn::CullDistance));
        at_most("words of sample mask", length(BuiltIn::SampleMask), limits.max_sample_mask_words)?;
        at_most("clip distances", clip, limits.max_clip_distances)?;
        at_most("cull distances", cull, limits.max_cull_distances)?;
        at_most("distances", clip + cull, limits.max_combined_clip_and_cull_distances)?;
    }
    Ok(())
}

/// Points need a size, whether or not they are rasterized.
fn check_point_size(description: &Description, stages: &[Reflection<'_>], draw: &DrawJob) -> Result<(), Halt> {
    let Some(last) = stages.iter().map(Reflection::entry).rfind(|entry| entry.model != Model::Fragment) else {
        return Ok(());
    };
    let can_write = description.profile.has(Feature::TessGeometryPointSize);
    let needs_one = match last.model {
        Model::Geometry => can_write && last.has_mode(Mode::OutputPoints),
        Model::MeshEXT => last.has_mode(Mode::OutputPoints),
        Model::TessellationEvaluation => can_write && stages.iter().any(|it| it.entry().has_mode(Mode::PointMode)),
        _ => draw.topology == vk::PrimitiveTopology::POINT_LIST,
    };
    let has_one = last.written(BuiltIn::PointSize).is_some();
    demand(!needs_one || has_one || description.profile.has(Feature::Maintenance5), "a default size for points")
}

/// Every input of a stage must be an output of the one before, of the same type.
pub(crate) fn check_link(stages: &[Reflection<'_>]) -> Result<(), Halt> {
    for pair in stages.windows(2).filter(|pair| pair.iter().all(|stage| !stage.part.is_companion)) {
        for input in pair[1].varyings.iter().filter(|varying| !varying.is_output) {
            let mut outputs = pair[0].varyings.iter().filter(|it| it.is_output && it.number == input.number);
            let is_generic = matches!(input.ports.first(), Some(Port::Generic { .. }));
            if is_generic && !outputs.any(|output| output.ports.starts_with(&input.ports)) {
                let (name, model) = (input.name.escape_debug(), pair[1].part.model);
                return Err(Halt::cannot("link", format!("no output matches the {model:?} stage's input `{name}`")));
            }
        }
    }
    Ok(())
}

/// What else must hold for a run.
pub(super) fn check_job(device: &Abilities, job: &Job) -> Result<(), Halt> {
    let (limits, mut attachments) = (&device.core.limits, Vec::new());
    for binding in &job.bindings {
        for element in &binding.elements {
            match (element, binding.kind, &job.work) {
                (Resource::Buffer(_, bytes), Kind::UniformBuffer, _) => {
                    at_most("bytes of a uniform buffer", bytes.len() as u32, limits.max_uniform_buffer_range)?;
                }
                (Resource::Image(_, picture), Kind::UniformTexelBuffer | Kind::StorageTexelBuffer, _) => {
                    at_most("texels of a buffer", picture.size[0], limits.max_texel_buffer_elements)?;
                }
                (Resource::Image(_, picture), Kind::InputAttachment, Work::Draw(draw)) => {
                    if picture.samples > 1 || draw.layers > 1 || attachments.contains(&picture.attachment) {
                        let detail = "an input attachment is multisampled, layered or declared twice";
                        return Err(Halt::cannot("input-attachment", detail));
                    }
                    attachments.push(picture.attachment);
                }
                _ => {}
            }
        }
    }
    Ok(())
}

//! Shader stages, layouts, and the pipelines that need no render pass.

use super::{Result, Scope};
use crate::subject::device::job::{Program, Shader, Slot};
use ash::vk;

/// That of the pipeline, and those of its sets.
pub(super) fn layouts(
    scope: &mut Scope<'_>,
    program: &Program,
) -> Result<(vk::PipelineLayout, Vec<vk::DescriptorSetLayout>)> {
    let count = program.slots.iter().map(|slot| slot.set + 1).max().unwrap_or(0);
    let sets = (0..count).map(|set| set_layout(scope, program, set)).collect::<Result<Vec<_>>>()?;
    let ranges = [vk::PushConstantRange::default().stage_flags(vk::ShaderStageFlags::ALL).size(program.push_range())];
    let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&ranges);
    // SAFETY: the program is within the device's limits, and its range is never empty.
    let layout = scope.own("vkCreatePipelineLayout", unsafe { scope.device().create_pipeline_layout(&info, None) })?;
    Ok((layout, sets))
}

fn set_layout(scope: &mut Scope<'_>, program: &Program, set: u32) -> Result<vk::DescriptorSetLayout> {
    let describe = |slot: &Slot| {
        vk::DescriptorSetLayoutBinding::default()
            .binding(slot.binding)
            .descriptor_type(slot.ty)
            .descriptor_count(slot.count)
            .stage_flags(slot.stages)
    };
    let bindings: Vec<_> = program.slots.iter().filter(|slot| slot.set == set).map(describe).collect();
    let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
    // SAFETY: no two of a program's slots have the same numbers.
    scope.own("vkCreateDescriptorSetLayout", unsafe { scope.device().create_descriptor_set_layout(&info, None) })
}

/// Makes the shader modules, and calls `create` with their stages.
pub(super) fn with_stages<T>(
    scope: &mut Scope<'_>,
    program: &Program,
    create: impl FnOnce(&[vk::PipelineShaderStageCreateInfo<'_>]) -> T,
) -> Result<T> {
    let constants: Vec<_> = program.shaders.iter().map(constants).collect();
    let specialisations: Vec<_> = constants
        .iter()
        .map(|(entries, data)| vk::SpecializationInfo::default().map_entries(entries).data(data))
        .collect();
    let mut stages = Vec::new();
    for (shader, specialisation) in program.shaders.iter().zip(&specialisations) {
        let info = vk::ShaderModuleCreateInfo::default().code(&shader.words);
        // SAFETY: the words are valid, and the device has all that they need.
        let module = scope.own("vkCreateShaderModule", unsafe { scope.device().create_shader_module(&info, None) })?;
        let stage =
            vk::PipelineShaderStageCreateInfo::default().stage(shader.flag).module(module).name(&shader.entry_point);
        stages.push(if shader.constants.is_empty() { stage } else { stage.specialization_info(specialisation) });
    }
    Ok(create(&stages))
}

fn constants(shader: &Shader) -> (Vec<vk::SpecializationMapEntry>, Vec<u8>) {
    let (mut entries, mut data) = (Vec::new(), Vec::new());
    for constant in &shader.constants {
        let (offset, size) = (data.len() as u32, constant.bytes.len());
        entries.push(vk::SpecializationMapEntry { constant_id: constant.id, offset, size });
        data.extend(&constant.bytes);
        data.resize(data.len().next_multiple_of(8), 0);
    }
    (entries, data)
}

pub(super) fn compute_pipeline(
    scope: &mut Scope<'_>,
    program: &Program,
    layout: vk::PipelineLayout,
) -> Result<vk::Pipeline> {
    let device = scope.device();
    let made = with_stages(scope, program, |stages| {
        let mut required = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
        let mut stage = stages[0];
        if let Some(subgroups) = program.subgroups {
            required.required_subgroup_size = subgroups.size;
            stage = stage.push_next(&mut required);
            if subgroups.are_full {
                stage.flags = vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS;
            }
        }
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout);
        // SAFETY: the layout has every descriptor of the module, and the device offered such subgroups.
        unsafe { device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) }
    })?;
    scope.own("vkCreateComputePipelines", made.map(|all| all[0]).map_err(|(_, result)| result))
}

/// Each stage has a group of its own.
pub(super) fn ray_pipeline(
    scope: &mut Scope<'_>,
    program: &Program,
    layout: vk::PipelineLayout,
) -> Result<vk::Pipeline> {
    use vk::{RayTracingShaderGroupTypeKHR as Group, ShaderStageFlags as Stage};
    let none = vk::SHADER_UNUSED_KHR;
    let empty = vk::RayTracingShaderGroupCreateInfoKHR::default().general_shader(none).closest_hit_shader(none);
    let empty = empty.any_hit_shader(none).intersection_shader(none);
    let group = |(shader, index): (&Shader, u32)| match shader.flag {
        Stage::CLOSEST_HIT_KHR => empty.ty(Group::TRIANGLES_HIT_GROUP).closest_hit_shader(index),
        Stage::ANY_HIT_KHR => empty.ty(Group::TRIANGLES_HIT_GROUP).any_hit_shader(index),
        Stage::INTERSECTION_KHR => empty.ty(Group::PROCEDURAL_HIT_GROUP).intersection_shader(index),
        _ => empty.ty(Group::GENERAL).general_shader(index),
    };
    let groups: Vec<_> = program.shaders.iter().zip(0..).map(group).collect();
    let functions = ash::khr::ray_tracing_pipeline::Device::new(&scope.gpu.instance.raw, scope.device());
    let made = with_stages(scope, program, |stages| {
        let info = vk::RayTracingPipelineCreateInfoKHR::default().stages(stages).groups(&groups).layout(layout);
        let (info, at_once) = (info.max_pipeline_ray_recursion_depth(1), vk::DeferredOperationKHR::null());
        // SAFETY: the stages' capability is enabled, so the extension is. One of them generates rays.
        unsafe { functions.create_ray_tracing_pipelines(at_once, vk::PipelineCache::null(), &[info], None) }
    })?;
    scope.own("vkCreateRayTracingPipelinesKHR", made.map(|all| all[0]).map_err(|(_, result)| result))
}

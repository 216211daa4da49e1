//! What a driver must be told to compile some stages. No run need be predicted for that.

use super::Halt;
use super::formats::{vulkan_format, widest};
use super::job::{Constant, Program, Shader, Slot};
use super::reflect::{Reflection, texel_kind};
use ash::vk;
use rspirv::dr::Instruction;
use shadewright_recompiler::target::DescriptorKind as Kind;
use shadewright_spirv::machine::Inputs;
use shadewright_spirv::module::{Global, Index, Number, Operands};
use spirv::{Decoration, ExecutionModel, Op, StorageClass};
use std::ffi::CString;

/// What every device has room for.
const PUSH_CONSTANT_BYTES: u32 = 128;
/// How many elements an unsized array of descriptors gets if the inputs have none, as they never have for samplers.
const UNSIZED_ELEMENTS: u32 = 8;

pub(crate) fn program(stages: &[Reflection<'_>], inputs: &Inputs) -> Result<Program, Halt> {
    let mut program = Program::default();
    for stage in stages {
        program.shaders.push(shader(stage, inputs)?);
        for descriptor in stage.descriptors() {
            add_slot(&mut program, slot(stage, descriptor.variable, descriptor_type(descriptor.kind), inputs)?)?;
            if descriptor.kind == Kind::InputAttachment {
                add_attachments(&mut program, stage, descriptor.variable, inputs)?;
            }
        }
        for global in stage.globals(StorageClass::UniformConstant) {
            if stage.descriptors().any(|descriptor| descriptor.variable.id == global.id) {
                continue;
            }
            let view = stage.view();
            if view.defined_by(view.without_arrays(global.pointee), Op::TypeAccelerationStructureKHR).is_none() {
                return Err(Halt::cannot("feature", format!("no descriptor is known for {}", global.inst.quoted())));
            }
            add_slot(&mut program, slot(stage, global, vk::DescriptorType::ACCELERATION_STRUCTURE_KHR, inputs)?)?;
        }
        program.pushed_bytes = stage.sizes(StorageClass::PushConstant).fold(program.pushed_bytes, u32::max);
    }
    Ok(program)
}

impl Program {
    /// The size of its range of push constants, which is never empty.
    pub fn push_range(&self) -> u32 {
        self.pushed_bytes.max(PUSH_CONSTANT_BYTES).checked_next_multiple_of(4).unwrap_or(u32::MAX)
    }
}

pub(super) fn stage_flag(model: ExecutionModel) -> Option<vk::ShaderStageFlags> {
    use vk::ShaderStageFlags as Flags;
    Some(match model {
        ExecutionModel::Vertex => Flags::VERTEX,
        ExecutionModel::TessellationControl => Flags::TESSELLATION_CONTROL,
        ExecutionModel::TessellationEvaluation => Flags::TESSELLATION_EVALUATION,
        ExecutionModel::Geometry => Flags::GEOMETRY,
        ExecutionModel::Fragment => Flags::FRAGMENT,
        ExecutionModel::GLCompute => Flags::COMPUTE,
        ExecutionModel::TaskEXT => Flags::TASK_EXT,
        ExecutionModel::MeshEXT => Flags::MESH_EXT,
        ExecutionModel::RayGenerationKHR => Flags::RAYGEN_KHR,
        ExecutionModel::IntersectionKHR => Flags::INTERSECTION_KHR,
        ExecutionModel::AnyHitKHR => Flags::ANY_HIT_KHR,
        ExecutionModel::ClosestHitKHR => Flags::CLOSEST_HIT_KHR,
        ExecutionModel::MissKHR => Flags::MISS_KHR,
        ExecutionModel::CallableKHR => Flags::CALLABLE_KHR,
        _ => return None,
    })
}

fn flag_of(stage: &Reflection<'_>) -> Result<vk::ShaderStageFlags, Halt> {
    let model = stage.part.model;
    stage_flag(model).ok_or_else(|| Halt::cannot("feature", format!("no pipeline is made for a {model:?} stage")))
}

fn shader(stage: &Reflection<'_>, inputs: &Inputs) -> Result<Shader, Halt> {
    let view = stage.view();
    let constant = |inst: &Instruction| {
        let id = view.number((inst.result_id?, None), Decoration::SpecId)?;
        let bits = inputs.constants.iter().rfind(|given| given.id == id)?.bits();
        // A Boolean is given as a `VkBool32`.
        let bytes = match view.definition(inst.result_type?)?.literal(0) {
            Some(width) => bits.to_le_bytes().into_iter().take(width as usize / 8).collect(),
            None => u32::from(bits != 0).to_le_bytes().to_vec(),
        };
        Some(Constant { id, bytes })
    };
    let mut constants: Vec<_> = view.module.types_global_values.iter().filter_map(constant).collect();
    constants.sort_by_key(|constant| constant.id);
    constants.dedup();
    if let Some(pair) = constants.windows(2).find(|pair| pair[0].id == pair[1].id) {
        return Err(Halt::cannot("inputs", format!("constants of two sizes have the id {}", pair[0].id)));
    }
    let part = stage.part;
    let entry_point = CString::new(part.entry_point.clone()).expect("a string of SPIR-V ends at its first zero");
    Ok(Shader { flag: flag_of(stage)?, stage: stage.stage(), words: part.words.clone(), entry_point, constants })
}

pub(super) fn descriptor_type(kind: Kind) -> vk::DescriptorType {
    match kind {
        Kind::UniformBuffer => vk::DescriptorType::UNIFORM_BUFFER,
        Kind::StorageBuffer => vk::DescriptorType::STORAGE_BUFFER,
        Kind::CombinedImageSampler => vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
        Kind::SampledImage => vk::DescriptorType::SAMPLED_IMAGE,
        Kind::UniformTexelBuffer => vk::DescriptorType::UNIFORM_TEXEL_BUFFER,
        Kind::Sampler => vk::DescriptorType::SAMPLER,
        Kind::InputAttachment => vk::DescriptorType::INPUT_ATTACHMENT,
        Kind::StorageImage => vk::DescriptorType::STORAGE_IMAGE,
        Kind::StorageTexelBuffer => vk::DescriptorType::STORAGE_TEXEL_BUFFER,
    }
}

fn slot(stage: &Reflection<'_>, variable: Global<'_>, ty: vk::DescriptorType, inputs: &Inputs) -> Result<Slot, Halt> {
    let number = |decoration| stage.view().number((variable.id, None), decoration).unwrap_or(0);
    let (set, binding) = (number(Decoration::DescriptorSet), number(Decoration::Binding));
    let count = match stage.view().arrays(variable.pointee).next() {
        None => 1,
        Some(array) if array.op() == Op::TypeRuntimeArray => unsized_count(stage, variable, [set, binding], inputs),
        Some(array) => stage.view().specialised_length(array).filter(|&length| length > 0).ok_or_else(|| {
            Halt::cannot("inputs", format!("the array at set {set} binding {binding} has no valid length"))
        })?,
    };
    Ok(Slot { set, binding, ty, count, stages: flag_of(stage)? })
}

/// As many as the inputs have, and enough for every constant index.
fn unsized_count(stage: &Reflection<'_>, variable: Global<'_>, place: [u32; 2], inputs: &Inputs) -> u32 {
    let names = || stage.part.descriptors.iter().filter(|it| [it.set, it.binding] == place).map(|it| &it.name);
    let buffers = inputs.buffers.iter().map(|buffer| (buffer.stage, &buffer.name));
    let all = buffers.chain(inputs.images.iter().map(|image| (image.stage, &image.name)));
    let given = all.filter(|&(own, name)| Some(own) == stage.stage() && names().any(|it| it == name)).count() as u32;
    let accesses = stage.entry().accesses.iter().filter(|access| access.place.variable == variable.id);
    let ends = accesses.filter_map(|access| match access.place.path.first() {
        Some(&Index::Constant(index)) => Some(index.saturating_add(1)),
        _ => None,
    });
    ends.fold(if given == 0 { UNSIZED_ELEMENTS } else { given }, u32::max)
}

/// Variables of any stages may share a binding if one type of descriptor serves them all.
fn add_slot(program: &mut Program, slot: Slot) -> Result<(), Halt> {
    use vk::DescriptorType as Type;
    let Some(shared) = program.slots.iter_mut().find(|it| (it.set, it.binding) == (slot.set, slot.binding)) else {
        program.slots.push(slot);
        return Ok(());
    };
    let is_part_of_both = |ty| matches!(ty, Type::SAMPLER | Type::SAMPLED_IMAGE | Type::COMBINED_IMAGE_SAMPLER);
    if shared.ty != slot.ty {
        if !is_part_of_both(shared.ty) || !is_part_of_both(slot.ty) {
            let Slot { set, binding, ty, .. } = slot;
            let detail = format!("set {set} binding {binding} is both a {:?} and a {ty:?}", shared.ty);
            return Err(Halt::cannot("shared-binding", detail));
        }
        shared.ty = Type::COMBINED_IMAGE_SAMPLER;
    }
    shared.count = shared.count.max(slot.count);
    shared.stages |= slot.stages;
    Ok(())
}

fn add_attachments(
    program: &mut Program,
    stage: &Reflection<'_>,
    variable: Global<'_>,
    inputs: &Inputs,
) -> Result<(), Halt> {
    /// More than any device has, so the check of limits refuses it.
    const MANY: u32 = 1 << 10;
    let view = stage.view();
    let first = view.number((variable.id, None), Decoration::InputAttachmentIndex);
    let texel = view.image_type(view.without_arrays(variable.pointee)).and_then(|image| view.definition(image.texel));
    let (Some(first), Some(number)) = (first, texel.and_then(Number::of)) else {
        return Err(Halt::cannot("input-attachment", "an input attachment has no index"));
    };
    let count = slot(stage, variable, vk::DescriptorType::INPUT_ATTACHMENT, inputs)?.count.min(MANY);
    for index in first..first.saturating_add(count) {
        program.attachments.insert(index, vulkan_format(widest(texel_kind(number))));
    }
    Ok(())
}

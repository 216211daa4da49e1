//! The rules of the embedded validator that SPIRV-Tools has since loosened, removed or corrected.
//!
//! The validator stops at its first complaint. So a correction rewrites, in a copy, just what today's rule allows into
//! something that the old rule allows too, and the copy is validated in its turn. What breaks today's rule stays as it is.

use super::draft::{Draft, instruction, with_operand};
use super::{Rejection, debug_info, mesh, offsets};
use crate::extensions::former_name;
use crate::module::{Operands, View};
use rspirv::dr::Operand;
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Capability, Decoration, ExecutionModel, GlslStd450Op, Op, StorageClass, Word};
use std::collections::BTreeSet;

pub(super) struct Correction {
    /// Parts of the old rule's messages.
    messages: &'static [&'static str],
    /// An error is the verdict, where no copy can lead to it.
    pub amend: fn(&View<'_>, &mut Draft) -> Result<(), Rejection>,
}

impl Correction {
    pub(super) fn answers(&self, message: &str) -> bool {
        self.messages.iter().any(|part| message.contains(part))
    }
}

pub(super) const CORRECTIONS: &[Correction] = &[
    Correction { messages: mesh::MESSAGES, amend: mesh::judge_builtins },
    Correction { messages: offsets::MESSAGES, amend: offsets::make_constant },
    Correction { messages: debug_info::OPERAND_MESSAGES, amend: debug_info::loosen_operands },
    Correction { messages: &["has not been defined"], amend: debug_info::drop_forward_references },
    Correction { messages: &["BufferBlock if it has storage class Uniform"], amend: size_uniform_arrays },
    Correction { messages: &["is not allowed by Vulkan"], amend: allow_descriptor_indexing },
    Correction { messages: &["extensions: ", "(or requires extension)"], amend: add_former_names },
    Correction { messages: &["OpEntryPoint-08722"], amend: separate_streams },
    Correction { messages: &["Result type component width must be 32 bits"], amend: widen_half_derivatives },
    Correction { messages: &["GLSL.std.450 InterpolateAt"], amend: load_half_interpolants },
    Correction { messages: &["Derivative instructions require DerivativeGroup"], amend: drop_ungrouped_derivatives },
    Correction { messages: &["Ray Query must be a memory object"], amend: forget_bounds_of_chains },
    Correction { messages: &["Hit Object must be a memory object"], amend: forget_bounds_of_chains },
    Correction { messages: &["Int64ImageEXT is required when using Sampled Type"], amend: allow_long_texels },
    Correction { messages: &["must be OpTypeInt with width 32 and signedness 0"], amend: narrow_array_lengths },
    Correction { messages: &["Offset type <id>"], amend: narrow_vector_offsets },
    Correction { messages: &["Target of NonWritable decoration is invalid"], amend: make_tensors_writable },
    Correction { messages: &["Length is equal to the Rank of Tensor"], amend: give_up_on_specialised_ranks },
];

/// The validator has the words of these capabilities, but came before their rules, so it rejects what they allow.
pub(super) const UNSUPPORTED_CAPABILITIES: [(u32, &str); 8] = [
    (4191, "GraphARM"),
    (4201, "CooperativeMatrixLayoutsARM"),
    (5112, "Int4TypeINTEL"),
    (5603, "FunctionPointersINTEL"),
    (5606, "AsmINTEL"),
    (5844, "ArbitraryPrecisionIntegersINTEL"),
    (5910, "MemoryAccessAliasingINTEL"),
    (6427, "MaskedGatherScatterINTEL"),
];

const DERIVATIVES: [Op; 9] = [
    Op::DPdx,
    Op::DPdy,
    Op::Fwidth,
    Op::DPdxFine,
    Op::DPdyFine,
    Op::FwidthFine,
    Op::DPdxCoarse,
    Op::DPdyCoarse,
    Op::FwidthCoarse,
];
const HALF_FLOATS: &str = "SPV_AMD_gpu_shader_half_float";

pub(super) fn has_extension(view: &View<'_>, name: &str) -> bool {
    view.module.extensions.iter().any(|inst| inst.string(0) == name)
}

fn has_capability(view: &View<'_>, capability: Capability) -> bool {
    view.module.capabilities.iter().any(|inst| inst.operands == [Operand::Capability(capability)])
}

fn models<'a>(view: &View<'a>) -> impl Iterator<Item = ExecutionModel> + use<'a> {
    view.module.entry_points.iter().filter_map(|inst| match inst.operands.first()? {
        &Operand::ExecutionModel(model) => Some(model),
        _ => None,
    })
}

/// Whether `ty` is the scalar that `op` declares with just these literals.
fn is_scalar(view: &View<'_>, ty: Word, op: Op, literals: &[u32]) -> bool {
    view.defined_by(ty, op).is_some_and(|inst| {
        inst.operands.iter().cloned().eq(literals.iter().map(|&literal| Operand::LiteralBit32(literal)))
    })
}

pub(super) fn is_integer(view: &View<'_>, ty: Word, width: u32) -> bool {
    view.defined_by(ty, Op::TypeInt).is_some_and(|inst| inst.literal(0) == Some(width))
}

/// The type and the number of the components of a vector or scalar.
pub(super) fn components(view: &View<'_>, ty: Word) -> (Word, u32) {
    view.defined_by(ty, Op::TypeVector).map_or((ty, 1), |vector| (vector.id(0), vector.literal(1).unwrap_or(0)))
}

fn has_floats(view: &View<'_>, ty: Word, width: u32) -> bool {
    is_scalar(view, components(view, ty).0, Op::TypeFloat, &[width])
}

/// The storage class of the pointer `id`, and the type that it points to.
fn pointer(view: &View<'_>, id: Word) -> Option<(StorageClass, Word)> {
    match view.defined_by(view.type_of(id), Op::TypePointer)?.operands[..] {
        [Operand::StorageClass(class), Operand::IdRef(pointee)] => Some((class, pointee)),
        _ => None,
    }
}

/// `VK_EXT_shader_uniform_buffer_unsized_array` lets a uniform block end in a runtime array, whose length cannot be asked.
fn size_uniform_arrays(view: &View<'_>, draft: &mut Draft) -> Result<(), Rejection> {
    let last_member = |block| view.defined_by(block, Op::TypeStruct)?.ids_from(0).last();
    let is_uniform_block = |class, block| class == StorageClass::Uniform && view.has((block, None), Decoration::Block);
    let mut arrays = FxHashSet::default();
    for global in view.globals() {
        let block = view.without_arrays(global.pointee);
        if is_uniform_block(global.class, block) {
            arrays.extend(last_member(block).filter(|&last| view.defined_by(last, Op::TypeRuntimeArray).is_some()));
        }
    }
    // A length would hide that one of them is also where no runtime array may be.
    for inst in &view.module.types_global_values {
        let misplaced = match inst.op() {
            Op::TypeStruct => inst.operands.len().saturating_sub(1),
            Op::TypeArray | Op::TypeRuntimeArray => 1,
            _ => 0,
        };
        for part in inst.ids_from(0).take(misplaced) {
            arrays.remove(&part);
        }
    }
    let mut lengths = FxHashSet::default();
    for inst in view.code().filter(|inst| inst.op() == Op::ArrayLength) {
        let Some((class, block)) = pointer(view, inst.id(0)) else { continue };
        if is_uniform_block(class, block) {
            let rule = "VUID-StandaloneSpirv-OpArrayLength-11805".to_owned();
            let message = format!("[{rule}] {} asks for the length of an array in a uniform block", inst.quoted());
            return Err(Rejection::Invalid { rule, message });
        }
        if last_member(block).is_some_and(|last| arrays.contains(&last)) {
            lengths.extend(inst.result_id);
        }
    }
    let uint = draft.uint();
    draft.replace(|op, operands, ids| match (op, operands) {
        (Op::TypeRuntimeArray, &[id, element]) if arrays.contains(&id) => {
            let one = ids.fresh();
            Some(vec![instruction(Op::Constant, &[uint, one, 1]), instruction(Op::TypeArray, &[id, element, one])])
        }
        (Op::ArrayLength, &[ty, id, ..]) if lengths.contains(&id) => Some(vec![instruction(Op::Undef, &[ty, id])]),
        _ => None,
    });
    Ok(())
}

/// The list for Vulkan 1.2 lacked `ShaderNonUniform` and `InputAttachmentArrayDynamicIndexing`.
fn allow_descriptor_indexing(view: &View<'_>, draft: &mut Draft) -> Result<(), Rejection> {
    if view.minor_version() >= 5 {
        draft.add_extension("SPV_EXT_descriptor_indexing");
    }
    Ok(())
}

fn add_former_names(view: &View<'_>, draft: &mut Draft) -> Result<(), Rejection> {
    let formers: BTreeSet<_> = view.module.extensions.iter().filter_map(|inst| former_name(inst.string(0))).collect();
    for former in formers {
        draft.add_extension(former);
    }
    Ok(())
}

/// Each stream of a geometry shader has locations of its own.
fn separate_streams(view: &View<'_>, draft: &mut Draft) -> Result<(), Rejection> {
    /// More than a device has, and few enough for eight streams within the 4,096 that the validator looks at.
    const LOCATIONS_OF_A_STREAM: u32 = 512;
    if !has_capability(view, Capability::GeometryStreams) {
        return Ok(());
    }
    let mut streams = FxHashMap::<Word, u32>::default();
    let is_geometry = Operand::ExecutionModel(ExecutionModel::Geometry);
    for entry in view.module.entry_points.iter().filter(|entry| entry.operands.first() == Some(&is_geometry)) {
        let globals = entry.ids_from(3).filter_map(|id| view.global(id));
        for output in globals.filter(|global| global.class == StorageClass::Output) {
            let stream = view.number((output.id, None), Decoration::Stream).unwrap_or(0);
            streams.insert(output.id, stream);
            let block = view.without_arrays(output.pointee);
            if view.has((block, Some(0)), Decoration::Location) && *streams.entry(block).or_insert(stream) != stream {
                return Err(Rejection::TooNew("two streams share a block whose members have locations".to_owned()));
            }
        }
    }
    draft.replace(|op, operands, _| {
        let ((Op::Decorate, &[target, decoration, location])
        | (Op::MemberDecorate, &[target, _, decoration, location])) = (op, operands)
        else {
            return None;
        };
        let stream = streams.get(&target).filter(|_| decoration == Decoration::Location as u32)?;
        let moved = location.saturating_add(stream.saturating_mul(LOCATIONS_OF_A_STREAM));
        Some(vec![with_operand(op, operands, operands.len() - 1, moved)])
    });
    Ok(())
}

/// AMD's extension allows derivatives of 16 bits. One of 32 bits takes the place of each, for the rules about stages.
fn widen_half_derivatives(view: &View<'_>, draft: &mut Draft) -> Result<(), Rejection> {
    if !has_extension(view, HALF_FLOATS) {
        return Ok(());
    }
    let float = draft.float();
    draft.replace(|op, operands, ids| match *operands {
        [ty, _, _] if DERIVATIVES.contains(&op) && has_floats(view, ty, 16) => {
            let (wide, derivative) = (ids.fresh(), ids.fresh());
            Some(vec![
                instruction(Op::Undef, &[float, wide]),
                instruction(op, &[float, derivative, wide]),
                instruction(Op::CopyObject, operands),
            ])
        }
        _ => None,
    });
    Ok(())
}

/// AMD's extension also allows interpolants and offsets of 16 bits.
fn load_half_interpolants(view: &View<'_>, draft: &mut Draft) -> Result<(), Rejection> {
    let may_interpolate = has_capability(view, Capability::InterpolationFunction)
        && models(view).any(|model| model == ExecutionModel::Fragment);
    if !has_extension(view, HALF_FLOATS) || !may_interpolate {
        return Ok(());
    }
    let is_float = |ty| has_floats(view, ty, 16) || has_floats(view, ty, 32);
    draft.replace(|op, operands, _| {
        let (Op::ExtInst, &[ty, id, _, number, interpolant, ref rest @ ..]) = (op, operands) else { return None };
        if view.instruction_set(view.definition(id)?) != "GLSL.std.450" {
            return None;
        }
        let is_place = match (GlslStd450Op::from_u32(number)?, rest) {
            (GlslStd450Op::InterpolateAtCentroid, []) => true,
            (GlslStd450Op::InterpolateAtSample, &[sample]) => is_integer(view, view.type_of(sample), 32),
            (GlslStd450Op::InterpolateAtOffset, &[offset]) => {
                is_float(view.type_of(offset)) && components(view, view.type_of(offset)).1 == 2
            }
            _ => false,
        };
        let is_sound = is_place && is_float(ty) && pointer(view, interpolant) == Some((StorageClass::Input, ty));
        is_sound.then(|| vec![instruction(Op::Load, &[ty, id, interpolant])])
    });
    Ok(())
}

/// Under NVIDIA's extension, unlike Khronos's, a compute shader need not say how its lanes are grouped.
fn drop_ungrouped_derivatives(view: &View<'_>, draft: &mut Draft) -> Result<(), Rejection> {
    use ExecutionModel::{Fragment, GLCompute, MeshEXT, TaskEXT};
    if !has_extension(view, "SPV_NV_compute_shader_derivatives")
        || has_extension(view, "SPV_KHR_compute_shader_derivatives")
    {
        return Ok(());
    }
    if !models(view).all(|model| [Fragment, GLCompute, MeshEXT, TaskEXT].contains(&model)) {
        return Err(Rejection::TooNew("it has derivatives without groups, and a stage without derivatives".to_owned()));
    }
    draft.replace(|op, operands, _| DERIVATIVES.contains(&op).then(|| vec![instruction(Op::CopyObject, operands)]));
    Ok(())
}

/// A ray query or a hit object may be reached through `OpInBoundsAccessChain` too.
fn forget_bounds_of_chains(_: &View<'_>, draft: &mut Draft) -> Result<(), Rejection> {
    draft.replace(|op, operands, _| {
        (op == Op::InBoundsAccessChain).then(|| vec![instruction(Op::AccessChain, operands)])
    });
    Ok(())
}

/// Only the 64-bit formats need the capability, and the validator has looked at those by now.
fn allow_long_texels(_: &View<'_>, draft: &mut Draft) -> Result<(), Rejection> {
    draft.add_capability(Capability::Int64ImageEXT);
    draft.add_extension("SPV_EXT_shader_image_int64");
    Ok(())
}

/// With 64-bit indexing, which a pipeline's flag can turn on, an array's length may have 64 bits.
fn narrow_array_lengths(view: &View<'_>, draft: &mut Draft) -> Result<(), Rejection> {
    let uint = draft.uint();
    draft.replace(|op, operands, ids| match (op, operands) {
        (Op::ArrayLength | Op::UntypedArrayLengthKHR, &[ty, id, ref rest @ ..])
            if is_scalar(view, ty, Op::TypeInt, &[64, 0]) =>
        {
            let narrow = ids.fresh();
            Some(vec![instruction(op, &[&[uint, narrow], rest].concat()), instruction(Op::UConvert, &[ty, id, narrow])])
        }
        _ => None,
    });
    Ok(())
}

/// So may the offset at which cooperative vectors are accumulated.
fn narrow_vector_offsets(view: &View<'_>, draft: &mut Draft) -> Result<(), Rejection> {
    let uint = draft.uint();
    draft.replace(|op, operands, ids| match (op, operands) {
        (
            Op::CooperativeVectorOuterProductAccumulateNV | Op::CooperativeVectorReduceSumAccumulateNV,
            &[_, offset, ..],
        ) if is_integer(view, view.type_of(offset), 64) => {
            let narrow = ids.fresh();
            Some(vec![instruction(Op::UConvert, &[uint, narrow, offset]), with_operand(op, operands, 1, narrow)])
        }
        _ => None,
    });
    Ok(())
}

/// A tensor may be `NonWritable`.
fn make_tensors_writable(view: &View<'_>, draft: &mut Draft) -> Result<(), Rejection> {
    let is_tensor = |id| {
        pointer(view, id).is_some_and(|(class, pointee)| {
            class == StorageClass::UniformConstant
                && view.defined_by(view.without_arrays(pointee), Op::TypeTensorARM).is_some()
        })
    };
    draft.replace(|op, operands, _| match (op, operands) {
        (Op::Decorate, &[target, decoration]) if decoration == Decoration::NonWritable as u32 && is_tensor(target) => {
            Some(Vec::new())
        }
        _ => None,
    });
    Ok(())
}

/// A tensor's rank may be a specialisation constant, and then no length of coordinates is the right one.
fn give_up_on_specialised_ranks(view: &View<'_>, _: &mut Draft) -> Result<(), Rejection> {
    let mut tensors = view.module.types_global_values.iter().filter(|inst| inst.op() == Op::TypeTensorARM);
    if tensors.any(|tensor| tensor.id(1) != 0 && view.constant(tensor.id(1)).is_none()) {
        return Err(Rejection::TooNew("a tensor's rank is a specialisation constant".to_owned()));
    }
    Ok(())
}

//! What single instructions need: by the grammar, and by the rules that it cannot express.

use super::Needs;
use rspirv::dr::{Instruction, Operand};
use rspirv::grammar::GLSL_STD_450_INSTRUCTION_TABLE;
use shadewright_spirv::module::{ImageType, Operands, View};
use spirv::{BuiltIn, Capability, Dim, GroupOperation, ImageFormat, ImageOperands, MemoryModel, Op, Scope};

pub(super) fn gather<'a>(view: &View<'a>, needs: &mut Needs<'a>) {
    view.module.all_inst_iter().filter(|inst| inst.op() != Op::Capability).for_each(|inst| {
        needs.require(inst.class.capabilities, inst);
        inst.operands.iter().for_each(|operand| by_operand(inst, operand, needs));
        beyond_the_grammar(view, inst, needs);
    });
}

fn by_operand<'a>(inst: &'a Instruction, operand: &Operand, needs: &mut Needs<'a>) {
    match *operand {
        Operand::IdRef(_) | Operand::LiteralBit32(_) => {}
        // These have a rule of their own.
        Operand::BuiltIn(BuiltIn::ClipDistance | BuiltIn::CullDistance) => {}
        // Each bit has its own need; together they would read as a choice.
        Operand::ImageOperands(mask) => {
            mask.iter().for_each(|bit| needs.require(&Operand::ImageOperands(bit).required_capabilities(), inst));
            let gathers = matches!(inst.op(), Op::ImageGather | Op::ImageSparseGather);
            if gathers && mask.intersects(ImageOperands::BIAS | ImageOperands::LOD) {
                needs.require(&[Capability::ImageGatherBiasLodAMD], inst);
            }
        }
        Operand::GroupOperation(operation) => {
            let arithmetic = Capability::GroupNonUniformArithmetic;
            if inst.class.capabilities.contains(&arithmetic) && operation != GroupOperation::ClusteredReduce {
                needs.justify(arithmetic, inst);
            }
            // SPV_AMD_shader_ballot allows the operations without any of the grammar's capabilities.
            if !inst.class.capabilities.contains(&Capability::Groups) {
                needs.require(&operand.required_capabilities(), inst);
            }
        }
        _ => needs.require(&operand.required_capabilities(), inst),
    }
}

fn beyond_the_grammar<'a>(view: &View<'a>, inst: &'a Instruction, needs: &mut Needs<'a>) {
    let lacks_format = || {
        let image = view.image_type(view.type_of(inst.id(0)));
        image.is_some_and(|image| image.storage && image.format == ImageFormat::Unknown)
    };
    if matches!(inst.op(), Op::Load | Op::Store | Op::CopyMemory | Op::ImageRead | Op::ImageSparseRead | Op::ImageWrite)
    {
        for (position, _) in inst.operands.iter().enumerate().filter(|(_, it)| matches!(it, Operand::IdScope(_))) {
            memory_scope(view, inst, position, needs);
        }
    }
    match inst.op() {
        Op::TypeInt if inst.literal(0) == Some(64) => needs.require(&[Capability::Int64], inst),
        Op::TypeFloat if inst.literal(0) == Some(64) => needs.require(&[Capability::Float64], inst),
        Op::TypeImage => {
            if let Some(image) = inst.result_id.and_then(|id| view.image_type(id)) {
                image_type(inst, image, needs);
            }
            if view.defined_by(inst.id(0), Op::TypeInt).is_some_and(|texel| texel.literal(0) == Some(64)) {
                needs.justify(Capability::Int64ImageEXT, inst);
            }
        }
        Op::ImageRead | Op::ImageSparseRead if lacks_format() => {
            needs.require(&[Capability::StorageImageReadWithoutFormat], inst);
        }
        Op::ImageWrite if lacks_format() => needs.require(&[Capability::StorageImageWriteWithoutFormat], inst),
        Op::ExtInst if view.instruction_set(inst) == "GLSL.std.450" => {
            let row = inst.literal(1).and_then(|number| GLSL_STD_450_INSTRUCTION_TABLE.lookup_opcode(number));
            needs.require(row.map_or(&[], |row| row.capabilities), inst);
        }
        Op::SDot | Op::UDot | Op::SUDot | Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat => {
            dot_product(view, inst, needs)
        }
        Op::MemoryBarrier => memory_scope(view, inst, 0, needs),
        Op::ControlBarrier => {
            memory_scope(view, inst, 1, needs);
            if view.constant(inst.id(0)) == Some(Scope::Subgroup as u32) {
                needs.justify(Capability::GroupNonUniform, inst);
            }
        }
        _ if inst.class.opname.starts_with("Atomic") => {
            memory_scope(view, inst, 1, needs);
            atomic(view, inst, needs);
        }
        _ => {}
    }
}

fn dot_product<'a>(view: &View<'a>, inst: &'a Instruction, needs: &mut Needs<'a>) {
    use Capability::{DotProductInput4x8Bit, DotProductInput4x8BitPacked, DotProductInputAll};
    let is_byte = |ty| view.definition(ty).is_some_and(|lane| lane.literal(0) == Some(8));
    let any_of: &[_] = match view.defined_by(view.type_of(inst.id(0)), Op::TypeVector) {
        None => &[DotProductInput4x8BitPacked],
        Some(vector) if vector.literal(1) == Some(4) && is_byte(vector.id(0)) => {
            &[DotProductInput4x8Bit, DotProductInputAll]
        }
        Some(_) => &[DotProductInputAll],
    };
    needs.require(any_of, inst);
}

fn memory_scope<'a>(view: &View<'a>, inst: &'a Instruction, operand: usize, needs: &mut Needs<'a>) {
    let model = view.module.memory_model.as_ref().and_then(|model| model.operands.get(1));
    if view.constant(inst.id(operand)) == Some(Scope::Device as u32) && model == Some(&MemoryModel::Vulkan.into()) {
        needs.require(&[Capability::VulkanMemoryModelDeviceScope], inst);
    }
    // VUID-StandaloneSpirv-SubgroupVoteKHR-07951.
    if view.constant(inst.id(operand)) == Some(Scope::Subgroup as u32) {
        needs.require(&[Capability::GroupNonUniform, Capability::SubgroupVoteKHR, Capability::SubgroupBallotKHR], inst);
    }
}

fn image_type<'a>(inst: &'a Instruction, image: ImageType, needs: &mut Needs<'a>) {
    let by_dimension = match (image.dim, image.storage) {
        (Dim::Dim1D, true) => Some(Capability::Image1D),
        (Dim::DimBuffer, true) => Some(Capability::ImageBuffer),
        (Dim::DimRect, true) => Some(Capability::ImageRect),
        (Dim::DimCube, true) if image.arrayed => Some(Capability::ImageCubeArray),
        (Dim::DimCube, false) if image.arrayed => Some(Capability::SampledCubeArray),
        _ => None,
    };
    needs.require(by_dimension.as_slice(), inst);
    if image.storage && image.multisampled {
        needs.require(&[Capability::StorageImageMultisample], inst);
        if image.arrayed {
            needs.require(&[Capability::ImageMSArray], inst);
        }
    }
}

fn atomic<'a>(view: &View<'a>, inst: &'a Instruction, needs: &mut Needs<'a>) {
    let ty = if inst.op() == Op::AtomicStore { view.type_of(inst.id(3)) } else { inst.result_type.unwrap_or(0) };
    let Some(ty) = view.definition(ty) else { return };
    let capability = match (inst.op(), ty.op(), ty.literal(0)) {
        (_, Op::TypeInt, Some(64)) => Capability::Int64Atomics,
        (Op::AtomicFAddEXT, Op::TypeFloat, Some(16)) => Capability::AtomicFloat16AddEXT,
        (Op::AtomicFAddEXT, Op::TypeFloat, Some(32)) => Capability::AtomicFloat32AddEXT,
        (Op::AtomicFAddEXT, Op::TypeFloat, Some(64)) => Capability::AtomicFloat64AddEXT,
        (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, Op::TypeFloat, Some(16)) => Capability::AtomicFloat16MinMaxEXT,
        (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, Op::TypeFloat, Some(32)) => Capability::AtomicFloat32MinMaxEXT,
        (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, Op::TypeFloat, Some(64)) => Capability::AtomicFloat64MinMaxEXT,
        _ => return,
    };
    needs.require(&[capability], inst);
}

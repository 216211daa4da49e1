//! A module has none of the forms that its profile says the driver gets wrong.

use super::Emitted;
use crate::oracle::complaint::Complaints;
use rspirv::dr::Instruction;
use shadewright_recompiler::Profile;
use shadewright_recompiler::target::{DescriptorKind, Workaround};
use shadewright_spirv::module::{Operands, View};
use spirv::{BuiltIn, GlslStd450Op as Glsl, Op, Word};

pub(super) fn check(stage: &Emitted<'_, '_>, profile: &Profile, complaints: &mut Complaints) {
    for workaround in profile.workarounds.iter() {
        if let Some(inst) = stage.analysis.view.code().find(|inst| is_faulty(workaround, stage, inst)) {
            let message = format!("the profile has the workaround `{workaround}`, but there is {}", inst.quoted());
            complaints.interface(&format!("workaround {workaround}"), message);
        }
    }
}

fn is_faulty(workaround: Workaround, stage: &Emitted<'_, '_>, inst: &Instruction) -> bool {
    let view = &stage.analysis.view;
    match workaround {
        Workaround::Clamp => is_glsl(view, inst, &[Glsl::FClamp, Glsl::NClamp, Glsl::UClamp, Glsl::SClamp]),
        Workaround::SignedOperations => has_unsigned_type(view, inst),
        Workaround::NanComparisons => {
            let name = inst.class.opname;
            name == "FOrdNotEqual" || name.starts_with("FUnord") && name != "FUnordNotEqual"
        }
        Workaround::VectorIndexing => inst.op() == Op::VectorExtractDynamic || indexes_uniform_vector(stage, inst),
        Workaround::HalfWordSums => {
            inst.op() == Op::IAdd
                && (are_halves(view, inst.id(0), inst.id(1)) || are_halves(view, inst.id(1), inst.id(0)))
        }
        Workaround::FrontFacing => {
            let chooses_float = inst.op() == Op::Select
                && inst.result_type.is_some_and(|ty| view.defined_by(ty, Op::TypeFloat).is_some());
            !chooses_float && inst.ids_from(0).any(|id| is_front_facing(view, id))
        }
        Workaround::GatherOffsets => {
            let has_four = |operand: &rspirv::dr::Operand| matches!(operand, rspirv::dr::Operand::ImageOperands(mask) if mask.contains(spirv::ImageOperands::CONST_OFFSETS));
            matches!(inst.op(), Op::ImageGather | Op::ImageDrefGather) && inst.operands.iter().any(has_four)
        }
        // It shows in the results.
        Workaround::GatherRounding => false,
    }
}

fn is_glsl(view: &View<'_>, inst: &Instruction, ops: &[Glsl]) -> bool {
    inst.op() == Op::ExtInst
        && view.instruction_set(inst) == "GLSL.std.450"
        && ops.iter().any(|&op| inst.literal(1) == Some(op as u32))
}

fn has_unsigned_type(view: &View<'_>, inst: &Instruction) -> bool {
    let is_unsigned = |ty: Word| {
        let scalar = view.defined_by(ty, Op::TypeVector).map_or(ty, |vector| vector.id(0));
        view.defined_by(scalar, Op::TypeInt).is_some_and(|integer| integer.literal(1) == Some(0))
    };
    let first_operand = match inst.op() {
        Op::ConvertSToF | Op::ConvertFToS => 0,
        _ if is_glsl(view, inst, &[Glsl::SMin, Glsl::SMax, Glsl::SClamp]) => 2,
        _ => return false,
    };
    inst.ids_from(first_operand).map(|id| view.type_of(id)).chain(inst.result_type).any(is_unsigned)
}

fn indexes_uniform_vector(stage: &Emitted<'_, '_>, chain: &Instruction) -> bool {
    let view = &stage.analysis.view;
    let mut buffers = stage.analysis.descriptors.iter().filter(|it| it.kind == DescriptorKind::UniformBuffer);
    let Some(buffer) = buffers.find(|it| chain.op() == Op::AccessChain && it.variable.id == chain.id(0)) else {
        return false;
    };
    let mut ty = buffer.variable.pointee;
    for index in chain.ids_from(1) {
        let Some(outer) = view.definition(ty) else { break };
        if outer.op() == Op::TypeVector {
            return view.constant(index).is_none();
        }
        let member = view.constant(index).filter(|_| outer.op() == Op::TypeStruct);
        ty = outer.id(member.unwrap_or(0) as usize);
    }
    false
}

/// Whether they are the two halves of a swapped word.
fn are_halves(view: &View<'_>, upper: Word, lower: Word) -> bool {
    let is_by_16 = |id, op| {
        view.defined_by(id, op).is_some_and(|inst| inst.ids_from(1).all(|amount| view.constant(amount) == Some(16)))
    };
    let is_word = view.defined_by(view.type_of(upper), Op::TypeInt).is_some_and(|ty| ty.literal(0) == Some(32));
    is_word
        && is_by_16(upper, Op::ShiftLeftLogical)
        && (is_by_16(lower, Op::ShiftRightLogical) || is_by_16(lower, Op::BitFieldUExtract))
}

fn is_front_facing(view: &View<'_>, id: Word) -> bool {
    view.defined_by(id, Op::Load).is_some_and(|load| view.builtin((load.id(0), None)) == Some(BuiltIn::FrontFacing))
}

//! What makes one module simpler than another.

use super::declarations::counts_invocations;
use super::values::{is_constant, one_bits};
use crate::module::{Framed, Operands, Parsed, View};
use rspirv::dr::{Instruction, Operand};
use spirv::Op;

/// The weight of a use of a value that is no constant. It is more than that of any constant.
const COMPUTED: usize = 40;

/// The instructions in functions, all instructions, the words, and how intricate the operands are. Each only counts
/// where those before it are equal.
pub fn size(module: Framed<'_>) -> [usize; 4] {
    let in_functions = module.instructions().skip_while(|words| words[0] & 0xffff != Op::Function as u32);
    let intricacy = Parsed::new(module).map_or(0, |parsed| {
        let view = View::new(parsed.module());
        parsed.module().all_inst_iter().map(|inst| intricacy(&view, inst)).sum()
    });
    [in_functions.count(), module.instructions().count(), module.words().len(), intricacy]
}

fn intricacy(view: &View<'_>, inst: &Instruction) -> usize {
    let own = match inst.op() {
        Op::TypeInt | Op::TypeFloat => usize::from(inst.literal(0) != Some(32)) * COMPUTED,
        Op::TypeVector | Op::TypeMatrix => inst.literal(1).unwrap_or(0) as usize,
        _ if counts_invocations(inst) => (2..inst.operands.len()).filter(|&at| inst.literal(at) != Some(1)).count(),
        op => usize::from(op.is_constant() && !is_constant(inst)),
    };
    let of_operand = |operand: &Operand| match operand {
        Operand::FunctionControl(control) => usize::from(!control.is_empty()),
        Operand::SelectionControl(control) => usize::from(!control.is_empty()),
        Operand::LoopControl(control) => usize::from(!control.is_empty()),
        Operand::ImageOperands(flags) => flags.bits().count_ones() as usize,
        Operand::AddressingModel(model) => usize::from(*model != spirv::AddressingModel::Logical),
        _ => operand.id_ref_any().and_then(|id| view.definition(id)).map_or(0, |value| weight(view, value)),
    };
    own + inst.operands.iter().map(of_operand).sum::<usize>()
}

fn weight(view: &View<'_>, value: &Instruction) -> usize {
    let Some(ty) = value.result_type.and_then(|ty| view.definition(ty)) else { return 0 };
    let bits = match (value.op(), value.operands.first()) {
        (Op::ConstantNull | Op::ConstantFalse, _) => 0,
        (Op::ConstantTrue, _) => 1,
        (Op::ConstantComposite | Op::Undef, _) => return 2,
        (Op::Constant, Some(&Operand::LiteralBit32(bits))) => bits.into(),
        (Op::Constant, Some(&Operand::LiteralBit64(bits))) => bits,
        _ => return COMPUTED,
    };
    if bits == one_bits(ty) { 1 } else { (u64::BITS - bits.leading_zeros()).min(32) as usize }
}

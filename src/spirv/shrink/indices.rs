//! The validator does not check the indices of `OpSpecConstantOp`, so a step that shortens a type could leave them stray.

use crate::module::{Operands, Parsed, View};
use rspirv::dr::{Instruction, Operand};
use spirv::{Op, Word};

/// Whether a specialisation constant inserts or extracts a part that its composite does not have.
pub fn has_stray_index(module: &Parsed) -> bool {
    let view = View::new(module.module());
    let is_stray = |inst: &Instruction| {
        let composite = match inst.operands.first() {
            Some(Operand::LiteralSpecConstantOpInteger(Op::CompositeExtract)) => 1,
            Some(Operand::LiteralSpecConstantOpInteger(Op::CompositeInsert)) => 2,
            _ => return false,
        };
        let mut indices = (composite + 1..inst.operands.len()).filter_map(|at| inst.literal(at));
        indices.try_fold(view.type_of(inst.id(composite)), |ty, index| part(&view, ty, index)).is_none()
    };
    module.module().types_global_values.iter().any(is_stray)
}

fn part(view: &View<'_>, ty: Word, index: u32) -> Option<Word> {
    let ty = view.definition(ty)?;
    match ty.op() {
        Op::TypeStruct => ty.ids_from(0).nth(index as usize),
        Op::TypeArray => view.length(ty).is_none_or(|length| index < length).then(|| ty.id(0)),
        Op::TypeVector | Op::TypeMatrix => (index < ty.literal(1)?).then(|| ty.id(0)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::{Numbering, assemble};

    #[test]
    fn an_index_past_the_last_member_is_stray() {
        let is_stray = |operation: &str| {
            let text = format!(
                "OpCapability Shader
                OpMemoryModel Logical GLSL450
                %float = OpTypeFloat 32
                %one = OpTypeStruct %float
                %zero = OpConstant %float 0
                %null = OpConstantNull %one
                %result = OpSpecConstantOp {operation}"
            );
            has_stray_index(&Parsed::from_words(&assemble(&text, 3, Numbering::AsWritten).unwrap()).unwrap())
        };
        assert!(!is_stray("%one CompositeInsert %zero %null 0") && !is_stray("%float CompositeExtract %null 0"));
        assert!(is_stray("%one CompositeInsert %zero %null 1") && is_stray("%float CompositeExtract %null 0 0"));
    }
}

//! Layouts and specialisation constants.

use super::Checked;
use crate::ir::text::is_identifier;
use crate::ir::{Form, Layout, LayoutData, Length, Program, Scalar, Spec, SpecConstant, SpecOrigin, Type};

/// SPIR-V's limit on nested structs, and one more for the struct around a lone value.
const MAX_DEPTH: u32 = 256;

pub fn check(program: &Program) -> Checked {
    for (spec, constant) in program.spec_constants.iter() {
        check_constant(program, spec, constant)?;
    }
    for (layout, data) in program.layouts.iter() {
        require!(data.parts().all(|part| part < layout), "a layout names only earlier ones");
        check_layout(program, data)?;
    }
    if program.layouts.len() > MAX_DEPTH as usize {
        let depths = program.layouts.summarise(|data, depths| data.parts().map(|it| depths[it] + 1).max().unwrap_or(0));
        require!(depths.items().iter().all(|&depth: &u32| depth <= MAX_DEPTH), "layouts nest at most {MAX_DEPTH} deep");
    }
    Ok(())
}

/// A length or a size, with the number that the program has beside it, if any. A default of 0 may have any.
pub fn check_count(program: &Program, spec: Spec, number: Option<u32>) -> Checked {
    let constant = program.spec_constants.get(spec).filter(|constant| constant.scalar == Scalar::I32);
    let default = constant.ok_or_else(|| broken!("a specialised length or size is a constant of i32"))?.default;
    let agrees = default == 0 || number.is_none_or(|number| default == number.into());
    require!(agrees, "a specialised length or size has the constant's default beside it");
    Ok(())
}

fn check_constant(program: &Program, spec: Spec, constant: &SpecConstant) -> Checked {
    require!(constant.default <= constant.scalar.mask(), "a constant does not fit its type");
    match &constant.origin {
        SpecOrigin::Fixed => {}
        SpecOrigin::Chosen { signed, name, .. } => {
            require!(!signed || constant.scalar.is_int(), "only integers are signed");
            require!(name.as_deref().is_none_or(is_identifier), "a name is a letter or `_`, then those and digits");
        }
        SpecOrigin::Derived(op, operands) => {
            let (Form::Plain(signature), true) = (op.row().form, op.can_be_specialised()) else {
                return Err(broken!("`{op}` cannot make a specialisation constant"));
            };
            require!(
                operands.len() == signature.operands.len() && operands.iter().all(|&operand| operand < spec),
                "a specialisation constant has an earlier one for each operand"
            );
            let type_of = |operand: Spec| Type::of(program.spec_constants[operand].scalar);
            let t = type_of(operands[signature.controlling_operand().unwrap_or(0)]);
            let fits =
                signature.operands.iter().zip(operands).all(|(rule, &operand)| rule.accepts(t, type_of(operand)));
            require!(
                signature.accepts(t) && fits && signature.result.accepts(t, Type::of(constant.scalar)),
                "the types of a specialisation constant do not suit `{op}`"
            );
            let default = program.spec_constants.default_of(*op, constant.scalar, operands);
            require!(constant.default == default, "a specialisation constant's default is that of its operands");
        }
    }
    Ok(())
}

fn check_layout(program: &Program, data: &LayoutData) -> Checked {
    let is_unbounded =
        |part: Layout| matches!(program.layouts[part], LayoutData::Array { length: Length::Unbounded, .. });
    match *data {
        LayoutData::Value(ty) => {
            require!((1..=4).contains(&ty.lanes()) && !ty.is_matrix(), "a layout has no valid type");
            require!(ty.scalar() != Scalar::Bool, "a buffer holds no bool");
        }
        LayoutData::Matrix { ty, stride, .. } => {
            require!(super::function::is_matrix_type(ty) && stride > 0, "a matrix has a matrix type and a stride");
        }
        LayoutData::Attribute => {}
        LayoutData::Array { element, length, .. } => {
            require!(length != Length::Fixed(0), "an array is not empty");
            require!(!is_unbounded(element), "only the last member of a struct is unbounded");
            if let Length::Specialised(spec) = length {
                check_count(program, spec, None)?;
            }
        }
        LayoutData::Struct { ref members, .. } => {
            require!(members.is_sorted_by_key(|&(offset, _)| offset), "the members of a struct are in order");
            let mut before_last = members.iter().rev().skip(1);
            require!(!before_last.any(|&(_, it)| is_unbounded(it)), "only the last member of a struct is unbounded");
        }
    }
    Ok(())
}

//! `alpha_test_func` and `alpha_test_reference`.

use super::Specialised;
use crate::Error;
use crate::ir::{Function, Merge, Op, Program, Role, Scalar, Slot, Stage, Terminator, Type, Var};
use crate::passes::rewrite::{prepend, unchecked_builder};
use crate::passes::structurize::sort_structured;
use crate::target::{CompareFunction, RuntimeInfo};

pub fn lower_alpha_test(s: &mut Specialised, runtime: &RuntimeInfo) -> Result<bool, Error> {
    let function = runtime.alpha_test_func.filter(|_| s.program.stage == Stage::Fragment);
    let reference = runtime.alpha_test_reference.unwrap_or_default().0;
    let (op, passes_with_one) = match function.unwrap_or(CompareFunction::Always) {
        CompareFunction::Always => return Ok(false),
        CompareFunction::Never => (None, false),
        CompareFunction::Less => (Some(Op::FOrdLt), 1.0 < reference),
        CompareFunction::Equal => (Some(Op::FOrdEq), 1.0 == reference),
        CompareFunction::LessEqual => (Some(Op::FOrdLe), 1.0 <= reference),
        CompareFunction::Greater => (Some(Op::FOrdGt), 1.0 > reference),
        CompareFunction::NotEqual => (Some(Op::FOrdNe), 1.0 != reference && !reference.is_nan()),
        CompareFunction::GreaterEqual => (Some(Op::FOrdGe), 1.0 >= reference),
    };
    let alpha = if op.is_some() { written_alpha(s)? } else { None };
    match op.zip(alpha) {
        Some((op, alpha)) => s.edit(|program| test_at_exits(program, alpha, op, reference)),
        None if passes_with_one => return Ok(false),
        None => {
            let main = s.program.to_mut().main_mut();
            main.returning_blocks().into_iter().for_each(|block| main.blocks[block].terminator = Terminator::Discard);
        }
    }
    Ok(true)
}

#[derive(Clone, Copy)]
struct Alpha {
    var: Var,
    scalar: u32,
    ty: Type,
}

fn written_alpha(s: &Specialised) -> Result<Option<Alpha>, Error> {
    let mut alpha = None;
    for (var, output) in s.program.variables.outputs().filter(|(_, output)| output.blend_index == 0) {
        let Role::Generic(first @ Slot { location: 0, .. }) = output.role else { continue };
        if !matches!(output.shape.scalar, Scalar::F16 | Scalar::F32) {
            return Err(s.error("alpha_test_func", format!("colour 0 is of type {}", output.shape.scalar)));
        }
        let scalar = output.shape.scalar_at(first, Slot { location: 0, component: 3 });
        if let Some(scalar) = scalar.filter(|&scalar| s.usage.var(var).scalars_written.has(scalar)) {
            alpha = Some(Alpha { var, scalar, ty: Type::of(output.shape.scalar) });
        }
    }
    Ok(alpha)
}

fn test_at_exits(program: &mut Program, alpha: Alpha, op: Op, reference: f32) {
    let main = program.main_mut();
    prepend(main, Function::ENTRY, |b| {
        let one = b.float(alpha.ty, 1.0);
        b.store_at(alpha.var, alpha.scalar, one);
    });
    for block in main.returning_blocks() {
        let mut b = unchecked_builder(main, block);
        let mut value = b.load_at(alpha.ty, alpha.var, alpha.scalar);
        if alpha.ty != Type::F32 {
            value = b.convert(Op::FConvert, Scalar::F32, value);
        }
        let passes = b.op_const(op, value, reference.to_bits().into());
        let (passed, failed) = (b.func.add_block(), b.func.add_block());
        b.branch(passes, passed, failed);
        main.blocks[block].merge = Merge::Selection(passed);
        main.blocks[passed].terminator = Terminator::Return(None);
        main.blocks[failed].terminator = Terminator::Discard;
    }
    sort_structured(main);
}

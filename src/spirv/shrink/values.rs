//! Steps on instructions, their operands and constants.

use super::edit::{Edit, code_mut, retain_code};
use super::graph::{Graph, is_merge};
use super::sweep::has_effect;
use crate::module::{Operands, View};
use rspirv::dr::{Instruction, Module, Operand};
use rspirv::grammar::reflect::is_block_terminator;
use spirv::{Op, Word};

/// What stands in for a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Constant {
    Zero,
    One,
    /// What a run computed for it.
    Seen,
    Undefined,
}

/// The id and type of an instruction that gives a value.
fn value_of(view: &View<'_>, inst: &Instruction) -> Option<(Word, Word)> {
    let ty = inst.result_type.filter(|&ty| view.defined_by(ty, Op::TypeVoid).is_none())?;
    (inst.op() != Op::Function).then_some((inst.result_id?, ty))
}

pub fn is_constant(inst: &Instruction) -> bool {
    use Op::*;
    matches!(inst.op(), Constant | ConstantTrue | ConstantFalse | ConstantNull | ConstantComposite | Undef)
}

pub fn one_bits(ty: &Instruction) -> u64 {
    match (ty.op(), ty.literal(0)) {
        (Op::TypeFloat, Some(16)) => half::f16::ONE.to_bits().into(),
        (Op::TypeFloat, Some(32)) => 1f32.to_bits().into(),
        (Op::TypeFloat, Some(64)) => 1f64.to_bits(),
        _ => 1,
    }
}

/// A scalar, vector or matrix, with the bits that `next` gives for each scalar's type.
fn numbers(edit: &mut Edit<'_, '_>, ty: Word, next: &mut dyn FnMut(&Instruction) -> Option<u64>) -> Option<Word> {
    let definition = edit.view.definition(ty)?;
    if !matches!(definition.op(), Op::TypeVector | Op::TypeMatrix) {
        return edit.scalar(ty, next(definition)?);
    }
    let count = definition
        .literal(1)
        .filter(|&count| count <= 16 && edit.view.definition(definition.id(0)) != Some(definition))?;
    let parts = (0..count).map(|_| numbers(edit, definition.id(0), next).map(Operand::IdRef));
    let parts = parts.collect::<Option<Vec<_>>>()?;
    Some(edit.declare(Op::ConstantComposite, Some(ty), parts))
}

fn stand_in(edit: &mut Edit<'_, '_>, id: Word, ty: Word, constant: Constant) -> Option<Word> {
    match constant {
        Constant::Zero => edit.zero(ty),
        Constant::One => numbers(edit, ty, &mut |ty| Some(one_bits(ty))),
        Constant::Seen => {
            let mut bits = edit.seen.get(&id)?.iter().copied();
            numbers(edit, ty, &mut |_| bits.next())
        }
        Constant::Undefined => Some(edit.declare(Op::Undef, Some(ty), vec![])),
    }
}

fn replace_by_constants<'a>(
    values: impl Iterator<Item = &'a Instruction>,
    edit: &mut Edit<'_, '_>,
    constant: Constant,
) {
    let view = edit.view;
    for (id, ty) in values.filter_map(|inst| value_of(view, inst)) {
        let is_possible = edit.has_constants(ty) && (constant != Constant::Seen || edit.seen.contains_key(&id));
        if is_possible
            && edit.takes_next()
            && let Some(new) = stand_in(edit, id, ty, constant)
        {
            edit.replace(id, new);
        }
    }
}

/// Stores, calls, barriers and the like.
pub fn drop_effects(module: &mut Module, edit: &mut Edit<'_, '_>) {
    retain_code(module, |inst| {
        let is_control = is_block_terminator(inst.op()) || is_merge(inst);
        is_control || !has_effect(edit.view, inst) || !edit.takes_next()
    });
}

/// Stores to one go with it, and loads give zero.
pub fn drop_variables(_: &mut Module, edit: &mut Edit<'_, '_>) {
    let view = edit.view;
    for variable in view.module.types_global_values.iter().chain(view.code()).filter(|it| it.op() == Op::Variable) {
        if edit.takes_next() {
            edit.remove(variable.result_id.unwrap_or(0));
        }
    }
}

pub fn make_constant(_: &mut Module, edit: &mut Edit<'_, '_>, constant: Constant) {
    replace_by_constants(edit.view.code(), edit, constant);
}

/// Specialisation constants too.
pub fn simplify_constants(_: &mut Module, edit: &mut Edit<'_, '_>, constant: Constant) {
    let globals = edit.view.module.types_global_values.iter();
    replace_by_constants(globals.filter(|inst| inst.op().is_constant() || inst.op() == Op::Undef), edit, constant);
}

/// Another constant of its type stands in for one.
pub fn merge_constants(_: &mut Module, edit: &mut Edit<'_, '_>) {
    let globals = edit.view.module.types_global_values.iter();
    let constants: Vec<_> = globals.filter(|it| is_constant(it)).filter_map(|it| value_of(edit.view, it)).collect();
    for &(id, ty) in &constants {
        for &(other, _) in constants.iter().filter(|&&(other, of)| of == ty && other != id).take(2) {
            if edit.takes_next() && !edit.is_removed(id) {
                edit.replace(id, other);
            }
        }
    }
}

/// The `nth` of the values of its type that an instruction is made from stands in for it. They are its operands,
/// and then theirs.
pub fn bypass(_: &mut Module, edit: &mut Edit<'_, '_>, nth: usize) {
    let view = edit.view;
    for inst in view.code() {
        let Some((id, ty)) = value_of(view, inst) else { continue };
        let of_other_types = inst.ids_from(0).filter(|&operand| view.type_of(operand) != ty);
        let indirect = of_other_types.filter_map(|operand| view.definition(operand)).flat_map(|it| it.ids_from(0));
        let fits = |&other: &Word| view.definition(other).and_then(|it| value_of(view, it)) == Some((other, ty));
        if let Some(other) = inst.ids_from(0).chain(indirect).filter(fits).nth(nth)
            && edit.takes_next()
        {
            edit.replace(id, other);
        }
    }
}

/// Visits each instruction in a block with those that have always run before it, latest first.
fn with_earlier<'a>(
    view: &View<'a>,
    mut visit: impl FnMut(&'a Instruction, &dyn Fn(&dyn Fn(&Instruction) -> bool) -> Option<&'a Instruction>),
) {
    let variables = || view.module.types_global_values.iter().filter(|inst| inst.op() == Op::Variable);
    for function in &view.module.functions {
        let graph = Graph::new(function);
        for (index, block) in function.blocks.iter().enumerate() {
            for (position, inst) in block.instructions.iter().enumerate() {
                visit(inst, &|is_wanted| {
                    graph.earlier(function, index, position).chain(variables()).find(|earlier| is_wanted(earlier))
                });
            }
        }
    }
}

/// A load gives what was last stored through its pointer, or else the variable's initialiser.
pub fn forward_stores(_: &mut Module, edit: &mut Edit<'_, '_>) {
    with_earlier(edit.view, |load, latest| {
        let Some(id) = load.result_id.filter(|_| load.op() == Op::Load) else { return };
        let sets_it = |other: &Instruction| match other.op() {
            Op::Store => other.id(0) == load.id(0),
            Op::Variable => other.result_id == Some(load.id(0)) && other.id(1) != 0,
            _ => false,
        };
        if let Some(source) = latest(&sets_it)
            && edit.takes_next()
        {
            edit.replace(id, source.id(1));
        }
    });
}

/// A constant that a function's first block stores in a variable becomes the variable's initialiser.
pub fn initialise_variables(module: &mut Module, edit: &mut Edit<'_, '_>) {
    let view = edit.view;
    for block in module.functions.iter_mut().filter_map(|function| function.blocks.first_mut()) {
        let mut initialisers = Vec::new();
        block.instructions.retain(|inst| {
            let is_place = inst.op() == Op::Store
                && view.defined_by(inst.id(0), Op::Variable).is_some()
                && view.global(inst.id(0)).is_none()
                && view.definition(inst.id(1)).is_some_and(is_constant);
            let goes = is_place && edit.takes_next();
            initialisers.extend(goes.then(|| (inst.id(0), inst.id(1))));
            !goes
        });
        for (id, constant) in initialisers {
            if let Some(variable) = block.instructions.iter_mut().find(|inst| inst.result_id == Some(id)) {
                variable.operands.truncate(1);
                variable.operands.push(Operand::IdRef(constant));
            }
        }
    }
}

/// The latest value of its type stands in for one.
pub fn reuse_earlier(_: &mut Module, edit: &mut Edit<'_, '_>) {
    let view = edit.view;
    with_earlier(view, |inst, latest| {
        let Some((id, ty)) = value_of(view, inst) else { return };
        if let Some(other) = latest(&|other| other.result_type == Some(ty)).and_then(|other| other.result_id)
            && edit.takes_next()
        {
            edit.replace(id, other);
        }
    });
}

/// The type of an operand that is a value, and no constant.
fn computed_type(view: &View<'_>, operand: &Operand) -> Option<Word> {
    let definition = view.definition(operand.id_ref_any()?).filter(|inst| !is_constant(inst))?;
    value_of(view, definition).map(|(_, ty)| ty)
}

/// One use of a value takes the latest other value of its type.
pub fn operands_to_earlier(module: &mut Module, edit: &mut Edit<'_, '_>) {
    let (view, mut code) = (edit.view, code_mut(module));
    with_earlier(view, |_, latest| {
        let Some(inst) = code.next().filter(|inst| inst.op() != Op::Phi) else { return };
        for operand in &mut inst.operands {
            let Some(ty) = computed_type(view, operand) else { continue };
            let fits = |other: &Instruction| other.result_type == Some(ty) && other.result_id != operand.id_ref_any();
            if let Some(other) = latest(&fits).and_then(|other| other.result_id)
                && edit.takes_next()
            {
                *operand = Operand::IdRef(other);
            }
        }
    });
}

/// One use of a value takes a zero.
pub fn operands_to_zero(module: &mut Module, edit: &mut Edit<'_, '_>) {
    for operand in code_mut(module).flat_map(|inst| &mut inst.operands) {
        if let Some(ty) = computed_type(edit.view, operand).filter(|&ty| edit.has_constants(ty))
            && edit.takes_next()
            && let Some(zero) = edit.zero(ty)
        {
            *operand = Operand::IdRef(zero);
        }
    }
}

//! The ways to make a case simpler. A result that is malformed is just not taken.

use super::tidy::{keep_variables, named_variables, replace_values};
use super::{Chooser, Step};
use crate::ir::{Function, Merge, Terminator, Type, Value};
use crate::suite::case::Case;
use crate::{Profile, RuntimeInfo};

/// Those that can remove the most come first.
pub const ALL: [Step; 10] = [
    drop_stages,
    drop_settings,
    drop_effects,
    |case, chooser| decide_branches(case, chooser, |edges| edges - 1),
    |case, chooser| decide_branches(case, chooser, |_| 0),
    |case, chooser| replace_by(case, chooser, |func, value| Some(simple_constant(func, value, 1))),
    |case, chooser| replace_by(case, chooser, |func, value| same_typed_operands(func, value).next()),
    |case, chooser| replace_by(case, chooser, |func, value| same_typed_operands(func, value).nth(1)),
    |case, chooser| replace_by(case, chooser, |func, value| Some(simple_constant(func, value, 0))),
    drop_declarations,
];

fn functions(case: &mut Case) -> impl Iterator<Item = &mut Function> {
    case.stages.iter_mut().flat_map(|program| program.functions.items_mut())
}

fn drop_stages(case: &mut Case, chooser: &mut Chooser) {
    let last = case.stages.last().cloned();
    case.stages.retain(|_| !chooser.takes_next());
    if case.stages.is_empty() {
        case.stages.extend(last);
    }
}

fn reset<T: Default + PartialEq>(setting: &mut T, chooser: &mut Chooser) {
    if *setting != T::default() && chooser.takes_next() {
        *setting = T::default();
    }
}

fn drop_settings(case: &mut Case, chooser: &mut Chooser) {
    reset(&mut case.round_trip, chooser);
    reset::<Profile>(&mut case.profile, chooser);
    reset::<RuntimeInfo>(&mut case.runtime, chooser);
    let runtime = &mut case.runtime;
    reset(&mut runtime.generic_input_types, chooser);
    reset(&mut runtime.convert_depth_mode, chooser);
    reset(&mut runtime.fixed_state_point_size, chooser);
    reset(&mut runtime.alpha_test_func, chooser);
    runtime.xfb_varyings.retain(|_| !chooser.takes_next());
    reset(&mut case.inputs.attributes, chooser);
    reset(&mut case.inputs.draw, chooser);
    case.inputs.images.iter_mut().for_each(|image| reset(&mut image.texels, chooser));
    case.stages.iter_mut().for_each(|program| reset(&mut program.modes.float_controls, chooser));
    functions(case)
        .flat_map(|func| func.blocks.items_mut())
        .for_each(|block| reset::<Merge>(&mut block.merge, chooser));
}

fn drop_effects(case: &mut Case, chooser: &mut Chooser) {
    for func in functions(case) {
        for block in func.blocks.handles() {
            let mut body = std::mem::take(&mut func.blocks[block].body);
            body.retain(|&value| func.ty(value) != Type::VOID || !chooser.takes_next());
            func.blocks[block].body = body;
        }
    }
}

/// `choose` picks the edge that stays, given how many there are.
fn decide_branches(case: &mut Case, chooser: &mut Chooser, choose: fn(usize) -> usize) {
    for block in functions(case).flat_map(|func| func.blocks.items_mut()) {
        let edges = block.terminator.edges();
        if block.terminator.operand().is_some() && !edges.is_empty() && chooser.takes_next() {
            block.terminator = Terminator::Jump(edges[choose(edges.len())].clone());
        }
    }
}

fn simple_constant(func: &mut Function, value: Value, number: u8) -> Value {
    let (ty, scalar) = (func.ty(value), func.ty(value).scalar());
    func.constant(ty, if scalar.is_float() { scalar.float_bits(number.into()) } else { number.into() })
}

fn same_typed_operands(func: &Function, value: Value) -> impl Iterator<Item = Value> {
    func.args(value).iter().copied().filter(move |&arg| func.ty(arg) == func.ty(value))
}

/// Replaces instructions and block parameters by what `simpler` gives for them.
fn replace_by(case: &mut Case, chooser: &mut Chooser, simpler: fn(&mut Function, Value) -> Option<Value>) {
    for func in functions(case) {
        let params = func.blocks.items().iter().skip(1).flat_map(|block| block.params.iter().copied());
        let values: Vec<Value> =
            params.chain(func.instructions()).filter(|&value| func.ty(value) != Type::VOID).collect();
        let candidates = values.into_iter().filter_map(|value| Some((value, simpler(func, value)?)));
        let replacements = candidates.filter(|_| chooser.takes_next()).collect();
        replace_values(func, &replacements);
    }
}

/// Outputs that nothing writes, which tidying leaves since they are part of the interface.
fn drop_declarations(case: &mut Case, chooser: &mut Chooser) {
    for program in &mut case.stages {
        let mut keep = named_variables(program);
        keep.items_mut().iter_mut().filter(|named| !**named).for_each(|keep| *keep = !chooser.takes_next());
        keep_variables(program, &keep);
    }
}

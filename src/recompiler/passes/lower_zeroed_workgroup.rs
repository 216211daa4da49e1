//! Zeroed workgroup memory, for a host that cannot declare it. The invocations share the work, and then wait for each other.

use super::rewrite::{sort_blocks, unchecked_builder};
use crate::ir::{
    Access, Array, Barrier, Builder, BuiltIn, Edge, Function, MemoryClasses, Merge, Op, Place, Program, Scope, Spec,
    Stage, Type, Value, Var, VariableKind,
};
use crate::target::{Feature, Profile};

pub fn lower_zeroed_workgroup(program: &mut Program, profile: &Profile) -> bool {
    if program.stage != Stage::Compute || profile.has(Feature::ZeroedWorkgroupMemory) {
        return false;
    }
    let mut zeroed = Vec::new();
    for var in program.variables.handles() {
        if let VariableKind::Workgroup(array @ Array { zeroed: true, .. }) = &mut program.variables[var].kind {
            array.zeroed = false;
            zeroed.push((var, *array));
        }
    }
    if zeroed.is_empty() {
        return false;
    }
    let (modes, index) =
        (program.modes, program.variables.builtin_input(BuiltIn::LocalInvocationIndex, Stage::Compute));
    let main = program.main_mut();
    let rest = main.add_block();
    main.blocks[rest] = std::mem::take(&mut main.blocks[Function::ENTRY]);
    let b = &mut unchecked_builder(main, Function::ENTRY);
    let [x, y, z] = [0, 1, 2].map(|axis| count(b, modes.workgroup_size[axis], modes.specialised_workgroup_size[axis]));
    let layer = b.op(Op::IMul, &[x, y]);
    let (first, invocations) = (b.load_at(Type::I32, index, 0), b.op(Op::IMul, &[layer, z]));
    zeroed.into_iter().for_each(|(var, array)| clear(b, var, array, first, invocations));
    let barrier = Barrier { execution: Scope::Workgroup, memory: Scope::Workgroup, classes: MemoryClasses::WORKGROUP };
    b.push(Op::Barrier, Type::VOID, barrier.imm(), &[]);
    b.jump(rest, &[]);
    sort_blocks(main);
    true
}

fn count(b: &mut Builder, number: u32, specialised: Option<Spec>) -> Value {
    match specialised {
        Some(spec) => b.push(Op::Specialised, Type::I32, spec.0.into(), &[]),
        None => b.word(number),
    }
}

/// Stores zero to every `step`th scalar from `first` on.
fn clear(b: &mut Builder, var: Var, array: Array, first: Value, step: Value) {
    let length = count(b, array.length, array.specialised_length);
    let [header, body, exit] = [(); 3].map(|()| b.func.add_block());
    let index = b.func.add_param(header, Type::I32);
    b.func.blocks[header].merge = Merge::Loop { exit, latch: None };
    b.jump(header, &[first]);
    b.block = header;
    let is_within = b.op(Op::ULt, &[index, length]);
    b.branch(is_within, Edge::from(body), exit);
    b.block = body;
    let zero = b.constant(Type::of(array.scalar), 0);
    b.store(Place { access: Access { var, stride: 1, offset: 0 }, index, element: None }, zero);
    let next = b.op(Op::IAdd, &[index, step]);
    b.jump(header, &[next]);
    b.block = exit;
}

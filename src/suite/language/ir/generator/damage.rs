//! Blind changes to a program, of which those stay that the verifier lets through.
//!
//! The generator only makes what is right, so it cannot show that the verifier refuses what is wrong. The result of
//! this may mean nothing, but it must still compile to a valid module.

use crate::case::Case;
use crate::language::Source;
use shadewright_recompiler::Optimisation;
use shadewright_recompiler::ir::{
    Access, Attribute, Block, BuiltIn, Capture, Count, Dim, Flags, Form, Function, Image, Interlock, Interpolation,
    Modes, Op, OutputTopology, Program, Role, Sampling, Scalar, Slot, Terminator, TexelKind, Type, Value, Var,
    VariableKind, verify,
};
use shadewright_recompiler::target::{Features, Profile};
use shadewright_spirv::dice::{Dice, RECORD, Records};

const ATTEMPTS: usize = 100;

/// One damaged stage of `case`, as written and on a host that has everything, so that all of it reaches the module.
pub(crate) fn damage(case: &Case, seed: &[u8; RECORD]) -> Case {
    let dice = &mut Records::new(seed).roll();
    let position = dice.index(case.source.programs().len());
    let mut program = case.source.programs()[position].clone();
    for _ in 0..ATTEMPTS {
        let mut changed = program.clone();
        if change(&mut changed, dice).is_some() && verify(&changed).is_ok() {
            program = changed;
        }
    }
    let profile = Profile { features: Features::ALL, per_vertex_block: dice.chance(50), ..Profile::default() };
    // With its producer it is often refused, since the two no longer link.
    let producer =
        position.checked_sub(1).filter(|_| dice.chance(40)).map(|before| case.source.programs()[before].clone());
    let stages = producer.into_iter().chain([program]).collect();
    Case { profile, optimisation: Optimisation::AsWritten, source: Source::Ir(stages), ..Case::default() }
}

fn change(program: &mut Program, dice: &mut Dice) -> Option<()> {
    let (variables, func) = (program.variables.len() as u32, dice.index(program.functions.len()));
    match dice.below(20) {
        0 => change_modes(&mut program.modes, dice),
        1..8 => change_variable(&mut program.variables.items_mut().get_mut(dice.below(variables) as usize)?.kind, dice),
        8..10 => change_terminator(&mut program.functions.items_mut()[func], dice)?,
        _ => change_instruction(&mut program.functions.items_mut()[func], variables, dice)?,
    }
    Some(())
}

fn any_type(dice: &mut Dice) -> Type {
    Type::new(dice.pick(Scalar::ALL), dice.pick(&[1, 1, 1, 2, 3, 4]))
}

/// It may be unlisted, come later, or not exist.
fn any_value(func: &Function, dice: &mut Dice) -> Value {
    Value(dice.below(func.value_count() as u32 + 1))
}

/// A neighbour of `number`, or a small one.
fn near(number: u32, dice: &mut Dice) -> u32 {
    let small = dice.below(6);
    dice.pick(&[number.wrapping_add(1), number.saturating_sub(1), number.wrapping_add(4), small])
}

fn change_instruction(func: &mut Function, variables: u32, dice: &mut Dice) -> Option<()> {
    let value = func.instructions().nth(dice.index(func.instruction_count()))?;
    let (other, inst) = (any_value(func, dice), *func.inst(value));
    let is_access = matches!(inst.op.row().form, Form::Access(_));
    match dice.below(8) {
        0 => func.inst_mut(value).op = dice.pick(Op::ALL),
        // Neighbours in the table are alike.
        1 => func.inst_mut(value).op = *Op::ALL.get(near(inst.op as u32, dice) as usize)?,
        2 => func.inst_mut(value).ty = any_type(dice),
        3 => func.inst_mut(value).flags ^= Flags::from_bits_retain(1 << dice.below(4)),
        4 | 5 if is_access => {
            let Access { var, stride, offset } = inst.access();
            func.inst_mut(value).imm = match dice.below(3) {
                0 => Access { var: Var(dice.below(variables + 1)), stride, offset },
                1 => Access { var, stride: near(stride.into(), dice) as u16, offset },
                _ => Access { var, stride, offset: near(offset, dice) },
            }
            .imm();
        }
        4 => func.inst_mut(value).imm ^= 1 << (dice.pick(&[0, 0, 16, 32, 48]) + dice.below(12)),
        5 => {
            let mut args = func.args(value).to_vec();
            if dice.chance(50) {
                args.push(other)
            } else {
                args.truncate(args.len().checked_sub(1)?)
            }
            let longer_or_shorter = func.create(inst.op, inst.ty, inst.flags, inst.imm, &args);
            *func.inst_mut(value) = *func.inst(longer_or_shorter);
        }
        _ => {
            let position = dice.index(func.args(value).len());
            *func.args_mut(value).get_mut(position)? = other;
        }
    }
    Some(())
}

fn change_terminator(func: &mut Function, dice: &mut Dice) -> Option<()> {
    let (blocks, other) = (func.blocks.len() as u32, any_value(func, dice));
    let terminator = &mut func.blocks[Block(dice.below(blocks))].terminator;
    let edge = dice.index(terminator.edges().len());
    match (dice.below(5), terminator) {
        (0, terminator) => terminator.map_uses(|own| if dice.chance(50) { other } else { own }),
        (1, terminator) => terminator.edges_mut().get_mut(edge)?.target = Block(dice.below(blocks + 1)),
        (2, terminator) => terminator.edges_mut().get_mut(edge)?.args.push(other),
        (_, Terminator::Switch { cases, .. }) => *cases.last_mut()? = dice.pick(cases),
        (3, terminator @ Terminator::Return(_)) => *terminator = Terminator::Discard,
        (_, Terminator::Return(result)) => *result = result.xor(Some(other)),
        _ => return None,
    }
    Some(())
}

fn change_variable(kind: &mut VariableKind, dice: &mut Dice) {
    match (dice.below(4), kind) {
        (_, VariableKind::Input(attribute) | VariableKind::Output(attribute)) => change_attribute(attribute, dice),
        (_, VariableKind::Image(image)) => change_image(image, dice),
        (0, VariableKind::Local(array) | VariableKind::Workgroup(array)) => array.scalar = dice.pick(Scalar::ALL),
        (1, VariableKind::Local(array) | VariableKind::Workgroup(array)) => array.zeroed ^= true,
        (2, kind @ &mut VariableKind::Local(array)) => *kind = VariableKind::Workgroup(array),
        (_, VariableKind::Local(array) | VariableKind::Workgroup(array)) => array.length = near(array.length, dice),
        (0, VariableKind::Uniform(buffer) | VariableKind::Storage(buffer)) => buffer.coherent ^= true,
        (1, VariableKind::Uniform(buffer) | VariableKind::Storage(buffer)) => buffer.descriptor.count = any_count(dice),
        (2, kind @ &mut VariableKind::Storage(buffer)) => *kind = VariableKind::Uniform(buffer),
        (_, VariableKind::Uniform(buffer) | VariableKind::Storage(buffer)) => buffer.size = near(buffer.size, dice),
        (0 | 1, VariableKind::PushConstants { start, .. }) => *start = near(*start, dice),
        (_, VariableKind::PushConstants { end, .. }) => *end = near(*end, dice),
        (_, VariableKind::Sampler(descriptor)) => descriptor.count = any_count(dice),
    }
}

fn any_count(dice: &mut Dice) -> Count {
    dice.pick(&[Count::Single, Count::Array(0), Count::Array(2), Count::Unbounded])
}

fn change_attribute(attribute: &mut Attribute, dice: &mut Dice) {
    let shape = &mut attribute.shape;
    match dice.below(16) {
        0 => attribute.role = Role::BuiltIn(dice.pick(BuiltIn::ALL)),
        1 => attribute.role = Role::Generic(Slot { location: dice.below(8), component: dice.below(5) }),
        2 => shape.scalar = dice.pick(Scalar::ALL),
        3 => shape.lanes = dice.below(6),
        4 => shape.signed ^= true,
        5 => shape.matrix ^= true,
        6 => shape.dims.push(dice.below(4)),
        7 => attribute.per_vertex ^= true,
        8 => attribute.patch ^= true,
        9 => attribute.interpolation = dice.pick(Interpolation::ALL),
        10 => attribute.sampling = dice.pick(Sampling::ALL),
        11 => attribute.invariant ^= true,
        12 => attribute.stream = dice.below(5),
        13 => attribute.blend_index = dice.below(3),
        14 => attribute.viewport_relative ^= true,
        _ => attribute.capture = Some(Capture { buffer: 0, stride: dice.pick(&[16, 64]), offset: 2 * dice.below(12) }),
    }
}

fn change_image(image: &mut Image, dice: &mut Dice) {
    match dice.below(6) {
        0 => image.dim = dice.pick(Dim::ALL),
        1 => image.arrayed ^= true,
        2 => image.multisampled ^= true,
        3 => image.depth ^= true,
        4 => image.texel_kind = dice.pick(TexelKind::ALL),
        _ => image.descriptor.count = any_count(dice),
    }
}

fn change_modes(modes: &mut Modes, dice: &mut Dice) {
    match dice.below(7) {
        0 => modes.workgroup_size[dice.index(3)] = dice.below(3),
        1 => modes.output_vertices = dice.below(5),
        2 => modes.invocations = dice.below(3),
        3 => modes.output_topology = dice.pick(OutputTopology::ALL),
        4 => modes.tess_point_mode ^= true,
        5 => modes.early_fragment_tests ^= true,
        _ => modes.interlock = dice.maybe(50, Interlock::ALL),
    }
}

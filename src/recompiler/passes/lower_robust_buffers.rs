//! Guards the accesses to robust buffers, so that one outside the bound range gives zero and writes nothing.
//!
//! Each access is of one scalar by now. The pass adds only straight code and plain `if`s, so in a program without loops
//! it can run after the structurizer, and then costs no other pass anything.

use super::rewrite::{Action, Forwarding, prepend, unchecked_builder};
use crate::ir::{
    Access, AccessForm, Buffer, Builder, Form, Function, Op, Place, Program, Traits, Type, Value, Values, Var,
    VariableKind, Variables,
};
use crate::target::Profile;
use smallvec::SmallVec;

#[inline]
pub fn has_robust_buffer(program: &Program) -> bool {
    program.variables.items().iter().any(|it| matches!(it.kind, VariableKind::Storage(Buffer { robust: true, .. })))
}

/// The header and the latch of a structured loop cannot be split.
pub fn has_loop(program: &Program) -> bool {
    let goes_back = |func: &Function| {
        func.blocks.iter().any(|(block, data)| data.terminator.edges().iter().any(|edge| edge.target.0 <= block.0))
    };
    program.functions.items().iter().any(goes_back)
}

/// A robust buffer, as one function uses it.
struct Guarded {
    var: Var,
    needs_length: bool,
    /// Nothing in the program writes it, so a load that misses may read another word and race with nothing.
    is_only_read: bool,
    /// In words.
    length: Option<Value>,
}

/// `sort` puts the blocks of a function back in order.
pub fn lower_robust_buffers(program: &mut Program, profile: &Profile, sort: fn(&mut Function)) -> bool {
    let is_one_function = program.functions.len() == 1;
    let mut changed = false;
    for func in program.functions.items_mut() {
        let mut buffers = robust_buffers(func, &program.variables, profile, is_one_function);
        if !buffers.iter().any(|buffer| buffer.needs_length) {
            continue;
        }
        prepend(func, Function::ENTRY, |b| {
            for buffer in buffers.iter_mut().filter(|buffer| buffer.needs_length) {
                let (start, word_bytes) = (b.fixed_place(buffer.var, 0), b.word(4));
                buffer.length = Some(b.access(Op::ArrayLength, Type::I32, start, &[word_bytes]));
            }
        });
        let block_count = func.blocks.len();
        guard_accesses(func, &program.variables, profile, &buffers);
        if func.blocks.len() != block_count {
            sort(func);
        }
        changed = true;
    }
    changed
}

/// Unlike the walk that other passes share, this one leaves the order of blocks to its caller.
fn guard_accesses(func: &mut Function, variables: &Variables, profile: &Profile, buffers: &[Guarded]) {
    let mut forwarding = Forwarding::default();
    for block in func.blocks.handles() {
        let (body, mut ending) = (std::mem::take(&mut func.blocks[block].body), func.blocks[block].take_ending());
        func.blocks[block].body.reserve(body.len());
        let mut b = unchecked_builder(func, block);
        for value in body {
            forwarding.resolve_args(b.func, value);
            let action = match robust_access(b.func, variables, value) {
                Some((var, least_size)) if needs_guard(b.func, value, least_size, profile) => {
                    guard(&mut b, value, buffers.iter().find(|buffer| buffer.var == var).expect("it has been listed"))
                }
                _ => Action::Keep,
            };
            match action {
                Action::Keep | Action::Changed => b.func.blocks[b.block].body.push(value),
                Action::Replace(replacement) => forwarding.set(value, replacement),
                Action::Remove => {}
            }
        }
        ending.terminator.map_uses(|value| forwarding.resolve(value));
        b.func.blocks[b.block].set_ending(ending);
    }
}

fn robust_buffers(
    func: &Function,
    variables: &Variables,
    profile: &Profile,
    is_whole_program: bool,
) -> SmallVec<[Guarded; 4]> {
    let mut buffers = SmallVec::<[Guarded; 4]>::new();
    for value in func.instructions() {
        let Some((var, least_size)) = robust_access(func, variables, value) else { continue };
        let position = buffers.iter().position(|buffer| buffer.var == var).unwrap_or_else(|| {
            buffers.push(Guarded { var, needs_length: false, is_only_read: is_whole_program, length: None });
            buffers.len() - 1
        });
        buffers[position].needs_length |= needs_guard(func, value, least_size, profile);
        buffers[position].is_only_read &= !func.op(value).is(Traits::EFFECT) && least_size >= 4;
    }
    buffers
}

/// The robust buffer whose contents the instruction touches, and its least size.
#[inline]
fn robust_access(func: &Function, variables: &Variables, value: Value) -> Option<(Var, u32)> {
    let inst = func.inst(value);
    let Form::Access(form) = inst.op.row().form else { return None };
    match variables[inst.access().var].kind {
        _ if matches!(form, AccessForm::Size | AccessForm::Length) => None,
        VariableKind::Storage(Buffer { robust: true, size, .. }) => Some((inst.access().var, size)),
        _ => None,
    }
}

/// The byte after the access, if its index is known.
fn known_end(func: &Function, value: Value) -> Option<u64> {
    let Access { stride, offset, .. } = func.inst(value).access();
    let index = if stride == 0 { 0 } else { func.bits(func.args(value)[0])? };
    Some(index * u64::from(stride) + u64::from(offset) + u64::from(func.accessed_type(value).scalar().bytes()))
}

fn needs_guard(func: &Function, value: Value, least_size: u32, profile: &Profile) -> bool {
    // The host leaves the result of an atomic undefined, and a narrow scalar's index could be taken for a negative one.
    let is_left_to_host = profile.robust_buffer_access2
        && matches!(func.op(value), Op::Load | Op::Store)
        && func.accessed_type(value).scalar().bytes() == 4;
    !is_left_to_host && known_end(func, value).is_none_or(|end| end > least_size.into())
}

fn guard(b: &mut Builder, value: Value, buffer: &Guarded) -> Action {
    let (inst, place) = (*b.func.inst(value), b.func.place(value).expect("an access"));
    let zero = (inst.ty != Type::VOID).then(|| b.constant(inst.ty, 0));
    let known_end = known_end(b.func, value);
    // SPIR-V takes a constant index as a signed one.
    if known_end.is_some_and(|end| end > 1 << 31) {
        return zero.map_or(Action::Remove, Action::Replace);
    }
    let (length, bytes) = (buffer.length.expect("it has been asked for"), b.func.accessed_type(value).scalar().bytes());
    let is_inside = match known_end {
        Some(end) => b.op_const(Op::UGe, length, end.div_ceil(4)),
        None => index_fits(b, place, bytes, length),
    };
    if let (Op::Load, Type::I32, 0 | 4, true) = (inst.op, inst.ty, place.access.stride, buffer.is_only_read) {
        return Action::Replace(load_or_zero(b, place, is_inside));
    }
    let args = Values::from_slice(b.func.args(value));
    let result = b.if_then(is_inside, |b| {
        let result = b.push(inst.op, inst.ty, inst.imm, &args);
        b.func.inst_mut(result).flags = inst.flags;
        zero.map(|zero| (result, zero))
    });
    result.map_or(Action::Remove, Action::Replace)
}

/// Whether `bytes` at a place with a computed index lie within `length` words.
fn index_fits(b: &mut Builder, place: Place, bytes: u32, length: Value) -> Value {
    let (stride, offset) = (u64::from(place.access.stride), u64::from(place.access.offset));
    if (stride, bytes) == (4, 4) {
        let mut room = length;
        if offset != 0 {
            let at_least_offset = b.op_const(Op::UMax, length, offset / 4);
            room = b.op_const(Op::ISub, at_least_offset, offset / 4);
        }
        return b.op(Op::ULt, &[place.index, room]);
    }
    let (size, end) = (b.op_const(Op::Shl, length, 2), offset + u64::from(bytes));
    let (has_room, room) = (b.op_const(Op::UGe, size, end), b.op_const(Op::ISub, size, end));
    let last = b.op_const(Op::UDiv, room, stride);
    let is_within = b.op(Op::ULe, &[place.index, last]);
    b.op(Op::LAnd, &[has_room, is_within])
}

/// Without a branch: a load that misses reads the first word, and drops it.
fn load_or_zero(b: &mut Builder, place: Place, is_inside: Value) -> Value {
    let (Access { var, stride, offset }, zero) = (place.access, b.word(0));
    let word = match (stride, offset) {
        (0, _) => b.word(offset / 4),
        (_, 0) => place.index,
        _ => b.op_const(Op::IAdd, place.index, (offset / 4).into()),
    };
    let index = b.select(is_inside, word, zero);
    let loaded = b.load(Type::I32, Place { access: Access { var, stride: 4, offset: 0 }, index, ..place });
    b.select(is_inside, loaded, zero)
}

//! Steps on types, with the constants, constructions and indices that follow from them.

use super::edit::{Edit, Shape, retain};
use super::values::one_bits;
use crate::module::{Operands, View};
use rspirv::dr::{Instruction, Module, Operand};
use rspirv::grammar::INSTRUCTION_TABLE;
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Op, Word};

/// One index of an access chain, extraction or insertion.
struct Hop {
    /// The type that it indexes.
    composite: Word,
    /// Among the instruction's operands.
    position: usize,
    /// `None` if it is computed.
    index: Option<u32>,
}

fn hops(view: &View<'_>, inst: &Instruction) -> Vec<Hop> {
    let pointee = || view.defined_by(view.type_of(inst.id(0)), Op::TypePointer).map_or(0, |pointer| pointer.id(1));
    let (mut composite, first) = match inst.op() {
        Op::AccessChain | Op::InBoundsAccessChain | Op::ArrayLength => (pointee(), 1),
        Op::PtrAccessChain | Op::InBoundsPtrAccessChain => (pointee(), 2),
        Op::CompositeExtract => (view.type_of(inst.id(0)), 1),
        Op::CompositeInsert => (view.type_of(inst.id(1)), 2),
        _ => return Vec::new(),
    };
    let mut hops = Vec::new();
    for position in first..inst.operands.len() {
        let index = inst.literal(position).or_else(|| view.constant(inst.id(position)));
        hops.push(Hop { composite, position, index });
        composite = match view.definition(composite) {
            Some(ty) if ty.op() == Op::TypeStruct => ty.id(index.unwrap_or(0) as usize),
            Some(ty) => ty.id(0),
            None => 0,
        };
    }
    hops
}

fn set_index(inst: &mut Instruction, position: usize, index: u32, edit: &mut Edit<'_, '_>) {
    let constant = edit.scalar(edit.view.type_of(inst.id(position)), index.into());
    inst.operands[position] = constant.map_or(Operand::LiteralBit32(index), Operand::IdRef);
}

fn is_construction(inst: &Instruction) -> bool {
    matches!(inst.op(), Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite)
}

fn types<'a>(view: &View<'a>) -> impl Iterator<Item = (Word, &'a Instruction)> + use<'a> {
    let types = view.module.types_global_values.iter().filter(|inst| inst.op().is_type());
    types.filter_map(|inst| Some((inst.result_id?, inst)))
}

/// Those that nothing indexes. The others keep their offsets, so the inputs still fit.
pub fn drop_members(module: &mut Module, edit: &mut Edit<'_, '_>) {
    let view = edit.view;
    let indexed: FxHashSet<_> = view.code().flat_map(|it| hops(view, it)).map(|it| (it.composite, it.index)).collect();
    let mut dropped = FxHashMap::<Word, Vec<u32>>::default();
    for (id, ty) in types(view).filter(|(_, ty)| ty.op() == Op::TypeStruct && ty.operands.len() > 1) {
        let spare = (0..ty.operands.len() as u32).filter(|&member| !indexed.contains(&(id, Some(member))));
        let mut chosen: Vec<_> = spare.filter(|_| edit.takes_next()).collect();
        chosen.truncate(ty.operands.len() - 1);
        dropped.insert(id, chosen);
    }
    let renumbered = |ty: Word, member: u32| {
        let gone = dropped.get(&ty).map_or(&[][..], Vec::as_slice);
        (!gone.contains(&member)).then(|| member - gone.iter().filter(|&&other| other < member).count() as u32)
    };
    retain(module, |inst| {
        for Hop { composite, position, index } in hops(view, inst) {
            if let Some(new) = index.and_then(|old| renumbered(composite, old)).filter(|&new| Some(new) != index) {
                set_index(inst, position, new, edit);
            }
        }
        if matches!(inst.op(), Op::MemberName | Op::MemberDecorate | Op::MemberDecorateString) {
            let Some(new) = inst.literal(1).and_then(|old| renumbered(inst.id(0), old)) else { return false };
            inst.operands[1] = Operand::LiteralBit32(new);
        } else if let Some(ty) = if is_construction(inst) { inst.result_type } else { inst.result_id } {
            let mut members = 0..;
            inst.operands.retain(|_| members.next().and_then(|member| renumbered(ty, member)).is_some());
        }
        true
    });
}

/// An array, vector, matrix or struct of one member becomes its first part.
pub fn unwrap_composites(module: &mut Module, edit: &mut Edit<'_, '_>) {
    let view = edit.view;
    let mut unwrapped = FxHashMap::default();
    for (id, ty) in types(view) {
        let is_wrapper = match ty.op() {
            Op::TypeStruct => ty.operands.len() == 1 && !view.has((id, None), spirv::Decoration::Block),
            op => matches!(op, Op::TypeArray | Op::TypeRuntimeArray | Op::TypeVector | Op::TypeMatrix),
        };
        if is_wrapper && edit.takes_next() {
            unwrapped.insert(id, ty.id(0));
            edit.replace(id, ty.id(0));
        }
    }
    module.all_inst_iter_mut().for_each(|inst| {
        let Some(id) = inst.result_id else { return };
        let (part, takes_one) = (unwrapped.get(&view.type_of(id)), unwrapped.contains_key(&view.type_of(inst.id(0))));
        let (gone, kept): (Vec<_>, Vec<_>) =
            hops(view, inst).into_iter().partition(|hop| unwrapped.contains_key(&hop.composite));
        for hop in gone.iter().rev() {
            inst.operands.remove(hop.position);
        }
        match inst.op() {
            _ if !gone.is_empty() && kept.is_empty() => edit.replace(id, inst.id(0)),
            _ if is_construction(inst) && part.is_some() => edit.replace(id, inst.id(0)),
            Op::VectorShuffle | Op::VectorExtractDynamic | Op::Any | Op::All if takes_one => {
                edit.replace(id, inst.id(0));
            }
            Op::VectorTimesScalar | Op::Dot if takes_one => inst.class = INSTRUCTION_TABLE.get(Op::FMul),
            _ => {}
        }
    });
    merge_twins(module, edit);
}

/// Arrays, vectors and matrices get the length that `wanted` makes of theirs, or the least that they can have.
pub fn shorten(module: &mut Module, edit: &mut Edit<'_, '_>, wanted: fn(u32) -> u32) {
    let view = edit.view;
    let mut lengths = FxHashMap::default();
    for (id, ty) in types(view) {
        let (old, least) = match ty.op() {
            Op::TypeArray => (view.length(ty).unwrap_or(2), 1),
            Op::TypeVector | Op::TypeMatrix => (ty.literal(1).unwrap_or(0), 2),
            _ => continue,
        };
        let new = wanted(old).max(least);
        if new < old && edit.takes_next() {
            lengths.insert(id, new);
        }
    }
    module.all_inst_iter_mut().for_each(|inst| {
        for Hop { composite, position, index } in hops(view, inst) {
            if let Some((index, &length)) = index.zip(lengths.get(&composite)).filter(|(index, length)| index >= length)
            {
                set_index(inst, position, index % length, edit);
            }
        }
        if let Some(&length) = inst.result_id.and_then(|id| lengths.get(&id)) {
            set_index(inst, 1, length, edit);
        }
        if inst.op() == Op::VectorShuffle
            && let Some(&length) = lengths.get(&view.type_of(inst.id(0)))
        {
            for position in 2..inst.operands.len() {
                inst.operands[position] = Operand::LiteralBit32(inst.literal(position).unwrap_or(0) % length);
            }
        }
        match inst.result_type.and_then(|ty| lengths.get(&ty)) {
            Some(&length) if is_construction(inst) => inst.operands.truncate(length as usize),
            Some(&length) if inst.op() == Op::VectorShuffle => inst.operands.truncate(2 + length as usize),
            _ => {}
        }
    });
    merge_twins(module, edit);
}

/// A type gives way to an earlier one with the same parts, or to a number of the same width.
pub fn merge_types(module: &mut Module, edit: &mut Edit<'_, '_>) {
    let all: Vec<_> = types(edit.view).collect();
    let is_number = |ty: &Instruction| matches!(ty.op(), Op::TypeInt | Op::TypeFloat);
    for (position, &(id, ty)) in all.iter().enumerate() {
        let is_twin = |other: &Instruction| other.op() == ty.op() && other.operands == ty.operands;
        let is_like = |other: &Instruction| is_number(ty) && is_number(other) && other.literal(0) == ty.literal(0);
        let twin = all[..position].iter().find(|(_, other)| is_twin(other));
        for &(other, _) in all.iter().filter(|&&(other, like)| other != id && is_like(like)).chain(twin) {
            if edit.takes_next() && !edit.is_removed(id) {
                edit.replace(id, other);
            }
        }
    }
    merge_twins(module, edit);
}

/// Integer constants keep their low bits, and floats become 0 or 1.
pub fn to_32_bits(module: &mut Module, edit: &mut Edit<'_, '_>) {
    let view = edit.view;
    let mut resized = FxHashMap::default();
    for inst in module.types_global_values.iter_mut().filter(|it| matches!(it.op(), Op::TypeInt | Op::TypeFloat)) {
        if inst.literal(0) != Some(32) && edit.takes_next() {
            inst.operands[0] = Operand::LiteralBit32(32);
            resized.extend(inst.result_id.map(|id| (id, inst.clone())));
        }
    }
    module.all_inst_iter_mut().for_each(|inst| {
        let Some(ty) = inst.result_type.and_then(|ty| resized.get(&ty)) else { return };
        let bits = match (inst.op(), &inst.operands[..]) {
            (Op::Constant | Op::SpecConstant, &[Operand::LiteralBit32(bits)]) => bits.into(),
            (Op::Constant | Op::SpecConstant, &[Operand::LiteralBit64(bits)]) => bits,
            _ => return,
        };
        let bits = if ty.op() == Op::TypeFloat && bits != 0 { one_bits(ty) } else { bits };
        inst.operands[0] = Operand::LiteralBit32(bits as u32);
    });
    merge_twins(module, edit);
    for inst in view.code().filter(|inst| matches!(inst.op(), Op::FConvert | Op::SConvert | Op::UConvert)) {
        if let (Some(id), Some(ty)) = (inst.result_id, inst.result_type)
            && edit.resolve(ty) == edit.resolve(view.type_of(inst.id(0)))
        {
            edit.replace(id, inst.id(0));
        }
    }
}

/// Types that have become equal become one. Only arrays and structs may have twins.
fn merge_twins(module: &mut Module, edit: &mut Edit<'_, '_>) {
    let mut first = FxHashMap::<Shape, Word>::default();
    for inst in module.types_global_values.iter_mut().filter(|inst| inst.op().is_type()) {
        let Some(id) = inst.result_id.filter(|&id| !edit.is_removed(id)) else { continue };
        edit.substitute(inst);
        if !matches!(inst.op(), Op::TypeArray | Op::TypeRuntimeArray | Op::TypeStruct) {
            let twin = *first.entry((inst.op(), None, inst.operands.clone())).or_insert(id);
            edit.replace(id, twin);
        }
    }
}

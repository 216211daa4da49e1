//! A function as a cache entry holds it: without the values that nothing uses, and without what follows from the rest.

use super::Function;
use crate::interner::Interner;
use crate::ir::{Arena, Block, BlockData, Flags, Inst, Op, Scalar, Type, Value};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::borrow::Cow;
use std::sync::Arc;

/// Instructions are most of an entry. As plain bytes they load far sooner than field by field.
#[derive(Serialize, Deserialize)]
struct Stored<'a> {
    name: Option<Arc<str>>,
    result: Type,
    /// Without their bodies.
    blocks: Arena<Block, BlockData>,
    /// For each instruction: two bytes of its operation, then its type, its flags and its number of operands.
    #[serde(borrow)]
    heads: Cow<'a, [u8]>,
    /// Eight bytes for each instruction that has [`HAS_IMMEDIATE`] in its operation.
    #[serde(borrow)]
    immediates: Cow<'a, [u8]>,
    /// The operands of each instruction, then the length and the values of each body, all of [`number_bytes`].
    #[serde(borrow)]
    numbers: Cow<'a, [u8]>,
}

const HEAD_BYTES: usize = 5;
const HAS_IMMEDIATE: u16 = 1 << 15;

fn number_bytes(value_count: usize) -> usize {
    match value_count {
        ..0x100 => 1,
        0x100..0x1_0000 => 2,
        _ => 4,
    }
}

/// By [`Type::index`]. A number that is no type gives void.
const TYPES: [Type; 256] = {
    let (mut types, mut nth) = ([Type::VOID; 256], 0);
    while nth < 16 * Scalar::ALL.len() as u32 {
        let ty = Type::new(Scalar::ALL[nth as usize / 16], nth % 4 + 1).with_columns(nth / 4 % 4 + 1);
        types[ty.index()] = ty;
        nth += 1;
    }
    types
};

impl Function {
    fn used_values(&self) -> Arena<Value, bool> {
        let mut is_used = Arena::filled(self.value_count(), false);
        let mut pending = Vec::new();
        for block in self.blocks.items() {
            pending.extend(block.params.iter().chain(&block.body).copied().chain(block.terminator.uses()));
        }
        while let Some(value) = pending.pop() {
            if !std::mem::replace(&mut is_used[value], true) {
                pending.extend(self.args(value));
            }
        }
        is_used
    }
}

impl Stored<'_> {
    /// Values keep their order, by which later passes sort the operands that can swap.
    fn of(func: &Function) -> Self {
        let is_used = func.used_values();
        let kept: Vec<Value> = func.insts.handles().filter(|&value| is_used[value]).collect();
        let mut renumbered = Arena::filled(func.value_count(), Value(0));
        for (number, &value) in (0..).zip(&kept) {
            renumbered[value] = Value(number);
        }
        let (mut heads, mut immediates, mut numbers) = (Vec::new(), Vec::new(), Vec::<u8>::new());
        let mut add_number = |number: u32| numbers.extend(&number.to_le_bytes()[..number_bytes(kept.len())]);
        for &value in &kept {
            let inst = func.insts[value];
            let [low, high] = (inst.op as u16 | if inst.imm == 0 { 0 } else { HAS_IMMEDIATE }).to_le_bytes();
            heads.extend([low, high, inst.ty.index() as u8, inst.flags.bits(), inst.arg_count]);
            if inst.imm != 0 {
                immediates.extend(inst.imm.to_le_bytes());
            }
            func.args(value).iter().for_each(|&arg| add_number(renumbered[arg].0));
        }
        let mut blocks = func.blocks.clone();
        for block in blocks.items_mut() {
            add_number(block.body.len() as u32);
            block.body.drain(..).for_each(|value| add_number(renumbered[value].0));
            block.params.iter_mut().for_each(|value| *value = renumbered[*value]);
            block.terminator.map_uses(|value| renumbered[value]);
        }
        let (heads, immediates, numbers) = (heads.into(), immediates.into(), numbers.into());
        Self { name: func.name.clone(), result: func.result, blocks, heads, immediates, numbers }
    }

    /// It checks only what the verifier takes on trust.
    fn into_function(self) -> Option<Function> {
        let (heads, mut immediates) = (self.heads.as_chunks::<HEAD_BYTES>().0, self.immediates.as_chunks().0.iter());
        let mut numbers: Vec<Value> = match number_bytes(heads.len()) {
            1 => self.numbers.iter().map(|&byte| Value(byte.into())).collect(),
            2 => self.numbers.as_chunks().0.iter().map(|&bytes| Value(u16::from_le_bytes(bytes).into())).collect(),
            _ => self.numbers.as_chunks().0.iter().map(|&bytes| Value(u32::from_le_bytes(bytes))).collect(),
        };
        let (mut insts, mut constants) = (Arena::with_capacity(heads.len()), Vec::with_capacity(heads.len()));
        let (mut operand_count, mut scalars) = (0, 0);
        for &[low, high, ty, flags, arg_count] in heads {
            let number = u16::from_le_bytes([low, high]);
            let (op, ty) = (*Op::ALL.get(usize::from(number & !HAS_IMMEDIATE))?, TYPES[usize::from(ty)]);
            let imm = if number & HAS_IMMEDIATE == 0 { 0 } else { u64::from_le_bytes(*immediates.next()?) };
            let (flags, first_arg) = (Flags::from_bits_retain(flags), operand_count as u32);
            let value: Value = insts.push(Inst { op, ty, flags, arg_count, first_arg, imm });
            if op == Op::Const {
                constants.push(value);
            }
            operand_count += usize::from(arg_count);
            scalars |= 1 << ty.scalar() as u8;
        }
        let Self { name, result, mut blocks, .. } = self;
        let mut bodies = numbers.get(operand_count..)?;
        for block in blocks.items_mut() {
            let Value(length) = *bodies.split_off_first()?;
            block.body = bodies.split_off(..length as usize)?.to_vec();
        }
        numbers.truncate(operand_count);
        let (operands, table) = (numbers, Interner::with_capacity(constants.len()));
        let mut func = Function { name, result, blocks, insts, operands, constants: table, zero: None, scalars };
        for value in constants {
            let inst = &func.insts[value];
            let vacancy = func.look_up_constant(inst.ty, inst.imm, func.args_of(inst)).err()?;
            func.constants.insert(vacancy, value.0);
        }
        Some(func)
    }
}

impl Serialize for Function {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Stored::of(self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Function {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Stored::deserialize(deserializer)?
            .into_function()
            .ok_or_else(|| serde::de::Error::custom("the instructions are damaged"))
    }
}

//! A function as a cache entry holds it: without the values that nothing uses, and without what follows from the rest.

use super::Function;
use crate::interner::Interner;
use crate::ir::{Arena, Block, BlockData, Inst, Op, Type, Value};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::sync::Arc;

#[derive(Serialize, Deserialize)]
struct Stored {
    name: Option<Arc<str>>,
    result: Type,
    blocks: Arena<Block, BlockData>,
    insts: Arena<Value, Inst>,
    /// Those of each instruction in turn.
    operands: Vec<Value>,
}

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

impl Stored {
    /// Values keep their order, by which later passes sort the operands that can swap.
    fn of(func: &Function) -> Self {
        let is_used = func.used_values();
        let kept = || func.insts.handles().filter(|&value| is_used[value]);
        let (mut insts, mut renumbered) = (Arena::default(), Arena::filled(func.value_count(), Value(0)));
        for value in kept() {
            renumbered[value] = insts.push(func.insts[value]);
        }
        let mut blocks = func.blocks.clone();
        for block in blocks.items_mut() {
            for value in block.params.iter_mut().chain(&mut block.body) {
                *value = renumbered[*value];
            }
            block.terminator.map_uses(|value| renumbered[value]);
        }
        let operands = kept().flat_map(|value| func.args(value)).map(|&arg| renumbered[arg]).collect();
        Self { name: func.name.clone(), result: func.result, blocks, insts, operands }
    }

    /// It checks only what the verifier takes on trust.
    fn into_function(self) -> Result<Function, &'static str> {
        let Self { name, result, blocks, mut insts, operands } = self;
        let (mut operand_count, mut constant_count, mut scalars) = (0, 0, 0);
        for inst in insts.items_mut() {
            inst.first_arg = operand_count as u32;
            operand_count += usize::from(inst.arg_count);
            constant_count += usize::from(inst.op == Op::Const);
            scalars |= 1 << inst.ty.scalar() as u8;
        }
        if operand_count != operands.len() {
            return Err("the instructions have another number of operands");
        }
        let constants = Interner::with_capacity(constant_count);
        let mut func = Function { name, result, blocks, insts, operands, constants, zero: None, scalars };
        for value in func.insts.handles() {
            let inst = &func.insts[value];
            if inst.op == Op::Const {
                let vacancy = func.look_up_constant(inst.ty, inst.imm, func.args_of(inst)).err();
                func.constants.insert(vacancy.ok_or("a constant is there twice")?, value.0);
            }
        }
        Ok(func)
    }
}

impl Serialize for Function {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Stored::of(self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Function {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Stored::deserialize(deserializer)?.into_function().map_err(serde::de::Error::custom)
    }
}

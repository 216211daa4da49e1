//! Locals of one scalar or vector, which are most of what glslang loads and stores.
//!
//! Within a block such a *register* is a value, and no instruction is made for it. What a block leaves in it is stored
//! only if some block turns out to need that. Once a pointer to it is used in any other way, it is memory like any other.

use super::error::{Result, ensure, malformed};
use super::pointer::Pointer;
use super::reader::Instruction;
use super::translator::{Meaning, Object, Translator};
use super::types::Ty;
use crate::ir::{Block, Builder, Flags, Function, Op, Type, Value, Var};

struct Register {
    id: u32,
    /// That of its `OpVariable`.
    offset: u32,
    ty: Type,
    /// What it holds in the current block, if that is known.
    value: Option<Value>,
    is_written: bool,
    /// Its memory, if anything reads that.
    var: Option<Var>,
    has_escaped: bool,
}

#[derive(Default)]
pub(super) struct Registers {
    all: Vec<Register>,
    /// Those that have a value in the current block.
    known: Vec<u32>,
    /// What each block leaves in each register that it writes.
    left: Vec<(Block, u32, Value)>,
}

impl Registers {
    pub fn add(&mut self, id: u32, offset: usize, ty: Type) -> u32 {
        let offset = offset as u32;
        self.all.push(Register { id, offset, ty, value: None, is_written: false, var: None, has_escaped: false });
        self.all.len() as u32 - 1
    }

    pub fn holds_value(&self, register: u32) -> bool {
        !self.all[register as usize].has_escaped
    }

    #[inline]
    fn set(&mut self, register: u32, value: Value, is_written: bool) {
        let state = &mut self.all[register as usize];
        state.is_written |= is_written;
        if state.value.replace(value).is_none() {
            self.known.push(register);
        }
    }

    pub fn end_block(&mut self, block: Block) {
        for register in self.known.drain(..) {
            let state = &mut self.all[register as usize];
            if let (Some(value), true) = (state.value.take(), std::mem::take(&mut state.is_written)) {
                self.left.push((block, register, value));
            }
        }
    }

    pub fn end_function(&mut self, func: &mut Function) {
        for (block, register, value) in self.left.drain(..) {
            if let Some(var) = self.all[register as usize].var {
                Builder { func, block, flags: Flags::UNCHECKED }.store_at(var, 0, value);
            }
        }
        self.all.clear();
    }
}

impl Translator<'_> {
    /// What a pointer leads to, if that is a value.
    #[inline]
    pub fn load_register(&mut self, pointer: Meaning) -> Result<Option<Value>> {
        Ok(Some(match pointer {
            Meaning::Copied(value) => value,
            Meaning::Register(register) if self.registers.holds_value(register) => self.read_register(register)?,
            Meaning::Lane { register, lane } if self.registers.holds_value(register) => {
                let vector = self.read_register(register)?;
                self.builder().extract(vector, lane)
            }
            _ => return Ok(None),
        }))
    }

    /// Stores the value `id`, and says whether the pointer was to a register.
    #[inline]
    pub fn store_register(&mut self, pointer: Meaning, id: u32) -> Result<bool> {
        let (register, lane) = match pointer {
            Meaning::Register(register) if self.registers.holds_value(register) => (register, None),
            Meaning::Lane { register, lane } if self.registers.holds_value(register) => (register, Some(lane)),
            _ => return Ok(false),
        };
        let (ty, mut value) = (self.registers.all[register as usize].ty, self.value(id)?);
        ensure!(self.ty(value) == if lane.is_some() { ty.element() } else { ty }, "%{id} has the wrong type");
        if let Some(lane) = lane {
            let vector = self.read_register(register)?;
            value = self.builder().push(Op::Insert, ty, lane.into(), &[vector, value]);
        }
        self.registers.set(register, value, true);
        Ok(true)
    }

    #[inline]
    fn read_register(&mut self, register: u32) -> Result<Value> {
        match self.registers.all[register as usize].value {
            Some(value) => Ok(value),
            None => self.read_memory_of(register),
        }
    }

    fn read_memory_of(&mut self, register: u32) -> Result<Value> {
        let ty = self.registers.all[register as usize].ty;
        let value = if self.block == Function::ENTRY {
            // Nothing has written it, so any value will do.
            self.scope.func.constant(ty, 0)
        } else {
            let var = self.memory_of(register)?;
            self.builder().load_at(ty, var, 0)
        };
        self.registers.set(register, value, false);
        Ok(value)
    }

    fn memory_of(&mut self, register: u32) -> Result<Var> {
        let Register { id, offset, var, .. } = self.registers.all[register as usize];
        if let Some(var) = var {
            return Ok(var);
        }
        let root = self.root_pointer(id, offset as usize)?.root;
        let var = self.part_variable(root, 0)?;
        self.registers.all[register as usize].var = Some(var);
        Ok(var)
    }

    /// Defines the result of an access chain that names a lane of a value, and says whether it does.
    pub fn chain_into_register(&mut self, inst: &Instruction, base: Object) -> Result<bool> {
        let (Meaning::Register(_) | Meaning::Copied(_), &[ty, id, _, index]) = (base.meaning, inst.operands) else {
            return Ok(false);
        };
        let (ty, index) = (self.types.get(ty)?, self.index(index)?);
        let [whole, part] = [base.ty, ty].map(|ty| self.types.pointee(ty).and_then(|ty| self.types[ty].leaf));
        let Some(vector) = whole.filter(|whole| whole.is_vector() && part == Some(whole.element())) else {
            return Ok(false);
        };
        let Some(lane) = self.scope.func.bits(index).filter(|&lane| lane < vector.lanes().into()) else {
            return Ok(false);
        };
        let meaning = match base.meaning {
            Meaning::Register(register) => Meaning::Lane { register, lane: lane as u32 },
            Meaning::Copied(value) => Meaning::Copied(self.builder().extract(value, lane as u32)),
            _ => return Ok(false),
        };
        self.define(id, ty, meaning).map(|()| true)
    }

    /// Makes a register memory from here on, and gives the pointer to it.
    pub fn escape(&mut self, register: u32) -> Result<Pointer> {
        let var = self.memory_of(register)?;
        let state = &mut self.registers.all[register as usize];
        let (id, offset) = (state.id, state.offset);
        state.has_escaped = true;
        if let (Some(value), true) = (state.value, std::mem::take(&mut state.is_written)) {
            self.builder().store_at(var, 0, value);
        }
        self.root_pointer(id, offset as usize)
    }

    /// A pointer of the type `ty` to a copy of `value`.
    pub fn pointer_to_copy(&mut self, value: Value, ty: Ty) -> Result<Pointer> {
        let pointee = self.types.pointee(ty).ok_or_else(|| malformed!("a parameter is not a pointer"))?;
        let pointer = self.temporary(pointee)?;
        self.store(pointer, &[value]).map(|()| pointer)
    }
}

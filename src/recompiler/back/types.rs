//! Types and constants, each declared once.

use super::section::{Operands, Section};
use super::{Id, Writer};
use crate::interner::{Hash, Interner};
use crate::ir::{Function, Program, Scalar, Type};
use rustc_hash::FxHashMap;
use spirv::{Capability, Decoration, Op, StorageClass};

/// Small numbers are most of the constants, since access chains are made of them.
const SMALL_WORDS: usize = 32;

pub struct Tables {
    /// Unsigned, then signed. Values are unsigned; signed types are for interfaces and images.
    values: [[Id; Type::COUNT]; 2],
    small_words: [Id; SMALL_WORDS],
    /// Constants of up to 32 bits, pointers and arrays. Each has a word and an id as its key, and then its own id.
    pairs: Interner<[u32; 3]>,
    /// All else, by opcode and operands.
    others: FxHashMap<[u64; 3], Id>,
}

impl Default for Tables {
    fn default() -> Self {
        let (pairs, others) = Default::default();
        Self { values: [[0; Type::COUNT]; 2], small_words: [0; SMALL_WORDS], pairs, others }
    }
}

impl Tables {
    pub fn reset(&mut self, program: &Program) {
        (self.values, self.small_words) = ([[0; Type::COUNT]; 2], [0; SMALL_WORDS]);
        let constants: usize = program.functions.items().iter().map(Function::constant_count).sum();
        self.pairs.reset(constants.min(256) + 2 * program.variables.len() + 4);
        self.others.clear();
    }

    pub fn declares(&self, scalar: Scalar) -> bool {
        self.values[0][Type::of(scalar).index()] != 0
    }
}

impl Writer<'_> {
    #[inline(always)]
    pub(super) fn ty(&mut self, ty: Type) -> Id {
        self.ty_with_sign(ty, false)
    }

    #[inline(always)]
    pub(super) fn ty_with_sign(&mut self, ty: Type, signed: bool) -> Id {
        match self.e.types.values[usize::from(signed)].get(ty.index()) {
            Some(&known @ 1..) => known,
            _ => self.declare_value_type(ty, signed),
        }
    }

    #[inline(never)]
    fn declare_value_type(&mut self, ty: Type, signed: bool) -> Id {
        let scalar = ty.scalar();
        if ty.is_matrix() {
            let (op, column) = (Op::TypeMatrix, self.ty(ty.column()));
            return self
                .interned_pair(op, ty.columns(), column, |globals, id| globals.put(op, &[id, column, ty.columns()]));
        }
        let id = match ty.lanes() {
            0 => self.new_type(Op::TypeVoid, &[]),
            1 if scalar == Scalar::Bool => self.new_type(Op::TypeBool, &[]),
            1 if scalar.is_int() => self.new_type(Op::TypeInt, &[scalar.bits(), signed.into()]),
            1 => self.new_type(Op::TypeFloat, &[scalar.bits()]),
            lanes => {
                let element = self.ty_with_sign(ty.element(), signed);
                self.new_type(Op::TypeVector, &[element, lanes])
            }
        };
        // A narrow type that is only in a block, or only stored, needs the capability of that storage instead.
        if scalar.bits() == 64 || self.usage.computes_with(scalar) {
            self.require_arithmetic(scalar);
        }
        self.e.types.values[usize::from(signed)][ty.index()] = id;
        id
    }

    pub(super) fn require_arithmetic(&mut self, scalar: Scalar) {
        match scalar {
            Scalar::I8 => self.require(Capability::Int8),
            Scalar::I16 => self.require(Capability::Int16),
            Scalar::I64 => self.require(Capability::Int64),
            Scalar::F16 => self.require(Capability::Float16),
            Scalar::F64 => self.require(Capability::Float64),
            Scalar::Bool | Scalar::I32 | Scalar::F32 => {}
        }
    }

    /// Declares a type without looking for an equal one.
    #[inline]
    pub(super) fn new_type(&mut self, op: Op, operands: &(impl Operands + ?Sized)) -> Id {
        let id = self.id();
        self.e.globals.put_parts(op, &[id], operands);
        id
    }

    /// The id that `declare` gave for this key of up to five words before, or gives now.
    #[inline]
    pub(super) fn interned(&mut self, op: Op, key: &[u32], declare: impl FnOnce(&mut Self) -> Id) -> Id {
        let word = |index: usize| u64::from(key.get(index).copied().unwrap_or(0));
        let key = [op as u64 | word(0) << 32, word(1) | word(2) << 32, word(3) | word(4) << 32];
        if let Some(&known) = self.e.types.others.get(&key) {
            return known;
        }
        let id = declare(self);
        self.e.types.others.insert(key, id);
        id
    }

    #[inline]
    pub(super) fn shared_type(&mut self, op: Op, operands: &[u32]) -> Id {
        self.interned(op, operands, |w| w.new_type(op, operands))
    }

    /// The id that `declare` was given for this key before, or is given now. Ids take 22 bits, or the module is refused.
    #[inline(always)]
    fn interned_pair(&mut self, op: Op, word: u32, id: Id, declare: impl FnOnce(&mut Section, Id)) -> Id {
        let key = [word, id ^ (op as u32) << 24];
        let hash = Hash::of(key[0].into(), key[1].into());
        match self.e.types.pairs.find(hash, |known| known[..2] == key) {
            Ok(position) => self.e.types.pairs[position][2],
            Err(vacancy) => {
                let new = self.id();
                declare(&mut self.e.globals, new);
                self.e.types.pairs.insert(vacancy, [key[0], key[1], new]);
                new
            }
        }
    }

    /// Declares the pointer to a block at an address ahead of itself, as glslang does. Only then does the validator let
    /// an address be cast to a block of narrow types that the module just stores.
    pub(super) fn declare_address_pointer(&mut self, block: Id) {
        let (op, class) = (Op::TypePointer, StorageClass::PhysicalStorageBuffer as u32);
        self.interned_pair(op, class, block, |globals, id| {
            globals.put(Op::TypeForwardPointer, &[id, class]);
            globals.put(op, &[id, class, block]);
        });
    }

    pub(super) fn pointer(&mut self, class: StorageClass, pointee: Id) -> Id {
        let op = Op::TypePointer;
        self.interned_pair(op, class as u32, pointee, |globals, id| globals.put(op, &[id, class as u32, pointee]))
    }

    pub(super) fn array(&mut self, element: Id, length: u32) -> Id {
        let length = self.word(length);
        self.array_with_length(element, length)
    }

    pub(super) fn array_with_length(&mut self, element: Id, length: Id) -> Id {
        let op = Op::TypeArray;
        self.interned_pair(op, length, element, |globals, id| globals.put(op, &[id, element, length]))
    }

    /// An array for a buffer. Without a length, it is a runtime array.
    pub(super) fn strided_array(&mut self, element: Id, length: Option<Id>, stride: u32) -> Id {
        let op = if length.is_some() { Op::TypeArray } else { Op::TypeRuntimeArray };
        self.interned(op, &[element, length.unwrap_or(0), stride], |w| {
            let id = w.new_type(op, &[element, length.unwrap_or(0)][..1 + usize::from(length.is_some())]);
            w.decorate(id, Decoration::ArrayStride, &[stride]);
            id
        })
    }

    /// `operands` has no more than four words.
    pub(super) fn shared_constant(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let operand = |index: usize| operands.get(index).copied().unwrap_or(0);
        let key = [ty, operand(0), operand(1), operand(2), operand(3)];
        self.interned(op, &key, |w| {
            let id = w.id();
            w.e.globals.put_parts(op, &[ty, id], operands);
            id
        })
    }

    /// An unsigned 32-bit constant.
    #[inline(always)]
    pub(super) fn word(&mut self, value: u32) -> Id {
        match self.e.types.small_words.get(value as usize) {
            Some(&known @ 1..) => known,
            _ => self.find_word(value),
        }
    }

    #[inline(never)]
    fn find_word(&mut self, value: u32) -> Id {
        let (op, ty) = (Op::Constant, self.ty(Type::I32));
        if value as usize >= SMALL_WORDS {
            return self.interned_pair(op, value, ty, |globals, id| globals.put(op, &[ty, id, value]));
        }
        let id = self.id();
        self.e.globals.put(op, &[ty, id, value]);
        self.e.types.small_words[value as usize] = id;
        id
    }

    pub(super) fn scalar_constant(&mut self, scalar: Scalar, signed: bool, bits: u64) -> Id {
        let ty = self.ty_with_sign(Type::of(scalar), signed);
        match scalar.bits() {
            1 => self.shared_constant(if bits == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, ty, &[]),
            64 => self.shared_constant(Op::Constant, ty, &[bits as u32, (bits >> 32) as u32]),
            _ if scalar == Scalar::I32 && !signed => self.word(bits as u32),
            _ => {
                let (op, bits) = (Op::Constant, bits as u32);
                self.interned_pair(op, bits, ty, |globals, id| globals.put(op, &[ty, id, bits]))
            }
        }
    }

    /// Only a constant of 32-bit integers may be `signed`.
    pub(super) fn constant(&mut self, ty: Type, signed: bool, lanes: &[u64]) -> Id {
        let mut ids = [0; 4];
        for (id, &bits) in ids.iter_mut().zip(&lanes[..ty.lanes() as usize]) {
            *id = self.scalar_constant(ty.scalar(), signed, bits);
        }
        if !ty.is_vector() {
            return ids[0];
        }
        let vector = self.ty_with_sign(ty, signed);
        self.shared_constant(Op::ConstantComposite, vector, &ids[..ty.lanes() as usize])
    }
}

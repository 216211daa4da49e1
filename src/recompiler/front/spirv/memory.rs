//! Loads and stores, one leaf at a time.

use super::error::{Result, ensure, malformed, unsupported};
use super::pointer::{Element, Index, Pointer, Space, gcd};
use super::reader::Instruction;
use super::translator::{Meaning, Translator};
use super::types::Kind;
use crate::ir::{Access, Flags, Op, Place, Scalar, Type, Value, Values, VariableKind};
use smallvec::SmallVec;
use spirv::MemoryAccess;

impl Translator<'_> {
    pub fn load_instruction(&mut self, inst: &Instruction) -> Result<()> {
        let [ty, id, source] = inst.words()?;
        let (ty, pointer) = (self.types.get(ty)?, self.pointer(source)?);
        ensure!(self.types.agree(ty, pointer.ty), "the result's type is not the pointer's");
        if pointer.space == Space::Opaque {
            let meaning = self.remember((pointer, None));
            return self.define(id, ty, meaning);
        }
        self.apply_memory_operands(&pointer, inst.rest(3))?;
        if let Some(leaf) = self.types[ty].leaf {
            let value = self.load_leaf(&pointer, leaf)?;
            return self.define(id, ty, Meaning::Leaf(value));
        }
        let leaves = self.load(pointer)?;
        self.define_leaves(id, ty, &leaves)
    }

    pub fn store_instruction(&mut self, inst: &Instruction) -> Result<()> {
        let [target, value] = inst.words()?;
        let pointer = self.pointer(target)?;
        self.apply_memory_operands(&pointer, inst.rest(2))?;
        let leaves = self.leaves_of_type(value, pointer.ty)?;
        match leaves[..] {
            [leaf] if self.types[pointer.ty].leaf == Some(self.ty(leaf)) => self.store_leaf(&pointer, leaf),
            _ => self.store(pointer, &leaves),
        }
    }

    pub fn copy_memory(&mut self, inst: &Instruction) -> Result<()> {
        let [target, source] = inst.words()?;
        let (target, source) = (self.pointer(target)?, self.pointer(source)?);
        // The target's operands come first, and stand for the source's too if it has none.
        let first = MemoryAccess::from_bits_truncate(inst.operands.get(2).copied().unwrap_or(0));
        let with_operand =
            MemoryAccess::ALIGNED | MemoryAccess::MAKE_POINTER_AVAILABLE | MemoryAccess::MAKE_POINTER_VISIBLE;
        let second = inst.rest(3 + (first & with_operand).bits().count_ones() as usize);
        self.apply_memory_operands(&target, inst.rest(2))?;
        self.apply_memory_operands(&source, if second.is_empty() { inst.rest(2) } else { second })?;
        let leaves = self.load(source)?;
        self.store(target, &leaves)
    }

    /// The IR has coherence for whole buffers, so one access that asks for it gets it for all.
    #[inline]
    fn apply_memory_operands(&mut self, pointer: &Pointer, operands: &[u32]) -> Result<()> {
        let Some(&mask) = operands.first().filter(|_| pointer.space == Space::Bytes) else { return Ok(()) };
        let (mask, var) = (MemoryAccess::from_bits_truncate(mask), self.part_variable(pointer.root, 0)?);
        if let VariableKind::Storage(buffer) = &mut self.program.variables[var].kind {
            buffer.coherent |= mask.contains(MemoryAccess::NON_PRIVATE_POINTER);
            buffer.volatile |= mask.contains(MemoryAccess::VOLATILE);
        }
        Ok(())
    }

    pub fn load(&mut self, pointer: Pointer) -> Result<Values> {
        let mut leaves = Values::new();
        self.visit_leaves(pointer, |this, leaf, ty| this.load_leaf(&leaf, ty).map(|value| leaves.push(value)))?;
        Ok(leaves)
    }

    pub fn store(&mut self, pointer: Pointer, leaves: &[Value]) -> Result<()> {
        ensure!(leaves.len() == self.types.leaf_count(pointer.ty)?, "the value does not fit the pointer's type");
        let mut leaves = leaves.iter();
        self.visit_leaves(pointer, |this, leaf, ty| {
            let value = leaves.next().filter(|&&value| this.ty(value) == ty);
            this.store_leaf(&leaf, *value.ok_or_else(|| malformed!("the value does not fit the pointer's type"))?)
        })
    }

    fn visit_leaves(
        &mut self,
        pointer: Pointer,
        mut visit: impl FnMut(&mut Self, Pointer, Type) -> Result<()>,
    ) -> Result<()> {
        if let Some(leaf) = self.types[pointer.ty].leaf {
            return visit(self, pointer, leaf);
        }
        self.types.leaf_count(pointer.ty)?;
        let mut stack = SmallVec::<[_; 4]>::from_slice(&[(pointer, 0)]);
        while let Some((pointer, next)) = stack.pop() {
            self.budget.spend(1)?;
            let info = &self.types[pointer.ty];
            if let Some(leaf) = info.leaf {
                visit(self, pointer, leaf)?;
            } else if next < info.children() && info.counts.leaves > 0 {
                stack.extend([(pointer, next + 1), (self.fixed_child(pointer, next)?, 0)]);
            }
        }
        Ok(())
    }

    fn load_leaf(&mut self, pointer: &Pointer, ty: Type) -> Result<Value> {
        if pointer.lane_stride.is_some() {
            let lane =
                |lane| self.fixed_child(*pointer, lane).and_then(|lane| self.read(Op::Load, &lane, ty.element(), &[]));
            let lanes = (0..ty.lanes()).map(lane).collect::<Result<Values>>()?;
            return Ok(self.builder().construct(&lanes));
        }
        if self.is_helper_input(pointer) {
            return Ok(self.builder().op(Op::IsHelper, &[]));
        }
        self.read(Op::Load, pointer, ty, &[])
    }

    pub fn interpolate(&mut self, op: Op, input: u32, operand: Option<Value>) -> Result<Value> {
        let pointer = self.pointer(input)?;
        let ty = self.types[pointer.ty].leaf.filter(|_| pointer.space == Space::Interface);
        let ty = ty.ok_or_else(|| malformed!("%{input} does not point to a scalar or vector of an input"))?;
        if ty.scalar() != Scalar::F32 {
            return Err(unsupported!("{op} of {ty}"));
        }
        self.read(op, &pointer, ty, operand.as_slice())
    }

    /// Reads each part that the pointer may be in, and selects the right value.
    fn read(&mut self, op: Op, pointer: &Pointer, ty: Type, data: &[Value]) -> Result<Value> {
        if pointer.part.index.is_none() {
            return self.access(op, ty, pointer, data);
        }
        let mut result = None;
        for (candidate, is_chosen) in self.candidates(*pointer)? {
            let value = self.access(op, ty, &candidate, data)?;
            let mut b = self.builder();
            result = Some(result.map_or(value, |other| {
                let is_chosen = b.splat(is_chosen, ty.lanes());
                b.select(is_chosen, value, other)
            }));
        }
        result.ok_or_else(|| malformed!("the pointer leads nowhere"))
    }

    fn store_leaf(&mut self, pointer: &Pointer, value: Value) -> Result<()> {
        if pointer.lane_stride.is_some() {
            for (lane, value) in (0..).zip(self.builder().lanes(value)) {
                let lane = self.fixed_child(*pointer, lane)?;
                self.access(Op::Store, Type::VOID, &lane, &[value])?;
            }
        } else if pointer.part.index.is_some() {
            for (candidate, is_chosen) in self.candidates(*pointer)? {
                self.only_if(is_chosen, |this| this.access(Op::Store, Type::VOID, &candidate, &[value]).map(drop))?;
            }
        } else {
            self.access(Op::Store, Type::VOID, pointer, &[value])?;
        }
        Ok(())
    }

    /// Runs what `then` builds only if `condition` holds, and goes on in a new block.
    pub fn only_if(&mut self, condition: Value, then: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let [taken, after] = [(); 2].map(|()| self.scope.func.add_block());
        self.builder().branch(condition, taken, after);
        self.scope.func.blocks[self.block].merge = crate::ir::Merge::Selection(after);
        self.block = taken;
        then(self)?;
        self.builder().jump(after, &[]);
        self.block = after;
        Ok(())
    }

    /// For a pointer with a dynamic part: a pointer into each part that it may be in, and whether it is.
    fn candidates(&mut self, pointer: Pointer) -> Result<Vec<(Pointer, Value)>> {
        /// What a candidate costs, with the blocks of a store.
        const COST: usize = 8;
        let (dynamic, parts) = (pointer.part, self.roots.parts(pointer.root));
        let index = dynamic.index.ok_or_else(|| malformed!("the pointer has no dynamic index"))?;
        let reachable = (dynamic.offset..parts.len() as u32).step_by(dynamic.stride.max(1) as usize).zip(0..);
        let chosen: Vec<(u32, u64)> =
            reachable.filter(|&(part, _)| parts[part as usize].field == pointer.field).collect();
        self.budget.spend(parts.len() + chosen.len() * COST)?;
        let mut b = self.builder();
        let candidate = |(part, nth)| {
            let mut candidate = pointer;
            (candidate.part.index, candidate.part.offset) = (None, part);
            (candidate, b.op_const(Op::IEq, index, nth))
        };
        Ok(chosen.into_iter().map(candidate).collect())
    }

    /// One operation on the scalar or vector that a pointer with a fixed part leads to.
    pub fn access(&mut self, op: Op, result: Type, pointer: &Pointer, data: &[Value]) -> Result<Value> {
        let ty = self.types[pointer.ty].leaf.ok_or_else(|| malformed!("the pointer is not to a scalar or a vector"))?;
        let var = self.part_variable(pointer.root, pointer.part.offset)?;
        let kind = &self.program.variables[var].kind;
        ensure!(!(kind.is_read_only() && op.is(crate::ir::Traits::EFFECT)), "the variable cannot be written");
        let mut position = if pointer.space == Space::Bytes {
            ensure!(ty.scalar() != Scalar::Bool, "a buffer holds a bool");
            pointer.position
        } else {
            pointer.position.scaled(ty.lanes())
        };
        let element = self.element_operand(pointer)?;
        let flags = self.flags_for([pointer]);
        let mut b = self.builder();
        if position.stride > u16::MAX.into() {
            position = position.with_stride(&mut b, gcd(position.stride, 1 << 15));
        }
        let access = Access { var, stride: position.stride as u16, offset: position.offset };
        let place = Place { access, index: position.index.unwrap_or_else(|| b.word(0)), element };
        b.flags = flags;
        Ok(b.access(op, result, place, data))
    }

    /// The flags of an access through these pointers: only a dynamic index into descriptors can be non-uniform.
    pub fn flags_for<'p>(&self, pointers: impl IntoIterator<Item = &'p Pointer>) -> Flags {
        let varies = |pointer: &Pointer| {
            matches!(pointer.element, Element::Chosen(Index::Dynamic(_)))
                && pointer.space != Space::Interface
                && (pointer.non_uniform || self.flags.contains(Flags::NON_UNIFORM))
        };
        if pointers.into_iter().any(varies) { Flags::UNCHECKED | Flags::NON_UNIFORM } else { Flags::UNCHECKED }
    }

    pub fn array_length(&mut self, inst: &Instruction) -> Result<()> {
        let [_, _, block, member] = inst.words()?;
        let block = self.pointer(block)?;
        let array = self.fixed_child(block, member)?;
        let (Kind::Array { length: None, stride: Some(stride @ 1..), .. }, Space::Bytes) =
            (self.types[array.ty].kind, array.space)
        else {
            return Err(malformed!("the member is not a runtime array in a buffer"));
        };
        let (var, element) = (self.part_variable(array.root, 0)?, self.element_operand(&array)?);
        let (flags, ty) = (self.flags_for([&array]), self.result_type(inst)?);
        ensure!(ty.scalar().is_int(), "a length is not a {ty}");
        let mut b = self.builder();
        b.flags = flags;
        let place = Place { element, ..b.fixed_place(var, 0) };
        let size = b.access(Op::BufferSize, Type::I32, place, &[]);
        // The bound range may end before the array starts.
        let end = b.op_const(Op::UMax, size, array.position.offset.into());
        let bytes = b.op_const(Op::ISub, end, array.position.offset.into());
        let length = b.op_const(Op::UDiv, bytes, stride.into());
        let length = b.resize(length, ty.scalar(), false);
        self.finish(inst, &[length])
    }
}

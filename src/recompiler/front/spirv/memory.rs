//! Loads and stores, one leaf at a time.

use super::error::{Result, ensure, malformed, unsupported};
use super::pointer::{Element, Index, Pointer, Space};
use super::reader::Instruction;
use super::translator::{Meaning, Translator};
use super::types::Kind;
use crate::ir::{
    Access, Block, Edge, Flags, Merge, Op, Place, Scalar, Scope, Stage, Type, Value, Values, VariableKind, Visibility,
};
use smallvec::SmallVec;
use spirv::MemoryAccess;

impl Translator<'_> {
    pub fn load_instruction(&mut self, inst: &Instruction) -> Result<()> {
        let [ty, id, source] = inst.words()?;
        let (ty, meaning) = (self.types.get(ty)?, self.object(source)?.meaning);
        if inst.rest(3).is_empty()
            && let Some(value) = self.load_register(meaning)?
        {
            ensure!(self.types[ty].leaf == Some(self.ty(value)), "the result's type is not the pointer's");
            return self.define(id, ty, Meaning::Leaf(value));
        }
        let pointer = self.pointer(source)?;
        ensure!(self.types.agree(ty, pointer.ty), "the result's type is not the pointer's");
        if pointer.space == Space::Opaque {
            let meaning = self.remember((pointer, None));
            return self.define(id, ty, meaning);
        }
        let pointer = self.apply_memory_operands(pointer, inst.rest(3))?;
        if let Some(leaf) = self.types[ty].leaf {
            let value = self.load_leaf(&pointer, leaf)?;
            return self.define(id, ty, Meaning::Leaf(value));
        }
        let is_known_buffer = pointer.space == Space::Bytes && pointer.root != Pointer::ANY_ROOT;
        if let Some((matrix, stride)) = self.types.matrix(ty).zip(pointer.matrix.stride).filter(|_| is_known_buffer) {
            let size = matrix.scalar().bytes();
            let distances = if pointer.matrix.row_major { [size, stride] } else { [stride, size] };
            let distances = distances.map(|distance| self.builder().word(distance));
            let value = self.access_as(Op::LoadMatrix, matrix, matrix.element(), &pointer, &distances)?;
            return self.define(id, ty, Meaning::Matrix(value));
        }
        if self.may_stay_in_memory(&pointer) {
            let var = is_known_buffer.then(|| self.part_variable(pointer.root, 0)).transpose()?;
            return self.define_stored(
                inst,
                pointer,
                var.is_some_and(|var| self.program.variables[var].kind.is_read_only()),
            );
        }
        let leaves = self.load(pointer)?;
        self.define_leaves(id, ty, &leaves)
    }

    pub fn store_instruction(&mut self, inst: &Instruction) -> Result<()> {
        let [target, value] = inst.words()?;
        let meaning = self.object(target)?.meaning;
        if inst.rest(2).is_empty() && self.store_register(meaning, value)? {
            return Ok(());
        }
        let pointer = self.pointer(target)?;
        let pointer = self.apply_memory_operands(pointer, inst.rest(2))?;
        self.store_object(pointer, value)
    }

    #[inline]
    pub fn store_object(&mut self, pointer: Pointer, id: u32) -> Result<()> {
        if let Some(leaf) = self.types[pointer.ty].leaf {
            let value = self.value(id)?;
            ensure!(self.ty(value) == leaf, "%{id} has the wrong type");
            return self.store_leaf(&pointer, value);
        } else if self.store_bulk(pointer, id)? {
            return Ok(());
        }
        let leaves = self.leaves_of_type(id, pointer.ty)?;
        self.store(pointer, &leaves)
    }

    pub fn copy_memory(&mut self, inst: &Instruction) -> Result<()> {
        let [target, source] = inst.words()?;
        let (target, source) = (self.pointer(target)?, self.pointer(source)?);
        // The target's operands come first, and stand for the source's too if it has none.
        let first = MemoryAccess::from_bits_truncate(inst.operands.get(2).copied().unwrap_or(0));
        let with_operand =
            MemoryAccess::ALIGNED | MemoryAccess::MAKE_POINTER_AVAILABLE | MemoryAccess::MAKE_POINTER_VISIBLE;
        let second = inst.rest(3 + (first & with_operand).bits().count_ones() as usize);
        let target = self.apply_memory_operands(target, inst.rest(2))?;
        let source = self.apply_memory_operands(source, if second.is_empty() { inst.rest(2) } else { second })?;
        if self.may_stay_in_memory(&target) && self.may_stay_in_memory(&source) {
            return self.copy(target, Some(source));
        }
        let leaves = self.load(source)?;
        self.store(target, &leaves)
    }

    #[inline]
    fn apply_memory_operands(&mut self, pointer: Pointer, operands: &[u32]) -> Result<Pointer> {
        match operands.split_first() {
            Some((&mask, rest)) => self.apply_memory_access(pointer, MemoryAccess::from_bits_retain(mask), rest),
            None => Ok(pointer),
        }
    }

    /// The IR has coherence for whole buffers, so one access that asks for it gets it for all. Workgroup memory always
    /// has it, and no other invocation sees the rest.
    fn apply_memory_access(&mut self, mut pointer: Pointer, mask: MemoryAccess, mut rest: &[u32]) -> Result<Pointer> {
        let mut next = || rest.split_off_first().copied().ok_or_else(|| malformed!("a memory operand is missing"));
        let (mut visibility, mut is_volatile) = (None, false);
        for bit in mask.iter() {
            match bit {
                MemoryAccess::VOLATILE => is_volatile = true,
                MemoryAccess::ALIGNED => pointer = self.with_alignment(pointer, next()?)?,
                MemoryAccess::MAKE_POINTER_AVAILABLE | MemoryAccess::MAKE_POINTER_VISIBLE => {
                    visibility = visibility.max(Some(self.visibility(next()?)?));
                }
                MemoryAccess::NON_PRIVATE_POINTER => visibility = visibility.max(Some(Visibility::NonPrivate)),
                // It only advises the caches.
                MemoryAccess::NONTEMPORAL => {}
                other => return Err(unsupported!("the memory operand {other:?}")),
            }
        }
        self.qualify_memory(&pointer, visibility, is_volatile).map(|()| pointer)
    }

    pub fn qualify_memory(
        &mut self,
        pointer: &Pointer,
        visibility: Option<Visibility>,
        is_volatile: bool,
    ) -> Result<()> {
        let asks_for_more = match pointer.space {
            Space::Bytes => visibility.is_some() || is_volatile,
            Space::Arrays => is_volatile,
            Space::Interface | Space::Opaque => false,
        };
        if !asks_for_more {
            return Ok(());
        }
        let roots = if pointer.root == Pointer::ANY_ROOT { self.target_roots(pointer.space)? } else { vec![*pointer] };
        for root in roots {
            let parts = self.roots.parts(root.root).len();
            self.budget.spend(parts)?;
            for part in 0..parts as u32 {
                let var = self.part_variable(root.root, part)?;
                match &mut self.program.variables[var].kind {
                    VariableKind::Storage(buffer) => {
                        widen_coherence(&mut buffer.coherent, &mut buffer.visibility, visibility);
                        buffer.volatile |= is_volatile;
                    }
                    VariableKind::Workgroup(array) => array.volatile = true,
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// What an access with this scope operand asks for.
    pub fn visibility(&mut self, scope: u32) -> Result<Visibility> {
        Ok(match self.scope_operand(scope)? {
            None => Visibility::NonPrivate,
            Some(Scope::Subgroup) => Visibility::Subgroup,
            Some(Scope::Workgroup) if self.program.stage == Stage::Compute => Visibility::Workgroup,
            Some(Scope::Workgroup | Scope::QueueFamily) => Visibility::QueueFamily,
            Some(Scope::Device) => Visibility::Device,
        })
    }

    /// Only a device address has an alignment.
    fn with_alignment(&mut self, pointer: Pointer, alignment: u32) -> Result<Pointer> {
        ensure!(alignment.is_power_of_two(), "an alignment of {alignment} is no power of two");
        Ok(match self.roots.addressed_type(pointer.root) {
            Some(ty) => Pointer { root: self.address_root(ty, alignment).root, ..pointer },
            None => pointer,
        })
    }

    pub fn load(&mut self, pointer: Pointer) -> Result<Values> {
        let mut leaves = Values::new();
        self.visit_leaves(pointer, |this, leaf, ty| this.load_leaf(&leaf, ty).map(|value| leaves.push(value)))?;
        Ok(leaves)
    }

    pub fn store(&mut self, pointer: Pointer, leaves: &[Value]) -> Result<()> {
        ensure!(leaves.len() == self.leaf_count(pointer.ty)?, "the value does not fit the pointer's type");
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
        self.leaf_count(pointer.ty)?;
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
        if pointer.part.index.is_none() || pointer.root == Pointer::ANY_ROOT {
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
        } else if pointer.part.index.is_some() && pointer.root != Pointer::ANY_ROOT {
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
        let (taken, after) = self.begin_if(condition, &[]);
        self.block = taken;
        then(self)?;
        self.builder().jump(after, &[]);
        self.block = after;
        Ok(())
    }

    /// Ends the block with a branch. Gives the block for true, and the one after it, which otherwise gets `skipped`.
    pub fn begin_if(&mut self, condition: Value, skipped: &[Value]) -> (Block, Block) {
        let [header, taken, after] = [(); 3].map(|()| self.scope.func.add_block());
        // The block so far may turn out to start a loop, and can have only one merge point.
        self.builder().jump(header, &[]);
        self.block = header;
        self.builder().branch(condition, taken, Edge::new(after, skipped));
        self.scope.func.blocks[header].merge = Merge::Selection(after);
        (taken, after)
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
        if pointer.root == Pointer::ANY_ROOT {
            return self.through_any(pointer, result, |this, target| this.access_as(op, result, ty, target, data));
        }
        self.access_as(op, result, ty, pointer, data)
    }

    /// `ty` is what the pointer's position counts, outside a buffer.
    #[inline]
    fn access_as(&mut self, op: Op, result: Type, ty: Type, pointer: &Pointer, data: &[Value]) -> Result<Value> {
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
            position = match pointer.space {
                Space::Bytes => position.with_short_stride(&mut b),
                _ => position.with_stride(&mut b, ty.lanes()),
            };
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
                && self.roots.addressed_type(pointer.root).is_none()
                && (pointer.non_uniform || self.flags.contains(Flags::NON_UNIFORM))
        };
        let flags = Flags::UNCHECKED | self.flags & Flags::SCOPES;
        if pointers.into_iter().any(varies) { flags | Flags::NON_UNIFORM } else { flags }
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
        let ty = self.result_type(inst)?;
        ensure!(ty.scalar().is_int(), "a length is not a {ty}");
        let stride = self.builder().word(stride);
        let measure =
            |this: &mut Self, array: &Pointer| this.access_as(Op::ArrayLength, Type::I32, Type::I32, array, &[stride]);
        let length = match array.root {
            Pointer::ANY_ROOT => self.through_any(&array, Type::I32, measure)?,
            _ => measure(self, &array)?,
        };
        let length = self.builder().resize(length, ty.scalar(), false);
        self.finish(inst, &[length])
    }
}

/// Makes a buffer or an image at least as coherent as `wanted`.
pub(super) fn widen_coherence(coherent: &mut bool, visibility: &mut Visibility, wanted: Option<Visibility>) {
    if let Some(wanted) = wanted {
        *visibility = if *coherent { wanted.max(*visibility) } else { wanted };
        *coherent = true;
    }
}

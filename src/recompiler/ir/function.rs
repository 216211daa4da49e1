//! A function: the owner of its values and blocks.

mod stored;

use super::{
    Arena, Block, BlockData, Flags, Form, ImageOperand, Inst, Merge, Op, Place, Scalar, Terminator, Type, Value,
};
use crate::interner::{Hash, Interner, Vacancy};
use std::sync::Arc;

/// A graph of blocks, and the values in them. A [`Builder`](super::Builder) adds instructions.
///
/// Values are stored apart from their order: one that no block lists is simply unused. Methods that take a [`Value`]
/// panic if the function lacks it.
#[derive(Clone, Debug)]
pub struct Function {
    /// Spelt as a variable's name is.
    pub name: Option<Arc<str>>,
    /// What each return gives, or [`Type::VOID`].
    pub result: Type,
    /// The first is [`Function::ENTRY`]. The rest may be in any order, and need not be reachable.
    pub blocks: Arena<Block, BlockData>,
    insts: Arena<Value, Inst>,
    operands: Vec<Value>,
    /// The numbers of their values.
    constants: Interner<u32>,
    /// The `i32` zero, which every access to a fixed place takes.
    zero: Option<Value>,
    /// A bit for the scalar of each value that was ever made.
    scalars: u8,
}

impl Function {
    /// Its parameters are the function's, and no edge leads to it.
    pub const ENTRY: Block = Block(0);

    /// A function with an empty entry block.
    pub fn new(result: Type) -> Self {
        Self::with_capacity(result, 0)
    }

    /// As [`Function::new`], with room for about so many values.
    pub(crate) fn with_capacity(result: Type, values: usize) -> Self {
        let entry = BlockData { body: Vec::with_capacity(values.min(240)), ..BlockData::default() };
        Self {
            name: None,
            result,
            blocks: vec![entry].into(),
            insts: Arena::with_capacity(values),
            operands: Vec::with_capacity(2 * values),
            constants: Interner::with_capacity(values / 8),
            zero: None,
            scalars: 0,
        }
    }

    /// Something to leave in the place of a function that is moved. It has no block, so it allocates nothing.
    pub(crate) fn placeholder() -> Self {
        let (blocks, insts, operands, constants) = Default::default();
        Self { name: None, result: Type::VOID, blocks, insts, operands, constants, zero: None, scalars: 0 }
    }

    /// The length of a side table about values.
    #[doc(hidden)]
    pub fn value_count(&self) -> usize {
        self.insts.len()
    }

    /// How many instructions the blocks list, with their terminators.
    pub fn instruction_count(&self) -> usize {
        self.blocks.items().iter().map(|block| block.body.len() + 1).sum()
    }

    /// The instructions that the blocks list, in order.
    pub fn instructions(&self) -> impl Iterator<Item = Value> {
        self.blocks.items().iter().flat_map(|block| block.body.iter().copied())
    }

    /// The instruction, parameter or constant that gives `value`.
    pub fn inst(&self, value: Value) -> &Inst {
        &self.insts[value]
    }

    /// Not for constants, which are shared.
    #[doc(hidden)]
    pub fn inst_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.insts[value]
    }

    /// The operation that gives `value`.
    pub fn op(&self, value: Value) -> Op {
        self.insts[value].op
    }

    /// [`Type::VOID`] for an instruction without a result.
    pub fn ty(&self, value: Value) -> Type {
        self.insts[value].ty
    }

    /// The operands. Those of a vector constant are its lanes.
    #[inline]
    pub fn args(&self, value: Value) -> &[Value] {
        &self.operands[self.insts[value].arg_range()]
    }

    #[inline]
    #[doc(hidden)]
    pub fn args_mut(&mut self, value: Value) -> &mut [Value] {
        &mut self.operands[self.insts[value].arg_range()]
    }

    /// As [`Function::args`], for a caller that has the instruction.
    #[inline(always)]
    pub(crate) fn args_of(&self, inst: &Inst) -> &[Value] {
        &self.operands[inst.arg_range()]
    }

    /// The operands of an instruction to change, and all instructions to look them up in.
    #[inline(always)]
    pub(crate) fn args_mut_of(&mut self, inst: &Inst) -> (&mut [Value], &Arena<Value, Inst>) {
        (&mut self.operands[inst.arg_range()], &self.insts)
    }

    pub(crate) fn constant_count(&self) -> usize {
        self.constants.len()
    }

    /// Makes an instruction that no block lists yet. It has at most [`Inst::MAX_ARGS`] operands.
    #[inline(always)]
    #[doc(hidden)]
    pub fn create(&mut self, op: Op, ty: Type, flags: Flags, imm: u64, args: &[Value]) -> Value {
        debug_assert!(args.len() <= Inst::MAX_ARGS);
        let first_arg = self.operands.len() as u32;
        self.scalars |= 1 << ty.scalar() as u8;
        // A copy of known length needs no call.
        match *args {
            [] => {}
            [x] => self.operands.push(x),
            [x, y] => self.operands.extend_from_slice(&[x, y]),
            [x, y, z] => self.operands.extend_from_slice(&[x, y, z]),
            _ => self.operands.extend_from_slice(args),
        }
        self.insts.push(Inst { op, ty, flags, arg_count: args.len() as u8, first_arg, imm })
    }

    /// Adds an empty block, which ends in [`Terminator::Unreachable`] until it is given another end.
    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    /// Adds a last parameter to `block`. Those of the entry are the function's.
    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let param = self.create(Op::Param, ty, Flags::empty(), 0, &[]);
        self.blocks[block].params.push(param);
        param
    }

    /// The constant with the low bits of `bits` in every lane. Equal constants are one value.
    #[inline]
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        match self.zero {
            Some(zero) if bits == 0 && ty == Type::I32 => zero,
            _ => self.find_constant(ty, bits),
        }
    }

    #[inline(never)]
    fn find_constant(&mut self, ty: Type, bits: u64) -> Value {
        let bits = bits & ty.scalar().mask();
        let lane = self.intern(ty.element(), bits, &[]);
        if bits == 0 && ty == Type::I32 {
            self.zero = Some(lane);
        }
        if ty.is_vector() { self.vector_constant(&[lane; 4][..ty.lanes() as usize]) } else { lane }
    }

    /// The vector of two to four scalar constants of one type.
    #[inline(never)]
    pub(crate) fn vector_constant(&mut self, lanes: &[Value]) -> Value {
        self.intern(self.ty(lanes[0]).with_lanes(lanes.len() as u32), 0, lanes)
    }

    /// The constant with these bits in its lanes; further ones are ignored.
    pub fn constant_of_lanes(&mut self, ty: Type, bits: &[u64]) -> Value {
        if !ty.is_vector() {
            return self.constant(ty, bits[0]);
        }
        let lanes = super::each_lane(ty.lanes(), |lane| self.constant(ty.element(), bits[lane as usize]));
        self.vector_constant(&lanes)
    }

    #[inline(always)]
    fn look_up_constant(&self, ty: Type, imm: u64, lanes: &[Value]) -> Result<usize, Vacancy> {
        let key = lanes.iter().fold(imm, |key, lane| key.rotate_left(16) ^ u64::from(lane.0));
        let is_equal = |&known: &u32| {
            let known = &self.insts[Value(known)];
            known.imm == imm && known.ty == ty && (lanes.is_empty() || self.args_of(known).iter().eq(lanes))
        };
        self.constants.find(Hash::of(key, ty.index() as u64), is_equal)
    }

    #[inline(always)]
    fn intern(&mut self, ty: Type, imm: u64, lanes: &[Value]) -> Value {
        match self.look_up_constant(ty, imm, lanes) {
            Ok(position) => Value(self.constants[position]),
            Err(vacancy) => {
                let value = self.create(Op::Const, ty, Flags::empty(), imm, lanes);
                self.constants.insert(vacancy, value.0);
                value
            }
        }
    }

    /// Whether `value` is a scalar or vector constant.
    pub fn is_constant(&self, value: Value) -> bool {
        self.op(value) == Op::Const
    }

    /// The bits of a scalar constant.
    #[inline]
    pub fn bits(&self, value: Value) -> Option<u64> {
        let inst = &self.insts[value];
        (inst.op == Op::Const && inst.arg_count == 0).then_some(inst.imm)
    }

    /// The bits of a scalar constant, or of a vector constant whose lanes are all the same.
    #[inline]
    pub(crate) fn splat_bits(&self, value: Value) -> Option<u64> {
        let inst = Some(&self.insts[value]).filter(|inst| inst.op == Op::Const)?;
        match self.args_of(inst) {
            [] => Some(inst.imm),
            [first, rest @ ..] => rest.iter().all(|lane| lane == first).then(|| self.insts[*first].imm),
        }
    }

    /// Whether any value, in use or not, is of a scalar of 8 or 16 bits.
    pub(crate) fn may_have_narrow_values(&self) -> bool {
        self.scalars & (1 << Scalar::I8 as u8 | 1 << Scalar::I16 as u8 | 1 << Scalar::F16 as u8) != 0
    }

    /// The bits of each lane of a constant, then zeros.
    pub fn lane_bits(&self, value: Value) -> Option<[u64; 4]> {
        self.is_constant(value).then(|| {
            let mut bits = [self.insts[value].imm, 0, 0, 0];
            for (bits, &lane) in bits.iter_mut().zip(self.args(value)) {
                *bits = self.insts[lane].imm;
            }
            bits
        })
    }

    /// The place that a load, store, atomic or other access works on.
    #[inline]
    pub fn place(&self, value: Value) -> Option<Place> {
        let inst = &self.insts[value];
        let Form::Access(form) = inst.op.row().form else { return None };
        let args = self.args(value);
        Some(Place { access: inst.access(), index: args[0], element: args.get(1 + form.data_operands()).copied() })
    }

    /// The type that an instruction of [`Form::Access`] reads or writes.
    #[inline]
    #[doc(hidden)]
    pub fn accessed_type(&self, value: Value) -> Type {
        self.ty(if matches!(self.op(value), Op::Store | Op::AtomicStore) { self.args(value)[1] } else { value })
    }

    /// The blocks that end in a return.
    pub(crate) fn returning_blocks(&self) -> Vec<Block> {
        self.blocks.handles().filter(|&block| matches!(self.blocks[block].terminator, Terminator::Return(_))).collect()
    }

    /// One operand of `value`, which must be an image operation.
    pub fn image_operand(&self, value: Value, operand: ImageOperand) -> Option<Value> {
        self.insts[value].image_access().operands.position(operand).map(|position| self.args(value)[position])
    }

    /// Renumbers the blocks to be in `order`, and drops the rest, to which no edge of a kept block may lead.
    #[doc(hidden)]
    pub fn reorder_blocks(&mut self, order: &[Block]) {
        let mut renumbered = Arena::filled(self.blocks.len(), None);
        for (position, &block) in order.iter().enumerate() {
            renumbered[block] = Some(Block(position as u32));
        }
        self.blocks = order.iter().map(|&block| std::mem::take(&mut self.blocks[block])).collect();
        for block in self.blocks.items_mut() {
            for edge in block.terminator.edges_mut() {
                edge.target = renumbered[edge.target].expect("the order holds every target");
            }
            block.merge = match (block.merge, block.merge.block().and_then(|merge| renumbered[merge])) {
                (Merge::Selection(_), Some(merge)) => Merge::Selection(merge),
                (Merge::Loop { latch, .. }, Some(exit)) => {
                    Merge::Loop { exit, latch: latch.and_then(|latch| renumbered[latch]) }
                }
                _ => Merge::None,
            };
        }
    }
}

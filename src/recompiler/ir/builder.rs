//! Appends instructions to a block, working out their types from the opcode table.

use super::{
    Access, Block, Edge, Flags, Form, Function, ImageAccess, ImageOperand, ImageOperands, Merge, Op, Place, Scalar,
    Terminator, Type, Value, Values, Var,
};
use smallvec::SmallVec;

/// Appends instructions to a block, and works out the types of their results.
///
/// It does not check types; [`verify`](super::verify) does. A method panics if it is given a handle of another function
/// that this one lacks, or an operation of another kind than it says.
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub struct Builder<'a> {
    /// For adding blocks and their parameters.
    pub func: &'a mut Function,
    /// Where instructions go.
    pub block: Block,
    /// Given to each new instruction, as far as they apply to its operation.
    pub flags: Flags,
}

impl<'a> Builder<'a> {
    /// Stands at the end of `block`, and builds checked instructions.
    pub fn new(func: &'a mut Function, block: Block) -> Self {
        Self { func, block, flags: Flags::empty() }
    }

    /// The type of a value of this function.
    pub fn ty(&self, value: Value) -> Type {
        self.func.ty(value)
    }

    /// Appends any instruction, with at most 255 operands. [`Inst::imm`](super::Inst::imm) says what `imm` holds.
    pub fn push(&mut self, op: Op, ty: Type, imm: u64, args: &[Value]) -> Value {
        self.append(op, ty, imm, args)
    }

    #[inline(always)]
    fn append(&mut self, op: Op, ty: Type, imm: u64, args: &[Value]) -> Value {
        let flags = self.flags & op.row().flags;
        let value = self.func.create(op, ty, flags, imm, args);
        self.func.blocks[self.block].body.push(value);
        value
    }

    /// Appends an operation whose operands settle its type, and which has no immediate: arithmetic, a comparison, a
    /// derivative or a subgroup operation. Conversions, accesses, images and lanes have methods of their own.
    pub fn op(&mut self, op: Op, args: &[Value]) -> Value {
        let ty = op.row().typing.result(args, |arg| self.ty(arg)).unwrap_or_else(|| {
            let Form::Plain(signature) = &op.row().form else { panic!("{op} has a form of its own") };
            let t = signature.controlling_operand().map_or(Type::VOID, |position| self.ty(args[position]));
            signature.result.resolve(t).expect("a conversion names its result")
        });
        self.append(op, ty, 0, args)
    }

    /// `op` of `value` and a constant, which is of the type that the second operand must have.
    pub fn op_const(&mut self, op: Op, value: Value, bits: u64) -> Value {
        let Form::Plain(signature) = &op.row().form else { panic!("{op} has a form of its own") };
        let ty = signature.operands[1].resolve(self.ty(value)).expect("operands have known types");
        let constant = self.constant(ty, bits);
        self.op(op, &[value, constant])
    }

    /// Chooses lane by lane, so `condition` has as many lanes as the others.
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.op(Op::Select, &[condition, if_true, if_false])
    }

    /// Converts each lane to `scalar`.
    pub fn convert(&mut self, op: Op, scalar: Scalar, value: Value) -> Value {
        self.push(op, self.ty(value).with_scalar(scalar), 0, &[value])
    }

    /// Extends, narrows or keeps an integer, whichever makes its lanes `scalar`s.
    pub fn resize(&mut self, value: Value, scalar: Scalar, signed: bool) -> Value {
        match scalar.bits().cmp(&self.ty(value).scalar().bits()) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Less => self.convert(Op::Narrow, scalar, value),
            std::cmp::Ordering::Greater => {
                self.convert(if signed { Op::SignExtend } else { Op::ZeroExtend }, scalar, value)
            }
        }
    }

    /// Converts floats to `scalar`, unless they have it.
    pub(crate) fn convert_float(&mut self, scalar: Scalar, value: Value) -> Value {
        if self.ty(value).scalar() == scalar { value } else { self.convert(Op::FConvert, scalar, value) }
    }

    /// Gives `value` itself if it has the type already.
    #[inline]
    pub fn bitcast(&mut self, ty: Type, value: Value) -> Value {
        if self.ty(value) == ty { value } else { self.push(Op::Bitcast, ty, 0, &[value]) }
    }

    /// The constant with `bits` in every lane.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.func.constant(ty, bits)
    }

    /// An `i32` constant.
    pub fn word(&mut self, value: u32) -> Value {
        self.constant(Type::I32, value.into())
    }

    /// The constant with `value` in every lane of a float type.
    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        self.constant(ty, ty.scalar().float_bits(value))
    }

    /// The vector of these scalars: a constant if they all are, and the scalar itself if there is one.
    pub fn construct(&mut self, lanes: &[Value]) -> Value {
        if let [only] = *lanes {
            only
        } else if lanes.iter().all(|&lane| self.func.is_constant(lane)) {
            self.func.vector_constant(lanes)
        } else {
            self.push(Op::Construct, self.ty(lanes[0]).with_lanes(lanes.len() as u32), 0, lanes)
        }
    }

    /// The vector with `scalar` in each of 1 to 4 lanes.
    pub fn splat(&mut self, scalar: Value, lanes: u32) -> Value {
        self.construct(&[scalar; 4][..lanes as usize])
    }

    /// One lane, without an instruction if `value` is a scalar, a constant or a `construct`.
    #[inline]
    pub fn extract(&mut self, value: Value, lane: u32) -> Value {
        let inst = self.func.inst(value);
        if !inst.ty.is_vector() {
            value
        } else if matches!(inst.op, Op::Const | Op::Construct) {
            self.func.args(value)[lane as usize]
        } else {
            self.push(Op::Extract, inst.ty.element(), lane.into(), &[value])
        }
    }

    /// Every lane.
    pub fn lanes(&mut self, value: Value) -> Values {
        super::each_lane(self.ty(value).lanes(), |lane| self.extract(value, lane))
    }

    /// A fixed place in a variable that has no elements.
    #[inline]
    pub fn fixed_place(&mut self, var: Var, offset: u32) -> Place {
        Place { access: Access::fixed(var, offset), index: self.word(0), element: None }
    }

    /// Appends a load, store, atomic or other operation on a place. `data` is what the [`Op`] says that it takes.
    pub fn access(&mut self, op: Op, ty: Type, place: Place, data: &[Value]) -> Value {
        let mut args = [place.index; 4];
        args[1..=data.len()].iter_mut().zip(data).for_each(|(arg, &value)| *arg = value);
        args[1 + data.len()] = place.element.unwrap_or(place.index);
        let count = 1 + data.len() + usize::from(place.element.is_some());
        let value = self.push(op, ty, place.access.imm(), &args[..count]);
        if place.element.is_none() {
            self.func.inst_mut(value).flags.remove(Flags::NON_UNIFORM);
        }
        value
    }

    /// Reads a scalar, or consecutive scalars as a vector.
    pub fn load(&mut self, ty: Type, place: Place) -> Value {
        match place.element {
            None => self.access_without_element(Op::Load, ty, place.access, &[place.index]),
            Some(element) => self.append(Op::Load, ty, place.access.imm(), &[place.index, element]),
        }
    }

    /// Writes a scalar, or a vector as consecutive scalars.
    pub fn store(&mut self, place: Place, value: Value) {
        match place.element {
            None => self.access_without_element(Op::Store, Type::VOID, place.access, &[place.index, value]),
            Some(element) => self.append(Op::Store, Type::VOID, place.access.imm(), &[place.index, value, element]),
        };
    }

    #[inline(always)]
    fn access_without_element(&mut self, op: Op, ty: Type, access: Access, args: &[Value]) -> Value {
        Builder { func: self.func, block: self.block, flags: self.flags - Flags::NON_UNIFORM }.append(
            op,
            ty,
            access.imm(),
            args,
        )
    }

    /// Loads from a [fixed place](Builder::fixed_place).
    pub fn load_at(&mut self, ty: Type, var: Var, offset: u32) -> Value {
        let place = self.fixed_place(var, offset);
        self.load(ty, place)
    }

    /// Stores to a [fixed place](Builder::fixed_place).
    pub fn store_at(&mut self, var: Var, offset: u32, value: Value) {
        let place = self.fixed_place(var, offset);
        self.store(place, value);
    }

    /// Appends an image operation, with its operands in any order. docs/ir.md lists those that each takes.
    ///
    /// The sampler is for an operation that filters a texture which is not combined. `component` is 0 except in a
    /// gather.
    pub fn image(
        &mut self,
        op: Op,
        ty: Type,
        (image, sampler): (Var, Option<Var>),
        component: u8,
        operands: &[(ImageOperand, Value)],
    ) -> Value {
        let mut sorted = SmallVec::<[_; 8]>::from_slice(operands);
        sorted.sort_unstable();
        let operands = sorted.iter().fold(ImageOperands::default(), |set, &(operand, _)| set.with(operand));
        let args: SmallVec<[Value; 8]> = sorted.iter().map(|&(_, value)| value).collect();
        let value =
            self.push(op, ty, ImageAccess { image, sampler, operands, component, residency: false }.imm(), &args);
        if !operands.has(ImageOperand::Element) && !operands.has(ImageOperand::SamplerElement) {
            self.func.inst_mut(value).flags.remove(Flags::NON_UNIFORM);
        }
        value
    }

    /// Sets how the block ends. The builder stays in it until [`Builder::block`] is set.
    pub fn terminate(&mut self, terminator: Terminator) {
        self.func.blocks[self.block].terminator = terminator;
    }

    /// Ends the block with a jump that gives `args` to the target's parameters.
    pub fn jump(&mut self, target: Block, args: &[Value]) {
        self.terminate(Terminator::Jump(Edge::new(target, args)));
    }

    /// Ends the block with a branch on a scalar `bool`.
    pub fn branch(&mut self, condition: Value, if_true: impl Into<Edge>, if_false: impl Into<Edge>) {
        self.terminate(Terminator::Branch { condition, edges: [if_true.into(), if_false.into()] });
    }

    /// Runs what `then` builds only if `condition` holds, and goes on in a new block. `then` gives an optional value
    /// and the constant or earlier value that stands in for it otherwise; the result is whichever applies.
    pub fn if_then(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Option<(Value, Value)>,
    ) -> Option<Value> {
        let (header, taken, after) = (self.block, self.func.add_block(), self.func.add_block());
        self.block = taken;
        let values = then(self);
        self.jump(after, values.map(|(value, _)| value).as_slice());
        self.block = header;
        self.branch(condition, taken, Edge::new(after, values.map(|(_, otherwise)| otherwise).as_slice()));
        if self.func.blocks[header].merge == Merge::None {
            self.func.blocks[header].merge = Merge::Selection(after);
        }
        self.block = after;
        values.map(|(value, _)| self.func.add_param(after, self.func.ty(value)))
    }
}

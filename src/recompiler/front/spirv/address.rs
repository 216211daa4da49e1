//! Pointers that are device addresses. As a value, one is an `i32x2` whose first lane has the low bits.

use super::error::{Result, ensure, malformed};
use super::pointer::{Element, Index, Pointer};
use super::reader::Instruction;
use super::translator::Translator;
use crate::ir::expand::flat_index;
use crate::ir::{Builder, Op, Scalar, Type, Value};
use spirv::Op as Spv;

const ADDRESS: Type = Type::new(Scalar::I32, 2);

impl Translator<'_> {
    /// The address of what a pointer leads to.
    pub fn address_of(&mut self, pointer: &Pointer) -> Result<Value> {
        let Element::Chosen(Index::Dynamic(mut address)) = pointer.element else {
            return Err(malformed!("the pointer is no device address"));
        };
        let (b, position) = (&mut self.builder(), pointer.position);
        if let Some(index) = position.index {
            let index = flat_index(b, index);
            address = advance(b, address, index, position.stride);
        }
        if position.offset != 0 {
            let distance = [b.word(position.offset), b.word(0)];
            address = add(b, address, distance);
        }
        Ok(address)
    }

    /// The address that is `element` strides on. The element is signed, and of any width.
    pub fn advance_address(&mut self, address: Value, element: Value, stride: u32) -> Value {
        let b = &mut self.builder();
        if b.ty(element) != Type::I64 {
            let element = b.resize(element, Scalar::I32, true);
            return advance(b, address, element, stride);
        }
        let terms = [b.bitcast(Type::I64, address), b.op_const(Op::IMul, element, stride.into())];
        let sum = b.op(Op::IAdd, &terms);
        b.bitcast(ADDRESS, sum)
    }

    pub fn convert_address(&mut self, inst: &Instruction) -> Result<Value> {
        let (to, value) = (self.result_type(inst)?, self.value(inst.word(2)?)?);
        let (address, number) = if inst.op == Spv::ConvertUToPtr { (to, self.ty(value)) } else { (self.ty(value), to) };
        ensure!(
            address == ADDRESS && number.scalar().is_int() && !number.is_vector(),
            "Op{:?} does not take these types",
            inst.op
        );
        let mut b = self.builder();
        Ok(if number == Type::I64 {
            b.bitcast(to, value)
        } else if inst.op == Spv::ConvertUToPtr {
            let halves = [b.resize(value, Scalar::I32, false), b.word(0)];
            b.construct(&halves)
        } else {
            let low = b.extract(value, 0);
            b.resize(low, to.scalar(), false)
        })
    }
}

fn advance(b: &mut Builder, address: Value, index: Value, stride: u32) -> Value {
    let distance = [Op::IMul, Op::SMulHigh].map(|op| b.op_const(op, index, stride.into()));
    add(b, address, distance)
}

/// In halves, since the host may have no 64-bit integers.
fn add(b: &mut Builder, address: Value, [low, high]: [Value; 2]) -> Value {
    let own = b.lanes(address);
    let (sum, upper) = (b.op(Op::IAdd, &[own[0], low]), b.op(Op::IAdd, &[own[1], high]));
    let carry = b.op(Op::UAddCarry, &[own[0], low]);
    let halves = [sum, b.op(Op::IAdd, &[upper, carry])];
    b.construct(&halves)
}

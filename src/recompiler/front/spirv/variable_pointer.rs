//! Pointers as values.
//!
//! A variable pointer is an `i32x3`: the id of its variable, then its descriptor or its field, then its position. An
//! access through one tests for each variable of which any pointer has become a value. Mostly the tests fold away.

use super::error::{Result, ensure, malformed, unsupported};
use super::pointer::{Element, Index, Pointer, Position, Space};
use super::reader::Instruction;
use super::translator::{Meaning, Translator};
use super::types::{Kind, Reach, Ty};
use crate::ir::{Op, Scalar, Type, Value};
use spirv::Op as Spv;
use std::collections::BTreeSet;

/// The ids of the variables that a variable pointer may lead to.
#[derive(Default)]
pub(super) struct Targets {
    /// As an earlier run of the translation found them.
    known: Vec<u32>,
    found: BTreeSet<u32>,
}

impl Targets {
    pub fn for_another_run(&self) -> Option<Self> {
        (self.found.len() > self.known.len())
            .then(|| Self { known: self.found.iter().copied().collect(), found: BTreeSet::new() })
    }
}

impl Translator<'_> {
    /// For an id that is neither a scalar nor a vector.
    #[cold]
    pub fn pointer_as_value(&mut self, id: u32) -> Result<Value> {
        let ty = self.object(id)?.ty;
        let Kind::Pointer { reach, .. } = self.types[ty].kind else {
            return Err(malformed!("%{id} is not a scalar or a vector"));
        };
        let pointer = self.pointer(id)?;
        match reach {
            Reach::Known => Err(unsupported!("a pointer of this storage class as a value")),
            Reach::Address => self.address_of(&pointer),
            Reach::AnyBuffer | Reach::AnyWorkgroupVariable => self.variable_pointer(&pointer),
        }
    }

    fn variable_pointer(&mut self, pointer: &Pointer) -> Result<Value> {
        let variable = match pointer.part.index.filter(|_| pointer.root == Pointer::ANY_ROOT) {
            Some(variable) => variable,
            None => {
                let id = self.roots.id(pointer.root);
                self.targets.found.insert(id);
                self.builder().word(id)
            }
        };
        let element = self.element_operand(pointer)?;
        let b = &mut self.builder();
        let field = if pointer.space == Space::Arrays { pointer.part.offset } else { 0 };
        let second = match element {
            Some(element) => b.op_const(Op::IAdd, element, field.into()),
            None => b.word(field),
        };
        let lanes = [variable, second, pointer.position.flat(b)];
        Ok(b.construct(&lanes))
    }

    pub fn pointer_from_value(&mut self, value: Value, ty: Ty) -> Result<Pointer> {
        let Kind::Pointer { pointee, reach, .. } = self.types[ty].kind else {
            return Err(malformed!("a number is used as a pointer"));
        };
        if reach == Reach::Address {
            return Ok(Pointer { element: Element::Chosen(Index::Dynamic(value)), ..self.address_root(pointee, 1) });
        }
        let lanes = self.builder().lanes(value);
        let space = if reach == Reach::AnyBuffer { Space::Bytes } else { Space::Arrays };
        Ok(Pointer {
            element: Element::Chosen(Index::Dynamic(lanes[1])),
            part: Position { index: Some(lanes[0]), stride: 0, offset: 0 },
            position: Position { index: Some(lanes[2]), stride: 1, offset: 0 },
            ..Pointer::new(Pointer::ANY_ROOT, space, pointee, false)
        })
    }

    pub fn pointer_access_chain(&mut self, inst: &Instruction) -> Result<()> {
        let [_, _, base, element] = inst.words()?;
        let (ty, value, step) = (self.object(base)?.ty, self.value(base)?, self.value(element)?);
        ensure!(self.ty(step).scalar().is_int() && !self.ty(step).is_vector(), "%{element} is not an integer");
        let (reach, stride) = self.reach_and_stride(ty)?;
        let moved = if reach == Reach::Address {
            self.advance_address(value, step, stride)
        } else {
            let b = &mut self.builder();
            let step = b.resize(step, Scalar::I32, true);
            let terms = [b.extract(value, 2), b.op_const(Op::IMul, step, stride.into())];
            let position = b.op(Op::IAdd, &terms);
            b.push(Op::Insert, b.ty(value), 2, &[value, position])
        };
        let pointer = self.pointer_from_value(moved, ty)?;
        self.follow_indices(inst, pointer, inst.rest(4))
    }

    /// With the distance between the things that such pointers lead to, in the unit of their positions.
    fn reach_and_stride(&self, ty: Ty) -> Result<(Reach, u32)> {
        match self.types[ty].kind {
            Kind::Pointer { reach: reach @ Reach::AnyWorkgroupVariable, .. } => Ok((reach, 1)),
            Kind::Pointer { reach, stride: Some(stride @ 1..), .. } => Ok((reach, stride)),
            _ => Err(malformed!("a pointer that steps through an array has no ArrayStride")),
        }
    }

    pub fn compare_pointers(&mut self, inst: &Instruction) -> Result<Value> {
        let [_, _, first, second] = inst.words()?;
        let (ty, left) = (self.object(first)?.ty, self.value(first)?);
        let right = self.value_of_type(second, self.ty(left))?;
        ensure!(self.types.pointee(ty).is_some(), "%{first} is not a pointer");
        if inst.op != Spv::PtrDiff {
            let (compare, combine) = if inst.op == Spv::PtrEqual { (Op::IEq, Op::All) } else { (Op::INe, Op::Any) };
            let lanes = self.builder().op(compare, &[left, right]);
            return Ok(self.builder().op(combine, &[lanes]));
        }
        let ((reach, stride), result) = (self.reach_and_stride(ty)?, self.result_type(inst)?);
        ensure!(reach != Reach::Address && result.scalar().is_int(), "OpPtrDiff does not take these types");
        let b = &mut self.builder();
        let positions = [left, right].map(|pointer| b.extract(pointer, 2));
        let distance = b.op(Op::ISub, &positions);
        let elements = b.op_const(Op::SDiv, distance, stride.into());
        Ok(b.resize(elements, result.scalar(), true))
    }

    /// The variables that a variable pointer may lead to, each as the pointer to its start.
    pub fn target_roots(&mut self, space: Space) -> Result<Vec<Pointer>> {
        let mut roots = Vec::new();
        for id in self.targets.known.clone() {
            self.budget.spend(8)?;
            if let Meaning::Variable(offset) = self.object(id)?.meaning {
                roots.extend(Some(self.root_pointer(id, offset as usize)?).filter(|root| root.space == space));
            }
        }
        Ok(roots)
    }

    /// Does `access` to a scalar, a vector or the runtime array in whichever variable the pointer leads to.
    pub fn through_any(
        &mut self,
        pointer: &Pointer,
        result: Type,
        mut access: impl FnMut(&mut Self, &Pointer) -> Result<Value>,
    ) -> Result<Value> {
        let (Some(variable), Element::Chosen(Index::Dynamic(second))) = (pointer.part.index, pointer.element) else {
            return Err(malformed!("the pointer leads nowhere"));
        };
        // Without a result, any value will do.
        let mut found = self.builder().constant(if result == Type::VOID { Type::BOOL } else { result }, 0);
        let leaf = self.types[pointer.ty].leaf;
        for root in self.target_roots(pointer.space)? {
            let id = self.roots.id(root.root);
            let is_variable = self.builder().op_const(Op::IEq, variable, id.into());
            for (part, condition) in self.parts_behind(pointer, root, is_variable, second)? {
                let mut target =
                    Pointer { root: root.root, part: Position { offset: part, ..Position::default() }, ..*pointer };
                target.element = if root.element == Element::Pending { pointer.element } else { Element::None };
                if pointer.space == Space::Bytes {
                    target.position = self.byte_position_of_any(pointer.position, leaf);
                }
                let (taken, after) = self.begin_if(condition, &[found]);
                self.block = taken;
                let value = access(self, &target)?;
                self.builder().jump(after, &[if result == Type::VOID { found } else { value }]);
                (self.block, found) = (after, self.scope.func.add_param(after, self.ty(found)));
            }
        }
        Ok(found)
    }

    /// The parts of a variable that can hold what the pointer leads to, and whether each does.
    fn parts_behind(
        &mut self,
        pointer: &Pointer,
        root: Pointer,
        is_variable: Value,
        field: Value,
    ) -> Result<Vec<(u32, Value)>> {
        if pointer.space == Space::Bytes {
            // The position may be in any member.
            let var = self.part_variable(root.root, 0)?;
            self.program.variables[var].layout = None;
            return Ok(vec![(0, is_variable)]);
        }
        let (leaf, mut parts) = (self.types[pointer.ty].leaf, Vec::new());
        self.budget.spend(8 * self.roots.parts(root.root).len())?;
        for part in pointer.part.offset..self.roots.parts(root.root).len() as u32 {
            let var = self.part_variable(root.root, part)?;
            let kind = &self.program.variables[var].kind;
            if leaf.is_some_and(|leaf| {
                kind.scalar() == Some(leaf.scalar()) && kind.extent() >= self.end_at_start(pointer, leaf)
            }) {
                let b = &mut self.builder();
                let is_field = b.op_const(Op::IEq, field, (part - pointer.part.offset).into());
                parts.push((part, b.op(Op::LAnd, &[is_variable, is_field])));
            }
        }
        Ok(parts)
    }

    /// Where an access through the pointer ends if its index is 0, in scalars.
    fn end_at_start(&self, pointer: &Pointer, leaf: Type) -> u32 {
        pointer.position.offset.saturating_add(1).saturating_mul(leaf.lanes())
    }

    /// In steps of one scalar. A runtime array is at the same place in every block.
    fn byte_position_of_any(&mut self, position: Position, leaf: Option<Type>) -> Position {
        let Some(size) = leaf.map(|leaf| leaf.scalar().bytes().max(1)) else {
            return Position { offset: position.offset, ..Position::default() };
        };
        let b = &mut self.builder();
        let byte = position.flat(b);
        Position { index: Some(b.op_const(Op::UShr, byte, size.ilog2().into())), stride: size, offset: 0 }
    }
}

//! Building and taking apart vectors and aggregates.

use super::error::{Result, ensure, malformed};
use super::reader::Instruction;
use super::translator::{Meaning, Translator};
use super::types::{Kind, Ty};
use crate::ir::{Inst, Op, Scalar, Type, Values};
use smallvec::SmallVec;

/// Where literal indices lead in a value.
struct Path {
    ty: Ty,
    first_leaf: usize,
    /// If the last index is into a vector.
    lane: Option<u32>,
}

impl Translator<'_> {
    pub fn construct(&mut self, inst: &Instruction) -> Result<()> {
        self.construct_from(inst, inst.rest(2))
    }

    pub fn replicate(&mut self, inst: &Instruction) -> Result<()> {
        let [ty, _, constituent] = inst.words()?;
        let count = self.types[self.types.get(ty)?].children() as usize;
        self.budget.spend(count)?;
        self.construct_from(inst, &vec![constituent; count])
    }

    fn construct_from(&mut self, inst: &Instruction, constituents: &[u32]) -> Result<()> {
        let ty = self.types.get(inst.word(0)?)?;
        let mut leaves = Values::new();
        if let Some(vector) = self.types[ty].leaf {
            ensure!(constituents.len() <= 4, "the constituents do not make a {vector}");
            let parts = self.values(constituents)?;
            let types = || parts.iter().map(|&part| self.ty(part));
            let fits = types().all(|part| part.scalar() == vector.scalar())
                && types().map(Type::lanes).sum::<u32>() == vector.lanes();
            ensure!(fits, "the constituents do not make a {vector}");
            let value = match parts.len() == 1 || parts.len() == vector.lanes() as usize {
                true => self.builder().construct(&parts),
                false => self.builder().push(Op::Concatenate, vector, 0, &parts),
            };
            return self.finish(inst, &[value]);
        }
        leaves.reserve(self.leaf_count(ty)?);
        for (index, &id) in constituents.iter().enumerate() {
            leaves.extend(self.leaves_of_type(id, self.types.child(ty, index as u32)?.0)?);
        }
        self.finish(inst, &leaves)
    }

    fn follow(&self, ty: Ty, indices: &[u32]) -> Result<Path> {
        self.leaf_count(ty)?;
        indices.iter().try_fold(Path { ty, first_leaf: 0, lane: None }, |path, &index| {
            let (ty, before) = self.types.child(path.ty, index)?;
            let lane = matches!(self.types[path.ty].kind, Kind::Vector { .. }).then_some(index);
            Ok(Path { ty, first_leaf: path.first_leaf + before as usize, lane })
        })
    }

    pub fn extract(&mut self, inst: &Instruction) -> Result<()> {
        let [ty, _, composite] = inst.words()?;
        let object = self.object(composite)?;
        match (object.meaning, inst.rest(3)) {
            (Meaning::Leaf(vector), &[lane]) if self.ty(vector).is_vector() => {
                ensure!(lane < self.ty(vector).lanes(), "index {lane} is outside its composite");
                let value = self.builder().extract(vector, lane);
                return self.finish(inst, &[value]);
            }
            (Meaning::Pointer(_), _) => return self.extract_descriptor(inst),
            (Meaning::Stored { pointer, is_stable }, indices) => {
                return self.extract_stored(inst, pointer, is_stable, indices);
            }
            _ => {}
        }
        let path = self.follow(object.ty, inst.rest(3))?;
        ensure!(self.types.agree(path.ty, self.types.get(ty)?), "the result has the wrong type");
        let mut leaves = self.leaf_range(object, path.first_leaf, self.leaf_count(path.ty)?)?;
        if let Some(lane) = path.lane {
            leaves[0] = self.builder().extract(leaves[0], lane);
        }
        self.finish(inst, &leaves)
    }

    pub fn insert(&mut self, inst: &Instruction) -> Result<()> {
        let [ty, _, part, composite] = inst.words()?;
        let ty = self.types.get(ty)?;
        let path = self.follow(ty, inst.rest(4))?;
        let mut leaves = self.leaves_of_type(composite, ty)?;
        let mut part = self.leaves_of_type(part, path.ty)?;
        if let Some(lane) = path.lane {
            let vector = leaves[path.first_leaf];
            let mut b = self.builder();
            part[0] = b.push(Op::Insert, b.ty(vector), lane.into(), &[vector, part[0]]);
        }
        leaves[path.first_leaf..][..part.len()].copy_from_slice(&part);
        self.finish(inst, &leaves)
    }

    pub fn shuffle_vectors(&mut self, inst: &Instruction) -> Result<()> {
        let [_, _, first, second] = inst.words()?;
        let (ty, vectors) = (self.result_type(inst)?, [self.value(first)?, self.value(second)?]);
        let types = vectors.map(|vector| self.ty(vector));
        let is_fit = |operand: &Type| operand.is_vector() && operand.scalar() == ty.scalar();
        let lanes = inst.rest(4);
        ensure!(
            ty.is_vector() && types.iter().all(is_fit) && lanes.len() == ty.lanes() as usize,
            "the types do not fit"
        );
        // A lane of all ones is undefined, so any source will do.
        let sources: SmallVec<[u32; 4]> = lanes.iter().map(|&lane| if lane == u32::MAX { 0 } else { lane }).collect();
        let available = types[0].lanes() + types[1].lanes();
        ensure!(sources.iter().all(|&source| source < available), "a component is outside both vectors");
        let value = self.builder().push(Op::Swizzle, ty, Inst::swizzle_imm(&sources), &vectors);
        self.finish(inst, &[value])
    }

    pub fn select(&mut self, inst: &Instruction) -> Result<()> {
        let [ty, _, condition, if_true, if_false] = inst.words()?;
        let (ty, condition) = (self.types.get(ty)?, self.value(condition)?);
        let per_lane = self.types[ty].leaf.map(|leaf| leaf.with_scalar(Scalar::Bool));
        let chooser = self.ty(condition);
        ensure!(chooser == Type::BOOL || Some(chooser) == per_lane, "the condition is {chooser}");
        let (mut leaves, others) = (self.leaves_of_type(if_true, ty)?, self.leaves_of_type(if_false, ty)?);
        let mut b = self.builder();
        for (leaf, other) in leaves.iter_mut().zip(others) {
            let condition = if chooser.is_vector() { condition } else { b.splat(condition, b.ty(other).lanes()) };
            *leaf = b.select(condition, *leaf, other);
        }
        self.finish(inst, &leaves)
    }

    pub fn copy_object(&mut self, inst: &Instruction) -> Result<()> {
        let [ty, id, source] = inst.words()?;
        let (ty, object) = (self.types.get(ty)?, self.object(source)?);
        let same_pointee = self.types.pointee(ty).is_some_and(|to| Some(to) == self.types.pointee(object.ty));
        ensure!(same_pointee || self.types.agree(ty, object.ty), "the copy has another type");
        let meaning = match object.meaning {
            Meaning::Stored { pointer, is_stable } => return self.extract_stored(inst, pointer, is_stable, &[]),
            Meaning::Variable(_) | Meaning::Pointer(_) | Meaning::Sampled { .. } => {
                let handle = self.handle(source)?;
                self.remember(handle)
            }
            meaning => meaning,
        };
        self.define(id, ty, meaning)
    }

    /// Types that match logically have the same leaves.
    pub fn copy_logical(&mut self, inst: &Instruction) -> Result<()> {
        let object = self.object(inst.word(2)?)?;
        if let Meaning::Stored { pointer, is_stable } = object.meaning {
            return self.extract_stored(inst, pointer, is_stable, &[]);
        }
        let leaves = self.leaves(object)?;
        self.finish_checked(inst, &leaves)
    }

    /// An element of an array of images or samplers that was loaded whole.
    fn extract_descriptor(&mut self, inst: &Instruction) -> Result<()> {
        let &[ty, id, array, index] = inst.operands else { return Err(malformed!("the indices do not fit the type")) };
        let (ty, array) = (self.types.get(ty)?, self.handle(array)?.0);
        let element = self.fixed_child(array, index)?;
        ensure!(element.ty == ty && !self.types[ty].is_data, "the result has the wrong type");
        let meaning = self.remember((element, None));
        self.define(id, ty, meaning)
    }
}

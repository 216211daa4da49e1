//! Constants, and specialisation constants, which are given their values here.

use super::error::{Result, ensure, malformed};
use super::reader::{Instruction, literal};
use super::translator::{Meaning, Translator};
use crate::ir::{Function, Type, Value, semantics};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::{BuiltIn, Decoration, Op as Spv};

pub(super) fn is_constant(op: Spv) -> bool {
    matches!(
        op,
        Spv::Undef
            | Spv::ConstantNull
            | Spv::ConstantTrue
            | Spv::ConstantFalse
            | Spv::Constant
            | Spv::ConstantComposite
            | Spv::ConstantCompositeReplicateEXT
            | Spv::SpecConstantTrue
            | Spv::SpecConstantFalse
            | Spv::SpecConstant
            | Spv::SpecConstantComposite
            | Spv::SpecConstantCompositeReplicateEXT
            | Spv::SpecConstantOp
    )
}

impl<'a> Translator<'a> {
    pub fn declare_constant(&mut self, inst: Instruction<'a>) -> Result<()> {
        let [ty, id] = inst.words()?;
        if self.decorations.of(id).get(Decoration::BuiltIn) == Some(BuiltIn::WorkgroupSize as u32) {
            self.declarations.workgroup_size = Some(inst);
        }
        match inst.op {
            Spv::Undef | Spv::ConstantNull => self.define_zero(&inst),
            Spv::ConstantComposite | Spv::SpecConstantComposite => self.construct(&inst),
            Spv::ConstantCompositeReplicateEXT | Spv::SpecConstantCompositeReplicateEXT => self.replicate(&inst),
            Spv::SpecConstantOp => {
                let op = inst.enumerant(2, "opcode", Spv::from_u32)?;
                let operands = [&[ty, id], inst.rest(3)].concat();
                self.compute(&Instruction { op, offset: inst.offset, operands: &operands })?;
                self.fold(id)
            }
            _ => self.declare_scalar(&inst),
        }
    }

    /// Undefined values are zeros too.
    pub fn define_zero(&mut self, inst: &Instruction) -> Result<()> {
        let [ty, id] = inst.words()?;
        let ty = self.types.get(ty)?;
        let meaning =
            self.types[ty].leaf.map_or(Meaning::Zero, |leaf| Meaning::Leaf(self.scope.func.constant(leaf, 0)));
        self.define(id, ty, meaning)
    }

    fn declare_scalar(&mut self, inst: &Instruction) -> Result<()> {
        let ty = self.result_type(inst)?;
        let is_number = matches!(inst.op, Spv::Constant | Spv::SpecConstant);
        let length = if is_number { ty.scalar().bits().div_ceil(32) as usize } else { 0 };
        let fits = !ty.is_vector() && is_number != (ty == Type::BOOL) && inst.rest(2).len() == length;
        ensure!(fits, "the constant does not fit the type {ty}");
        let default = literal(inst.rest(2)) | u64::from(matches!(inst.op, Spv::ConstantTrue | Spv::SpecConstantTrue));
        let spec_id = self.decorations.of(inst.word(1)?).get(Decoration::SpecId);
        let bits = spec_id.and_then(|spec_id| self.options.specialisation.get(&spec_id)).map_or(default, |&bits| bits);
        let constant = self.scope.func.constant(ty, if is_number { bits } else { (bits != 0).into() });
        self.finish(inst, &[constant])
    }

    /// Evaluates the instructions that an `OpSpecConstantOp` became, and makes its result `id` a constant.
    fn fold(&mut self, id: u32) -> Result<()> {
        let func = &mut self.scope.func;
        let mut folded = FxHashMap::<Value, Value>::default();
        for value in std::mem::take(&mut func.blocks[Function::ENTRY].body) {
            let known =
                |arg: &Value| (func.ty(*arg), func.lane_bits(*folded.get(arg).unwrap_or(arg)).unwrap_or_default());
            let operands: SmallVec<[_; 4]> = func.args(value).iter().map(known).collect();
            let bits = semantics::evaluate(func.inst(value), &operands);
            let bits = bits.ok_or_else(|| malformed!("the operation cannot make a constant"))?;
            folded.insert(value, func.constant_of_lanes(func.ty(value), &bits));
        }
        self.budget.spend(folded.len())?;
        let leaves = match self.scope.objects.get_mut(id).map(|object| &mut object.meaning) {
            Some(Meaning::Leaf(value)) => std::slice::from_mut(value),
            // An aggregate that has new leaves has the last ones.
            Some(Meaning::Aggregate(start)) if !folded.is_empty() => &mut self.scope.leaves[*start as usize..],
            _ => &mut [],
        };
        for leaf in leaves {
            *leaf = *folded.get(leaf).unwrap_or(leaf);
        }
        Ok(())
    }
}

//! Constants, and specialisation constants, which stay so unless they are given a value.

use super::error::{Result, ensure, malformed};
use super::reader::{Instruction, literal};
use super::translator::{Meaning, Translator};
use super::types::Kind;
use crate::ir::{Flags, Function, Op, Spec, SpecConstant, SpecOrigin, Type, Value, Values, semantics};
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
            Spv::Undef | Spv::ConstantNull => self.define_zero(&inst)?,
            Spv::ConstantComposite | Spv::SpecConstantComposite => self.construct(&inst)?,
            Spv::ConstantCompositeReplicateEXT | Spv::SpecConstantCompositeReplicateEXT => self.replicate(&inst)?,
            Spv::SpecConstantOp => {
                let op = inst.enumerant(2, "opcode", Spv::from_u32)?;
                let operands = [&[ty, id], inst.rest(3)].concat();
                self.compute(&Instruction { op, offset: inst.offset, operands: &operands })?;
            }
            _ => self.declare_scalar(&inst)?,
        }
        if self.scope.func.blocks[Function::ENTRY].body.is_empty() { Ok(()) } else { self.fold(id) }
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
        let given = spec_id.and_then(|spec_id| self.options.specialisation.get(&spec_id));
        let bits =
            given.map_or(default, |&bits| if is_number { bits } else { (bits != 0).into() }) & ty.scalar().mask();
        let constant = match spec_id.filter(|_| given.is_none() && !self.options.freeze_defaults) {
            None => self.scope.func.constant(ty, bits),
            Some(id) => {
                let signed =
                    matches!(self.types[self.types.get(inst.word(0)?)?].kind, Kind::Scalar { signed: true, .. });
                let origin = SpecOrigin::Chosen { id, signed, name: self.name_of(inst.word(1)?) };
                let spec =
                    self.program.spec_constants.push(SpecConstant { scalar: ty.scalar(), default: bits, origin });
                self.specialised(spec)
            }
        };
        self.finish(inst, &[constant])
    }

    /// A value of the declarations, which no block lists.
    fn specialised(&mut self, spec: Spec) -> Value {
        let ty = Type::of(self.program.spec_constants[spec].scalar);
        self.scope.func.create(Op::Specialised, ty, Flags::empty(), spec.0.into(), &[])
    }

    /// Evaluates the instructions that a constant became. Each result is then a constant, a specialisation constant, or
    /// a vector of those.
    fn fold(&mut self, id: u32) -> Result<()> {
        let mut folded = FxHashMap::<Value, Value>::default();
        for value in std::mem::take(&mut self.scope.func.blocks[Function::ENTRY].body) {
            self.budget.spend(1)?;
            self.scope.func.args_mut(value).iter_mut().for_each(|arg| *arg = *folded.get(arg).unwrap_or(arg));
            folded.insert(value, self.evaluate(value)?);
        }
        let leaves = match self.scope.objects.get_mut(id).map(|object| &mut object.meaning) {
            Some(Meaning::Leaf(value)) => std::slice::from_mut(value),
            // An aggregate that has new leaves has the last ones.
            Some(Meaning::Aggregate(start)) => &mut self.scope.leaves[*start as usize..],
            _ => &mut [],
        };
        for leaf in leaves {
            *leaf = *folded.get(leaf).unwrap_or(leaf);
        }
        Ok(())
    }

    fn evaluate(&mut self, value: Value) -> Result<Value> {
        let func = &mut self.scope.func;
        let (inst, args) = (*func.inst(value), Values::from_slice(func.args(value)));
        let known: Option<SmallVec<[_; 4]>> =
            args.iter().map(|&arg| Some((func.ty(arg), func.lane_bits(arg)?))).collect();
        // The semantics have neither quantisation nor float modes, so `derive` sees to these.
        if let Some(operands) = known.filter(|_| !matches!(inst.op, Op::Quantize | Op::FConvert)) {
            let bits = semantics::evaluate(&inst, &operands)
                .ok_or_else(|| malformed!("the operation cannot make a constant"))?;
            return Ok(func.constant_of_lanes(inst.ty, &bits));
        }
        let mut b = self.builder();
        let operands: SmallVec<[Values; 3]> = args.iter().map(|&arg| b.lanes(arg)).collect();
        let all = || operands.iter().flatten().copied();
        let lane = |nth: u32| match inst.op {
            Op::Construct => Ok(args[nth as usize]),
            Op::Extract => Ok(operands[0][inst.imm as usize]),
            Op::Insert => Ok(if u64::from(nth) == inst.imm { args[1] } else { operands[0][nth as usize] }),
            Op::Swizzle => Ok(all().nth(inst.swizzle_source(nth) as usize).expect("the sources were checked")),
            op if op.can_be_specialised() => {
                let operands: Values = operands.iter().map(|lanes| lanes[nth as usize]).collect();
                Ok(self.derive(op, inst.ty.element(), &operands))
            }
            _ => {
                let spec = all().find_map(|lane| self.spec_of(lane));
                self.refuse_specialised(spec, "an operand of an operation that cannot be specialised").map(|()| value)
            }
        };
        let lanes = (0..inst.ty.lanes()).map(lane).collect::<Result<Values>>()?;
        let result = self.builder().construct(&lanes);
        self.scope.func.blocks[Function::ENTRY].body.clear();
        Ok(result)
    }

    /// One lane of an operation.
    fn derive(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let as_spec = |&operand: &Value| match self.scope.func.bits(operand) {
            Some(bits) => self.program.spec_constants.fixed(self.scope.func.ty(operand).scalar(), bits),
            None => self.scope.func.inst(operand).spec(),
        };
        let specs: SmallVec<[Spec; 3]> = operands.iter().map(as_spec).collect();
        let spec = self.program.spec_constants.derived(op, ty.scalar(), &specs);
        let is_left_to_host = op == Op::FConvert && self.may_round_otherwise();
        if !is_left_to_host && operands.iter().all(|&operand| self.scope.func.is_constant(operand)) {
            return self.scope.func.constant(ty, self.program.spec_constants[spec].default);
        }
        self.specialised(spec)
    }
}

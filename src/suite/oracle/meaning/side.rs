//! The source or the output: one entry point, and the code that it reaches.

use super::touches::{self, Touch};
use rspirv::dr::{Function, Instruction, Operand};
use rustc_hash::{FxHashMap, FxHashSet};
use shadewright_spirv::module::{Analysis, Descriptor, Entry, Operands, View, code_of};
use shadewright_vocabulary::Binding;
use spirv::{Decoration, MemoryModel, Op, StorageClass, Word};

pub(super) struct Side<'a> {
    pub analysis: &'a Analysis<'a>,
    pub view: &'a View<'a>,
    pub entry: &'a Entry<'a>,
    /// Those that the entry point reaches. Each comes before all that it calls, so its own is the first.
    pub functions: Vec<&'a Function>,
    pub code: Vec<&'a Instruction>,
    pub touches: Vec<Touch<'a>>,
    /// Every access to a descriptor is among the touches.
    pub is_traced: bool,
}

impl<'a> Side<'a> {
    pub fn new(analysis: &'a Analysis<'a>) -> Option<Self> {
        let (view, entry) = (&analysis.view, analysis.entries.first()?);
        let functions = callers_first(view, view.module.entry_points.first()?.id(1));
        let code = functions.iter().flat_map(|&function| code_of(function)).collect();
        let mut side = Self { analysis, view, entry, functions, code, touches: Vec::new(), is_traced: false };
        side.touches = touches::gather(&side);
        side.is_traced = !analysis.lost_track && !side.hides_pointers();
        Some(side)
    }

    /// Whether a pointer to a buffer passes through memory, out of a function or round a loop.
    fn hides_pointers(&self) -> bool {
        let mut blocks = self.functions.iter().flat_map(|function| &function.blocks);
        blocks.any(|block| {
            let is_loop_header = block.instructions.iter().any(|inst| inst.op() == Op::LoopMerge);
            block.instructions.iter().any(|inst| {
                let hides = matches!(inst.op(), Op::Load | Op::FunctionCall) || inst.op() == Op::Phi && is_loop_header;
                hides && self.view.class_of(inst.result_id.unwrap_or(0)) == Some(StorageClass::StorageBuffer)
            })
        })
    }

    pub fn with_op(&self, op: Op) -> impl Iterator<Item = &'a Instruction> {
        self.code.iter().copied().filter(move |inst| inst.op() == op)
    }

    pub fn has_op(&self, op: Op) -> bool {
        self.with_op(op).next().is_some()
    }

    /// Whether the instruction's result has the decoration.
    pub fn decorates(&self, inst: &Instruction, decoration: Decoration) -> bool {
        inst.result_id.is_some_and(|id| self.view.has((id, None), decoration))
    }

    pub fn pointee_of(&self, pointer: Word) -> Word {
        self.view.defined_by(self.view.type_of(pointer), Op::TypePointer).map_or(0, |ty| ty.id(1))
    }

    /// The width of a number, or of the lanes of a vector or a matrix.
    pub fn width_of(&self, ty: Word) -> Option<u32> {
        let ty = self.view.definition(ty)?;
        match ty.op() {
            Op::TypeInt | Op::TypeFloat => ty.literal(0),
            Op::TypeVector | Op::TypeMatrix => self.width_of(ty.id(0)),
            _ => None,
        }
    }

    pub fn has_vulkan_memory_model(&self) -> bool {
        let model = self.view.module.memory_model.as_ref().and_then(|inst| inst.operands.get(1));
        model == Some(&Operand::MemoryModel(MemoryModel::Vulkan))
    }

    /// Those that the entry point accesses.
    pub fn used_descriptors(&self) -> Vec<&'a Descriptor<'a>> {
        let used: FxHashSet<_> = self.entry.accesses.iter().map(|access| access.place.variable).collect();
        self.analysis.descriptors.iter().filter(|descriptor| used.contains(&descriptor.variable.id)).collect()
    }

    pub fn descriptors_at(&self, binding: Binding) -> impl Iterator<Item = &'a Descriptor<'a>> + use<'a> {
        self.analysis.descriptors.iter().filter(move |descriptor| descriptor.binding == binding)
    }

    /// Whether a variable has the decoration, or each member of its block has.
    pub fn qualifies(&self, descriptor: &Descriptor<'_>, decoration: Decoration) -> bool {
        self.view.has((descriptor.variable.id, None), decoration)
            || self.each_member_has(self.view.without_arrays(descriptor.variable.pointee), decoration)
    }

    pub fn each_member_has(&self, ty: Word, decoration: Decoration) -> bool {
        let members = self.view.defined_by(ty, Op::TypeStruct).map_or(0, |ty| ty.operands.len() as u32);
        members > 0 && (0..members).all(|member| self.view.has((ty, Some(member)), decoration))
    }
}

fn callers_first<'a>(view: &View<'a>, root: Word) -> Vec<&'a Function> {
    let all: FxHashMap<_, _> = view.module.functions.iter().map(|function| (function.def_id(), function)).collect();
    let (mut order, mut seen, mut stack) = (Vec::new(), FxHashSet::default(), vec![(root, false)]);
    while let Some((id, are_callees_done)) = stack.pop() {
        let Some(&function) = all.get(&Some(id)) else { continue };
        if are_callees_done {
            order.push(function);
        } else if seen.insert(id) {
            stack.push((id, true));
            let calls = code_of(function).filter(|inst| inst.op() == Op::FunctionCall);
            stack.extend(calls.map(|call| (call.id(0), false)));
        }
    }
    order.reverse();
    order
}

//! Functions, blocks, phis and terminators.

use super::{Id, Writer};
use crate::ir::{Arena, Block, BlockData, Func, Function, LoopHint, Merge, Program, Terminator, Type, Value};
use crate::target::{Feature, SpirvVersion};
use spirv::{Op, SelectionControl};

#[derive(Default)]
pub struct Tables {
    ids: Arena<Value, Id>,
    blocks: Arena<Block, Phis>,
    first_label: Id,
    /// The operands of each function type so far, each after its length and its id.
    signatures: Vec<u32>,
    /// The last query of residency, with the pair that it gave and where its code ends.
    pub sparse_lookup: Option<(Value, Id, usize)>,
}

/// Where a block's phis are. They are written empty, and filled once all values have ids.
#[derive(Clone, Copy, Default)]
struct Phis {
    at: usize,
    sources: usize,
    filled: usize,
}

const NO_CONTROL: u32 = 0;

pub fn function_id(func: Func) -> Id {
    1 + func.0
}

impl Writer<'_> {
    pub(super) fn functions(&mut self) {
        self.e.function.signatures.clear();
        for (handle, func) in self.program.functions.iter() {
            self.function(handle, func);
        }
    }

    /// The id of a constant, or of a value that has been written.
    #[inline(always)]
    pub(super) fn operand(&mut self, func: &Function, value: Value) -> Id {
        match self.e.function.ids[value] {
            0 => self.first_use_of_constant(func, value),
            known => known,
        }
    }

    fn first_use_of_constant(&mut self, func: &Function, value: Value) -> Id {
        let id = match func.bits(value) {
            Some(bits) if func.ty(value) == Type::I32 => self.word(bits as u32),
            Some(bits) => self.scalar_constant(func.ty(value).scalar(), false, bits),
            None => {
                let bits = func.lane_bits(value).expect("a definition comes before its uses");
                self.constant(func.ty(value), false, &bits)
            }
        };
        self.e.function.ids[value] = id;
        id
    }

    fn label(&self, block: Block) -> Id {
        self.e.function.first_label + block.0
    }

    fn function(&mut self, handle: Func, func: &Function) {
        let tables = &mut self.e.function;
        tables.ids.refill(func.value_count(), 0);
        tables.blocks.refill(func.blocks.len(), Phis::default());
        (tables.first_label, tables.sparse_lookup) = (self.e.bound, None);
        self.e.bound += func.blocks.len() as Id;
        for block in func.blocks.items() {
            block.terminator.edges().iter().for_each(|edge| tables.blocks[edge.target].sources += 1);
        }

        let (result, signature) = (self.ty(func.result), self.signature(func));
        self.e.code.put(Op::Function, &[result, function_id(handle), NO_CONTROL, signature]);
        for &param in &func.blocks[Function::ENTRY].params {
            let ty = self.ty(func.ty(param));
            self.e.function.ids[param] = self.value(Op::FunctionParameter, ty, &[]);
        }
        for (block, data) in func.blocks.iter() {
            let label = self.label(block);
            self.e.code.put(Op::Label, &[label]);
            self.e.shared_values.start_block(block, self.e.code.len());
            if block != Function::ENTRY {
                self.reserve_phis(func, block);
            } else if handle == Program::MAIN {
                self.e.locals_at = self.e.code.len();
            }
            self.body(func, &data.body);
            self.merge(data);
            self.terminator(func, &data.terminator);
        }
        self.e.code.put(Op::FunctionEnd, &[]);
        if func.blocks.len() > 1 {
            self.fill_phis(func);
        }
    }

    #[inline(never)]
    fn body(&mut self, func: &Function, body: &[Value]) {
        for &value in body {
            self.e.function.ids[value] = self.instruction(func, value);
        }
    }

    fn signature(&mut self, func: &Function) -> Id {
        let params = &func.blocks[Function::ENTRY].params;
        if self.program.functions.len() == 1 {
            let void = self.ty(func.result);
            return self.new_type(Op::TypeFunction, &[void]);
        }
        let start = self.e.function.signatures.len();
        self.e.function.signatures.extend([params.len() as u32 + 1, 0]);
        for ty in std::iter::once(func.result).chain(params.iter().map(|&param| func.ty(param))) {
            let id = self.ty(ty);
            self.e.function.signatures.push(id);
        }
        let (mut earlier, new) = self.e.function.signatures.split_at(start);
        while let [length, id, rest @ ..] = earlier {
            let operands;
            (operands, earlier) = rest.split_at(*length as usize);
            if operands == &new[2..] {
                let id = *id;
                self.e.function.signatures.truncate(start);
                return id;
            }
        }
        let id = self.id();
        self.e.function.signatures[start + 1] = id;
        self.e.globals.put_parts(Op::TypeFunction, &[id], &self.e.function.signatures[start + 2..]);
        id
    }

    fn reserve_phis(&mut self, func: &Function, block: Block) {
        self.e.function.blocks[block].at = self.e.code.len();
        let pairs = 2 * self.e.function.blocks[block].sources;
        for &param in &func.blocks[block].params {
            let (ty, id) = (self.ty(func.ty(param)), self.id());
            self.e.function.ids[param] = id;
            let start = self.e.code.open(Op::Phi);
            self.e.code.extend([ty, id].into_iter().chain(std::iter::repeat_n(0, pairs)));
            self.e.code.close(start);
        }
    }

    fn fill_phis(&mut self, func: &Function) {
        for (block, data) in func.blocks.iter() {
            for edge in data.terminator.edges().iter().filter(|edge| !edge.args.is_empty()) {
                let Phis { at, sources, filled } = self.e.function.blocks[edge.target];
                self.e.function.blocks[edge.target].filled += 1;
                for (position, &arg) in edge.args.iter().enumerate() {
                    let pair = [self.operand(func, arg), self.label(block)];
                    self.e.code[at + position * (3 + 2 * sources) + 3 + 2 * filled..][..2].copy_from_slice(&pair);
                }
            }
        }
    }

    fn merge(&mut self, data: &BlockData) {
        match data.merge {
            Merge::None => {}
            Merge::Selection(block) => {
                let control = match data.flatten {
                    None => SelectionControl::NONE,
                    Some(true) => SelectionControl::FLATTEN,
                    Some(false) => SelectionControl::DONT_FLATTEN,
                };
                let operands = [self.label(block), control.bits()];
                self.e.code.put(Op::SelectionMerge, &operands);
            }
            Merge::Loop { exit, latch } => {
                let last = match self.profile.spirv_version {
                    SpirvVersion::V1_0 => LoopHint::DontUnroll,
                    version if version < SpirvVersion::V1_4 => LoopHint::DependencyLength,
                    _ => LoopHint::PartialCount,
                };
                let hints = || data.loop_hints.iter().filter(|&&(hint, _)| hint <= last);
                let mask = hints().fold(0, |mask, &(hint, _)| mask | 1 << hint as u32);
                let operands = [self.label(exit), self.label(latch.expect("the structurizer sets it")), mask];
                let start = self.e.code.open(Op::LoopMerge);
                self.e.code.extend(operands);
                self.e.code.extend(hints().filter(|(hint, _)| hint.has_count()).map(|&(_, count)| count));
                self.e.code.close(start);
            }
        }
    }

    /// Gives false if the host can only discard.
    fn require_termination(&mut self) -> bool {
        let is_core = self.is_at_least(SpirvVersion::V1_6);
        let is_possible = is_core || self.profile.has(Feature::TerminateInvocation);
        if is_possible && !is_core {
            self.require_extension("SPV_KHR_terminate_invocation");
        }
        is_possible
    }

    fn terminator(&mut self, func: &Function, terminator: &Terminator) {
        if matches!(terminator, Terminator::Return(None)) {
            return self.e.code.put(Op::Return, &[]);
        }
        let operand = terminator.operand().map(|value| self.operand(func, value));
        let terminates = matches!(terminator, Terminator::Terminate) && self.require_termination();
        let start = self.e.code.open(match terminator {
            Terminator::Unreachable => Op::Unreachable,
            Terminator::Return(_) => Op::ReturnValue,
            Terminator::Terminate if terminates => Op::TerminateInvocation,
            Terminator::Discard | Terminator::Terminate => Op::Kill,
            Terminator::Jump(_) => Op::Branch,
            Terminator::Branch { .. } => Op::BranchConditional,
            Terminator::Switch { .. } => Op::Switch,
        });
        self.e.code.extend(operand);
        for (position, edge) in terminator.edges().iter().enumerate() {
            if let (Terminator::Switch { cases, .. }, 1..) = (terminator, position) {
                self.e.code.push(cases[position - 1]);
            }
            let label = self.label(edge.target);
            self.e.code.push(label);
        }
        self.e.code.close(start);
    }
}

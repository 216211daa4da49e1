//! Functions, blocks and phis.

use super::operands::Operands;
use super::{Compiler, Id, Result, malformed, unsupported};
use crate::evaluate::code::{ENDED, Edge, Reg, Step};
use crate::evaluate::origin::Origin;
use crate::machine::Cell;
use rspirv::dr::{Block, Function, Instruction, Operand};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use spirv::Op;
use std::ops::Range;

#[derive(Clone, Debug)]
pub(super) struct Callee {
    start: u32,
    parameters: Range<Reg>,
    results: Range<Reg>,
    return_address: Reg,
}

/// An edge whose target may not have been compiled yet.
struct Link {
    edge: usize,
    from: Id,
    to: Id,
}

type Successors = SmallVec<[usize; 4]>;

impl Compiler<'_> {
    /// Compiles the entry point and all that it calls.
    pub(super) fn functions_from(&mut self, entry: Id) -> Result<()> {
        let functions = &self.module.functions;
        let indices = Indices::new(functions.iter().map(Function::def_id));
        let callees = |index: usize| {
            let all = functions[index].blocks.iter().flat_map(|block| &block.instructions);
            all.filter(|inst| inst.class.opcode == Op::FunctionCall).map(|call| indices.get(call.id(0)?)).collect()
        };
        for index in postorder(indices.get(entry)?, functions.len(), callees)? {
            self.function(&functions[index], index as u32)?;
        }
        let Callee { start, return_address, .. } = self.callee(entry)?;
        self.code.entry = start;
        self.code.initial.push((return_address, Cell::word(ENDED)));
        Ok(())
    }

    fn callee(&self, id: Id) -> Result<Callee> {
        self.functions.get(&id).cloned().ok_or_else(|| malformed(format!("%{id} calls itself")))
    }

    fn function(&mut self, function: &Function, position: u32) -> Result<()> {
        let definition = function.def.as_ref().ok_or_else(|| malformed("a function has no OpFunction"))?;
        let first_parameter = self.code.registers;
        for parameter in &function.parameters {
            let registers = self.registers_for(parameter.ty()?)?;
            self.define(parameter, registers)?;
        }
        let callee = Callee {
            start: self.code.steps.len() as u32,
            parameters: first_parameter..self.code.registers,
            results: self.registers_for(definition.ty()?)?,
            return_address: self.register(),
        };
        let indices = Indices::new(function.blocks.iter().map(Block::label_id));
        let (mut starts, mut links) = (vec![0; function.blocks.len()], Vec::new());
        for index in structured_order(&function.blocks, &indices)? {
            starts[index] = self.code.steps.len() as u32;
            self.block(&function.blocks[index], [position, index as u32], &callee, &mut links)?;
        }
        for Link { edge, from, to } in links {
            let target = indices.get(to)?;
            self.code.edges[edge] = Edge { target: starts[target], copies: self.phis(&function.blocks[target], from)? };
        }
        self.functions.insert(definition.result()?, callee);
        Ok(())
    }

    /// `position` has the index of the function in the module, and that of the block in the function.
    fn block(&mut self, block: &Block, position: [u32; 2], function: &Callee, links: &mut Vec<Link>) -> Result<()> {
        let label = block.label_id().unwrap_or(0);
        let (terminator, body) = block.instructions.split_last().ok_or_else(|| malformed("a block is empty"))?;
        let origin =
            |index: usize| Origin::Code { function: position[0], block: position[1], instruction: index as u32 };
        for (index, inst) in body.iter().enumerate() {
            self.origin = origin(index);
            match inst.class.opcode {
                Op::Phi => self.registers_for(inst.ty()?).and_then(|registers| self.define(inst, registers))?,
                Op::FunctionCall => self.call(inst)?,
                Op::SelectionMerge | Op::LoopMerge | Op::Line | Op::NoLine | Op::Nop | Op::AssumeTrueKHR => {}
                _ => self.instruction(inst)?,
            }
        }
        self.origin = origin(body.len());
        let step = self.terminator(terminator, label, function, links)?;
        self.emit(step);
        Ok(())
    }

    fn terminator(&mut self, inst: &Instruction, from: Id, function: &Callee, links: &mut Vec<Link>) -> Result<Step> {
        let mut edge = |compiler: &mut Self, operand: usize| -> Result<u32> {
            links.push(Link { edge: compiler.code.edges.len(), from, to: inst.id(operand)? });
            Ok(compiler.edge_to(0))
        };
        Ok(match inst.class.opcode {
            Op::Branch => Step::Jump(edge(self, 0)?),
            Op::BranchConditional => {
                let selector = self.scalar(inst.id(0)?)?;
                Step::Branch { selector, cases: smallvec![(1, edge(self, 1)?)], default: edge(self, 2)? }
            }
            Op::Switch => {
                let mask = self.operand_number(inst, 0)?.mask();
                let cases = (2..inst.operands.len()).step_by(2);
                let cases =
                    cases.map(|at| Ok((inst.literal(at)? & mask, edge(self, at + 1)?))).collect::<Result<_>>()?;
                Step::Branch { selector: self.scalar(inst.id(0)?)?, cases, default: edge(self, 1)? }
            }
            Op::ReturnValue => {
                self.copy(function.results.clone(), &self.regs(inst, 0)?);
                Step::Return(function.return_address)
            }
            Op::Return => Step::Return(function.return_address),
            Op::Kill | Op::TerminateInvocation => Step::Kill,
            Op::Unreachable => Step::Unreachable,
            _ => return Err(unsupported(format_args!("Op{}", inst.class.opname))),
        })
    }

    fn edge_to(&mut self, target: u32) -> u32 {
        self.code.edges.push(Edge { target, copies: 0..0 });
        self.code.edges.len() as u32 - 1
    }

    fn call(&mut self, inst: &Instruction) -> Result<()> {
        let callee = self.callee(inst.id(0)?)?;
        let mut parameters = callee.parameters;
        for operand in 1..inst.operands.len() {
            let argument = self.regs(inst, operand)?;
            self.copy(parameters.by_ref().take(argument.len()), &argument);
        }
        let after_the_jump = self.constant(self.code.steps.len() as u64 + 2);
        self.emit(Step::Move { dst: callee.return_address, src: after_the_jump });
        let edge = self.edge_to(callee.start);
        self.emit(Step::Jump(edge));
        let results = self.registers_for(inst.ty()?)?;
        self.copy(results.clone(), &callee.results.collect::<Vec<_>>());
        self.define(inst, results)
    }

    /// The copies that entering `block` from the one labelled `from` makes.
    fn phis(&mut self, block: &Block, from: Id) -> Result<Range<usize>> {
        let start = self.code.copies.len();
        let head =
            block.instructions.iter().filter(|inst| !matches!(inst.class.opcode, Op::Line | Op::NoLine | Op::ExtInst));
        for phi in head.take_while(|inst| inst.class.opcode == Op::Phi) {
            let pair = phi.operands.chunks_exact(2).position(|pair| pair[1] == Operand::IdRef(from));
            let sources = self.regs(phi, 2 * pair.ok_or_else(|| malformed(format!("no value comes from %{from}")))?)?;
            let targets = self.value(phi.result()?)?.regs.clone();
            self.code.copies.extend(targets.into_iter().zip(sources));
        }
        Ok(start..self.code.copies.len())
    }
}

/// The positions of functions or blocks, by id.
struct Indices(FxHashMap<Id, usize>);

impl Indices {
    fn new(ids: impl Iterator<Item = Option<Id>>) -> Self {
        Self(ids.enumerate().filter_map(|(index, id)| Some((id?, index))).collect())
    }

    fn get(&self, id: Id) -> Result<usize> {
        self.0.get(&id).copied().ok_or_else(|| malformed(format!("%{id} is not a block or function here")))
    }
}

/// The reachable blocks in reverse postorder. A header counts its merge block and continue target as its first
/// successors, which puts them after the rest of its construct.
fn structured_order(blocks: &[Block], indices: &Indices) -> Result<Vec<usize>> {
    if blocks.is_empty() {
        return Err(malformed("a function has no body"));
    }
    let successors = |block: usize, with_merges: bool| {
        let instructions = &blocks[block].instructions;
        let tail = instructions[instructions.len().saturating_sub(2)..].iter();
        let labels = tail.flat_map(|inst| match inst.class.opcode {
            Op::SelectionMerge | Op::LoopMerge if with_merges => &inst.operands[..],
            Op::Branch => &inst.operands[..],
            Op::BranchConditional | Op::Switch => inst.operands.get(1..).unwrap_or_default(),
            _ => &[],
        });
        labels.filter_map(Operand::id_ref_any).map(|label| indices.get(label)).collect()
    };
    let mut reachable = vec![false; blocks.len()];
    for block in postorder(0, blocks.len(), |block| successors(block, false))? {
        reachable[block] = true;
    }
    let order = postorder(0, blocks.len(), |block| successors(block, true))?;
    Ok(order.into_iter().rev().filter(|&block| reachable[block]).collect())
}

fn postorder(root: usize, nodes: usize, successors: impl Fn(usize) -> Result<Successors>) -> Result<Vec<usize>> {
    let (mut order, mut seen) = (Vec::with_capacity(nodes), vec![false; nodes]);
    let mut path = vec![(root, successors(root)?.into_iter())];
    seen[root] = true;
    while let Some((node, rest)) = path.last_mut() {
        if let Some(next) = rest.find(|&next| !seen[next]) {
            seen[next] = true;
            path.push((next, successors(next)?.into_iter()));
        } else {
            order.push(*node);
            path.pop();
        }
    }
    Ok(order)
}

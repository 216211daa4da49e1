//! The module that is being mutated, and the new code that waits to be put into it.

use super::ratios;
use crate::dice::Dice;
use crate::module::{Operands, Parsed};
use crate::shrink::graph::{Graph, is_merge, label};
use rspirv::binary::Assemble;
use rspirv::dr::{Block, Instruction, Module, Operand};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, Op, StorageClass, Word};

pub const GLSL: &str = "GLSL.std.450";

/// The place of an instruction, or the gap before it.
#[derive(Clone, Copy)]
pub struct Site {
    pub function: usize,
    pub block: usize,
    pub position: usize,
}

/// Code for one site.
#[derive(Default)]
pub struct Draft {
    /// It may have labels. The rest of the site's block then follows the last.
    pub code: Vec<Instruction>,
    pub locals: Vec<Instruction>,
    /// The data that the code can use, latest first.
    pub scope: Vec<Word>,
}

pub struct Editor {
    pub module: Module,
    pub dice: Dice,
    pub draft: Draft,
    /// The types that only a buffer or an interface may hold.
    pub laid_out: FxHashSet<Word>,
    globals: FxHashMap<Word, usize>,
    types: FxHashMap<Word, Word>,
    declared: FxHashMap<(Op, Option<Word>, Vec<Operand>), Word>,
    next_id: Word,
}

pub fn ids(ids: &[Word]) -> Vec<Operand> {
    ids.iter().copied().map(Operand::IdRef).collect()
}

/// Where code can go in a block: after its phis and variables, and not after its merge instruction.
pub fn gaps(block: &Block) -> std::ops::RangeInclusive<usize> {
    let code = &block.instructions;
    let first = code.iter().rposition(|inst| matches!(inst.op(), Op::Phi | Op::Variable)).map_or(0, |last| last + 1);
    first..=code.iter().position(is_merge).unwrap_or(code.len().saturating_sub(1))
}

impl Editor {
    pub fn new(seed: &Parsed, dice: Dice) -> Self {
        let module = seed.module().clone();
        let types = module.all_inst_iter().filter_map(|inst| inst.result_id.zip(inst.result_type)).collect();
        let (mut globals, mut declared) = (FxHashMap::default(), FxHashMap::default());
        for (position, inst) in module.types_global_values.iter().enumerate() {
            let Some(id) = inst.result_id else { continue };
            globals.insert(id, position);
            declared.entry((inst.op(), inst.result_type, inst.operands.clone())).or_insert(id);
        }
        let is_layout = |operand: &Operand| {
            use Decoration::{ArrayStride, Block, BufferBlock, Offset};
            matches!(operand, Operand::Decoration(ArrayStride | Block | BufferBlock | Offset))
        };
        let layouts = module.annotations.iter().filter(|inst| inst.operands.iter().any(is_layout));
        let laid_out = layouts.map(|inst| inst.id(0)).collect();
        let next_id = module.header.as_ref().map_or(1, |header| header.bound);
        Self { module, dice, draft: Draft::default(), laid_out, globals, types, declared, next_id }
    }

    pub fn finish(mut self) -> Vec<u32> {
        if let Some(header) = &mut self.module.header {
            header.bound = self.next_id;
        }
        self.module.assemble()
    }

    pub fn minor_version(&self) -> u8 {
        self.module.header.as_ref().map_or(0, |header| header.version().1)
    }

    pub fn fresh_id(&mut self) -> Word {
        self.next_id += 1;
        self.next_id - 1
    }

    /// An id for a value that is defined later.
    pub fn fresh_value(&mut self, ty: Word) -> Word {
        let id = self.fresh_id();
        self.types.insert(id, ty);
        id
    }

    pub fn type_of(&self, id: Word) -> Word {
        self.types.get(&id).copied().unwrap_or(0)
    }

    pub fn global(&self, id: Word) -> Option<&Instruction> {
        self.globals.get(&id).map(|&position| &self.module.types_global_values[position])
    }

    /// The id of a type or constant, which is added unless the module has it.
    pub fn declare(&mut self, op: Op, ty: Option<Word>, operands: Vec<Operand>) -> Word {
        let shape = (op, ty, operands);
        if let Some(&id) = self.declared.get(&shape) {
            return id;
        }
        let id = self.declare_anew(op, ty, shape.2.clone());
        self.declared.insert(shape, id);
        id
    }

    /// For what differs from its like: arrays, structs, variables and specialisation constants.
    pub fn declare_anew(&mut self, op: Op, ty: Option<Word>, operands: Vec<Operand>) -> Word {
        let id = self.fresh_id();
        self.types.extend(ty.map(|ty| (id, ty)));
        self.globals.insert(id, self.module.types_global_values.len());
        self.module.types_global_values.push(Instruction::new(op, ty, Some(id), operands));
        id
    }

    pub fn decorate(&mut self, id: Word, decoration: Decoration, literal: Option<u32>) {
        let mut operands = vec![Operand::IdRef(id), Operand::Decoration(decoration)];
        operands.extend(literal.map(Operand::LiteralBit32));
        self.module.annotations.push(Instruction::new(Op::Decorate, None, None, operands));
    }

    pub fn imported_glsl(&self) -> Option<Word> {
        self.module.ext_inst_imports.iter().find(|import| import.string(0) == GLSL)?.result_id
    }

    pub fn glsl(&mut self) -> Word {
        if let Some(id) = self.imported_glsl() {
            return id;
        }
        let id = self.fresh_id();
        self.module.ext_inst_imports.push(Instruction::new(Op::ExtInstImport, None, Some(id), vec![GLSL.into()]));
        id
    }

    /// A variable of the class `Private` or `Function`.
    pub fn variable(&mut self, class: StorageClass, ty: Word, initialiser: Option<Word>) -> Word {
        let pointer = self.pointer_type(class, ty);
        let mut operands = vec![Operand::StorageClass(class)];
        operands.extend(initialiser.map(Operand::IdRef));
        if class == StorageClass::Function {
            let id = self.fresh_value(pointer);
            self.draft.locals.push(Instruction::new(Op::Variable, Some(pointer), Some(id), operands));
            return id;
        }
        let id = self.declare_anew(Op::Variable, Some(pointer), operands);
        if self.minor_version() >= 4 {
            self.module.entry_points.iter_mut().for_each(|entry| entry.operands.push(Operand::IdRef(id)));
        }
        id
    }

    pub fn define(&mut self, id: Word, op: Op, operands: Vec<Operand>) {
        self.draft.code.push(Instruction::new(op, self.types.get(&id).copied(), Some(id), operands));
    }

    pub fn value_with(&mut self, op: Op, ty: Word, operands: Vec<Operand>) -> Word {
        let id = self.fresh_value(ty);
        self.define(id, op, operands);
        id
    }

    pub fn value(&mut self, op: Op, ty: Word, operands: &[Word]) -> Word {
        self.value_with(op, ty, ids(operands))
    }

    pub fn effect_with(&mut self, op: Op, operands: Vec<Operand>) {
        self.draft.code.push(Instruction::new(op, None, None, operands));
    }

    pub fn effect(&mut self, op: Op, operands: &[Word]) {
        self.effect_with(op, ids(operands));
    }

    pub fn label(&mut self, id: Word) {
        self.define(id, Op::Label, Vec::new());
    }

    pub fn block(&self, site: Site) -> &Block {
        &self.module.functions[site.function].blocks[site.block]
    }

    pub fn block_mut(&mut self, site: Site) -> &mut Block {
        &mut self.module.functions[site.function].blocks[site.block]
    }

    pub fn at(&self, site: Site) -> &Instruction {
        &self.block(site).instructions[site.position]
    }

    pub fn at_mut(&mut self, site: Site) -> &mut Instruction {
        &mut self.block_mut(site).instructions[site.position]
    }

    /// Any one of the instructions that suit.
    pub fn site(&mut self, suits: impl Fn(&Self, Site) -> bool) -> Option<Site> {
        let mut sites = Vec::new();
        for (function, blocks) in self.module.functions.iter().map(|function| &function.blocks).enumerate() {
            for (block, code) in blocks.iter().map(|block| &block.instructions).enumerate() {
                let all = (0..code.len()).map(|position| Site { function, block, position });
                sites.extend(all.filter(|&site| suits(self, site)));
            }
        }
        self.dice.among(sites.iter().copied())
    }

    /// The results that are there whenever `site` is reached, latest first.
    pub fn earlier(&self, site: Site) -> Vec<Word> {
        let function = &self.module.functions[site.function];
        Graph::new(function).earlier(function, site.block, site.position).filter_map(|inst| inst.result_id).collect()
    }

    /// Starts a draft for that site.
    pub fn begin(&mut self, site: Site) {
        let data = self.earlier(site).into_iter().filter(|&id| self.is_data(self.type_of(id)));
        self.draft = Draft { scope: data.take(ratios::VALUES_IN_SCOPE).collect(), ..Draft::default() };
    }

    /// Puts the draft in. This moves the instructions of that function, so its other sites no longer hold.
    pub fn insert(&mut self, site: Site) {
        let Draft { code, locals, .. } = std::mem::take(&mut self.draft);
        let blocks = &mut self.module.functions[site.function].blocks;
        if let Some(last) = code.iter().rfind(|inst| inst.op() == Op::Label).and_then(|inst| inst.result_id) {
            let old = Operand::IdRef(label(&blocks[site.block]));
            let phis = blocks.iter_mut().flat_map(|block| &mut block.instructions).filter(|inst| inst.op() == Op::Phi);
            for parent in phis.flat_map(|phi| &mut phi.operands).filter(|operand| **operand == old) {
                *parent = Operand::IdRef(last);
            }
        }
        let rest = blocks[site.block].instructions.split_off(site.position);
        let mut current = site.block;
        for inst in code.into_iter().chain(rest) {
            if inst.op() == Op::Label {
                current += 1;
                blocks.insert(current, Block { label: Some(inst), instructions: Vec::new() });
            } else {
                blocks[current].instructions.push(inst);
            }
        }
        blocks[0].instructions.splice(0..0, locals);
    }
}

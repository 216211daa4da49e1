//! The blocks of one function.
//!
//! A block is translated once an edge leads to it. So those that the entry does not reach are never read, and every
//! block comes after its dominators. Phis get their arguments at the end, when all edges are known.

use super::error::{Result, ensure, malformed, unsupported};
use super::id_map::{IdMap, IdRange};
use super::module::{Code, has_no_meaning};
use super::reader::{Instruction, literal};
use super::translator::{Meaning, Translator};
use crate::ir::{
    Block, Edge, Flags, Form, Function, LoopHint, Merge, Op, Scalar, Terminator, Type, Value, Values, cfg,
};
use smallvec::SmallVec;
use spirv::{Decoration, LoopControl, Op as Spv, SelectionControl};

/// A SPIR-V block that an edge leads to. It may become several blocks of the IR.
#[derive(Clone, Copy)]
struct Label {
    first_block: Block,
    /// The latest of the edges into it, as a position in [`Graph::edges`].
    latest_edge: Option<u32>,
    /// The offset of the last phi that named it as a parent, and the id that that phi takes from it.
    phi_source: (u32, u32),
}

#[derive(Clone, Copy)]
struct Incoming {
    parent: u32,
    block: Block,
    position: usize,
    /// The one before it into the same label.
    earlier: Option<u32>,
}

pub(super) struct Graph<'a> {
    function: u32,
    /// The label that is being translated.
    current: u32,
    labels: IdMap<Label>,
    pending: SmallVec<[u32; 8]>,
    edges: Vec<Incoming>,
    /// Each with the label that it is in.
    phis: Vec<(u32, Instruction<'a>)>,
    /// Each with the block that heads the construct.
    merges: Vec<(Block, Instruction<'a>)>,
}

impl Graph<'_> {
    pub fn new(range: IdRange) -> Self {
        let (pending, edges, phis, merges) = Default::default();
        Self { function: 0, current: 0, labels: IdMap::new(range), pending, edges, phis, merges }
    }
}

impl<'a> Translator<'a> {
    /// Translates the blocks of a function, starting in the current block.
    pub fn translate_body(&mut self, function: u32, entry: u32) -> Result<()> {
        self.graph.function = function;
        self.graph.labels.clear();
        self.graph.edges.clear();
        self.graph.labels.define(entry, Label { first_block: self.block, latest_edge: None, phi_source: (0, 0) })?;
        self.graph.pending.push(entry);
        while let Some(label) = self.graph.pending.pop() {
            self.translate_block(label)?;
        }
        for (label, phi) in std::mem::take(&mut self.graph.phis) {
            self.pass_phi_arguments(label, &phi).map_err(|error| error.at(phi.offset))?;
        }
        for (header, inst) in self.graph.merges.drain(..) {
            let Some(merge) = inst.operands.first().and_then(|&label| self.graph.labels.get(label)) else { continue };
            self.scope.func.blocks[header].merge = match inst.op {
                Spv::LoopMerge => Merge::Loop { exit: merge.first_block, latch: None },
                _ => Merge::Selection(merge.first_block),
            };
        }
        self.registers.end_function(&mut self.scope.func);
        cfg::sort_blocks(&mut self.scope.func);
        Ok(())
    }

    /// Where a label of the current function is.
    #[inline]
    fn block_code(&self, label: u32) -> Result<Code> {
        let function = self.graph.function;
        let code = self.declarations.code.get(label).filter(|code| code.function == function && label != function);
        code.copied().ok_or_else(|| malformed!("%{label} is not a block of this function"))
    }

    fn label(&mut self, label: u32) -> Result<&mut Label> {
        self.graph.labels.get_mut(label).ok_or_else(|| malformed!("no edge leads to %{label}"))
    }

    fn translate_block(&mut self, label: u32) -> Result<()> {
        (self.graph.current, self.block) = (label, self.label(label)?.first_block);
        let code = self.block_code(label)?;
        // A label and a branch take four words, and make no instruction.
        self.scope.func.blocks[self.block].body.reserve((code.words as usize).saturating_sub(4) / 5);
        let mut inst = Instruction::at(self.words, code.offset as usize)?;
        loop {
            inst = Instruction::at(self.words, inst.end())?;
            if let Some(terminator) = self.step(inst).map_err(|error| error.at(inst.offset))? {
                self.builder().terminate(terminator);
                self.registers.end_block(self.block);
                return Ok(());
            }
        }
    }

    /// Translates one instruction, and gives the terminator if it is one.
    fn step(&mut self, inst: Instruction<'a>) -> Result<Option<Terminator>> {
        let values = self.scope.func.value_count();
        let decorations = self.decorations.of(inst.operands.get(1).copied().unwrap_or(0));
        self.flags = Flags::UNCHECKED;
        self.flags.set(Flags::PRECISE, decorations.has(Decoration::NoContraction));
        self.flags.set(Flags::NON_UNIFORM, decorations.has(Decoration::NonUniform) && !is_store(inst.op));
        let relaxed_from =
            decorations.has(Decoration::RelaxedPrecision).then(|| self.scope.func.blocks[self.block].body.len());
        let terminator = self.terminator(&inst)?;
        if terminator.is_none() {
            self.instruction(inst)?;
        }
        if let Some(start) = relaxed_from {
            self.relax(inst.word(1)?, start);
        }
        self.budget.spend(1 + inst.operands.len() + self.scope.func.value_count() - values)?;
        Ok(terminator)
    }

    /// Marks the result `id` if it has become one instruction, from `start` on in the block. The steps of a longer
    /// translation need all their bits, though the coordinates of a lookup do not depend on its result.
    fn relax(&mut self, id: u32, start: usize) {
        let (Some(Meaning::Leaf(result) | Meaning::Matrix(result)), func) =
            (self.scope.objects.get(id).map(|object| object.meaning), &mut self.scope.func)
        else {
            return;
        };
        let (built, row) = (func.blocks[self.block].body.get(start..).unwrap_or_default(), func.op(result).row());
        let is_own =
            built.last() == Some(&result) && (built.len() == 1 || matches!(row.form, Form::Image(_) | Form::Access(_)));
        if is_own && row.flags.contains(Flags::RELAXED) {
            func.inst_mut(result).flags |= Flags::RELAXED;
        }
    }

    fn instruction(&mut self, inst: Instruction<'a>) -> Result<()> {
        match inst.op {
            Spv::Load => self.load_instruction(&inst),
            Spv::Store => self.store_instruction(&inst),
            Spv::AccessChain | Spv::InBoundsAccessChain => self.access_chain(&inst),
            Spv::PtrAccessChain | Spv::InBoundsPtrAccessChain => self.pointer_access_chain(&inst),
            Spv::Variable => self.local_variable(&inst),
            Spv::CopyMemory => self.copy_memory(&inst),
            Spv::ArrayLength => self.array_length(&inst),
            Spv::Undef => self.define_zero(&inst),
            Spv::CopyObject | Spv::ExpectKHR => self.copy_object(&inst),
            Spv::CopyLogical => self.copy_logical(&inst),
            Spv::ExtInst | Spv::ExtInstWithForwardRefsKHR => self.extended(&inst),
            Spv::FunctionCall => self.call(&inst),
            Spv::Phi => self.phi(inst),
            Spv::SelectionMerge | Spv::LoopMerge => self.note_merge(inst),
            Spv::ControlBarrier | Spv::MemoryBarrier => self.barrier(&inst),
            Spv::EmitVertex | Spv::EmitStreamVertex => self.stream_operation(Op::EmitVertex, &inst),
            Spv::EndPrimitive | Spv::EndStreamPrimitive => self.stream_operation(Op::EndPrimitive, &inst),
            Spv::DemoteToHelperInvocation => self.effect(Op::Demote, 0),
            Spv::BeginInvocationInterlockEXT => self.effect(Op::InterlockBegin, 0),
            Spv::EndInvocationInterlockEXT => self.effect(Op::InterlockEnd, 0),
            Spv::IsHelperInvocationEXT => {
                let value = self.builder().op(Op::IsHelper, &[]);
                self.finish(&inst, &[value])
            }
            Spv::Label | Spv::FunctionEnd => Err(malformed!("a block has no terminator")),
            op if has_no_meaning(op) => Ok(()),
            op if super::atomic::is_atomic(op) => self.atomic(&inst),
            op if super::image::is_image_instruction(op) => self.image_instruction(&inst),
            op if super::subgroup::is_subgroup_instruction(op) => self.subgroup_instruction(&inst),
            _ => self.compute(&inst),
        }
    }

    fn effect(&mut self, op: Op, imm: u64) -> Result<()> {
        let stage = self.program.stage;
        ensure!(op.row().stages.has(stage), "the {stage} stage has no {op}");
        self.builder().push(op, Type::VOID, imm, &[]);
        Ok(())
    }

    fn stream_operation(&mut self, op: Op, inst: &Instruction) -> Result<()> {
        let stream = inst.operands.first().map_or(Ok(0), |&id| self.constant_word(id, "a stream"))?;
        ensure!(stream < 4, "there is no stream {stream}");
        self.effect(op, stream.into())
    }

    fn note_merge(&mut self, inst: Instruction<'a>) -> Result<()> {
        self.block_code(inst.word(0)?)?;
        let header = if inst.op == Spv::LoopMerge { self.label(self.graph.current)?.first_block } else { self.block };
        let data = &mut self.scope.func.blocks[header];
        if inst.op == Spv::LoopMerge {
            data.loop_hints = loop_hints(inst.word(2)?, inst.rest(3))?;
        } else {
            data.flatten = flatten(inst.word(1)?)?;
        }
        self.graph.merges.push((header, inst));
        Ok(())
    }

    fn phi(&mut self, inst: Instruction<'a>) -> Result<()> {
        let label = self.graph.current;
        let &mut Label { first_block, latest_edge, .. } = self.label(label)?;
        ensure!(latest_edge.is_some(), "a function starts with a phi");
        let types = self.leaf_types(self.types.get(inst.word(0)?)?)?;
        let params: Values = types.into_iter().map(|ty| self.scope.func.add_param(first_block, ty)).collect();
        self.graph.phis.push((label, inst));
        self.finish(&inst, &params)
    }

    fn pass_phi_arguments(&mut self, label: u32, phi: &Instruction) -> Result<()> {
        let ty = self.types.get(phi.word(0)?)?;
        for &[id, parent] in phi.rest(2).as_chunks().0 {
            if let Some(parent) = self.graph.labels.get_mut(parent) {
                parent.phi_source = (phi.offset as u32, id);
            }
        }
        let mut next = self.label(label)?.latest_edge;
        while let Some(edge) = next.map(|position| self.graph.edges[position as usize]) {
            let (named_by, id) = self.label(edge.parent)?.phi_source;
            ensure!(named_by as usize == phi.offset, "the phi has no value for its parent %{}", edge.parent);
            // It may take instructions to make the leaves.
            self.block = edge.block;
            let leaves = self.leaves_of_type(id, ty)?;
            self.budget.spend(1 + leaves.len())?;
            self.scope.func.blocks[edge.block].terminator.edges_mut()[edge.position].args.extend(leaves);
            next = edge.earlier;
        }
        Ok(())
    }

    /// The edge that will be at `position` in the current block's terminator.
    fn edge(&mut self, target: u32, position: usize) -> Result<Edge> {
        self.block_code(target)?;
        let Graph { labels, pending, edges, current, .. } = &mut self.graph;
        let label = labels.entry(target, || {
            pending.push(target);
            Label { first_block: self.scope.func.add_block(), latest_edge: None, phi_source: (0, 0) }
        })?;
        ensure!(label.first_block != Function::ENTRY, "a branch leads to the function's first block");
        let earlier = label.latest_edge.replace(edges.len() as u32);
        edges.push(Incoming { parent: *current, block: self.block, position, earlier });
        Ok(label.first_block.into())
    }

    fn terminator(&mut self, inst: &Instruction) -> Result<Option<Terminator>> {
        Ok(Some(match inst.op {
            Spv::Branch => Terminator::Jump(self.edge(inst.word(0)?, 0)?),
            Spv::BranchConditional => {
                let [condition, if_true, if_false] = inst.words()?;
                let condition = self.value_of_type(condition, Type::BOOL)?;
                Terminator::Branch { condition, edges: [self.edge(if_true, 0)?, self.edge(if_false, 1)?] }
            }
            Spv::Switch => self.switch(inst)?,
            Spv::Return => Terminator::Return(self.return_value(None)?),
            Spv::ReturnValue => Terminator::Return(self.return_value(Some(inst.word(0)?))?),
            Spv::Kill => Terminator::Discard,
            Spv::TerminateInvocation => Terminator::Terminate,
            Spv::Unreachable => Terminator::Unreachable,
            _ => return Ok(None),
        }))
    }

    fn switch(&mut self, inst: &Instruction) -> Result<Terminator> {
        let [id, default] = inst.words()?;
        let (source, mut selector) = (self.value(id)?, self.index(id)?);
        let scalar = self.ty(source).scalar();
        let targets = inst.rest(2).chunks_exact(if scalar == Scalar::I64 { 3 } else { 2 });
        ensure!(targets.remainder().is_empty(), "a case has no target");
        let (mut literals, mut edges) = (Vec::new(), vec![self.edge(default, 0)?]);
        for (&target, words) in targets.filter_map(<[u32]>::split_last) {
            literals.push(literal(words) & scalar.mask());
            edges.push(self.edge(target, edges.len())?);
        }
        if scalar == Scalar::I64 {
            selector = self.position_among(source, &literals);
            literals = (0..literals.len() as u64).collect();
        }
        Ok(Terminator::Switch { selector, cases: literals.into_iter().map(|case| case as u32).collect(), edges })
    }

    /// Which of the literals equals `value`, or all ones.
    fn position_among(&mut self, value: Value, literals: &[u64]) -> Value {
        let mut b = self.builder();
        let none = b.word(u32::MAX);
        literals.iter().zip(0..).fold(none, |found, (&literal, position)| {
            let (is_equal, position) = (b.op_const(Op::IEq, value, literal), b.word(position));
            b.select(is_equal, position, found)
        })
    }
}

/// Whether an instruction uses a descriptor but has no result id.
fn is_store(op: Spv) -> bool {
    matches!(op, Spv::Store | Spv::CopyMemory | Spv::ImageWrite | Spv::AtomicStore)
}

fn loop_hints(mask: u32, counts: &[u32]) -> Result<Vec<(LoopHint, u32)>> {
    if mask >> LoopHint::ALL.len() != 0 {
        return Err(unsupported!(
            "loop control {:?}",
            LoopControl::from_bits_retain(mask >> LoopHint::ALL.len() << LoopHint::ALL.len())
        ));
    }
    let mut counts = counts.iter().copied();
    let with_count = |&hint: &LoopHint| match hint.has_count() {
        true => counts.next().map(|count| (hint, count)).ok_or_else(|| malformed!("a loop control lacks its count")),
        false => Ok((hint, 0)),
    };
    LoopHint::ALL.iter().filter(|&&hint| mask >> hint as u32 & 1 != 0).map(with_count).collect()
}

fn flatten(mask: u32) -> Result<Option<bool>> {
    match SelectionControl::from_bits_retain(mask) {
        SelectionControl::NONE => Ok(None),
        SelectionControl::FLATTEN => Ok(Some(true)),
        SelectionControl::DONT_FLATTEN => Ok(Some(false)),
        other => Err(unsupported!("selection control {other:?}")),
    }
}

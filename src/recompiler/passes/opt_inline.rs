//! Inlines every call, which leaves only the entry point.
//!
//! The entry point is written anew, in one walk that steps into each callee. A callee goes on in the block of its call,
//! and the caller in the block of its return, so straight code stays one block.

use super::rewrite::sort_blocks;
use super::{Rewrite, Rewrites};
use crate::Error;
use crate::ir::{Arena, Block, Edge, Func, Function, Handle, Merge, Op, Program, Terminator, Type, Value, Values};

/// Each level of calls can double the size, so a small module could otherwise fill memory.
const MAX_INSTRUCTIONS: usize = 2_000_000;
const NOT_COPIED: Value = Value(u32::MAX);

pub fn opt_inline(program: &mut Program) -> Result<Rewrites, Error> {
    if program.functions.len() == 1 {
        return Ok(Rewrites::default());
    }
    let size = inlined_size(program);
    if size.instructions > MAX_INSTRUCTIONS {
        return Err(Error::TooLarge { what: "instructions once its calls are inlined", limit: MAX_INSTRUCTIONS });
    }
    let mut main = Inliner::new(&program.functions, size).run();
    main.name = program.main().name.clone();
    sort_blocks(&mut main);
    program.functions = std::iter::once(main).collect();
    Ok(Rewrite::InlineCalls.when(true))
}

#[derive(Clone, Copy, Default)]
struct Size {
    instructions: usize,
    blocks: usize,
}

impl Size {
    fn with_call_of(self, callee: Self) -> Self {
        let instructions = self.instructions.saturating_add(callee.instructions);
        Self { instructions, blocks: self.blocks.saturating_add(callee.blocks - 1) }
    }
}

fn inlined_size(program: &Program) -> Size {
    let mut sizes: Arena<Func, Option<Size>> = Arena::filled(program.functions.len(), None);
    let (mut stack, mut callees) = (vec![Program::MAIN], Vec::new());
    while let Some(&top) = stack.last() {
        let func = &program.functions[top];
        if sizes[top].is_none() {
            callees.clear();
            func.instructions()
                .for_each(|it| callees.extend((func.op(it) == Op::Call).then(|| func.inst(it).callee())));
            let depth = stack.len();
            stack.extend(callees.iter().filter(|&&callee| sizes[callee].is_none()));
            if stack.len() > depth {
                continue;
            }
            let params: usize = func.blocks.items().iter().map(|block| block.params.len()).sum();
            let own = Size { instructions: func.instruction_count() + params, blocks: func.blocks.len() };
            sizes[top] = Some(callees.iter().filter_map(|&callee| sizes[callee]).fold(own, Size::with_call_of));
        }
        stack.pop();
    }
    sizes[Program::MAIN].unwrap_or_default()
}

/// A function that is being copied.
struct Frame {
    func: Func,
    block: Block,
    /// The position in the block's body of the next instruction.
    next: usize,
    /// Where its entries in [`Inliner::pieces`] start.
    first_piece: usize,
    /// The block whose merge point is after the call, if returns must meet there.
    gate: Option<Block>,
}

/// Calls split a block. Edges lead to the first of its pieces, and leave the last.
#[derive(Clone, Copy)]
struct Pieces {
    first: Block,
    last: Block,
}

struct Inliner<'a> {
    functions: &'a Arena<Func, Function>,
    main: Function,
    current: Block,
    /// The latest copy of each value, by function. No function calls itself, so one table each is enough.
    copies: Vec<Value>,
    first_copy: Arena<Func, usize>,
    pieces: Vec<Pieces>,
}

impl<'a> Inliner<'a> {
    fn new(functions: &'a Arena<Func, Function>, size: Size) -> Self {
        let mut values = 0;
        let mut first_copy = Arena::with_capacity(functions.len());
        for func in functions.items() {
            first_copy.push(values);
            values += func.value_count();
        }
        // The passes go on to add values.
        let mut main = Function::with_capacity(Type::VOID, size.instructions + size.instructions / 2);
        main.blocks.reserve(size.blocks + size.blocks / 2);
        let (copies, pieces) = (vec![NOT_COPIED; values], Vec::new());
        Self { functions, main, current: Function::ENTRY, copies, first_copy, pieces }
    }

    fn run(mut self) -> Function {
        let mut frames = vec![self.enter(Program::MAIN, None)];
        while let Some(frame) = frames.last_mut() {
            let func = &self.functions[frame.func];
            if let Some(call) = self.copy_up_to_call(frame) {
                let callee = self.enter_call(frame.func, call);
                frames.push(callee);
                continue;
            }
            self.end_block(frame);
            if frame.block.index() + 1 < func.blocks.len() {
                (frame.block, frame.next) = (Block(frame.block.0 + 1), 0);
                self.start_block(frame);
                continue;
            }
            let finished = frames.pop().expect("it was the last");
            self.link_blocks(&finished);
            if let Some(caller) = frames.last() {
                let call = self.functions[caller.func].blocks[caller.block].body[caller.next - 1];
                let result = self.go_on_after(&finished);
                self.copies[self.first_copy[caller.func] + call.index()] = result.unwrap_or(NOT_COPIED);
            }
            self.pieces.truncate(finished.first_piece);
        }
        self.main
    }

    #[inline(always)]
    fn copy_of(&mut self, func: Func, value: Value) -> Value {
        match self.copies[self.first_copy[func] + value.index()] {
            NOT_COPIED => self.copy_constant(func, value),
            copy => copy,
        }
    }

    fn copy_constant(&mut self, func: Func, value: Value) -> Value {
        let source = &self.functions[func];
        let bits = source.lane_bits(value).expect("a definition comes before its uses");
        let copy = self.main.constant_of_lanes(source.ty(value), &bits);
        self.copies[self.first_copy[func] + value.index()] = copy;
        copy
    }

    /// Gives the call that it has stopped after, or `None` at the end of the block.
    fn copy_up_to_call(&mut self, frame: &mut Frame) -> Option<Value> {
        let func = &self.functions[frame.func];
        let rest = &func.blocks[frame.block].body[frame.next..];
        let count = rest.iter().position(|&value| func.op(value) == Op::Call).unwrap_or(rest.len());
        let mut body = std::mem::take(&mut self.main.blocks[self.current].body);
        body.reserve(count);
        for &value in &rest[..count] {
            let inst = func.inst(value);
            let mut copy = |arg| self.copy_of(frame.func, arg);
            let args: &[Value] = match *func.args_of(inst) {
                [x] => &[copy(x)],
                [x, y] => &[copy(x), copy(y)],
                [x, y, z] => &[copy(x), copy(y), copy(z)],
                [x, y, z, w] => &[copy(x), copy(y), copy(z), copy(w)],
                ref args => &args.iter().map(|&arg| copy(arg)).collect::<Values>(),
            };
            let copy = self.main.create(inst.op, inst.ty, inst.flags, inst.imm, args);
            self.copies[self.first_copy[frame.func] + value.index()] = copy;
            body.push(copy);
        }
        self.main.blocks[self.current].body = body;
        frame.next += count + 1;
        rest.get(count).copied()
    }

    fn enter_call(&mut self, caller: Func, call: Value) -> Frame {
        let source = &self.functions[caller];
        let func = source.inst(call).callee();
        let callee = &self.functions[func];
        for (&param, &arg) in callee.blocks[Function::ENTRY].params.iter().zip(source.args(call)) {
            self.copies[self.first_copy[func] + param.index()] = self.copy_of(caller, arg);
        }
        // Invocations that return at different places meet again after the call.
        let gate = (!returns_only_at_its_end(callee)).then(|| self.jump_to_new_block());
        // A block has only one merge point.
        let (own, wanted) = (self.main.blocks[self.current].merge, callee.blocks[Function::ENTRY].merge);
        let has_branches = callee.blocks.len() > 1;
        if gate.is_some() || matches!(wanted, Merge::Loop { .. }) || has_branches && own != Merge::None {
            self.jump_to_new_block();
        }
        self.enter(func, gate)
    }

    fn enter(&mut self, func: Func, gate: Option<Block>) -> Frame {
        let frame = Frame { func, block: Function::ENTRY, next: 0, first_piece: self.pieces.len(), gate };
        self.note_first_piece(&frame);
        frame
    }

    fn jump_to_new_block(&mut self) -> Block {
        let block = self.main.add_block();
        self.main.blocks[self.current].terminator = Terminator::Jump(block.into());
        self.current = block;
        block
    }

    fn start_block(&mut self, frame: &Frame) {
        let func = &self.functions[frame.func];
        self.current = self.main.add_block();
        for &param in &func.blocks[frame.block].params {
            self.copies[self.first_copy[frame.func] + param.index()] =
                self.main.add_param(self.current, func.ty(param));
        }
        self.note_first_piece(frame);
    }

    fn note_first_piece(&mut self, frame: &Frame) {
        let (source, copy) = (&self.functions[frame.func].blocks[frame.block], &mut self.main.blocks[self.current]);
        if matches!(source.merge, Merge::Loop { .. }) {
            copy.merge = source.merge;
        }
        if !source.loop_hints.is_empty() && frame.block != Function::ENTRY {
            copy.loop_hints.clone_from(&source.loop_hints);
        }
        self.pieces.push(Pieces { first: self.current, last: self.current });
    }

    /// Its edges name the function's own blocks, until `link_blocks`.
    fn end_block(&mut self, frame: &Frame) {
        let source = &self.functions[frame.func].blocks[frame.block];
        let mut terminator = source.terminator.clone();
        terminator.map_uses(|value| self.copy_of(frame.func, value));
        let copy = &mut self.main.blocks[self.current];
        (copy.terminator, copy.flatten) = (terminator, source.flatten);
        self.pieces[frame.first_piece + frame.block.index()].last = self.current;
    }

    fn link_blocks(&mut self, frame: &Frame) {
        let pieces = &self.pieces[frame.first_piece..];
        let copy_of = |block: Block| pieces[block.index()].first;
        for (source, &Pieces { first, last }) in self.functions[frame.func].blocks.items().iter().zip(pieces) {
            self.main.blocks[last]
                .terminator
                .edges_mut()
                .iter_mut()
                .for_each(|edge| edge.target = copy_of(edge.target));
            match source.merge {
                Merge::Selection(merge) if pieces.len() > 1 => {
                    self.main.blocks[last].merge = Merge::Selection(copy_of(merge));
                }
                Merge::Loop { exit, .. } => {
                    self.main.blocks[first].merge = Merge::Loop { exit: copy_of(exit), latch: None };
                }
                Merge::None | Merge::Selection(_) => {}
            }
        }
    }

    /// Chooses the block in which the caller goes on, and gives the result of the call.
    fn go_on_after(&mut self, callee: &Frame) -> Option<Value> {
        let func = &self.functions[callee.func];
        let is_plain = callee.gate.is_none() && func.blocks[callee.block].merge == Merge::None;
        if is_plain && let Terminator::Return(result) = self.main.blocks[self.current].terminator {
            return result;
        }
        self.current = self.main.add_block();
        for &Pieces { last, .. } in &self.pieces[callee.first_piece..] {
            let terminator = &mut self.main.blocks[last].terminator;
            if let Terminator::Return(result) = *terminator {
                *terminator = Terminator::Jump(Edge::new(self.current, result.as_slice()));
            }
        }
        if let Some(gate) = callee.gate {
            self.main.blocks[gate].merge = Merge::Selection(self.current);
        }
        (func.result != Type::VOID).then(|| self.main.add_param(self.current, func.result))
    }
}

/// Whether its one return comes after all its constructs, and is in none.
fn returns_only_at_its_end(func: &Function) -> bool {
    let mut last = Function::ENTRY;
    loop {
        let data = &func.blocks[last];
        let jump = if let Terminator::Jump(edge) = &data.terminator { Some(edge.target) } else { None };
        match data.merge.block().or(jump).filter(|&next| next > last) {
            Some(next) => last = next,
            None => break,
        }
    }
    func.blocks.iter().all(|(block, data)| block == last || !matches!(data.terminator, Terminator::Return(_)))
}

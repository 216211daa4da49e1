//! A program with its composed operations replaced by their definitions.
//!
//! Traces and coverage speak of the source, so each of its values keeps its number and each of its blocks can be found.

use shadewright_recompiler::ir::{Arena, Block, Flags, Func, Function, Inst, Op, Program, Traits, Type, Value};
use std::borrow::Cow;

/// Stands where a composed operation stood, with that operation as its immediate. It takes the result of the
/// definition, and then the operands. No body has a parameter otherwise.
pub(super) const STAND_IN: Op = Op::Param;

/// The operation that a [`STAND_IN`] stands for.
pub(super) fn stood_for(stand_in: &Inst) -> Op {
    Op::ALL[stand_in.imm as usize]
}

pub(super) struct Expanded<'a> {
    pub source: &'a Program,
    pub program: Cow<'a, Program>,
    /// Where each of the source's blocks starts. Empty if they are where they were.
    starts: Arena<Func, Arena<Block, Option<Block>>>,
}

impl<'a> Expanded<'a> {
    pub fn new(source: &'a Program) -> Self {
        let is_defined_by_others = |op: Op| op.is(Traits::COMPOSED) || op == Op::Position;
        let has_any = |func: &Function| func.instructions().any(|value| is_defined_by_others(func.op(value)));
        if !source.functions.items().iter().any(has_any) {
            return Self { source, program: Cow::Borrowed(source), starts: Arena::default() };
        }
        let mut program = source.clone();
        let markers: Vec<_> = program.functions.items_mut().iter_mut().map(mark).collect();
        program.expand_composed();
        let functions = program.functions.items_mut().iter_mut().zip(markers);
        let starts = functions.map(|(func, markers)| take_markers(func, &markers)).collect();
        Self { source, program: Cow::Owned(program), starts }
    }

    /// `None` for a block that no path leads to.
    pub fn start_of(&self, func: Func, block: Block) -> Option<Block> {
        self.starts.get(func).map_or(Some(block), |starts| starts[block])
    }
}

/// Adds the stand-ins, and starts each block with a marker. Gives the markers by block, which is in rising order.
fn mark(func: &mut Function) -> Vec<Value> {
    let mut markers = Vec::with_capacity(func.blocks.len());
    for block in func.blocks.handles() {
        let marker = func.create(STAND_IN, Type::VOID, Flags::empty(), 0, &[]);
        let mut body = vec![marker];
        for value in std::mem::take(&mut func.blocks[block].body) {
            let (inst, args) = (*func.inst(value), func.args(value).to_vec());
            if inst.op.is(Traits::COMPOSED) && !inst.ty.is_matrix() {
                let definition = func.create(inst.op, inst.ty, inst.flags, inst.imm, &args);
                let operands =
                    args.into_iter().filter(|&arg| !func.ty(arg).is_matrix() && func.op(arg) != Op::Position);
                let operands: Vec<_> = std::iter::once(definition).chain(operands).collect();
                let stand_in = func.create(STAND_IN, inst.ty, inst.flags, inst.op as u64, &operands);
                *func.inst_mut(value) = *func.inst(stand_in);
                body.push(definition);
            }
            body.push(value);
        }
        func.blocks[block].body = body;
        markers.push(marker);
    }
    markers
}

fn take_markers(func: &mut Function, markers: &[Value]) -> Arena<Block, Option<Block>> {
    let mut starts = vec![None; markers.len()];
    for block in func.blocks.handles() {
        let body = &mut func.blocks[block].body;
        if let Some(original) = body.first().and_then(|first| markers.binary_search(first).ok()) {
            starts[original] = Some(block);
            body.remove(0);
        }
    }
    starts.into_iter().collect()
}

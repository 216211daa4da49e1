//! Signatures, blocks, edges and dominance.

use super::instruction::{Facts, Instruction};
use super::{Located, Site, Verdict, at};
use crate::ir::cfg::{Dominators, Predecessors};
use crate::ir::text::is_identifier;
use crate::ir::{
    Arena, Block, BlockData, Edge, Form, Func, Function, Handle, Merge, Op, Program, Stage, Terminator, Type, Value,
};

fn is_value_type(ty: Type) -> bool {
    (1..=4).contains(&ty.lanes())
}

fn exists(func: &Function, value: Value) -> bool {
    value.index() < func.value_count()
}

pub fn check_signature(program: &Program, handle: Func) -> Verdict {
    let func = &program.functions[handle];
    require!(func.name.as_deref().is_none_or(is_identifier), "a name is a letter or `_`, then those and digits");
    require!(func.result == Type::VOID || is_value_type(func.result), "the result has no valid type");
    let Some(entry) = func.blocks.get(Function::ENTRY) else { return Err("a function needs a block".to_owned()) };
    require!(entry.params.iter().all(|&param| exists(func, param)), "a parameter does not exist");
    require!(
        handle != Program::MAIN || entry.params.is_empty() && func.result == Type::VOID,
        "the entry point takes and returns nothing"
    );
    Ok(())
}

/// A place in a function. Parameters are at position 0 of their block, and the terminator comes last.
#[derive(Clone, Copy)]
struct Point {
    block: Block,
    position: u32,
}

struct Checker<'a> {
    func: &'a Function,
    stage: Stage,
    definitions: Arena<Value, Option<Point>>,
    /// A function of one block needs none.
    dominators: Option<Dominators>,
}

pub fn check(program: &Program, handle: Func, facts: &mut Facts) -> Located {
    let func = &program.functions[handle];
    let definitions = Arena::filled(func.value_count(), None);
    let mut checker = Checker { func, stage: program.stage, definitions, dominators: None };
    for (block, data) in func.blocks.iter() {
        let params = data.params.iter().map(|&param| (0, param));
        for (position, value) in params.chain((1..).zip(data.body.iter().copied())) {
            at(Site::Value(handle, value), checker.define(value, Point { block, position }))?;
        }
        at(Site::Terminator(handle, block), checker.check_targets(data))?;
    }
    checker.dominators = (func.blocks.len() > 1).then(|| Dominators::new(func, &Predecessors::new(func)));

    for (block, data) in func.blocks.iter() {
        for (position, &value) in (1..).zip(&data.body) {
            let (site, args) = (Site::Value(handle, value), func.args(value));
            at(site, args.iter().try_for_each(|&arg| checker.check_use(arg, Point { block, position })))?;
            at(site, Instruction { program, func, inst: func.inst(value), args }.check())?;
            facts.note(program, func.inst(value), site);
        }
        at(Site::Terminator(handle, block), checker.check_terminator(block, &data.terminator))?;
    }
    Ok(())
}

impl Checker<'_> {
    #[inline]
    fn define(&mut self, value: Value, point: Point) -> Verdict {
        require!(exists(self.func, value), "a block lists a value that does not exist");
        require!(self.definitions[value].replace(point).is_none(), "the value is listed twice");
        let inst = self.func.inst(value);
        if point.position == 0 {
            let is_bare = inst.imm == 0 && inst.flags.is_empty() && self.func.args(value).is_empty();
            require!(inst.op == Op::Param && is_bare, "a block's parameters are bare `param`s");
            require!(is_value_type(inst.ty), "the parameter has no valid type");
        } else {
            let is_instruction = !matches!(inst.op.row().form, Form::Constant | Form::Parameter);
            require!(is_instruction, "constants and parameters are not in a block's body");
            require!(inst.ty == Type::VOID || is_value_type(inst.ty), "the result has no valid type");
        }
        Ok(())
    }

    fn check_targets(&self, data: &BlockData) -> Verdict {
        let is_block = |block: Block| block.index() < self.func.blocks.len();
        for edge in data.terminator.edges() {
            require!(is_block(edge.target), "an edge leads to a block that does not exist");
            require!(edge.target != Function::ENTRY, "no edge leads to the entry block");
        }
        let latch = if let Merge::Loop { latch, .. } = data.merge { latch } else { None };
        require!(data.merge.block().into_iter().chain(latch).all(is_block), "a merge point does not exist");
        Ok(())
    }

    /// Most operands are scalar constants, or results from earlier in the same block.
    #[inline]
    fn check_use(&self, value: Value, user: Point) -> Verdict {
        let is_plainly_right = self.definitions.get(value).is_some_and(|definition| {
            let ty = self.func.ty(value);
            match definition {
                Some(Point { block, position }) => {
                    *block == user.block && *position < user.position && ty != Type::VOID
                }
                None => ty.lanes() == 1 && self.func.bits(value).is_some_and(|bits| bits <= ty.scalar().mask()),
            }
        });
        if is_plainly_right { Ok(()) } else { self.check_any_use(value, user) }
    }

    #[inline(never)]
    fn check_any_use(&self, value: Value, user: Point) -> Verdict {
        require!(exists(self.func, value), "an operand does not exist");
        let Some(definition) = self.definitions[value] else { return self.check_constant(value) };
        require!(self.func.ty(value) != Type::VOID, "an operand has no result");
        let dominates = match &self.dominators {
            Some(tree) if !tree.is_reachable(user.block) => true,
            Some(tree) if definition.block != user.block => tree.dominates(definition.block, user.block),
            _ => definition.position < user.position,
        };
        require!(dominates, "an operand's definition does not dominate this use");
        Ok(())
    }

    fn check_constant(&self, value: Value) -> Verdict {
        let func = self.func;
        require!(func.is_constant(value), "an operand is in no block");
        let (ty, lanes) = (func.ty(value), func.args(value));
        let is_scalar = |lane: Value| {
            let fits = |bits| bits <= ty.scalar().mask();
            exists(func, lane) && func.ty(lane) == ty.element() && func.bits(lane).is_some_and(fits)
        };
        let is_vector =
            || is_value_type(ty) && lanes.len() == ty.lanes() as usize && lanes.iter().copied().all(is_scalar);
        require!(if ty.is_vector() { is_vector() } else { is_scalar(value) }, "a constant does not fit its type");
        Ok(())
    }

    fn check_terminator(&self, block: Block, terminator: &Terminator) -> Verdict {
        terminator.uses().try_for_each(|value| self.check_use(value, Point { block, position: u32::MAX }))?;
        let ty = terminator.operand().map_or(Type::VOID, |operand| self.func.ty(operand));
        match terminator {
            Terminator::Unreachable | Terminator::Jump(_) => {}
            Terminator::Return(_) => {
                require!(ty == self.func.result, "the function returns {}, not {ty}", self.func.result);
            }
            Terminator::Discard => require!(self.stage == Stage::Fragment, "only a fragment shader discards"),
            Terminator::Branch { .. } => require!(ty == Type::BOOL, "a condition is a bool, not {ty}"),
            Terminator::Switch { cases, edges, .. } => {
                require!(ty == Type::I32, "a selector is an i32, not {ty}");
                require!(edges.len() == cases.len() + 1, "a switch has a default edge and one for each case");
                let mut seen = rustc_hash::FxHashSet::default();
                require!(cases.iter().all(|&case| seen.insert(case)), "the cases of a switch differ");
            }
        }
        terminator.edges().iter().try_for_each(|edge| self.check_edge(edge))
    }

    fn check_edge(&self, edge: &Edge) -> Verdict {
        let params = &self.func.blocks[edge.target].params;
        require!(edge.args.len() == params.len(), "an edge gives one value for each parameter of its target");
        for (&arg, &param) in edge.args.iter().zip(params) {
            let (given, expected) = (self.func.ty(arg), self.func.ty(param));
            require!(given == expected, "an edge gives {given} for a parameter of {expected}");
        }
        Ok(())
    }
}

//! Signatures, blocks, edges and dominance.

use super::instruction::{Facts, Instruction};
use super::{Checked, Located, Site, at};
use crate::ir::cfg::{Dominators, Predecessors};
use crate::ir::text::is_identifier;
use crate::ir::{
    Arena, Block, BlockData, Edge, Flags, Form, Func, Function, Handle, Inst, LoopHint, Merge, Op, Program, Stage,
    Terminator, Type, Value,
};

fn is_value_type(ty: Type) -> bool {
    (1..=4).contains(&ty.lanes()) && !ty.is_matrix()
}

pub fn is_matrix_type(ty: Type) -> bool {
    ty.is_matrix() && (2..=4).contains(&ty.lanes()) && ty.scalar().is_float()
}

/// Whether only some instructions can take the result.
#[inline(always)]
fn is_restricted(inst: &Inst) -> bool {
    inst.ty.is_matrix() || inst.op == Op::Position
}

/// The uses of matrices and positions.
fn check_restricted_uses(program: &Program, handle: Func) -> Located {
    let func = &program.functions[handle];
    for (block, data) in func.blocks.iter() {
        for &value in &data.body {
            let inst = func.inst(value);
            let takes_position = match inst.op.row().form {
                Form::Access(_) => {
                    inst.flags.contains(Flags::UNCHECKED)
                        && program.variables[inst.access().var].kind.is_byte_addressed()
                }
                form => matches!(form, Form::Position),
            };
            let is_allowed = |(nth, &arg): (usize, &Value)| match func.inst(arg) {
                operand if operand.ty.is_matrix() => matches!(inst.op.row().form, Form::Matrix),
                operand => operand.op != Op::Position || nth == 0 && takes_position,
            };
            if !func.args_of(inst).iter().enumerate().all(is_allowed) {
                return Err((Site::Value(handle, value), broken!("the operand cannot be a matrix or a position")));
            }
        }
        if data.terminator.uses().any(|value| is_restricted(func.inst(value))) {
            return Err((Site::Terminator(handle, block), broken!("the operand cannot be a matrix or a position")));
        }
    }
    Ok(())
}

fn exists(func: &Function, value: Value) -> bool {
    value.index() < func.value_count()
}

pub fn check_signature(program: &Program, handle: Func) -> Checked {
    let func = &program.functions[handle];
    require!(func.name.as_deref().is_none_or(is_identifier), "a name is a letter or `_`, then those and digits");
    require!(func.result == Type::VOID || is_value_type(func.result), "the result has no valid type");
    let Some(entry) = func.blocks.get(Function::ENTRY) else { return Err(broken!("a function needs a block")) };
    require!(entry.params.iter().all(|&param| exists(func, param)), "a parameter does not exist");
    require!(
        handle != Program::MAIN || entry.params.is_empty() && func.result == Type::VOID,
        "the entry point takes and returns nothing"
    );
    Ok(())
}

/// Where a value is listed. Ranks count through the function, in the order of its blocks.
#[derive(Clone, Copy)]
struct Definition {
    block: Block,
    rank: u32,
}

/// The rank of a constant once it has been checked, so that it counts as a part of the entry block.
const CONSTANT: u32 = 0;
const FIRST_RANK: u32 = 1;
const WITHOUT_RESULT: u32 = u32::MAX - 1;
const UNLISTED: u32 = u32::MAX;

/// An instruction or terminator that uses values.
#[derive(Clone, Copy)]
struct User {
    block: Block,
    /// The ranks before it in its block.
    block_start: u32,
    rank: u32,
    /// The ranks below this are those of the entry block that come before it.
    entry_end: u32,
}

struct Checker<'a> {
    func: &'a Function,
    stage: Stage,
    definitions: Arena<Value, Definition>,
    /// Made when an operand first comes from a block other than its own and the entry.
    dominators: Option<Dominators>,
    has_restricted_values: bool,
}

pub fn check(program: &Program, handle: Func, facts: &mut Facts) -> Located {
    let func = &program.functions[handle];
    let definitions = Arena::filled(func.value_count(), Definition { block: Block(u32::MAX), rank: UNLISTED });
    let mut checker =
        Checker { func, stage: program.stage, definitions, dominators: None, has_restricted_values: false };
    let mut rank = FIRST_RANK;
    for (block, data) in func.blocks.iter() {
        for &param in &data.params {
            at(Site::Value(handle, param), checker.define_param(param, Definition { block, rank }))?;
            rank += 1;
        }
        for &value in &data.body {
            at(Site::Value(handle, value), checker.define_instruction(value, Definition { block, rank }))?;
            rank += 1;
        }
        at(Site::Terminator(handle, block), checker.check_targets(data))?;
    }

    let mut user = User { block: Function::ENTRY, block_start: CONSTANT, rank: FIRST_RANK, entry_end: FIRST_RANK };
    for (block, data) in func.blocks.iter() {
        user.block = block;
        user.rank += data.params.len() as u32;
        for &value in &data.body {
            let (site, inst) = (Site::Value(handle, value), func.inst(value));
            let args = func.args_of(inst);
            for &arg in args {
                at(site, checker.check_use(arg, &user))?;
            }
            at(site, Instruction { program, func, inst, args }.check())?;
            facts.note(program, inst, site);
            user.rank += 1;
        }
        at(Site::Terminator(handle, block), checker.check_terminator(&user, &data.terminator))?;
        user.block_start = user.rank;
        if block == Function::ENTRY {
            user.entry_end = user.rank;
        }
    }
    if checker.has_restricted_values { check_restricted_uses(program, handle) } else { Ok(()) }
}

impl<'a> Checker<'a> {
    #[inline(always)]
    fn define(&mut self, value: Value, mut definition: Definition) -> Checked<&'a Inst> {
        require!(exists(self.func, value), "a block lists a value that does not exist");
        let inst = self.func.inst(value);
        if inst.ty == Type::VOID {
            definition.rank = WITHOUT_RESULT;
        }
        let earlier = std::mem::replace(&mut self.definitions[value], definition);
        require!(earlier.rank == UNLISTED, "the value is listed twice");
        Ok(inst)
    }

    fn define_param(&mut self, value: Value, definition: Definition) -> Checked {
        let inst = self.define(value, definition)?;
        let is_bare = inst.imm == 0 && inst.flags.is_empty() && self.func.args(value).is_empty();
        require!(inst.op == Op::Param && is_bare, "a block's parameters are bare `param`s");
        require!(is_value_type(inst.ty), "the parameter has no valid type");
        Ok(())
    }

    #[inline(always)]
    fn define_instruction(&mut self, value: Value, definition: Definition) -> Checked {
        let inst = self.define(value, definition)?;
        require!(!matches!(inst.op, Op::Const | Op::Param), "constants and parameters are not in a block's body");
        if is_restricted(inst) {
            self.has_restricted_values = true;
            let gives_matrix = matches!(inst.op.row().form, Form::Matrix) || inst.op == Op::LoadMatrix;
            require!(!inst.ty.is_matrix() || gives_matrix && is_matrix_type(inst.ty), "the result has no valid type");
            return Ok(());
        }
        require!(inst.ty == Type::VOID || is_value_type(inst.ty), "the result has no valid type");
        Ok(())
    }

    fn check_targets(&self, data: &BlockData) -> Checked {
        let is_block = |block: Block| block.index() < self.func.blocks.len();
        for edge in data.terminator.edges() {
            require!(is_block(edge.target), "an edge leads to a block that does not exist");
            require!(edge.target != Function::ENTRY, "no edge leads to the entry block");
        }
        let latch = if let Merge::Loop { latch, .. } = data.merge { latch } else { None };
        require!(data.merge.block().into_iter().chain(latch).all(is_block), "a merge point does not exist");
        if data.loop_hints.is_empty() {
            return Ok(());
        }
        let is_in_order = data.loop_hints.is_sorted_by(|a, b| a.0 < b.0);
        let counts_fit = data.loop_hints.iter().all(|&(hint, count)| hint.has_count() || count == 0);
        let has = |wanted| data.loop_hints.iter().any(|&(hint, _)| hint == wanted);
        let unrolls = has(LoopHint::Unroll) || has(LoopHint::PeelCount) || has(LoopHint::PartialCount);
        let is_impossible =
            unrolls && has(LoopHint::DontUnroll) || data.loop_hints.contains(&(LoopHint::IterationMultiple, 0));
        require!(!is_impossible, "the hints of a loop cannot all hold");
        require!(is_in_order && counts_fit, "the hints of a loop are in order, with counts only where they belong");
        Ok(())
    }

    /// Most operands are constants, or results from earlier in the same block or from the entry.
    #[inline(always)]
    fn check_use(&mut self, value: Value, user: &User) -> Checked {
        match self.definitions.get(value).map(|definition| definition.rank) {
            Some(rank) if (user.block_start..user.rank).contains(&rank) || rank < user.entry_end => Ok(()),
            _ => self.check_any_use(value, user.block),
        }
    }

    #[inline(never)]
    fn check_any_use(&mut self, value: Value, user: Block) -> Checked {
        require!(exists(self.func, value), "an operand does not exist");
        let Definition { block, rank } = self.definitions[value];
        if rank == UNLISTED {
            return self.check_constant(value).map(|()| self.definitions[value].rank = CONSTANT);
        }
        require!(rank != WITHOUT_RESULT, "an operand has no result");
        let tree = self.dominators.get_or_insert_with(|| Dominators::new(self.func, &Predecessors::new(self.func)));
        let dominates = !tree.is_reachable(user) || block != user && tree.dominates(block, user);
        require!(dominates, "an operand's definition does not dominate this use");
        Ok(())
    }

    fn check_constant(&self, value: Value) -> Checked {
        let func = self.func;
        require!(func.is_constant(value), "an operand is in no block");
        let ty = func.ty(value);
        if ty.lanes() == 1 && func.bits(value).is_some_and(|bits| bits <= ty.scalar().mask()) {
            return Ok(());
        }
        let lanes = func.args(value);
        let is_scalar = |lane: Value| {
            let fits = |bits| bits <= ty.scalar().mask();
            exists(func, lane) && func.ty(lane) == ty.element() && func.bits(lane).is_some_and(fits)
        };
        let is_vector =
            || is_value_type(ty) && lanes.len() == ty.lanes() as usize && lanes.iter().copied().all(is_scalar);
        require!(ty.is_vector() && is_vector(), "a constant does not fit its type");
        Ok(())
    }

    fn check_terminator(&mut self, user: &User, terminator: &Terminator) -> Checked {
        terminator.uses().try_for_each(|value| self.check_use(value, user))?;
        let ty = terminator.operand().map_or(Type::VOID, |operand| self.func.ty(operand));
        match terminator {
            Terminator::Unreachable | Terminator::Jump(_) => {}
            Terminator::Return(_) => {
                require!(ty == self.func.result, "the function returns {}, not {ty}", self.func.result);
            }
            Terminator::Discard | Terminator::Terminate => {
                require!(self.stage == Stage::Fragment, "only a fragment shader discards");
            }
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

    fn check_edge(&self, edge: &Edge) -> Checked {
        let params = &self.func.blocks[edge.target].params;
        require!(edge.args.len() == params.len(), "an edge gives one value for each parameter of its target");
        for (&arg, &param) in edge.args.iter().zip(params) {
            let (given, expected) = (self.func.ty(arg), self.func.ty(param));
            require!(given == expected, "an edge gives {given} for a parameter of {expected}");
        }
        Ok(())
    }
}

//! Constant tables are filled once, at the start, and equal ones become one.
//!
//! glslang copies a constant array to a new local at each dynamic read. A local that starts undefined, and whose scalars
//! each only ever get one constant, may as well have them all along. Runs on an inlined program.

use super::rewrite::{Action, prepend, rewrite};
use super::{Rewrite, Rewrites};
use crate::ir::{Access, Arena, Array, Function, Op, Program, Type, Var, VariableKind};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// The bits of each scalar that is stored.
type Contents = BTreeMap<u32, u64>;

pub fn opt_tables(program: &mut Program) -> Rewrites {
    let mut table_of: Arena<Var, Option<Var>> = Arena::filled(program.variables.len(), None);
    let (mut by_contents, mut tables) = (FxHashMap::default(), Vec::new());
    let contents = constant_locals(program);
    for (var, contents) in contents.iter() {
        if let (VariableKind::Local(array), Some(contents)) = (&program.variables[var].kind, contents) {
            table_of[var] = Some(*by_contents.entry((array.scalar, array.length, contents)).or_insert_with(|| {
                tables.push((var, Type::of(array.scalar), contents));
                var
            }));
        }
    }
    if tables.is_empty() {
        return Rewrites::default();
    }
    let main = program.main_mut();
    rewrite(main, |b, value| {
        let Some(place) = b.func.place(value) else { return Action::Keep };
        match table_of[place.access.var] {
            None => Action::Keep,
            Some(_) if b.func.op(value) == Op::Store => Action::Remove,
            Some(var) => {
                b.func.inst_mut(value).imm = Access { var, ..place.access }.imm();
                Action::Changed
            }
        }
    });
    prepend(main, Function::ENTRY, |b| {
        for (var, ty, contents) in tables {
            for (&offset, &bits) in contents {
                let constant = b.constant(ty, bits);
                b.store_at(var, offset, constant);
            }
        }
    });
    Rewrite::FillTables.when(true)
}

/// The contents of each such local that is read at a dynamic index. SSA construction takes care of the others.
fn constant_locals(program: &Program) -> Arena<Var, Option<Contents>> {
    let func = program.main();
    let accesses = |op| func.instructions().filter(move |&value| func.op(value) == op);
    let mut locals = Arena::filled(program.variables.len(), None);
    for access in accesses(Op::Load).map(|load| func.inst(load).access()).filter(|access| access.stride != 0) {
        if let VariableKind::Local(Array { zeroed: false, .. }) = program.variables[access.var].kind {
            locals[access.var] = Some(Contents::new());
        }
    }
    for store in accesses(Op::Store) {
        let (access, data) = (func.inst(store).access(), func.args(store)[1]);
        locals[access.var].take_if(|contents| {
            let Some(lanes) = func.lane_bits(data).filter(|_| access.stride == 0) else { return true };
            let mut stored = (access.offset..).zip(lanes).take(func.ty(data).lanes() as usize);
            stored.any(|(offset, bits)| *contents.entry(offset).or_insert(bits) != bits)
        });
    }
    locals
}

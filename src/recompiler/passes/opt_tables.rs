//! Constant tables get their contents from their declarations, and equal ones become one.
//!
//! glslang copies a constant array to a new local at each dynamic read. A local that starts undefined, and whose scalars
//! each only ever get one constant, may as well have them all along. So may one that gets constants before anything else
//! happens to it. Runs on an inlined program.

use super::rewrite::{Action, rewrite};
use super::{Rewrite, Rewrites};
use crate::ir::{Access, Arena, Array, Function, Op, Program, Value, Var, VariableKind};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// What one constant of SPIR-V can list.
const MAX_LENGTH: u32 = 65_000;

/// A local that is read at a dynamic index. SSA construction takes care of the others.
#[derive(Clone, Default)]
struct Table {
    /// The bits of each scalar that gets a constant.
    bits: FxHashMap<u32, u64>,
    is_constant: bool,
    /// The stores of constants that come before all else.
    first_stores: Vec<Value>,
    is_started: bool,
}

pub fn opt_tables(program: &mut Program) -> Rewrites {
    let tables = find_tables(program);
    let mut stand_in: Arena<Var, Option<Var>> = Arena::filled(program.variables.len(), None);
    let (mut by_contents, mut removed) = (FxHashMap::default(), FxHashSet::<Value>::default());
    for (var, table) in tables.iter() {
        let (Some(table), VariableKind::Local(array)) = (table, &program.variables[var].kind) else { continue };
        let Some(contents) = contents(program.main(), table, array) else { continue };
        if table.is_constant {
            stand_in[var] = Some(*by_contents.entry((array.scalar, Arc::clone(&contents))).or_insert(var));
        } else {
            removed.extend(&table.first_stores);
        }
        program.variables[var].contents = Some(contents);
    }
    if by_contents.is_empty() && removed.is_empty() {
        return Rewrites::default();
    }
    let changed = rewrite(program.main_mut(), |b, value| {
        let Some(place) = b.func.place(value) else { return Action::Keep };
        match stand_in[place.access.var] {
            None if removed.contains(&value) => Action::Remove,
            None => Action::Keep,
            Some(_) if b.func.op(value) == Op::Store => Action::Remove,
            Some(var) => {
                b.func.inst_mut(value).imm = Access { var, ..place.access }.imm();
                Action::Changed
            }
        }
    });
    Rewrite::FillTables.when(changed)
}

/// `None` unless the constants fill much of the array, so that contents are no larger than the stores were.
fn contents(func: &Function, table: &Table, array: &Array) -> Option<Arc<[u64]>> {
    let scalars: Vec<(u32, u64)> = match table.is_constant {
        true => table.bits.iter().map(|(&offset, &bits)| (offset, bits)).collect(),
        false => {
            table.first_stores.iter().flat_map(|&store| stored_constant(func, store).into_iter().flatten()).collect()
        }
    };
    if scalars.is_empty() || array.length as usize > 4 * scalars.len() {
        return None;
    }
    let mut contents = vec![0; array.length as usize];
    scalars.into_iter().for_each(|(offset, bits)| contents[offset as usize] = bits);
    Some(contents.into())
}

/// The place and the bits of each scalar, for a store of a constant to a fixed place.
fn stored_constant(func: &Function, store: Value) -> Option<impl Iterator<Item = (u32, u64)>> {
    let (access, data) = (func.inst(store).access(), func.args(store)[1]);
    let lanes = func.lane_bits(data).filter(|_| access.stride == 0)?;
    Some((access.offset..).zip(lanes).take(func.ty(data).lanes() as usize))
}

fn find_tables(program: &Program) -> Arena<Var, Option<Table>> {
    let func = program.main();
    let accesses = || func.instructions().filter(|&value| matches!(func.op(value), Op::Load | Op::Store));
    let mut tables = Arena::filled(program.variables.len(), None);
    for access in accesses().map(|value| func.inst(value).access()).filter(|access| access.stride != 0) {
        let variable = &program.variables[access.var];
        if let VariableKind::Local(Array { zeroed: false, specialised_length: None, length: ..=MAX_LENGTH, .. }) =
            variable.kind
            && variable.contents.is_none()
        {
            tables[access.var] = Some(Table { is_constant: true, ..Table::default() });
        }
    }
    for (block, data) in func.blocks.iter() {
        for &value in data.body.iter().filter(|&&value| matches!(func.op(value), Op::Load | Op::Store)) {
            let Some(table) = &mut tables[func.inst(value).access().var] else { continue };
            let is_store = func.op(value) == Op::Store;
            let constant = is_store.then(|| stored_constant(func, value)).flatten();
            table.is_started |= constant.is_none() || block != Function::ENTRY;
            table.first_stores.extend((!table.is_started).then_some(value));
            table.is_constant = table.is_constant
                && constant.map_or(!is_store, |mut it| {
                    it.all(|(offset, bits)| *table.bits.entry(offset).or_insert(bits) == bits)
                });
        }
    }
    tables
}

//! The numbers that unbound descriptors take from `Bindings`.

use crate::check::Compilation;
use crate::oracle::complaint::Complaints;
use shadewright_recompiler::Module;
use shadewright_recompiler::ir::{Binding, Program, VariableKind};

/// The first free number of each set.
fn first_numbers(compilation: &Compilation<'_>) -> [u64; 4] {
    let given = compilation.bindings;
    let first = if compilation.profile.unified_bindings { given.unified } else { given.uniform_buffer };
    [first, given.storage_buffer, given.texture, given.image].map(u64::from)
}

fn set_for(kind: &VariableKind, compilation: &Compilation<'_>) -> u32 {
    match kind {
        _ if compilation.profile.unified_bindings => 0,
        VariableKind::Uniform(_) => 0,
        VariableKind::Storage(_) => 1,
        VariableKind::Image(image) if image.is_storage() => 3,
        _ => 2,
    }
}

fn own_bindings(stages: &[Program]) -> Vec<Binding> {
    let variables = stages.iter().flat_map(|program| program.variables.items());
    variables.filter_map(|variable| variable.kind.descriptor()?.binding).collect()
}

/// Whether the set's counter would pass `u32::MAX` if every descriptor were in use.
pub(super) fn may_run_out(set: u32, compilation: &Compilation<'_>) -> bool {
    let Some(&first) = first_numbers(compilation).get(set as usize) else { return false };
    let kinds = compilation.stages.iter().flat_map(|program| program.variables.items()).map(|variable| &variable.kind);
    let unbound = kinds.filter(|kind| kind.descriptor().is_some_and(|descriptor| descriptor.binding.is_none()));
    let takers = unbound.filter(|kind| set_for(kind, compilation) == set).count();
    let own = own_bindings(compilation.stages);
    let skipped = own.iter().filter(|own| own.set == set && u64::from(own.binding) >= first).count();
    takers > 0 && first + (takers + skipped) as u64 > u64::from(u32::MAX)
}

/// Each takes the next number of its set, or skips one that a program has bound itself. Other oracles hold a module's
/// info to its words, and look for collisions.
pub(super) fn check_numbers(compilation: &Compilation<'_>, modules: &[Module], complaints: &mut Complaints) {
    let (mut next_numbers, own) = (first_numbers(compilation), own_bindings(compilation.stages));
    for (program, module) in compilation.stages.iter().zip(modules) {
        complaints.stage = Some(program.stage);
        for (var, variable) in program.variables.iter() {
            if variable.kind.descriptor().is_none_or(|descriptor| descriptor.binding.is_some()) {
                continue;
            }
            let name = program.variables.label(var);
            let Some(found) = module.info.descriptors.iter().find(|info| info.name == name) else { continue };
            let set = set_for(&variable.kind, compilation);
            let (next, number) = (next_numbers[set as usize], u64::from(found.binding));
            let is_bound = |number: u64| own.iter().any(|own| own.set == set && u64::from(own.binding) == number);
            if found.set != set || number < next || !(next..number).all(is_bound) {
                let message =
                    format!("`{name}` has set {}, binding {number}, but set {set}, binding {next} is next", found.set);
                return complaints.interface("binding number", message);
            }
            next_numbers[set as usize] = number + 1;
        }
    }
}

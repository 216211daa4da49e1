//! Last changes that make a reduced case easier to read. Each is judged once.

use super::tidy::rename;
use crate::case::Case;
use crate::check::{Checker, Verdict};
use shadewright_recompiler::ir::{Flags, Program, Role, Stage, Traits, Var, VariableKind};
use shadewright_recompiler::target::Feature;
use shadewright_spirv::machine::Draw;

pub const ALL: [fn(&mut Case); 5] =
    [drop_idle_draw_settings, usual_lanes, drop_idle_features, drop_idle_flags, name_variables];

fn drop_idle_draw_settings(case: &mut Case) {
    let has = |stage| case.source.programs().iter().any(|program| program.stage == stage);
    let (draw, usual) = (&mut case.inputs.draw, Draw::default());
    if has(Stage::Compute) {
        *draw = Draw { workgroups: draw.workgroups, subgroup_size: draw.subgroup_size, ..usual };
    } else {
        draw.workgroups = usual.workgroups;
    }
    if !has(Stage::Fragment) || draw.assembly.is_some() {
        draw.fragments = usual.fragments;
    }
    if case.source.programs().iter().all(|program| program.stage == Stage::Fragment) {
        draw.vertices = usual.vertices;
    }
}

/// A case that fails with the usual counts too need not state its own.
fn usual_lanes(case: &mut Case) {
    let (draw, usual) = (&mut case.inputs.draw, Draw::default());
    if draw.assembly.is_none() {
        (draw.vertices, draw.fragments) = (usual.vertices, usual.fragments);
    }
}

/// The words that this recompiler makes of a case, or why it makes none.
type Compiled = Result<Vec<Vec<u32>>, String>;

fn compiled(case: &Case) -> Compiled {
    match Checker::default().compile(case) {
        Ok(modules) => Ok(modules.into_iter().map(|module| module.words).collect()),
        Err(Verdict::Failed(finding)) => Err(finding.signature()),
        Err(_) => Err(String::new()),
    }
}

/// Makes `change` only if the modules stay as they are, which costs no check.
fn change_if_idle(case: &mut Case, before: &Compiled, change: impl FnOnce(&mut Case)) {
    let mut changed = case.clone();
    change(&mut changed);
    if compiled(&changed) == *before {
        *case = changed;
    }
}

/// The profile then lists only what the case needs.
fn drop_idle_features(case: &mut Case) {
    let before = compiled(case);
    for &feature in Feature::ALL {
        if case.profile.has(feature) {
            change_if_idle(case, &before, |case| case.profile.features = case.profile.features.without(feature));
        }
    }
}

/// Most fixed places need no guard anyway.
fn drop_idle_flags(case: &mut Case) {
    change_if_idle(case, &compiled(case), |case| {
        for func in case.source.programs_mut().iter_mut().flat_map(|program| program.functions.items_mut()) {
            for value in func.instructions().collect::<Vec<_>>() {
                if func.place(value).is_some_and(|place| place.access.stride == 0 && place.element.is_none()) {
                    func.inst_mut(value).flags.remove(Flags::UNCHECKED);
                }
            }
        }
    });
}

/// Names that steps made up give way to ones that say what a variable is. A user's own stay.
fn name_variables(case: &mut Case) {
    let is_made_up = |name: &str| name.starts_with('_') || name.trim_end_matches(|c: char| c.is_ascii_digit()) == "r";
    for program in case.source.programs_mut() {
        for var in program.variables.handles() {
            if program.variables[var].name.as_deref().is_none_or(is_made_up) {
                let stem = role(program, var);
                rename(program, &mut case.inputs, var, stem);
            }
        }
    }
}

fn role(program: &Program, var: Var) -> &'static str {
    let is_written = program.functions.items().iter().any(|func| {
        let writes =
            |value| func.op(value).is(Traits::EFFECT) && func.place(value).is_some_and(|it| it.access.var == var);
        func.instructions().any(writes)
    });
    let kind = &program.variables[var].kind;
    match (kind, kind.attribute().map(|attribute| attribute.role)) {
        (VariableKind::Input(_), Some(Role::BuiltIn(builtin))) if program.variables.find_output(builtin).is_some() => {
            "in"
        }
        (_, Some(Role::BuiltIn(builtin))) => builtin.name(),
        (VariableKind::Output(_), _) => "out",
        (VariableKind::Storage(_), _) if is_written => "out",
        (VariableKind::Input(_) | VariableKind::Storage(_), _) => "in",
        (VariableKind::Local(_), _) => "local",
        (VariableKind::Workgroup(_), _) => "shared",
        (VariableKind::Uniform(_), _) => "uniforms",
        (VariableKind::PushConstants { .. }, _) => "constants",
        (VariableKind::Image(_), _) => "image",
        (VariableKind::Sampler(_), _) => "sampler",
    }
}

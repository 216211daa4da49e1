//! Finds the first pass after which the IR no longer computes what the source does.

use crate::case::{Case, draw_values};
use crate::cause::Blame;
use crate::check::{Checker, History, join_words, with_given_words};
use crate::language::ir::interpreter::{interpret, interpret_lowered, without_built_in_rules};
use crate::language::ir::layer_stage::case_with_layer_stage;
use crate::panic;
use crate::reduce::name_resources;
use shadewright_recompiler::ir::{Program, VariableKind};
use shadewright_recompiler::{Optimisation, RuntimeInfo};
use shadewright_spirv::machine::{Outcome, Reason, compare, differ};

/// The culprit if the IR is right after every pass.
pub(super) const EMITTER: &str = "emitter";
pub(super) const FRONT_END: &str = "front end";

/// The passes that build state into a program, in their order, each with the state that the interpreter must then no
/// longer apply. They are judged even where they changed nothing, since that may be their fault.
type StatePass = (&'static str, fn(&mut RuntimeInfo));
const STATE_PASSES: [StatePass; 12] = [
    // It does not report the modes that it sets, and to set them again does no harm.
    ("lower_modes", |state| state.y_negate = false),
    ("lower_input_types", |state| state.generic_input_types.clear()),
    ("lower_previous_stage", |state| state.previous_stage = None),
    ("lower_point_size", |state| (state.fixed_state_point_size, state.rasterizes_points) = (None, false)),
    ("lower_viewports", |_| {}),
    ("lower_invariance", |state| state.invariant_position = false),
    ("lower_viewport_transform", |state| state.disable_viewport_transform = false),
    ("lower_origin", |state| state.lower_left_origin = false),
    ("lower_depth_mode", |state| state.convert_depth_mode = false),
    ("lower_captures", |state| state.xfb_varyings.clear()),
    ("lower_alpha_test", |state| (state.alpha_test_func, state.alpha_test_reference) = (None, None)),
    ("lower_colours", |state| (state.colour_types, state.dual_source_blend) = (Vec::new(), false)),
];

/// The passes that build rules of the host into a program. They come first, and count as one for all stages.
const HOST_PASSES: [&str; 2] = ["lower_gathers", "lower_loop_bound"];

/// One step of a compilation.
struct Change<'a> {
    pass: &'static str,
    programs: Vec<&'a Program>,
    takes_state: Option<fn(&mut RuntimeInfo)>,
}

/// The changes that need no state come first, then each state pass for all stages, then what tidies up after those.
fn changes(history: &History) -> Vec<Change<'_>> {
    let (mut early, mut late, mut specialised) = (Vec::new(), Vec::new(), Vec::new());
    let host_pass = history.iter().map(|&(pass, _)| pass).find(|pass| HOST_PASSES.contains(pass));
    early.extend(host_pass.map(|pass| Change { pass, programs: Vec::new(), takes_state: None }));
    for &(pass, ref program) in history {
        let change = Change { pass, programs: vec![program], takes_state: None };
        if host_pass.is_some() && (pass == "normalise" || HOST_PASSES.contains(&pass)) {
            early[0].programs.push(program);
        } else if STATE_PASSES.iter().any(|&(name, _)| name == pass) {
            specialised.push(program.stage);
        } else if specialised.contains(&program.stage) {
            late.push(change);
        } else {
            early.push(change);
        }
    }
    let state = STATE_PASSES.iter().map(|&(pass, take_state)| {
        let programs = history.iter().filter(|(name, _)| *name == pass).map(|(_, program)| program).collect();
        Change { pass, programs, takes_state: Some(take_state) }
    });
    early.into_iter().chain(state).chain(late).collect()
}

fn after(case: &Case, changes: &[Change<'_>]) -> Case {
    let mut changed = case.clone();
    if changes.iter().any(|change| HOST_PASSES.contains(&change.pass)) {
        changed.profile = without_built_in_rules(&case.profile);
    }
    // The values stay where they are when a pass adds some to one stage's push constants.
    if case.runtime.needs_draw_values() && changes.iter().any(|change| change.takes_state.is_some()) {
        changed.runtime.draw_values_offset = Some(draw_values::offset(case.source.programs(), &case.runtime));
    }
    for program in changed.source.programs_mut() {
        let mut versions = changes.iter().flat_map(|change| &change.programs);
        versions.rfind(|version| version.stage == program.stage).into_iter().for_each(|&last| program.clone_from(last));
    }
    changes.iter().filter_map(|change| change.takes_state).for_each(|take_state| take_state(&mut changed.runtime));
    changed
}

fn expected_of(case: &Case) -> Option<Outcome> {
    panic::catch(|| interpret(case.source.programs(), &case.profile, &case.runtime, &case.inputs)).ok()?.ok()
}

/// Modules declare uniform buffers in whole rows, and what the front end makes of them needs as much.
fn pad_uniform_buffers(case: &mut Case) {
    for program in case.source.programs() {
        for (var, _) in program.variables.iter().filter(|(_, it)| matches!(it.kind, VariableKind::Uniform(_))) {
            let name = program.variables.label(var);
            for buffer in case.inputs.buffers.iter_mut().filter(|it| it.stage == program.stage && it.name == name) {
                buffer.words.0.resize(buffer.words.0.len().next_multiple_of(4), 0);
            }
        }
    }
}

/// The interpreter may know less about a lowered program than about its source, and that is nobody's fault.
fn is_broken(case: &Case, expected: &Outcome) -> bool {
    match panic::catch(|| interpret_lowered(case.source.programs(), &case.profile, &case.runtime, &case.inputs)).ok() {
        Some(Ok(mut outcome)) => {
            join_words(expected, &mut outcome, &case.profile);
            let is_lost = |kind: &str| kind.ends_with("-poison") || kind.ends_with("-undefined");
            compare(expected, &outcome).mismatch.is_some_and(|first| is_lost(&first.kind) || differ(expected, &outcome))
        }
        Some(Err(stop)) => !matches!(stop.reason, Reason::Unspecified | Reason::Unsupported),
        None => true,
    }
}

/// The case whose own compilation is the one that went wrong, or `None` if the front end refuses its modules.
fn compiled_directly(case: &Case, blame: &Blame, checker: &mut Checker) -> Option<Case> {
    match blame {
        Blame::AsWritten => Some(Case { optimisation: Optimisation::AsWritten, round_trip: false, ..case.clone() }),
        Blame::RoundTrip => checker.read_back_case(case),
        _ => Some(case.clone()),
    }
}

/// How many changes come before the first that breaks the case.
fn first_breaking(case: &Case, changes: &[Change<'_>], expected: &Outcome) -> Option<usize> {
    let is_broken_by = |count: usize| is_broken(&after(case, &changes[..count]), expected);
    is_broken_by(changes.len()).then(|| super::bisect(changes.len(), is_broken_by) - 1)
}

/// For a case whose own modules give a wrong result.
pub(super) fn find(case: &Case, blame: &Blame, checker: &mut Checker) -> &'static str {
    let mut case = case.clone();
    name_resources(&mut case);
    pad_uniform_buffers(&mut case);
    // Its passes are then those of a stage of the case.
    let modules = checker.compile(&case).map_or(0, |modules| modules.len());
    let case = case_with_layer_stage(&case, modules).unwrap_or(case);
    let case = with_given_words(&case).unwrap_or(case);
    let Some(expected) = expected_of(&case) else { return EMITTER };
    let direct = compiled_directly(&case, blame, checker);
    let Some(case) = direct.filter(|direct| *blame != Blame::RoundTrip || !is_broken(direct, &expected)) else {
        return FRONT_END;
    };
    let history = checker.history(&case).unwrap_or_default();
    let changes = changes(&history);
    first_breaking(&case, &changes, &expected).map_or(EMITTER, |position| changes[position].pass)
}

/// The case as it stands before `culprit`, or without one as the emitter gets it. State stays a setting, which says
/// more than the code that it becomes.
pub(super) fn input_of(culprit: Option<&str>, case: &Case, blame: &Blame, checker: &mut Checker) -> Option<Case> {
    let blame = if culprit == Some(FRONT_END) { &Blame::AsWritten } else { blame };
    let direct = compiled_directly(case, blame, checker)?;
    let history = checker.history(&direct)?;
    let changes = changes(&history);
    let stateless = changes.iter().take_while(|change| change.takes_state.is_none()).count();
    let end = match culprit {
        None | Some(EMITTER | FRONT_END) => stateless,
        Some(_) => first_breaking(&direct, &changes, &expected_of(case)?)?.min(stateless),
    };
    let given = Case { round_trip: culprit == Some(FRONT_END), ..after(&direct, &changes[..end]) };
    (given.to_string() != case.to_string()).then_some(given)
}

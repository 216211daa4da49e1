//! The order of the passes, with the reasons for it.

use super::limits::{check_blocks, check_size};
use super::lower_bit_ops::{BIT_OPS, lower_bit_ops};
use super::lower_buffer_access::lower_buffer_access;
use super::lower_composed::lower_composed;
use super::lower_demote::lower_demote;
use super::lower_distances::lower_distances;
use super::lower_float_atomics::{FLOAT_ATOMICS, lower_float_atomics};
use super::lower_float16::lower_float16;
use super::lower_gathers::lower_gathers;
use super::lower_guards::lower_guards;
use super::lower_index_guards::lower_index_guards;
use super::lower_layouts::{lower_layouts, merge_aliases};
use super::lower_loop_bound::lower_loop_bound;
use super::lower_narrow_ints::lower_narrow_ints;
use super::lower_narrow_locals::lower_narrow_locals;
use super::lower_persistent_outputs::lower_persistent_outputs;
use super::lower_robust_buffers::{has_loop, has_robust_buffer, lower_robust_buffers};
use super::lower_rounded_halves::{ROUNDED_HALVES, lower_rounded_halves};
use super::lower_trinary::{TRINARY, lower_trinary};
use super::lower_ubo_vec4::lower_ubo_vec4;
use super::lower_workarounds::lower_workarounds;
use super::lower_zeroed_workgroup::lower_zeroed_workgroup;
use super::narrow::{NARROW_SCALARS, is_lacking, must_lower_narrow_types, refuse_lacking_spec_constants};
use super::normalise::normalise;
use super::opt_branches::opt_branches;
use super::opt_dead_code::opt_dead_code;
use super::opt_dead_loops::opt_dead_loops;
use super::opt_inline::opt_inline;
use super::opt_simplify::{opt_fold, opt_simplify};
use super::opt_ssa::{Locals, opt_ssa};
use super::opt_tables::opt_tables;
use super::rewrite::sort_blocks;
use super::state::{self, Specialised};
use super::structurize::{sort_structured, structurize};
use super::survey::Survey;
use super::wide::{lacks_wide_types, lower_wide_types};
use super::{Observer, Optimisation, Rewrite, Rewrites, Usage};
use crate::Error;
use crate::ir::{Op, Program, SubgroupRules};
use crate::target::{Feature, Profile, RuntimeInfo, Workaround};
use std::borrow::Cow;

/// Real shaders settle in a round or two, but a chain of branches on constants takes one for each link. Rounds go on
/// until both limits are passed, which keeps compile time linear.
const MAX_ROUNDS: usize = 12;
const MAX_VISITED_INSTRUCTIONS: usize = 1_000_000;

/// Runs a pass, which says whether it changed anything, and shows the observer what it made.
macro_rules! run {
    ($observer:expr, $program:expr, $name:expr, $changed:expr) => {{
        $observer.before_pass($name);
        let changed = Change::report($changed, $observer);
        if changed {
            check_size($program)?;
            $observer.after_pass($name, $program);
        }
        changed
    }};
}

/// What a pass gives: whether it changed anything, or for an optimisation the rules that did.
trait Change {
    fn report(self, observer: &mut dyn Observer) -> bool;
}

impl Change for bool {
    fn report(self, _: &mut dyn Observer) -> bool {
        self
    }
}

impl Change for Rewrites {
    fn report(self, observer: &mut dyn Observer) -> bool {
        if !self.is_empty() {
            observer.rewrote(self);
        }
        !self.is_empty()
    }
}

/// All that does not depend on pipeline state. The result is structured, and holds only what the emitter takes.
pub fn prepare(
    p: &mut Program,
    profile: &Profile,
    optimisation: Optimisation,
    observer: &mut dyn Observer,
) -> Result<(), Error> {
    let full = optimisation == Optimisation::Full;
    observer.before_pass("normalise");
    if p.modes.subgroup_rules == SubgroupRules::Extensions && !profile.has(Feature::SubgroupExtensions) {
        p.modes.subgroup_rules = SubgroupRules::Core;
    }
    let mut survey = normalise(p);
    observer.after_pass("normalise", p);
    let has_workarounds = !profile.workarounds.is_empty();
    // A computed lane of a uniform buffer is then one of a row that has been loaded.
    let in_rows;
    let profile = if profile.workarounds.has(Workaround::VectorIndexing) {
        in_rows = Profile { lower_ubo_vec4: true, ..*profile };
        &in_rows
    } else {
        profile
    };
    if (has_workarounds || profile.max_loop_iterations.is_some()) && lower_source(p, profile, observer)? {
        survey = Survey::of(p);
    }
    run!(observer, p, "lower_zeroed_workgroup", lower_zeroed_workgroup(p, profile));
    let lacks_types = NARROW_SCALARS.into_iter().any(|scalar| is_lacking(profile, scalar)) || lacks_wide_types(profile);
    let may_lack_operation = survey.has_optional_operation()
        || (lacks_types || survey.has_checked_arithmetic) && survey.has_composed_operation();
    if run!(observer, p, "lower_composed", may_lack_operation && lower_composed(p, profile)) {
        survey = Survey::of(p);
    }
    lower_operations(p, &survey, profile, observer)?;
    if full {
        run!(observer, p, "opt_inline", opt_inline(p)?);
        if survey.has_indexed_local {
            run!(observer, p, "opt_tables", opt_tables(p));
        }
        // Before the other lowering, so that no feature is demanded, and no state kept, for the sake of dead code.
        optimise(p, observer)?;
    }
    if lower_features(p, &survey, profile, observer)? && full {
        optimise(p, observer)?;
    }
    // As late as it can be, since a branch for each access would slow every pass after it.
    let has_guards = has_robust_buffer(p);
    let guards_first = has_guards && has_loop(p);
    if guards_first {
        run!(observer, p, "lower_robust_buffers", lower_robust_buffers(p, profile, sort_blocks));
    }
    check_blocks(p)?;
    let own_variables = p.variables.items().len();
    // Late, since every pass before it may then reshape the graph freely.
    run!(observer, p, "structurize", structurize(p)?);
    if has_guards && !guards_first {
        run!(observer, p, "lower_robust_buffers", lower_robust_buffers(p, profile, sort_structured));
    }
    run!(observer, p, "lower_narrow_locals", lacks_types && lower_narrow_locals(p, profile, own_variables));
    if has_workarounds {
        run!(observer, p, "lower_workarounds", lower_workarounds(p, profile.workarounds));
    }
    Ok(())
}

/// The passes that are defined on the program as its source has it.
#[cold]
fn lower_source(p: &mut Program, profile: &Profile, observer: &mut dyn Observer) -> Result<bool, Error> {
    let mut changed = run!(observer, p, "lower_gathers", lower_gathers(p, profile.workarounds));
    if let Some(bound) = profile.max_loop_iterations {
        changed |= run!(observer, p, "lower_loop_bound", lower_loop_bound(p, bound)?);
    }
    Ok(changed)
}

/// The passes that replace one instruction at a time, and leave nothing behind if it is dead. Each builds only unchecked
/// instructions, and may use what a later one lowers.
fn lower_operations(
    p: &mut Program,
    survey: &Survey,
    profile: &Profile,
    observer: &mut dyn Observer,
) -> Result<(), Error> {
    // A guard keeps a vector access whole, so it comes before any is split. It also leaves each known index a fixed
    // place, which SSA construction needs.
    run!(observer, p, "lower_index_guards", survey.has_indices && lower_index_guards(p));
    run!(observer, p, "lower_guards", survey.has_checked_arithmetic && lower_guards(p));
    run!(observer, p, "lower_trinary", survey.has_any(&TRINARY) && lower_trinary(p, profile));
    run!(observer, p, "lower_bit_ops", survey.has_any(&BIT_OPS) && lower_bit_ops(p));
    run!(observer, p, "lower_buffer_access", survey.has_typed_buffer_access && lower_buffer_access(p, profile)?);
    run!(observer, p, "lower_ubo_vec4", lower_ubo_vec4(p, profile));
    Ok(())
}

fn optimise(p: &mut Program, observer: &mut dyn Observer) -> Result<(), Error> {
    check_blocks(p)?;
    let mut locals = Locals::of(p);
    for _ in 0..MAX_ROUNDS.max(MAX_VISITED_INSTRUCTIONS / p.instruction_count()) {
        let has_promoted = locals.are_promotable() && run!(observer, p, "opt_ssa", opt_ssa(p, &mut locals));
        let mut changed = run!(observer, p, "opt_simplify", opt_simplify(p));
        changed |= run!(observer, p, "opt_dead_code", opt_dead_code(p));
        let has_lost_loops = run!(observer, p, "opt_dead_loops", opt_dead_loops(p));
        let branch_rules;
        changed |= run!(observer, p, "opt_branches", {
            branch_rules = opt_branches(p);
            branch_rules
        });
        // Folding an index, or removing an access, can free a local array.
        locals = if locals.are_any_left() { Locals::of(p) } else { Locals::default() };
        let has_new_values = !branch_rules.without(Rewrite::BlockJoin).without(Rewrite::BranchSkipEmpty).is_empty();
        if !has_new_values && !has_lost_loops && !(locals.are_promotable() && (changed || has_promoted)) {
            break;
        }
    }
    Ok(())
}

/// The passes that depend on what is left of the whole program.
fn lower_features(
    p: &mut Program,
    survey: &Survey,
    profile: &Profile,
    observer: &mut dyn Observer,
) -> Result<bool, Error> {
    // The zeros are stores like any other, which must then persist.
    let mut changed = run!(observer, p, "lower_distances", lower_distances(p, profile, survey.has_distances)?);
    changed |= run!(observer, p, "lower_persistent_outputs", lower_persistent_outputs(p));
    changed |=
        run!(observer, p, "lower_float_atomics", survey.has_any(&FLOAT_ATOMICS) && lower_float_atomics(p, profile));
    // Whether a conversion can stay depends on its buffer's layout, and one that is computed may cost others theirs.
    let has_rounded_halves = survey.has_any(&ROUNDED_HALVES);
    changed |= lower_buffers(p, profile, observer)?;
    if run!(observer, p, "lower_rounded_halves", has_rounded_halves && lower_rounded_halves(p, profile)) {
        lower_buffers(p, profile, observer)?;
        changed = true;
    }
    // After all that adds writes to memory, or asks whether the invocation is a helper.
    let knows_of_helpers = changed || survey.has_typed_buffer_access || survey.has_any(&[Op::Demote, Op::IsHelper]);
    changed |= run!(observer, p, "lower_demote", knows_of_helpers && lower_demote(p, profile));
    refuse_lacking_spec_constants(p, profile)?;
    // Before the narrow types, since a conversion to one keeps its last step.
    changed |= run!(observer, p, "lower_wide_types", lacks_wide_types(profile) && lower_wide_types(p, profile)?);
    if must_lower_narrow_types(p, profile) {
        // `f16` becomes `i16`, which the host may lack too.
        changed |= run!(observer, p, "lower_float16", lower_float16(p, profile)?);
        changed |= run!(observer, p, "lower_narrow_ints", lower_narrow_ints(p, profile)?);
    }
    Ok(changed)
}

/// For the buffers that cannot keep their layouts.
fn lower_buffers(p: &mut Program, profile: &Profile, observer: &mut dyn Observer) -> Result<bool, Error> {
    let has_dropped = run!(observer, p, "lower_layouts", lower_layouts(p, profile)?);
    let has_merged = run!(observer, p, "merge_aliases", !profile.has(Feature::DescriptorAliasing) && merge_aliases(p));
    if has_dropped {
        run!(observer, p, "lower_buffer_access", lower_buffer_access(p, profile)?);
        run!(observer, p, "lower_ubo_vec4", lower_ubo_vec4(p, profile));
    }
    Ok(has_dropped || has_merged)
}

/// Applies one stage's pipeline state to a prepared program. These passes keep the structure, so a new state costs
/// neither the optimiser's loop nor the structurizer, and state that changes nothing costs no copy.
pub fn specialise(
    s: &mut Specialised,
    profile: &Profile,
    runtime: &RuntimeInfo,
    optimisation: Optimisation,
    shades_samples: bool,
    observer: &mut dyn Observer,
) -> Result<(), Error> {
    let mut has_new_constants = run!(observer, &s.program, "lower_modes", state::lower_modes(s, runtime)?);
    has_new_constants |= run!(observer, &s.program, "lower_input_types", state::lower_input_types(s, runtime)?);
    has_new_constants |=
        run!(observer, &s.program, "lower_previous_stage", state::lower_previous_stage(s, profile, runtime)?);
    run!(observer, &s.program, "lower_point_size", state::lower_point_size(s, profile, runtime)?);
    if runtime.needs_draw_values() || runtime.invariant_position || !state::has_viewport_masks(profile) {
        has_new_constants |= lower_window_state(s, profile, runtime, observer)?;
    }
    run!(observer, &s.program, "lower_depth_mode", state::lower_depth_mode(s, runtime));
    // Captures see the point size and the converted position.
    run!(observer, &s.program, "lower_captures", state::lower_captures(s, profile, runtime)?);
    run!(observer, &s.program, "lower_alpha_test", state::lower_alpha_test(s, runtime)?);
    // The alpha test sees colour 0 as the program declares it.
    if runtime.dual_source_blend || !runtime.colour_types.is_empty() {
        run!(observer, &s.program, "lower_colours", state::lower_colours(s, runtime)?);
    }
    // Each diagnostic of these passes is about an output that is gone.
    let dropped = !s.diagnostics.is_empty();
    if (has_new_constants || dropped) && optimisation == Optimisation::Full {
        let p = s.program.to_mut();
        run!(observer, p, "opt_fold", opt_fold(p));
        run!(observer, p, "opt_dead_code", opt_dead_code(p));
        s.usage = Cow::Owned(Usage::of(p));
    }
    if !profile.workarounds.is_empty() && matches!(s.program, Cow::Owned(_)) {
        // State adds comparisons, and folding uncovers sums. It adds no read of the face.
        let workarounds = profile.workarounds.without(Workaround::FrontFacing);
        run!(observer, &s.program, "lower_workarounds", s.edit(|program| lower_workarounds(program, workarounds)));
    }
    // Last, since it adds dead code on purpose.
    run!(observer, &s.program, "keep_sample_shading", shades_samples && state::keep_sample_shading(s));
    Ok(())
}

/// The rarer state about where a vertex or a fragment lies. Says whether an input may have become a constant.
#[cold]
fn lower_window_state(
    s: &mut Specialised,
    profile: &Profile,
    runtime: &RuntimeInfo,
    observer: &mut dyn Observer,
) -> Result<bool, Error> {
    let has_new_constants = run!(observer, &s.program, "lower_viewports", state::lower_viewports(s, profile, runtime));
    run!(observer, &s.program, "lower_invariance", state::lower_invariance(s, runtime));
    run!(observer, &s.program, "lower_viewport_transform", state::lower_viewport_transform(s, runtime)?);
    run!(observer, &s.program, "lower_origin", state::lower_origin(s, runtime)?);
    Ok(has_new_constants)
}

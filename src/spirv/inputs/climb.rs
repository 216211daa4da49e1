//! The last resort of the search, for a pipeline that writes nothing on any ordinary set.
//!
//! Such a shader needs sizes, strides and modes that fit together. So one integer is changed at a time, and the change
//! is kept if the run then gets to more instructions.

use super::fill::{Knob, Recipe};
use super::needs::{Contents, Needs};
use super::search::MAX_GROWTH;
use super::tries::{Defined, Tries, is_out_of_range};
use super::values::{Floats, Integers, Style};
use crate::machine::{Inputs, Reason};
use crate::module::Layout;

/// What the climb may add to the cost of the search.
const COST_OF_CLIMB: u64 = 1 << 25;
const KINDS: [Integers; 4] = [Integers::Zero, Integers::One, Integers::Counts, Integers::Tile];
const MAX_KNOBS: usize = 64;
/// Members past this byte of a block are left as they are.
const KNOB_BYTES: u64 = 4096;
/// Kernels that are written for one size of subgroup are mostly written for this.
const WIDE_SUBGROUP: u32 = 32;
/// The floats of the further sets, which have the integers that were found.
const VARIANTS: [Floats; 3] = [Floats::Unit, Floats::Signed, Floats::Positive];
/// No further set is made if the first costs more than this.
const COST_OF_ONE_SET: u64 = 1 << 22;

/// Sets on which the pipeline writes something, or none.
pub(super) fn sets(tries: &mut Tries<'_>, mut start: Inputs, recipe: Recipe, may_choose_draw: bool) -> Vec<Defined> {
    if may_choose_draw && tries.uses_subgroups() {
        start.draw.subgroup_size = WIDE_SUBGROUP;
    }
    tries.is_lenient = true;
    let budget = tries.effort.cost + COST_OF_CLIMB;
    let mut climb = Climb { tries, start, best: recipe, reach: 0, budget, found: None };
    climb.ascend();
    let Climb { tries, mut start, best, found: Some(first), .. } = climb else { return Vec::new() };
    let variants = if first.cost > COST_OF_ONE_SET { &[][..] } else { &VARIANTS };
    let mut sets = vec![first];
    for &floats in variants {
        start.seed = start.seed.wrapping_add(1);
        let mut variant = Recipe { key: start.seed.into(), ..best.clone() };
        variant.style.floats = floats;
        sets.extend(tries.run(&start, &variant).ok().filter(|set| set.work > 0));
    }
    sets
}

struct Climb<'t, 'a> {
    tries: &'t mut Tries<'a>,
    start: Inputs,
    best: Recipe,
    /// That of the best recipe.
    reach: usize,
    budget: u64,
    found: Option<Defined>,
}

impl Climb<'_, '_> {
    fn ascend(&mut self) {
        self.attempt(self.best.clone());
        // The ordinary sets have tried all that ends a loop, and each further try would be a long one.
        if self.reach == 0 {
            return;
        }
        for kind in KINDS {
            let style = Style { steering: kind, data: kind, ..self.best.style };
            self.attempt(Recipe { style, ..self.best.clone() });
        }
        let knobs = knobs(self.tries.needs);
        loop {
            let before = self.reach;
            // Most changes that help are to 0 or 1, and those make runs no longer.
            for kind in KINDS {
                for &knob in &knobs {
                    let mut recipe = self.best.clone();
                    if recipe.settings.insert(knob, kind) != Some(kind) {
                        self.attempt(recipe);
                    }
                }
            }
            if self.reach == before {
                return;
            }
        }
    }

    fn attempt(&mut self, mut recipe: Recipe) {
        while self.found.is_none() && self.tries.effort.cost < self.budget {
            let tried = self.tries.run(&self.start, &recipe);
            let is_endless = tried.as_ref().is_err_and(|stop| stop.reason == Reason::OutOfFuel);
            // A run that is cut short for want of room may go further with more, unless it stopped earlier than before.
            let may_grow = tried.as_ref().is_err_and(is_out_of_range) && self.tries.reach > self.reach;
            self.found = tried.ok().filter(|set| set.work > 0);
            if self.found.is_some() || self.tries.reach > self.reach && !is_endless {
                (self.best, self.reach) = (recipe.clone(), self.tries.reach);
            }
            if !may_grow || recipe.growth.values().all(|&times| times == MAX_GROWTH) {
                return;
            }
            recipe.growth.values_mut().for_each(|times| *times = (*times + 2).min(MAX_GROWTH));
        }
    }
}

/// Push constants come first, then uniform buffers, then storage buffers.
fn knobs(needs: &Needs) -> Vec<Knob> {
    let mut layouts: Vec<(u8, _, &Layout)> = Vec::new();
    for stage in &needs.stages {
        layouts.extend(stage.push_constants.iter().map(|layout| (0, stage, layout)));
        for resource in &stage.resources {
            if let Contents::Buffer { layouts: views, is_uniform } = &resource.contents {
                layouts.extend(views.first().map(|layout| (if *is_uniform { 1 } else { 2 }, stage, layout)));
            }
        }
    }
    layouts.sort_by_key(|&(rank, ..)| rank);
    let mut knobs = Vec::new();
    for (_, stage, layout) in layouts {
        layout.visit(KNOB_BYTES, &mut |field| {
            let is_address = stage.roles.pointer_type(&field).is_some();
            for knob in (0..field.lanes).filter_map(|lane| Knob::of(stage, &field, lane)) {
                if !is_address && knobs.len() < MAX_KNOBS && !knobs.contains(&knob) {
                    knobs.push(knob);
                }
            }
        });
    }
    knobs
}

//! Tries sets of inputs on the evaluator, and keeps those on which the pipeline is defined and does something.

use super::climb;
use super::fill::{self, Growable, Recipe};
use super::further::MAX_WORK;
use super::needs::Needs;
use super::tries::{Defined, Effort, Round, Tries, is_out_of_range};
use super::values::{Floats, Integers, Style};
use crate::dice::Dice;
use crate::machine::{Draw, Inputs, Reason, Stage, Stop};
use crate::pipeline::Pipeline;
use std::collections::BTreeMap;

/// One for each set, the most ordinary first. The first four are enough to have each sort of number.
const STYLES: [Style; 10] = [
    Style::new(Floats::Unit, Integers::Small, Integers::Small),
    Style::new(Floats::Signed, Integers::Low, Integers::Counts),
    Style::new(Floats::Positive, Integers::Compared, Integers::Compared),
    Style::new(Floats::Neutral, Integers::Small, Integers::Boundary),
    Style::new(Floats::Unit, Integers::Flags, Integers::Flags),
    Style::new(Floats::Signed, Integers::Small, Integers::Any),
    Style::new(Floats::Unit, Integers::Counts, Integers::Low),
    Style::new(Floats::Wide, Integers::Moderate, Integers::Moderate),
    Style::new(Floats::Unit, Integers::Compared, Integers::Compared),
    Style::new(Floats::Boundary, Integers::Low, Integers::Boundary),
];
const TRIES_PER_SET: u64 = 5;
/// Other numbers seldom get round what the evaluator cannot run.
const MAX_REFUSALS: u32 = 3;
/// Costs are in steps of one lane. Past this no further set is started, since each is run again by whatever uses it.
const COST_OF_SETS: u64 = 1 << 24;
/// Past this the search ends, even if it has found nothing.
const COST_OF_SEARCH: u64 = 1 << 26;
/// Growth stops at 4 to the power of this times the first size.
pub(super) const MAX_GROWTH: u32 = 5;
/// A larger workgroup runs alone.
const SMALL_WORKGROUP: u32 = 64;

/// The sets on which the pipeline is defined, which may be none.
pub(super) fn sets(pipeline: &Pipeline<'_>, needs: &Needs, given: &Inputs, effort: &mut Effort) -> Vec<Inputs> {
    let mut search = Search {
        tries: Tries::new(pipeline, needs, effort),
        needs,
        given,
        draw: given.draw,
        growth: fill::growables(needs).into_iter().map(|growable| (growable, 0)).collect(),
        failed_growths: 0,
        most_work: 0,
        refusals: 0,
    };
    let mut found: Vec<Defined> = Vec::new();
    for (number, style) in (0..).zip(STYLES) {
        let cost: u64 = found.iter().map(|set| set.cost).sum();
        if found.len() >= 2 && cost > COST_OF_SETS || found.iter().any(|set| search.is_last_that_is_used(set)) {
            break;
        }
        found.extend(search.set(number, style));
    }
    let writes = search.tries.writes();
    if writes && search.most_work == 0 && search.refusals == 0 && search.tries.effort.round != Round::Further {
        // Seeds tell the sets apart.
        let start = Inputs { seed: given.seed.wrapping_add(STYLES.len() as u32), draw: search.draw, ..given.clone() };
        let recipe = Recipe::new(start.seed.into(), STYLES[0], search.growth);
        found.extend(climb::sets(&mut search.tries, start, recipe, given.draw == Draw::default()));
    }
    search.tries.effort.was_in_vain = writes && found.iter().all(|set| set.work == 0);
    // The ordinary set may only be long, and then tells more than one that leaves early.
    if search.tries.effort.was_in_vain && search.tries.effort.endless_runs > 0 {
        return Vec::new();
    }
    found.sort_by_key(|set| (set.work == 0, !set.is_settled));
    found.into_iter().map(|set| set.inputs).collect()
}

/// The set that is tried first.
pub(super) fn ordinary_set(needs: &Needs, given: &Inputs) -> Inputs {
    fill::by_recipe(needs, given.clone(), &Recipe::new(given.seed.into(), STYLES[0], BTreeMap::new()))
}

struct Search<'a> {
    tries: Tries<'a>,
    needs: &'a Needs,
    given: &'a Inputs,
    /// What the first set that does something needed, which later ones start from.
    draw: Draw,
    growth: BTreeMap<Growable, u32>,
    failed_growths: u32,
    most_work: usize,
    /// The tries that the evaluator could not run.
    refusals: u32,
}

impl Defined {
    fn merit(&self) -> (bool, bool, usize) {
        (self.work > 0, self.is_settled, self.work)
    }
}

impl Search<'_> {
    fn set(&mut self, number: u32, mut style: Style) -> Option<Defined> {
        let mut start = Inputs { seed: self.given.seed.wrapping_add(number), draw: self.draw, ..self.given.clone() };
        let may_choose_draw = self.given.draw == Draw::default();
        if may_choose_draw && number % 2 == 1 {
            start.draw = self.wider_draw();
        }
        // A shader may read more vertices of a patch than the default has.
        let takes_patches =
            self.needs.stages.first().is_some_and(|it| matches!(it.stage, Stage::TessControl | Stage::TessEval));
        if may_choose_draw && takes_patches && self.given.attributes.is_empty() {
            start.draw.patch_size = [4, 3, 16][number as usize % 3];
        }
        let mut best: Option<Defined> = None;
        for attempt in 0..TRIES_PER_SET {
            if self.tries.effort.cost > COST_OF_SEARCH || self.refusals == MAX_REFUSALS {
                break;
            }
            let key = Dice::keyed(&[start.seed.into(), attempt]).bits();
            let recipe = Recipe::new(key, style, self.growth.clone());
            let mut tried = self.run_and_grow(&start, recipe.clone());
            if may_choose_draw && self.most_work == 0 && tried.as_ref().is_err_and(is_out_of_range) {
                tried = self.run_one_triangle(&mut start, &recipe).map_or(tried, Ok);
            }
            match tried {
                Ok(set) => {
                    self.most_work = self.most_work.max(set.work);
                    let kept = best.take().filter(|best| best.merit() >= set.merit()).unwrap_or(set);
                    // Other numbers may get past an early exit, or keep a root's operand positive.
                    let does_enough = attempt >= 2 || kept.work > 0 && 2 * kept.work >= self.most_work;
                    // A device can only be checked on a settled set, so the first tries hard to be one.
                    let is_final = does_enough && (kept.is_settled || number > 0 && attempt >= 1);
                    if !kept.is_settled && number == 0 && attempt >= 1 && may_choose_draw {
                        start.draw = Draw { vertices: 3, fragments: 4, ..start.draw };
                    }
                    let is_final = is_final || self.is_last_that_is_used(&kept);
                    best = Some(kept);
                    if is_final {
                        break;
                    }
                }
                Err(stop) => match stop.reason {
                    Reason::OutOfFuel if attempt == 1 => style.steering = Integers::AllOnes,
                    Reason::Undefined(_) | Reason::OutOfFuel | Reason::Unspecified => {
                        style = tamer(style, attempt);
                        start.draw = Draw { patch_size: start.draw.patch_size, ..self.draw };
                    }
                    _ => self.refusals += 1,
                },
            }
        }
        best
    }

    /// A comparison takes no more sets after a further one that is so long.
    fn is_last_that_is_used(&self, set: &Defined) -> bool {
        self.tries.effort.round != Round::First && set.work > 0 && set.cost > MAX_WORK
    }

    /// One in which the built-ins that are otherwise 0 are not.
    fn wider_draw(&self) -> Draw {
        let is_repeated =
            self.needs.stages.iter().any(|it| it.knows_its_workgroup && it.workgroup_lanes() <= SMALL_WORKGROUP);
        // What is given may be only as large as the plain draw needs.
        if !self.given.buffers.is_empty() || !self.given.images.is_empty() {
            self.draw
        } else if is_repeated {
            Draw { workgroups: [2, 2, 1], ..self.draw }
        } else {
            Draw { instance: 1, view_index: 1, ..self.draw }
        }
    }

    /// A vertex stage often takes its corners from a table of three.
    fn run_one_triangle(&mut self, start: &mut Inputs, recipe: &Recipe) -> Option<Defined> {
        self.needs.stage(Stage::Vertex).filter(|_| start.draw.vertices > 3)?;
        let draw = Draw { vertices: 3, ..self.draw };
        let set = self.tries.run(&Inputs { draw, ..start.clone() }, recipe).ok()?;
        (self.draw, start.draw) = (draw, draw);
        Some(set)
    }

    /// After an access out of range, finds the least sizes at which there is none.
    fn run_and_grow(&mut self, start: &Inputs, mut recipe: Recipe) -> Result<Defined, Stop> {
        let stop = match self.tries.run(start, &recipe) {
            Err(stop) if is_out_of_range(&stop) && !recipe.growth.is_empty() && self.failed_growths < 3 => stop,
            other => return other,
        };
        let first = recipe.growth.clone();
        let mut found = Err(stop);
        // An index of any size must not make a set huge, once there is one that is not.
        let most = if self.most_work == 0 { MAX_GROWTH } else { 2 };
        for times in 1..=most {
            if self.tries.effort.cost > COST_OF_SEARCH || !found.as_ref().is_err_and(is_out_of_range) {
                break;
            }
            recipe.growth = first.iter().map(|(&what, &own)| (what, (own + times).min(MAX_GROWTH))).collect();
            found = self.tries.run(start, &recipe);
        }
        let mut found = found.inspect_err(|_| self.failed_growths += 1)?;
        for (&what, &times) in first.iter().filter(|_| first.len() > 1).take(8) {
            let mut smaller = recipe.clone();
            smaller.growth.insert(what, times);
            if let Ok(set) = self.tries.run(start, &smaller) {
                (found, recipe) = (set, smaller);
            }
        }
        if self.most_work == 0 {
            self.growth = recipe.growth;
        }
        Ok(found)
    }
}

/// Indices are tamed first, since they are the likeliest cause. Data can be a divisor or a shift.
fn tamer(style: Style, attempt: u64) -> Style {
    match attempt {
        0 => Style { steering: style.steering.tamer(), ..style },
        1 => Style { floats: Floats::Unit, data: style.data.tamer(), ..style },
        _ => Style { floats: Floats::Unit, steering: style.steering.tamer(), data: Integers::Small },
    }
}

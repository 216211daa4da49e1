//! Tries sets of inputs on the evaluator, and keeps those on which the pipeline is defined and does something.

use super::fill::{self, Growable, Recipe};
use super::needs::Needs;
use super::values::{Floats, Integers, Style};
use crate::dice::Dice;
use crate::evaluate::{Floats as Mode, try_out};
use crate::machine::{Draw, Emission, Inputs, Outcome, Reason, Resources, Stage, Stop, Undefined, Varyings};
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
/// What all the runs may cost. One costs its lanes.
const BUDGET: u32 = 8192;
const LEAST_COST: u32 = 64;
/// A long run costs 1 for each so many steps of its lanes.
const STEPS_PER_COST: u64 = 2048;
/// A run that uses up its fuel takes as long as very many others.
const ENDLESS_COST: u32 = 2048;
/// Growth stops at 4 to the power of this times the first size.
const MAX_GROWTH: u32 = 5;
/// A larger workgroup runs alone.
const SMALL_WORKGROUP: u32 = 64;

pub(super) fn sets(pipeline: &Pipeline<'_>, needs: &Needs, given: &Inputs) -> Vec<Inputs> {
    let mut search = Search {
        pipeline,
        needs,
        given,
        budget: BUDGET,
        growth: fill::growables(needs).into_iter().map(|growable| (growable, 0)).collect(),
        failed_growths: 0,
        most_work: 0,
        takes_estimates: false,
    };
    let mut found: Vec<_> = (0..).zip(STYLES).filter_map(|(number, style)| search.set(number, style)).collect();
    found.sort_by_key(|set| set.work == 0);
    if found.is_empty() {
        let recipe = Recipe { key: given.seed.into(), style: STYLES[0], growth: BTreeMap::new() };
        return vec![fill::by_recipe(needs, given.clone(), &recipe)];
    }
    found.into_iter().map(|set| set.inputs).collect()
}

struct Search<'a> {
    pipeline: &'a Pipeline<'a>,
    needs: &'a Needs,
    given: &'a Inputs,
    budget: u32,
    /// What the first set that was found needed, which later ones start from.
    growth: BTreeMap<Growable, u32>,
    failed_growths: u32,
    most_work: usize,
    /// Whether a set will do on which only estimates decide the branches. A device cannot be judged on one.
    takes_estimates: bool,
}

/// A set on which the pipeline is defined.
struct Defined {
    inputs: Inputs,
    /// How many of the scalars that it writes can be compared.
    work: usize,
}

impl Search<'_> {
    fn set(&mut self, number: u32, mut style: Style) -> Option<Defined> {
        let mut start = Inputs { seed: self.given.seed.wrapping_add(number), ..self.given.clone() };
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
            if self.budget == 0 {
                break;
            }
            self.takes_estimates = number % 2 == 1 || attempt + 1 == TRIES_PER_SET;
            let key = Dice::keyed(&[start.seed.into(), attempt]).bits();
            match self.run_and_grow(&start, Recipe { key, style, growth: self.growth.clone() }) {
                Ok(set) => {
                    self.most_work = self.most_work.max(set.work);
                    if best.as_ref().is_none_or(|best| set.work > best.work) {
                        best = Some(set);
                    }
                    let work = best.as_ref().map_or(0, |best| best.work);
                    // Other numbers may get past an early exit, or keep a root's operand positive.
                    if attempt >= 2 || work > 0 && 2 * work >= self.most_work {
                        break;
                    }
                }
                Err(stop) => match stop.reason {
                    Reason::Undefined(_) | Reason::OutOfFuel => {
                        style = tamer(style, attempt);
                        start.draw = Draw { patch_size: start.draw.patch_size, ..self.given.draw };
                        // A shader may take its few vertices from a table.
                        if may_choose_draw && attempt >= 1 && is_out_of_range(&stop) {
                            start.draw.vertices = 3;
                        }
                    }
                    // The fewer lanes there are, the likelier it is that none is at the edge of a branch.
                    Reason::Unspecified if attempt >= 1 => {
                        style.floats = Floats::Unit;
                        if may_choose_draw && attempt >= 2 {
                            start.draw = Draw { vertices: 3, fragments: 4, ..Draw::default() };
                        }
                    }
                    Reason::Unspecified => {}
                    _ => self.budget = self.budget.saturating_sub(BUDGET / 3),
                },
            }
        }
        best
    }

    /// One in which the built-ins that are otherwise 0 are not.
    fn wider_draw(&self) -> Draw {
        let is_repeated =
            self.needs.stages.iter().any(|it| it.knows_its_workgroup && it.workgroup_lanes() <= SMALL_WORKGROUP);
        // What is given may be only as large as the plain draw needs.
        if !self.given.buffers.is_empty() || !self.given.images.is_empty() {
            Draw::default()
        } else if is_repeated {
            Draw { workgroups: [2, 2, 1], ..Draw::default() }
        } else {
            Draw { instance: 1, view_index: 1, ..Draw::default() }
        }
    }

    /// After an access out of range, finds the least sizes at which there is none.
    fn run_and_grow(&mut self, start: &Inputs, mut recipe: Recipe) -> Result<Defined, Stop> {
        let stop = match self.run(start, &recipe) {
            Err(stop) if is_out_of_range(&stop) && !recipe.growth.is_empty() && self.failed_growths < 3 => stop,
            other => return other,
        };
        let first = recipe.growth.clone();
        let mut found = Err(stop);
        // An index of any size must not make a set huge, once there is one that is not.
        let most = if self.most_work == 0 { MAX_GROWTH } else { 2 };
        for times in 1..=most {
            if self.budget == 0 || !found.as_ref().is_err_and(is_out_of_range) {
                break;
            }
            recipe.growth = first.iter().map(|(&what, &own)| (what, (own + times).min(MAX_GROWTH))).collect();
            found = self.run(start, &recipe);
        }
        let mut found = found.inspect_err(|_| self.failed_growths += 1)?;
        for (&what, &times) in first.iter().filter(|_| first.len() > 1).take(8) {
            let mut smaller = recipe.clone();
            smaller.growth.insert(what, times);
            if let Ok(set) = self.run(start, &smaller) {
                (found, recipe) = (set, smaller);
            }
        }
        if self.most_work == 0 {
            self.growth = recipe.growth;
        }
        Ok(found)
    }

    fn run(&mut self, start: &Inputs, recipe: &Recipe) -> Result<Defined, Stop> {
        let inputs = fill::by_recipe(self.needs, start.clone(), recipe);
        let (mut outcome, mut steps) = try_out(&self.pipeline.modules(), &inputs, Mode::Ranges);
        let is_open =
            |stop: &Stop| matches!(stop.reason, Reason::Unspecified | Reason::Undefined(Undefined::Divergence));
        if self.takes_estimates && outcome.as_ref().is_err_and(is_open) {
            (outcome, steps) = try_out(&self.pipeline.modules(), &inputs, Mode::Estimates);
        }
        let groups = inputs.draw.workgroups.into_iter().fold(1, u32::saturating_mul);
        let lanes = self.needs.stages.iter().map(|stage| stage.workgroup_lanes().saturating_mul(groups)).max();
        let is_endless = outcome.as_ref().is_err_and(|stop| stop.reason == Reason::OutOfFuel);
        let cost = if is_endless { ENDLESS_COST } else { lanes.unwrap_or(0).clamp(LEAST_COST, ENDLESS_COST / 2) };
        self.budget = self.budget.saturating_sub(cost.max((steps / STEPS_PER_COST) as u32));
        Ok(Defined { work: work(&outcome?, &Resources::new(&inputs)?), inputs })
    }
}

fn is_out_of_range(stop: &Stop) -> bool {
    stop.reason == Reason::Undefined(Undefined::OutOfRange)
}

/// Indices are tamed first, since they are the likeliest cause. Data can be a divisor or a shift.
fn tamer(style: Style, attempt: u64) -> Style {
    match attempt {
        0 => Style { steering: style.steering.tamer(), ..style },
        1 => Style { floats: Floats::Unit, data: style.data.tamer(), ..style },
        _ => Style { floats: Floats::Unit, steering: style.steering.tamer(), data: Integers::Small },
    }
}

fn work(outcome: &Outcome, start: &Resources) -> usize {
    let specified = |varyings: &Varyings| varyings.iter().filter(|(.., cell)| cell.is_specified()).count();
    let mut count = 0;
    for lane in outcome.stages.iter().flat_map(|stage| &stage.groups).flat_map(|group| &group.lanes) {
        count += specified(&lane.vertex.varyings);
        for emission in &lane.emissions {
            if let Emission::Vertex { vertex, .. } = emission {
                count += specified(&vertex.varyings);
            }
        }
    }
    for (after, before) in
        outcome.resources.buffers.iter().zip(&start.buffers).filter(|(after, before)| after != before)
    {
        let is_new = |&(offset, width, cell): &_| before.load(offset, width) != Some(cell);
        count += after.scalars().filter(is_new).filter(|(.., cell)| cell.is_specified()).count();
    }
    for (after, before) in outcome.resources.images.iter().zip(&start.images) {
        let cells = after.texels().as_flattened().iter().zip(before.texels().as_flattened());
        count += cells.filter(|(after, before)| after != before && after.is_specified()).count();
    }
    count
}

//! What a language gives the reducer, and the delta debugging that the reducer gives it.

use super::Guard;
use crate::case::Case;
use crate::language::Standing;
use shadewright_spirv::shrink::Places;

/// Each count only matters where those before it are equal.
pub(crate) type Size = [usize; 6];

/// Simplifies the chosen places of a copy of the best case, whose standing it is given.
pub(crate) type Step<'a> = &'a dyn Fn(&mut Case, &Standing, &mut Places);

/// One language's part in a reduction.
pub(crate) trait Shrinker {
    /// Tries its steps until none helps, the boldest first.
    fn shrink(&self, search: &mut dyn Search);

    /// Clears away what a step has left unused. Without `sweeps` dead code stays, which some faults need.
    fn tidy(&self, _candidate: &mut Case, _sweeps: bool) {}

    /// The size, and a hash that tells the case from others. `None` if it is malformed.
    fn measure(&self, case: &Case) -> Option<(Size, u64)>;

    /// Whether a hash is the sum of those of a case's parts. The difference of two then stands for an edit, and one
    /// that lost the failure is not tried again after others have been made.
    fn has_additive_hashes(&self) -> bool {
        false
    }

    /// `None` if the case is less valid or less defined than the best one.
    fn examine(&self, case: &Case, best: &Standing, guard: Guard) -> Option<Standing>;

    /// Makes the best case read well.
    fn polish(&self, _search: &mut dyn Search, _was_cut_short: bool) {}
}

/// The reducer, as a [`Shrinker`] sees it.
pub(crate) trait Search {
    fn best(&self) -> &Case;

    fn standing(&self) -> &Standing;

    fn is_spent(&self) -> bool;

    /// Takes a candidate that is smaller, passes the guard and has the failure.
    fn offer(&mut self, candidate: Case) -> bool;

    /// As `offer`, whatever its size.
    fn restart_from(&mut self, case: Case) -> bool;

    /// Lets edits that lost the failure be tried again.
    fn forget_edits(&mut self);

    fn offer_step(&mut self, step: Step<'_>, mut places: Places) -> bool {
        let mut candidate = self.best().clone();
        step(&mut candidate, self.standing(), &mut places);
        self.offer(candidate)
    }

    fn count_places(&self, step: Step<'_>) -> usize {
        let mut places = Places::none();
        step(&mut self.best().clone(), self.standing(), &mut places);
        places.visited()
    }

    /// Tries all of a step's places at once, then halves of them, and so on down to one at a time.
    fn exhaust(&mut self, step: Step<'_>) -> bool {
        let (mut progress, mut chunk) = (false, if self.is_spent() { 0 } else { self.count_places(step) });
        while chunk > 0 && !self.is_spent() {
            progress |= self.scan(step, chunk);
            chunk = if chunk == 1 { 0 } else { chunk.div_ceil(2) };
        }
        progress
    }

    /// Goes from the last place back: a late instruction takes with it the earlier ones that only it used.
    fn scan(&mut self, step: Step<'_>, chunk: usize) -> bool {
        let (mut progress, mut end) = (false, if self.is_spent() { 0 } else { self.count_places(step) });
        while end > 0 && !self.is_spent() {
            let start = end.saturating_sub(chunk);
            end = start;
            if self.offer_step(step, Places::choosing(start..start + chunk)) {
                progress = true;
                end = start.min(self.count_places(step));
            }
        }
        progress
    }

    /// The steps take turns, with ever smaller chunks, so none spends checks on single instructions that another would
    /// have removed by the hundred. Each comes with the usual number of instructions for one of its places.
    fn interleave(&mut self, steps: &[(Step<'_>, usize)]) -> bool {
        let (mut progress, mut chunk) = (false, usize::MAX);
        while chunk > 1 && !self.is_spent() {
            chunk = chunk.min(self.best().source.instruction_count()).div_ceil(2).max(1);
            for &(step, instructions_per_place) in steps {
                progress |= self.scan(step, chunk.div_ceil(instructions_per_place));
            }
        }
        progress
    }
}

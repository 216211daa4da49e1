//! Textures for the comparison of two modules.
//!
//! A sample is a hash of its operands, so that any real difference in them shows. To let a coordinate differ in its last
//! bits, the reference's run notes each sample, and the candidate gets the same texel for operands that are as close as
//! their errors allow. That assumes nothing about the texture, not even that it is smooth.

use super::ranges::Estimate;
use crate::machine::{Cell, Lookup, LookupOperand};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// How far apart two operands may be beyond their errors, as a share of the larger of 1 and their size.
const LAST_BITS: f64 = 4.0 * f32::EPSILON as f64;
/// Further samples are unspecified.
const MAX_NOTES: usize = 1 << 19;

/// The group, the lane, and all about a sample but the values of its floats.
type Key = (u32, usize, Lookup);

pub(super) struct Query {
    key: Key,
    /// The value and the error of each.
    floats: SmallVec<[[f64; 2]; 4]>,
}

impl Query {
    /// `lookup` has no operands yet.
    pub fn new(lookup: Lookup, group: u32, lane: usize) -> Self {
        Self { key: (group, lane, lookup), floats: SmallVec::new() }
    }

    pub fn add(&mut self, role: LookupOperand, cells: impl Iterator<Item = Cell> + Clone) {
        let estimate = |cell: Cell| {
            let [value, error] = cell.estimate(32).filter(|[value, _]| role.is_float() && value.is_finite())?;
            Some([value, error + LAST_BITS * value.abs().max(1.0)])
        };
        self.floats.extend(cells.clone().filter_map(estimate));
        self.key.2.add(role, cells.map(|cell| if estimate(cell).is_some() { Cell::float(1.0) } else { cell }));
    }
}

struct Note {
    floats: SmallVec<[[f64; 2]; 4]>,
    /// Of the floats, to sort by.
    sum: f64,
    texel: [Cell; 4],
}

#[derive(Default)]
struct Notes {
    sorted: Vec<Note>,
    /// The greatest error of any one's sum.
    error: f64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Unused,
    Noting,
    Answering,
}

#[derive(Default)]
pub(crate) struct Lookups {
    phase: Phase,
    notes: FxHashMap<Key, Notes>,
    count: usize,
}

impl Lookups {
    /// For the reference.
    pub fn noting() -> Self {
        Self { phase: Phase::Noting, ..Self::default() }
    }

    /// For the candidate, from what the reference has noted.
    pub fn answering(mut self) -> Self {
        if self.phase == Phase::Noting {
            self.notes.values_mut().for_each(|notes| notes.sorted.sort_by(|a, b| a.sum.total_cmp(&b.sum)));
            self.phase = Phase::Answering;
        }
        self
    }

    pub(super) fn is_in_use(&self) -> bool {
        self.phase != Phase::Unused
    }

    /// `own` is the hash of the query's operands.
    pub(super) fn answer(&mut self, query: Query, own: [Cell; 4]) -> [Estimate; 4] {
        let [sum, error] = weighted_sum(&query.floats);
        if !own[0].is_known() {
            return own.map(Estimate::certain);
        }
        if self.phase == Phase::Noting {
            if self.count == MAX_NOTES {
                return [Estimate::certain(Cell::UNSPECIFIED); 4];
            }
            self.count += 1;
            let notes = self.notes.entry(query.key).or_default();
            notes.error = notes.error.max(error);
            notes.sorted.push(Note { floats: query.floats, sum, texel: own });
            return own.map(Estimate::certain);
        }
        let Some(notes) = self.notes.get(&query.key) else { return own.map(Estimate::certain) };
        let reach = error + notes.error;
        let from_first = &notes.sorted[notes.sorted.partition_point(|note| note.sum < sum - reach)..];
        let within_reach = from_first.iter().take_while(|note| note.sum <= sum + reach);
        let mut close = within_reach.filter(|note| are_close(&note.floats, &query.floats));
        let distance = |note: &Note| if note.texel == own { -1.0 } else { (note.sum - sum).abs() };
        let Some(nearest) = close.clone().min_by(|a, b| distance(a).total_cmp(&distance(b))) else {
            return own.map(Estimate::certain);
        };
        let is_ambiguous = close.any(|note| note.texel != nearest.texel);
        nearest.texel.map(if is_ambiguous { Estimate::guess } else { Estimate::certain })
    }
}

fn are_close(a: &[[f64; 2]], b: &[[f64; 2]]) -> bool {
    a.iter().zip(b).all(|([a, a_error], [b, b_error])| (a - b).abs() <= a_error + b_error)
}

/// The weights keep the taps of a regular grid apart.
fn weighted_sum(floats: &[[f64; 2]]) -> [f64; 2] {
    floats.iter().fold([0.0; 2], |[sum, total], [value, error]| [0.618 * sum + value, 0.618 * total + error])
}

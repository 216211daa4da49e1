//! Finds the memory whose contents depend on the order of invocations, which a device is free to choose.
//!
//! The evaluator runs lanes in one order, and learns that an access was contended only when a later one meets it. So
//! one run finds such places, and the next leaves open all that is read from them or stored there.

use super::{Cell, Stage};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The least unit of memory that accesses can contend for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Spot {
    Byte { buffer: usize, offset: u64 },
    Texel { image: usize, texel: usize },
    Shared { group: u32, register: u32 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Touch {
    Load,
    Store([Cell; 4]),
    Atomic(spirv::Op),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Invocation {
    pub stage: Stage,
    pub group: u32,
    /// How many barriers its group has passed.
    pub phase: u32,
    pub lane: usize,
}

/// What is left open of one access.
#[derive(Clone, Copy, Debug, Default)]
pub struct Doubt {
    pub of_result: bool,
    pub of_contents: bool,
}

impl Doubt {
    pub fn result(self, cell: Cell) -> Cell {
        if self.of_result && cell.is_specified() { Cell::UNSPECIFIED } else { cell }
    }

    pub fn contents(self, cell: Cell) -> Cell {
        if self.of_contents { Cell::UNSPECIFIED } else { cell }
    }
}

/// Copies share what has been found, so any two are equal.
#[derive(Clone, Debug, Default)]
pub struct Order(Arc<Mutex<Log>>);

impl PartialEq for Order {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Order {}

#[derive(Debug, Default)]
struct Log {
    touches: FxHashMap<Spot, Vec<Touchers>>,
    /// Where a load meets a write.
    open_loads: FxHashSet<Spot>,
    /// Where an atomic meets a write.
    open_atomics: FxHashSet<Spot>,
    /// Where writes meet that do not commute.
    open_contents: FxHashSet<Spot>,
    has_news: bool,
}

/// Those that touched a spot in one way.
#[derive(Debug)]
struct Touchers {
    touch: Touch,
    last: Invocation,
    /// Another lane did so in the same phase as the last.
    has_other_lane: bool,
    has_other_group: bool,
}

impl Touchers {
    fn is_of_other_group(&self, who: Invocation) -> bool {
        self.has_other_group || (self.last.stage, self.last.group) != (who.stage, who.group)
    }

    fn is_beside(&self, who: Invocation) -> bool {
        self.last.phase == who.phase && (self.has_other_lane || self.last.lane != who.lane)
    }
}

impl Order {
    fn log(&self) -> MutexGuard<'_, Log> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A copy for a new run, which knows the places that earlier runs have found.
    pub fn for_next_run(&self) -> Self {
        self.log().touches.clear();
        self.clone()
    }

    /// After a run: whether it found a place that it had taken as settled.
    pub fn needs_another_run(&self) -> bool {
        let mut log = self.log();
        log.touches.clear();
        std::mem::take(&mut log.has_news)
    }

    pub fn touch(&self, spots: impl Iterator<Item = Spot>, who: Invocation, touch: Touch) -> Doubt {
        let (mut log, mut doubt) = (self.log(), Doubt::default());
        for spot in spots {
            log.record(spot, who, touch);
            let reads = if touch == Touch::Load { &log.open_loads } else { &log.open_atomics };
            doubt.of_result |= reads.contains(&spot);
            doubt.of_contents |= log.open_contents.contains(&spot);
        }
        doubt
    }
}

impl Log {
    fn record(&mut self, spot: Spot, who: Invocation, touch: Touch) {
        let all = self.touches.entry(spot).or_default();
        for earlier in all.iter().filter(|it| it.is_of_other_group(who) || it.is_beside(who)) {
            for (own, other) in [(touch, earlier.touch), (earlier.touch, touch)] {
                match (own, other) {
                    (_, Touch::Load) => {}
                    (Touch::Load, _) => self.has_news |= self.open_loads.insert(spot),
                    (Touch::Atomic(_), _) => self.has_news |= self.open_atomics.insert(spot),
                    (Touch::Store(_), _) => {}
                }
            }
            if !commute(touch, earlier.touch) {
                self.has_news |= self.open_contents.insert(spot);
            }
        }
        // Stores of differing values share one entry, so that a loop does not make the list long.
        let is_alike =
            |it: &&mut Touchers| it.touch == touch || matches!((it.touch, touch), (Touch::Store(_), Touch::Store(_)));
        match all.iter_mut().find(is_alike) {
            Some(same) => {
                (same.has_other_group, same.has_other_lane) = (same.is_of_other_group(who), same.is_beside(who));
                same.touch = if same.touch == touch { touch } else { Touch::Store([Cell::UNSPECIFIED; 4]) };
                same.last = who;
            }
            None => all.push(Touchers { touch, last: who, has_other_lane: false, has_other_group: false }),
        }
    }
}

/// Whether they leave the same contents in either order.
fn commute(a: Touch, b: Touch) -> bool {
    use spirv::Op::*;
    let adds = |op| matches!(op, AtomicIAdd | AtomicISub | AtomicIIncrement | AtomicIDecrement);
    let selects = |op| matches!(op, AtomicSMin | AtomicSMax | AtomicUMin | AtomicUMax | AtomicFMinEXT | AtomicFMaxEXT);
    let is_bitwise = |op| matches!(op, AtomicAnd | AtomicOr | AtomicXor);
    match (a, b) {
        (Touch::Load, _) | (_, Touch::Load) => true,
        (Touch::Store(a), Touch::Store(b)) => a == b,
        (Touch::Atomic(a), Touch::Atomic(b)) => adds(a) && adds(b) || a == b && (selects(a) || is_bitwise(a)),
        _ => false,
    }
}

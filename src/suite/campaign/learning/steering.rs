//! Makes cases that have none of some features.
//!
//! A generator takes a record of bytes for each statement, and any bytes give a case that is valid and defined. So a case
//! is grown a few records at a time, and records that bring in an unwanted feature are rolled again. Nothing here
//! knows what a generator can write.

use super::features::{self, Features};
use crate::campaign::Cases;
use crate::case::Case;
use crate::check::{Compilation, Compiler, Finding, Shadewright};
use crate::language::ir::generator::BYTES;
use crate::language::{self, Source};
use crate::panic;
use crate::report::{Lesson, Lessons};
use shadewright_recompiler::Optimisation;
use shadewright_spirv::dice::{Dice, RECORD};

/// The first records decide what holds for a whole case, such as its stages. These counts include a statement or more.
const HEAD_OF_IR: usize = 9;
const HEAD_OF_OTHERS: usize = 3;
const ATTEMPTS_AT_HEAD: usize = 32;
const ATTEMPTS_AT_GROWTH: usize = 48;
const FIRST_STEP: usize = 4;
/// A mutant costs far more than a generated case.
const ATTEMPTS_AT_MUTANT: usize = 8;
/// In percent of the trials. The others keep each lesson's features with the second chance, since a case that has
/// several never gets past the first.
const UNTOUCHED: u32 = 40;
const KEPT_IN_TRIAL: u32 = 35;
/// In percent of a variation's records.
const ROLLED_AGAIN: u32 = 45;

/// A case, and what a subject gets of it.
pub struct Draft {
    pub case: Case,
    /// Empty if it does not compile.
    pub modules: Vec<Module>,
    /// The number that chose its generator or its seed.
    pub number: u64,
    /// What its generator read, if that is known.
    pub bytes: Vec<u8>,
}

pub struct Module {
    pub words: Vec<u32>,
    pub features: Features,
}

impl Draft {
    pub fn of(case: Case, number: u64) -> Self {
        let module = |words: Vec<u32>| Module { features: features::of_module(&words), words };
        let modules = as_written(&case).unwrap_or_default().into_iter().map(module).collect();
        Self { modules, ..Self::unread(case, number) }
    }

    /// Without its modules, for a campaign that learns nothing.
    pub fn unread(case: Case, number: u64) -> Self {
        Self { case, modules: Vec::new(), number, bytes: Vec::new() }
    }

    pub fn has(&self, lesson: &Lesson) -> bool {
        lesson.features.iter().all(|name| self.modules.iter().any(|module| module.features.contains(name)))
    }

    pub fn has_any(&self, lessons: &[&Lesson]) -> bool {
        lessons.iter().any(|lesson| self.has(lesson))
    }

    fn avoids(&self, lessons: &[&Lesson]) -> bool {
        !self.modules.is_empty() && !self.has_any(lessons)
    }

    fn words(&self) -> impl Iterator<Item = &Vec<u32>> {
        self.modules.iter().map(|module| &module.words)
    }
}

fn as_written(case: &Case) -> Option<Vec<Vec<u32>>> {
    if let Source::Spirv(modules) = &case.source {
        return Some(modules.clone());
    }
    let compile = || {
        let case = language::translate(case).ok()?;
        let compilation = Compilation { optimisation: Optimisation::AsWritten, ..Compilation::of(&case) };
        Shadewright::default().compile(&compilation, &mut ()).ok()
    };
    Some(panic::catch(compile).ok()??.into_iter().map(|module| module.words).collect())
}

pub fn head_of(case: &Case) -> usize {
    if case.source.is_ir() { HEAD_OF_IR } else { HEAD_OF_OTHERS }
}

/// Steers the case of one number. What comes of it depends on the lessons and on that number alone.
pub struct Steering<'a> {
    cases: &'a Cases,
    index: u64,
    dice: Dice,
    /// The case may have features that others leave out.
    pub is_trial: bool,
}

/// The error is a panic of the generator.
type Made<T> = Result<T, Finding>;

impl<'a> Steering<'a> {
    pub fn new(cases: &'a Cases, index: u64) -> Self {
        const KEY: u64 = 0x6c65_6172;
        let mut dice = Dice::keyed(&[cases.seed, index, KEY]);
        Self { cases, index, is_trial: dice.below(Lessons::TRIAL_INTERVAL) == 0, dice }
    }

    /// The lessons that this case heeds.
    pub fn heeded<'b>(&mut self, lessons: &'b [Lesson]) -> Vec<&'b Lesson> {
        if self.is_trial && self.dice.chance(UNTOUCHED) {
            return Vec::new();
        }
        let device = self.cases.device_of(self.index).map(|position| &self.cases.devices[position].name);
        let applies = |lesson: &&Lesson| lesson.obstacle.device.is_none() || lesson.obstacle.device.as_ref() == device;
        lessons.iter().filter(applies).filter(|_| !self.is_trial || !self.dice.chance(KEPT_IN_TRIAL)).collect()
    }

    /// The case of the number, unless that has a lesson's features and another can be found that has not.
    pub fn case(&mut self, lessons: &[&Lesson]) -> Made<Draft> {
        let usual =
            Draft { bytes: self.cases.bytes_of(self.index), ..Draft::of(self.cases.get(self.index)?, self.index) };
        if !usual.has_any(lessons) {
            return Ok(usual);
        }
        let other = if self.cases.seeds.is_some() { self.other_mutant(lessons)? } else { self.grown(lessons)? };
        Ok(other.unwrap_or(usual))
    }

    fn other_mutant(&mut self, lessons: &[&Lesson]) -> Made<Option<Draft>> {
        for _ in 0..ATTEMPTS_AT_MUTANT {
            let number = self.dice.bits();
            let mutant = Draft::of(self.cases.get(number)?, number);
            if mutant.avoids(lessons) {
                return Ok(Some(mutant));
            }
        }
        Ok(None)
    }

    fn grown(&mut self, lessons: &[&Lesson]) -> Made<Option<Draft>> {
        let mut in_every_head = lessons.to_vec();
        if let Some(head) = self.head(lessons, &mut in_every_head)? {
            return self.grow(head, lessons).map(Some);
        }
        // What the options force on every case must not keep the other lessons from being heeded.
        let is_avoidable = |lesson: &&Lesson| !in_every_head.iter().any(|other| other.says_the_same(lesson));
        let avoidable: Vec<_> = lessons.iter().copied().filter(is_avoidable).collect();
        if avoidable.is_empty() {
            return Ok(None);
        }
        self.head(&avoidable, &mut Vec::new())?.map(|head| self.grow(head, &avoidable)).transpose()
    }

    /// A short case that avoids the lessons. `in_every_head` keeps those that each attempt had.
    fn head(&mut self, lessons: &[&Lesson], in_every_head: &mut Vec<&Lesson>) -> Made<Option<Draft>> {
        let mut records = head_of(&self.cases.generate(self.index, self.index, &[])?);
        let mut number = self.index;
        for attempt in 0..ATTEMPTS_AT_HEAD {
            // Its own generator may write the feature into every case.
            if attempt >= ATTEMPTS_AT_HEAD * 3 / 4 {
                number = self.dice.bits() >> 1;
                records = head_of(&self.cases.generate(number, self.index, &[])?);
            }
            let bytes = self.records(records);
            let head = self.draft(number, bytes)?;
            if head.avoids(lessons) {
                return Ok(Some(head));
            }
            in_every_head.retain(|lesson| head.modules.is_empty() || head.has(lesson));
        }
        Ok(None)
    }

    fn grow(&mut self, mut draft: Draft, lessons: &[&Lesson]) -> Made<Draft> {
        let mut step = FIRST_STEP;
        for _ in 0..ATTEMPTS_AT_GROWTH {
            let room = BYTES.saturating_sub(draft.bytes.len()) / RECORD;
            if room == 0 {
                break;
            }
            let bytes = [draft.bytes.clone(), self.records(step.min(room))].concat();
            let longer = self.draft(draft.number, bytes)?;
            if !longer.avoids(lessons) {
                step = step.div_ceil(2);
            } else if step > 1 && longer.words().eq(draft.words()) {
                // The generator reads no further.
                break;
            } else {
                (draft, step) = (longer, step * 2);
            }
        }
        Ok(draft)
    }

    /// A case that shares a part of its statements with this one. A mutant has none.
    pub fn variation(&mut self, draft: &Draft) -> Option<Draft> {
        if self.cases.seeds.is_some() {
            return None;
        }
        let (head, mut bytes) = (head_of(&draft.case), draft.bytes.clone());
        bytes.truncate(self.dice.pick(&[BYTES, BYTES, (head + 2) * RECORD, (head + 6) * RECORD]));
        // Other first records would mostly change every statement.
        let kept = self.dice.pick(&[0, head - 1, head - 1]);
        for record in bytes.chunks_exact_mut(RECORD).skip(kept) {
            if self.dice.chance(ROLLED_AGAIN) {
                record.copy_from_slice(&self.records(1));
            }
        }
        self.draft(draft.number, bytes).ok()
    }

    fn records(&mut self, count: usize) -> Vec<u8> {
        (0..count * RECORD).map(|_| self.dice.bits() as u8).collect()
    }

    fn draft(&self, number: u64, bytes: Vec<u8>) -> Made<Draft> {
        let draft = Draft::of(self.cases.generate(number, self.index, &bytes)?, number);
        Ok(Draft { bytes, ..draft })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::{Checker, Verdict};
    use crate::report::{Obstacle, ObstacleKind};

    #[test]
    fn steered_cases_lack_the_features_and_are_still_large_and_sound() {
        let obstacle = Obstacle { kind: ObstacleKind::Declined, reason: String::new(), device: None };
        // No module can do without the last.
        let lessons = ["the type f64", "LoopMerge", "a NaN or infinite constant", "TypeImage", "EntryPoint"]
            .map(|name| Lesson::new([name.to_owned()].into(), obstacle.clone()));
        let lessons: Vec<_> = lessons.iter().collect();
        let mut cases = Cases { seed: 3, as_written: true, spirv_percent: 50, ..Cases::default() };
        cases.options.comparable = true;
        let (mut changed, mut sizes, mut passed) = (0, [0, 0], 0);
        for index in 0..24 {
            let usual = Draft::of(cases.get(index).unwrap(), index);
            let steered = Steering::new(&cases, index).case(&lessons).unwrap();
            assert!(!steered.has_any(&lessons[..4]), "{index}");
            changed += u32::from(usual.has_any(&lessons[..4]));
            sizes =
                [sizes[0] + usual.case.source.instruction_count(), sizes[1] + steered.case.source.instruction_count()];
            let report = Checker::default().check(&steered.case);
            assert!(!matches!(report.verdict, Verdict::Failed(_) | Verdict::BadCase(_)), "{:?}", report.verdict);
            passed += u32::from(matches!(report.verdict, Verdict::Pass) && report.compared > 0);
        }
        assert!(changed >= 12 && passed >= 20 && sizes[1] * 3 > sizes[0], "{changed} {passed} {sizes:?}");
    }
}

//! Makes lessons of what became of the latest modules, and drops those that prove wrong.
//!
//! The same observations in the same order give the same lessons.

use super::features::Features;
use super::fit::{self, Column, Rows, Rule};
use crate::report::{Lesson, Obstacle, ObstacleKind};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// How many observations are kept.
const WINDOW: usize = 3000;
/// Lessons are made again once the observations have grown by this part, within these bounds.
const GROWTH_BETWEEN_FITS: usize = 16;
const LEAST_BETWEEN_FITS: usize = 4;
const MOST_BETWEEN_FITS: usize = 256;
/// A tool that rejects modules at random must not get a lesson for each of them.
const MOST_LESSONS: usize = 400;
/// How many differently worded complaints make a lesson.
const LEAST_ALIKE: u32 = 6;
/// A lesson goes once a run of passes is less likely than this, or it stops under a quarter of its cases.
const UNLIKELY: f64 = 0.01;
const LEAST_PASSES_TO_DROP: u64 = 3;

/// What became of a module, or of the modules of a case together.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub obstacle: Option<Obstacle>,
    /// The subject neither declined nor rejected it.
    pub is_taken: bool,
    /// It passed every check, on this device if there was one.
    pub is_passed: bool,
    pub device: Option<String>,
}

impl Outcome {
    /// One that met another obstacle first says nothing of this one.
    fn got_past(&self, obstacle: &Obstacle) -> bool {
        match (&obstacle.device, obstacle.kind) {
            (Some(_), _) => self.is_passed && self.device == obstacle.device,
            (None, ObstacleKind::Failed) => self.is_passed,
            (None, ObstacleKind::Declined | ObstacleKind::Rejected) => self.is_taken,
        }
    }
}

pub struct Observation {
    /// Their numbers, in order.
    features: Vec<u32>,
    outcome: Outcome,
}

#[derive(Default)]
pub struct Learner {
    pub lessons: Vec<Lesson>,
    numbers: FxHashMap<String, u32>,
    window: VecDeque<Observation>,
    observed: usize,
    next_fit: usize,
    /// Those with a lesson that a module has got past since the last fit.
    doubted: BTreeSet<Obstacle>,
}

impl Learner {
    pub fn new(lessons: Vec<Lesson>) -> Self {
        Self { lessons, ..Self::default() }
    }

    /// In the small form in which it can wait for its turn.
    pub fn observation(&mut self, features: Features, outcome: Outcome) -> Observation {
        let number_of = |name| {
            let next = self.numbers.len() as u32;
            *self.numbers.entry(name).or_insert(next)
        };
        let mut features: Vec<_> = features.into_iter().map(number_of).collect();
        features.sort_unstable();
        Observation { features, outcome }
    }

    fn has_all(&self, observation: &Observation, features: &BTreeSet<String>) -> bool {
        let has =
            |name| self.numbers.get(name).is_some_and(|number| observation.features.binary_search(number).is_ok());
        features.iter().all(has)
    }

    /// It says whether the lessons may have changed.
    pub fn observe(&mut self, observation: Observation) -> bool {
        let mut has_dropped = false;
        for mut lesson in std::mem::take(&mut self.lessons) {
            if self.has_all(&observation, &lesson.features) {
                self.count(&mut lesson, &observation.outcome);
            }
            if is_disproved(&lesson) {
                self.forget_evidence_of(&lesson);
                has_dropped = true;
            } else {
                self.lessons.push(lesson);
            }
        }
        if self.window.len() == WINDOW {
            self.window.pop_front();
        }
        self.window.push_back(observation);
        self.observed += 1;
        let is_due = self.observed >= self.next_fit;
        if is_due {
            self.fit();
        }
        is_due || has_dropped
    }

    fn count(&mut self, lesson: &mut Lesson, outcome: &Outcome) {
        if outcome.obstacle.as_ref() == Some(&lesson.obstacle) {
            lesson.stopped = lesson.stopped.saturating_add(1);
            lesson.passed_in_a_row = 0;
        } else if outcome.got_past(&lesson.obstacle) {
            lesson.passed = lesson.passed.saturating_add(1);
            lesson.passed_in_a_row = lesson.passed_in_a_row.saturating_add(1);
            self.doubted.insert(lesson.obstacle.clone());
        }
    }

    /// Or what a tool did before it was fixed would teach the lesson again.
    fn forget_evidence_of(&mut self, lesson: &Lesson) {
        let mut window = std::mem::take(&mut self.window);
        window.retain(|old| {
            old.outcome.obstacle.as_ref() != Some(&lesson.obstacle) || !self.has_all(old, &lesson.features)
        });
        self.window = window;
    }

    /// Makes the lessons again of each obstacle that they do not explain well.
    pub fn fit(&mut self) {
        let interval = (self.observed / GROWTH_BETWEEN_FITS).clamp(LEAST_BETWEEN_FITS, MOST_BETWEEN_FITS);
        self.next_fit = self.observed + interval;
        let (doubted, mut lessons) = (std::mem::take(&mut self.doubted), std::mem::take(&mut self.lessons));
        let mut met: BTreeMap<&Obstacle, Rows> = BTreeMap::new();
        for (row, observation) in self.window.iter().enumerate() {
            observation.outcome.obstacle.iter().for_each(|obstacle| met.entry(obstacle).or_default().insert(row));
        }
        if !met.is_empty() {
            let table = Table::new(self);
            let mut met: Vec<_> = met.into_iter().collect();
            met.sort_by_key(|(_, rows)| std::cmp::Reverse(rows.count()));
            let mut left_over: BTreeMap<_, Rows> = BTreeMap::new();
            for (obstacle, rows) in met {
                let unexplained = table.unexplained(&rows, obstacle, lessons.iter());
                if unexplained.count() > 1 || doubted.contains(obstacle) {
                    table.refit(obstacle, &rows, &mut lessons);
                }
                if obstacle.kind != ObstacleKind::Failed {
                    let unexplained = table.unexplained(&rows, obstacle, lessons.iter());
                    let pool = left_over.entry((obstacle.kind, &obstacle.device)).or_default();
                    (0..self.window.len()).filter(|&row| unexplained.contains(row)).for_each(|row| pool.insert(row));
                }
            }
            left_over.into_values().for_each(|rows| table.fit_alike(rows, &mut lessons));
        }
        lessons.sort_by_key(|lesson| std::cmp::Reverse(lesson.stopped));
        lessons.truncate(MOST_LESSONS);
        self.lessons = lessons;
    }
}

fn is_disproved(lesson: &Lesson) -> bool {
    let Lesson { stopped, passed, passed_in_a_row, .. } = *lesson;
    let passed_before = passed.saturating_sub(passed_in_a_row) as f64;
    let chance_to_pass = (passed_before + 1.0) / (passed_before + stopped as f64 + 2.0);
    let is_unlikely = libm::pow(chance_to_pass, passed_in_a_row as f64) < UNLIKELY;
    let is_weak = passed > stopped.saturating_add(2).saturating_mul(3);
    passed_in_a_row >= LEAST_PASSES_TO_DROP && is_unlikely || is_weak
}

/// The observations by feature.
struct Table<'a> {
    window: &'a VecDeque<Observation>,
    /// The shorter name comes first, since it is mostly the more general one.
    columns: Vec<Column<'a>>,
}

impl<'a> Table<'a> {
    fn new(learner: &'a Learner) -> Self {
        let mut rows = vec![Rows::default(); learner.numbers.len()];
        for (row, observation) in learner.window.iter().enumerate() {
            observation.features.iter().for_each(|&number| rows[number as usize].insert(row));
        }
        let column =
            |(name, &number): (&'a String, &u32)| Column { name, rows: std::mem::take(&mut rows[number as usize]) };
        let mut columns: Vec<_> = learner.numbers.iter().map(column).collect();
        columns.sort_unstable_by_key(|column| (column.name.len(), column.name));
        Self { window: &learner.window, columns }
    }

    /// Those among `rows` that have all the lesson's features.
    fn matching(&self, rows: &Rows, lesson: &Lesson) -> Rows {
        lesson.features.iter().fold(rows.clone(), |rows, name| {
            let key = (name.len(), name.as_str());
            let place = self.columns.binary_search_by_key(&key, |column| (column.name.len(), column.name));
            place.map_or_else(|_| Rows::default(), |place| rows.and(&self.columns[place].rows))
        })
    }

    /// Those of an obstacle's rows that none of the lessons accounts for. A module may have several things that a tool
    /// does not take, and leaving out one of them is enough. Each bug needs lessons of its own, for `--known` to choose.
    fn unexplained<'b>(&self, rows: &Rows, obstacle: &Obstacle, lessons: impl Iterator<Item = &'b Lesson>) -> Rows {
        let is_alike = |other: &Obstacle| {
            other.kind != ObstacleKind::Failed && (other.kind, &other.device) == (obstacle.kind, &obstacle.device)
        };
        let mut rest = rows.clone();
        for lesson in lessons.filter(|lesson| lesson.obstacle == *obstacle || is_alike(&lesson.obstacle)) {
            rest.remove_all(&self.matching(rows, lesson));
        }
        rest
    }

    fn past(&self, obstacle: &Obstacle) -> Rows {
        (0..self.window.len()).filter(|&row| self.window[row].outcome.got_past(obstacle)).collect()
    }

    /// An older lesson stays, unless the new ones explain all that it does. The window may hold none of its evidence.
    fn refit(&self, obstacle: &Obstacle, rows: &Rows, lessons: &mut Vec<Lesson>) {
        let open = self.unexplained(rows, obstacle, lessons.iter().filter(|lesson| lesson.obstacle != *obstacle));
        let rules = fit::rules(&self.columns, self.window.len(), open, self.past(obstacle));
        let new: Vec<_> = rules.iter().map(|rule| lesson_of(rule, obstacle)).collect();
        let not_by_new = self.unexplained(rows, obstacle, new.iter());
        lessons.retain(|old| {
            if old.obstacle != *obstacle || new.iter().any(|lesson| lesson.says_the_same(old)) {
                return true;
            }
            let evidence = self.matching(rows, old);
            evidence.count() == 0 || evidence.count_common(&not_by_new) > 0
        });
        for lesson in new {
            if !lessons.iter().any(|old| old.says_the_same(&lesson)) {
                lessons.push(lesson);
            }
        }
    }

    /// A tool may word one complaint in many ways, none of which comes often enough by itself.
    fn fit_alike(&self, rows: Rows, lessons: &mut Vec<Lesson>) {
        let first_obstacle = |rows: &Rows| {
            let row = (0..self.window.len()).find(|&row| rows.contains(row))?;
            self.window[row].outcome.obstacle.as_ref()
        };
        let Some(passed) = first_obstacle(&rows).map(|obstacle| self.past(obstacle)) else { return };
        // Unrelated complaints also have features in common, such as those of one generator, but some modules pass with those.
        let is_exact = |rule: &Rule<'_>| rule.stopped.count() >= LEAST_ALIKE && rule.passed.count() == 0;
        for rule in fit::rules(&self.columns, self.window.len(), rows, passed).into_iter().filter(is_exact) {
            lessons.extend(first_obstacle(&rule.stopped).map(|obstacle| lesson_of(&rule, obstacle)));
        }
    }
}

fn lesson_of(rule: &Rule<'_>, obstacle: &Obstacle) -> Lesson {
    let features = rule.features.iter().map(|&name| name.to_owned()).collect();
    let (stopped, passed) = (rule.stopped.count().into(), rule.passed.count().into());
    Lesson { stopped, passed, ..Lesson::new(features, obstacle.clone()) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use shadewright_spirv::dice::Dice;

    /// Each module has some of 200 features, `f0` to `f199`. The tool gives its reason if it declines one.
    fn show(learner: &mut Learner, seed: u64, modules: u32, tool: impl Fn(&Features, &mut Dice) -> Option<String>) {
        let mut dice = Dice::keyed(&[seed]);
        for _ in 0..modules {
            let features: Features = (0..200).filter(|_| dice.chance(20)).map(|number| format!("f{number}")).collect();
            let obstacle = tool(&features, &mut dice).map(|reason| Obstacle {
                kind: ObstacleKind::Declined,
                reason,
                device: None,
            });
            let outcome =
                Outcome { is_taken: obstacle.is_none(), is_passed: obstacle.is_none(), obstacle, device: None };
            let observation = learner.observation(features, outcome);
            learner.observe(observation);
        }
        learner.fit();
    }

    fn learned(learner: &Learner) -> Vec<String> {
        BTreeSet::from_iter(learner.lessons.iter().map(Lesson::what)).into_iter().collect()
    }

    fn picky(features: &Features, _: &mut Dice) -> Option<String> {
        let has = |name: &str| features.contains(name);
        if has("f1") {
            Some("no f1".to_owned())
        } else {
            (has("f2") || has("f3") && has("f4")).then(|| "syntax error".to_owned())
        }
    }

    #[test]
    fn it_finds_single_features_and_pairs_even_behind_one_message() {
        for seed in 0..4 {
            let mut learner = Learner::default();
            show(&mut learner, seed, 600, picky);
            assert_eq!(learned(&learner), ["f1", "f2", "f3, with f4"], "{seed}");
        }
    }

    #[test]
    fn a_complaint_that_never_reads_the_same_still_teaches() {
        let mut learner = Learner::default();
        show(&mut learner, 1, 200, |features, dice| features.contains("f7").then(|| dice.bits().to_string()));
        assert_eq!(learned(&learner), ["f7"]);
    }

    #[test]
    fn a_tool_that_declines_everything_or_at_random_teaches_nothing() {
        for percent in [100, 10] {
            let mut learner = Learner::default();
            show(&mut learner, 2, 600, |_, dice| dice.chance(percent).then(|| "no".to_owned()));
            assert_eq!(learned(&learner), [""; 0], "{percent}");
        }
    }

    #[test]
    fn a_fix_drops_its_lesson_and_no_other() {
        let mut learner = Learner::default();
        show(&mut learner, 3, 600, picky);
        show(&mut learner, 4, 60, |features, dice| picky(features, dice).filter(|reason| reason != "no f1"));
        assert!(!learned(&learner).iter().any(|what| what.contains("f1")), "{:?}", learner.lessons);
        show(&mut learner, 5, 60, |features, _| features.contains("f2").then(|| "syntax error".to_owned()));
        assert!(learned(&learner).contains(&"f2".to_owned()), "{:?}", learner.lessons);
    }
}

//! Which cases a finding stands for.

use crate::case::Case;
use crate::panic;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// One generated case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CaseNumber {
    pub seed: u64,
    /// As its [`Run`](super::Run) has them.
    pub options: String,
    pub case: u64,
}

impl CaseNumber {
    /// The case's file, which says where it comes from. A malformed program may not even print.
    pub(crate) fn file_of(&self, case: &Case) -> Option<Vec<u8>> {
        panic::catch(|| case.text_with_notes(&format!("Case {} of seed {}.", self.case, self.seed)).into_bytes()).ok()
    }
}

/// Some cases of one seed and one set of options.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sequence {
    pub seed: u64,
    pub options: String,
    pub cases: BTreeSet<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CaseList(pub Vec<Sequence>);

impl CaseList {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn position(&self, number: &CaseNumber) -> Option<usize> {
        self.0.iter().position(|sequence| (sequence.seed, &sequence.options) == (number.seed, &number.options))
    }

    pub fn contains(&self, number: &CaseNumber) -> bool {
        self.position(number).is_some_and(|position| self.0[position].cases.contains(&number.case))
    }

    /// It says whether the case is new.
    pub fn insert(&mut self, number: &CaseNumber) -> bool {
        let position = self.position(number).unwrap_or_else(|| {
            self.0.push(Sequence { seed: number.seed, options: number.options.clone(), cases: BTreeSet::new() });
            self.0.len() - 1
        });
        self.0[position].cases.insert(number.case)
    }

    pub fn remove(&mut self, number: &CaseNumber) -> bool {
        let was_there = self.position(number).is_some_and(|position| self.0[position].cases.remove(&number.case));
        self.0.retain(|sequence| !sequence.cases.is_empty());
        was_there
    }

    pub fn numbers(&self) -> impl Iterator<Item = CaseNumber> {
        self.0.iter().flat_map(|Sequence { seed, options, cases }| {
            cases.iter().map(|&case| CaseNumber { seed: *seed, options: options.clone(), case })
        })
    }
}

/// A case file in a finding's folder, besides the reproducer and its original.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeptCase {
    pub file: String,
    #[serde(flatten)]
    pub number: CaseNumber,
}

//! The failures that wait for the thread that sorts and reduces them. Workers never wait for it, so this is bounded.

use super::workers::Checked;
use std::collections::BTreeMap;

/// Past this many, a failure joins one like it. Past twice as many, it is only counted.
const LENGTH: usize = 1000;

pub struct Waiting {
    pub checked: Box<Checked>,
    pub key: String,
    /// How many later failures with the same key share its fate.
    pub followers: u64,
}

/// By position in the shard.
#[derive(Default)]
pub struct Backlog(BTreeMap<u64, Waiting>);

impl Backlog {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Gives the failure back if there is no room, and then it will not be examined. `has_finding` says whether its key
    /// has a finding to count it for.
    pub fn push(&mut self, checked: Box<Checked>, key: String, has_finding: bool) -> Option<Box<Checked>> {
        if self.len() >= LENGTH {
            if has_finding {
                return Some(checked);
            }
            if let Some(like) = self.0.values_mut().rev().find(|waiting| waiting.key == key) {
                like.followers += 1;
                return Some(checked);
            }
        }
        if self.len() >= 2 * LENGTH {
            return Some(checked);
        }
        self.0.insert(checked.position, Waiting { checked, key, followers: 0 });
        None
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.values().map(|waiting| waiting.key.as_str())
    }

    pub fn take(&mut self, position: u64) -> Option<Waiting> {
        self.0.remove(&position)
    }

    /// The first whose key is new, or else the first.
    pub fn take_most_urgent(&mut self, is_new: impl Fn(&str) -> bool) -> Option<Waiting> {
        let (&position, _) = self.0.iter().find(|(_, waiting)| is_new(&waiting.key)).or(self.0.first_key_value())?;
        self.take(position)
    }
}

#[cfg(test)]
mod tests {
    use super::{Backlog, Checked, LENGTH};

    #[test]
    fn a_flood_of_one_failure_neither_grows_it_nor_hides_another() {
        let mut backlog = Backlog::default();
        for position in 0..10 * LENGTH as u64 {
            let checked = Box::new(Checked { position, report: Default::default(), is_optimised: true, key: None });
            backlog.push(checked, if position == 5000 { "rare" } else { "common" }.to_owned(), false);
        }
        assert_eq!(backlog.len(), LENGTH + 1);
        assert_eq!(backlog.0.values().map(|waiting| waiting.followers + 1).sum::<u64>(), 10 * LENGTH as u64);
        assert_eq!(backlog.take_most_urgent(|key| key == "rare").unwrap().checked.position, 5000);
    }
}

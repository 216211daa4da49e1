//! The lessons that `--known` brings, before any case has run.

use super::steering::Draft;
use crate::campaign::Cases;
use crate::cause::{Blame, Kind};
use crate::report::{Known, Lesson, Obstacle, ObstacleKind, Tools};
use crate::triage::{Trigger, instruction_for};
use std::collections::BTreeSet;

/// How many cases show whether a bug's instructions are too common to leave out, as they are if half have them.
const SAMPLE: u64 = 48;

/// Adds those of known campaigns, and for any other bug the instructions that its reproducer needs.
pub fn add_lessons(lessons: &mut Vec<Lesson>, known: &Known, tools: &Tools, cases: &Cases) {
    for (tested, lesson) in known.lessons() {
        let applies = match lesson.obstacle.kind {
            ObstacleKind::Declined => tested.is_some_and(|tested| tested == tools),
            ObstacleKind::Rejected | ObstacleKind::Failed => known.names(&lesson.obstacle),
        };
        if applies && !lessons.iter().any(|own| own.says_the_same(lesson)) {
            lessons.push(lesson.handed_down());
        }
    }

    let of_campaigns = known.causes().iter().filter_map(|cause| Some((&*cause.signature, needs_of(&cause.trigger)?)));
    let of_lists = known.plain_lines().filter_map(|line| Some((line, named_in(line)?)));
    let mut sample = None;
    for (signature, features) in of_campaigns.chain(of_lists) {
        let Some(obstacle) = obstacle_of(signature, tools) else { continue };
        if features.is_empty() || lessons.iter().any(|own| own.obstacle == obstacle) {
            continue;
        }
        let lesson = Lesson::new(features, obstacle);
        let sample = sample.get_or_insert_with(|| sample_of(cases));
        if 2 * sample.iter().filter(|draft| draft.has(&lesson)).count() < sample.len() {
            lessons.push(lesson);
        }
    }
}

/// It is the same for every seed and shard.
fn sample_of(cases: &Cases) -> Vec<Draft> {
    let cases = Cases { seed: 0, ..cases.clone() };
    (0..SAMPLE).filter_map(|index| Some(Draft::of(cases.get(index).ok()?, index))).collect()
}

/// `None` if the bug is not one of these tools'.
fn obstacle_of(signature: &str, tools: &Tools) -> Option<Obstacle> {
    let of_tool = tools.subject.iter().map(|_| Blame::Tool);
    let of_devices =
        tools.devices.iter().flat_map(|name| [Blame::Device(name.clone()), Blame::ToolOnDevice(name.clone())]);
    let blame = of_tool.chain(of_devices).find(|blame| signature.ends_with(&format!(" ({blame})")))?;
    Some(Obstacle {
        kind: ObstacleKind::Failed,
        reason: signature.to_owned(),
        device: blame.device().map(str::to_owned),
    })
}

fn needs_of(trigger: &Trigger) -> Option<BTreeSet<String>> {
    match trigger {
        Trigger::Instructions { needs, .. } => Some(needs.clone()),
        Trigger::Operations(names) => names.iter().map(|name| instruction_for(name)).collect(),
        Trigger::Unknown | Trigger::Anything => None,
    }
}

/// A list has nothing but signatures. That of a wrong result, a hang or a bare crash ends in the instructions it needs.
fn named_in(signature: &str) -> Option<BTreeSet<String>> {
    Kind::from_name(signature.split_once(": ")?.0)?;
    let (words, _) = signature.rsplit_once(": ")?.1.split_once(" (")?;
    words.split(' ').map(instruction_for).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listed_bug_is_left_out_if_it_is_this_tools_and_its_instructions_are_rare() {
        let mut known = Known::default();
        known.extend([
            "wrong-result: -O: atomic_smax (subject)  # filed",
            "wrong-result: iadd (subject)",
            "wrong-result: atomic_smin (on some device)",
            "rejected: no such type (subject)",
        ]);
        let (mut lessons, tools) = (Vec::new(), Tools { subject: Some("spirv-opt".to_owned()), ..Tools::default() });
        add_lessons(&mut lessons, &known, &tools, &Cases::default());
        assert_eq!(Vec::from_iter(lessons.iter().map(Lesson::what)), ["AtomicSMax"]);
        assert_eq!(known.unmatched().count(), 4);
    }
}

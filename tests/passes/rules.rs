//! Each rewrite rule has a case in `rules/` on which it applies.
//!
//! A title is the rule's name, and may go on after a colon. `not` before the name marks a near miss, on which the rule
//! must not apply. `REFRESH` changes neither demand.

use super::{check_file, path_of};
use shadewright::Rewrite;
use std::fs;

#[test]
fn each_rule_applies_where_it_should_and_not_on_a_near_miss() {
    let mut untested = Rewrite::ALL.to_vec();
    let mut faults = Vec::new();
    for file in fs::read_dir(path_of("rules")).unwrap() {
        for section in check_file(&file.unwrap().path()) {
            let title = section.title;
            let claim = title.split(':').next().unwrap();
            let is_near_miss = claim.starts_with("not ");
            let Some(rule) = Rewrite::from_name(claim.trim_start_matches("not ")) else {
                faults.push(format!("{title}: there is no such rule"));
                continue;
            };
            let applied: Vec<Rewrite> = section.rules_applied.iter().collect();
            if applied.contains(&rule) == is_near_miss {
                faults.push(format!("{title}: the rules that applied are {applied:?}"));
            }
            if !is_near_miss {
                untested.retain(|&other| other != rule);
            }
        }
    }
    faults.extend(untested.iter().map(|rule| format!("{}: no case shows this rule", rule.name())));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

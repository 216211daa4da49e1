//! Campaigns: what they find, what they save, and that neither depends on the number of jobs.

#![cfg(feature = "suite")]

mod faults;

use faults::{replace_opcode, tampering};
use shadewright::suite::campaign::{Budget, Campaign, Cases, Event, Summary};
use shadewright::suite::case::Case;
use shadewright::suite::check::{Checker, Evaluator, Verdict};
use std::path::Path;

fn faulty() -> Checker {
    Checker::new(tampering(|module| replace_opcode(module, spirv::Op::BitwiseXor, spirv::Op::BitwiseOr)), Evaluator)
}

fn run(cases: u64, jobs: usize, folder: &Path, checker: fn() -> Checker) -> Summary {
    let campaign = Campaign {
        cases: Cases { seed: 5, ..Cases::default() },
        budget: Budget::Cases(cases),
        jobs: jobs.try_into().unwrap(),
        folder: folder.to_owned(),
    };
    let mut announced = 0;
    let summary = campaign.run(&checker, &mut |event| announced += usize::from(matches!(event, Event::Found(_))));
    let mut summary = summary.unwrap();
    assert_eq!(announced, summary.findings.len());
    assert_eq!(summary.passed + summary.failed + summary.inconclusive + summary.refused + summary.declined, cases);
    summary.seconds = 0.0;
    summary
}

#[test]
fn a_short_campaign_is_clean_and_reaches_every_stage() {
    let folder = tempfile::tempdir().unwrap();
    let summary = run(200, 2, folder.path(), Checker::default);
    assert_eq!(summary.findings, []);
    assert!(summary.passed >= 180 && summary.round_trips > 0 && summary.compared_cells > 0, "{summary:#?}");
    assert!(summary.median_instructions.optimised > 100 && !summary.never_exercised.contains_key("stages"));
    let rules = &summary.coverage["rewrite_rules"];
    assert!(rules.values().filter(|&&count| count > 0).count() > rules.len() / 2, "{rules:?}");
    assert!(rules["fold.constants"] > rules["float.abs_of_abs"], "{rules:?}");
}

#[test]
fn any_number_of_jobs_saves_the_same_findings_and_they_replay() {
    let folder = tempfile::tempdir().unwrap();
    let saved = |summary: &Summary| -> Vec<String> {
        summary.findings.iter().map(|finding| std::fs::read_to_string(&finding.path).unwrap()).collect()
    };
    let alone = run(80, 1, folder.path(), faulty);
    let texts = saved(&alone);
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), texts.len() + 1, "the findings and summary.json");
    assert_eq!(alone.findings.iter().map(|finding| finding.count).sum::<u64>(), alone.failed);
    assert!(alone.findings.iter().any(|finding| finding.kind == "wrong-result" && finding.count > 1));

    std::fs::remove_dir_all(&folder).unwrap();
    let together = run(80, 3, folder.path(), faulty);
    assert_eq!(alone, together);
    assert_eq!(texts, saved(&together));

    for (finding, text) in alone.findings.iter().zip(texts) {
        let verdict = faulty().check(&Case::parse(&text).unwrap()).verdict;
        assert!(matches!(&verdict, Verdict::Failed(again) if again.signature == finding.signature), "{verdict:?}");
    }
}

#[test]
fn neighbouring_seeds_share_no_cases() {
    let text = |seed, index| Cases { seed, ..Cases::default() }.get(index).unwrap().to_string();
    let texts: std::collections::BTreeSet<_> = (0..16).map(|n| text(n / 4, n % 4)).collect();
    assert_eq!(texts.len(), 16);
}

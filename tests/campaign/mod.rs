//! Campaigns: what they find, what they save, and that neither depends on jobs, shards or breaks.

#[cfg(all(feature = "cli", target_os = "linux"))]
mod commands;

use crate::faults::{replace_opcode, tampering};
use shadewright::Module;
use shadewright::ir::Stage;
use shadewright::suite::campaign::{Budget, Campaign, Cases, Event, SavedFinding, Summary};
use shadewright::suite::case::Case;
use shadewright::suite::check::{Checker, Evaluator, Verdict};
use shadewright::suite::language::ir::generator::{Construct, Omission};
use shadewright::suite::report::{Known, merge};
use std::fs;
use std::path::Path;

fn faulty() -> Checker {
    Checker::new(tampering(|module| replace_opcode(module, spirv::Op::BitwiseXor, spirv::Op::BitwiseOr)), Evaluator)
}

fn sometimes_faulty() -> Checker {
    let fault = |module: &mut Module| {
        if module.words.len().is_multiple_of(2) {
            replace_opcode(module, spirv::Op::BitwiseXor, spirv::Op::BitwiseOr);
        }
    };
    Checker::new(tampering(fault), Evaluator)
}

/// Of compute shaders, with nothing reduced.
fn campaign(cases: u64, folder: &Path) -> Campaign {
    let mut campaign = Campaign::new(Cases { seed: 5, ..Cases::default() }, Budget::Cases(cases), folder);
    (campaign.cases.options.stage, campaign.reduce_checks) = (Some(Stage::Compute), 0);
    campaign
}

fn run(campaign: &Campaign, checker: fn() -> Checker) -> Summary {
    let mut check_announced = |event: Event<'_>| {
        if let Event::Found(finding) = event {
            let saved = Summary::read(&campaign.folder).unwrap().findings;
            assert!(
                saved.iter().any(|it| (&it.path, it.count) == (&finding.path, finding.count)) && finding.path.is_file()
            );
        }
    };
    let summary = campaign.run(&checker, &mut check_announced).unwrap();
    let Summary { cases, passed, failed, inconclusive, refused, declined, .. } = summary;
    assert_eq!(passed + failed + inconclusive + refused + declined, cases);
    assert_eq!(summary.findings.iter().map(|it| it.count).chain(summary.known.values().copied()).sum::<u64>(), failed);
    summary
}

/// All the counts that do not depend on time.
fn counts(summary: &Summary) -> impl PartialEq + std::fmt::Debug + use<> {
    let findings: Vec<_> = summary.findings.iter().map(|it| (it.signature.clone(), it.count)).collect();
    (
        summary.cases,
        summary.passed,
        summary.compared_cells,
        summary.median_instructions,
        summary.coverage.clone(),
        findings,
    )
}

#[test]
fn a_short_campaign_is_clean_and_reaches_every_stage() {
    let folder = tempfile::tempdir().unwrap();
    let mut campaign = campaign(200, folder.path());
    (campaign.cases.options.stage, campaign.jobs) = (None, 2.try_into().unwrap());
    let summary = run(&campaign, Checker::default);
    assert_eq!(summary.findings, []);
    assert!(summary.passed >= 180 && summary.round_trips > 0 && summary.compared_cells > 0, "{summary:#?}");
    assert!(summary.median_instructions.optimised > 100 && !summary.never_exercised.contains_key("stages"));
    let rules = &summary.coverage["rewrite_rules"];
    assert!(rules.values().filter(|&&count| count > 0).count() > rules.len() / 2, "{rules:?}");
    assert!(rules["fold.constants"] > rules["float.abs_of_abs"], "{rules:?}");
}

#[test]
fn jobs_breaks_and_shards_change_no_count() {
    const CASES: u64 = 21;
    let root = tempfile::tempdir().unwrap();
    let at = |name: &str| root.path().join(name);
    let alone = run(&campaign(CASES, &at("alone")), sometimes_faulty);
    assert!(alone.passed > 0 && alone.findings.iter().any(|it| it.kind == "wrong-result" && it.count > 1), "{alone:?}");

    let mut resumed = campaign(8, &at("resumed"));
    resumed.jobs = 3.try_into().unwrap();
    run(&resumed, sometimes_faulty);
    (resumed.budget, resumed.cases.seed, resumed.is_seed_free) = (Budget::Cases(CASES), 77, true);
    let resumed = run(&resumed, sometimes_faulty);
    assert_eq!((counts(&resumed), resumed.seed), (counts(&alone), 5));
    let texts = |summary: &Summary| summary.findings.iter().map(|it| fs::read(&it.path).unwrap()).collect::<Vec<_>>();
    assert_eq!(texts(&resumed), texts(&alone));

    for number in 1..=2 {
        let mut part = campaign(CASES, &at(&format!("shards/{number}")));
        part.shard = format!("{number}/2").parse().unwrap();
        assert_eq!(run(&part, sometimes_faulty).cases, 12 - number);
    }
    let merged = |paths: &[_]| merge(paths, Some(&at("shards/all")), root.path(), &Known::default()).unwrap();
    assert_eq!(
        merged(&[at("shards/1"), at("alone")]).warnings.len(),
        2,
        "one shard is missing, and one is there twice"
    );
    let merged = merged(&[at("shards"), at("shards/2")]);
    assert_eq!((counts(&merged.summary), merged.warnings), (counts(&alone), vec![]));
    assert!(merged.summary.findings.iter().all(|it| it.path.starts_with(at("shards/all")) && it.path.is_file()));
}

#[test]
fn a_finding_is_reduced_when_its_campaign_resumes_and_is_then_seen_to_be_fixed() {
    let folder = tempfile::tempdir().unwrap();
    let resume = |cases, checks, checker| {
        let mut campaign = campaign(cases, folder.path());
        campaign.reduce_checks = checks;
        run(&campaign, checker)
    };
    let first = (1..).map(|cases| resume(cases, 0, faulty)).find(|summary| summary.failed > 0).unwrap();
    let before = &first.findings[0];
    assert!(!before.reduced && Some(before.instructions) == before.original_instructions);

    let second = resume(first.cases + 1, 600, faulty);
    let finding = second.findings.iter().find(|finding| finding.case == before.case).unwrap();
    assert!(before.unsorted && first.unexamined == 1 && second.unexamined == 0 && !before.path.exists(), "{second:#?}");
    assert!(finding.reduced && finding.minimal && finding.instructions * 3 < before.instructions, "{finding:#?}");
    let read = |name| fs::read_to_string(finding.path.with_file_name(name)).unwrap();
    for name in ["reduced.case", "original.case"] {
        assert!(matches!(faulty().check(&Case::parse(&read(name)).unwrap()).verdict, Verdict::Failed(_)));
    }
    let reduced = Case::parse(&read("reduced.case")).unwrap();
    assert_eq!(reduced.source.programs()[0].instruction_count(), finding.instructions);
    assert!(read("comp.spvasm").contains("OpBitwiseOr") && finding.path.with_file_name("comp.spv").is_file());
    let (text, values) = (read("report.txt"), finding.mismatch.as_ref().unwrap());
    for words in
        [&values.expected, &values.actual, "shadewright check reduced.case", "Failing pass ---\nemitter", "fn main()"]
    {
        assert!(text.contains(words), "{words}\n{text}");
    }

    let third = resume(first.cases + 2, 600, Checker::default);
    assert_eq!((third.open_findings().count(), third.findings.len()), (0, second.findings.len()));

    // The bug comes back: its campaign says so, and so does one that knows of that campaign.
    let mut known = Known::default();
    known.read(folder.path()).unwrap();
    assert!(!known.covers(finding));
    let (mut again, mut announced) = (campaign(first.cases + 3, folder.path()), Vec::new());
    again.reduce_checks = 600;
    again
        .run(&faulty, &mut |event| {
            if let Event::Found(it) = event {
                announced.push(it.signature.clone())
            }
        })
        .unwrap();
    assert_eq!(announced, [finding.signature.as_str()]);
}

#[test]
fn three_faults_are_three_findings_and_one_that_is_known_hides_no_other() {
    fn three_faults() -> Checker {
        let fault = |module: &mut Module| {
            for op in [spirv::Op::BitwiseXor, spirv::Op::ISub, spirv::Op::ShiftRightArithmetic] {
                replace_opcode(module, op, spirv::Op::IAdd);
            }
        };
        Checker::new(tampering(fault), Evaluator)
    }
    let root = tempfile::tempdir().unwrap();
    // The guards of these subtract too, which would give one fault several shapes.
    let without = [Construct::Images, Construct::Convergent].map(Omission::Construct).into_iter().collect();
    let night = |name: &str, known: Known| {
        let mut campaign = campaign(16, &root.path().join(name));
        campaign.cases.options.without = without;
        (campaign.reduce_checks, campaign.known) = (Campaign::DEFAULT_REDUCE_CHECKS, known);
        run(&campaign, three_faults).findings
    };
    let signatures = |findings: &[SavedFinding]| findings.iter().map(|it| it.signature.clone()).collect::<Vec<_>>();
    let first = night("first", Known::default());
    assert_eq!(signatures(&first), ["isub", "sshr", "xor"].map(|op| format!("wrong-result: emitter: {op}")));
    assert!(first.iter().all(|it| it.cases.numbers().count() as u64 == it.count), "{first:#?}");

    let mut filed = Known::default();
    filed.extend(signatures(&first[..2]));
    assert_eq!(signatures(&night("second", filed.clone())), signatures(&first[2..]));
    let mut unreduced = campaign(16, &root.path().join("unreduced"));
    unreduced.known = filed;
    let unreduced = run(&unreduced, three_faults);
    assert!(unreduced.known.is_empty() && unreduced.findings.iter().all(|it| it.unsorted), "{unreduced:#?}");
    let mut seen = Known::default();
    seen.read(&root.path().join("first")).unwrap();
    assert_eq!(night("third", seen), []);
}

#[test]
fn neighbouring_seeds_share_no_cases() {
    let text = |seed, index| Cases { seed, ..Cases::default() }.get(index).unwrap().to_string();
    let texts: std::collections::BTreeSet<_> = (0..16).map(|n| text(n / 4, n % 4)).collect();
    assert_eq!(texts.len(), 16);
}

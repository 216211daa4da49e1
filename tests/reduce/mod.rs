//! The reducer and triage, on generated cases and planted faults.

mod modules;

use crate::faults::{instructions, replace_opcode, tampering};
use shadewright::ir::{self, Program, verify};
use shadewright::suite::campaign::Cases;
use shadewright::suite::case::Case;
use shadewright::suite::check::{
    Checker, Compilation, Compiler, Evaluator, Finding, Runnable, Runner, Shadewright, Verdict,
};
use shadewright::suite::language::ir::interpreter::interpret;
use shadewright::suite::reduce::{Judge, instruction_count, reduce};
use shadewright::suite::triage::{Sorted, Triaged, Triager, first_key, triage};
use shadewright::{Module, Observer, Optimisation};
use shadewright_spirv::machine::{Outcome, Stop, Undefined};
use spirv::Op;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

fn generated(index: u64) -> Case {
    Cases::default().get(index).unwrap()
}

fn failures(checker: &mut Checker, count: usize) -> Vec<(Case, Finding)> {
    let failure = |case: Case| match checker.check(&case).verdict {
        Verdict::Failed(finding) => Some((case, finding)),
        _ => None,
    };
    let failures: Vec<_> = (0..500).map(generated).filter_map(failure).take(count).collect();
    assert_eq!(failures.len(), count);
    failures
}

/// Each reduced case must fail as it is saved, and only because of the fault.
fn triaged(compiler: impl Compiler + 'static, count: usize) -> Vec<Triaged> {
    let mut checker = Checker::new(compiler, Evaluator);
    let failures = failures(&mut checker, count);
    let triage_one = |(case, finding): (Case, Finding)| {
        let triaged = triage(&case, &finding, &mut checker, Duration::MAX);
        let saved = Case::parse(&triaged.case.to_string()).unwrap();
        let Verdict::Failed(again) = checker.check(&saved).verdict else { panic!("it no longer fails:\n{saved}") };
        assert_eq!(first_key(&saved, &again, &mut checker), first_key(&case, &finding, &mut checker));
        assert!(matches!(Checker::default().check(&saved).verdict, Verdict::Pass), "{saved}");
        assert!(triaged.is_complete && !triaged.is_flaky, "{triaged:?}");
        triaged
    };
    failures.into_iter().map(triage_one).collect()
}

#[track_caller]
fn expect_all(triaged: &[Triaged], signature: &str, most_instructions: usize) {
    for Triaged { case, finding, .. } in triaged {
        assert!(
            finding.signature() == signature && instruction_count(case) <= most_instructions,
            "{finding:?}\n{case}"
        );
    }
}

#[test]
fn a_wrong_opcode_has_one_signature_and_a_tiny_reproducer() {
    let triaged = triaged(tampering(|module| replace_opcode(module, Op::BitwiseXor, Op::BitwiseOr)), 5);
    expect_all(&triaged, "wrong-result: emitter: xor", 4);
    assert!(triaged.iter().all(|it| it.finding.mismatch.is_some() && it.case.to_string().lines().count() < 32));
    assert!(triaged.iter().map(|it| it.checks).sum::<u32>() < 5 * 150);
}

#[test]
fn a_fault_that_guards_bring_in_is_named_as_itself() {
    fn minimum_to_maximum(module: &mut Module) {
        for at in instructions(&module.words) {
            if module.words[at] as u16 == Op::ExtInst as u16 && module.words[at + 4] == spirv::GlslStd450Op::UMin as u32
            {
                module.words[at + 4] = spirv::GlslStd450Op::UMax as u32;
            }
        }
    }
    expect_all(&triaged(tampering(minimum_to_maximum), 4), "wrong-result: emitter: umin", 5);
}

#[test]
fn the_first_pass_that_breaks_a_case_is_named() {
    let with_careless_pass = |compilation: &Compilation<'_>, observer: &mut dyn Observer| {
        let mut stages = compilation.stages.to_vec();
        for program in &mut stages {
            for func in program.functions.items_mut() {
                for value in func.instructions().filter(|&it| func.op(it) == ir::Op::ISub).collect::<Vec<_>>() {
                    func.args_mut(value).swap(0, 1);
                }
            }
            observer.after_pass("careless", program);
        }
        Shadewright::default().compile(&Compilation { stages: &stages, ..*compilation }, observer)
    };
    expect_all(&triaged(with_careless_pass, 3), "wrong-result: careless: isub", 4);
}

#[test]
fn a_pass_that_does_nothing_is_named_and_its_state_is_kept() {
    let forgetful = |compilation: &Compilation<'_>, observer: &mut dyn Observer| {
        let mut runtime = compilation.runtime.clone();
        runtime.convert_depth_mode = false;
        Shadewright::default().compile(&Compilation { runtime: &runtime, ..*compilation }, observer)
    };
    let triaged = triaged(forgetful, 2);
    expect_all(&triaged, "wrong-result: lower_depth_mode: position", 4);
    assert!(triaged.iter().all(|it| it.case.runtime.convert_depth_mode && it.case.runtime.xfb_varyings.is_empty()));
}

#[test]
fn passes_that_are_right_are_not_blamed() {
    /// Goes wrong on every second run.
    struct Moody(bool);
    impl Runner for Moody {
        fn run(&mut self, stages: &[Runnable<'_>], case: &Case) -> Result<Outcome, Stop> {
            self.0 = !self.0;
            if self.0 { Err(Stop::undefined(Undefined::Unreachable, "")) } else { Evaluator.run(stages, case) }
        }
    }
    let mut keys = BTreeMap::<String, Vec<u64>>::new();
    for index in 0..90 {
        let round_trip = index % 2 == 0;
        let optimisation = if round_trip { Optimisation::AsWritten } else { Optimisation::Full };
        let case = Case { optimisation, round_trip, ..generated(index) };
        let mut checker = Checker::new(Shadewright::default(), Moody(round_trip));
        if let Verdict::Failed(finding) = checker.check(&case).verdict {
            keys.entry(first_key(&case, &finding, &mut checker)).or_default().push(index);
        }
    }
    assert!(keys.remove("wrong-result: emitter").is_some_and(|cases| cases.len() > 80) && keys.is_empty(), "{keys:?}");
}

#[test]
fn a_reduction_does_not_slide_to_a_simpler_failure() {
    let two_panics = tampering(|module| {
        let has = |op| instructions(&module.words).iter().any(|&at| module.words[at] as u16 == op as u16);
        assert!(!has(Op::LoopMerge), "the first");
        assert!(has(Op::IMul), "the second, which any tiny case has");
    });
    let mut checker = Checker::new(two_panics, Evaluator);
    let mut all = failures(&mut checker, 8).into_iter();
    let (case, finding) = all.find(|(_, finding)| finding.message.ends_with("the first")).unwrap();
    let triaged = triage(&case, &finding, &mut checker, Duration::MAX);
    assert!(triaged.finding.message.ends_with("the first") && instruction_count(&triaged.case) <= 10, "{triaged:?}");
}

#[test]
fn two_faults_are_two_findings_and_repeats_are_not_reduced() {
    let two_faults = tampering(|module| {
        replace_opcode(module, Op::ISub, Op::IAdd);
        replace_opcode(module, Op::ShiftRightArithmetic, Op::ShiftRightLogical);
    });
    let (mut checker, mut triager) = (Checker::new(two_faults, Evaluator), Triager::default());
    let (mut counts, mut reductions) = (BTreeMap::<String, u32>::new(), 0);
    for (case, finding) in failures(&mut checker, 24) {
        let signature = match triager.sort(&case, &finding, &mut checker, Duration::MAX) {
            Sorted::Repeat(signature) => signature,
            Sorted::Reduced(triaged) => {
                reductions += 1;
                triaged.finding.signature()
            }
        };
        *counts.entry(signature).or_default() += 1;
    }
    assert_eq!(counts.keys().collect::<Vec<_>>(), ["wrong-result: emitter: isub", "wrong-result: emitter: sshr"]);
    assert!(reductions <= 8, "{reductions} reductions for {counts:?}");
}

#[test]
fn each_broken_rule_is_a_finding_and_hides_no_other() {
    let faults = tampering(|module| {
        let info = &mut module.info;
        info.writes_memory ^= module.words.len() % 4 == 0;
        info.texture_count += u32::from(module.words.len() % 5 == 0);
        info.image_count += u32::from(module.words.len() % 7 == 0);
        replace_opcode(module, Op::ISub, Op::IAdd);
    });
    let (mut checker, mut triager) = (Checker::new(faults, Evaluator), Triager::default());
    let (mut keys, mut signatures) = (BTreeSet::new(), BTreeSet::new());
    for (case, finding) in failures(&mut checker, 20) {
        let key = first_key(&case, &finding, &mut checker);
        if keys.insert(key.clone())
            && let Sorted::Reduced(triaged) = triager.sort(&case, &finding, &mut checker, Duration::MAX)
        {
            signatures.insert(triaged.finding.signature());
        }
    }
    let about_info = |all: &BTreeSet<String>| all.iter().filter(|it| it.starts_with("wrong-info")).count();
    assert_eq!((about_info(&keys), about_info(&signatures), signatures.len()), (3, 3, 4), "{keys:?} {signatures:?}");
}

/// Finds an `imul` interesting on every `period`th run, and checks what it is shown.
struct Picky {
    runs: u32,
    period: u32,
}

impl Judge for Picky {
    type Evidence = ();

    fn judge(&mut self, case: &Case) -> Option<()> {
        assert!(case.source.programs().iter().all(|program: &Program| verify(program).is_ok()), "{case}");
        assert!(interpret(case.source.programs(), &case.profile, &case.runtime, &case.inputs).is_ok(), "{case}");
        self.runs += 1;
        (self.runs.is_multiple_of(self.period) && case.to_string().contains("imul")).then_some(())
    }
}

#[test]
fn a_flaky_failure_is_retried_and_marked() {
    for period in [1, 3] {
        let reduction = reduce(&generated(1), Picky { runs: 0, period }, Duration::MAX).unwrap();
        assert_eq!((reduction.is_flaky, reduction.is_complete), (period > 1, true));
        assert!(instruction_count(&reduction.case) <= 3, "{reduction:?}");
    }
    assert!(reduce(&generated(1), Picky { runs: 0, period: u32::MAX }, Duration::MAX).is_none());
}

#[test]
fn a_failure_that_does_not_come_back_is_kept_whole() {
    let mut faulty = Checker::new(tampering(|module| replace_opcode(module, Op::IMul, Op::IAdd)), Evaluator);
    let (case, finding) = failures(&mut faulty, 1).remove(0);
    let triaged = triage(&case, &finding, &mut Checker::default(), Duration::MAX);
    assert!(triaged.is_flaky && !triaged.is_complete && triaged.case.to_string() == case.to_string());
}

//! The libFuzzer targets, without the engine.

use crate::faults;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, RngExt, SeedableRng};
use shadewright::suite::case::Case;
use shadewright::suite::check::{Checker, Compilation, Evaluator, Verdict};
use shadewright::suite::libfuzzer::{Crash, Judgement, Target, case_from_artifact};
use shadewright::{Error, Module, Observer};
use spirv::Op;
use std::collections::BTreeSet;
use std::path::Path;

const MAX_SIZE: usize = 1 << 16;

fn random_inputs(count: usize) -> Vec<Vec<u8>> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let input = |_| {
        let mut bytes = vec![0; random.random_range(40..300)];
        random.fill_bytes(&mut bytes);
        bytes
    };
    (0..count).map(input).collect()
}

/// Raw seeds are in fuzz/seeds, and cases in corpus/.
fn files_in(folder: &str) -> Vec<Vec<u8>> {
    let open = |parent| std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(parent).join(folder));
    let entries = open("fuzz/seeds").or_else(|_| open("corpus"));
    let mut paths: Vec<_> = entries.into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.into_iter().map(|path| std::fs::read(path).unwrap()).collect()
}

fn passes(target: Target, bytes: &[u8]) -> bool {
    match target.check(bytes) {
        Judgement::Failed(crash) => panic!("{target}:\n{crash}"),
        outcome => matches!(outcome, Judgement::Passed),
    }
}

#[test]
fn the_seeds_pass() {
    for &target in Target::ALL {
        let own = files_in(target.name());
        let seeds = if own.is_empty() { [files_in("seeds"), files_in("regressions")].concat() } else { own };
        assert!(seeds.len() > 3, "{target}");
        for seed in seeds {
            assert!(passes(target, &seed), "{target} does not judge\n{}", target.describe(&seed));
        }
    }
}

/// Each input is a mutant of one that has passed.
#[test]
fn each_target_survives_a_short_fuzzing() {
    const ROUNDS: u32 = 120;
    for &target in Target::ALL {
        let mut pool = [files_in(target.name()), random_inputs(8)].concat();
        pool.retain(|input| passes(target, input));
        let (seeds, mut random) = (pool.len(), Xoshiro256PlusPlus::seed_from_u64(2));
        for round in 0..ROUNDS {
            let parent = &pool[random.random_range(0..pool.len())];
            let mutant = target.mutate(parent, MAX_SIZE, round);
            assert_eq!(mutant, target.mutate(parent, MAX_SIZE, round));
            pool.extend(mutant.filter(|mutant| !pool.contains(mutant) && passes(target, mutant)));
        }
        assert!(pool.len() - seeds > ROUNDS as usize / 10, "{target}: only {} new mutants pass", pool.len() - seeds);
    }
}

#[test]
fn a_mutant_fits_its_buffer() {
    let input = &random_inputs(1)[0];
    let sizes = (0..50).filter_map(|seed| Target::Validate.mutate(input, input.len(), seed)).map(|it| it.len());
    assert!(sizes.max().is_some_and(|size| size <= input.len()));
}

#[test]
fn every_graph_has_a_verdict() {
    for input in random_inputs(60).iter().chain(&[vec![], vec![0; 600], vec![0xff; 600]]) {
        assert!(passes(Target::Structurize, input), "{}", Target::Structurize.describe(input));
    }
}

#[test]
fn weakened_hosts_give_both_modules_and_refusals() {
    let passed = random_inputs(60).iter().filter(|input| passes(Target::Capabilities, input)).count();
    assert!((20..58).contains(&passed), "{passed}");
}

#[test]
fn any_state_gives_modules_and_refusals() {
    let (mut passed, mut causes) = (0, BTreeSet::new());
    for input in random_inputs(300) {
        let Some(case) = Target::PipelineState.decode(&input).unwrap() else { continue };
        Case::parse(&case.to_string()).unwrap();
        match Checker::default().compile(&case) {
            Ok(_) => passed += 1,
            Err(Verdict::Refused(error)) => drop(causes.insert(Verdict::refusal_cause(&error))),
            Err(other) => panic!("{other:?} for {case:?}"),
        }
    }
    assert!(passed > 100, "{passed}");
    for field in ["previous_stage", "xfb_varyings", "fixed_state_point_size"] {
        assert!(causes.contains(&format!("state {field}")), "{causes:?}");
    }
}

fn first_crash(target: Target, mut checker: Checker) -> Box<Crash> {
    let crash = |input: &Vec<u8>| match target.check_with(input, &mut checker) {
        Judgement::Failed(crash) => Some(crash),
        _ => None,
    };
    [random_inputs(30), files_in(target.name())]
        .concat()
        .iter()
        .find_map(crash)
        .unwrap_or_else(|| panic!("{}", target.name()))
}

#[test]
fn planted_faults_print_their_cases_and_have_crash_states_of_their_own() {
    let tampering = |fault| Checker::new(faults::tampering(fault), Evaluator);
    let surplus = |module: &mut Module| {
        module.words.splice(5..5, [2 << 16 | Op::Capability as u32, spirv::Capability::ImageMSArray as u32]);
    };
    let panicking = |_: &Compilation<'_>, _: &mut dyn Observer| -> Result<Vec<Module>, Error> { panic!("planted") };
    let refusing = |compilation: &Compilation<'_>, _: &mut dyn Observer| -> Result<Vec<Module>, Error> {
        Err(Error::State { field: "xfb_varyings", stage: compilation.stages[0].stage, reason: "planted".to_owned() })
    };
    let crashes = [
        first_crash(Target::PipelineState, Checker::new(refusing, Evaluator)),
        first_crash(Target::Validate, tampering(|module| faults::replace_opcode(module, Op::IAdd, Op::FAdd))),
        first_crash(Target::Capabilities, tampering(surplus)),
        first_crash(Target::Structurize, tampering(|module| faults::replace_opcode(module, Op::IAdd, Op::ISub))),
        first_crash(Target::Differential, Checker::new(panicking, Evaluator)),
        first_crash(Target::SpirvInput, tampering(|module| faults::replace_opcode(module, Op::Return, Op::Nop))),
    ];
    let mut states = Vec::new();
    for crash in crashes {
        let report = crash.to_string();
        Case::parse(report.split("# ---- end").next().unwrap()).unwrap();
        assert!(report.contains(&format!("\nDEDUP_TOKEN: {}\n", crash.token)), "{report}");
        let state = report.lines().last().unwrap().strip_prefix("ASSERTION FAILED: FuzzerHash=").unwrap();
        let hash = state.split(' ').next().unwrap().to_owned();
        assert!(!states.contains(&hash) && hash.bytes().all(|byte| byte.is_ascii_lowercase()), "{state}");
        states.push(hash);
    }
}

#[test]
fn an_artifact_is_read_as_its_target_reads_it() {
    let input = &random_inputs(1)[0];
    for target in [Target::Capabilities, Target::Structurize] {
        let case = case_from_artifact(&Path::new(target.name()).join("crash-1"), input).unwrap();
        assert_eq!(case.to_string(), target.describe(input));
    }
    assert!(case_from_artifact(Path::new("crash-1"), input).is_none());
}

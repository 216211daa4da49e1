//! The API with which another compiler is fuzzed in process, used as its users do.

use crate::faults::instructions;
use arbitrary::Unstructured;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};
use shadewright::harness::{Config, ConfigError, Failure, TestModule, Verdict};
use shadewright::ir::Stage;
use shadewright::suite::case::Case;
use shadewright::target::SpirvVersion;
use spirv::{Capability, Op};
use std::collections::BTreeSet;

fn modules(config: &Config, count: u64) -> Vec<TestModule> {
    let module = |seed| {
        let mut bytes = [0; 300];
        Xoshiro256PlusPlus::seed_from_u64(seed).fill_bytes(&mut bytes);
        TestModule::new(config, &mut Unstructured::new(&bytes)).ok()
    };
    let modules: Vec<_> = (0..count).filter_map(module).collect();
    assert!(modules.len() as u64 >= count * 9 / 10);
    modules
}

fn with_opcode_replaced(words: &[u32], old: Op, new: Op) -> Vec<u32> {
    let mut words = words.to_vec();
    for at in instructions(&words) {
        if words[at] as u16 == old as u16 {
            words[at] ^= old as u32 ^ new as u32;
        }
    }
    words
}

fn has_opcode(words: &[u32], op: Op) -> bool {
    instructions(words).into_iter().any(|at| words[at] as u16 == op as u16)
}

fn has_capability(words: &[u32], capability: Capability) -> bool {
    instructions(words)
        .into_iter()
        .any(|at| words[at..].starts_with(&[2 << 16 | Op::Capability as u32, capability as u32]))
}

fn failure(verdict: Verdict) -> Option<Failure> {
    if let Verdict::Fail(failure) = verdict { Some(failure) } else { None }
}

#[test]
fn a_compiler_that_changes_nothing_passes_in_every_stage() {
    let (modules, mut passed) = (modules(&Config::default(), 90), Vec::new());
    for module in &modules {
        match module.check(module.words()) {
            Verdict::Pass => passed.push(module.stage()),
            Verdict::CannotTell(reason) => {
                assert!(!reason.contains("bad-case") && !reason.contains("panic"), "{reason}")
            }
            Verdict::Fail(failure) => panic!("{failure}\n{module:?}"),
        }
        assert_eq!(Case::parse(&module.case()).unwrap().source.modules(), [module.words()]);
    }
    assert!(passed.len() * 10 >= modules.len() * 8, "{} of {}", passed.len(), modules.len());
    assert!(Stage::ALL.iter().all(|stage| passed.contains(stage)), "{passed:?}");
}

#[test]
fn no_bytes_give_a_module_too() {
    let module: TestModule = Unstructured::new(&[]).arbitrary().unwrap();
    assert!(failure(module.check(module.words())).is_none());
}

#[test]
fn a_wrong_result_is_caught() {
    let modules = modules(&Config::default(), 30);
    let planted =
        |module: &TestModule| failure(module.check(&with_opcode_replaced(module.words(), Op::IAdd, Op::ISub)));
    let failures: Vec<_> = modules.iter().filter_map(planted).filter(|it| it.kind() == "wrong-result").collect();
    assert!(failures.len() >= 10, "{failures:?}");
}

#[test]
fn an_invalid_module_is_caught() {
    for module in modules(&Config::default(), 4) {
        let words = module.words();
        let without_returns = with_opcode_replaced(words, Op::FunctionEnd, Op::Nop);
        for broken in [&without_returns[..], &words[..words.len() - 1], &words[1..], &[]] {
            assert_eq!(failure(module.check(broken)).unwrap().kind(), "invalid-module");
        }
    }
}

#[test]
fn a_panic_is_a_failure_and_an_error_is_not() {
    let module = &modules(&Config::default(), 1)[0];
    let panicked = failure(module.check_compiler(|_| -> Result<Vec<u32>, String> { panic!("planted") })).unwrap();
    assert_eq!(panicked.kind(), "panic");
    assert!(panicked.to_string().contains("planted") && panicked.signature().contains("harness.rs"), "{panicked}");
    assert_eq!(Case::parse(panicked.case()).unwrap().source.modules(), [module.words()]);
    let declined = module.check_compiler(|_| Err("no doubles"));
    assert!(matches!(&declined, Verdict::CannotTell(reason) if reason.contains("no doubles")), "{declined:?}");
}

#[test]
fn what_is_left_out_is_in_no_module() {
    type Has = fn(&TestModule) -> bool;
    let traces: [Has; 5] = [
        |module| has_capability(module.words(), Capability::Float64),
        |module| has_capability(module.words(), Capability::Int16),
        |module| has_opcode(module.words(), Op::TypeImage),
        |module| module.stage() == Stage::Vertex,
        |module| module.words()[1] > SpirvVersion::V1_3.word(),
    ];
    let config = Config::default().without(["float64", "int16", "images", "vert", "tessellation"]).unwrap();
    let (all, fewer) = (modules(&Config::default(), 60), modules(&config.up_to_version(SpirvVersion::V1_3), 60));
    for (nth, has) in traces.into_iter().enumerate() {
        assert!(all.iter().any(has) && !fewer.iter().any(has), "trace {nth}");
    }
    let stages: BTreeSet<_> = fewer.iter().map(TestModule::stage).collect();
    assert_eq!(stages, [Stage::Geometry, Stage::Fragment, Stage::Compute].into());

    let old = modules(&Config::default().up_to_version(SpirvVersion::V1_0), 20);
    assert!(old.iter().all(|module| module.words()[1] == SpirvVersion::V1_0.word()));
}

#[test]
fn a_config_that_cannot_be_says_why() {
    let misspelt = Config::default().without(["imgaes"]).unwrap_err();
    assert!(misspelt.to_string().ends_with("`imgaes`; did you mean `images`?"), "{misspelt}");
    assert_eq!(Config::default().without(Config::names()).unwrap_err(), ConfigError::NoStage);
}

//! The reducer, on generated cases and planted faults.

#![cfg(feature = "suite")]

mod faults;

use faults::{replace_opcode, tampering};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use shadewright::ir::Program;
use shadewright::suite::case::Case;
use shadewright::suite::check::{Checker, Evaluator, Verdict};
use shadewright::suite::generator::{BYTES, Options, generate};
use shadewright::suite::reduce::reduce;
use spirv::Op;
use std::time::Duration;

fn generated(seed: u64) -> Case {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let bytes: Vec<u8> = (0..BYTES).map(|_| random.random()).collect();
    generate(&mut arbitrary::Unstructured::new(&bytes), &Options::default())
}

#[test]
fn a_wrong_opcode_shrinks_to_a_few_instructions_that_fail_alike() {
    let mut checker =
        Checker::new(tampering(|module| replace_opcode(module, Op::BitwiseXor, Op::BitwiseOr)), Evaluator);
    let mut sizes = Vec::new();
    for case in (0..8).map(generated) {
        let Verdict::Failed(original) = checker.check(&case).verdict else { continue };
        let reduction = reduce(&case, &mut checker, Duration::MAX).unwrap();
        let saved = Case::parse(&reduction.case.to_string()).unwrap();
        assert!(
            matches!(checker.check(&saved).verdict, Verdict::Failed(again) if again.signature == original.signature)
        );
        assert!(matches!(Checker::default().check(&saved).verdict, Verdict::Pass), "{saved}");
        sizes.push(saved.stages.iter().map(Program::instruction_count).sum::<usize>());
    }
    sizes.sort_unstable();
    assert!(sizes.len() >= 5 && sizes[sizes.len() / 2] <= 10, "{sizes:?}");
}

#[test]
fn a_case_that_passes_is_not_reduced() {
    assert!(matches!(reduce(&generated(0), &mut Checker::default(), Duration::MAX), Err(Verdict::Pass)));
}

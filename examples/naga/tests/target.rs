//! Runs the fuzz target under libFuzzer, on real naga.

use libfuzzer_sys::arbitrary::Unstructured;
use naga_fuzz::{CONFIG, is_known, round_trip};
use shadewright::harness::{TestModule, Verdict};
use std::fs;
use std::path::Path;
use std::process::Command;

/// Short ones, since naga declines most large modules.
fn inputs() -> impl Iterator<Item = Vec<u8>> {
    let mut state = 1_u64;
    let mut byte = move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        state.to_be_bytes()[0]
    };
    (0..2000).map(move |nth| (0..32 + nth % 16).map(|_| byte()).collect())
}

fn verdicts() -> impl Iterator<Item = (Vec<u8>, Verdict)> {
    inputs().filter_map(|bytes| {
        let module = TestModule::new(&CONFIG, &mut Unstructured::new(&bytes)).ok()?;
        Some((bytes, module.check_compiler(round_trip)))
    })
}

/// Whether the target gets through these inputs, and what it prints.
fn run_target(inputs: &[Vec<u8>], folder: &Path) -> (bool, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_naga_round_trip"));
    for (nth, bytes) in inputs.iter().enumerate() {
        fs::write(folder.join(nth.to_string()), bytes).unwrap();
        command.arg(nth.to_string());
    }
    let output = command.current_dir(folder).output().unwrap();
    (output.status.success(), String::from_utf8_lossy(&output.stderr).into_owned())
}

#[test]
fn the_target_goes_on_where_naga_is_right_or_known_to_be_wrong() {
    let passing = verdicts().filter(|(_, verdict)| matches!(verdict, Verdict::Pass));
    let known = verdicts().filter(|(_, verdict)| matches!(verdict, Verdict::Fail(failure) if is_known(failure)));
    let inputs: Vec<_> = passing.take(10).chain(known.take(1)).map(|(bytes, _)| bytes).collect();
    let folder = tempfile::tempdir().unwrap();
    let (succeeds, log) = run_target(&inputs, folder.path());
    assert!(succeeds && log.matches("Executed ").count() == 11, "{log}");
}

/// Cargo.lock holds naga at a version that has bugs.
#[test]
fn the_target_stops_at_a_bug_and_leaves_its_case() {
    let new_failure = verdicts().find_map(|(bytes, verdict)| match verdict {
        Verdict::Fail(failure) if !is_known(&failure) => Some((bytes, failure)),
        _ => None,
    });
    let (bytes, failure) = new_failure.expect("naga has no bug left to find");
    let folder = tempfile::tempdir().unwrap();
    let (succeeds, log) = run_target(&[bytes], folder.path());
    assert!(!succeeds && log.contains(&format!("\nDEDUP_TOKEN: {}\n", failure.signature())), "{log}");
    let path = log.lines().find_map(|line| line.strip_prefix("The case is in ")).unwrap();
    assert_eq!(fs::read_to_string(folder.path().join(path)).unwrap(), failure.case());
}

#[test]
fn a_specialisation_constant_is_declined_by_name() {
    let words = [
        [0x0723_0203, 0x1_0000, 0, 3, 0].as_slice(),
        &[0x2_0011, 1],        // OpCapability Shader
        &[0x3_000e, 0, 1],     // OpMemoryModel Logical GLSL450
        &[0x4_0047, 2, 1, 0],  // OpDecorate %2 SpecId 0
        &[0x4_0015, 1, 32, 0], // %1 = OpTypeInt 32 0
        &[0x4_0032, 1, 2, 7],  // %2 = OpSpecConstant %1 7
    ]
    .concat();
    assert!(round_trip(&words).unwrap_err().to_string().starts_with("specialisation constants"));
}

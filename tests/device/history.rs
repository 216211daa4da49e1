//! A driver that goes wrong because of the cases that it has run before.

use shadewright::suite::case::Case;
use shadewright::suite::check::{Checker, Verdict};
use shadewright::suite::isolation::Isolation;
use shadewright::suite::subjects::Lineup;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

const PROGRAM: &str = "stage comp workgroup_size=4
@id = input local_invocation_index
@out = storage size=16
fn main() {
    %lane = load @id
    %sum = iadd %lane, 7
    store @out[%lane * 4], %sum
    return
}";

/// The verdicts on one case, checked three times in workers whose requests `sed` edits. Line 1 opens the device.
fn verdicts(edit: &str) -> [&'static str; 3] {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("worker");
    let real = shlex::try_quote(env!("CARGO_BIN_EXE_shadewright")).unwrap();
    std::fs::write(&program, format!("#!/bin/sh\nsed -u '{edit}' | {real} worker\n")).unwrap();
    std::fs::set_permissions(&program, std::fs::Permissions::from_mode(0o755)).unwrap();
    let isolation = Isolation { program, timeout: Duration::from_secs(60), memory_bytes: u64::MAX };
    let mut checker = Checker::with_lineup(&Lineup::new(isolation, None, &["0".to_owned()]).unwrap());
    let case = Case::parse(PROGRAM).unwrap();
    [(); 3].map(|()| match checker.check(&case).verdict {
        Verdict::Pass => "pass",
        Verdict::Inconclusive(stop) => stop.reason.name(),
        Verdict::Failed(finding) => finding.kind,
        other => panic!("{other:?}"),
    })
}

#[test]
fn a_case_is_blamed_only_for_what_it_does_in_a_new_worker() {
    super::with_device(|_| {
        let (dies, miscomputes) = ("Q", "s/iadd/isub/");
        for fault in [dies, miscomputes] {
            assert_eq!(verdicts(&format!("3{fault}")), ["pass", "not-repeatable", "not-repeatable"], "{fault}");
        }
        assert_eq!(verdicts(&format!("2{dies}")), ["crash"; 3]);
        assert_eq!(verdicts(&format!("1!{miscomputes}")), ["wrong-result"; 3]);
    });
}

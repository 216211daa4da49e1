//! Devices behind worker processes, where a driver's own faults cannot end the test.

use shadewright::suite::campaign::Cases;
use shadewright::suite::case::Case;
use shadewright::suite::check::{Checker, Judged, Verdict};
use shadewright::suite::subject::Lineup;
use shadewright::suite::subject::worker::Isolation;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Mutex;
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

/// The first device, in workers that a script in `folder` starts with `prefix` before the command.
fn lineup(folder: &Path, prefix: &str) -> Lineup {
    let (program, real) = (folder.join("worker"), shlex::try_quote(env!("CARGO_BIN_EXE_shadewright")).unwrap());
    std::fs::write(&program, format!("#!/bin/sh\n{prefix} {real} worker\n")).unwrap();
    std::fs::set_permissions(&program, std::fs::Permissions::from_mode(0o755)).unwrap();
    let isolation = Isolation { program, timeout: Duration::from_secs(60), memory_bytes: u64::MAX };
    Lineup::new(isolation, None, &["0".to_owned()]).unwrap()
}

/// A script cannot run while another thread's new process still has it open for writing.
static STARTS_WORKERS: Mutex<()> = Mutex::new(());

/// The verdicts on one case, checked three times in workers whose requests `sed` edits. Line 1 opens the device.
fn verdicts(edit: &str) -> [&'static str; 3] {
    verdicts_behind(&format!("sed -u '{edit}' |"))
}

fn verdicts_behind(prefix: &str) -> [&'static str; 3] {
    let folder = tempfile::tempdir().unwrap();
    let mut checker = Checker::with_lineup(&lineup(folder.path(), prefix));
    let case = Case::parse(PROGRAM).unwrap();
    [(); 3].map(|()| match checker.check(&case).verdict {
        Verdict::Pass => "pass",
        Verdict::Inconclusive(stop) => stop.reason.name(),
        Verdict::Failed(finding) => finding.kind().name(),
        Verdict::Trouble(_) => "trouble",
        other => panic!("{other:?}"),
    })
}

#[test]
fn a_case_is_blamed_only_for_what_it_does_in_a_new_worker() {
    super::with_device(|_| {
        let _alone = STARTS_WORKERS.lock();
        let (dies, miscomputes) = ("Q", "s/iadd/isub/");
        for fault in [dies, miscomputes] {
            assert_eq!(verdicts(&format!("3{fault}")), ["pass", "not-repeatable", "not-repeatable"], "{fault}");
        }
        assert_eq!(verdicts(&format!("2{dies}")), ["crash"; 3]);
        assert_eq!(verdicts(&format!("1!{miscomputes}")), ["wrong-result"; 3]);
    });
}

#[test]
fn a_device_that_only_compiles_runs_nothing_and_can_still_fail() {
    super::with_device(|_| {
        let _alone = STARTS_WORKERS.lock();
        let check = |edit: &str, program: &str| {
            let folder = tempfile::tempdir().unwrap();
            let mut lineup = lineup(folder.path(), &format!("sed -u '{edit}' |"));
            lineup.compile_only = true;
            Checker::with_lineup(&lineup).check(&Case::parse(program).unwrap())
        };
        // A run would show the first edit as a wrong result, and would make the race inconclusive.
        for report in [check("s/iadd/isub/", PROGRAM), check("", &PROGRAM.replace("%lane * 4", "0"))] {
            assert!(matches!(report.verdict, Verdict::Pass) && report.judged == Judged::Compilation, "{report:?}");
            assert_eq!((report.compared, report.skipped, report.compared_on_devices), (0, 0, 0));
        }
        let report = check("2Q", PROGRAM);
        assert!(matches!(report.verdict, Verdict::Failed(_)), "{report:?}");
        assert_eq!(report.replay_options, ["--device", "0", "--compile-only"]);
    });
}

#[test]
fn a_campaign_that_only_compiles_claims_no_values() {
    super::with_device(|_| {
        let (_alone, folder) = (STARTS_WORKERS.lock(), tempfile::tempdir().unwrap());
        let line = "fuzz --cases 4 --seed 1 --stage comp --device 0 --compile-only --json";
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_shadewright"));
        let output = command.args(line.split(' ')).current_dir(&folder).output().unwrap();
        let summary: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        assert!(summary["passed"].as_u64() > Some(0) && summary["passed"] == summary["only_compiled"], "{summary}");
        assert!(summary["compared_cells"] == 0 && summary["tested"]["compile_only"] == true, "{summary}");
        assert_eq!(summary["compared_outputs"], serde_json::json!({}));
    });
}

#[test]
fn no_case_is_blamed_for_a_driver_that_dies_as_it_is_opened() {
    super::with_device(|_| {
        let _alone = STARTS_WORKERS.lock();
        let only_once = r#"edit=; test -e "$0.opened" && edit=1Q; touch "$0.opened"; sed -u "$edit" |"#;
        assert_eq!(verdicts_behind(only_once), ["trouble"; 3]);
    });
}

#[test]
fn the_layer_is_silent_on_generated_cases() {
    const LAYER: &str = "VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation \
        VK_KHRONOS_VALIDATION_DEBUG_ACTION=VK_DBG_LAYER_ACTION_LOG_MSG \
        VK_KHRONOS_VALIDATION_REPORT_FLAGS=error,warn,info \
        VK_KHRONOS_VALIDATION_LOG_FILENAME=\"$0.$$.log\"";
    super::with_device(|device| {
        let (_alone, folder) = (STARTS_WORKERS.lock(), tempfile::tempdir().unwrap());
        let mut checker = Checker::with_lineup(&lineup(folder.path(), LAYER));
        let cases = Cases { seed: 2, options: device.generator_options(), ..Cases::default() };
        let verdicts = (0..20).map(|index| checker.check(&cases.get(index).unwrap()).verdict);
        let passed = verdicts.filter(|verdict| matches!(verdict, Verdict::Pass)).count();
        assert!(passed >= 12, "only {passed} cases passed");
        drop(checker);
        let files = std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
        let log: String = files.map(|path| std::fs::read_to_string(path).unwrap()).collect();
        assert!(log.contains("Validation Information"), "the layer did not run: {log}");
        assert!(!log.contains("Validation Error") && !log.contains("Validation Warning"), "{log}");
    });
}

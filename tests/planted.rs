//! Campaigns on a tool with several faults at once. This test program is also that tool.

use serde_json::Value;
use shadewright_spirv::module::{Framed, words_from_bytes};
use spirv::Op;
use std::fs;
use std::process::Command;

/// Takes the names of its faults, its input and its output as its last arguments.
#[test]
#[ignore = "the other tests run it as their subject"]
fn tool() {
    let arguments: Vec<_> = std::env::args().collect();
    let [.., faults, input, output] = &arguments[..] else { return };
    let Ok(bytes) = fs::read(input) else { return };
    let words = words_from_bytes(&bytes).unwrap();
    let instructions: Vec<_> = Framed::new(&words).unwrap().instructions().collect();
    let is_planted = |fault: &str| faults == "all" || faults == fault;
    let trips = |fault, op: Op| is_planted(fault) && instructions.iter().any(|inst| inst[0] & 0xffff == op as u32);

    if trips("crash", Op::BitCount) || trips("crash", Op::BitFieldSExtract) {
        std::process::abort();
    } else if trips("hang", Op::BitReverse) || faults == "hang" && trips("hang", Op::BitFieldUExtract) {
        std::thread::sleep(std::time::Duration::from_secs(600));
    } else if trips("error", Op::IsInf) {
        println!("error: cannot select an instruction for %{}", words.len());
        std::process::exit(1);
    }
    let swaps = [
        (Op::ISub, Op::IAdd),
        (Op::ShiftRightArithmetic, Op::ShiftRightLogical),
        (Op::FMul, Op::FAdd),
        (Op::FNegate, Op::SNegate),
    ];
    let mut result = words[..5].to_vec();
    for inst in &instructions {
        let swap = swaps.iter().find(|&&(old, _)| is_planted("swaps") && inst[0] & 0xffff == old as u32);
        result.push(swap.map_or(inst[0], |&(_, new)| inst[0] & !0xffff | new as u32));
        result.extend(&inst[1..]);
    }
    fs::write(output, result.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>()).unwrap();
}

/// Gives the exit code and the summary.
fn campaign(faults: &str, options: &str, known: &str) -> (Option<i32>, Value) {
    let (folder, this) = (tempfile::tempdir().unwrap(), std::env::current_exe().unwrap());
    let this = shlex::try_quote(this.to_str().unwrap()).unwrap();
    fs::write(folder.path().join("known.txt"), known).unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_shadewright"))
        .args(format!("fuzz --seed 1 --stage comp --json --known known.txt {options}").split(' '))
        .arg(format!("--subject=cmd:{this} --ignored --nocapture --exact planted::tool {faults} {{in}} {{out}}"))
        .current_dir(&folder)
        .env("XDG_STATE_HOME", folder.path())
        .output()
        .unwrap();
    let summary = serde_json::from_slice(&output.stdout);
    (output.status.code(), summary.unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr))))
}

fn signatures(summary: &Value) -> Vec<&str> {
    summary["findings"].as_array().unwrap().iter().map(|finding| finding["signature"].as_str().unwrap()).collect()
}

#[test]
fn eight_faults_at_once_each_get_a_reproducer() {
    let (code, summary) = campaign("all", "--cases 60 --timeout 2s", "");
    let signatures = signatures(&summary);
    for cause in [
        "crash: SIGABRT: bit_count (",
        "crash: SIGABRT: sbit_extract (",
        "hang: timeout: bit_reverse (",
        "rejected: error: cannot select an instruction for %N (",
        "invalid-module: ",
        "wrong-result: isub (",
        "wrong-result: sshr (",
        "wrong-result: fmul (",
    ] {
        assert!(signatures.iter().any(|signature| signature.starts_with(cause)), "{cause} {signatures:#?}");
    }
    assert!(code == Some(1) && signatures.len() <= 11 && summary["unexamined"] == 0, "{signatures:#?}");
    for finding in summary["findings"].as_array().unwrap() {
        let listed = finding["cases"][0]["cases"].as_array().unwrap().len() as u64;
        assert!(finding["count"] == listed && finding["instructions"].as_u64() <= Some(12), "{finding:#}");
        assert!(finding["reduced"] == true && finding["unsorted"] == false, "{finding:#}");
        assert!(finding["kept"].as_array().unwrap().len() as u64 >= (listed - 1).min(3), "{finding:#}");
    }
}

#[test]
fn one_known_hang_hides_no_other() {
    let (code, summary) = campaign(
        "hang",
        "--cases 30 --timeout 1s --spirv 0",
        "hang: timeout: ubit_extract (subject)\nhang: timeout (subject)",
    );
    assert_eq!((code, signatures(&summary)), (Some(1), vec!["hang: timeout: bit_reverse (subject)"]));
    assert!(summary["lessons"].to_string().contains("BitFieldUExtract"), "{summary:#}");
}

/// The recompiler has no switch that makes it fail, so here every worker dies of what it is asked to rehearse.
#[test]
#[ignore = "it has all later checks of its process rehearsed, so another test runs it alone"]
fn campaign_with_dying_workers() {
    use shadewright::suite::campaign::{Budget, Campaign, Cases};
    use shadewright::suite::subject::{rehearsal, worker::Isolation};
    use std::os::unix::fs::PermissionsExt;

    let (folder, timeout) = (tempfile::tempdir().unwrap(), std::time::Duration::from_secs(60));
    let program = folder.path().join("worker");
    let script = "#!/bin/sh\nprintf '\\001answer {\"Ok\": \"\"}\\n'; read -r line; echo 'memory allocation of 9 bytes failed' >&2; kill -ABRT $$";
    fs::write(&program, script).unwrap();
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    rehearsal::require(&Isolation { program, timeout, memory_bytes: 1 << 30 }, None).unwrap();

    let mut campaign = Campaign::new(Cases::default(), Budget::Cases(3), folder.path().join("out"));
    campaign.reduce_checks = 0;
    let summary = campaign.run(&Default::default, &mut |_| {}).unwrap();
    let findings: Vec<_> = summary.findings.iter().map(|finding| (&*finding.signature, finding.count)).collect();
    assert_eq!(findings, [("out-of-memory: memory limit", 3)]);
}

#[test]
fn the_recompilers_own_death_is_a_finding_and_ends_no_campaign() {
    let mut alone = Command::new(std::env::current_exe().unwrap());
    let output = alone.args(["--ignored", "--exact", "planted::campaign_with_dying_workers"]).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(printed.contains("1 passed"), "{printed}");
}

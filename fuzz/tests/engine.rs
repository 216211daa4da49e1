//! Runs each target under libFuzzer, with a fixed seed. The library is the one that the other tests use. It is not
//! instrumented, so the engine replays the seeds and then makes chains of mutants without guidance.

use shadewright::suite::libfuzzer::Target;
use std::path::Path;
use std::process::{Command, Stdio};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

fn ask_script(arguments: &[&str]) -> Vec<String> {
    let output = Command::new(Path::new(ROOT).join("ci/fuzz")).args(arguments).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().lines().map(str::to_owned).collect()
}

#[test]
fn each_target_has_a_program() {
    let mut names: Vec<_> = Target::ALL.iter().map(|target| target.name()).collect();
    names.sort_unstable();
    let mut listed = ask_script(&["list"]);
    listed.sort_unstable();
    assert_eq!(listed, names);
}

#[test]
fn each_target_survives_a_short_run() {
    let start = |target: &Target| {
        let scratch = tempfile::tempdir().unwrap();
        let runs = if *target == Target::SpirvInput { 1000 } else { 150 };
        let dictionary = format!("fuzz/dictionaries/{target}.dict");
        let child = Command::new(Path::new(env!("CARGO_BIN_EXE_validate")).with_file_name(target.name()))
            .args(["-seed=1", "-max_len=65536", "-mutate_depth=30", "-reload=0", &format!("-runs={runs}")])
            .args(Path::new(ROOT).join(&dictionary).exists().then(|| format!("-dict={dictionary}")))
            .arg(format!("-artifact_prefix={}/{target}-", env!("CARGO_TARGET_TMPDIR")))
            .arg(scratch.path())
            .args(ask_script(&["seeds", target.name()]))
            .current_dir(ROOT)
            .stderr(Stdio::piped())
            .spawn();
        (*target, runs, scratch, child.unwrap())
    };
    for (target, runs, _scratch, child) in Target::ALL.iter().map(start).collect::<Vec<_>>() {
        let output = child.wait_with_output().unwrap();
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && log.contains(&format!("Done {runs} runs")), "{target}:\n{log}");
    }
}

//! `--subject`: tools that are right, wrong, picky or broken, and what each leaves behind.

#![cfg(all(feature = "cli", target_os = "linux"))]

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::time::Duration;
use tempfile::TempDir;

const PROGRAM: &str = "stage comp workgroup_size=4
@id = input local_invocation_index
@out = storage size=16 binding=0
fn main() {
    %lane = load @id
    %sum = iadd %lane, 7
    store @out[%lane * 4 + 0], %sum
    return
}";

const TOOL: &str = "cmd:sh tool.sh {in} {out}";
/// Leaves a temporary file, a child, and a grandchild in a session of its own.
const LITTER: &str = "mktemp >/dev/null; sleep 600 & (setsid sleep 600 &);";

/// A folder to run in, with `a.case` and `tool.sh`. All temporary files go below it.
struct Bench(TempDir);

impl Bench {
    fn new(script: &str) -> Self {
        let bench = Self(tempfile::tempdir().unwrap());
        fs::create_dir(bench.temporaries()).unwrap();
        fs::write(bench.path("a.case"), PROGRAM).unwrap();
        fs::write(bench.path("tool.sh"), script).unwrap();
        bench
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn temporaries(&self) -> PathBuf {
        self.path("temporary files; $(of) 'all' kinds")
    }

    fn command(&self, line: &str, subject: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_shadewright"));
        command.args(line.split(' ')).current_dir(&self.0).env("TMPDIR", self.temporaries());
        command.env("XDG_STATE_HOME", self.path("state"));
        command.args(["--subject", subject].into_iter().filter(|_| !subject.is_empty()));
        command
    }

    #[track_caller]
    fn expect(&self, line: &str, subject: &str, code: i32, words: &str) {
        let Output { status, stdout, stderr } = self.command(line, subject).output().unwrap();
        let said = String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned();
        assert!(status.code() == Some(code) && said.contains(words), "{status}\n{said}");
        // A process that has been killed may take a moment to go.
        wait_until("all was cleared up", || self.leftovers().is_empty());
    }

    /// A case of corpus/subjects gives a finding.
    #[track_caller]
    fn expect_listed(&self, case: &str, subject: &str, words: &str) {
        fs::copy(format!("{}/corpus/subjects/{case}.case", env!("CARGO_MANIFEST_DIR")), self.path("b.case")).unwrap();
        self.expect("check b.case", subject, 1, words);
    }

    fn summary(&self) -> Value {
        serde_json::from_slice(&fs::read(self.path("shadewright-out/summary.json")).unwrap()).unwrap()
    }

    fn only_finding(&self) -> Value {
        let summary = self.summary();
        let [finding] = &summary["findings"].as_array().unwrap()[..] else { panic!("{summary}") };
        finding.clone()
    }

    /// Runs a finding's replay command as it stands, and gives the exit code.
    fn replay(&self, command: &Value) -> Option<i32> {
        let words = shlex::split(command.as_str().unwrap()).unwrap();
        self.command(&words[1], "").args(&words[2..]).output().unwrap().status.code()
    }

    /// Temporary files, and processes that run in this folder.
    fn leftovers(&self) -> Vec<String> {
        let list = |folder: PathBuf| fs::read_dir(folder).unwrap().flatten().map(|entry| entry.path());
        let here = self.0.path().canonicalize().unwrap();
        let processes = list("/proc".into()).filter(|path| path.join("cwd").read_link().is_ok_and(|cwd| cwd == here));
        list(self.temporaries()).chain(processes).map(|path| path.display().to_string()).collect()
    }

    /// Every case of a campaign fails in the same way, and the finding replays.
    #[track_caller]
    fn expect_survived(&self, options: &str, signature: &str) {
        self.expect(
            &format!("fuzz --cases 3 --jobs 2 --seed 1 --stage comp --reduce-time 0 {options}"),
            TOOL,
            1,
            signature,
        );
        let summary = self.summary();
        let [finding] = &summary["findings"].as_array().unwrap()[..] else { panic!("{summary}") };
        assert_eq!((&finding["signature"], &finding["count"]), (&json!(signature), &json!(3)));
        let replay = shlex::split(finding["replay"].as_str().unwrap()).unwrap();
        assert_eq!(replay[..4], ["shadewright", "check", "--subject", TOOL]);
        self.expect(&format!("check {options} {}", replay[4]), TOOL, 1, finding["kind"].as_str().unwrap());
    }
}

fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let holds_or_wait = |_| {
        std::thread::sleep(Duration::from_millis(20));
        holds()
    };
    assert!((0..6000).any(holds_or_wait), "it never happened that {what}");
}

#[test]
fn a_copy_passes_and_its_outputs_are_counted() {
    let bench = Bench::new(&format!("{LITTER} cp \"$1\" \"$2\""));
    bench.expect("check a.case", TOOL, 0, "ok, 4 values compared");
    bench.expect("fuzz --cases 8 --seed 1 --stage comp", TOOL, 0, "share of outputs compared");
    let summary = bench.summary();
    assert!(summary["passed"].as_u64() >= Some(6), "{summary}");
    for mode in ["strict", "relaxed"] {
        assert!(summary["compared_outputs"]["subject"]["comp"][mode]["share"].as_f64() > Some(0.5), "{summary}");
    }
}

#[test]
fn a_wrong_module_is_caught() {
    let bench = Bench::new("cp wrong/comp.spv \"$2\"");
    fs::write(bench.path("wrong.ir"), PROGRAM.replace("iadd", "isub")).unwrap();
    bench.expect("recompile wrong.ir -o wrong", "", 0, "");
    bench.expect("check a.case", TOOL, 1, "wrong-result: subject: comp buffer");

    // `OpCapability Shader` is the first instruction.
    Bench::new("{ head -c 20 \"$1\"; tail -c +29 \"$1\"; } >\"$2\"").expect("check a.case", TOOL, 1, "invalid-module");
    Bench::new(&format!("{COPY_IF_SHORT} echo hello >\"$2\"")).expect("check a.case", TOOL, 1, "invalid-module");
    Bench::new("tail -c +5 \"$1\" >\"$2\"").expect("check a.case", TOOL, 1, "invalid-module");
    Bench::new("true").expect("check a.case", TOOL, 1, "without writing {out}");
}

#[test]
fn a_module_that_never_ends_or_is_for_another_stage_is_caught() {
    let endless = PROGRAM.replace(
        "    return",
        "    jump spin\nspin:\n    store @out[%lane * 4], 1\n    branch %is_lane, spin, end\nend:\n    return",
    );
    let endless = endless.replacen("    store", "    %is_lane = ult %lane, 4\n    store", 1);
    for (stage, text, finding) in [
        ("comp", endless.as_str(), "wrong-result: subject: comp: out-of-fuel"),
        ("vert", "stage vert\nfn main() {\n    return\n}", "interface: subject: comp: the module's entry point"),
    ] {
        let bench = Bench::new(&format!("cp wrong/{stage}.spv \"$2\""));
        fs::write(bench.path("wrong.ir"), text).unwrap();
        bench.expect("recompile wrong.ir -o wrong", "", 0, "");
        bench.expect("check a.case", TOOL, 1, finding);
    }
}

#[test]
fn a_surplus_capability_is_no_finding() {
    let int64 = r"printf '\021\000\002\000\013\000\000\000'";
    let bench = Bench::new(&format!("{{ head -c 20 \"$1\"; {int64}; tail -c +21 \"$1\"; }} >\"$2\""));
    bench.expect("check a.case", TOOL, 0, "ok");
}

/// The empty shader, with which a campaign starts, is short.
const COPY_IF_SHORT: &str = "[ $(wc -c <\"$1\") -gt 300 ] || exec cp \"$1\" \"$2\";";

#[test]
fn an_error_is_a_finding_unless_it_only_means_unsupported() {
    let complaint = "echo reading; echo \"$1:$$: error: no doubles in $(mktemp)\" >&2; echo giving up; exit 1";
    let bench = Bench::new(&format!("{COPY_IF_SHORT} {complaint}"));
    let line = "fuzz --cases 3 --seed 1 --stage comp";
    bench.expect(&format!("{line} --declines NO*doubles"), TOOL, 125, "too little was tested");
    assert_eq!(bench.summary()["declined_reasons"], json!({"in.spv:N: error: no doubles in FILE": 3}));
    bench.expect("check a.case --declines doubles", TOOL, 125, "declined");

    bench.expect(line, TOOL, 1, "rejected: in.spv:N: error: no doubles in FILE (subject)");
    let [finding] = &bench.summary()["findings"].as_array().unwrap().clone()[..] else { panic!() };
    assert!(finding["count"] == 3 && finding["minimal"] == true, "{finding}");
}

#[test]
fn a_subject_that_fails_on_everything_is_one_error() {
    let newer = r"{ head -c 4 $1; printf '\000\007\001\000'; tail -c +9 $1; } >$2"
        .replace("$1", "\"$1\"")
        .replace("$2", "\"$2\"");
    for (script, words) in [
        ("no-such-compiler", "not found"),
        ("cp --typo", "--typo"),
        ("true", "without writing"),
        (&newer, "SPIR-V 1.7"),
    ] {
        let bench = Bench::new(script);
        bench.expect("fuzz --seed 1", TOOL, 2, words);
        assert!(!bench.path("shadewright-out").exists());
    }
    Bench::new(&newer).expect("check a.case", TOOL, 125, "SPIR-V 1.7");
}

#[test]
fn a_crash_is_reported_though_the_case_has_no_defined_result() {
    let bench = Bench::new("kill -SEGV $$");
    fs::write(bench.path("a.case"), PROGRAM.replace("%lane * 4 + 0", "0").replace("iadd %lane, 7", "iadd %lane, 9"))
        .unwrap();
    bench.expect("check a.case", "", 125, "data-race");
    bench.expect("check a.case", TOOL, 1, "SIGSEGV");
}

#[test]
fn another_validator_judges_in_the_embedded_ones_place() {
    let bench = Bench::new("cp \"$1\" \"$2\"");
    let validator = |script: &str| {
        fs::write(bench.path("validator"), format!("#!/bin/sh\n{script}")).unwrap();
        fs::set_permissions(bench.path("validator"), fs::Permissions::from_mode(0o755)).unwrap();
    };
    bench.expect("recompile a.case -o own", "", 0, "");
    let module = fs::read(bench.path("own/comp.spv")).unwrap();
    // `OpMemoryModel` comes after one capability, and gets the kernels' addressing.
    let at = module.windows(4).position(|word| word == [14, 0, 3, 0]).unwrap();
    fs::write(bench.path("odd.spv"), [&module[..at + 4], &[1], &module[at + 5..]].concat()).unwrap();
    bench.expect("check odd.spv", "", 1, "invalid-module");
    validator("true");
    assert!(
        !String::from_utf8(bench.command("check odd.spv --validator ./validator", "").output().unwrap().stdout)
            .unwrap()
            .contains("invalid-module")
    );

    validator("echo 'error: line 3: [VUID-New-1] a new rule'; exit 1");
    bench.expect("check own/comp.spv --validator ./validator", "", 1, "a new rule");
    bench.expect("check a.case --validator ./validator --json", TOOL, 1, "invalid-module: VUID-New-1 (subject)");
    validator("kill -ABRT $$");
    bench.expect("check a.case --validator ./validator --json", TOOL, 1, "crash: validator: SIGABRT");
    bench.expect("check own/comp.spv --validator ./validator", "", 2, "the validator fails on the module");
}

#[test]
fn a_crash_is_survived() {
    Bench::new(&format!("{LITTER} kill -SEGV $$")).expect_survived("--timeout 60", "crash: SIGSEGV (subject)");
    Bench::new("sh -c 'kill -ABRT $$'; exit $?").expect_survived("--timeout 60", "crash: SIGABRT (subject)");
    let assertion = "echo \"tool$$: /src/fold.c:7: int fold(): Assertion 'x' failed.\" >&2; kill -ABRT $$";
    Bench::new(assertion).expect_survived("--timeout 60", "crash: SIGABRT: fold.c:N: assertion 'x' failed. (subject)");
}

#[test]
fn the_death_of_the_worker_is_survived() {
    let bench = Bench::new("mktemp; sleep 600 & kill -ABRT $PPID; wait");
    bench.expect_survived("--timeout 60", "crash: SIGABRT (subject)");
}

#[test]
fn a_hang_is_survived() {
    Bench::new(&format!("{LITTER} trap '' TERM; sleep 600"))
        .expect_survived("--timeout 300ms", "hang: timeout (subject)");
}

#[test]
fn being_suspended_is_no_hang() {
    let script = "read -r _ _ _ supervisor _ </proc/$PPID/stat
        kill -STOP $supervisor; sleep 6; kill -CONT $supervisor; cp \"$1\" \"$2\"";
    Bench::new(script).expect("check a.case --timeout 5s", TOOL, 0, "ok, 4 values compared");
}

#[test]
fn hunger_for_memory_is_survived() {
    // `tail` keeps the whole of a line, and this one is not ended.
    let bench = Bench::new(&format!("{LITTER} {{ head -c 100000000 /dev/zero; sleep 600; }} | tail -n 1"));
    bench.expect_survived("--timeout 120 --memory-limit 64", "out-of-memory: memory limit (subject)");
}

#[test]
fn nothing_outlives_an_interrupt_or_a_kill() {
    for signal in [Signal::INT, Signal::KILL] {
        let bench = Bench::new(&format!("{LITTER} touch started; sleep 600"));
        let mut command = bench.command("fuzz --time 10m --timeout 10m --jobs 1 --seed 1", TOOL);
        let mut campaign = command.stdout(Stdio::null()).spawn().unwrap();
        wait_until("the tool started", || bench.path("started").exists());
        assert!(bench.leftovers().len() >= 5);
        kill_process(Pid::from_child(&campaign), signal).unwrap();
        let status = campaign.wait().unwrap();
        if signal == Signal::INT {
            assert_eq!((status.code(), bench.leftovers()), (Some(130), vec![]));
            assert_eq!(bench.summary()["findings"], json!([]));
        }
        wait_until("all was cleared up", || bench.leftovers().is_empty());
    }
}

#[test]
fn what_is_missing_is_one_error_at_the_start() {
    let bench = Bench::new("");
    bench.expect("fuzz", "cmd:./no-such-tool {in} {out}", 2, "`./no-such-tool` is not a program");
    fs::set_permissions(bench.path("tool.sh"), fs::Permissions::from_mode(0o755)).unwrap();
    for (script, reason) in [
        ("cp $1 $2", "does not start with `#!`"),
        ("#!/bin/sh\r\n", "its interpreter `/bin/sh\\r` is missing"),
        ("#!/usr/bin/env absent\n", "its interpreter `absent` is missing"),
    ] {
        fs::write(bench.path("tool.sh"), script).unwrap();
        bench.expect("fuzz", "cmd:./tool.sh {in} {out}", 2, reason);
    }
    bench.expect("fuzz", "cmd:cp {in} {output}", 2, "has `{output}`");
    bench.expect("fuzz", "spirv-opt:ccp,polish", 2, "no pass `polish`");
    bench.expect("fuzz --device no-such-device", "", 2, "Vulkan");
    bench.expect("fuzz --without vert,comp", "", 2, "no stage");
    assert!(!bench.path("shadewright-out").exists());
}

#[test]
fn the_embedded_optimiser_is_a_subject() {
    let bench = Bench::new("");
    for subject in ["spirv-opt", "spirv-opt:-O", "spirv-opt:--ssa-rewrite,ccp", "spirv-opt:legalize-hlsl,strip-debug"] {
        bench.expect("check a.case", subject, 0, "ok, 4 values compared");
    }
    bench.expect("check a.case", "spirv-opt:ccp,relax-float-ops", 0, "validity go; it was only compiled");
}

/// When a new SPIRV-Tools fixes one, its row in docs/subjects.md changes too.
#[test]
fn the_listed_faults_of_the_embedded_optimiser_are_found() {
    let bench = Bench::new("");
    for (case, passes, finding) in [
        ("sign_extension_of_constant", "-O", "wrong-result"),
        ("signed_constant_to_float", "-O", "wrong-result"),
        ("signed_maximum_of_constants", "-O", "wrong-result"),
        ("phi_of_unfolded_minimum", "-O", "propagator.cpp"),
        ("sum_of_constants", "amd-ext-to-khr", "fold.cpp"),
        ("half_constant_from_bytes", "-O", "invalid-module"),
        ("bits_of_half_constants", "-O", "folding_rules.cpp"),
        ("negated_half_constant", "-O", "folding_rules.cpp"),
        ("loop_in_continue_construct", "-O", "invalid-module"),
        ("select_from_null_lanes", "-Os", "fold.cpp"),
        ("decorated_value_in_loop", "loop-peeling", "loop_descriptor.cpp"),
        ("value_used_after_loop", "loop-peeling", "optimizer.cpp"),
        ("renumbered_import", "compact-ids", "pass.cpp"),
    ] {
        bench.expect_listed(case, &format!("spirv-opt:{passes}"), finding);
    }
}

#[cfg(feature = "naga")]
#[test]
fn naga_is_a_subject() {
    let bench = Bench::new("");
    bench.expect("check a.case", "naga", 0, "ok, 4 values compared");
    bench.expect_listed("signed_constant_to_float", "naga", "wrong-result");
    bench.expect_listed("workgroup_array", "naga", "Invalid explicit layout");
    bench.expect_listed("barrier_without_memory", "naga", "OpControlBarrier-04650");
    let declined_by = |cases: u64| {
        let line = format!("fuzz --cases {cases} --seed 1 --stage comp --spirv 0 --reduce-checks 0");
        bench.command(&line, "naga").output().unwrap();
        bench.summary()["declined"].as_u64().unwrap()
    };
    let first = declined_by(300);
    let reasons = bench.summary()["declined_reasons"].to_string();
    assert!(first > 100 && !reasons.contains("GroupNonUniform") && !reasons.contains("Image"), "{reasons}");
    assert!(6 * (declined_by(400) - first) < first, "{}", bench.summary());
}

/// ci/setup installs the two tools.
#[test]
fn the_example_round_trip_runs() {
    let script = shlex::try_quote(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/spirv-cross-round-trip")).unwrap();
    Bench::new("").expect("check a.case", &format!("cmd:{script} {{in}} {{out}}"), 0, "ok, 4 values compared");
}

const ONLY_COMPILED: &str = "only compiled, with no values compared";

#[test]
fn a_tool_that_returns_no_module_passes_and_claims_no_values() {
    for (script, subject) in [("od \"$1\"", "cmd:sh tool.sh {in}"), ("od \"$1\" >\"$2\"", TOOL)] {
        let bench = Bench::new(script);
        bench.expect("recompile a.case -o own", "", 0, "");
        // Its invocations race, which keeps no compiler from being judged.
        fs::write(bench.path("racy.case"), PROGRAM.replace("%lane * 4 + 0", "0")).unwrap();
        for file in ["a.case", "racy.case", "own/comp.spv"] {
            bench.expect(&format!("check {file}"), subject, 0, ONLY_COMPILED);
            let output = bench.command(&format!("check {file} --json"), subject).output().unwrap();
            let result = &serde_json::from_slice::<Value>(&output.stdout).unwrap()["results"][0];
            assert!(result["judged"] == "compilation" && result["compared"].is_null(), "{result}");
        }
        bench.expect("fuzz --cases 6 --seed 1 --stage comp", subject, 0, ONLY_COMPILED);
        let summary = bench.summary();
        assert_eq!(["passed", "only_compiled", "compared_cells"].map(|key| &summary[key]), [6, 6, 0]);
        assert_eq!(summary["compared_outputs"], json!({}));
        assert!(fs::read_to_string(bench.path("shadewright-out/report.html")).unwrap().contains(ONLY_COMPILED));
    }
}

#[test]
fn without_a_place_for_it_the_module_comes_on_standard_input() {
    Bench::new("cat >\"$1\"").expect("check a.case", "cmd:sh tool.sh {out}", 0, "ok, 4 values compared");

    let (bench, subject) =
        (Bench::new("[ $(wc -c) -le 300 ] || { echo 'error: too long'; exit 1; }"), "cmd:sh tool.sh");
    bench.expect("reduce a.case -o small.case", subject, 0, "rejected: error: too long");
    bench.expect("fuzz --cases 1 --seed 1 --stage comp --reduce-checks 30", subject, 1, "too long");
    let finding = bench.only_finding();
    assert_eq!(finding["tool_commands"], json!(["sh tool.sh < comp.spv"]));
    assert_eq!(bench.replay(&finding["replay"]), Some(1));
    fs::write(bench.path("tool.sh"), "cat").unwrap();
    bench.expect("check shadewright-out", "", 0, "1 fixed");
}

#[test]
fn garbage_is_not_fixed_by_more_garbage() {
    let bench = Bench::new(&format!("{COPY_IF_SHORT} echo hello >\"$2\""));
    bench.expect("fuzz --cases 1 --seed 1 --stage comp --reduce-time 0", TOOL, 1, "is no module");
    fs::write(bench.path("tool.sh"), "echo hello >\"$2\"").unwrap();
    bench.expect("check shadewright-out", "", 125, "no longer returns a module");
}

const WITH_FLAGS: &str = "cmd:sh tool.sh {in} {flags}";

/// A tool that does `fault` when its flags, joined by spaces, match `pattern`.
fn bench_with_flags(pattern: &str, fault: &str) -> Bench {
    Bench::new(&format!("[ $(wc -c <\"$1\") -gt 300 ] || exit 0; shift; case \" $* \" in {pattern}) {fault};; esac"))
}

fn fuzz_with_flags(bench: &Bench, cases: u32) -> Option<i32> {
    let line = format!("fuzz --cases {cases} --seed 1 --jobs 2 --stage comp --spirv 0");
    bench.command(&line, WITH_FLAGS).args(["--flags", "-O -b '--level 2' -d"]).output().unwrap().status.code()
}

#[test]
fn flags_are_reduced_to_those_that_the_failure_needs() {
    for (pattern, flags, line) in [
        ("*' --level 2 '*", "'--level 2'", "sh tool.sh comp.spv --level 2"),
        ("*-O*-d*", "-O -d", "sh tool.sh comp.spv -O -d"),
        ("*", "", "sh tool.sh comp.spv"),
    ] {
        let bench = bench_with_flags(pattern, "echo 'error: no way'; exit 1");
        assert_eq!(fuzz_with_flags(&bench, 16), Some(1), "{pattern}");
        let finding = bench.only_finding();
        assert_eq!(finding["options"], json!(["--subject", WITH_FLAGS, "--use-flags", flags]));
        assert_eq!(finding["tool_commands"], json!([line]));
        assert_eq!(bench.replay(&finding["replay"]), Some(1));
        bench.expect("check shadewright-out", "", 1, "still fails");
        bench.expect("check shadewright-out", WITH_FLAGS, 1, "still fails");
        // The reduced case would draw other flags.
        assert_eq!(fuzz_with_flags(&bench, 17), Some(1));
        assert_eq!(bench.only_finding()["fixed"], false);
    }
}

#[test]
fn a_crash_is_named_after_the_flag_that_brings_it() {
    let bench = bench_with_flags("*-b*", "kill -SEGV $$");
    bench.expect("recompile a.case -o own", "", 0, "");
    for input in ["a.case -o small.case", "own/comp.spv -o small.spv"] {
        let mut command = bench.command(&format!("reduce {input} --json"), WITH_FLAGS);
        let output = command.args(["--use-flags", "-O -b -d"]).output().unwrap();
        let result: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert!(result["notes"][0].as_str().unwrap().starts_with("crash: SIGSEGV: -b"), "{result}");
        assert!(result["replay"].as_str().unwrap().contains("--use-flags -b small."), "{result}");
        assert_eq!(bench.replay(&result["replay"]), Some(1));
    }
    bench.expect("check a.case --use-flags -b", WITH_FLAGS, 1, "its flags were -b");
}

#[test]
fn a_folder_cannot_bring_flags_that_the_user_never_gave() {
    let bench = bench_with_flags("*-b*", "echo 'error: no way'; exit 1");
    assert_eq!(fuzz_with_flags(&bench, 8), Some(1));
    let folder = format!("shadewright-out/findings/{}", bench.only_finding()["folder"].as_str().unwrap());
    let record = bench.path(&format!("{folder}/finding.json"));
    fs::write(&record, fs::read_to_string(&record).unwrap().replace("\"-b\"", "\"-b --other\"")).unwrap();
    for subject in ["", WITH_FLAGS] {
        bench.expect(&format!("check {folder}"), subject, 125, "flags that you have not given");
    }
    bench.expect(&format!("check {folder} --flags --other"), WITH_FLAGS, 1, "still fails");
}

#[test]
fn a_flag_does_not_excuse_garbage() {
    let bench = Bench::new("if [ $# = 3 ]; then echo hello; else cat \"$1\"; fi >\"$2\"");
    bench.expect("check a.case --use-flags -x", "cmd:sh tool.sh {in} {out} {flags}", 1, "invalid-module");
}

#[test]
fn flags_and_their_place_go_together() {
    let bench = Bench::new("");
    bench.expect("check a.case", WITH_FLAGS, 2, "a list to draw from");
    bench.expect("fuzz --flags -a", TOOL, 2, "{flags} among its arguments");
    bench.expect("fuzz --flags -a", "cmd:sh tool.sh -x={flags}", 2, "an argument of its own");
    bench.expect("fuzz --flags '-a", WITH_FLAGS, 2, "quote");
    bench.expect("fuzz --flags=", WITH_FLAGS, 2, "no flag to draw");
}

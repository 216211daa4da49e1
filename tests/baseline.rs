//! `--baseline`: two builds of a tool, each a script with faults of its own.

#![cfg(all(feature = "cli", target_os = "linux"))]

use serde_json::{Value, json};
use std::fs;
use std::process::{Command, Output};
use tempfile::TempDir;

const PROGRAM: &str = "stage comp workgroup_size=4
@id = input local_invocation_index
@out = storage size=32 binding=0
fn main() {
    %lane = load @id
    %sum = iadd %lane, 7
    store @out[%lane * 4 + 0], %sum
    %flipped = xor %lane, 9
    store @out[%lane * 4 + 16], %flipped
    return
}";

const BUILDS: [&str; 4] = ["--subject", "cmd:sh new.sh {in} {out}", "--baseline", "cmd:sh old.sh {in} {out}"];
const WITH_FLAGS: [&str; 4] =
    ["--subject", "cmd:sh new.sh {in} {out} {flags}", "--baseline", "cmd:sh old.sh {in} {out} {flags}"];

/// `has` looks for the first word of an instruction. `work` uses a fifth of a second of processor time, however busy
/// the machine is. The scripts end by copying the module, unless they have exited.
const PRELUDE: &str = r#"in=$1; out=$2; flags=" $* "
has() { od -An -v -tx4 "$in" | grep -q "$1"; }
flag() { case "$flags" in *" $1 "*) ;; *) false;; esac; }
IADD=00050080; XOR=000500c6; STORE=0003003e
text() { head -c "$1" /dev/zero | tr '\0' x >"$out"; exit; }
is_empty() { test "$(wc -c <"$in")" -lt 400; }
work() {
    while read -r _ _ _ _ _ _ _ _ _ _ _ _ _ user kernel _ </proc/$$/stat && test $((user + kernel)) -lt 20; do :; done
}
"#;

/// A folder to run in, with `a.case`, `new.sh` and `old.sh`.
struct Builds {
    folder: TempDir,
    options: &'static [&'static str],
}

impl Builds {
    fn new(new: &str, old: &str) -> Self {
        let builds = Self { folder: tempfile::tempdir().unwrap(), options: &BUILDS };
        builds.write("a.case", PROGRAM);
        builds.script("new.sh", new);
        builds.script("old.sh", old);
        builds
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.folder.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.path().join(name)).unwrap()
    }

    fn script(&self, name: &str, body: &str) {
        self.write(name, &format!("{PRELUDE}{body}\ncp \"$in\" \"$out\"\n"));
    }

    #[track_caller]
    fn run(&self, words: &[&str], code: i32) -> String {
        let mut command = Command::new(env!("CARGO_BIN_EXE_shadewright"));
        command.args(words).current_dir(&self.folder).env("XDG_STATE_HOME", self.folder.path().join("state"));
        let Output { status, stdout, stderr } = command.output().unwrap();
        let said = String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned();
        assert_eq!(status.code(), Some(code), "{words:?}\n{said}");
        said
    }

    /// With both builds named.
    #[track_caller]
    fn expect(&self, line: &str, code: i32, words: &str) {
        let said = self.run(&[&Vec::from_iter(line.split(' ')), self.options].concat(), code);
        assert!(said.contains(words), "{said}");
    }

    fn summary(&self, folder: &str) -> Value {
        serde_json::from_str(&self.read(&format!("{folder}/summary.json"))).unwrap()
    }

    #[track_caller]
    fn only_finding(&self, folder: &str) -> Value {
        let summary = self.summary(folder);
        let [finding] = &summary["findings"].as_array().unwrap()[..] else { panic!("{}", summary["findings"]) };
        finding.clone()
    }

    /// Makes `NAME/comp.spv` of a changed program.
    fn miscompile(&self, name: &str, program: &str) {
        self.write("wrong.ir", program);
        self.run(&["recompile", "wrong.ir", "-o", name], 0);
    }
}

#[test]
fn only_a_failure_that_the_baseline_lacks_is_a_finding() {
    let (crash, error) = ("kill -SEGV $$", "echo \"$0: error: no registers\"; exit 1");
    Builds::new(crash, "").expect("check a.case", 1, "the baseline does not fail");
    Builds::new(crash, crash).expect("check a.case", 0, "nothing new; the baseline fails alike: crash");
    Builds::new(error, error).expect("check a.case --json", 0, r#""status": "shared""#);
    Builds::new(crash, error).expect("check a.case", 1, "the baseline fails in another way: rejected");
    Builds::new(crash, "kill -ABRT $$").expect("check a.case", 1, "in another way: crash");
    Builds::new(error, "echo error: no types; exit 1").expect("check a.case", 1, "no registers");
    Builds::new("", crash).expect("check a.case", 0, "the baseline did not take 1 module");
    Builds::new(crash, crash).expect("reduce a.case", 2, "shows nothing new");
    let fuzz = "fuzz --cases 1 --seed 1 --stage comp --reduce-checks 0";
    Builds::new(crash, "is_empty || kill -ABRT $$").expect(fuzz, 1, "may be old");
}

#[test]
fn a_build_that_no_longer_writes_a_module_is_a_finding() {
    Builds::new("text 100", "").expect("check a.case", 1, "invalid-module: subject: comp: what it wrote is no module");
    Builds::new("text 100", "text 100").expect("check a.case", 0, "size 100 bytes against 100");
}

#[test]
fn declining_what_the_baseline_takes_is_a_finding() {
    let (decline, check) = ("echo error: xor is not supported; exit 1", "check a.case --declines supported");
    Builds::new(decline, "").expect(check, 1, "rejected: subject: comp: it declines the module");
    Builds::new(decline, decline).expect(check, 125, "declined: ");
    Builds::new(decline, "kill -SEGV $$").expect(check, 125, "declined: ");
}

#[test]
fn excused_failures_that_leave_nothing_to_test_are_no_verdicts() {
    let (fuzz, rejection) =
        ("fuzz --cases 3 --seed 1 --jobs 1 --stage comp", "is_empty || { echo error: no; exit 1; }");
    for failure in [rejection, "is_empty || kill -SEGV $$"] {
        let builds = Builds::new(failure, failure);
        builds.expect(&format!("{fuzz} -o night"), 125, "only 0 of 3 cases got a verdict");
        assert_eq!(builds.summary("night")["shared_without_verdict"], 3);
        builds.run(&["report", "night", "-o", "merged"], 125);
    }
    let mut builds = Builds::new(rejection, "");
    builds.options = &BUILDS[..2];
    builds.write("known.txt", "rejected: *");
    builds.expect(&format!("{fuzz} --reduce-checks 0 --known known.txt"), 125, "only 0 of 3 cases got a verdict");
}

#[test]
fn a_report_tells_two_builds_of_one_name_apart() {
    let builds = Builds::new("", "");
    let [subject, baseline] = [("new", "is_empty || kill -SEGV $$"), ("old", "")].map(|(name, body)| {
        let folder = builds.folder.path().join(name);
        fs::create_dir(&folder).unwrap();
        builds.script(&format!("{name}/tool.sh"), body);
        format!("cmd:sh '{}/tool.sh' {{in}} {{out}}", folder.display())
    });
    let mut words = Vec::from_iter("fuzz --cases 1 --seed 1 --stage comp --reduce-checks 0 -o night".split(' '));
    words.extend(["--subject", &subject, "--baseline", &baseline]);
    let said = builds.run(&words, 1);
    assert!(said.contains("1 were not reduced") && !said.contains("lack of time"), "{said}");
    let finding = builds.only_finding("night");
    let report = builds.read(&format!("night/findings/{}/report.txt", finding["folder"].as_str().unwrap()));
    for words in [
        "sh tool.sh comp.spv comp.out.spv\nsh BASELINE/tool.sh comp.spv comp.baseline.spv\n# BASELINE/ stands for",
        "--subject 'cmd:sh tool.sh {in} {out}' --baseline 'cmd:sh BASELINE/tool.sh {in} {out}'",
    ] {
        assert!(report.contains(words), "{report}");
    }
}

#[test]
fn merging_campaigns_on_other_subjects_gives_a_warning() {
    let builds = Builds::new("text 100", "text 100");
    for (folder, subject) in [("first", BUILDS[1]), ("same", BUILDS[1]), ("other", BUILDS[3])] {
        builds.run(&["fuzz", "--cases", "1", "--seed", "1", "--stage", "comp", "--subject", subject, "-o", folder], 0);
    }
    assert!(!builds.run(&["report", "first", "same", "-o", "all"], 0).contains("tested something else"));
    assert!(builds.run(&["report", "first", "other", "-o", "all"], 0).contains("other tested something else than"));
}

#[test]
fn an_old_wrong_value_hides_no_new_one() {
    let builds = Builds::new("", "");
    let (first, second) = (("iadd %lane, 7", "iadd %lane, 8"), ("xor %lane, 9", "xor %lane, 10"));
    builds.miscompile("first", &PROGRAM.replace(first.0, first.1));
    builds.miscompile("other", &PROGRAM.replace(first.0, "iadd %lane, 20"));
    builds.miscompile("both", &PROGRAM.replace(first.0, first.1).replace(second.0, second.1));
    for (new, old, code, words) in [
        ("first", "first", 0, "nothing new"),
        ("first", "both", 0, "nothing new"),
        ("both", "first", 1, "byte 16: expected"),
        ("first", "other", 1, "in another way: wrong-result"),
    ] {
        builds.script("new.sh", &format!("in={new}/comp.spv"));
        builds.script("old.sh", &format!("in={old}/comp.spv"));
        builds.expect("check a.case", code, words);
    }
}

#[test]
fn each_stage_is_held_against_the_baseline_by_itself() {
    const PIPELINE: &str = "stage vert\nfn main() {\n    return\n}\n\nstage frag\nfn main() {\n    return\n}";
    // Only a fragment shader has an `OpExecutionMode`.
    let in_vertex = "has 00030010 || kill -SEGV $$";
    let in_fragment = "has 00030010 && kill -ABRT $$";
    let both = format!("{in_vertex}\n{in_fragment}");
    for (new, old, code, words) in [(&*both, in_vertex, 1, "frag: SIGABRT"), (in_fragment, &*both, 0, "nothing new")] {
        let builds = Builds::new(new, old);
        builds.write("a.case", PIPELINE);
        builds.expect("check a.case", code, words);
    }
}

#[test]
fn a_reduction_does_not_slip_into_an_old_bug() {
    // Without the addition both builds fail, alike or not.
    for old in ["has $IADD || kill -SEGV $$", "has $IADD || kill -ABRT $$"] {
        let builds = Builds::new("kill -SEGV $$", old);
        builds.expect("reduce a.case -o small.case", 0, "--baseline 'cmd:sh old.sh {in} {out}'");
        let small = builds.read("small.case");
        assert!(small.contains("= iadd") && !small.contains("= xor"), "{small}");
        builds.expect("check small.case", 1, "the baseline does not fail");
    }
}

#[test]
fn a_larger_output_is_reduced_to_its_flag_and_its_instruction() {
    let mut builds = Builds::new("flag -b && has $XOR && text 4000; text 100", "flag -b && text 200; text 100");
    builds.options = &WITH_FLAGS;
    builds.expect("check a.case --use-flags -a", 0, "size 100 bytes against 100, 1.00 times");
    let said = builds.run(&[&["reduce", "a.case", "--use-flags", "-a -b -c"], &WITH_FLAGS[..]].concat(), 0);
    assert!(
        said.contains("larger: size: -b: xor (subject)") && said.contains("4000 bytes, and the baseline 200"),
        "{said}"
    );
    assert!(said.contains("--use-flags -b --baseline"), "{said}");
}

#[test]
fn a_cost_that_does_not_come_back_is_no_finding() {
    Builds::new("has $XOR && mkdir once && text 4000; text 100", "text 100").expect("check a.case", 0, "ok");
    Builds::new("has $XOR && mkdir once && work", "has $XOR && mkdir .").expect("check a.case --timeout 1m", 0, "ok");
}

#[test]
fn a_baseline_that_drops_code_is_no_measure() {
    let builds = Builds::new("", "in=empty/comp.spv");
    let stores: String =
        (0..40).map(|n| format!("    %v{n} = iadd %lane, {n}\n    store @out[%lane * 4], %v{n}\n")).collect();
    builds.write("a.case", &PROGRAM.replace("    return", &format!("{stores}    return")));
    builds.miscompile("empty", "stage comp workgroup_size=4\nfn main() {\n    return\n}");
    builds.expect("check a.case", 0, "ok");
}

/// Waiting for a processor counts against neither build.
#[test]
fn a_slow_module_is_told_from_a_slow_start() {
    Builds::new("has $XOR && work", "").expect("check a.case --timeout 1m", 1, "slower: subject: comp: it takes");
    let builds = Builds::new("work", "");
    builds.expect(
        "fuzz --cases 3 --seed 1 --jobs 1 --stage comp --reduce-checks 0 --timeout 1m -o night",
        1,
        "even for an empty shader",
    );
    let finding = builds.only_finding("night");
    assert_eq!((&finding["signature"], &finding["count"]), (&json!("slower: start-up (subject)"), &json!(3)));
}

#[test]
fn a_constant_overhead_hides_no_larger_module() {
    let builds = Builds::new("has $XOR && text 9000; text 2000", "text 100");
    builds.expect("check a.case --json", 1, "larger: size: xor (subject)");
    builds.write("a.case", &PROGRAM.replace("xor", "or"));
    builds.expect("check a.case --json", 1, "larger: overhead (subject)");
}

#[test]
fn campaigns_count_what_is_shared_and_add_up_both_builds() {
    let crash = "flag -a && kill -SEGV $$";
    let mut builds = Builds::new(&format!("{crash}; text 150"), &format!("{crash}; text 100"));
    builds.options = &WITH_FLAGS;
    let fuzz = "fuzz --seed 1 --jobs 1 --stage comp --flags -a";
    builds.expect(&format!("{fuzz} --cases 12 -o whole"), 0, "shared with the baseline, and so only counted");
    builds.expect(&format!("{fuzz} --cases 6 --shard 1/2 -o parts/1"), 0, "");
    builds.expect(&format!("{fuzz} --cases 12 --shard 1/2 -o parts/1"), 0, "resuming");
    builds.expect(&format!("{fuzz} --cases 12 --shard 2/2 -o parts/2"), 0, "");
    assert!(builds.run(&["report", "parts", "-o", "merged"], 0).contains("1.50 times"));

    let (whole, merged) = (builds.summary("whole"), builds.summary("merged"));
    let (shared, modules) = (whole["failed"].as_u64().unwrap(), whole["builds"]["modules"].as_u64().unwrap());
    assert!(shared > 0 && modules > 0 && shared + modules == 12, "{whole}");
    for summary in [whole, merged] {
        assert_eq!(summary["shared"], json!({ "crash: SIGSEGV (subject)": shared }));
        assert_eq!(summary["tested"]["baseline"], WITH_FLAGS[3]);
        for (build, bytes) in [("subject", 150), ("baseline", 100)] {
            assert_eq!(summary["builds"][build]["bytes"], modules * bytes);
            assert!(summary["builds"][build]["seconds"].as_f64() > Some(0.0));
        }
    }
    assert!(builds.read("merged/report.html").contains("Size against the baseline</td><td>1.50 times"));
    builds.options = &WITH_FLAGS[..2];
    builds.expect(&format!("{fuzz} --cases 12 --reduce-checks 0 -o parts/2"), 1, "tested something else");
}

#[test]
fn a_finding_replays_with_its_baseline() {
    let builds = Builds::new("has $STORE && text 4000; text 100", "text 100");
    builds.expect("fuzz --cases 1 --seed 1 --jobs 1 --stage comp --reduce-checks 40 -o night", 1, "larger: size");
    let finding = builds.only_finding("night");
    let replay = shlex::split(finding["replay"].as_str().unwrap()).unwrap();
    assert_eq!(replay[2..6], BUILDS);
    builds.run(&Vec::from_iter(replay[1..].iter().map(String::as_str)), 1);
    assert_eq!(finding["tool_commands"][1], "sh old.sh comp.spv comp.baseline.spv");

    builds.run(&["check", "night"], 1);
    builds.script("old.sh", "exit 1");
    assert!(builds.run(&["check", "night"], 125).contains("nothing to measure against"));
    builds.script("old.sh", "text 3000");
    assert!(builds.run(&["check", "night"], 0).contains("1 fixed"));

    // The folder may come from anyone.
    fs::remove_dir_all(builds.folder.path().join("state")).unwrap();
    builds.script("old.sh", "touch ran");
    assert!(builds.run(&["check", "night", BUILDS[0], BUILDS[1]], 125).contains("its baseline is a command"));
    assert!(!builds.folder.path().join("ran").exists());
}

#[test]
fn a_baseline_that_cannot_serve_is_an_error() {
    let builds = Builds::new("", "echo no such flag; exit 1");
    builds.expect("fuzz --cases 1 --stage comp", 2, "the baseline fails on an empty shader");
    let crash = "kill -SEGV $$";
    Builds::new(crash, crash).expect("fuzz --cases 1 --stage comp", 2, "the baseline fails on an empty shader");
    for (options, words) in [
        (&["--baseline", "spirv-opt"][..], "--subject"),
        (&["--subject", "spirv-opt:-O", "--baseline", "cmd:./gone {in} {out}"], "`./gone` is not a program"),
        (&["--subject", "spirv-opt", "--baseline", BUILDS[3]], "the baseline needs {flags}"),
        (&["--subject", BUILDS[1], "--baseline", "cmd:sh old.sh {in} /dev/null"], "the baseline needs {out}"),
        (&["--subject", "cmd:sh new.sh {in} /dev/null", "--baseline", BUILDS[3]], "the subject has no {out}"),
    ] {
        let said = builds.run(&[&["check", "a.case"], options].concat(), 2);
        assert!(said.contains(words), "{said}");
    }
}

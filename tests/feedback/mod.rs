//! Campaigns on a subject that AFL++'s compiler has built. `ci/setup` installs that.

use serde_json::Value;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use tempfile::TempDir;

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/feedback/tool.c");
const SUBJECT: &str = "--subject 'cmd:./tool {in} {out}'";

/// A folder to run in, with the tool, a compute shader and a vertex shader.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        desk.build("afl-clang-fast", 1);
        desk.write("add.spvasm", include_str!("add.spvasm"));
        desk.write("skin.spv", include_bytes!("../../benches/inputs/skinning.vert.spv"));
        desk
    }

    fn build(&self, compiler: &str, number: u32) {
        let mut command = Command::new(compiler);
        command.args([SOURCE, "-O0", "-o", "tool", &format!("-DBUILD={number}")]).current_dir(&self.0);
        let output = command.env("AFL_DONT_OPTIMIZE", "1").output().expect("ci/setup installs the compiler");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_shadewright"));
        command.args(shlex::split(line).unwrap()).current_dir(&self.0).env("XDG_STATE_HOME", self.path("state"));
        command
    }

    /// Gives all that it printed.
    #[track_caller]
    fn expect(&self, line: &str, code: i32, words: &str) -> String {
        let output = self.command(line).output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.code() == Some(code) && said.contains(words), "`{line}`: {}\n{said}", output.status);
        said
    }

    /// On mutants of the compute shader, which are small and quick.
    #[track_caller]
    fn fuzz(&self, options: &str, code: i32, words: &str) -> String {
        self.expect(&format!("fuzz {SUBJECT} --seeds add.spvasm --seed 1 -j 1 {options}"), code, words)
    }

    fn summary(&self, folder: &str) -> Value {
        serde_json::from_slice(&fs::read(self.path(folder).join("summary.json")).unwrap()).unwrap()
    }

    /// Those of the first build.
    fn edges(&self, folder: &str) -> BTreeSet<u32> {
        let coverage = &self.summary(folder)["edges"];
        let moments = coverage["builds"][0]["first_reached"].as_array().unwrap();
        let edges: BTreeSet<_> = moments.iter().flat_map(|moment| edges_in(&moment[1])).collect();
        assert_eq!(coverage["reached"], edges.len());
        edges
    }

    fn kept(&self, folder: &str) -> BTreeSet<PathBuf> {
        let entries = fs::read_dir(self.path(folder).join("kept-cases")).into_iter().flatten();
        let paths = entries.map(|entry| entry.unwrap().path());
        paths.filter(|path| path.extension().is_some_and(|it| it == "case")).collect()
    }

    /// What the cases are kept for. No edge may stand twice.
    fn kept_edges(&self, folder: &str) -> BTreeSet<u32> {
        let all: Vec<_> = self.kept(folder).iter().flat_map(|file| edges_in(&label(file)["edges"])).collect();
        let edges = BTreeSet::from_iter(all.iter().copied());
        assert_eq!(all.len(), edges.len());
        edges
    }

    #[track_caller]
    fn assert_nothing_lives_on(&self) {
        let processes = fs::read_to_string(self.path("processes")).unwrap();
        assert!(processes.lines().all(|id| !Path::new("/proc").join(id).exists()), "{processes}");
    }
}

fn edges_in(gaps: &Value) -> Vec<u32> {
    let mut edge = 0;
    let next = |gap: &str| {
        edge += gap.parse::<u32>().unwrap();
        edge
    };
    gaps.as_str().unwrap().split(' ').map(next).collect()
}

fn label(file: &Path) -> Value {
    let text = fs::read_to_string(file).unwrap();
    serde_json::from_str(text.lines().next().unwrap().strip_prefix("# kept ").unwrap()).unwrap()
}

#[test]
fn edges_guide_by_default_and_reach_further_than_without() {
    let desk = Desk::new();
    assert!(desk.fuzz("--cases 150 -o guided", 0, "so its edges guide the campaign").contains("guided by them"));
    desk.fuzz("--cases 150 --unguided -o unguided", 0, "of the subject reached, unguided");
    let (guided, unguided) = (desk.edges("guided").len(), desk.edges("unguided").len());
    assert!(guided > unguided && unguided > 40, "{guided} and {unguided}");
    assert_eq!(desk.summary("guided")["edges"]["kept_cases"], desk.kept("guided").len());
    assert!(desk.kept("unguided").is_empty());
    assert!(fs::read_to_string(desk.path("guided/report.html")).unwrap().contains("Edges over time"));
}

#[test]
fn an_unguided_campaign_is_that_of_an_ordinary_command_and_its_shards_merge_by_union() {
    let desk = Desk::new();
    let fuzz = |options: &str| desk.expect(&format!("fuzz {SUBJECT} --seed 1 --cases 8 {options}"), 0, "0 findings");
    fuzz("--unguided -j 2 -o whole");
    fuzz("--unguided -j 1 --shard 1/2 -o first");
    fuzz("--unguided -j 1 --shard 2/2 -o second");
    desk.expect("report first second -o both", 0, "reached, unguided");
    assert_eq!(desk.edges("both"), desk.edges("whole"));
    assert!(!desk.edges("first").is_disjoint(&desk.edges("second")));

    desk.build("cc", 1);
    assert!(!fuzz("-j 1 -o plain").contains("edges"));
    let counts = |folder| ["passed", "compared_cells", "coverage"].map(|key| desk.summary(folder)[key].clone());
    assert_eq!(counts("plain"), counts("whole"));
}

#[test]
fn the_stages_of_generated_pipelines_are_kept_as_cases_that_pass() {
    let desk = Desk::new();
    desk.expect(&format!("fuzz {SUBJECT} --seed 1 --cases 16 --spirv 0 -j 1 -o out"), 0, "0 findings");
    assert!(desk.kept("out").iter().any(|file| label(file)["recipe"]["records"].is_array()));
    let said = desk.command(&format!("check {SUBJECT} out/kept-cases")).output().unwrap();
    assert!(matches!(said.status.code(), Some(0 | 125)), "{said:?}");
    // They have their inputs, though a stage may be undefined without the one before it.
    let passed = String::from_utf8_lossy(&said.stdout).matches(".case: ok").count();
    assert!(5 * passed >= 4 * desk.kept("out").len(), "{said:?}");
    assert!(!desk.expect("check out", 0, "").contains("kept-cases"));
    // Those of other stages are neither mutated nor lost.
    let kept = desk.kept("out");
    let said = desk.expect(&format!("fuzz {SUBJECT} --seed 1 --cases 2 --stage comp -j 1 -o out"), 0, "resuming");
    assert!(!said.contains("going on from") && desk.kept("out").is_superset(&kept));
    assert_eq!(desk.summary("out")["edges"]["kept_cases"], desk.kept("out").len());
}

#[test]
fn kept_cases_are_resumed_and_mutated_and_a_finding_holds_its_mutant() {
    let desk = Desk::new();
    desk.fuzz("--cases 10 -o out", 0, "");
    let count = desk.kept("out").len();
    // Only a kept case can now lead to a compute shader.
    desk.write("crash", "");
    let line = format!("fuzz {SUBJECT} --seeds skin.spv --seed 1 -j 1 --cases 20 --reduce-checks 20 -o out");
    desk.expect(&line, 1, &format!("going on from {count} kept cases"));
    let finding = &desk.summary("out")["findings"][0];
    assert!(finding["message"].as_str().unwrap().contains("a mutant of one that was kept"), "{finding}");
    desk.expect("check out", 1, "fold.c:7: assertion");
    fs::remove_file(desk.path("crash")).unwrap();
    desk.expect("check out", 0, "fixed");
}

#[test]
fn a_rebuilt_tool_gets_the_kept_cases_again_and_a_broken_one_costs_none() {
    let desk = Desk::new();
    desk.fuzz("--cases 10 -o out", 0, "");
    let (kept, edges, first_build) = (desk.kept("out"), desk.kept_edges("out"), desk.summary("out")["edges"].clone());
    let again = format!("first running {} kept cases of another build again", kept.len());

    desk.build("afl-clang-fast", 2);
    desk.write("crash", "");
    desk.fuzz("--cases 12 --reduce-checks 0 -o out", 1, &again);
    assert_eq!(desk.kept("out"), kept);
    assert_eq!(desk.summary("out")["edges"]["kept_cases"], kept.len());

    fs::remove_file(desk.path("crash")).unwrap();
    desk.fuzz(&format!("--cases {} -o out", 12 + kept.len()), 0, &again);
    assert!(desk.kept("out").is_disjoint(&kept));
    // The two builds differ only in a constant.
    assert_eq!(desk.kept_edges("out"), edges);
    let builds = desk.summary("out")["edges"]["builds"].as_array().unwrap().clone();
    assert!(builds.len() == 1 && builds[0]["build"] != first_build["builds"][0]["build"]);
}

#[test]
fn merged_shards_hold_the_cases_for_all_their_edges_and_resume() {
    let desk = Desk::new();
    desk.fuzz("--cases 20 --shard 1/2 -o first", 0, "");
    desk.fuzz("--cases 20 --shard 2/2 -o second", 0, "");
    for _ in 0..2 {
        desk.expect("report first second -o both", 0, "guided by them");
        assert_eq!(desk.edges("both"), &desk.edges("first") | &desk.edges("second"));
        assert_eq!(desk.kept_edges("both"), &desk.kept_edges("first") | &desk.kept_edges("second"));
    }
    desk.fuzz("--cases 1 -o both", 0, &format!("going on from {} kept cases", desk.kept("both").len()));

    desk.build("afl-clang-fast", 2);
    desk.fuzz("--cases 2 -o other", 0, "");
    desk.expect("report first other -o mixed", 0, "of another build");
    // A campaign on something else takes none of them.
    let count = desk.kept("first").len();
    desk.expect("fuzz --subject 'cmd:./tool -a {in} {out}' --seeds add.spvasm --cases 1 -o first", 0, "earlier");
    assert_eq!(desk.kept("first/earlier/1").len(), count);
}

#[test]
fn kept_files_are_checked_when_they_are_read() {
    let desk = Desk::new();
    desk.fuzz("--cases 10 -o out", 0, "");
    let files = Vec::from_iter(desk.kept("out"));
    let text = fs::read_to_string(&files[0]).unwrap();
    fs::write(&files[0], format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    fs::write(&files[1], "").unwrap();
    let said = desk.fuzz("--cases 11 -o out", 0, &format!("going on from {} kept case", files.len() - 1));
    assert!(said.contains("is not as a campaign wrote it") && files[1].exists(), "{said}");
    fs::write(&files[0], text.replacen("\"version\":1", "\"version\":2", 1)).unwrap();
    desk.fuzz("--cases 12 -o out", 2, "has version 2, and this program reads up to 1");
}

#[test]
fn a_killed_campaign_keeps_its_cases_and_leaves_no_process_or_shared_memory() {
    let desk = Desk::new();
    let line = format!("fuzz {SUBJECT} --seeds add.spvasm --seed 1 -j 1 --time 10m --timeout 10m -o out");
    let mut campaign = desk.command(&line).stdout(Stdio::null()).spawn().unwrap();
    let wait_until = |has_happened: &mut dyn FnMut() -> bool| {
        let mut patience = 0..6000;
        while !has_happened() {
            assert!(patience.next().is_some());
            std::thread::sleep(Duration::from_millis(20));
        }
    };
    wait_until(&mut || desk.kept("out").len() >= 2);
    desk.write("hang", "");
    let noted = || fs::read_to_string(desk.path("processes")).unwrap_or_default();
    wait_until(&mut || noted().ends_with('\n'));
    let process = Path::new("/proc").join(noted().trim());
    let maps = fs::read_to_string(process.join("maps")).unwrap();
    let segment = maps.lines().find(|line| line.contains("SYSV")).unwrap().split_whitespace().nth(4).unwrap();
    let has_segment = || {
        let segments = fs::read_to_string("/proc/sysvipc/shm").unwrap();
        segments.lines().any(|line| line.split_whitespace().nth(1) == Some(segment))
    };
    assert!(has_segment());
    campaign.kill().unwrap();
    campaign.wait().unwrap();
    wait_until(&mut || !process.exists() && !has_segment());

    fs::remove_file(desk.path("hang")).unwrap();
    let edges = desk.kept_edges("out");
    desk.expect(&format!("fuzz {SUBJECT} --seeds skin.spv --cases 1 -o out"), 0, "going on from");
    assert!(desk.edges("out").is_superset(&edges));
}

#[test]
fn each_fault_gives_the_finding_that_it_gives_in_an_ordinary_command() {
    let (instrumented, plain) = (Desk::new(), Desk::new());
    plain.build("cc", 1);
    for (fault, limit, kind) in [
        ("crash", "", "crash"),
        ("reject", "", "rejected"),
        ("miscompile", "", "wrong-result"),
        ("grow", "--memory-limit 100", "out-of-memory"),
        ("hang", "--timeout 3s", "hang"),
    ] {
        let findings = [&instrumented, &plain].map(|desk| {
            desk.write(fault, "");
            desk.fuzz(&format!("--cases 2 --unguided --reduce-checks 0 {limit} -o {fault}-out"), 1, "");
            fs::remove_file(desk.path(fault)).unwrap();
            let finding = &desk.summary(&format!("{fault}-out"))["findings"][0];
            ["kind", "signature", "message", "count"].map(|key| finding[key].clone())
        });
        assert_eq!(findings[0], findings[1]);
        assert_eq!(findings[0][0], kind);
    }
    instrumented.assert_nothing_lives_on();
}

#[test]
fn standard_input_works_and_what_a_run_leaves_behind_is_killed() {
    let desk = Desk::new();
    let fuzz = |folder: &str| {
        let line =
            format!("fuzz --subject cmd:./tool --seeds add.spvasm --seed 1 --cases 6 -j 1 --unguided -o {folder}");
        desk.expect(&line, 0, "6 were only compiled");
    };
    fuzz("tidy");
    assert!(desk.edges("tidy").len() > 30);
    desk.write("litter", "");
    fuzz("untidy");
    desk.assert_nothing_lives_on();
    assert!(desk.edges("untidy").len() > 30);
}

#[test]
fn each_case_runs_with_its_own_flags() {
    let desk = Desk::new();
    let fuzz = |options: &str, code: i32| {
        let subject = "--subject 'cmd:./tool {flags} {in} {out}' --flags '-a -b -c'";
        desk.expect(&format!("fuzz {subject} --seeds add.spvasm --seed 1 -j 1 {options} -o out"), code, "guide");
    };
    fuzz("--cases 12", 0);
    desk.write("crash-on-b", "");
    fuzz("--cases 30 --reduce-checks 30", 1);
    let summary = desk.summary("out");
    assert!(summary["passed"].as_u64() > Some(12));
    assert!(summary["findings"][0]["replay"].as_str().unwrap().contains("--use-flags -b"), "{}", summary["findings"]);
    desk.expect("check out", 1, "SIGABRT");
}

#[test]
fn edges_are_counted_beside_a_baseline() {
    let desk = Desk::new();
    fs::copy(desk.path("tool"), desk.path("old")).unwrap();
    desk.fuzz("--cases 4 --unguided -o alone", 0, "");
    desk.fuzz("--cases 4 --unguided --baseline 'cmd:./old {in} {out}' -o beside", 0, "against the baseline");
    assert_eq!(desk.edges("beside"), desk.edges("alone"));
}

#[test]
fn a_tool_that_changes_during_a_run_stops_the_campaign() {
    let desk = Desk::new();
    desk.write("change", "");
    let line = format!("fuzz {SUBJECT} --seeds add.spvasm --seed 1 -j 1 --cases 4 -o out");
    desk.expect(&line, 2, "has changed while its edges were being counted");
    fs::remove_file(desk.path("change")).unwrap();
    desk.expect(&line, 0, "4 cases");
}

#[test]
fn a_program_with_the_mark_but_no_server_is_an_ordinary_command() {
    let desk = Desk::new();
    desk.build("cc", 1);
    desk.write("tool", [&fs::read(desk.path("tool")).unwrap()[..], b"__AFL_SHM_ID\0"].concat());
    assert!(desk.fuzz("--cases 2 -o out", 0, "warning: no edges are counted").contains("ends without answering"));
    assert!(desk.summary("out")["edges"].is_null());
}

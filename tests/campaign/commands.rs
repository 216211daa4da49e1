//! A night's work as a user does it, with `fuzz`, `check` and `report` on a tool that crashes.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use tempfile::TempDir;

const TOOL: &str = "--subject 'cmd:sh tool.sh {in} {out}' --stage comp --spirv 0 --jobs 1";
const CRASH: &str = "touch ran; kill -SEGV $$";
const COPY: &str = "cp \"$1\" \"$2\"";
const SIGNATURE: &str = "crash: SIGSEGV (subject)";

/// A folder to run in, with `tool.sh`.
struct Desk(TempDir);

impl Desk {
    fn new(script: &str) -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        desk.write("tool.sh", script);
        desk
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Its folder.
    fn first_finding(&self, folder: &str) -> String {
        format!("{folder}/findings/{}", self.summary(folder)["findings"][0]["folder"].as_str().unwrap())
    }

    fn summary(&self, folder: &str) -> Value {
        fs::read(self.path(folder).join("summary.json")).map_or(Value::Null, |it| serde_json::from_slice(&it).unwrap())
    }

    /// The shell runs `before`, and then becomes the program.
    fn command(&self, before: &str, line: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", &format!("{before} exec \"$0\" {line}"), env!("CARGO_BIN_EXE_shadewright")]);
        command.current_dir(&self.0).env("XDG_STATE_HOME", self.path("state"));
        command
    }

    /// Gives standard output.
    #[track_caller]
    fn expect_after(&self, before: &str, line: &str, code: i32, words: &str) -> String {
        let output = self.command(before, line).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let is_said = out.contains(words) || err.contains(words);
        assert!(output.status.code() == Some(code) && is_said, "`{line}`: {}\n{out}{err}", output.status);
        out
    }

    #[track_caller]
    fn expect(&self, line: &str, code: i32, words: &str) -> String {
        self.expect_after("", line, code, words)
    }

    /// Starts an endless campaign in `out`, and waits until it has counted more than `cases` and has a finding.
    fn start(&self, cases: u64) -> Child {
        let line = format!("fuzz {TOOL} --time 1h --reduce-time 0 -o out");
        let child = self.command("", &line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let has_got_there = |_| {
            std::thread::sleep(std::time::Duration::from_millis(20));
            let summary = self.summary("out");
            summary["cases"].as_u64() > Some(cases) && summary["findings"][0].is_object()
        };
        assert!((0..6000).any(has_got_there));
        child
    }
}

#[test]
fn check_says_what_is_fixed_and_suits_bisection() {
    let desk = Desk::new(CRASH);
    let printed = desk.expect(&format!("fuzz {TOOL} --cases 3 --seed 1 --timeout 1m --json -o night"), 1, "");
    assert_eq!(serde_json::from_str::<Value>(&printed).unwrap(), desk.summary("night"));
    let finding = desk.summary("night")["findings"][0].clone();
    assert_eq!(
        [&finding["signature"], &finding["count"], &finding["reduced"]],
        [&json!(SIGNATURE), &json!(3), &json!(true)]
    );
    assert!(finding["instructions"].as_u64() <= Some(3), "{finding}");
    let replay = finding["replay"].as_str().unwrap().strip_prefix("shadewright ").unwrap();
    assert!(replay.ends_with("--timeout 1m"));
    desk.expect(replay, 1, "SIGSEGV");

    fs::rename(desk.path("night"), desk.path("moved")).unwrap();
    desk.expect("check moved", 1, &format!("still fails: {SIGNATURE}"));
    desk.expect("check moved/findings/*", 1, "1 finding: 1 still failing");
    desk.expect("check moved --known moved", 0, "1 known");
    desk.expect("check moved --subject 'cmd:cp {in} {out}'", 0, "1 fixed");
    desk.write("tool.sh", "echo error: no; exit 1");
    desk.expect("check moved", 1, "rejected: ");
    desk.expect("check moved --declines no", 125, "declined: ");
    desk.write("tool.sh", COPY);
    let results: Value = serde_json::from_str(&desk.expect("check moved --json", 0, "")).unwrap();
    assert_eq!([&results["results"][0]["status"], &results["results"][0]["signature"]], ["fixed", SIGNATURE]);
}

#[test]
fn a_stored_command_only_runs_where_its_user_has_named_it() {
    let desk = Desk::new(CRASH);
    desk.expect(&format!("fuzz {TOOL} --cases 1 --seed 1 --reduce-time 0 -o out"), 1, "not reduced");
    fs::remove_file(desk.path("ran")).unwrap();
    desk.write("out/tool.sh", CRASH);
    desk.expect_after("cd out;", "check .", 125, "add --subject 'cmd:sh tool.sh {in} {out}'");
    desk.expect_after("export XDG_STATE_HOME=$PWD/stranger;", "check out", 125, "1 undecided");
    desk.expect("report out -o copy", 1, SIGNATURE);
    assert!(!desk.path("ran").exists() && !desk.path("out/ran").exists());
    desk.expect("check copy", 1, "still fails");
}

#[test]
fn a_finding_holds_what_the_subject_returned() {
    // `OpCapability Shader` is the first instruction. In most cases another capability implies it.
    let desk = Desk::new("{ head -c 20 \"$1\"; tail -c +29 \"$1\"; } >\"$2\"");
    desk.expect(&format!("fuzz {TOOL} --cases 60 --seed 1 --reduce-time 10m -o out"), 1, "invalid-module");
    let path = PathBuf::from(desk.summary("out")["findings"][0]["path"].as_str().unwrap());
    let has_shader = |name| fs::read_to_string(path.with_file_name(name)).unwrap().contains("OpCapability Shader\n");
    assert_eq!(["comp.spvasm", "comp.subject.spvasm"].map(has_shader), [true, false]);
    desk.expect(&format!("check {}", path.with_file_name("comp.subject.spv").display()), 1, "invalid-module");
    desk.expect(&format!("reduce {} --subject 'cmd:sh tool.sh {{in}} {{out}}' -o a.case", path.display()), 0, "");
}

#[test]
fn known_bugs_are_only_counted() {
    let desk = Desk::new(CRASH);
    desk.write("known.txt", &format!("\u{feff}# Filed.\r\n\r\n  {SIGNATURE}  # As 12. \r\n"));
    desk.write("other.txt", "crash: SIGABRT*\ncrash");
    desk.expect(&format!("fuzz {TOOL} --cases 1 --reduce-time 0 --known known.txt -o unreduced"), 1, "unsorted");
    let line = format!("fuzz {TOOL} --seed 1 -o out");
    desk.expect(&format!("{line} --cases 2 --known known.txt"), 0, "0 findings");
    assert_eq!((&desk.summary("out")["known"], desk.path("out/findings").exists()), (&json!({SIGNATURE: 2}), false));
    desk.expect(&format!("{line} --cases 3 --known other.txt"), 1, "nothing matched the known bug `crash: SIGABRT*`");
    let original = format!("{}/original.case", desk.first_finding("out"));
    desk.expect(&format!("check {original} --subject 'cmd:sh tool.sh {{in}} {{out}}' --known out"), 0, "known: crash");
    desk.expect(&format!("{line} --cases 4 --known known.txt"), 0, "0 findings");
    desk.expect(&format!("{line} --cases 5"), 1, "1 finding");
    desk.expect("report out --known known.txt", 0, "0 findings");
    desk.expect(&format!("{line} --known absent.txt"), 2, "absent.txt");
}

#[test]
fn a_campaign_survives_a_kill_an_interrupt_and_a_rival() {
    let desk = Desk::new(CRASH);
    let mut cases = 0;
    for signal in [Signal::KILL, Signal::INT, Signal::TERM] {
        let mut campaign = desk.start(cases);
        desk.expect("fuzz --cases 1 -o out", 2, "another campaign is writing");
        kill_process(Pid::from_child(&campaign), signal).unwrap();
        // As `timeout` does.
        if signal == Signal::TERM {
            kill_process(Pid::from_child(&campaign), signal).unwrap();
        }
        assert_eq!(campaign.wait().unwrap().code(), (signal != Signal::KILL).then_some(130));
        let summary = desk.summary("out");
        cases = summary["cases"].as_u64().unwrap();
        assert_eq!(
            (&summary["findings"][0]["count"], summary["runs"].as_array().unwrap().len()),
            (&summary["failed"], 1)
        );
        desk.expect("check out", 1, "1 finding: 1 still failing");
    }
}

#[test]
fn another_seed_adds_up_and_another_subject_starts_afresh() {
    let desk = Desk::new(CRASH);
    let line = format!("fuzz {TOOL} --cases 1 --reduce-time 0 -o out");
    desk.expect(&format!("{line} --seed 1"), 1, "1 case in");
    desk.expect(&format!("{line} --seed 2"), 1, "2 cases in");
    desk.expect(&format!("{line} --seed 2"), 1, "had run all these cases, so it is now in");
    desk.expect("fuzz --cases 1 --stage comp -o out", 0, "tested something else, so it is now in");
    let count = |folder| desk.summary(folder)["findings"][0]["count"].as_u64();
    assert_eq!(["out/earlier/1", "out/earlier/2", "out"].map(count), [Some(2), Some(1), None]);
    desk.expect("check out", 0, "0 findings");
    desk.expect("check out/earlier/1", 1, "still fails");
    desk.expect("report out/earlier -o out", 2, "would overwrite the campaign");
}

/// A limit on the size of files makes writes fail as a full disk does.
#[test]
fn a_full_disk_or_a_strange_summary_is_an_error_that_loses_nothing() {
    let desk = Desk::new(CRASH);
    let line = format!("fuzz {TOOL} --seed 1 --reduce-time 0 -o out");
    desk.expect(&format!("{line} --cases 1"), 1, SIGNATURE);
    let before = desk.summary("out");
    desk.expect_after("ulimit -f 8;", &format!("{line} --cases 2"), 2, "summary.json: cannot write the file");
    desk.expect("report out >/dev/full", 2, "cannot write to standard output");
    assert_eq!((desk.summary("out"), fs::read_dir(desk.path("out")).unwrap().count()), (before.clone(), 3));
    desk.expect("check out", 1, "still fails");

    let mut escaping = before;
    escaping["findings"][0]["folder"] = json!("../..");
    let texts = [("{\"version\": 9}", "has version 9"), (&escaping.to_string(), "not the name")];
    for (text, cause) in texts {
        desk.write("out/summary.json", text);
        for line in ["fuzz --cases 1 -o out", "check out", "report out"] {
            desk.expect(line, 2, cause);
        }
        assert_eq!(fs::read_to_string(desk.path("out/summary.json")).unwrap(), text);
    }
}

#[test]
fn a_damaged_summary_is_made_again_from_the_findings() {
    let desk = Desk::new(CRASH);
    let line = format!("fuzz {TOOL} --seed 1 -o out");
    desk.expect(&format!("{line} --cases 2"), 1, SIGNATURE);
    desk.write("out/summary.json", "{\"version\": 1, \"se");
    desk.expect("check out", 1, "made again from the findings");
    desk.expect("report out -o copy", 1, SIGNATURE);
    desk.expect(&format!("{line} --cases 3"), 1, "made again from the findings");
    assert_eq!(desk.read("out/summary.damaged-1.json"), "{\"version\": 1, \"se");
    assert_eq!(desk.summary("out")["findings"][0]["cases"][0]["cases"], json!([0, 1, 2]));
    fs::remove_file(desk.path("out/summary.json")).unwrap();
    desk.expect("check out", 1, "1 finding: 1 still failing");
}

#[test]
fn a_removed_finding_is_forgotten_and_a_damaged_one_is_named() {
    let desk = Desk::new(CRASH);
    desk.expect(&format!("fuzz {TOOL} --seed 1 --cases 1 -o out"), 1, SIGNATURE);
    let (finding, summary) = (desk.first_finding("out"), desk.read("out/summary.json"));
    desk.write(&format!("{finding}/finding.json"), "");
    desk.write("out/summary.json", "");
    desk.expect("check out", 2, &finding);
    desk.write("out/summary.json", &summary);
    fs::remove_dir_all(desk.path(finding)).unwrap();
    desk.expect("check out", 0, "0 findings");
}

#[test]
fn a_finding_is_not_fixed_while_a_case_that_looked_alike_fails() {
    let desk = Desk::new(CRASH);
    let line = format!("fuzz {TOOL} --seed 1 --reduce-checks 0 -o out");
    desk.expect(&format!("{line} --cases 3"), 1, "unsorted");
    let mended = format!("cmp -s \"$1\" {}/comp.spv || kill -SEGV $$; {COPY}", desk.first_finding("out"));
    desk.write("tool.sh", &mended);
    desk.expect("check out", 1, "which looked alike");
    desk.expect(&format!("{line} --cases 4"), 1, "unsorted");
    assert_eq!(desk.summary("out")["findings"][0]["fixed"], false);
}

#[test]
fn a_known_finding_hides_no_other_failure() {
    let desk = Desk::new(CRASH);
    desk.expect(&format!("fuzz {TOOL} --seed 1 --cases 1 -o old"), 1, SIGNATURE);
    desk.expect("check old --known old", 0, "known");
    desk.write("tool.sh", "echo 'error: another fault'; exit 1");
    desk.expect("check old --known old", 1, "another fault");
    // The empty shader, which was the reproducer, passes now.
    desk.write("tool.sh", &format!("test $(wc -c <\"$1\") -lt 400 || kill -SEGV $$; {COPY}"));
    desk.expect(&format!("fuzz {TOOL} --seed 1 --cases 1 --known old -o new"), 1, "1 finding");
}

#[test]
fn a_users_files_outlive_reruns_reductions_and_reports() {
    let desk = Desk::new(CRASH);
    let line = format!("fuzz {TOOL} --seed 1 -o out");
    desk.expect(&format!("{line} --cases 1 --reduce-time 0"), 1, "not reduced");
    let first = desk.first_finding("out");
    let theirs = ["notes.txt", "mine.spv", "comp.spvasm"].map(|name| format!("{first}/{name}"));
    theirs.iter().for_each(|name| desk.write(name, "mine"));

    desk.expect(&format!("{line} --cases 2"), 1, "1 finding");
    assert!(theirs.iter().all(|name| desk.read(name) == "mine") && !desk.path(&first).join("comp.spv").exists());
    let reduced = desk.first_finding("out");
    desk.write(&format!("{reduced}/notes.txt"), "mine");
    desk.expect(&format!("{line} --cases 2"), 1, "had run all these cases");
    assert_eq!(desk.read(&format!("{}/notes.txt", reduced.replace("out/", "out/earlier/1/"))), "mine");

    desk.expect("report out -o all", 1, SIGNATURE);
    let copy = format!("{}/report.txt", desk.first_finding("all"));
    desk.write(&copy, "mine");
    desk.expect("report out -o all", 1, SIGNATURE);
    assert_eq!(desk.read(&copy), "mine");

    fs::create_dir(desk.path("site")).unwrap();
    let edited = desk.read("out/report.html").replace("<h1>", "<h1>Our ");
    for (folder, page) in [("site", "<p>mine"), ("out", &edited)] {
        desk.write(&format!("{folder}/report.html"), page);
        desk.expect(&format!("fuzz --cases 1 -o {folder}"), 2, "report.html: Shadewright did not write this file");
        desk.expect(&format!("report all -o {folder}"), 2, "report.html");
        assert_eq!(desk.read(&format!("{folder}/report.html")), page);
    }
}

#[test]
fn a_report_is_ready_to_file_and_replays_from_anywhere() {
    let desk = Desk::new("");
    let report = "#0 0x1 in fold(int) /home/me/src/fold.c:7\n#1 0x2 in main /home/me/src/main.c:2";
    let script = format!("#!/bin/sh\nprintf '\\033[2J==1==ERROR: AddressSanitizer: SEGV\n{report}\n' >&2; exit 1");
    desk.write("tool", &script);
    fs::set_permissions(desk.path("tool"), fs::Permissions::from_mode(0o755)).unwrap();
    let subject = format!("--subject 'cmd:{} -O {{in}} {{out}}'", desk.path("tool").display());
    let printed = desk.expect(
        &format!("fuzz {subject} --subject-version 'echo v7.1' --cases 1 --seed 1 --stage comp -o out"),
        1,
        "fold < main",
    );
    fs::rename(desk.path(desk.first_finding("out")), desk.path("moved")).unwrap();

    let text = desk.read("moved/report.txt");
    let parts = [
        "OpCapability Shader",
        "\ntool -O comp.spv comp.out.spv\n",
        "#0 fold(int) fold.c:7",
        "tool: v7.1",
        "shadewright check --subject 'cmd:tool -O {in} {out}' reduced.case",
    ];
    let places = parts.map(|part| text.find(part).unwrap_or_else(|| panic!("{part}\n{text}")));
    assert!(places.is_sorted() && !printed.contains('\x1b'), "{text}");
    assert!(
        [&*desk.0.path().to_string_lossy(), "/home/me", "\x1b", "v2025"].iter().all(|it| !text.contains(it)),
        "{text}"
    );
    desk.expect_after("cd moved;", "check .", 1, "still fails");
    desk.expect(&format!("fuzz {subject} --subject-version false -o other"), 2, "gives no version");
}

#[test]
fn trouble_on_the_host_is_an_error_and_no_finding() {
    let desk = Desk::new(
        "[ -e tried ] || { touch tried; exec cp \"$1\" \"$2\"; }; echo 'cp: No space left on device'; exit 1",
    );
    desk.expect(&format!("fuzz {TOOL} --cases 3 --seed 1 -o out"), 2, "can be resumed");
    assert_eq!([&desk.summary("out")["findings"], &desk.summary("out")["cases"]], [&json!([]), &json!(0)]);
    desk.expect_after("export TMPDIR=$PWD/absent;", &format!("fuzz {TOOL} --cases 1 -o other"), 2, "temporary folder");
}

/// ci/setup installs the browser.
#[test]
fn a_browser_shows_a_tools_words_as_text() {
    const WORDS: &str = "</pre></title><img src=x><script>document.title=1</script>&amp;";
    let desk = Desk::new(&format!("echo \"t: a.c:1: f: Assertion '{WORDS}' failed.\" >&2; kill -ABRT $$"));
    desk.expect("fuzz --subject 'cmd:sh tool.sh {in} {out} <iframe>' --cases 1 --seed 1 --reduce-time 0 -o out", 1, "");
    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                 --disable-component-update --disable-sync --user-data-dir=profile --dump-dom";
    let mut browser = Command::new("chromium");
    browser.args(flags.split(' ')).args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    let page = browser.arg(desk.path("out/report.html")).current_dir(&desk.0).output().unwrap().stdout;
    let page = String::from_utf8(page).unwrap();
    let shown = WORDS.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    for words in [&shown, "<title>Shadewright: 1 finding</title>", "fn main()", "Rewrite rules", "<svg"] {
        assert!(page.contains(words), "{words}\n{page}");
    }
    assert!(["<img", "<script", "<iframe", "<link", "url("].iter().all(|markup| !page.contains(markup)), "{page}");
}

//! A night's work as a user does it, with `fuzz`, `check` and `report` on a tool that crashes.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use tempfile::TempDir;

const TOOL: &str = "--subject 'cmd:sh tool.sh {in} {out}' --stage comp --jobs 1";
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
    desk.expect("check moved", 125, "declined: ");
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
    // `OpCapability Shader` is the first instruction.
    let desk = Desk::new("{ head -c 20 \"$1\"; tail -c +29 \"$1\"; } >\"$2\"");
    desk.expect(&format!("fuzz {TOOL} --cases 1 --seed 1 --reduce-time 10m -o out"), 1, "invalid-module");
    let path = PathBuf::from(desk.summary("out")["findings"][0]["path"].as_str().unwrap());
    let has_shader = |name| fs::read_to_string(path.with_file_name(name)).unwrap().contains("OpCapability Shader\n");
    assert_eq!(["comp.spvasm", "comp.subject.spvasm"].map(has_shader), [true, false]);
    desk.expect(&format!("check {}", path.with_file_name("comp.subject.spv").display()), 1, "invalid-module");
    desk.expect(&format!("reduce {} --subject 'cmd:sh tool.sh {{in}} {{out}}' -o a.case", path.display()), 0, "");
}

#[test]
fn known_bugs_are_only_counted() {
    let desk = Desk::new(CRASH);
    desk.write("known.txt", &format!("\u{feff}# Filed.\r\n\r\n  {SIGNATURE} \r\n"));
    desk.write("other.txt", "crash: SIGABRT*\ncrash");
    let line = format!("fuzz {TOOL} --seed 1 --reduce-time 0 -o out");
    desk.expect(&format!("{line} --cases 2 --known known.txt"), 0, "0 findings");
    assert_eq!((&desk.summary("out")["known"], desk.path("out/findings").exists()), (&json!({SIGNATURE: 2}), false));
    desk.expect(&format!("{line} --cases 3 --known other.txt"), 1, "1 finding");
    desk.expect("report out --known known.txt", 0, "0 findings");
    desk.expect(&format!("{line} --known absent.txt"), 2, "absent.txt");
}

#[test]
fn a_campaign_survives_a_kill_an_interrupt_and_a_rival() {
    let desk = Desk::new(CRASH);
    let mut cases = 0;
    for signal in [Signal::KILL, Signal::INT] {
        let mut campaign = desk.start(cases);
        desk.expect("fuzz --cases 1 -o out", 2, "another campaign is writing");
        kill_process(Pid::from_child(&campaign), signal).unwrap();
        assert_eq!(campaign.wait().unwrap().code(), (signal == Signal::INT).then_some(130));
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
    let texts = [
        ("{\"version\": 9}", "has version 9"),
        ("[1", "not a campaign's summary"),
        (&escaping.to_string(), "not the name"),
    ];
    for (text, cause) in texts {
        desk.write("out/summary.json", text);
        for line in ["fuzz --cases 1 -o out", "check out", "report out"] {
            desk.expect(line, 2, cause);
        }
        assert_eq!(fs::read_to_string(desk.path("out/summary.json")).unwrap(), text);
    }
}

#[test]
fn a_folder_of_lone_case_files_still_opens() {
    let desk = Desk::new(CRASH);
    fs::create_dir(desk.path("old")).unwrap();
    desk.write("old/summary.json", include_str!("lone_files.json"));
    desk.write("old/crash-sigsegv-subject.case", "stage comp workgroup_size=1\nfn main() {\n    return\n}");
    desk.expect("check old --subject 'cmd:sh tool.sh {in} {out}'", 1, "1 finding: 1 still failing");
    desk.expect("report old -o new", 1, SIGNATURE);
    desk.expect("check new --subject 'cmd:cp {in} {out}'", 0, "1 finding: 1 fixed");
    desk.expect(&format!("fuzz {TOOL} --seed 1 --cases 3 -o old"), 1, "resuming old after 2 cases");
    let summary = desk.summary("old");
    assert_eq!([&summary["cases"], &summary["findings"][0]["count"]], [3, 3]);
    desk.expect("check old", 1, "1 finding: 1 still failing");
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

//! Campaigns learn what a tool does not take, leave it out of most cases, and say so.

#![cfg(feature = "cli")]

use serde_json::{Value, json};
use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;
use tempfile::TempDir;

const FUZZ: &str = "fuzz --stage comp --reduce-checks 0 --declines unsupported";
const DECLINE: &str = "echo 'error: unsupported double' >&2; exit 1";
const REJECT: &str = "echo 'error: what is a double' >&2; exit 1";
const CRASH: &str = "echo 'tool: tool.c:9: fold: Assertion `is_narrow` failed.' >&2; kill -ABRT $$";

/// A folder to run in, with a tool that takes every module without `OpCapability Float64`.
struct Desk(TempDir);

impl Desk {
    fn new(on_doubles: &str) -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        desk.set_tool(on_doubles);
        desk
    }

    fn set_tool(&self, on_doubles: &str) {
        let script =
            format!("case $(od -An -v -w4096 -N4096 -tx4 \"$1\") in *'00020011 0000000a'*) {on_doubles};; esac");
        fs::write(self.0.path().join("tool.sh"), script).unwrap();
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_shadewright"));
        command.args(line.split(' ')).current_dir(&self.0).env("XDG_STATE_HOME", self.0.path().join("state"));
        if line.starts_with("fuzz") {
            command.args(["--subject", "cmd:sh tool.sh {in}"]);
        }
        command
    }

    /// Gives what it printed.
    #[track_caller]
    fn run(&self, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(matches!(output.status.code(), Some(0 | 1 | 125)), "{line}: {said}");
        said
    }

    /// Gives the folder's summary.
    #[track_caller]
    fn fuzz(&self, folder: &str, options: &str) -> Value {
        self.run(&format!("{FUZZ} -o {folder} {options}"));
        self.summary(folder)
    }

    fn summary(&self, folder: &str) -> Value {
        let bytes = fs::read(self.0.path().join(folder).join("summary.json"));
        bytes.map_or(Value::Null, |bytes| serde_json::from_slice(&bytes).unwrap())
    }
}

fn count(summary: &Value, key: &str) -> u64 {
    summary[key].as_u64().unwrap()
}

/// The status of the only lesson, which must be about doubles.
#[track_caller]
fn status(summary: &Value) -> &str {
    let lessons = &summary["lessons"]["learned"];
    let [lesson] = &lessons.as_array().unwrap()[..] else { panic!("{lessons}") };
    assert!(lesson["features"].to_string().contains("64"), "{lesson}");
    lesson["status"].as_str().unwrap()
}

#[test]
fn a_budget_of_cases_learns_for_the_next_run_whatever_the_jobs() {
    let desk = Desk::new(DECLINE);
    let mut ends = Vec::new();
    for (folder, jobs) in [("one", 1), ("three", 3)] {
        let first = desk.fuzz(folder, &format!("--seed 1 --cases 80 --jobs {jobs}"));
        assert!(count(&first, "declined") >= 12 && status(&first) == "next_run", "{first}");
        let second = desk.fuzz(folder, &format!("--seed 2 --cases 80 --jobs {jobs}"));
        assert!((count(&second, "declined") - count(&first, "declined")) * 3 < count(&first, "declined"), "{second}");
        assert_eq!(status(&second), "left_out");
        ends.push(["declined", "lessons", "recent", "module_sizes"].map(|key| second[key].clone()));
    }
    assert_eq!(ends[0], ends[1]);
    let said = desk.run("report one");
    assert!(
        said.contains("left out of 11 cases in 12") && said.contains("of the last 80 cases got a verdict"),
        "{said}"
    );
    let page = fs::read_to_string(desk.0.path().join("one/report.html")).unwrap();
    assert!(page.contains("What is left out") && page.contains("times: error: unsupported double"));
}

#[test]
fn a_repeated_run_has_the_same_cases_and_shards_pool_their_lessons() {
    let desk = Desk::new(DECLINE);
    let shards =
        ["1", "2"].map(|part| desk.fuzz(&format!("shards/{part}"), &format!("--seed 1 --cases 140 --shard {part}/2")));
    let again = desk.fuzz("shards/1", "--seed 1 --cases 140 --shard 1/2");
    assert_eq!((&again["declined"], &again["module_sizes"]), (&shards[0]["declined"], &shards[0]["module_sizes"]));

    desk.run("report shards/1 shards/2 -o all");
    let stopped = |summary: &Value| -> u64 {
        summary["lessons"]["learned"].as_array().unwrap().iter().map(|lesson| count(lesson, "stopped")).sum()
    };
    assert!(stopped(&shards[1]) > 0);
    assert_eq!(stopped(&desk.summary("all")), stopped(&again) + stopped(&shards[1]));
    let taught = desk.fuzz("later", "--seed 1 --cases 140 --shard 2/2 --known all");
    assert!(count(&taught, "declined") * 3 < count(&shards[1], "declined"), "{taught}");
}

#[test]
fn what_shards_have_inherited_counts_once() {
    let desk = Desk::new(DECLINE);
    let stopped = |summary: &Value| count(&summary["lessons"]["learned"][0], "stopped");
    let inherited = stopped(&desk.fuzz("night", "--seed 1 --cases 80"));
    for part in ["1", "2"] {
        desk.fuzz(part, &format!("--seed 2 --cases 4 --shard {part}/2 --known night"));
    }
    desk.run("report 1 2 -o all");
    let merged = stopped(&desk.summary("all"));
    assert!(inherited > 4 && (inherited..=inherited + 4).contains(&merged), "{inherited} and {merged}");
}

#[test]
fn a_lesson_about_declined_cases_goes_with_its_pattern() {
    let desk = Desk::new(DECLINE);
    let first = desk.fuzz("night", "--seed 1 --cases 80");
    assert_eq!(status(&first), "next_run");
    assert_eq!(status(&desk.fuzz("wider", "--seed 1 --cases 2 --declines other --known night")), "left_out");

    let without_pattern = "fuzz --stage comp --reduce-checks 0 --seed 1";
    desk.run(&format!("{without_pattern} --cases 80 --known night -o other"));
    assert_eq!(desk.summary("other")["failed"], first["declined"]);
    desk.run(&format!("{without_pattern} --cases 82 -o night"));
    let lessons = desk.summary("night")["lessons"]["learned"].clone();
    assert!(lessons.as_array().unwrap().iter().all(|lesson| lesson["kind"] != "declined"), "{lessons}");
}

#[test]
fn a_rejection_is_left_out_until_its_finding_is_fixed() {
    let desk = Desk::new(REJECT);
    let first = desk.fuzz("out", "--seed 1 --cases 80");
    assert_eq!(first["recent"], json!({"cases": 80, "verdicts": first["passed"], "rejected": first["failed"]}));
    let second = desk.fuzz("out", "--seed 1 --cases 160");
    assert!((count(&second, "failed") - count(&first, "failed")) * 3 < count(&first, "failed"), "{second}");
    assert_eq!((status(&second), second["findings"].as_array().unwrap().len()), ("left_out", 1));
    desk.set_tool("");
    assert_eq!(desk.fuzz("out", "--seed 1 --cases 161")["lessons"]["learned"], json!([]));
}

#[test]
fn any_other_bug_is_only_left_out_while_it_is_known() {
    let desk = Desk::new(CRASH);
    let first = desk.fuzz("night", "--seed 1 --cases 80");
    assert_eq!(status(&first), "unused");
    let known = desk.fuzz("out", "--seed 1 --cases 80 --known night");
    assert!(count(&known, "failed") * 3 < count(&first, "failed") && status(&known) == "left_out", "{known}");
    let unknown = desk.fuzz("out", "--seed 1 --cases 80");
    assert_eq!((status(&unknown), &unknown["failed"]), ("unused", &first["failed"]));
}

#[test]
fn a_budget_of_time_learns_as_it_runs_and_notices_a_fix() {
    let desk = Desk::new(DECLINE);
    let mut campaign = desk.command(&format!("{FUZZ} -o out --seed 1 --time 10m --jobs 1"));
    let mut campaign = campaign.stdout(Stdio::null()).spawn().unwrap();
    // Each wait ends with the campaign at the latest.
    let mut wait_for = |is_reached: &dyn Fn(&Value) -> bool| {
        while !is_reached(&desk.summary("out")) {
            assert!(campaign.try_wait().unwrap().is_none(), "{}", desk.summary("out"));
            std::thread::sleep(Duration::from_millis(50));
        }
    };
    wait_for(&|summary| {
        summary["lessons"]["learned"][0]["status"] == "left_out"
            && 100 * count(&summary["recent"], "verdicts") >= 88 * count(&summary["recent"], "cases")
    });
    desk.set_tool("");
    wait_for(&|summary| summary["lessons"]["learned"] == json!([]));
    campaign.kill().and_then(|()| campaign.wait()).unwrap();
}

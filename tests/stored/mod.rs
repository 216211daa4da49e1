//! What a release wrote still opens whole. Each folder here is named after the commit that wrote its files, and never
//! changes. The figure in the benchmark history is a placeholder.

use serde_json::{Value, json};
use shadewright::suite::case::Case;
use std::fs;
use std::path::Path;
use std::process::Command;
use tempfile::TempDir;

const RELEASE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored/ebef6ee");

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        if entry.path().is_dir() {
            copy_folder(&entry.path(), &to.join(entry.file_name()));
        } else {
            fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
        }
    }
}

fn stored() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    copy_folder(Path::new(RELEASE), folder.path());
    folder
}

#[track_caller]
fn json_of(folder: &TempDir, line: &str, code: i32) -> Value {
    let mut command = Command::new(env!("CARGO_BIN_EXE_shadewright"));
    let output = command.args(line.split(' ')).arg("--json").current_dir(folder).output().unwrap();
    let said = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes)).concat();
    assert_eq!(output.status.code(), Some(code), "{line}\n{said}");
    serde_json::from_slice(&output.stdout).unwrap()
}

fn each(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

#[test]
fn cases_of_each_language_pass_and_lose_nothing() {
    assert_eq!(each(&json_of(&stored(), "check cases", 0)["results"], "status"), json!(["ok", "ok", "ok"]));
    for language in ["ir", "maxwell"] {
        let text = fs::read_to_string(format!("{RELEASE}/cases/{language}.case")).unwrap();
        assert_eq!(Case::parse_literally(&text).unwrap().to_string(), text.replace("version = 1\n", "version = 2\n"));
    }
    let text = fs::read_to_string(format!("{RELEASE}/cases/spirv.case")).unwrap();
    let again = Case::parse(&text).unwrap().to_string();
    let [(header, module), (new_header, new_module)] = [&text, &again].map(|it| it.split_once("\nspirv 1.").unwrap());
    assert_eq!(header.replace("version = 1\n", "version = 2\n"), new_header);
    assert_eq!(module.matches("Op").count(), new_module.matches("Op").count());
}

#[test]
fn a_profile_and_a_runtime_file_apply() {
    let folder = stored();
    let program = "stage vert\n@position = output position\nfn main() {\n store @position, f32x4(1.0)\n return\n}";
    fs::write(folder.path().join("v.ir"), program).unwrap();
    let info = json_of(&folder, "recompile v.ir --profile profile.toml --runtime runtime.toml -o out", 0);
    assert!(info["stages"]["vert"]["outputs_written"].to_string().contains("point_size"), "{info}");
    assert_eq!(fs::read(folder.path().join("out/vert.spv")).unwrap()[4..8], [0, 6, 1, 0], "it is SPIR-V 1.6");
}

#[test]
fn a_campaign_is_replayed_merged_silenced_and_resumed() {
    let folder = stored();
    let before: Value = serde_json::from_slice(&fs::read(format!("{RELEASE}/night/summary.json")).unwrap()).unwrap();
    let statuses = |line, code| each(&json_of(&folder, line, code)["results"], "status");
    assert_eq!(statuses("check night", 1), json!(["still_fails", "still_fails"]));
    assert_eq!(statuses("check night --known known.txt", 0), json!(["known", "known"]));
    assert_eq!(statuses("check night --known night", 0), json!(["known", "known"]));

    let merged = json_of(&folder, "report night -o merged", 1);
    for key in ["cases", "passed", "failed", "compared_cells", "coverage", "runs"] {
        assert_eq!(merged[key], before[key], "{key}");
    }
    let resumed = json_of(&folder, "fuzz --subject spirv-opt --seed 2 --cases 1 -o night", 1);
    assert_eq!(resumed["cases"], 202);
    for key in ["signature", "count", "folder", "instructions", "options"] {
        assert_eq!(
            [each(&merged["findings"], key), each(&resumed["findings"], key)],
            [0; 2].map(|_| each(&before["findings"], key))
        );
    }
}

#[test]
fn a_benchmark_history_keeps_its_runs_when_one_is_added() {
    let folder = stored();
    let path = folder.path().join("bench-history.json");
    let mut history = crate::history::History::read(&path).unwrap();
    let before = history.runs().to_vec();
    history.record(json!({"id": "later"}), &[(("emit".to_owned(), crate::gate::Measure::Size), 7.0)].into());
    history.write(&path, &folder.path().join("latest.json")).unwrap();
    let after = crate::history::History::read(&path).unwrap();
    assert_eq!((before[0]["benches"][0]["value"].as_f64(), after.runs().len()), (Some(1000.0), 2));
    assert_eq!(after.runs()[0], before[0]);
}

//! The `shadewright` program: what it writes, what it says, and how it exits.

mod assembly;
mod compare;
mod input;
#[cfg(unix)]
mod manual;
mod run;
mod specialisation;

use serde_json::{Value, json};
use std::fs;
use std::process::Command;
use tempfile::TempDir;

const VERTEX: &str = "stage vert
@table = uniform size=16 set=1 binding=2
@position = output position
@clip = output clip_distance[1]
fn main() {
    %position: f32x4 = load @table
    store @position, %position
    store @clip, 1.0
    return
}";

const FRAGMENT: &str = "stage frag
@picture = combined 2d binding=3
@color = output f32x4 location=0
fn main() {
    %color = sample @picture, coordinate=f32x2(0.5)
    store @color, %color
    return
}";

/// `spirv-opt -O` gets it wrong.
const FINDING: &str = include_str!("../../corpus/subjects/signed_maximum_of_constants.case");

/// A folder to run in, with `v.ir` and `f.ir`.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("v.ir", VERTEX);
        folder.write("f.ir", FRAGMENT);
        folder
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&self.read(name)).unwrap()
    }

    fn list(&self, name: &str) -> Vec<String> {
        let entries = fs::read_dir(self.0.path().join(name)).into_iter().flatten();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_shadewright"));
        command.args(line.split_whitespace()).current_dir(&self.0).env("XDG_STATE_HOME", self.0.path().join(".state"));
        command
    }

    #[track_caller]
    fn printed_json(&self, line: &str) -> Value {
        serde_json::from_slice(&self.command(line).arg("--json").output().unwrap().stdout).unwrap()
    }

    /// Expects the exit code, and the words: on standard error after bad input, and otherwise on standard output.
    #[track_caller]
    fn expect(&self, line: &str, code: i32, words: &str) {
        let output = self.command(line).output().unwrap();
        let (out, err) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        let said = if code == 2 { &err } else { &out };
        assert!(output.status.code() == Some(code) && said.contains(words), "`{line}`: {}\n{out}{err}", output.status);
    }
}

#[test]
fn recompile_takes_the_stage_from_the_module() {
    let folder = Folder::new();
    folder.expect("recompile f.ir v.ir -o first", 0, "");
    folder.write("vert.spv", folder.read("first/frag.spv"));
    folder.write("anything", folder.read("first/vert.spv"));
    folder.write("state.toml", "version = 1\nforce_early_z = true\ntextures = []");
    folder.expect("recompile vert.spv anything --runtime state.toml -o second/deep", 0, "");
    assert_eq!(folder.list("second/deep"), ["frag.spv", "info.json", "vert.spv"]);
    assert_ne!(folder.read("second/deep/frag.spv"), folder.read("first/frag.spv"));

    let info = folder.json("second/deep/info.json");
    assert_eq!((&info["version"], &info["stages"]["vert"]["stage"]), (&json!(1), &json!("vert")));
    assert_eq!(info["stages"]["vert"]["uniform_buffers"], json!([{"set": 1, "binding": 2}]));
    assert_eq!(info["stages"]["frag"]["textures"], json!([{"set": 0, "binding": 3}]));
    folder.write("second/summary.json", "{\"of\": \"another program\"}");
    folder.expect("check --exact second", 0, "2 files: 0 with findings");
}

#[test]
fn bad_input_is_named_and_leaves_no_output() {
    let folder = Folder::new();
    folder.expect("recompile v.ir -o good", 0, "");
    folder.write("short.spv", &folder.read("good/vert.spv")[..62]);
    folder.write("text.spv", "#version 450");
    folder.write("binary", [0xff, 0, 1]);
    folder.write("empty", "");
    folder.write("typo.ir", FRAGMENT.replace("store", "stor"));
    folder.write("newer.case", format!("version = 99\n{VERTEX}"));
    folder.write("newest.case", "version = 98\r\nshader of a new kind\r\n");
    for (file, cause) in [
        ("newest.case", "newest.case:1:11: the file has version 98"),
        ("absent.spv", "absent.spv: "),
        ("short.spv", "short.spv: malformed SPIR-V"),
        ("text.spv", "text.spv: this is GLSL source"),
        ("binary", "binary: the file is neither SPIR-V nor UTF-8 text"),
        ("empty", "empty: the file is empty"),
        ("typo.ir", "typo.ir:6:5: there is no operation `stor`"),
        ("newer.case", "newer.case:1:11: the file has version 99"),
    ] {
        folder.expect(&format!("recompile v.ir {file} -o out"), 2, cause);
        folder.expect(&format!("check v.ir {file}"), 2, cause);
    }

    folder.write("typo.toml", "\ny_negat = true");
    folder.write("weak.toml", "disable = ['clip_distance']");
    folder.expect(
        "recompile v.ir --runtime typo.toml -o out",
        2,
        "typo.toml:2:1: unknown field `y_negat`; did you mean `y_negate`?",
    );
    folder.expect("recompile f.ir v.ir --profile weak.toml -o out", 2, "v.ir: the shader needs the capability Clip");
    folder.expect("recompile v.ir good/vert.spv -o out", 2, "one vert stage, and v.ir already gives it");
    folder.expect("recompile good/vert.spv -o good", 2, "would overwrite this input");
    folder.expect("recompile v.ir -o f.ir", 2, "f.ir: cannot make the folder");
    folder.expect("fuzz --cases 1 -o f.ir", 2, "f.ir: cannot make the folder");
    assert_eq!(folder.list("out"), [""; 0]);

    fs::create_dir_all(folder.0.path().join("blocked/info.json")).unwrap();
    folder.expect("recompile v.ir -o blocked", 2, "info.json: cannot write");
    assert_eq!(folder.list("blocked"), ["info.json"]);
    folder.expect("check blocked", 2, "holds no case or module");
    folder.expect("check good --subject spirv-opt", 0, "vert.spv: ok");
    folder.write("cut", &folder.read("good/vert.spv")[..62]);
    folder.expect("reduce cut", 2, "cut: malformed SPIR-V");
    folder.expect("reduce v.ir --entry main", 2, "there is no entry point");
}

#[test]
fn bad_usage_exits_with_2_and_help_has_examples() {
    let folder = Folder::new();
    for line in ["", "check", "recompile v.ir", "fuzz --time 1s --cases 1", "fuzz --jobs 0", "fuzz --time soon"] {
        folder.expect(line, 2, "--help");
    }
    folder.expect("reduce v.ir", 2, "v.ir: the case does not fail");
    folder.write("bare.toml", "features = []");
    folder.expect("fuzz --cases 3 --stage geom --profile bare.toml", 2, "every case was refused");
    folder.expect("generate --stage pixel -o out", 2, "vert, tesc, tese, geom, frag, comp");
    for command in
        ["recompile", "fuzz", "generate", "check", "reduce", "report", "disasm", "export", "devices", "completions"]
    {
        folder.expect(&format!("{command} --help"), 0, &format!("Examples:\n  shadewright {command}"));
    }
}

#[test]
fn check_tells_findings_from_warnings() {
    let folder = Folder::new();
    folder.expect("recompile v.ir -o out", 0, "");
    let module = folder.read("out/vert.spv");
    let int64 = [2 << 16 | spirv::Op::Capability as u32, spirv::Capability::Int64 as u32].map(u32::to_le_bytes);
    folder.write("surplus.spv", [&module[..20], int64.as_flattened(), &module[20..]].concat());
    folder.write("invalid.spv", &module[..module.len() - 4]);
    folder.expect("check surplus.spv", 0, "surplus.spv: warning: surplus-capability");
    folder.expect("check --exact surplus.spv", 1, "Int64");
    folder.expect("check invalid.spv v.ir", 1, "invalid.spv: invalid-module");
    folder.expect("check invalid.spv absent", 2, "absent");

    folder.write("backwards.case", format!("{FRAGMENT}\n{VERTEX}"));
    folder.expect("check backwards.case", 2, "backwards.case: the stages are no pipeline");
}

#[test]
fn generated_cases_repeat_and_pass() {
    let folder = Folder::new();
    folder.expect("generate --seed 3 --count 5 --stage geom -o a", 0, "5 cases of seed 3");
    folder.expect("generate --seed 3 --count 2 --stage geometry -o b", 0, "");
    assert_eq!(folder.list("a").iter().filter(|name| name.ends_with(".geom.spv")).count(), 5);
    assert_eq!(folder.read("a/000001.case"), folder.read("b/000001.case"));
    assert_eq!(folder.read("a/000001.geom.spv"), folder.read("b/000001.geom.spv"));
    folder.expect("check --exact a", 0, "0 with findings, 0 that could not be checked");
    folder.expect("recompile a/000001.case -o c", 0, "");
    assert!(folder.list("c").contains(&"geom.spv".to_owned()));
}

#[test]
fn scripts_get_json() {
    let folder = Folder::new();
    let generated = folder.printed_json("generate --seed 3 --count 2 --stage comp -o a");
    assert_eq!((&generated["version"], &generated["seed"]), (&json!(1), &json!(3)));
    assert_eq!(generated["cases"][1]["case"], 1);
    assert!(folder.read(generated["cases"][1]["files"][0].as_str().unwrap()).starts_with(b"version = 2"));

    folder.write("it.case", FINDING);
    let exported = folder.printed_json("export it.case --amber -o it.amber");
    assert_eq!(exported["script"].as_str().unwrap().as_bytes(), folder.read("it.amber"));
    assert!(exported["checked"].as_u64() > Some(0));

    let code = shadewright::suite::language::maxwell::assemble("maxwell frag colours=0xf\nEXIT").unwrap();
    folder.write("f.dksh", code[0].dksh_bytes());
    for (line, words) in [("disasm f.dksh", "EXIT"), ("disasm f.dksh --ir", "fn main")] {
        let program = &folder.printed_json(line)["programs"][0];
        assert!(program["stage"] == "frag" && program["text"].as_str().unwrap().contains(words), "{program}");
    }
}

#[cfg(unix)]
#[test]
fn an_output_replaces_neither_the_input_nor_a_link() {
    let folder = Folder::new();
    folder.write("it.case", FINDING);
    folder.expect("export it.case --amber -o ./it.case", 2, "would overwrite the input");
    folder.write("real.amber", "");
    std::os::unix::fs::symlink("real.amber", folder.0.path().join("link")).unwrap();
    folder.expect("export it.case --amber -o link", 0, "link: checks");
    assert!(folder.0.path().join("link").is_symlink() && !folder.read("real.amber").is_empty());
}

#[test]
fn fuzz_writes_a_summary() {
    let folder = Folder::new();
    folder.expect("fuzz --cases 10 --seed 4 --stage comp", 0, "never frag, geom, tesc, tese, vert");
    let summary = folder.json("shadewright-out/summary.json");
    assert_eq!([&summary["version"], &summary["seed"], &summary["cases"]], [&json!(1), &json!(4), &json!(10)]);
    assert!(summary["seconds"].is_f64() && summary["inconclusive"].is_u64() && summary["findings"] == json!([]));
    assert_eq!(summary["coverage"]["stages"]["comp"], summary["passed"]);
    folder.expect("check shadewright-out/summary.json", 0, "0 findings");
    folder.expect("fuzz --time 0.05 --jobs 1 -o timed", 0, "0 findings");
}

#[test]
fn a_closed_pipe_is_an_error_that_loses_nothing() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let folder = Folder::new();
    for line in ["check v.ir f.ir", "fuzz --cases 1 --seed 1 --json", "report shadewright-out"] {
        let output = folder.command(line).stdout(writer.try_clone().unwrap()).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && said.contains("cannot write to standard output"), "{line}: {said}");
    }
    assert_eq!(folder.json("shadewright-out/summary.json")["cases"], json!(1));
    for (line, code) in [("check absent", 2), ("--help", 0)] {
        let status =
            folder.command(line).stdout(writer.try_clone().unwrap()).stderr(writer.try_clone().unwrap()).status();
        assert_eq!(status.unwrap().code(), Some(code), "{line}");
    }
}

/// Leaves the size and reduction time of each finding in the campaign's folder, for the script's table.
#[test]
#[ignore = "ci/mutants runs it, as the only test of each mutant"]
fn campaign_for_mutants() {
    let (folder, time) = (Folder::new(), std::env::var("CAMPAIGN_TIME").unwrap_or_else(|_| "30s".to_owned()));
    let output = folder.0.path().join(std::env::var_os("CAMPAIGN_FOLDER").unwrap_or_default());
    // About the shares of the mutants that are in those front ends.
    let line = format!("fuzz --seed 1 --maxwell 30 --spirv 25 --time {time} --json -o");
    let run = folder.command(&line).arg(&output).output().unwrap();
    let summary: Value = serde_json::from_slice(&run.stdout).unwrap();
    let figures = |finding: &Value| format!("{}/{} ", finding["instructions"], finding["reduction_seconds"]);
    let sizes: String = summary["findings"].as_array().unwrap().iter().map(figures).collect();
    fs::write(output.join("sizes"), &sizes).unwrap();
    assert!(run.status.success(), "{:#}", summary["findings"]);
}

#[cfg(unix)]
mod reduce {
    use super::Folder;
    use std::os::unix::fs::PermissionsExt;

    /// Runs `reduce` with a test command, and gives what it prints.
    #[track_caller]
    fn with_test(folder: &Folder, line: &str, test: &str, code: i32) -> String {
        let output = folder.command(&format!("reduce {line} --test")).arg(test).output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(code), "{said}");
        said
    }

    #[test]
    fn a_command_judges_cases_by_argument_placeholder_or_name() {
        let folder = Folder::new();
        folder.write("test.sh", "#!/bin/sh\ngrep -q clip_distance v.ir && test -s vert.spv\n");
        std::fs::set_permissions(folder.0.path().join("test.sh"), PermissionsExt::from_mode(0o755)).unwrap();
        for test in [
            "./test.sh",
            "sh test.sh",
            "sh test.sh && true",
            "grep -q '= output clip'",
            "grep -qE \"= output (clip|cull)\"",
            "cat {} | grep -q '= output clip'",
            "cat '{}' | grep -q '= output clip'",
        ] {
            assert!(with_test(&folder, "v.ir -o small.case", test, 0).contains("from 4"));
            let small = String::from_utf8(folder.read("small.case")).unwrap();
            assert!(!small.contains("position") && !small.contains("uniform"), "{test}:\n{small}");
        }
        // The candidate's module is meant, not a file of that name here.
        folder.write("vert.spv", "stale");
        with_test(&folder, "v.ir", "grep -q stale vert.spv", 2);
        assert!(with_test(&folder, "v.ir", "false", 2).contains("does not exit with 0"));
        assert!(with_test(&folder, "v.ir", "./missing.sh", 2).contains("`./missing.sh` is not a program"));
        assert!(with_test(&folder, "v.ir -o v.ir", "true", 2).contains("would overwrite the input"));
    }

    #[test]
    fn a_module_comes_back_as_one() {
        let folder = Folder::new();
        folder.expect("recompile v.ir -o out", 0, "");
        with_test(&folder, "out/vert.spv", "test $(wc -c < {}) -gt 200", 0);
        let size = folder.read("out/vert.reduced.spv").len();
        assert!((200..folder.read("out/vert.spv").len()).contains(&size), "{size}");
        folder.expect("check out/vert.reduced.spv out/vert.reduced.case", 0, "0 with findings");
    }

    #[test]
    fn only_its_own_unedited_results_are_replaced() {
        let folder = Folder::new();
        folder.expect("recompile v.ir -o out", 0, "");
        for name in ["blur.vert", "blur.frag", "blur.spv"] {
            folder.write(name, folder.read("out/vert.spv"));
            with_test(&folder, name, "true", 0);
        }
        let results = || folder.list(".").into_iter().filter(|name| name.contains("reduced")).collect::<Vec<_>>();
        assert_eq!(results().len(), 6, "{:?}", results());
        with_test(&folder, "blur.spv", "test $(wc -c < {}) -gt 200", 0);
        assert!(results().len() == 6 && folder.read("blur.reduced.spv").len() > 200, "{:?}", results());

        folder.write("blur.reduced.spv", "edited");
        assert!(with_test(&folder, "blur.spv", "true", 0).contains("blur.reduced.2.spv"));
        assert_eq!(folder.read("blur.reduced.spv"), b"edited");
        let with_a_note = [b"# my note\n".to_vec(), folder.read("blur.reduced.case")].concat();
        folder.write("blur.reduced.case", &with_a_note);
        assert!(with_test(&folder, "blur.spv", "true", 0).contains("blur.reduced.2.case"));
        assert_eq!(folder.read("blur.reduced.case"), with_a_note);
    }

    #[test]
    fn nothing_that_is_read_is_written() {
        let folder = Folder::new();
        ["host.toml", "state.toml", "judge.sh"].iter().for_each(|name| folder.write(name, ""));
        for output in ["host.toml", "state.toml", "judge.sh"] {
            let line = format!("v.ir --profile host.toml --runtime state.toml -o {output}");
            assert!(with_test(&folder, &line, "sh judge.sh", 2).contains("would overwrite the input"), "{output}");
            assert!(folder.read(output).is_empty());
        }
    }

    fn with_module() -> Folder {
        let folder = Folder::new();
        let assembly = include_str!("../reduce/everything.case").replace("spirv 1.3", "; Version: 1.3");
        folder.write("it.spvasm", assembly);
        folder
    }

    #[test]
    fn a_command_gets_the_users_own_words_first() {
        let folder = Folder::new();
        folder.expect("recompile v.ir -o out", 0, "");
        // No compiler of ours would write this generator's number.
        let mut module = folder.read("out/vert.spv");
        module[8..12].copy_from_slice(b"mine");
        folder.write("it.spv", &module);
        let first = folder.0.path().join("first");
        with_test(&folder, "it.spv -o small.spvasm", &format!("test -e {0} || cp {{}} {0}", first.display()), 0);
        assert_eq!(folder.read("first"), module);
        let small = String::from_utf8(folder.read("small.spvasm")).unwrap();
        assert!(small.contains("OpEntryPoint Vertex") && !small.contains("OpStore"), "{small}");
    }

    /// The tool turns each `OpUDiv` into `OpUMod`.
    const MISCOMPILER: &str = r"perl -0777 -pe 's/\x86\x00\x05\x00/\x89\x00\x05\x00/g' <$1 >$2";

    #[test]
    fn a_module_with_a_wrong_result_fails_again_by_itself() {
        let folder = with_module();
        folder.write("tool.sh", MISCOMPILER);
        let run = |line: &str| folder.command(line).args(["--subject", "cmd:sh tool.sh {in} {out}"]).output().unwrap();
        let output = run("reduce it.spvasm -o small.spv --json");
        assert_eq!(output.status.code(), Some(0), "{output:?}");
        let result: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        assert!(result["instructions"].as_u64() <= Some(5) && result["files"][1].is_null(), "{result}");
        assert!(result["replay"].as_str().unwrap().ends_with(" small.spv"), "{result}");
        assert_eq!(run("check small.spv").status.code(), Some(1));
    }

    #[test]
    fn an_artifact_is_reduced_as_the_case_that_it_stands_for() {
        let folder = Folder::new();
        folder.write("crash-1f", (0..200_u8).map(|byte| byte.wrapping_mul(167)).collect::<Vec<_>>());
        folder.expect("reduce crash-1f", 2, "the case does not fail");
        assert!(with_test(&folder, "crash-1f", "grep -q store", 0).contains("crash-1f.reduced.case: 2 instructions"));
    }

    #[test]
    fn the_pass_list_of_the_subject_shrinks_to_the_pass_at_fault() {
        let folder = Folder::new();
        folder.write("it.case", super::FINDING);
        let replay = "check --subject spirv-opt:ccp it.reduced.case";
        folder.expect("reduce it.case --subject spirv-opt:merge-blocks,-O,vector-dce", 0, replay);
        folder.expect(replay, 1, "wrong-result");
        assert!(folder.read("it.reduced.case").starts_with(b"# wrong-result: ccp: smax (subject)\n"));
    }
}

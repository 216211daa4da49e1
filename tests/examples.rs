//! The programs in examples/ do what their comments say.

use shadewright::front::spirv::words_from_bytes;
use shadewright::harness::{TestModule, Verdict};
use shadewright::suite::files::spirv_bytes;
use std::path::{Path, PathBuf};
use std::process::Command;

const PROGRAM: &str = env!("CARGO_BIN_EXE_shadewright");

/// A plain `cargo test` has built it, but one that chooses its targets has not.
fn example(name: &str) -> PathBuf {
    let profile = Path::new(PROGRAM).parent().unwrap();
    let path = profile.join("examples").join(name).with_extension(std::env::consts::EXE_EXTENSION);
    if !path.exists() {
        let mut build = Command::new(env!("CARGO"));
        build.args(["build", "--example", name]).args(profile.ends_with("release").then_some("--release"));
        assert!(build.current_dir(env!("CARGO_MANIFEST_DIR")).status().unwrap().success());
    }
    path
}

/// The exit code and the standard output.
fn run(program: impl AsRef<Path>, arguments: &[&str], folder: &Path) -> (Option<i32>, String) {
    let output = Command::new(program.as_ref()).args(arguments).current_dir(folder).output().unwrap();
    (output.status.code(), String::from_utf8(output.stdout).unwrap())
}

#[test]
fn the_host_emits_a_module_only_for_state_that_matters() {
    let folder = tempfile::tempdir().unwrap();
    let program = "stage frag\n@color = output f32x4 location=0\nfn main() {\nstore @color, f32x4(0.5)\nreturn\n}";
    std::fs::write(folder.path().join("f.ir"), program).unwrap();
    assert_eq!(run(PROGRAM, &["recompile", "f.ir", "-o", "."], folder.path()).0, Some(0));
    let (code, printed) = run(example("embed"), &["frag.spv"], folder.path());
    // Points are nothing to a fragment shader, but the alpha test is.
    let cached: Vec<_> = printed.lines().map(|line| line.ends_with("cached")).collect();
    assert_eq!((code, cached), (Some(0), vec![false, true, false, true]), "{printed}");
}

#[test]
fn the_subject_is_right_but_for_its_planted_mistake() {
    let folder = tempfile::tempdir().unwrap();
    let subject = format!("cmd:{} {{in}} {{out}}", shlex::try_quote(example("subject").to_str().unwrap()).unwrap());
    for (op, expected, words) in [("iadd", 0, "ok"), ("isub", 1, "wrong-result")] {
        let main = format!("fn main() {{\n%0: i32 = {op} 5, 2\nstore @out, %0\nreturn\n}}");
        let case = format!("stage comp workgroup_size=1\n@out = storage size=4\n{main}");
        std::fs::write(folder.path().join("it.case"), case).unwrap();
        let (code, printed) = run(PROGRAM, &["check", "it.case", "--subject", &subject], folder.path());
        assert!(code == Some(expected) && printed.contains(words), "{op}: {printed}");
    }
}

#[test]
fn a_failure_in_process_leaves_a_case_that_check_and_reduce_read() {
    let folder = tempfile::tempdir().unwrap();
    let (tool, given, returned) = (example("subject"), folder.path().join("in.spv"), folder.path().join("out.spv"));
    let compile = |words: &[u32]| {
        std::fs::write(&given, spirv_bytes(words)).unwrap();
        assert!(Command::new(&tool).args([&given, &returned]).status().unwrap().success());
        words_from_bytes(&std::fs::read(&returned).unwrap())
    };
    let failure = (1..=255_u8).find_map(|seed| {
        let bytes: Vec<u8> = (0..80_u8).map(|nth| nth.wrapping_mul(seed) ^ seed).collect();
        let module: TestModule = arbitrary::Unstructured::new(&bytes).arbitrary().ok()?;
        if let Verdict::Fail(failure) = module.check_compiler(compile) { Some(failure) } else { None }
    });
    let case = failure.unwrap().save(folder.path().join("findings")).unwrap();
    assert_eq!(std::fs::read(case.with_extension("returned")).unwrap(), std::fs::read(&returned).unwrap());

    let case = case.to_str().unwrap();
    let subject = format!("cmd:{} {{in}} {{out}}", shlex::try_quote(tool.to_str().unwrap()).unwrap());
    let reduce = ["reduce", case, "--subject", &subject, "--checks", "60", "-o", "small.case"];
    assert_eq!(run(PROGRAM, &reduce, folder.path()).0, Some(0));
    for file in [case, "small.case"] {
        let (code, printed) = run(PROGRAM, &["check", file, "--subject", &subject], folder.path());
        assert!(code == Some(1) && printed.contains("wrong-result"), "{printed}");
    }
}

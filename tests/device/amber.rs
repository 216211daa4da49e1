//! `export --amber`. Where `amber` is on the `PATH`, it runs the scripts too.
//!
//! A case's `# has: TEXT` and `# lacks: TEXT` lines are about its script, and each `# wrong: OLD => NEW` line makes
//! shaders that the script must reject.

use shadewright::suite::amber::{Options, export};
use shadewright::suite::case::Case;
use std::io::Write;
use std::process::{Command, Output};

const STORE: &str = "stage comp\n@out = storage size=4\nfn main() {\n    store @out, 7\n    return\n}";

fn script(text: &str) -> String {
    export(&Case::parse(text).unwrap(), &Options::default()).unwrap().text
}

/// `None` without Amber, and otherwise what it says if the script fails.
fn run(script: &str) -> Option<Result<(), String>> {
    let mut file = tempfile::Builder::new().suffix(".amber").tempfile().unwrap();
    file.write_all(script.as_bytes()).unwrap();
    let Output { status, stdout, stderr } =
        Command::new("amber").args(["-d", "-v", "1.2"]).arg(file.path()).output().ok()?;
    Some(if status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned()) })
}

/// All but the expectations, and those.
fn split(script: &str) -> (&str, &str) {
    script.split_at(script.find("\nRUN ").unwrap())
}

fn checks_each_fault(file: &str) {
    let directives = |name| file.lines().filter_map(move |line: &str| line.strip_prefix(name));
    let text = &file[file.find("\n[").unwrap()..];
    let right = script(text);
    directives("# has: ").for_each(|line| assert!(right.contains(line), "{line}\n{right}"));
    directives("# lacks: ").for_each(|line| assert!(!right.contains(line), "{line}\n{right}"));
    assert!(!right.contains("# Note"), "{right}");
    assert_eq!(run(&right).unwrap_or(Ok(())), Ok(()));
    for (old, new) in directives("# wrong: ").map(|fault| fault.split_once(" => ").unwrap()) {
        assert_eq!(text.matches(old).count(), 1, "{old}");
        rejects(&right, &text.replace(old, new));
    }
}

/// The shaders of the case `wrong` do not meet the expectations of the script `right`.
fn rejects(right: &str, wrong: &str) {
    let wrong = script(wrong);
    assert_ne!(split(&wrong).1, split(right).1, "{wrong}");
    if let Some(result) = run(&[split(&wrong).0, split(right).1].concat()) {
        assert!(result.as_ref().is_err_and(|said| said.contains("Verifier failed")), "{result:?}\n{wrong}");
    }
}

#[test]
fn a_dispatch_is_checked() {
    checks_each_fault(include_str!("amber/compute.case"));
}

#[test]
fn each_stage_of_a_draw_is_checked() {
    checks_each_fault(include_str!("amber/graphics.case"));
}

#[test]
fn outputs_that_go_nowhere_are_mirrored() {
    let file = include_str!("amber/graphics.case");
    let without_memory = file[file.find("\n[").unwrap()..file.find("stage geom").unwrap()]
        .lines()
        .filter(|line| !line.contains("@seen"));
    let text = without_memory.collect::<Vec<_>>().join("\n");
    let right = script(&text);
    assert!(right.contains("outputs of vert, tesc, tese, so"), "{right}");
    assert_eq!(run(&right).unwrap_or(Ok(())), Ok(()));
    [("imul %given, 3", "imul %given, 4"), ("%both, 100", "%both, 101"), ("iadd %given", "isub %given")]
        .into_iter()
        .for_each(|(old, new)| rejects(&right, &text.replace(old, new)));

    let options = Options { no_mirror: true, ..Options::default() };
    assert_eq!(export(&Case::parse(&text).unwrap(), &options).unwrap().checked, 0);
}

#[test]
fn amber_can_run_the_optimiser() {
    let options = Options { optimiser_flags: vec!["--ccp".into(), "-O".into()], ..Options::default() };
    let text = export(&Case::parse(STORE).unwrap(), &options).unwrap().text;
    assert!(text.contains("  SHADER_OPTIMIZATION comp\n    --ccp\n    -O\n  END\n"), "{text}");
    assert_eq!(run(&text).unwrap_or(Ok(())), Ok(()));
}

#[test]
fn what_is_left_out_is_noted() {
    let float_atomic = STORE.replace("store @out, 7", "%old = atomic_fadd @out, 1.0");
    let float_atomic = format!("[profile]\nenable = [\"float32_atomic_add\"]\n{float_atomic}");
    let triangle = include_str!("cases/triangle.case");
    for (text, note) in [
        (include_str!("cases/tessellation.case"), "captures are not checked"),
        (&STORE.replace("store @out, 7", ""), "only shows that the shaders run"),
        (include_str!("cases/winding.case"), "each is also stored to a buffer"),
        (&float_atomic, "cannot enable `float32_atomic_add`"),
        (&triangle.replace("bf7c0000", "ff7c0000"), "the fragment stage is left out"),
    ] {
        let script = script(text);
        assert!(script.lines().any(|line| line.starts_with("# Note: ") && line.contains(note)), "{note}\n{script}");
        assert_eq!(run(&script).unwrap_or(Ok(())), Ok(()), "{note}");
    }
}

#[test]
fn a_lone_fragment_stage_gets_a_vertex_stage() {
    let script = script(&STORE.replace("stage comp", "stage frag"));
    assert!(script.contains("# Note: The case has no vert stage") && script.contains("ATTACH vert"), "{script}");
}

#[test]
fn what_cannot_be_expressed_is_refused_with_the_reason() {
    let layers = "@layers = image 2d arrayed format=r32ui\nfn main() {\n    image_store @layers, coordinate=i32x3(0), data=i32x4(1)";
    for (old, new, reason) in [
        ("fn main() {", layers, "Amber cannot express the case: it has no arrayed images (comp `layers`)"),
        ("size=4\nfn main() {", "size=8\nfn main() {\n    %old = atomic_add @out, i64(1)", "capability Int64Atomics"),
        ("stage comp", "stage comp workgroup_size=2", "Vulkan does not fix what the case does"),
    ] {
        let refusal =
            export(&Case::parse(&STORE.replace(old, new)).unwrap(), &Options::default()).unwrap_err().to_string();
        assert!(refusal.contains(reason), "{refusal}");
    }
}

#[cfg(feature = "cli")]
#[test]
fn the_command_prints_or_writes_the_script() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.case"), STORE).unwrap();
    std::fs::write(folder.path().join("b.case"), STORE.replace("stage comp", "stage none")).unwrap();
    let export = |line: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_shadewright"));
        let output = command.arg("export").args(line.split(' ')).current_dir(&folder).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
    };
    assert_eq!(export("a.case --amber"), (0, script(STORE)));
    assert_eq!(export("a.case --amber -o a.amber"), (0, "a.amber: checks 1 result\n".to_owned()));
    assert_eq!(std::fs::read_to_string(folder.path().join("a.amber")).unwrap(), script(STORE));
    assert!(export("a.case --amber --subject spirv-opt:ccp").1.contains("--ccp"));
    assert_eq!((export("a.case").0, export("b.case --amber -o b.amber").0), (2, 2));
    assert!(!folder.path().join("b.amber").exists());
}

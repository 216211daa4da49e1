//! What the passes make of small programs. That results stay the same is the campaign's job; these show that the
//! passes do their work at all.
//!
//! A file holds cases, each after a line `=== name` and followed by a line `--- gives` and the prepared program.
//! `REFRESH=1 cargo test --test passes` rewrites those.

mod large_graphs;

use shadewright::Shader;
use shadewright::suite::case::Case;
use std::fs;
use std::path::Path;

const GIVES: &str = "--- gives\n";

fn check_file(name: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes").join(name).with_extension("txt");
    let text = fs::read_to_string(&path).unwrap();
    let mut refreshed = String::new();
    for section in text.split("=== ").skip(1) {
        let (title, rest) = section.split_once('\n').unwrap();
        let (source, expected) = rest.split_once(GIVES).unwrap_or((rest, ""));
        let mut case = Case::parse(source).unwrap_or_else(|error| panic!("{title}: {error}"));
        let shader =
            Shader::with_options(case.source.programs_mut().remove(0), &case.profile, case.optimisation, &mut ())
                .unwrap();
        let program = shader.program().to_string();
        let functions = &program[program.find("fn ").unwrap()..];
        refreshed += &format!("=== {title}\n{source}{GIVES}{functions}\n");
        assert!(
            std::env::var_os("REFRESH").is_some() || functions.trim() == expected.trim(),
            "{title} gives\n{functions}"
        );
    }
    if refreshed.trim() != text.trim() {
        fs::write(path, refreshed.trim_end().to_owned() + "\n").unwrap();
    }
}

#[test]
fn optimise() {
    check_file("optimise");
}

#[test]
fn lower() {
    check_file("lower");
}

#[test]
fn structurize() {
    check_file("structurize");
}

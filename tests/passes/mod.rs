//! What the passes make of small programs. That results stay the same is the campaign's job; these show that the
//! passes do their work at all.
//!
//! A file holds cases, each after a line `=== name` and followed by a line `--- gives` and the prepared program.
//! `REFRESH=1 cargo test --test recompiler passes` rewrites those.

mod large_graphs;
mod rules;
pub mod wide;

use shadewright::ir::Program;
use shadewright::suite::case::Case;
use shadewright::{Observer, Rewrites, Shader};
use std::fs;
use std::path::{Path, PathBuf};

const GIVES: &str = "--- gives\n";

/// A case of a file, once it has been prepared.
struct Section {
    title: String,
    rules_applied: Rewrites,
}

impl Observer for Section {
    fn after_pass(&mut self, _: &'static str, _: &Program) {}

    fn rewrote(&mut self, rules: Rewrites) {
        self.rules_applied |= rules;
    }
}

fn path_of(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes").join(name)
}

/// Prepares each case, and compares it with what the file says that it gives.
fn check_file(path: &Path) -> Vec<Section> {
    let text = fs::read_to_string(path).unwrap();
    let mut refreshed = String::new();
    let mut sections = Vec::new();
    for section in text.split("=== ").skip(1) {
        let (title, rest) = section.split_once('\n').unwrap();
        let (source, expected) = rest.split_once(GIVES).unwrap_or((rest, ""));
        let mut case = Case::parse(source).unwrap_or_else(|error| panic!("{title}: {error}"));
        let mut section = Section { title: title.to_owned(), rules_applied: Rewrites::default() };
        let shader =
            Shader::with_options(case.source.programs_mut().remove(0), &case.profile, case.optimisation, &mut section)
                .unwrap_or_else(|error| panic!("{title}: {error}"));
        let program = shader.program().to_string();
        let functions = &program[program.find("fn ").unwrap()..];
        refreshed += &format!("=== {title}\n{source}{GIVES}{functions}\n");
        assert!(
            std::env::var_os("REFRESH").is_some() || functions.trim() == expected.trim(),
            "{title} gives\n{functions}"
        );
        sections.push(section);
    }
    if refreshed.trim() != text.trim() {
        fs::write(path, refreshed.trim_end().to_owned() + "\n").unwrap();
    }
    sections
}

#[test]
fn optimise() {
    check_file(&path_of("optimise.txt"));
}

#[test]
fn lower() {
    check_file(&path_of("lower.txt"));
}

#[test]
fn structurize() {
    check_file(&path_of("structurize.txt"));
}

//! The commands that the README, the docs and the help show.

use super::Folder;
use std::fs;
use std::path::Path;

/// The lines of fenced blocks and of examples that run this program, without comments and redirections.
fn commands_in(text: &str) -> Vec<Vec<String>> {
    let text = text.replace("\\\n", " ");
    let lines = text.lines().filter_map(|line| line.trim_start().strip_prefix("shadewright "));
    let words = |line| shlex::split(line).unwrap_or_else(|| panic!("`{line}` has an open quote"));
    lines
        .map(|line| words(line).into_iter().take_while(|word| ![">", "|", "&&"].contains(&&**word)).collect())
        .collect()
}

/// Each runs in a folder without the files, tools and devices that it names, so it may fail for those, but not for its
/// command, options or their values. A campaign is cut down to one case.
#[test]
fn every_command_that_is_shown_runs() {
    let (root, folder) = (Path::new(env!("CARGO_MANIFEST_DIR")), Folder::new());
    let pages =
        fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path()).chain([root.join("README.md")]);
    let pages = pages.filter(|path| path.extension().is_some_and(|it| it == "md"));
    let mut texts: Vec<String> = pages.map(|path| fs::read_to_string(path).unwrap()).collect();
    for command in ["recompile", "disasm", "fuzz", "generate", "check", "reduce", "report", "export", "devices"] {
        texts.push(String::from_utf8(folder.command(&format!("{command} --help")).output().unwrap().stdout).unwrap());
    }
    let mut commands: Vec<_> = texts.iter().flat_map(|text| commands_in(text)).collect();
    commands.sort();
    commands.dedup();
    assert!(commands.len() > 30, "{commands:?}");
    for mut words in commands {
        let budget = words.iter().position(|word| ["--time", "--cases", "--count"].contains(&&**word));
        match (words[0].as_str(), budget) {
            ("generate", Some(position)) => words[position + 1] = "1".to_owned(),
            ("fuzz", _) => {
                budget.into_iter().for_each(|position| _ = words.drain(position..position + 2));
                words.extend(["--cases", "1"].map(str::to_owned));
            }
            _ => {}
        }
        let output = Folder::new().command("").args(&words).env("VK_DRIVER_FILES", "none").output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        let is_misused = said.contains("try '--help'") && !said.contains("this build has no naga");
        assert!(
            matches!(output.status.code(), Some(0..=2)) && !is_misused && !said.contains("internal error"),
            "{words:?}: {said}"
        );
    }
}

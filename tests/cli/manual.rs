//! The commands that the README, the docs and the help show.

use super::input::TWO_ENTRY_POINTS;
use super::{FINDING, Folder};
use shadewright::suite::language::maxwell::assemble;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const GLSL: &str = "#version 450\nlayout(location = 0) out vec4 colour;\nvoid main() { colour = vec4(1); }";

/// The lines of fenced blocks and of examples that run this program, without comments and redirections.
fn commands_in(text: &str) -> Vec<Vec<String>> {
    let text = text.replace("\\\n", " ");
    let lines = text.lines().filter_map(|line| line.trim_start().strip_prefix("shadewright "));
    let words = |line| shlex::split(line).unwrap_or_else(|| panic!("`{line}` has an open quote"));
    lines
        .map(|line| words(line).into_iter().take_while(|word| ![">", "|", "&&"].contains(&&**word)).collect())
        .collect()
}

fn shown_commands() -> Vec<Vec<String>> {
    let (root, folder) = (Path::new(ROOT), Folder::new());
    let pages =
        fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path()).chain([root.join("README.md")]);
    let pages = pages.filter(|path| path.extension().is_some_and(|it| it == "md"));
    let mut texts: Vec<String> = pages.map(|path| fs::read_to_string(path).unwrap()).collect();
    for command in ["recompile", "disasm", "run", "fuzz", "generate", "check", "reduce", "report", "export", "devices"]
    {
        texts.push(String::from_utf8(folder.command(&format!("{command} --help")).output().unwrap().stdout).unwrap());
    }
    let mut commands: Vec<_> = texts.iter().flat_map(|text| commands_in(text)).collect();
    commands.sort();
    commands.dedup();
    commands
}

/// Makes what a word of a command names, going by its name. A new name in the docs may need an arm here.
fn supply(folder: &Folder, name: &str) {
    let path = folder.0.path().join(name);
    let write = |contents: &[u8]| {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        folder.write(name, contents);
    };
    let maxwell = |text: &str| assemble(text).unwrap().pop().unwrap();
    match (name, name.rsplit_once('.').map(|(_, extension)| extension)) {
        ("both.spv", _) => {
            let text =
                TWO_ENTRY_POINTS.replacen("\"main\"", "\"vertex_main\"", 1).replace("\"main\"", "\"pixel_main\"");
            write(text.replace("SpecId 4", "SpecId 0").as_bytes());
        }
        (_, Some("spv")) => {
            folder.expect("recompile v.ir f.ir -o modules", 0, "");
            write(&folder.read(if name.contains("frag") { "modules/frag.spv" } else { "modules/vert.spv" }));
        }
        ("vert.dksh", _) => {
            write(&maxwell("maxwell vert outputs=0x70..0x80\nAST.128 [0x70], RZ, R0\nEXIT").dksh_bytes());
        }
        (_, Some("dksh")) => write(&maxwell("maxwell frag colours=0xf\nMOV R0, c[0x2][0x8]\nEXIT").dksh_bytes()),
        ("vert.tgsi", _) => write(b"VERT\nDCL IN[0]\nDCL OUT[0], POSITION\nMOV OUT[0], IN[0]\nEND"),
        (_, Some("tgsi")) => write(b"FRAG\nDCL OUT[0], COLOR\nDCL CONST[0]\nMOV OUT[0], CONST[0]\nEND"),
        ("vert.arb", _) => write(b"!!ARBvp1.0\nOPTION ARB_position_invariant;\nEND"),
        (_, Some("arb")) => write(b"!!ARBfp1.0\nMOV result.color, program.env[0];\nEND"),
        (_, Some("bin")) => {
            let code = maxwell("maxwell comp\nSTS [0x4], R0\nEXIT").binary.code;
            write(&code.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>());
        }
        (_, Some("case")) => write(FINDING.as_bytes()),
        (_, Some("frag")) => write(GLSL.as_bytes()),
        (_, Some("toml")) => write(b"version = 1"),
        ("known.txt", _) => write(b"crash: *"),
        ("./crashes.sh", _) => {
            write(b"#!/bin/sh\ntest -s \"$1\"\n");
            fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
        }
        ("corpus" | "cases" | "out", _) => {
            fs::create_dir(&path).unwrap();
            fs::write(path.join("a.case"), FINDING).unwrap();
        }
        ("shaders", _) => {
            fs::create_dir(&path).unwrap();
            fs::copy(Path::new(ROOT).join("benches/inputs/skinning.vert.spv"), path.join("skinning.spv")).unwrap();
        }
        ("night/findings/NAME", _) => {
            folder.write("tool.sh", "kill -SEGV $$");
            let mut fuzz = folder.command("fuzz --cases 1 --seed 1 --reduce-time 0 -o night --subject");
            assert_eq!(fuzz.arg("cmd:sh tool.sh {in} {out}").output().unwrap().status.code(), Some(1));
            fs::rename(path.with_file_name(&folder.list("night/findings")[0]), &path).unwrap();
        }
        _ if name.starts_with("shard-") || ["night", "last-night", "shadewright-out", "artifacts"].contains(&name) => {
            folder.expect(&format!("fuzz --cases 1 --seed 1 --jobs 1 -o {name}"), 0, "");
        }
        _ if name.starts_with("fuzz/artifacts/") => {
            write(&(0..200_u8).map(|it| it.wrapping_mul(167)).collect::<Vec<_>>())
        }
        _ if name.starts_with("cmd:examples/") => {
            symlink(Path::new(ROOT).join("examples"), folder.0.path().join("examples")).unwrap();
        }
        _ => {}
    }
}

/// Cuts a command's work down to a few cases, or a few seconds.
fn shortened(mut words: Vec<String>) -> Vec<String> {
    let has = |option: &str| words.iter().any(|word| word == option);
    let seed = if has("--seed") { "" } else { "--seed 1" };
    let budget = match words[0].as_str() {
        "fuzz" => format!("--cases {} --jobs 1 --reduce-time 0 {seed}", if has("--shard") { 24 } else { 3 }),
        "generate" => format!("--count 1 {seed}"),
        "reduce" => "--time 3s".to_owned(),
        _ => return words,
    };
    let is_budget = |word: &String| ["--time", "--cases", "--count", "--jobs", "--reduce-time"].contains(&&**word);
    while let Some(position) = words.iter().position(is_budget) {
        words.drain(position..position + 2);
    }
    words.extend(budget.split_whitespace().map(str::to_owned));
    words
}

/// A device or a program that the command needs, and this machine lacks. `devices` is what that command prints.
fn missing<'a>(words: &'a [String], devices: &str) -> Option<&'a str> {
    let is_absent = |program: &str| which::which(program).is_err();
    let lacks = |pair: &&[String]| match (pair[0].as_str(), pair[1].as_str()) {
        ("--device", device) => !devices.contains(device),
        ("devices", _) => devices.is_empty(),
        ("--subject", subject) => ["spirv-opt", "spirv-cross"]
            .iter()
            .any(|tool| subject.starts_with(&format!("cmd:{tool}")) && is_absent(tool)),
        (_, file) => file.ends_with(".frag") && is_absent("glslang") && is_absent("glslangValidator"),
    };
    let lacks_any_device = words == ["devices"] && devices.is_empty();
    words.windows(2).find(lacks).map(|pair| pair[1].as_str()).or(lacks_any_device.then_some("a device"))
}

/// Each gets the files that it names, and must succeed. Another tool or a driver may give findings. A reduction that
/// needs a fault which cannot be planted from here must get as far as saying that its input does not fail.
#[test]
fn every_command_that_is_shown_runs() {
    let devices = Folder::new().command("devices").output().unwrap().stdout;
    let (devices, commands) = (String::from_utf8_lossy(&devices).to_lowercase(), shown_commands());
    assert!(commands.len() > 30, "{commands:?}");
    let mut failures = Vec::new();
    for words in commands {
        if let Some(missing) = missing(&words, &devices) {
            eprintln!("skipped for want of {missing}: {words:?}");
            continue;
        }
        let folder = Folder::new();
        words.windows(2).filter(|pair| pair[0] != "-o").for_each(|pair| supply(&folder, &pair[1]));
        if words.starts_with(&["reduce", "shader.spv", "--subject"].map(str::to_owned)) {
            folder.write("finding.case", FINDING);
            folder.expect("recompile finding.case -o failing", 0, "");
            folder.write("shader.spv", folder.read("failing/comp.spv"));
        }
        let output = folder.command("").args(shortened(words.clone())).output().unwrap();
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let has = |option: &str| words.iter().any(|word| word.starts_with(option));
        let has_fault = has("--subject") || has("./crashes.sh") || has("night/findings/");
        let is_right = match output.status.code() {
            Some(0) => true,
            Some(1) => (has("--subject") || has("--device")) && !said.contains("internal error"),
            Some(2) if words[0] == "reduce" && !has_fault => {
                said.contains("does not fail") || said.contains("does not exit with 0")
            }
            _ => false,
        };
        failures.extend((!is_right).then(|| format!("{words:?}: {}\n{said}", output.status)));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn each_listed_bug_has_a_sound_reproducer() {
    let (bugs, folder) = (Path::new(ROOT).join("docs/bugs"), Folder::new());
    let entries = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect::<Vec<_>>();
    for tool in entries(&bugs).into_iter().filter(|path| path.is_dir()) {
        let page = fs::read_to_string(tool.with_extension("md")).unwrap();
        let reproducers = entries(&tool);
        assert_eq!(page.lines().filter(|line| line.starts_with("| [`")).count(), reproducers.len(), "{tool:?}");
        for path in reproducers {
            assert!(page.contains(path.strip_prefix(&bugs).unwrap().to_str().unwrap()), "{path:?}");
            let checked = folder.command("check").arg(&path).output().unwrap();
            assert!(checked.status.success(), "{checked:?}");
        }
    }
}

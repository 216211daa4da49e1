//! What a module says beyond its results, and the shapes that it has, must be in the recompiled one too.
//!
//! Each snippet of meaning.spvasm and shapes.spvasm is recompiled for the host that it was written for, and validated.
//!
//! - `; out: TEXT` and `; gone: TEXT`: what a line of the disassembly has, and what none has. `..` stands for any text;
//! - `; at most: N`: the instructions in its function, but for labels and the function's own two;
//! - `; profile: TOML`: another host;
//! - `; error: TEXT`: what the refusal says.

use super::snippet::{Snippet, after};
use shadewright::front::spirv::Options;
use shadewright::{Bindings, Emitter, Error, Profile, RuntimeInfo, Shader};
use shadewright_spirv::module::Framed;
use shadewright_spirv::text::assembly_file;
use shadewright_spirv::validate::{Rules, validate};

fn recompile(snippet: &Snippet) -> Result<Vec<u32>, Error> {
    let settings: Vec<&str> = after(&snippet.text, "; profile: ").collect();
    let profile = match settings.is_empty() {
        true => Profile::for_module(&snippet.words),
        false => toml::from_str(&settings.join("\n")).unwrap(),
    };
    let shader = Shader::from_spirv(&snippet.words, &Options::default(), &profile)?;
    Ok(shader.emit(&RuntimeInfo::default(), &mut Bindings::default(), &mut Emitter::default())?.words)
}

fn has_in_order(mut line: &str, pattern: &str) -> bool {
    pattern.split("..").all(|part| line.split_once(part).inspect(|&(_, rest)| line = rest).is_some())
}

fn check(snippet: &Snippet) -> Result<(), String> {
    let recompiled = recompile(snippet).map_err(|error| error.to_string());
    if let Some(expected) = after(&snippet.text, "; error: ").next() {
        let error = recompiled.err().ok_or("it was recompiled")?;
        return if error.contains(expected) { Ok(()) } else { Err(error) };
    }
    let words = recompiled?;
    let text = assembly_file(&words);
    validate(Framed::new(&words).unwrap(), Rules::Lenient, true).map_err(|why| format!("{why:?} in\n{text}"))?;
    let is_there = |pattern: &&str| text.lines().any(|line| has_in_order(line, pattern));
    let missing = after(&snippet.text, "; out: ").find(|wanted| !is_there(wanted));
    if let Some(line) = missing.or(after(&snippet.text, "; gone: ").find(is_there)) {
        return Err(format!("`{line}` does not hold in\n{text}"));
    }
    let code = text.lines().skip_while(|line| !line.contains("OpLabel"));
    let count = code.filter(|line| !line.contains("OpLabel") && !line.contains("OpFunctionEnd")).count();
    match after(&snippet.text, "; at most: ").next() {
        Some(most) if count > most.parse().unwrap() => Err(format!("{count} instructions in\n{text}")),
        _ => Ok(()),
    }
}

fn check_file(file: &str) {
    let (common, snippets) = file.split_at(file.find(";;; ").unwrap());
    let failure = |part: &str| {
        let (name, text) = part.split_once('\n').unwrap();
        check(&Snippet::new(name, &format!("{common}{text}"))).err().map(|why| format!("{name}: {why}"))
    };
    let failures: Vec<String> = snippets.split(";;; ").skip(1).filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn meaning() {
    check_file(include_str!("meaning.spvasm"));
}

#[test]
fn shapes() {
    check_file(include_str!("shapes.spvasm"));
}

#[test]
fn a_wrong_expectation_fails_its_snippet() {
    for line in ["; out: OpFunction..Inline", "; gone: OpFunction..None", "; at most: 0", "; error: any"] {
        assert!(check(&Snippet::new("wrong", line)).is_err(), "{line}");
    }
}

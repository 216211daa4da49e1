//! Modules that the embedded validator rejects by a rule that SPIRV-Tools has since corrected.
//!
//! Each file in tests/corrected_rules is valid, and has a header:
//!
//! - `; Version: 1.4`, of SPIR-V;
//! - `; unjudged`, if the rest of it cannot be judged;
//! - `; broken: OLD => NEW => TEXT`, for each change that makes it really invalid, with a part of the message.

use shadewright::suite::oracle::{ComplaintKind, Severity, check_module};
use shadewright_spirv::module::Framed;
use shadewright_spirv::text::{Numbering, assemble};
use shadewright_spirv::validate::{Rejection, Rules, validate};

/// The name and text of each file.
fn files() -> Vec<(String, String)> {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/corrected_rules")).unwrap();
    let paths = folder.map(|entry| entry.unwrap().path());
    let files: Vec<_> =
        paths.map(|path| (path.display().to_string(), std::fs::read_to_string(path).unwrap())).collect();
    assert!(!files.is_empty());
    files
}

fn words(text: &str) -> Vec<u32> {
    let minor = text.lines().find_map(|line| line.strip_prefix("; Version: 1.")).unwrap().parse().unwrap();
    assemble(text, minor, Numbering::Afresh).unwrap_or_else(|error| panic!("{error} in\n{text}"))
}

fn verdict(text: &str, rules: Rules) -> Result<(), Rejection> {
    validate(Framed::new(&words(text)).unwrap(), rules, true)
}

fn is_invalid(text: &str, part: &str) -> bool {
    matches!(verdict(text, Rules::Lenient), Err(Rejection::Invalid { message, .. }) if message.contains(part))
}

fn is_unjudged(text: &str) -> bool {
    text.lines().any(|line| line == "; unjudged")
}

#[test]
fn a_module_that_breaks_only_a_corrected_rule_has_no_finding() {
    let mut failures = Vec::new();
    for (name, text) in files() {
        assert!(verdict(&text, Rules::Strict).is_err(), "{name} needs no correction");
        let complaints = check_module(&words(&text), false).unwrap().complaints;
        let kinds = complaints.iter().filter(|complaint| complaint.severity != Severity::Warning).map(|it| it.kind);
        if !kinds.eq(is_unjudged(&text).then_some(ComplaintKind::Unjudged)) {
            failures.push(format!("{name}: {complaints:#?}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_module_that_breaks_the_rule_as_it_is_today_stays_invalid() {
    let mut failures = Vec::new();
    for (name, text) in files() {
        for change in text.lines().filter_map(|line| line.strip_prefix("; broken: ")) {
            let [old, new, part] = change.split("=>").map(str::trim).collect::<Vec<_>>()[..] else {
                panic!("{name}: `{change}` has no three parts");
            };
            let broken = text.replace(old, new);
            if !is_invalid(&broken, part) {
                failures.push(format!("{name}: {change}: {:?}", verdict(&broken, Rules::Lenient)));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_corrected_rule_hides_no_later_fault() {
    // The validator looks at built-ins after nearly all else.
    const FAULT: &str = "OpDecorate %late BuiltIn FrontFacing
        %void = OpTypeVoid
        %late_struct = OpTypeStruct
        %late_pointer = OpTypePointer Input %late_struct
        %late = OpVariable %late_pointer Input";
    for (name, text) in files().into_iter().filter(|(_, text)| !is_unjudged(text)) {
        let broken = text.replace("%void = OpTypeVoid", FAULT);
        assert!(is_invalid(&broken, "FrontFacing"), "{name}: {:?}", verdict(&broken, Rules::Lenient));
    }
}

//! `report.txt`: a finding as it can be filed with the tool's authors, who have neither Shadewright nor this machine.

use super::folder::Files;
use super::{REDUCED_FILE, SavedFinding};
use crate::cause::Kind;
use crate::subject::{Flags, Subject};
use crate::text::{BASELINE_FOLDER, portable_baseline, portable_command, printable_lines, without_paths};
use shadewright_spirv::machine::Mismatch;

/// `files` are the others of its folder.
pub(super) fn render(finding: &SavedFinding, files: &Files) -> String {
    let mut sections = vec![finding.signature.clone()];
    let mut section = |title: &str, lines: &[String]| {
        if !lines.is_empty() {
            sections.push(format!("--- {title} ---\n{}", lines.join("\n").trim_end()));
        }
    };
    let text_of = |contents: &[u8]| [String::from_utf8_lossy(contents).into_owned()];
    let portable = |lines: &[String]| lines.iter().map(|line| without_paths(line)).collect::<Vec<_>>();

    let is_given = |name: &str| name.ends_with(".spvasm") && !name.ends_with(".subject.spvasm");
    for (name, contents) in files.iter().filter(|(name, _)| is_given(name)) {
        section(name, &text_of(contents));
    }
    let mut commands = finding.tool_commands.clone();
    if commands.iter().any(|line| line.contains(BASELINE_FOLDER)) {
        commands.push(format!("# {BASELINE_FOLDER} stands for the folder of the earlier build."));
    }
    section("To reproduce it, in this folder", &commands);
    section("What happens", &portable(&symptoms(finding)));
    section("Failing pass", finding.failing_pass.as_slice());
    let frames: Vec<_> =
        finding.backtrace.iter().zip(0..).map(|(frame, number)| format!("#{number} {frame}")).collect();
    section("Backtrace", &frames);
    section("Lost in the round trip", &finding.lost);
    section("Versions", &portable(&versions(finding)));
    section("Shadewright's record", &record(finding));
    for (name, contents) in files.iter().filter(|(name, _)| name == REDUCED_FILE) {
        let [case] = text_of(contents);
        // A case's own modules stand above already.
        section(name, &[case.split("\nspirv ").next().unwrap_or_default().to_owned()]);
    }
    printable_lines(&sections.join("\n\n")) + "\n"
}

fn symptoms(finding: &SavedFinding) -> Vec<String> {
    let mut lines = vec![finding.message.trim_end().to_owned()];
    if let Some(Mismatch { stage, place, expected, actual, .. }) = &finding.mismatch {
        lines.extend([
            format!("Where:    {stage} {place}"),
            format!("Expected: {expected}"),
            format!("Actual:   {actual}"),
        ]);
    }
    lines
}

/// The embedded SPIRV-Tools only counts where it is the subject, or the validator that complains.
fn versions(finding: &SavedFinding) -> Vec<String> {
    let is_tested = finding.subject().is_some_and(|subject| subject.is_embedded_optimiser());
    let line = |(name, version): (&String, &String)| match name.as_str() {
        "SPIRV-Tools" if !is_tested => {
            let validator = finding.option("--validator").unwrap_or(version);
            (finding.kind == Kind::InvalidModule.name()).then(|| format!("the validator that judged it: {validator}"))
        }
        _ => Some(format!("{name}: {version}")),
    };
    finding.versions.iter().filter_map(line).collect()
}

fn record(finding: &SavedFinding) -> Vec<String> {
    let mut lines = vec![format!("Found:    in case {} of seed {}", finding.case, finding.seed.unwrap_or_default())];
    if finding.has_case() {
        let marks: String = finding.caveats().flat_map(|words| ["; ", words]).collect();
        lines.push(format!("Size:     {}{marks}", finding.size()));
        lines.push(format!("Replay:   {}", portable_replay(finding)));
    }
    lines
}

/// The folder's record has each command's whole line.
fn portable_replay(finding: &SavedFinding) -> String {
    let split = |line: &str| shlex::split(line).unwrap_or_default();
    let subject = finding.option("--subject").and_then(|it| it.strip_prefix("cmd:")).map(split).unwrap_or_default();
    let join = |words: Vec<String>| {
        let quoted = words.iter().map(|word| match word.as_str() {
            "{in}" | "{out}" | "{flags}" => word.into(),
            _ => shlex::try_quote(word).unwrap_or_default(),
        });
        quoted.collect::<Vec<_>>().join(" ")
    };
    let mut elsewhere = SavedFinding::default();
    for option in finding.each_option() {
        let name = &option[0];
        let value = option.get(1).map(|value| match (name.as_str(), value.strip_prefix("cmd:")) {
            ("--subject", Some(_)) => format!("cmd:{}", join(portable_command(&subject))),
            (Subject::BASELINE_OPTION, Some(line)) => {
                format!("cmd:{}", join(portable_baseline(&split(line), &subject)))
            }
            ("--validator", _) => join(portable_command(&split(value))),
            (Flags::FIXED_OPTION, _) => without_paths(value),
            _ => value.clone(),
        });
        elsewhere.options.push(name.clone());
        elsewhere.options.extend(value);
    }
    elsewhere.replay_of(REDUCED_FILE)
}

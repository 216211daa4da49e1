//! All that goes into a finding's folder.

use super::workers::Failure;
use super::{Campaign, SavedFinding};
use crate::case::Case;
use crate::cause::{Blame, Kind};
use crate::check::{Checker, Finding, NamedModule, Novelty};
use crate::files::spirv_bytes;
use crate::reduce::instruction_count;
use crate::report::{AMBER_FILE, CaseNumber, Files, ORIGINAL_FILE, REDUCED_FILE};
use crate::subject::Subject;
use crate::text::{portable_baseline, portable_command};
use crate::triage::{Triaged, evident_signature};
use crate::{amber, panic};
use shadewright_recompiler::Optimisation;
use shadewright_spirv::text::assembly_file;

/// A finding that has no place yet, and its files.
pub struct Evidence {
    pub finding: SavedFinding,
    pub files: Files,
}

impl Evidence {
    /// There is no `original` if the generator failed.
    pub fn gather(
        campaign: &Campaign,
        number: &CaseNumber,
        failure: &Failure,
        original: Option<&Case>,
        triaged: Option<&Triaged>,
        checker: &mut Checker,
    ) -> Self {
        let (case, finding, options) = triaged.map_or((original, &failure.finding, &failure.options), |triaged| {
            (Some(&triaged.case), &triaged.finding, &triaged.replay_options)
        });
        let evident = evident_signature(finding);
        let is_sorted = triaged.map_or(evident.is_some(), |triaged| triaged.is_sorted);
        let signature =
            triaged.map(|triaged| triaged.signature.clone()).or(evident).unwrap_or_else(|| finding.signature());
        let needs_validator = finding.kind() == Kind::InvalidModule || finding.cause.symptom.starts_with("validator");
        let limits = campaign.replay_options.chunks(2).filter(|pair| needs_validator || pair[0] != "--validator");
        let limits: Vec<_> = limits.flatten().cloned().collect();
        let mut saved = SavedFinding {
            key: triaged.map_or(&signature, |triaged| &triaged.key).clone(),
            signature,
            kind: finding.kind().to_string(),
            message: finding.message.clone(),
            instructions: case.map_or(0, instruction_count),
            case: number.case,
            seed: Some(number.seed),
            original_instructions: original.map(instruction_count),
            mismatch: finding.mismatch.as_deref().cloned(),
            unsorted: !is_sorted,
            minimal: triaged.is_some_and(|triaged| triaged.is_complete),
            reduction_seconds: triaged.map_or(0.0, |triaged| triaged.time.as_secs_f64()),
            flaky: triaged.is_some_and(|triaged| triaged.is_flaky),
            maybe_old: finding.novelty.as_deref() == Some(&Novelty::BaselineDiffers),
            trigger: triaged.map(|triaged| triaged.trigger.clone()).unwrap_or_default(),
            backtrace: finding.backtrace.clone(),
            lost: finding.lost.clone(),
            versions: campaign.versions.clone(),
            options: [&options[..], &limits].concat(),
            original_options: [&failure.options[..], &limits].concat(),
            ..SavedFinding::default()
        };
        if let Some(seed) = &failure.origin {
            saved.message += &format!("\nthe case is a mutant of {seed}");
        }
        saved.failing_pass = finding.cause.culprit.clone().or_else(|| saved.subject()?.last_pass());

        let mut files = Files::new();
        if let Some((case, original)) = case.zip(original) {
            let reduced = panic::catch(|| case.text_with_notes(&saved.signature).into_bytes()).ok();
            files.extend(reduced.map(|text| (REDUCED_FILE.to_owned(), text)));
            files.extend(number.file_of(original).map(|text| (ORIGINAL_FILE.to_owned(), text)));
            let (modules, subject) = (modules(case, finding, checker), saved.subject());
            files.extend(modules.iter().flat_map(|(stage, words)| module_files(stage, words)));
            // A subject that gave no module would only cost the wait again.
            if let Some(subject) = subject.clone().filter(|_| triaged.is_some() && !finding.kind().is_abrupt()) {
                files.extend(returned_files(case, &modules, subject, checker));
            }
            if finding.cause.blame.is_device() && saved.minimal {
                let script = panic::catch(|| amber::export(case, &amber::Options::default()).ok()).ok().flatten();
                files.extend(script.map(|script| (AMBER_FILE.to_owned(), script.text.into_bytes())));
            }
            saved.tool_commands = tool_commands(finding, subject.as_ref(), &modules, &files);
            if let Some(baseline) = saved.baseline().filter(|_| finding.cause.blame == Blame::Tool) {
                saved.tool_commands.extend(lines_of(&baseline, subject.as_ref(), &modules));
            }
        }
        saved.path = files.first().map(|(name, _)| name.into()).unwrap_or_default();
        Self { finding: saved, files }
    }

    /// The text of the reduced case, or of the original while it still waits for its turn.
    pub fn smallest_case(&self) -> Option<Vec<u8>> {
        let wanted = if self.finding.reduced { REDUCED_FILE } else { ORIGINAL_FILE };
        self.files.iter().find(|(name, _)| name == wanted).map(|(_, text)| text.clone())
    }
}

/// The modules that the subject or the device was given. If our optimiser is what fails, they are those without it.
fn modules(case: &Case, finding: &Finding, checker: &mut Checker) -> Vec<NamedModule> {
    if finding.cause.blame.is_subject() {
        return checker.handed_modules(case).unwrap_or_default();
    }
    let as_written = Case { optimisation: Optimisation::AsWritten, ..case.clone() };
    let own = (finding.kind() != Kind::Hang).then(|| checker.emitted_modules(case).ok()).flatten();
    own.or_else(|| checker.emitted_modules(&as_written).ok()).unwrap_or_default()
}

fn returned_files(case: &Case, modules: &[NamedModule], subject: Subject, checker: &mut Checker) -> Files {
    checker.with_subject(subject, |checker| {
        let files = modules.iter().filter_map(|(stage, words)| {
            Some(module_files(&format!("{stage}.subject"), &checker.transform(case, words)?))
        });
        files.flatten().collect()
    })
}

fn module_files(stem: &str, words: &[u32]) -> [(String, Vec<u8>); 2] {
    [(format!("{stem}.spv"), spirv_bytes(words)), (format!("{stem}.spvasm"), assembly_file(words).into_bytes())]
}

/// Lines that show the fault with nothing but the tool itself, from within the finding's folder.
fn tool_commands(finding: &Finding, subject: Option<&Subject>, modules: &[NamedModule], files: &Files) -> Vec<String> {
    if files.iter().any(|(name, _)| name == AMBER_FILE) {
        return vec![format!("amber -v 1.3 {AMBER_FILE}")];
    } else if matches!(finding.cause.blame, Blame::Device(_)) {
        return Vec::new();
    }
    let Some(subject) = subject else { return vec![format!("shadewright recompile {REDUCED_FILE} -o out")] };
    lines_of(subject, None, modules)
}

/// One for each module. `newer` is the build that `subject` is the baseline of, if it is one.
fn lines_of(subject: &Subject, newer: Option<&Subject>, modules: &[NamedModule]) -> Vec<String> {
    let output = if newer.is_some() { "baseline" } else { "out" };
    let line = |(stage, _): &NamedModule| {
        let words = subject.command_line(&format!("{stage}.spv"), &format!("{stage}.{output}.spv"));
        let words = words.unwrap_or_else(|| {
            ["shadewright", "recompile", &format!("{stage}.spv"), "-o", "out"].map(str::to_owned).into()
        });
        let words = match newer.and_then(|newer| newer.command_line("", "")) {
            Some(newer) => portable_baseline(&words, &newer),
            None => portable_command(&words),
        };
        let line = shlex::try_join(words.iter().map(String::as_str)).ok()?;
        Some(if subject.reads_standard_input() { format!("{line} < {stage}.spv") } else { line })
    };
    modules.iter().filter_map(line).collect()
}

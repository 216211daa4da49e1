//! All that goes into a finding's folder.

use super::{Campaign, SavedFinding};
use crate::case::Case;
use crate::check::{Checker, Finding, NamedModule};
use crate::files::spirv_bytes;
use crate::panic;
use crate::reduce::instruction_count;
use crate::report::{Files, ORIGINAL_FILE, REDUCED_FILE};
use crate::subject::Lineup;
use crate::triage::Triaged;
use shadewright_recompiler::Optimisation;
use shadewright_spirv::text::assembly_file;
use std::collections::BTreeMap;

/// What the crate `spirv-tools-sys` holds. Cargo.toml pins its version, since it does not tell.
const SPIRV_TOOLS: &str = "v2025.3";

/// A case that has failed.
pub struct Failure {
    pub seed: u64,
    pub index: u64,
    pub finding: Finding,
    pub key: String,
    /// What `shadewright check` needs to come to the same finding.
    pub options: Vec<String>,
    /// False if the case itself is at fault.
    pub is_reducible: bool,
}

/// A finding that has no place yet, and its files.
pub struct Evidence {
    pub finding: SavedFinding,
    pub files: Files,
}

impl Evidence {
    /// There is no `original` if the generator failed.
    pub fn gather(
        campaign: &Campaign,
        failure: &Failure,
        original: Option<&Case>,
        triaged: Option<&Triaged>,
        checker: &mut Checker,
    ) -> Self {
        let Failure { seed, index, .. } = *failure;
        let (case, finding, options) = triaged.map_or((original, &failure.finding, &failure.options), |triaged| {
            (Some(&triaged.case), &triaged.finding, &triaged.replay_options)
        });
        let signature = triaged.map_or(&failure.key, |triaged| &triaged.signature);
        let mut files = Files::new();
        if let Some((case, original)) = case.zip(original) {
            let notes = format!("{signature}\nCase {index} of seed {seed}.");
            files.extend(case_file(signature, case).map(|text| (REDUCED_FILE.to_owned(), text)));
            files.extend(case_file(&notes, original).map(|text| (ORIGINAL_FILE.to_owned(), text)));
            let modules = modules(case, finding, checker);
            files.extend(modules.iter().flat_map(|(stage, words)| module_files(stage, words)));
            // A subject that gave no answer would only cost the wait again.
            if triaged.is_some() && !finding.kind().is_abrupt() {
                files.extend(subjects_files(case, &modules, options, checker).unwrap_or_default());
            }
        }
        let finding = SavedFinding {
            signature: signature.clone(),
            path: files.first().map(|(name, _)| name.into()).unwrap_or_default(),
            kind: finding.kind().to_string(),
            message: finding.message.clone(),
            instructions: case.map_or(0, instruction_count),
            case: index,
            seed: Some(seed),
            original_instructions: original.map(instruction_count),
            mismatch: finding.mismatch.as_deref().cloned(),
            minimal: triaged.is_some_and(|triaged| triaged.is_complete),
            reduction_seconds: triaged.map_or(0.0, |triaged| triaged.time.as_secs_f64()),
            flaky: triaged.is_some_and(|triaged| triaged.is_flaky),
            versions: campaign.versions.clone(),
            options: [&options[..], &campaign.replay_options].concat(),
            original_options: [&failure.options[..], &campaign.replay_options].concat(),
            key: failure.key.clone(),
            ..SavedFinding::default()
        };
        Self { finding, files }
    }
}

/// A malformed program may not even print.
fn case_file(notes: &str, case: &Case) -> Option<Vec<u8>> {
    panic::catch(|| case.text_with_notes(notes).into_bytes()).ok()
}

/// The modules that the subject or the device was given. If the optimiser is what fails, they are those without it.
fn modules(case: &Case, finding: &Finding, checker: &mut Checker) -> Vec<NamedModule> {
    if finding.cause.blame.is_subject() {
        return checker.handed_modules(case).unwrap_or_default();
    }
    let as_written = Case { optimisation: Optimisation::AsWritten, ..case.clone() };
    checker.emitted_modules(case).or_else(|_| checker.emitted_modules(&as_written)).unwrap_or_default()
}

/// What the subject that `options` name makes of the modules.
fn subjects_files(case: &Case, modules: &[NamedModule], options: &[String], checker: &mut Checker) -> Option<Files> {
    let subject = options.chunks_exact(2).find(|pair| pair[0] == "--subject")?[1].parse().ok()?;
    checker.with_subject(subject, |checker| {
        let files = modules.iter().filter_map(|(stage, words)| {
            Some(module_files(&format!("{stage}.subject"), &checker.transform(case, words)?))
        });
        Some(files.flatten().collect())
    })
}

fn module_files(stem: &str, words: &[u32]) -> [(String, Vec<u8>); 2] {
    [(format!("{stem}.spv"), spirv_bytes(words)), (format!("{stem}.spvasm"), assembly_file(words).into_bytes())]
}

/// Of this program and all that it tests with, by name.
pub fn versions(lineup: Option<&Lineup>) -> BTreeMap<String, String> {
    let own = [("shadewright", env!("CARGO_PKG_VERSION")), ("SPIRV-Tools", SPIRV_TOOLS)];
    let devices = lineup.into_iter().flat_map(Lineup::devices);
    (own.into_iter().map(|(name, version)| (name.to_owned(), version.to_owned())))
        .chain(lineup.and_then(Lineup::subject).and_then(|subject| program_version(&subject.to_string())))
        .chain(devices.map(|it| (it.name.clone(), format!("{}, Vulkan {}", it.driver, it.api_version))))
        .collect()
}

/// A command is only ever run as the user wrote it, so its program is known by its file and not by its `--version`.
fn program_version(subject: &str) -> Option<(String, String)> {
    let name = shlex::split(subject.strip_prefix("cmd:")?)?.into_iter().next()?;
    let path = which::which(&name).ok()?.canonicalize().ok()?;
    let file = path.metadata().ok()?;
    let changed = file.modified().ok().filter(|&time| time >= std::time::UNIX_EPOCH)?;
    let changed = humantime::format_rfc3339_seconds(changed.min(std::time::SystemTime::now()));
    Some((name, format!("{}, {} bytes, changed {changed}", path.display(), file.len())))
}

//! A finding as it is stored.

use super::Tools;
use super::cases::{CaseList, CaseNumber, KeptCase};
use super::folder::{self, FINDINGS_FOLDER};
use crate::case::Case;
use crate::cause::Kind;
use crate::check::{Finding, Judged, Report, Verdict};
use crate::files::{FileError, json_bytes};
use crate::subject::{Flags, Lineup, NO_OUTPUT, Subject};
use crate::triage::{KnownCause, Trigger, evident_signature};
use serde::{Deserialize, Serialize, Serializer};
use shadewright_spirv::machine::Mismatch;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

pub const REDUCED_FILE: &str = "reduced.case";
pub const ORIGINAL_FILE: &str = "original.case";
pub const RECORD_FILE: &str = "finding.json";
pub const AMBER_FILE: &str = "reduced.amber";
pub(super) const TEXT_FILE: &str = "report.txt";

/// docs/results.md describes each field.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SavedFinding {
    pub signature: String,
    /// The reduced case. It is absolute.
    #[serde(serialize_with = "lossy_path")]
    pub path: PathBuf,
    pub kind: String,
    /// How many cases had this cause.
    #[serde(default)]
    pub count: u64,
    /// Each of them.
    #[serde(default)]
    pub cases: CaseList,
    /// Those that have files of their own.
    #[serde(default)]
    pub kept: Vec<KeptCase>,
    /// How many of them only look like it. Nothing shows that they have its cause.
    #[serde(default)]
    pub unsorted_cases: u64,
    /// Its own cause is not known either, so its signature may stand for several.
    #[serde(default)]
    pub unsorted: bool,
    /// Other signatures that its cause has had.
    #[serde(default)]
    pub relatives: BTreeSet<String>,
    pub message: String,
    /// The size of the case at `path`, in IR instructions.
    pub instructions: usize,
    /// The original's number in the campaign of `seed`.
    pub case: u64,
    /// The command that checks it again, quoted for a POSIX shell.
    pub replay: String,
    /// Its name under `findings/`.
    pub folder: String,
    pub seed: Option<u64>,
    pub original_instructions: Option<usize>,
    /// The first value that differs, with what was expected and what came.
    pub mismatch: Option<Mismatch>,
    /// Reduction has had its time. If not, the campaign reduces it when it resumes.
    #[serde(default)]
    pub reduced: bool,
    /// No step of the reducer makes it smaller.
    #[serde(default)]
    pub minimal: bool,
    #[serde(default)]
    pub reduction_seconds: f64,
    #[serde(default)]
    pub flaky: bool,
    /// The baseline fails on its case too, in another way, or gives no verdict. That may have hidden an old bug.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub maybe_old: bool,
    /// It passed when the campaign last resumed, and has not been seen since.
    #[serde(default)]
    pub fixed: bool,
    /// Seconds into the campaign.
    #[serde(default)]
    pub found_after: f64,
    #[serde(default)]
    pub versions: BTreeMap<String, String>,
    /// Names and values for `shadewright check`, to replay the reduced case and the original.
    #[serde(default)]
    pub options: Vec<String>,
    #[serde(default)]
    pub original_options: Vec<String>,
    /// What was known of its cause before it was reduced.
    #[serde(default)]
    pub(crate) key: String,
    #[serde(default)]
    pub trigger: Trigger,
    #[serde(default)]
    pub failing_pass: Option<String>,
    #[serde(default)]
    pub backtrace: Vec<String>,
    /// The modes and decorations that the subject's module no longer has.
    #[serde(default)]
    pub lost: Vec<String>,
    /// Lines that need only the tool itself.
    #[serde(default)]
    pub tool_commands: Vec<String>,
    /// A hash of each file as it was written. Only a file that still has it is ever removed.
    #[serde(default)]
    pub(crate) written: BTreeMap<String, String>,
    /// Reproducers of the same signature in other campaigns, for a merge to keep.
    #[serde(skip)]
    pub(crate) namesakes: Vec<(CaseNumber, PathBuf)>,
}

fn lossy_path<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

impl SavedFinding {
    /// Reads a finding's own folder.
    pub fn read(folder: &Path) -> Result<Self, FileError> {
        let mut finding: Self = folder::read_json(&folder.join(RECORD_FILE), "a finding's record")?;
        finding.folder = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        finding.complete();
        finding.set_path(&folder::absolute(folder)?);
        Ok(finding)
    }

    /// Points it into the campaign's folder `root`, and nowhere else whatever the file said.
    pub(super) fn locate(&mut self, root: &Path) -> Result<(), String> {
        let name = &self.folder;
        if !matches!(Path::new(name).components().collect::<Vec<_>>()[..], [Component::Normal(_)]) {
            return Err(format!("{name:?} is not the name of a finding's folder"));
        }
        self.set_path(&root.join(FINDINGS_FOLDER).join(name));
        self.complete();
        Ok(())
    }

    /// Fills in what a record without hashes does not say: its one listed case, and whether its signature is a cause.
    fn complete(&mut self) {
        if self.written.is_empty() && self.cases.is_empty() {
            self.cases.insert(&CaseNumber {
                seed: self.seed.unwrap_or_default(),
                options: String::new(),
                case: self.case,
            });
            self.count = self.count.max(1);
            let is_vague = match Kind::from_name(&self.kind) {
                Some(Kind::Crash) => self.key.matches(": ").count() < 2,
                Some(Kind::WrongResult | Kind::Hang | Kind::OutOfMemory | Kind::DeviceError) => true,
                _ => self.key.ends_with(crate::verdict::WRONG_TRANSLATION),
            };
            self.unsorted = is_vague && (!self.minimal || self.flaky);
        }
    }

    fn set_path(&mut self, folder: &Path) {
        self.path = folder.join(self.path.file_name().unwrap_or(TEXT_FILE.as_ref()));
        self.replay = self.replay_of(&self.path.to_string_lossy());
    }

    /// Each option with its value, if it takes one.
    pub(super) fn each_option(&self) -> Vec<&[String]> {
        let (mut each, mut rest) = (Vec::new(), &self.options[..]);
        while let Some(name) = rest.first() {
            let length = if name == Lineup::COMPILE_ONLY_OPTION { 1 } else { rest.len().min(2) };
            let (option, later) = rest.split_at(length);
            each.push(option);
            rest = later;
        }
        each
    }

    /// The command that checks a case with the finding's options.
    pub(super) fn replay_of(&self, path: &str) -> String {
        // What is under test comes before the case, and its limits after.
        let (tested, limits): (Vec<_>, Vec<_>) = self.each_option().into_iter().partition(|option| {
            ["--subject", Flags::FIXED_OPTION, Subject::BASELINE_OPTION, "--device", Lineup::COMPILE_ONLY_OPTION]
                .contains(&option[0].as_str())
        });
        let mut words = vec!["shadewright", "check"];
        words.extend(tested.into_iter().flatten().map(String::as_str));
        words.push(path);
        words.extend(limits.into_iter().flatten().map(String::as_str));
        shlex::Quoter::new().allow_nul(true).join(words).unwrap_or_default()
    }

    /// False if the generator failed, so that there is only the message.
    pub fn has_case(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == Case::EXTENSION)
    }

    /// The case as it was generated, if that is another file.
    pub fn original(&self) -> Option<PathBuf> {
        self.has_case().then(|| self.path.with_file_name(ORIGINAL_FILE))
    }

    /// The folder that holds all of it.
    pub(super) fn home(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    pub(super) fn option(&self, name: &str) -> Option<&str> {
        self.each_option().into_iter().find(|option| option[0] == name)?.get(1).map(String::as_str)
    }

    /// The subject, but for its list of passes.
    fn tool(&self) -> Option<&str> {
        self.option("--subject").map(tool_of)
    }

    pub(crate) fn subject(&self) -> Option<Subject> {
        let subject: Subject = self.option("--subject")?.parse().ok()?;
        match self.option(Flags::FIXED_OPTION) {
            Some(list) => subject.with_flags(Flags::Fixed(list.parse().ok()?)).ok(),
            None => Some(subject),
        }
    }

    /// With the passes or the flags of its subject.
    pub(crate) fn baseline(&self) -> Option<Subject> {
        let baseline: Subject = self.option(Subject::BASELINE_OPTION)?.parse().ok()?;
        Some(baseline.in_step_with(&self.subject()?))
    }

    pub(crate) fn is_about_cost(&self) -> bool {
        Kind::from_name(&self.kind).is_some_and(Kind::is_cost)
    }

    pub(crate) fn cause(&self) -> Option<KnownCause> {
        let cause =
            KnownCause { key: self.key.clone(), signature: self.signature.clone(), trigger: self.trigger.clone() };
        (!self.unsorted).then_some(cause)
    }

    /// Whether the two are filed as one. Two tools that crash alike are two bugs.
    pub(super) fn goes_with(&self, other: &Self) -> bool {
        let has_same_trigger = self.trigger.is_evidence() && (&self.key, &self.trigger) == (&other.key, &other.trigger);
        (self.signature == other.signature || has_same_trigger)
            && self.unsorted == other.unsorted
            && self.tool() == other.tool()
    }

    /// Whether a failure with its signature is thereby shown to have its cause.
    pub(crate) fn is_told_by_signature(&self) -> bool {
        !self.unsorted && (self.signature == self.key || self.trigger.is_evidence())
    }

    /// Counts a case, unless it has been. It says which.
    pub(crate) fn list(&mut self, number: &CaseNumber) -> bool {
        let is_new = self.cases.insert(number);
        super::summary::add(&mut self.count, is_new.into());
        is_new
    }

    pub(crate) fn lists(&self, number: &CaseNumber) -> bool {
        self.cases.contains(number)
    }

    pub(crate) fn unlist(&mut self, number: &CaseNumber) {
        self.count = self.count.saturating_sub(self.cases.remove(number).into());
    }

    pub(super) fn original_number(&self) -> Option<CaseNumber> {
        self.cases.numbers().find(|number| (Some(number.seed), number.case) == (self.seed, self.case))
    }

    /// Those of its cases that have files, the original first.
    pub(crate) fn kept_cases(&self) -> Vec<(CaseNumber, PathBuf)> {
        // A record may come from anyone, and must not lead out of its folder.
        let path = |name: &str| Some(self.path.with_file_name(Path::new(name).file_name()?));
        let others = self.kept.iter().filter(|kept| self.lists(&kept.number));
        let others = others.filter_map(|kept| Some((kept.number.clone(), path(&kept.file)?)));
        self.original_number().zip(self.original()).into_iter().chain(others).collect()
    }

    /// The files of the cases that only look like it. Any of them may still fail when its own case is fixed.
    pub(crate) fn look_alikes(&self) -> Vec<PathBuf> {
        let is_unsorted =
            |file: &PathBuf| file.file_name().is_some_and(|it| it.to_string_lossy().starts_with("unsorted"));
        self.kept_cases().into_iter().map(|(_, file)| file).filter(|file| is_unsorted(file) && file.exists()).collect()
    }

    /// Whether a failure of its case is of the kind, and has the words, that it was found with.
    pub(crate) fn is_like(&self, failure: &Finding) -> bool {
        let has_other_words = evident_signature(failure).is_some_and(|signature| signature != self.key);
        // The keys of records without hashes have no stacks.
        failure.kind().name() == self.kind && (!has_other_words || self.written.is_empty())
    }

    /// Whether a check of its case shows that it is gone. Any failure counts, since a fix that trades one for another is
    /// none. A tool's crash is gone once the tool returns a valid module, whether that can be run or not.
    pub(crate) fn is_fixed_by(&self, report: &Report) -> bool {
        if self.is_about_cost() {
            let is_measured = report.builds.is_some_and(|builds| builds.modules > 0 && builds.unmeasured == 0);
            return is_measured && matches!(report.verdict, Verdict::Pass | Verdict::Inconclusive(_));
        }
        let kind = Kind::from_name(&self.kind);
        let needs_no_run = kind.is_some_and(|kind| kind.is_abrupt() || kind.shows_in_words());
        let needs_no_module = kind.is_some_and(|kind| kind.is_abrupt() || kind == Kind::DeviceError)
            || self.signature.contains(NO_OUTPUT);
        match report.verdict {
            Verdict::Pass => match report.judged {
                Judged::Results => true,
                Judged::Validity => needs_no_run,
                Judged::Compilation if self.tool().is_none() && self.option("--device").is_none() => needs_no_run,
                Judged::Compilation => needs_no_module,
            },
            Verdict::Inconclusive(_) => report.is_compiled && needs_no_run && self.option("--device").is_none(),
            _ => false,
        }
    }

    /// Whether a campaign on `tools` could have found it.
    pub(crate) fn fits(&self, tools: &Tools) -> bool {
        self.tool() == tools.subject.as_deref().map(tool_of)
            && self.option(Subject::BASELINE_OPTION) == tools.baseline.as_deref()
            && (self.option("--device").is_none() || !tools.devices.is_empty())
    }

    /// The better reproducer has the lower one.
    pub(crate) fn rank(&self) -> impl Ord + use<> {
        (!self.has_case(), self.fixed, self.flaky, !self.reduced, self.instructions)
    }

    /// Takes over what is known of another finding with the same cause.
    pub(crate) fn absorb(&mut self, other: &Self) {
        super::summary::add(&mut self.count, other.count);
        for number in other.cases.numbers() {
            self.cases.insert(&number);
        }
        super::summary::add(&mut self.unsorted_cases, other.unsorted_cases);
        self.relatives.extend(other.relatives.iter().cloned());
        self.found_after = self.found_after.min(other.found_after);
    }

    /// Short words for what a reader must know before filing it.
    pub fn caveats(&self) -> impl Iterator<Item = &'static str> + use<> {
        let caveats = [
            (self.fixed, "fixed"),
            (self.flaky, "flaky"),
            (self.maybe_old, "may be old, since the baseline does not pass either"),
            (self.unsorted, "unsorted"),
            (self.has_case() && !self.reduced, "not reduced"),
            (self.reduced && !self.minimal && !self.flaky, "may shrink further"),
        ];
        caveats.into_iter().filter_map(|(holds, words)| holds.then_some(words))
    }

    /// Says so if some of its cases may have another cause.
    pub fn doubt(&self) -> Option<String> {
        (self.unsorted_cases > 0).then(|| format!("{} of its cases only look alike", self.unsorted_cases))
    }

    /// Such as `7 instructions, from 412`.
    pub fn size(&self) -> String {
        let before = self.original_instructions.filter(|&before| before != self.instructions);
        let plural = if self.instructions == 1 { "" } else { "s" };
        format!(
            "{} instruction{plural}{}",
            self.instructions,
            before.map(|it| format!(", from {it}")).unwrap_or_default()
        )
    }

    /// The first words of the signature, and a hash of all that makes the cause.
    pub(super) fn folder_name(&self) -> String {
        const WORDS: usize = 8;
        const LETTERS: usize = 80;
        let words = self.signature.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let words = words.take(WORDS).collect::<Vec<_>>().join("-").to_ascii_lowercase();
        format!("{words:.LETTERS$}-{}", fingerprint(format!("{}{}", self.signature, self.tool().unwrap_or_default())))
    }

    /// The text of `finding.json`, which names no place on this machine.
    pub(super) fn record(&self) -> Vec<u8> {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        let mut record = serde_json::json!(self);
        record["version"] = super::Summary::VERSION.into();
        record["replay"] = self.replay_of(&name).into();
        record["path"] = name.into();
        json_bytes(&record)
    }
}

fn tool_of(subject: &str) -> &str {
    if subject.starts_with("spirv-opt:") { "spirv-opt" } else { subject }
}

/// An FNV-1a hash, which is the same in every release.
pub fn fingerprint(bytes: impl AsRef<[u8]>) -> String {
    let hash =
        bytes.as_ref().iter().fold(0x811c_9dc5_u32, |hash, &byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    format!("{hash:08x}")
}

#[cfg(test)]
mod tests {
    use super::SavedFinding;

    #[test]
    fn an_option_without_a_value_does_not_shift_the_others() {
        let options = ["--device", "0", "--compile-only", "--timeout", "5s"].map(str::to_owned).into();
        let finding = SavedFinding { options, ..SavedFinding::default() };
        assert_eq!(finding.replay_of("a.case"), "shadewright check --device 0 --compile-only a.case --timeout 5s");
        assert_eq!(finding.option("--timeout"), Some("5s"));
    }
}

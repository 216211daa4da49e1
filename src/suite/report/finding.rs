//! A finding as it is stored, and as it is told to a person.

use super::Tools;
use super::folder::{self, FINDINGS_FOLDER};
use crate::case::Case;
use crate::files::{FileError, json_bytes};
use crate::triage;
use serde::{Deserialize, Serialize, Serializer};
use shadewright_spirv::machine::Mismatch;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

pub const REDUCED_FILE: &str = "reduced.case";
pub const ORIGINAL_FILE: &str = "original.case";
pub(super) const RECORD_FILE: &str = "finding.json";
const TEXT_FILE: &str = "report.txt";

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
    /// The signatures of those among them that are only taken for other faces of its fault.
    #[serde(default)]
    pub relatives: BTreeSet<String>,
    pub message: String,
    /// The size of the case at `path`, in IR instructions.
    pub instructions: usize,
    /// The original's number in the campaign of `seed`.
    pub case: u64,
    /// The command that checks it again, quoted for a POSIX shell.
    pub replay: String,
    /// Its name under `findings/`. There is none if the finding is a lone case file, as the first campaigns wrote.
    pub folder: Option<String>,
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
}

fn lossy_path<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

impl SavedFinding {
    /// Reads a finding's own folder.
    pub fn read(folder: &Path) -> Result<Self, FileError> {
        let mut finding: Self = folder::read_json(&folder.join(RECORD_FILE), "a finding's record")?;
        finding.set_path(&folder::absolute(folder)?);
        Ok(finding)
    }

    /// Points it into the campaign's folder `root`, and nowhere else whatever the file said.
    pub(super) fn locate(&mut self, root: &Path) -> Result<(), String> {
        let Some(name) = &self.folder else {
            // Such a finding has its options only in its command.
            let words = shlex::split(&self.replay).filter(|_| self.options.is_empty()).unwrap_or_default();
            self.options.extend_from_slice(words.get(2..words.len().saturating_sub(1)).unwrap_or_default());
            self.set_path(root);
            return Ok(());
        };
        if !matches!(Path::new(name).components().collect::<Vec<_>>()[..], [Component::Normal(_)]) {
            return Err(format!("{name:?} is not the name of a finding's folder"));
        }
        self.set_path(&root.join(FINDINGS_FOLDER).join(name));
        Ok(())
    }

    fn set_path(&mut self, folder: &Path) {
        self.path = folder.join(self.path.file_name().unwrap_or(TEXT_FILE.as_ref()));
        let (path, mut words) = (self.path.to_string_lossy(), vec!["shadewright", "check"]);
        // What is under test comes before the case, and its limits after.
        let (tested, limits): (Vec<_>, Vec<_>) =
            self.options.chunks(2).partition(|pair| ["--subject", "--device"].contains(&pair[0].as_str()));
        words.extend(tested.into_iter().flatten().map(String::as_str));
        words.push(&path);
        words.extend(limits.into_iter().flatten().map(String::as_str));
        self.replay = shlex::Quoter::new().allow_nul(true).join(words).unwrap_or_default();
    }

    /// False if the generator failed, so that there is only the message.
    pub fn has_case(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == Case::EXTENSION)
    }

    /// The case as it was generated, if that is another file.
    pub fn original(&self) -> Option<PathBuf> {
        (self.folder.is_some() && self.has_case()).then(|| self.path.with_file_name(ORIGINAL_FILE))
    }

    /// The folder or the lone file that holds all of it.
    pub(super) fn home(&self) -> &Path {
        self.path.parent().filter(|_| self.folder.is_some()).unwrap_or(&self.path)
    }

    fn option(&self, name: &str) -> Option<&str> {
        self.options.chunks_exact(2).find(|pair| pair[0] == name).map(|pair| pair[1].as_str())
    }

    /// The subject, but for its list of passes.
    fn tool(&self) -> Option<&str> {
        self.option("--subject").map(tool_of)
    }

    /// Another campaign may give its cause a slightly different signature.
    fn is_named_by(&self, signature: &str) -> bool {
        triage::is_same_cause(&self.key, &self.signature, self.has_shape(), signature)
    }

    pub(super) fn has_shape(&self) -> bool {
        self.minimal && !self.flaky
    }

    /// Two tools that crash alike are two bugs.
    pub(super) fn is_same_cause(&self, other: &Self) -> bool {
        (self.is_named_by(&other.signature) || other.is_named_by(&self.signature)) && self.tool() == other.tool()
    }

    /// Whether a campaign on `tools` could have found it.
    pub(crate) fn fits(&self, tools: &Tools) -> bool {
        self.tool() == tools.subject.as_deref().map(tool_of)
            && (self.option("--device").is_none() || !tools.devices.is_empty())
    }

    /// The better reproducer has the lower one.
    pub(crate) fn rank(&self) -> impl Ord + use<> {
        (!self.has_case(), self.fixed, self.flaky, !self.reduced, self.instructions)
    }

    /// Takes over what is known of another finding with the same cause.
    pub(crate) fn absorb(&mut self, other: &Self) {
        super::summary::add(&mut self.count, other.count);
        self.relatives.extend(other.relatives.iter().cloned());
        self.found_after = self.found_after.min(other.found_after);
    }

    /// Short words for what a reader must know before filing it.
    pub fn caveats(&self) -> impl Iterator<Item = &'static str> + use<> {
        let caveats = [
            (self.fixed, "fixed"),
            (self.flaky, "flaky"),
            (self.has_case() && !self.reduced, "not reduced"),
            (self.reduced && !self.minimal && !self.flaky, "may shrink further"),
        ];
        caveats.into_iter().filter_map(|(holds, words)| holds.then_some(words))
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
        format!("{words:.LETTERS$}-{}", fingerprint(&format!("{}{}", self.signature, self.tool().unwrap_or_default())))
    }

    /// The files that describe it, for a person and for a program. They leave out what changes as a campaign goes on.
    pub(super) fn descriptions(&self, reduced_case: Option<&[u8]>) -> [(String, Vec<u8>); 2] {
        let mut record = serde_json::json!(self);
        if let Some(fields) = record.as_object_mut() {
            fields.retain(|name, _| !["count", "relatives", "fixed", "found_after"].contains(&name.as_str()));
            fields.insert("version".to_owned(), super::Summary::VERSION.into());
        }
        let case = reduced_case.map(|text| [format!("\n--- {REDUCED_FILE} ---\n").as_bytes(), text].concat());
        let text = [self.text().into_bytes(), case.unwrap_or_default()].concat();
        [(TEXT_FILE.to_owned(), text), (RECORD_FILE.to_owned(), json_bytes(&record))]
    }

    fn text(&self) -> String {
        let mut lines = vec![self.signature.clone(), String::new(), self.message.trim_end().to_owned(), String::new()];
        let mut line = |name: &str, value: &str| lines.push(format!("{:9} {value}", format!("{name}:")));
        if let Some(Mismatch { stage, place, expected, actual, .. }) = &self.mismatch {
            line("Where", &format!("{stage} {place}"));
            line("Expected", expected);
            line("Actual", actual);
        }
        if self.has_case() {
            line(
                "Size",
                &[self.size().as_str()]
                    .into_iter()
                    .chain(self.caveats().map(|it| it as &str))
                    .collect::<Vec<_>>()
                    .join("; "),
            );
            line("Replay", &self.replay);
        }
        line("Found", &format!("in case {} of seed {}", self.case, self.seed.unwrap_or_default()));
        lines.push("\nVersions:".to_owned());
        lines.extend(self.versions.iter().map(|(name, version)| format!("  {name}: {version}")));
        lines.join("\n") + "\n"
    }
}

fn tool_of(subject: &str) -> &str {
    if subject.starts_with("spirv-opt:") { "spirv-opt" } else { subject }
}

/// An FNV-1a hash, which is the same in every release.
pub fn fingerprint(text: &str) -> String {
    let hash = text.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    format!("{hash:08x}")
}

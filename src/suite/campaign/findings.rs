//! Keeps one file for each signature: the smallest case that has it.

use crate::ir::Program;
use crate::suite::case::Case;
use crate::suite::check::Finding;
use crate::suite::files::{FileError, write_all};
use serde::{Serialize, Serializer};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SavedFinding {
    pub signature: String,
    /// Absolute.
    #[serde(serialize_with = "lossy_path")]
    pub path: PathBuf,
    pub kind: &'static str,
    /// How many cases had the signature.
    pub count: u64,
    /// That of the saved case, as are the next two.
    pub message: String,
    /// Its size in IR instructions.
    pub instructions: usize,
    /// Its number in the campaign.
    pub case: u64,
    /// The command that checks it again, quoted for a POSIX shell.
    pub replay: String,
}

fn lossy_path<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

pub struct Findings {
    folder: PathBuf,
    seed: u64,
    by_signature: BTreeMap<String, SavedFinding>,
}

impl Findings {
    pub fn new(folder: &Path, seed: u64) -> Result<Self, FileError> {
        let folder = std::path::absolute(folder).map_err(|error| FileError::new(folder, error))?;
        Ok(Self { folder, seed, by_signature: BTreeMap::new() })
    }

    pub fn len(&self) -> usize {
        self.by_signature.len()
    }

    pub fn saved(&self) -> Vec<SavedFinding> {
        self.by_signature.values().cloned().collect()
    }

    /// Gives the entry if the signature is new.
    pub fn add(
        &mut self,
        finding: Finding,
        index: u64,
        case: Option<&Case>,
        replay_options: &[String],
    ) -> Result<Option<&SavedFinding>, FileError> {
        let instructions = case.map_or(0, |case| case.stages.iter().map(Program::instruction_count).sum());
        let mut count = 1;
        if let Some(known) = self.by_signature.get_mut(&finding.signature) {
            known.count += 1;
            if (known.instructions, known.case) <= (instructions, index) {
                return Ok(None);
            }
            count = known.count;
        }
        let Finding { kind, signature, message, .. } = finding;
        let name = format!("{}.{}", file_stem(&signature), if case.is_some() { Case::EXTENSION } else { "txt" });
        let (replay_here, seed) = (replay_command(replay_options, &name), self.seed);
        let notes = format!("{signature}\n{message}\nCase {index} of seed {seed}. Replay it with: {replay_here}");
        // A comment in TOML may hold no control character.
        let comment = |line: &str| format!("# {}\n", line.replace(char::is_control, " "));
        let text = notes.lines().map(comment).chain(case.map(Case::to_string)).collect::<String>();
        let path = self.folder.join(&name);
        write_all(&self.folder, &[(name, text.into_bytes())])?;
        let replay = replay_command(replay_options, &path.to_string_lossy());
        let saved = SavedFinding {
            signature: signature.clone(),
            path,
            kind,
            count,
            message,
            instructions,
            case: index,
            replay,
        };
        self.by_signature.insert(signature.clone(), saved);
        Ok(self.by_signature.get(&signature).filter(|_| count == 1))
    }
}

fn replay_command(options: &[String], file: &str) -> String {
    let words = ["shadewright", "check"].into_iter().chain(options.iter().map(String::as_str)).chain([file]);
    shlex::Quoter::new().allow_nul(true).join(words).unwrap_or_default()
}

/// The first words of the signature, and an FNV-1a hash of all of it, which is the same in every release.
fn file_stem(signature: &str) -> String {
    const WORDS: usize = 8;
    const LETTERS: usize = 80;
    let hash = signature.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    let words = signature.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    format!("{:.LETTERS$}-{hash:08x}", words.take(WORDS).collect::<Vec<_>>().join("-").to_ascii_lowercase())
}

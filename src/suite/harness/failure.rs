//! A compiler's fault, with all that is needed to show it again.

use crate::case::Case;
use crate::cause::Kind;
use crate::check::Finding;
use crate::files::{spirv_bytes, write_all};
use crate::report::fingerprint;
use std::path::{Path, PathBuf};
use std::{fmt, io};

/// A fault of the compiler. `Display` says what is wrong, and ends with a `DEDUP_TOKEN` line, by which libFuzzer's
/// `-minimize_crash` keeps to one bug.
#[derive(Clone)]
pub struct Failure {
    kind: Kind,
    signature: String,
    message: String,
    case: String,
    compiled: Option<Vec<u32>>,
}

impl Failure {
    pub(super) fn new(case: &Case, finding: &Finding, compiled: Option<&[u32]>) -> Self {
        let message = finding.to_string();
        Self {
            kind: finding.kind(),
            signature: finding.signature().replace('\n', " "),
            case: case.text_with_notes(&message),
            message,
            compiled: compiled.map(<[u32]>::to_vec),
        }
    }

    /// `wrong-result`, `invalid-module`, `missing-capability`, `interface` or `panic`. Later versions may add others.
    pub fn kind(&self) -> &'static str {
        self.kind.name()
    }

    /// One line without ids or values, such as the rule that is broken. Failures with one cause tend to share it, but so
    /// do different wrong results.
    pub fn signature(&self) -> &str {
        &self.signature
    }

    /// The text of a file that `shadewright check` and `shadewright reduce` read: the module that the compiler was given,
    /// and its inputs.
    pub fn case(&self) -> &str {
        &self.case
    }

    /// Writes the case into `folder`, which it makes if need be, and gives its path. The name comes from the contents.
    /// If the compiler gave a module, that is written beside it, with `.returned` as its extension.
    pub fn save(&self, folder: impl AsRef<Path>) -> io::Result<PathBuf> {
        let name = format!("{}-{}", self.kind(), fingerprint(&self.case));
        let case_name = format!("{name}.{}", Case::EXTENSION);
        let mut files = vec![(case_name.clone(), self.case.clone().into_bytes())];
        // Not `.spv`, which `shadewright check FOLDER` would take for a module to test.
        files.extend(self.compiled.iter().map(|words| (format!("{name}.returned"), spirv_bytes(words))));
        write_all(folder.as_ref(), &files).map_err(io::Error::other)?;
        Ok(folder.as_ref().join(case_name))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\nDEDUP_TOKEN: {}", self.message, self.signature)
    }
}

impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Failure").field("message", &self.message).finish_non_exhaustive()
    }
}

impl std::error::Error for Failure {}

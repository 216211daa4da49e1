//! `--known`: the signatures of bugs that have been filed.

use super::{SavedFinding, Summary, folder};
use crate::files::{FileError, read_text};
use crate::triage::is_same_cause;
use std::path::Path;

/// Signatures, in which `*` stands for any text.
#[derive(Clone, Debug, Default)]
pub struct Known(Vec<String>);

impl Known {
    /// Adds those of a file: one to a line, with `#` before a line of comment. Or it is a campaign's `summary.json`, or
    /// its folder.
    pub fn read(&mut self, path: &Path) -> Result<(), FileError> {
        let path = if path.is_dir() { &path.join(super::SUMMARY_FILE) } else { path };
        let text = read_text(path, |text| Ok(text.trim_start_matches('\u{feff}').trim().to_owned()))?;
        if text.starts_with('{') {
            let summary: Summary = folder::read_json(path, "a campaign's summary")?;
            self.0.extend(summary.findings.into_iter().flat_map(|it| it.relatives.into_iter().chain([it.signature])));
            self.0.extend(summary.known.into_keys());
        } else {
            self.extend(text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')));
        }
        Ok(())
    }

    /// Also if its cause is known under a signature that another reproducer gave.
    pub fn covers(&self, finding: &SavedFinding) -> bool {
        self.covers_cause(&finding.key, &finding.signature, finding.has_shape())
    }

    pub(crate) fn covers_cause(&self, key: &str, signature: &str, has_shape: bool) -> bool {
        self.has(signature) || self.0.iter().any(|known| is_same_cause(key, signature, has_shape, known))
    }

    pub fn has(&self, signature: &str) -> bool {
        self.0.iter().any(|pattern| matches(pattern.trim(), signature.trim()))
    }
}

impl<S: Into<String>> Extend<S> for Known {
    fn extend<I: IntoIterator<Item = S>>(&mut self, patterns: I) {
        self.0.extend(patterns.into_iter().map(Into::into));
    }
}

fn matches(pattern: &str, text: &str) -> bool {
    let mut pieces = pattern.split('*');
    let Some(rest) = pieces.next().and_then(|start| text.strip_prefix(start)) else { return false };
    let Some(end) = pieces.next_back() else { return rest.is_empty() };
    pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1)).is_some_and(|rest| rest.ends_with(end))
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn only_a_star_matches_loosely() {
        for pattern in ["crash: a*b (x)", "crash: *", "*(x)", "*", "c*a*b*)", "crash: a**b (x)"] {
            assert!(matches(pattern, "crash: a*b (x)"), "{pattern}");
        }
        for pattern in ["crash", "rash*", "crash: a*b (x)*)", "*b*a*", "crash: a?b (x)"] {
            assert!(!matches(pattern, "crash: a*b (x)"), "{pattern}");
        }
    }
}

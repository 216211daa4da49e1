//! The results of each commit, as github-action-benchmark keeps them in its `external-data-json-path`.

use crate::Result;
use crate::gate::Figures;
use serde_json::{Value, json};
use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::process::Command;
use std::time::UNIX_EPOCH;

const VERSION: u64 = 1;
const SUITE: &str = "Shadewright";

/// Kept as JSON, so that whatever else the action has put there stays.
pub struct History(Value);

impl History {
    /// A file that does not exist is an empty history.
    pub fn read(path: &Path) -> Result<Self> {
        let fail = |cause: &dyn std::fmt::Display| format!("{}: {cause}", path.display());
        let data: Value = match fs::read(path) {
            Ok(bytes) => serde_json::from_slice(&bytes).map_err(|error| fail(&error))?,
            Err(error) if error.kind() == ErrorKind::NotFound => json!({"repoUrl": "", "entries": {}}),
            Err(error) => return Err(fail(&error).into()),
        };
        if data.get("version").is_some_and(|version| version != VERSION) {
            return Err(fail(&format!("it is of version {}, and this reads version {VERSION}", data["version"])).into());
        } else if !data["entries"].is_object() || !matches!(data["entries"][SUITE], Value::Null | Value::Array(_)) {
            return Err(fail(&"it is not a history of benchmarks").into());
        }
        Ok(Self(data))
    }

    /// Oldest first.
    pub fn runs(&self) -> &[Value] {
        self.0["entries"][SUITE].as_array().map_or(&[], Vec::as_slice)
    }

    /// Replaces any earlier run of the same commit.
    pub fn record(&mut self, commit: Value, figures: &Figures) {
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
        let benches = figures.iter().map(|((name, measure), value)| {
            json!({"name": format!("{name} {}", measure.unit()), "unit": measure.unit(), "value": value.round()})
        });
        let mut runs: Vec<_> = self.runs().iter().filter(|run| run["commit"]["id"] != commit["id"]).cloned().collect();
        runs.push(
            json!({"commit": commit, "date": now, "tool": "customSmallerIsBetter", "benches": Vec::from_iter(benches)}),
        );
        (self.0["version"], self.0["lastUpdate"]) = (VERSION.into(), now.into());
        self.0["entries"][SUITE] = runs.into();
    }

    /// `latest` gets the last run alone, as the action's `output-file-path` takes it.
    pub fn write(&self, path: &Path, latest: &Path) -> Result<()> {
        let partial = path.with_extension("partial");
        fs::write(&partial, format!("{}\n", self.0)).map_err(|error| format!("{}: {error}", partial.display()))?;
        fs::rename(partial, path)?;
        Ok(fs::write(latest, format!("{:#}\n", self.runs().last().map_or(&Value::Null, |run| &run["benches"])))?)
    }
}

/// The id ends in `-dirty` if the work tree has changes.
pub fn current_commit() -> Result<Value> {
    let git = |arguments: &[&str]| -> Result<String> {
        Ok(String::from_utf8(Command::new("git").args(arguments).output()?.stdout)?.trim().to_owned())
    };
    let field = |format: &str| git(&["log", "-1", &format!("--format={format}")]);
    let id = git(&["describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"])?;
    let (author, committer) = (json!({"name": field("%an")?}), json!({"name": field("%cn")?}));
    Ok(
        json!({"id": id, "message": field("%s")?, "timestamp": field("%cI")?, "url": "", "author": author, "committer": committer}),
    )
}

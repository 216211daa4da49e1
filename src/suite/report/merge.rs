//! Makes one campaign's folder of several.

use super::{Contents, Folder, KeptCases, Known, Run, Summary};
use crate::files::FileError;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

#[derive(Debug)]
pub struct Merged {
    pub summary: Summary,
    /// How many campaigns went in.
    pub campaigns: usize,
    /// Where the page is.
    pub folder: PathBuf,
    /// Summaries that were damaged, campaigns on other tools, missing shards, and cases that are counted twice.
    pub warnings: Vec<String>,
}

/// Adds up the campaigns in or below `paths`, and writes the sum with copies of its findings to `output`.
///
/// Without `output`, one campaign only gets its page made again, and several go to `fallback`.
pub fn merge(paths: &[PathBuf], output: Option<&Path>, fallback: &Path, known: &Known) -> Result<Merged, FileError> {
    let sources = sources(paths, output.unwrap_or(fallback))?;
    let campaigns = sources.len();
    let target = output.map_or_else(|| if campaigns == 1 { sources[0].clone() } else { fallback.into() }, Into::into);
    let is_in_place = target.canonicalize().is_ok_and(|target| sources.contains(&target));
    if is_in_place && campaigns > 1 {
        return Err(FileError::new(&target, "this is one of the campaigns; merge them into another folder"));
    }
    let mut summary = Summary::read(&sources[0])?;
    let mut repairs = Vec::from_iter(summary.warning.take());
    let mut first_tested = summary.tested.clone().map(|tools| (&sources[0], tools));
    for source in &sources[1..] {
        let mut later = Summary::read(source)?;
        repairs.extend(later.warning.take());
        if let Some(tools) = &later.tested {
            let (first, first_tools) = first_tested.get_or_insert_with(|| (source, tools.clone()));
            if first_tools != tools {
                let (source, first) = (source.display(), first.display());
                repairs.push(format!("{source} tested something else than {first}, so the sums are of a mixture"));
            }
        }
        summary.append(later);
    }
    summary.silence(known);
    summary.findings.sort_by(|a, b| a.signature.cmp(&b.signature));
    let folder = Folder::lock(&target)?;
    if !is_in_place {
        replace_contents(&folder, &target, &mut summary, &sources, &mut repairs)?;
    }
    folder.save_page(&summary)?;
    let warnings = [repairs, if campaigns > 1 { warnings(&summary.runs) } else { Vec::new() }].concat();
    Ok(Merged { summary, campaigns, folder: target, warnings })
}

/// Each once, and at least one. An earlier report that lies below a path is not counted on top of its own sources.
fn sources(paths: &[PathBuf], output: &Path) -> Result<Vec<PathBuf>, FileError> {
    let mut sources = Vec::new();
    for path in paths {
        let mut found = Contents::campaigns_below(path)?;
        found.retain(|folder| folder == path || !Summary::read(folder).is_ok_and(|summary| summary.merged));
        if found.is_empty() {
            return Err(FileError::new(path, "there is no campaign's summary.json in or below this folder"));
        }
        for folder in found {
            let folder = folder.canonicalize().map_err(|error| FileError::new(&folder, error))?;
            if !sources.contains(&folder) {
                sources.push(folder);
            }
        }
    }
    if sources.is_empty() { Err(FileError::new(output, "there is no campaign to report on")) } else { Ok(sources) }
}

fn replace_contents(
    folder: &Folder,
    path: &Path,
    summary: &mut Summary,
    sources: &[PathBuf],
    warnings: &mut Vec<String>,
) -> Result<(), FileError> {
    let earlier = path.join(super::SUMMARY_FILE).exists().then(|| Summary::read(path)).transpose()?;
    if earlier.as_ref().is_some_and(|earlier| !earlier.merged) {
        return Err(FileError::new(path, "a report would overwrite the campaign in this folder; give another with -o"));
    }
    earlier.iter().flat_map(|earlier| &earlier.findings).for_each(|old| folder.discard(old));
    summary.findings.iter_mut().chain(&mut summary.silenced).try_for_each(|finding| folder.import(finding))?;
    let kept = KeptCases::of_campaign(path);
    if earlier.is_some() {
        kept.clear()?;
    }
    let count = kept.gather(sources, warnings)?;
    if let Some(edges) = &mut summary.edges {
        edges.kept_cases = count;
    }
    summary.merged = true;
    folder.save_summary(summary)?;
    Ok(())
}

fn warnings(runs: &[Run]) -> Vec<String> {
    const SHOWN: usize = 8;
    let mut warnings = BTreeSet::new();
    for (position, run) in runs.iter().enumerate() {
        let Run { seed, shard, .. } = run;
        let is_alike = |other: &&Run| (other.seed, &other.options) == (run.seed, &run.options);
        if runs[..position].iter().filter(is_alike).any(|other| other.shard.overlaps(*shard)) {
            warnings.insert(format!("cases of seed {seed} were run more than once, and are counted each time"));
        }
        // Shards that were given no seed each have their own.
        let is_missing = |sibling: &_| runs.iter().all(|other| other.shard != *sibling);
        let missing: Vec<_> = shard.siblings().filter(is_missing).take(SHOWN).map(String::from).collect();
        if !missing.is_empty() {
            warnings.insert(format!("there are no results of shard {}", missing.join(", ")));
        }
    }
    warnings.into_iter().collect()
}

//! Which modules are compared with which.

use shadewright::suite::files::FileError;
use shadewright::suite::input::{Input, cases_and_modules, check_link};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The stages that a draw can have.
const MAX_STAGES: usize = 5;

/// Two modules, or two pipelines.
pub struct Pair {
    /// Only for one of the pairs of two folders.
    pub name: Option<String>,
    pub a: Vec<PathBuf>,
    pub b: Vec<PathBuf>,
}

pub fn find(a: &Path, b: &Path) -> Result<Vec<Pair>, FileError> {
    let (ours, theirs) = (modules_in(a)?, modules_in(b)?);
    let are_single = ours.len() == 1 && theirs.len() == 1;
    if are_single || !a.is_dir() || !b.is_dir() || ours.len() == theirs.len() && is_pipeline(&ours) {
        return Ok(vec![Pair { name: None, a: ours, b: theirs }]);
    }
    let (ours, mut theirs) = (by_name(a, ours)?, by_name(b, theirs)?);
    let lacks =
        |folder: &Path, path: &Path| FileError::new(path, format!("{} has no module of this name", folder.display()));
    let mut pairs = Vec::new();
    for (name, path) in ours {
        let partner = theirs.remove(&name).ok_or_else(|| lacks(b, &path))?;
        pairs.push(Pair { name: Some(name.to_string_lossy().into_owned()), a: vec![path], b: vec![partner] });
    }
    match theirs.values().next() {
        Some(surplus) => Err(lacks(a, surplus)),
        None => Ok(pairs),
    }
}

/// The cases and the Maxwell code in a folder are passed over.
fn modules_in(path: &Path) -> Result<Vec<PathBuf>, FileError> {
    let mut files = cases_and_modules(path)?;
    if path.is_dir() {
        files.retain(|file| file.extension().is_none_or(|extension| extension != "case" && extension != "dksh"));
    }
    if files.is_empty() { Err(FileError::new(path, "the folder holds no module")) } else { Ok(files) }
}

fn is_pipeline(paths: &[PathBuf]) -> bool {
    let words = |path: &PathBuf| match Input::read(path) {
        Ok(Input::Spirv(words)) => Some(words),
        _ => None,
    };
    paths.len() <= MAX_STAGES
        && paths.iter().map(words).collect::<Option<Vec<_>>>().is_some_and(|modules| check_link(&modules).is_ok())
}

/// A module's name is its path in the folder without `.spv` or `.spvasm`, so `blur.frag` pairs with `blur.frag.spv`.
/// Where both forms of one name are there, each keeps its extension.
fn by_name(folder: &Path, paths: Vec<PathBuf>) -> Result<BTreeMap<PathBuf, PathBuf>, FileError> {
    let mut named = BTreeMap::new();
    for path in paths {
        let whole = path.strip_prefix(folder).unwrap_or(&path).to_owned();
        let is_spirv = whole.extension().is_some_and(|extension| extension == "spv" || extension == "spvasm");
        let short = Some(whole.with_extension("")).filter(|short| is_spirv && !named.contains_key(short));
        if let Some(other) = named.insert(short.unwrap_or(whole), path.clone()) {
            return Err(FileError::new(&path, format!("it has the same name as {}", other.display())));
        }
    }
    Ok(named)
}

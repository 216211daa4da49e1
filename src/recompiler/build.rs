//! Hashes the recompiler's source. A cache entry names the source that wrote it, since any change may be a fix to what
//! the entry holds, and the crate's version does not change with each commit.

use std::path::Path;
use xxhash_rust::xxh3::Xxh3Default;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut hasher = Xxh3Default::new();
    hasher.update(env!("CARGO_PKG_VERSION").as_bytes());
    // A package has no sibling: there, the version fixes the vocabulary.
    for folder in [".", "../vocabulary"].into_iter().filter(|folder| Path::new(folder).exists()) {
        println!("cargo::rerun-if-changed={folder}");
        for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
            let path = entry?.into_path();
            if path.extension().is_some_and(|extension| extension == "rs") {
                hasher.update(&std::fs::read(path)?);
            }
        }
    }
    println!("cargo::rustc-env=SHADEWRIGHT_SOURCE_HASH={}", hasher.digest());
    Ok(())
}

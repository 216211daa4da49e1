//! Recognises instrumented files by the names that AFL++'s compilers leave in them.

use crate::report::fingerprint;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

/// The variable that the runtime reads. `afl-fuzz` knows a program by it too.
const PROGRAM_MARK: &[u8] = b"__AFL_SHM_ID\0";
/// The symbol through which a library finds the program's map.
const LIBRARY_MARK: &[u8] = b"__afl_area_ptr\0";
/// A program with debug information may not fit a worker's memory.
const CHUNK_BYTES: u64 = 1 << 20;

pub fn has_runtime(program: &Path) -> bool {
    has_mark(program, PROGRAM_MARK)
}

/// A hash of a running program and of the instrumented libraries that it has loaded, wherever their files lie.
pub fn build_of(program: &Path, process: u32) -> String {
    let maps = fs::read_to_string(format!("/proc/{process}/maps")).unwrap_or_default();
    let is_code = |line: &&str| line.split(' ').nth(1).is_some_and(|permissions| permissions.contains('x'));
    let loaded = maps.lines().filter(is_code).filter_map(|line| Some(Path::new(&line[line.find('/')?..])));
    let instrumented = loaded.filter(|file| has_mark(file, LIBRARY_MARK));
    let hashes: BTreeSet<_> = instrumented.chain([program]).map(hash).collect();
    fingerprint(String::from_iter(hashes))
}

fn has_mark(file: &Path, mark: &[u8]) -> bool {
    let mut window = Vec::new();
    chunks(file).any(|chunk| {
        // A mark may straddle two chunks.
        window.drain(..window.len().saturating_sub(mark.len()));
        window.extend(chunk);
        memchr::memmem::find(&window, mark).is_some()
    })
}

fn hash(file: &Path) -> String {
    fingerprint(chunks(file).map(fingerprint).collect::<String>())
}

/// A program need not be readable, and then has none.
fn chunks(file: &Path) -> impl Iterator<Item = Vec<u8>> {
    let file = File::open(file).ok();
    std::iter::from_fn(move || {
        let mut chunk = Vec::new();
        file.as_ref()?.take(CHUNK_BYTES).read_to_end(&mut chunk).ok()?;
        (!chunk.is_empty()).then_some(chunk)
    })
}

#[cfg(test)]
mod tests {
    use super::{CHUNK_BYTES, PROGRAM_MARK, has_runtime};

    #[test]
    fn a_mark_is_found_across_two_chunks() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let padding = vec![0; CHUNK_BYTES as usize - 4];
        std::fs::write(&file, [&padding, PROGRAM_MARK].concat()).unwrap();
        assert!(has_runtime(file.path()));
        std::fs::write(&file, "#!/bin/sh\nunset __AFL_SHM_ID\n").unwrap();
        assert!(!has_runtime(file.path()));
    }
}

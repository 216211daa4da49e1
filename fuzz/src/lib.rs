//! Joins a [`Target`] to libFuzzer.

use libfuzzer_sys::arbitrary::{Arbitrary, Result, Unstructured};
use shadewright::suite::libfuzzer::{Judgement, Target};
use std::fmt;
use std::sync::LazyLock;

/// Defines libFuzzer's entry points for a variant of [`Target`].
#[macro_export]
macro_rules! target {
    ($variant:ident) => {
        const TARGET: usize = shadewright::suite::libfuzzer::Target::$variant as usize;

        libfuzzer_sys::fuzz_target!(|input: $crate::Input<'_, TARGET>| input.check());

        libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
            $crate::mutate(shadewright::suite::libfuzzer::Target::$variant, data, size, max_size, seed)
        });
    };
}

/// The bytes for a target, which is given by its position. `Debug` writes their case, for `cargo fuzz fmt`.
pub struct Input<'a, const TARGET: usize>(&'a [u8]);

impl<const TARGET: usize> Input<'_, TARGET> {
    pub fn check(&self) {
        if let Judgement::Failed(crash) = Target::ALL[TARGET].check(self.0) {
            eprint!("{crash}");
            std::process::abort();
        }
    }
}

impl<'a, const TARGET: usize> Arbitrary<'a> for Input<'a, TARGET> {
    fn arbitrary(bytes: &mut Unstructured<'a>) -> Result<Self> {
        bytes.bytes(bytes.len()).map(Self)
    }
}

impl<const TARGET: usize> fmt::Debug for Input<'_, TARGET> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Target::ALL[TARGET].describe(self.0))
    }
}

/// Changes the first `size` bytes of `data`, and gives their new size.
pub fn mutate(target: Target, data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    /// To measure what the mutator is worth.
    static IS_OFF: LazyLock<bool> = LazyLock::new(|| std::env::var_os("SHADEWRIGHT_NO_MUTATOR").is_some());
    match (!*IS_OFF).then(|| target.mutate(&data[..size], max_size, seed)).flatten() {
        Some(mutant) => {
            data[..mutant.len()].copy_from_slice(&mutant);
            mutant.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, max_size),
    }
}

//! Fuzzes naga's way from SPIR-V to SPIR-V. It stops at the first failure, and leaves its case in `findings/`.
//!
//! ```text
//! cargo fuzz run --sanitizer none --fuzz-dir examples/naga naga_round_trip
//! ```

#![no_main]

use libfuzzer_sys::arbitrary::Unstructured;
use libfuzzer_sys::{Corpus, fuzz_target};
use naga_fuzz::{CONFIG, is_known, round_trip};
use shadewright::harness::{TestModule, Verdict};

fuzz_target!(|bytes: &[u8]| -> Corpus {
    let Ok(module) = TestModule::new(&CONFIG, &mut Unstructured::new(bytes)) else { return Corpus::Reject };
    match module.check_compiler(round_trip) {
        Verdict::Pass => Corpus::Keep,
        Verdict::Fail(failure) if !is_known(&failure) => {
            let path = failure.save("findings").expect("the case cannot be saved");
            panic!("{failure}\nThe case is in {}", path.display());
        }
        // The fuzzer had better change modules that get through.
        Verdict::Fail(_) | Verdict::CannotTell(_) => Corpus::Reject,
    }
});

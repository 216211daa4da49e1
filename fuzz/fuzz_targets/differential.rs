//! Every oracle, on the case that the bytes stand for.

#![no_main]

use shadewright::suite::case::Case;
use shadewright::suite::check::{Verdict, check_case};

libfuzzer_sys::fuzz_target!(|case: Case| {
    if let Verdict::Failed(finding) | Verdict::BadCase(finding) = check_case(&case).verdict {
        eprintln!("{case}\nDEDUP_TOKEN: {}", finding.signature);
        panic!("{finding}");
    }
});

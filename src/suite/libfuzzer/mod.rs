//! What the libFuzzer targets in `fuzz/` do with their bytes, so that tests and the reducer run the same code.
//! docs/continuous-fuzzing.md describes them.

mod cache;
mod crash;
mod graph;
mod maxwell;
mod module;
mod mutate;
mod restated;
mod textual;
mod weakened;

pub use crash::Crash;

use super::case::Case;
use super::check::{Checker, Finding, Verdict, check_modules, check_text_form};
use super::language::{arb::Arb, maxwell::Stream, tgsi::Tgsi};
use super::{panic, triage};
use arbitrary::{Arbitrary, Unstructured};
use graph::Graph;
use restated::Restated;
use shadewright_spirv::machine::Reason;
use shadewright_vocabulary::named_enum;
use std::path::Path;
use weakened::Weakened;

named_enum! {
    pub enum Target {
        /// The verifier after each pass, and the oracles that run nothing.
        Validate = "validate",
        /// The same, on hosts that may lack what the programs need.
        Capabilities = "capabilities",
        /// The interpreter against the evaluator, too.
        Differential = "differential",
        /// The same, on control-flow graphs of any shape.
        Structurize = "structurize",
        TextRoundTrip = "text_round_trip",
        SpirvInput = "spirv_input",
        /// Any bytes, as a file of Maxwell code.
        MaxwellBytes = "maxwell_bytes",
        /// Well-formed Maxwell programs, through every oracle and against the Maxwell evaluator.
        MaxwellStreams = "maxwell_streams",
        /// Generated programs under any host, state and bindings, through every oracle.
        PipelineState = "pipeline_state",
        /// Saved shaders, whole, damaged and stale; and any bytes that start as one, with a right checksum.
        CacheEntries = "cache_entries",
        /// Any bytes, as the text of a TGSI shader.
        TgsiText = "tgsi_text",
        /// Any bytes, as the text of an ARB program.
        ArbText = "arb_text",
    }
}

/// What came of one input.
#[derive(Debug)]
pub enum Judgement {
    Passed,
    /// The input was refused, with a typed error, or what it must compute is not known.
    Unjudged,
    Failed(Box<Crash>),
}

/// The validator is far from linear, and a small module can inline to a huge one.
const MAX_VALIDATED_WORDS: usize = 1 << 15;

impl Target {
    /// Runs the target's oracles on one input.
    pub fn check(self, bytes: &[u8]) -> Judgement {
        self.check_with(bytes, &mut Checker::default())
    }

    /// As [`Target::check`], with another compiler.
    pub fn check_with(self, bytes: &[u8], checker: &mut Checker) -> Judgement {
        if let (Self::CacheEntries, Some(entry)) = (self, cache::as_entry(bytes)) {
            return match panic::catch(|| cache::loads(&entry, &Default::default())) {
                Ok(true) => Judgement::Passed,
                Ok(false) => Judgement::Unjudged,
                Err(panic) => Judgement::Failed(Box::new(Crash::of(&Finding::panic(&panic), self.describe(bytes)))),
            };
        }
        let case = match self.decode(bytes) {
            Ok(Some(case)) => case,
            Ok(None) => return Judgement::Unjudged,
            Err(finding) => return Judgement::Failed(Box::new(Crash::of(&finding, self.describe(bytes)))),
        };
        match self.judge(&case, checker) {
            Verdict::Pass => Judgement::Passed,
            // Only what this crate makes up is promised to be a good case.
            Verdict::BadCase(_) if self == Self::SpirvInput || case_text(bytes).is_some() => Judgement::Unjudged,
            // State need not suit a read whose result is unused, but the interpreter runs that too.
            Verdict::BadCase(fault)
                if self == Self::PipelineState && fault.cause.symptom == Reason::Malformed.name() =>
            {
                Judgement::Unjudged
            }
            Verdict::Failed(finding) | Verdict::BadCase(finding) => {
                let token = match self {
                    Self::CacheEntries => finding.signature(),
                    _ => triage::first_key(&case, &finding, checker),
                };
                Judgement::Failed(Box::new(Crash { token, ..Crash::of(&finding, self.describe(bytes)) }))
            }
            _ => Judgement::Unjudged,
        }
    }

    /// The case that an input stands for, if any. The error is a panic on the way to it.
    pub fn decode(self, bytes: &[u8]) -> Result<Option<Case>, Finding> {
        let decode = || match (self, case_text(bytes)) {
            (Self::SpirvInput, _) => module::case(bytes).ok(),
            (Self::MaxwellBytes, _) => maxwell::case(bytes),
            (Self::TgsiText, _) => textual::case::<Tgsi>(bytes),
            (Self::ArbText, _) => textual::case::<Arb>(bytes),
            (Self::TextRoundTrip, Some(text)) => Case::parse_literally(text).ok(),
            (_, Some(text)) => Case::parse(text).ok(),
            (Self::Capabilities, None) => arbitrary::<Weakened>(bytes).map(|weakened| weakened.0),
            (Self::PipelineState, None) => arbitrary::<Restated>(bytes).map(|restated| restated.0),
            (Self::Structurize, None) => arbitrary::<Graph>(bytes).map(|graph| graph.case()),
            (Self::MaxwellStreams, None) => arbitrary::<Stream>(bytes).map(|stream| stream.0),
            (Self::CacheEntries, None) if cache::as_entry(bytes).is_some() => None,
            (Self::CacheEntries, None) if bytes.len() % 8 < 4 => arbitrary::<Stream>(bytes).map(|stream| stream.0),
            (Self::Validate | Self::Differential | Self::TextRoundTrip | Self::CacheEntries, None) => arbitrary(bytes),
        };
        panic::catch(decode).map_err(|panic| Finding::panic(&panic))
    }

    /// The input for a reader: the file of its case, or else what is known of it.
    pub fn describe(self, bytes: &[u8]) -> String {
        match panic::catch(|| self.decode(bytes).ok().flatten().map(|case| case.to_string())) {
            _ if matches!(self, Self::TgsiText | Self::ArbText) => String::from_utf8_lossy(bytes).into_owned(),
            Ok(Some(text)) => text,
            _ if self == Self::SpirvInput => module::describe(bytes),
            _ if self == Self::MaxwellBytes => maxwell::describe(bytes),
            _ => case_text(bytes).map_or_else(|| format!("{bytes:02x?}\n"), str::to_owned),
        }
    }

    fn judge(self, case: &Case, checker: &mut Checker) -> Verdict {
        let result = match self {
            Self::Differential | Self::Structurize | Self::MaxwellStreams | Self::PipelineState => {
                return checker.check(case).verdict;
            }
            Self::TextRoundTrip => check_text_form(case),
            Self::CacheEntries => {
                panic::catch(|| cache::check(case)).unwrap_or_else(|it| Err(Finding::panic(&it).into()))
            }
            Self::Validate
            | Self::Capabilities
            | Self::SpirvInput
            | Self::MaxwellBytes
            | Self::TgsiText
            | Self::ArbText => checker.compile(case).and_then(|modules| {
                let is_huge = modules.iter().any(|module| module.words.len() > MAX_VALIDATED_WORDS);
                if is_huge { Ok(()) } else { check_modules(case, modules) }
            }),
        };
        result.err().unwrap_or_default()
    }
}

/// The case that a libFuzzer artifact stands for: that of the first target on which it fails. The target that its folder
/// is named after comes first, and gives the case if none fails.
pub fn case_from_artifact(path: &Path, bytes: &[u8]) -> Option<Case> {
    let named = path.parent().and_then(Path::file_name).and_then(|name| Target::from_name(name.to_str()?));
    let mut targets = named.iter().chain(Target::ALL).copied();
    let failing = targets.find(|target| matches!(target.check(bytes), Judgement::Failed(_)));
    failing.or(named)?.decode(bytes).ok()?
}

/// Every case has a `stage`, `maxwell` or `spirv` line, and bytes that are made up practically never do.
fn case_text(bytes: &[u8]) -> Option<&str> {
    std::str::from_utf8(bytes).ok().filter(|text| {
        text.lines().any(|line| ["stage ", "maxwell ", "spirv 1."].iter().any(|start| line.starts_with(start)))
    })
}

fn arbitrary<'a, T: Arbitrary<'a>>(bytes: &'a [u8]) -> Option<T> {
    T::arbitrary_take_rest(Unstructured::new(bytes)).ok()
}

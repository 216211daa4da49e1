//! Fuzzes a SPIR-V compiler in process, from its own `cargo fuzz` target.
//!
//! A [`TestModule`] is a valid module for Vulkan that is made from a fuzzer's bytes, together with inputs to run it on.
//! Give its words to your compiler, and give it the words that come back. It validates those, runs both modules on an
//! evaluator, and comes to a [`Verdict`].
//!
//! ```
//! use arbitrary::Unstructured;
//! use shadewright::harness::{Config, TestModule, Verdict};
//!
//! # fn optimise(words: &[u32]) -> Result<Vec<u32>, String> { Ok(words.to_vec()) }
//! # let bytes = [7; 200];
//! let config = Config::default().without(["images", "float64"])?;
//! let module = TestModule::new(&config, &mut Unstructured::new(&bytes))?;
//! if let Verdict::Fail(failure) = module.check_compiler(optimise) {
//!     let path = failure.save("findings")?;
//!     panic!("{failure}\nThe case is in {}", path.display());
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! This API is stable. The module that given bytes stand for is not, and neither are messages and signatures, so keep a
//! failure's case and not its bytes. docs/harness.md in the repository says more.

#![warn(missing_docs)]

mod config;
mod failure;
mod generate;

pub use config::{Config, ConfigError};
pub use failure::Failure;

use crate::case::Case;
use crate::cause::Blame;
use crate::check::{self, Finding, check_returned};
use crate::panic;
use arbitrary::{Arbitrary, Unstructured};
use shadewright_recompiler::ir::Stage;
use std::fmt;

/// A module with one entry point, and the inputs on which it is judged.
///
/// `Debug` writes its [case](Self::case), so `cargo fuzz fmt` shows that.
#[derive(Clone)]
pub struct TestModule {
    /// Its source is the one module.
    case: Case,
    stage: Stage,
}

/// What came of a compiler's work on a [`TestModule`].
#[derive(Debug)]
#[must_use]
pub enum Verdict {
    /// Its module is valid, and computes what the original allows.
    Pass,
    /// Nothing is known to be wrong, but no results were compared, for this reason.
    CannotTell(String),
    /// The compiler is at fault.
    Fail(Failure),
}

impl TestModule {
    /// Makes a module from the first few hundred bytes. Fewer give a smaller one.
    ///
    /// The error is rare, and means that these bytes stand for no module that `config` allows.
    pub fn new(config: &Config, bytes: &mut Unstructured<'_>) -> arbitrary::Result<Self> {
        generate::module(config, bytes)
    }

    /// The SPIR-V, in this machine's byte order.
    pub fn words(&self) -> &[u32] {
        &self.case.source.modules()[0]
    }

    /// The stage of its entry point.
    pub fn stage(&self) -> Stage {
        self.stage
    }

    /// The module and its inputs, as the text of a file that `shadewright check` and `shadewright reduce` read.
    pub fn case(&self) -> String {
        self.case.to_string()
    }

    /// Judges what a compiler made of [`words`](Self::words). It must keep the stage, the descriptors' sets and bindings,
    /// and the locations.
    pub fn check(&self, compiled: &[u32]) -> Verdict {
        let report = match panic::catch(|| check_returned(&self.case, self.words(), compiled)) {
            Ok(report) => report,
            Err(panic) => return Verdict::CannotTell(format!("Shadewright's own check failed: {panic}")),
        };
        match report.verdict {
            check::Verdict::Pass if report.compared == 0 => Verdict::CannotTell("no result is certain".to_owned()),
            check::Verdict::Pass => Verdict::Pass,
            check::Verdict::Failed(finding) => Verdict::Fail(Failure::new(&self.case, &finding, Some(compiled))),
            check::Verdict::Inconclusive(stop) => Verdict::CannotTell(stop.to_string()),
            other => Verdict::CannotTell(other.into_message()),
        }
    }

    /// Runs `compile` on the words, and [checks](Self::check) its module. A panic is a failure, with a case like any
    /// other. An error is taken to say that the compiler does not support something, so it is not.
    pub fn check_compiler<E: fmt::Display>(&self, compile: impl FnOnce(&[u32]) -> Result<Vec<u32>, E>) -> Verdict {
        match panic::catch(|| compile(self.words())) {
            Ok(Ok(compiled)) => self.check(&compiled),
            Ok(Err(error)) => Verdict::CannotTell(format!("the compiler declined: {error}")),
            Err(panic) => {
                let mut finding = Finding::panic(&panic);
                finding.cause.blame = Blame::Tool;
                Verdict::Fail(Failure::new(&self.case, &finding, None))
            }
        }
    }
}

/// With the default [`Config`].
impl<'a> Arbitrary<'a> for TestModule {
    fn arbitrary(bytes: &mut Unstructured<'a>) -> arbitrary::Result<Self> {
        Self::new(&Config::default(), bytes)
    }
}

impl fmt::Debug for TestModule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.case, f)
    }
}

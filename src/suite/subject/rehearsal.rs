//! The validator and this recompiler can hang, abort or exhaust memory like any subject. So once a program has asked for
//! that, each gets its input in a worker first, and in this process only if it came to an end there.

use super::command::Template;
use super::worker::{Fault, Isolation, Worker};
use super::{Rejection, SetupError, remote};
use crate::campaign::{Cases, Counted};
use crate::case::Case;
use crate::check::{Checker, Verdict, check_modules};
use crate::{oracle, panic};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use shadewright_recompiler::ir::Stage;
use shadewright_recompiler::target::SpirvVersion;
use shadewright_recompiler::{Bindings, Emitter, Profile, RuntimeInfo, Shader};
use shadewright_spirv::validate;
use std::cell::RefCell;
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

/// A user's limits may be tight for the sake of a subject, and must not make a finding of our own honest work.
const LEAST_TIME: Duration = Duration::from_secs(10);
const LEAST_MEMORY_BYTES: u64 = 1 << 30;

struct Settings {
    isolation: Isolation,
    validator: Option<Template>,
}

static SETTINGS: OnceLock<Settings> = OnceLock::new();

thread_local! {
    static WORKER: RefCell<Option<Worker>> = const { RefCell::new(None) };
}

/// For the rest of the process. `validator` is a command that judges other people's modules in the embedded one's place.
pub fn require(isolation: &Isolation, validator: Option<&str>) -> Result<(), SetupError> {
    let isolation = Isolation {
        timeout: isolation.timeout.max(LEAST_TIME),
        memory_bytes: isolation.memory_bytes.max(LEAST_MEMORY_BYTES),
        ..isolation.clone()
    };
    let validator = validator.map(Template::of_reader).transpose()?;
    SETTINGS.get_or_init(|| Settings { isolation, validator });
    Ok(())
}

/// Ends this thread's worker, which the end of the process would leave to clear up on its own.
pub fn finish() {
    WORKER.take();
}

#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    /// The text of a case.
    Compile(String),
    Assess(Vec<u32>),
    Validate(Template, Vec<u32>),
    /// The case of this number.
    Check(Box<Cases>, u64),
}

/// The request says which it is.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Answer {
    Ended,
    Validated(Result<(), Rejection>),
    Checked(Option<Box<Counted>>),
}

pub(super) fn serve(request: Request, folder: &Path) -> Result<Answer, Fault> {
    match request {
        // What comes of these, a panic too, will come again where it can be judged.
        Request::Compile(text) => drop(panic::catch(|| {
            let case = Case::parse_literally(&text).ok()?;
            case.source.modules().iter().for_each(|words| drop(oracle::check_module(words, false)));
            check_modules(&case, Checker::default().compile(&case).ok()?).ok()
        })),
        Request::Assess(words) => drop(panic::catch(|| oracle::check_module(&words, false))),
        Request::Validate(template, words) => return Ok(Answer::Validated(template.read(&words, folder)?)),
        Request::Check(cases, index) => return Ok(Answer::Checked(cases.count_unless_failing(index).map(Box::new))),
    }
    Ok(Answer::Ended)
}

/// `None` where nothing is rehearsed.
fn ask<T: DeserializeOwned>(request: impl FnOnce() -> Option<Request>) -> Option<Result<T, Fault>> {
    let isolation = &SETTINGS.get()?.isolation;
    let request = remote::Request::Rehearse(request()?);
    WORKER.with_borrow_mut(|worker| {
        Some(worker.get_or_insert_with(|| Worker::new(isolation.clone())).ask_within(isolation.timeout, &request))
    })
}

/// The translation and compilation of a case, and the validation of its modules.
pub(crate) fn compilation(case: &Case) -> Result<(), Verdict> {
    let request = || panic::catch(|| case.to_string()).ok().map(Request::Compile);
    Ok(ask(request).unwrap_or(Ok(()))?)
}

/// The embedded validator and the other static oracles, on anyone's module.
pub(crate) fn assessment(words: &[u32]) -> Result<(), Fault> {
    ask(|| Some(Request::Assess(words.to_vec()))).unwrap_or(Ok(()))
}

/// The whole check of a generated case on this recompiler, which then need not be done again. `None` unless it came to
/// an end without a failure.
pub(crate) fn check(cases: &Cases, index: u64) -> Option<Counted> {
    ask(|| Some(Request::Check(Box::new(cases.clone()), index)))?.ok()?
}

/// A shader that does nothing, with which a command is tried out.
pub(crate) fn empty_module(stage: Stage) -> Vec<u32> {
    // Every target environment takes the first version.
    let profile = Profile { spirv_version: SpirvVersion::V1_0, ..Profile::default() };
    let program = Case::empty(stage).source.programs()[0].clone();
    let shader = Shader::new(program, &profile).expect("it needs no feature");
    let module = shader.emit(&RuntimeInfo::default(), &mut Bindings::default(), &mut Emitter::default());
    module.expect("it needs no state").words
}

/// A command that validates modules.
#[derive(Clone)]
pub(crate) struct Validator(Template);

impl Validator {
    /// The one that the user has named.
    pub fn named() -> Option<Self> {
        SETTINGS.get()?.validator.clone().map(Self)
    }

    /// For a module that the embedded one is too old for.
    pub fn installed() -> Option<Self> {
        Template::of_reader("spirv-val --target-env vulkan1.3 --scalar-block-layout").ok().map(Self)
    }

    /// With a mistyped flag it would find every module invalid.
    pub fn try_out(&self) -> Result<(), SetupError> {
        let complaint = match self.validate(&empty_module(Stage::Compute)) {
            Ok(Ok(())) => return Ok(()),
            Ok(Err(validate::Rejection::Invalid { message, .. } | validate::Rejection::TooNew(message))) => message,
            Err(fault) => fault.to_string(),
        };
        Err(SetupError::Worker(format!("--validator does not pass an empty shader: {complaint}")))
    }

    pub fn validate(&self, words: &[u32]) -> Result<Result<(), validate::Rejection>, Fault> {
        let no_worker = || Err(Fault::Unavailable("no worker can run the validator".to_owned()));
        let answer: Result<(), Rejection> =
            ask(|| Some(Request::Validate(self.0.clone(), words.to_vec()))).unwrap_or_else(no_worker)?;
        Ok(answer.map_err(|rejection| {
            // `spirv-val` starts with "error: line 12: ".
            let headline = rejection.headline.trim_start_matches("error: ");
            let after_line = headline.strip_prefix("line ").and_then(|rest| Some(rest.split_once(": ")?.1));
            let rule = validate::rule_of(after_line.unwrap_or(headline));
            validate::Rejection::Invalid { rule, message: rejection.message().replace('\n', " ") }
        }))
    }
}

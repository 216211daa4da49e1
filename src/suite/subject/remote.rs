//! What is asked of workers, and how they answer.

mod device;

pub(crate) use device::RemoteDevice;
pub use device::Unobserved;

use super::command::Template;
use super::{Cost, Edges, Instrumentation, NO_OUTPUT, Product, SetupError, Subject, Tool, Trace, rehearsal};
use crate::case::Case;
use crate::subject::device::Description;
use crate::subject::worker::{self, Fault, Isolation, Worker};
use serde::{Deserialize, Serialize};
use shadewright_recompiler::ir::Stage;
use shadewright_spirv::machine::Inputs;
use std::collections::VecDeque;
use std::time::Duration;

#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    Nothing,
    /// Of the inputs, only the entry points and the constants.
    Transform(Subject, Vec<u32>, Box<Inputs>),
    /// The same, answered with the time that it took.
    TransformTimed(Subject, Vec<u32>, Box<Inputs>),
    /// A command through its fork server.
    Trace(Template, Vec<u32>),
    Instrumentation(Template),
    /// A command under the debugger, which interrupts it after so long.
    Debug(Subject, Vec<u32>, Duration),
    Device(device::Request),
    Rehearse(rehearsal::Request),
}

/// The request says which it is.
#[derive(Serialize)]
#[serde(untagged)]
enum Answer {
    Nothing,
    Transformed(Product),
    TransformedIn(Product, Duration),
    Traced((Product, Edges)),
    Instrumentation(Instrumentation),
    Debugged(String),
    Device(device::Answer),
    Rehearsed(rehearsal::Answer),
}

/// Makes this process a worker. It returns only if that fails.
pub fn serve() -> std::io::Result<()> {
    let mut open_device = None;
    worker::serve(|request, folder| {
        Ok(match request {
            Request::Nothing => Answer::Nothing,
            Request::Transform(subject, words, inputs) => {
                Answer::Transformed(subject.transform(&words, &inputs, folder)?)
            }
            Request::TransformTimed(subject, words, inputs) => {
                let work = || subject.transform(&words, &inputs, folder);
                let (product, time) =
                    if subject.program().is_some() { worker::time_children(work) } else { worker::time_own(work) };
                Answer::TransformedIn(product?, time)
            }
            Request::Trace(template, words) => Answer::Traced(template.trace(&words, folder)?),
            Request::Instrumentation(template) => {
                Answer::Instrumentation(template.instrumentation(&rehearsal::empty_module(Stage::Compute), folder)?)
            }
            Request::Debug(Subject(Tool::Command(template)), words, patience) => {
                Answer::Debugged(template.debug(&words, folder, patience)?)
            }
            Request::Debug(..) => Answer::Debugged(String::new()),
            Request::Rehearse(request) => Answer::Rehearsed(rehearsal::serve(request, folder)?),
            Request::Device(request) => Answer::Device(device::serve(&mut open_device, request)?),
        })
    })
}

/// The subject and the devices that are under test, all known to be there.
#[derive(Clone, Debug)]
pub struct Lineup {
    isolation: Isolation,
    subject: Option<Subject>,
    /// An earlier build of the subject.
    baseline: Option<Subject>,
    /// Patterns for the errors with which the subject only says that it does not support something.
    pub declines: Vec<String>,
    /// The devices make each case's pipeline, and run nothing.
    pub compile_only: bool,
    /// Each with the selector that the user gave.
    devices: Vec<(String, Description)>,
}

impl Lineup {
    pub const COMPILE_ONLY_OPTION: &str = "--compile-only";

    /// Looks for the subject's program, and opens each device once.
    pub fn new(isolation: Isolation, subject: Option<Subject>, selectors: &[String]) -> Result<Self, SetupError> {
        if let Some(Subject(Tool::Command(template))) = &subject {
            template.find_program()?;
            if template.takes_flags() && template.flags.is_none() {
                return Err(SetupError::NoFlags);
            }
        }
        if subject.is_some() {
            let started = Worker::new(isolation.clone()).ask_patiently::<()>(&Request::Nothing);
            started.map_err(|fault| SetupError::Worker(fault.to_string()))?;
        }
        let devices = device::describe(&isolation, selectors)?;
        Ok(Self { isolation, subject, baseline: None, declines: Vec::new(), compile_only: false, devices })
    }

    pub fn subject(&self) -> Option<&Subject> {
        self.subject.as_ref()
    }

    /// Looks for its program, and sees that it can be run as the subject is.
    pub fn set_baseline(&mut self, baseline: Subject) -> Result<(), SetupError> {
        baseline.check_as_baseline_of(self.subject.as_ref().ok_or(SetupError::BadBaseline("needs a subject"))?)?;
        if let Tool::Command(template) = &baseline.0 {
            template.find_program()?;
        }
        self.baseline = Some(baseline);
        Ok(())
    }

    pub fn baseline(&self) -> Option<&Subject> {
        self.baseline.as_ref()
    }

    pub fn without_baseline(&self) -> Self {
        Self { baseline: None, ..self.clone() }
    }

    /// The one in which the baseline is the subject, with the subject's list of flags.
    pub fn of_baseline(&self) -> Option<Self> {
        let (baseline, subject) = self.baseline.as_ref().zip(self.subject.as_ref())?;
        let baseline = match subject.flags() {
            Some(flags) => baseline.clone().with_flags(flags.clone()).ok()?,
            None => baseline.in_step_with(&subject.for_case(&Case::default())),
        };
        Some(Self { subject: Some(baseline), ..self.without_baseline() })
    }

    pub fn timeout(&self) -> Duration {
        self.isolation.timeout
    }

    pub fn devices(&self) -> impl Iterator<Item = &Description> {
        self.devices.iter().map(|(_, description)| description)
    }

    pub(crate) fn instrumentation(&self) -> Instrumentation {
        let Some(Subject(Tool::Command(template))) = self.subject.as_ref().map(|it| it.with_steps(Vec::new())) else {
            return Instrumentation::Absent;
        };
        let answer = Worker::new(self.isolation.clone()).ask_patiently(&Request::Instrumentation(template));
        answer.unwrap_or_else(|fault| Instrumentation::Unusable(fault.to_string()))
    }

    pub(crate) fn remote_subject(&self) -> Option<RemoteSubject> {
        self.subject.clone().map(|subject| self.remote(subject))
    }

    pub(crate) fn remote_baseline(&self) -> Option<RemoteSubject> {
        self.baseline.clone().map(|baseline| self.remote(baseline))
    }

    fn remote(&self, subject: Subject) -> RemoteSubject {
        RemoteSubject {
            subject,
            is_timed: self.baseline.is_some(),
            declines: self.declines.clone(),
            worker: Worker::new(self.isolation.clone()),
            recent: VecDeque::new(),
            last_case: None,
            tried_out: Vec::new(),
            traces: None,
            tracer: Worker::new(self.isolation.clone()),
        }
    }
}

pub(crate) struct RemoteSubject {
    subject: Subject,
    /// If not, the time of each [`Cost`] is 0.
    is_timed: bool,
    declines: Vec<String>,
    worker: Worker,
    /// What a command made of the last few modules. Another set of inputs, or a step of a reduction in another stage,
    /// then costs no run of it.
    recent: VecDeque<(Subject, Vec<u32>, (Product, Cost))>,
    last_case: Option<(Vec<Vec<u32>>, Inputs)>,
    /// What commands have written for empty shaders.
    tried_out: Vec<(Subject, Language)>,
    /// While there is a list, a command runs through its fork server, and each run that ends is added.
    pub traces: Option<Vec<Trace>>,
    /// It has the fork server if the runs are timed, since that would count in their time.
    tracer: Worker,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Language {
    Spirv,
    Other,
}

const RECENT_MODULES: usize = 8;
/// For a debugger to load a program's symbols.
const DEBUGGER_TIME: Duration = Duration::from_secs(30);

impl RemoteSubject {
    pub fn subject(&self) -> &Subject {
        &self.subject
    }

    pub fn is_recompiler(&self) -> bool {
        self.subject.0 == Tool::Recompiler
    }

    pub fn swap_subject(&mut self, other: &mut Subject) {
        std::mem::swap(&mut self.subject, other);
    }

    /// To ask about the same case again is to ask whether the tool is flaky, so it then really runs.
    pub fn begin_case(&mut self, modules: Vec<Vec<u32>>, inputs: &Inputs) {
        let case = Some((modules, inputs.clone()));
        if case == self.last_case {
            self.recent.clear();
        }
        self.last_case = case;
    }

    pub fn transform(&mut self, case: &Case, words: &[u32]) -> Result<(Product, Cost), Fault> {
        let subject = self.subject.for_case(case);
        if let Some((.., answer)) = self.recent.iter().find(|(tool, given, _)| *tool == subject && given == words) {
            return Ok(answer.clone());
        }
        let answer = self.transform_afresh(case, words)?;
        if self.is_timed {
            // A forked run could not be held against the baseline's time, so this one is for its edges alone.
            let _ = self.trace(&subject, words);
        }
        if matches!(answer.0, Product::Module(_) | Product::Accepted) && subject.program().is_some() {
            self.recent.truncate(RECENT_MODULES - 1);
            self.recent.push_front((subject, words.to_vec(), answer.clone()));
        }
        Ok(answer)
    }

    /// The tool runs even if it has had the module before.
    pub fn transform_afresh(&mut self, case: &Case, words: &[u32]) -> Result<(Product, Cost), Fault> {
        let subject = self.subject.for_case(case);
        let Inputs { entry_points, constants, .. } = &case.inputs;
        let chosen = Inputs { entry_points: entry_points.clone(), constants: constants.clone(), ..Inputs::default() };
        let (product, cost) = self.run(&subject, words, Box::new(chosen))?;
        let product = match product {
            Product::Foreign(..) if self.writes_other_language(&subject)? => Product::Accepted,
            Product::Module(words) if words.is_empty() && self.writes_other_language(&subject)? => {
                Product::Garbage(NO_OUTPUT.to_owned())
            }
            Product::Rejected(rejection) => match rejection.line_with(&self.declines) {
                Some(line) => Product::Declined(line.to_owned()),
                None => Product::Rejected(rejection),
            },
            product => product,
        };
        Ok((product, cost))
    }

    /// One run in the worker, with nothing made of its product.
    pub fn run(&mut self, subject: &Subject, words: &[u32], inputs: Box<Inputs>) -> Result<(Product, Cost), Fault> {
        let (product, time) = if self.is_timed {
            self.worker.ask(&Request::TransformTimed(subject.clone(), words.to_vec(), inputs))?
        } else if let Some(product) = self.trace(subject, words) {
            (product?, Duration::ZERO)
        } else {
            (self.worker.ask(&Request::Transform(subject.clone(), words.to_vec(), inputs))?, Duration::ZERO)
        };
        let bytes = match &product {
            Product::Module(words) => size_of_val(words.as_slice()) as u64,
            Product::Foreign(_, bytes) => *bytes,
            _ => 0,
        };
        Ok((product, Cost { time, bytes }))
    }

    /// Through the fork server. `None` unless edges are wanted.
    fn trace(&mut self, subject: &Subject, words: &[u32]) -> Option<Result<Product, Fault>> {
        let (Some(traces), Tool::Command(template)) = (&mut self.traces, &subject.0) else { return None };
        let worker = if self.is_timed { &mut self.tracer } else { &mut self.worker };
        Some(worker.ask(&Request::Trace(template.clone(), words.to_vec())).map(|(product, edges)| {
            traces.push(Trace { words: words.to_vec(), edges });
            product
        }))
    }

    /// The module in hand cannot decide that, or a tool's garbage would excuse itself. In doubt a module is due.
    fn writes_other_language(&mut self, subject: &Subject) -> Result<bool, Fault> {
        // Nor can a flag, unless the tool writes nothing without one.
        let language = match self.language_of(&subject.with_steps(Vec::new()))? {
            None if subject.takes_flags() => self.language_of(subject)?,
            language => language,
        };
        Ok(language == Some(Language::Other))
    }

    /// `None` if it writes nothing for any empty shader.
    fn language_of(&mut self, subject: &Subject) -> Result<Option<Language>, Fault> {
        if let Some((_, language)) = self.tried_out.iter().find(|(tried, _)| tried == subject) {
            return Ok(Some(*language));
        }
        let mut language = None;
        // A tool may be for one stage only.
        for stage in [Stage::Compute, Stage::Vertex, Stage::Fragment] {
            let request = Request::Transform(subject.clone(), rehearsal::empty_module(stage), Box::default());
            match self.worker.ask(&request) {
                Ok(Product::Module(words)) if !words.is_empty() => {
                    language = Some(Language::Spirv);
                    break;
                }
                Ok(Product::Foreign(..)) => language = Some(Language::Other),
                Err(fault @ (Fault::Unavailable(_) | Fault::Interrupted)) => return Err(fault),
                _ => {}
            }
        }
        if let Some(language) = language {
            self.tried_out.truncate(RECENT_MODULES - 1);
            self.tried_out.insert(0, (subject.clone(), language));
        }
        Ok(language)
    }

    /// What a debugger prints of a command that crashes on a module, or is still at it after `patience`.
    pub fn debug(&mut self, case: &Case, words: &[u32], patience: Duration) -> Option<String> {
        self.subject.program().and(which::which("gdb").ok())?;
        let request = Request::Debug(self.subject.for_case(case), words.to_vec(), patience);
        self.worker.ask_within(patience + DEBUGGER_TIME, &request).ok()
    }
}

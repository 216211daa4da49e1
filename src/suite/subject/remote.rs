//! What is asked of workers, and how they answer.

mod device;

pub(crate) use device::RemoteDevice;
pub use device::Unobserved;

use super::{NO_OUTPUT, Product, SetupError, Subject, Tool, rehearsal};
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
        Ok(Self { isolation, subject, declines: Vec::new(), compile_only: false, devices })
    }

    pub fn subject(&self) -> Option<&Subject> {
        self.subject.as_ref()
    }

    pub fn timeout(&self) -> Duration {
        self.isolation.timeout
    }

    pub fn devices(&self) -> impl Iterator<Item = &Description> {
        self.devices.iter().map(|(_, description)| description)
    }

    pub(crate) fn remote_subject(&self) -> Option<RemoteSubject> {
        self.subject.clone().map(|subject| RemoteSubject {
            subject,
            declines: self.declines.clone(),
            worker: Worker::new(self.isolation.clone()),
            recent: VecDeque::new(),
            last_case: None,
            tried_out: Vec::new(),
        })
    }
}

pub(crate) struct RemoteSubject {
    subject: Subject,
    declines: Vec<String>,
    worker: Worker,
    /// What a command made of the last few modules. Another set of inputs, or a step of a reduction in another stage,
    /// then costs no run of it.
    recent: VecDeque<(Subject, Vec<u32>, Product)>,
    last_case: Option<(Vec<Vec<u32>>, Inputs)>,
    /// What commands have written for empty shaders.
    tried_out: Vec<(Subject, Language)>,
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

    pub fn transform(&mut self, case: &Case, words: &[u32]) -> Result<Product, Fault> {
        let subject = self.subject.for_case(case);
        if let Some((.., product)) = self.recent.iter().find(|(tool, given, _)| *tool == subject && given == words) {
            return Ok(product.clone());
        }
        let Inputs { entry_points, constants, .. } = &case.inputs;
        let chosen = Inputs { entry_points: entry_points.clone(), constants: constants.clone(), ..Inputs::default() };
        let product = self.worker.ask(&Request::Transform(subject.clone(), words.to_vec(), Box::new(chosen)))?;
        let product = match product {
            Product::Foreign(_) if self.writes_other_language(&subject)? => Product::Accepted,
            Product::Module(words) if words.is_empty() && self.writes_other_language(&subject)? => {
                Product::Garbage(NO_OUTPUT.to_owned())
            }
            product => product,
        };
        match &product {
            Product::Module(_) | Product::Accepted if subject.program().is_some() => {
                self.recent.truncate(RECENT_MODULES - 1);
                self.recent.push_front((subject, words.to_vec(), product.clone()));
            }
            Product::Rejected(rejection) => {
                if let Some(line) = rejection.line_with(&self.declines) {
                    return Ok(Product::Declined(line.to_owned()));
                }
            }
            _ => {}
        }
        Ok(product)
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
                Ok(Product::Foreign(_)) => language = Some(Language::Other),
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

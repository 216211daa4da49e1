//! What is asked of workers, and how they answer.

use super::{Product, SetupError, Subject, Tool};
use crate::case::Case;
use crate::subject::device::{Description, Device, DeviceResult};
use crate::subject::worker::{self, Fault, Isolation, Worker};
use serde::{Deserialize, Serialize};
use shadewright_recompiler::{Bindings, Emitter, Module, Shader, emit_pipeline};
use shadewright_spirv::machine::{Reason, Stop};

#[derive(Serialize, Deserialize)]
enum Request {
    Nothing,
    Transform(Subject, Vec<u32>),
    OpenDevice(String),
    /// The text of a case, and the modules to run for it.
    Run(String, Vec<Vec<u32>>),
}

/// The request says which it is.
#[derive(Serialize)]
#[serde(untagged)]
enum Answer {
    Nothing,
    Transformed(Product),
    Opened(Result<Description, String>),
    Ran(DeviceResult),
}

/// Makes this process a worker. It returns only if that fails.
pub fn serve() -> std::io::Result<()> {
    let mut device = None;
    worker::serve(|request, folder| {
        Ok(match request {
            Request::Nothing => Answer::Nothing,
            Request::Transform(subject, words) => Answer::Transformed(subject.transform(&words, folder)?),
            Request::OpenDevice(selector) => {
                let opened = Device::open(&selector).map_err(|error| error.to_string());
                Answer::Opened(opened.map(|opened| device.insert(opened).description().clone()))
            }
            Request::Run(case, words) => Answer::Ran(run(device.as_mut(), &case, &words).map_err(Fault::Unavailable)?),
        })
    })
}

fn run(device: Option<&mut Device>, text: &str, words: &[Vec<u32>]) -> Result<DeviceResult, String> {
    let case = Case::parse_literally(text).map_err(|error| error.to_string())?;
    let reference = compile(&case).map_err(|error| error.to_string())?;
    let words: Vec<_> = words.iter().map(Vec::as_slice).collect();
    Ok(device.ok_or("no device is open")?.check(&case, &reference, &words))
}

/// The modules that say what a device may do. Output is a pure function of the case, so they need not be sent.
fn compile(case: &Case) -> Result<Vec<Module>, shadewright_recompiler::Error> {
    let prepare = |program| Shader::with_options(program, &case.profile, case.optimisation, &mut ());
    let shaders = case.source.programs().iter().cloned().map(prepare).collect::<Result<Vec<_>, _>>()?;
    let shaders: Vec<_> = shaders.iter().collect();
    emit_pipeline(&shaders, &case.runtime, &mut Bindings::default(), &mut Emitter::default(), &mut ())
}

/// The subject and the devices that are under test, all known to be there.
#[derive(Clone, Debug)]
pub struct Lineup {
    isolation: Isolation,
    subject: Option<Subject>,
    /// Each with the selector that the user gave.
    devices: Vec<(String, Description)>,
}

impl Lineup {
    /// Looks for the subject's program, and opens each device once.
    pub fn new(isolation: Isolation, subject: Option<Subject>, selectors: &[String]) -> Result<Self, SetupError> {
        if let Some(Subject(Tool::Command(template))) = &subject {
            template.find_program()?;
        }
        if subject.is_some() {
            let started = Worker::new(isolation.clone()).ask_patiently::<()>(&Request::Nothing);
            started.map_err(|fault| SetupError::Worker(fault.to_string()))?;
        }
        let describe = |selector: &String| match open(&mut Worker::new(isolation.clone()), selector) {
            Ok(opened) => Ok((selector.clone(), opened.map_err(SetupError::Device)?)),
            Err(fault) => Err(SetupError::Device(format!("the device `{selector}` cannot be opened: {fault}"))),
        };
        let devices = selectors.iter().map(describe).collect::<Result<_, _>>()?;
        Ok(Self { isolation, subject, devices })
    }

    pub fn subject(&self) -> Option<&Subject> {
        self.subject.as_ref()
    }

    pub fn timeout(&self) -> std::time::Duration {
        self.isolation.timeout
    }

    pub fn devices(&self) -> impl Iterator<Item = &Description> {
        self.devices.iter().map(|(_, description)| description)
    }

    pub(crate) fn remote_subject(&self) -> Option<RemoteSubject> {
        self.subject.clone().map(|subject| RemoteSubject { subject, worker: Worker::new(self.isolation.clone()) })
    }

    pub(crate) fn remote_devices(&self) -> Vec<RemoteDevice> {
        let remote = |(selector, description): &(String, Description)| RemoteDevice {
            selector: selector.clone(),
            name: description.name.clone(),
            worker: Worker::new(self.isolation.clone()),
        };
        self.devices.iter().map(remote).collect()
    }
}

fn open(worker: &mut Worker, selector: &str) -> Result<Result<Description, String>, Fault> {
    worker.ask_patiently(&Request::OpenDevice(selector.to_owned()))
}

pub(crate) struct RemoteSubject {
    subject: Subject,
    worker: Worker,
}

impl RemoteSubject {
    /// As `--subject` takes it, with the choices that the case makes.
    pub fn name_for(&self, case: &Case) -> String {
        self.subject.for_case(case).to_string()
    }

    pub fn swap_subject(&mut self, other: &mut Subject) {
        std::mem::swap(&mut self.subject, other);
    }

    pub fn transform(&mut self, case: &Case, words: &[u32]) -> Result<Product, Fault> {
        self.worker.ask(&Request::Transform(self.subject.for_case(case), words.to_vec()))
    }
}

pub(crate) struct RemoteDevice {
    pub selector: String,
    pub name: String,
    worker: Worker,
}

impl RemoteDevice {
    /// A driver that corrupts its heap may go wrong many cases later, so a case is only blamed for what it does alone.
    pub fn run(&mut self, case: &Case, words: Vec<Vec<u32>>) -> Result<DeviceResult, Fault> {
        let (request, has_history) = (Request::Run(case.to_string(), words), self.worker.is_running());
        let answer = self.ask(&request);
        let Some(first) = failure(&answer).filter(|_| has_history) else { return answer };
        match self.ask(&request)? {
            DeviceResult::Agrees(_) => {
                let detail = format!("a new worker passes the case, where one that had run others gave: {first}");
                Ok(DeviceResult::Inconclusive(Stop::new(Reason::NotRepeatable, detail)))
            }
            answer => Ok(answer),
        }
    }

    fn ask(&mut self, request: &Request) -> Result<DeviceResult, Fault> {
        if !self.worker.is_running() {
            self.reopen().inspect_err(|_| self.worker.stop())?;
        }
        let answer = self.worker.ask(request);
        if failure(&answer).is_some() {
            self.worker.stop();
        }
        answer
    }

    /// The driver has seen nothing of the case yet, so the case is not blamed for a crash or a hang here.
    fn reopen(&mut self) -> Result<(), Fault> {
        match open(&mut self.worker, &self.selector) {
            Ok(opened) => opened.map(drop).map_err(Fault::Unavailable),
            Err(fault @ (Fault::Interrupted | Fault::Unavailable(_))) => Err(fault),
            Err(fault) => Err(Fault::Unavailable(format!("the device cannot be opened: {fault}"))),
        }
    }
}

/// What the driver did wrong, if anything.
fn failure(answer: &Result<DeviceResult, Fault>) -> Option<String> {
    match answer {
        Ok(DeviceResult::Mismatch(mismatch)) => Some(mismatch.to_string()),
        Ok(DeviceResult::Failed { call, result }) => Some(format!("{call} gives {result}")),
        Ok(_) | Err(Fault::Interrupted | Fault::Unavailable(_)) => None,
        Err(fault) => Some(fault.to_string()),
    }
}

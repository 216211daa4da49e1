//! What is asked of a worker that has a device, and how it answers.

use super::Lineup;
use crate::case::Case;
use crate::language::{self, Source};
use crate::subject::SetupError;
use crate::subject::device::{Description, Device, DeviceResult, Observation};
use crate::subject::worker::{Fault, Isolation, Worker, is_in_haste};
use serde::{Deserialize, Serialize};
use shadewright_recompiler::{Emitter, Module, Shader, emit_pipeline};
use shadewright_spirv::machine::{Outcome, Reason, Stop};

#[derive(Serialize, Deserialize)]
pub(in crate::subject) enum Request {
    Open(String),
    /// The text of a case, and the modules to run for it.
    Run(String, Vec<Vec<u32>>),
    /// The same, but the driver only makes the pipeline.
    Compile(String, Vec<Vec<u32>>),
    /// The text of a case.
    Observe(String),
}

/// The request says which it is.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Answer {
    Opened(Result<Description, String>),
    Ran(DeviceResult),
    Observed(Result<Box<Observation>, Box<DeviceResult>>),
}

/// `device` is the one that the worker has open.
pub(super) fn serve(device: &mut Option<Device>, request: Request) -> Result<Answer, Fault> {
    Ok(match request {
        Request::Open(selector) => {
            let opened = Device::open(&selector).map_err(|error| error.to_string());
            Answer::Opened(opened.map(|opened| device.insert(opened).description().clone()))
        }
        Request::Run(text, words) => {
            let (device, case, emitted) = prepare(device, &text).map_err(Fault::Unavailable)?;
            Answer::Ran(device.check(&case, &emitted, &words.iter().map(Vec::as_slice).collect::<Vec<_>>()))
        }
        Request::Compile(text, words) => {
            let (device, case, emitted) = prepare(device, &text).map_err(Fault::Unavailable)?;
            Answer::Ran(device.check_compilation(&case, &emitted, &words.iter().map(Vec::as_slice).collect::<Vec<_>>()))
        }
        Request::Observe(text) => {
            let (device, case, emitted) = prepare(device, &text).map_err(Fault::Unavailable)?;
            Answer::Observed(device.observe(&case, &emitted).map(Box::new))
        }
    })
}

fn prepare<'a>(device: &'a mut Option<Device>, text: &str) -> Result<(&'a mut Device, Case, Vec<Module>), String> {
    let case = Case::parse_literally(text).map_err(|error| error.to_string())?;
    let emitted = if case.source.is_ir() { compile(&case).map_err(|error| error.to_string())? } else { Vec::new() };
    Ok((device.as_mut().ok_or("no device is open")?, case, emitted))
}

/// The modules that say what a device may do. Output is a pure function of the case, so they need not be sent.
fn compile(case: &Case) -> Result<Vec<Module>, shadewright_recompiler::Error> {
    let prepare = |program| Shader::with_options(program, &case.profile, case.optimisation, &mut ());
    let shaders = case.source.programs().iter().cloned().map(prepare).collect::<Result<Vec<_>, _>>()?;
    let shaders: Vec<_> = shaders.iter().collect();
    let mut bindings = case.bindings;
    emit_pipeline(&shaders, &case.runtime, &mut bindings, &mut Emitter::default(), &mut ())
}

/// Opens each device once.
pub(super) fn describe(isolation: &Isolation, selectors: &[String]) -> Result<Vec<(String, Description)>, SetupError> {
    let describe = |selector: &String| match open(&mut Worker::new(isolation.clone()), selector) {
        Ok(opened) => Ok((selector.clone(), opened.map_err(SetupError::Device)?)),
        Err(fault) => Err(SetupError::Device(format!("the device `{selector}` cannot be opened: {fault}"))),
    };
    selectors.iter().map(describe).collect()
}

fn open(worker: &mut Worker, selector: &str) -> Result<Result<Description, String>, Fault> {
    worker.ask_patiently(&super::Request::Device(Request::Open(selector.to_owned())))
}

/// Why there is nothing to see of a case on a device.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unobserved {
    /// The driver only compiled it, since its behaviour is undefined or cannot be predicted.
    #[error("{0}")]
    NotRun(Stop),
    /// The driver never saw it.
    #[error("{0}")]
    CannotRun(String),
    /// The driver crashed, hung or gave an error.
    #[error("{0}")]
    Failed(String),
}

impl Lineup {
    /// Runs a case on the first device, and gives the buffers and images that it wrote. The outcome has a stage for each
    /// whose outputs can be seen: the fragment stage, or else a last vertex or evaluation stage in SPIR-V. The case's
    /// modules must be valid.
    pub fn observe(&self, case: &Case) -> Result<Outcome, Unobserved> {
        let no_device = || Unobserved::CannotRun("no device is named".to_owned());
        let mut device = self.remote_devices().into_iter().next().ok_or_else(no_device)?;
        let text = match case.source {
            Source::Spirv(_) => case.to_string(),
            _ => {
                language::translate(case).map_err(|verdict| Unobserved::CannotRun(verdict.into_message()))?.to_string()
            }
        };
        let request = super::Request::Device(Request::Observe(text));
        let answer: Result<Result<Observation, _>, _> = device.reopen().and_then(|()| device.worker.ask(&request));
        match answer {
            Ok(Ok(observation)) => observation.into_outcome().map_err(Unobserved::NotRun),
            Ok(Err(DeviceResult::Inconclusive(stop))) => Err(Unobserved::NotRun(stop)),
            Ok(Err(DeviceResult::CannotRun { detail, .. })) | Err(Fault::Unavailable(detail)) => {
                Err(Unobserved::CannotRun(detail))
            }
            Ok(Err(failed)) => Err(Unobserved::Failed(failure(&Ok(failed)).unwrap_or_default())),
            Err(fault) => Err(Unobserved::Failed(fault.to_string())),
        }
    }

    pub(crate) fn remote_devices(&self) -> Vec<RemoteDevice> {
        let remote = |(selector, description): &(String, Description)| RemoteDevice {
            selector: selector.clone(),
            name: description.name.clone(),
            only_compiles: self.compile_only,
            worker: Worker::new(self.isolation.clone()),
        };
        self.devices.iter().map(remote).collect()
    }
}

pub(crate) struct RemoteDevice {
    selector: String,
    pub name: String,
    pub only_compiles: bool,
    worker: Worker,
}

impl RemoteDevice {
    /// The arguments that name it.
    pub fn options(&self) -> Vec<String> {
        let mut options = vec!["--device".to_owned(), self.selector.clone()];
        options.extend(self.only_compiles.then(|| Lineup::COMPILE_ONLY_OPTION.to_owned()));
        options
    }

    /// A driver that corrupts its heap may go wrong many cases later, so a case is only blamed for what it does alone.
    pub fn run(&mut self, case: &Case, words: Vec<Vec<u32>>) -> Result<DeviceResult, Fault> {
        let request = if self.only_compiles { Request::Compile } else { Request::Run };
        let request = super::Request::Device(request(case.to_string(), words));
        let has_history = self.worker.is_running() && !is_in_haste();
        let answer = self.ask(&request);
        let Some(first) = failure(&answer).filter(|_| has_history) else { return answer };
        match self.ask(&request)? {
            DeviceResult::Agrees(_) | DeviceResult::Compiled => {
                let detail = format!("a new worker passes the case, where one that had run others gave: {first}");
                Ok(DeviceResult::Inconclusive(Stop::new(Reason::NotRepeatable, detail)))
            }
            answer => Ok(answer),
        }
    }

    pub fn restart(&mut self) {
        self.worker.stop();
    }

    fn ask(&mut self, request: &super::Request) -> Result<DeviceResult, Fault> {
        if !self.worker.is_running() {
            self.reopen().inspect_err(|_| self.worker.stop())?;
        }
        let answer = self.worker.ask(request);
        if failure(&answer).is_some() && !(is_in_haste() && matches!(answer, Ok(DeviceResult::Mismatch(_)))) {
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

//! What is asked of workers, and how they answer.

mod device;

pub(crate) use device::RemoteDevice;
pub use device::Unobserved;

use super::{Product, SetupError, Subject, Tool};
use crate::case::Case;
use crate::subject::device::Description;
use crate::subject::worker::{self, Fault, Isolation, Worker};
use serde::{Deserialize, Serialize};
use shadewright_spirv::machine::Inputs;

#[derive(Serialize, Deserialize)]
enum Request {
    Nothing,
    /// Of the inputs, only the entry points and the constants.
    Transform(Subject, Vec<u32>, Box<Inputs>),
    Device(device::Request),
}

/// The request says which it is.
#[derive(Serialize)]
#[serde(untagged)]
enum Answer {
    Nothing,
    Transformed(Product),
    Device(device::Answer),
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
            Request::Device(request) => Answer::Device(device::serve(&mut open_device, request)?),
        })
    })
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
        let devices = device::describe(&isolation, selectors)?;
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
        let Inputs { entry_points, constants, .. } = &case.inputs;
        let chosen = Inputs { entry_points: entry_points.clone(), constants: constants.clone(), ..Inputs::default() };
        self.worker.ask(&Request::Transform(self.subject.for_case(case), words.to_vec(), Box::new(chosen)))
    }
}

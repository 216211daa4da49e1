//! The supervisor's side.

use super::{ANSWER_MARK, Fault, Isolation, Transcript, WORKER_COMMAND, haste, is_interrupted, os, stack};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

/// How often a slow request's memory is measured.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// For starting a worker or a driver, which says nothing about any case.
const START_TIMEOUT: Duration = Duration::from_secs(60);
/// For a worker to clear up after itself.
const STOP_TIMEOUT: Duration = Duration::from_secs(5);
/// A worker is replaced after this many, so that no case is blamed for what others leaked.
const MAX_REQUESTS: u32 = 500;
/// A cache would fill the disk, and hide the compiler that is under test.
const NO_SHADER_CACHE: (&str, &str) = ("MESA_SHADER_CACHE_DISABLE", "true");

/// A process that is started when it is needed, and stopped when this is dropped.
pub(crate) struct Worker {
    isolation: Isolation,
    process: Option<Process>,
}

impl Worker {
    pub fn new(isolation: Isolation) -> Self {
        Self { isolation, process: None }
    }

    pub fn is_running(&self) -> bool {
        self.process.is_some()
    }

    pub fn stop(&mut self) {
        self.process = None;
    }

    pub fn ask<Answer: DeserializeOwned>(&mut self, request: &impl Serialize) -> Result<Answer, Fault> {
        let start = Instant::now();
        let answer = self.ask_within(haste::patience(self.isolation.timeout), request)?;
        haste::note_answer(start.elapsed());
        Ok(answer)
    }

    /// For a request that only sets things up.
    pub fn ask_patiently<Answer: DeserializeOwned>(&mut self, request: &impl Serialize) -> Result<Answer, Fault> {
        self.ask_within(self.isolation.timeout.max(START_TIMEOUT), request)
    }

    pub fn ask_within<A: DeserializeOwned>(&mut self, timeout: Duration, request: &impl Serialize) -> Result<A, Fault> {
        let mut process = self.process.take().map_or_else(|| Process::start(&self.isolation), Ok)?;
        process.send(request)?;
        let answer = process.receive(timeout, self.isolation.memory_bytes)?;
        self.process = (process.requests < MAX_REQUESTS).then_some(process);
        Ok(answer)
    }
}

struct Process {
    child: Child,
    answers: Receiver<String>,
    /// Taken when the process is stopped.
    errors: Option<Transcript>,
    folder: Option<PathBuf>,
    requests: u32,
}

fn unavailable(error: impl ToString) -> Fault {
    Fault::Unavailable(error.to_string())
}

impl Process {
    fn start(isolation: &Isolation) -> Result<Self, Fault> {
        let mut command = Command::new(&isolation.program);
        command.arg(WORKER_COMMAND).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if std::env::var_os(NO_SHADER_CACHE.0).is_none() {
            command.envs([NO_SHADER_CACHE]);
        }
        os::give_own_group(&mut command);
        let mut child = command.spawn().map_err(unavailable)?;
        let (sender, answers) = mpsc::channel();
        let lines = BufReader::new(child.stdout.take().expect("it is piped")).split(b'\n').map_while(Result::ok);
        let answer_in = |line: Vec<u8>| Some(String::from_utf8_lossy(&line).split_once(ANSWER_MARK)?.1.to_owned());
        std::thread::spawn(move || lines.filter_map(answer_in).try_for_each(|answer| sender.send(answer)));
        let errors = child.stderr.take().map(Transcript::record);
        let mut process = Self { child, answers, errors, folder: None, requests: 0 };
        process.folder = Some(process.receive(START_TIMEOUT, u64::MAX).map_err(|fault| match fault {
            Fault::Interrupted | Fault::Unavailable(_) => fault,
            _ => unavailable(format_args!("a worker does not start: {fault}")),
        })?);
        Ok(process)
    }

    fn send(&mut self, request: &impl Serialize) -> Result<(), Fault> {
        let mut line = serde_json::to_vec(request).map_err(unavailable)?;
        line.push(b'\n');
        self.requests += 1;
        let sent = self.child.stdin.as_mut().is_some_and(|input| input.write_all(&line).is_ok());
        if sent { Ok(()) } else { Err(self.cause_of_death()) }
    }

    fn receive<Answer: DeserializeOwned>(&mut self, timeout: Duration, memory_bytes: u64) -> Result<Answer, Fault> {
        // Polls are counted, since the clock runs on while this process is suspended, as by Ctrl-Z.
        let (interval, mut waited) = (POLL_INTERVAL.min(timeout), Duration::ZERO);
        loop {
            waited += interval;
            match self.answers.recv_timeout(interval) {
                Ok(line) => return serde_json::from_str(&line).map_err(unavailable)?,
                Err(RecvTimeoutError::Disconnected) => return Err(self.cause_of_death()),
                Err(RecvTimeoutError::Timeout) if is_interrupted() => return Err(Fault::Interrupted),
                Err(RecvTimeoutError::Timeout) if os::resident_bytes(self.child.id()) > memory_bytes => {
                    return Err(Fault::OutOfMemory(format!("more than {} MiB in use", memory_bytes >> 20)));
                }
                Err(RecvTimeoutError::Timeout) if waited >= timeout => return Err(self.hang(timeout)),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }

    fn hang(&mut self, limit: Duration) -> Fault {
        if !haste::is_in_haste() && !os::has_children(self.child.id()) {
            os::ask_for_stack(self.child.id());
            let _ = self.answers.recv_timeout(STOP_TIMEOUT);
        }
        let backtrace = self.stop().map(|(_, errors)| stack::frames(&errors)).unwrap_or_default();
        Fault::Hang { limit, backtrace }
    }

    fn cause_of_death(&mut self) -> Fault {
        let death = self.stop().map(|(status, errors)| Fault::of_death(status, &errors));
        death.unwrap_or_else(|| unavailable("it is gone"))
    }

    /// Lets the worker clear up, and does what it can of that for one that is dead or stuck.
    fn stop(&mut self) -> Option<(ExitStatus, String)> {
        let errors = self.errors.take()?;
        self.child.stdin = None;
        while self.answers.recv_timeout(STOP_TIMEOUT).is_ok() {}
        // Before `wait`, after which the id may be another process's.
        os::kill_group(self.child.id());
        let _ = self.child.kill();
        let status = self.child.wait();
        if let Some(folder) = &self.folder {
            let _ = std::fs::remove_dir_all(folder);
        }
        Some((status.ok()?, errors.finish()))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop();
    }
}

//! LibAFL starts the server and agrees on the protocol with it. The runs are asked for here, so that they end and are
//! judged as those of any command are.

use super::{Invocation, Run, marks};
use crate::subject::worker::{Transcript, children, kill_children};
use crate::subject::{Edges, Instrumentation};
use libafl::Error;
use libafl::executors::StdChildArgs;
use libafl::executors::forkserver::{ForkserverExecutor, SHM_ENV_VAR};
use libafl::observers::{StdErrObserver, StdOutObserver};
use libafl_bolts::fs::InputFile;
use libafl_bolts::shmem::{ShMem, ShMemProvider, UnixShMem, UnixShMemProvider};
use libafl_bolts::tuples::Handled;
use libafl_bolts::{InputLocation, StdTargetArgs};
use rustix::fs::{OFlags, fcntl_setfl};
use std::cell::RefCell;
use std::fs::File;
use std::io::{self, PipeReader, Read};
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

/// How often the pipe of a run's output is emptied.
const READ_INTERVAL: Duration = Duration::from_millis(2);

type Observers = (StdOutObserver, (StdErrObserver, ()));

thread_local! {
    static SERVER: RefCell<Option<Server>> = const { RefCell::new(None) };
}

/// It starts the server of a program that has one, and asks for no run.
pub fn instrumentation(invocation: &Invocation<'_>) -> Instrumentation {
    let Some(program) = which::which(&invocation.line[0]).ok().filter(|program| marks::has_runtime(program)) else {
        return Instrumentation::Absent;
    };
    stop();
    let instrumentation = match (Server::start(invocation), &children()[..]) {
        (Ok(_server), &[process, ..]) => Instrumentation::Build(marks::build_of(&program, process)),
        (Ok(_), []) => Instrumentation::Unusable("its process cannot be found in /proc".to_owned()),
        (Err(error), _) if error.to_string().contains("Could not read from st pipe") => {
            Instrumentation::Unusable("the program ends without answering".to_owned())
        }
        (Err(error), _) => Instrumentation::Unusable(error.to_string()),
    };
    kill_children();
    instrumentation
}

/// The error is the server's, and says nothing of the program.
pub fn run(invocation: &Invocation<'_>) -> Result<Run, String> {
    let running = SERVER.take().filter(|server| server.line == invocation.line);
    let outcome = running.map_or_else(|| Server::start(invocation), Ok).and_then(|mut server| {
        let run = server.run(invocation)?;
        Ok((server, run))
    });
    match outcome {
        Ok((server, run)) if children().len() == 1 => {
            SERVER.set(Some(server));
            Ok(run)
        }
        // What the run has left behind goes, and the server with it.
        outcome => {
            let run = outcome.map(|(_, run)| run).map_err(|error| error.to_string());
            kill_children();
            run
        }
    }
}

/// It must come before anything else kills the worker's children, or a dead server's id would get a signal later.
pub fn stop() {
    SERVER.take();
}

struct Server {
    line: Vec<String>,
    executor: ForkserverExecutor<(), Observers, (), UnixShMem>,
    /// A byte for each edge, which the program counts up.
    map: UnixShMem,
    standard_input: InputFile,
    output: PipeReader,
}

impl Server {
    fn start(invocation: &Invocation<'_>) -> Result<Self, Error> {
        let (output, writer) = io::pipe()?;
        fcntl_setfl(&output, OFlags::NONBLOCK).map_err(io::Error::from)?;
        let writer = File::from(OwnedFd::from(writer));
        let stdout = StdOutObserver::new_file("stdout".into(), writer.try_clone()?);
        let stderr = StdErrObserver::new_file("stderr".into(), writer);
        // It outlives the folder, which is made anew for each run.
        let standard_input = InputFile::create(invocation.folder.with_extension("input"))?;
        let builder = ForkserverExecutor::builder()
            .program(&invocation.line[0])
            .args(&invocation.line[1..])
            .env("TMPDIR", invocation.folder)
            .input(match invocation.input {
                Some(_) => InputLocation::StdIn { input_file: Some(standard_input.clone()) },
                None => InputLocation::File { out_file: standard_input.clone() },
            })
            .stdout_observer(stdout.handle())
            .stderr_observer(stderr.handle())
            .coverage_map_size(Edges::MAP_SIZE)
            .kill_signal(libc::SIGKILL.try_into().expect("it is a signal"));

        let map = new_map()?;
        // SAFETY: LibAFL wants the map's id in this process's own environment. The worker's other threads only wait
        // and read its input, so none looks at the environment meanwhile.
        unsafe { map.write_to_env(SHM_ENV_VAR) }?;
        let executor = builder.build((stdout, (stderr, ())));
        // SAFETY: as above. An ordinary command must not inherit it.
        unsafe { std::env::remove_var(SHM_ENV_VAR) };
        Ok(Self { line: invocation.line.clone(), executor: executor?, map, standard_input, output })
    }

    fn run(&mut self, invocation: &Invocation<'_>) -> Result<Run, Error> {
        if let Some(input) = &invocation.input {
            self.standard_input.write_buf(input)?;
        }
        let size = self.executor.coverage_map_size().unwrap_or(Edges::MAP_SIZE);
        self.map[..size].fill(0);

        let server = self.executor.forkserver_mut();
        server.write_ctl(0)?;
        let _child = server.read_st()?;
        let mut output = Vec::new();
        let status = loop {
            let status = server.read_st_timed(&READ_INTERVAL.into())?;
            read_waiting(&self.output, &mut output);
            if let Some(status) = status {
                break ExitStatus::from_raw(status);
            }
        };
        // The runtime sets the first byte itself.
        let edges = (1..size).filter(|&edge| self.map[edge] != 0).map(|edge| edge as u32).collect();
        Ok(Run { status, output: String::from_utf8_lossy(&output).into_owned(), edges })
    }
}

fn new_map() -> Result<UnixShMem, Error> {
    let map = UnixShMemProvider::new()?.new_shmem(Edges::MAP_SIZE)?;
    // A worker ends by a signal, and its map would stay until the machine restarts. Once it is marked for removal it
    // goes with its last user, and Linux still lets the program attach it.
    // SAFETY: the id is this map's, and the command takes no buffer.
    unsafe { libc::shmctl(map.id().into(), libc::IPC_RMID, std::ptr::null_mut()) };
    Ok(map)
}

/// Adds what the pipe holds, and keeps as much of the end as a [`Transcript`] does.
fn read_waiting(pipe: &PipeReader, kept: &mut Vec<u8>) {
    // No pipe holds more, and a program may write as fast as this reads.
    const MOST_BYTES: u64 = 1 << 20;
    // The error only says that the pipe is empty.
    let _ = pipe.take(MOST_BYTES).read_to_end(kept);
    kept.drain(..kept.len().saturating_sub(Transcript::BYTES));
}

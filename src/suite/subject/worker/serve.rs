//! The worker's side.

use super::{ANSWER_MARK, Fault, os};
use crate::panic;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::io::{self, Write};
use std::path::Path;
use std::sync::mpsc;

const REMOVAL_ATTEMPTS: u32 = 100;

/// Answers requests until standard input closes, and then ends the process. `answer` gets a folder for its files.
pub(crate) fn serve<Request: DeserializeOwned, Answer: Serialize>(
    mut answer: impl FnMut(Request, &Path) -> Result<Answer, Fault>,
) -> io::Result<()> {
    os::become_worker()?;
    let folder = tempfile::Builder::new().prefix("shadewright-").tempdir().inspect_err(|error| {
        send(Err::<(), _>(Fault::Unavailable(format!("cannot make a temporary folder: {error}"))));
    })?;
    let (path, (sender, requests)) = (folder.path().to_owned(), mpsc::channel());
    // A thread of its own sees the input close even while a request hangs.
    std::thread::spawn(move || {
        let _ = io::stdin().lines().map_while(Result::ok).try_for_each(|line| sender.send(line));
        clear_up(&folder.keep());
        // Unlike `exit`, this runs none of a driver's handlers, which might hang too.
        os::kill_group(std::process::id());
        std::process::exit(0);
    });
    send(Ok(&path));
    for line in requests {
        send(match serde_json::from_str(&line) {
            Ok(request) => panic::catch(|| answer(request, &path)).unwrap_or_else(|panic| Err(Fault::Panic(panic))),
            Err(error) => Err(Fault::Unavailable(error.to_string())),
        });
    }
    Ok(())
}

/// The request in hand goes on meanwhile, and may write a file or start a program for as long as the folder is there.
fn clear_up(folder: &Path) {
    for _ in 0..REMOVAL_ATTEMPTS {
        os::kill_children();
        if std::fs::remove_dir_all(folder).is_ok() {
            break;
        }
    }
    os::kill_children();
}

fn send(answer: Result<impl Serialize, Fault>) {
    let line = serde_json::to_string(&answer).unwrap_or_default();
    // If nothing reads this any more, the input has closed too.
    let _ = writeln!(io::stdout(), "{ANSWER_MARK}{line}");
}

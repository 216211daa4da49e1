//! Process groups and trees. Linux has all that is needed; other Unix systems have the groups alone.

#[cfg(not(unix))]
pub(crate) use elsewhere::*;
#[cfg(unix)]
pub(crate) use unix::*;

#[cfg(unix)]
mod unix {
    pub use crate::subject::worker::last_words::with_symbol;

    use crate::subject::worker::last_words;
    use rustix::process::{self, Pid, Resource, Rlimit, Signal, WaitOptions};
    use std::os::unix::process::{CommandExt, ExitStatusExt};
    use std::process::{Command, ExitStatus};

    /// Keeps the terminal's Ctrl-C from it, and lets one signal reach all that it starts.
    pub fn give_own_group(command: &mut Command) {
        command.process_group(0);
    }

    pub fn kill_group(leader: u32) {
        if let Some(leader) = Pid::from_raw(leader as i32) {
            // The group may be empty by now.
            let _ = process::kill_process_group(leader, Signal::KILL);
        }
    }

    /// It ends a worker, which first prints its stack.
    pub fn ask_for_stack(worker: u32) {
        send(worker, Signal::from_named_raw(last_words::ASKS_FOR_STACK));
    }

    pub fn interrupt(process: u32) {
        send(process, Some(Signal::INT));
    }

    fn send(process: u32, signal: Option<Signal>) {
        if let Some((process, signal)) = Pid::from_raw(process as i32).zip(signal) {
            // It may have ended by now.
            let _ = process::kill_process(process, signal);
        }
    }

    pub fn signal(status: ExitStatus) -> Option<i32> {
        status.signal()
    }

    /// Crashes leave no core files, and orphans become children of this process, even those that leave its group.
    pub fn become_worker() -> std::io::Result<()> {
        process::setrlimit(Resource::Core, Rlimit { current: Some(0), ..process::getrlimit(Resource::Core) })?;
        last_words::install();
        #[cfg(target_os = "linux")]
        process::set_child_subreaper(Some(process::getpid()))?;
        Ok(())
    }

    /// Kills and buries the children of this process, and then theirs, which it inherits.
    pub fn kill_children() {
        while let Ok(ended) = process::wait(WaitOptions::NOHANG) {
            if ended.is_some() {
                continue;
            }
            let children = processes().into_iter().filter(|process| process.parent == std::process::id());
            let children = children.filter_map(|child| Pid::from_raw(child.id as i32));
            if children.filter(|&child| process::kill_process(child, Signal::KILL).is_ok()).count() == 0 {
                return;
            }
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
    }

    /// Those of this process. Most kernels list them, which is far quicker than a look at every process.
    #[cfg(target_os = "linux")]
    pub fn children() -> Vec<u32> {
        let threads = std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
        let lists = threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok());
        let lists: Vec<_> = lists.collect();
        if lists.is_empty() {
            let own = processes().into_iter().filter(|process| process.parent == std::process::id());
            return own.map(|process| process.id).collect();
        }
        lists.iter().flat_map(|list| list.split_whitespace()).filter_map(|id| id.parse().ok()).collect()
    }

    pub fn has_children(parent: u32) -> bool {
        processes().iter().any(|process| process.parent == parent)
    }

    /// That of a process and its descendants.
    pub fn resident_bytes(root: u32) -> u64 {
        let (mut rest, mut parents) = (processes(), vec![root]);
        let mut pages: u64 = rest.extract_if(.., |process| process.id == root).map(|process| process.pages).sum();
        while let Some(parent) = parents.pop() {
            for child in rest.extract_if(.., |process| process.parent == parent) {
                pages += child.pages;
                parents.push(child.id);
            }
        }
        pages * rustix::param::page_size() as u64
    }

    struct Process {
        id: u32,
        parent: u32,
        pages: u64,
    }

    fn processes() -> Vec<Process> {
        let read = |entry: std::fs::DirEntry| {
            let id = entry.file_name().to_str()?.parse().ok()?;
            let stat = std::fs::read(entry.path().join("stat")).ok()?;
            let stat = String::from_utf8_lossy(&stat);
            // The fields after the name, which may itself hold anything. See proc_pid_stat(5).
            let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
            Some(Process { id, parent: fields.nth(1)?.parse().ok()?, pages: fields.nth(19)?.parse().ok()? })
        };
        std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read).collect()
    }
}

#[cfg(not(unix))]
mod elsewhere {
    pub fn give_own_group(_: &mut std::process::Command) {}

    pub fn kill_group(_: u32) {}

    pub fn ask_for_stack(_: u32) {}

    pub fn interrupt(_: u32) {}

    pub fn with_symbol(frame: &str) -> String {
        frame.to_owned()
    }

    pub fn signal(_: std::process::ExitStatus) -> Option<i32> {
        None
    }

    pub fn become_worker() -> std::io::Result<()> {
        Ok(())
    }

    pub fn kill_children() {}

    pub fn has_children(_: u32) -> bool {
        false
    }

    pub fn resident_bytes(_: u32) -> u64 {
        0
    }
}

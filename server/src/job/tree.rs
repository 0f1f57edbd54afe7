//! Processes, as `/proc` shows them.

use std::collections::{HashMap, HashSet};
use std::fs;

/// The unit of the times in `/proc`, which is the same on every Linux.
const MILLIS_PER_TICK: u64 = 10;

pub struct Process {
    pub pid: i32,
    parent: i32,
    pub group: i32,
    /// With that of the children that it has waited for.
    pub cpu_millis: u64,
    pub kilobytes: u64,
    pub virtual_kilobytes: u64,
}

impl Process {
    fn read(pid: i32) -> Option<Self> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        // The name, which a process chooses, ends at the last bracket.
        let after_name = str::from_utf8(&stat[stat.iter().rposition(|byte| *byte == b')')? + 1..]).ok()?;
        let fields: Vec<_> = after_name.split_ascii_whitespace().take(22).collect();
        let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
        let page_bytes = nix::unistd::sysconf(nix::unistd::SysconfVar::PAGE_SIZE).ok()?? as u64;
        Some(Self {
            pid,
            parent: field(4)? as i32,
            group: field(5)? as i32,
            cpu_millis: (14..=17).filter_map(field).sum::<u64>() * MILLIS_PER_TICK,
            virtual_kilobytes: field(23)? / 1024,
            kilobytes: field(24)? * page_bytes / 1024,
        })
    }

    pub fn signal(&self, signal: i32) {
        send_signal(self.pid, signal);
    }

    /// Whether it was started with one of these `NAME=value` entries.
    fn has_any(&self, entries: &[String]) -> bool {
        let environment = fs::read(format!("/proc/{}/environ", self.pid)).unwrap_or_default();
        environment.split(|byte| *byte == 0).any(|found| entries.iter().any(|entry| entry.as_bytes() == found))
    }
}

/// Also takes the real-time signals, which have no name.
pub fn send_signal(pid: i32, signal: i32) {
    // SAFETY: a plain system call.
    unsafe { libc::kill(pid, signal) };
}

pub fn numbers_in(folder: &str) -> impl Iterator<Item = i32> + use<> {
    fs::read_dir(folder).into_iter().flatten().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}

pub fn all() -> Vec<Process> {
    numbers_in("/proc").filter_map(Process::read).collect()
}

/// `roots` and all below them, parents first.
fn grow(mut roots: Vec<Process>, mut children: impl FnMut(i32) -> Vec<Process>) -> Vec<Process> {
    let mut next = 0;
    while let Some(process) = roots.get(next) {
        roots.extend(children(process.pid));
        next += 1;
    }
    roots
}

fn children_among(processes: Vec<Process>) -> impl FnMut(i32) -> Vec<Process> {
    let mut by_parent = HashMap::<_, Vec<_>>::new();
    processes.into_iter().for_each(|process| by_parent.entry(process.parent).or_default().push(process));
    move |parent| by_parent.remove(&parent).unwrap_or_default()
}

fn listed_children(parent: i32) -> Vec<Process> {
    let lists = numbers_in(&format!("/proc/{parent}/task"))
        .filter_map(|thread| fs::read_to_string(format!("/proc/{parent}/task/{thread}/children")).ok());
    lists.collect::<String>().split_ascii_whitespace().filter_map(|pid| Process::read(pid.parse().ok()?)).collect()
}

/// All below this process, but for these children and what is below them.
pub fn descendants_except(spared: &HashSet<i32>) -> Vec<Process> {
    // Only some kernels list a process's children. On the others every process must be read.
    let mut children: Box<dyn FnMut(i32) -> Vec<Process>> = match fs::exists("/proc/thread-self/children") {
        Ok(true) => Box::new(listed_children),
        _ => Box::new(children_among(all())),
    };
    let mut roots = children(std::process::id() as i32);
    roots.retain(|process| !spared.contains(&process.pid));
    grow(roots, children)
}

pub fn descendants() -> Vec<Process> {
    descendants_except(&HashSet::new())
}

/// Kills the processes that have one of these `NAME=value` entries, and all below them, even as they fork.
pub fn kill_marked(among: impl Fn() -> Vec<Process>, entries: &[String]) {
    let mut stopped = HashSet::new();
    for _ in 0..100 {
        let (marked, others) = among().into_iter().partition(|process| process.has_any(entries));
        let mut found = grow(marked, children_among(others));
        found.retain(|process| stopped.insert(process.pid));
        if found.is_empty() {
            break;
        }
        // A stopped parent keeps its children, by which those without the mark are found.
        found.iter().for_each(|process| process.signal(libc::SIGSTOP));
    }
    stopped.into_iter().for_each(|pid| send_signal(pid, libc::SIGKILL));
}

/// Collects each child that has ended, with its exit code or 256 plus its signal. Says whether any is left.
pub fn reap(mut ended: impl FnMut(i32, i64)) -> bool {
    loop {
        let mut status = 0;
        // SAFETY: `status` outlives the call.
        match unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG | libc::__WALL) } {
            0 => return true,
            ..0 => return false,
            pid if libc::WIFEXITED(status) => ended(pid, libc::WEXITSTATUS(status).into()),
            pid if libc::WIFSIGNALED(status) => ended(pid, 256 + i64::from(libc::WTERMSIG(status))),
            // A child that asked to be traced has stopped, and no debugger is here to wake it.
            pid => send_signal(pid, libc::SIGKILL),
        }
    }
}

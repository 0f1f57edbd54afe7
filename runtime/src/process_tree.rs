//! Processes and their descendants, as `/proc` shows them.

use std::collections::HashMap;
use std::fs;

use nix::unistd::Pid;

/// Follows the descendants of a process that adopts orphans, so that none can leave.
pub struct Descendants {
    root: Pid,
    /// Whether each process of the last look was one, so that the next reads only about new ones.
    known: HashMap<Pid, bool>,
}

impl Descendants {
    pub fn of(root: Pid) -> Self {
        Self { root, known: HashMap::new() }
    }

    pub fn list(&mut self) -> Vec<Pid> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).map(Pid::from_raw);
        let earlier = std::mem::take(&mut self.known);
        for pid in pids.filter(|&pid| pid != self.root) {
            let settled =
                |step| if step == self.root { Some(&true) } else { self.known.get(&step).or(earlier.get(&step)) };
            let is_one = lineage(pid).find_map(settled).copied();
            // A line that broke off because a parent had just ended is followed again next time.
            self.known.extend(is_one.or((status(pid, &["PPid:"]) <= 1).then_some(false)).map(|is_one| (pid, is_one)));
        }
        self.known.iter().filter(|(_, is_one)| **is_one).map(|(pid, _)| *pid).collect()
    }
}

/// The process, its parent and so on. Each parent is looked up only when it is asked for.
pub fn lineage(pid: Pid) -> impl Iterator<Item = Pid> {
    let mut last = pid;
    let parents = std::iter::from_fn(move || {
        last = Pid::from_raw(status(last, &["PPid:"]) as i32);
        (last.as_raw() > 0).then_some(last)
    });
    std::iter::once(pid).chain(parents)
}

/// Memory that no file backs.
pub fn resident_bytes(pid: Pid) -> u64 {
    status(pid, &["RssAnon:", "RssShmem:", "VmSwap:"]) << 10
}

/// The sum of some fields of the process's status, or 0 if it has gone.
fn status(pid: Pid, fields: &[&str]) -> u64 {
    let bytes = fs::read(format!("/proc/{pid}/status")).unwrap_or_default();
    let number = |line: &str| {
        let mut words = line.split_whitespace();
        words.next().filter(|name| fields.contains(name)).and(words.next()?.parse::<u64>().ok())
    };
    String::from_utf8_lossy(&bytes).lines().filter_map(number).sum()
}

//! Which processor a hook's process runs on.
//!
//! The kernel wakes a process on an idle processor, and waking that processor costs more than a quick call does. So a
//! hook that has been quick runs on the server's, for as long as the server only waits for it.

use std::fs::File;
use std::os::unix::fs::FileExt;

use nix::sched::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};
use nix::unistd::Pid;

/// The default leaves the process to the kernel.
#[derive(Default)]
pub struct Placement {
    /// The kernel's list of the keeper's children. It is read at each use, since a kept id could become another's.
    children: Option<File>,
    processor: Option<usize>,
}

impl Placement {
    /// For a hook that starts no process, so that its own is the keeper's youngest child.
    pub fn under(keeper: Pid) -> Self {
        Self { children: File::open(format!("/proc/{keeper}/task/{keeper}/children")).ok(), processor: None }
    }

    /// Binds the process to the caller's processor.
    pub fn draw_near(&mut self) {
        let Some(here) = sched_getcpu().ok().filter(|&here| self.processor != Some(here)) else { return };
        let mut only_here = CpuSet::new();
        if only_here.set(here).is_ok() && self.allow(&only_here).is_some() {
            self.processor = Some(here);
        }
    }

    /// Gives the process all of the caller's processors again.
    pub fn set_free(&mut self) {
        if self.processor.take().is_some()
            && let Ok(all) = sched_getaffinity(Pid::from_raw(0))
        {
            self.allow(&all);
        }
    }

    fn allow(&self, processors: &CpuSet) -> Option<()> {
        let mut line = [0; 64];
        let length = self.children.as_ref()?.read_at(&mut line, 0).ok()?;
        let youngest = str::from_utf8(&line[..length]).ok()?.split_whitespace().last()?.parse().ok()?;
        sched_setaffinity(Pid::from_raw(youngest), processors).ok()
    }
}

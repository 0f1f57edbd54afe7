//! Finds and ends the processes that belong to one test's temporary folder.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

/// The parent of a process that has not ended.
fn live_parent(pid: i32) -> Option<i32> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    (fields.next()? != "Z").then(|| fields.next()?.parse().ok())?
}

/// Every process whose environment names the folder, with its descendants.
pub(crate) fn under(folder: &Path) -> Vec<i32> {
    let mark = [folder.as_os_str().as_bytes(), b"/"].concat();
    let marked = |pid: i32| {
        fs::read(format!("/proc/{pid}/environ")).is_ok_and(|bytes| bytes.windows(mark.len()).any(|part| part == mark))
    };
    let pids = fs::read_dir("/proc").expect("/proc").filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    let (mut found, mut others): (Vec<_>, Vec<_>) =
        pids.filter_map(|pid| Some((pid, live_parent(pid)?))).partition(|&(pid, _)| marked(pid));
    let mut next = 0;
    while let Some(&(pid, _)) = found.get(next) {
        found.extend(others.extract_if(.., |&mut (_, parent)| parent == pid));
        next += 1;
    }
    found.into_iter().map(|(pid, _)| pid).collect()
}

pub(crate) fn end_all(folder: &Path) {
    crate::wait::poll(|| {
        let left = under(folder);
        left.iter().for_each(|&pid| _ = kill(Pid::from_raw(pid), Signal::SIGKILL));
        left.is_empty().then_some(())
    });
}

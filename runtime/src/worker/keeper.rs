//! The process that the pool starts stays outside the sandbox as the keeper of the one that runs the hook.
//!
//! It adopts every orphan. When the hook's process ends, they grow too large together, the pool says so or the server
//! dies, it kills them all, removes the worker's folder and exits with the hook's status.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::fd::RawFd;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, chown};
use std::time::{Duration, Instant};

use nix::sys::prctl;
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{SigHandler, SigSet, Signal, kill, killpg, signal};
use nix::sys::time::TimeSpec;
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{ForkResult, Pid, fork, getpid, getppid, pause, setsid};

use super::exit;
use crate::process_tree::{Descendants, resident_bytes};
use crate::protocol::{MAX_PROCESSES, OUT_OF_MEMORY, Setup, TOO_MANY_PROCESSES};
use crate::sandbox::Plan;

const WATCH_EVERY: Duration = Duration::from_millis(100);

/// Returns only in the process that is to run the hook. `protocol` is closed in the others.
pub fn split(setup: &Setup, plan: &Plan, protocol: [RawFd; 2]) -> Result<(), String> {
    let failed = |error: nix::Error| format!("cannot start the hook's process: {error}");
    let signals = Signal::SIGTERM | Signal::SIGCHLD;
    signals.thread_block().map_err(failed)?;
    make_folder(setup, plan).map_err(|error| format!("cannot make {}: {error}", setup.folder.display()))?;
    let hook = plan.enter_namespaces().and_then(|()| start(setup, plan, protocol));
    match hook.inspect_err(|_| drop(fs::remove_dir_all(&setup.folder))).map_err(failed)? {
        ForkResult::Child => {
            follow();
            setsid().and_then(|_| SigSet::empty().thread_set_mask()).map_err(failed)
        }
        ForkResult::Parent { child } => {
            close(protocol);
            let status = watch(child, signals, setup);
            // By its id as well, while that is still its own, since `hidepid` keeps it out of /proc.
            if waitpid(child, Some(WaitPidFlag::WNOHANG)) == Ok(WaitStatus::StillAlive) {
                let _ = kill(child, Signal::SIGKILL);
            }
            kill_all();
            let _ = fs::remove_dir_all(&setup.folder);
            exit(status)
        }
    }
}

/// Makes this process die with the keeper. A change of user undoes it.
pub fn follow() {
    let _ = prctl::set_pdeathsig(Signal::SIGKILL);
}

fn start(setup: &Setup, plan: &Plan, protocol: [RawFd; 2]) -> nix::Result<ForkResult> {
    prctl::set_pdeathsig(Signal::SIGTERM)?;
    if getppid().as_raw() != setup.server_pid {
        return Err(nix::Error::ESRCH);
    }
    prctl::set_child_subreaper(true)?;
    setrlimit(Resource::RLIMIT_CORE, 0, 0)?;
    // The first process of a namespace is deaf to its own signals, so the hook has to be the second.
    // SAFETY: there is one thread.
    if plan.hides_processes && unsafe { fork() }?.is_child() {
        follow();
        close(protocol);
        // SAFETY: no handler is set. Ignoring the signal makes the kernel reap orphans.
        let _ = unsafe { signal(Signal::SIGCHLD, SigHandler::SigIgn) };
        loop {
            pause();
        }
    }
    // SAFETY: there is one thread.
    unsafe { fork() }
}

fn close(protocol: [RawFd; 2]) {
    for descriptor in protocol.into_iter().chain([libc::STDERR_FILENO]) {
        // SAFETY: the callers exit without going back to the descriptors' owner.
        unsafe { libc::close(descriptor) };
    }
}

fn make_folder(setup: &Setup, plan: &Plan) -> io::Result<()> {
    let (uid, gid) = plan.account.as_ref().map(|account| (account.uid.as_raw(), account.gid.as_raw())).unzip();
    for (folder, mode) in [(&setup.folder, 0o711), (&setup.private_folder(), 0o700)] {
        fs::create_dir_all(folder)?;
        fs::set_permissions(folder, Permissions::from_mode(mode))?;
    }
    if let Some((path, config)) = setup.config_file().zip(setup.hook.config.as_ref()) {
        fs::File::options().write(true).create_new(true).mode(0o400).open(&path)?.write_all(&config.content)?;
        chown(path, uid, gid)?;
    }
    chown(setup.private_folder(), uid, gid)
}

/// Returns the status to exit with. The kernel caps each process alone, and not the memory that it shares.
fn watch(hook: Pid, signals: SigSet, setup: &Setup) -> i32 {
    let mut descendants = Descendants::of(getpid());
    let (mut due, mut was_over) = (Instant::now() + WATCH_EVERY, false);
    loop {
        let left = TimeSpec::from(due.saturating_duration_since(Instant::now()));
        // SAFETY: the set and the time are valid, and no details are asked for.
        if unsafe { libc::sigtimedwait(signals.as_ref(), std::ptr::null_mut(), left.as_ref()) } == libc::SIGTERM {
            return 128 + libc::SIGTERM;
        }
        if let Some(status) = reap(hook) {
            return status;
        }
        let began = Instant::now();
        if began < due {
            continue;
        }
        let processes = if setup.may_start_processes() { descendants.list() } else { vec![hook] };
        if processes.len() > MAX_PROCESSES {
            return TOO_MANY_PROCESSES;
        }
        // A process that is starting a program counts double for a moment, so once is not enough.
        let is_over = processes.into_iter().map(resident_bytes).sum::<u64>() > setup.hook.memory_bytes;
        if is_over && was_over {
            return OUT_OF_MEMORY;
        }
        // Where there are many processes to look through, it looks less often.
        let pause = if is_over { WATCH_EVERY / 5 } else { (began.elapsed() * 500).clamp(WATCH_EVERY, WATCH_EVERY * 5) };
        (due, was_over) = (Instant::now() + pause, is_over);
    }
}

/// Collects the children that have ended, and gives the hook's status if it is one of them.
fn reap(hook: Pid) -> Option<i32> {
    loop {
        match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
            Ok(WaitStatus::Exited(pid, status)) if pid == hook => return Some(status),
            Ok(WaitStatus::Signaled(pid, signal, _)) if pid == hook => return Some(128 + signal as i32),
            Ok(WaitStatus::StillAlive) => return None,
            // A status that has no name, as of a real-time signal, may have been the hook's.
            Err(_) => return kill(hook, None).is_err().then_some(1),
            Ok(_) => {}
        }
    }
}

/// Goes on until the keeper has no child, and so no descendant.
fn kill_all() {
    loop {
        for pid in Descendants::of(getpid()).list() {
            let _ = killpg(pid, Signal::SIGKILL);
            let _ = kill(pid, Signal::SIGKILL);
        }
        let give_up = Instant::now() + WATCH_EVERY;
        while Instant::now() < give_up {
            match waitpid(None, Some(WaitPidFlag::WNOHANG | WaitPidFlag::__WALL)) {
                Err(nix::Error::ECHILD) => return,
                Ok(WaitStatus::StillAlive) => std::thread::sleep(Duration::from_millis(1)),
                _ => {}
            }
        }
    }
}

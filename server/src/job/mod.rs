//! The program `grapnel-job`.
//!
//! The server starts it once, as the launcher: a small process with one thread, which is cheap to fork.
//! Each fork supervises one run or does one chore. All of them outlive the server.

mod chores;
pub(crate) mod folder;
pub(crate) mod protocol;
mod start;
mod supervisor;
pub(crate) mod tree;

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, IoSliceMut};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::process::ExitCode;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::sys::socket::{ControlMessageOwned, MsgFlags, recvmsg};
use nix::unistd::{self, ForkResult};
use protocol::{Event, Task};

/// Serves the server on standard input, and ends when both it and every fork have gone.
pub fn main() -> ExitCode {
    match launch() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            crate::logs::tell(format_args!("grapnel-job is started by `grapnel server`, and not by hand ({error})"));
            ExitCode::from(2)
        }
    }
}

fn launch() -> io::Result<()> {
    let stdin = io::stdin();
    nix::sys::socket::getsockopt(&stdin, nix::sys::socket::sockopt::SockType)?;
    _ = unistd::setsid();
    // Whatever descriptors the server itself inherited are not for jobs.
    let open: Vec<_> = tree::numbers_in("/proc/self/fd").collect();
    open.into_iter().filter(|descriptor| *descriptor > 2).for_each(|descriptor| _ = unistd::close(descriptor));
    nix::sys::prctl::set_child_subreaper(true)?;
    // What the server ignores, a job must not. SIGPIPE is put back just before the job's program starts.
    for signal in (1..=libc::SIGRTMAX()).filter(|signal| *signal != libc::SIGPIPE) {
        // SAFETY: zeros, and more than the kernel reads, are the default action, which runs no code in this process.
        // The C library's own call would refuse the two signals that its `posix_spawn` leaves ignored.
        unsafe { libc::syscall(libc::SYS_rt_sigaction, signal, [0_u64; 8].as_ptr(), 0_usize, size_of::<u64>()) };
    }
    let caught = SigSet::from_iter([Signal::SIGCHLD, Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP]);
    (caught | Signal::SIGXFSZ).thread_set_mask()?;
    let signals = SignalFd::with_flags(&caught, SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK)?;
    let mut server = Some(stdin.as_fd());
    let mut forks = HashSet::new();
    loop {
        let [asked, signalled] = wait([server, Some(signals.as_fd())], None);
        if asked {
            match receive_descriptors(stdin.as_fd()) {
                Ok(descriptors) if !descriptors.is_empty() => forks.extend(fork_for(descriptors, &signals)),
                _ => server = None,
            }
        }
        if signalled || server.is_none() {
            while let Ok(Some(_)) = signals.read_signal() {}
            let mut strays = false;
            let any_left = tree::reap(|pid, status| strays |= !forks.remove(&pid) || status != 0);
            if strays {
                // A supervisor was killed, and its job's processes have come to this one.
                tree::descendants_except(&forks).iter().for_each(|process| process.signal(libc::SIGKILL));
            }
            if !any_left && server.is_none() {
                return Ok(());
            }
        }
    }
}

/// A link to the server and, for a run, its record.
fn receive_descriptors(socket: BorrowedFd<'_>) -> io::Result<Vec<OwnedFd>> {
    let (mut byte, mut space) = ([0], nix::cmsg_space!([RawFd; 2]));
    let mut parts = [IoSliceMut::new(&mut byte)];
    let message = recvmsg::<()>(socket.as_raw_fd(), &mut parts, Some(&mut space), MsgFlags::MSG_CMSG_CLOEXEC)?;
    let Some(ControlMessageOwned::ScmRights(numbers)) = message.cmsgs()?.next() else { return Ok(Vec::new()) };
    // SAFETY: the kernel has just made these descriptors, and nothing else owns them.
    Ok(numbers.into_iter().map(|number| unsafe { OwnedFd::from_raw_fd(number) }).collect())
}

fn fork_for(descriptors: Vec<OwnedFd>, signals: &SignalFd) -> Option<i32> {
    let mut descriptors = descriptors.into_iter();
    let (link, record) = (UnixStream::from(descriptors.next()?), descriptors.next().map(File::from));
    let work = || {
        // With this closed, the server learns of the launcher's end even while forks live.
        unistd::dup2_stdin(File::open("/dev/null")?)?;
        match (protocol::receive(&link)?, record) {
            (Task::Supervise(job), Some(record)) => supervisor::supervise(&job, link, &record, signals),
            (Task::Chore(identity, chore), _) => protocol::send(&link, &Event::Done(chores::run(&identity, chore))),
            (Task::Supervise(_), None) => Ok(()),
        }
    };
    // If there is no fork, the link closes, and the server finds a run that has not begun.
    fork(|| i32::from(work().is_err())).ok()
}

/// Runs `work` in a child, which exits with its result.
fn fork(work: impl FnOnce() -> i32) -> io::Result<i32> {
    // SAFETY: this program has one thread, so the child may do all that its parent could.
    match unsafe { unistd::fork() }? {
        ForkResult::Parent { child } => Ok(child.as_raw()),
        ForkResult::Child => {
            let status = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or(1);
            // SAFETY: it ends the process, and runs none of the exit handlers that belong to the parent.
            unsafe { libc::_exit(status) }
        }
    }
}

/// Which of these can be read or have been closed.
fn wait<const N: usize>(sources: [Option<BorrowedFd<'_>>; N], longest: Option<Duration>) -> [bool; N] {
    let mut polled: Vec<_> = sources.iter().flatten().map(|source| PollFd::new(*source, PollFlags::POLLIN)).collect();
    let rounded_up = |longest| PollTimeout::try_from(longest + Duration::from_millis(1)).unwrap_or(PollTimeout::MAX);
    _ = poll(&mut polled, longest.map_or(PollTimeout::NONE, rounded_up));
    let mut ready = polled.iter().map(|source| source.any().unwrap_or(true));
    sources.map(|source| source.is_some() && ready.next() == Some(true))
}

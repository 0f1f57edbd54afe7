//! The server's end of `grapnel-job`. Its calls block, so they are made off the server's thread.

use std::fs::{self, File};
use std::io::{self, IoSlice};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use nix::sys::socket::{AddressFamily, ControlMessage, MsgFlags, SockFlag, SockType, sendmsg, socketpair};

use crate::home::{self, Home};

pub struct Launcher {
    program: PathBuf,
    records: PathBuf,
    /// Holds the machine's boot id as of the last launch.
    boot_file: PathBuf,
    process: Mutex<Option<(Child, OwnedFd)>>,
}

fn boot_id() -> String {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default()
}

impl Launcher {
    /// The process is started when it is first needed.
    pub fn new(program: PathBuf, home: &Home) -> Self {
        Self { program, records: home.records(), boot_file: home.private().join("boot"), process: Mutex::default() }
    }

    /// Whether the machine has been started again since the last launch.
    pub fn has_rebooted(&self) -> bool {
        fs::read_to_string(&self.boot_file).is_ok_and(|known| known != boot_id())
    }

    /// A link to a new process, which waits for its task. The lock on the record goes with it.
    pub fn fork(&self, record: Option<File>) -> io::Result<UnixStream> {
        let (ours, theirs) = UnixStream::pair()?;
        let descriptors: Vec<_> =
            [theirs.as_raw_fd()].into_iter().chain(record.as_ref().map(File::as_raw_fd)).collect();
        let send = |socket: &OwnedFd| {
            let rights = [ControlMessage::ScmRights(&descriptors)];
            sendmsg::<()>(socket.as_raw_fd(), &[IoSlice::new(&[0])], &rights, MsgFlags::MSG_NOSIGNAL, None)
        };
        let mut process = self.process.lock().unwrap_or_else(PoisonError::into_inner);
        match process.as_ref().map(|(_, socket)| send(socket)) {
            None | Some(Err(nix::Error::EPIPE | nix::Error::ECONNRESET)) => {
                process.take().into_iter().for_each(|(mut dead, _)| _ = dead.wait());
                send(&process.insert(self.start()?).1)?
            }
            Some(sent) => sent?,
        };
        ours.set_nonblocking(true)?;
        Ok(ours)
    }

    fn start(&self) -> io::Result<(Child, OwnedFd)> {
        home::replace(&self.boot_file, &boot_id())?;
        let (ours, theirs) = socketpair(AddressFamily::Unix, SockType::SeqPacket, None, SockFlag::SOCK_CLOEXEC)?;
        let mut command = Command::new(&self.program);
        let child =
            command.current_dir(&self.records).stdin(theirs).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let child =
            child.map_err(|error| io::Error::other(format!("cannot run {}: {error}", self.program.display())))?;
        Ok((child, ours))
    }

    /// Waits until every supervisor has gone.
    pub fn wait(&self) {
        if let Some((mut child, socket)) = self.process.lock().unwrap_or_else(PoisonError::into_inner).take() {
            drop(socket);
            _ = child.wait();
        }
    }
}

//! The [`Server`] behind a Unix socket. It connects at the first request, and a short exchange costs one write and
//! one read.

use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use grapnel_wire::frame::{self, HEADER_BYTES, MAX_REQUEST_BYTES};
use grapnel_wire::{Request, Response, SOCKET_SETTING};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::socket::{MsgFlags, send};

use crate::{Server, conf};

const FIRST_READ_BYTES: usize = 1024;

pub struct Client {
    conf_file: PathBuf,
    stream: Option<UnixStream>,
    outgoing: Vec<u8>,
    incoming: Inbox,
}

impl Client {
    /// For the server that wrote this `pbs.conf`.
    pub fn new(conf_file: impl Into<PathBuf>) -> Self {
        Self { conf_file: conf_file.into(), stream: None, outgoing: Vec::new(), incoming: Inbox::default() }
    }

    /// For the server that this process's `PBS_CONF_FILE` names.
    pub fn from_env() -> Self {
        Self::new(conf::path(std::env::var_os(conf::CONF_VARIABLE).as_deref()))
    }

    fn connect(&self) -> io::Result<UnixStream> {
        let socket = conf::setting(&self.conf_file, SOCKET_SETTING)?;
        let stream = UnixStream::connect(&socket)
            .map_err(|error| io::Error::new(error.kind(), format!("{socket}: {error}; is the server running?")))?;
        // In the place of a closed standard stream, the socket would get the command's output. A clone lies above them.
        if stream.as_raw_fd() <= nix::libc::STDERR_FILENO { stream.try_clone() } else { Ok(stream) }
    }
}

impl Server for Client {
    fn send(&mut self, request: Request) -> io::Result<()> {
        let start = self.outgoing.len();
        frame::encode(&request, &mut self.outgoing).map_err(io::Error::other)?;
        let length = self.outgoing.len() - start - HEADER_BYTES;
        if length > MAX_REQUEST_BYTES {
            self.outgoing.truncate(start);
            return Err(io::Error::other(frame::FrameError::TooLong(length, MAX_REQUEST_BYTES)));
        }
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        let stream = match &self.stream {
            Some(stream) => stream,
            None => self.stream.insert(self.connect()?),
        };
        let outgoing = std::mem::take(&mut self.outgoing);
        let mut unsent = &outgoing[..];
        while !unsent.is_empty() {
            match send(stream.as_raw_fd(), unsent, MsgFlags::MSG_DONTWAIT | MsgFlags::MSG_NOSIGNAL) {
                Ok(count) => unsent = &unsent[count..],
                Err(Errno::EINTR) => {}
                // The server may be waiting for its own responses to be read.
                Err(Errno::EAGAIN) if wait_for(stream, PollFlags::POLLIN | PollFlags::POLLOUT)? => {
                    if self.incoming.fill(stream).is_err() {
                        break;
                    }
                }
                Err(Errno::EAGAIN) => {}
                // A server that hangs up may have said why, which `receive` then finds.
                Err(Errno::EPIPE | Errno::ECONNRESET) => break,
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    fn receive(&mut self) -> io::Result<Response> {
        self.flush()?;
        let stream = self.stream.as_ref().ok_or(io::ErrorKind::NotConnected)?;
        loop {
            match self.incoming.take_frame().map_err(io::Error::other)? {
                Some(body) => return frame::decode(body).map_err(io::Error::other),
                // One who waits in a read is also woken, in vain, when the server takes the request.
                None => wait_for(stream, PollFlags::POLLIN).and_then(|_| self.incoming.fill(stream))?,
            }
        }
    }
}

/// Says whether the stream is then readable.
fn wait_for(stream: &UnixStream, events: PollFlags) -> io::Result<bool> {
    let mut watched = [PollFd::new(stream.as_fd(), events)];
    match poll(&mut watched, PollTimeout::NONE) {
        Ok(_) | Err(Errno::EINTR) => Ok(watched[0].revents().is_some_and(|ready| ready.contains(PollFlags::POLLIN))),
        Err(error) => Err(error.into()),
    }
}

/// `bytes[start..end]` has been read and not yet decoded.
#[derive(Default)]
struct Inbox {
    bytes: Vec<u8>,
    start: usize,
    end: usize,
}

impl Inbox {
    fn take_frame(&mut self) -> Result<Option<&[u8]>, frame::FrameError> {
        let Some((header, rest)) = self.bytes[self.start..self.end].split_first_chunk() else { return Ok(None) };
        let body = rest.get(..frame::body_length(*header, usize::MAX)?);
        self.start += body.map_or(0, |body| HEADER_BYTES + body.len());
        Ok(body)
    }

    fn fill(&mut self, mut stream: &UnixStream) -> io::Result<()> {
        let was_full = self.end == self.bytes.len();
        self.bytes.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        if was_full {
            self.bytes.resize(self.bytes.len().max(self.end * 3).max(FIRST_READ_BYTES), 0);
        }
        match stream.read(&mut self.bytes[self.end..]) {
            Ok(0) => return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the server closed the connection")),
            Ok(count) => self.end += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

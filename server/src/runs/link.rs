//! The server's end of a connection to one fork of `grapnel-job`.

use std::io;
use std::path::PathBuf;

use serde::Serialize;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;

use super::{Runs, blocking, record};
use crate::job::protocol::{self, Event, Place};

pub struct Link {
    stream: UnixStream,
    unread: Vec<u8>,
}

impl Link {
    /// To a new fork. For a run, its record is made first.
    pub async fn fork(runs: &Runs, run: Option<(PathBuf, Place)>) -> io::Result<Self> {
        let launcher = runs.launcher.clone();
        let stream =
            blocking(move || launcher.fork(run.map(|(path, place)| record::create(&path, place)).transpose()?));
        Ok(Self { stream: UnixStream::from_std(stream.await?)?, unread: Vec::new() })
    }

    /// To a supervisor that has lost its server.
    pub async fn connect(runs: &Runs, socket: &str) -> io::Result<Self> {
        // The folder's own path may be too long for a socket's address.
        let folder = std::fs::File::open(&runs.records)?;
        let path = format!("/proc/self/fd/{}/{socket}", std::os::fd::AsRawFd::as_raw_fd(&folder));
        Ok(Self { stream: UnixStream::connect(path).await?, unread: Vec::new() })
    }

    /// A failure shows at the next [`Self::receive`], after whatever the other end has still said.
    pub async fn send(&mut self, message: &impl Serialize, then: &[u8]) {
        let Ok(message) = protocol::encode(message) else { return drop(self.stream.shutdown().await) };
        if self.stream.write_all(&message).await.is_ok() {
            _ = self.stream.write_all(then).await;
        }
    }

    /// `None` when the other end has gone. It can be cancelled without loss.
    pub async fn receive(&mut self) -> Option<Event> {
        loop {
            if let Some((length, rest)) = self.unread.split_first_chunk()
                && let Some(body) = rest.get(..u32::from_le_bytes(*length) as usize)
            {
                let event = postcard::from_bytes(body).ok();
                self.unread.drain(..length.len() + body.len());
                return event;
            }
            self.stream.read_buf(&mut self.unread).await.ok().filter(|count| *count > 0)?;
        }
    }
}

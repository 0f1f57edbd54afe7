//! What the server and `grapnel-job` say to each other.
//!
//! Supervisors outlive an upgrade of the server, so [`Command`] and [`Event`] change only by new variants at the end.

use std::io::{self, Read, Write};
use std::path::PathBuf;

use grapnel_core::{Millis, Usage};
use grapnel_hook_api::{Text, Vars};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Identity {
    pub uid: u32,
    pub gid: u32,
    pub groups: Vec<u32>,
}

/// The first message on a link: what the process at its other end is for.
#[derive(Serialize, Deserialize)]
pub enum Task {
    /// The script's bytes follow it.
    Supervise(Box<Job>),
    /// Ends with `Event::Done`.
    Chore(Identity, Chore),
}

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub id: Text,
    pub identity: Identity,
    pub folder: PathBuf,
    pub script_bytes: Option<u64>,
    pub node_file: String,
    pub program: Text,
    pub argv: Vec<Text>,
    pub env: Vars,
    pub directory: Text,
    pub make_directory: bool,
    pub umask: u32,
    pub stdout: Text,
    pub stderr: Text,
    pub append: bool,
    /// Where output goes that cannot go where it should.
    pub undelivered: PathBuf,
    /// The job ends with its server.
    pub ephemeral: bool,
    /// The soft limit that the server was started with.
    pub open_files: u64,
}

/// Work on a user's files, which is done as that user.
#[derive(Serialize, Deserialize)]
pub enum Chore {
    Copy { make_folder: Option<Text>, paths: Vec<(Text, Text)> },
    Remove { empty: Option<PathBuf>, paths: Vec<Text> },
}

#[derive(Serialize, Deserialize)]
pub enum Command {
    Signal(i32),
    Terminate {
        delay_seconds: u64,
        message: Option<String>,
    },
    EndTasks(Vec<Text>),
    /// Leads to `Event::Answer`.
    Measure,
}

/// A run's folder and its owner.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Place {
    pub folder: PathBuf,
    pub uid: u32,
    pub gid: u32,
}

/// What has happened to a run. A link carries these, and a run's record holds those that outlast it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Event {
    Placed(Place),
    /// From here on a process of the job may have run.
    Begun,
    Started {
        session_id: i64,
    },
    Measured(Usage),
    Answer(Usage),
    /// For the hosts' log.
    Note(String),
    Exited {
        status: i64,
        usage: Usage,
        at: Millis,
    },
    NotStarted(String),
    Done(Result<(), String>),
}

/// Four bytes of length, and then the message.
pub fn encode(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut bytes = postcard::to_extend(message, vec![0; 4]).map_err(io::Error::other)?;
    let length = u32::try_from(bytes.len() - 4).map_err(io::Error::other)?;
    bytes[..4].copy_from_slice(&length.to_le_bytes());
    Ok(bytes)
}

pub fn send(mut out: impl Write, message: &impl Serialize) -> io::Result<()> {
    out.write_all(&encode(message)?)
}

pub fn receive<T: DeserializeOwned>(mut input: impl Read) -> io::Result<T> {
    let mut length = [0; 4];
    input.read_exact(&mut length)?;
    let length = u32::from_le_bytes(length);
    let mut body = Vec::with_capacity(length.min(1 << 16) as usize);
    input.take(length.into()).read_to_end(&mut body)?;
    postcard::from_bytes(&body).map_err(io::Error::other)
}

/// The socket in the records' folder at which a supervisor that has lost its server waits for the next.
pub fn socket_name(record: &std::fs::File) -> io::Result<String> {
    Ok(format!("{}.socket", std::os::unix::fs::MetadataExt::ino(&record.metadata()?)))
}

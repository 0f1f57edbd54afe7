//! The durable state. One thread writes it, a batch at a time, so that requests share an `fsync`.

mod database;
mod ledger;
mod traces;
mod writer;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::Result;
use grapnel_core::Change;
use grapnel_hook_api::Text;
use grapnel_wire::Trace;
use tokio::sync::oneshot;
pub use writer::Writer;

/// The pause after which the writer does its housekeeping.
const IDLE: Duration = Duration::from_millis(200);

/// Changes that are stored all or not at all, and what to read once they are.
#[derive(Default)]
pub struct Batch {
    pub changes: Vec<Change>,
    pub scripts: HashSet<u64>,
    pub traces: HashSet<Text>,
    /// Fails unless the disk has some room to spare.
    pub probe: bool,
}

impl Batch {
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.scripts.is_empty() && self.traces.is_empty() && !self.probe
    }
}

pub type Script = Result<Arc<[u8]>, String>;

/// What a batch asked to read.
#[derive(Default)]
pub struct Found {
    pub scripts: HashMap<u64, Script>,
    pub traces: HashMap<Text, Vec<Trace>>,
}

/// Nothing of the batch was stored.
pub struct Failed {
    pub batch: Batch,
    pub cause: String,
}

type Work = (Batch, oneshot::Sender<Result<Found, Failed>>);

/// Dropping it waits until the database is closed.
pub struct Store {
    work: Option<mpsc::Sender<Work>>,
    thread: Option<JoinHandle<()>>,
}

impl Store {
    pub fn start(mut writer: Writer) -> Result<Self> {
        let (work, inbox) = mpsc::channel::<Work>();
        let thread = std::thread::Builder::new().name("store".into()).spawn(move || {
            let mut pause = IDLE;
            loop {
                match inbox.recv_timeout(pause) {
                    Ok((batch, done)) => {
                        match writer.commit(&batch) {
                            Ok(()) => _ = done.send(Ok(writer.read(&batch))),
                            Err(error) => _ = done.send(Err(Failed { batch, cause: error.to_string() })),
                        }
                        pause = IDLE;
                        if writer.is_overdue() {
                            writer.settle();
                        }
                    }
                    Err(RecvTimeoutError::Timeout) => pause = writer.keep_house(),
                    Err(RecvTimeoutError::Disconnected) => break,
                }
            }
            writer.settle();
        })?;
        Ok(Self { work: Some(work), thread: Some(thread) })
    }

    /// The answer is missing only if the writer's thread has died.
    pub fn commit(&self, batch: Batch) -> oneshot::Receiver<Result<Found, Failed>> {
        let (done, answer) = oneshot::channel();
        if let Some(work) = &self.work {
            _ = work.send((batch, done));
        }
        answer
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.work = None;
        _ = self.thread.take().map(JoinHandle::join);
    }
}

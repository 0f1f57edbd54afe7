//! The durable state. It is written a batch at a time, so that requests share an `fsync`.

mod database;
mod ledger;
mod traces;
mod writer;

use std::collections::{HashMap, HashSet};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::Result;
use grapnel_core::Change;
use grapnel_hook_api::Text;
use grapnel_wire::Trace;
use tokio::sync::oneshot;
pub use writer::Writer;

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
    pub batch: Box<Batch>,
    pub cause: String,
}

/// `None` only tells the thread that there may be housekeeping to do.
type Work = Option<(Batch, oneshot::Sender<Result<Found, Failed>>)>;

struct Shared {
    writer: Writer,
    /// The thread has no housekeeping in view.
    is_parked: bool,
}

/// Dropping it waits until the database is closed.
pub struct Store {
    shared: Arc<Mutex<Shared>>,
    work: Option<mpsc::Sender<Work>>,
    thread: Option<JoinHandle<()>>,
}

impl Store {
    pub fn start(writer: Writer) -> Result<Self> {
        let (work, inbox) = mpsc::channel();
        let shared = Arc::new(Mutex::new(Shared { writer, is_parked: false }));
        let own = shared.clone();
        let thread = std::thread::Builder::new().name("store".into()).spawn(move || serve(&own, &inbox))?;
        Ok(Self { shared, work: Some(work), thread: Some(thread) })
    }

    /// The answer is missing only if the writer's thread has died.
    ///
    /// A caller that `may_block` does the work itself, since on a quick disk two changes of thread cost as much.
    pub async fn commit(&self, batch: Batch, may_block: bool) -> Option<Result<Found, Failed>> {
        let work = self.work.as_ref()?;
        if may_block && let Ok(mut shared) = self.shared.try_lock() {
            let stored = shared.writer.take(batch);
            if std::mem::take(&mut shared.is_parked) || shared.writer.is_overdue() {
                _ = work.send(None);
            }
            return Some(stored);
        }
        let (done, answer) = oneshot::channel();
        work.send(Some((batch, done))).ok()?;
        answer.await.ok()
    }
}

fn serve(shared: &Mutex<Shared>, inbox: &mpsc::Receiver<Work>) {
    let mut pause = writer::IDLE;
    loop {
        let work = inbox.recv_timeout(pause);
        let Ok(mut shared) = shared.lock() else { return };
        match work {
            Ok(Some((batch, done))) => _ = done.send(shared.writer.take(batch)),
            Ok(None) | Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                shared.writer.settle();
                return;
            }
        }
        pause = shared.writer.keep_house();
        shared.is_parked = pause == Duration::MAX;
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.work = None;
        _ = self.thread.take().map(JoinHandle::join);
    }
}

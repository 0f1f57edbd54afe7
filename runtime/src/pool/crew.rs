//! The workers of one revision of one hook: as few as keep its calls from waiting, up to a cap.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use grapnel_hook_api::{Event, HookSpec};
use tokio::sync::{Notify, Semaphore, SemaphorePermit};
use tokio::time::{sleep, timeout};

use super::PoolSettings;
use super::process::Worker;
use crate::protocol::Identity;

/// Calls at once, on hosts and again on the server. The rest queue.
const MAX_CALLS: usize = 16;
const MAX_STARTING: usize = 2;
/// Most calls end far sooner than a worker starts, so a call first waits this long for a busy one.
const PATIENCE: Duration = Duration::from_millis(10);
/// A script of `qmgr` directives makes many revisions in a row, which need no worker.
const SETTLE: Duration = Duration::from_millis(50);
const MAX_IDLE: Duration = Duration::from_secs(30);

pub struct Crew {
    hook: Arc<HookSpec>,
    identity: Identity,
    settings: Rc<PoolSettings>,
    /// The last one was used last.
    idle: RefCell<Vec<(Worker, Instant)>>,
    busy: Cell<usize>,
    starting: Cell<usize>,
    keeps_one: Cell<bool>,
    changed: Notify,
    /// Apart, so that slow calls on hosts never hold up a request.
    host_turns: Semaphore,
    server_turns: Semaphore,
}

/// A worker that is out of the crew. Unless it is released, it is killed.
pub struct Hired<'a> {
    pub worker: Worker,
    pub is_new: bool,
    busy: Counted<'a>,
}

impl Hired<'_> {
    pub fn release(self) {
        self.busy.crew.idle.borrow_mut().push((self.worker, Instant::now()));
    }
}

impl Crew {
    pub fn new(hook: &Arc<HookSpec>, identity: &Identity, settings: &Rc<PoolSettings>) -> Rc<Self> {
        Rc::new(Self {
            hook: hook.clone(),
            identity: identity.clone(),
            settings: settings.clone(),
            idle: RefCell::default(),
            busy: Cell::new(0),
            starting: Cell::new(0),
            keeps_one: Cell::new(false),
            changed: Notify::new(),
            host_turns: Semaphore::new(MAX_CALLS),
            server_turns: Semaphore::new(MAX_CALLS),
        })
    }

    pub async fn turn(&self, event: Event) -> Option<SemaphorePermit<'_>> {
        if event.is_on_host() { &self.host_turns } else { &self.server_turns }.acquire().await.ok()
    }

    pub async fn hire(&self) -> Result<Hired<'_>, String> {
        let mut waited = false;
        loop {
            if let Some((worker, _)) = self.idle.borrow_mut().pop() {
                return Ok(Hired { worker, is_new: false, busy: Counted::new(self, &self.busy) });
            }
            let (busy, starting) = (self.busy.get(), self.starting.get());
            if self.is_unused() || (waited && busy > 0 && starting < MAX_STARTING) {
                let _starting = Counted::new(self, &self.starting);
                // Boxed, or every call would carry and move the state of a start.
                let worker = Box::pin(Worker::start(&self.hook, &self.identity, &self.settings)).await?;
                return Ok(Hired { worker, is_new: true, busy: Counted::new(self, &self.busy) });
            }
            waited = timeout(PATIENCE, self.changed.notified()).await.is_err();
        }
    }

    fn is_unused(&self) -> bool {
        self.busy.get() + self.starting.get() == 0
    }

    pub fn keep_warm(self: &Rc<Self>) {
        if !self.keeps_one.replace(true) {
            self.warm_soon();
        }
    }

    pub fn warm_soon(self: &Rc<Self>) {
        let crew = Rc::downgrade(self);
        tokio::task::spawn_local(async move {
            sleep(SETTLE).await;
            // A hook that cannot start says why when it is called.
            if let Some(crew) = crew.upgrade().filter(|crew| crew.keeps_one.get() && crew.is_unused())
                && let Ok(hired) = crew.hire().await
            {
                hired.release();
            }
        });
    }

    /// Ends the idle workers that are dead or not needed. Returns whether the crew is worth keeping.
    pub fn tidy(&self) -> bool {
        let mut idle = self.idle.borrow_mut();
        idle.retain_mut(|(worker, _)| worker.is_alive());
        let spare = idle.len().saturating_sub(self.keeps_one.get().into());
        let unused = idle[..spare].partition_point(|(_, since)| since.elapsed() > MAX_IDLE);
        idle.drain(..unused);
        self.keeps_one.get() || !idle.is_empty()
    }
}

/// Counts one for as long as it lives, and then lets a waiting call look again.
struct Counted<'a> {
    crew: &'a Crew,
    count: &'a Cell<usize>,
}

impl<'a> Counted<'a> {
    fn new(crew: &'a Crew, count: &'a Cell<usize>) -> Self {
        count.set(count.get() + 1);
        Self { crew, count }
    }
}

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.count.set(self.count.get() - 1);
        self.crew.changed.notify_one();
    }
}

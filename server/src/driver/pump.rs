//! The server's heartbeat: it ticks the core, and commits whatever has changed while the last commit was under way.
//!
//! The core cannot undo a change. So when a commit fails or the core panics, the pump halts and the server starts
//! again from the store, closed to changes until there is room.

use std::rc::Rc;
use std::time::{Duration, Instant};

use grapnel_core::{Change, Input, Millis, Order, Question};
use grapnel_hook_api::{Code, Refusal};
use tokio::time::sleep;

use super::{Driver, Held};
use crate::store::{Batch, Failed, Found, Store};
use crate::{logs, runs};

/// Timers do not follow the wall clock, so it is read at least this often.
const LONGEST_SLEEP: Millis = 1000;
const RETRY: Duration = Duration::from_millis(200);
/// The changes of a request or two.
const SMALL_BATCH: usize = 16;

pub enum Halt {
    Stopped,
    /// The core holds changes that are not stored.
    Unstored(Refusal),
}

fn cannot_store(cause: &str) -> Refusal {
    Code::System.because(format!("nothing was changed, as the server {cause}"))
}

impl Driver {
    /// `closed` is why the last pump halted, if it did.
    pub async fn pump(self: &Rc<Self>, store: &Store, closed: Option<Refusal>) -> Halt {
        let reopening = closed.is_some();
        self.closed.replace(closed);
        self.step(Input::Tick);
        let adopted = |held: &Held| if let Held::Order(run, Order::Adopt) = held { Some(run.clone()) } else { None };
        let adopted = self.held.borrow().iter().filter_map(adopted).collect();
        if !self.broken.get() {
            runs::sweep(self, &adopted);
        }
        let storing = async {
            if reopening && !self.reopen(store).await {
                return Halt::Stopped;
            }
            loop {
                let Some((batch, held)) = self.take_batch() else {
                    // The fault may come again as soon as the store is loaded.
                    sleep(RETRY).await;
                    return Halt::Unstored(cannot_store("has met a fault in Grapnel itself: see its stderr"));
                };
                if batch.is_empty() && held.is_empty() {
                    if self.stopping.get() {
                        return Halt::Stopped;
                    }
                    self.unstored.notified().await;
                } else if batch.is_empty() {
                    self.release(held, &Found::default());
                } else {
                    let is_unawaited =
                        held.is_empty() && batch.changes.iter().all(|change| matches!(change, Change::Trace(_)));
                    let may_block = batch.changes.len() <= SMALL_BATCH && self.waits_only_for(&held);
                    match store.commit(batch, may_block).await {
                        Some(Ok(_)) if is_unawaited => self.gather_traces().await,
                        Some(Ok(found)) => self.release(held, &found),
                        Some(Err(failed)) => return Halt::Unstored(cannot_store(&failed.cause)),
                        None => return Halt::Unstored(cannot_store("has lost its writer")),
                    }
                }
            }
        };
        // Ticking first lets a job's start share the commit of its submission.
        tokio::select! {
            biased;
            never = self.tick() => never,
            halt = storing => halt,
        }
    }

    /// Whether these replies are all that the server has in hand, so that waiting for the disk holds up nothing else.
    fn waits_only_for(&self, held: &[Held]) -> bool {
        matches!(held, [Held::Reply(_)] | [Held::Reply(_), Held::Reply(_)])
            && self.recipients.borrow().is_empty()
            && self.hook_calls.get() == 0
    }

    /// Traces that nobody waits for, such as those of forwarded events, need not take a commit each.
    async fn gather_traces(&self) {
        const LONGEST: Duration = Duration::from_millis(100);
        let awaited = async {
            while self.held.borrow().is_empty() && !self.stopping.get() {
                self.unstored.notified().await;
            }
        };
        _ = tokio::time::timeout(LONGEST, awaited).await;
    }

    async fn tick(self: &Rc<Self>) -> Halt {
        let mut alarm = std::pin::pin!(sleep(Duration::ZERO));
        loop {
            let now = self.now();
            let until_due = || {
                self.guarded(|core| core.next_wakeup()).flatten().map_or(LONGEST_SLEEP, |due| due.saturating_sub(now))
            };
            if until_due() <= 0 && !self.stopping.get() {
                self.step_at(now, Input::Tick);
            }
            self.logs.borrow_mut().flush();
            self.unstored.notify_one();
            let wait = until_due().min(LONGEST_SLEEP);
            if wait <= 0 {
                tokio::task::yield_now().await;
                continue;
            }
            let due = (Instant::now() + Duration::from_millis(wait as u64)).into();
            if alarm.is_elapsed() || due < alarm.deadline() {
                alarm.as_mut().reset(due);
            }
            tokio::select! {
                biased;
                () = self.stirred.notified() => {}
                () = &mut alarm => {}
            }
        }
    }

    fn take_changes(&self) -> Option<Vec<Change>> {
        self.guarded(|core| if core.has_changes() { core.take_changes() } else { Vec::new() })
    }

    fn take_batch(&self) -> Option<(Batch, Vec<Held>)> {
        let (changes, held) = (self.take_changes()?, self.held.take());
        let mut batch = Batch { changes, ..Batch::default() };
        for held in &held {
            match held {
                Held::Order(_, Order::Launch(launch)) => batch.scripts.extend(launch.script),
                Held::Question(_, Question::Traces { subject }) => _ = batch.traces.insert(subject.clone()),
                _ => {}
            }
        }
        Some((batch, held))
    }

    /// Tries to store until it can or the server stops, and says whether to go on.
    /// No request changes anything meanwhile, so replies need not wait.
    async fn reopen(self: &Rc<Self>, store: &Store) -> bool {
        let answering = async {
            loop {
                let replies = self.held.borrow_mut().extract_if(.., |held| matches!(held, Held::Reply(_))).collect();
                self.release(replies, &Found::default());
                self.unstored.notified().await;
            }
        };
        let trying = async {
            let mut batch = Batch { changes: self.take_changes().unwrap_or_default(), probe: true, ..Batch::default() };
            while let Some(Err(Failed { batch: again, .. })) = store.commit(batch, false).await {
                if self.stopping.get() || self.broken.get() {
                    return !self.stopping.get();
                }
                batch = *again;
                sleep(RETRY).await;
            }
            true
        };
        let goes_on = tokio::select! {
            goes_on = trying => goes_on,
            never = answering => never,
        };
        if goes_on && !self.stopping.get() && !self.broken.get() {
            self.closed.take();
            self.announce(logs::SYSTEM, "changes are stored again");
        }
        goes_on
    }

    /// Tells both the log and stderr, since the disk may be full.
    pub fn announce(&self, class: u16, text: &str) {
        logs::tell(text);
        self.logs.borrow_mut().note(class, text.into());
        self.stir();
    }
}

//! One user's share of the server. Going past it slows or refuses that user alone.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use grapnel_wire::frame::MAX_REQUEST_BYTES;
use tokio::sync::{Semaphore, SemaphorePermit};

/// For the long requests that are being read: one of the longest, and a little more.
pub const REQUEST_BYTES: usize = MAX_REQUEST_BYTES + (32 << 20);
/// For replies that their clients have not taken.
const REPLY_BYTES: usize = 128 << 20;
/// The most places in the admission lane, which is what another user may have to wait behind.
const ADMISSIONS: usize = 32;
/// The core's time after which the others get a turn.
const TURN: Duration = Duration::from_micros(500);

pub struct Share {
    pub connections: Cell<usize>,
    pub request_bytes: Rc<Cell<usize>>,
    pub reply_bytes: Rc<Cell<usize>>,
    admissions: Semaphore,
    turn: Semaphore,
    spent: Cell<Duration>,
}

impl Share {
    pub fn new() -> Self {
        Self {
            connections: Cell::default(),
            request_bytes: Rc::default(),
            reply_bytes: Rc::default(),
            admissions: Semaphore::new(ADMISSIONS),
            turn: Semaphore::new(1),
            spent: Cell::default(),
        }
    }

    pub fn has_too_many_replies(&self) -> bool {
        self.reply_bytes.get() > REPLY_BYTES
    }

    pub async fn admission(&self) -> Option<SemaphorePermit<'_>> {
        self.admissions.acquire().await.ok()
    }

    /// Does some work for this user. Users take turns, however many connections each has.
    pub async fn in_turn<T>(&self, work: impl FnOnce() -> T) -> T {
        let _turn = self.turn.acquire().await;
        if self.spent.get() > TURN {
            self.spent.take();
            tokio::task::yield_now().await;
        }
        while self.has_too_many_replies() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        let start = Instant::now();
        let done = work();
        self.spent.update(|spent| spent + start.elapsed());
        done
    }
}

/// Bytes that count toward a total for as long as it lives.
pub struct Charge {
    total: Rc<Cell<usize>>,
    bytes: Cell<usize>,
}

impl Charge {
    pub fn on(total: &Rc<Cell<usize>>) -> Self {
        Self { total: total.clone(), bytes: Cell::new(0) }
    }

    /// Gives the new total.
    pub fn set(&self, bytes: usize) -> usize {
        self.total.update(|total| total - self.bytes.replace(bytes) + bytes);
        self.total.get()
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.set(0);
    }
}

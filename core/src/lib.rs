//! Grapnel's server as a pure state machine: jobs, queues, vnodes, reservations, the scheduler and
//! the bus. It reads no clock and does no I/O.

mod io;
pub mod matching;
pub mod recurrence;

use grapnel_hook_api::{Answer, Query};
pub use io::*;

pub struct Core;

#[allow(unused_variables)]
impl Core {
    /// An empty server: no queue and no host.
    pub fn new(settings: Settings, now: Millis) -> Self {
        Self
    }

    /// The server that these stored rows describe. Its first `step` picks up the work that was under way.
    pub fn restore(
        settings: Settings,
        now: Millis,
        rows: impl Iterator<Item = (i64, Vec<u8>)>,
    ) -> Result<Self, String> {
        Ok(Self)
    }

    /// Adds the default queue `workq` if there is no queue, and hosts `n1` to `nN` if there is no vnode.
    pub fn furnish(&mut self, hosts: u32) {}

    pub fn step(&mut self, now: Millis, input: Input) -> Vec<Effect> {
        Vec::new()
    }

    /// When an `Input::Tick` is next due. A time that has passed means there is work left to do.
    pub fn next_wakeup(&self) -> Option<Millis> {
        None
    }

    /// Whether `take_changes` would give any.
    pub fn has_changes(&self) -> bool {
        false
    }

    /// What has changed since the last call. An object that changed many times is given once.
    pub fn take_changes(&mut self) -> Vec<Change> {
        Vec::new()
    }

    /// As `take_changes`, for a driver that stores nothing: only `Account` and `Trace`.
    pub fn take_records(&mut self) -> Vec<Change> {
        Vec::new()
    }

    /// Serves a running hook.
    pub fn answer(&self, query: &Query) -> Answer {
        Answer::Object(None)
    }
}

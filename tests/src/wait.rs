//! Polling, with a deadline that a loaded machine does not reach.

use std::time::{Duration, Instant};

pub(crate) const PATIENCE: Duration = Duration::from_secs(90);

/// The first value that `probe` gives, or `None` at the deadline.
pub(crate) fn poll<T>(mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        let found = probe();
        if found.is_some() || start.elapsed() > PATIENCE {
            return found;
        }
        std::thread::sleep((start.elapsed() / 4).clamp(Duration::from_millis(2), Duration::from_millis(200)));
    }
}

/// The first value that `probe` gives. Panics, naming `what`, if there is none in time.
#[track_caller]
pub fn wait_for<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    let Some(found) = poll(probe) else { panic!("timed out waiting for: {what}") };
    found
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

//! The wall clock, and its reading in the local time of PBS's logs.

use std::cell::Cell;
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use grapnel_core::Millis;
use jiff::Timestamp;
use jiff::tz::TimeZone;

pub fn now() -> Millis {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as Millis)
}

/// Reads the wall clock, and notices when it has been set.
pub struct Watch(Cell<(Instant, Millis)>);

impl Watch {
    pub fn new() -> Self {
        Self(Cell::new((Instant::now(), now())))
    }

    /// The time, and how far it has jumped since the last reading.
    pub fn read(&self) -> (Millis, Option<Millis>) {
        const JUMP: Millis = 10_000;
        let (steady, wall) = loop {
            let reading = (Instant::now(), now());
            // A process that was stopped between the two has seen no jump.
            if reading.0.elapsed().as_secs() == 0 {
                break reading;
            }
        };
        let last = self.0.replace((steady, wall));
        let jump = (wall - last.1) - (steady - last.0).as_millis() as Millis;
        (wall, Some(jump).filter(|jump| jump.abs() >= JUMP))
    }
}

/// One second as the logs show it. It is worked out again only when the second changes.
#[derive(Default)]
pub struct Stamp {
    second: Option<i64>,
    /// The name of that day's file.
    pub day: String,
    /// The first field of a line.
    pub time: String,
}

impl Stamp {
    /// Whether it has changed.
    pub fn set(&mut self, second: i64) -> bool {
        let changed = self.second.replace(second) != Some(second);
        if changed {
            let local = TimeZone::system().to_datetime(Timestamp::from_second(second).unwrap_or_default());
            self.day = local.strftime("%Y%m%d").to_string();
            self.time = local.strftime("%m/%d/%Y %H:%M:%S").to_string();
        }
        changed
    }
}

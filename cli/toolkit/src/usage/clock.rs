//! Turns a log's wall-clock stamps into true times.
//!
//! A log does not name its zone, and a release or an alter has only its stamp. Records that have both a stamp and a
//! true time show the server's offset from UTC.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

/// Every zone's offset is a multiple of this.
const QUARTER_HOUR: i64 = 900;
const SLACK_SECONDS: i64 = 2;

#[derive(Clone, Copy)]
pub enum Moment {
    True(i64),
    /// With the offset of the record before it, which tells the two passes of a repeated hour apart.
    Stamp(i64, Option<i32>),
}

#[derive(Default)]
pub struct Clock {
    /// The offsets seen, by true time in quarters of an hour.
    offsets: BTreeMap<i64, i32>,
    last_offset: Option<i32>,
    /// This machine's zone, if it agrees with the logs.
    zone: Option<TimeZone>,
}

impl Clock {
    /// Learns from a record that was written at about the time that it gives.
    pub fn observe(&mut self, stamp: i64, time: i64) {
        let offset = (stamp - time + QUARTER_HOUR / 2).div_euclid(QUARTER_HOUR) * QUARTER_HOUR;
        if (stamp - time - offset).abs() <= SLACK_SECONDS && offset.abs() <= 14 * 3600 {
            self.last_offset = Some(offset as i32);
            self.offsets.insert((stamp - offset) / QUARTER_HOUR, offset as i32);
        }
    }

    pub fn moment(&self, stamp: i64) -> Moment {
        Moment::Stamp(stamp, self.last_offset)
    }

    /// Ends the learning. False if the clocks changed within the logs, and `zone` does not say when.
    pub fn settle(&mut self, zone: TimeZone) -> bool {
        let agrees = |(quarter, offset): (&i64, &i32)| {
            Timestamp::from_second(quarter * QUARTER_HOUR).is_ok_and(|time| zone.to_offset(time).seconds() == *offset)
        };
        self.zone = self.offsets.iter().all(agrees).then_some(zone);
        self.zone.is_some() || self.offsets.values().min() == self.offsets.values().max()
    }

    pub fn time(&self, moment: Moment) -> i64 {
        match moment {
            Moment::True(time) => time,
            Moment::Stamp(stamp, hint) => {
                stamp - i64::from(self.by_zone(stamp, hint).or_else(|| self.nearest(stamp, hint)).unwrap_or(0))
            }
        }
    }

    fn by_zone(&self, stamp: i64, hint: Option<i32>) -> Option<i32> {
        let wall = Offset::UTC.to_datetime(Timestamp::from_second(stamp).ok()?);
        let offset = match self.zone.as_ref()?.to_ambiguous_timestamp(wall).offset() {
            AmbiguousOffset::Unambiguous { offset } => offset,
            AmbiguousOffset::Fold { after, .. } if hint == Some(after.seconds()) => after,
            AmbiguousOffset::Fold { before, .. } | AmbiguousOffset::Gap { before, .. } => before,
        };
        Some(offset.seconds())
    }

    fn nearest(&self, stamp: i64, hint: Option<i32>) -> Option<i32> {
        let guess = hint.or(self.offsets.values().next().copied())?;
        let quarter = (stamp - i64::from(guess)) / QUARTER_HOUR;
        let around = self.offsets.range(..=quarter).next_back().into_iter().chain(self.offsets.range(quarter..).next());
        around.min_by_key(|(known, _)| (*known - quarter).abs()).map(|(_, offset)| *offset)
    }
}

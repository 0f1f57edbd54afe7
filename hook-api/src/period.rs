//! A reservation's start, end and duration, worked out from whichever of them a request gives.

use serde::{Deserialize, Serialize};

use crate::Attrs;
use crate::attribute::resv;

/// Seconds since 1970. The end is not part of the period.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Period {
    pub start: i64,
    pub end: i64,
}

impl Period {
    pub fn duration(self) -> i64 {
        self.end - self.start
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PeriodRequest {
    pub start: Option<i64>,
    pub end: Option<i64>,
    pub duration: Option<i64>,
}

impl PeriodRequest {
    /// A walltime stands for the duration.
    pub fn of(attrs: &Attrs) -> Self {
        let duration = attrs.long(resv::DURATION).or_else(|| attrs.resources(resv::RESOURCE_LIST).long("walltime"));
        Self { start: attrs.long(resv::START), end: attrs.long(resv::END), duration }
    }

    /// `present` is the period that an alter starts from: a new start keeps its end, a new end or duration its start.
    pub fn resolve(self, present: Option<Period>) -> Result<Period, &'static str> {
        let (start, end) = match (self.start, self.end, self.duration, present) {
            (Some(start), Some(end), Some(duration), _) if end - start != duration => {
                return Err("the start, the end and the duration disagree");
            }
            (Some(start), Some(end), ..) => (start, end),
            (Some(start), None, Some(duration), _) => (start, start + duration),
            (None, Some(end), Some(duration), _) => (end - duration, end),
            (None, None, Some(duration), Some(present)) => (present.start, present.start + duration),
            (start, end, None, Some(present)) => (start.unwrap_or(present.start), end.unwrap_or(present.end)),
            _ => return Err("give two of the start, the end and the duration"),
        };
        if start < end { Ok(Period { start, end }) } else { Err("the end is not after the start") }
    }
}

//! The lines of a log that were not used: how many for each reason, and where the first few are.

use std::fmt;

use serde::Serialize;

const PLACES_NAMED: usize = 5;
/// Further reasons are counted together.
const MAX_REASONS: usize = 50;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Skipped {
    pub count: u64,
    pub reasons: Vec<Reason>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Reason {
    pub reason: String,
    pub count: u64,
    /// The first few, as `FILE:LINE`.
    pub lines: Vec<String>,
}

impl Skipped {
    pub(super) fn add(&mut self, reason: &str, place: impl FnOnce() -> String) {
        let find = |reason: &str| self.reasons.iter().position(|known| known.reason == reason);
        let reason = if find(reason).is_none() && self.reasons.len() >= MAX_REASONS { "other reasons" } else { reason };
        let position = find(reason).unwrap_or(self.reasons.len());
        if position == self.reasons.len() {
            self.reasons.push(Reason { reason: reason.into(), count: 0, lines: Vec::new() });
        }
        let entry = &mut self.reasons[position];
        self.count += 1;
        entry.count += 1;
        if entry.lines.len() < PLACES_NAMED {
            entry.lines.push(place());
        }
    }
}

/// As in `2 lines: the type is not one letter (20270103:7, 20270103:9)`.
impl fmt::Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.count == 1 { "" } else { "s" };
        let more = if self.count > self.lines.len() as u64 { ", ..." } else { "" };
        write!(out, "{} line{plural}: {} ({}{more})", self.count, self.reason, self.lines.join(", "))
    }
}

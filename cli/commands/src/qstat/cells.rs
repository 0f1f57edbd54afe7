//! Sizes, times and counts as `qstat`'s tables show them.

use grapnel_hook_api::{Text, ToText, Value, text};

use crate::arguments::Arguments;

pub const MISSING: &str = "-- ";

/// How a size is shown in six columns.
#[derive(Clone, Copy)]
pub enum Unit {
    Own,
    Gigabytes,
    Megawords,
}

impl Unit {
    pub fn of(arguments: &Arguments) -> Self {
        [("G", Self::Gigabytes), ("M", Self::Megawords)]
            .into_iter()
            .find_map(|(option, unit)| arguments.has(option).then_some(unit))
            .unwrap_or(Self::Own)
    }

    pub fn show(self, size: &Value) -> Text {
        let bytes = size.as_long().unwrap_or(0).unsigned_abs();
        match self {
            Self::Gigabytes => text!("{}gb", bytes.div_ceil(1 << 30)),
            Self::Megawords => text!("{}mw", bytes.div_ceil(8 << 20)),
            Self::Own => {
                let units = ["kb", "mb", "gb", "tb", "pb"].into_iter().zip(1..);
                let larger = units.map(|(unit, power)| text!("{}{unit}", bytes.div_ceil(1 << (10 * power))));
                std::iter::once(size.to_text()).chain(larger).find(|text| text.len() <= 6).unwrap_or_default()
            }
        }
    }
}

pub fn hours_and_minutes(seconds: i64) -> Text {
    text!("{:02}:{:02}", seconds / 3600, seconds / 60 % 60)
}

/// One number of a text such as `Queued:2 Running:1`.
pub fn count(counts: &str, state: &str) -> i64 {
    counts.split(' ').find_map(|entry| entry.strip_prefix(state)?.strip_prefix(':')?.parse().ok()).unwrap_or(0)
}

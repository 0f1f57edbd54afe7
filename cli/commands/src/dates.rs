//! Dates as PBS's commands read and print them, in the user's time zone.

use std::ffi::OsStr;
use std::fmt::Display;
use std::path::Path;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;

/// A time zone and the present time.
#[derive(Clone)]
pub struct Calendar {
    zone: TimeZone,
    pub now: i64,
}

impl Calendar {
    /// `zone` is the value of `TZ`. One that cannot be read is UTC, as in the C library.
    pub fn new(zone: Option<&OsStr>, now: i64) -> Self {
        // Reading the one file spares the walk through all zones that `TimeZone::get` makes.
        let name = zone.map_or("/etc/localtime", |zone| zone.to_str().unwrap_or_default().trim_start_matches(':'));
        let stored = std::fs::read(Path::new("/usr/share/zoneinfo").join(name)).ok();
        let zone = stored.map_or_else(|| TimeZone::posix(name), |data| TimeZone::tzif(name, &data));
        Self { zone: zone.unwrap_or(TimeZone::UTC), now }
    }

    pub fn local(&self, seconds: i64) -> DateTime {
        self.zone.to_datetime(Timestamp::from_second(seconds).unwrap_or(Timestamp::UNIX_EPOCH))
    }

    pub fn show(&self, seconds: i64, format: &'static str) -> impl Display + use<> {
        self.local(seconds).strftime(format)
    }

    /// The same zone, in which a short date means a time on the day of `seconds` or later.
    pub fn on_day_of(&self, seconds: i64) -> Self {
        let midnight = self.zone.to_timestamp(self.local(seconds).start_of_day());
        Self { now: midnight.map_or(self.now, |midnight| midnight.as_second().max(self.now)), ..self.clone() }
    }

    /// Reads `[[[[CC]YY]MM]DD]hhmm[.SS]`. What is left out is chosen to give the next such time.
    pub fn parse(&self, text: &str) -> Result<i64, String> {
        let text = text.trim();
        let (digits, seconds) = text.split_once('.').unwrap_or((text, "00"));
        let well_formed = matches!(digits.len(), 4 | 6 | 8 | 10 | 12)
            && seconds.len() == 2
            && digits.bytes().chain(seconds.bytes()).all(|byte| byte.is_ascii_digit());
        if !well_formed {
            return Err(format!("\"{text}\" is not a date: write [[[[CC]YY]MM]DD]hhmm[.SS]"));
        }
        let pair = |pair: &[u8]| ((pair[0] - b'0') * 10 + pair[1] - b'0') as i8;
        let mut pairs = digits.as_bytes().rchunks(2).map(pair);
        let [minute, hour, day, month, year, century] = std::array::from_fn(|_| pairs.next());
        let instant = |date: Date| {
            let time = jiff::civil::Time::new(hour?, minute?, pair(seconds.as_bytes()), 0).ok()?;
            Some(self.zone.to_timestamp(date.to_datetime(time)).ok()?.as_second())
        };
        let found = match (year, month, day) {
            (Some(year), Some(month), Some(day)) => {
                let century = century.unwrap_or(if year < 69 { 20 } else { 19 });
                Date::new(i16::from(century) * 100 + i16::from(year), month, day).ok().and_then(instant)
            }
            // Eight years hold a 29 February.
            _ => std::iter::successors(Some(self.local(self.now).date()), |date| date.tomorrow().ok())
                .take(8 * 366)
                .filter(|date| {
                    month.is_none_or(|month| month == date.month()) && day.is_none_or(|day| day == date.day())
                })
                .filter_map(instant)
                .find(|seconds| *seconds >= self.now),
        };
        found.filter(|seconds| *seconds >= 0).ok_or_else(|| format!("\"{text}\" is not a time that the calendar has"))
    }
}

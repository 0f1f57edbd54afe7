//! Reads the part of iCalendar's recurrence rules that PBS takes.

use chrono::{NaiveDate, NaiveDateTime};
use grapnel_hook_api::{Code, Refusal};
use rrule::{Frequency, RRule, Unvalidated};

use super::MAX_OCCURRENCES;

const MAX_BYTES: usize = 1024;
const KEYS: [&str; 8] = ["FREQ", "COUNT", "UNTIL", "INTERVAL", "BYDAY", "BYHOUR", "BYMONTH", "WKST"];

pub(super) struct Rule {
    /// The rule without its end.
    pub pattern: RRule<Unvalidated>,
    pub end: End,
}

pub(super) enum End {
    Count(usize),
    /// The last start, on the reservation's own clock.
    Local(NaiveDateTime),
    Utc(NaiveDateTime),
}

impl Rule {
    pub fn parse(text: &str) -> Result<Self, Refusal> {
        if text.len() > MAX_BYTES {
            return Err(malformed(format!("a recurrence rule has at most {MAX_BYTES} bytes")));
        }
        let text = text.split_whitespace().collect::<String>().to_ascii_uppercase();
        // The library cuts a weekday at a byte offset, and panics inside a longer character.
        if !text.is_ascii() {
            return Err(malformed("a recurrence rule has only ASCII characters"));
        }
        let (mut seen, mut pattern, mut ends) = (Vec::new(), Vec::new(), Vec::new());
        for part in text.trim_start_matches("RRULE:").split(';').filter(|part| !part.is_empty()) {
            let pair = part.split_once('=').filter(|(key, value)| KEYS.contains(key) && !value.is_empty());
            let (key, value) =
                pair.ok_or_else(|| malformed(format!("\"{part}\" is not KEY=VALUE with one of {}", KEYS.join(", "))))?;
            if seen.contains(&key) {
                return Err(malformed(format!("{key} is given twice")));
            }
            seen.push(key);
            match key {
                "COUNT" => ends.push(count(value)?),
                "UNTIL" => ends.push(until(value)?),
                "BYDAY" => pattern.push(check_days(value, &text).map(|()| part)?),
                _ => pattern.push(part),
            }
        }
        let pattern: RRule<Unvalidated> = pattern.join(";").parse().map_err(malformed)?;
        if pattern.get_interval() == 0 {
            return Err(malformed("INTERVAL is at least 1"));
        }
        // The search for the next occurrence would go second by second.
        if pattern.get_freq() > Frequency::Hourly && seen.iter().any(|key| key.starts_with("BY")) {
            return Err(malformed("BYDAY, BYHOUR and BYMONTH need a FREQ of HOURLY or longer"));
        }
        let end = ends.pop().filter(|_| ends.is_empty());
        let end =
            end.ok_or_else(|| Code::EndlessRecurrence.because("give either COUNT=N or UNTIL=YYYYMMDD[THHMMSS]"))?;
        Ok(Self { pattern, end })
    }

    /// The longest that an occurrence may be, and the refusal of a longer one.
    pub fn longest(&self) -> (i64, Code) {
        const DAY: i64 = 86_400;
        match self.pattern.get_freq() {
            Frequency::Secondly => (1, Code::SecondlyTooLong),
            Frequency::Minutely => (60, Code::MinutelyTooLong),
            Frequency::Hourly => (3600, Code::HourlyTooLong),
            Frequency::Daily => (DAY, Code::DailyTooLong),
            Frequency::Weekly => (7 * DAY, Code::WeeklyTooLong),
            Frequency::Monthly => (30 * DAY, Code::MonthlyTooLong),
            Frequency::Yearly => (365 * DAY, Code::YearlyTooLong),
        }
    }
}

/// The library reads `MOTU` as Tuesday, and gives `2MO` a meaning only within a month or a year.
fn check_days(days: &str, rule: &str) -> Result<(), Refusal> {
    let may_count = rule.contains("FREQ=MONTHLY") || rule.contains("FREQ=YEARLY");
    let is_day = |day: &&str| match day.split_at(day.len().saturating_sub(2)) {
        ("", _) => true,
        (number, _) => may_count && number.parse::<i8>().is_ok_and(|number| number != 0),
    };
    match days.split(',').find(|day| !is_day(day)) {
        Some(day) => {
            Err(malformed(format!("\"{day}\" is not a day: write BYDAY=MO,TU,WE,TH,FR,SA,SU or some of them")))
        }
        None => Ok(()),
    }
}

fn count(text: &str) -> Result<End, Refusal> {
    match text.parse() {
        Ok(count @ 1..=MAX_OCCURRENCES) => Ok(End::Count(count)),
        Ok(0) => Err(Code::EndlessRecurrence.because("COUNT is at least 1")),
        _ => Err(malformed(format!("COUNT is a number from 1 to {MAX_OCCURRENCES}, not {text}"))),
    }
}

/// A date alone is the midnight that begins it, as on PBS.
fn until(text: &str) -> Result<End, Refusal> {
    let moment = |text: &str| NaiveDateTime::parse_from_str(text, "%Y%m%dT%H%M%S").ok();
    let end = match text.len() {
        8 => NaiveDate::parse_from_str(text, "%Y%m%d").ok().map(|date| End::Local(date.into())),
        15 => moment(text).map(End::Local),
        16 => text.strip_suffix('Z').and_then(moment).map(End::Utc),
        _ => None,
    };
    end.ok_or_else(|| malformed(format!("UNTIL is YYYYMMDD, YYYYMMDDTHHMMSS or YYYYMMDDTHHMMSSZ, not {text}")))
}

pub(super) fn malformed(cause: impl ToString) -> Refusal {
    Code::BadRecurrence.because(cause.to_string())
}

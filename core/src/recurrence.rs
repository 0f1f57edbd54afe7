//! The occurrences of a standing reservation.
//!
//! The rule runs on the zone's wall clock, so 09:00 stays 09:00 across a daylight-saving change. A time that the
//! change skips moves later by as much as the clock does, and a time that it repeats is the first of the two.

mod rule;

use chrono::{DateTime, NaiveDateTime, Offset, TimeDelta, TimeZone};
use chrono_tz::{TZ_VARIANTS, Tz};
use grapnel_hook_api::{Code, Period, Refusal};

use rule::{End, Rule};

/// PBS documents a COUNT of four digits.
pub const MAX_OCCURRENCES: usize = 9999;
/// From the start that was typed to the last occurrence. It bounds the search for a rule that seldom holds.
const MAX_YEARS: i64 = 100;

/// Every occurrence of an iCalendar rule in a time zone, in order, given the period that the user typed.
/// There is at least one, and none overlaps the next.
pub fn occurrences(rule: &str, zone: &str, typed: Period) -> Result<Vec<Period>, Refusal> {
    let zone = TZ_VARIANTS.iter().find(|known| known.name().eq_ignore_ascii_case(zone.trim())).ok_or_else(|| {
        Code::BadTimeZone.because(format!("\"{zone}\" is not the name of a time zone, such as Europe/Berlin or UTC"))
    })?;
    let rule = Rule::parse(rule)?;
    let starts = starts(&rule, *zone, typed.start)?;
    let ((longest, too_long), duration) = (rule.longest(), typed.duration());
    if duration > longest {
        return Err(too_long.because(format!("an occurrence would last {duration} seconds")));
    }
    if let Some([first, second]) = starts.array_windows().find(|[a, b]| (b.wall - a.wall).num_seconds() < duration) {
        return Err(Code::BadTime.because(format!("the occurrences at {} and {} overlap", first.wall, second.wall)));
    }
    // On the day that loses an hour, occurrences that follow one another directly would overlap.
    let limits = starts.iter().skip(1).map(|next| next.time).chain([i64::MAX]);
    let period = |(start, limit): (&Start, i64)| Period { start: start.time, end: limit.min(start.time + duration) };
    Ok(starts.iter().zip(limits).map(period).collect())
}

struct Start {
    wall: NaiveDateTime,
    time: i64,
}

fn starts(rule: &Rule, zone: Tz, typed: i64) -> Result<Vec<Start>, Refusal> {
    const YEAR_9000: i64 = 221_845_392_000;
    let first = DateTime::from_timestamp(typed, 0).filter(|_| (0..YEAR_9000).contains(&typed));
    let first = first.ok_or_else(|| Code::BadTime.because("the start is out of range"))?;
    let first = first.with_timezone(&zone).naive_local();
    let horizon = first + TimeDelta::days(MAX_YEARS * 366);
    let walls = rule.pattern.clone().build(rrule::Tz::UTC.from_utc_datetime(&first)).map_err(rule::malformed)?.limit();

    let mut starts = Vec::<Start>::new();
    for wall in walls.into_iter().map(|wall| wall.naive_utc()) {
        let time = if wall == first { typed } else { time_of(wall, zone) };
        match rule.end {
            End::Local(last) if wall > last => break,
            End::Utc(last) if time > last.and_utc().timestamp() => break,
            _ if starts.last().is_some_and(|before| before.time >= time) || time < typed => continue,
            _ if wall > horizon || starts.len() == MAX_OCCURRENCES => {
                return Err(Code::BadTime.because(format!(
                    "a standing reservation has at most {MAX_OCCURRENCES} occurrences, within {MAX_YEARS} years"
                )));
            }
            _ => starts.push(Start { wall, time }),
        }
        if matches!(rule.end, End::Count(count) if count == starts.len()) {
            return Ok(starts);
        }
    }
    match rule.end {
        _ if starts.is_empty() => Err(Code::BadTime.because("the rule has no occurrence at or after the start")),
        End::Count(count) => Err(Code::BadTime.because(format!("the rule has fewer than {count} occurrences"))),
        _ => Ok(starts),
    }
}

fn time_of(wall: NaiveDateTime, zone: Tz) -> i64 {
    let offset = zone.offset_from_local_datetime(&wall).earliest();
    let offset = offset.unwrap_or_else(|| zone.offset_from_utc_datetime(&(wall - TimeDelta::days(1))));
    wall.and_utc().timestamp() - i64::from(offset.fix().local_minus_utc())
}

#[cfg(test)]
mod tests;

//! What `{job}`, `{resv2}` and `{start+7d}` stand for in one test.

use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow, ensure};
use grapnel_hook_api::{Duration, Kind, Text};
use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp};
use regex::{Captures, Regex};

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{(?:(job|resv)([0-9]*)|start(?: *([-+]) *([^{}]+))?)\}").expect("a valid pattern"));

pub struct Names {
    /// Seconds since 1970.
    pub start: i64,
    pub made: Vec<(Kind, Text)>,
}

impl Names {
    /// With times as commands take them.
    pub fn expand(&self, text: &str) -> Result<String> {
        self.expand_with(text, |time| time.to_zoned_datetime(TimeZone::system()).strftime("%Y%m%d%H%M.%S").to_string())
    }

    /// With times as attributes hold them.
    pub fn expand_to_seconds(&self, text: &str) -> Result<String> {
        self.expand_with(text, |time| time.as_second().to_string())
    }

    fn expand_with(&self, text: &str, show: impl Fn(Timestamp) -> String) -> Result<String> {
        let (mut expanded, mut copied) = (String::new(), 0);
        let is_shells = |found: &Captures<'_>| text[..found.get_match().start()].ends_with('$');
        for found in PLACEHOLDER.captures_iter(text).filter(|found| !is_shells(found)) {
            expanded += &text[copied..found.get_match().start()];
            expanded += &if found.get(1).is_some() { self.id(&found)? } else { show(self.time(&found)?) };
            copied = found.get_match().end();
        }
        Ok(expanded + &text[copied..])
    }

    fn id(&self, found: &Captures<'_>) -> Result<String> {
        let (kind, noun) = if &found[1] == "job" { (Kind::Job, "job") } else { (Kind::Resv, "reservation") };
        let mut made = self.made.iter().filter(|(known, _)| *known == kind);
        let chosen = match &found[2] {
            "" => made.next_back(),
            number => number.parse::<usize>().ok().and_then(|number| made.nth(number.checked_sub(1)?)),
        };
        let (_, id) = chosen.ok_or_else(|| anyhow!("{}: the test has made no such {noun}", &found[0]))?;
        Ok(id.split('.').next().unwrap_or(id).into())
    }

    fn time(&self, found: &Captures<'_>) -> Result<Timestamp> {
        let offset = found.get(4).map_or(Ok(0), |length| seconds(length.as_str()))?;
        let earlier = found.get(3).is_some_and(|sign| sign.as_str() == "-");
        Timestamp::from_second(self.start + if earlier { -offset } else { offset }).context(found[0].to_owned())
    }
}

/// Reads a length of time, as `1h30m`, `7d` or PBS's `01:30:00`.
pub fn seconds(text: &str) -> Result<i64> {
    const MAX_SECONDS: i64 = 100 * 366 * 86_400;
    let span = || text.trim().parse::<Span>()?.to_duration(SpanRelativeTo::days_are_24_hours());
    let seconds =
        text.parse::<Duration>().map(|length| length.seconds()).or_else(|_| span().map(|span| span.as_secs()));
    let seconds =
        seconds.map_err(|_| anyhow!("\"{text}\" is not a length of time, such as 90s, 1h30m, 7d or 01:30:00"))?;
    ensure!((0..=MAX_SECONDS).contains(&seconds), "\"{text}\" is not between 0 and 100 years");
    Ok(seconds)
}

//! A length of time in whole seconds.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Text, ToText};

/// Prints as it was typed, since hooks see a request's own spelling, and otherwise as `HH:MM:SS`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Duration {
    seconds: i64,
    spelling: Option<Box<Text>>,
}

impl Duration {
    /// About 30,000 years: any date plus any duration still fits in milliseconds.
    pub const MAX_SECONDS: i64 = 1_000_000_000_000;

    pub fn from_seconds(seconds: i64) -> Self {
        Self { seconds, spelling: None }
    }

    pub fn seconds(&self) -> i64 {
        self.seconds.clamp(0, Self::MAX_SECONDS)
    }

    pub fn is_canonical(&self) -> bool {
        self.spelling.is_none()
    }
}

impl FromStr for Duration {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
        let seconds = sum_fields(whole, &[1, 60, 3600]).filter(|_| is_digits(fraction)).ok_or_else(|| {
            let advice =
                meant(text).map_or("[[hours:]minutes:]seconds".into(), |meant| Self::from_seconds(meant).to_text());
            format!("\"{text}\" is not a duration: write {advice}")
        })?;
        let rounding = i64::from(fraction.starts_with(['5', '6', '7', '8', '9']));
        Ok(Self { seconds: seconds + rounding, spelling: Some(Box::new(text.into())) })
    }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Adds up colon-separated fields, the last of which has the first unit.
fn sum_fields(text: &str, units: &[i64]) -> Option<i64> {
    let mut units = units.iter();
    let total = text.rsplit(':').try_fold(0_i64, |total, field| {
        let count: i64 = field.parse().ok().filter(|_| is_digits(field))?;
        total.checked_add(count.checked_mul(*units.next()?)?)
    });
    total.filter(|total| *total <= Duration::MAX_SECONDS)
}

/// What a spelling from another batch system means there.
fn meant(text: &str) -> Option<i64> {
    let suffixed = [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400)]
        .into_iter()
        .find_map(|(suffix, unit)| sum_fields(text.to_ascii_lowercase().strip_suffix(suffix)?, &[unit]));
    suffixed.or_else(|| sum_fields(text, &[1, 60, 3600, 86_400]).filter(|_| text.matches(':').count() == 3))
}

impl fmt::Display for Duration {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seconds = self.seconds();
        match &self.spelling {
            Some(spelling) => out.write_str(spelling),
            None => write!(out, "{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60),
        }
    }
}

impl PartialEq for Duration {
    fn eq(&self, other: &Self) -> bool {
        self.seconds() == other.seconds()
    }
}

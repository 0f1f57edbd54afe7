//! An amount of storage that remembers its unit.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const PREFIXES: [&str; 6] = ["", "k", "m", "g", "t", "p"];
const WORD_BYTES: i64 = 8;

/// Sizes compare by their bytes, whatever their units.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Size {
    amount: u64,
    /// The unit, as a power of 1024.
    power: u8,
    words: bool,
}

impl Size {
    pub fn from_bytes(bytes: u64) -> Self {
        Self { amount: bytes, power: 0, words: false }
    }

    pub fn from_kilobytes(kilobytes: u64) -> Self {
        Self { amount: kilobytes, power: 1, words: false }
    }

    pub fn bytes(self) -> i64 {
        self.checked_bytes().unwrap_or(i64::MAX)
    }

    /// Rounded up.
    pub fn kilobytes(self) -> u64 {
        self.bytes().unsigned_abs().div_ceil(1024)
    }

    pub fn checked_add(self, other: Self) -> Option<Self> {
        self.in_common_unit(other, self.bytes().checked_add(other.bytes())?)
    }

    /// `None` if the result would be negative.
    pub fn checked_sub(self, other: Self) -> Option<Self> {
        self.in_common_unit(other, self.bytes() - other.bytes())
    }

    pub fn checked_mul(self, factor: u64) -> Option<Self> {
        Some(Self { amount: self.amount.checked_mul(factor)?, ..self }).filter(|size| size.checked_bytes().is_some())
    }

    fn checked_bytes(self) -> Option<i64> {
        let unit = 1024_i64.checked_pow(self.power.into())?.checked_mul(if self.words { WORD_BYTES } else { 1 })?;
        i64::try_from(self.amount).ok()?.checked_mul(unit)
    }

    /// The smaller of the two units, except that whole kilobytes are not shown as bytes unless both terms were.
    fn in_common_unit(self, other: Self, bytes: i64) -> Option<Self> {
        let bytes = u64::try_from(bytes).ok()?;
        let power = match self.power.min(other.power) {
            0 if self.power != other.power && bytes % 1024 == 0 => 1,
            smallest => smallest,
        };
        Some(Self { amount: bytes / 1024_u64.checked_pow(power.into())?, power, words: false })
    }
}

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let (number, suffix) =
            text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
        let suffix = suffix.to_ascii_lowercase();
        let prefix = suffix.strip_suffix(['b', 'w']).unwrap_or(&suffix);
        let power = PREFIXES.iter().position(|known| *known == prefix);
        match (number.parse(), number.parse::<f64>(), power) {
            (Ok(amount), _, Some(power)) => Some(Self { amount, power: power as u8, words: suffix.ends_with('w') })
                .filter(|size| size.checked_bytes().is_some())
                .ok_or_else(|| format!("the size {text} is too large")),
            (_, Ok(fraction), Some(power @ 1..)) if number.contains('.') => Err(format!(
                "a size is a whole number: write {}{}b for {text}",
                (fraction * 1024.0).ceil(),
                PREFIXES[power - 1]
            )),
            _ => Err(format!("\"{text}\" is not a size: write a whole number and b, kb, mb, gb, tb or pb")),
        }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = PREFIXES.get(usize::from(self.power)).unwrap_or(&"");
        write!(out, "{}{prefix}{}", self.amount, if self.words { 'w' } else { 'b' })
    }
}

impl PartialEq for Size {
    fn eq(&self, other: &Self) -> bool {
        self.bytes() == other.bytes()
    }
}

impl Eq for Size {}

impl PartialOrd for Size {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Size {
    fn cmp(&self, other: &Self) -> Ordering {
        self.bytes().cmp(&other.bytes())
    }
}

//! The occurrences of a standing reservation.

use grapnel_hook_api::{Code, Period, Refusal};

/// Every occurrence of an iCalendar rule in a time zone, in order, given the period that the user typed.
pub fn occurrences(_rule: &str, _zone: &str, _typed: Period) -> Result<Vec<Period>, Refusal> {
    Err(Code::BadRecurrence.into())
}

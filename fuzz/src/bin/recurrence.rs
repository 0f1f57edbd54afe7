//! Any rule gives occurrences that do not overlap, or a refusal.
#![no_main]

use grapnel_core::recurrence::occurrences;
use grapnel_hook_api::Period;

libfuzzer_sys::fuzz_target!(|rule: &str| {
    if let Ok(found) = occurrences(rule, "Europe/Berlin", Period { start: 1_901_120_400, end: 1_901_120_460 }) {
        assert!(!found.is_empty() && found.is_sorted_by(|first, second| first.end <= second.start));
    }
});

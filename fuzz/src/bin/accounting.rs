//! Any line gives a record whose keys are single words, or a reason.
#![no_main]

use grapnel_toolkit::accounting::Record;

libfuzzer_sys::fuzz_target!(|line: &str| {
    if let Ok(record) = Record::parse(line) {
        assert!(record.fields().all(|(key, _)| !key.contains([' ', '='])));
    }
});

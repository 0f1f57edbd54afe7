//! Any script gives its `#PBS` directives, in order, or an error.
#![no_main]

use grapnel_commands::qsub::{clean, directives};

libfuzzer_sys::fuzz_target!(|script: &[u8]| {
    if let Ok(found) = directives(&clean(script.to_vec()), "#PBS") {
        assert!(found.is_sorted_by(|first, second| first.line < second.line));
    }
});

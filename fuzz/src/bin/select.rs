//! A select that parses can be checked and grown, and reads back the same once printed.
#![no_main]

use grapnel_hook_api::{Growth, ResourceDefs, Select};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(select) = Select::parse(text) else { return };
    let defs = ResourceDefs::default();
    for chunk in &select.chunks {
        let _ = chunk.values(&defs);
    }
    assert!(select.increment(|_| Growth::Percent(10.0)).count() >= select.count());
    assert_eq!(Select::parse(&select.to_string()), Ok(select));
});

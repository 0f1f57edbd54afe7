//! Any line gives `qmgr` statements or an error.
#![no_main]

libfuzzer_sys::fuzz_target!(|line: &str| {
    let _ = grapnel_commands::qmgr::parse(line);
});

//! A place, and every other small language of attributes, keeps a text in a form that it reads again unchanged.
#![no_main]

use grapnel_hook_api::{Duration, Size, Syntax};

libfuzzer_sys::fuzz_target!(|text: &str| {
    for syntax in Syntax::CLASSES.iter().map(|(syntax, _)| *syntax).chain([Syntax::Limit, Syntax::JobName]) {
        if let Ok(kept) = syntax.read(text) {
            assert_eq!(syntax.read(&kept), Ok(kept.clone()), "{syntax:?}");
        }
    }
    if let Ok(size) = text.parse::<Size>() {
        assert_eq!(size.to_string().parse(), Ok(size));
    }
    if let Ok(duration) = text.parse::<Duration>() {
        assert_eq!(duration.to_string().parse(), Ok(duration));
    }
});

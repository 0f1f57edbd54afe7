//! Whatever the translator makes of a `-l` list is a valid select and place, and each refusal has a cause.
#![no_main]

use grapnel_hook_api::{Place, ResourceDefs, Resources, Select, legacy};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let defs = ResourceDefs::default();
    let read = |item: &str| {
        let (name, value) = item.split_once('=')?;
        let def = defs.get(name)?;
        Some((def.name.clone(), def.parse_request(value).ok()?))
    };
    let request: Resources = text.split(',').filter_map(read).collect();
    match legacy::translate(&request, &defs, &mut |name| name.starts_with("node") && name.len() < 7) {
        Ok(None) => {}
        Ok(Some(made)) => {
            made.place.parse::<Place>().unwrap();
            for chunk in Select::parse(&made.select).unwrap().chunks {
                chunk.values(&defs).unwrap();
            }
        }
        Err(refusal) => assert!(refusal.cause.is_some(), "{refusal}"),
    }
});

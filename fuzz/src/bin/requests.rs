//! The commands' protocol: whatever requests a manager sends, the core goes on, and what it stores can be restored.
#![no_main]

use std::collections::BTreeMap;
use std::sync::Arc;

use grapnel_core::{Caller, Change, Core, Input, Settings, User};
use grapnel_wire::{Request, Response, frame};

const START: i64 = 1_900_000_000_000;
/// Between two requests. A frame's header would make nearly every mutation fail at the length.
const SEPARATOR: u8 = 0xfe;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = bytes.first_chunk().map(|header| frame::body_length(*header, frame::MAX_REQUEST_BYTES));
    let _ = frame::decode::<Response>(bytes);

    let (name, admin) = ("head".into(), "root".into());
    let settings = Settings { name, admin, simulate: true, host_ncpus: 8, ..Settings::default() };
    let user = Arc::new(User { name: "root".into(), groups: vec!["root".into()], ..User::default() });
    let (mut core, mut now, mut rows) = (Core::new(settings.clone(), START), START, BTreeMap::new());
    core.furnish(3);
    let requests = bytes.split(|byte| *byte == SEPARATOR).filter_map(|body| frame::decode::<Request>(body).ok());
    for (client, request) in (0..).zip(requests) {
        core.step(now, Input::Request { client, caller: Caller { user: user.clone(), hook: None }, request });
        now += 10_000;
        core.step(now, Input::Tick);
    }
    for change in core.take_changes() {
        match change {
            Change::Put { key, row } => drop(rows.insert(key, row)),
            Change::Delete { key } => drop(rows.remove(&key)),
            _ => {}
        }
    }
    Core::restore(settings, now, rows.into_iter()).unwrap().step(now, Input::Tick);
});

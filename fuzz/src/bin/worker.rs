//! The workers' protocol: whatever a worker reports is read or refused, and its edits are checked.
#![no_main]

use grapnel_hook_api::{Attrs, Event, Invocation, Kind, Object, ResourceDefs, Role};
use grapnel_runtime::protocol::{Inbox, MAX_REPORT_BYTES, Report};

fn receive(mut bytes: &[u8]) -> Option<Report> {
    let mut inbox = Inbox::new(MAX_REPORT_BYTES);
    while !bytes.is_empty() {
        let count = std::io::Read::read(&mut bytes, inbox.space()).unwrap();
        inbox.filled(count);
    }
    inbox.take().ok()?
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    receive(bytes);
    let framed = [&(bytes.len() as u32).to_le_bytes(), bytes].concat();
    let Some(Report::Done { number, outcome }) = receive(&framed) else { return };

    let event = Event::ALL[number as usize % Event::ALL.len()];
    let mut invocation = Invocation::new(event, 1_900_000_000, "head".into(), 0, Attrs::default());
    for (role, kind) in [(Role::Job, Kind::Job), (Role::Resv, Kind::Resv), (Role::VnodeList, Kind::Vnode)] {
        invocation = invocation.with(role, Object::new(kind, "1", Attrs::default()));
    }
    let defs = ResourceDefs::default();
    for edit in outcome.edits {
        let _ = invocation.apply(edit, &defs);
    }
});

//! A server's database holds these things by position, so a position that has been used never changes.
//! New rows go at the end of their table, and may be added to `data/positions.txt`.

use grapnel_hook_api::{Attr, Event, Kind, Resources, Size, Value, Vars};

fn row(what: &str, name: &str, value: &impl serde::Serialize) -> String {
    let bytes: Vec<_> = postcard::to_stdvec(value).unwrap().iter().map(|byte| format!("{byte:02x}")).collect();
    format!("{what} {name} {}", bytes.concat())
}

fn rows() -> Vec<String> {
    let values = [
        ("Bool", true.into()),
        ("Long", 7.into()),
        ("Float", 0.5.into()),
        ("Size", Size::from_kilobytes(7).into()),
        ("Duration", Value::seconds(7)),
        ("Text", "a".into()),
        ("List", Value::list(["a", "b"])),
        ("Resources", Resources::from_iter([("a".into(), 7.into())]).into()),
        ("Vars", Vars::from_iter([("a", "b")]).into()),
    ];
    let attrs = Kind::ALL.into_iter().flat_map(Attr::all);
    (Kind::ALL.iter().map(|kind| row("kind", kind.name(), kind)))
        .chain(Event::ALL.iter().map(|event| row("event", event.name(), event)))
        .chain(values.iter().map(|(name, value)| row("value", name, value)))
        .chain(attrs.map(|attr| row("attribute", &format!("{}.{}", attr.kind().name(), attr.name()), &attr)))
        .collect()
}

#[test]
fn kinds_events_values_and_attributes_are_stored_as_they_always_were() {
    let rows = rows();
    let moved: Vec<_> =
        include_str!("data/positions.txt").lines().filter(|old| !rows.iter().any(|row| row == old)).collect();
    assert!(moved.is_empty(), "moved or gone: {moved:#?}\nnow:\n{}", rows.join("\n"));
}

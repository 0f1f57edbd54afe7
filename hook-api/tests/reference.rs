//! Generates `docs/hook-reference.md` from the tables, and fails if the committed page differs.

use std::collections::BTreeMap;
use std::fmt::{Display, Result, Write};
use std::fs;

use grapnel_hook_api::attribute::INERT;
use grapnel_hook_api::event::Shape;
use grapnel_hook_api::session::{METHODS, Returns};
use grapnel_hook_api::{Attr, Event, Events, Kind, ResourceDefs, Role, constants, resource};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/hook-reference.md");
const UPDATE: &str = "UPDATE_GENERATED=1 cargo test -p grapnel-hook-api --test reference";

#[test]
fn the_reference_page_matches_the_tables() {
    let mut expected = String::new();
    generate(&mut expected).unwrap();
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        fs::write(PAGE, expected).unwrap();
    } else {
        assert!(fs::read_to_string(PAGE).unwrap() == expected, "the reference page is out of date: run {UPDATE}");
    }
}

fn generate(out: &mut String) -> Result {
    writeln!(
        out,
        "<!-- Generated from the tables in hook-api: {UPDATE} -->\n\n# Hook reference\n\n\
         The events, objects, resources and constants that hooks see. They are the same in [Python](python-hooks.md),\n\
         [Lua](lua-hooks.md) and [WASM](wasm-hooks.md). An attribute with no note means what it does in PBS."
    )?;
    events(out)?;
    Kind::SEEN_BY_HOOKS.into_iter().try_for_each(|kind| object(out, kind))?;
    resources(out)?;
    named_numbers(out)
}

fn table(out: &mut String, columns: &[&str]) -> Result {
    writeln!(out, "\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()))
}

fn code(names: impl IntoIterator<Item = impl Display>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

fn events(out: &mut String) -> Result {
    writeln!(out, "\n## Events\n\nThe host events, whose names start with `exec`, fire once for each host.")?;
    table(out, &["Event", "`type`", "Has", "A reject stops it", "When"])?;
    for def in Event::ALL.iter().map(|event| event.def()) {
        let members = def.roles.iter().map(|role| role.def()).filter(|role| role.owner == Kind::Event);
        let has = code(members.map(|role| role.name).chain(def.fields.iter().map(|field| field.name())));
        let vetoes = if def.vetoes { "yes" } else { "no" };
        writeln!(out, "| `{}` | {} | {has} | {vetoes} | {} |", def.name, def.number, def.doc)?;
    }
    writeln!(out, "\nThese events of PBS never fire: {}.", code(Event::NEVER_FIRED.map(|(name, _)| name)))
}

fn setters(events: Events) -> String {
    let on_every_host_event = Events::ON_HOST.iter().all(|event| events.contains(event));
    let named = events.iter().filter(|event| !(on_every_host_event && event.is_on_host())).map(Event::name);
    named.chain(on_every_host_event.then_some("host events")).collect::<Vec<_>>().join(", ")
}

fn object(out: &mut String, kind: Kind) -> Result {
    writeln!(out, "\n## The `{}` object", kind.name())?;
    table(out, &["Attribute", "Type", "Set by hooks of", "Note"])?;
    writeln!(out, "| `{}` | text |  | The object prints as this. |", kind.name_attribute())?;
    for role in Role::MEMBERS.map(Role::def).iter().filter(|role| role.owner == kind) {
        let shape = match role.shape {
            Shape::One => "",
            Shape::ByName => " objects by name",
            Shape::InOrder => " objects in a list",
        };
        let note = if role.editable { "" } else { "Read-only throughout." };
        writeln!(out, "| `{}` | `{}`{shape} |  | {note} |", role.name, role.kind.name())?;
    }
    let mut attrs: Vec<_> = Attr::all(kind).collect();
    attrs.sort_by_key(|attr| attr.name().to_lowercase());
    for attr in attrs {
        let def = attr.def();
        let note = format!("{} {}", def.doc, if attr.has(INERT) { "Stored, with no effect." } else { "" });
        writeln!(
            out,
            "| `{}` | {} | {} | {} |",
            def.name,
            def.value_type.description(),
            setters(def.hooks),
            note.trim()
        )?;
    }
    methods(out, kind)
}

fn methods(out: &mut String, kind: Kind) -> Result {
    for (row, method) in METHODS.iter().filter(|method| method.kind == kind).enumerate() {
        if row == 0 {
            table(out, &["Method", "Gives", "Note"])?;
        }
        let gives = match method.returns {
            Returns::Never => "does not return".into(),
            Returns::Nothing => "nothing".into(),
            Returns::Bool => "a boolean".into(),
            Returns::Select => "a select, or nothing".into(),
            Returns::Object(kind) => format!("a `{}`, or nothing", kind.name()),
            Returns::Objects(kind) => format!("a list of `{}`", kind.name()),
            Returns::Path => "a path, or nothing".into(),
            Returns::Texts => "a list of texts".into(),
            Returns::Numbers => "a list of numbers".into(),
        };
        writeln!(out, "| `{}({})` | {gives} | {} |", method.name, method.parameters.join(", "), method.doc)?;
    }
    Ok(())
}

fn resources(out: &mut String) -> Result {
    writeln!(out, "\n## Standard resources\n\nA site adds its own with `qmgr -c 'create resource ...'`.")?;
    table(out, &["Resource", "Type", "Note"])?;
    for def in ResourceDefs::default().iter() {
        let traits = [
            (def.is_host_level(), "goes in a chunk"),
            (def.is_summed(), "counted"),
            (def.has(resource::READ_ONLY), "users cannot ask for it"),
            (def.has(resource::RUNNING), "may change while the job runs"),
            (def.has(resource::INERT), "stored, with no effect"),
        ];
        let note: Vec<_> = traits.iter().filter(|(holds, _)| *holds).map(|(_, words)| *words).collect();
        writeln!(out, "| `{}` | {} | {} |", def.name, def.kind.value_type().description(), note.join("; "))?;
    }
    Ok(())
}

fn named_numbers(out: &mut String) -> Result {
    writeln!(out, "\n## Constants\n\nEach event's name in capitals, such as `QUEUEJOB`, is its `type`.")?;
    let mut families = BTreeMap::<_, Vec<_>>::new();
    for (name, number) in constants::all().into_iter().filter(|(name, _)| Event::named(name).is_err()) {
        let family = name.split('_').next().unwrap_or_default().to_owned();
        families.entry(family).or_default().push(format!("`{name}` {number}"));
    }
    table(out, &["Family", "Names and numbers"])?;
    families.iter().try_for_each(|(family, members)| writeln!(out, "| `{family}` | {} |", members.join(", ")))?;
    writeln!(
        out,
        "\nIn Python and Lua, these map numbers back to names: {}.",
        code(constants::REVERSE_MAPS.map(|map| map.0))
    )
}

//! A decision as the forwarder takes it: edits in PBS's terms, and the words of a refusal.

use std::path::Path;

use grapnel_core::forward::Decision;
use grapnel_hook_api::attribute::{job, resv};
use grapnel_hook_api::event::Shape;
use grapnel_hook_api::{Attr, Code, Edit, Event, Invocation, Refusal, Value};
use serde_json::{Value as Json, json};

use super::objects::write_arguments;

/// PBS gives a job its id only after the hooks, so the job carries the name of its first traces.
pub const REFERENCE_VARIABLE: &str = "GRAPNEL_REF";

pub fn write(mut decision: Decision, conf_file: &Path) -> Json {
    let event = decision.invocation.event;
    if let Some(reference) = decision.reference.as_ref().filter(|_| decision.refusal.is_none()) {
        decision.edits.push(Edit::SetVariable {
            target: Invocation::MAIN,
            attr: if event == Event::ResvSub { resv::VARIABLE_LIST } else { job::VARIABLE_LIST },
            name: REFERENCE_VARIABLE.into(),
            value: Some(reference.as_bytes().into()),
        });
    }
    let edits: Vec<_> = decision.edits.iter().filter_map(|edit| write_edit(&decision.invocation, edit)).collect();
    json!({ "edits": edits, "reject": decision.refusal.as_ref().map(|refusal| message(refusal, &decision, conf_file)) })
}

/// The other commands print an id right after the message, so only a submission's can have more lines.
fn message(refusal: &Refusal, decision: &Decision, conf_file: &Path) -> String {
    if !matches!(decision.invocation.event, Event::QueueJob | Event::ResvSub) {
        return if refusal.code == Code::Hook { refusal.text.clone() } else { refusal.to_string() };
    }
    let explain = format!("PBS_CONF_FILE={} grapnel explain", conf_file.display());
    let hint = decision.reference.iter().map(|name| format!("for what each hook did, run: {explain} {name}"));
    let notes = refusal.cause.iter().chain(&decision.notes).cloned().chain(hint);
    notes.fold(refusal.text.clone(), |text, note| format!("{text}\ngrapnel: {note}"))
}

/// `[verb, role, member, attribute, key, value]`.
fn write_edit(invocation: &Invocation, edit: &Edit) -> Option<Json> {
    let Some(target) = edit.target() else {
        let Edit::AddVnode { name } = edit else { return None };
        return Some(json!(["add", "vnode_list", name, "vnode_list", null, null]));
    };
    let subject = invocation.subjects.get(target)?;
    let role = subject.role.def();
    let (role, member) = (role.name, (role.shape == Shape::ByName).then_some(&subject.object.name));
    let lossy = |bytes| String::from_utf8_lossy(bytes);
    Some(match edit {
        Edit::Set { attr, key, value, .. } => {
            json!(["set", role, member, attr.name(), key, value.as_ref().map(|value| write_value(*attr, value))])
        }
        Edit::SetVariable { attr, name, value, .. } => {
            json!(["variable", role, member, attr.name(), lossy(name), value.as_deref().map(lossy)])
        }
        Edit::Rerun { .. } => json!(["call", role, member, "rerun", null, null]),
        Edit::Delete { .. } => json!(["call", role, member, "delete", null, null]),
        Edit::AddVnode { .. } | Edit::Prune { .. } => return None,
    })
}

fn write_value(attr: Attr, value: &Value) -> Json {
    match value {
        Value::Bool(flag) => json!(flag),
        Value::Long(number) => json!(number),
        Value::Float(number) => json!(number),
        Value::List(words) if attr == job::ARGUMENT_LIST => json!(write_arguments(words)),
        other => json!(other.to_string()),
    }
}

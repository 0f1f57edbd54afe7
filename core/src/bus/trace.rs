//! The record of a chain for `explain`, bounded in size whatever its hooks did.

use grapnel_hook_api::{Attr, Edit, Event, Invocation, Role, Text, ToText, Type, Verdict, text};
use grapnel_wire::{Change, Step, Trace};

const MAX_CHANGES: usize = 64;
const MAX_LOG_LINES: usize = 64;
const MAX_TEXT_BYTES: usize = 2048;

fn cut(text: &str) -> Text {
    let end = text.floor_char_boundary(MAX_TEXT_BYTES);
    text!("{}{}", &text[..end], if end < text.len() { "..." } else { "" })
}

pub(super) fn keep_log(logs: &mut Vec<String>, line: &str) {
    if logs.len() < MAX_LOG_LINES {
        logs.push(cut(line).into());
    }
}

/// `None` if there is nothing to tell. The operation's end fills in the subject and its owner.
pub(super) fn of_chain(invocation: &Invocation, steps: Vec<Step>) -> Option<Trace> {
    let event = invocation.event;
    // These fire all day, and would push what users ask about out of the store.
    let is_routine =
        matches!(event, Event::Periodic | Event::ExecHostPeriodic | Event::Management | Event::ModifyVnode);
    let tells = |step: &Step| {
        let acted = step.verdict != Verdict::Accept || !step.changes.is_empty();
        if is_routine {
            matches!(step.verdict, Verdict::Fail(_)) || (step.audit && acted)
        } else {
            acted || !step.builtin
        }
    };
    let host = event.is_on_host().then(|| invocation.host.clone());
    steps.iter().any(tells).then(|| Trace {
        subject: Text::default(),
        owner: Text::default(),
        time: invocation.now,
        event,
        host,
        steps,
    })
}

/// What the edits came to: each thing once, and only if it is no longer what it was.
pub(super) fn changes(before: &Invocation, after: &Invocation, edits: &[Edit]) -> Vec<Change> {
    let mut changes: Vec<Change> = Vec::new();
    for change in edits.iter().map(|edit| describe(before, after, edit)) {
        if changes.len() == MAX_CHANGES {
            break;
        }
        if change.before != change.after && changes.iter().all(|known| known.what != change.what) {
            changes.push(change);
        }
    }
    changes
}

fn describe(before: &Invocation, after: &Invocation, edit: &Edit) -> Change {
    let prefix = match edit.target().and_then(|target| after.subjects.get(target)) {
        Some(subject) if !matches!(subject.role, Role::Event | Role::Job | Role::Resv) => {
            text!("{} {} ", subject.object.kind.name(), subject.object.name)
        }
        _ => Text::default(),
    };
    let action = |what: &str, detail: &str| Change {
        what: text!("{prefix}{what}"),
        before: None,
        after: Some(cut(detail)),
        secret: false,
    };
    let (target, attr, key) = match edit {
        Edit::Set { target, attr, key, .. } => (*target, *attr, key.as_deref().map(str::as_bytes)),
        Edit::SetVariable { target, attr, name, .. } => (*target, *attr, Some(&name[..])),
        Edit::AddVnode { name } => return action(&text!("vnode {name}"), "added"),
        Edit::Rerun { .. } => return action("rerun()", "called"),
        Edit::Delete { .. } => return action("delete()", "called"),
        Edit::Prune { keep_select, .. } => return action("release_nodes()", keep_select),
    };
    let what = match key {
        Some(key) => text!("{prefix}{}.{}", attr.name(), cut(&String::from_utf8_lossy(key))),
        None => text!("{prefix}{}", attr.name()),
    };
    Change {
        what,
        before: read(before, target, attr, key),
        after: read(after, target, attr, key),
        secret: attr.value_type() == Type::Vars,
    }
}

fn read(invocation: &Invocation, target: usize, attr: Attr, key: Option<&[u8]>) -> Option<Text> {
    let value = invocation.subjects.get(target)?.object.attrs.get(attr)?;
    let text = match (key, value.as_vars()) {
        (None, _) => attr.value_type().show(value).to_text(),
        (Some(name), Some(vars)) => String::from_utf8_lossy(vars.get(name)?).into(),
        (Some(name), None) => value.as_resources()?.get(&String::from_utf8_lossy(name))?.to_text(),
    };
    Some(cut(&text))
}

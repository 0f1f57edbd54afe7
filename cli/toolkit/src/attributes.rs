//! An object's attributes under the names that `qstat -f` gives them, and the hosts that it holds.

use grapnel_hook_api::attribute::{job, resv, vnode};
use grapnel_hook_api::{Attr, ExecVnode, Kind, Object, Text, ToText, Value, text};

use crate::offline::Offline;

/// One entry for a plain attribute, and one for each resource or variable of the others.
pub fn flatten(attr: Attr, value: &Value) -> Vec<(Text, Text)> {
    let (name, lossy) = (attr.name(), String::from_utf8_lossy);
    match value {
        Value::Resources(all) => all.iter().map(|(key, value)| (text!("{name}.{key}"), value.to_text())).collect(),
        Value::Vars(all) => {
            all.iter().map(|(key, value)| (text!("{name}.{}", lossy(key)), lossy(value).into())).collect()
        }
        _ => vec![(name.into(), attr.value_type().show(value).to_text())],
    }
}

/// Where a job runs or a reservation lies. A job that has ended holds nothing.
pub fn placement(object: &Object) -> Option<&str> {
    let state = object.attrs.get(job::STATE).map(|state| job::STATE.value_type().show(state).to_text());
    match object.kind {
        Kind::Job if matches!(state.as_deref(), Some("F" | "X")) => None,
        Kind::Job => object.attrs.text(job::EXEC_VNODE),
        _ => object.attrs.text(resv::NODES),
    }
}

/// The hosts of its placement, each once and in order.
pub fn hosts(server: &Offline<'_>, object: &Object) -> Vec<Text> {
    let placed: ExecVnode = placement(object).and_then(|text| text.parse().ok()).unwrap_or_default();
    let host = |name: &Text| {
        let node = server.find(Kind::Vnode, name);
        let host = node.as_ref().and_then(|node| node.attrs.resources(vnode::RESOURCES_AVAILABLE).text("host"));
        Text::from(host.unwrap_or(name))
    };
    let mut seen = std::collections::HashSet::new();
    placed.shares().map(|share| host(&share.vnode)).filter(|host| seen.insert(host.clone())).collect()
}

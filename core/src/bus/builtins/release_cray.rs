//! `pbs_release_cray`: refuses to release a vnode of a type that cannot leave a job.

use grapnel_hook_api::attribute::event;
use grapnel_hook_api::{Code, Invocation, Role, Value};
use serde::Deserialize;

use super::Edits;
use crate::Core;
use crate::op::Op;

/// The hook's config file, in JSON.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    /// A vnode is refused if its `vntype` starts with one of these.
    refuse: Vec<String>,
    /// Unless it is one of these.
    allow: Vec<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self { refuse: vec!["cray_".into()], allow: vec!["cray_compile".into()] }
    }
}

const NAME: &str = "pbs_release_cray";

impl Core {
    pub(crate) fn check_builtin_config(name: &str, content: &[u8]) -> Result<(), String> {
        if name != NAME {
            return Err(format!("{name} has no config file"));
        }
        serde_json::from_slice::<Config>(content).map(drop).map_err(|error| error.to_string())
    }
}

pub(super) fn run(core: &Core, _: &Op, invocation: &Invocation) -> Edits {
    let file = core.bus.get(NAME).and_then(|hook| hook.config.as_ref());
    let config: Config = file.and_then(|file| serde_json::from_slice(&file.content).ok()).unwrap_or_default();
    let is_refused = |vntype: &str| {
        config.refuse.iter().any(|start| vntype.starts_with(start)) && !config.allow.iter().any(|name| name == vntype)
    };
    for name in invocation.attrs(Role::Event).items(event::RELEASE_VNODES) {
        let vnode = core.vnodes.id_of(name).and_then(|id| core.vnodes.get(id));
        let types = vnode.and_then(|vnode| vnode.available().get("vntype")).map_or(&[][..], Value::items);
        if let Some(vntype) = types.iter().find(|vntype| is_refused(vntype)) {
            let refusal = Code::System.saying(format!("not currently supported on Cray X* series nodes: {name}"));
            return Err(refusal.because(format!("{NAME} keeps vnodes whose vntype is {vntype}")));
        }
    }
    Ok(Vec::new())
}

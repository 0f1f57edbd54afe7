//! `pbs_release_plan`: `-a`, `-k` and the names that a user typed become `event.release_vnodes`.

use foldhash::HashSet;
use grapnel_hook_api::attribute::event;
use grapnel_hook_api::{Code, Invocation, Role, Text, Value};

use super::{Edits, set_field, subject_id};
use crate::Core;
use crate::op::Op;

pub(super) fn run(core: &Core, _: &Op, invocation: &Invocation) -> Edits {
    let (fields, key) = (invocation.attrs(Role::Event), core.job_key(subject_id(invocation))?);
    let run = core.job(key)?.run().ok_or(Code::BadState)?;
    let vnodes = &core.vnodes;
    let hosts = vnodes.hosts_of(&run.chunks);
    let names: Vec<Text> = if let Some(count) = fields.long(event::KEEP_HOSTS) {
        let sisters = hosts.len().saturating_sub(1);
        if count as usize > sisters {
            return Err(Code::System.saying(format!("cannot keep {count} sister hosts: the job has {sisters}")));
        }
        let kept: HashSet<&str> = hosts.iter().take(count as usize + 1).map(Text::as_str).collect();
        core.vnode_names(run.chunks.iter().filter(|chunk| !kept.contains(vnodes.host_of(chunk))))
    } else if let Some(select) = fields.text(event::KEEP_SELECT) {
        core.vnodes_beyond(run, select, fields.text(event::CAUSE) == Some("prune"))?
    } else {
        // A host's name stands for the job's vnodes there.
        let typed = fields.items(event::RELEASE_VNODES);
        let held: HashSet<_> = run.chunks.iter().flat_map(|chunk| chunk.vnodes()).collect();
        let expand = |name: &Text| {
            let on_host = vnodes.host_id(name).into_iter().flat_map(|host| vnodes.on_host(host));
            let there: Vec<_> =
                on_host.filter(|(id, _)| held.contains(id)).map(|(_, vnode)| vnode.name.clone()).collect();
            if there.is_empty() { vec![name.clone()] } else { there }
        };
        let names: Vec<_> = typed.iter().flat_map(expand).collect();
        core.check_release(run, &names)?;
        names
    };
    Ok(vec![set_field(event::RELEASE_VNODES, Value::list(names))])
}

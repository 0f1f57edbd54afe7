//! `pbs_job_no_growth`: only a manager may make a running job larger.

use grapnel_hook_api::attribute::{event, job};
use grapnel_hook_api::{Access, Code, Invocation, Role};

use super::{Edits, subject_id};
use crate::Core;
use crate::op::Op;

pub(super) fn run(core: &Core, op: &Op, invocation: &Invocation) -> Edits {
    if invocation.attrs(Role::Event).text(event::CAUSE) != Some("resize") || op.rank >= Access::Manager {
        return Ok(Vec::new());
    }
    let key = core.job_key(subject_id(invocation))?;
    let (job, wanted) = (core.job(key)?, invocation.attrs(Role::Job));
    let refuse = |what: String| Code::Unauthorized.because(format!("only a manager may make a job larger: {what}"));
    for (name, amount) in wanted.resources(job::RESOURCE_LIST).iter() {
        let present = job.resources().get(name).and_then(|present| present.as_float()).unwrap_or(0.0);
        if core.defs.get(name).is_some_and(|def| def.is_summed())
            && amount.as_float().is_some_and(|amount| amount > present)
        {
            return Err(refuse(format!("it would have {name}={amount}")));
        }
    }
    let held: foldhash::HashSet<_> =
        job.run().iter().flat_map(|run| &run.chunks).flat_map(|chunk| chunk.vnodes()).collect();
    let placed = wanted
        .text(job::EXEC_VNODE)
        .and_then(|text| text.parse::<grapnel_hook_api::ExecVnode>().ok())
        .unwrap_or_default();
    match placed.shares().find(|share| core.vnodes.id_of(&share.vnode).is_none_or(|id| !held.contains(&id))) {
        Some(share) => Err(refuse(format!("it would gain {}", share.vnode))),
        None => Ok(Vec::new()),
    }
}

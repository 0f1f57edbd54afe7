//! `pbs_legacy_nodes`: `nodes=`, `procs=` and loose host resources become a select and a place.

use grapnel_hook_api::attribute::{job, resv};
use grapnel_hook_api::{Event, Invocation, Role};

use super::{Edits, set_resource, subject_id};
use crate::Core;
use crate::op::Op;

pub(super) fn run(core: &Core, op: &Op, invocation: &Invocation) -> Edits {
    let (role, attr) = if invocation.event == Event::ResvSub {
        (Role::Resv, resv::RESOURCE_LIST)
    } else {
        (Role::Job, job::RESOURCE_LIST)
    };
    let mut request = invocation.attrs(role).resources(attr).clone();
    if let Some(origin) = &op.origin {
        return origin.translation_edits(attr, &request);
    }
    // Unlike a job, a reservation may say how to place the one chunk that it gets by default.
    if invocation.event == Event::ResvSub && !request.contains("nodes") && !request.contains("procs") {
        request.remove("place");
    }
    if invocation.event == Event::ModifyJob {
        if !request.iter().any(|(name, _)| core.shapes_request(name)) {
            return Ok(Vec::new());
        }
        request = core.merge_request(core.job(core.job_key(subject_id(invocation))?)?, &request);
    }
    let Some(translation) = core.translate(&request)? else { return Ok(Vec::new()) };
    Ok(vec![
        set_resource(attr, "select", Some(translation.select.into())),
        set_resource(attr, "place", Some(translation.place.into())),
    ])
}

//! `pbs_ralter_select`: completes a new select with what hooks added to the present one, and picks the vnodes to drop.

use grapnel_hook_api::attribute::{event, resv};
use grapnel_hook_api::{Invocation, Role, Select, ToText, Value};

use super::{Edits, set_field, set_resource, subject_id};
use crate::Core;
use crate::op::Op;

pub(super) fn run(core: &Core, _: &Op, invocation: &Invocation) -> Edits {
    let request = invocation.attrs(Role::Resv).resources(resv::RESOURCE_LIST);
    let translation = core.translate(request)?;
    let mut edits: Vec<_> = translation
        .iter()
        .flat_map(|found| &found.absorbed)
        .map(|name| set_resource(resv::RESOURCE_LIST, name, None))
        .collect();
    let Some(typed) = translation.as_ref().map(|found| found.select.as_str()).or(request.text("select")) else {
        return Ok(edits);
    };
    let resv = core.resv(subject_id(invocation))?;
    let preferred = invocation.attrs(Role::Event).items(event::PREFER_RELEASE);
    let select = core.complete_select(resv, &Select::parse(typed)?)?;
    edits.push(set_resource(resv::RESOURCE_LIST, "select", Some(select.to_text().into())));
    if resv.has_begun() {
        let dropped = core.keep_for(resv, &core.chunk_with_defaults(&select, None)?.0, preferred)?.dropped;
        edits.push(set_field(event::PREFER_RELEASE, Value::list(core.vnode_names(dropped.iter()))));
    }
    Ok(edits)
}

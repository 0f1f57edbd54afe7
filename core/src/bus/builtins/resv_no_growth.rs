//! `pbs_resv_no_growth`: a reservation's new select must be made of chunks that it already has.

use grapnel_hook_api::attribute::resv;
use grapnel_hook_api::{Code, Invocation, Role, Select};

use super::{Edits, subject_id};
use crate::Core;
use crate::op::Op;

pub(super) fn run(core: &Core, _: &Op, invocation: &Invocation) -> Edits {
    let Some(select) = invocation.attrs(Role::Resv).resources(resv::RESOURCE_LIST).text("select") else {
        return Ok(Vec::new());
    };
    let resv = core.resv(subject_id(invocation))?;
    let (wanted, _) = core.chunk_with_defaults(&Select::parse(select)?, None)?;
    match core.keep_for(resv, &wanted, &[])?.more.chunks.first() {
        Some(more) => {
            let present = resv.resources().text("select").unwrap_or_default();
            Err(Code::SelectNotSubset
                .because(format!("{more} is more than the reservation has: its select is {present}")))
        }
        None => Ok(Vec::new()),
    }
}

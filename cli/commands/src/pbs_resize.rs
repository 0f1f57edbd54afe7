//! `pbs_resize`: gives a running job a new size.

use grapnel_hook_api::Code;
use grapnel_wire::{JobAction, Request};

use crate::Command;
use crate::arguments::Arguments;
use crate::session::{Outcome, Session, Stop};
use crate::{ids, lists};

pub const COMMAND: Command = Command {
    options: "j: l:",
    help: "usage: pbs_resize [-j job_identifier] -l select=...

Shrinks or grows a running job: that of -j, or the one in PBS_JOBID.
The select is the job's whole new shape, its primary host included.",
    run,
};

fn run(session: &mut Session, arguments: Arguments) -> Outcome {
    let select = arguments.value("l").filter(|_| arguments.operands.is_empty()).and_then(lists::lone_select);
    let select = select.ok_or_else(|| Stop::usage("give the new shape as -l select=..., and nothing else"))?;
    let id = ids::own_job(session, &arguments)?;
    let response = session.ask(Request::Job { id: id.clone(), action: JobAction::Resize { select } })?;
    match &response.result {
        Ok(_) => session.notes(&response.notes),
        Err(refusal) => Err(ids::refuse(session, refusal, &response.notes, &id, refusal.code == Code::UnknownJob)?),
    }
}

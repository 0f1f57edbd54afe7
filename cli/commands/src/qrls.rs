//! `qrls`: takes holds off jobs.

use grapnel_hook_api::attribute::job;
use grapnel_wire::JobAction;

use crate::Command;
use crate::arguments::Arguments;
use crate::ids::act_on_each;
use crate::options::checked;
use crate::session::{Outcome, Session};

pub const COMMAND: Command = Command {
    options: "h:",
    help: "usage: qrls [-h hold_list] job_identifier...

Releases held jobs.
  -h  the kinds of hold: u (user, the default), o (operator), s (system)",
    run,
};

fn run(session: &mut Session, arguments: Arguments) -> Outcome {
    let types = checked("h", job::HOLD_TYPES, arguments.value("h").unwrap_or("u"))?.value;
    act_on_each(session, &arguments.operands, &JobAction::Release { types })
}

//! `qrerun`: ends running jobs and queues them again.

use grapnel_wire::JobAction;

use crate::Command;
use crate::arguments::Arguments;
use crate::ids::act_on_each;
use crate::session::{Outcome, Session};

pub const COMMAND: Command = Command {
    options: "W:",
    help: "usage: qrerun [-W force] job_identifier...

Ends running jobs and queues them again.
  -W force  also a job that is not rerunnable",
    run,
};

fn run(session: &mut Session, arguments: Arguments) -> Outcome {
    act_on_each(session, &arguments.operands, &JobAction::Rerun { force: arguments.forced()? })
}

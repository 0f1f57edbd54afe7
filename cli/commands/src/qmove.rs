//! `qmove`: moves waiting jobs to another queue.

use grapnel_wire::JobAction;

use crate::Command;
use crate::arguments::Arguments;
use crate::ids::act_on_each;
use crate::session::{Outcome, Session};

pub const COMMAND: Command = Command {
    options: "",
    help: "usage: qmove destination job_identifier...

Moves jobs that are not running to another queue of the same server.",
    run,
};

fn run(session: &mut Session, arguments: Arguments) -> Outcome {
    let operands = arguments.required("a queue and a job")?;
    act_on_each(session, &operands[1..], &JobAction::Move { destination: operands[0].as_str().into() })
}

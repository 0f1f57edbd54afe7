//! `qrun`: starts jobs by hand.

use grapnel_wire::JobAction;

use crate::Command;
use crate::arguments::Arguments;
use crate::ids::act_on_each;
use crate::session::{Outcome, Session};

pub const COMMAND: Command = Command {
    options: "a H:",
    help: "usage: qrun [-a] [-H vnode_specification] job_identifier...

Starts jobs now, whatever the order and the limits say.
  -H  on these vnodes, such as (n1:ncpus=2)+(n2:ncpus=2); - lets the scheduler choose
  -a  the same as without it: qrun never waits for a job's processes",
    run,
};

fn run(session: &mut Session, arguments: Arguments) -> Outcome {
    let exec_vnode = arguments.value("H").filter(|vnodes| *vnodes != "-").map(Into::into);
    act_on_each(session, &arguments.operands, &JobAction::Run { exec_vnode })?;
    // Unlike the other commands, PBS's qrun does not exit with the error's number.
    session.status = session.status.min(2);
    Ok(())
}

//! `qsig`: signals, suspends and resumes running jobs.

use grapnel_wire::JobAction;

use crate::Command;
use crate::arguments::Arguments;
use crate::ids::act_on_each;
use crate::session::{Outcome, Session};

pub const COMMAND: Command = Command {
    options: "s:",
    help: "usage: qsig [-s signal] job_identifier...

Sends a signal to running jobs.
  -s  a name or a number (SIGTERM by default), suspend or resume",
    run,
};

fn run(session: &mut Session, arguments: Arguments) -> Outcome {
    let signal = arguments.value("s").unwrap_or("SIGTERM").into();
    act_on_each(session, &arguments.operands, &JobAction::Signal { signal })
}

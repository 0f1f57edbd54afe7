//! `qdel`: deletes jobs, subjobs and ranges of subjobs.

use grapnel_wire::JobAction;

use crate::Command;
use crate::arguments::Arguments;
use crate::ids::act_on_each;
use crate::session::{Outcome, Session, Stop};

pub const COMMAND: Command = Command {
    options: "W: x",
    help: "usage: qdel [-W force|suppress_email=N] [-x] job_identifier...

Deletes jobs. A running job gets SIGTERM, then SIGKILL.
  -W force  do not wait for the job to end
  -x        also remove it from the history",
    run,
};

fn run(session: &mut Session, arguments: Arguments) -> Outcome {
    let mut force = false;
    for (_, value) in arguments.iter().filter(|(option, _)| *option == "W") {
        match value {
            "force" => force = true,
            // No mail is ever sent.
            _ if value == "nomail" || value.starts_with("suppress_email=") => {}
            _ => return Err(Stop::illegal("W", format!("\"{value}\" is neither force nor suppress_email=N"))),
        }
    }
    act_on_each(session, &arguments.operands, &JobAction::Delete { force, history: arguments.has("x") })
}

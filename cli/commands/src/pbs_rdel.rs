//! `pbs_rdel`: deletes reservations, with their queues and jobs.

use grapnel_wire::Request;

use crate::Command;
use crate::arguments::Arguments;
use crate::ids;
use crate::session::{Outcome, Session};

pub const COMMAND: Command = Command {
    options: "",
    help: "usage: pbs_rdel resv_identifier...

Deletes reservations and the jobs in them. A standing reservation goes with all its occurrences.",
    run,
};

fn run(session: &mut Session, arguments: Arguments) -> Outcome {
    for operand in arguments.required("a reservation")? {
        let Some(id) = ids::resv_id(session, operand)? else { continue };
        let response = session.ask(Request::DeleteResv { id: id.clone() })?;
        match &response.result {
            Ok(_) => session.notes(&response.notes)?,
            Err(refusal) => drop(ids::refuse(session, refusal, &response.notes, &id, true)?),
        }
    }
    Ok(())
}

//! `pbs_ralter`: changes a reservation's times, size, name or access lists.

use grapnel_wire::{Reply, Request};

use crate::Command;
use crate::arguments::Arguments;
use crate::ids::resv_id;
use crate::resv_options::resv_settings;
use crate::session::{Outcome, Session, Stop, put};

pub const COMMAND: Command = Command {
    options: "D: E: G: I: l: m: M: N: q: R: U: W:",
    help: "usage: pbs_ralter [-R start] [-E end] [-D duration] [-l select=...] [-N name] [-U users] [-G groups]
\t[-I seconds] [-m mail_points] [-M mail_list] [-q server] [-W force] resv_identifier

Changes a reservation, or the next occurrence of a standing one.
  -R, -E, -D  a new start, end or duration     -l  a smaller select
  -U, -G      who may submit to it             -I  print CONFIRMED or DENIED
  -W force    for managers: the new times, whatever is in the way",
    run,
};

fn run(session: &mut Session, arguments: Arguments) -> Outcome {
    let (settings, force) = (resv_settings(session, &arguments)?, arguments.forced()?);
    let told = arguments.number::<u32>("I")?.is_some_and(|seconds| seconds > 0);
    let [operand] = &arguments.operands[..] else { return Err(Stop::usage("name one reservation")) };
    if settings.is_empty() {
        return Err(Stop::usage("give an option that says what to change"));
    }
    if settings
        .iter()
        .filter_map(|one| one.resource.as_deref())
        .any(|name| !["select", "nodes", "procs"].contains(&&*name.to_lowercase()))
    {
        return Err(Stop::usage("-l only allows for select"));
    }
    let id = resv_id(session, operand)?.ok_or(Stop::Told)?;
    let response = session.ask(Request::AlterResv { id, settings, force })?;
    let (Reply::Decided { id, confirmed }, mut notes) = session.accepted(response)? else {
        return Err(Stop::unexpected_reply());
    };
    let verdict = if !told {
        "ALTER REQUESTED"
    } else if confirmed {
        "CONFIRMED"
    } else {
        "DENIED"
    };
    put!(session.out, "pbs_ralter: {id} {verdict}\n");
    if !told && !confirmed {
        notes.insert(0, format!("the change was denied, and {id} stays as it was"));
    }
    session.notes(&notes)
}

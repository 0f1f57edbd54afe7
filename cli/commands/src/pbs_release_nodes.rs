//! `pbs_release_nodes`: gives back some of the hosts of a running job.

use grapnel_hook_api::Code;
use grapnel_wire::{JobAction, Keep, Reply, Request};

use crate::Command;
use crate::arguments::Arguments;
use crate::session::{Outcome, Session, Stop};
use crate::{ids, lists};

pub const COMMAND: Command = Command {
    options: "a j: k: dry-run",
    help: "usage: pbs_release_nodes [-j job_identifier] [--dry-run] host_or_vnode...
       pbs_release_nodes [-j job_identifier] [--dry-run] -a
       pbs_release_nodes [-j job_identifier] [--dry-run] -k count | -k select=...

Gives back sister hosts of a running job: that of -j, or the one in PBS_JOBID.
  -a  all but the primary host
  -k  all but so many sisters, or all but those that make up this select
  --dry-run  print the vnodes that would go, and change nothing",
    run,
};

fn run(session: &mut Session, arguments: Arguments) -> Outcome {
    let keep = match (arguments.has("a"), arguments.value("k"), &arguments.operands[..]) {
        (true, None, []) => Keep::Hosts(0),
        (false, Some(kept), []) => match kept.trim().parse() {
            Ok(count) => Keep::Hosts(count),
            Err(_) => Keep::Select(lists::lone_select(kept).ok_or_else(|| {
                Stop::Usage(
                    "only a \"select=\" string is valid in -k option".into(),
                    Some("or a count of hosts".into()),
                )
            })?),
        },
        (false, None, names @ [_, ..]) => {
            Keep::AllBut(names.iter().flat_map(|name| name.split('+')).map(Into::into).collect())
        }
        _ => return Err(Stop::usage("give one of -a, -k and a list of names")),
    };
    let (id, dry_run) = (ids::own_job(session, &arguments)?, arguments.has("dry-run"));
    let response = session.ask(Request::Job { id: id.clone(), action: JobAction::ReleaseNodes { keep, dry_run } })?;
    match &response.result {
        Ok(Reply::Names(vnodes)) if dry_run => {
            session.out.extend(vnodes.iter().flat_map(|vnode| [vnode.as_str(), "\n"]))
        }
        Ok(_) => {}
        Err(refusal) => {
            return Err(ids::refuse(session, refusal, &response.notes, &id, refusal.code == Code::UnknownJob)?);
        }
    }
    session.notes(&response.notes)
}

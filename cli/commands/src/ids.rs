//! Jobs and reservations as operands: their ids, and one action on many jobs.

use grapnel_hook_api::{Code, Refusal, Text};
use grapnel_wire::{JobAction, Request};

use crate::arguments::Arguments;
use crate::session::{BATCH, Outcome, Session, Stop};

/// `NUMBER[[INDICES]][.SERVER][@SERVER]`, without its last part.
fn well_formed(operand: &str) -> Option<&str> {
    let id = operand.split('@').next()?.trim();
    let rest = id.trim_start_matches(|c: char| c.is_ascii_digit());
    let server = match rest.strip_prefix('[') {
        Some(indexed) => {
            indexed.trim_start_matches(|c: char| c.is_ascii_digit() || "-:,".contains(c)).strip_prefix(']')?
        }
        None => rest,
    };
    let is_server = server.is_empty() || (server.starts_with('.') && !server.contains(char::is_whitespace));
    (rest.len() < id.len() && is_server).then_some(id)
}

fn checked(session: &mut Session, operand: &str, id: Option<&str>, noun: &str) -> Outcome<Option<Text>> {
    match id {
        Some(id) => session.local_name(operand).map(|_| Some(id.into())),
        None => {
            session.fail(1, format_args!("illegally formed {noun} identifier: {operand}"), None);
            Ok(None)
        }
    }
}

/// `None` after a complaint.
pub fn job_id(session: &mut Session, operand: &str) -> Outcome<Option<Text>> {
    checked(session, operand, well_formed(operand), "job")
}

/// `None` after a complaint.
pub fn resv_id(session: &mut Session, operand: &str) -> Outcome<Option<Text>> {
    let number = operand.strip_prefix(['R', 'S', 'M']).and_then(well_formed);
    checked(session, operand, number.and(operand.split('@').next()), "reservation")
}

/// The job of `-j`, or else the one that the command runs in.
pub fn own_job(session: &mut Session, arguments: &Arguments) -> Outcome<Text> {
    match arguments.value("j").or(session.text_variable("PBS_JOBID")) {
        Some(operand) => job_id(session, operand)?.ok_or(Stop::Told),
        None => Err(session.fail(2, "No jobid given", Some("name the job with -j, or run this inside it"))),
    }
}

/// The id as messages give it, with the server's name.
pub fn in_full(session: &mut Session, id: &str) -> Outcome<String> {
    Ok(if id.contains('.') { id.into() } else { format!("{id}.{}", session.server_name()?) })
}

/// Tells a refusal, with the id after PBS's words if `names_id` says so.
pub fn refuse(session: &mut Session, refusal: &Refusal, notes: &[String], id: &str, names_id: bool) -> Outcome<Stop> {
    Ok(match names_id {
        true => {
            let id = in_full(session, id)?;
            session.refuse(refusal, format_args!("{} {id}", refusal.text), notes)
        }
        false => session.refuse(refusal, &refusal.text, notes),
    })
}

/// Asks the same of each job, without waiting in between. A refusal stops nothing.
pub fn act_on_each(session: &mut Session, operands: &[String], action: &JobAction) -> Outcome {
    if operands.is_empty() {
        return Err(Stop::usage("name a job"));
    }
    for operands in operands.chunks(BATCH) {
        let ids = operands.iter().filter_map(|operand| job_id(session, operand).transpose());
        let ids = ids.collect::<Outcome<Vec<_>>>()?;
        let responses =
            session.ask_all(ids.iter().map(|id| Request::Job { id: id.clone(), action: action.clone() }))?;
        for (id, response) in ids.iter().zip(responses) {
            match &response.result {
                Ok(_) => session.notes(&response.notes)?,
                Err(refusal) => {
                    let bare = refusal.code == Code::JobFinished && !matches!(action, JobAction::Delete { .. });
                    refuse(session, refusal, &response.notes, id, !bare)?;
                }
            }
        }
    }
    Ok(())
}

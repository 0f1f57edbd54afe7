//! `pbs_rsub`: asks for an advance, standing, maintenance or job-specific reservation.

use std::collections::HashSet;

use grapnel_hook_api::attribute::resv;
use grapnel_hook_api::{Text, ToText};
use grapnel_wire::{Reply, Request, Setting};

use crate::Command;
use crate::arguments::Arguments;
use crate::options::origin;
use crate::resv_options::resv_settings;
use crate::session::{Outcome, Session, Stop, put};
use crate::{ids, lists};

pub const COMMAND: Command = Command {
    options: "D: E: g: G: H: I: l: m: M: N: q: r: R: u: U: W: hosts job:",
    help: "usage: pbs_rsub [-R start] [-E end] [-D duration] [-l resource_list] [-N name] [-r rrule]
\t[-I seconds] [-U users] [-G groups] [-H hosts] [-u user_list] [-g group_list]
\t[-m mail_points] [-M mail_list] [-q server] [-W attribute=value...] [--hosts host...]
       pbs_rsub --job job_identifier

Reserves vnodes. Give two of -R, -E and -D; a time is [[[[CC]YY]MM]DD]hhmm[.SS].
  -l  such as select=2:ncpus=8         -I  print CONFIRMED or DENIED
  -r  an iCalendar rule, such as FREQ=WEEKLY;COUNT=4, in the zone of PBS_TZID
  -U, -G, -H  who may submit to it     -W  qmove=JOB, delete_idle_time=DURATION
  --hosts  takes these hosts for maintenance
  --job    keeps the vnodes of a running job
  -m, -M, -u and -g are stored, with no effect.",
    run,
};

fn run(session: &mut Session, arguments: Arguments) -> Outcome {
    let (hosts, mut settings) = (hosts(&arguments)?, resv_settings(session, &arguments)?);
    let wait = arguments.number::<i64>("I")?;
    settings.extend(wait.map(|seconds| Setting::new(resv::INTERACTIVE, seconds.to_text())));
    for (option, value) in arguments.iter() {
        match option {
            "W" => settings.extend(lists::attributes(value)?),
            "job" => settings.push(Setting::new(resv::JOB, ids::job_id(session, value)?.ok_or(Stop::Told)?)),
            "r" => settings.extend([Setting::new(resv::RRULE, value), Setting::new(resv::TIMEZONE, zone(session)?)]),
            _ => {}
        }
    }
    let from_job =
        settings.iter().any(|setting| [resv::JOB, resv::QMOVE].iter().any(|attr| setting.name == attr.name()));
    let told = wait.is_some_and(|seconds| seconds != 0) || from_job || !hosts.is_empty();
    let variables = origin(session).into_iter().collect();
    let response = session.ask(Request::Reserve { settings, variables, hosts })?;
    let (Reply::Decided { id, confirmed }, mut notes) = session.accepted(response)? else {
        return Err(Stop::unexpected_reply());
    };
    put!(
        session.out,
        "{id} {}\n",
        if !told {
            "UNCONFIRMED"
        } else if confirmed {
            "CONFIRMED"
        } else {
            "DENIED"
        }
    );
    if !told && !confirmed {
        notes.insert(0, format!("{id} was denied"));
    }
    session.notes(&notes)
}

fn zone<'a>(session: &mut Session<'a>) -> Outcome<&'a str> {
    session.text_variable("PBS_TZID").ok_or_else(|| {
        session.complain("pbs_rsub error: a valid PBS_TZID timezone environment variable is required.");
        session.note("set it to the rule's time zone, such as PBS_TZID=Europe/Berlin");
        session.status = 2;
        Stop::Told
    })
}

/// The operands, which only `--hosts` has.
fn hosts(arguments: &Arguments) -> Outcome<Vec<Text>> {
    if !arguments.has("hosts") {
        let stray = arguments.operands.first().map(|stray| Stop::usage(format!("\"{stray}\" belongs to no option")));
        return stray.map_or(Ok(Vec::new()), Err);
    }
    if let Some(option) = ["l", "I", "r"].into_iter().find(|option| arguments.has(option)) {
        return Err(Stop::Usage(format!("can't use -{option} with --hosts"), None));
    }
    let (hosts, mut seen) = (arguments.required("the hosts")?, HashSet::new());
    match hosts.iter().find(|host| !seen.insert(*host)) {
        Some(host) => Err(Stop::Usage(format!("Duplicate host: {host}"), None)),
        None => Ok(hosts.iter().map(Text::from).collect()),
    }
}

//! `qselect`: prints the ids of the jobs that meet every criterion.

use grapnel_hook_api::attribute::job;
use grapnel_hook_api::{Attr, Kind, Text, ToText};
use grapnel_wire::{Comparison, Criterion, Request, Status};

use crate::Command;
use crate::arguments::Arguments;
use crate::options::{JOB_OPTIONS, attribute, checked, time};
use crate::session::{Outcome, Session, Stop};

pub const COMMAND: Command = Command {
    options: "a: A: c: h: H J l: N: p: P: q: r: s: t: T u: x",
    help: "usage: qselect [-a [op]date_time] [-A account_string] [-c [op]interval] [-h hold_list] [-H] [-J]
\t[-l resource_list] [-N name] [-p [op]priority] [-P project] [-q destination] [-r y|n]
\t[-s states] [-t subopt[op]date_time] [-T] [-u user_list] [-x]

Prints the ids of the jobs that meet every criterion. op is .eq., .ne., .lt., .le., .gt. or .ge.
  -l  such as ncpus.gt.8,walltime.le.1:00:00       -s  state letters, such as QH
  -t  a (start after), c (created), e (eligible), m (modified), q (queued) or s (started)
  -x  finished jobs too      -H  only those      -J  only arrays      -T  subjobs too",
    run,
};

fn run(session: &mut Session, arguments: Arguments) -> Outcome {
    if let Some(stray) = arguments.operands.first() {
        return Err(Stop::usage(format!("\"{stray}\" belongs to no option")));
    }
    let history = arguments.has("x") || arguments.has("H");
    let mut status =
        Status { attrs: Some(Vec::new()), history, subjobs: arguments.has("T"), ..Status::of(Kind::Job, None) };
    for (option, value) in arguments.iter() {
        match option {
            "q" => status.name = session.local_name(value)?,
            "l" => status.criteria.extend(value.split(',').map(on_resource).collect::<Outcome<Vec<_>>>()?),
            _ => status.criteria.extend(criterion(session, option, value)?),
        }
    }
    let (first, arrays_only) = (session.ask(Request::Status(status.clone()))?, arguments.has("J"));
    let listed = session.follow(&status, first, &mut |session, job| {
        if (!arrays_only || job.name.contains('[')) && !(status.subjobs && job.name.contains("[]")) {
            session.out.extend([&job.name, "\n"]);
        }
        Ok(())
    })?;
    listed.map_err(|refusal| session.refuse(&refusal, &refusal.text, &[]))
}

const COMPARISONS: [(&str, Comparison); 7] = [
    (".eq.", Comparison::Equal),
    (".ne.", Comparison::NotEqual),
    (".lt.", Comparison::Less),
    (".le.", Comparison::AtMost),
    (".gt.", Comparison::Greater),
    (".ge.", Comparison::AtLeast),
    ("=", Comparison::Equal),
];
const TIMES: [(&str, Attr); 6] = [
    ("a", job::EXECUTION_TIME),
    ("c", job::CTIME),
    ("e", job::ETIME),
    ("m", job::MTIME),
    ("q", job::QTIME),
    ("s", job::STIME),
];

pub fn equal(attr: Attr, value: impl Into<Text>) -> Criterion {
    Criterion { attr, resource: None, comparison: Comparison::Equal, value: value.into() }
}

/// The jobs of any of these `USER[@HOST]`.
pub fn owned_by(users: &str) -> Criterion {
    let names = users.split(',').map(|user| user.split('@').next().unwrap_or_default().trim());
    equal(job::EUSER, Vec::from_iter(names).join(","))
}

/// What comes before the first comparison, the comparison, and what follows. Without one, all of it follows.
fn split_comparison(text: &str) -> (&str, Comparison, &str) {
    let lower = text.to_ascii_lowercase();
    let found = COMPARISONS.iter().filter_map(|(mark, comparison)| Some((lower.find(mark)?, mark.len(), *comparison)));
    match found.min_by_key(|(position, ..)| *position) {
        Some((position, length, comparison)) => (text[..position].trim(), comparison, text[position + length..].trim()),
        None => ("", Comparison::Equal, text),
    }
}

fn on_resource(text: &str) -> Outcome<Criterion> {
    match split_comparison(text) {
        ("", ..) => Err(Stop::illegal("l", format!("\"{text}\" is not RESOURCE.op.VALUE"))),
        (name, comparison, value) => {
            Ok(Criterion { resource: Some(name.into()), comparison, ..equal(job::RESOURCE_LIST, value) })
        }
    }
}

fn criterion(session: &Session, option: &str, value: &str) -> Outcome<Option<Criterion>> {
    let is_state = |letter: char| job::STATES.iter().any(|(state, _)| state.starts_with(letter));
    Ok(Some(match (option, attribute(&JOB_OPTIONS, option)) {
        ("H", _) => equal(job::STATE, "FM"),
        ("u", _) => owned_by(value),
        ("s", _) if !value.is_empty() && value.chars().all(is_state) => equal(job::STATE, value),
        ("s", _) => return Err(Stop::illegal(option, "states are letters among BEFHMQRSTUWX")),
        ("a" | "t", _) => {
            let (which, rest) =
                if option == "a" { Some(("a", value)) } else { value.split_at_checked(1) }.unwrap_or_default();
            let attr =
                attribute(&TIMES, which).ok_or_else(|| Stop::illegal(option, "it starts with a, c, e, m, q or s"))?;
            let (_, comparison, date) = split_comparison(rest);
            Criterion { comparison, ..equal(attr, time(&session.calendar(), option, date)?.to_text()) }
        }
        ("p" | "c", Some(attr)) => {
            let (_, comparison, value) = split_comparison(value);
            Criterion { comparison, ..equal(attr, checked(option, attr, value)?.value) }
        }
        (_, Some(attr)) => equal(attr, checked(option, attr, value)?.value),
        (_, None) => return Ok(None),
    }))
}

//! `qstat`: jobs, queues and the server. It asks only for what it shows, and prints each page as it comes.

mod cells;
mod full;
mod jobs;
mod queues;

use grapnel_hook_api::attribute::job;
use grapnel_hook_api::{Attr, Code, Kind, Object, Refusal};
use grapnel_wire::{Request, Status};

use crate::arguments::Arguments;
use crate::listing::Format;
use crate::qselect::{equal, owned_by};
use crate::session::{Outcome, Session, Stop};
use crate::{Command, ids};

/// So many listings' first pages are held at once.
const LISTINGS_AT_ONCE: usize = 64;

pub const COMMAND: Command = Command {
    options: "a B D: E f F: G H i J M n p q Q r s t T u: w x 1",
    help: "usage: qstat [-f] [-J] [-p] [-t] [-x] [-E] [-F format | -w] [-D delim] [job_identifier | destination]...
       qstat [-a|-i|-r|-H|-T] [-J] [-t] [-u user] [-n] [-s] [-G|-M] [-1] [-w] [job_identifier | destination]...
       qstat -Q [-f] [-F format] [-D delim] [destination]...
       qstat -q [-G|-M] [destination]...
       qstat -B [-f] [-F format] [-D delim] [server_name]...

Shows jobs; with -Q or -q, queues; with -B, the server.
  -f  every attribute, also as -F json or -F dsv (with -D between them)
  -x  finished jobs too    -H  only those      -t  subjobs too     -J  only arrays
  -a  the wider table      -i  waiting jobs    -r  running jobs    -u  these users' jobs
  -n  with hosts           -s  with comments   -1  on one line     -T  estimated starts
  -w  wide, never folded   -p  percent done    -E  sorted by id    -G, -M  sizes in gb or mw",
    run,
};

/// One way to show objects.
trait View {
    /// The attributes that it needs, or `None` for all.
    fn attrs(&self) -> Option<Vec<Attr>>;
    fn show(&mut self, session: &mut Session, object: Object) -> Outcome;
    fn end(self: Box<Self>, _: &mut Session) -> Outcome {
        Ok(())
    }
}

fn run(session: &mut Session, arguments: Arguments) -> Outcome {
    let format = Format::of(&arguments)?;
    let given = |options: &str| options.split(' ').filter(|option| arguments.has(option)).count();
    let conflict = match () {
        _ if format != Format::Text && given("f") == 0 => Some("-F goes with -f"),
        _ if given("Q q B") > 1 || given("i r H") > 1 || given("G M") > 1 => {
            Some("give one of -Q, -q, -B; one of -i, -r, -H; one of -G, -M")
        }
        _ if given("Q q B") == 1 && given("a i r H T u n s 1 J t p") > 0 => {
            Some("-Q, -q and -B take no option for jobs")
        }
        _ if given("1") == 1 && given("n s") == 0 => Some("-1 goes with -n or -s"),
        _ => None,
    };
    if let Some(conflict) = conflict {
        return Err(Stop::Usage("conflicting options.".into(), Some(conflict.into())));
    }
    let kind = if given("B") > 0 {
        Kind::Server
    } else if given("Q q") > 0 {
        Kind::Queue
    } else {
        Kind::Job
    };
    let mut view: Box<dyn View> = match kind {
        _ if given("f") > 0 => Box::new(full::Full::new(session, kind, format, arguments.has("w"))?),
        Kind::Job if given("a i r H T u n s G M") > 0 => Box::new(jobs::Detailed::new(&arguments)),
        Kind::Job => Box::new(jobs::Brief::new(&arguments)),
        _ if given("q") > 0 => Box::new(queues::Limits::new(&arguments)),
        _ => Box::new(queues::Counts::new(kind)),
    };
    let listings = listings(session, &arguments, Status { attrs: view.attrs(), ..Status::of(kind, None) })?;
    let arrays_only = arguments.has("J");
    for listings in listings.chunks(LISTINGS_AT_ONCE) {
        let responses = session.ask_all(listings.iter().cloned().map(Request::Status))?;
        for (status, response) in listings.iter().zip(responses) {
            let listed = session.follow(status, response, &mut |session, object| match object.name.contains('[') {
                false if arrays_only => Ok(()),
                true if arrays_only && status.subjobs && object.name.contains("[]") => Ok(()),
                _ => view.show(session, object),
            })?;
            listed.or_else(|refusal| refuse(session, status, &refusal))?;
        }
    }
    view.end(session)
}

/// One for each operand.
fn listings(session: &mut Session, arguments: &Arguments, mut all: Status) -> Outcome<Vec<Status>> {
    if all.kind == Kind::Job {
        (all.history, all.subjobs) = (arguments.has("x") || arguments.has("H"), arguments.has("t"));
        let states = [("i", "HQTW"), ("r", "BERSU"), ("H", "FM")].into_iter().find(|(option, _)| arguments.has(option));
        all.criteria.extend(states.map(|(_, states)| equal(job::STATE, states)));
        let users = Vec::from_iter(arguments.iter().filter(|(option, _)| *option == "u").map(|(_, users)| users));
        all.criteria.extend((!users.is_empty()).then(|| owned_by(&users.join(","))));
    }
    if arguments.operands.is_empty() {
        return Ok(vec![all]);
    }
    let (mut listings, mut seen) = (Vec::new(), std::collections::HashSet::new());
    // A JSON object must not hold a name twice.
    for operand in arguments.operands.iter().filter(|operand| seen.insert(*operand) || !arguments.has("F")) {
        let name = match all.kind {
            Kind::Server => session.require_server(operand.trim_start_matches('@')).map(|()| None)?,
            Kind::Job if is_job(operand) => match ids::job_id(session, operand)? {
                None => continue,
                id => id,
            },
            _ => session.local_name(operand)?,
        };
        listings.push(Status { name, ..all.clone() });
    }
    if arguments.has("E") {
        listings
            .sort_by_key(|status| status.name.as_ref().and_then(|id| id.split(['.', '[']).next()?.parse::<u64>().ok()));
    }
    Ok(listings)
}

fn is_job(operand: &str) -> bool {
    operand.starts_with(|c: char| c.is_ascii_digit())
}

fn refuse(session: &mut Session, status: &Status, refusal: &Refusal) -> Outcome {
    let (name, text) = (status.name.as_deref().unwrap_or_default(), &refusal.text);
    let line = match refusal.code {
        Code::JobFinished => {
            format!("{} {text}, use -x or -H to obtain historical job information", ids::in_full(session, name)?)
        }
        Code::UnknownQueue if status.kind == Kind::Job => format!("{text} destination {name}"),
        _ if status.kind == Kind::Job && is_job(name) => format!("{text} {}", ids::in_full(session, name)?),
        _ => format!("{text} {name}"),
    };
    session.refuse(refusal, line, &[]);
    Ok(())
}

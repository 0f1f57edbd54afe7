//! `tracejob`: gathers a job's lines from the logs under `PBS_HOME`, in the order of their times.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use jiff::civil::Date;

use crate::Command;
use crate::arguments::Arguments;
use crate::files::describe;
use crate::listing::printable;
use crate::session::{Outcome, Session, put};

pub const COMMAND: Command = Command {
    options: "a l m n: p: s v",
    help: "usage: tracejob [-a] [-l] [-m] [-s] [-v] [-n days] [-p path] job_identifier...

Prints what the logs say of jobs or reservations.
  -n  search so many days (1 by default)      -p  another PBS_HOME
  -v  name the logs that cannot be read
  -a, -l, -m, -s  leave out the accounting, scheduler, host or server log",
    run,
};

fn run(session: &mut Session, arguments: Arguments) -> Outcome {
    let (ids, days) = (arguments.required("a job")?, arguments.number::<u16>("n")?.unwrap_or(1));
    let home = arguments.value("p").or(session.text_variable("PBS_HOME")).map(|home| Ok(home.into()));
    let home = home.unwrap_or_else(|| session.configured("PBS_HOME")).map_err(|error| session.fail(1, error, None))?;
    let today = session.calendar().local(session.now).date();
    let dates = Vec::from_iter(std::iter::successors(Some(today), |date| date.yesterday().ok()).take(days.into()));
    for id in ids {
        let mut entries = Vec::new();
        for (date, log) in dates.iter().flat_map(|date| LOGS.iter().map(move |log| (*date, log))) {
            let file = session.cwd.join(&home).join(log.folder).join(date.strftime("%Y%m%d").to_string());
            if !arguments.has(log.option)
                && let Err(error) = search(&file, log, date, id, &mut entries)
                && arguments.has("v")
            {
                session.complain(format_args!("{}: {}", file.display(), describe(&error)));
            }
        }
        entries.sort_by(|left, right| (left.date, &left.stamp).cmp(&(right.date, &right.stamp)));
        match entries.first() {
            Some(first) => put!(session.out, "\nJob: {}\n\n", first.subject),
            None => {
                let plural = if days == 1 { "" } else { "s" };
                session.complain(format_args!(
                    "\ntracejob: Couldn't find Job Id {id} in logs of past {days} day{plural}\n"
                ));
                session.status = 1;
            }
        }
        for Entry { stamp, source, text, .. } in entries {
            put!(session.out, "{stamp:20} {source:4} {}\n", printable(&text));
        }
    }
    Ok(())
}

struct Log {
    folder: &'static str,
    /// The option that leaves it out.
    option: &'static str,
    source: char,
    /// How many `;` fields a line has. The last two are its subject and its text.
    fields: usize,
}

const LOGS: [Log; 4] = [
    Log { folder: "server_logs", option: "s", source: 'S', fields: 6 },
    Log { folder: "sched_logs", option: "l", source: 'L', fields: 6 },
    Log { folder: "mom_logs", option: "m", source: 'M', fields: 6 },
    Log { folder: "server_priv/accounting", option: "a", source: 'A', fields: 4 },
];

struct Entry {
    date: Date,
    stamp: String,
    source: char,
    subject: String,
    text: String,
}

fn search(file: &Path, log: &Log, date: Date, id: &str, entries: &mut Vec<Entry>) -> io::Result<()> {
    let is_subject =
        |subject: &str| subject.strip_prefix(id).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    for line in BufReader::new(File::open(file)?).split(b'\n') {
        let line = line?;
        let line = String::from_utf8_lossy(&line);
        let mut fields = line.splitn(log.fields, ';');
        if let (Some(stamp), Some(subject), Some(text)) = (fields.next(), fields.nth(log.fields - 3), fields.next())
            && is_subject(subject)
        {
            entries.push(Entry {
                date,
                stamp: stamp.into(),
                source: log.source,
                subject: subject.into(),
                text: text.into(),
            });
        }
    }
    Ok(())
}

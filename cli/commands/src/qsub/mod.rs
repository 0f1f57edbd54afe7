//! `qsub`: submits a script or a program. The command line overrides the script's directives, and both override the
//! server's `default_qsub_arguments`, one setting at a time.

mod directives;
mod wishes;

use std::fs::File;
use std::path::Path;

pub use directives::{Directive, UnclosedQuote, clean, directives, words};
use grapnel_hook_api::attribute::job;
use grapnel_wire::{Reply, Request, Response, Setting, Submission};
use wishes::Wishes;

use crate::Command;
use crate::arguments::Arguments;
use crate::files::{describe, read_limited, require_plain_text};
use crate::session::{Outcome, Session, Stop};

const MAX_NAME_BYTES: usize = 236;
/// Of a blocking job that gave no status of its own.
const FAILED_JOB_STATUS: u8 = 3;

pub(crate) const COMMAND: Command = Command {
    options: "a: A: c: C: e: f G h I j: J: k: l: m: M: N: o: p: P: q: r: R: S: u: v: V W: X z",
    help: "usage: qsub [-a date_time] [-A account_string] [-c interval] [-C directive_prefix]
\t[-e path] [-f] [-h] [-j oe|eo] [-J X-Y[:Z][%M]] [-k keep] [-l resource_list]
\t[-m mail_options] [-M user_list] [-N jobname] [-o path] [-p priority] [-P project]
\t[-q queue] [-r y|n] [-R o|e|oe] [-S path] [-u user_list] [-W attribute=value...]
\t[-v variable_list] [-V] [-z] [script | -- command [arg1 ...]]

Submits a job and prints its id. Without a script, one is read from standard input.
  -a  not before [[[[CC]YY]MM]DD]hhmm[.SS]   -h  held
  -A  account       -P  project              -N  name         -q  queue
  -l  resources, such as select=2:ncpus=8,walltime=1:00:00 or nodes=2:ppn=8
  -J  an array, with at most M subjobs running
  -o  output        -e  errors               -j  join them    -k, -R  keep or remove them
  -v  NAME[=VALUE],...                       -V  the whole environment
  -W  depend=, block=true, umask=, stagein=, stageout=, group_list= and other attributes
  -r  rerunnable    -S  shell                -z  print no id  -C  another prefix than #PBS
  -c, -m, -M and -p are stored, with no effect.",
    run,
};

fn run(session: &mut Session, arguments: Arguments) -> Outcome {
    let from_line = Wishes::read(session, &arguments)?;
    let mut job = Submission { wants_defaults: true, ..Submission::default() };
    let (path, program) = match arguments.operands.split_at(arguments.dashes.unwrap_or(arguments.operands.len())) {
        ([], []) if arguments.dashes.is_some() => return Err(Stop::usage("name a program after --")),
        ([], program) => (None, program.split_first()),
        ([path], []) => (Some(path.as_str()).filter(|path| *path != "-"), None),
        _ => {
            return Err(Stop::usage(
                "give one script, which takes no arguments, or a program and its arguments after --",
            ));
        }
    };
    job.settings.push(Setting::new(job::NAME, path.map_or("STDIN".into(), default_name)));
    job.settings.push(Setting::new(job::SUBMIT_ARGUMENTS, arguments.words.join(" ")));
    job.settings.retain(|setting| !setting.value.is_empty());
    let mut wishes = Wishes::default();
    if let Some((program, arguments)) = program {
        job.settings.push(Setting::new(job::EXECUTABLE, program.as_str()));
        job.arguments = arguments.iter().map(Into::into).collect();
    } else {
        let script = read_script(session, path)?;
        let prefix = arguments.value("C").or(session.text_variable("PBS_DPREFIX")).unwrap_or("#PBS");
        wishes = Wishes::of_script(session, &script, prefix)?;
        job.script = Some(script.into());
    }
    wishes.extend(from_line);

    let mut response = submit(session, job.clone(), &wishes)?;
    if let Ok(Reply::DefaultArguments(defaults)) = &response.result {
        let asked = std::mem::replace(&mut wishes, Wishes::of_defaults(session, defaults)?);
        wishes.extend(asked);
        response = submit(session, Submission { wants_defaults: false, ..job }, &wishes)?;
    }
    let blocks = response.more;
    response.notes.append(&mut wishes.warnings);
    let (Reply::Created(id), notes) = session.accepted(response)? else { return Err(Stop::unexpected_reply()) };
    if !wishes.quiet {
        session.out.extend([&id, "\n"]);
    }
    session.notes(&notes)?;
    if blocks { wait_for(session, &id) } else { Ok(()) }
}

/// The script's own name, made fit for a job.
fn default_name(path: &str) -> String {
    let name = Path::new(path).file_name().unwrap_or_default().to_string_lossy();
    let name = name.replace(|c: char| c.is_whitespace() || c.is_control(), "_");
    name[..name.floor_char_boundary(MAX_NAME_BYTES)].into()
}

fn read_script(session: &mut Session, path: Option<&str>) -> Outcome<Vec<u8>> {
    let script = match path {
        Some(path) => File::open(session.cwd.join(path)).and_then(read_limited),
        None => {
            if session.terminal {
                session.complain("Job script will be read from standard input. Submit with CTRL+D.");
            }
            read_limited(session.take_stdin())
        }
    };
    script.and_then(|script| require_plain_text(&script).map(|()| clean(script))).map_err(|error| {
        let cause = format!("cannot use {} as a script", path.unwrap_or("standard input"));
        session.fail(1, format_args!("script file:: {}", describe(&error)), Some(&cause))
    })
}

fn submit(session: &mut Session, mut job: Submission, wishes: &Wishes) -> Outcome<Response> {
    job.settings.extend_from_slice(&wishes.settings);
    job.variables = wishes.environment(session)?;
    session.ask(Request::Submit(job))
}

fn wait_for(session: &mut Session, id: &str) -> Outcome {
    session.flush()?;
    let response = session.receive()?;
    let (Reply::Ended(status), notes) = session.accepted(response)? else { return Err(Stop::unexpected_reply()) };
    match status {
        Some(status @ 0..) => session.status = (status % 256) as u8,
        Some(status) => {
            drop(session.fail(FAILED_JOB_STATUS, format_args!("{id} Job ended with status {status}"), None))
        }
        None => drop(session.fail(FAILED_JOB_STATUS, format_args!("{id} Job was deleted before it ran"), None)),
    }
    session.notes(&notes)
}

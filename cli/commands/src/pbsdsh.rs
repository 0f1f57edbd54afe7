//! `pbsdsh`: starts a program for the lines of a job's node file. The server runs the launch hooks for each task.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, Child, Stdio};

use grapnel_hook_api::{Text, Vars};
use grapnel_wire::{JobAction, Reply, Request, Task};

use crate::Command;
use crate::arguments::Arguments;
use crate::files::describe;
use crate::session::{Outcome, Session, Stop, put};

pub const COMMAND: Command = Command {
    options: "+c: h: n: o s v",
    help: "usage: pbsdsh [-c copies | -n index | -h host] [-s] [-v] [-o] [--] program [argument...]

Inside a job, starts a program once for each line of PBS_NODEFILE.
  -c  so many copies     -n  only for this line, from 0     -h  only on this host
  -s  one after another  -o  do not wait for them           -v  report each start and end",
    run,
};

fn run(session: &mut Session, arguments: Arguments) -> Outcome {
    let argv: Vec<Text> = arguments.required("a program")?.iter().map(Into::into).collect();
    let (Some(id), Some(node_file)) = (session.text_variable("PBS_JOBID"), session.variable("PBS_NODEFILE")) else {
        return Err(session.fail(
            1,
            "not executing under PBS",
            Some("PBS_JOBID and PBS_NODEFILE are set only inside a job"),
        ));
    };
    let hosts = std::fs::read_to_string(session.cwd.join(node_file))
        .map_err(|error| session.fail(1, format_args!("{}: {}", node_file.display(), describe(&error)), None))?;
    let env: Vars = session.env.iter().map(|(name, value)| (name.as_bytes(), value.as_bytes())).collect();
    let (verbose, mut running) = (arguments.has("v"), Vec::new());
    for (number, line) in lines(&arguments, &hosts)?.enumerate() {
        let action = JobAction::Task { line, argv: argv.clone(), env: env.clone() };
        let response = session.ask(Request::Job { id: id.into(), action })?;
        let Ok((reply, notes)) = session.accepted(response) else { continue };
        let Reply::Task(task) = reply else { return Err(Stop::unexpected_reply()) };
        session.notes(&notes)?;
        match start(session, &task) {
            Ok(child) => running.push((number, child)),
            Err(error) => {
                session.fail(1, format_args!("cannot start {}: {}", task.program, describe(&error)), None);
                continue;
            }
        }
        if verbose {
            put!(session.out, "pbsdsh: spawned task {number} on logical node {line}\n");
            session.flush()?;
        }
        if arguments.has("s") {
            running.drain(..).try_for_each(|task| wait(session, task, verbose))?;
        }
    }
    running.into_iter().filter(|_| !arguments.has("o")).try_for_each(|task| wait(session, task, verbose))
}

/// The node file's line for each task. Numbers past its end start over.
fn lines(arguments: &Arguments, hosts: &str) -> Outcome<impl Iterator<Item = u32> + use<>> {
    let count = (hosts.lines().count() as u32).max(1);
    let (first, copies) = match (arguments.number("c")?, arguments.number::<u32>("n")?, arguments.value("h")) {
        (copies, None, None) => (0, copies.unwrap_or(count)),
        (None, Some(line), None) => (line % count, 1),
        (None, None, Some(host)) => {
            let line = hosts.lines().position(|known| known == host);
            (line.ok_or_else(|| Stop::illegal("h", format!("{host} is not in the node file")))? as u32, 1)
        }
        _ => return Err(Stop::usage("give one of -c, -n and -h")),
    };
    Ok((0..copies).map(move |copy| (first + copy) % count))
}

/// As in PBS, a task starts in the job's own folder.
fn start(session: &Session, task: &Task) -> std::io::Result<Child> {
    let folder = task.env.get("PBS_JOBDIR").map(|folder| session.cwd.join(OsStr::from_bytes(folder)));
    process::Command::new(&task.program)
        .arg0(task.argv.first().unwrap_or(&task.program))
        .args(task.argv.iter().skip(1))
        .env_clear()
        .envs(task.env.iter().map(|(name, value)| (OsStr::from_bytes(name), OsStr::from_bytes(value))))
        .current_dir(folder.filter(|folder| folder.is_dir()).unwrap_or(session.cwd.into()))
        .stdin(Stdio::null())
        .spawn()
}

/// As in PBS, a task's failure is reported but is not the command's.
fn wait(session: &mut Session, (number, mut child): (usize, Child), verbose: bool) -> Outcome {
    let status =
        child.wait().map_err(|error| session.fail(1, format_args!("task {number}: {}", describe(&error)), None))?;
    match (status.code(), status.signal()) {
        (Some(0), _) if !verbose => {}
        (Some(code), _) => put!(session.out, "pbsdsh: task {number} exit status {code}\n"),
        // PBS says nothing of a task whose host was released.
        (None, signal) => session.note(&format!("task {number} was ended by signal {}", signal.unwrap_or_default())),
    }
    session.flush()
}

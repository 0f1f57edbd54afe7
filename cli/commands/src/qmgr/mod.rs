//! `qmgr`: runs directives from `-c`, a script or a terminal. Changes are sent in batches, and each error names its line.

mod dumps;
mod hooks;
mod parse;
mod script;
mod show;

use std::collections::{BTreeSet, HashMap};
use std::io::Read;

use dumps::without_passing_state;
use grapnel_hook_api::{Code, Kind, Refusal, Text};
use grapnel_wire::{Directive, Reply, Request};
pub use parse::{Statement, SyntaxError, Target, Transfer, parse};
use script::Script;

use crate::arguments::Arguments;
use crate::session::{BATCH, Outcome, Session, Stop};
use crate::{Command, Context};

pub(crate) const COMMAND: Command = Command {
    options: "a c: e n z",
    help: "usage: qmgr [-a] [-c directive] [-e] [-n] [-z] [server]

Manages the server. Without -c, directives are read from standard input.
  -a  stop at the first error       -e  echo each line
  -n  check the syntax only         -z  print no errors

  create|delete|set|unset|list|print OBJECT [NAME,...] [ATTRIBUTE[.RESOURCE] [=|+=|-= VALUE],...]
  active OBJECT [NAME,...]
  import hook|pbshook NAME TYPE default|base64 FILE|-
  export hook|pbshook NAME TYPE default|base64 [FILE]
  help, quit
OBJECT is server, sched, queue, node, resource, hook or pbshook. NAME may be @default, for all.
TYPE is application/x-python, application/x-lua, application/wasm or application/x-config.",
    run,
};

/// A directive of a script that failed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ScriptError {
    /// Counted from 1.
    pub line: usize,
    pub message: String,
    /// What `qmgr` would exit with.
    pub status: u8,
}

/// Runs a script as `qmgr` does, but gives its errors instead of printing them. Files are found from `context.cwd`.
/// With `stop_at_error`, nothing after the first error reaches the server.
pub fn run_script(script: &[u8], stop_at_error: bool, context: Context) -> Vec<ScriptError> {
    let mut session = Session::new("qmgr", context);
    let mut manager = Manager { stop_at_error, quiet: true, ..Manager::new(&mut session) };
    let outcome = manager.run(Script::new(Box::new(script)));
    let (line, mut errors) = (manager.line, manager.errors);
    if let Err(Stop::Server(error) | Stop::Output(error)) = outcome.and_then(|()| session.flush()) {
        errors.push(ScriptError { line, message: error.to_string(), status: u8::MAX });
    }
    errors
}

fn run(session: &mut Session, arguments: Arguments) -> Outcome {
    arguments.operands.iter().try_for_each(|server| session.require_server(server))?;
    let directives: Vec<_> = arguments.iter().filter(|(name, _)| *name == "c").map(|(_, text)| text).collect();
    let (inline, directives) = (!directives.is_empty(), directives.join("\n"));
    let input: Box<dyn Read> = if inline { Box::new(directives.as_bytes()) } else { session.take_stdin() };
    let mut manager = Manager {
        inline,
        stop_at_error: arguments.has("a"),
        echo: arguments.has("e"),
        check_only: arguments.has("n"),
        quiet: arguments.has("z"),
        ..Manager::new(session)
    };
    manager.run(Script::new(input))
}

struct Manager<'s, 'a> {
    session: &'s mut Session<'a>,
    /// The directives came from `-c`, so standard input is free for an import.
    inline: bool,
    stop_at_error: bool,
    echo: bool,
    check_only: bool,
    quiet: bool,
    line: usize,
    active: HashMap<Kind, Vec<Text>>,
    /// Changes that are not yet sent, each with its line and its object's name.
    pending: Vec<((usize, Text), Request)>,
    inert: BTreeSet<Text>,
    errors: Vec<ScriptError>,
}

impl<'s, 'a> Manager<'s, 'a> {
    fn new(session: &'s mut Session<'a>) -> Self {
        Self {
            session,
            inline: false,
            stop_at_error: false,
            echo: false,
            check_only: false,
            quiet: false,
            line: 0,
            active: HashMap::new(),
            pending: Vec::new(),
            inert: BTreeSet::new(),
            errors: Vec::new(),
        }
    }

    fn is_scripted(&self) -> bool {
        !self.inline && !self.session.terminal
    }

    fn run(&mut self, mut script: Script) -> Outcome {
        let outcome = self.read(&mut script);
        let settled = self.settle();
        if !self.inert.is_empty() {
            let names = Vec::from_iter(std::mem::take(&mut self.inert)).join(", ");
            self.session.notes(&[format!("stored, but Grapnel does not act on: {names}")])?;
        }
        outcome.and(settled)
    }

    fn read(&mut self, script: &mut Script) -> Outcome {
        loop {
            // Whoever writes the input may be waiting for the answers so far.
            if script.is_drained() {
                self.settle()?;
                self.session.out.push_str(if self.session.terminal && !self.inline { "Qmgr: " } else { "" });
                self.session.flush()?;
            }
            self.line = script.lines_read() + 1;
            let line = match script.next_directive() {
                Ok(Some(line)) => line,
                Ok(None) => return Ok(()),
                Err(error) => return self.failed(1, "cannot read the directives", &error.to_string()),
            };
            if self.echo {
                self.session.out.extend([&line, "\n"]);
            }
            let statements = parse(&line).or_else(|error| self.misspelled(&line, &error).map(|()| Vec::new()))?;
            for statement in statements {
                match statement {
                    Statement::Quit => return Ok(()),
                    Statement::Import(transfer) => self.import(transfer, script)?,
                    _ if self.check_only => {}
                    Statement::Help => self.session.out.extend([COMMAND.help, "\n"]),
                    Statement::Active(target) => self.activate(target)?,
                    Statement::Export(transfer) => self.export(transfer)?,
                    Statement::Show { print, target, wanted } => self.show(print, &target, &wanted)?,
                    Statement::Manage { verb, target, settings } => {
                        for name in self.names(&target, false)? {
                            let (kind, builtin, settings) = (target.kind, target.builtin, settings.clone());
                            if let Some(directive) =
                                without_passing_state(Directive { verb, kind, builtin, name, settings })
                            {
                                self.enqueue(directive.name.clone(), Request::Manage(directive))?;
                            }
                        }
                    }
                }
            }
        }
    }

    /// The names that the server knows the objects by. `@default` stands for all of a kind.
    fn names(&mut self, target: &Target, listing: bool) -> Outcome<Vec<Text>> {
        let Target { kind, names, .. } = target;
        let active = self.active.get(kind).filter(|_| names.is_empty() || names == &["@active"]).cloned();
        let names = active.unwrap_or_else(|| names.clone());
        match kind {
            Kind::Server => {
                names.iter().try_for_each(|name| self.session.require_server(name.trim_start_matches('@')))?;
                return Ok(vec![Text::default()]);
            }
            Kind::Sched if names.iter().all(|name| name == "default" || name.starts_with('@')) => {
                return Ok(vec![Text::default()]);
            }
            Kind::Hook | Kind::Resource if names.is_empty() && listing => return Ok(vec![show::ALL.into()]),
            _ if names.is_empty() || names == ["@active"] => {
                let line = format!("No Active {}s, nothing done.", show::title(*kind));
                self.settle()?;
                self.report(self.line, u8::from(!listing), &line, "name one, or write @default for all", &[])?;
                return Ok(Vec::new());
            }
            _ => {}
        }
        names.iter().map(|name| Ok(self.session.local_name(name)?.unwrap_or(show::ALL.into()))).collect()
    }

    fn activate(&mut self, target: Target) -> Outcome {
        if target.names.is_empty() {
            self.session.out.extend(["Active ", &show::title(target.kind).to_lowercase(), "s:\n"]);
            let names = self.active.get(&target.kind).into_iter().flatten();
            self.session.out.extend(names.flat_map(|name| [name.as_str(), "\n"]));
        } else {
            self.active.insert(target.kind, target.names);
        }
        Ok(())
    }

    fn enqueue(&mut self, name: Text, request: Request) -> Outcome {
        self.pending.push(((self.line, name), request));
        if self.stop_at_error || self.pending.len() >= BATCH { self.settle() } else { Ok(()) }
    }

    /// Sends the pending changes and tells how they went.
    fn settle(&mut self) -> Outcome {
        let (origins, requests): (Vec<_>, Vec<_>) = self.pending.drain(..).unzip();
        for ((line, name), response) in origins.into_iter().zip(self.session.ask_all(requests)?) {
            match response.result {
                Ok(reply) => {
                    self.inert.extend(if let Reply::Managed { inert } = reply { inert } else { Vec::new() });
                    self.session.notes(&response.notes)?;
                }
                Err(refusal) => self.refused(line, &name, &refusal, &response.notes)?,
            }
        }
        Ok(())
    }

    fn refused(&mut self, line: usize, name: &str, refusal: &Refusal, notes: &[String]) -> Outcome {
        self.refused_with(refusal.exit_status(), line, name, refusal, notes)
    }

    fn refused_with(&mut self, status: u8, line: usize, name: &str, refusal: &Refusal, notes: &[String]) -> Outcome {
        let what =
            if refusal.code == Code::Hook { "hook error".into() } else { format!("Error ({})", refusal.code.number()) };
        let lines = format!("qmgr obj={name} svr=default: {}\nqmgr: {what} returned from server", refusal.text);
        self.report(line, status, &lines, refusal.cause.as_deref().unwrap_or_default(), notes)
    }

    fn misspelled(&mut self, line: &str, error: &SyntaxError) -> Outcome {
        match error {
            SyntaxError::At { column, .. } => {
                self.failed(4, &format!("Syntax error\n{line}\n{}^", " ".repeat(*column)), &error.to_string())
            }
            _ => self.failed(1, &format!("{error}\nTry 'help' if you are having trouble."), ""),
        }
    }

    /// An error in the present line that the server had no part in.
    fn failed(&mut self, status: u8, lines: &str, cause: &str) -> Outcome {
        self.settle()?;
        self.report(self.line, status, &format!("qmgr: {lines}"), cause, &[])
    }

    fn report(&mut self, line: usize, status: u8, lines: &str, cause: &str, notes: &[String]) -> Outcome {
        let headline = lines.lines().next().unwrap_or_default();
        let headline =
            headline.trim_start_matches("qmgr: ").trim_start_matches("qmgr obj=").replacen(" svr=default", "", 1);
        let headline = headline.trim_start_matches(": ").trim_end();
        if !self.quiet {
            self.session.complain(lines);
            match self.is_scripted() {
                true => self.session.note(&format!("line {line}: {}", if cause.is_empty() { headline } else { cause })),
                false => self.session.note(cause),
            }
            notes.iter().for_each(|note| self.session.note(note));
        }
        if status == 0 {
            return Ok(());
        }
        let parts = [headline, cause].into_iter().chain(notes.iter().map(String::as_str));
        let message = Vec::from_iter(parts.filter(|part| !part.is_empty())).join(": ");
        self.errors.push(ScriptError { line, message, status });
        self.session.status = status;
        if self.stop_at_error { Err(Stop::Told) } else { Ok(()) }
    }
}

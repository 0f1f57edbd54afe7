//! The real PBS commands, and a manager's usual requests, on an offline server.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use grapnel_commands::qmgr::{ScriptError, run_script};
use grapnel_commands::{COMMANDS, Context, Server};
use grapnel_core::User;
use grapnel_hook_api::attribute::hook;
use grapnel_hook_api::{Kind, Object, Text};
use grapnel_wire::{Directive, Reply, Request, Response, Setting, Status, Verb};

use super::Offline;

/// Who runs a command, and where.
pub struct Shell<'a> {
    pub user: Arc<User>,
    pub cwd: &'a Path,
    /// Beside the variables that say who the user is.
    pub env: Vec<(OsString, OsString)>,
    pub stdin: &'a mut dyn Read,
}

#[derive(Default)]
pub struct Ran {
    pub status: u8,
    pub stdout: String,
    pub stderr: String,
    /// The job or reservation that it made.
    pub made: Option<(Kind, Text)>,
    /// The last one that it made or named.
    pub subject: Option<(Kind, Text)>,
    /// The scheduler could not confirm a reservation or an alter.
    pub denied: bool,
    asked: bool,
}

/// One command's way to the server. It notes what passes.
struct Connection<'s, 'a> {
    server: &'s mut Offline<'a>,
    user: Arc<User>,
    responses: VecDeque<Response>,
    ran: Ran,
}

impl Server for Connection<'_, '_> {
    fn send(&mut self, request: Request) -> io::Result<()> {
        let ran = &mut self.ran;
        let is_new_resv = matches!(request, Request::Reserve { .. });
        match &request {
            Request::Job { id, .. } => ran.subject = Some((Kind::Job, id.clone())),
            Request::AlterResv { id, .. } | Request::DeleteResv { id } => ran.subject = Some((Kind::Resv, id.clone())),
            _ => {}
        }
        let response = self.server.request(&self.user, request).map_err(io::Error::other)?;
        match &response.result {
            Ok(Reply::Created(id)) => ran.made = Some((Kind::Job, id.clone())),
            Ok(Reply::Decided { confirmed: false, .. }) => ran.denied = true,
            Ok(Reply::Decided { id, .. }) if is_new_resv => ran.made = Some((Kind::Resv, id.clone())),
            _ => {}
        }
        ran.asked = true;
        self.responses.push_back(response);
        Ok(())
    }

    fn receive(&mut self) -> io::Result<Response> {
        self.responses.pop_front().map_or_else(|| self.server.next_response().map_err(io::Error::other), Ok)
    }
}

impl Offline<'_> {
    /// Runs a command, and then the work that it causes. A command line that never reaches the server is an error.
    pub fn run(&mut self, argv: &[String], shell: Shell<'_>) -> Result<Ran> {
        let (name, arguments) = argv.split_first().context("the command is empty")?;
        ensure!(name != "pbsdsh", "pbsdsh starts processes, which a simulated job does not have");
        ensure!(COMMANDS.contains(&name.as_str()), "{name} is not one of {}", COMMANDS.join(", "));
        let ((), ran) = self.in_context(shell, |context| ((), grapnel_commands::run(name, arguments, context)));
        if !ran.asked && ran.status != 0 {
            bail!("{}", ran.stderr.trim_end());
        }
        self.settle()?;
        Ok(ran)
    }

    /// Runs a script as the manager, up to its first mistake.
    pub fn qmgr(&mut self, script: &[u8], folder: &Path) -> Result<(), ScriptError> {
        let shell = Shell { user: self.manager(), cwd: folder, env: Vec::new(), stdin: &mut io::empty() };
        let (mistakes, _) = self.in_context(shell, |context| (run_script(script, true, context), 0));
        mistakes.into_iter().next().map_or(Ok(()), Err)
    }

    fn in_context<T>(&mut self, shell: Shell<'_>, command: impl FnOnce(Context<'_>) -> (T, u8)) -> (T, Ran) {
        let Shell { user, cwd, env, stdin } = shell;
        let own = [("HOME", &user.home), ("LOGNAME", &user.name), ("USER", &user.name), ("SHELL", &user.shell)];
        let others = env.into_iter().filter(|(name, _)| own.iter().all(|(known, _)| name != known));
        let env: Vec<_> = own.iter().map(|(name, value)| (name.into(), value.into())).chain(others).collect();
        let (cwd, now) = (std::path::absolute(cwd).unwrap_or(cwd.into()), self.now());
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let mut connection = Connection { server: self, user, responses: VecDeque::new(), ran: Ran::default() };
        let (result, status) = command(Context {
            server: &mut connection,
            env: &env,
            cwd: &cwd,
            now,
            terminal: false,
            stdin,
            stdout: &mut stdout,
            stderr: &mut stderr,
        });
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let ran = connection.ran;
        (result, Ran { status, stdout, stderr, subject: ran.made.clone().or(ran.subject.clone()), ..ran })
    }

    pub fn direct(&mut self, verb: Verb, kind: Kind, name: &str, settings: Vec<Setting>) -> Result<()> {
        self.manage(Request::Manage(Directive { verb, kind, builtin: false, name: name.into(), settings })).map(drop)
    }

    /// One object as the manager sees it, even a job that has finished.
    pub fn status(&mut self, kind: Kind, name: &str) -> Result<Object> {
        let status = Status { history: true, ..Status::of(kind, (!name.is_empty()).then(|| name.into())) };
        let found = self.manage(Request::Status(status)).with_context(|| format!("{} {name}", kind.name()))?;
        let objects = if let Reply::Page(page) = found { page.objects } else { Vec::new() };
        objects.into_iter().next().with_context(|| format!("there is no {} {name}", kind.name()))
    }

    /// Takes the hooks out of audit mode, and names those that were in it.
    pub fn enforce_audited_hooks(&mut self) -> Result<Vec<Text>> {
        let Reply::Page(page) = self.manage(Request::Status(Status::of(Kind::Hook, None)))? else {
            bail!("the server did not list its hooks");
        };
        let is_audited = |found: &Object| found.attrs.text(hook::MODE).is_some_and(|mode| mode == "audit");
        let names: Vec<_> = page.objects.into_iter().filter(is_audited).map(|found| found.name).collect();
        for name in &names {
            self.direct(Verb::Set, Kind::Hook, name, vec![Setting::new(hook::MODE, "enforce")])?;
        }
        Ok(names)
    }
}

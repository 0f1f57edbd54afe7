//! One run of one command: its surroundings, its buffered output and its exit status.

use std::cell::OnceCell;
use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::io::{self, Read, Write};
use std::path::Path;

use grapnel_hook_api::{Kind, Object, Refusal, Text};
use grapnel_wire::{Reply, Request, Response, Status};

use crate::dates::Calendar;
use crate::{Context, Server};

/// So many requests are sent before their responses are read.
pub const BATCH: usize = 2048;
const OUTPUT_BYTES: usize = 32 << 10;
/// What a shell reports for a program that a closed pipe ended.
const BROKEN_PIPE_STATUS: u8 = 141;

/// Appends to a `String`, which cannot fail.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{
        let _ = std::fmt::Write::write_fmt(&mut $out, format_args!($($format)*));
    }};
}
pub(crate) use put;

/// Why a command ends early.
#[derive(Debug)]
pub enum Stop {
    /// The command line is wrong: PBS's line, if it has one, and the cause.
    Usage(String, Option<String>),
    /// The failure has been told, and the status set.
    Told,
    Server(io::Error),
    Output(io::Error),
}

pub type Outcome<T = ()> = Result<T, Stop>;

impl Stop {
    pub fn usage(cause: impl Into<String>) -> Self {
        Self::Usage(String::new(), Some(cause.into()))
    }

    pub fn illegal(option: &str, cause: impl Into<String>) -> Self {
        Self::Usage(format!("illegal -{option} value"), Some(cause.into()))
    }

    /// The server answered with a reply of another kind than the request has.
    pub fn unexpected_reply() -> Self {
        Self::Server(io::Error::other("the server's reply does not suit the request"))
    }
}

pub struct Session<'a> {
    pub command: &'static str,
    pub env: &'a [(OsString, OsString)],
    pub cwd: &'a Path,
    pub now: i64,
    pub terminal: bool,
    /// Standard output that is not yet written.
    pub out: String,
    pub status: u8,
    server: &'a mut dyn Server,
    server_name: Option<Text>,
    calendar: OnceCell<Calendar>,
    stdin: Option<&'a mut dyn Read>,
    stdout: &'a mut dyn Write,
    stderr: &'a mut dyn Write,
}

impl<'a> Session<'a> {
    pub fn new(command: &'static str, context: Context<'a>) -> Self {
        let Context { server, env, cwd, now, terminal, stdin, stdout, stderr } = context;
        let (out, calendar, stdin) = (String::new(), OnceCell::new(), Some(stdin));
        Self {
            command,
            env,
            cwd,
            now,
            terminal,
            out,
            status: 0,
            server,
            server_name: None,
            calendar,
            stdin,
            stdout,
            stderr,
        }
    }

    pub fn variable(&self, name: &str) -> Option<&'a OsStr> {
        self.env.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_os_str())
    }

    /// `None` also when it is empty.
    pub fn text_variable(&self, name: &str) -> Option<&'a str> {
        self.variable(name)?.to_str().filter(|value| !value.is_empty())
    }

    /// Loads the time zone at its first use.
    pub fn calendar(&self) -> Calendar {
        self.calendar.get_or_init(|| Calendar::new(self.variable("TZ"), self.now)).clone()
    }

    /// Standard input has one reader: whoever comes second finds it empty.
    pub fn take_stdin(&mut self) -> Box<dyn Read + 'a> {
        self.stdin.take().map_or(Box::new(io::empty()), |stdin| Box::new(stdin))
    }

    pub fn flush(&mut self) -> Outcome {
        let out = std::mem::take(&mut self.out);
        if !out.is_empty() {
            self.write_bytes(out.as_bytes())?;
        }
        self.out = out;
        self.out.clear();
        Ok(())
    }

    /// Writes the output if enough has gathered.
    pub fn spill(&mut self) -> Outcome {
        if self.out.len() < OUTPUT_BYTES { Ok(()) } else { self.flush() }
    }

    pub fn write_bytes(&mut self, bytes: &[u8]) -> Outcome {
        self.stdout.write_all(self.out.as_bytes()).map_err(Stop::Output)?;
        self.out.clear();
        self.stdout.write_all(bytes).and_then(|()| self.stdout.flush()).map_err(Stop::Output)
    }

    /// A line on stderr, in one write. If that fails there is nowhere left to say so.
    pub fn complain(&mut self, line: impl Display) {
        let _ = self.stderr.write_all(format!("{line}\n").as_bytes());
    }

    /// What Grapnel adds to PBS's lines.
    pub fn note(&mut self, text: &str) {
        text.lines().for_each(|line| self.complain(format_args!("grapnel: {line}")));
    }

    /// Shows the output so far, then the notes of a request that succeeded.
    pub fn notes(&mut self, notes: &[String]) -> Outcome {
        if !notes.is_empty() {
            self.flush()?;
            notes.iter().for_each(|note| self.note(note));
        }
        Ok(())
    }

    /// Prints PBS's line after the command's name, then the cause.
    pub fn fail(&mut self, status: u8, line: impl Display, cause: Option<&str>) -> Stop {
        let command = self.command;
        self.complain(format_args!("{command}: {line}"));
        self.note(cause.unwrap_or_default());
        self.status = status;
        Stop::Told
    }

    /// Tells a refusal, with `line` as PBS's words for it.
    pub fn refuse(&mut self, refusal: &Refusal, line: impl Display, notes: &[String]) -> Stop {
        let stop = self.fail(refusal.exit_status(), line, refusal.cause.as_deref());
        notes.iter().for_each(|note| self.note(note));
        stop
    }

    pub fn ask(&mut self, request: Request) -> Outcome<Response> {
        self.server.ask(request).map_err(Stop::Server)
    }

    pub fn receive(&mut self) -> Outcome<Response> {
        self.server.receive().map_err(Stop::Server)
    }

    /// Sends them all before it waits.
    pub fn ask_all(&mut self, requests: impl IntoIterator<Item = Request>) -> Outcome<Vec<Response>> {
        let mut count = 0;
        for request in requests {
            self.server.send(request).map_err(Stop::Server)?;
            count += 1;
        }
        (0..count).map(|_| self.receive()).collect()
    }

    /// The reply and its notes. A refusal is told, and ends the command.
    pub fn accepted(&mut self, response: Response) -> Outcome<(Reply, Vec<String>)> {
        match response.result {
            Ok(reply) => Ok((reply, response.notes)),
            Err(refusal) => Err(self.refuse(&refusal, &refusal.text, &response.notes)),
        }
    }

    /// Visits every object of a listing whose first response has come. The server works on the next page meanwhile,
    /// so `visit` must not ask it anything.
    pub fn follow(
        &mut self,
        status: &Status,
        mut response: Response,
        visit: &mut dyn FnMut(&mut Self, Object) -> Outcome,
    ) -> Outcome<Result<(), Refusal>> {
        loop {
            let page = match response.result {
                Ok(Reply::Page(page)) => page,
                Ok(_) => return Err(Stop::unexpected_reply()),
                Err(refusal) => return Ok(Err(refusal)),
            };
            self.server_name = Some(page.server);
            if let Some(from) = page.next {
                let request = Request::Status(Status { from, ..status.clone() });
                self.server.send(request).and_then(|()| self.server.flush()).map_err(Stop::Server)?;
            }
            for object in page.objects {
                visit(self, object)?;
                self.spill()?;
            }
            match page.next {
                Some(_) => response = self.receive()?,
                None => return Ok(Ok(())),
            }
        }
    }

    /// A whole listing, or its refusal, which is not told.
    pub fn try_fetch(&mut self, status: Status) -> Outcome<Result<Vec<Object>, Refusal>> {
        let (first, mut objects) = (self.ask(Request::Status(status.clone()))?, Vec::new());
        let result = self.follow(&status, first, &mut |_, object| {
            objects.push(object);
            Ok(())
        })?;
        Ok(result.map(|()| objects))
    }

    /// A whole listing. A refusal is told, and ends the command.
    pub fn fetch(&mut self, status: Status) -> Outcome<Vec<Object>> {
        self.try_fetch(status)?.map_err(|refusal| self.refuse(&refusal, &refusal.text, &[]))
    }

    /// Asks the server only if no listing has named it yet.
    pub fn server_name(&mut self) -> Outcome<Text> {
        if self.server_name.is_none() {
            self.try_fetch(Status { attrs: Some(Vec::new()), ..Status::of(Kind::Server, None) })?.ok();
        }
        Ok(self.server_name.clone().unwrap_or_default())
    }

    /// Ends the command unless this is a name of its one server.
    pub fn require_server(&mut self, named: &str) -> Outcome {
        let short = |name: &str| name.split(['.', ':']).next().unwrap_or_default().to_ascii_lowercase();
        if matches!(&*short(named), "" | "default" | "active" | "localhost") {
            return Ok(());
        }
        let own = self.server_name()?;
        if short(named) == short(&own) {
            return Ok(());
        }
        let cause = format!("PBS_CONF_FILE leads to the server {own}, and Grapnel reaches no other");
        Err(self.fail(u8::MAX, format_args!("cannot connect to server {named} (errno=15008)"), Some(&cause)))
    }

    /// `NAME` or `NAME@SERVER` as a name. `@SERVER` has none.
    pub fn local_name(&mut self, destination: &str) -> Outcome<Option<Text>> {
        let (name, server) = destination.split_once('@').unwrap_or((destination, ""));
        self.require_server(server)?;
        Ok((!name.is_empty()).then(|| name.into()))
    }

    /// Tells what has not been told, writes what is left, and gives the exit status.
    pub fn finish(mut self, outcome: Outcome, synopsis: &str) -> u8 {
        let flushed = self.flush();
        match outcome.and(flushed) {
            Ok(()) | Err(Stop::Told) => {}
            Err(Stop::Usage(line, cause)) => {
                if !line.is_empty() {
                    self.fail(2, line, None);
                }
                self.complain(synopsis);
                self.note(&cause.unwrap_or_default());
                self.status = 2;
            }
            Err(Stop::Server(error)) => {
                let name = self.server_name.take().or_else(|| self.configured("PBS_SERVER").ok().map(Text::from));
                let name = name.unwrap_or("default".into());
                let line = format!("cannot connect to server {name} (errno=15010)");
                self.fail(u8::MAX, line, Some(&error.to_string()));
            }
            Err(Stop::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => self.status = BROKEN_PIPE_STATUS,
            Err(Stop::Output(error)) => drop(self.fail(1, format_args!("cannot write: {error}"), None)),
        }
        self.status
    }

    /// A setting of `pbs.conf`.
    pub fn configured(&self, name: &str) -> io::Result<String> {
        crate::conf::setting(&self.cwd.join(crate::conf::path(self.variable(crate::conf::CONF_VARIABLE))), name)
    }
}

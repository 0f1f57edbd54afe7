//! The worker's end of the protocol. When the pool is gone, the worker exits.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use grapnel_hook_api::session::{Host, Session};
use grapnel_hook_api::{Answer, Denial, FailureKind, LogLine, Outcome, Query};
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::unistd::{dup2_stdin, dup2_stdout};
use serde::de::DeserializeOwned;

use super::exit;
use crate::engine::{Attempt, GroupEntry, Lookup, System, UserEntry};
use crate::protocol::{self, Fact, Inbox, MAX_JOB_ID_BYTES, MAX_REPORT_BYTES, Order, Question, Report};
use crate::sandbox::Rules;

pub struct Connection {
    orders: File,
    reports: File,
    outbox: Vec<u8>,
    inbox: Inbox,
}

impl Connection {
    /// Moves the protocol out of the reach of `print` and of the programs that the hook starts.
    pub fn take_standard_streams() -> io::Result<Self> {
        let inherited = std::fs::read_dir("/proc/self/fd")?.flatten();
        let inherited: Vec<RawFd> = inherited.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
        for descriptor in inherited.into_iter().filter(|&descriptor| descriptor > 2) {
            // SAFETY: nothing in this program owns a descriptor yet.
            unsafe { libc::close(descriptor) };
        }
        let orders = io::stdin().as_fd().try_clone_to_owned()?.into();
        let reports = io::stdout().as_fd().try_clone_to_owned()?.into();
        let null = File::options().read(true).write(true).open("/dev/null")?;
        dup2_stdin(&null)?;
        dup2_stdout(&null)?;
        // The pool reads this only if the worker dies while it starts.
        fcntl(io::stderr(), FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        Ok(Self { orders, reports, outbox: Vec::new(), inbox: Inbox::new(usize::MAX) })
    }

    pub fn descriptors(&self) -> [RawFd; 2] {
        [self.orders.as_raw_fd(), self.reports.as_raw_fd()]
    }

    /// Returns false, having sent nothing, if the report is too long.
    pub fn send(&mut self, report: &Report) -> bool {
        protocol::encode(report, &mut self.outbox);
        let fits = self.outbox.len() <= MAX_REPORT_BYTES;
        if fits && self.reports.write_all(&self.outbox).is_err() {
            exit(1);
        }
        fits
    }

    pub fn finish(&mut self, number: u64, mut outcome: Outcome) {
        for denial in &mut outcome.denials {
            denial.subject = Session::bounded(std::mem::take(&mut denial.subject));
        }
        if !self.send(&Report::Done { number, outcome }) {
            let cause = format!("the edits of one call may take {MAX_REPORT_BYTES} bytes at most");
            self.send(&Report::Done { number, outcome: Outcome::failed(FailureKind::Nonsense.saying(cause)) });
        }
    }

    pub fn receive<T: DeserializeOwned>(&mut self) -> T {
        loop {
            if let Some(message) = self.inbox.take().unwrap_or_else(|_| exit(1)) {
                return message;
            }
            match self.orders.read(self.inbox.space()) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Ok(0) | Err(_) => exit(0),
                Ok(count) => self.inbox.filled(count),
            }
        }
    }
}

#[derive(Clone)]
pub struct Link(Arc<Mutex<Connection>>);

impl Link {
    pub fn new(connection: Connection) -> Self {
        Self(Arc::new(Mutex::new(connection)))
    }

    pub fn lock(&self) -> MutexGuard<'_, Connection> {
        super::lock(&self.0)
    }

    fn exchange(&self, report: &Report) -> Option<Order<'static>> {
        let mut connection = self.lock();
        connection.send(report).then(|| connection.receive())
    }
}

impl Host for Link {
    fn query(&mut self, query: &Query) -> Result<Answer, String> {
        match self.exchange(&Report::Query(query.clone())) {
            Some(Order::Answer(Some(answer))) => Ok(answer),
            _ => Err("the server has no answer to that".into()),
        }
    }

    fn log(&mut self, mut line: LogLine) {
        if let Some(id) = &mut line.job {
            id.truncate(id.floor_char_boundary(MAX_JOB_ID_BYTES));
        }
        self.lock().send(&Report::Log(line));
    }
}

pub struct Machine {
    pub link: Link,
    /// `None` for an unconfined hook.
    pub rules: Option<Rules>,
}

impl Machine {
    fn ask(&self, question: Question) -> Option<Fact> {
        match self.link.exchange(&Report::Question(question))? {
            Order::Fact(fact) => Some(fact),
            _ => None,
        }
    }
}

impl System for Machine {
    fn check(&self, attempt: Attempt<'_>) -> Result<(), Denial> {
        let exists = |path: &Path| {
            path.to_str().is_some() && matches!(self.ask(Question::Exists(path.into())), Some(Fact::Exists(true)))
        };
        self.rules.as_ref().map_or(Ok(()), |rules| rules.check(attempt, &exists))
    }

    fn users(&self, which: Lookup) -> Vec<UserEntry> {
        if let Some(Fact::Users(users)) = self.ask(Question::Users(which)) { users } else { Vec::new() }
    }

    fn groups(&self, which: Lookup) -> Vec<GroupEntry> {
        if let Some(Fact::Groups(groups)) = self.ask(Question::Groups(which)) { groups } else { Vec::new() }
    }

    fn group_ids(&self, user: &str, primary: u32) -> Vec<u32> {
        let question = Question::GroupIds { user: user.into(), primary };
        if let Some(Fact::GroupIds(ids)) = self.ask(question) { ids } else { vec![primary] }
    }
}

//! A hook's view of one call, as a handful of generic operations on handles.
//!
//! This is all that a language binding needs: it turns [`Item`]s and [`Value`]s into its own
//! types, and knows no attribute, method or event by name.

mod maps;
mod methods;
mod objects;
mod read;
mod write;

use std::sync::Arc;

pub use maps::{Assigned, Entry, Map};
pub use methods::{METHODS, Method, MethodDef, Returns};
use objects::{Cache, Listing, Slot};

use crate::{
    Answer, Attr, Attrs, Denial, ErrorKind, Event, Failure, FailureKind, HookError, Invocation, LogLine, Outcome,
    Query, ResourceDefs, Role, Text, Type, Value, Verdict,
};

/// The other end of the worker's connection.
pub trait Host: Send {
    fn query(&mut self, query: &Query) -> Result<Answer, String>;
    fn log(&mut self, line: LogLine);
}

/// One object. Those of the event and the server stay good from call to call; the others end with their call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Handle(pub u64);

impl Handle {
    pub const EVENT: Self = Self(0);
    pub const SERVER: Self = Self(1);
}

/// What reading a name or calling a method gives.
#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    Unset,
    /// The type says how to present the value: a `Type::List` as text with commas, a `Type::Sequence` as a list.
    Value(Value, Type),
    Numbers(Vec<i64>),
    Object(Handle),
    Objects(Vec<Handle>),
    /// Objects by name, such as `vnode_list`: see [`Session::members`] and [`Session::add_member`].
    Members(Role),
    /// Resources or variables of the object that was read: see [`Session::entry`] and [`Session::variables`].
    Map(Attr),
    /// A method of the object that was read: see [`Session::request`].
    Method(&'static MethodDef),
    /// The hook has given its verdict, and the binding must now stop it.
    Verdict,
}

/// Lives as long as its worker. Each call is a [`begin`](Self::begin) and a [`finish`](Self::finish).
pub struct Session {
    host: Box<dyn Host>,
    cache: Cache,
    call: u32,
    invocation: Invocation,
    slots: Vec<Slot>,
    listings: Vec<Listing>,
    positions: maps::Positions,
    outcome: Outcome,
    decided: bool,
    logged_bytes: usize,
}

impl Session {
    pub const MAX_EDITS: usize = 1_000_000;
    /// For a reject message, a warning or a log line. The rest is cut off.
    pub const MAX_MESSAGE_BYTES: usize = 16 << 10;
    pub const MAX_WARNINGS: usize = 100;
    /// For all the log lines of one call. Later ones are dropped.
    pub const MAX_LOG_BYTES: usize = 16 << 20;

    pub fn new(host: Box<dyn Host>) -> Self {
        Self {
            host,
            cache: Cache::default(),
            call: 0,
            invocation: Invocation::new(Event::Periodic, 0, Text::default(), 0, Attrs::default()),
            slots: vec![Slot::Subject(Invocation::EVENT), Slot::server()],
            listings: Vec::new(),
            positions: maps::Positions::default(),
            outcome: Outcome::default(),
            decided: true,
            logged_bytes: 0,
        }
    }

    pub fn begin(&mut self, invocation: Invocation) {
        self.cache.renew(invocation.config_version);
        self.call = self.call.wrapping_add(1).max(1);
        self.invocation = invocation;
        self.slots.truncate(1);
        self.slots.push(Slot::server());
        self.listings.clear();
        self.positions = maps::Positions::default();
        (self.outcome, self.decided, self.logged_bytes) = (Outcome::default(), false, 0);
    }

    /// `ending` is an error if the hook's code ended with one. A denial fails the call however it ended.
    pub fn finish(&mut self, ending: Result<(), Failure>) -> Outcome {
        self.decided = true;
        let mut outcome = std::mem::take(&mut self.outcome);
        let denied = outcome.denials.first().map(|denial| Failure {
            kind: FailureKind::Denied,
            message: format!("the sandbox stopped its use of {}", denial.subject),
            detail: ending.as_ref().err().map(|failure| failure.detail.clone()).unwrap_or_default(),
        });
        if let Some(mut failure) = denied.or(ending.err()) {
            (failure.message, failure.detail) = (Self::bounded(failure.message), Self::bounded(failure.detail));
            outcome.verdict = Verdict::Fail(failure);
            outcome.edits.clear();
        }
        outcome
    }

    pub fn invocation(&self) -> &Invocation {
        &self.invocation
    }

    /// `pbs.get_local_nodename()`.
    pub fn local_host(&self) -> &str {
        &self.invocation.host
    }

    /// Whether the hook has called `accept` or `reject`.
    pub fn has_verdict(&self) -> bool {
        self.decided
    }

    /// The last verdict wins.
    pub fn decide(&mut self, verdict: Verdict) {
        if let (Verdict::Reject(message), Verdict::Accept) = (&self.outcome.verdict, &verdict) {
            let text =
                format!("the hook accepted after it had rejected with {message:?}: a handler swallowed the reject");
            self.log(LogLine { level: crate::constants::LOG_WARNING, job: None, text });
        }
        self.outcome.verdict = match verdict {
            Verdict::Reject(message) => Verdict::Reject(Self::bounded(message)),
            other => other,
        };
        self.decided = true;
    }

    pub fn warn(&mut self, text: String) {
        if self.outcome.warnings.len() < Self::MAX_WARNINGS {
            self.outcome.warnings.push(Self::bounded(text));
        }
    }

    pub fn log(&mut self, mut line: LogLine) {
        const LINE_OVERHEAD: usize = 64;
        if self.logged_bytes < Self::MAX_LOG_BYTES {
            line.text = Self::bounded(line.text);
            self.logged_bytes += line.text.len() + LINE_OVERHEAD;
            if self.logged_bytes >= Self::MAX_LOG_BYTES {
                line.text = format!("this call has logged {} bytes: the rest is dropped", Self::MAX_LOG_BYTES);
            }
            self.host.log(line);
        }
    }

    /// Records something that the sandbox stopped, which fails the call.
    pub fn deny(&mut self, denial: Denial) {
        if !self.outcome.denials.contains(&denial) && self.outcome.denials.len() < Self::MAX_WARNINGS {
            self.outcome.denials.push(denial);
        }
    }

    pub fn defs(&mut self) -> Result<Arc<ResourceDefs>, HookError> {
        if self.cache.defs.is_none()
            && let Answer::Defs(defs) = self.ask(&Query::Defs)?
        {
            self.cache.defs = Some(Arc::new(defs));
        }
        self.cache.defs.clone().ok_or_else(wrong_answer)
    }

    fn ask(&mut self, query: &Query) -> Result<Answer, HookError> {
        self.host.query(query).map_err(|cause| ErrorKind::Runtime.saying(cause))
    }

    /// Cuts a message to [`Self::MAX_MESSAGE_BYTES`].
    pub fn bounded(mut text: String) -> String {
        text.truncate(text.floor_char_boundary(Self::MAX_MESSAGE_BYTES));
        text
    }
}

fn wrong_answer() -> HookError {
    ErrorKind::Runtime.saying("the server's answer does not fit the question")
}

//! How one call of a hook ended.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Edit, Text};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub verdict: Verdict,
    pub edits: Vec<Edit>,
    /// For the user's stderr.
    pub warnings: Vec<String>,
    pub denials: Vec<Denial>,
    /// The round trip, as the caller of the worker measured it.
    pub micros: u64,
}

impl Outcome {
    pub fn failed(failure: Failure) -> Self {
        Self { verdict: Verdict::Fail(failure), ..Self::default() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Verdict {
    #[default]
    Accept,
    /// The message may be empty.
    Reject(String),
    Fail(Failure),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub kind: FailureKind,
    /// One line, with the place in the source where there is one. For admins: it may quote the hook's data.
    pub message: String,
    /// A traceback, or empty.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FailureKind {
    Exception,
    Timeout,
    Crash,
    Memory,
    Denied,
    /// The worker sent something that it may not.
    Nonsense,
    /// No worker could be started.
    Unavailable,
}

impl FailureKind {
    pub fn saying(self, message: impl Into<String>) -> Failure {
        Failure { kind: self, message: message.into(), detail: String::new() }
    }
}

/// What a user is told: it follows the hook's name.
impl fmt::Display for FailureKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Exception => "raised an error",
            Self::Timeout => "ran past its alarm",
            Self::Crash => "crashed",
            Self::Memory => "ran out of memory",
            Self::Denied => "needs a grant that it does not have",
            Self::Nonsense => "gave an answer that is not allowed",
            Self::Unavailable => "could not be started",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Grant {
    Read,
    Write,
    Exec,
    Net,
    Pbs,
    Root,
}

/// Something that the sandbox stopped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Denial {
    pub grant: Grant,
    /// The absolute path, or what else was tried.
    pub subject: String,
}

impl Denial {
    /// The `qmgr` directive that would allow it.
    pub fn directive(&self, hook: &str) -> String {
        let path = |attribute: &str| format!("set hook {hook} {attribute} += \"{}\"", self.subject);
        match self.grant {
            Grant::Read => path("allow_read"),
            Grant::Write => path("allow_write"),
            Grant::Exec => path("allow_exec"),
            Grant::Net => format!("set hook {hook} allow_net = true"),
            Grant::Pbs => format!("set hook {hook} allow_pbs = true"),
            Grant::Root => format!("set hook {hook} allow_root = true"),
        }
    }

    /// The whole command, safe to paste into a shell.
    pub fn command(&self, hook: &str) -> String {
        format!("qmgr -c '{}'", self.directive(hook).replace('\'', r"'\''"))
    }
}

/// One `pbs.logmsg`. It is sent at once, so that it outlives a crash.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogLine {
    /// One of the `LOG_*` or `EVENT_*` constants.
    pub level: i64,
    /// The id given to `pbs.logjobmsg`.
    pub job: Option<Text>,
    pub text: String,
}

//! What the server answers.

use grapnel_hook_api::{Object, Refusal, Text, Vars};
use serde::{Deserialize, Serialize};

use crate::{HookDefinition, Trace};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Response {
    pub result: Result<Reply, Refusal>,
    /// Warnings and hints. A command prints each on stderr after `grapnel: `, following PBS's line and the refusal's cause.
    pub notes: Vec<String>,
    /// Another response to the same request follows.
    pub more: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reply {
    Done,
    Created(Text),
    /// A blocking job has left the server: its exit status, if it ran.
    Ended(Option<i64>),
    /// Nothing was submitted: submit again with these options under the user's own.
    DefaultArguments(Text),
    Page(Page),
    Names(Vec<Text>),
    /// A reservation or an alter. The notes of a denial say what is in the way.
    Decided {
        id: Text,
        confirmed: bool,
    },
    /// `inert` names what was stored but has no effect, such as `server max_run_soft`.
    Managed {
        inert: Vec<Text>,
    },
    File(serde_bytes::ByteBuf),
    Task(Task),
    Hooks(Vec<HookDefinition>),
    Explanation(Explanation),
    Stats(Vec<HookStats>),
}

/// A long listing comes in pages, so that it holds up nobody else.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Page {
    /// The server's name.
    pub server: Text,
    pub objects: Vec<Object>,
    /// Where the next page starts, if there may be one.
    pub next: Option<u64>,
}

/// What `pbsdsh` is to start. The environment marks the task with its host, so that a release can end it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub program: Text,
    pub argv: Vec<Text>,
    pub env: Vars,
}

impl Task {
    /// The variable that holds the host's name.
    pub const HOST_VARIABLE: &str = "GRAPNEL_TASK_HOST";
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Explanation {
    pub id: Text,
    /// Oldest first.
    pub traces: Vec<Trace>,
    /// Where the scheduler has placed it, or why it has not.
    pub placement: Option<String>,
}

/// Since the server started or the hook was created.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HookStats {
    pub hook: Text,
    pub builtin: bool,
    pub calls: u64,
    pub rejects: u64,
    pub failures: u64,
    pub total_micros: u64,
    pub p50_micros: u64,
    pub p90_micros: u64,
    pub p99_micros: u64,
    pub max_micros: u64,
}

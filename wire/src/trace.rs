//! The record of what a chain of hooks did. It is stored, so a change here needs a new format version.

use grapnel_hook_api::{Denial, Event, Text, Verdict};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    /// A job's or reservation's id, or the reference of a refused request. For an event about neither, its host.
    pub subject: Text,
    /// The one user who may read it, beside operators and managers.
    pub owner: Text,
    pub time: i64,
    pub event: Event,
    /// The execution host, for an event on hosts.
    pub host: Option<Text>,
    pub steps: Vec<Step>,
}

/// One hook's call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub hook: Text,
    /// The first 12 digits of the SHA-256 of its source. Empty for a built-in hook.
    pub version: Text,
    pub builtin: bool,
    /// In audit mode: what follows is what it would have done.
    pub audit: bool,
    pub verdict: Verdict,
    pub changes: Vec<Change>,
    pub warnings: Vec<String>,
    pub logs: Vec<String>,
    pub denials: Vec<Denial>,
    pub micros: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// Such as `Resource_List.select`, `Variable_List.NAME`, `vnode n1 state` or `rerun()`.
    pub what: Text,
    pub before: Option<Text>,
    pub after: Option<Text>,
    /// It is part of an environment, whose values only the server's user is shown.
    pub secret: bool,
}

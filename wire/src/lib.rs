//! What Grapnel's commands and its server say to each other.
//!
//! A client finds the socket through `pbs.conf`, and sends [`Request`]s as frames. It may send
//! more before the first is answered: the server takes them one at a time and answers in order.
//! Each gets one [`Response`], or several while `more` is set.

pub mod frame;
mod reply;
mod request;
mod trace;

pub use reply::{Explanation, HookStats, Page, Reply, Response, Task};
pub use request::{
    Comparison, Criterion, Directive, HookDefinition, JobAction, Keep, Operator, Request, Setting, Status, Submission,
    Verb,
};
pub use trace::{Change, Step, Trace};

/// The line of `pbs.conf` that gives the socket's path.
pub const SOCKET_SETTING: &str = "GRAPNEL_SOCKET";

//! Write a Grapnel hook in Rust.
//!
//! ```ignore
//! use grapnel_hook::{self as pbs, Event, Size};
//!
//! pbs::hook!(limit_memory);
//!
//! fn limit_memory(event: Event) {
//!     if event.job().map("Resource_List").get("mem").size() > Some(Size::gb(64)) {
//!         event.reject("ask for at most 64gb");
//!     }
//! }
//! ```
//!
//! To return is to accept. A mistake, such as a misspelt attribute, panics where Python would raise: the call
//! fails, and the admin is shown the message and the line. The `try_` methods give the message instead.

mod object;
mod value;

use std::fmt::Display;
use std::time::Duration;

use bindings::grapnel::hook::pbs as host;
pub use host::{Chunk, Group, Growth, Lookup, Share, User};
pub use object::{Event, Map, Object, Server};
pub use value::{Size, Value};

#[doc(hidden)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "../wit",
        pub_export_macro: true,
        default_bindings_module: "grapnel_hook::bindings",
    });
}

/// Names the function, a `fn(Event)`, that is the hook.
#[macro_export]
macro_rules! hook {
    ($function:path) => {
        struct GrapnelHook;

        impl $crate::bindings::Guest for GrapnelHook {
            fn run() {
                $crate::run($function)
            }
        }

        $crate::bindings::export!(GrapnelHook with_types_in $crate::bindings);
    };
}

#[doc(hidden)]
pub fn run(hook: fn(Event)) {
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(|place| format!("{}:{}: ", place.file(), place.line())).unwrap_or_default();
        host::fail(&(place + panic.payload_as_str().unwrap_or("the hook panicked")));
    }));
    hook(Event::THIS);
}

/// Turns the host's refusal into a panic at the hook's own line.
#[track_caller]
fn must<T>(result: Result<T, String>) -> T {
    match result {
        Ok(value) => value,
        Err(message) => panic!("{message}"),
    }
}

/// The server, through which all jobs, queues, vnodes and reservations are read.
pub fn server() -> Server {
    Server::THIS
}

/// A vnode to put into `vnode_list`.
pub fn vnode(name: &str) -> Object {
    Object(host::new_vnode(name))
}

/// The chunks of a select.
#[track_caller]
pub fn chunks(select: &str) -> Vec<Chunk> {
    must(host::chunks(select))
}

/// The select that asks for these chunks.
#[track_caller]
pub fn select(chunks: &[Chunk]) -> String {
    must(host::select(chunks))
}

/// Adds spares to each kind of chunk, given its position. The job's first chunk has no spare.
#[track_caller]
pub fn increment_chunks(select: &str, growth: impl Fn(usize) -> Growth) -> String {
    must(host::increment_chunks(select, &(0..chunks(select).len()).map(growth).collect::<Vec<_>>()))
}

/// What each vnode of an `exec_vnode` or `resv_nodes` gives.
#[track_caller]
pub fn exec_vnode(text: &str) -> Vec<Share> {
    must(host::shares(text))
}

/// Reads `[[hours:]minutes:]seconds`.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    host::parse_duration(text).map(Duration::from_secs)
}

/// A constant of the `pbs` module, such as `ND_OFFLINE`.
#[track_caller]
pub fn constant(name: &str) -> i64 {
    must(host::constant(name))
}

/// Writes to the server's log or, in an event on hosts, to the hosts' log. `level` is a constant such as `LOG_DEBUG`.
pub fn logmsg(level: i64, text: impl Display) {
    host::log(level, None, &text.to_string());
}

/// Writes to the log under a job's id.
pub fn logjobmsg(job: &str, text: impl Display) {
    host::log(constant("LOG_DEBUG"), Some(job), &text.to_string());
}

/// The text of the hook's config file.
pub fn config() -> Option<String> {
    host::config().map(|bytes| String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into())
}

/// One setting of `pbs.conf`.
pub fn pbs_conf(name: &str) -> Option<String> {
    host::pbs_conf().into_iter().find(|(known, _)| known == name).map(|(_, value)| value)
}

/// The execution host for an event on hosts, else the server's name.
pub fn local_nodename() -> String {
    host::local_nodename()
}

/// When the event fired, in seconds since 1970 on the server's clock.
pub fn now() -> i64 {
    host::now()
}

/// The user of this name or id.
pub fn user(which: impl Into<Lookup>) -> Option<User> {
    host::users(&which.into()).pop()
}

/// Every user that the machine lists.
pub fn users() -> Vec<User> {
    host::users(&Lookup::All)
}

/// The group of this name or id.
pub fn group(which: impl Into<Lookup>) -> Option<Group> {
    host::groups(&which.into()).pop()
}

/// Every group that the machine lists.
pub fn groups() -> Vec<Group> {
    host::groups(&Lookup::All)
}

/// Every group that the user is in, the primary one first.
pub fn groups_of(user: &str) -> Vec<Group> {
    host::groups_of(user)
}

impl From<&str> for Lookup {
    fn from(name: &str) -> Self {
        Self::Name(name.into())
    }
}

impl From<u32> for Lookup {
    fn from(id: u32) -> Self {
        Self::Id(id)
    }
}

impl Chunk {
    /// So many chunks, with no resources yet.
    pub fn new(count: u32) -> Self {
        Self { count, resources: Vec::new() }
    }

    /// A resource as it was typed. Names ignore case.
    pub fn get(&self, name: &str) -> Option<&str> {
        find(&self.resources, name)
    }

    /// Sets a resource in its place, or at the end.
    pub fn set(&mut self, name: &str, value: impl Display) {
        match self.resources.iter_mut().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            Some(entry) => entry.1 = value.to_string(),
            None => self.resources.push((name.into(), value.to_string())),
        }
    }

    /// Removes a resource.
    pub fn unset(&mut self, name: &str) {
        self.resources.retain(|(known, _)| !known.eq_ignore_ascii_case(name));
    }
}

impl Share {
    /// How much of a resource the vnode gives.
    pub fn get(&self, name: &str) -> Option<&str> {
        find(&self.resources, name)
    }
}

fn find<'a>(resources: &'a [(String, String)], name: &str) -> Option<&'a str> {
    resources.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
}

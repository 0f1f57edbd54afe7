//! Jobs, queues and the rest. Attributes and methods go by the names that they have in PBS.

use std::fmt::{self, Display};
use std::ops::Deref;

use crate::{Value, host, must};

/// A job, reservation, queue, vnode or any other object. It prints as its name.
#[derive(Clone, Copy, Debug)]
pub struct Object(pub(crate) host::Handle);

impl Object {
    /// A job's or reservation's id, or the name of any other object: an event's is such as `queuejob`.
    #[track_caller]
    pub fn name(self) -> String {
        must(host::name(self.0))
    }

    /// Reads an attribute.
    #[track_caller]
    pub fn get(self, attribute: &str) -> Value {
        must(self.try_get(attribute))
    }

    /// As [`get`](Self::get), for an attribute that the object may not have.
    pub fn try_get(self, attribute: &str) -> Result<Value, String> {
        host::get(self.0, attribute).map(Value)
    }

    /// Sets an attribute. Text is read as a user would type it.
    #[track_caller]
    pub fn set(self, attribute: &str, value: impl Into<Value>) {
        must(self.try_set(attribute, value));
    }

    /// As [`set`](Self::set), for a value that may be refused.
    pub fn try_set(self, attribute: &str, value: impl Into<Value>) -> Result<(), String> {
        host::set(self.0, attribute, &value.into().0)
    }

    /// Unsets an attribute.
    #[track_caller]
    pub fn unset(self, attribute: &str) {
        self.set(attribute, Value::UNSET);
    }

    /// An attribute that has entries, such as `Resource_List`, `Variable_List` or `vnode_list`.
    pub fn map(self, attribute: &str) -> Map<'_> {
        Map { owner: self.0, attribute }
    }

    /// The names of its attributes, set or not.
    #[track_caller]
    pub fn attributes(self) -> Vec<String> {
        must(host::attributes(self.0))
    }

    /// Calls any method, such as `job.call("rerun", &[])`.
    #[track_caller]
    pub fn call(self, method: &str, arguments: &[&str]) -> Value {
        must(self.try_call(method, arguments))
    }

    /// As [`call`](Self::call), for a request that may be refused.
    pub fn try_call(self, method: &str, arguments: &[&str]) -> Result<Value, String> {
        let arguments: Vec<_> = arguments.iter().map(|argument| String::from(*argument)).collect();
        host::request(self.0, method, &arguments).map(Value)
    }
}

impl Display for Object {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name().fmt(out)
    }
}

/// Resources, variables or objects, by name.
#[derive(Clone, Copy, Debug)]
pub struct Map<'a> {
    owner: host::Handle,
    attribute: &'a str,
}

impl Map<'_> {
    /// Reads an entry.
    #[track_caller]
    pub fn get(self, key: impl AsRef<[u8]>) -> Value {
        must(self.try_get(key))
    }

    /// As [`get`](Self::get), for a resource that the site may not have defined.
    pub fn try_get(self, key: impl AsRef<[u8]>) -> Result<Value, String> {
        host::get_entry(self.owner, self.attribute, key.as_ref()).map(Value)
    }

    /// Sets an entry.
    #[track_caller]
    pub fn set(self, key: impl AsRef<[u8]>, value: impl Into<Value>) {
        must(self.try_set(key, value));
    }

    /// As [`set`](Self::set), for a value that may be refused.
    pub fn try_set(self, key: impl AsRef<[u8]>, value: impl Into<Value>) -> Result<(), String> {
        host::set_entry(self.owner, self.attribute, key.as_ref(), &value.into().0)
    }

    /// Unsets an entry.
    #[track_caller]
    pub fn unset(self, key: impl AsRef<[u8]>) {
        self.set(key, Value::UNSET);
    }

    /// The names of the entries that are set.
    #[track_caller]
    pub fn keys(self) -> Vec<String> {
        must(host::keys(self.owner, self.attribute)).iter().map(|key| String::from_utf8_lossy(key).into()).collect()
    }

    /// The entries that are set, with their names.
    #[track_caller]
    pub fn entries(self) -> Vec<(String, Value)> {
        let keys = must(host::keys(self.owner, self.attribute));
        keys.iter().map(|key| (String::from_utf8_lossy(key).into(), self.get(key))).collect()
    }
}

/// What the hook was called for. It is also an [`Object`].
#[derive(Clone, Copy, Debug)]
pub struct Event(Object);

impl Event {
    pub(crate) const THIS: Self = Self(Object(0));

    /// The event's job.
    #[track_caller]
    pub fn job(self) -> Object {
        self.get("job").object().expect("the event has no job")
    }

    /// The event's reservation.
    #[track_caller]
    pub fn resv(self) -> Object {
        self.get("resv").object().expect("the event has no reservation")
    }

    /// Shows the message on the user's stderr.
    pub fn warn(self, message: impl Display) {
        self.call("warn", &[&message.to_string()]);
    }

    /// Ends the hook and lets the request go on.
    pub fn accept(self) -> ! {
        self.call("accept", &[]);
        unreachable!()
    }

    /// Ends the hook and refuses the request.
    pub fn reject(self, message: impl Display) -> ! {
        self.call("reject", &[&message.to_string()]);
        unreachable!()
    }
}

/// The server. It is also an [`Object`].
#[derive(Clone, Copy, Debug)]
pub struct Server(Object);

macro_rules! finders {
    ($($one:ident $all:ident $what:literal;)*) => {$(
        #[doc = concat!("The ", $what, " of this name or id.")]
        pub fn $one(self, name: &str) -> Option<Object> {
            self.call(stringify!($one), &[name]).object()
        }

        #[doc = concat!("Every ", $what, ". Attributes are fetched in batches, when first read.")]
        pub fn $all(self) -> Vec<Object> {
            self.call(stringify!($all), &[]).objects()
        }
    )*};
}

impl Server {
    pub(crate) const THIS: Self = Self(Object(1));

    finders! {
        job jobs "job";
        queue queues "queue";
        vnode vnodes "vnode";
        resv resvs "reservation";
    }
}

impl Deref for Event {
    type Target = Object;

    fn deref(&self) -> &Object {
        &self.0
    }
}

impl Deref for Server {
    type Target = Object;

    fn deref(&self) -> &Object {
        &self.0
    }
}

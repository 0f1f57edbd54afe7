//! What a running hook may ask of the server. Queries change nothing.

use serde::{Deserialize, Serialize};

use crate::{Attr, Kind, Object, ResourceDefs, Text, Value};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Query {
    Defs,
    /// One whole object. The server's name may be empty.
    Find {
        kind: Kind,
        name: Text,
    },
    /// The keys of all objects of a kind or, for jobs, of those in one queue.
    List {
        kind: Kind,
        queue: Option<Text>,
    },
    /// One attribute of many objects: their names if `attr` is `None`, and one entry of it if there is a `resource`.
    Column {
        kind: Kind,
        keys: Vec<u64>,
        attr: Option<Attr>,
        resource: Option<Text>,
    },
    /// The job as `job.release_nodes` would leave it.
    Prune {
        job: Text,
        keep_select: Text,
    },
}

impl Query {
    /// The most keys in one `Column`.
    pub const PAGE: usize = 1024;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    Defs(ResourceDefs),
    Object(Option<Object>),
    Keys(Vec<u64>),
    Column(Vec<Option<Value>>),
}

//! Resource definitions: PBS's standard ones, and those that a site adds.

use serde::{Deserialize, Serialize};

use crate::value::compare_names;
use crate::{Code, Refusal, Syntax, Text, Type, Value, legacy};

/// Asked for in a chunk, and offered by vnodes (`h`).
pub const HOST: u16 = 1;
/// Counted on each vnode (`n`).
pub const CONSUMED: u16 = 2;
/// Counted on the job's first vnode only (`f`).
pub const CONSUMED_FIRST: u16 = 4;
/// Counted on the queue and the server (`q`).
pub const POOLED: u16 = 8;
/// Sent to PBS's execution hosts (`m`). Grapnel's host hooks see every resource.
pub const SENT: u16 = 16;
/// Users may see it but not ask for it (`r`).
pub const READ_ONLY: u16 = 32;
/// Users may neither see it nor ask for it (`i`).
pub const INVISIBLE: u16 = 64;
/// May be altered while the job runs.
pub const RUNNING: u16 = 128;
pub const STANDARD: u16 = 256;
/// Stored, with no effect.
pub const INERT: u16 = 512;

/// The letters of `qmgr`'s `flag`, in the order in which it lists them.
pub const FLAG_LETTERS: [(char, u16); 7] = [
    ('h', HOST),
    ('q', POOLED),
    ('n', CONSUMED),
    ('f', CONSUMED_FIRST),
    ('i', INVISIBLE),
    ('r', READ_ONLY),
    ('m', SENT),
];

/// Stored by position: add new types at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ResourceType {
    String,
    StringArray,
    Long,
    Float,
    Size,
    Boolean,
    Duration,
    Select,
    Place,
    Software,
}

impl ResourceType {
    /// The types that a site may give a resource.
    pub const NAMES: [(&str, Self); 6] = [
        ("string", Self::String),
        ("string_array", Self::StringArray),
        ("long", Self::Long),
        ("float", Self::Float),
        ("size", Self::Size),
        ("boolean", Self::Boolean),
    ];

    pub fn name(self) -> &'static str {
        let shown_as = if self == Self::Duration { Self::Long } else { self };
        Self::NAMES.iter().find(|(_, known)| *known == shown_as).map_or("string", |(name, _)| name)
    }

    pub fn is_amount(self) -> bool {
        matches!(self, Self::Long | Self::Float | Self::Size | Self::Duration)
    }

    pub fn value_type(self) -> Type {
        match self {
            Self::String => Type::Text(Syntax::Plain),
            Self::StringArray => Type::List(Syntax::Plain),
            Self::Long => Type::Long,
            Self::Float => Type::Float,
            Self::Size => Type::Size,
            Self::Boolean => Type::Bool,
            Self::Duration => Type::Duration,
            Self::Select => Type::Text(Syntax::Select),
            Self::Place => Type::Text(Syntax::Place),
            Self::Software => Type::Text(Syntax::Software),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResourceDef {
    pub name: Text,
    pub kind: ResourceType,
    pub flags: u16,
}

impl ResourceDef {
    /// Whether it has any of these flags.
    pub fn has(&self, flags: u16) -> bool {
        self.flags & flags != 0
    }

    pub fn is_host_level(&self) -> bool {
        self.has(HOST)
    }

    /// Whether a job's total is the sum over its chunks.
    pub fn is_summed(&self) -> bool {
        self.has(CONSUMED | CONSUMED_FIRST | POOLED)
    }

    /// Reads what a job asks for.
    pub fn parse_request(&self, text: &str) -> Result<Value, String> {
        let value = self.kind.value_type().parse(text).map_err(|cause| format!("{}: {cause}", self.name))?;
        self.check_request(&value).map(|()| value)
    }

    /// A negative amount would hand resources back to the hosts.
    pub fn check_request(&self, value: &Value) -> Result<(), String> {
        let counted = self.is_summed() || (self.has(STANDARD) && self.name != "nice");
        match value.as_float() {
            Some(amount) if counted && amount < 0.0 => Err(format!("{} cannot be negative", self.name)),
            _ => Ok(()),
        }
    }
}

const COUNTED: u16 = HOST | CONSUMED | POOLED;

#[rustfmt::skip]
const STANDARD_RESOURCES: &[(&str, ResourceType, u16)] = {
    use ResourceType::*;
    &[
        ("accelerator", Boolean, HOST), ("accelerator_group", StringArray, HOST), ("accelerator_memory", Size, COUNTED),
        ("accelerator_model", String, HOST), ("aoe", StringArray, HOST), ("arch", String, HOST),
        ("cpupercent", Long, READ_ONLY), ("cput", Duration, RUNNING), ("energy", Float, READ_ONLY),
        ("eoe", StringArray, HOST), ("exec_vnode", String, READ_ONLY), ("file", Size, INERT), ("hbmem", Size, COUNTED),
        ("host", String, HOST), ("hpm", Long, POOLED), ("max_walltime", Duration, RUNNING | INERT), ("mem", Size, COUNTED),
        ("min_walltime", Duration, RUNNING | INERT), ("mpiprocs", Long, HOST | POOLED), ("naccelerators", Long, COUNTED),
        ("nchunk", Long, HOST | READ_ONLY), ("ncpus", Long, COUNTED), ("nice", Long, INERT), ("nodect", Long, POOLED | READ_ONLY),
        ("nodemask", String, READ_ONLY | INERT), ("nodes", String, 0), ("ompthreads", Long, HOST),
        ("partition", String, READ_ONLY | INERT), ("pcap_accelerator", Long, INERT), ("pcap_node", Long, INERT),
        ("pcput", Duration, INERT), ("pe_mask", String, READ_ONLY | INERT), ("pgov", String, INERT), ("place", Place, 0),
        ("pmem", Size, INERT), ("preempt_targets", StringArray, INERT), ("procs", Long, 0), ("pstate", String, INERT),
        ("pvmem", Size, INERT), ("resc", StringArray, 0), ("select", Select, 0), ("site", String, 0),
        ("soft_walltime", Duration, READ_ONLY | RUNNING | INERT), ("software", Software, 0), ("ssinodes", Long, INERT),
        ("start_time", Long, READ_ONLY), ("vmem", Size, COUNTED), ("vnode", String, HOST), ("vntype", StringArray, HOST),
        ("walltime", Duration, RUNNING),
    ]
};

/// Every resource that a server knows, in alphabetical order. Names ignore case.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResourceDefs(Vec<ResourceDef>);

impl Default for ResourceDefs {
    /// The standard resources.
    fn default() -> Self {
        let define =
            |&(name, kind, flags): &(&str, _, u16)| ResourceDef { name: name.into(), kind, flags: flags | STANDARD };
        Self(STANDARD_RESOURCES.iter().map(define).collect())
    }
}

impl ResourceDefs {
    fn position(&self, name: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|def| compare_names(&def.name, name))
    }

    pub fn iter(&self) -> impl Iterator<Item = &ResourceDef> {
        self.0.iter()
    }

    pub fn get(&self, name: &str) -> Option<&ResourceDef> {
        self.position(name).ok().map(|position| &self.0[position])
    }

    pub fn require(&self, name: &str) -> Result<&ResourceDef, Refusal> {
        self.get(name).ok_or_else(|| Code::UnknownResource.naming(name).because(legacy::advice(name)))
    }

    /// Adds a resource, or replaces the one of that name.
    pub fn define(&mut self, def: ResourceDef) {
        match self.position(&def.name) {
            Ok(position) => self.0[position] = def,
            Err(position) => self.0.insert(position, def),
        }
    }

    pub fn remove(&mut self, name: &str) {
        self.0.retain(|def| !def.name.eq_ignore_ascii_case(name));
    }
}

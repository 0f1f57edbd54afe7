//! What a command can ask. Values travel as text, as the user typed them: only the server checks them.

use grapnel_hook_api::{Attr, ConfigFile, Kind, Language, Text, Vars};
use serde::{Deserialize, Serialize};

/// A job's id is `12`, `12.head`, `12[]`, `12[3]` or, for [`Status`] and [`JobAction::Delete`], `12[3-9:2]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Request {
    /// `Reply::Created`. With `block=true` a `Reply::Ended` follows it.
    Submit(Submission),
    /// `Reply::Page`.
    Status(Status),
    /// `Reply::Done`, unless the action says otherwise.
    Job { id: Text, action: JobAction },
    /// `Reply::Decided`. `hosts` makes it a maintenance reservation; `reserve_job` or `qmove` makes it from a job.
    Reserve { settings: Vec<Setting>, variables: Vars, hosts: Vec<Text> },
    /// `Reply::Decided`.
    AlterResv { id: Text, settings: Vec<Setting>, force: bool },
    /// `Reply::Done`.
    DeleteResv { id: Text },
    /// `Reply::Managed`.
    Manage(Directive),
    /// `Reply::Done`. `file_name` gives a config file its extension.
    Import { hook: Text, builtin: bool, content_type: Text, file_name: Text, content: serde_bytes::ByteBuf },
    /// `Reply::File`.
    Export { hook: Text, builtin: bool, content_type: Text },
    /// `Reply::Hooks`: every hook, built-in ones too.
    Hooks,
    /// `Reply::Done`. Makes the server's hooks these, all at once or not at all.
    /// A built-in hook that is not among them goes back to its defaults.
    Apply(Vec<HookDefinition>),
    /// `Reply::Explanation`, for a job, a reservation or the reference of a refused request.
    Explain { id: Text },
    /// `Reply::Stats`.
    HookStats,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Submission {
    /// A later setting replaces an earlier one. `queue` is the destination, and `executable` the program after `--`.
    /// `Output_Path` and `Error_Path` are `[HOST:]PATH`; the server completes a relative one from `PBS_O_WORKDIR`.
    pub settings: Vec<Setting>,
    /// `PBS_O_*` and those of `-v` and `-V`. The server adds `PBS_O_HOST` and `PBS_O_QUEUE`.
    pub variables: Vars,
    pub script: Option<serde_bytes::ByteBuf>,
    /// What follows the program after `--`.
    pub arguments: Vec<Text>,
    /// The first try sets this. A server with `default_qsub_arguments` then gives `Reply::DefaultArguments`.
    pub wants_defaults: bool,
}

/// `name[.resource] = value`. A time is seconds since 1970.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub name: Text,
    pub resource: Option<Text>,
    pub operator: Operator,
    pub value: Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operator {
    Set,
    Unset,
    Add,
    Remove,
}

impl Setting {
    pub fn new(attr: Attr, value: impl Into<Text>) -> Self {
        Self { name: attr.name().into(), resource: None, operator: Operator::Set, value: value.into() }
    }

    pub fn resource(attr: Attr, resource: impl Into<Text>, value: impl Into<Text>) -> Self {
        Self { resource: Some(resource.into()), ..Self::new(attr, value) }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum JobAction {
    /// `variables` are added to the job's.
    Alter {
        settings: Vec<Setting>,
        variables: Vars,
    },
    /// `history` also removes a finished job.
    Delete {
        force: bool,
        history: bool,
    },
    Hold {
        types: Text,
    },
    Release {
        types: Text,
    },
    Move {
        destination: Text,
    },
    /// A name with or without `SIG`, a number, `suspend` or `resume`.
    Signal {
        signal: Text,
    },
    Rerun {
        force: bool,
    },
    /// `qrun`, and with an `exec_vnode`, `qrun -H`.
    Run {
        exec_vnode: Option<Text>,
    },
    /// `Reply::Names`: the vnodes that went, or would go.
    ReleaseNodes {
        keep: Keep,
        dry_run: bool,
    },
    Resize {
        select: Text,
    },
    /// `Reply::Task`: a `pbsdsh` task after the launch hooks. `line` counts the node file's lines from 0.
    Task {
        line: u32,
        argv: Vec<Text>,
        env: Vars,
    },
}

/// What a release leaves to the job, beside its primary host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Keep {
    /// All but these vnodes or hosts.
    AllBut(Vec<Text>),
    /// So many sister hosts: 0 for `-a`.
    Hosts(u32),
    /// A select, without `select=`.
    Select(Text),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub kind: Kind,
    /// One object, or all of the kind. For jobs, a name that does not start with a digit is a queue's.
    pub name: Option<Text>,
    /// The attributes wanted, or all that the caller may see.
    pub attrs: Option<Vec<Attr>>,
    /// Only objects that meet them all.
    pub criteria: Vec<Criterion>,
    /// Finished jobs too.
    pub history: bool,
    /// An array's subjobs after it.
    pub subjobs: bool,
    /// For hooks: the built-in ones instead of the site's.
    pub builtin: bool,
    /// The `next` of the page before.
    pub from: u64,
}

impl Status {
    pub fn of(kind: Kind, name: Option<Text>) -> Self {
        Self { kind, name, attrs: None, criteria: Vec::new(), history: false, subjobs: false, builtin: false, from: 0 }
    }
}

/// `job_state` takes several letters and `euser` several names with commas: any of them is equal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Criterion {
    pub attr: Attr,
    pub resource: Option<Text>,
    pub comparison: Comparison,
    pub value: Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

/// One `qmgr` directive on one object.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Directive {
    pub verb: Verb,
    pub kind: Kind,
    /// `pbshook` rather than `hook`.
    pub builtin: bool,
    /// Empty for the server and the scheduler. `@default` is every queue or vnode.
    pub name: Text,
    /// Those of `unset` have `Operator::Unset`.
    pub settings: Vec<Setting>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verb {
    Create,
    Delete,
    Set,
    Unset,
}

/// A whole hook.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HookDefinition {
    pub name: Text,
    pub builtin: bool,
    /// One for each attribute that is set, as `list hook` shows it.
    pub settings: Vec<Setting>,
    pub source: Option<(Language, std::sync::Arc<[u8]>)>,
    pub config: Option<ConfigFile>,
}

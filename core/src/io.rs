//! What goes into the core and what comes out of it.
//!
//! A driver gives each [`Input`] to [`Core::step`](crate::Core::step). One that keeps state then takes the
//! [`Change`]s, and carries out no [`Effect`] for which [`Effect::awaits_commit`] holds before they are durable.

use std::sync::Arc;

use grapnel_hook_api::{HookSpec, Invocation, LogLine, Outcome, Text, Vars};
use grapnel_wire::{Request, Response, Trace};
use serde::{Deserialize, Serialize};

use crate::forward::{Layout, Origin, Progress};

/// Milliseconds since 1970.
pub type Millis = i64;
/// Chosen by the driver for each request. It comes back with the replies.
pub type ClientId = u64;
/// Chosen by the core for each hook call and each question to the driver.
pub type Ticket = u64;

/// What the core is told once, when it is made.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub name: Text,
    /// The user who runs the server.
    pub admin: Text,
    /// No process is started: a job lasts its walltime, or with none, until it is deleted.
    pub simulate: bool,
    /// What a host that is created with no resources offers.
    pub host_ncpus: i64,
    pub host_kilobytes: u64,
    pub paths: Paths,
    /// For the times in comments. UTC if there is none.
    pub zone: Option<jiff::tz::TimeZone>,
}

/// The places that a job's environment names. All are absolute.
#[derive(Clone, Debug, Default)]
pub struct Paths {
    pub conf_file: Text,
    /// The folder of the PBS commands.
    pub commands: Text,
    /// The folder under which each run has one of its own, for its script, node file and `TMPDIR`.
    pub runs: Text,
}

/// A user, as the system knows them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct User {
    pub name: Text,
    /// The primary group first.
    pub groups: Vec<Text>,
    pub home: Text,
    pub shell: Text,
}

#[derive(Clone, Debug)]
pub struct Caller {
    pub user: Arc<User>,
    /// The hook with `allow_pbs` that runs the command, and so makes it a manager.
    pub hook: Option<Text>,
}

#[derive(Debug)]
pub enum Input {
    Request {
        client: ClientId,
        caller: Caller,
        request: Request,
    },
    /// An event of the server that this one is attached to. It ends with a `Progress::Decided`.
    Forward {
        origin: Origin,
        invocation: Invocation,
    },
    HookLogged {
        ticket: Ticket,
        line: LogLine,
    },
    HookDone {
        ticket: Ticket,
        outcome: Outcome,
    },
    Answered {
        ticket: Ticket,
        answer: Answered,
    },
    Run {
        run: RunId,
        report: Report,
    },
    /// The clock has been set forward by so much, or back. No running job's walltime follows it.
    ClockJumped(Millis),
    /// Time has passed: see [`Core::next_wakeup`](crate::Core::next_wakeup).
    Tick,
}

/// One run of one job.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RunId {
    pub job: Text,
    /// Never the same twice for one job.
    pub attempt: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Report {
    Started {
        session_id: i64,
    },
    /// The use so far, sent now and then.
    Measured(Usage),
    /// Every process has gone and the output is in place. `status` is the exit code, or 256 plus the signal.
    Exited {
        status: i64,
        usage: Usage,
        at: Millis,
    },
    /// No process of the job ever ran, so it may be run again.
    NotStarted {
        cause: String,
    },
    /// After `Adopt`: the `Launch` was never carried out, and may be ordered again for the same run.
    Unlaunched,
    /// Its supervisor has gone with no result, and the job's processes have been ended.
    Lost {
        cause: String,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub cpu_millis: u64,
    pub peak_kilobytes: u64,
    pub peak_virtual_kilobytes: u64,
}

#[derive(Debug)]
pub enum Effect {
    Reply {
        client: ClientId,
        response: Response,
    },
    /// Ends with one `Input::HookDone`. Meanwhile [`Core::answer`](crate::Core::answer) serves its queries.
    CallHook {
        ticket: Ticket,
        hook: Arc<HookSpec>,
        invocation: Arc<Invocation>,
    },
    /// The site hooks that may be called from now on.
    HooksChanged(Vec<Arc<HookSpec>>),
    /// Ends with one `Input::Answered`.
    Ask {
        ticket: Ticket,
        question: Question,
    },
    Run {
        run: RunId,
        order: Order,
    },
    Log(Log),
    /// It promises nothing that is stored here, so it waits for no commit.
    Forwarded {
        client: ClientId,
        progress: Progress,
    },
}

impl Effect {
    /// Whether the outside would see a change that a crash could still undo.
    pub fn awaits_commit(&self) -> bool {
        match self {
            Self::Reply { .. } | Self::Run { .. } => true,
            Self::Ask { question, .. } => matches!(question, Question::Traces { .. } | Question::Copy { .. }),
            Self::CallHook { .. } | Self::HooksChanged(_) | Self::Log(_) | Self::Forwarded { .. } => false,
        }
    }
}

#[derive(Debug)]
pub enum Question {
    /// Whether the hook compiles and can be confined: `Answered::Done`.
    CheckHook(Arc<HookSpec>),
    /// `Answered::Usage`: zeros if the run is not known.
    Measure(RunId),
    /// Copies files or folders, each from its first path to its second, as that user: `Answered::Done`.
    /// It first makes `make_folder`, if there is one.
    Copy { user: Text, group: Text, make_folder: Option<Text>, paths: Vec<(Text, Text)> },
    /// `Answered::Traces`: those stored for this subject, oldest first.
    Traces { subject: Text },
}

#[derive(Debug)]
pub enum Answered {
    Done(Result<(), String>),
    Usage(Usage),
    Traces(Vec<Trace>),
    Layout(Box<Layout>),
}

/// Orders for one run are carried out in the order given. One for a run that has ended does nothing.
#[derive(Debug)]
pub enum Order {
    /// Leads to `Started` and then `Exited` or `Lost`, or to `NotStarted`.
    Launch(Box<Launch>),
    /// After a restart, for a run whose `Launch` may have been carried out. Leads to the same reports, or `Unlaunched`.
    Adopt,
    /// To every process of the job.
    Signal(i32),
    /// SIGTERM, then SIGKILL after the delay. The message goes to the job's stderr.
    Terminate { delay_seconds: u64, message: Option<String> },
    /// Replaces the node file in one step.
    NodeFile(String),
    /// Kills the `pbsdsh` tasks of these hosts, with their children.
    EndTasks(Vec<Text>),
    /// Removes the run's folder and then, as that user, these files and folders.
    Clean { user: Text, group: Text, remove: Vec<Text> },
}

#[derive(Debug, Default)]
pub struct Launch {
    pub user: Text,
    pub group: Text,
    /// Made for the run. Only the user can read what is in it: [`Self::SCRIPT`], [`Self::NODE_FILE`] and [`Self::TMP`].
    pub folder: Text,
    /// The key of the stored script, if the job has one.
    pub script: Option<u64>,
    pub node_file: String,
    /// Looked for on the job's `PATH` if it has no slash.
    pub program: Text,
    pub argv: Vec<Text>,
    pub env: Vars,
    /// Where it starts. With `make_directory` it is made first, as the user.
    pub directory: Text,
    pub make_directory: bool,
    pub umask: u32,
    /// Opened as the user. Equal paths share one file.
    pub stdout: Text,
    pub stderr: Text,
    /// A rerun adds to the output of the run before.
    pub append: bool,
}

impl Launch {
    pub const SCRIPT: &str = "script";
    pub const NODE_FILE: &str = "nodes";
    pub const TMP: &str = "tmp";
}

/// One line of a PBS log: `TIME;CLASS;DAEMON;KIND;NAME;TEXT`. The text may hold anything that a user typed.
#[derive(Debug)]
pub struct Log {
    /// The execution host, for a line of `mom_logs`.
    pub host: Option<Text>,
    pub class: u16,
    pub kind: &'static str,
    pub name: Text,
    pub text: String,
}

/// Changes that are taken together must be stored together.
#[derive(Debug)]
pub enum Change {
    /// Rows are opaque, and are given back to [`Core::restore`](crate::Core::restore) in the order of their keys.
    Put {
        key: i64,
        row: Vec<u8>,
    },
    Delete {
        key: i64,
    },
    PutScript {
        key: u64,
        script: Vec<u8>,
    },
    DeleteScript {
        key: u64,
    },
    /// An accounting line without its date: `TYPE;ID;TEXT`. It holds no line end.
    Account {
        time: i64,
        record: String,
    },
    /// For `explain`. The store keeps only the newest.
    Trace(Trace),
}

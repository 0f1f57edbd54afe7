//! The event table: one row says all that there is to know about an event.

use std::ops::BitOr;

use serde::{Deserialize, Serialize};

use crate::attribute::event as field;
use crate::{Attr, Kind};

/// The part that an object plays in an event, which is also its name there: `event.job_o`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Event,
    Job,
    OldJob,
    Resv,
    OldResv,
    Vnode,
    OldVnode,
    VnodeList,
    FailedVnodeList,
    JobList,
    Management,
    Settings,
}

/// How many objects play a role, and how a hook reaches them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    One,
    ByName,
    InOrder,
}

#[derive(Clone, Copy, Debug)]
pub struct RoleDef {
    pub name: &'static str,
    /// The kind of object that has this member.
    pub owner: Kind,
    pub kind: Kind,
    pub shape: Shape,
    pub editable: bool,
}

impl Role {
    pub const MEMBERS: [Self; 11] = [
        Self::Job,
        Self::OldJob,
        Self::Resv,
        Self::OldResv,
        Self::Vnode,
        Self::OldVnode,
        Self::VnodeList,
        Self::FailedVnodeList,
        Self::JobList,
        Self::Management,
        Self::Settings,
    ];

    pub fn def(self) -> RoleDef {
        let (name, kind, shape, editable) = match self {
            Self::Event => ("event", Kind::Event, Shape::One, true),
            Self::Job => ("job", Kind::Job, Shape::One, true),
            Self::OldJob => ("job_o", Kind::Job, Shape::One, false),
            Self::Resv => ("resv", Kind::Resv, Shape::One, true),
            Self::OldResv => ("resv_o", Kind::Resv, Shape::One, false),
            Self::Vnode => ("vnode", Kind::Vnode, Shape::One, false),
            Self::OldVnode => ("vnode_o", Kind::Vnode, Shape::One, false),
            Self::VnodeList => ("vnode_list", Kind::Vnode, Shape::ByName, true),
            Self::FailedVnodeList => ("vnode_list_fail", Kind::Vnode, Shape::ByName, true),
            Self::JobList => ("job_list", Kind::Job, Shape::ByName, true),
            Self::Management => ("management", Kind::Management, Shape::One, false),
            Self::Settings => ("attribs", Kind::Setting, Shape::InOrder, false),
        };
        let owner = if self == Self::Settings { Kind::Management } else { Kind::Event };
        RoleDef { name, owner, kind, shape, editable }
    }
}

/// Which chains of an event must not overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    Admission,
    Run,
}

#[derive(Clone, Copy, Debug)]
pub struct EventDef {
    pub name: &'static str,
    /// The number that PBS's hooks know it by.
    pub number: u32,
    pub lane: Option<Lane>,
    /// Whether a reject stops what the event announces.
    pub vetoes: bool,
    pub roles: &'static [Role],
    /// Its attributes, beside those that every event has.
    pub fields: &'static [Attr],
    pub doc: &'static str,
}

macro_rules! events {
    ($($(#[doc = $doc:literal])+ $event:ident $name:literal $bit:literal, $lane:expr, $vetoes:expr, [$($role:ident),*], [$($field:ident),*];)*) => {
        /// Stored by position: add new events at the end.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum Event { $($(#[doc = $doc])+ $event),* }

        impl Event {
            pub const ALL: &[Self] = &[$(Self::$event),*];

            pub const fn def(self) -> &'static EventDef {
                match self {
                    $(Self::$event => &const { EventDef {
                        name: $name,
                        number: 1 << $bit,
                        lane: $lane,
                        vetoes: $vetoes,
                        roles: &[$(Role::$role),*],
                        fields: &[$(field::$field),*],
                        doc: concat!($($doc),+).trim_ascii(),
                    } }),*
                }
            }
        }
    };
}

const ADMISSION: Option<Lane> = Some(Lane::Admission);
const VETOES: bool = true;
const INFORMS: bool = false;

events! {
    /// A job is submitted. The hook sees the request as typed, with no defaults.
    QueueJob "queuejob" 0, ADMISSION, VETOES, [Job], [];
    /// A job has been queued, and has its id and defaults.
    PostQueueJob "postqueuejob" 27, ADMISSION, INFORMS, [Job], [];
    /// `qalter`. `job` holds only the changes, and `job_o` is the job.
    ModifyJob "modifyjob" 1, ADMISSION, VETOES, [Job, OldJob], [];
    /// `qmove`. `job.queue` is the destination.
    MoveJob "movejob" 3, ADMISSION, VETOES, [Job], [SRC_QUEUE];
    /// Last on submit, alter, move, route and resize, with the job as it would be. Read-only.
    CheckJob "checkjob" 28, ADMISSION, VETOES, [Job], [CAUSE];
    /// A job is about to start on `job.exec_vnode`.
    RunJob "runjob" 4, Some(Lane::Run), VETOES, [Job], [];
    /// A job's run has ended.
    JobObit "jobobit" 23, None, INFORMS, [Job], [];
    /// A running job would lose vnodes.
    ReleaseNodes "releasenodes" 29, None, VETOES, [Job], [CAUSE, RELEASE_VNODES, KEEP_HOSTS, KEEP_SELECT, DRY_RUN];
    /// A reservation is requested.
    ResvSub "resvsub" 2, ADMISSION, VETOES, [Resv], [];
    /// `pbs_ralter`. `resv` holds only the changes, and `resv_o` is the reservation.
    ModifyResv "modifyresv" 26, ADMISSION, VETOES, [Resv, OldResv], [PREFER_RELEASE];
    /// A reservation or a change to it has been confirmed.
    ResvConfirm "resv_confirm" 25, None, INFORMS, [Resv], [];
    /// A reservation, or one occurrence, has begun.
    ResvBegin "resv_begin" 24, None, INFORMS, [Resv], [];
    /// A confirmed reservation, or one occurrence, has ended or was deleted.
    ResvEnd "resv_end" 16, None, INFORMS, [Resv], [];
    /// Every `freq` seconds, on the server.
    Periodic "periodic" 15, None, VETOES, [VnodeList], [FREQ];
    /// A `qmgr` directive has been carried out, or has failed.
    Management "management" 21, None, INFORMS, [Management, Settings], [];
    /// A vnode's state has changed.
    ModifyVnode "modifyvnode" 22, None, INFORMS, [Vnode, OldVnode], [];
    /// A host takes a job on. A reject requeues the job.
    ExecJobBegin "execjob_begin" 6, None, VETOES, [Job, VnodeList], [];
    /// Every host has taken the job on. A reject requeues it.
    ExecJobPrologue "execjob_prologue" 7, None, VETOES, [Job, VnodeList, FailedVnodeList], [];
    /// The job's script, or a `pbsdsh` task, is about to start. A reject ends it.
    ExecJobLaunch "execjob_launch" 11, None, VETOES, [Job, VnodeList, FailedVnodeList], [PROGNAME, ARGV, ENV];
    /// The job is about to be killed. A reject refuses a `qdel`.
    ExecJobPreterm "execjob_preterm" 10, None, VETOES, [Job, VnodeList], [];
    /// The job's processes on a host have ended.
    ExecJobEpilogue "execjob_epilogue" 8, None, VETOES, [Job, VnodeList], [RELEASED];
    /// The job leaves a host.
    ExecJobEnd "execjob_end" 9, None, INFORMS, [Job, VnodeList], [RELEASED];
    /// A start was given up after this host had taken the job on.
    ExecJobAbort "execjob_abort" 18, None, INFORMS, [Job, VnodeList], [];
    /// The job has a new size and keeps this host. A reject requeues it.
    ExecJobResize "execjob_resize" 17, None, VETOES, [Job, VnodeList], [];
    /// The job has been suspended.
    ExecJobPostSuspend "execjob_postsuspend" 19, None, INFORMS, [Job, VnodeList], [];
    /// The job is about to be resumed. A reject leaves it suspended.
    ExecJobPreResume "execjob_preresume" 20, None, VETOES, [Job, VnodeList], [];
    /// On each host when the server starts, and when the host is created.
    ExecHostStartup "exechost_startup" 13, None, INFORMS, [VnodeList], [];
    /// Every `freq` seconds, on each host.
    ExecHostPeriodic "exechost_periodic" 12, None, INFORMS, [VnodeList, JobList], [FREQ];
}

impl Event {
    /// PBS's events that Grapnel never fires, with their numbers.
    pub const NEVER_FIRED: [(&str, u32); 2] = [("provision", 1 << 5), ("execjob_attach", 1 << 14)];

    pub fn name(self) -> &'static str {
        self.def().name
    }

    pub fn named(name: &str) -> Result<Self, String> {
        Self::ALL.iter().copied().find(|event| event.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            if Self::NEVER_FIRED.iter().any(|(known, _)| known.eq_ignore_ascii_case(name)) {
                return format!("Grapnel never fires {name}, so a hook for it would not run");
            }
            let known: Vec<_> = Self::ALL.iter().map(|event| event.name()).collect();
            format!("\"{name}\" is not one of the events {}", known.join(", "))
        })
    }

    /// Whether it fires once for each execution host, rather than on the server.
    pub fn is_on_host(self) -> bool {
        Events::ON_HOST.contains(self)
    }

    pub fn has_field(self, attr: Attr) -> bool {
        self.def().fields.contains(&attr) || Self::ALL.iter().all(|event| !event.def().fields.contains(&attr))
    }
}

/// A set of events.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Events(u32);

impl Events {
    pub const NONE: Self = Self(0);
    pub const ON_HOST: Self = {
        let (mut events, mut position) = (0, 0);
        while position < Event::ALL.len() {
            if let [b'e', b'x', b'e', b'c', ..] = Event::ALL[position].def().name.as_bytes() {
                events |= 1 << position;
            }
            position += 1;
        }
        Self(events)
    };

    pub const fn of(events: &[Event]) -> Self {
        match events {
            [] => Self::NONE,
            [first, rest @ ..] => Self(1 << *first as u32).and(Self::of(rest)),
        }
    }

    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn contains(self, event: Event) -> bool {
        self.0 & (1 << event as u32) != 0
    }

    pub fn iter(self) -> impl Iterator<Item = Event> {
        Event::ALL.iter().copied().filter(move |event| self.contains(*event))
    }
}

impl BitOr<Event> for Events {
    type Output = Self;

    fn bitor(self, event: Event) -> Self {
        self.and(Self::of(&[event]))
    }
}

//! An event's own attributes. The event table says which events have those that are not common to all.

use super::PLAIN;
use crate::Type::{Bool, Long, Ref, Sequence, Text, Vars};
use crate::{Event, Events, Kind, Syntax};

const LAUNCH: Events = Events::of(&[Event::ExecJobLaunch]);

attributes! { Event;
    /// The event's number, such as `pbs.QUEUEJOB`.
    TYPE "type" Long, Nobody;
    /// The hook that is running.
    HOOK_NAME "hook_name" PLAIN, Nobody;
    /// `site`, or `pbs` for a built-in hook.
    HOOK_TYPE "hook_type" PLAIN, Nobody;
    /// The user who asked, or `Scheduler`, `PBS_Server` or `pbs_mom`.
    REQUESTOR "requestor" PLAIN, Nobody;
    /// The host that asked.
    REQUESTOR_HOST "requestor_host" PLAIN, Nobody;
    /// The hook's `user`.
    USER "user" PLAIN, Nobody;
    /// The hook's `alarm`.
    ALARM "alarm" Long, Nobody;
    /// The hook's `debug`.
    DEBUG "debug" Bool, Nobody;
    /// The hook's `freq`.
    FREQ "freq" Long, Nobody;
    /// The queue that the job is leaving.
    SRC_QUEUE "src_queue" Ref(Kind::Queue), Nobody;
    /// Why it fires: `submit`, `alter`, `move`, `route` or `resize`; for a release, `command`, `stageout`, `prune` or `resize`.
    CAUSE "cause" PLAIN, Nobody;
    /// The names of the vnodes that would go.
    RELEASE_VNODES "release_vnodes" Sequence, Nobody, 0, Events::of(&[Event::ReleaseNodes]);
    /// How many sister hosts the request keeps: 0 for `-a`.
    KEEP_HOSTS "keep_hosts" Long, Nobody;
    /// The sister chunks that the request keeps.
    KEEP_SELECT "keep_select" Text(Syntax::Select), Nobody;
    /// True when nothing will be released, whatever the hooks say.
    DRY_RUN "dry_run" Bool, Nobody;
    /// The names of the vnodes that a shrink drops first.
    PREFER_RELEASE "prefer_release" Sequence, Nobody, 0, Events::of(&[Event::ModifyResv]);
    /// The program that is about to start.
    PROGNAME "progname" PLAIN, Nobody, 0, LAUNCH;
    /// Its arguments, its own name first.
    ARGV "argv" Sequence, Nobody, 0, LAUNCH;
    /// Its environment.
    ENV "env" Vars, Nobody, 0, LAUNCH;
    /// True when the host is leaving a job that goes on.
    RELEASED "released" Bool, Nobody;
}

//! A vnode's attributes.

use super::{COUNT, INERT, NAMES, PLAIN};
use crate::Type::{Bool, Choice, Flags, Long, Ref, Resources, Text, Time};
use crate::{Event, Events, Kind, Syntax};

pub const FREE: i64 = 0;
pub const OFFLINE: i64 = 1;
pub const DOWN: i64 = 2;
pub const JOB_BUSY: i64 = 16;
pub const JOB_EXCLUSIVE: i64 = 64;
pub const RESV_EXCLUSIVE: i64 = 8192;
/// Every bit that means a vnode takes no work.
pub const UNAVAILABLE: i64 = 409_903;

pub const STATES: &[(&str, i64)] = &[
    ("free", FREE),
    ("down", DOWN),
    ("offline", OFFLINE),
    ("job-busy", JOB_BUSY),
    ("job-exclusive", JOB_EXCLUSIVE),
    ("resv-exclusive", RESV_EXCLUSIVE),
];

pub const DEFAULT_SHARED: i64 = 1;
pub const DEFAULT_EXCL: i64 = 2;
pub const IGNORE_EXCL: i64 = 3;
pub const FORCE_EXCL: i64 = 4;
pub const DEFAULT_EXCLHOST: i64 = 5;
pub const FORCE_EXCLHOST: i64 = 6;

pub const SHARINGS: &[(&str, i64)] = &[
    ("default_shared", DEFAULT_SHARED),
    ("default_excl", DEFAULT_EXCL),
    ("ignore_excl", IGNORE_EXCL),
    ("force_excl", FORCE_EXCL),
    ("default_exclhost", DEFAULT_EXCLHOST),
    ("force_exclhost", FORCE_EXCLHOST),
];

const WATCHING: Events = Events::ON_HOST.and(Events::of(&[Event::Periodic]));

attributes! { Vnode;
    MOM "Mom" Text(Syntax::Word), Manager;
    PORT "Port" Long, Operator, INERT;
    VERSION "pbs_version" PLAIN, Nobody;
    NTYPE "ntype" Choice(&[("PBS", 0)]), Manager, 0, WATCHING;
    STATE "state" Flags(STATES), Operator, 0, WATCHING;
    PCPUS "pcpus" Long, Nobody, 0, WATCHING;
    PRIORITY "Priority" Long, Operator, 0, WATCHING;
    JOBS "jobs" PLAIN, Nobody;
    MAX_RUNNING "max_running" COUNT, Operator, 0, WATCHING;
    MAX_USER_RUN "max_user_run" COUNT, Operator, INERT, WATCHING;
    MAX_GROUP_RUN "max_group_run" COUNT, Operator, INERT, WATCHING;
    NO_TASKS "no_tasks" Bool, Operator, INERT;
    PNAMES "pnames" NAMES, Manager, INERT, WATCHING;
    RESV "resv" PLAIN, Nobody;
    RESOURCES_AVAILABLE "resources_available" Resources, Operator, 0, WATCHING;
    RESOURCES_ASSIGNED "resources_assigned" Resources, Nobody;
    QUEUE "queue" Ref(Kind::Queue), Manager, 0, WATCHING;
    COMMENT "comment" PLAIN, Operator, 0, WATCHING;
    RESV_ENABLE "resv_enable" Bool, Manager, 0, WATCHING;
    NO_MULTINODE_JOBS "no_multinode_jobs" Bool, Manager, 0, WATCHING;
    SHARING "sharing" Choice(SHARINGS), Manager, 0, WATCHING;
    PROVISION_ENABLE "provision_enable" Bool, Manager, INERT, WATCHING;
    CURRENT_AOE "current_aoe" PLAIN, Manager, INERT, WATCHING;
    IN_MULTIVNODE_HOST "in_multivnode_host" Long, Manager, INERT, WATCHING;
    MAINTENANCE_JOBS "maintenance_jobs" NAMES, Nobody;
    LICENSE "license" PLAIN, Nobody;
    LICENSE_INFO "license_info" Long, Nobody;
    TOPOLOGY_INFO "topology_info" PLAIN, Nobody;
    VNODE_POOL "vnode_pool" Long, Manager, INERT;
    POWER_PROVISIONING "power_provisioning" Bool, Manager, INERT, WATCHING;
    CURRENT_EOE "current_eoe" PLAIN, Manager, INERT, WATCHING;
    PARTITION "partition" PLAIN, Operator, INERT;
    POWEROFF_ELIGIBLE "poweroff_eligible" Bool, Manager, INERT, WATCHING;
    LAST_STATE_CHANGE_TIME "last_state_change_time" Time, Nobody;
    LAST_USED_TIME "last_used_time" Time, Nobody;
}

/// Whether a vnode can have this name and still be told apart in an `exec_vnode`.
pub fn is_name(name: &str) -> bool {
    (1..=255).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.[]#^".contains(c))
}

//! The named numbers of the `pbs` module, the same in every language. They are PBS's, since hooks hard-code them.

use std::sync::LazyLock;

use crate::attribute::{job, queue, resv, server, vnode};
use crate::types::Words;
use crate::{Event, Events};

/// The levels of `pbs.logmsg` that are not `EVENT_*` bits.
pub const LOG_DEBUG: i64 = 5;
pub const LOG_WARNING: i64 = 6;
pub const LOG_ERROR: i64 = 7;

/// The maps from numbers back to names, each with the prefix of the names that it holds.
pub const REVERSE_MAPS: [(&str, &str); 10] = [
    ("REVERSE_ATR_VFLAGS", "ATR_VFLAG_"),
    ("REVERSE_BATCH_OPS", "BATCH_OP_"),
    ("REVERSE_BRP_CHOICES", "BRP_CHOICE_"),
    ("REVERSE_HOOK_EVENT", "HOOK_EVENT_"),
    ("REVERSE_JOB_STATE", "JOB_STATE_"),
    ("REVERSE_JOB_SUBSTATE", "JOB_SUBSTATE_"),
    ("REVERSE_MGR_CMDS", "MGR_CMD_"),
    ("REVERSE_MGR_OBJS", "MGR_OBJ_"),
    ("REVERSE_NODE_STATE", "ND_STATE_"),
    ("REVERSE_RESV_STATE", "RESV_STATE_"),
];

/// What the letters of `job_state` stand for.
#[rustfmt::skip]
const JOB_STATE_NAMES: [(&str, &str); 12] = [
    ("T", "TRANSIT"), ("Q", "QUEUED"), ("H", "HELD"), ("W", "WAITING"), ("R", "RUNNING"), ("E", "EXITING"),
    ("X", "EXPIRED"), ("B", "BEGUN"), ("M", "MOVED"), ("F", "FINISHED"), ("S", "SUSPEND"), ("U", "SUSPEND_USERACTIVE"),
];

/// The states of a vnode that are spelt both `ND_*` and `ND_STATE_*`.
#[rustfmt::skip]
const VNODE_STATES: Words = &[
    ("FREE", vnode::FREE), ("OFFLINE", vnode::OFFLINE), ("DOWN", vnode::DOWN), ("UNRESOLVABLE", 8),
    ("JOBBUSY", vnode::JOB_BUSY), ("STALE", 32), ("JOB_EXCLUSIVE", vnode::JOB_EXCLUSIVE), ("BUSY", 128), ("PROV", 2048),
    ("WAIT_PROV", 4096), ("RESV_EXCLUSIVE", vnode::RESV_EXCLUSIVE), ("SLEEP", 1 << 18),
];

/// Prefixes, each with the words that follow it.
#[rustfmt::skip]
const FAMILIES: &[(&str, Words)] = &[
    ("LOG_", &[("DEBUG", LOG_DEBUG), ("WARNING", LOG_WARNING), ("ERROR", LOG_ERROR)]),
    ("EVENT_", &[
        ("ERROR", 1), ("SYSTEM", 2), ("ADMIN", 4), ("JOB", 8), ("JOB_USAGE", 16), ("SECURITY", 32), ("SCHED", 64),
        ("DEBUG", 128), ("DEBUG2", 256), ("RESV", 512), ("DEBUG3", 1024), ("DEBUG4", 2048), ("FORCE", 1 << 15),
    ]),
    ("JOB_SUBSTATE_", &[
        ("UNKNOWN", -1), ("TRANSIN", 0), ("TRANSICM", 1), ("TRNOUT", 2), ("TRNOUTCM", 3), ("QUEUED", 10),
        ("PRESTAGEIN", 11), ("SYNCRES", 13), ("STAGEIN", 14), ("STAGEGO", 15), ("STAGECMP", 16), ("HELD", 20),
        ("SYNCHOLD", 21), ("DEPNHOLD", 22), ("WAITING", 30), ("STAGEFAIL", 37), ("PRERUN", 41), ("RUNNING", 42),
        ("SUSPEND", 43), ("SCHSUSP", 45), ("EXITING", 50), ("STAGEOUT", 51), ("STAGEDEL", 52), ("EXITED", 53),
        ("ABORT", 54), ("KILLSIS", 56), ("RUNEPILOG", 57), ("OBIT", 58), ("TERM", 59), ("RERUN", 60), ("RERUN1", 61),
        ("RERUN2", 62), ("RERUN3", 63), ("EXPIRED", 69), ("BEGUN", 70), ("PROVISION", 71), ("WAITING_JOIN_JOB", 72),
        ("TERMINATED", 91), ("FINISHED", 92), ("FAILED", 93), ("MOVED", 94), ("DELJOB", 153),
    ]),
    ("ND_", VNODE_STATES),
    ("ND_STATE_", VNODE_STATES),
    ("ND_STATE_", &[
        ("DELETED", 4), ("UNKNOWN", 256), ("NEEDS_HELLOSVR", 512), ("INIT", 1024), ("OFFLINE_BY_MOM", 1 << 14),
        ("MARKEDDOWN", 1 << 15), ("NEED_ADDRS", 1 << 16), ("MAINTENANCE", 1 << 17), ("NEED_CREDENTIALS", 1 << 19),
        ("VNODE_UNAVAILABLE", vnode::UNAVAILABLE),
    ]),
    ("ND_", &[("PBS", 0)]),
    ("QTYPE_", &[("EXECUTION", queue::EXECUTION), ("ROUTE", queue::ROUTE)]),
    ("SV_STATE_", &[("HOT", 2), ("SHUTDEL", 4), ("SHUTIMM", 5), ("SHUTSIG", 6)]),
    ("MGR_CMD_", &[
        ("NONE", -1), ("CREATE", 0), ("DELETE", 1), ("SET", 2), ("UNSET", 3), ("LIST", 4), ("PRINT", 5), ("ACTIVE", 6),
        ("IMPORT", 7), ("EXPORT", 8), ("LAST", 9),
    ]),
    ("MGR_OBJ_", &[
        ("NONE", -1), ("SERVER", 0), ("QUEUE", 1), ("JOB", 2), ("NODE", 3), ("RESV", 4), ("RSC", 5), ("SCHED", 6),
        ("HOST", 7), ("HOOK", 8), ("PBS_HOOK", 9), ("LAST", 12),
    ]),
    ("BRP_CHOICE_", &[
        ("NULL", 1), ("Queue", 2), ("RdytoCom", 3), ("Commit", 4), ("Select", 5), ("Status", 6), ("Text", 7),
        ("Locate", 8), ("RescQuery", 9), ("PreemptJobs", 10),
    ]),
    ("BATCH_OP_", &[
        ("SET", 0), ("UNSET", 1), ("INCR", 2), ("DECR", 3), ("EQ", 4), ("NE", 5), ("GE", 6), ("GT", 7), ("LE", 8),
        ("LT", 9), ("DFLT", 10),
    ]),
    ("ATR_VFLAG_", &[
        ("SET", 1), ("MODIFY", 2), ("DEFLT", 4), ("MODCACHE", 8), ("INDIRECT", 16), ("TARGET", 32), ("HOOK", 64),
    ]),
];

static ALL: LazyLock<Vec<(String, i64)>> = LazyLock::new(|| {
    let mut all = Vec::new();
    for prefix in ["", "HOOK_EVENT_"] {
        let fired = Event::ALL.iter().map(|event| (event.name(), event.def().number));
        let events = fired.chain(Event::NEVER_FIRED).chain([("mom_events", host_event_bits())]);
        all.extend(events.map(|(name, number)| (format!("{prefix}{}", name.to_uppercase()), number.into())));
    }
    for (letter, number) in job::STATES {
        let names = JOB_STATE_NAMES.iter().filter(|(known, _)| known == letter);
        all.extend(names.map(|(_, name)| (format!("JOB_STATE_{name}"), *number)));
    }
    all.extend(resv::STATES.iter().map(|(word, number)| (word.replacen("RESV_", "RESV_STATE_", 1), *number)));
    for (prefix, words) in [("SV_STATE_", server::STATES), ("ND_", vnode::SHARINGS)] {
        all.extend(words.iter().map(|(word, number)| (format!("{prefix}{}", word.to_uppercase()), *number)));
    }
    for (prefix, words) in FAMILIES {
        all.extend(words.iter().map(|(word, number)| (format!("{prefix}{word}"), *number)));
    }
    all
});

fn host_event_bits() -> u32 {
    let never_fired = Event::NEVER_FIRED.into_iter().filter(|(name, _)| name.starts_with("exec"));
    Events::ON_HOST.iter().map(|event| event.def().number).chain(never_fired.map(|(_, number)| number)).sum()
}

/// Every constant, such as `("QUEUEJOB", 1)`.
pub fn all() -> Vec<(String, i64)> {
    ALL.clone()
}

/// The number of one constant.
pub fn named(name: &str) -> Option<i64> {
    ALL.iter().find(|(known, _)| known == name).map(|(_, number)| *number)
}

/// The content of one of the [`REVERSE_MAPS`], given its prefix, in the order of the numbers.
pub fn reverse(prefix: &str) -> Vec<(i64, &'static str)> {
    let family = ALL.iter().filter(|(name, _)| name.starts_with(prefix));
    let mut entries: Vec<_> = family.map(|(name, number)| (*number, name.as_str())).collect();
    entries.sort_unstable();
    entries
}

/// The constants of a family of flags that share a bit with `flags`, or the one that is zero.
pub fn bits(prefix: &str, flags: i64) -> Vec<(String, i64)> {
    let holding = reverse(prefix).into_iter().filter(|(bits, _)| *bits == flags || bits & flags != 0);
    holding.map(|(bits, name)| (name.into(), bits)).collect()
}

/// The names of the bits that are set in a vnode's state, with their numbers.
pub fn vnode_state_bits(state: i64) -> Vec<(String, i64)> {
    bits("ND_STATE_", state)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_name_is_defined_twice_and_no_reverse_map_is_ambiguous() {
        assert_eq!(ALL.iter().map(|(name, _)| name).collect::<HashSet<_>>().len(), ALL.len());
        for (map, prefix) in REVERSE_MAPS {
            let entries = reverse(prefix);
            assert!(entries.len() > 1 && entries.windows(2).all(|pair| pair[0].0 < pair[1].0), "{map}");
        }
    }

    #[test]
    fn an_offline_vnode_is_also_unavailable() {
        let expected = [("ND_STATE_OFFLINE".into(), 1), ("ND_STATE_VNODE_UNAVAILABLE".into(), 409_903)];
        assert_eq!(vnode_state_bits(vnode::OFFLINE), expected);
        assert_eq!(vnode_state_bits(vnode::FREE), [("ND_STATE_FREE".into(), 0)]);
    }
}

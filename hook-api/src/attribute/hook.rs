//! A hook's attributes: PBS's, then Grapnel's, which are listed only when set.

use super::INERT;
use crate::Syntax::{self, OneOf};
use crate::Type::{self, Bool, List, Range, Size, Text};

const SECONDS: Type = Range(1, i32::MAX as i64);
const PATHS: Type = List(Syntax::AbsolutePath);

attributes! { Hook;
    /// `site`, or `pbs` for a built-in hook.
    TYPE "type" Text(OneOf(&["site", "pbs"])), Manager;
    /// True by default.
    ENABLED "enabled" Bool, Manager;
    /// The events that call it.
    EVENT "event" List(Syntax::Event), Manager;
    /// `pbsuser` runs an unconfined prologue, epilogue or preterm hook as the job's owner.
    USER "user" Text(OneOf(&["pbsadmin", "pbsuser"])), Manager;
    /// Seconds until a call is killed: 30 by default.
    ALARM "alarm" SECONDS, Manager;
    /// Seconds between the calls of a periodic hook: 120 by default.
    FREQ "freq" SECONDS, Manager;
    /// Its place in a chain, from 1 to 1000. Older hooks go first among equals.
    ORDER "order" Range(1, 1000), Manager;
    DEBUG "debug" Bool, Manager, INERT;
    /// What happens to a host when a begin, prologue or startup hook fails there.
    FAIL_ACTION "fail_action" List(OneOf(&["none", "offline_vnodes", "clear_vnodes_upon_recovery", "scheduler_restart_cycle"])), Manager;
    /// `audit` records what the hook would have done and changes nothing.
    MODE "mode" Text(OneOf(&["enforce", "audit"])), Manager;
    /// `accept` goes on without a failed hook's edits.
    ON_ERROR "on_error" Text(OneOf(&["reject", "accept"])), Manager;
    /// May run for several requests at once.
    CONCURRENT "concurrent" Bool, Manager;
    /// The worker's cap: 512mb by default.
    MEMORY "memory" Size, Manager;
    /// Files and folders that it may read.
    ALLOW_READ "allow_read" PATHS, Manager;
    /// Files and folders that it may write.
    ALLOW_WRITE "allow_write" PATHS, Manager;
    /// Programs, or folders of them, that it may start.
    ALLOW_EXEC "allow_exec" PATHS, Manager;
    /// May use the network.
    ALLOW_NET "allow_net" Bool, Manager;
    /// May run the PBS commands, as a manager.
    ALLOW_PBS "allow_pbs" Bool, Manager;
    /// A host hook stays root inside its confinement.
    ALLOW_ROOT "allow_root" Bool, Manager;
    /// False runs it unconfined, still in a worker.
    SANDBOX "sandbox" Bool, Manager;
}

//! Tells when OpenPBS's server, queues or resources may have changed, so that workers can keep them between events.
//!
//! Building those objects is a third of what OpenPBS spends on a hook. It logs each `qmgr` change before it takes
//! the next request, so they are kept while its log grows without such a line, and never for long.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use grapnel_hook_api::attribute::server;
use grapnel_hook_api::{Kind, Object, ResourceDefs};

const LONGEST: Duration = Duration::from_secs(1);
const MOST_BYTES: u64 = 64 << 10;
/// The class of log lines that `qmgr` leaves: its bit in `log_events`, and its field in a line.
const ADMIN: (i64, &str) = (0x4, ";0004;");

#[derive(Default)]
pub struct Versions {
    latest: u64,
    kept: Option<Kept>,
}

struct Kept {
    version: u64,
    since: Instant,
    /// Read up to the last event.
    log: File,
    defs: Arc<ResourceDefs>,
}

impl Kept {
    fn holds(&mut self, defs: &Arc<ResourceDefs>) -> bool {
        let mut news = Vec::with_capacity(4096);
        self.since.elapsed() < LONGEST
            && Arc::ptr_eq(&self.defs, defs)
            && (&self.log)
                .take(MOST_BYTES)
                .read_to_end(&mut news)
                .is_ok_and(|read| (1..MOST_BYTES).contains(&(read as u64)))
            && !String::from_utf8_lossy(&news).contains(ADMIN.1)
    }
}

impl Versions {
    /// One that no worker has seen. The top bit keeps it apart from those of Grapnel's own configuration.
    pub fn fresh(&mut self) -> u64 {
        self.latest += 1;
        self.latest | 1 << 63
    }

    /// For an event of the server whose home this is.
    pub fn current(&mut self, home: &Path, defs: &Arc<ResourceDefs>) -> u64 {
        self.kept.take_if(|kept| !kept.holds(defs));
        if let Some(kept) = &self.kept {
            return kept.version;
        }
        let now = jiff::Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::system());
        let (version, today) = (self.fresh(), now.strftime("%Y%m%d").to_string());
        let log = File::open(home.join("server_logs").join(today));
        let log = log.and_then(|mut log| log.seek(SeekFrom::End(0)).map(|_| log));
        self.kept = log.ok().map(|log| Kept { version, since: Instant::now(), log, defs: defs.clone() });
        version
    }

    /// Ends the version if a change to this object would leave no line in the log.
    pub fn note(&mut self, object: &Object) {
        let is_unlogged = match object.kind {
            Kind::Server => object.attrs.long(server::LOG_EVENTS).unwrap_or(0) & ADMIN.0 == 0,
            Kind::Queue => object.name.strip_prefix(['R', 'S', 'M']).is_some_and(|rest| rest.parse::<u64>().is_ok()),
            _ => false,
        };
        self.kept.take_if(|_| is_unlogged);
    }
}

//! A server from its stored rows, and the queue and hosts of a new one.

use std::sync::Arc;

use grapnel_hook_api::attribute::{queue, server};
use grapnel_hook_api::{Attrs, text};

use crate::journal::{ConfigRow, Row};
use crate::{Core, Millis, Settings};

impl Core {
    /// The server that these stored rows describe. Its first `step` picks up the work that was under way.
    pub fn restore(
        settings: Settings,
        now: Millis,
        rows: impl Iterator<Item = (i64, Vec<u8>)>,
    ) -> Result<Self, String> {
        let mut core = Self::new(settings, now);
        for (key, bytes) in rows {
            let row = Row::from_key(key).ok_or_else(|| format!("row {key} belongs to no table"))?;
            core.restore_row(row, &bytes).map_err(|error| format!("{row:?} cannot be read: {error}"))?;
        }
        core.link_hooks();
        core.recount_if_limits_changed();
        core.settle_vnode_states();
        core.defer(|core| core.start_hosts(core.vnodes.host_names()));
        core.defer(Self::retry_routing);
        core.defer(Self::review_dependencies);
        Ok(core)
    }

    fn restore_row(&mut self, row: Row, bytes: &[u8]) -> postcard::Result<()> {
        match row {
            Row::Config => {
                let custom;
                (self.server, self.sched, custom) = postcard::from_bytes::<ConfigRow>(bytes)?;
                custom.into_iter().for_each(|def| self.defs.define(def));
            }
            Row::NextNumber => self.next_number = postcard::from_bytes(bytes)?,
            Row::User(_) => drop(self.users.put(&Arc::new(postcard::from_bytes(bytes)?))),
            Row::Queue(_) => self.queues.insert(postcard::from_bytes(bytes)?),
            Row::Vnode(id) => self.vnodes.put(id as usize, postcard::from_bytes(bytes)?, &self.defs),
            Row::Hook(_) => self.bus.put(postcard::from_bytes(bytes)?),
            Row::Resv(number) => {
                self.next_number = self.next_number.max(number + 1);
                self.restore_resv(postcard::from_bytes(bytes)?);
            }
            Row::Job(key) => {
                self.next_number = self.next_number.max(key.number() + 1);
                self.restore_job(postcard::from_bytes(bytes)?);
            }
        }
        Ok(())
    }

    /// Adds the default queue `workq` if there is no queue, and hosts `n1` to `nN` if there is no vnode.
    pub fn furnish(&mut self, hosts: u32) {
        if self.queues.iter().next().is_none() {
            let open = Attrs::default()
                .with(queue::TYPE, queue::EXECUTION)
                .with(queue::ENABLED, true)
                .with(queue::STARTED, true);
            self.add_queue("workq".into(), open, None);
            self.server.set(server::DEFAULT_QUEUE, "workq");
        }
        if self.vnodes.iter().next().is_none() {
            for number in 1..=hosts {
                self.add_vnode(text!("n{number}"), Attrs::default());
            }
        }
        self.config_changed();
    }
}

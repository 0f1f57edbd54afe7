//! Queues, and the count of the jobs in each.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use grapnel_hook_api::attribute::{queue, server};
use grapnel_hook_api::{Attr, Attrs, Code, Kind, Object, Refusal, Text, Value, text};
use serde::{Deserialize, Serialize};

use crate::Core;
use crate::job::{JobKey, Shown};
use crate::journal::Row;

pub(crate) const USUAL_MAX_ARRAY_SIZE: i64 = 10_000;

#[derive(Serialize, Deserialize)]
pub(crate) struct Queue {
    pub id: u64,
    pub name: Text,
    pub attrs: Attrs,
    /// The reservation that it serves.
    pub resv: Option<u64>,
    /// Those that have not finished.
    #[serde(skip)]
    pub jobs: BTreeSet<JobKey>,
    #[serde(skip)]
    pub counts: StateCounts,
}

pub(crate) type StateCounts = [i64; Shown::COUNTED];

impl Queue {
    pub fn routes(&self) -> bool {
        self.attrs.long(queue::TYPE) == Some(queue::ROUTE)
    }

    pub fn is_started(&self) -> bool {
        self.attrs.is_true(queue::STARTED)
    }
}

/// In the order of their creation.
#[derive(Default)]
pub(crate) struct Queues {
    all: BTreeMap<u64, Queue>,
    ids: HashMap<Text, u64>,
}

impl Queues {
    pub fn iter(&self) -> impl Iterator<Item = &Queue> {
        self.all.values()
    }

    pub fn by_id(&self, id: u64) -> Option<&Queue> {
        self.all.get(&id)
    }

    pub fn get(&self, name: &str) -> Option<&Queue> {
        self.all.get(self.ids.get(name)?)
    }

    pub fn get_mut(&mut self, name: &str) -> Option<&mut Queue> {
        self.all.get_mut(self.ids.get(name)?)
    }

    pub fn require(&self, name: &str) -> Result<&Queue, Refusal> {
        self.get(name).ok_or_else(|| Code::UnknownQueue.because(format!("there is no queue named {name}")))
    }

    pub fn insert(&mut self, queue: Queue) {
        self.ids.insert(queue.name.clone(), queue.id);
        self.all.insert(queue.id, queue);
    }
}

impl Core {
    pub(crate) fn add_queue(&mut self, name: Text, attrs: Attrs, resv: Option<u64>) {
        let id = self.queues.all.last_key_value().map_or(0, |(last, _)| last + 1);
        self.queues.insert(Queue { id, name, attrs, resv, jobs: BTreeSet::new(), counts: StateCounts::default() });
        self.journal.touch(Row::Queue(id));
        self.config_version += 1;
    }

    pub(crate) fn update_queue(&mut self, name: &str, change: impl FnOnce(&mut Attrs)) {
        if let Some(queue) = self.queues.get_mut(name) {
            change(&mut queue.attrs);
            self.journal.touch(Row::Queue(queue.id));
            self.config_version += 1;
        }
    }

    pub(crate) fn remove_queue(&mut self, name: &str) {
        if let Some(id) = self.queues.ids.remove(name) {
            self.queues.all.remove(&id);
            self.journal.touch(Row::Queue(id));
            self.config_version += 1;
        }
    }

    /// A destination is `QUEUE`, `QUEUE@SERVER` or `@SERVER`, which names no queue.
    pub(crate) fn queue_of_destination(&self, destination: &str) -> Result<Option<Text>, Refusal> {
        let (name, server) = destination.split_once('@').unwrap_or((destination, ""));
        if !self.is_this_server(server) {
            return Err(Code::UnknownQueue.because(format!("this server is {}, not {server}", self.settings.name)));
        }
        Ok((!name.is_empty()).then(|| name.into()))
    }

    pub(crate) fn queue_object(&self, queue: &Queue) -> Object {
        let mut attrs = queue.attrs.clone();
        show_counts(&mut attrs, queue::TOTAL_JOBS, queue::STATE_COUNT, queue.counts);
        attrs.assign(queue::RESOURCES_ASSIGNED, self.resources_assigned(Some(queue)));
        attrs.assign(queue::HASNODES, self.vnodes.serves(&queue.name).then_some(true.into()));
        Object::new(Kind::Queue, queue.name.clone(), attrs)
    }

    pub(crate) fn server_object(&self) -> Object {
        /// The release of OpenPBS whose behaviour Grapnel follows. Programs choose their options by it.
        const PBS_VERSION: &str = "23.06.06";
        let state = server::STATES[usize::from(self.server.is_true(server::SCHEDULING))].1;
        let mut attrs = self.server.clone().with(server::STATE, state).with(server::VERSION, PBS_VERSION);
        for (attr, usual) in
            [(server::MAX_ARRAY_SIZE, Value::Long(USUAL_MAX_ARRAY_SIZE)), (server::RESV_ENABLE, true.into())]
        {
            attrs.set(attr, self.server.get(attr).cloned().unwrap_or(usual));
        }
        attrs.set(server::HOST, self.settings.name.clone());
        let counts = std::array::from_fn(|state| self.queues.iter().map(|queue| queue.counts[state]).sum());
        show_counts(&mut attrs, server::TOTAL_JOBS, server::STATE_COUNT, counts);
        attrs.assign(server::RESOURCES_ASSIGNED, self.resources_assigned(None));
        Object::new(Kind::Server, self.settings.name.clone(), attrs)
    }
}

fn show_counts(attrs: &mut Attrs, total: Attr, by_state: Attr, counts: StateCounts) {
    let [queued, held, waiting, running, exiting, begun] = counts;
    attrs.set(total, Value::Long(counts.iter().sum()));
    attrs.set(
        by_state,
        text!(
            "Transit:0 Queued:{queued} Held:{held} Waiting:{waiting} Running:{running} Exiting:{exiting} Begun:{begun} "
        ),
    );
}

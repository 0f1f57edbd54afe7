//! What has changed and must be stored. A row is an object in postcard, under a key made of its table and its id.

use foldhash::HashSet;
use grapnel_hook_api::resource::STANDARD;
use grapnel_hook_api::{Attrs, ResourceDef};
use serde::Serialize;

use crate::job::JobKey;
use crate::{Change, Core};

/// In the order in which rows are restored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Row {
    Config,
    /// Written only when a job or reservation leaves: until then its own row shows that its number is taken.
    NextNumber,
    User(u64),
    Queue(u64),
    Vnode(u64),
    Hook(u64),
    Resv(u64),
    Job(JobKey),
}

pub(crate) type ConfigRow = (Attrs, Attrs, Vec<ResourceDef>);

const ID_BITS: u32 = 56;

impl Row {
    fn key(self) -> i64 {
        let (table, id) = match self {
            Self::Config => (0, 0),
            Self::NextNumber => (1, 0),
            Self::User(id) => (2, id),
            Self::Queue(id) => (3, id),
            Self::Vnode(id) => (4, id),
            Self::Hook(id) => (5, id),
            Self::Resv(id) => (6, id),
            Self::Job(key) => (7, key.0),
        };
        (table << ID_BITS | id) as i64
    }

    pub fn from_key(key: i64) -> Option<Self> {
        let id = key as u64 & ((1 << ID_BITS) - 1);
        let numbered =
            [Self::User(id), Self::Queue(id), Self::Vnode(id), Self::Hook(id), Self::Resv(id), Self::Job(JobKey(id))];
        [Self::Config, Self::NextNumber].into_iter().chain(numbered).find(|row| row.key() == key)
    }
}

#[derive(Default)]
pub(crate) struct Journal {
    touched: HashSet<Row>,
    records: Vec<Change>,
}

impl Journal {
    pub fn touch(&mut self, row: Row) {
        self.touched.insert(row);
    }

    pub fn record(&mut self, change: Change) {
        self.records.push(change);
    }
}

fn encode(object: Option<impl Serialize>) -> Option<Vec<u8>> {
    const USUAL_ROW_BYTES: usize = 1024;
    postcard::to_extend(&object?, Vec::with_capacity(USUAL_ROW_BYTES)).ok()
}

impl Core {
    /// Whether `take_changes` would give any.
    pub fn has_changes(&self) -> bool {
        !self.journal.touched.is_empty() || !self.journal.records.is_empty()
    }

    /// What has changed since the last call. An object that changed many times is given once.
    pub fn take_changes(&mut self) -> Vec<Change> {
        let Journal { touched, mut records } = std::mem::take(&mut self.journal);
        let mut touched: Vec<_> = touched.into_iter().collect();
        touched.sort_unstable_by_key(|row| row.key());
        records.extend(touched.into_iter().map(|row| match self.encode_row(row) {
            Some(bytes) => Change::Put { key: row.key(), row: bytes },
            None => Change::Delete { key: row.key() },
        }));
        records
    }

    /// As `take_changes`, for a driver that stores nothing: only `Account` and `Trace`.
    pub fn take_records(&mut self) -> Vec<Change> {
        let mut records = std::mem::take(&mut self.journal).records;
        records.retain(|change| matches!(change, Change::Account { .. } | Change::Trace(_)));
        records
    }

    fn encode_row(&self, row: Row) -> Option<Vec<u8>> {
        match row {
            Row::Config => {
                let custom: Vec<_> = self.defs.iter().filter(|def| !def.has(STANDARD)).collect();
                encode(Some((&self.server, &self.sched, custom)))
            }
            Row::NextNumber => encode(Some(self.next_number)),
            Row::User(position) => encode(self.users.all.get(position as usize)),
            Row::Queue(id) => encode(self.queues.by_id(id)),
            Row::Vnode(id) => encode(self.vnodes.get(id as usize)),
            Row::Hook(id) => encode(self.bus.hooks.iter().find(|hook| hook.id == id)),
            Row::Resv(number) => encode(self.resvs.get(&number)),
            Row::Job(key) => encode(self.jobs.get(key)),
        }
    }
}

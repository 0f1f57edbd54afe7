//! Reservations. Each occurrence books its vnodes for its period, and the first occurrence is the one that is shown.

mod from_job;
mod lifecycle;
mod ralter;
mod repair;
mod rsub;
mod select;
mod view;

use std::collections::VecDeque;

use grapnel_hook_api::attribute::{queue, resv};
use grapnel_hook_api::{Attrs, Code, Period, Refusal, Resources, Select, Text, Value, text};
use serde::{Deserialize, Serialize};

use crate::allocation::HeldChunk;
use crate::journal::Row;
use crate::sched::Shape;
use crate::vnode::{Claim, Holder};
use crate::{Core, Millis};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Resv {
    pub number: u64,
    kind: ResvKind,
    pub owner: Text,
    group: Text,
    pub attrs: Attrs,
    /// The select as its owner typed it, and as hooks left it.
    first_selects: [Text; 2],
    /// `Resource_List` and `schedselect` of every occurrence that has not been altered.
    usual: Attrs,
    /// Those that have not ended. It is never empty.
    occurrences: VecDeque<Occurrence>,
    count: u32,
    stage: Stage,
    /// The accounting record with which it will go, once it has been deleted.
    deletion: Option<(char, Text)>,
    retry_at: Option<i64>,
    idle_since: Option<i64>,
    #[serde(skip)]
    timer: Option<Millis>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum ResvKind {
    Advance,
    Standing,
    Maintenance,
}

#[derive(Clone, Serialize, Deserialize)]
struct Occurrence {
    /// From 1.
    index: u32,
    period: Period,
    /// A chunk with no shares has been lost to maintenance.
    chunks: Vec<HeldChunk>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Stage {
    Confirmed,
    Running,
    /// Its time is over, and it keeps its vnodes until its last job has gone.
    Ending,
}

impl Resv {
    pub fn resources(&self) -> &Resources {
        self.attrs.resources(resv::RESOURCE_LIST)
    }

    pub fn has_begun(&self) -> bool {
        self.stage != Stage::Confirmed
    }

    pub fn periods(&self) -> impl Iterator<Item = Period> {
        self.occurrences.iter().map(|occurrence| occurrence.period)
    }

    fn period(&self) -> Period {
        self.periods().next().unwrap_or(Period { start: 0, end: 0 })
    }

    pub fn chunks(&self) -> &[HeldChunk] {
        self.occurrences.front().map_or(&[], |occurrence| &occurrence.chunks)
    }

    fn holder(&self, occurrence: &Occurrence) -> Holder {
        Holder::Resv { number: self.number, occurrence: occurrence.index }
    }

    fn queue_name(&self) -> Text {
        let letter = match self.kind {
            ResvKind::Advance => 'R',
            ResvKind::Standing => 'S',
            ResvKind::Maintenance => 'M',
        };
        text!("{letter}{}", self.number)
    }
}

impl Core {
    pub(crate) fn resv_id(&self, resv: &Resv) -> Text {
        text!("{}.{}", resv.queue_name(), self.settings.name)
    }

    pub(crate) fn resv(&self, id: &str) -> Result<&Resv, Refusal> {
        let find = || {
            let name = self.local_id(id)?;
            let resv = self.resvs.get(&name.trim_start_matches(['R', 'S', 'M']).parse().ok()?)?;
            (name == resv.queue_name() || name.starts_with(|c: char| c.is_ascii_digit())).then_some(resv)
        };
        find().ok_or_else(|| Code::UnknownResv.into())
    }

    fn resv_shape(&self, attrs: &Attrs) -> Result<Shape, Refusal> {
        let place = attrs.resources(resv::RESOURCE_LIST).text("place").unwrap_or("free");
        self.shape(&Select::parse(attrs.text(resv::SCHEDSELECT).unwrap_or_default())?, place)
    }

    fn book_occurrence(&mut self, resv: &Resv, position: usize) {
        let Some(occurrence) = resv.occurrences.get(position) else { return };
        let sharing = resv
            .resources()
            .text("place")
            .and_then(|place| self.defs.check_place(place).ok())
            .and_then(|place| place.sharing);
        let claim = Claim {
            holder: resv.holder(occurrence),
            period: occurrence.period,
            sharing,
            within: None,
            active: position == 0 && resv.has_begun(),
        };
        self.vnodes.book(claim, occurrence.chunks.iter());
    }

    pub(crate) fn restore_resv(&mut self, resv: Resv) {
        let number = resv.number;
        (0..resv.occurrences.len()).for_each(|position| self.book_occurrence(&resv, position));
        self.resvs.insert(number, resv);
        self.defer(move |core| core.advance_resv(number));
    }

    /// Stores a reservation whose first occurrence may have changed, and makes its bookings and its queue follow.
    fn store_resv(&mut self, mut resv: Resv) {
        resv.attrs.set(resv::MTIME, self.seconds());
        resv.attrs.assign_resource(resv::RESOURCE_LIST, "walltime", Some(Value::seconds(resv.period().duration())));
        self.book_occurrence(&resv, 0);
        let name = resv.queue_name();
        if self.queues.get(&name).is_none() {
            self.add_queue(
                name.clone(),
                Attrs::default().with(queue::TYPE, queue::EXECUTION).with(queue::ENABLED, true),
                Some(resv.number),
            );
        }
        let mut size = resv.resources().clone();
        // A default that no chunk asks for is no part of its size.
        let chunks = Select::parse(resv.attrs.text(resv::SCHEDSELECT).unwrap_or_default()).unwrap_or_default().chunks;
        size.retain(|name, _| {
            let def = self.defs.get(name).filter(|def| def.is_summed() && !matches!(name, "nodect" | "mpiprocs"));
            def.is_some_and(|def| !def.is_host_level() || chunks.iter().any(|chunk| chunk.get(name).is_some()))
        });
        self.update_queue(&name, |attrs| {
            attrs.set(queue::RESOURCES_MAX, size.clone());
            attrs.set(queue::RESOURCES_AVAILABLE, size);
            attrs.set(queue::STARTED, resv.stage == Stage::Running);
            if resv.deletion.is_some() {
                attrs.set(queue::ENABLED, false);
            }
            let lists = [
                (resv::AUTHORIZED_USERS, queue::ACL_USERS, queue::ACL_USER_ENABLE),
                (resv::AUTHORIZED_GROUPS, queue::ACL_GROUPS, queue::ACL_GROUP_ENABLE),
                (resv::AUTHORIZED_HOSTS, queue::ACL_HOSTS, queue::ACL_HOST_ENABLE),
            ];
            for (own, list, switch) in lists {
                attrs.assign(list, resv.attrs.get(own).cloned());
                attrs.assign(switch, resv.attrs.contains(own).then_some(true.into()));
            }
        });
        self.journal.touch(Row::Resv(resv.number));
        self.resvs.insert(resv.number, resv);
        self.scheduler.wake();
    }

    /// The owner is always admitted.
    fn admit_owner(&self, resv: &mut Resv) {
        let is_owner = |entry: &Text| entry.trim_start_matches(['+', '-']).split('@').next() == Some(&resv.owner);
        let others = resv.attrs.items(resv::AUTHORIZED_USERS).iter().filter(|entry| !is_owner(entry)).cloned();
        let listed = Value::list([self.at_server(&resv.owner)].into_iter().chain(others));
        resv.attrs.set(resv::AUTHORIZED_USERS, listed);
    }
}

fn held(chunks: &[HeldChunk]) -> Vec<HeldChunk> {
    chunks.iter().filter(|chunk| !chunk.shares.is_empty()).cloned().collect()
}

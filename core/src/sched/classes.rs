//! Classes of jobs that ask for the same, in the order in which they are tried: queue priority, then arrival.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::ops::Bound;
use std::rc::Rc;

use foldhash::HashMap;
use grapnel_hook_api::attribute::{job, queue};

use super::{Obstacle, Scheduler};
use crate::Core;
use crate::job::{Job, JobKey};

pub(crate) type ClassId = u32;
pub(super) type Order = (Reverse<i64>, u64, JobKey);

struct Class {
    signature: Rc<str>,
    priority: i64,
    members: BTreeSet<(u64, JobKey)>,
    /// The pass in which it was last refused, and why.
    blocked: Option<(u64, Obstacle)>,
}

impl Class {
    fn order(&self) -> Option<Order> {
        self.members.first().map(|(rank, key)| (Reverse(self.priority), *rank, *key))
    }
}

#[derive(Default)]
pub(super) struct Classes {
    all: HashMap<ClassId, Class>,
    ids: HashMap<Rc<str>, ClassId>,
    last_id: ClassId,
    order: BTreeMap<Order, ClassId>,
    pub pass: u64,
    /// How far this pass has come.
    cursor: Option<Order>,
    /// Classes that became worth trying behind the cursor.
    behind: BTreeSet<Order>,
    /// The config version for which the priorities are right.
    ordered_for: u64,
}

impl Classes {
    pub fn begin_pass(&mut self) {
        (self.pass, self.cursor) = (self.pass + 1, None);
        self.behind.clear();
    }

    pub fn ahead(&self) -> Option<Order> {
        self.order
            .range((self.cursor.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded))
            .next()
            .map(|(order, _)| *order)
    }

    pub fn has_untried(&self) -> bool {
        !self.behind.is_empty() || self.ahead().is_some()
    }

    fn is_blocked(&self, id: ClassId) -> bool {
        self.all.get(&id).and_then(|class| class.blocked.as_ref()).is_some_and(|(pass, _)| *pass == self.pass)
    }

    /// A class and its first job.
    pub fn next_untried(&mut self) -> Option<(ClassId, JobKey)> {
        loop {
            let order = match self.behind.pop_first() {
                Some(order) => order,
                None => *self.cursor.insert(self.ahead()?),
            };
            if let Some(id) = self.order.get(&order).filter(|id| !self.is_blocked(**id)) {
                return Some((*id, order.2));
            }
        }
    }

    pub fn block(&mut self, id: ClassId, obstacle: Obstacle) {
        if let Some(class) = self.all.get_mut(&id) {
            class.blocked = Some((self.pass, obstacle));
        }
    }

    pub fn obstacle(&self, id: ClassId) -> Option<&Obstacle> {
        self.all.get(&id)?.blocked.as_ref().map(|(_, obstacle)| obstacle)
    }

    pub fn members(&self, id: ClassId) -> impl Iterator<Item = Order> {
        self.all
            .get(&id)
            .into_iter()
            .flat_map(|class| class.members.iter().map(|(rank, key)| (Reverse(class.priority), *rank, *key)))
    }

    fn change(&mut self, id: ClassId, change: impl FnOnce(&mut Class)) {
        let Some(class) = self.all.get_mut(&id) else { return };
        let before = class.order();
        change(class);
        let after = class.order();
        if before == after {
            return;
        }
        if let Some(before) = before {
            self.order.remove(&before);
            self.behind.remove(&before);
        }
        let Some(after) = after else {
            self.ids.remove(&class.signature);
            self.all.remove(&id);
            return;
        };
        self.order.insert(after, id);
        if self.cursor >= Some(after) && !self.is_blocked(id) {
            self.behind.insert(after);
        }
    }
}

impl Scheduler {
    pub fn withdraw(&mut self, job: &mut Job) {
        if let Some(id) = job.class.take() {
            self.classes.change(id, |class| _ = class.members.remove(&(job.rank, job.key)));
            self.is_woken |= self.estimate(job.key).is_some();
        }
    }
}

impl Core {
    /// Puts the job into its class, if the scheduler may start it.
    pub(crate) fn offer_to_scheduler(&mut self, job: &mut Job) {
        job.class = None;
        let has_work = job.array.is_none() || job.next_subjob().is_some();
        if !job.is_eligible() || job.paused || !has_work || self.scheduler.delayed.contains(&job.key) {
            return;
        }
        let Some(queue) = self.queues.get(&job.queue).filter(|queue| !queue.routes()) else { return };
        let (select, place) =
            (job.attrs.text(job::SCHEDSELECT).unwrap_or_default(), job.resources().text("place").unwrap_or_default());
        let mut signature = [&job.queue, &job.owner, &job.group, job.project(), select, place].join("\0");
        for (name, value) in
            job.resources().iter().filter(|(name, _)| !matches!(name.as_str(), "select" | "place" | "nodes"))
        {
            // Writing to a string cannot fail.
            let _ = write!(signature, "\0{name}={value}");
        }
        let classes = &mut self.scheduler.classes;
        let id = classes.ids.get(&*signature).copied().unwrap_or_else(|| {
            while classes.all.contains_key(&classes.last_id) {
                classes.last_id = classes.last_id.wrapping_add(1);
            }
            let (signature, priority) = (Rc::<str>::from(signature), queue.attrs.long(queue::PRIORITY).unwrap_or(0));
            classes.ids.insert(signature.clone(), classes.last_id);
            classes.all.insert(classes.last_id, Class { signature, priority, members: BTreeSet::new(), blocked: None });
            classes.last_id
        });
        classes.change(id, |class| _ = class.members.insert((job.rank, job.key)));
        job.class = Some(id);
        self.scheduler.is_woken |= self.scheduler.classes.is_blocked(id) && self.has_room_for_top_job(queue);
    }

    pub(super) fn reorder_classes(&mut self) {
        let classes = &mut self.scheduler.classes;
        if std::mem::replace(&mut classes.ordered_for, self.config_version) == self.config_version {
            return;
        }
        let priority =
            |class: &Class| self.queues.get(class.signature.split('\0').next()?)?.attrs.long(queue::PRIORITY);
        let priorities = classes.all.iter().map(|(id, class)| (*id, class.priority, priority(class).unwrap_or(0)));
        for (id, _, priority) in priorities.filter(|(_, old, new)| old != new).collect::<Vec<_>>() {
            classes.change(id, |class| class.priority = priority);
        }
    }
}

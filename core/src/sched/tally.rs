//! How many jobs, and how much of each resource, the server, each queue, user, group and project has.

use foldhash::HashMap;
use grapnel_hook_api::resource::POOLED;
use grapnel_hook_api::{Entity, Resources, Text, Value};

use crate::Core;
use crate::amounts::{Amounts, Slots, Units, units, value_of};
use crate::job::Job;
use crate::queue::Queue;
use crate::run::Run;

pub(super) const EVERYONE: (Entity, &str) = (Entity::Overall, "PBS_ALL");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Phase {
    /// Running or not.
    Present,
    Running,
}

#[derive(Default)]
struct Use {
    jobs: i64,
    amounts: Amounts,
}

#[derive(Default)]
pub(super) struct Tally {
    /// By queue, with the server as the queue that has no name.
    uses: HashMap<(Text, Phase, Entity, Text), Use>,
    slots: Slots,
    /// Until a limit is set, only the running jobs of each queue and of the server are counted.
    pub is_detailed: bool,
}

pub(super) fn entities(job: &Job) -> [(Entity, &str); 4] {
    [EVERYONE, (Entity::User, &job.owner), (Entity::Group, &job.group), (Entity::Project, job.project())]
}

/// An array stands for the subjobs that have not started.
pub(super) fn weight(job: &Job) -> i64 {
    job.array.as_ref().map_or(1, |array| array.unstarted_count().into())
}

impl Tally {
    /// The amount of a resource or, with none, the number of jobs.
    pub fn used(
        &self,
        queue: Option<&Queue>,
        phase: Phase,
        (entity, name): (Entity, &str),
        resource: Option<&str>,
    ) -> Units {
        let key = (queue.map(|queue| queue.name.clone()).unwrap_or_default(), phase, entity, name.into());
        self.uses
            .get(&key)
            .map_or(0, |used| resource.map_or(used.jobs.into(), |resource| used.amounts.get(self.slots.of(resource))))
    }

    fn count(&mut self, job: &Job, in_resv: bool, sign: i64) {
        let is_running = job.run().is_some_and(Run::holds_vnodes);
        let phases = [(Phase::Present, self.is_detailed), (Phase::Running, is_running)];
        if phases.iter().all(|(_, applies)| !applies) {
            return;
        }
        let (amounts, times) = (self.slots.amounts(job.resources().iter()), sign * weight(job));
        for (phase, _) in phases.into_iter().filter(|(_, applies)| *applies) {
            // The server counts a reservation, not the jobs that run in it.
            for queue in
                [job.queue.as_str(), ""].into_iter().take(if in_resv && phase == Phase::Running { 1 } else { 2 })
            {
                for (entity, name) in entities(job).into_iter().take(if self.is_detailed { 4 } else { 1 }) {
                    let key = (queue.into(), phase, entity, name.into());
                    let used = self.uses.entry(key.clone()).or_default();
                    used.jobs += times;
                    used.amounts.add(&amounts, times);
                    if used.jobs == 0 {
                        self.uses.remove(&key);
                    }
                }
            }
        }
    }
}

impl Core {
    pub(crate) fn tally_job(&mut self, job: &Job, sign: i64) {
        let in_resv = self.queues.get(&job.queue).is_some_and(|queue| queue.resv.is_some());
        self.scheduler.tally.count(job, in_resv, sign);
    }

    pub(crate) fn recount_if_limits_changed(&mut self) {
        let is_detailed = self.has_limits();
        if is_detailed != self.scheduler.tally.is_detailed {
            let mut tally =
                Tally { is_detailed, slots: std::mem::take(&mut self.scheduler.tally.slots), ..Tally::default() };
            for queue in self.queues.iter() {
                queue
                    .jobs
                    .iter()
                    .filter_map(|key| self.jobs.get(*key))
                    .for_each(|job| tally.count(job, queue.resv.is_some(), 1));
            }
            self.scheduler.tally = tally;
        }
    }

    /// Of a queue, or of the server. It names each resource that any job has run with.
    pub(crate) fn resources_assigned(&self, queue: Option<&Queue>) -> Option<Value> {
        let tally = &self.scheduler.tally;
        let resvs: Vec<_> =
            self.resvs.values().take_while(|_| queue.is_none()).filter(|resv| resv.has_begun()).collect();
        let names = tally
            .slots
            .names()
            .into_iter()
            .chain(resvs.iter().flat_map(|resv| resv.resources().iter().map(|(name, _)| name.clone())));
        let assigned = names.filter_map(|name| self.defs.get(&name).filter(|def| def.has(POOLED))).map(|def| {
            let reserved: Units = resvs.iter().filter_map(|resv| units(resv.resources().get(&def.name)?)).sum();
            (
                def.name.clone(),
                value_of(def.kind, tally.used(queue, Phase::Running, EVERYONE, Some(&def.name)) + reserved),
            )
        });
        Some(assigned.collect::<Resources>()).filter(|assigned| !assigned.is_empty()).map(Value::Resources)
    }
}

//! What must hold between any two steps. Property tests check it after each.

use crate::Core;
use crate::amounts::Amounts;
use crate::vnode::{Holder, Vnode};

impl Core {
    /// Says which invariant is broken, if any. `overbooked` allows what force, maintenance or a smaller vnode can cause.
    pub fn check_invariants(&self, overbooked: bool) -> Result<(), String> {
        for holder in self.vnodes.holders() {
            let is_alive = match holder {
                Holder::Job(key) => self.jobs.get(key).and_then(|job| job.run()).is_some_and(|run| run.holds_vnodes()),
                Holder::Resv { number, .. } => self.resvs.contains_key(&number),
                Holder::Offer(_) | Holder::Leaving(..) => {
                    self.bus.oldest_call().is_some() || !self.deferred.is_empty() || !self.questions.is_empty()
                }
                Holder::Top(_) => true,
            };
            is_alive.then_some(()).ok_or_else(|| format!("{holder:?} has leaked its vnodes"))?;
        }
        for (job, run) in
            self.jobs.all.values().filter_map(|job| Some((job, job.run().filter(|run| run.holds_vnodes())?)))
        {
            let is_booked = |id| {
                self.vnodes
                    .get(id)
                    .is_some_and(|vnode| vnode.jobs.iter().any(|booking| booking.holder == Holder::Job(job.key)))
            };
            run.chunks
                .iter()
                .flat_map(|chunk| chunk.vnodes())
                .all(is_booked)
                .then_some(())
                .ok_or_else(|| format!("{} runs on a vnode that it has not booked", self.job_id(job)))?;
        }
        for queue in self.queues.iter() {
            let present = self.jobs.all.values().filter(|job| job.queue == queue.name && !job.is_finished()).count();
            (present == queue.jobs.len() && present as i64 == queue.counts.iter().sum::<i64>())
                .then_some(())
                .ok_or_else(|| format!("queue {} has lost count", queue.name))?;
        }
        self.vnodes.iter().filter(|_| !overbooked).try_for_each(|(_, vnode)| self.check_capacity(vnode))
    }

    /// At the present, and at the start of each reservation on it.
    fn check_capacity(&self, vnode: &Vnode) -> Result<(), String> {
        let now = self.seconds();
        let resvs = || vnode.plans.iter().filter(|plan| matches!(plan.holder, Holder::Resv { .. }));
        for moment in resvs().map(|plan| plan.period.start).filter(|start| *start > now).chain([now]) {
            let jobs = vnode.jobs.iter().filter(|job| job.within.is_none() && moment == now);
            let holders: Vec<_> =
                resvs().filter(|plan| plan.period.start <= moment && moment < plan.period.end).chain(jobs).collect();
            let mut used = Amounts::default();
            holders.iter().for_each(|booking| used.add(&booking.amounts, 1));
            if used.iter().any(|(slot, units)| units > vnode.capacity.get(slot))
                || (holders.len() > 1 && holders.iter().any(|booking| booking.exclusive))
            {
                return Err(format!(
                    "{} is booked twice at {moment}: {:?}",
                    vnode.name,
                    holders.iter().map(|booking| booking.holder).collect::<Vec<_>>()
                ));
            }
        }
        Ok(())
    }
}

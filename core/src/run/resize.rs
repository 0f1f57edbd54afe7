//! `pbs_resize`: a running job's whole new shape, on the hosts that it has where they will do and on free ones beyond.

use foldhash::HashSet;
use grapnel_hook_api::attribute::{event, job};
use grapnel_hook_api::{Attrs, Code, Event, Period, Refusal, Select, Text, ToText, Value};

use super::reshape::NewSize;
use crate::Core;
use crate::allocation::HeldChunk;
use crate::bus::LaneId;
use crate::job::{Job, JobKey};
use crate::op::Op;
use crate::sched::Ask;
use crate::vnode::{Holder, VnodeId};

impl Core {
    pub(crate) fn resize(&mut self, op: Op, key: JobKey, select: Text) {
        let select = attempt!(self, op, self.fold_select(&select));
        self.in_lane(op, LaneId::Admission, move |core, op| {
            let wanted = select.clone();
            let plan =
                move |core: &Self, _: &Op| Ok(Box::new(core.plan_size(key, &wanted, &HashSet::default())?.0).into());
            core.check_job(op, "resize", plan, move |core, mut op, plan| {
                attempt!(core, op, plan);
                core.leave_lane(&mut op);
                core.in_lane(op, LaneId::Reshape(key), move |core, op| core.give_up_vnodes(op, key, select));
            });
        });
    }

    /// The job as it would be, and its new size.
    fn plan_size(&self, key: JobKey, select: &Text, avoids: &HashSet<VnodeId>) -> Result<(Job, NewSize), Refusal> {
        let (present, run) = (self.job(key)?, self.releasable(key, "resize")?);
        let queue = self.queues.require(&present.queue)?;
        let (complete, _) = self.chunk_with_defaults(&Select::parse(select)?, Some(queue))?;
        let mut size =
            NewSize { chunks: Vec::new(), parked: Vec::new(), select: select.clone(), schedselect: complete.to_text() };
        let mut job = present.clone();
        self.describe_size(&mut job.attrs, &size);
        self.check_bounds(job.resources(), queue)?;
        self.check_queued_limits(&job, queue)?;
        if let Some(obstacle) = self.rule_in_the_way(&job) {
            return Err(Code::ExceedsLimits.because(self.describe_obstacle(&job, &obstacle)));
        }
        let prefers: Vec<_> = self.live_hosts(key).iter().filter_map(|host| self.vnodes.host_id(host)).collect();
        let (shape, now) = (self.shape_of(&job)?, self.seconds());
        let window = Period { start: now, end: self.claim(present, Holder::Job(key)).period.end.max(now + 1) };
        let ask = Ask {
            window,
            replaces: Some(Holder::Job(key)),
            prefers: &prefers,
            avoids: Some(avoids),
            ..self.ask_for(&job, &shape)
        };
        let no_room = || {
            Code::Unavailable.because(format!(
                "the job, which must keep its primary host, has no room for that size: {}",
                self.shortage(&ask)
            ))
        };
        size.chunks = self.place(&ask).ok_or_else(no_room)?;
        self.vnodes.seat(&mut size.chunks, key);
        let held: HashSet<_> = size.chunks.iter().flat_map(HeldChunk::vnodes).collect();
        let hosts: HashSet<_> = size.chunks.iter().map(|chunk| self.vnodes.host_of(chunk)).collect();
        let stays_parked = |chunk: &&HeldChunk| {
            hosts.contains(self.vnodes.host_of(chunk)) && chunk.vnodes().all(|id| !held.contains(&id))
        };
        size.parked = run.parked.iter().filter(stays_parked).cloned().collect();
        self.describe_size(&mut job.attrs, &size);
        Ok((job, size))
    }

    /// The sister vnodes that the job has now and would not have then.
    fn lost_vnodes(&self, key: JobKey, size: &NewSize) -> Vec<Text> {
        let (kept, chunks) = (
            self.vnode_names(size.chunks.iter()).into_iter().collect::<HashSet<_>>(),
            self.run(key).map_or(&[][..], |run| &run.chunks),
        );
        let primary = chunks.first().map(|chunk| self.vnodes.host_of(chunk));
        let mut names = self.vnode_names(chunks.iter().filter(|chunk| Some(self.vnodes.host_of(chunk)) != primary));
        names.retain(|name| !kept.contains(name));
        names
    }

    fn give_up_vnodes(&mut self, op: Op, key: JobKey, select: Text) {
        let (_, size) = attempt!(self, op, self.plan_size(key, &select, &HashSet::default()));
        let lost = self.lost_vnodes(key, &size);
        if lost.is_empty() {
            return self.take_on_hosts(op, key, select, HashSet::default(), size);
        }
        let fields = Attrs::default()
            .with(event::CAUSE, "resize")
            .with(event::DRY_RUN, false)
            .with(event::RELEASE_VNODES, Value::list(lost));
        self.ask_to_release(op, key, fields, move |core, op, names| {
            let names = attempt!(
                core,
                op,
                names.and_then(|names| core.check_release(core.releasable(key, "resize")?, &names).map(|()| names))
            );
            let avoids = names.iter().filter_map(|name| core.vnodes.id_of(name)).collect();
            let (_, size) = attempt!(core, op, core.plan_size(key, &select, &avoids));
            if let Some(name) = core
                .lost_vnodes(key, &size)
                .iter()
                .find(|name| core.vnodes.id_of(name).is_some_and(|id| !avoids.contains(&id)))
            {
                return core.conclude(
                    op,
                    Err(Code::Hook
                        .because(format!("the new size would give up {name}, which the releasenodes hooks keep"))),
                );
            }
            let gains = core.vnode_names(size.chunks.iter()).len() + avoids.len()
                > core.run(key).map_or(0, |run| core.vnode_names(run.chunks.iter()).len());
            if gains && core.bus.get("pbs_job_no_growth").is_some_and(|hook| hook.is_enabled()) {
                attempt!(core, op, op.require(grapnel_hook_api::Access::Manager));
            }
            core.take_on_hosts(op, key, select, avoids, size);
        });
    }

    /// New hosts run their begin and prologue hooks first. Their vnodes are kept for the job meanwhile.
    fn take_on_hosts(&mut self, op: Op, key: JobKey, select: Text, avoids: HashSet<VnodeId>, size: NewSize) {
        let present: HashSet<_> = self.live_hosts(key).into_iter().collect();
        let gained: Vec<_> =
            size.chunks.iter().filter(|chunk| !present.contains(self.vnodes.host_of(chunk))).cloned().collect();
        let hosts = self.vnodes.hosts_of(&gained);
        let (claim, attempt) =
            attempt!(self, op, self.job(key).map(|job| (self.claim(job, Holder::Offer(key)), job.attempts)));
        self.vnodes.book(claim, gained.iter());
        self.begin_errand(key);
        self.prepare_hosts(key, hosts.clone(), move |core, prepared| {
            core.measure(key, move |core| {
                core.vnodes.unbook(Holder::Offer(key));
                core.scheduler.wake();
                let (begun, result) = match prepared {
                    Ok(()) => (hosts, core.commit_size(&op, key, attempt, (&select, &avoids), size)),
                    Err((begun, refusal)) => (begun, Err(refusal)),
                };
                let undo = if result.is_ok() { Vec::new() } else { begun };
                core.on_hosts(Event::ExecJobAbort, key, undo, Attrs::default(), move |core, _| core.end_errand(key));
                core.conclude(op, result.map(|()| grapnel_wire::Reply::Done));
            });
        });
    }

    /// A refusal comes with the hosts that had taken the job on.
    fn prepare_hosts(
        &mut self,
        key: JobKey,
        hosts: Vec<Text>,
        then: impl FnOnce(&mut Self, Result<(), (Vec<Text>, Refusal)>) + 'static,
    ) {
        self.on_hosts(Event::ExecJobBegin, key, hosts.clone(), Attrs::default(), move |core, verdicts| {
            let begun = verdicts
                .iter()
                .filter(|verdict| verdict.refusal.is_none())
                .map(|verdict| verdict.host.clone())
                .collect();
            if let Some(refusal) = verdicts.into_iter().find_map(|verdict| verdict.refusal) {
                return then(core, Err((begun, refusal)));
            }
            core.on_hosts(Event::ExecJobPrologue, key, hosts.clone(), Attrs::default(), move |core, verdicts| {
                then(
                    core,
                    verdicts
                        .into_iter()
                        .find_map(|verdict| verdict.refusal)
                        .map_or(Ok(()), |refusal| Err((hosts, refusal))),
                );
            });
        });
    }

    fn commit_size(
        &mut self,
        op: &Op,
        key: JobKey,
        attempt: u32,
        (select, avoids): (&Text, &HashSet<VnodeId>),
        size: NewSize,
    ) -> Result<(), Refusal> {
        let (job, _) = self.plan_size(key, select, avoids)?;
        let (shape, now) = (self.shape_of(&job)?, self.seconds());
        let ask = Ask {
            window: Period { start: now, end: now + 1 },
            replaces: Some(Holder::Job(key)),
            ..self.ask_for(&job, &shape)
        };
        self.check_room(&size.chunks, &ask).map_err(|cause| Code::Unavailable.because(cause))?;
        if job.attempts != attempt {
            return Err(Code::BadState.because("the job was rerun meanwhile"));
        }
        if self.job(key)?.attrs.text(job::SCHEDSELECT) != Some(&size.schedselect)
            || self.run(key).is_some_and(|run| run.chunks != size.chunks)
        {
            self.log(
                "Job",
                self.id_of(key),
                format!("resized to {select} at request of {}", self.at_server(op.name())),
            );
            self.reshape(key, size);
        }
        Ok(())
    }
}

//! Moves between queues: by `qmove`, and by routing queues.

use grapnel_hook_api::attribute::{event, job, queue, server};
use grapnel_hook_api::{Code, Event, Invocation, Refusal, Role, Text};
use grapnel_wire::Reply;

use super::admission::{Entry, Plan};
use super::{Job, JobKey, Shown};
use crate::Core;
use crate::bus::LaneId;
use crate::op::Op;
use crate::queue::Queue;
use crate::timers::Timer;

impl Core {
    pub(crate) fn qmove(&mut self, op: Op, key: JobKey, destination: &str) {
        let named = attempt!(self, op, self.queue_of_destination(destination));
        let name = attempt!(
            self,
            op,
            named.or(self.server.text(server::DEFAULT_QUEUE).map(Text::from)).ok_or(Code::NoDefaultQueue)
        );
        self.in_lane(op, LaneId::Admission, move |core, op| {
            let job = attempt!(core, op, core.movable(key).and_then(|job| core.queues.require(&name).map(|_| job)));
            let mut object = core.job_object(job);
            object.attrs.set(job::QUEUE, name);
            let mut invocation = core.invocation(Event::MoveJob, &op).with(Role::Job, object);
            invocation.subjects[Invocation::EVENT].object.attrs.set(event::SRC_QUEUE, job.queue.clone());
            core.fire(op, invocation, move |core, op, fired| {
                let name = Text::from(attempt!(core, op, fired.accepted()).main().text(job::QUEUE).unwrap_or_default());
                core.move_job(op, key, name, |core, op, moved| core.conclude(op, moved.map(|()| Reply::Done)));
            });
        });
    }

    pub(crate) fn move_job(
        &mut self,
        op: Op,
        key: JobKey,
        queue: Text,
        then: impl FnOnce(&mut Self, Op, Result<(), Refusal>) + 'static,
    ) {
        let plan = move |core: &Self, op: &Op| {
            let mut job = Box::new(core.movable(key)?.clone());
            core.enter(&mut job, core.queues.require(&queue)?, Entry::Direct(op.rank))?;
            core.plan_route(job.into())
        };
        self.check_job(op, "move", plan, |core, op, plan| {
            let moved = plan.map(|plan| core.commit_move(&op, plan));
            then(core, op, moved);
        });
    }

    pub(crate) fn movable(&self, key: JobKey) -> Result<&Job, Refusal> {
        let job = self.job(key)?;
        let has_started = !job.is_pending() || key.position().is_some() || !self.live_subjobs(key).is_empty();
        if has_started { Err(Code::BadState.because("a job cannot be moved once it has started")) } else { Ok(job) }
    }

    fn commit_move(&mut self, op: &Op, Plan { mut job, passed }: Plan) {
        let key = job.key;
        job.rank = self.jobs.next_rank();
        job.attrs.set(job::QTIME, self.seconds());
        self.account_queuing(&job, &passed);
        self.log(
            "Job",
            self.job_id(&job),
            format!("Job moved to {} at request of {}", job.queue, self.at_server(op.name())),
        );
        if let Some(left) = self.update_job(key, |present| std::mem::replace(present, *job).queue) {
            self.job_left_queue(&left);
        }
        self.route_later(key);
    }

    /// Takes a job through routing queues as far as it can go now. Refuses it if it could never leave one.
    pub(super) fn plan_route(&self, plan: Plan) -> Result<Plan, Refusal> {
        const MAX_HOPS: usize = 8;
        let Some(from) = self.queues.get(&plan.job.queue).filter(|queue| queue.routes()) else { return Ok(plan) };
        let passed: Vec<_> = plan.passed.iter().chain([&from.name]).cloned().collect();
        let (mut causes, mut may_wait) = (Vec::new(), false);
        for destination in from.attrs.items(queue::ROUTE_DESTINATIONS).iter().filter(|_| passed.len() < MAX_HOPS) {
            let mut job = plan.job.clone();
            let entered = self.queue_of_destination(destination).and_then(|name| {
                match name.filter(|name| !passed.contains(name)) {
                    Some(name) => self.enter(&mut job, self.queues.require(&name)?, Entry::Routed),
                    None => Err(Code::RouteRejected.because("the route leads back to itself")),
                }
            });
            match entered.and_then(|()| self.plan_route(Plan { job, passed: passed.clone() })) {
                Ok(routed) => return Ok(if is_routed_now(from, &plan.job) { routed } else { plan }),
                Err(refusal)
                    if matches!(
                        refusal.code,
                        Code::QueueDisabled | Code::QueueFull | Code::TooManyJobs | Code::TooMuchQueued
                    ) =>
                {
                    may_wait = true
                }
                Err(refusal) => causes.push(format!("{destination}: {}", refusal.reason())),
            }
        }
        if may_wait { Ok(plan) } else { Err(Code::RouteRejected.because(causes.join("; "))) }
    }

    /// Tries a job that waits in a routing queue, now and again after `route_retry_time`.
    pub(super) fn route_later(&mut self, key: JobKey) {
        const USUAL_RETRY_SECONDS: i64 = 30;
        let Some(job) = self.jobs.get(key).filter(|job| job.is_pending()) else { return };
        let Some(from) = self.queues.get(&job.queue).filter(|queue| queue.routes() && is_routed_now(queue, job)) else {
            return;
        };
        let retry = self.now + from.attrs.long(queue::ROUTE_RETRY_TIME).unwrap_or(USUAL_RETRY_SECONDS).max(1) * 1000;
        let retry = self.jobs.routing_timer.filter(|due| *due > self.now).map_or(retry, |due| due.min(retry));
        self.timers.replace(&mut self.jobs.routing_timer, Some(retry), Timer::Routing);
        self.defer(move |core| {
            let op = core.about_job(Op::internal(Op::SERVER), key);
            core.in_lane(op, LaneId::Admission, move |core, op| core.route(op, key));
        });
    }

    fn route(&mut self, op: Op, key: JobKey) {
        let plan = move |core: &Self, _: &Op| {
            let mut plan = core.plan_route(Box::new(core.movable(key)?.clone()).into())?;
            if plan.passed.is_empty() {
                return Err(Code::Unavailable.into());
            }
            // The queue that it waited in has its record already.
            plan.passed.remove(0);
            Ok(plan)
        };
        self.check_job(op, "route", plan, move |core, op, plan| {
            match plan {
                Ok(plan) => core.commit_move(&op, plan),
                Err(refusal) if matches!(refusal.code, Code::RouteRejected | Code::Hook) => {
                    core.abort_job(key, &refusal.to_string())
                }
                Err(_) => {}
            }
            core.done(op);
        });
    }

    pub(crate) fn retry_routing(&mut self) {
        let routing = self.queues.iter().filter(|queue| queue.routes() && queue.is_started());
        for key in routing.flat_map(|queue| queue.jobs.iter().copied()).collect::<Vec<_>>() {
            self.route_later(key);
        }
    }
}

fn is_routed_now(from: &Queue, job: &Job) -> bool {
    from.is_started()
        && match job.shown {
            Shown::Held => from.attrs.is_true(queue::ROUTE_HELD_JOBS),
            Shown::Waiting => from.attrs.is_true(queue::ROUTE_WAITING_JOBS),
            _ => true,
        }
}

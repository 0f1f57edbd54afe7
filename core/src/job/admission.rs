//! Whether a queue takes a job as it would be there. Submit, alter, move, route and resize all pass here.

use std::cmp::Ordering;
use std::rc::Rc;

use grapnel_hook_api::attribute::{event, job, queue, server};
use grapnel_hook_api::{Access, Code, Event, Invocation, Refusal, Resources, Role, Text};

use super::{Job, JobKey};
use crate::Core;
use crate::op::Op;
use crate::queue::{Queue, USUAL_MAX_ARRAY_SIZE};

/// A job as a request would leave it, and the routing queues that it passes on the way.
pub(crate) struct Plan {
    pub job: Box<Job>,
    pub passed: Vec<Text>,
}

impl From<Box<Job>> for Plan {
    fn from(job: Box<Job>) -> Self {
        Self { job, passed: Vec::new() }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Entry {
    Direct(Access),
    Routed,
}

type Planner = Rc<dyn Fn(&Core, &Op) -> Result<Plan, Refusal>>;
type Commit = Box<dyn FnOnce(&mut Core, Op, Result<Plan, Refusal>)>;

impl Core {
    /// Works out the job's resources in its queue, and holds them to the bounds and limits there.
    pub(crate) fn settle(&self, job: &mut Job) -> Result<(), Refusal> {
        let queue = self.queues.require(&job.queue)?;
        let (list, schedselect) = self.resolve(&job.asked, &job.translated, Some(queue))?;
        job.attrs.set(job::RESOURCE_LIST, list);
        job.attrs.set(job::SCHEDSELECT, schedselect);
        self.check_bounds(job.resources(), queue)?;
        self.check_queued_limits(job, queue)
    }

    /// The server's maximum counts only where the queue has none.
    pub(crate) fn check_bounds(&self, list: &Resources, queue: &Queue) -> Result<(), Refusal> {
        let queue_max = queue.attrs.resources(queue::RESOURCES_MAX);
        for (name, asked) in list.iter().filter(|(name, _)| !matches!(name.as_str(), "select" | "place" | "nodes")) {
            let server_max =
                self.server.resources(server::RESOURCES_MAX).get(name).filter(|_| !queue_max.contains(name));
            let bounds = [
                (queue_max.get(name), Ordering::Greater, true),
                (queue.attrs.resources(queue::RESOURCES_MIN).get(name), Ordering::Less, true),
                (server_max, Ordering::Greater, false),
            ];
            for (bound, beyond, is_queues) in bounds {
                let Some(bound) = bound else { continue };
                if asked.compare(bound).map_or(asked != bound, |order| order == beyond) {
                    let whose = if is_queues { format!("queue {}", queue.name) } else { "the server".into() };
                    let attribute = if beyond == Ordering::Less { "resources_min" } else { "resources_max" };
                    return Err(Code::ExceedsLimits
                        .because(format!("{name}={asked}, and {whose} has {attribute}.{name}={bound}")));
                }
            }
        }
        Ok(())
    }

    /// Puts the job into a queue, if that queue takes it.
    pub(super) fn enter(&self, job: &mut Job, queue: &Queue, entry: Entry) -> Result<(), Refusal> {
        let (attrs, name) = (&queue.attrs, &queue.name);
        if attrs.is_true(queue::FROM_ROUTE_ONLY) && matches!(entry, Entry::Direct(rank) if rank < Access::Manager) {
            return Err(Code::QueueAccess.because(format!("queue {name} takes jobs only from routing queues")));
        }
        let owner = self.users.get(&job.owner);
        let access =
            (self.check_list(attrs, queue::ACL_USER_ENABLE, queue::ACL_USERS, std::slice::from_ref(&job.owner)))
                .and_then(|()| self.check_list(attrs, queue::ACL_GROUP_ENABLE, queue::ACL_GROUPS, &owner.groups));
        let size = job.array.as_ref().map_or(0, |array| i64::from(array.range.count()));
        let most = attrs
            .long(queue::MAX_ARRAY_SIZE)
            .or(self.server.long(server::MAX_ARRAY_SIZE))
            .unwrap_or(USUAL_MAX_ARRAY_SIZE);
        if size > most {
            return Err(
                Code::ArrayTooLarge.because(format!("the array has {size} subjobs, and max_array_size is {most}"))
            );
        }
        job.queue.clone_from(name);
        let disabled = (!attrs.is_true(queue::ENABLED))
            .then(|| Code::QueueDisabled.because(format!("queue {name} takes no jobs now")));
        match (disabled, entry) {
            (Some(disabled), Entry::Direct(_)) => Err(disabled),
            // To a routed job, a queue that would never take it is no queue to wait for.
            (disabled, _) => access.and_then(|()| self.settle(job)).and(disabled.map_or(Ok(()), Err)),
        }
    }

    /// Makes a plan, lets the checkjob hooks see it, and commits it. What is committed is what they saw:
    /// if the plan has changed by the time they answer, they are asked again.
    pub(crate) fn check_job(
        &mut self,
        op: Op,
        cause: &'static str,
        plan: impl Fn(&Self, &Op) -> Result<Plan, Refusal> + 'static,
        commit: impl FnOnce(&mut Self, Op, Result<Plan, Refusal>) + 'static,
    ) {
        const TRIES: u8 = 5;
        let first = plan(self, &op);
        if cause != "resize" && !self.bus.has_site_hooks(Event::CheckJob) {
            return commit(self, op, first);
        }
        self.show_plan(op, cause, first, Rc::new(plan), Box::new(commit), TRIES);
    }

    fn show_plan(
        &mut self,
        op: Op,
        cause: &'static str,
        plan: Result<Plan, Refusal>,
        planner: Planner,
        commit: Commit,
        tries: u8,
    ) {
        let seen = match plan {
            Ok(_) if tries == 0 => {
                return commit(
                    self,
                    op,
                    Err(Code::Unavailable.because("the job kept changing while hooks checked it")),
                );
            }
            Ok(plan) => plan.job,
            Err(refusal) => return commit(self, op, Err(refusal)),
        };
        let mut object = self.job_object(&seen);
        if seen.key == JobKey::UNSUBMITTED {
            object.name = Text::default();
        }
        let mut invocation = self.invocation(Event::CheckJob, &op).with(Role::Job, object);
        invocation.subjects[Invocation::EVENT].object.attrs.set(event::CAUSE, cause);
        self.fire(op, invocation, move |core, op, fired| {
            let plan = fired.accepted().and_then(|_| planner(core, &op));
            let what_rules_judge = |job: &Job| {
                let mut attrs = job.attrs.clone();
                attrs.retain(|attr| {
                    attr.def().access != Access::Nobody || attr == job::SCHEDSELECT || attr == job::EXEC_VNODE
                });
                (job.queue.clone(), attrs)
            };
            match plan {
                Ok(plan) if what_rules_judge(&plan.job) != what_rules_judge(&seen) => {
                    core.show_plan(op, cause, Ok(plan), planner, commit, tries - 1)
                }
                plan => commit(core, op, plan),
            }
        });
    }

    /// The group that a job runs under: the first of its `group_list`, which must be one of its owner's.
    pub(super) fn choose_group(&self, job: &mut Job) -> Result<(), Refusal> {
        let named = |attr| job.attrs.items(attr).first().and_then(|entry| entry.split('@').next());
        if let Some(user) = named(job::USER_LIST).filter(|user| *user != job.owner) {
            return Err(Code::BadUser.because(format!("a job runs as its owner, not as {user}")));
        }
        let groups = &self.users.get(&job.owner).groups;
        job.group = match named(job::GROUP_LIST) {
            Some(group) if groups.iter().any(|own| own == group) => group.into(),
            Some(group) => return Err(Code::BadGroup.because(format!("{} is not in group {group}", job.owner))),
            None => groups.first().unwrap_or(&job.owner).clone(),
        };
        Ok(())
    }
}

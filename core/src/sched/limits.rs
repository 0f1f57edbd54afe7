//! Limits: those on what may run make a job wait, and those on what may be queued refuse it.

use grapnel_hook_api::attribute::{queue, server};
use grapnel_hook_api::resource::POOLED;
use grapnel_hook_api::{Attr, Attrs, Entity, Limit, Period, Refusal, Resources, Text, text};

use super::Obstacle;
use super::tally::{EVERYONE, Phase, entities, weight};
use crate::Core;
use crate::amounts::{Units, units, value_of};
use crate::job::Job;
use crate::queue::Queue;

/// The attributes that limit one thing: by entity, the same for resources, and PBS's older ones.
struct Family {
    jobs: Attr,
    resources: Attr,
    older: &'static [(Entity, Attr)],
}

macro_rules! families {
    ($table:ident $(, $older_queued:expr)?) => {
        [
            Family {
                jobs: $table::MAX_RUN,
                resources: $table::MAX_RUN_RES,
                older: &[
                    (Entity::Overall, $table::MAX_RUNNING),
                    (Entity::User, $table::MAX_USER_RUN),
                    (Entity::Group, $table::MAX_GROUP_RUN),
                    (Entity::User, $table::MAX_USER_RES),
                    (Entity::Group, $table::MAX_GROUP_RES),
                ],
            },
            Family { jobs: $table::MAX_QUEUED, resources: $table::MAX_QUEUED_RES, older: &[$((Entity::Overall, $older_queued))?] },
            Family { jobs: $table::QUEUED_JOBS_THRESHOLD, resources: $table::QUEUED_JOBS_THRESHOLD_RES, older: &[] },
        ]
    };
}

const OF_QUEUE: [Family; 3] = families!(queue, queue::MAX_QUEUABLE);
const OF_SERVER: [Family; 3] = families!(server);
const RUNNING: usize = 0;
const PRESENT: usize = 1;
const NOT_RUNNING: usize = 2;

/// One limit that applies to one job.
pub(super) struct Bound<'a> {
    pub attr: Attr,
    pub entity: (Entity, &'a str),
    pub resource: Option<&'a str>,
    most: Units,
    /// It names its entity, where a generic one holds for each of a kind.
    pub is_own: bool,
}

impl Bound<'_> {
    fn asked_by(&self, job: &Job) -> Units {
        self.resource.map_or(Some(1), |name| units(job.resources().get(name)?)).unwrap_or(0)
    }
}

/// An entity's own limit, or else the one for all of its kind.
fn limit_for(items: &[Text], (entity, name): (Entity, &str)) -> Option<Limit> {
    let find = |name: &&str| {
        let mut limits = items.iter().filter(|item| item.contains(name)).filter_map(|item| item.parse::<Limit>().ok());
        limits.find(|limit| limit.entity == entity && limit.name == name)
    };
    [name, Limit::GENERIC].iter().find_map(find)
}

impl Core {
    fn scopes<'a>(&'a self, queue: &'a Queue) -> [(Option<&'a Queue>, &'a Attrs, &'static [Family; 3]); 2] {
        [(Some(queue), &queue.attrs, &OF_QUEUE), (None, &self.server, &OF_SERVER)]
    }

    pub(super) fn has_limits(&self) -> bool {
        let is_set = |attrs: &Attrs, family: &Family| {
            [family.jobs, family.resources]
                .into_iter()
                .chain(family.older.iter().map(|(_, attr)| *attr))
                .any(|attr| attrs.contains(attr))
        };
        OF_SERVER.iter().any(|family| is_set(&self.server, family))
            || self.queues.iter().any(|queue| OF_QUEUE.iter().any(|family| is_set(&queue.attrs, family)))
    }

    fn bounds<'a>(&self, job: &'a Job, attrs: &'a Attrs, family: &Family) -> Vec<Bound<'a>> {
        let mut bounds = Vec::new();
        for entity in entities(job).into_iter().filter(|_| self.scheduler.tally.is_detailed) {
            let mut add = |attr, resource, most: Option<Units>, is_own| {
                bounds.extend(most.map(|most| Bound { attr, entity, resource, most, is_own }))
            };
            if let Some(limit) = limit_for(attrs.items(family.jobs), entity) {
                add(family.jobs, None, limit.amount.parse().ok(), limit.name == entity.1);
            }
            for (name, limits) in attrs.resources(family.resources).iter() {
                let Some((limit, def)) = limit_for(limits.items(), entity).zip(self.defs.get(name)) else { continue };
                let most = def.parse_request(&limit.amount).ok().and_then(|most| units(&most));
                add(family.resources, Some(name.as_str()), most, limit.name == entity.1);
            }
            for (_, attr) in family.older.iter().filter(|(counted, _)| *counted == entity.0) {
                add(*attr, None, attrs.long(*attr).map(Units::from), false);
                attrs
                    .resources(*attr)
                    .iter()
                    .for_each(|(name, most)| add(*attr, Some(name.as_str()), units(most), false));
            }
        }
        bounds
    }

    /// The job as it is stored counts already, so only what it would add is judged.
    pub(crate) fn check_queued_limits(&self, job: &Job, queue: &Queue) -> Result<(), Refusal> {
        for (scope, attrs, families) in self.scopes(queue) {
            for family in [PRESENT, NOT_RUNNING].into_iter().filter(|family| *family == PRESENT || job.is_pending()) {
                for bound in self.bounds(job, attrs, &families[family]) {
                    let counts = |old: &&Job| {
                        scope.is_none_or(|queue| queue.name == old.queue) && entities(old).contains(&bound.entity)
                    };
                    let before = self
                        .jobs
                        .get(job.key)
                        .filter(counts)
                        .map_or(0, |old| bound.asked_by(old) * Units::from(weight(old)));
                    let added = bound.asked_by(job) * Units::from(weight(job)) - before;
                    let used = |phase| self.scheduler.tally.used(scope, phase, bound.entity, bound.resource);
                    let used = used(Phase::Present) - if family == NOT_RUNNING { used(Phase::Running) } else { 0 };
                    if added > 0 && used + added > bound.most {
                        return Err(self.over_queued_limit(scope, &bound, family == NOT_RUNNING));
                    }
                }
            }
        }
        Ok(())
    }

    fn over_queued_limit(&self, scope: Option<&Queue>, bound: &Bound, only_waiting: bool) -> Refusal {
        let whose = scope.map_or("the server".into(), |queue| format!("queue {}", queue.name));
        let most = bound
            .resource
            .and_then(|name| self.defs.get(name))
            .map_or(bound.most.to_string(), |def| value_of(def.kind, bound.most).to_string());
        bound.refusal(scope, only_waiting).because(format!(
            "{whose} has {} of {most} for {}",
            bound.attr.name(),
            bound.entity.1
        ))
    }

    /// The queue's state, the run limits and the resources of the queue and the server. A running job counts already.
    pub(crate) fn rule_in_the_way(&self, job: &Job) -> Option<Obstacle> {
        let queue = self.queues.get(&job.queue)?;
        let present = self.jobs.get(job.key).filter(|present| present.run().is_some());
        let rule = |never: bool, cause: Text| {
            Some(Obstacle::Rule(text!("{}: {cause}", if never { "Can Never Run" } else { "Not Running" })))
        };
        if !queue.is_started() && present.is_none() {
            return rule(false, "Queue not started.".into());
        }
        for (scope, attrs, families) in self.scopes(queue).into_iter().take(if queue.resv.is_some() { 1 } else { 2 }) {
            for bound in self.bounds(job, attrs, &families[RUNNING]) {
                let (asked, held) = (bound.asked_by(job), present.map_or(0, |present| bound.asked_by(present)));
                if asked > held
                    && self.scheduler.tally.used(scope, Phase::Running, bound.entity, bound.resource) + asked - held
                        > bound.most
                {
                    return rule(asked > bound.most && bound.resource.is_some(), bound.comment(scope));
                }
            }
            let (available, now) = (
                if scope.is_some() { queue::RESOURCES_AVAILABLE } else { server::RESOURCES_AVAILABLE },
                self.seconds(),
            );
            for (name, offered) in attrs.resources(available).iter() {
                let Some((asked, def)) = job.resources().get(name).zip(self.defs.get(name)) else { continue };
                let whose = if scope.is_some() { "queue" } else { "server" };
                let short = |detail: Text| text!("Insufficient amount of {whose} resource: {name} ({detail})");
                if !super::meets(Some(offered), asked) {
                    let detail = match asked.as_float() {
                        Some(_) => text!("R: {asked} A: {offered} T: {offered}"),
                        None => text!("{asked} != {offered}"),
                    };
                    return rule(true, short(detail));
                }
                let Some((asked_units, total)) = units(asked).zip(units(offered)).filter(|_| def.has(POOLED)) else {
                    continue;
                };
                let held = present.and_then(|present| units(present.resources().get(name)?)).unwrap_or(0);
                let reserved = if scope.is_none() {
                    self.reserved(name, Period { start: now, end: now + job.walltime().max(1) }, None)
                } else {
                    0
                };
                let free =
                    total - reserved - self.scheduler.tally.used(scope, Phase::Running, EVERYONE, Some(name)) + held;
                if asked_units > free.max(held) {
                    return rule(false, short(text!("R: {asked} A: {} T: {offered}", value_of(def.kind, free))));
                }
            }
        }
        None
    }

    /// How much of a resource the reservations that touch this period have, but for one.
    fn reserved(&self, name: &str, period: Period, except: Option<u64>) -> Units {
        let touching = self
            .resvs
            .values()
            .filter(|resv| Some(resv.number) != except && resv.periods().any(|own| own.overlaps(period)));
        touching.filter_map(|resv| units(resv.resources().get(name)?)).sum()
    }

    /// Whether the server's own resources, such as licences, suffice for a reservation.
    pub(crate) fn check_pool(&self, wanted: &Resources, period: Period, number: u64) -> Result<(), Text> {
        for (name, offered) in self.server.resources(server::RESOURCES_AVAILABLE).iter() {
            let is_pooled = self.defs.get(name).is_some_and(|def| def.has(POOLED));
            let Some((asked, total)) = wanted.get(name).and_then(units).zip(units(offered)).filter(|_| is_pooled)
            else {
                continue;
            };
            let still_running = |job: &&Job| job.run().is_some_and(|run| run.started + job.walltime() > period.start);
            let jobs = self
                .queues
                .iter()
                .filter(|queue| queue.resv.is_none())
                .flat_map(|queue| &queue.jobs)
                .filter_map(|key| self.jobs.get(*key));
            let running: Units = jobs.filter(still_running).filter_map(|job| units(job.resources().get(name)?)).sum();
            if asked + running + self.reserved(name, period, Some(number)) > total {
                return Err(text!("the server has too little {name} left for that period"));
            }
        }
        Ok(())
    }
}

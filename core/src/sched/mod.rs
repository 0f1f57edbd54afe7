//! The scheduler. It acts within the step that changed something, and does a bounded amount of work in each.
//!
//! Jobs that it cannot tell apart form a class, so a million waiting jobs cost one attempt, not a million.

mod backfill;
mod classes;
mod comment;
mod fit;
mod limit_words;
mod limits;
mod place;
mod sets;
mod shape;
mod tally;

use std::collections::BTreeSet;

pub(crate) use classes::ClassId;
pub(crate) use fit::Ask;
use grapnel_hook_api::attribute::server;
use grapnel_hook_api::{Period, Text};
pub(crate) use shape::{Shape, meets};

use crate::Core;
use crate::allocation::HeldChunk;
use crate::bus::LaneId;
use crate::job::{Job, JobKey};
use crate::op::Op;
use crate::timers::Timer;

/// Why a job cannot start now.
#[derive(Clone)]
pub(crate) enum Obstacle {
    /// A comment, ready to be shown.
    Rule(Text),
    /// Which resource is short is worked out only when someone asks.
    Room,
}

#[derive(Default)]
pub(crate) struct Scheduler {
    classes: classes::Classes,
    /// Something has changed that may let any job start.
    is_woken: bool,
    /// Jobs whose last start was rejected, until their delay has passed.
    pub delayed: BTreeSet<JobKey>,
    /// Suspended jobs that go on as soon as their vnodes have room.
    pub resuming: Vec<JobKey>,
    tops: Vec<backfill::Top>,
    tally: tally::Tally,
    caches: sets::Caches,
}

impl Scheduler {
    pub fn wake(&mut self) {
        self.is_woken = true;
    }
}

impl Core {
    fn may_schedule(&self) -> bool {
        self.server.is_true(server::SCHEDULING) && self.lane_is_free(LaneId::Run)
    }

    pub(crate) fn scheduler_has_work(&self) -> bool {
        self.may_schedule() && (self.scheduler.is_woken || self.scheduler.classes.has_untried())
    }

    pub(crate) fn schedule(&mut self) {
        const ATTEMPTS_PER_STEP: usize = 256;
        for _ in 0..ATTEMPTS_PER_STEP {
            if !self.may_schedule() {
                return;
            }
            if std::mem::take(&mut self.scheduler.is_woken) {
                self.begin_pass();
            }
            let Some((class, key)) = self.scheduler.classes.next_untried() else { return };
            if self.outranks_top_jobs(class) {
                self.scheduler.wake();
                continue;
            }
            self.vnodes.tighten_index();
            let Some(job) = self.jobs.get(key) else { continue };
            let key = job.next_subjob().unwrap_or(key);
            match self.rule_in_the_way(job).map_or_else(|| self.find_room(job), Err) {
                Ok(chunks) => self.offer(Op::internal(Op::SCHEDULER), key, chunks),
                Err(obstacle) => {
                    self.hold_starts(class, &obstacle);
                    self.scheduler.classes.block(class, obstacle);
                }
            }
        }
    }

    fn begin_pass(&mut self) {
        self.release_held_starts();
        self.reorder_classes();
        self.scheduler.classes.begin_pass();
        for key in std::mem::take(&mut self.scheduler.resuming) {
            self.resume_if_room(Op::internal(Op::SCHEDULER), key);
        }
    }

    pub(crate) fn ask_for<'a>(&'a self, job: &'a Job, shape: &'a Shape) -> Ask<'a> {
        let (now, queue) = (self.seconds(), self.queues.get(&job.queue));
        let window = Period { start: now, end: job.end_if_started_at(self.now) };
        Ask { queue, within: queue.and_then(|queue| queue.resv), ..Ask::new(shape, window) }
    }

    pub(crate) fn find_room(&self, job: &Job) -> Result<Vec<HeldChunk>, Obstacle> {
        let shape = self
            .shape_of(job)
            .map_err(|refusal| Obstacle::Rule(format!("Can Never Run: {}", refusal.reason()).into()))?;
        // What did not fit in this pass will not fit for a longer time either.
        let attempt = (self.scheduler.classes.pass, job.walltime());
        let is_hopeless = shape.failed.get().is_some_and(|(pass, walltime)| pass == attempt.0 && walltime <= attempt.1);
        if is_hopeless && !self.scheduler.is_woken {
            return Err(Obstacle::Room);
        }
        self.place(&self.ask_for(job, &shape)).ok_or_else(|| {
            shape.failed.set(Some(attempt));
            Obstacle::Room
        })
    }

    /// The delay doubles from one second up to a minute.
    pub(crate) fn delay_next_start(&mut self, key: JobKey) {
        const LONGEST_MILLIS: i64 = 60_000;
        self.scheduler.delayed.insert(key);
        let rejections = self.update_job(key, |job| {
            job.rejected_starts = job.rejected_starts.saturating_add(1);
            job.rejected_starts
        });
        let delay = (1000_i64 << (rejections.unwrap_or(1) - 1).min(6)).min(LONGEST_MILLIS);
        self.timers.set(self.now + delay, Timer::Eligible(key));
    }

    /// `set server scheduling=true` tries everything at once.
    pub(crate) fn end_delays(&mut self) {
        for key in self.scheduler.delayed.clone() {
            self.job_may_be_eligible(key);
        }
    }
}

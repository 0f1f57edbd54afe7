//! Jobs, and the one way to change them that keeps every count and index right.

mod admission;
mod array;
mod depend;
mod history;
mod id;
mod qalter;
mod qdel;
mod qhold;
mod qmove;
mod qsub;
mod request;
mod view;

use std::collections::{BTreeMap, BTreeSet};

use array::Array;
use foldhash::{HashMap, HashSet};
use grapnel_hook_api::attribute::job;
use grapnel_hook_api::{Attrs, Code, Edit, Place, Refusal, Resources, Text, Vars};
pub(crate) use id::JobKey;
pub(crate) use qsub::{default_output_name, split_request};
use serde::{Deserialize, Serialize};

use crate::journal::Row;
use crate::run::{Run, Stage};
use crate::sched::ClassId;
use crate::timers::Timer;
use crate::{ClientId, Core, Millis, Ticket};

pub(crate) const DEFAULT_PROJECT: &str = "_pbs_project_default";
/// What PBS assumes of a job that has no walltime: five years.
const FOREVER: i64 = 5 * 365 * 86_400;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Job {
    pub key: JobKey,
    pub owner: Text,
    pub group: Text,
    pub queue: Text,
    /// Its place in the order of arrival.
    pub rank: u64,
    /// Neither defaults nor what can be worked out: see `job_value`.
    pub attrs: Attrs,
    /// The resources as the site's hooks left them. `Resource_List` is made from these again on each change.
    pub asked: Resources,
    /// The select and place that `pbs_legacy_nodes` made of them.
    pub translated: Resources,
    pub has_script: bool,
    pub attempts: u32,
    pub state: State,
    pub array: Option<Box<Array>>,
    pub waits: depend::Waits,
    #[serde(skip)]
    pub shown: Shown,
    #[serde(skip)]
    pub class: Option<ClassId>,
    /// The scheduler leaves it alone while hooks look at it.
    #[serde(skip)]
    pub paused: bool,
    #[serde(skip)]
    pub rejected_starts: u8,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum State {
    Pending,
    Running(Box<Run>),
    Finished(Ending),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Ending {
    Deleted,
    Completed,
    Failed,
}

/// `job_state`. The first [`Self::COUNTED`] are those of `state_count`, in its order.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Shown {
    #[default]
    Queued,
    Held,
    Waiting,
    Running,
    Exiting,
    Begun,
    Finished,
}

impl Shown {
    pub const COUNTED: usize = 6;
}

impl Job {
    pub fn run(&self) -> Option<&Run> {
        if let State::Running(run) = &self.state { Some(run) } else { None }
    }

    pub fn run_mut(&mut self) -> Option<&mut Run> {
        if let State::Running(run) = &mut self.state { Some(run) } else { None }
    }

    pub fn is_pending(&self) -> bool {
        matches!(self.state, State::Pending)
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.state, State::Finished(_))
    }

    pub fn resources(&self) -> &Resources {
        self.attrs.resources(job::RESOURCE_LIST)
    }

    pub fn walltime(&self) -> i64 {
        self.resources().long("walltime").unwrap_or(FOREVER)
    }

    /// Rounded up, so that it never runs into a reservation by part of a second.
    pub fn end_if_started_at(&self, start: Millis) -> i64 {
        (start + 999).div_euclid(1000) + self.walltime().max(1)
    }

    pub fn place(&self) -> Place {
        self.resources().text("place").and_then(|place| place.parse().ok()).unwrap_or_default()
    }

    pub fn project(&self) -> &str {
        self.attrs.text(job::PROJECT).unwrap_or(DEFAULT_PROJECT)
    }

    pub fn holds(&self) -> &str {
        self.attrs.text(job::HOLD_TYPES).filter(|holds| *holds != "n").unwrap_or_default()
    }

    /// Whether nothing but the scheduler stands between it and a start.
    pub fn is_eligible(&self) -> bool {
        self.is_pending() && matches!(self.shown, Shown::Queued | Shown::Begun)
    }

    /// An edit from an event after admission, which cannot change the job's shape.
    pub fn take_edit(&mut self, edit: &Edit) {
        edit.apply_to(&mut self.attrs);
        if let Edit::Set { attr: job::RESOURCE_LIST, key: Some(name), value, .. } = edit {
            self.asked.assign(name, value.clone());
        }
        self.attrs = std::mem::take(&mut self.attrs).canonical();
    }

    fn state_at(&self, now: i64) -> Shown {
        match &self.state {
            State::Finished(_) => Shown::Finished,
            State::Running(run) if run.stage >= Stage::Ending => Shown::Exiting,
            State::Running(_) => Shown::Running,
            State::Pending if !self.holds().is_empty() || self.waits.any() => Shown::Held,
            State::Pending if self.attrs.long(job::EXECUTION_TIME).is_some_and(|time| time > now) => Shown::Waiting,
            State::Pending if self.array.as_ref().is_some_and(|array| array.begun) => Shown::Begun,
            State::Pending => Shown::Queued,
        }
    }
}

#[derive(Default)]
pub(crate) struct Jobs {
    pub all: BTreeMap<JobKey, Box<Job>>,
    /// Jobs that left while a hook was running, which may have listed them, with the newest ticket of that time.
    removed: BTreeMap<JobKey, Box<Job>>,
    removals: std::collections::VecDeque<(Ticket, JobKey)>,
    /// For each job, those that wait for it.
    dependents: HashMap<JobKey, Vec<JobKey>>,
    history: BTreeSet<(i64, JobKey)>,
    history_timer: Option<Millis>,
    routing_timer: Option<Millis>,
    /// The `qsub -W block=true` that waits for each.
    blocked: HashMap<JobKey, ClientId>,
    /// Lately seen environments. Most jobs of a user have the same, and then share its memory.
    environments: HashSet<Vars>,
    last_rank: u64,
}

impl Jobs {
    pub fn get(&self, key: JobKey) -> Option<&Job> {
        self.all.get(&key).map(Box::as_ref)
    }

    pub fn get_or_removed(&self, key: JobKey) -> Option<&Job> {
        self.get(key).or_else(|| self.removed.get(&key).map(Box::as_ref))
    }

    pub fn forget_removed(&mut self, oldest_call: Option<Ticket>) {
        while let Some((_, key)) =
            self.removals.pop_front_if(|(ticket, _)| oldest_call.is_none_or(|oldest| *ticket < oldest))
        {
            self.removed.remove(&key);
        }
    }

    pub fn next_rank(&mut self) -> u64 {
        self.last_rank += 1;
        self.last_rank
    }

    fn share_environment(&mut self, job: &mut Job) {
        const REMEMBERED: usize = 1024;
        let vars = job.attrs.vars(job::VARIABLE_LIST);
        if let Some(known) = self.environments.get(&vars) {
            return job.attrs.set(job::VARIABLE_LIST, known.clone());
        }
        if self.environments.len() == REMEMBERED {
            self.environments.clear();
        }
        self.environments.insert(vars);
    }
}

impl Core {
    /// A job that has not finished.
    pub(crate) fn job(&self, key: JobKey) -> Result<&Job, Refusal> {
        match self.jobs.get(key) {
            Some(job) if job.is_finished() => Err(Code::JobFinished.into()),
            job => job.ok_or_else(|| Code::UnknownJob.into()),
        }
    }

    pub(crate) fn insert_job(&mut self, mut job: Box<Job>) {
        self.journal.touch(Row::Job(job.key));
        self.jobs.share_environment(&mut job);
        self.index_job(&mut job);
        self.jobs.all.insert(job.key, job);
    }

    pub(crate) fn restore_job(&mut self, mut job: Box<Job>) {
        let key = job.key;
        self.jobs.last_rank = self.jobs.last_rank.max(job.rank);
        self.jobs.share_environment(&mut job);
        job.waits.jobs().for_each(|other| self.jobs.dependents.entry(other).or_default().push(key));
        self.index_job(&mut job);
        let is_running = job.run().is_some();
        self.jobs.all.insert(key, job);
        if is_running {
            self.restore_run(key);
        }
    }

    pub(crate) fn update_job<T>(&mut self, key: JobKey, change: impl FnOnce(&mut Job) -> T) -> Option<T> {
        let mut job = self.take_job(key)?;
        let result = change(&mut job);
        job.attrs.set(job::MTIME, self.seconds());
        self.index_job(&mut job);
        self.jobs.all.insert(key, job);
        Some(result)
    }

    fn take_job(&mut self, key: JobKey) -> Option<Box<Job>> {
        let mut job = self.jobs.all.remove(&key)?;
        self.journal.touch(Row::Job(key));
        self.scheduler.withdraw(&mut job);
        self.count_job(&job, -1);
        Some(job)
    }

    fn index_job(&mut self, job: &mut Job) {
        job.shown = job.state_at(self.seconds());
        if job.shown == Shown::Queued && !job.attrs.contains(job::ETIME) {
            job.attrs.set(job::ETIME, self.seconds());
        }
        self.count_job(job, 1);
        self.offer_to_scheduler(job);
    }

    /// Enters the job into its queue's counts and the timers, or with -1 takes it out.
    fn count_job(&mut self, job: &Job, sign: i64) {
        let enters = sign > 0;
        if job.is_finished() {
            return self.list_in_history(job, enters);
        }
        if let Some(queue) = self.queues.get_mut(&job.queue) {
            queue.counts[job.shown as usize] += sign;
            let _ = if enters { queue.jobs.insert(job.key) } else { queue.jobs.remove(&job.key) };
        }
        if let Some(time) = job.attrs.long(job::EXECUTION_TIME).filter(|_| job.shown == Shown::Waiting) {
            let (at, timer) = (time * 1000, Timer::Eligible(job.key));
            if enters { self.timers.set(at, timer) } else { self.timers.cancel(at, timer) }
        }
        self.tally_job(job, sign);
    }

    pub(crate) fn job_may_be_eligible(&mut self, key: JobKey) {
        self.scheduler.delayed.remove(&key);
        if self.jobs.get(key).is_some_and(Job::is_pending) {
            self.update_job(key, |_| ());
            self.route_later(key);
        }
    }
}

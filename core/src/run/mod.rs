//! One run of a job: begin and prologue hooks, launch, changes of size, epilogue, stage-out, end hooks, records.

mod end;
mod keep;
mod kill;
mod launch;
mod qrun;
mod qsig;
mod records;
mod release;
mod reshape;
mod resize;
mod start;
mod usage;
mod variables;

use std::collections::BTreeMap;

pub(crate) use end::Errands;
use grapnel_hook_api::attribute::job;
use grapnel_hook_api::{Attrs, Edit, Period, Resources, Text};
pub(crate) use kill::Kill;
use serde::{Deserialize, Serialize};

use crate::allocation::HeldChunk;
use crate::job::{Ending, Job, JobKey};
use crate::journal::Row;
use crate::op::Op;
use crate::timers::Timer;
use crate::vnode::{Claim, Holder};
use crate::{Core, Effect, Millis, Order, Report, RunId, Usage};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Run {
    pub attempt: u32,
    pub stage: Stage,
    pub chunks: Vec<HeldChunk>,
    /// Released vnodes of hosts that the job still has. Nobody else gets them until the whole host is released.
    pub parked: Vec<HeldChunk>,
    pub started: i64,
    pub clock: Option<Clock>,
    /// `Resource_List`, `schedselect`, `exec_host` and `exec_vnode` before the first change of size.
    pub first: Option<Attrs>,
    /// The same after a prune, which is the size that the job is launched with.
    pruned: Option<Attrs>,
    /// What had been used when the present size began.
    used_before: Resources,
    usage: Usage,
    /// What hooks have reported for each host.
    reported: BTreeMap<Text, Resources>,
    /// What hooks have changed in each sister's `Variable_List`. The job's own is the primary host's.
    sister_variables: BTreeMap<Text, variables::Changes>,
    /// The job's walltime, in seconds, when each host that a resize added joined it.
    joined: BTreeMap<Text, i64>,
    /// Sisters whose begin or prologue hooks failed, where the job tolerates that.
    pub failed_hosts: Vec<Text>,
    /// The hosts that have taken the job on, until it is launched.
    begun_hosts: Vec<Text>,
    /// Whether its `S` record has been written.
    is_recorded: bool,
    /// Whether an earlier run has written to the job's output.
    follows_a_run: bool,
    was_launched: bool,
    /// By `qsig`.
    was_signalled: bool,
    fate: Option<Fate>,
    /// It ended while suspended, and so holds nothing.
    has_lost_vnodes: bool,
    #[serde(skip)]
    deadline: Option<Millis>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
pub(crate) enum Stage {
    #[default]
    Beginning,
    Launched,
    Running,
    Suspended,
    Ending,
    /// Its vnodes are free and its last record is written. Only jobobit hooks are left.
    Accounted,
}

/// Walltime, which runs from the launch and stands still in a suspension.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Clock {
    since: Millis,
    stopped: Option<Millis>,
}

/// What becomes of a run that does not just end by itself.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fate {
    /// `None` requeues the job.
    ending: Option<Ending>,
    /// PBS's exit status for this cause, in place of the process's.
    status: Option<i64>,
}

impl Fate {
    pub const DELETED: Self = Self { ending: Some(Ending::Deleted), status: None };
    const LOST: Self = Self::failed(-2);
    const NOT_STARTED: Self = Self::requeued(-3);
    const RERUN: Self = Self::requeued(-11);
    const START_REJECTED: Self = Self::requeued(-16);
    const START_ABORTED: Self = Self::failed(-17);
    const HOOK_RERUN: Self = Self::requeued(-18);
    const HOOK_DELETED: Self = Self::failed(-19);
    const OVER_CPUT: Self = Self::failed(-28);
    const OVER_WALLTIME: Self = Self::failed(-29);

    const fn failed(status: i64) -> Self {
        Self { ending: Some(Ending::Failed), status: Some(status) }
    }

    const fn requeued(status: i64) -> Self {
        Self { ending: None, status: Some(status) }
    }
}

impl Run {
    pub fn holds_vnodes(&self) -> bool {
        !matches!(self.stage, Stage::Suspended | Stage::Accounted) && !self.has_lost_vnodes
    }

    fn has_processes(&self) -> bool {
        matches!(self.stage, Stage::Launched | Stage::Running | Stage::Suspended)
    }

    /// The first fate stands, except that an end overrules a requeue.
    fn meet(&mut self, fate: Fate) {
        if self.fate.is_none_or(|present| present.ending.is_none() && fate.ending.is_some()) {
            self.fate = Some(fate);
        }
    }
}

impl Core {
    fn run(&self, key: JobKey) -> Option<&Run> {
        self.jobs.get(key)?.run()
    }

    /// For changes that no count depends on: neither the stage nor the job's resources.
    fn with_run<T>(&mut self, key: JobKey, change: impl FnOnce(&mut Run) -> T) -> Option<T> {
        let run = self.jobs.all.get_mut(&key)?.run_mut()?;
        self.journal.touch(Row::Job(key));
        Some(change(run))
    }

    fn set_stage(&mut self, key: JobKey, stage: Stage) {
        self.update_job(key, |job| job.run_mut().map(|run| run.stage = stage));
    }

    /// The hosts whose hooks are called, the primary first.
    fn live_hosts(&self, key: JobKey) -> Vec<Text> {
        let Some(run) = self.run(key) else { return Vec::new() };
        let mut hosts = self.vnodes.hosts_of(&run.chunks);
        hosts.retain(|host| !run.failed_hosts.contains(host));
        hosts
    }

    fn run_id(&self, key: JobKey) -> RunId {
        RunId { job: self.id_of(key), attempt: self.run(key).map_or(0, |run| run.attempt) }
    }

    fn order(&mut self, key: JobKey, order: Order) {
        if !self.settings.simulate {
            self.effects.push(Effect::Run { run: self.run_id(key), order });
        }
    }

    fn claim(&self, job: &Job, holder: Holder) -> Claim {
        let start = job.run().and_then(|run| run.clock).map_or(self.now, |clock| clock.since);
        let within = self.queues.get(&job.queue).and_then(|queue| queue.resv);
        Claim {
            holder,
            period: Period { start: start.div_euclid(1000), end: job.end_if_started_at(start) },
            sharing: job.place().sharing,
            within,
            active: true,
        }
    }

    pub(crate) fn rebook(&mut self, key: JobKey) {
        let Some(job) = self.jobs.get(key) else { return };
        let claim = self.claim(job, Holder::Job(key));
        match job.run().filter(|run| run.holds_vnodes()) {
            Some(run) => self.vnodes.book(claim, run.chunks.iter().chain(&run.parked)),
            None => self.vnodes.unbook(claim.holder),
        }
    }

    pub(crate) fn walltime_changed(&mut self, key: JobKey) {
        if self.run(key).is_some() {
            self.rebook(key);
            self.set_deadline(key);
            self.scheduler.wake();
        }
    }

    pub(crate) fn shift_walltime(&mut self, key: JobKey, by: Millis) {
        let shift = |clock: Clock| Clock { since: clock.since + by, stopped: clock.stopped.map(|at| at + by) };
        self.with_run(key, |run| run.clock = run.clock.map(shift));
        self.walltime_changed(key);
    }

    fn set_deadline(&mut self, key: JobKey) {
        let Some(job) = self.jobs.all.get_mut(&key) else { return };
        let walltime = job.resources().long("walltime");
        let Some(run) = job.run_mut() else { return };
        let running = run.clock.filter(|clock| clock.stopped.is_none() && run.fate.is_none());
        let deadline = running.zip(walltime).map(|(clock, walltime)| clock.since + walltime * 1000);
        // Never within this step, so that the result of a job that ended while the server was down comes first.
        let deadline = deadline.map(|at| if self.settings.simulate { at } else { at.max(self.now + 1) });
        self.timers.replace(&mut run.deadline, deadline, Timer::Walltime(key));
    }

    pub(crate) fn walltime_reached(&mut self, key: JobKey) {
        let Some((job, run)) =
            self.jobs.get(key).and_then(|job| Some((job, job.run().filter(|run| run.has_processes())?)))
        else {
            return;
        };
        if self.settings.simulate {
            return self.processes_ended(key, 0, Usage::default(), run.deadline.unwrap_or(self.now));
        }
        let message = format!("=>> PBS: job killed: walltime {} exceeded limit {}", job.walltime() + 1, job.walltime());
        let op = self.about_job(Op::internal(Op::HOST), key);
        self.kill(op, key, Kill { message: Some(message), ..Kill::new(Fate::OVER_WALLTIME) });
    }

    pub(crate) fn run_reported(&mut self, id: &RunId, report: Report) {
        let is_current =
            |key: &JobKey| self.run(*key).is_some_and(|run| run.attempt == id.attempt && run.has_processes());
        let Some(key) = self.job_key(&id.job).ok().filter(is_current) else { return };
        let is_start = matches!(report, Report::Started { .. });
        match report {
            Report::Started { session_id } => drop(self.update_job(key, |job| {
                job.attrs.set(job::SESSION_ID, session_id);
                job.run_mut().filter(|run| run.stage == Stage::Launched).map(|run| run.stage = Stage::Running)
            })),
            Report::Measured(usage) => self.usage_measured(key, usage),
            Report::Exited { status, usage, at } => self.processes_ended(key, self.pbs_status(key, status), usage, at),
            Report::Unlaunched if self.run(key).is_some_and(|run| (run.stage, run.fate) == (Stage::Launched, None)) => {
                self.with_run(key, |run| run.clock = None);
                self.set_stage(key, Stage::Beginning);
                self.prepare_launch(key);
            }
            Report::Unlaunched => {
                self.run_reported(id, Report::NotStarted { cause: "the job was stopped before it started".into() });
            }
            Report::NotStarted { cause } => {
                let hosts = self.live_hosts(key);
                self.with_run(key, |run| (run.begun_hosts, run.clock) = (hosts, None));
                self.abandon_start(key, Fate::NOT_STARTED, &cause);
            }
            Report::Lost { cause } => {
                self.with_run(key, |run| run.meet(Fate::LOST));
                self.comment(key, format!("Job lost: {cause}"));
                self.processes_ended(key, Fate::LOST.status.unwrap_or(0), Usage::default(), self.now);
            }
        }
        if is_start {
            self.set_deadline(key);
        }
    }

    fn comment(&mut self, key: JobKey, text: String) {
        self.update_job(key, |job| job.attrs.set(job::COMMENT, text.as_str()));
        self.log("Job", self.id_of(key), text);
    }

    /// An edit by a hook on one of the job's hosts.
    pub(crate) fn edit_running_job(&mut self, key: JobKey, host: &Text, edit: &Edit) {
        match edit {
            _ if self.run(key).is_none_or(|run| run.stage == Stage::Accounted) => {}
            Edit::Set { attr: job::RESOURCES_USED, key: Some(name), value, .. } => {
                self.with_run(key, |run| {
                    run.reported
                        .entry(host.clone())
                        .or_default()
                        .assign(name, value.clone().map(|value| value.canonical()))
                });
            }
            Edit::Set { attr: job::VARIABLE_LIST, .. } | Edit::SetVariable { attr: job::VARIABLE_LIST, .. } => {
                self.edit_variables_on(key, host, edit)
            }
            Edit::Set { attr: job::RESOURCE_LIST, .. } => {
                self.update_job(key, |job| job.take_edit(edit));
                self.walltime_changed(key);
            }
            _ => drop(self.update_job(key, |job| job.take_edit(edit))),
        }
    }

    /// Takes up a run where the last server left it. Hooks that were under way are called again.
    pub(crate) fn restore_run(&mut self, key: JobKey) {
        self.rebook(key);
        // A real job gets its deadline once it is known to be still running.
        if self.settings.simulate {
            self.set_deadline(key);
        }
        let Some(run) = self.run(key) else { return };
        let (is_doomed, was_reshaped) = (run.fate.is_some(), run.first.is_some());
        match (run.stage, run.clock) {
            (Stage::Accounted, _) => self.defer(move |core| core.leave_run(key)),
            (_, None) => self.defer(move |core| {
                core.abandon_start(key, Fate::NOT_STARTED, "the server stopped while the job was starting")
            }),
            (Stage::Ending, _) => self.defer(move |core| core.wind_down(key)),
            _ => {
                self.order(key, Order::Adopt);
                if was_reshaped {
                    self.write_node_file(key);
                }
                if is_doomed {
                    self.terminate(key, false, None);
                }
            }
        }
    }
}

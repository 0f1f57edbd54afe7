//! Ending a run early: by `qdel`, `qrerun`, its walltime or a hook. Preterm hooks are called exactly then.

use grapnel_hook_api::attribute::{job, queue};
use grapnel_hook_api::{Access, Attrs, Code, Event};

use super::{Fate, Stage};
use crate::job::JobKey;
use crate::op::Op;
use crate::{Core, Order, Usage};

const KILLED_BY_SIGKILL: i64 = 265;
pub(super) const KILLED_BY_SIGTERM: i64 = 271;

pub(crate) struct Kill {
    pub fate: Fate,
    /// Gives the processes no time, and does not wait for them.
    pub force: bool,
    /// Whether a preterm hook can save the job.
    pub is_refusable: bool,
    /// For the job's standard error.
    pub message: Option<String>,
}

impl Kill {
    pub fn new(fate: Fate) -> Self {
        Self { fate, force: false, is_refusable: false, message: None }
    }
}

impl Core {
    pub(crate) fn kill(&mut self, mut op: Op, key: JobKey, kill: Kill) {
        let Some(run) = self.run(key) else { return self.done(op) };
        let (attempt, is_first) = (run.attempt, run.has_processes() && run.fate.is_none());
        let hosts = if is_first { self.live_hosts(key) } else { Vec::new() };
        self.on_hosts(Event::ExecJobPreterm, key, hosts, Attrs::default(), move |core, verdicts| {
            for verdict in verdicts {
                op.notes.extend(verdict.warnings);
                attempt!(core, op, verdict.refusal.filter(|_| kill.is_refusable && !kill.force).map_or(Ok(()), Err));
            }
            let Some(run) = core.run(key).filter(|run| run.attempt == attempt) else {
                // The run ended while the hooks ran. If the job was requeued, a deletion still applies to it.
                if kill.fate == Fate::DELETED {
                    core.delete_job(key, op.name(), kill.force);
                }
                return core.done(op);
            };
            let (was_doomed, is_too_late) = (
                run.fate.is_some(),
                run.stage == Stage::Accounted && run.fate.is_none_or(|fate| fate.ending.is_some()),
            );
            if kill.fate == Fate::DELETED && run.fate != Some(Fate::DELETED) && !is_too_late {
                core.account_deletion(key, op.name());
            }
            if !is_too_late {
                core.with_run(key, |run| run.meet(kill.fate));
                core.set_deadline(key);
            }
            if !was_doomed || kill.force {
                core.terminate(key, kill.force, kill.message);
            }
            core.done(op);
        });
    }

    pub(super) fn terminate(&mut self, key: JobKey, force: bool, message: Option<String>) {
        const USUAL_KILL_DELAY: i64 = 10;

        let Some((job, run)) =
            self.jobs.get(key).and_then(|job| Some((job, job.run().filter(|run| run.has_processes())?)))
        else {
            return;
        };
        let delay = self
            .queues
            .get(&job.queue)
            .and_then(|queue| queue.attrs.long(queue::KILL_DELAY))
            .unwrap_or(USUAL_KILL_DELAY);
        let (is_suspended, attempt) = (run.stage == Stage::Suspended, run.attempt);
        self.order(key, Order::Terminate { delay_seconds: if force { 0 } else { delay.unsigned_abs() }, message });
        if is_suspended {
            self.order(key, Order::Signal(super::qsig::SIGCONT));
        }
        if force || self.settings.simulate {
            self.defer(move |core| {
                if core.run(key).is_some_and(|run| run.attempt == attempt && run.has_processes()) {
                    let status = if force { KILLED_BY_SIGKILL } else { KILLED_BY_SIGTERM };
                    core.processes_ended(key, status, Usage::default(), core.now);
                }
            });
        }
    }

    pub(crate) fn qrerun(&mut self, op: Op, key: JobKey, force: bool) {
        attempt!(self, op, op.require(Access::Operator));
        let job = attempt!(self, op, self.job(key));
        if job.attrs.is_false(job::RERUNABLE) && !force {
            return self.conclude(op, Err(Code::NotRerunnable.into()));
        }
        let mut keys = self.live_subjobs(key);
        keys.push(key);
        keys.retain(|key| self.run(*key).is_some_and(|run| run.stage < Stage::Ending));
        if keys.is_empty() {
            return self.conclude(op, Err(Code::BadState.because("it is not running")));
        }
        for key in keys {
            self.log("Job", self.id_of(key), format!("Job Rerun at request of {}", self.at_server(op.name())));
            self.kill(self.about_job(Op::internal(op.name()), key), key, Kill { force, ..Kill::new(Fate::RERUN) });
        }
        self.done(op);
    }

    /// `job.delete()` or `job.rerun()` while the job runs.
    pub(crate) fn end_by_hook(&mut self, key: JobKey, delete: bool, reason: &str) {
        let Some(job) = self
            .jobs
            .get(key)
            .filter(|job| job.run().is_some_and(|run| run.fate.is_none() && run.stage < Stage::Accounted))
        else {
            return;
        };
        let ends = delete || job.attrs.is_false(job::RERUNABLE);
        self.comment(key, format!("Job {} by a hook {reason}", if ends { "deleted" } else { "requeued" }));
        let op = self.about_job(Op::internal(Op::HOST), key);
        self.kill(op, key, Kill::new(if ends { Fate::HOOK_DELETED } else { Fate::HOOK_RERUN }));
    }
}

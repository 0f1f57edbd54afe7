//! A job's last state, and its removal once `job_history_duration` has passed.

use grapnel_hook_api::attribute::{job, server};
use grapnel_wire::{Reply, Response};

use super::{Ending, Job, JobKey, State};
use crate::journal::Row;
use crate::timers::Timer;
use crate::{Change, Core, Effect};

impl Core {
    pub(crate) fn finish_job(&mut self, key: JobKey, ending: Ending) {
        let now = self.seconds();
        let finish = |job: &mut Job| {
            job.state = State::Finished(ending);
            job.attrs.set(job::HISTORY_TIMESTAMP, now);
            (job.queue.clone(), job.attrs.long(job::EXIT_STATUS), std::mem::take(&mut job.has_script))
        };
        let Some((queue, status, had_script)) = self.update_job(key, finish) else { return };
        if had_script && key.position().is_none() {
            self.journal.record(Change::DeleteScript { key: key.number() });
        }
        self.unblock(key, status);
        self.scheduler.delayed.remove(&key);
        self.tell_dependents(key);
        self.job_left_queue(&queue);
        if key.position().is_some() {
            self.subjob_finished(key, status);
        }
        if self.history_seconds() == 0 {
            self.purge_job(key);
        }
    }

    pub(super) fn unblock(&mut self, key: JobKey, status: Option<i64>) {
        if let Some(client) = self.jobs.blocked.remove(&key) {
            let response = Response { result: Ok(Reply::Ended(status)), notes: Vec::new(), more: false };
            self.effects.push(Effect::Reply { client, response });
        }
    }

    pub(crate) fn job_left_queue(&mut self, queue: &str) {
        if let Some(number) = self.queues.get(queue).and_then(|queue| queue.resv) {
            self.defer(move |core| core.advance_resv(number));
        }
    }

    fn history_seconds(&self) -> i64 {
        const TWO_WEEKS: i64 = 14 * 86_400;
        let duration = self.server.long(server::JOB_HISTORY_DURATION).unwrap_or(TWO_WEEKS);
        if self.server.is_true(server::JOB_HISTORY_ENABLE) { duration } else { 0 }
    }

    /// Subjobs leave with their array.
    pub(super) fn list_in_history(&mut self, job: &Job, enters: bool) {
        let entry = (job.attrs.long(job::HISTORY_TIMESTAMP).unwrap_or(0), job.key);
        if !enters {
            self.jobs.history.remove(&entry);
        } else if job.key.position().is_none() {
            self.jobs.history.insert(entry);
        }
        self.plan_purge();
    }

    pub(crate) fn plan_purge(&mut self) {
        let due = self.jobs.history.first().map(|(finished, _)| (finished + self.history_seconds()) * 1000);
        self.timers.replace(&mut self.jobs.history_timer, due, Timer::History);
    }

    pub(crate) fn purge_history(&mut self) {
        let horizon = self.seconds() - self.history_seconds();
        if let Some((_, key)) = self.jobs.history.first().copied().filter(|(finished, _)| *finished <= horizon) {
            self.purge_job(key);
        }
        self.plan_purge();
    }

    pub(crate) fn purge_job(&mut self, key: JobKey) {
        for key in self.jobs.all.range(key.subjobs()).map(|(key, _)| *key).chain([key]).collect::<Vec<_>>() {
            if let Some(job) = self.take_job(key).filter(|_| self.bus.oldest_call().is_some()) {
                self.jobs.removed.insert(key, job);
                self.jobs.removals.push_back((self.next_ticket, key));
            }
        }
        self.journal.touch(Row::NextNumber);
    }
}

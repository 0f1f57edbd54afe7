//! `qdel`, and the deletions that the server makes by itself.

use grapnel_hook_api::Code;
use grapnel_hook_api::attribute::job;

use super::{Ending, Job, JobKey};
use crate::Core;
use crate::accounting::Record;
use crate::op::Op;
use crate::run::{Fate, Kill};

impl Core {
    pub(crate) fn qdel(&mut self, op: Op, id: &str, force: bool, history: bool) {
        let keys = attempt!(self, op, self.job_keys(id));
        let owner = keys.first().and_then(|key| self.jobs.get(key.parent())).map(|job| job.owner.clone());
        attempt!(self, op, op.require_owner(&owner.unwrap_or_default()));
        let [key] = keys[..] else {
            keys.into_iter().for_each(|key| self.delete_job(key, op.name(), force));
            return self.done(op);
        };
        let purges = history && key.position().is_none();
        match self.job_or_subjob(key).map(|job| (job.is_finished(), job.run().is_some())) {
            Some((true, _)) | None if !purges => return self.conclude(op, Err(Code::JobFinished.into())),
            Some((_, true)) => {
                return self.kill(
                    self.about_job(op, key),
                    key,
                    Kill { force, is_refusable: true, ..Kill::new(Fate::DELETED) },
                );
            }
            _ => self.delete_job(key, op.name(), force),
        }
        if purges && self.jobs.get(key).is_some_and(Job::is_finished) {
            self.purge_job(key);
        }
        self.done(op);
    }

    /// Whatever state it is in, and whatever preterm hooks say.
    pub(crate) fn delete_job(&mut self, key: JobKey, requestor: &str, force: bool) {
        let Some(job) = self.job_or_subjob(key).filter(|job| !job.is_finished()) else { return };
        let (is_running, is_array) = (job.run().is_some(), job.array.is_some());
        if is_running {
            let op = self.about_job(Op::internal(requestor), key);
            return self.kill(op, key, Kill { force, ..Kill::new(Fate::DELETED) });
        }
        self.account_deletion(key, requestor);
        match () {
            () if is_array => self.delete_array(key, requestor, force),
            () if self.jobs.get(key).is_none() => self.drop_subjob(key),
            () => self.finish_job(key, Ending::Deleted),
        }
    }

    pub(crate) fn account_deletion(&mut self, key: JobKey, requestor: &str) {
        let (id, requestor) = (self.id_of(key), self.at_server(requestor));
        self.account(Record::new('D', &id).field("requestor", &requestor));
        self.log("Job", id, format!("Job to be deleted at request of {requestor}"));
    }

    /// Ends a job that has not started and never can.
    pub(crate) fn abort_job(&mut self, key: JobKey, cause: &str) {
        if self.jobs.get(key).is_some_and(Job::is_pending) {
            self.account_abortion(key, cause);
            match self.update_job(key, |job| (job.attrs.set(job::COMMENT, cause), job.array.is_some())) {
                Some(((), true)) => self.delete_array(key, Op::SERVER, false),
                _ => self.finish_job(key, Ending::Deleted),
            }
        }
    }

    pub(crate) fn account_abortion(&mut self, key: JobKey, cause: &str) {
        let id = self.id_of(key);
        self.account(Record::new('A', &id).words(cause));
        self.log("Job", id, cause.into());
    }
}

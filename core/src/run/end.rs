//! After a run's processes have gone: epilogue, stage-out, end hooks, the last record, jobobit, and what comes next.

use foldhash::HashMap;
use grapnel_hook_api::attribute::job;
use grapnel_hook_api::{Attrs, Event, Role, Text};

use super::kill::KILLED_BY_SIGTERM;
use super::{Fate, Stage};
use crate::job::{Ending, JobKey, State};
use crate::op::Op;
use crate::vnode::Holder;
use crate::{Core, Deferred, Millis, Order, Usage};

/// Hooks that are still running for a job on hosts that it has released, and the end that waits for them.
#[derive(Default)]
pub(crate) struct Errands(HashMap<JobKey, (u32, Option<Deferred>)>);

impl Core {
    pub(super) fn begin_errand(&mut self, key: JobKey) {
        self.errands.0.entry(key).or_default().0 += 1;
    }

    pub(super) fn end_errand(&mut self, key: JobKey) {
        match self.errands.0.remove(&key) {
            Some((count @ 2.., then)) => drop(self.errands.0.insert(key, (count - 1, then))),
            Some((_, Some(then))) => then(self),
            _ => {}
        }
    }

    /// PBS reports the status of the login shell above a script. A deletion kills that shell whatever the script traps,
    /// and it outlives a script that dies by itself. Here the script takes the shell's place, which saves a process.
    pub(super) fn pbs_status(&self, key: JobKey, status: i64) -> i64 {
        let Some(run) = self.jobs.get(key).filter(|job| job.has_script).and_then(|job| job.run()) else {
            return status;
        };
        match (run.fate, status) {
            (Some(Fate::DELETED), 0..256) => KILLED_BY_SIGTERM,
            (None, 257..) if !run.was_signalled => status - 128,
            _ => status,
        }
    }

    pub(super) fn processes_ended(&mut self, key: JobKey, status: i64, usage: Usage, at: Millis) {
        let was_suspended = self.run(key).is_some_and(|run| run.stage == Stage::Suspended);
        self.update_job(key, |job| {
            let Some(run) = job.run_mut() else { return };
            run.stage = Stage::Ending;
            run.note_usage(usage);
            run.clock.iter_mut().for_each(|clock| clock.stopped = clock.stopped.or(Some(at.max(clock.since))));
            // Others may have its vnodes by now.
            run.has_lost_vnodes = was_suspended;
            let status = run.fate.and_then(|fate| fate.status).unwrap_or(status);
            job.attrs.set(job::EXIT_STATUS, status);
        });
        self.set_deadline(key);
        self.wind_down(key);
    }

    pub(super) fn wind_down(&mut self, key: JobKey) {
        self.on_hosts(Event::ExecJobEpilogue, key, self.live_hosts(key), Attrs::default(), move |core, verdicts| {
            let may_rerun = core.jobs.get(key).is_some_and(|job| !job.attrs.is_false(job::RERUNABLE));
            for (position, verdict) in verdicts.iter().enumerate().filter(|(_, verdict)| verdict.objects()) {
                // Work that is done fails only if the primary host's hook means it to.
                if !verdict.rerun && !verdict.delete && (position > 0 || verdict.has_failed) {
                    core.comment(key, format!("Job's epilogue failed {}", verdict.reason()));
                    continue;
                }
                let reruns = verdict.rerun && !verdict.delete && may_rerun;
                core.with_run(key, |run| run.meet(if reruns { Fate::HOOK_RERUN } else { Fate::HOOK_DELETED }));
                core.comment(
                    key,
                    format!("Job {} by its epilogue {}", if reruns { "requeued" } else { "failed" }, verdict.reason()),
                );
            }
            core.stage_out(key, move |core| {
                core.on_hosts(Event::ExecJobEnd, key, core.live_hosts(key), Attrs::default(), move |core, _| {
                    core.close_run(key)
                });
            });
        });
    }

    fn stage_out(&mut self, key: JobKey, then: impl FnOnce(&mut Self) + 'static) {
        let is_requeued = self.run(key).and_then(|run| run.fate).is_some_and(|fate| fate.ending.is_none());
        let Some(job) = self.jobs.get(key).filter(|job| job.attrs.contains(job::STAGEOUT) && !is_requeued) else {
            return then(self);
        };
        let copy = move |core: &mut Self| {
            core.stage(key, job::STAGEOUT, move |core, staged| {
                core.update_job(key, |job| job.attrs.set(job::STAGEOUT_STATUS, i64::from(staged.is_ok())));
                if let Err(cause) = staged {
                    core.comment(key, format!("Stage-out failed: {cause}"));
                }
                then(core);
            });
        };
        if job.attrs.is_true(job::RELEASE_ON_STAGEOUT) { self.release_for_stageout(key, copy) } else { copy(self) }
    }

    pub(super) fn close_run(&mut self, key: JobKey) {
        if let Some((_, waiting)) = self.errands.0.get_mut(&key) {
            *waiting = Some(Box::new(move |core| core.close_run(key)));
            return;
        }
        let Some((job, run)) = self.jobs.get(key).and_then(|job| Some((job, job.run()?))) else { return };
        let (used, now) = (run.clock.map(|_| self.used_by(job, run)), self.seconds());
        let (fate, is_recorded, was_reshaped) = (run.fate, run.is_recorded, run.first.is_some());
        let status = fate.and_then(|fate| fate.status).or(job.attrs.long(job::EXIT_STATUS));
        let is_requeued = fate.is_some_and(|fate| fate.ending.is_none());
        let clean =
            Order::Clean { user: job.owner.clone(), group: job.group.clone(), remove: self.leftovers(key, status) };
        self.order(key, clean);
        self.update_job(key, |job| {
            job.attrs.assign(job::EXIT_STATUS, status.map(Into::into));
            job.attrs.assign(job::RESOURCES_USED, used.map(Into::into));
            job.attrs.set(job::OBITTIME, now);
            job.run_mut().map(|run| run.stage = Stage::Accounted)
        });
        self.vnodes.unbook(Holder::Job(key));
        self.scheduler.wake();
        match (is_recorded, is_requeued) {
            (true, true) => self.account_run('R', key),
            (true, false) => {
                ['e', 'E'].into_iter().skip(usize::from(!was_reshaped)).for_each(|kind| self.account_run(kind, key))
            }
            (false, false) if fate != Some(Fate::DELETED) => {
                self.account_abortion(key, "Job deleted by a hook before it started")
            }
            (false, _) => {}
        }
        let Some(job) = self.jobs.get(key).filter(|_| is_recorded && self.bus.listens(Event::JobObit)) else {
            return self.leave_run(key);
        };
        let op = self.about_job(Op::internal(Op::SERVER), key);
        let invocation = self.invocation(Event::JobObit, &op).with(Role::Job, self.job_object(job));
        self.notify(op, invocation, move |core| core.leave_run(key));
    }

    /// The output that `-R` asks to have removed, and a private folder whose files have been staged out.
    fn leftovers(&self, key: JobKey, status: Option<i64>) -> Vec<Text> {
        let Some(job) = self.jobs.get(key) else { return Vec::new() };
        let letters = job.attrs.text(job::REMOVE_FILES).filter(|_| status == Some(0)).unwrap_or_default();
        let [stdout, stderr] = self.output_paths(job);
        let is_shared = stdout == stderr;
        let removes = |letter| {
            letters.contains(letter)
                && (!is_shared || job.attrs.text(job::JOIN_PATH).is_none_or(|join| join.starts_with(letter)))
        };
        let outputs = [(stdout, 'o'), (stderr, 'e')]
            .into_iter()
            .filter(|(path, letter)| removes(*letter) && !path.starts_with("/dev/"));
        let (directory, is_private) = self.job_directory(job);
        let directory = (is_private && job.attrs.long(job::STAGEOUT_STATUS) != Some(0)).then_some(directory);
        outputs.map(|(path, _)| path).chain(directory).collect()
    }

    pub(super) fn leave_run(&mut self, key: JobKey) {
        const MOST_STARTS: i64 = 20;
        let Some((job, run)) = self.jobs.get(key).and_then(|job| Some((job, job.run()?))) else { return };
        if let Some(ending) = run.fate.map_or(Some(Ending::Completed), |fate| fate.ending) {
            let (id, status) = (self.job_id(job), job.attrs.long(job::EXIT_STATUS));
            status.into_iter().for_each(|status| self.log("Job", id.clone(), format!("Exit_status={status}")));
            return self.finish_job(key, ending);
        }
        let (first, was_rejected) = (self.earlier_size(job, run.first.as_ref()), run.fate != Some(Fate::RERUN));
        let gives_up = was_rejected && job.attrs.long(job::RUN_COUNT) > Some(MOST_STARTS);
        let requeue = |job: &mut crate::job::Job| {
            [job::RESOURCE_LIST, job::SCHEDSELECT]
                .into_iter()
                .for_each(|attr| job.attrs.assign(attr, first.get(attr).cloned()));
            let of_the_run = [
                job::EXEC_HOST,
                job::EXEC_VNODE,
                job::SESSION_ID,
                job::STIME,
                job::EXIT_STATUS,
                job::RESOURCES_USED,
                job::OBITTIME,
            ];
            job.attrs.retain(|attr| !of_the_run.contains(&attr));
            job.state = State::Pending;
            if gives_up {
                job.set_holds("s", true);
                job.attrs.set(job::COMMENT, "job held, too many failed attempts to run");
            }
            job.queue.clone()
        };
        let queue = self.update_job(key, requeue).unwrap_or_default();
        if was_rejected && !gives_up {
            self.delay_next_start(key);
        }
        self.job_left_queue(&queue);
    }
}

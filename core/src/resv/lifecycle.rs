//! A reservation's start and end, on time or by `pbs_rdel`.

use grapnel_hook_api::Event;
use grapnel_hook_api::attribute::resv;

use super::{Resv, Stage};
use crate::Core;
use crate::job::JobKey;
use crate::journal::Row;
use crate::op::Op;
use crate::timers::Timer;

impl Resv {
    /// When a running occurrence ends: on time, or after `delete_idle_time` with no job.
    fn ends_at(&self) -> i64 {
        let idle_end =
            self.idle_since.zip(self.attrs.long(resv::DELETE_IDLE_TIME)).map(|(since, allowed)| since + allowed);
        idle_end.map_or(self.period().end, |idle_end| idle_end.min(self.period().end))
    }

    fn is_last(&self) -> bool {
        self.deletion.is_some() || self.occurrences.len() == 1
    }
}

impl Core {
    pub(crate) fn rdel(&mut self, op: Op, id: &str) {
        let mut resv =
            attempt!(self, op, self.resv(id).and_then(|resv| op.require_owner(&resv.owner).map(|()| resv.clone())));
        let number = resv.number;
        resv.deletion.get_or_insert((if *op.name() == resv.owner { 'k' } else { 'K' }, op.name().clone()));
        self.log(
            "Resv",
            self.resv_id(&resv),
            format!("Reservation to be deleted at request of {}", self.at_server(op.name())),
        );
        self.store_resv(resv);
        self.advance_resv(number);
        self.done(op);
    }

    /// Does whatever is due, and sets the timer for what comes next.
    pub(crate) fn advance_resv(&mut self, number: u64) {
        while self.step_resv(number).is_some() {}
        let Some(resv) = self.resvs.get_mut(&number) else { return };
        let due = match resv.stage {
            Stage::Confirmed => Some(resv.period().start),
            Stage::Running => Some(resv.ends_at()),
            Stage::Ending => None,
        };
        let due = due.map(|due| resv.retry_at.map_or(due, |retry| retry.min(due)) * 1000);
        self.timers.replace(&mut resv.timer, due, Timer::Resv(number));
    }

    /// `None` once nothing is due.
    fn step_resv(&mut self, number: u64) -> Option<()> {
        let now = self.seconds();
        let resv = self.resvs.get_mut(&number)?;
        let jobs = &self.queues.get(&resv.queue_name())?.jobs;
        let idle_since = (resv.stage == Stage::Running && jobs.is_empty()).then(|| resv.idle_since.unwrap_or(now));
        if std::mem::replace(&mut resv.idle_since, idle_since) != idle_since {
            self.journal.touch(Row::Resv(number));
        }
        let resv = self.resvs.get(&number)?;
        let must_go = |key: &JobKey| resv.is_last() || self.jobs.get(*key).is_some_and(|job| job.run().is_some());
        match resv.stage {
            Stage::Confirmed | Stage::Running
                if resv.deletion.is_some() || (resv.has_begun() && now >= resv.ends_at()) =>
            {
                let (doomed, has_begun): (Vec<_>, _) =
                    (jobs.iter().copied().filter(must_go).collect(), resv.has_begun());
                let requestor = resv.deletion.as_ref().map_or(Op::SERVER.into(), |(_, requestor)| requestor.clone());
                self.announce_resv(Event::ResvEnd, number);
                doomed.into_iter().for_each(|key| self.delete_job(key, &requestor, false));
                if has_begun { self.set_resv_stage(number, Stage::Ending) } else { self.close_occurrence(number) }
            }
            Stage::Confirmed if now >= resv.period().start => {
                self.repair_resv(number);
                self.set_resv_stage(number, Stage::Running);
                self.announce_beginning(number);
            }
            Stage::Confirmed | Stage::Running if resv.retry_at.is_some_and(|retry| now >= retry) => {
                self.repair_resv(number)
            }
            Stage::Ending => {
                // A job may have been requeued, or the reservation deleted, since the end began.
                let waiting = |key: &JobKey| {
                    resv.is_last()
                        && self.jobs.get(*key).is_some_and(|job| job.is_pending() && self.live_subjobs(*key).is_empty())
                };
                let (waiting, is_empty): (Vec<_>, _) =
                    (jobs.iter().copied().filter(waiting).collect(), !jobs.iter().any(must_go));
                if waiting.is_empty() && !is_empty {
                    return None;
                }
                waiting.into_iter().for_each(|key| self.delete_job(key, Op::SERVER, false));
                if is_empty {
                    self.close_occurrence(number);
                }
            }
            Stage::Confirmed | Stage::Running => return None,
        }
        Some(())
    }

    fn set_resv_stage(&mut self, number: u64, stage: Stage) {
        if let Some(resv) = self.resvs.remove(&number) {
            self.store_resv(Resv { stage, ..resv });
        }
    }

    fn close_occurrence(&mut self, number: u64) {
        let Some(mut resv) = self.resvs.remove(&number) else { return };
        let ended = if resv.is_last() { resv.occurrences.len() } else { 1 };
        resv.occurrences.iter().take(ended).for_each(|occurrence| self.vnodes.unbook(resv.holder(occurrence)));
        if !resv.is_last() {
            resv.occurrences.pop_front();
            resv.usual.clone().iter().for_each(|(attr, value)| resv.attrs.set(attr, value.clone()));
            return self.store_resv(Resv { stage: Stage::Confirmed, idle_since: None, ..resv });
        }
        let (kind, requestor) = resv.deletion.clone().unwrap_or(('K', Op::SERVER.into()));
        self.account(self.resv_record(kind, &resv, &requestor));
        self.timers.replace(&mut resv.timer, None, Timer::Resv(number));
        self.remove_queue(&resv.queue_name());
        self.journal.touch(Row::Resv(number));
        self.journal.touch(Row::NextNumber);
        self.scheduler.wake();
    }
}

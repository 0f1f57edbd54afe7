//! What is due when. A timer may be stale: whatever it rings looks at the state first.

use std::collections::BTreeSet;

use crate::job::JobKey;
use crate::{Core, Millis};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Timer {
    /// Ends come before starts, so that hosts pass from one to the next within a step.
    Walltime(JobKey),
    Resv(u64),
    /// A job's `Execution_Time`, or the end of its delay after a rejected start.
    Eligible(JobKey),
    History,
    Routing,
    Periodic {
        hook: u64,
        on_hosts: bool,
    },
}

#[derive(Default)]
pub(crate) struct Timers(BTreeSet<(Millis, Timer)>);

impl Timers {
    pub fn set(&mut self, at: Millis, timer: Timer) {
        self.0.insert((at, timer));
    }

    pub fn cancel(&mut self, at: Millis, timer: Timer) {
        self.0.remove(&(at, timer));
    }

    /// Keeps at most one of this timer, whose time is in `slot`.
    pub fn replace(&mut self, slot: &mut Option<Millis>, at: Option<Millis>, timer: Timer) {
        if let Some(old) = std::mem::replace(slot, at) {
            self.cancel(old, timer);
        }
        if let Some(at) = at {
            self.set(at, timer);
        }
    }

    pub fn next(&self) -> Option<Millis> {
        self.0.first().map(|(at, _)| *at)
    }
}

impl Core {
    /// Spans of time keep their length. Dates, such as a reservation's, stay what they were.
    pub(crate) fn clock_jumped(&mut self, by: Millis) {
        let running: Vec<_> = self.jobs.all.values().filter(|job| job.run().is_some()).map(|job| job.key).collect();
        running.into_iter().for_each(|key| self.shift_walltime(key, by));
        self.scheduler.delayed.clone().into_iter().for_each(|key| self.job_may_be_eligible(key));
        self.plan_periodic();
        self.retry_routing();
    }

    pub(crate) fn ring_timers(&mut self) {
        const PER_STEP: usize = 1024;
        for _ in 0..PER_STEP {
            if self.timers.next().is_none_or(|at| at > self.now) {
                return;
            }
            match self.timers.0.pop_first().map(|(_, timer)| timer) {
                Some(Timer::Walltime(key)) => self.walltime_reached(key),
                Some(Timer::Resv(number)) => self.advance_resv(number),
                Some(Timer::Eligible(key)) => self.job_may_be_eligible(key),
                Some(Timer::History) => self.purge_history(),
                Some(Timer::Routing) => self.retry_routing(),
                Some(Timer::Periodic { hook, on_hosts }) => self.run_periodic(hook, on_hosts),
                None => {}
            }
        }
    }
}

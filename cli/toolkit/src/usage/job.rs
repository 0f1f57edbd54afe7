//! A job's phases, from its records.
//!
//! Phases are measured between the times of the records: OpenPBS's `resources_used.walltime` is as old as its last poll.

use super::phase::{Holding, Phase, Timeline};

#[derive(Clone, Copy)]
pub enum Event {
    /// `S`, or `s` once spare hosts have been pruned.
    Start(Run),
    /// `c`.
    Continue(Run),
    /// `u` or `e`, with the walltime that it gives for the phase.
    EndPhase(Run, Option<u32>),
    /// `R` or `E`.
    EndRun(Run),
    /// `z`.
    Suspend,
    /// `r`.
    Resume,
}

/// What a record says of the run that it belongs to.
#[derive(Clone, Copy)]
pub struct Run {
    pub start: i64,
    pub held: Holding,
}

/// `events` are in order of time. Those of one second may come round again, if a file was given twice.
pub fn timeline(events: &[(i64, Event)]) -> Timeline {
    let mut walk = Walk { counted_until: i64::MIN, ..Walk::default() };
    // If the logs begin in the middle of a run, only its end shows what it held at first.
    if let Some((_, Event::EndRun(run))) = events.iter().find(|(_, event)| matches!(event, Event::EndRun(_))) {
        walk.peak = run.held;
    }
    for &(time, event) in events {
        match event {
            Event::Start(run) => {
                walk.open(time, run);
                walk.peak = run.held;
            }
            Event::Continue(run) => walk.open(time, run),
            Event::EndPhase(run, walltime) => walk.end_phase(time, run, walltime),
            Event::EndRun(run) => walk.end_run(time, run),
            Event::Suspend => walk.suspended = walk.close(time).or(walk.suspended),
            Event::Resume => walk.suspended.take().into_iter().for_each(|run| walk.open(time, run)),
        }
    }
    walk.timeline.unfinished |= walk.open.is_some();
    walk.timeline
}

#[derive(Default)]
struct Walk {
    timeline: Timeline,
    /// The run, and since when it has held what it holds.
    open: Option<(Run, i64)>,
    suspended: Option<Run>,
    peak: Holding,
    counted_until: i64,
}

impl Walk {
    fn open(&mut self, time: i64, run: Run) {
        self.abandon_unless(time, |open| open.start == run.start);
        self.close(time);
        self.peak = self.peak.max(run.held);
        self.open = Some((run, time));
    }

    fn end_phase(&mut self, time: i64, run: Run, walltime: Option<u32>) {
        let was_suspended = self.suspended.take().is_some();
        self.abandon_unless(time, |open| open.start == run.start && open.held == run.held);
        if self.close(time).is_none() && !was_suspended {
            let since = walltime.map_or(run.start, |walltime| run.start.max(time - i64::from(walltime)));
            self.timeline.estimated |= self.charge(since, time, run.held);
        }
    }

    fn end_run(&mut self, time: i64, run: Run) {
        self.abandon_unless(time, |open| open.start == run.start);
        if self.close(time).is_none() && run.start >= self.counted_until {
            self.peak = run.held;
            self.charge(run.start, time, run.held);
        }
        (self.peak, self.suspended) = (Holding::default(), None);
    }

    /// Drops the open phase if the record at hand cannot be its end: that was in a file which is missing.
    fn abandon_unless(&mut self, time: i64, follows: impl Fn(Run) -> bool) {
        if let Some((_, since)) = self.open.take_if(|(run, _)| !follows(*run)) {
            self.timeline.unfinished |= since < time;
            self.counted_until = self.counted_until.max(since);
        }
    }

    fn close(&mut self, time: i64) -> Option<Run> {
        let (run, since) = self.open.take()?;
        self.charge(since, time, run.held);
        Some(run)
    }

    /// Whether any of the time had not been counted yet.
    fn charge(&mut self, since: i64, until: i64, held: Holding) -> bool {
        self.peak = self.peak.max(held);
        let phase = Phase::new(since.max(self.counted_until), until, held, self.peak);
        self.counted_until = self.counted_until.max(until);
        self.timeline.phases.extend(phase);
        phase.is_some()
    }
}

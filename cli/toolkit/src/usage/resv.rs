//! A reservation's phases, from its records. It is charged for what it held while it ran, whether used or not.

use grapnel_hook_api::Period;

use super::phase::{Holding, Phase, Timeline};

#[derive(Clone, Copy)]
pub enum Event {
    /// `B`: the start of the reservation, or of one occurrence.
    Begin(Period, Holding),
    /// `Y`: its times and vnodes from now on.
    Confirm(Period, Holding),
    /// `K`, `k` or `A`.
    End,
}

/// `events` are in order of time. No record marks the end of an occurrence, so one that is still running when the
/// logs end, at `horizon`, is charged until then.
pub fn timeline(events: &[(i64, Event)], horizon: i64) -> Timeline {
    let mut timeline = Timeline::default();
    let mut open = None::<(Period, Holding)>;
    let mut peak = Holding::default();
    for &(time, event) in events {
        close(&mut timeline.phases, open, time, peak);
        let was_running = open.is_some_and(|(period, _)| time < period.end);
        open = match event {
            Event::Begin(period, held) => Some((period, held)),
            Event::Confirm(period, held) => (period.start <= time).then_some((Period { start: time, ..period }, held)),
            Event::End => None,
        };
        let held = open.map(|(_, held)| held).unwrap_or_default();
        peak = if was_running { peak.max(held) } else { held };
    }
    close(&mut timeline.phases, open, horizon, peak);
    timeline.unfinished = open.is_some_and(|(period, _)| horizon < period.end);
    timeline
}

fn close(phases: &mut Vec<Phase>, open: Option<(Period, Holding)>, time: i64, peak: Holding) {
    let Some((period, held)) = open else { return };
    let start = phases.last().map_or(period.start, |last| last.end.max(period.start));
    phases.extend(Phase::new(start, time.min(period.end), held, peak));
}

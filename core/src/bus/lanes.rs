//! Lanes keep chains from overlapping. Users take turns, so that one's flood does not shut out the rest.

use std::collections::VecDeque;

use foldhash::HashMap;
use grapnel_hook_api::{Code, Kind, Refusal, Text};

use crate::Core;
use crate::op::Op;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum LaneId {
    Admission,
    Run,
    /// Keeps the news about one kind of object in order.
    Notices(Kind),
    /// One change of size at a time for each job.
    Reshape(crate::job::JobKey),
}

type Waiter = (Op, Box<dyn FnOnce(&mut Core, Op)>);

/// A lane is here while it is taken, with those who wait for it.
#[derive(Default)]
pub(super) struct Lanes(HashMap<LaneId, VecDeque<(Text, VecDeque<Waiter>)>>);

impl Core {
    pub(crate) fn lane_is_free(&self, lane: LaneId) -> bool {
        !self.bus.lanes.0.contains_key(&lane)
    }

    pub(crate) fn check_no_self_wait(&self, op: &Op, lane: LaneId) -> Result<(), Refusal> {
        match op.from_hook.as_ref().filter(|hook| self.bus.calls.values().any(|chain| chain.holds(lane, hook))) {
            Some(hook) => Err(Code::Unavailable
                .because(format!("hook {hook} would wait for itself: this request cannot start until it has ended"))),
            None => Ok(()),
        }
    }

    pub(crate) fn in_lane(&mut self, mut op: Op, lane: LaneId, then: impl FnOnce(&mut Self, Op) + 'static) {
        if op.lane == Some(lane) {
            return then(self, op);
        }
        attempt!(self, op, self.check_no_self_wait(&op, lane));
        let Some(turns) = self.bus.lanes.0.get_mut(&lane) else {
            self.bus.lanes.0.insert(lane, VecDeque::new());
            op.lane = Some(lane);
            return then(self, op);
        };
        match turns.iter_mut().find(|(user, _)| user == op.name()) {
            Some((_, waiters)) => waiters.push_back((op, Box::new(then))),
            None => turns.push_back((op.name().clone(), VecDeque::from([(op, Box::new(then) as Box<_>)]))),
        }
    }

    pub(crate) fn leave_lane(&mut self, op: &mut Op) {
        let Some(lane) = op.lane.take() else { return };
        let Some(turns) = self.bus.lanes.0.get_mut(&lane) else { return };
        let next = turns.pop_front().and_then(|(user, mut waiters)| {
            let next = waiters.pop_front();
            turns.extend((!waiters.is_empty()).then_some((user, waiters)));
            next
        });
        match next {
            Some((op, then)) => self.defer(move |core| then(core, Op { lane: Some(lane), ..op })),
            None => drop(self.bus.lanes.0.remove(&lane)),
        }
    }
}

//! `qhold` and `qrls`.

use grapnel_hook_api::attribute::job;
use grapnel_hook_api::{Access, Code, Refusal, Syntax, Text};

use super::{Job, JobKey};
use crate::Core;
use crate::op::Op;

impl Job {
    pub fn set_holds(&mut self, types: &str, held: bool) {
        let holds: Text = "uosp"
            .chars()
            .filter(|hold| if types.contains(*hold) { held } else { self.holds().contains(*hold) })
            .collect();
        self.attrs.assign(job::HOLD_TYPES, (!holds.is_empty()).then(|| holds.into()));
    }
}

pub(super) fn check_rank(op: &Op, types: &str) -> Result<(), Refusal> {
    match () {
        () if types.contains(['s', 'p']) => op.require(Access::Manager),
        () if types.contains('o') => op.require(Access::Operator),
        () => Ok(()),
    }
}

impl Core {
    /// A hold on a running job takes effect if it is requeued.
    pub(crate) fn change_holds(&mut self, op: Op, key: JobKey, types: &str, held: bool) {
        let types = attempt!(self, op, Syntax::HoldTypes.read(types).map_err(|cause| Code::BadValue.because(cause)));
        attempt!(self, op, check_rank(&op, &types));
        for key in self.live_subjobs(key).into_iter().chain([key]) {
            self.update_job(key, |job| {
                job.set_holds(&types, held);
                if !held && types.contains('s') {
                    (job.waits, job.rejected_starts) = Default::default();
                }
            });
        }
        let verb = if held { "set" } else { "released" };
        self.log("Job", self.id_of(key), format!("Holds {types} {verb} at request of {}", self.at_server(op.name())));
        self.route_later(key);
        self.done(op);
    }
}

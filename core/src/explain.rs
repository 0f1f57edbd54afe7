//! `grapnel explain`: what each hook did, and where the scheduler stands, as far as the caller may know.

use grapnel_hook_api::attribute::{job, resv, server};
use grapnel_hook_api::{Code, Text, Verdict};
use grapnel_wire::{Explanation, Reply, Trace};

use crate::job::{Job, Shown};
use crate::op::Op;
use crate::{Answered, Core, Question};

impl Core {
    pub(crate) fn explain(&mut self, op: Op, id: &str) {
        let job = self.job_key(id).ok().and_then(|key| self.job_or_subjob(key));
        let (id, owner, placement): (Text, _, _) = match (job, self.resv(id)) {
            (Some(job), _) => (self.job_id(&job), Some(job.owner.clone()), Some(self.standing_of(&job))),
            (None, Ok(resv)) => {
                let nodes = self.resv_value(resv, resv::NODES).map_or("no vnode".into(), |nodes| nodes.to_string());
                (self.resv_id(resv), Some(resv.owner.clone()), Some(format!("it is booked on {nodes}")))
            }
            // What has left the server may still have its traces.
            (None, Err(_)) => {
                let is_numbered =
                    |local: &&str| local.trim_start_matches(['R', 'S', 'M']).starts_with(|c: char| c.is_ascii_digit());
                (
                    self.local_id(id)
                        .filter(is_numbered)
                        .map_or(id.trim().into(), |local| grapnel_hook_api::text!("{local}.{}", self.settings.name)),
                    None,
                    None,
                )
            }
        };
        attempt!(self, op, owner.map_or(Ok(()), |owner| op.require_owner(&owner)));
        self.ask(Question::Traces { subject: id.clone() }, move |core, answer| {
            let mut traces = if let Answered::Traces(traces) = answer { traces } else { Vec::new() };
            if traces.is_empty() && placement.is_none() {
                return core.conclude(op, Err(Code::UnknownJob.because(format!("nothing is on record for {id}"))));
            }
            attempt!(core, op, traces.iter().try_for_each(|trace| op.require_owner(&trace.owner)));
            traces.iter_mut().filter(|_| !op.is_admin).for_each(redact);
            core.conclude(op, Ok(Reply::Explanation(Explanation { id, traces, placement })));
        });
    }

    fn standing_of(&self, job: &Job) -> String {
        let comment = || self.job_value(job, job::COMMENT).map(|comment| comment.to_string());
        let routes = self.queues.get(&job.queue).is_some_and(|queue| queue.routes());
        match job.shown {
            Shown::Held if job.waits.any() => {
                format!("it waits for its dependencies: {}", job.attrs.items(job::DEPEND).join(","))
            }
            Shown::Held => format!(
                "it is held ({}){}",
                job.holds(),
                comment().map(|comment| format!(": {comment}")).unwrap_or_default()
            ),
            Shown::Waiting => format!(
                "it waits until {}",
                job.attrs.long(job::EXECUTION_TIME).and_then(|time| self.local_time(time)).unwrap_or_default()
            ),
            Shown::Queued if routes => format!("it waits in routing queue {} for a destination to take it", job.queue),
            Shown::Queued if !self.server.is_true(server::SCHEDULING) => "the server has scheduling=false".into(),
            Shown::Queued => comment().unwrap_or_else(|| "the scheduler has not tried it yet".into()),
            _ => comment().unwrap_or_else(|| "it was deleted before it ran".into()),
        }
    }
}

/// Tracebacks, error texts and log lines can quote anything that a hook has read.
fn redact(trace: &mut Trace) {
    for step in &mut trace.steps {
        step.logs.clear();
        if let Verdict::Fail(failure) = &mut step.verdict {
            *failure = failure.kind.saying(failure.kind.to_string());
        }
        for change in step.changes.iter_mut().filter(|change| change.secret) {
            [&mut change.before, &mut change.after].into_iter().flatten().for_each(|value| *value = "(hidden)".into());
        }
    }
}

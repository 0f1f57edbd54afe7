//! From a placement to a launch: runjob, stage-in, begin on the primary host, begin on the sisters, prologue.

use grapnel_hook_api::attribute::job;
use grapnel_hook_api::{Attrs, Code, Event, Refusal, Role, Text};
use grapnel_wire::Reply;

use super::{Fate, Run, Stage};
use crate::Core;
use crate::allocation::HeldChunk;
use crate::bus::{Fired, HostVerdict, LaneId};
use crate::job::{Job, JobKey, State};
use crate::op::Op;
use crate::sched::Ask;
use crate::vnode::Holder;

impl Core {
    /// Starts the job on these chunks, if the runjob hooks agree. They are kept for it meanwhile.
    pub(crate) fn offer(&mut self, op: Op, key: JobKey, chunks: Vec<HeldChunk>) {
        self.make_subjob(key);
        if !self.bus.listens(Event::RunJob) {
            self.begin(op.name(), key, chunks);
            return self.done(op);
        }
        self.update_job(key, |job| job.paused = true);
        let Some(job) = self.jobs.get(key) else { return self.done(op) };
        let (claim, request) = (self.claim(job, Holder::Offer(key)), request_of(job));
        self.vnodes.book(claim, chunks.iter());
        self.in_lane(Op { from_hook: None, ..self.about_job(op, key) }, LaneId::Run, move |core, op| {
            let mut object = core.jobs.get(key).map(|job| core.job_object(job));
            object.iter_mut().for_each(|object| object.attrs.set(job::EXEC_VNODE, core.vnodes.exec_vnode(&chunks)));
            let invocation = object
                .into_iter()
                .fold(core.invocation(Event::RunJob, &op), |invocation, job| invocation.with(Role::Job, job));
            core.fire(op, invocation, move |core, op, fired| {
                core.vnodes.unbook(Holder::Offer(key));
                let allowed = core.take_runjob_verdict(&op, key, fired, &request, &chunks);
                match allowed {
                    Ok(()) => core.begin(op.name(), key, chunks),
                    Err(_) => core.scheduler.wake(),
                }
                core.conclude(op, allowed.map(|()| Reply::Done));
            });
        });
    }

    fn take_runjob_verdict(
        &mut self,
        op: &Op,
        key: JobKey,
        fired: Fired,
        request: &[Text; 3],
        chunks: &[HeldChunk],
    ) -> Result<(), Refusal> {
        let mut edited = self.job(key)?.clone();
        fired.edits.iter().for_each(|edit| edited.take_edit(edit));
        self.complete_output_paths(&mut edited);
        let depends_anew = edited.attrs.get(job::DEPEND) != self.job(key)?.attrs.get(job::DEPEND);
        let refusal =
            fired.refusal.or_else(|| if depends_anew { self.read_dependencies(&mut edited, op).err() } else { None });
        self.update_job(key, |job| *job = Job { paused: false, ..edited });
        if depends_anew {
            self.link_dependencies(key);
        }
        if let Some(refusal) = refusal {
            self.comment(key, format!("Not Running: PBS Error: {}", refusal.text));
            self.delay_next_start(key);
            return Err(refusal);
        }
        let (job, by_hand) = (self.job(key)?, op.client.is_some());
        let is_up = || {
            chunks.iter().flat_map(HeldChunk::vnodes).all(|id| self.vnodes.get(id).is_some_and(|vnode| vnode.is_up()))
        };
        let is_still_due = || job.is_eligible() && is_up() && self.rule_in_the_way(job).is_none();
        if !job.is_pending() || request_of(job) != *request || !(by_hand || is_still_due()) {
            return Err(Code::BadState.because("the job or its vnodes changed while the runjob hooks ran"));
        }
        let shape = self.shape_of(job)?;
        let ask = self.ask_for(job, &shape);
        let moment = Ask { window: grapnel_hook_api::Period { end: ask.window.start + 1, ..ask.window }, ..ask };
        self.check_room(chunks, &moment).map_err(|cause| Code::Unavailable.because(cause))
    }

    fn begin(&mut self, requestor: &str, key: JobKey, mut chunks: Vec<HeldChunk>) {
        self.vnodes.seat(&mut chunks, key);
        let (exec_vnode, exec_host, now) =
            (self.vnodes.exec_vnode(&chunks), self.vnodes.exec_host(&chunks), self.seconds());
        self.log(
            "Job",
            self.id_of(key),
            format!("Job Run at request of {} on exec_vnode {exec_vnode}", self.at_server(requestor)),
        );
        self.scheduler.delayed.remove(&key);
        self.update_job(key, |job| {
            let run_count = job.attrs.long(job::RUN_COUNT).unwrap_or(0) + 1;
            job.attempts = job.attempts.saturating_add(1).max(run_count as u32);
            job.attrs.retain(|attr| ![job::COMMENT, job::EXIT_STATUS, job::RESOURCES_USED].contains(&attr));
            job.attrs.set(job::RUN_COUNT, run_count);
            job.attrs.set(job::STIME, now);
            job.attrs.set(job::EXEC_VNODE, exec_vnode);
            job.attrs.set(job::EXEC_HOST, exec_host);
            let follows_a_run = job.attrs.contains(job::JOBDIR);
            let run = Run { attempt: job.attempts, chunks, started: now, follows_a_run, ..Run::default() };
            job.state = State::Running(Box::new(run));
        });
        self.rebook(key);
        self.hold_rivals(key);
        if key.position().is_some() {
            self.subjob_started(key);
        }
        self.stage(key, job::STAGEIN, move |core, staged| match staged {
            Ok(()) => core.begin_on_primary(key),
            Err(cause) => core.abandon_start(key, Fate::NOT_STARTED, &format!("stage-in failed: {cause}")),
        });
    }

    fn begin_on_primary(&mut self, key: JobKey) {
        let mut sisters = self.live_hosts(key);
        let primary = sisters.drain(..sisters.len().min(1)).collect();
        self.start_step(Event::ExecJobBegin, key, primary, move |core| {
            core.with_run(key, |run| run.is_recorded = true);
            core.account_run('S', key);
            core.start_step(Event::ExecJobBegin, key, sisters, move |core| {
                core.start_step(Event::ExecJobPrologue, key, core.live_hosts(key), move |core| {
                    core.prepare_launch(key)
                });
            });
        });
    }

    /// Calls one event on these hosts, and goes on only if none objects and the job is still wanted.
    fn start_step(&mut self, event: Event, key: JobKey, hosts: Vec<Text>, then: impl FnOnce(&mut Self) + 'static) {
        self.on_hosts(event, key, hosts.clone(), Attrs::default(), move |core, verdicts| {
            if event == Event::ExecJobBegin {
                let refused: Vec<_> =
                    verdicts.iter().filter(|verdict| verdict.refusal.is_some()).map(|verdict| &verdict.host).collect();
                core.with_run(key, |run| {
                    run.begun_hosts.extend(hosts.into_iter().filter(|host| !refused.contains(&host)))
                });
            }
            core.take_start_verdicts(key, verdicts, then);
        });
    }

    pub(super) fn take_start_verdicts(
        &mut self,
        key: JobKey,
        verdicts: Vec<HostVerdict>,
        then: impl FnOnce(&mut Self) + 'static,
    ) {
        let Some((job, run)) =
            self.jobs.get(key).and_then(|job| Some((job, job.run().filter(|run| run.stage == Stage::Beginning)?)))
        else {
            return;
        };
        let tolerates = job.attrs.text(job::TOLERATE_NODE_FAILURES).is_some_and(|when| when != "none");
        let primary = run.chunks.first().map(|chunk| self.vnodes.host_of(chunk)).unwrap_or_default();
        let (tolerated, fatal): (Vec<_>, Vec<_>) = verdicts
            .iter()
            .filter(|verdict| verdict.objects())
            .partition(|verdict| tolerates && verdict.host != primary && !verdict.delete);
        if let Some(fate) = run.fate {
            return self.abandon_start(key, fate, "the job was stopped before it started");
        }
        if let Some(verdict) = fatal.iter().find(|verdict| verdict.delete).or(fatal.first()) {
            let fate = match verdict {
                HostVerdict { delete: true, refusal: Some(_), .. } if run.is_recorded => Fate::START_ABORTED,
                HostVerdict { delete: true, .. } => Fate::HOOK_DELETED,
                _ => Fate::START_REJECTED,
            };
            return self.abandon_start(key, fate, &verdict.reason());
        }
        if !tolerated.is_empty() {
            self.with_run(key, |run| run.failed_hosts.extend(tolerated.iter().map(|verdict| verdict.host.clone())));
        }
        match verdicts.into_iter().find_map(|verdict| verdict.keep_select) {
            Some(keep_select) => {
                self.prune(key, keep_select, move |core| core.take_start_verdicts(key, Vec::new(), then))
            }
            None => then(self),
        }
    }

    /// The hosts that had taken the job on are told to undo their preparations.
    pub(super) fn abandon_start(&mut self, key: JobKey, fate: Fate, cause: &str) {
        let Some((hosts, fate)) = self.with_run(key, |run| (run.meet(fate), (run.begun_hosts.clone(), run.fate)).1)
        else {
            return;
        };
        self.set_stage(key, Stage::Ending);
        self.set_deadline(key);
        let verb = if fate.is_some_and(|fate| fate.ending.is_none()) {
            "Not Running: its start was refused"
        } else {
            "Job ended before its start"
        };
        self.comment(key, format!("{verb}: {cause}"));
        self.on_hosts(Event::ExecJobAbort, key, hosts, Attrs::default(), move |core, _| core.close_run(key));
    }
}

/// What a placement was made for.
fn request_of(job: &Job) -> [Text; 3] {
    [Some(job.queue.as_str()), job.attrs.text(job::SCHEDSELECT), job.resources().text("place")]
        .map(|part| part.unwrap_or_default().into())
}

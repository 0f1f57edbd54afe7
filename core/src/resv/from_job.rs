//! Reservations that are made from a job: a running one keeps its vnodes, and a queued one gets the earliest start.

use grapnel_hook_api::attribute::{job, resv};
use grapnel_hook_api::{Access, Attrs, Code, Period, Refusal, Resources, Text, Value};

use crate::Core;
use crate::allocation::HeldChunk;
use crate::job::{Job, JobKey};
use crate::op::Op;
use crate::run::Stage;
use crate::sched::Ask;
use crate::vnode::Holder;

impl Core {
    /// The job that `reserve_job` or `qmove` names, if the request has one and the job is fit for it.
    fn job_of_resv(&self, attrs: &Attrs) -> Result<Option<&Job>, Refusal> {
        let Some(id) = attrs.text(resv::JOB).or(attrs.text(resv::QMOVE)) else { return Ok(None) };
        let key = self.job_key(id)?;
        if key.position().is_some() || self.job(key)?.array.is_some() {
            return Err(Code::ResvFromArray.into());
        }
        let job = if attrs.contains(resv::JOB) { self.job(key)? } else { self.movable(key)? };
        if attrs.contains(resv::JOB)
            && !job.run().is_some_and(|run| matches!(run.stage, Stage::Launched | Stage::Running))
        {
            return Err(Code::BadState.because("the job is not running"));
        }
        match self.queues.require(&job.queue)?.resv {
            Some(_) => Err(Code::JobInResv.into()),
            None => Ok(Some(job)),
        }
    }

    /// The request, asking for what its job does.
    pub(super) fn with_request_of_job(&self, op: &Op, mut given: Attrs) -> Result<Attrs, Refusal> {
        const USUAL_IDLE_SECONDS: i64 = 600;
        let Some(job) = self.job_of_resv(&given)? else { return Ok(given) };
        op.require_owner(&job.owner)?;
        if [resv::START, resv::END, resv::RESOURCE_LIST, resv::RRULE].iter().any(|attr| given.contains(*attr)) {
            return Err(
                Code::InvalidRequest.because("a reservation from a job takes its times and resources from the job")
            );
        }
        let is_job_wide = |name: &str| {
            self.defs.get(name).is_some_and(|def| def.is_summed() && !def.is_host_level()) && name != "nodect"
        };
        let mut list: Resources = job.resources().clone();
        list.retain(|name, _| name == "place" || is_job_wide(name));
        list.assign("select", job.attrs.get(job::SCHEDSELECT).cloned());
        list.set("walltime", Value::seconds(job.walltime().max(1)));
        given.set(resv::RESOURCE_LIST, list);
        let attr = if given.contains(resv::JOB) { resv::JOB } else { resv::QMOVE };
        given.set(attr, self.job_id(job));
        if attr == resv::QMOVE && !given.contains(resv::DELETE_IDLE_TIME) {
            given.set(resv::DELETE_IDLE_TIME, Value::seconds(USUAL_IDLE_SECONDS));
        }
        given.assign(resv::START, self.occurrence_of_job(&given)?.map(|(_, period, _)| period.start.into()));
        Ok(given)
    }

    /// The owner, the period and the chunks. There are none if the job would never fit, which denies the reservation.
    pub(super) fn occurrence_of_job(&self, attrs: &Attrs) -> Result<Option<(Text, Period, Vec<HeldChunk>)>, Refusal> {
        let Some(job) = self.job_of_resv(attrs)? else { return Ok(None) };
        let start = job.run().map_or(self.seconds(), |run| run.started);
        let (window, shape) = (Period { start, end: start + job.walltime().max(1) }, self.shape_of(job)?);
        let (period, chunks) = match job.run() {
            Some(run) => {
                let ask = Ask {
                    replaces: Some(Holder::Job(job.key)),
                    ..Ask::new(&shape, Period { start: self.seconds(), ..window })
                };
                self.check_room(&run.chunks, &ask).map_err(|cause| Code::Unavailable.because(cause))?;
                (window, run.chunks.clone())
            }
            None => self.earliest_start(&Ask::new(&shape, window)).unwrap_or((window, Vec::new())),
        };
        Ok(Some((job.owner.clone(), period, chunks)))
    }

    /// Moves the job into its new reservation's queue.
    pub(super) fn take_in_job(&mut self, op: Op, number: u64, then: impl FnOnce(&mut Self, Op) + 'static) {
        let Some((resv, job)) =
            self.resvs.get(&number).and_then(|resv| Some((resv, self.job_of_resv(&resv.attrs).ok()??)))
        else {
            return then(self, op);
        };
        let (key, queue) = (job.key, resv.queue_name());
        if job.is_pending() {
            return self.move_job(op, key, queue, |core, mut op, moved| {
                op.notes.extend(
                    moved.err().map(|refusal| format!("the job was not moved into the reservation: {refusal}")),
                );
                then(core, op);
            });
        }
        self.update_job(key, |job| job.queue = queue);
        self.rebook(key);
        self.advance_resv(number);
        then(self, op);
    }

    /// `create_resv_from_job=true`.
    pub(crate) fn reserve_for_started_job(&mut self, key: JobKey) {
        let Some(job) =
            self.jobs.get(key).filter(|job| self.queues.get(&job.queue).is_some_and(|queue| queue.resv.is_none()))
        else {
            return;
        };
        let (op, id) = (self.about_job(Op::new(None, self.users.get(&job.owner), Access::User), key), self.job_id(job));
        self.defer(move |core| {
            core.rsub(op, &[grapnel_wire::Setting::new(resv::JOB, id)], Default::default(), Vec::new())
        });
    }
}

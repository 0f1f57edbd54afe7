//! A job as `qstat` and hooks see it: what is stored, the defaults, and what follows from its state.

use grapnel_hook_api::attribute::job;
use grapnel_hook_api::{Attr, Attrs, Kind, Object, Text, Value, text};

use super::{DEFAULT_PROJECT, Ending, Job, JobKey, Shown, State};
use crate::Core;
use crate::run::Stage;

/// The attributes that have a default which queuejob hooks see.
pub(super) const DEFAULTED: [Attr; 7] = [
    job::CHECKPOINT,
    job::HOLD_TYPES,
    job::JOIN_PATH,
    job::KEEP_FILES,
    job::MAIL_POINTS,
    job::PRIORITY,
    job::RERUNABLE,
];

pub(super) fn default_of(attr: Attr) -> Option<Value> {
    match attr {
        job::CHECKPOINT => Some("u".into()),
        job::HOLD_TYPES | job::JOIN_PATH | job::KEEP_FILES => Some("n".into()),
        job::MAIL_POINTS => Some("a".into()),
        job::PRIORITY => Some(0.into()),
        job::RERUNABLE => Some(true.into()),
        job::PROJECT => Some(DEFAULT_PROJECT.into()),
        _ => None,
    }
}

pub(super) fn without_defaults(mut attrs: Attrs) -> Attrs {
    for attr in DEFAULTED {
        if attrs.get(attr) == default_of(attr).as_ref() {
            attrs.take(attr);
        }
    }
    attrs
}

impl Core {
    pub(crate) fn job_object(&self, job: &Job) -> Object {
        let attrs = Attr::all(Kind::Job).filter_map(|attr| Some((attr, self.job_value(job, attr)?)));
        Object::new(Kind::Job, self.job_id(job), attrs.collect())
    }

    /// A host's hooks see what they have reported for that host, not the sum over all.
    pub(crate) fn job_on_host(&self, job: &Job, host: &str) -> Object {
        let mut object = self.job_object(job);
        object.attrs.assign(job::RESOURCES_USED, job.run().map(|run| self.used_on(job, run, host).into()));
        if let Some(run) = job.run() {
            object.attrs.set(job::VARIABLE_LIST, run.variables_on(host, object.attrs.vars(job::VARIABLE_LIST)));
        }
        object
    }

    pub(crate) fn job_value(&self, job: &Job, attr: Attr) -> Option<Value> {
        let stored = || job.attrs.get(attr).cloned();
        let resv = || self.resvs.get(&self.queues.get(&job.queue)?.resv?).map(|resv| self.resv_id(resv).into());
        Some(match attr {
            job::OWNER => self.at_server(&job.owner).into(),
            job::EUSER => job.owner.clone().into(),
            job::EGROUP => job.group.clone().into(),
            job::QUEUE => job.queue.clone().into(),
            job::SERVER | job::SUBMIT_HOST => self.settings.name.clone().into(),
            job::STATE => {
                let letter = self.job_state(job).0;
                job::STATES.iter().find(|(known, _)| *known == letter)?.1.into()
            }
            job::SUBSTATE => self.job_state(job).1.into(),
            job::HOLD_TYPES if job.waits.any() || !job.holds().is_empty() => {
                let is_held = |hold: &char| job.holds().contains(*hold) || (*hold == 's' && job.waits.any());
                "sopu".chars().filter(is_held).collect::<Text>().into()
            }
            job::RESOURCES_USED => {
                return job
                    .run()
                    .filter(|run| run.clock.is_some())
                    .map(|run| self.used_by(job, run).into())
                    .or_else(stored);
            }
            job::COMMENT => {
                return self
                    .scheduler_comment(job)
                    .map(Value::Text)
                    .or_else(stored)
                    .or_else(|| self.start_comment(job));
            }
            job::DEPEND if job.key != JobKey::UNSUBMITTED => self.open_dependencies(job)?,
            job::ESTIMATED => self.scheduler.estimate(job.key)?.clone().into(),
            job::QUEUE_RANK => (job.rank as i64).into(),
            job::QUEUE_TYPE => if self.queues.get(&job.queue)?.routes() { "R" } else { "E" }.into(),
            job::RUN_VERSION => Some(i64::from(job.attempts)).filter(|attempts| *attempts > 0)?.into(),
            job::EXEC_HOST2 => job.attrs.get(job::EXEC_HOST)?.clone(),
            job::RESOURCE_LIST_ORIG => job.run()?.first.as_ref()?.resources(job::RESOURCE_LIST).clone().into(),
            job::RESV | job::RESERVE_ID => resv()?,
            job::ARRAY => job.array.as_ref().map(|_| true)?.into(),
            job::ARRAY_ID => job.key.position().map(|_| text!("{}[].{}", job.key.number(), self.settings.name))?.into(),
            job::ARRAY_STATE_COUNT => self.array_state_count(job)?.into(),
            job::ARRAY_INDICES_REMAINING => job.array.as_ref()?.remaining().into(),
            _ => return stored().or_else(|| default_of(attr)),
        })
    }

    /// PBS's letter and substate.
    fn job_state(&self, job: &Job) -> (&'static str, i64) {
        let array_goes_on = || job.key.position().is_some() && self.job(job.key.parent()).is_ok();
        match (&job.state, job.shown) {
            (State::Finished(ending), _) => {
                let substate = match ending {
                    Ending::Deleted => 91,
                    Ending::Completed if job.array.is_none() && job.attrs.long(job::EXIT_STATUS) != Some(0) => 93,
                    Ending::Completed => 92,
                    Ending::Failed => 93,
                };
                (if array_goes_on() { "X" } else { "F" }, substate)
            }
            (State::Running(run), _) => match run.stage {
                Stage::Beginning | Stage::Launched => ("R", 41),
                Stage::Running => ("R", 42),
                Stage::Suspended if self.scheduler.resuming.contains(&job.key) => ("S", 45),
                Stage::Suspended => ("S", 43),
                Stage::Ending | Stage::Accounted => ("E", 50),
            },
            (State::Pending, Shown::Held) => ("H", if job.waits.any() { 22 } else { 20 }),
            (State::Pending, Shown::Waiting) => ("W", 30),
            (State::Pending, Shown::Begun) => ("B", 70),
            (State::Pending, _) => ("Q", 10),
        }
    }

    fn start_comment(&self, job: &Job) -> Option<Value> {
        let started = self.local_time(job.attrs.long(job::STIME)?)?;
        let ending = match job.state {
            State::Finished(Ending::Completed) if job.attrs.long(job::EXIT_STATUS) == Some(0) => " and finished",
            State::Finished(Ending::Deleted) => " and terminated",
            State::Finished(_) => " and failed",
            State::Pending | State::Running(_) => "",
        };
        Some(match job.attrs.text(job::EXEC_VNODE) {
            Some(vnodes) => text!("Job run at {started} on {vnodes}{ending}").into(),
            None => job.array.as_ref().map(|_| text!("Job Array Began at {started}{ending}"))?.into(),
        })
    }

    pub(crate) fn local_time(&self, seconds: i64) -> Option<Text> {
        let zone = self.settings.zone.clone().unwrap_or(jiff::tz::TimeZone::UTC);
        Some(text!(
            "{}",
            jiff::Timestamp::from_second(seconds).ok()?.to_zoned_datetime(zone).strftime("%a %b %d at %H:%M")
        ))
    }
}

//! Job ids: `12.head`, `12[].head` for an array and `12[3].head` for one of its subjobs.

use grapnel_hook_api::attribute::job;
use grapnel_hook_api::{ArrayRange, Code, Refusal, Text, text};
use grapnel_wire::JobAction;
use serde::{Deserialize, Serialize};

use super::Job;
use crate::Core;
use crate::op::Op;

/// The job's number, then for a subjob its position in the array plus one. Subjobs thus follow their array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct JobKey(pub u64);

impl JobKey {
    const POSITION_BITS: u32 = 20;
    pub const MAX_ARRAY_SIZE: u32 = 1_000_000;
    /// That of a job which has no number yet.
    pub const UNSUBMITTED: Self = Self(1 << 55);

    pub fn of(number: u64) -> Self {
        Self(number << Self::POSITION_BITS)
    }

    pub fn number(self) -> u64 {
        self.0 >> Self::POSITION_BITS
    }

    pub fn parent(self) -> Self {
        Self::of(self.number())
    }

    pub fn subjob(self, position: u32) -> Self {
        Self(self.parent().0 + 1 + u64::from(position))
    }

    pub fn position(self) -> Option<u32> {
        ((self.0 - self.parent().0) as u32).checked_sub(1)
    }

    /// Empty for a subjob.
    pub fn subjobs(self) -> std::ops::Range<Self> {
        if self.position().is_some() { self..self } else { self.subjob(0)..Self::of(self.number() + 1) }
    }
}

impl Core {
    pub(crate) fn job_id(&self, job: &Job) -> Text {
        let (number, server) = (job.key.number(), &self.settings.name);
        match job.attrs.long(job::ARRAY_INDEX) {
            Some(index) => text!("{number}[{index}].{server}"),
            None if job.array.is_some() => text!("{number}[].{server}"),
            None => text!("{number}.{server}"),
        }
    }

    pub(crate) fn id_of(&self, key: JobKey) -> Text {
        self.job_or_subjob(key)
            .map_or_else(|| text!("{}.{}", key.number(), self.settings.name), |job| self.job_id(&job))
    }

    /// An id without its server, if that is this one or left out.
    pub(crate) fn local_id<'a>(&self, id: &'a str) -> Option<&'a str> {
        let (id, asked_server) = id.trim().split_once('@').unwrap_or((id.trim(), ""));
        let (local, server) = id.split_once('.').unwrap_or((id, ""));
        (self.is_this_server(asked_server) && self.is_this_server(server)).then_some(local)
    }

    /// The one job or the range of subjobs that an id names. They may have finished, or not have started.
    pub(crate) fn job_keys(&self, id: &str) -> Result<Vec<JobKey>, Refusal> {
        const MOST_SPANS: usize = 100;
        let find = || {
            let local = self.local_id(id)?;
            let (number, indices) = match local.split_once('[') {
                Some((number, rest)) => (number, Some(rest.strip_suffix(']')?)),
                None => (local, None),
            };
            let key = JobKey::of(number.parse().ok().filter(|number| *number < self.next_number)?);
            let (indices, range) = match (indices, &self.jobs.get(key)?.array) {
                (None, None) | (Some(""), Some(_)) => return Some(vec![key]),
                (Some(indices), Some(array)) if indices.matches(',').count() < MOST_SPANS => (indices, array.range),
                _ => return None,
            };
            if let Ok(index) = indices.parse() {
                return Some(vec![key.subjob(range.position_of(index)?)]);
            }
            let spans = indices.split(',').map(|span| match span.parse() {
                Ok(index) => Some(ArrayRange { first: index, last: index, step: 1 }),
                Err(_) => span.parse().ok(),
            });
            let spans: Vec<ArrayRange> = spans.collect::<Option<_>>()?;
            let is_named =
                |position: &u32| spans.iter().any(|span| span.position_of(range.index_at(*position)).is_some());
            Some((0..range.count()).filter(is_named).map(|position| key.subjob(position)).collect())
        };
        find().filter(|keys: &Vec<_>| !keys.is_empty()).ok_or_else(|| Code::UnknownJob.into())
    }

    pub(crate) fn job_key(&self, id: &str) -> Result<JobKey, Refusal> {
        match self.job_keys(id)?[..] {
            [key] => Ok(key),
            _ => Err(not_for_arrays()),
        }
    }

    /// The unfinished job that a command names, if the caller may act on it.
    pub(crate) fn job_to_act_on(&self, op: &Op, id: &str, action: &JobAction) -> Result<JobKey, Refusal> {
        let key = self.job_key(id)?;
        let job = self.job_or_subjob(key).ok_or(Code::UnknownJob)?;
        op.require_owner(&job.owner)?;
        if job.is_finished() {
            return Err(Code::JobFinished.into());
        }
        let needs_one_run =
            matches!(action, JobAction::ReleaseNodes { .. } | JobAction::Resize { .. } | JobAction::Task { .. });
        if job.array.is_some() && needs_one_run {
            return Err(not_for_arrays());
        }
        if self.jobs.get(key).is_none() && !matches!(action, JobAction::Run { .. }) {
            let is_for_arrays =
                matches!(action, JobAction::Alter { .. } | JobAction::Hold { .. } | JobAction::Release { .. });
            let code = if is_for_arrays { Code::InvalidRequest } else { Code::BadState };
            return Err(code.because("the subjob has not started: act on its array"));
        }
        Ok(key)
    }

    pub(crate) fn about_job(&self, op: Op, key: JobKey) -> Op {
        let owner = self.jobs.get(key.parent()).map(|job| job.owner.clone());
        op.about(self.id_of(key), owner.unwrap_or_default())
    }
}

fn not_for_arrays() -> Refusal {
    Code::Unsupported.saying("not supported for Array Jobs or multiple sub-jobs")
}

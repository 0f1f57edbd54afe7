//! Job arrays. A subjob becomes a job of its own when it starts; until then it is a position in a span.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::Range;

use grapnel_hook_api::attribute::job;
use grapnel_hook_api::{ArrayRange, Attrs, Code, Event, Refusal, Role, Text, text};
use serde::{Deserialize, Serialize};

use super::{Ending, Job, JobKey, Shown, State};
use crate::Core;
use crate::op::Op;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Array {
    pub range: ArrayRange,
    /// The positions that have not started, rising.
    unstarted: VecDeque<Range<u32>>,
    /// Subjobs that are jobs of their own and have not finished.
    live: u32,
    pub begun: bool,
    /// The array's exit status: 1 once a subjob has failed, 2 once the server has had to end one.
    status: i64,
    deleted: bool,
}

impl Array {
    pub(super) fn new(indices: &str, attrs: &Attrs) -> Result<Self, Refusal> {
        let range: ArrayRange = indices.parse().map_err(|cause: String| Code::BadValue.because(cause))?;
        if range.count() > JobKey::MAX_ARRAY_SIZE {
            return Err(Code::ArrayTooLarge.because(format!("an array has at most {} subjobs", JobKey::MAX_ARRAY_SIZE)));
        }
        if attrs.is_false(job::RERUNABLE) {
            return Err(Code::BadValue.at("Rerunable", None).because("an array is always rerunnable"));
        }
        Ok(Self {
            range,
            unstarted: std::iter::once(0..range.count()).collect(),
            live: 0,
            begun: false,
            status: 0,
            deleted: false,
        })
    }

    pub fn unstarted_count(&self) -> u32 {
        self.unstarted.iter().map(|span| span.end - span.start).sum()
    }

    fn span_of(&self, position: u32) -> Option<usize> {
        let span = self.unstarted.partition_point(|span| span.end <= position);
        self.unstarted.get(span).filter(|found| found.contains(&position)).map(|_| span)
    }

    fn take(&mut self, position: u32) {
        let Some((at, span)) = self.span_of(position).and_then(|at| Some((at, self.unstarted.remove(at)?))) else {
            return;
        };
        for rest in [position + 1..span.end, span.start..position].into_iter().filter(|rest| !rest.is_empty()) {
            self.unstarted.insert(at, rest);
        }
    }

    /// As `array_indices_remaining` shows them.
    pub(super) fn remaining(&self) -> Text {
        let show = |span: &Range<u32>| match (
            self.range.index_at(span.start),
            self.range.index_at(span.end - 1),
            self.range.step,
        ) {
            (first, last, _) if first == last => text!("{first}"),
            (first, last, 1) => text!("{first}-{last}"),
            (first, last, step) => text!("{first}-{last}:{step}"),
        };
        if self.unstarted.is_empty() {
            "-".into()
        } else {
            self.unstarted.iter().map(show).collect::<Vec<_>>().join(",").into()
        }
    }
}

impl Job {
    /// The subjob that the scheduler may start next.
    pub fn next_subjob(&self) -> Option<JobKey> {
        let array = self.array.as_ref()?;
        let has_room = self.attrs.long(job::MAX_RUN_SUBJOBS).is_none_or(|most| i64::from(array.live) < most);
        array.unstarted.front().filter(|_| has_room).map(|span| self.key.subjob(span.start))
    }

    fn subjob(&self, position: u32) -> Option<Self> {
        let array = self.array.as_ref().filter(|array| position < array.range.count())?;
        let index = array.range.index_at(position);
        let mut subjob =
            Self { key: self.key.subjob(position), array: None, class: None, paused: false, ..self.clone() };
        let own = [
            job::ARRAY_INDICES_SUBMITTED,
            job::MAX_RUN_SUBJOBS,
            job::DEPEND,
            job::BLOCK,
            job::STIME,
            job::EXIT_STATUS,
            job::COMMENT,
        ];
        subjob.attrs.retain(|attr| !own.contains(&attr));
        subjob.attrs.set(job::ARRAY_INDEX, i64::from(index));
        for attr in [job::OUTPUT_PATH, job::ERROR_PATH, job::STAGEIN, job::STAGEOUT] {
            let text =
                subjob.attrs.get(attr).map(|value| value.to_string().replace("^array_index^", &index.to_string()));
            subjob.attrs.assign(attr, text.and_then(|text| attr.value_type().parse(&text).ok()));
        }
        if array.span_of(position).is_none() {
            (subjob.state, subjob.shown) = (State::Finished(Ending::Deleted), Shown::Finished);
        } else if matches!(subjob.shown, Shown::Begun | Shown::Held) {
            subjob.shown = Shown::Queued;
        }
        Some(subjob)
    }
}

impl Core {
    /// A job, or a subjob that is not one of its own as it would look.
    pub(crate) fn job_or_subjob(&self, key: JobKey) -> Option<Cow<'_, Job>> {
        let unstarted = || self.jobs.get(key.parent())?.subjob(key.position()?).map(Cow::Owned);
        self.jobs.get(key).map(Cow::Borrowed).or_else(unstarted)
    }

    pub(crate) fn make_subjob(&mut self, key: JobKey) {
        let Some((Cow::Owned(subjob), position)) = self.job_or_subjob(key).zip(key.position()) else { return };
        self.update_array(key, |array| {
            array.take(position);
            array.live += 1;
        });
        self.insert_job(Box::new(Job { waits: Default::default(), ..subjob }));
    }

    fn update_array(&mut self, key: JobKey, change: impl FnOnce(&mut Array)) {
        self.update_job(key.parent(), |parent| parent.array.as_deref_mut().map(change));
    }

    pub(crate) fn subjob_started(&mut self, key: JobKey) {
        let (parent, now) = (key.parent(), self.seconds());
        if self.jobs.get(parent).and_then(|parent| parent.array.as_ref()).is_some_and(|array| !array.begun) {
            self.update_array(key, |array| array.begun = true);
            self.update_job(parent, |parent| parent.attrs.set(job::STIME, now));
            self.account_array('S', parent);
            self.tell_dependents(parent);
        }
    }

    pub(super) fn subjob_finished(&mut self, key: JobKey, status: Option<i64>) {
        self.update_array(key, |array| {
            array.live = array.live.saturating_sub(1);
            array.status = array.status.max(status.map_or(0, |status| if status < 0 { 2 } else { status.min(1) }));
        });
        self.finish_array_if_done(key.parent());
    }

    /// Deletes a subjob that has not started.
    pub(super) fn drop_subjob(&mut self, key: JobKey) {
        self.update_array(key, |array| key.position().into_iter().for_each(|position| array.take(position)));
        self.finish_array_if_done(key.parent());
    }

    pub(super) fn delete_array(&mut self, key: JobKey, requestor: &str, force: bool) {
        self.update_array(key, |array| {
            array.unstarted.clear();
            (array.status, array.deleted) = (array.status.max(1), true);
        });
        for subjob in self.live_subjobs(key) {
            self.delete_job(subjob, requestor, force);
        }
        self.finish_array_if_done(key);
    }

    pub(crate) fn live_subjobs(&self, key: JobKey) -> Vec<JobKey> {
        self.jobs.all.range(key.subjobs()).filter(|(_, subjob)| !subjob.is_finished()).map(|(key, _)| *key).collect()
    }

    fn finish_array_if_done(&mut self, key: JobKey) {
        let array = self.jobs.get(key).filter(|parent| parent.is_pending()).and_then(|parent| parent.array.as_deref());
        let Some(&Array { begun, status, deleted, .. }) =
            array.filter(|array| array.live == 0 && array.unstarted.is_empty())
        else {
            return;
        };
        if begun {
            self.update_job(key, |parent| parent.attrs.set(job::EXIT_STATUS, status));
            self.account_array('E', key);
            self.announce_array_end(key);
        }
        self.finish_job(key, if deleted || !begun { Ending::Deleted } else { Ending::Completed });
    }

    fn announce_array_end(&mut self, key: JobKey) {
        let Some(parent) = self.jobs.get(key).filter(|_| self.bus.listens(Event::JobObit)) else { return };
        let op = self.about_job(Op::internal(Op::SERVER), key);
        let invocation = self.invocation(Event::JobObit, &op).with(Role::Job, self.job_object(parent));
        self.notify(op, invocation, |_| {});
    }

    fn account_array(&mut self, kind: char, key: JobKey) {
        let Some(parent) = self.jobs.get(key) else { return };
        let record = (self.job_record(kind, parent, &parent.queue).optional("start", parent.attrs.get(job::STIME)))
            .optional("array_indices", parent.attrs.get(job::ARRAY_INDICES_SUBMITTED).filter(|_| kind == 'S'))
            .resources("Resource_List", parent.resources());
        self.account(match parent.attrs.get(job::EXIT_STATUS) {
            Some(status) => record
                .field("session", 0)
                .field("end", self.seconds())
                .field("Exit_status", status)
                .field("run_count", 0),
            None => record,
        });
    }

    pub(super) fn array_state_count(&self, parent: &Job) -> Option<Text> {
        let array = parent.array.as_ref()?;
        let count = |shown| {
            self.jobs.all.range(parent.key.subjobs()).filter(|(_, subjob)| subjob.shown == shown).count() as u32
        };
        let (running, exiting) = (count(Shown::Running), count(Shown::Exiting));
        let queued = (array.unstarted_count() + array.live).saturating_sub(running + exiting);
        let expired = array.range.count().saturating_sub(queued + running + exiting);
        Some(text!("Queued:{queued} Running:{running} Exiting:{exiting} Expired:{expired}"))
    }
}

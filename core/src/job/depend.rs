//! `-W depend`: a job is held until others start or end, and is removed once that can no longer happen.

use std::collections::BTreeSet;

use grapnel_hook_api::attribute::job;
use grapnel_hook_api::{Code, Dependency, Refusal, Text, ToText, Value, text};
use serde::{Deserialize, Serialize};

use super::{Job, JobKey};
use crate::Core;
use crate::op::Op;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum After {
    Start,
    Success,
    Failure,
    End,
    /// Another job of its `runone` group has started: it is held until that one ends, and is then removed.
    Never,
}

/// The dependencies that are not met yet.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Waits {
    named: Vec<(After, JobKey)>,
    /// `on:N`: how many jobs have still to name this one with `before`.
    unnamed: u32,
    /// The other jobs of its `runone` group.
    rivals: Vec<JobKey>,
}

impl Waits {
    pub fn any(&self) -> bool {
        self.unnamed > 0 || !self.named.is_empty()
    }

    pub fn jobs(&self) -> impl Iterator<Item = JobKey> {
        self.named.iter().map(|(_, key)| *key)
    }

    /// Enters `job` into the `runone` group of `other`.
    fn join(&mut self, job: &Job, other: &Job) -> Result<(), &'static str> {
        const MOST_RIVALS: usize = 255;
        if job.array.is_some() || other.array.is_some() || other.is_finished() {
            return Err("runone is for single jobs that have not ended");
        }
        let has_started = other.run().map(|_| (After::Never, other.key));
        self.named.extend(has_started.or(other.waits.named.iter().copied().find(|(after, _)| *after == After::Never)));
        self.rivals.extend(other.waits.rivals.iter().chain([&other.key]).filter(|rival| **rival != job.key));
        self.rivals.sort_unstable();
        self.rivals.dedup();
        if self.rivals.len() > MOST_RIVALS { Err("a runone group has at most 256 jobs") } else { Ok(()) }
    }
}

impl After {
    fn of(dependency: &Dependency) -> Self {
        match dependency.kind.trim_start_matches("after").trim_start_matches("before") {
            "ok" => Self::Success,
            "notok" => Self::Failure,
            "any" => Self::End,
            _ => Self::Start,
        }
    }

    /// `None` while it is still open.
    fn is_met_by(self, other: &Job) -> Option<bool> {
        let status = other.attrs.long(job::EXIT_STATUS);
        match self {
            Self::Start if other.attrs.contains(job::STIME) => Some(true),
            _ if !other.is_finished() => None,
            Self::Start | Self::Never => Some(false),
            Self::Success => Some(status == Some(0)),
            Self::Failure => Some(status.is_some_and(|status| status != 0)),
            Self::End => Some(status.is_some()),
        }
    }
}

fn dependencies(job: &Job) -> impl Iterator<Item = Dependency> {
    job.attrs.items(job::DEPEND).iter().filter_map(|item| item.parse().ok())
}

impl Core {
    /// Checks `depend`, writes its ids in full and notes what the job must wait for.
    pub(crate) fn read_dependencies(&self, job: &mut Job, op: &Op) -> Result<(), Refusal> {
        let (mut waits, mut written) = (Waits::default(), Vec::new());
        for mut dependency in dependencies(job) {
            let (kind, after) = (dependency.kind, After::of(&dependency));
            for operand in &mut dependency.operands {
                let refuse = |cause: &str| Code::BadDependency.because(format!("{kind}:{operand}: {cause}"));
                if kind == "on" {
                    waits.unnamed = operand.parse().map_err(|_| refuse("that is not a count"))?;
                    continue;
                }
                let key = self
                    .job_key(operand)
                    .map_err(|_| Code::UnknownJob.because(format!("the job depends on {operand}, which is unknown")))?;
                let other = self.job_or_subjob(key).ok_or(Code::UnknownJob)?;
                match (kind.starts_with("after"), after.is_met_by(&other)) {
                    _ if key.parent() == job.key.parent() => return Err(refuse("a job cannot wait for itself")),
                    _ if key.position().is_some() => return Err(refuse("depend on the whole array, not on a subjob")),
                    _ if kind == "runone" => {
                        op.require_owner(&other.owner)?;
                        waits.join(job, &other).map_err(refuse)?;
                    }
                    (true, Some(true)) => {}
                    (true, Some(false)) => return Err(refuse("that job has ended otherwise")),
                    (true, None) => waits.named.push((after, key)),
                    (false, _) if other.is_pending() && other.waits.unnamed > 0 => op.require_owner(&other.owner)?,
                    (false, _) => return Err(refuse("that job must be waiting with depend=on:COUNT")),
                }
                *operand = self.job_id(&other);
            }
            written.push(dependency.to_text());
        }
        job.waits = waits;
        job.attrs.assign(job::DEPEND, (!written.is_empty()).then(|| Value::list(written)));
        Ok(())
    }

    /// Once a job's dependencies are stored.
    pub(crate) fn link_dependencies(&mut self, key: JobKey) {
        let Some(job) = self.jobs.get(key).filter(|job| job.attrs.contains(job::DEPEND)) else { return };
        let mut links: Vec<_> = job.waits.jobs().map(|other| (other, key)).collect();
        let rivals = job.waits.rivals.clone();
        let befores: Vec<_> = dependencies(job).filter(|dependency| dependency.kind.starts_with("before")).collect();
        for dependency in befores {
            for later in dependency.operands.iter().filter_map(|id| self.job_key(id).ok()).collect::<Vec<_>>() {
                let wait = (After::of(&dependency), key);
                self.update_job(later, |later| {
                    if later.waits.unnamed > 0 && !later.waits.named.contains(&wait) {
                        later.waits.unnamed -= 1;
                        later.waits.named.push(wait);
                    }
                });
                links.push((key, later));
            }
        }
        for rival in rivals {
            self.update_job(rival, |rival| {
                if !rival.waits.rivals.contains(&key) {
                    rival.waits.rivals.push(key);
                }
            });
        }
        links.into_iter().for_each(|(earlier, later)| self.jobs.dependents.entry(earlier).or_default().push(later));
    }

    /// When a job is given its vnodes. After a `qrun` it waits for nothing, even if it is requeued.
    pub(crate) fn hold_rivals(&mut self, key: JobKey) {
        if self.jobs.get(key).is_some_and(|job| job.waits.any()) {
            self.update_job(key, |job| (job.waits.named, job.waits.unnamed) = Default::default());
        }
        for rival in self.jobs.get(key).map(|job| job.waits.rivals.clone()).unwrap_or_default() {
            let wait = (After::Never, key);
            if self.jobs.get(rival).is_some_and(|rival| rival.is_pending() && !rival.waits.named.contains(&wait)) {
                self.update_job(rival, |rival| rival.waits.named.push(wait));
                self.jobs.dependents.entry(key).or_default().push(rival);
            }
        }
    }

    /// `depend` as PBS shows it: what the job still waits for, and who waits for it.
    pub(super) fn open_dependencies(&self, job: &Job) -> Option<Value> {
        const KINDS: [(After, &str); 4] =
            [(After::Start, ""), (After::Success, "ok"), (After::Failure, "notok"), (After::End, "any")];
        let dependents = self.jobs.dependents.get(&job.key).map_or(&[][..], Vec::as_slice);
        if dependents.is_empty() && !job.waits.any() && job.waits.rivals.is_empty() {
            return None;
        }
        let item = |kind: Text, keys: BTreeSet<JobKey>| {
            let ids: Vec<_> = keys.into_iter().map(|key| self.at_server(&self.id_of(key))).collect();
            (!ids.is_empty()).then(|| text!("{kind}:{}", ids.join(":")))
        };
        let afters = KINDS.iter().filter_map(|(after, suffix)| {
            let earlier = job.waits.named.iter().filter(|wait| wait.0 == *after).map(|wait| wait.1);
            item(text!("after{suffix}"), earlier.collect())
        });
        let befores = KINDS.iter().filter_map(|(after, suffix)| {
            let waits =
                |later: &JobKey| self.job(*later).is_ok_and(|later| later.waits.named.contains(&(*after, job.key)));
            item(text!("before{suffix}"), dependents.iter().copied().filter(waits).collect())
        });
        let unnamed = (job.waits.unnamed > 0).then(|| text!("on:{}", job.waits.unnamed));
        let rivals = item("runone".into(), job.waits.rivals.iter().copied().collect());
        let items: Vec<_> = unnamed.into_iter().chain(afters).chain(befores).chain(rivals).collect();
        (!items.is_empty()).then(|| Value::list(items))
    }

    /// After a job has started or finished.
    pub(crate) fn tell_dependents(&mut self, key: JobKey) {
        let Some(dependents) = self.jobs.dependents.remove(&key) else { return };
        let verdicts = [After::Start, After::Success, After::Failure, After::End, After::Never]
            .map(|after| (after, self.jobs.get(key).map_or(Some(false), |job| after.is_met_by(job))));
        let verdict = |wait: &(After, JobKey)| {
            verdicts.iter().find(|(after, _)| (*after, key) == *wait).and_then(|(_, met)| *met)
        };
        let id = self.id_of(key);
        for later in dependents {
            let Some(waits) = self.jobs.get(later).filter(|job| job.is_pending()).map(|job| job.waits.clone()) else {
                continue;
            };
            if waits.named.iter().any(|wait| verdict(wait) == Some(false)) {
                let cause = format!("Job deleted as result of dependency on job {id}");
                self.defer(move |core| core.abort_job(later, &cause));
                continue;
            }
            self.update_job(later, |job| job.waits.named.retain(|wait| verdict(wait).is_none()));
            if waits.named.iter().any(|wait| wait.1 == key && verdict(wait).is_none()) {
                self.jobs.dependents.entry(key).or_default().push(later);
            }
            self.route_later(later);
        }
    }

    /// A restart may have come between a job's end and the removal of those that it doomed.
    pub(crate) fn review_dependencies(&mut self) {
        let mut ended: Vec<_> = self.jobs.dependents.keys().copied().filter(|key| self.job(*key).is_err()).collect();
        ended.sort_unstable();
        ended.into_iter().for_each(|key| self.tell_dependents(key));
    }
}

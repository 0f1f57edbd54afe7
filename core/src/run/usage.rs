//! `resources_used`: what was measured, and what hooks reported on each host.

use grapnel_hook_api::{Resources, Size, Value};
use serde_json::Map;

use super::{Fate, Kill, Run};
use crate::job::{Job, JobKey};
use crate::op::Op;
use crate::{Answered, Core, Millis, Question, Usage};

/// These describe a moment or a peak, so a phase has no share of them.
const NOT_CUMULATIVE: [&str; 4] = ["cpupercent", "mem", "ncpus", "vmem"];

impl Run {
    pub(super) fn note_usage(&mut self, usage: Usage) {
        self.usage = Usage {
            cpu_millis: self.usage.cpu_millis.max(usage.cpu_millis),
            peak_kilobytes: self.usage.peak_kilobytes.max(usage.peak_kilobytes),
            peak_virtual_kilobytes: self.usage.peak_virtual_kilobytes.max(usage.peak_virtual_kilobytes),
        };
    }
}

impl Core {
    pub(super) fn elapsed(&self, run: &Run) -> Millis {
        run.clock.map_or(0, |clock| clock.stopped.unwrap_or(self.now) - clock.since).max(0)
    }

    fn measured(&self, job: &Job, run: &Run) -> Resources {
        let millis = self.elapsed(run);
        let cpu_millis = run.usage.cpu_millis.min(i64::MAX as u64 / 100) as i64;
        let used: [(_, Value); 6] = [
            ("cpupercent", (cpu_millis * 100 / millis.max(1000)).into()),
            ("cput", Value::seconds(cpu_millis / 1000)),
            ("mem", Size::from_kilobytes(run.usage.peak_kilobytes).into()),
            ("ncpus", job.resources().long("ncpus").unwrap_or(0).into()),
            ("vmem", Size::from_kilobytes(run.usage.peak_virtual_kilobytes).into()),
            ("walltime", Value::seconds(millis / 1000)),
        ];
        used.into_iter().map(|(name, value)| (name.into(), value)).collect()
    }

    /// A host's walltime counts from when it joined the job.
    pub(crate) fn used_on(&self, job: &Job, run: &Run, host: &str) -> Resources {
        let mut used = self.measured(job, run);
        if let Some(joined) = run.joined.get(host) {
            used.set("walltime", Value::seconds(self.elapsed(run) / 1000 - joined));
        }
        run.reported
            .get(host)
            .into_iter()
            .flat_map(Resources::iter)
            .for_each(|(name, value)| used.set(name, value.clone()));
        used
    }

    /// Amounts are summed over the hosts and JSON objects are merged. For anything else the primary host has the say.
    pub(crate) fn used_by(&self, job: &Job, run: &Run) -> Resources {
        let primary = run.chunks.first().map(|chunk| self.vnodes.host_of(chunk));
        let (mut reported, mut objects) = (Resources::default(), std::collections::BTreeMap::<_, Map<_, _>>::new());
        let sisters = run.reported.iter().filter(|(host, _)| Some(host.as_str()) != primary).map(|(_, values)| values);
        for (name, value) in
            primary.and_then(|host| run.reported.get(host)).into_iter().chain(sisters).flat_map(Resources::iter)
        {
            if let Some(object) = value.as_text().and_then(|text| serde_json::from_str::<Map<_, _>>(text).ok()) {
                objects.entry(name).or_default().extend(object);
            } else if !reported.contains(name) || name != "walltime" {
                // A value that cannot be added leaves the first one standing.
                let _ = reported.add(name, value);
            }
        }
        let mut used = self.measured(job, run);
        reported.iter().for_each(|(name, value)| used.set(name, value.clone()));
        objects.into_iter().for_each(|(name, object)| used.set(name, serde_json::Value::Object(object).to_string()));
        used
    }

    /// What has been used since the job took its present size.
    pub(super) fn used_in_phase(&self, job: &Job, run: &Run) -> Resources {
        let mut used = self.used_by(job, run);
        for (name, before) in run.used_before.iter().filter(|(name, _)| !NOT_CUMULATIVE.contains(&name.as_str())) {
            if let Some(rest) = used.get(name).and_then(|total| total.checked_sub(before)) {
                used.set(name, rest);
            }
        }
        used
    }

    /// Not worth a commit: it is measured again after a restart.
    pub(super) fn usage_measured(&mut self, key: JobKey, usage: Usage) {
        let Some(job) = self.jobs.all.get_mut(&key) else { return };
        let (limit, used) = (job.resources().long("cput"), (usage.cpu_millis / 1000) as i64);
        let Some(run) = job.run_mut() else { return };
        run.note_usage(usage);
        if let Some(limit) = limit.filter(|limit| used > *limit && run.fate.is_none()) {
            let message = Some(format!("=>> PBS: job killed: cput {used} exceeded limit {limit}"));
            self.kill(self.about_job(Op::internal(Op::HOST), key), key, Kill { message, ..Kill::new(Fate::OVER_CPUT) });
        }
    }

    pub(super) fn measure(&mut self, key: JobKey, then: impl FnOnce(&mut Self) + 'static) {
        if self.settings.simulate || !self.run(key).is_some_and(Run::has_processes) {
            return then(self);
        }
        let id = self.run_id(key);
        self.ask(Question::Measure(id.clone()), move |core, answer| {
            if let Answered::Usage(usage) = answer {
                core.run_reported(&id, crate::Report::Measured(usage));
            }
            then(core);
        });
    }
}

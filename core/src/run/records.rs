//! The accounting records of a run: `S` opens it, `u` and `c` close and open a phase, `s` follows a prune,
//! `e` closes the last phase, and `E` or `R` ends it.

use grapnel_hook_api::attribute::job;
use grapnel_hook_api::resource::{CONSUMED, CONSUMED_FIRST};
use grapnel_hook_api::{Attrs, Resources};

use super::Run;
use crate::Core;
use crate::job::{Job, JobKey};

pub(super) fn size_of(attrs: &Attrs) -> Attrs {
    let size = [job::RESOURCE_LIST, job::SCHEDSELECT, job::EXEC_HOST, job::EXEC_VNODE];
    size.iter().filter_map(|attr| Some((*attr, attrs.get(*attr)?.clone()))).collect()
}

impl Core {
    /// A size that the job once had. What has been altered since, such as its walltime, stays altered.
    pub(super) fn earlier_size(&self, job: &Job, earlier: Option<&Attrs>) -> Attrs {
        let Some(earlier) = earlier else { return size_of(&job.attrs) };
        let is_size = |name: &str| name == "select" || self.defs.get(name).is_some_and(|def| def.is_summed());
        let sizes = earlier.resources(job::RESOURCE_LIST).iter().filter(|(name, _)| is_size(name));
        let list = job.resources().iter().filter(|(name, _)| !is_size(name)).chain(sizes);
        earlier
            .clone()
            .with(job::RESOURCE_LIST, list.map(|(name, value)| (name.clone(), value.clone())).collect::<Resources>())
    }

    pub(super) fn account_run(&mut self, kind: char, key: JobKey) {
        let Some((job, run)) = self.jobs.get(key).and_then(|job| Some((job, job.run()?))) else { return };
        let first = run
            .pruned
            .as_ref()
            .or(run.first.as_ref())
            .filter(|_| kind == 'E')
            .map(|first| self.earlier_size(job, Some(first)));
        let size = first.as_ref().unwrap_or(&job.attrs);
        let record = (self.job_record(kind, job, &job.queue).field("start", run.started))
            .optional("exec_host", size.get(job::EXEC_HOST))
            .optional("exec_vnode", size.get(job::EXEC_VNODE))
            .resources("Resource_List", size.resources(job::RESOURCE_LIST));
        if matches!(kind, 'S' | 's' | 'c') {
            let mut assigned = job.resources().clone();
            assigned.retain(|name, _| self.defs.get(name).is_some_and(|def| def.has(CONSUMED | CONSUMED_FIRST)));
            return self.account(record.resources("resource_assigned", &assigned));
        }
        let mut used = if matches!(kind, 'u' | 'e') { self.used_in_phase(job, run) } else { self.used_by(job, run) };
        if let Some(ncpus) = first.as_ref().and_then(|first| first.resources(job::RESOURCE_LIST).get("ncpus")) {
            used.set("ncpus", ncpus.clone());
        }
        let record = (record.field("session", job.attrs.long(job::SESSION_ID).unwrap_or(0)))
            .field("end", if kind == 'u' { self.seconds() } else { self.end_time(run) })
            .optional("Exit_status", matches!(kind, 'E' | 'R').then(|| job.attrs.long(job::EXIT_STATUS).unwrap_or(-1)))
            .resources("resources_used", &used)
            .optional("run_count", job.attrs.get(job::RUN_COUNT));
        self.account(record);
    }

    /// A job that ended while the server was down ended then.
    fn end_time(&self, run: &Run) -> i64 {
        run.clock
            .and_then(|clock| clock.stopped)
            .filter(|_| !run.has_lost_vnodes)
            .map_or(self.seconds(), |stopped| stopped.div_euclid(1000))
    }
}

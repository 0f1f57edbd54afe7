//! Each host of a running job has its own `Variable_List`, as on PBS.

use std::collections::BTreeMap;

use grapnel_hook_api::attribute::job;
use grapnel_hook_api::{Attrs, Edit, Text, Vars};

use super::Run;
use crate::Core;
use crate::job::JobKey;

/// By name. `None` unsets.
pub(super) type Changes = BTreeMap<Vec<u8>, Option<Vec<u8>>>;

impl Run {
    /// These variables, with what hooks have changed on that host.
    pub(crate) fn variables_on(&self, host: &str, mut variables: Vars) -> Vars {
        for (name, value) in self.sister_variables.get(host).into_iter().flatten() {
            variables.assign(name, value.as_deref());
        }
        variables
    }
}

impl Core {
    pub(super) fn edit_variables_on(&mut self, key: JobKey, host: &Text, edit: &Edit) {
        let Some((job, run)) = self.jobs.get(key).and_then(|job| Some((job, job.run()?))) else { return };
        if run.chunks.first().is_some_and(|chunk| self.vnodes.host_of(chunk) == host) {
            self.update_job(key, |job| job.take_edit(edit));
            return;
        }
        let changes: Changes = if let Edit::SetVariable { name, value, .. } = edit {
            [(name.clone(), value.clone())].into()
        } else {
            let mut attrs = Attrs::default();
            edit.apply_to(&mut attrs);
            let (old, new) =
                (run.variables_on(host, job.attrs.vars(job::VARIABLE_LIST)), attrs.vars(job::VARIABLE_LIST));
            let unset = old.iter().map(|(name, _)| (name.into(), None));
            unset.chain(new.iter().map(|(name, value)| (name.into(), Some(value.into())))).collect()
        };
        self.with_run(key, |run| run.sister_variables.entry(host.clone()).or_default().extend(changes));
    }
}

//! `qalter`: modifyjob hooks see the changes, and the job that results passes every check again.

use grapnel_hook_api::attribute::{AT_CREATION, RUNNING, job};
use grapnel_hook_api::{
    Access, Attr, Attrs, Code, Edit, Event, Kind, Object, Refusal, Resources, Role, Text, Vars, resource,
};
use grapnel_wire::{Reply, Setting};

use super::admission::Plan;
use super::qsub::{check_environment, split_request};
use super::{Job, JobKey, qhold, view};
use crate::bus::{Fired, LaneId};
use crate::op::Op;
use crate::{Core, settings};

/// What an alter comes to, after the hooks.
#[derive(Default)]
struct Changes {
    attrs: Attrs,
    asked: Resources,
    translated: Resources,
    unset: Vec<(Attr, Option<Text>)>,
    /// Variables that hooks set or removed.
    variables: Vec<Edit>,
}

impl Changes {
    fn note_unsets(&mut self, edits: &[Edit]) {
        for edit in edits {
            match edit {
                Edit::Set { attr, key, value: None, .. } => self.unset.push((*attr, key.clone())),
                Edit::SetVariable { .. } => self.variables.push(edit.clone()),
                _ => {}
            }
        }
        self.unset.retain(|(attr, name)| {
            name.as_ref().map_or(!self.attrs.contains(*attr), |name| !self.asked.contains(name))
        });
    }

    fn resources(&self) -> impl Iterator<Item = &Text> {
        self.asked.iter().map(|(name, _)| name).chain(self.unset.iter().filter_map(|(_, name)| name.as_ref()))
    }
}

impl Core {
    pub(crate) fn qalter(&mut self, op: Op, key: JobKey, settings: &[Setting], variables: Vars) {
        let assignments = attempt!(self, op, self.read_settings(Kind::Job, settings, op.rank));
        if let Some(fixed) = assignments.iter().find(|assignment| assignment.attr.has(AT_CREATION)) {
            return self.conclude(
                op,
                Err(Code::ReadOnly.at(fixed.attr.name(), None).because("it is fixed when the job is submitted")),
            );
        }
        let mut given = attempt!(self, op, settings::collect(&assignments));
        if variables.byte_len() > 0 {
            given.set(job::VARIABLE_LIST, variables);
        }
        let unset = assignments.into_iter().filter(|assignment| assignment.value.is_none());
        let unset: Vec<_> = unset.map(|assignment| (assignment.attr, assignment.resource)).collect();
        self.in_lane(op, LaneId::Admission, move |core, op| {
            let job = attempt!(
                core,
                op,
                core.job(key).and_then(|job| check_user_may(&op, job, &given, &unset).map(|()| job))
            );
            let changed = Object::new(Kind::Job, core.job_id(job), given);
            let invocation = core
                .invocation(Event::ModifyJob, &op)
                .with(Role::Job, changed)
                .with(Role::OldJob, core.job_object(job));
            core.fire(op, invocation, move |core, op, fired| {
                let fired = attempt!(core, op, fired.accepted());
                let (asked, translated) = split_request(&fired, job::RESOURCE_LIST);
                let mut changes =
                    Changes { attrs: fired.main().clone(), asked, translated, unset, variables: Vec::new() };
                changes.note_unsets(&fired.edits);
                core.alter(op, key, changes, |core, op, result| core.conclude(op, result.map(|()| Reply::Done)));
            });
        });
    }

    /// A postqueuejob hook's edits are an alter too, but the job stays whatever becomes of them.
    pub(super) fn alter_after_queuing(
        &mut self,
        op: Op,
        key: JobKey,
        fired: Fired,
        then: impl FnOnce(&mut Self, Op) + 'static,
    ) {
        if fired.refusal.is_some() || fired.edits.is_empty() {
            return then(self, op);
        }
        let mut changes = Changes::default();
        fired.edits.iter().for_each(|edit| edit.apply_to(&mut changes.attrs));
        changes.asked = changes.attrs.resources(job::RESOURCE_LIST).clone();
        changes.note_unsets(&fired.edits);
        changes.translated =
            self.job(key).and_then(|job| self.translated(&self.merge_request(job, &changes.asked))).unwrap_or_default();
        self.alter(op, key, changes, |core, mut op, result| {
            op.notes
                .extend(result.err().map(|refusal| format!("the postqueuejob hooks' changes were refused: {refusal}")));
            then(core, op);
        });
    }

    fn alter(
        &mut self,
        op: Op,
        key: JobKey,
        changes: Changes,
        then: impl FnOnce(&mut Self, Op, Result<(), Refusal>) + 'static,
    ) {
        let plan = move |core: &Self, op: &Op| core.plan_alter(op, key, &changes);
        self.check_job(op, "alter", plan, move |core, op, plan| {
            let result = plan.map(|plan| {
                let depends_anew = core.update_job(key, |job| {
                    let before = std::mem::replace(job, *plan.job);
                    before.attrs.get(job::DEPEND) != job.attrs.get(job::DEPEND)
                });
                core.log("Job", core.id_of(key), format!("Job Modified at request of {}", core.at_server(op.name())));
                if depends_anew == Some(true) {
                    core.link_dependencies(key);
                }
                core.walltime_changed(key);
                core.route_later(key);
            });
            then(core, op, result);
        });
    }

    fn plan_alter(&self, op: &Op, key: JobKey, changes: &Changes) -> Result<Plan, Refusal> {
        let present = self.job(key)?;
        let mut job = Box::new(present.clone());
        job.asked = self.merge_request(present, &changes.asked).canonical();
        for (attr, name) in &changes.unset {
            match name {
                Some(name) => job.asked.remove(name),
                None if attr.value_type().is_map() => {
                    return Err(Code::BadValue.at(attr.name(), None).because("it cannot be unset whole"));
                }
                None => drop(job.attrs.take(*attr)),
            }
        }
        for (attr, value) in changes.attrs.iter().filter(|(attr, _)| *attr != job::RESOURCE_LIST) {
            let added = value.as_vars().map(|added| job.attrs.vars(attr).iter().chain(added.iter()).collect::<Vars>());
            job.attrs.set(attr, added.map_or_else(|| value.clone(), Into::into));
        }
        changes.variables.iter().for_each(|edit| edit.apply_to(&mut job.attrs));
        check_environment(job.attrs.vars(job::VARIABLE_LIST).byte_len())?;
        self.complete_output_paths(&mut job);
        job.attrs = view::without_defaults(std::mem::take(&mut job.attrs));
        if present.run().is_some() {
            self.alter_running(op, present, &mut job, changes)?;
        } else {
            if changes.resources().any(|name| self.shapes_request(name)) {
                // Where only a removal changed the request, no hook has translated what is left.
                let is_stale = changes.translated.is_empty() && !present.translated.is_empty();
                job.translated = if is_stale { self.translated(&job.asked)? } else { changes.translated.clone() };
            }
            self.choose_group(&mut job)?;
            if changes.resources().next().is_some() || job.project() != present.project() || job.group != present.group
            {
                self.settle(&mut job)?;
            }
            if job.attrs.get(job::DEPEND) != present.attrs.get(job::DEPEND) {
                self.read_dependencies(&mut job, op)?;
            }
        }
        job.attrs = std::mem::take(&mut job.attrs).canonical();
        job.shown = job.state_at(self.seconds());
        Ok(job.into())
    }

    /// A running job keeps its shape, and only staff may give it more.
    fn alter_running(&self, op: &Op, present: &Job, job: &mut Job, changes: &Changes) -> Result<(), Refusal> {
        let is_changed = |attr: &Attr| !attr.has(RUNNING) && job.attrs.get(*attr) != present.attrs.get(*attr);
        if let Some(attr) = Attr::all(Kind::Job).find(is_changed) {
            return Err(Code::FixedWhileRunning.at(attr.name(), None));
        }
        let is_fixed = |def: &resource::ResourceDef| {
            !def.has(resource::RUNNING) && (def.has(resource::STANDARD) || def.is_summed())
        };
        if let Some(name) =
            changes.resources().find(|name| self.shapes_request(name) || self.defs.get(name).is_some_and(is_fixed))
        {
            return Err(Code::FixedWhileRunning
                .at("Resource_List", Some(name))
                .because("pbs_resize changes a running job's size"));
        }
        let queue = self.queues.require(&job.queue)?;
        let (mut resolved, _) = self.resolve(&job.asked, &job.translated, Some(queue))?;
        // A release may have taken the job below a minimum, so only what is changed is held to the bounds.
        resolved.retain(|name, _| changes.resources().any(|changed| changed == name));
        for name in changes.resources() {
            let (before, after) = (present.resources().get(name), resolved.get(name));
            let grows = before.is_some_and(|before| {
                after.is_none_or(|after| after.compare(before).is_some_and(|order| order.is_gt()))
            });
            if grows && !op.is_staff() {
                return Err(Code::Unauthorized
                    .because(format!("only an operator or a manager may raise a running job's {name}")));
            }
            job.attrs.assign_resource(job::RESOURCE_LIST, name, after.cloned());
        }
        // As on PBS, staff may give a job that runs out of time more than its queue allows.
        if op.is_staff() {
            resolved.retain(|name, _| !matches!(name, "walltime" | "cput"));
        }
        self.check_bounds(&resolved, queue)
    }
}

/// Judges what the user typed, before hooks add to it with rights of their own.
fn check_user_may(op: &Op, job: &Job, given: &Attrs, unset: &[(Attr, Option<Text>)]) -> Result<(), Refusal> {
    let is_touched = |attr| given.contains(attr) || unset.contains(&(attr, None));
    if is_touched(job::HOLD_TYPES) {
        let holds = given.text(job::HOLD_TYPES).unwrap_or_default();
        let differing: String =
            "uosp".chars().filter(|hold| holds.contains(*hold) != job.holds().contains(*hold)).collect();
        qhold::check_rank(op, &differing)?;
    }
    if is_touched(job::RUN_COUNT) && given.long(job::RUN_COUNT) < job.attrs.long(job::RUN_COUNT) {
        op.require(Access::Operator)?;
    }
    Ok(())
}

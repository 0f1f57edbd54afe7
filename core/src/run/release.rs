//! Node release. Every path fires `releasenodes`, and whatever its hooks do, only the job's own sister vnodes can go.

use foldhash::HashSet;
use grapnel_hook_api::attribute::event;
use grapnel_hook_api::{Attrs, Code, Event, Invocation, Object, Refusal, Role, Text, Value};
use grapnel_wire::{Keep, Reply};

use super::reshape::NewSize;
use super::{Run, Stage};
use crate::Core;
use crate::bus::LaneId;
use crate::job::JobKey;
use crate::op::Op;

impl Core {
    pub(crate) fn release_nodes(&mut self, op: Op, key: JobKey, keep: Keep, dry_run: bool) {
        let fields = Attrs::default().with(event::CAUSE, "command").with(event::DRY_RUN, dry_run);
        let fields = match keep {
            Keep::AllBut(names) => fields.with(event::RELEASE_VNODES, Value::list(names)),
            Keep::Hosts(count) => fields.with(event::KEEP_HOSTS, i64::from(count)),
            Keep::Select(select) => fields.with(event::KEEP_SELECT, attempt!(self, op, self.fold_select(&select))),
        };
        self.release(op, key, fields, |core, op, released| core.conclude(op, released.map(Reply::Names)));
    }

    pub(super) fn release_for_stageout(&mut self, key: JobKey, then: impl FnOnce(&mut Self) + 'static) {
        self.release_unasked(key, Attrs::default().with(event::CAUSE, "stageout").with(event::KEEP_HOSTS, 0), then);
    }

    /// `job.release_nodes(keep_select=...)`.
    pub(super) fn prune(&mut self, key: JobKey, keep_select: Text, then: impl FnOnce(&mut Self) + 'static) {
        self.release_unasked(
            key,
            Attrs::default().with(event::CAUSE, "prune").with(event::KEEP_SELECT, keep_select),
            then,
        );
    }

    /// A refusal leaves the job as it is.
    fn release_unasked(&mut self, key: JobKey, fields: Attrs, then: impl FnOnce(&mut Self) + 'static) {
        let op = self.about_job(Op::internal(Op::HOST), key);
        self.release(op, key, fields.with(event::DRY_RUN, false), move |core, op, released| {
            if let Err(refusal) = released {
                core.log("Job", core.id_of(key), format!("its nodes were not released: {refusal}"));
            }
            core.done(op);
            then(core);
        });
    }

    pub(super) fn releasable(&self, key: JobKey, cause: &str) -> Result<&Run, Refusal> {
        let stages = match cause {
            "prune" => &[Stage::Beginning][..],
            "stageout" => &[Stage::Ending],
            _ => &[Stage::Launched, Stage::Running],
        };
        self.job(key)?
            .run()
            .filter(|run| stages.contains(&run.stage))
            .ok_or_else(|| Code::BadState.because("the job is not running"))
    }

    /// Gives the names that the hooks settle on.
    pub(super) fn ask_to_release(
        &mut self,
        op: Op,
        key: JobKey,
        fields: Attrs,
        then: impl FnOnce(&mut Self, Op, Result<Vec<Text>, Refusal>) + 'static,
    ) {
        let Some(job) = self.jobs.get(key) else { return then(self, op, Err(Code::UnknownJob.into())) };
        let mut invocation = self.invocation(Event::ReleaseNodes, &op).with(Role::Job, self.job_object(job));
        fields
            .iter()
            .for_each(|(attr, value)| invocation.subjects[Invocation::EVENT].object.attrs.set(attr, value.clone()));
        self.fire(op, invocation, |core, op, fired| {
            then(core, op, fired.accepted().map(|fired| fired.fields().items(event::RELEASE_VNODES).to_vec()));
        });
    }

    fn release(
        &mut self,
        op: Op,
        key: JobKey,
        fields: Attrs,
        then: impl FnOnce(&mut Self, Op, Result<Vec<Text>, Refusal>) + 'static,
    ) {
        let (cause, dry_run) =
            (Text::from(fields.text(event::CAUSE).unwrap_or_default()), fields.is_true(event::DRY_RUN));
        self.in_lane(op, LaneId::Reshape(key), move |core, op| {
            let attempt = match core.releasable(key, &cause) {
                Ok(run) => run.attempt,
                Err(refusal) => return then(core, op, Err(refusal)),
            };
            core.ask_to_release(op, key, fields, move |core, mut op, names| {
                core.measure(key, move |core| {
                    let planned = names.and_then(|names| {
                        let run = Some(core.releasable(key, &cause)?).filter(|run| run.attempt == attempt).ok_or(Code::BadState)?;
                        core.without_vnodes(run, &names)
                    });
                    let released = planned.map(|(size, names)| {
                        if let Some(host) = size.parked.iter().map(|chunk| core.vnodes.host_of(chunk)).next_back() {
                            op.notes.push(format!("the job still has part of {host}, so nobody else gets any of it until all of it is released"));
                        }
                        if !dry_run && !names.is_empty() {
                            core.log("Job", core.id_of(key), format!("released {} at request of {}", names.join(" "), core.at_server(op.name())));
                            core.reshape(key, size);
                        }
                        names
                    });
                    then(core, op, released);
                });
            });
        });
    }

    pub(crate) fn check_release(&self, run: &Run, names: &[Text]) -> Result<(), Refusal> {
        let primary = run.chunks.first().map(|chunk| self.vnodes.host_of(chunk));
        if let Some(name) =
            names.iter().find(|name| self.vnodes.id_of(name).map(|id| self.vnodes.host_name_of(id)) == primary)
        {
            return Err(Code::System.saying(format!("Can't free '{name}' since it's on a primary execution host")));
        }
        let held: HashSet<_> = run.chunks.iter().flat_map(|chunk| chunk.vnodes()).collect();
        let foreign: Vec<_> =
            names.iter().filter(|name| self.vnodes.id_of(name).is_none_or(|id| !held.contains(&id))).cloned().collect();
        match foreign.is_empty() {
            true => Ok(()),
            false => Err(Code::System
                .saying(format!("node(s) requested to be released not part of the job: {}", foreign.join(" ")))),
        }
    }

    /// The job's size without these vnodes, and their names in the job's order.
    fn without_vnodes(&self, run: &Run, names: &[Text]) -> Result<(NewSize, Vec<Text>), Refusal> {
        self.check_release(run, names)?;
        let going: HashSet<_> = names.iter().filter_map(|name| self.vnodes.id_of(name)).collect();
        let (mut chunks, mut gone) = (Vec::new(), Vec::new());
        for chunk in &run.chunks {
            let (going, staying): (Vec<_>, Vec<_>) =
                chunk.shares.iter().cloned().partition(|share| going.contains(&share.vnode));
            let is_split = !going.is_empty() && !staying.is_empty();
            gone.extend((!going.is_empty()).then(|| chunk.with_shares(going)));
            chunks.extend(
                (!staying.is_empty())
                    .then(|| chunk.with_shares(staying))
                    .map(|rest| if is_split { rest.respecified(chunk) } else { rest }),
            );
        }
        let (names, hosts) = (
            self.vnode_names(gone.iter()),
            chunks.iter().map(|chunk| self.vnodes.host_of(chunk)).collect::<HashSet<_>>(),
        );
        let parked =
            run.parked.iter().cloned().chain(gone).filter(|chunk| hosts.contains(self.vnodes.host_of(chunk))).collect();
        let select = crate::allocation::select_of(&chunks);
        Ok((NewSize { chunks, parked, schedselect: select.clone(), select }, names))
    }

    /// The job as a prune would leave it.
    pub(crate) fn pruned_object(&self, id: &str, keep_select: &str) -> Result<Object, Refusal> {
        let job = self.job(self.job_key(id)?)?;
        let run = self.releasable(job.key, "prune")?;
        let (size, _) = self.without_vnodes(run, &self.vnodes_beyond(run, keep_select, true)?)?;
        let mut pruned = job.clone();
        self.describe_size(&mut pruned.attrs, &size);
        Ok(self.job_object(&pruned))
    }
}

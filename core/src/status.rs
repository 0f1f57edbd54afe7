//! Listings for `qstat`, `qselect`, `pbsnodes`, `pbs_rstat` and `qmgr`: what a caller may see, a page at a time.

use std::borrow::Cow;

use grapnel_hook_api::attribute::{HOOKS_ONLY, PRIVATE, job, sched, server};
use grapnel_hook_api::resource::{INVISIBLE, STANDARD};
use grapnel_hook_api::{Attr, Attrs, Code, Kind, Object, Refusal, Text, ToText, Value};
use grapnel_wire::{Comparison, Criterion, Page, Status};

use crate::Core;
use crate::job::{Job, JobKey};
use crate::op::Op;
use crate::qmgr::{hook_object, resource_object};

const PAGE_OBJECTS: usize = 512;
/// Bounds the time of a page for which few objects qualify.
const PAGE_SCANS: usize = 16_384;

/// One listing's filter and projection.
struct Lens<'a> {
    core: &'a Core,
    op: &'a Op,
    wanted: Vec<Attr>,
    criteria: Vec<(&'a Criterion, Vec<Value>)>,
    hides_resources: bool,
}

impl<'a> Lens<'a> {
    fn new(core: &'a Core, op: &'a Op, status: &'a Status) -> Result<Self, Refusal> {
        let is_wanted =
            |attr: &Attr| !attr.has(HOOKS_ONLY) && status.attrs.as_ref().is_none_or(|wanted| wanted.contains(attr));
        let read = |criterion: &'a Criterion| {
            let Criterion { attr, resource, value, .. } = criterion;
            let value_type = resource
                .as_ref()
                .map_or(Ok(attr.value_type()), |name| core.defs.require(name).map(|def| def.kind.value_type()))?;
            let words: Vec<Text> = match *attr {
                job::STATE => value.chars().map(|letter| letter.to_text()).collect(),
                job::EUSER => value.split(',').map(|user| user.split('@').next().unwrap_or(user).into()).collect(),
                job::QUEUE => core
                    .queue_of_destination(value)?
                    .map(|name| core.queues.require(&name).map(|_| name))
                    .into_iter()
                    .collect::<Result<_, _>>()?,
                _ => vec![value.clone()],
            };
            let values = words.iter().map(|word| value_type.parse(word)).collect::<Result<_, _>>();
            Ok((criterion, values.map_err(|cause| Code::BadValue.at(attr.name(), resource.as_deref()).because(cause))?))
        };
        let criteria = status.criteria.iter().map(read).collect::<Result<_, Refusal>>()?;
        let hides_resources = !op.is_staff() && core.defs.iter().any(|def| def.has(INVISIBLE));
        Ok(Self { core, op, wanted: Attr::all(status.kind).filter(is_wanted).collect(), criteria, hides_resources })
    }

    /// The object, if it meets the criteria. What the caller may not see cannot be asked about either.
    fn see(
        &self,
        kind: Kind,
        name: impl FnOnce() -> Text,
        owner: &str,
        value_of: impl Fn(Attr) -> Option<Value>,
    ) -> Option<Object> {
        let is_trusted = self.op.is_staff() || self.op.name() == owner;
        let visible = |attr: Attr| match value_of(attr).filter(|_| is_trusted || !attr.has(PRIVATE))? {
            Value::Resources(mut resources) if self.hides_resources => {
                resources.retain(|name, _| self.core.defs.get(name).is_none_or(|def| !def.has(INVISIBLE)));
                Some(resources.into())
            }
            value => Some(value),
        };
        let meets = |(criterion, values): &(&Criterion, Vec<Value>)| {
            let own = visible(criterion.attr).and_then(|value| {
                criterion.resource.as_ref().map_or(Some(value.clone()), |name| value.as_resources()?.get(name).cloned())
            });
            let order = |value: &Value| {
                own.as_ref().map(|own| own.compare(value).unwrap_or_else(|| own.to_text().cmp(&value.to_text())))
            };
            let any = |holds: fn(std::cmp::Ordering) -> bool| values.iter().filter_map(order).any(holds);
            match criterion.comparison {
                Comparison::Equal => values.is_empty() || any(|order| order.is_eq()),
                Comparison::NotEqual => !any(|order| order.is_eq()),
                Comparison::Less => any(|order| order.is_lt()),
                Comparison::AtMost => any(|order| order.is_le()),
                Comparison::Greater => any(|order| order.is_gt()),
                Comparison::AtLeast => any(|order| order.is_ge()),
            }
        };
        let attrs = || self.wanted.iter().filter_map(|attr| Some((*attr, visible(*attr)?))).collect();
        self.criteria.iter().all(meets).then(|| Object::new(kind, name(), attrs()))
    }

    fn see_object(&self, object: Object) -> Option<Object> {
        self.see(object.kind, || object.name.clone(), "", |attr| object.attrs.get(attr).cloned())
    }

    fn see_job(&self, job: &Job) -> Option<Object> {
        self.see(Kind::Job, || self.core.job_id(job), &job.owner, |attr| self.core.job_value(job, attr))
    }
}

impl Core {
    pub(crate) fn status(&self, op: &Op, status: &Status) -> Result<Page, Refusal> {
        let (lens, name) = (Lens::new(self, op, status)?, status.name.as_deref().filter(|name| !name.is_empty()));
        let single = |object| self.page([(0, object)].into_iter(), |object| lens.see_object(object));
        Ok(match (status.kind, name) {
            (Kind::Job, _) => self.job_page(&lens, status, name)?,
            (Kind::Server, Some(name)) if !self.is_this_server(name.trim_start_matches('@')) => {
                return Err(Code::InvalidRequest.because(format!("this server is {}, not {name}", self.settings.name)));
            }
            (Kind::Server, _) => single(self.server_object()),
            (Kind::Sched, _) => single(self.sched_object()),
            (Kind::Queue, name) => match name.map(|name| self.queue_of_destination(name)).transpose()?.flatten() {
                Some(name) => single(self.queue_object(self.queues.require(&name)?)),
                None => self.page(
                    self.queues.iter().filter(|queue| queue.id >= status.from).map(|queue| (queue.id, queue)),
                    |queue| lens.see_object(self.queue_object(queue)),
                ),
            },
            (Kind::Vnode, Some(name)) => {
                let vnode = self.vnodes.id_of(name).and_then(|id| self.vnodes.get(id));
                single(
                    self.vnode_object(
                        vnode.ok_or_else(|| Code::UnknownNode.because(format!("there is no vnode {name}")))?,
                    ),
                )
            }
            (Kind::Vnode, None) => {
                let vnodes = self.vnodes.iter_from(status.from as usize).map(|(id, vnode)| (id as u64, vnode));
                self.page(vnodes, |vnode| {
                    lens.see(Kind::Vnode, || vnode.name.clone(), "", |attr| self.vnode_value(vnode, attr))
                })
            }
            (Kind::Resv, name) => {
                let numbers = name
                    .map(|id| self.resv(id))
                    .transpose()?
                    .map_or(status.from..=u64::MAX, |resv| resv.number..=resv.number);
                let resvs = self.resvs.range(numbers).map(|(number, resv)| (*number, resv));
                self.page(resvs, |resv| {
                    lens.see(Kind::Resv, || self.resv_id(resv), &resv.owner, |attr| self.resv_value(resv, attr))
                })
            }
            (Kind::Resource, Some(name)) => single(resource_object(self.defs.require(name)?)),
            (Kind::Resource, None) => {
                let defs = (0..)
                    .zip(self.defs.iter().filter(|def| !def.has(STANDARD) && (op.is_staff() || !def.has(INVISIBLE))));
                self.page(defs.skip(status.from as usize), |def| lens.see_object(resource_object(def)))
            }
            (Kind::Hook, name) => {
                op.require_admin()?;
                let only = name.map(|name| self.hook(name, status.builtin)).transpose()?.map(|hook| hook.id);
                let hooks = self
                    .bus
                    .hooks
                    .iter()
                    .filter(|hook| hook.is_builtin() == status.builtin && only.is_none_or(|id| id == hook.id));
                self.page((0..).zip(hooks).skip(status.from as usize), |hook| lens.see_object(hook_object(hook)))
            }
            (kind, _) => return Err(Code::InvalidRequest.because(format!("a {} cannot be listed", kind.name()))),
        })
    }

    fn sched_object(&self) -> Object {
        let scheduling = self.server.is_true(server::SCHEDULING);
        let own = Attrs::default()
            .with(sched::HOST, self.settings.name.clone())
            .with(sched::SCHEDULING, scheduling)
            .with(sched::STATE, "idle");
        Object::new(
            Kind::Sched,
            "default",
            own.iter().chain(self.sched.iter()).map(|(attr, value)| (attr, value.clone())).collect(),
        )
    }

    fn page<T>(&self, candidates: impl Iterator<Item = (u64, T)>, see: impl Fn(T) -> Option<Object>) -> Page {
        let mut page = Page { server: self.settings.name.clone(), ..Page::default() };
        for (scanned, (key, candidate)) in candidates.enumerate() {
            if page.objects.len() == PAGE_OBJECTS || scanned == PAGE_SCANS {
                page.next = Some(key);
                break;
            }
            page.objects.extend(see(candidate));
        }
        page
    }

    fn job_page(&self, lens: &Lens, status: &Status, name: Option<&str>) -> Result<Page, Refusal> {
        let sees_all = lens.op.is_staff() || self.server.is_true(server::QUERY_OTHER_JOBS);
        let (id, queue) = match name {
            Some(id) if id.starts_with(|c: char| c.is_ascii_digit()) => (Some(id), None),
            Some(destination) => (None, self.queue_of_destination(destination)?),
            None => (None, None),
        };
        queue.as_ref().map(|name| self.queues.require(name)).transpose()?;
        let is_over = |job: &Job| job.is_finished() && self.job(job.key.parent()).is_err();
        let is_listed = |job: &Job| (sees_all || job.owner == *lens.op.name()) && (status.history || !is_over(job));
        let see = |job: Cow<Job>| {
            lens.see_job(
                Some(&*job).filter(|job| is_listed(job) && queue.as_ref().is_none_or(|queue| job.queue == *queue))?,
            )
        };
        let from = JobKey(status.from);
        let with_subjobs = |job: &'_ Job| {
            let count = job.array.as_ref().filter(|_| status.subjobs).map_or(0, |array| array.range.count());
            let (key, first) = (job.key, if job.key == from.parent() { from.position().unwrap_or(0) } else { 0 });
            [key]
                .into_iter()
                .filter(move |key| *key >= from)
                .chain((first..count).map(move |position| key.subjob(position)))
        };
        let found = |key: JobKey| Some((key.0, self.job_or_subjob(key)?));
        let Some(id) = id else {
            let jobs =
                self.jobs.all.range(from.parent()..).map(|(_, job)| job).filter(|job| job.key.position().is_none());
            return Ok(match status.subjobs {
                true => self.page(jobs.flat_map(|job| with_subjobs(job)).filter_map(found), see),
                false => self.page(jobs.map(|job| (job.key.0, Cow::Borrowed(&**job))), see),
            });
        };
        let keys = self.job_keys(id)?;
        let [key] = keys[..] else {
            return Ok(self.page(keys.into_iter().filter(|key| *key >= from).filter_map(found), see));
        };
        let job = self.job_or_subjob(key).ok_or(Code::UnknownJob)?;
        if !sees_all {
            lens.op.require_owner(&job.owner)?;
        }
        if !is_listed(&job) {
            return Err(Code::JobFinished.into());
        }
        Ok(self.page(with_subjobs(&job).filter_map(found), see))
    }
}

//! checkjob for another server's job. A scratch core that is set up like that server works out the job.

use std::rc::Rc;

use grapnel_hook_api::attribute::{event, job, queue, server};
use grapnel_hook_api::{
    Attrs, Code, Edit, Event, Invocation, Kind, Object, Refusal, Resources, Role, Text, Value, text,
};

use super::{Layout, Origin, Progress};
use crate::bus::Fired;
use crate::job::DEFAULT_PROJECT;
use crate::op::Op;
use crate::queue::Queue;
use crate::{Answered, Core, Effect, Settings};

pub(super) fn cause(event: Event) -> Option<&'static str> {
    match event {
        Event::QueueJob => Some("submit"),
        Event::ModifyJob => Some("alter"),
        Event::MoveJob => Some("move"),
        _ => None,
    }
}

impl Core {
    /// Gives back `fired`, with checkjob's refusal if there is one.
    pub(super) fn check_forwarded_job(
        &mut self,
        op: Op,
        origin: Rc<Origin>,
        fired: Fired,
        then: impl FnOnce(&mut Self, Op, Fired) + 'static,
    ) {
        let is_due = fired.refusal.is_none() && self.bus.has_site_hooks(Event::CheckJob);
        let Some(cause) = cause(fired.invocation.event).filter(|_| is_due) else { return then(self, op, fired) };
        let old = fired.invocation.attrs(Role::OldJob);
        let named = [fired.main().text(job::QUEUE), old.text(job::QUEUE), fired.fields().text(event::SRC_QUEUE)];
        let queues = named.into_iter().flatten().map(Text::from).collect();
        let user = owner_of(fired.main(), &op).into();
        let (ticket, client) = (self.ticket(), origin.client);
        self.effects.push(Effect::Forwarded { client, progress: Progress::NeedsLayout { ticket, queues, user } });
        let resume = move |core: &mut Self, answer| {
            let job = match answer {
                Answered::Layout(layout) => Mirror::new(core, &origin, *layout).job(&op, &fired),
                _ => Err(Code::Unavailable.because("the server did not describe its queues")),
            };
            let links = core.forwarded_links(Event::CheckJob);
            let job = match job {
                Ok(job) => job,
                Err(_) if links.iter().all(|link| link.hook.is_audited()) => return then(core, op, fired),
                Err(refusal) => return then(core, op, Fired { refusal: Some(refusal), ..fired }),
            };
            let mut fields = fired.fields().clone().with(event::CAUSE, cause);
            fields.take(event::SRC_QUEUE);
            let invocation = Invocation::new(Event::CheckJob, core.seconds(), fired.invocation.host.clone(), 0, fields);
            core.fire_through(links, op, invocation.with(Role::Job, job), move |core, op, checked| {
                then(core, op, Fired { refusal: checked.refusal, ..fired });
            });
        };
        self.questions.insert(ticket, Box::new(resume));
    }
}

fn owner_of<'a>(job: &'a Attrs, op: &'a Op) -> &'a str {
    job.text(job::OWNER).and_then(|owner| owner.split('@').next()).unwrap_or(op.name())
}

/// PBS gives a part with no count the count of the part before it: `7+n1` has seven chunks on `n1`.
fn with_counts_carried(nodes: &str) -> Text {
    let mut count = None;
    let parts = nodes.split('+').map(|part| {
        let first = part.split([':', '#']).next().filter(|word| word.parse::<u64>().is_ok());
        count = first.or(count);
        count.filter(|_| first.is_none()).map_or(part.into(), |count| format!("{count}:{part}"))
    });
    parts.collect::<Vec<_>>().join("+").into()
}

struct Mirror<'a> {
    core: Core,
    origin: &'a Origin,
    groups: Vec<Text>,
}

impl<'a> Mirror<'a> {
    fn new(own: &Core, origin: &'a Origin, layout: Layout) -> Self {
        let mut core = Core::new(Settings { name: layout.server.name, ..Settings::default() }, own.now);
        (core.server, core.defs) = (layout.server.attrs, (*origin.defs).clone());
        layout.queues.into_iter().for_each(|queue| core.add_queue(queue.name, queue.attrs, None));
        Self { core, origin, groups: layout.groups }
    }

    /// The job as the event would leave it.
    fn job(&self, op: &Op, fired: &Fired) -> Result<Object, Refusal> {
        let (invocation, given) = (&fired.invocation, fired.main());
        let (mut attrs, asked) = match invocation.event {
            Event::ModifyJob => self.altered(fired),
            Event::MoveJob => (given.clone(), self.moved(fired)),
            _ => (self.submitted(op, fired), given.resources(job::RESOURCE_LIST).clone()),
        };
        let name =
            attrs.text(job::QUEUE).or(self.core.server.text(server::DEFAULT_QUEUE)).ok_or(Code::NoDefaultQueue)?;
        let mut queue = self.core.queues.require(name)?;
        if invocation.event != Event::ModifyJob {
            queue = self.route(queue, owner_of(&attrs, op), &asked, 0).unwrap_or(queue);
        }
        let (list, schedselect) = self.resolve(&asked, queue)?;
        attrs = attrs.with(job::QUEUE, queue.name.clone()).with(job::RESOURCE_LIST, list);
        attrs.set(job::SCHEDSELECT, schedselect);
        if !attrs.contains(job::PROJECT) {
            attrs.set(job::PROJECT, DEFAULT_PROJECT);
        }
        let id = invocation.subjects.get(Invocation::MAIN).map(|main| main.object.name.clone());
        Ok(Object::new(Kind::Job, id.unwrap_or_default(), attrs))
    }

    fn submitted(&self, op: &Op, fired: &Fired) -> Attrs {
        let (given, host) = (fired.main(), fired.fields().text(event::REQUESTOR_HOST).unwrap_or_default());
        let group = given.items(job::GROUP_LIST).first().or(self.groups.first());
        let mut attrs = given.clone().with(job::OWNER, text!("{}@{host}", op.name()));
        attrs.assign(job::EGROUP, group.and_then(|group| group.split('@').next()).map(Value::from));
        attrs.with(job::EUSER, op.name().clone())
    }

    fn altered(&self, fired: &Fired) -> (Attrs, Resources) {
        let (mut attrs, changes) = (fired.invocation.attrs(Role::OldJob).clone(), fired.main());
        let (mut asked, changed) = (attrs.resources(job::RESOURCE_LIST).clone(), changes.resources(job::RESOURCE_LIST));
        if changed.contains("nodes") {
            asked.retain(|name, _| !self.core.shapes_request(name));
        } else if changed.iter().any(|(name, _)| self.core.shapes_request(name) && name != "place")
            && !changed.contains("select")
        {
            asked.retain(|name, _| !matches!(name, "select" | "place"));
        } else {
            self.drop_totals(&mut asked);
        }
        self.origin.removed.iter().for_each(|name| asked.remove(name));
        for edit in &fired.edits {
            match edit {
                Edit::Set { key: Some(name), value: None, .. } if name != "select" => asked.remove(name),
                Edit::Set { key: None, .. } | Edit::SetVariable { .. } => edit.apply_to(&mut attrs),
                _ => {}
            }
        }
        changed.iter().for_each(|(name, value)| asked.set(name, value.clone()));
        let plain = changes.iter().filter(|(attr, _)| !attr.value_type().is_map());
        plain.for_each(|(attr, value)| attrs.set(attr, value.clone()));
        (attrs, asked)
    }

    /// PBS does not tell a hook which values were defaults, so those that equal the old queue's count as such.
    fn moved(&self, fired: &Fired) -> Resources {
        let mut asked = fired.main().resources(job::RESOURCE_LIST).clone();
        self.drop_totals(&mut asked);
        let left = fired.fields().text(event::SRC_QUEUE).and_then(|name| self.core.queues.get(name));
        let defaults = left.map(|queue| self.core.defaults_in(Some(queue))).unwrap_or_default().canonical();
        asked = asked.canonical();
        asked.retain(|name, value| defaults.get(name) != Some(value));
        asked
    }

    /// A queued job has a select, and whatever else shapes it follows from that.
    fn drop_totals(&self, list: &mut Resources) {
        if list.contains("select") {
            list.retain(|name, _| !self.core.shapes_request(name) || matches!(name, "select" | "place"));
        }
    }

    fn resolve(&self, asked: &Resources, queue: &Queue) -> Result<(Resources, Text), Refusal> {
        let mut counted = asked.clone();
        if !asked.contains("select") && self.core.defaults_in(Some(queue)).contains("select") {
            // In PBS a default select beats the old ways of asking.
            counted.retain(|name, _| name == "place" || !self.core.shapes_request(name));
            return self.core.resolve(&counted, Resources::EMPTY, Some(queue));
        }
        if let Some(nodes) = asked.text("nodes") {
            counted.set("nodes", with_counts_carried(nodes));
            // Hooks must not be shown in the chunks what PBS leaves out of them.
            counted.retain(|name, _| matches!(name, "nodes" | "select" | "place" | "ncpus" | "mem"));
        }
        let translation = self.origin.translate(&counted).or_else(|refusal| {
            // PBS may find the select that this place needs among its defaults.
            if refusal.code == Code::PlaceWithoutSelect { Ok(None) } else { Err(refusal) }
        })?;
        let parts =
            translation.map(|found| [("select".into(), found.select.into()), ("place".into(), found.place.into())]);
        self.core.resolve(asked, &parts.into_iter().flatten().collect(), Some(queue))
    }

    /// The first execution queue, from this one on, that would take the job.
    fn route<'q>(&'q self, from: &'q Queue, owner: &str, asked: &Resources, hops: usize) -> Option<&'q Queue> {
        const MAX_HOPS: usize = 8;
        if !from.routes() {
            return Some(from);
        }
        let takes = |queue: &&Queue| {
            let admits = |switch, list, names| self.core.check_list(&queue.attrs, switch, list, names).is_ok();
            let owners = [owner.into()];
            queue.attrs.is_true(queue::ENABLED)
                && admits(queue::ACL_USER_ENABLE, queue::ACL_USERS, &owners)
                && admits(queue::ACL_GROUP_ENABLE, queue::ACL_GROUPS, &self.groups)
                && self.resolve(asked, queue).and_then(|(list, _)| self.core.check_bounds(&list, queue)).is_ok()
        };
        let names = from.attrs.items(queue::ROUTE_DESTINATIONS).iter().filter(|_| hops < MAX_HOPS);
        let queues = names.filter_map(|name| self.core.queues.get(&self.core.queue_of_destination(name).ok()??));
        queues.filter(takes).find_map(|queue| self.route(queue, owner, asked, hops + 1))
    }
}

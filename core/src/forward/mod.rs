//! Events of another PBS server, to which this one is attached. They take the same lanes and chains as this
//! server's own and leave the same traces, but change nothing here: the verdict and the edits go back.

mod checkjob;
mod decision;
mod legacy;

use std::rc::Rc;
use std::sync::Arc;

pub use decision::Decision;
use foldhash::HashMap;
use grapnel_hook_api::attribute::{event, hook};
use grapnel_hook_api::event::Lane;
use grapnel_hook_api::{Attrs, Event, Events, Invocation, Object, ResourceDefs, Text, text};

use crate::bus::{Fired, Hook, LaneId, Links};
use crate::op::Op;
use crate::{ClientId, Core, Millis, Ticket, User};

/// The events that can be forwarded.
pub const EVENTS: Events = Events::of(&[
    Event::QueueJob,
    Event::ModifyJob,
    Event::MoveJob,
    Event::RunJob,
    Event::ResvSub,
    Event::ModifyResv,
    Event::ExecJobBegin,
    Event::ExecJobEpilogue,
    Event::ExecJobEnd,
    Event::ExecHostStartup,
    Event::ExecHostPeriodic,
]);

/// What an event says of the other server, beside its invocation.
#[derive(Debug)]
pub struct Origin {
    /// Chosen by the driver. It comes back with each [`Progress`].
    pub client: ClientId,
    /// Stands in for this server's own in each invocation, and is never equal to it.
    pub config_version: u64,
    pub defs: Arc<ResourceDefs>,
    /// The resources that an alter removes.
    pub removed: Vec<Text>,
    /// Those of the [`possible_hosts`] that the other server does not know.
    pub unknown_hosts: Vec<Text>,
}

pub use legacy::possible_hosts;

#[derive(Debug)]
pub enum Progress {
    /// Ends with `Answered::Layout`, or with any other answer if the other server has gone.
    NeedsLayout {
        ticket: Ticket,
        queues: Vec<Text>,
        user: Text,
    },
    Decided(Decision),
}

/// What a job's resources and route depend on.
#[derive(Debug)]
pub struct Layout {
    pub server: Object,
    /// Those that were asked for, the default queue, and all that they route to.
    pub queues: Vec<Object>,
    pub groups: Vec<Text>,
}

/// What the other server has to forward for the present hooks.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Subscription {
    pub events: Vec<Event>,
    /// The longest that the hooks of one event can take.
    pub seconds: i64,
    /// The shortest `freq` of an exechost_periodic hook.
    pub freq: Option<i64>,
    /// The hooks' events that cannot be forwarded.
    pub left_out: Vec<(Text, Event)>,
}

#[derive(Default)]
pub(crate) struct Forwarding {
    /// The server then has no rhythm of its own: its hosts are not the cluster's.
    pub is_attached: bool,
    /// When each periodic hook last ran for each host.
    last_periods: HashMap<(u64, Text), Millis>,
}

/// The subject under which the traces of the other server's job or reservation are kept.
pub fn subject(id: &str) -> Text {
    text!("attached-{}", id.split('.').next().unwrap_or(id))
}

impl Core {
    /// While it is attached, the server fires no periodic or startup event by itself.
    pub fn set_attached(&mut self, is_attached: bool) {
        self.forwarding.is_attached = is_attached;
        self.plan_periodic();
    }

    pub fn defs(&self) -> &ResourceDefs {
        &self.defs
    }

    /// The forwarded event that this hook call serves. The other server answers such a call's queries.
    pub fn forwarded_by(&self, ticket: Ticket) -> Option<ClientId> {
        Some(self.bus.caller(ticket)?.origin.as_ref()?.client)
    }

    pub fn subscription(&self) -> Subscription {
        let mut subscription = Subscription::default();
        for &event in Event::ALL.iter().filter(|event| **event != Event::CheckJob) {
            let checks = checkjob::cause(event).map(|_| self.forwarded_links(Event::CheckJob)).unwrap_or_default();
            let links = self.forwarded_links(event);
            let hooks = || links.iter().chain(checks.iter()).map(|link| &link.hook);
            if !EVENTS.contains(event) {
                subscription.left_out.extend(hooks().map(|hook| (hook.name.clone(), event)));
            } else if hooks().next().is_some() {
                subscription.events.push(event);
                let alarms = hooks().filter(|hook| !hook.is_builtin()).map(|hook| hook.number(hook::ALARM));
                subscription.seconds = subscription.seconds.max(alarms.sum());
            }
        }
        Subscription { freq: self.forwarded_freq(), ..subscription }
    }

    fn forwarded_freq(&self) -> Option<i64> {
        self.forwarded_links(Event::ExecHostPeriodic).iter().map(|link| link.hook.number(hook::FREQ)).min()
    }

    /// The other server has its own rules for what the built-in hooks do.
    fn forwarded_links(&self, event: Event) -> Links {
        let is_called = |hook: &Hook| !hook.is_builtin() || legacy::is_turned_on(hook);
        self.bus.chain(event).iter().filter(|link| is_called(&link.hook)).cloned().collect()
    }

    pub(crate) fn forward(&mut self, origin: Origin, invocation: Invocation) {
        let (event, origin) = (invocation.event, Rc::new(origin));
        let requestor = invocation.attrs(grapnel_hook_api::Role::Event).text(event::REQUESTOR).unwrap_or_default();
        let user = Arc::new(User { name: requestor.into(), ..User::default() });
        let op = Op { origin: Some(origin.clone()), user, ..Op::internal(Op::SERVER) };
        let run = move |core: &mut Self, op| {
            let (links, before) = (core.forwarded_links(event), invocation.clone());
            if event == Event::ExecHostPeriodic {
                let due = core.due_links(&links, &invocation.host);
                return core.fire_each(due, op, origin, before, Fired::of(invocation));
            }
            core.fire_through(links, op, invocation, move |core, op, fired| {
                core.check_forwarded_job(op, origin.clone(), fired, move |core, op, fired| {
                    core.send_decision(op, &origin, &before, fired);
                });
            });
        };
        match event.def().lane {
            Some(Lane::Admission) => self.in_lane(op, LaneId::Admission, run),
            Some(Lane::Run) => self.in_lane(op, LaneId::Run, run),
            None => run(self, op),
        }
    }

    /// The other server ticks at the shortest `freq`, and each hook runs at the tick nearest to its own. Last first.
    fn due_links(&mut self, links: &Links, host: &Text) -> Vec<Links> {
        let half_tick = self.forwarded_freq().unwrap_or(0) * 500;
        let due = links.iter().rev().filter(|link| {
            let last = self.forwarding.last_periods.entry((link.hook.id, host.clone())).or_default();
            let is_due = (self.now - *last).abs() + half_tick >= link.hook.number(hook::FREQ) * 1000;
            *last = if is_due { self.now } else { *last };
            is_due
        });
        due.map(|link| Links::from([link.clone()])).collect()
    }

    /// One periodic hook's reject does not stop the next.
    fn fire_each(&mut self, mut due: Vec<Links>, op: Op, origin: Rc<Origin>, before: Invocation, mut all: Fired) {
        let Some(links) = due.pop() else { return self.send_decision(op, &origin, &before, all) };
        let mut invocation = Invocation::clone(&all.invocation);
        let fields: &mut Attrs = &mut invocation.subjects[Invocation::EVENT].object.attrs;
        fields.set(event::FREQ, links[0].hook.number(hook::FREQ));
        self.fire_through(links, op, invocation, move |core, op, fired| {
            all.invocation = fired.invocation;
            all.edits.extend(fired.edits);
            core.fire_each(due, op, origin, before, all);
        });
    }
}

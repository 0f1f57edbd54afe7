//! Periodic hooks, on the server and on hosts. Each has its own rhythm, and never overlaps itself.

use std::rc::Rc;

use foldhash::HashMap;
use grapnel_hook_api::attribute::{event, hook};
use grapnel_hook_api::{Attrs, Event, Invocation, Role, Text};

use super::Link;
use crate::op::Op;
use crate::timers::Timer;
use crate::{Core, Millis};

/// When each hook is next due, on the server or on hosts: `None` while it runs.
#[derive(Default)]
pub(super) struct Schedule(HashMap<(u64, bool), Option<Millis>>);

impl Core {
    fn periodic_links(&self, on_hosts: bool) -> impl Iterator<Item = &Rc<Link>> {
        let event = if on_hosts { Event::ExecHostPeriodic } else { Event::Periodic };
        self.bus.chains.get(&event).filter(|_| !self.forwarding.is_attached).into_iter().flat_map(|links| links.iter())
    }

    /// As on PBS, a new hook runs on hosts at once, and on the server after its first period.
    pub(crate) fn plan_periodic(&mut self) {
        for on_hosts in [false, true] {
            let periods: Vec<_> =
                self.periodic_links(on_hosts).map(|link| (link.hook.id, link.hook.number(hook::FREQ) * 1000)).collect();
            for (hook, period) in periods {
                let due = match self.bus.periodic.0.get(&(hook, on_hosts)) {
                    Some(None) => continue,
                    Some(Some(due)) => (*due).min(self.now + period),
                    None if on_hosts => self.now,
                    None => self.now + period,
                };
                let slot = self.bus.periodic.0.entry((hook, on_hosts)).or_default();
                self.timers.replace(slot, Some(due), Timer::Periodic { hook, on_hosts });
            }
        }
    }

    pub(crate) fn run_periodic(&mut self, hook: u64, on_hosts: bool) {
        let Some(link) = self.periodic_links(on_hosts).find(|link| link.hook.id == hook).cloned() else {
            self.bus.periodic.0.remove(&(hook, on_hosts));
            return;
        };
        self.bus.periodic.0.insert((hook, on_hosts), None);
        let freq = link.hook.number(hook::FREQ);
        let again = move |core: &mut Self| {
            let slot = core.bus.periodic.0.entry((hook, on_hosts)).or_default();
            core.timers.replace(slot, Some(core.now + freq * 1000), Timer::Periodic { hook, on_hosts });
            core.plan_periodic();
        };
        if on_hosts {
            let (hosts, fields) = (self.vnodes.host_names(), Attrs::default().with(event::FREQ, freq));
            return self
                .go_round(Event::ExecHostPeriodic, Rc::new([link]), None, hosts, fields, move |core, _| again(core));
        }
        let op = Op::internal(Op::SERVER).about(self.settings.name.clone(), Text::default());
        let mut invocation = self.invocation(Event::Periodic, &op);
        invocation.subjects[Invocation::EVENT].object.attrs.set(event::FREQ, freq);
        let invocation = self
            .vnodes
            .iter()
            .fold(invocation, |invocation, (_, vnode)| invocation.with(Role::VnodeList, self.vnode_object(vnode)));
        self.fire_through(Rc::new([link]), op, invocation, move |core, op, fired| {
            if let Ok(fired) = fired.accepted() {
                core.apply_vnode_edits(&fired.invocation, &fired.edits);
            }
            core.done(op);
            again(core);
        });
    }
}

//! The one bus: every hook, built-in or the site's, and the chain that each event calls.

mod builtins;
mod chain;
mod hosts;
mod lanes;
mod periodic;
mod stats;
mod trace;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use builtins::{BUILTINS, Builtin};
pub(crate) use chain::Fired;
use foldhash::HashMap;
use grapnel_hook_api::attribute::hook;
use grapnel_hook_api::{Attr, Attrs, ConfigFile, Event, Events, Grants, HookSpec, Language, Text, Value, text};
use grapnel_wire::HookStats;
pub(crate) use hosts::HostVerdict;
pub(crate) use lanes::LaneId;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Core, Effect, Ticket};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Hook {
    /// Rises with the order of creation.
    pub id: u64,
    pub name: Text,
    /// Only what has been set: see [`Self::value`].
    pub attrs: Attrs,
    pub source: Option<(Language, Arc<[u8]>)>,
    pub config: Option<ConfigFile>,
    #[serde(skip)]
    pub spec: Option<Arc<HookSpec>>,
    #[serde(skip)]
    counters: Rc<RefCell<stats::Counters>>,
}

impl Hook {
    pub fn new(id: u64, name: Text) -> Self {
        Self { id, name, attrs: Attrs::default(), source: None, config: None, spec: None, counters: Rc::default() }
    }

    fn builtin(&self) -> Option<&'static Builtin> {
        BUILTINS.iter().find(|builtin| builtin.name == self.name)
    }

    pub fn is_builtin(&self) -> bool {
        self.builtin().is_some()
    }

    pub fn is_enabled(&self) -> bool {
        !self.attrs.is_false(hook::ENABLED)
    }

    /// Whether a site may disable it.
    pub fn is_policy(&self) -> bool {
        self.builtin().is_none_or(|builtin| builtin.is_policy)
    }

    /// An attribute, or PBS's default for it.
    pub fn value(&self, attr: Attr) -> Option<Value> {
        let builtin = self.builtin();
        self.attrs.get(attr).cloned().or_else(|| match attr {
            hook::TYPE => Some(if builtin.is_some() { "pbs" } else { "site" }.into()),
            hook::ENABLED => Some(true.into()),
            hook::EVENT => {
                Some(Value::list(builtin.into_iter().flat_map(|builtin| builtin.events.iter()).map(Event::name)))
            }
            hook::USER => Some("pbsadmin".into()),
            hook::ALARM => Some(30.into()),
            hook::FREQ => [Event::Periodic, Event::ExecHostPeriodic]
                .iter()
                .any(|event| self.events().contains(*event))
                .then_some(120.into()),
            hook::ORDER => Some(builtin.map_or(1, |builtin| builtin.order).into()),
            hook::DEBUG => Some(false.into()),
            hook::FAIL_ACTION => Some(Value::list(["none"])),
            _ => None,
        })
    }

    pub fn number(&self, attr: Attr) -> i64 {
        self.value(attr).and_then(|value| value.as_long()).unwrap_or(0)
    }

    pub fn events(&self) -> Events {
        let named = self.attrs.items(hook::EVENT).iter().filter_map(|name| Event::named(name).ok());
        named.fold(self.builtin().map_or(Events::NONE, |builtin| builtin.events), |events, event| events | event)
    }

    pub fn is_audited(&self) -> bool {
        self.attrs.text(hook::MODE) == Some("audit")
    }

    pub fn has_fail_action(&self, action: &str) -> bool {
        self.attrs.items(hook::FAIL_ACTION).iter().any(|set| set == action)
    }

    /// Keeps the present spec, and so its warm workers, if nothing in it has changed.
    pub fn refresh_spec(&mut self, revision: u64) {
        const DEFAULT_MEMORY: i64 = 512 << 20;
        let paths = |attr| self.attrs.items(attr).to_vec();
        let spec = self.source.clone().map(|(language, source)| HookSpec {
            name: self.name.clone(),
            revision: self.spec.as_ref().map_or(revision, |present| present.revision),
            language,
            source,
            config: self.config.clone(),
            alarm_seconds: self.number(hook::ALARM).unsigned_abs(),
            memory_bytes: self.attrs.long(hook::MEMORY).unwrap_or(DEFAULT_MEMORY).unsigned_abs(),
            grants: Grants {
                read: paths(hook::ALLOW_READ),
                write: paths(hook::ALLOW_WRITE),
                exec: paths(hook::ALLOW_EXEC),
                net: self.attrs.is_true(hook::ALLOW_NET),
                pbs: self.attrs.is_true(hook::ALLOW_PBS),
                root: self.attrs.is_true(hook::ALLOW_ROOT),
            },
            sandbox: !self.attrs.is_false(hook::SANDBOX),
            as_job_owner: self.attrs.text(hook::USER) == Some("pbsuser"),
        });
        if spec.as_ref() != self.spec.as_deref() {
            self.spec = spec.map(|spec| Arc::new(HookSpec { revision, ..spec }));
        }
    }
}

/// A hook as it was when a chain began, so that no request meets half of a change of policy.
pub(crate) struct Link {
    pub hook: Hook,
    builtin: Option<&'static Builtin>,
    version: Text,
}

pub(crate) type Links = Rc<[Rc<Link>]>;

#[derive(Default)]
pub(crate) struct Bus {
    pub hooks: Vec<Hook>,
    chains: HashMap<Event, Links>,
    /// The chains that wait for a worker.
    calls: BTreeMap<Ticket, chain::Chain>,
    lanes: lanes::Lanes,
    periodic: periodic::Schedule,
}

impl Bus {
    /// Built-in hooks that a later release adds take the ids below it.
    const FIRST_SITE_ID: u64 = 1000;

    pub fn with_builtins() -> Self {
        let hooks = BUILTINS.iter().zip(0..).map(|(builtin, id)| Hook::new(id, builtin.name.into())).collect();
        Self { hooks, ..Self::default() }
    }

    pub fn next_id(&self) -> u64 {
        self.hooks.iter().map(|hook| hook.id + 1).fold(Self::FIRST_SITE_ID, u64::max)
    }

    pub fn get(&self, name: &str) -> Option<&Hook> {
        self.hooks.iter().find(|hook| hook.name == name)
    }

    pub fn put(&mut self, hook: Hook) {
        match self.hooks.iter_mut().find(|known| known.id == hook.id) {
            Some(known) => *known = hook,
            None => self.hooks.push(hook),
        }
    }

    pub fn chain(&self, event: Event) -> Links {
        self.chains.get(&event).cloned().unwrap_or_default()
    }

    /// The operation that waits for this call.
    pub fn caller(&self, ticket: Ticket) -> Option<&crate::op::Op> {
        Some(&self.calls.get(&ticket)?.op)
    }

    /// Whether any hook would be called.
    pub fn listens(&self, event: Event) -> bool {
        self.chains.contains_key(&event)
    }

    pub fn has_site_hooks(&self, event: Event) -> bool {
        self.chains.get(&event).is_some_and(|links| links.iter().any(|link| link.builtin.is_none()))
    }

    /// The ticket of the oldest call that is still running.
    pub fn oldest_call(&self) -> Option<Ticket> {
        self.calls.keys().next().copied()
    }

    pub fn stats(&self) -> Vec<HookStats> {
        self.hooks.iter().map(|hook| hook.counters.borrow().summary(hook.name.clone(), hook.is_builtin())).collect()
    }
}

impl Core {
    /// After any change to the hooks.
    pub(crate) fn link_hooks(&mut self) {
        for position in 0..self.bus.hooks.len() {
            let revision = self.ticket();
            self.bus.hooks[position].refresh_spec(revision);
        }
        let is_live = |hook: &&Hook| hook.is_enabled() && (hook.spec.is_some() || hook.is_builtin());
        let link = |hook: &Hook| {
            let digest = hook.source.as_ref().map(|(_, source)| Sha256::digest(source));
            let version = digest.iter().flat_map(|digest| &digest[..6]).map(|byte| text!("{byte:02x}")).collect();
            Rc::new(Link { hook: hook.clone(), builtin: hook.builtin(), version })
        };
        let mut links: Vec<_> = self.bus.hooks.iter().filter(is_live).map(link).collect();
        links.sort_by_key(|link| (link.hook.number(hook::ORDER), link.hook.id));
        let chain = |event| links.iter().filter(|link| link.hook.events().contains(event)).cloned().collect::<Links>();
        self.bus.chains =
            Event::ALL.iter().map(|event| (*event, chain(*event))).filter(|(_, links)| !links.is_empty()).collect();
        let called = links.iter().filter(|link| link.hook.events() != Events::NONE);
        self.effects.retain(|effect| !matches!(effect, Effect::HooksChanged(_)));
        self.effects.push(Effect::HooksChanged(called.filter_map(|link| link.hook.spec.clone()).collect()));
        self.plan_periodic();
    }
}

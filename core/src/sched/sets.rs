//! What is worked out once from what vnodes offer: placement sets, and the hosts that meet a chunk's demands.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::convert::Infallible;
use std::rc::Rc;

use fixedbitset::FixedBitSet;
use foldhash::HashMap;
use grapnel_hook_api::attribute::{queue, sched, server, vnode};
use grapnel_hook_api::{Text, ToText, Value, text};

use super::shape::ChunkKind;
use super::{Ask, Shape};
use crate::Core;
use crate::amounts::Amounts;
use crate::vnode::{HostId, Vnode};

/// Forgets everything when its version changes or it has grown large.
pub(super) struct Cache<T>(RefCell<(u64, HashMap<Text, T>)>);

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<T: Clone> Cache<T> {
    pub fn get_or_make<E>(&self, version: u64, key: Text, make: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        const MOST_ENTRIES: usize = 8192;
        let mut cache = self.0.borrow_mut();
        if cache.0 != version || cache.1.len() == MOST_ENTRIES {
            *cache = (version, HashMap::default());
        }
        if let Some(known) = cache.1.get(&key) {
            return Ok(known.clone());
        }
        let made = make()?;
        cache.1.insert(key, made.clone());
        Ok(made)
    }
}

#[derive(Default)]
pub(super) struct Caches {
    pub shapes: Cache<Rc<Shape>>,
    filters: Cache<Rc<FixedBitSet>>,
    sets: Cache<Rc<[PlacementSet]>>,
    ranking: Cache<Option<Rc<[HostId]>>>,
}

/// The vnodes that have one value of a resource, or none.
pub(super) struct PlacementSet {
    resource: Text,
    value: Option<Text>,
    pub hosts: Vec<HostId>,
    /// Its CPUs and its memory.
    pub size: (i128, i128),
}

fn values_of(vnode: &Vnode, resource: &str) -> Vec<Option<Text>> {
    match vnode.available().get(resource) {
        Some(Value::List(items)) => items.iter().cloned().map(Some).collect(),
        value => vec![value.map(ToText::to_text)],
    }
}

impl PlacementSet {
    pub fn contains(&self, vnode: &Vnode) -> bool {
        values_of(vnode, &self.resource).contains(&self.value)
    }
}

impl Core {
    /// The queue whose vnodes a request must use; with `None` it uses those tied to no queue.
    pub(super) fn tie_of<'a>(&self, ask: &Ask<'a>) -> Option<&'a str> {
        ask.queue.map(|queue| queue.name.as_str()).filter(|queue| self.vnodes.serves(queue))
    }

    /// A host goes by the highest `Priority` among its vnodes, and then by its age.
    fn turn_of(&self, host: HostId) -> (Reverse<i64>, HostId) {
        let priorities = self.vnodes.on_host(host).filter_map(|(_, vnode)| vnode.attrs.long(vnode::PRIORITY));
        (Reverse(priorities.max().unwrap_or(0)), host)
    }

    /// The hosts in their turn, unless that is the order of their creation.
    pub(super) fn ranked_hosts(&self) -> Option<Rc<[HostId]>> {
        let Ok(hosts) = self.scheduler.caches.ranking.get_or_make(self.vnodes.version, Text::default(), || {
            let mut hosts: Vec<_> = (0..self.vnodes.hosts.len()).collect();
            hosts.sort_by_cached_key(|host| self.turn_of(*host));
            Ok::<_, Infallible>((!hosts.is_sorted()).then(|| hosts.into()))
        });
        hosts
    }

    pub(super) fn hosts_meeting(&self, kind: &ChunkKind, tie: Option<&str>) -> Rc<FixedBitSet> {
        let key = kind
            .demands
            .iter()
            .fold(Text::from(tie.unwrap_or_default()), |key, (name, value)| text!("{key}\0{name}={value}"));
        let Ok(hosts) = self.scheduler.caches.filters.get_or_make(self.vnodes.version, key, || {
            let mut hosts = FixedBitSet::with_capacity(self.vnodes.hosts.len());
            let suits = |vnode: &Vnode| {
                vnode.queue() == tie && kind.demands.iter().all(|demand| self.vnode_meets(vnode, demand))
            };
            self.vnodes.iter().filter(|(_, vnode)| suits(vnode)).for_each(|(_, vnode)| hosts.insert(vnode.host));
            Ok::<_, Infallible>(Rc::new(hosts))
        });
        hosts
    }

    /// The sets that a request is kept within, the smallest first. `None` if it is not grouped.
    pub(super) fn placement_sets(&self, ask: &Ask) -> Option<Rc<[PlacementSet]>> {
        let own_keys = ask.queue.map(|queue| queue.attrs.items(queue::NODE_GROUP_KEY)).filter(|keys| !keys.is_empty());
        let keys = match &ask.shape.place.group {
            Some(group) => std::slice::from_ref(group),
            None if self.server.is_true(server::NODE_GROUP_ENABLE) => {
                own_keys.unwrap_or(self.server.items(server::NODE_GROUP_KEY))
            }
            None => &[],
        };
        if keys.is_empty() {
            return None;
        }
        let (tie, only_explicit) = (self.tie_of(ask), self.sched.is_true(sched::ONLY_EXPLICIT_PSETS));
        let key = text!("{tie:?}\0{only_explicit}\0{}", keys.join(","));
        let make = || Ok::<_, Infallible>(self.make_sets(keys, tie, only_explicit));
        self.scheduler.caches.sets.get_or_make(self.vnodes.version, key, make).ok()
    }

    fn make_sets(&self, keys: &[Text], tie: Option<&str>, only_explicit: bool) -> Rc<[PlacementSet]> {
        let (mut sets, mut positions) = (Vec::<(PlacementSet, Amounts)>::new(), HashMap::default());
        for resource in keys {
            for (_, vnode) in self.vnodes.iter().filter(|(_, vnode)| vnode.queue() == tie) {
                for value in values_of(vnode, resource).into_iter().filter(|value| value.is_some() || !only_explicit) {
                    let position = *positions.entry((resource, value.clone())).or_insert(sets.len());
                    if position == sets.len() {
                        sets.push((
                            PlacementSet { resource: resource.clone(), value, hosts: Vec::new(), size: (0, 0) },
                            Amounts::default(),
                        ));
                    }
                    sets[position].0.hosts.push(vnode.host);
                    sets[position].1.add(&vnode.capacity, 1);
                }
            }
        }
        let (ncpus, mem) = (self.vnodes.slots.of("ncpus"), self.vnodes.slots.of("mem"));
        let finish = |(mut set, capacity): (PlacementSet, Amounts)| {
            set.hosts.sort_by_cached_key(|host| self.turn_of(*host));
            set.hosts.dedup();
            PlacementSet { size: (capacity.get(ncpus), capacity.get(mem)), ..set }
        };
        let mut sets: Vec<_> = sets.into_iter().map(finish).collect();
        sets.sort_by_key(|set| set.size);
        sets.into()
    }
}

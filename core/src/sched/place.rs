//! Placement: first fit by the hosts' priority and then their age, inside the smallest placement set that has room.

use foldhash::{HashMap, HashSet};
use grapnel_hook_api::Arrangement;
use grapnel_hook_api::attribute::sched;

use super::Ask;
use super::sets::PlacementSet;
use super::shape::ChunkKind;
use crate::Core;
use crate::allocation::{HeldChunk, Share};
use crate::amounts::{Amounts, Slot, Units, value_of};
use crate::vnode::{HostId, Vnode, VnodeId, Vnodes};

impl Core {
    /// The chunks in the order of the select, or `None` if there is no room.
    pub(crate) fn place(&self, ask: &Ask) -> Option<Vec<HeldChunk>> {
        let Some(sets) = self.placement_sets(ask) else { return self.place_in(ask, None) };
        let ncpus = self.vnodes.slots.of("ncpus");
        let wanted: Units = (ask.shape.kinds.iter())
            .flat_map(|kind| {
                kind.needs.iter().filter(|(slot, _)| *slot == ncpus).map(|(_, units)| units * Units::from(kind.count))
            })
            .sum();
        let has_kept = |set: &PlacementSet| {
            ask.kept
                .iter()
                .flat_map(HeldChunk::vnodes)
                .filter_map(|id| self.vnodes.get(id))
                .all(|vnode| set.contains(vnode))
        };
        let free =
            |set: &PlacementSet| set.hosts.iter().map(|host| self.vnodes.hosts[*host].free.get(ncpus)).sum::<Units>();
        let mut possible: Vec<_> =
            sets.iter().filter(|set| set.size.0 >= wanted && has_kept(set)).map(|set| (set, free(set))).collect();
        // Of equal sets the fullest goes first, which keeps the others whole for larger jobs.
        possible.sort_by_key(|(set, free)| (set.size, *free));
        let mut promising =
            possible.iter().filter(|(_, free)| *free >= wanted || !self.index_serves(ask) || ask.replaces.is_some());
        if let Some(chunks) = promising.find_map(|(set, _)| self.place_in(ask, Some(set))) {
            return Some(chunks);
        }
        let may_span = !self.sched.is_true(sched::DO_NOT_SPAN_PSETS);
        let fits_a_set =
            || possible.iter().rev().any(|(set, _)| self.place_in(&Ask { empty: true, ..*ask }, Some(set)).is_some());
        if may_span && !fits_a_set() { self.place_in(ask, None) } else { None }
    }

    /// Whether what hosts have free now bounds what the request can get.
    fn index_serves(&self, ask: &Ask) -> bool {
        !ask.empty && ask.within.is_none() && ask.window.start <= self.seconds() && ask.queue.is_some()
    }

    pub(super) fn place_in(&self, ask: &Ask, set: Option<&PlacementSet>) -> Option<Vec<HeldChunk>> {
        let (kinds, start) = (&ask.shape.kinds, || Placer::new(self, ask, set));
        let as_typed: Vec<_> = (0..kinds.len()).collect();
        if ask.shape.place.arrangement == Arrangement::Pack {
            let fixed = ask
                .kept
                .iter()
                .flat_map(HeldChunk::vnodes)
                .find_map(|id| Some(self.vnodes.get(id)?.host))
                .or(ask.prefers.first().copied());
            let on_host = |host| Placer { only: Some(host), ..start() }.place(&as_typed);
            return fixed.map_or_else(|| start().candidates(kinds.first()?).find_map(on_host), on_host);
        }
        start().place(&as_typed).or_else(|| {
            // An easy chunk may have taken the one host that suits a demanding one.
            let mut hardest_first = as_typed.clone();
            let difficulty = |kind: &ChunkKind| {
                (
                    self.named_host(kind).is_some(),
                    kind.demands.len(),
                    kind.needs.len(),
                    kind.needs.iter().map(|(_, units)| units).sum::<Units>(),
                )
            };
            hardest_first.sort_by_cached_key(|kind| {
                std::cmp::Reverse((*kind == 0 && !ask.prefers.is_empty(), difficulty(&kinds[*kind])))
            });
            (hardest_first != as_typed).then(|| start().place(&hardest_first))?
        })
    }

    /// The host that a chunk asks for by its name or a vnode's, if there is such a host.
    fn named_host(&self, kind: &ChunkKind) -> Option<Option<HostId>> {
        kind.demands.iter().find_map(|(name, value)| match (name.as_str(), value.as_text()?) {
            ("host", host) => Some(self.vnodes.host_id(host)),
            ("vnode", vnode) => {
                Some(self.vnodes.id_of(vnode).and_then(|id| self.vnodes.get(id)).map(|vnode| vnode.host))
            }
            _ => None,
        })
    }
}

/// One attempt, with what its earlier chunks have taken.
struct Placer<'a> {
    core: &'a Core,
    ask: &'a Ask<'a>,
    set: Option<&'a PlacementSet>,
    only: Option<HostId>,
    taken: HashMap<VnodeId, Amounts>,
    used_hosts: HashSet<HostId>,
}

impl<'a> Placer<'a> {
    fn new(core: &'a Core, ask: &'a Ask<'a>, set: Option<&'a PlacementSet>) -> Self {
        let mut placer = Self { core, ask, set, only: None, taken: HashMap::default(), used_hosts: HashSet::default() };
        ask.kept.iter().for_each(|chunk| placer.take(&chunk.shares));
        placer
    }

    fn take(&mut self, shares: &[Share]) {
        for Share { vnode, resources } in shares {
            let amounts = self.core.vnodes.slots.amounts(resources.iter().map(|(name, value)| (name, value)));
            self.taken.entry(*vnode).or_default().add(&amounts, 1);
            self.used_hosts.extend(self.core.vnodes.get(*vnode).map(|vnode| vnode.host));
        }
    }

    fn place(mut self, order: &[usize]) -> Option<Vec<HeldChunk>> {
        let (kinds, scatters) = (&self.ask.shape.kinds, self.ask.shape.place.arrangement == Arrangement::Scatter);
        let mut placed = vec![Vec::new(); kinds.len()];
        for position in order {
            let (kind, chunks) = (&kinds[*position], &mut placed[*position]);
            let primary = self.ask.prefers.first().filter(|_| *position == 0);
            for host in self.candidates(kind) {
                while chunks.len() < kind.count as usize && !(scatters && self.used_hosts.contains(&host)) {
                    let Some(shares) = self.fit(host, kind) else { break };
                    if chunks.is_empty() && primary.is_some_and(|primary| *primary != host) {
                        return None;
                    }
                    self.take(&shares);
                    chunks.push(HeldChunk { spec: kind.spec.clone(), shares, seat: 0 });
                }
                if chunks.len() == kind.count as usize {
                    break;
                }
            }
            if chunks.len() < kind.count as usize {
                return None;
            }
        }
        Some(placed.into_iter().flatten().collect())
    }

    /// The hosts that may have room for the chunk, in the order in which they are tried.
    fn candidates(&self, kind: &'a ChunkKind) -> Box<dyn Iterator<Item = HostId> + 'a> {
        let (core, ask, vnodes) = (self.core, self.ask, &self.core.vnodes);
        if let Some(host) = self.only.map(Some).or(core.named_host(kind)) {
            return Box::new(host.into_iter());
        }
        let preferred = ask.prefers.iter().copied();
        if let Some(number) = ask.within {
            let held = core
                .resvs
                .get(&number)
                .into_iter()
                .flat_map(|resv| resv.chunks())
                .filter_map(|chunk| vnodes.get(chunk.vnodes().next()?));
            return Box::new(preferred.chain(held.map(|vnode| vnode.host)));
        }
        let (uses_index, suitable) = (core.index_serves(ask), core.hosts_meeting(kind, core.tie_of(ask)));
        let has_room =
            move |free: &Amounts| !uses_index || kind.needs.iter().all(|(slot, units)| free.get(*slot) >= *units);
        let is_promising = move |host: &HostId| suitable.contains(*host) && has_room(&vnodes.hosts[*host].free);
        if let Some(set) = self.set {
            return Box::new(preferred.chain(set.hosts.iter().copied().filter(is_promising)));
        }
        if let Some(hosts) = core.ranked_hosts() {
            return Box::new(preferred.chain((0..hosts.len()).map(move |turn| hosts[turn]).filter(is_promising)));
        }
        let blocks = vnodes.block_free.iter().enumerate().filter(move |(_, most)| has_room(most));
        Box::new(preferred.chain(
            blocks.flat_map(|(block, _)| block * Vnodes::BLOCK..(block + 1) * Vnodes::BLOCK).filter(is_promising),
        ))
    }

    fn left_on(&self, id: VnodeId, vnode: &Vnode, slot: Slot) -> Units {
        (self.core.free_on(vnode, slot, self.ask) - self.taken.get(&id).map_or(0, |taken| taken.get(slot))).max(0)
    }

    /// One vnode that has the whole chunk, or else several of the host's that have it between them.
    fn fit(&self, host: HostId, kind: &ChunkKind) -> Option<Vec<Share>> {
        let is_spent =
            |id: &VnodeId| self.ask.shape.place.arrangement == Arrangement::VScatter && self.taken.contains_key(id);
        let mut usable = (self.core.vnodes.on_host(host))
            .filter(|(id, vnode)| {
                !is_spent(id)
                    && self.core.is_open_to(*id, vnode, self.ask)
                    && self.set.is_none_or(|set| set.contains(vnode))
            })
            .filter(|(_, vnode)| kind.demands.iter().all(|demand| self.core.vnode_meets(vnode, demand)));
        let has_all = |(id, vnode): &(VnodeId, &Vnode)| {
            kind.needs.iter().all(|(slot, units)| self.left_on(*id, vnode, *slot) >= *units)
        };
        if let Some((id, _)) = usable.clone().find(has_all) {
            return Some(vec![Share { vnode: id, resources: kind.consumables.clone() }]);
        }
        self.core.vnodes.on_host(host).nth(1)?;
        let (mut missing, mut shares) = (kind.needs.clone(), Vec::new());
        while shares.is_empty() || missing.iter().any(|(_, units)| *units > 0) {
            let (id, vnode) = usable.next()?;
            let mut given = Vec::new();
            for ((slot, units), (name, _)) in missing.iter_mut().zip(kind.consumables.iter()) {
                let part = self.left_on(id, vnode, *slot).min(*units);
                *units -= part;
                given.extend(
                    self.core.defs.get(name).filter(|_| part > 0).map(|def| (name.clone(), value_of(def.kind, part))),
                );
            }
            // PBS lists the resources of a divided chunk backwards.
            given.reverse();
            shares.extend((!given.is_empty()).then(|| Share { vnode: id, resources: given.into() }));
        }
        Some(shares)
    }
}

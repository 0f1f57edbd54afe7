//! Vnodes, the hosts that they make up, and an index of what each host has free.

mod booking;
mod change;
mod view;

use std::collections::BTreeSet;

pub(crate) use booking::{Booking, Claim, Holder};
use foldhash::HashMap;
use grapnel_hook_api::attribute::vnode;
use grapnel_hook_api::resource::{CONSUMED, CONSUMED_FIRST};
use grapnel_hook_api::{Attrs, ResourceDefs, Resources, Text};
use serde::{Deserialize, Serialize};

use crate::amounts::{Amounts, Slots};

/// Positions, which give the order of first fit. A deleted vnode leaves a gap.
pub(crate) type VnodeId = usize;
pub(crate) type HostId = usize;

#[derive(Serialize, Deserialize)]
pub(crate) struct Vnode {
    pub name: Text,
    /// `state` holds only what an admin or a hook set.
    pub attrs: Attrs,
    #[serde(skip)]
    pub host: HostId,
    #[serde(skip)]
    pub capacity: Amounts,
    /// The sum over `jobs`, but for those inside a reservation.
    #[serde(skip)]
    pub used: Amounts,
    #[serde(skip)]
    pub jobs: Vec<Booking>,
    /// Reservations, and the starts held for top jobs.
    #[serde(skip)]
    pub plans: Vec<Booking>,
    /// The state that modifyvnode hooks were last told of.
    #[serde(skip)]
    announced: i64,
}

impl Vnode {
    pub fn available(&self) -> &Resources {
        self.attrs.resources(vnode::RESOURCES_AVAILABLE)
    }

    pub fn is_up(&self) -> bool {
        self.attrs.long(vnode::STATE).unwrap_or(vnode::FREE) & vnode::UNAVAILABLE == 0
    }

    pub fn queue(&self) -> Option<&str> {
        self.attrs.text(vnode::QUEUE)
    }

    pub fn is_booked(&self) -> bool {
        !self.jobs.is_empty() || self.plans.iter().any(|plan| matches!(plan.holder, Holder::Resv { .. }))
    }
}

#[derive(Default)]
pub(crate) struct Host {
    pub name: Text,
    pub vnodes: Vec<VnodeId>,
    /// At least what a job outside any reservation could have here now.
    pub free: Amounts,
}

#[derive(Default)]
pub(crate) struct Vnodes {
    all: Vec<Option<Vnode>>,
    ids: HashMap<Text, VnodeId>,
    pub hosts: Vec<Host>,
    host_ids: HashMap<Text, HostId>,
    /// For each [`Self::BLOCK`] hosts, the most that any of them has free.
    pub block_free: Vec<Amounts>,
    stale_blocks: BTreeSet<usize>,
    /// Those of the consumable resources.
    pub slots: Slots,
    /// How many vnodes are tied to each queue.
    ties: HashMap<Text, usize>,
    /// The vnodes that each holder has booked.
    booked: HashMap<Holder, Vec<VnodeId>>,
    /// Vnodes whose state may have changed in this step.
    touched: Vec<VnodeId>,
    /// Counts the changes to what vnodes offer, for caches.
    pub version: u64,
}

impl Vnodes {
    pub const BLOCK: usize = 64;

    pub fn get(&self, id: VnodeId) -> Option<&Vnode> {
        self.all.get(id)?.as_ref()
    }

    fn get_mut(&mut self, id: VnodeId) -> Option<&mut Vnode> {
        self.all.get_mut(id)?.as_mut()
    }

    pub fn iter(&self) -> impl Iterator<Item = (VnodeId, &Vnode)> {
        self.iter_from(0)
    }

    pub fn iter_from(&self, first: VnodeId) -> impl Iterator<Item = (VnodeId, &Vnode)> {
        self.all.iter().enumerate().skip(first).filter_map(|(id, vnode)| Some((id, vnode.as_ref()?)))
    }

    pub fn id_of(&self, name: &str) -> Option<VnodeId> {
        self.ids.get(name).copied()
    }

    pub fn name_of(&self, id: VnodeId) -> &str {
        self.get(id).map_or("", |vnode| &vnode.name)
    }

    pub fn host_name_of(&self, id: VnodeId) -> &str {
        self.get(id).and_then(|vnode| self.hosts.get(vnode.host)).map_or("", |host| &host.name)
    }

    /// Host names ignore case, and a full name finds the host that has the short one.
    pub fn host_id(&self, name: &str) -> Option<HostId> {
        let name = Text::from(name).to_lowercase();
        let found = self.host_ids.get(&name).or_else(|| self.host_ids.get(name.split('.').next()?));
        found.copied().filter(|host| self.on_host(*host).next().is_some())
    }

    /// By its own name only.
    pub fn is_host(&self, name: &str) -> bool {
        self.host_id(name).is_some_and(|host| self.hosts[host].name.eq_ignore_ascii_case(name))
    }

    pub fn on_host(&self, host: HostId) -> impl Iterator<Item = (VnodeId, &Vnode)> + Clone {
        self.hosts.get(host).into_iter().flat_map(|host| &host.vnodes).filter_map(|id| Some((*id, self.get(*id)?)))
    }

    pub fn host_names(&self) -> Vec<Text> {
        self.hosts.iter().filter(|host| !host.vnodes.is_empty()).map(|host| host.name.clone()).collect()
    }

    /// Whether any vnode is tied to this queue.
    pub fn serves(&self, queue: &str) -> bool {
        self.ties.get(queue).is_some_and(|count| *count > 0)
    }

    /// Enters a vnode into every index.
    pub fn put(&mut self, id: VnodeId, mut vnode: Vnode, defs: &ResourceDefs) {
        let host_name = Text::from(vnode.available().text("host").unwrap_or(&vnode.name));
        vnode.host = *self.host_ids.entry(host_name.to_lowercase()).or_insert(self.hosts.len());
        if vnode.host == self.hosts.len() {
            self.hosts.push(Host { name: host_name, ..Host::default() });
        }
        let siblings = &mut self.hosts[vnode.host].vnodes;
        siblings.insert(siblings.partition_point(|sibling| *sibling < id), id);
        let consumed = |name: &str| defs.get(name).is_some_and(|def| def.has(CONSUMED | CONSUMED_FIRST));
        vnode.capacity = self.slots.amounts(vnode.available().iter().filter(|(name, _)| consumed(name)));
        if let Some(queue) = vnode.queue() {
            *self.ties.entry(queue.into()).or_default() += 1;
        }
        self.ids.insert(vnode.name.clone(), id);
        if id >= self.all.len() {
            self.all.resize_with(id + 1, || None);
        }
        self.all[id] = Some(vnode);
        self.touch(id);
    }

    fn take(&mut self, id: VnodeId) -> Option<Vnode> {
        let vnode = self.all.get_mut(id)?.take()?;
        self.ids.remove(&vnode.name);
        self.hosts[vnode.host].vnodes.retain(|sibling| *sibling != id);
        if let Some(count) = vnode.queue().and_then(|queue| self.ties.get_mut(queue)) {
            *count -= 1;
        }
        self.recount_host(vnode.host);
        Some(vnode)
    }

    fn touch(&mut self, id: VnodeId) {
        self.touched.push(id);
        if let Some(host) = self.get(id).map(|vnode| vnode.host) {
            self.recount_host(host);
        }
    }

    fn recount_host(&mut self, host: HostId) {
        let mut free = std::mem::take(&mut self.hosts[host].free);
        free.clear();
        let is_open =
            |vnode: &Vnode| vnode.is_up() && !vnode.jobs.iter().any(|job| job.exclusive && job.within.is_none());
        for (_, vnode) in self.on_host(host).filter(|(_, vnode)| is_open(vnode)) {
            vnode.capacity.iter().for_each(|(slot, units)| *free.at(slot) += (units - vnode.used.get(slot)).max(0));
        }
        let block = host / Self::BLOCK;
        if block >= self.block_free.len() {
            self.block_free.resize_with(block + 1, Amounts::default);
        }
        // Too high a figure costs only time, so lowering it can wait until the scheduler looks.
        self.block_free[block].raise_to(&free);
        self.stale_blocks.insert(block);
        self.hosts[host].free = free;
    }

    pub fn tighten_index(&mut self) {
        while let Some(block) = self.stale_blocks.pop_first() {
            let most = &mut self.block_free[block];
            most.clear();
            self.hosts.iter().skip(block * Self::BLOCK).take(Self::BLOCK).for_each(|host| most.raise_to(&host.free));
        }
    }
}

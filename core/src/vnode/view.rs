//! A vnode as `pbsnodes` and hooks see it.

use grapnel_hook_api::attribute::vnode;
use grapnel_hook_api::{Attr, Kind, Object, Resources, Text, Value};

use super::{Booking, Holder, Vnode};
use crate::Core;
use crate::amounts::{Amounts, value_of};

impl Vnode {
    fn running(&self) -> impl Iterator<Item = &Booking> {
        self.jobs.iter().filter(|booking| matches!(booking.holder, Holder::Job(_)))
    }
}

impl Core {
    pub(super) fn vnode_state(&self, vnode: &Vnode) -> i64 {
        let ncpus = self.vnodes.slots.of("ncpus");
        let busy_cpus: i128 = vnode.running().map(|job| job.amounts.get(ncpus)).sum();
        let by_jobs = match () {
            () if vnode.running().any(|job| job.exclusive) => vnode::JOB_EXCLUSIVE,
            () if busy_cpus > 0 && busy_cpus >= vnode.capacity.get(ncpus) => vnode::JOB_BUSY,
            () => vnode::FREE,
        };
        let by_resv =
            if vnode.plans.iter().any(|plan| plan.active && plan.exclusive) { vnode::RESV_EXCLUSIVE } else { 0 };
        vnode.attrs.long(vnode::STATE).unwrap_or(vnode::FREE) | by_jobs | by_resv
    }

    pub(crate) fn vnode_value(&self, vnode: &Vnode, attr: Attr) -> Option<Value> {
        let listed = |items: Vec<Text>| (!items.is_empty()).then(|| items.join(", ").into());
        match attr {
            vnode::STATE => Some(self.vnode_state(vnode).into()),
            vnode::RESOURCES_ASSIGNED => Some(self.vnode_assigned(vnode).into()),
            vnode::JOBS => listed(self.cpu_holders(vnode)),
            vnode::RESV => {
                let number =
                    |plan: &Booking| if let Holder::Resv { number, .. } = plan.holder { Some(number) } else { None };
                let numbers: std::collections::BTreeSet<_> = vnode.plans.iter().filter_map(number).collect();
                listed(
                    numbers.iter().filter_map(|number| self.resvs.get(number)).map(|resv| self.resv_id(resv)).collect(),
                )
            }
            _ => vnode.attrs.get(attr).cloned().or_else(|| match attr {
                vnode::MOM => vnode.available().get("host").cloned(),
                vnode::PCPUS => vnode.available().get("ncpus").cloned(),
                vnode::NTYPE => Some(Value::Long(0)),
                vnode::SHARING => Some(vnode::DEFAULT_SHARED.into()),
                vnode::RESV_ENABLE => Some(true.into()),
                _ => None,
            }),
        }
    }

    pub(crate) fn vnode_object(&self, vnode: &Vnode) -> Object {
        let attrs = Attr::all(Kind::Vnode).filter_map(|attr| Some((attr, self.vnode_value(vnode, attr)?)));
        Object::new(Kind::Vnode, vnode.name.clone(), attrs.collect())
    }

    /// A running reservation counts, and the jobs inside it do not.
    fn vnode_assigned(&self, vnode: &Vnode) -> Resources {
        let mut assigned = Amounts::default();
        let counted =
            vnode.running().filter(|job| job.within.is_none()).chain(vnode.plans.iter().filter(|plan| plan.active));
        counted.for_each(|booking| assigned.add(&booking.amounts, 1));
        let offered = vnode.available().iter().map(|(name, _)| name.as_str());
        let defs = offered.chain(["ncpus", "mem", "vmem"]).filter_map(|name| self.defs.get(name));
        defs.filter(|def| def.has(grapnel_hook_api::resource::CONSUMED | grapnel_hook_api::resource::CONSUMED_FIRST))
            .map(|def| (def.name.clone(), value_of(def.kind, assigned.get(self.vnodes.slots.of(&def.name)))))
            .collect()
    }

    /// `JOB/CPU` for each CPU in use.
    fn cpu_holders(&self, vnode: &Vnode) -> Vec<Text> {
        const MOST_SHOWN_FOR_A_JOB: i128 = 4096;
        let ncpus = self.vnodes.slots.of("ncpus");
        let mut entries = Vec::new();
        for booking in vnode.running().filter(|booking| !booking.seats.is_empty()) {
            let Holder::Job(key) = booking.holder else { continue };
            let id = self.id_of(key);
            for _ in 0..booking.amounts.get(ncpus).clamp(1, MOST_SHOWN_FOR_A_JOB) {
                entries.push(grapnel_hook_api::text!("{id}/{}", entries.len()));
            }
        }
        entries
    }
}

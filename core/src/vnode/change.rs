//! Adding, changing and removing vnodes, for `qmgr` and for hooks, and telling modifyvnode hooks.

use foldhash::HashMap;
use grapnel_hook_api::attribute::vnode;
use grapnel_hook_api::{Attrs, Code, Edit, Event, Invocation, Kind, Refusal, Role, Size, Text, Value};

use super::{Vnode, VnodeId};
use crate::Core;
use crate::journal::Row;
use crate::op::Op;

impl Core {
    /// The first vnode of a host offers what this machine has, unless it is told otherwise.
    pub(crate) fn add_vnode(&mut self, name: Text, mut attrs: Attrs) {
        let mom = attrs.text(vnode::MOM).and_then(|mom| mom.split('.').next());
        let host = Text::from(attrs.resources(vnode::RESOURCES_AVAILABLE).text("host").or(mom).unwrap_or(&name));
        let is_new_host = self.vnodes.host_id(&host).is_none();
        let machine: [(_, Value); 3] = [
            ("ncpus", self.settings.host_ncpus.into()),
            ("mem", Size::from_kilobytes(self.settings.host_kilobytes).into()),
            ("arch", "linux".into()),
        ];
        let own: [(_, Value); 2] = [("host", host.clone().into()), ("vnode", name.clone().into())];
        for (resource, value) in own.into_iter().chain(machine.into_iter().filter(|_| is_new_host)) {
            if !attrs.resources(vnode::RESOURCES_AVAILABLE).contains(resource) {
                attrs.assign_resource(vnode::RESOURCES_AVAILABLE, resource, Some(value));
            }
        }
        attrs.set(vnode::LAST_STATE_CHANGE_TIME, self.seconds());
        let attrs = keep_own_state(attrs);
        let announced = attrs.long(vnode::STATE).unwrap_or(vnode::FREE);
        let (capacity, used, jobs, plans) = Default::default();
        let id = self.vnodes.all.len();
        self.vnodes.put(id, Vnode { name, attrs, host: 0, capacity, used, jobs, plans, announced }, &self.defs);
        self.vnode_changed(id, true);
        if is_new_host {
            self.start_hosts(vec![host]);
        }
    }

    pub(crate) fn check_vnode(&self, present: Option<&Vnode>, attrs: &Attrs) -> Result<(), Refusal> {
        if let Some(queue) = attrs.text(vnode::QUEUE).map(|name| self.queues.require(name)).transpose()?
            && (queue.routes() || queue.resv.is_some())
        {
            return Err(Code::BadValue
                .at("queue", None)
                .because("a vnode can be tied only to an ordinary execution queue"));
        }
        let host = attrs.resources(vnode::RESOURCES_AVAILABLE).text("host");
        if host.is_some_and(|host| !vnode::is_name(host)) {
            return Err(Code::BadValue.at("resources_available", Some("host")).because("that is not a host's name"));
        }
        match present {
            Some(vnode) if vnode.is_booked() && host.is_some() && host != vnode.available().text("host") => {
                Err(Code::ObjectBusy.because(format!("{} cannot move to another host while it has work", vnode.name)))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn set_vnode_attrs(&mut self, id: VnodeId, mut attrs: Attrs) {
        let Some(present) = self.vnodes.get(id) else { return };
        for name in ["host", "vnode"] {
            if !attrs.resources(vnode::RESOURCES_AVAILABLE).contains(name) {
                attrs.assign_resource(vnode::RESOURCES_AVAILABLE, name, present.available().get(name).cloned());
            }
        }
        let attrs = keep_own_state(attrs);
        if format!("{attrs:?}") == format!("{:?}", present.attrs) {
            return;
        }
        let offer =
            [vnode::RESOURCES_AVAILABLE, vnode::QUEUE, vnode::SHARING, vnode::NO_MULTINODE_JOBS, vnode::PRIORITY];
        let offer_changed = offer.iter().any(|attr| attrs.get(*attr) != present.attrs.get(*attr));
        if let Some(vnode) = self.vnodes.take(id) {
            self.vnodes.put(id, Vnode { attrs, ..vnode }, &self.defs);
            self.vnode_changed(id, offer_changed);
            self.review_resvs_on(id);
        }
    }

    pub(crate) fn update_vnode(&mut self, id: VnodeId, change: impl FnOnce(&mut Attrs)) {
        if let Some(mut attrs) = self.vnodes.get(id).map(|vnode| vnode.attrs.clone()) {
            change(&mut attrs);
            self.set_vnode_attrs(id, attrs);
        }
    }

    pub(crate) fn remove_vnode(&mut self, id: VnodeId) {
        self.vnodes.take(id);
        self.vnode_changed(id, true);
    }

    /// After a resource's definition has changed.
    pub(crate) fn reindex_vnodes(&mut self) {
        for id in 0..self.vnodes.all.len() {
            if let Some(vnode) = self.vnodes.take(id) {
                self.vnodes.put(id, vnode, &self.defs);
            }
        }
        self.vnodes.version += 1;
    }

    fn vnode_changed(&mut self, id: VnodeId, offer_changed: bool) {
        self.journal.touch(Row::Vnode(id as u64));
        self.vnodes.version += u64::from(offer_changed);
        self.scheduler.wake();
    }

    /// Makes the edits that a chain made to its vnodes. One that core refuses is logged and left out.
    pub(crate) fn apply_vnode_edits(&mut self, invocation: &Invocation, edits: &[Edit]) {
        let mut by_target: HashMap<usize, Vec<&Edit>> = HashMap::default();
        edits
            .iter()
            .filter_map(|edit| Some((edit.target()?, edit)))
            .for_each(|(target, edit)| by_target.entry(target).or_default().push(edit));
        let is_added =
            |name: &Text| edits.iter().any(|edit| matches!(edit, Edit::AddVnode { name: added } if added == name));
        for (target, subject) in
            invocation.subjects.iter().enumerate().filter(|(_, subject)| subject.object.kind == Kind::Vnode)
        {
            let name = &subject.object.name;
            if self.vnodes.id_of(name).is_none() && is_added(name) {
                self.add_vnode(name.clone(), Attrs::default().with(vnode::MOM, invocation.host.clone()));
            }
            let (Some(edits), Some(id)) = (by_target.get(&target), self.vnodes.id_of(name)) else { continue };
            let Some(mut attrs) = self.vnodes.get(id).map(|vnode| vnode.attrs.clone()) else { continue };
            edits.iter().for_each(|edit| edit.apply_to(&mut attrs));
            match self.check_vnode(self.vnodes.get(id), &attrs) {
                Ok(()) => self.set_vnode_attrs(id, attrs.canonical()),
                Err(refusal) => self.log("Node", name.clone(), format!("a hook's change was refused: {refusal}")),
            }
        }
    }

    /// Takes the present states as known, so that a restart announces nothing.
    pub(crate) fn settle_vnode_states(&mut self) {
        for id in std::mem::take(&mut self.vnodes.touched) {
            let state = self.vnodes.get(id).map(|vnode| self.vnode_state(vnode));
            if let Some((vnode, state)) = self.vnodes.get_mut(id).zip(state) {
                vnode.announced = state;
            }
        }
    }

    pub(crate) fn announce_vnode_states(&mut self) {
        let now = self.seconds();
        for id in std::mem::take(&mut self.vnodes.touched) {
            let Some(present) = self.vnodes.get(id) else { continue };
            let (before, state) = (present.announced, self.vnode_state(present));
            if state == before {
                continue;
            }
            let old = self.bus.listens(Event::ModifyVnode).then(|| self.vnode_object(present));
            let Some(vnode) = self.vnodes.get_mut(id) else { continue };
            vnode.announced = state;
            vnode.attrs.set(vnode::LAST_STATE_CHANGE_TIME, now);
            if let Some(mut old) = old {
                let mut new = old.clone();
                new.attrs.set(vnode::LAST_STATE_CHANGE_TIME, now);
                old.attrs.set(vnode::STATE, before);
                let op = Op::internal(Op::SERVER).about(new.name.clone(), Text::default());
                let invocation =
                    self.invocation(Event::ModifyVnode, &op).with(Role::Vnode, new).with(Role::OldVnode, old);
                self.notify(op, invocation, |_| {});
            }
        }
    }
}

/// Busy and exclusive follow from the bookings, whatever anyone sets.
fn keep_own_state(mut attrs: Attrs) -> Attrs {
    let own = attrs.long(vnode::STATE).map(|state| state & (vnode::OFFLINE | vnode::DOWN));
    attrs.assign(vnode::STATE, own.filter(|state| *state != vnode::FREE).map(Value::Long));
    attrs
}

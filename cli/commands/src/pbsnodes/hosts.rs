//! Hosts, which the server knows only as the `host` resource of its vnodes.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use grapnel_hook_api::attribute::vnode;
use grapnel_hook_api::{Attrs, Kind, Object, Text, Value};
use grapnel_wire::{Criterion, Status};

use crate::listing::fields;
use crate::qselect::equal;
use crate::session::{Outcome, Session};

const VARIOUS: &str = "<various>";

pub fn host_of(vnode: &Object) -> &str {
    vnode.attrs.resources(vnode::RESOURCES_AVAILABLE).text("host").unwrap_or(&vnode.name)
}

/// Each once, out of `1.head/0, 1.head/1, 2.head/2`.
pub fn job_ids(node: &Object) -> Vec<&str> {
    let (slots, mut seen) = (node.attrs.text(vnode::JOBS).unwrap_or_default().split(','), HashSet::new());
    slots.filter_map(|slot| slot.trim().split('/').next()).filter(|id| !id.is_empty() && seen.insert(*id)).collect()
}

/// Vnodes in groups: those of one host, or each alone.
pub struct Inventory {
    groups: Vec<Vec<Object>>,
    by_group: HashMap<Text, usize>,
    by_vnode: HashMap<Text, (usize, usize)>,
}

impl Inventory {
    /// Holds at least the vnodes that these names may mean: all, if there is none.
    pub fn fetch(session: &mut Session, names: &[String], apart: bool) -> Outcome<Self> {
        let mut vnodes = Vec::new();
        match names {
            [name] => {
                if !apart {
                    let on_host =
                        Criterion { resource: Some("host".into()), ..equal(vnode::RESOURCES_AVAILABLE, name.as_str()) };
                    vnodes = session.fetch(Status { criteria: vec![on_host], ..Status::of(Kind::Vnode, None) })?;
                }
                if !vnodes.iter().any(|vnode| host_of(vnode) == name) {
                    vnodes = session.try_fetch(Status::of(Kind::Vnode, Some(name.into())))?.unwrap_or_default();
                }
            }
            _ => vnodes = session.fetch(Status::of(Kind::Vnode, None))?,
        }
        let mut inventory = Self { groups: Vec::new(), by_group: HashMap::new(), by_vnode: HashMap::new() };
        for vnode in vnodes {
            let key = if apart { &vnode.name } else { host_of(&vnode) };
            let group = *inventory.by_group.entry(key.into()).or_insert(inventory.groups.len());
            inventory.groups.resize_with(inventory.groups.len().max(group + 1), Vec::new);
            inventory.by_vnode.insert(vnode.name.clone(), (group, inventory.groups[group].len()));
            inventory.groups[group].push(vnode);
        }
        Ok(inventory)
    }

    pub fn all(&self) -> Vec<Vec<&Object>> {
        self.groups.iter().map(|vnodes| vnodes.iter().collect()).collect()
    }

    /// The group of this name, or else the one vnode.
    pub fn named(&self, name: &str) -> Option<Vec<&Object>> {
        let group = self.by_group.get(name).map(|group| self.groups[*group].iter().collect());
        group.or_else(|| self.by_vnode.get(name).map(|(group, position)| vec![&self.groups[*group][*position]]))
    }
}

/// One host out of its vnodes. Amounts are summed, and other values that differ are `<various>`.
pub fn merge<'a>(vnodes: &[&'a Object]) -> Cow<'a, Object> {
    if let [only] = vnodes {
        return Cow::Borrowed(only);
    }
    let mut attrs = Attrs::default();
    for field in vnodes.iter().flat_map(|vnode| fields(&vnode.attrs)) {
        let so_far = field.resource.map_or(attrs.get(field.attr), |name| attrs.resources(field.attr).get(name));
        let value = match (so_far, field.value) {
            (None, value) => value.clone(),
            (Some(Value::Text(jobs)), Value::Text(more)) if field.attr == vnode::JOBS => {
                format!("{jobs}, {more}").into()
            }
            (Some(first), later) if field.time().is_some() => first.as_long().max(later.as_long()).unwrap_or(0).into(),
            (Some(sum), value) => match sum.checked_add(value).filter(|_| field.resource.is_some()) {
                Some(sum) => sum,
                None if sum == value => continue,
                None => VARIOUS.into(),
            },
        };
        match field.resource {
            Some(name) => attrs.assign_resource(field.attr, name, Some(value)),
            None => attrs.set(field.attr, value),
        }
    }
    Cow::Owned(Object::new(Kind::Vnode, vnodes.first().map_or("", |vnode| host_of(vnode)), attrs))
}

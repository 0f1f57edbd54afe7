//! Answers the queries of running hooks.

use grapnel_hook_api::{Answer, Attr, Kind, Object, Query, Text, Value};

use crate::Core;
use crate::job::JobKey;

impl Core {
    /// Serves a running hook.
    pub fn answer(&self, query: &Query) -> Answer {
        match query {
            Query::Defs => Answer::Defs(self.defs.clone()),
            Query::Find { kind, name } => Answer::Object(self.find(*kind, name)),
            Query::List { kind, queue } => Answer::Keys(self.keys(*kind, queue.as_deref())),
            Query::Column { kind, keys, attr, resource } => {
                let entry = |value: Value| {
                    resource.as_ref().map_or(Some(value.clone()), |name| value.as_resources()?.get(name).cloned())
                };
                Answer::Column(
                    keys.iter().take(Query::PAGE).map(|key| self.cell(*kind, *key, *attr).and_then(entry)).collect(),
                )
            }
            Query::Prune { job, keep_select } => Answer::Object(self.pruned_object(job, keep_select).ok()),
        }
    }

    fn find(&self, kind: Kind, name: &str) -> Option<Object> {
        Some(match kind {
            Kind::Server => self.server_object(),
            Kind::Queue => self.queue_object(self.queues.get(name)?),
            Kind::Vnode => self.vnode_object(self.vnodes.get(self.vnodes.id_of(name)?)?),
            Kind::Job => self.job_object(&*self.job_or_subjob(self.job_key(name).ok()?)?),
            Kind::Resv => self.resv_object(self.resv(name).ok()?),
            _ => return None,
        })
    }

    fn keys(&self, kind: Kind, queue: Option<&str>) -> Vec<u64> {
        match kind {
            Kind::Job => self
                .jobs
                .all
                .iter()
                .filter(|(_, job)| queue.is_none_or(|queue| job.queue == queue))
                .map(|(key, _)| key.0)
                .collect(),
            Kind::Queue => self.queues.iter().map(|queue| queue.id).collect(),
            Kind::Vnode => self.vnodes.iter().map(|(id, _)| id as u64).collect(),
            Kind::Resv => self.resvs.keys().copied().collect(),
            _ => Vec::new(),
        }
    }

    /// An attribute or, with none, the object's name.
    fn cell(&self, kind: Kind, key: u64, attr: Option<Attr>) -> Option<Value> {
        let name = |name: Text| Some(Value::Text(name));
        match kind {
            Kind::Job => self
                .jobs
                .get_or_removed(JobKey(key))
                .and_then(|job| attr.map_or_else(|| name(self.job_id(job)), |attr| self.job_value(job, attr))),
            Kind::Queue => self.queues.by_id(key).and_then(|queue| {
                attr.map_or_else(|| name(queue.name.clone()), |attr| self.queue_object(queue).attrs.take(attr))
            }),
            Kind::Vnode => self
                .vnodes
                .get(key as usize)
                .and_then(|vnode| attr.map_or_else(|| name(vnode.name.clone()), |attr| self.vnode_value(vnode, attr))),
            Kind::Resv => self
                .resvs
                .get(&key)
                .and_then(|resv| attr.map_or_else(|| name(self.resv_id(resv)), |attr| self.resv_value(resv, attr))),
            _ => None,
        }
    }
}

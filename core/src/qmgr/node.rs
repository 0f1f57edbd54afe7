//! `create`, `set`, `unset` and `delete node`, and through them `pbsnodes`.

use grapnel_hook_api::attribute::vnode;
use grapnel_hook_api::{Attrs, Code, Refusal};
use grapnel_wire::Verb;

use super::applied;
use crate::Core;
use crate::settings::Assignment;
use crate::vnode::VnodeId;

impl Core {
    pub(super) fn manage_vnodes(&mut self, verb: Verb, name: &str, assignments: &[Assignment]) -> Result<(), Refusal> {
        let (name, server) = name.split_once('@').unwrap_or((name, ""));
        if !matches!(server, "default" | "active") && !self.is_this_server(server) {
            return Err(Code::UnknownNode.because(format!("this server is {}, not {server}", self.settings.name)));
        }
        if verb == Verb::Create {
            return self.create_vnode(name, assignments);
        }
        let ids: Vec<VnodeId> = match name {
            "" => self.vnodes.iter().map(|(id, _)| id).collect(),
            _ => vec![
                self.vnodes
                    .id_of(name)
                    .ok_or_else(|| Code::UnknownNode.because(format!("there is no vnode {name}")))?,
            ],
        };
        let mut changes = Vec::new();
        for (id, vnode) in ids.into_iter().filter_map(|id| Some((id, self.vnodes.get(id)?))) {
            let has_suspended = || {
                self.jobs
                    .all
                    .values()
                    .filter_map(|job| job.run())
                    .flat_map(|run| &run.chunks)
                    .any(|chunk| chunk.vnodes().any(|own| own == id))
            };
            if verb == Verb::Delete && (vnode.is_booked() || (self.has_unbooked_runs() && has_suspended())) {
                return Err(Code::ObjectBusy.because(format!("{} has jobs or reservations", vnode.name)));
            }
            let attrs = applied(&vnode.attrs, assignments)?;
            self.check_vnode(Some(vnode), &attrs)?;
            changes.push((id, attrs));
        }
        for (id, attrs) in changes {
            if verb == Verb::Delete { self.remove_vnode(id) } else { self.set_vnode_attrs(id, attrs) }
        }
        Ok(())
    }

    /// Whether some job has a run that books nothing, as a suspended one does.
    fn has_unbooked_runs(&self) -> bool {
        let runs: i64 = self
            .queues
            .iter()
            .map(|queue| {
                queue.counts[crate::job::Shown::Running as usize] + queue.counts[crate::job::Shown::Exiting as usize]
            })
            .sum();
        runs > 0
            && runs as usize
                > self.vnodes.holders().filter(|holder| matches!(holder, crate::vnode::Holder::Job(_))).count()
    }

    fn create_vnode(&mut self, name: &str, assignments: &[Assignment]) -> Result<(), Refusal> {
        if !vnode::is_name(name) {
            return Err(Code::BadValue.because("a vnode's name is made of letters, digits and -_.[]#^"));
        }
        if self.vnodes.id_of(name).is_some() {
            return Err(Code::NodeExists.into());
        }
        let attrs = applied(&Attrs::default(), assignments)?;
        self.check_vnode(None, &attrs)?;
        self.add_vnode(name.into(), attrs);
        Ok(())
    }
}

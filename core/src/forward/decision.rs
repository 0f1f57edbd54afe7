//! What goes back to the other server when the hooks are done.

use std::sync::Arc;

use foldhash::HashSet;
use grapnel_hook_api::attribute::{job, resv, vnode};
use grapnel_hook_api::{Edit, Event, Invocation, Refusal, Role, Text, text};

use super::{Origin, Progress, subject};
use crate::bus::Fired;
use crate::op::Op;
use crate::{Core, Effect};

#[derive(Debug)]
pub struct Decision {
    /// As the hooks left it. The edits name its subjects.
    pub invocation: Arc<Invocation>,
    /// Only the last edit of each thing, and only if it makes a difference.
    pub edits: Vec<Edit>,
    pub refusal: Option<Refusal>,
    pub notes: Vec<String>,
    /// What the traces of a submission are kept under, since it has no id yet.
    pub reference: Option<Text>,
}

impl Core {
    pub(super) fn send_decision(&mut self, mut op: Op, origin: &Origin, before: &Invocation, mut fired: Fired) {
        let event = before.event;
        let main = before.subjects.get(Invocation::MAIN).filter(|main| matches!(main.role, Role::Job | Role::Resv));
        let mut reference = None;
        op.subject = Some(match main.map(|main| &main.object.name) {
            None => (before.host.clone(), Text::default()),
            Some(id) if !id.is_empty() => (subject(id), owner(before).unwrap_or(op.name()).into()),
            Some(_) => {
                let made = self.new_reference();
                reference = (!op.traces.is_empty()).then(|| made.clone());
                (made, op.name().clone())
            }
        });
        fired.edits.extend(offlining(&fired));
        // As on PBS, only these keep the edits of a hook that rejects.
        let keeps_edits = fired.refusal.is_none() || event == Event::RunJob || event.is_on_host();
        let edits = if keeps_edits { net_edits(before, fired.edits) } else { Vec::new() };
        let notes = std::mem::take(&mut op.notes);
        let decision = Decision { invocation: fired.invocation, edits, refusal: fired.refusal, notes, reference };
        self.effects.push(Effect::Forwarded { client: origin.client, progress: Progress::Decided(decision) });
        self.done(op);
    }
}

fn owner(invocation: &Invocation) -> Option<&str> {
    let of_jobs = [Role::OldJob, Role::Job].into_iter().find_map(|role| invocation.attrs(role).text(job::OWNER));
    of_jobs.or(invocation.attrs(Role::OldResv).text(resv::OWNER))?.split('@').next()
}

/// `fail_action=offline_vnodes`.
fn offlining(fired: &Fired) -> Vec<Edit> {
    let invocation = &fired.invocation;
    let acts = matches!(invocation.event, Event::ExecJobBegin | Event::ExecHostStartup);
    let Some(link) = fired.failed.as_ref().filter(|link| acts && link.hook.has_fail_action("offline_vnodes")) else {
        return Vec::new();
    };
    let comment = text!("offlined by hook '{}' due to hook error", link.hook.name);
    let local = invocation.playing(Role::VnodeList).filter(|(_, vnode)| {
        invocation.event == Event::ExecHostStartup || vnode.name.split('[').next() == Some(&invocation.host)
    });
    let edits = |(target, _)| {
        [(vnode::STATE, vnode::OFFLINE.into()), (vnode::COMMENT, comment.clone().into())]
            .map(|(attr, value)| Edit::Set { target, attr, key: None, value: Some(value) })
    };
    local.flat_map(edits).collect()
}

fn net_edits(before: &Invocation, mut edits: Vec<Edit>) -> Vec<Edit> {
    // An alter holds only changes, so there an unset makes a difference even to what it does not hold.
    let is_whole = matches!(before.event, Event::QueueJob | Event::ResvSub);
    let mut seen = HashSet::default();
    edits.reverse();
    edits.retain(|edit| match edit {
        Edit::Set { target, attr, key, value } => {
            let present = before.subjects.get(*target).and_then(|subject| subject.object.attrs.get(*attr));
            let present = key.as_ref().map_or(present, |key| present?.as_resources()?.get(key));
            let key = key.as_ref().map(|key| key.as_bytes().to_vec());
            seen.insert((*target, *attr, key)) && !(is_whole && present == value.as_ref())
        }
        Edit::SetVariable { target, attr, name, .. } => seen.insert((*target, *attr, Some(name.clone()))),
        _ => true,
    });
    edits.reverse();
    edits
}

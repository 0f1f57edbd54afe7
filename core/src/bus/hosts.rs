//! Events on execution hosts: one chain for each host, a few at a time, and what their edits do.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use foldhash::HashSet;
use grapnel_hook_api::attribute::{event, vnode};
use grapnel_hook_api::{Attrs, Edit, Event, Invocation, Refusal, Role, Text, text};

use super::{Fired, Links};
use crate::Core;
use crate::job::JobKey;
use crate::op::Op;
use crate::vnode::{Holder, VnodeId};

/// What one host's chain decided.
pub(crate) struct HostVerdict {
    pub host: Text,
    pub refusal: Option<Refusal>,
    /// The refusal is no reject: a hook raised or overran.
    pub has_failed: bool,
    pub rerun: bool,
    pub delete: bool,
    pub keep_select: Option<Text>,
    /// The event's own attributes, as the hooks left them.
    pub fields: Attrs,
    pub warnings: Vec<String>,
}

impl HostVerdict {
    pub fn objects(&self) -> bool {
        self.refusal.is_some() || self.rerun || self.delete
    }

    /// For a job's comment.
    pub fn reason(&self) -> String {
        match &self.refusal {
            Some(refusal) => format!("on {}: {refusal}", self.host),
            None => format!("on {}: a hook asked for it", self.host),
        }
    }
}

type OnVerdicts = Box<dyn FnOnce(&mut Core, Vec<HostVerdict>)>;

/// One event on its way round the hosts.
struct Round {
    event: Event,
    links: Links,
    job: Option<JobKey>,
    fields: Attrs,
    waiting: VecDeque<(usize, Text)>,
    verdicts: Vec<Option<HostVerdict>>,
    running: usize,
    then: Option<OnVerdicts>,
}

impl Core {
    /// Gives the verdicts in the order of `hosts`, or none if no hook listens.
    pub(crate) fn on_hosts(
        &mut self,
        event: Event,
        job: JobKey,
        hosts: Vec<Text>,
        fields: Attrs,
        then: impl FnOnce(&mut Self, Vec<HostVerdict>) + 'static,
    ) {
        match self.bus.chains.get(&event).cloned() {
            Some(links) => self.go_round(event, links, Some(job), hosts, fields, then),
            None => then(self, Vec::new()),
        }
    }

    pub(crate) fn start_hosts(&mut self, hosts: Vec<Text>) {
        if let Some(links) =
            self.bus.chains.get(&Event::ExecHostStartup).filter(|_| !self.forwarding.is_attached).cloned()
        {
            self.go_round(Event::ExecHostStartup, links, None, hosts, Attrs::default(), |_, _| {});
        }
    }

    pub(super) fn go_round(
        &mut self,
        event: Event,
        links: Links,
        job: Option<JobKey>,
        hosts: Vec<Text>,
        fields: Attrs,
        then: impl FnOnce(&mut Self, Vec<HostVerdict>) + 'static,
    ) {
        let verdicts = hosts.iter().map(|_| None).collect();
        let waiting = hosts.into_iter().enumerate().collect();
        let round = Round { event, links, job, fields, waiting, verdicts, running: 0, then: Some(Box::new(then)) };
        self.call_next_hosts(&Rc::new(RefCell::new(round)));
    }

    fn call_next_hosts(&mut self, shared: &Rc<RefCell<Round>>) {
        /// Each invocation names all of a job's vnodes, so those of a wide job are not all made at once.
        const AT_ONCE: usize = 16;
        loop {
            let mut round = shared.borrow_mut();
            if round.running == AT_ONCE {
                return;
            }
            let Some((position, host)) = round.waiting.pop_front() else {
                let then = if round.running == 0 { round.then.take() } else { None };
                let verdicts = then.as_ref().map(|_| round.verdicts.drain(..).flatten().collect());
                drop(round);
                return then.zip(verdicts).map_or((), |(then, verdicts)| then(self, verdicts));
            };
            round.running += 1;
            let op = match round.job {
                Some(key) => self.about_job(Op::internal(Op::HOST), key),
                None => Op::internal(Op::HOST).about(host.clone(), Text::default()),
            };
            let (invocation, links, shared) =
                (self.host_invocation(&round, &op, host), round.links.clone(), shared.clone());
            drop(round);
            self.fire_through(links, op, invocation, move |core, mut op, fired| {
                let verdict = core.take_in_host_chain(fired, std::mem::take(&mut op.notes));
                core.done(op);
                let mut round = shared.borrow_mut();
                (round.verdicts[position], round.running) = (Some(verdict), round.running - 1);
                drop(round);
                core.defer(move |core| core.call_next_hosts(&shared));
            });
        }
    }

    fn host_invocation(&self, round: &Round, op: &Op, host: Text) -> Invocation {
        let mut invocation = Invocation { host: host.clone(), ..self.invocation(round.event, op) };
        let fields = &mut invocation.subjects[Invocation::EVENT].object.attrs;
        round.fields.iter().for_each(|(attr, value)| fields.set(attr, value.clone()));
        fields.set(event::REQUESTOR_HOST, host.clone());
        let local = self.vnodes.host_id(&host).into_iter().flat_map(|host| self.vnodes.on_host(host));
        let job = round.job.and_then(|key| self.jobs.get(key));
        let mut vnodes: Vec<VnodeId> =
            job.and_then(|job| job.run()).iter().flat_map(|run| &run.chunks).flat_map(|chunk| chunk.vnodes()).collect();
        vnodes.extend(local.clone().map(|(id, _)| id).filter(|id| job.is_none() || self.vnodes.name_of(*id) == host));
        if let Some(job) = job {
            invocation = invocation.with(Role::Job, self.job_on_host(job, &host));
        }
        let failed = job.and_then(|job| job.run()).map_or(&[][..], |run| &run.failed_hosts);
        let mut seen = HashSet::default();
        for vnode in vnodes.into_iter().filter(|id| seen.insert(*id)).filter_map(|id| self.vnodes.get(id)) {
            let object = self.vnode_object(vnode);
            if failed.contains(&self.vnodes.hosts[vnode.host].name)
                && round.event.def().roles.contains(&Role::FailedVnodeList)
            {
                invocation = invocation.with(Role::FailedVnodeList, object.clone());
            }
            invocation = invocation.with(Role::VnodeList, object);
        }
        if round.event.def().roles.contains(&Role::JobList) {
            let here = local.flat_map(|(_, vnode)| &vnode.jobs).filter(|booking| !booking.seats.is_empty());
            let keys: std::collections::BTreeSet<_> = here
                .filter_map(|booking| if let Holder::Job(key) = booking.holder { Some(key) } else { None })
                .collect();
            for job in keys.into_iter().filter_map(|key| self.jobs.get(key)) {
                invocation = invocation.with(Role::JobList, self.job_on_host(job, &host));
            }
        }
        invocation
    }

    /// Edits hold even when the hook rejects, as a health check relies on.
    fn take_in_host_chain(&mut self, fired: Fired, warnings: Vec<String>) -> HostVerdict {
        let (invocation, host) = (&fired.invocation, fired.invocation.host.clone());
        self.apply_vnode_edits(invocation, &fired.edits);
        self.apply_fail_action(&fired);
        let mut verdict = HostVerdict {
            host,
            refusal: None,
            has_failed: fired.failed.is_some(),
            rerun: false,
            delete: false,
            keep_select: None,
            fields: fired.fields().clone(),
            warnings,
        };
        for edit in &fired.edits {
            let subject = edit.target().and_then(|target| invocation.subjects.get(target));
            let Some(subject) = subject.filter(|subject| matches!(subject.role, Role::Job | Role::JobList)) else {
                continue;
            };
            let Ok(key) = self.job_key(&subject.object.name) else { continue };
            match (edit, subject.role) {
                (Edit::Rerun { .. }, Role::Job) => verdict.rerun = true,
                (Edit::Delete { .. }, Role::Job) => verdict.delete = true,
                (Edit::Rerun { .. } | Edit::Delete { .. }, _) => {
                    self.end_by_hook(key, matches!(edit, Edit::Delete { .. }), &verdict.reason())
                }
                (Edit::Prune { keep_select, .. }, _) => verdict.keep_select = Some(keep_select.clone()),
                _ => self.edit_running_job(key, &verdict.host, edit),
            }
        }
        HostVerdict { refusal: fired.refusal, ..verdict }
    }

    fn apply_fail_action(&mut self, fired: &Fired) {
        let (event, host) = (fired.invocation.event, self.vnodes.host_id(&fired.invocation.host));
        let ids: Vec<_> = host.into_iter().flat_map(|host| self.vnodes.on_host(host)).map(|(id, _)| id).collect();
        let comment = |hook: &str| text!("offlined by hook '{hook}' due to hook error");
        let acts = matches!(event, Event::ExecJobBegin | Event::ExecJobPrologue | Event::ExecHostStartup);
        if let Some(link) = fired.failed.as_ref().filter(|link| acts && link.hook.has_fail_action("offline_vnodes")) {
            for id in &ids {
                self.update_vnode(*id, |attrs| {
                    attrs.set(vnode::STATE, attrs.long(vnode::STATE).unwrap_or(vnode::FREE) | vnode::OFFLINE);
                    attrs.set(vnode::COMMENT, comment(&link.hook.name));
                });
            }
        }
        let recovers =
            |hook: &super::Hook| hook.events().contains(event) && hook.has_fail_action("clear_vnodes_upon_recovery");
        if event == Event::ExecHostStartup && fired.refusal.is_none() && self.bus.hooks.iter().any(recovers) {
            for id in ids {
                self.update_vnode(id, |attrs| {
                    if attrs.text(vnode::COMMENT).is_some_and(|comment| comment.starts_with("offlined by hook")) {
                        attrs.retain(|attr| attr != vnode::STATE && attr != vnode::COMMENT);
                    }
                });
            }
        }
    }
}

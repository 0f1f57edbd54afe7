//! Submits past jobs to a site. Each meets an otherwise empty server, and is deleted at once.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};

use anyhow::{Context, Result, bail};
use grapnel_hook_api::attribute::{queue, resource, server};
use grapnel_hook_api::{Answer, Event, HookSpec, Kind, Query, ResourceDefs, Text};
use grapnel_wire::{JobAction, Reply, Request, Setting, Submission, Verb};

use super::fate::{Fate, Replayed};
use super::past::{PastJob, as_options};
use crate::offline::{Offline, Restraint, Site, Workers};

/// A grant with which a hook can change something outside the replay.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Allowed {
    Write,
    Exec,
    Net,
    Pbs,
    Root,
    /// sandbox=false
    Unconfined,
}

/// Only a submission's hooks run, with none of those grants but the ones asked for.
pub struct Allowance<'a> {
    allowed: &'a [Allowed],
    pub notes: RefCell<BTreeSet<String>>,
}

impl<'a> Allowance<'a> {
    pub fn new(allowed: &'a [Allowed]) -> Self {
        Self { allowed, notes: RefCell::default() }
    }
}

impl Restraint for Allowance<'_> {
    fn fires(&self, event: Event) -> bool {
        matches!(event, Event::QueueJob | Event::CheckJob | Event::PostQueueJob)
    }

    fn adjust(&self, hook: &mut HookSpec) {
        let keeps = |grant: Allowed, setting: &str, has: bool| {
            let kept = self.allowed.contains(&grant);
            if has && !kept {
                let (name, flag) = (&hook.name, format!("{grant:?}").to_lowercase());
                self.notes.borrow_mut().insert(format!("Hook {name} ran without {setting}; --allow {flag} keeps it."));
            }
            has && kept
        };
        let grants = &mut hook.grants;
        if !keeps(Allowed::Write, "allow_write", !grants.write.is_empty()) {
            // What a hook may write it may also read, and reading does no harm.
            grants.read.append(&mut grants.write);
        }
        if !keeps(Allowed::Exec, "allow_exec", !grants.exec.is_empty()) {
            grants.exec.clear();
        }
        grants.net = keeps(Allowed::Net, "allow_net", grants.net);
        grants.pbs = keeps(Allowed::Pbs, "allow_pbs", grants.pbs);
        grants.root = keeps(Allowed::Root, "allow_root", grants.root);
        hook.sandbox = !keeps(Allowed::Unconfined, "sandbox=false", !hook.sandbox);
    }
}

pub struct Judge<'a> {
    /// The site, then the one that it is compared against.
    servers: Vec<Offline<'a>>,
    /// The resources of both.
    defs: ResourceDefs,
    /// Queues and resources that have been looked for.
    met: HashSet<(Kind, Text)>,
    pub notes: BTreeSet<String>,
}

impl<'a> Judge<'a> {
    pub fn new(sites: &[Site], workers: &'a Workers, allowance: &'a Allowance<'_>, start: i64) -> Result<Self> {
        let (mut servers, mut notes) = (Vec::new(), BTreeSet::new());
        for site in sites {
            let mut offline = site.load(workers, allowance, start, None)?;
            offline.furnish();
            let audited = offline.enforce_audited_hooks()?.into_iter();
            notes.extend(audited.map(|hook| format!("Hook {hook} is in audit mode, and was replayed as if enforced.")));
            let idle =
                vec![Setting::new(server::SCHEDULING, "false"), Setting::new(server::JOB_HISTORY_ENABLE, "false")];
            offline.direct(Verb::Set, Kind::Server, "", idle)?;
            servers.push(offline);
        }
        let mut judge = Self { servers, defs: ResourceDefs::default(), met: HashSet::new(), notes };
        judge.read_defs();
        Ok(judge)
    }

    fn read_defs(&mut self) {
        for server in self.servers.iter().rev() {
            if let Answer::Defs(defs) = server.answer(&Query::Defs) {
                defs.iter().for_each(|def| self.defs.define(def.clone()));
            }
        }
    }

    pub fn replay(&mut self, job: PastJob) -> Result<Replayed> {
        let in_chunks = job.chunk_resources();
        self.stand_in(Kind::Queue, &job.queue, false);
        in_chunks.iter().for_each(|name| self.stand_in(Kind::Resource, name, true));
        job.resources.iter().for_each(|(name, _)| self.stand_in(Kind::Resource, name, false));

        let submission = job.submission(&self.defs, &in_chunks);
        let request = as_options(&submission);
        let fate = match self.servers.as_mut_slice() {
            [site, against] => {
                submit(site, &job, submission.clone(), true)?.against(submit(against, &job, submission, true)?)
            }
            servers => submit(&mut servers[0], &job, submission, false)?,
        };
        Ok(Replayed { id: job.id, time: job.time, user: job.user, queue: job.queue, request, fate })
    }

    /// Makes a queue or resource that no site has, so that its jobs still reach the hooks.
    fn stand_in(&mut self, kind: Kind, name: &Text, on_hosts: bool) {
        const MAX_NOTED: usize = 100;
        let defined = kind == Kind::Resource && self.defs.get(name).is_some();
        if defined || name.is_empty() || !self.met.insert((kind, name.clone())) {
            return;
        }
        let settings = match kind {
            Kind::Queue if self.servers.iter().any(|server| server.find(kind, name).is_some()) => return,
            Kind::Queue => vec![Setting::new(queue::TYPE, "execution"), Setting::new(queue::ENABLED, "true")],
            _ if on_hosts => vec![Setting::new(resource::TYPE, "string"), Setting::new(resource::FLAG, "h")],
            _ => vec![Setting::new(resource::TYPE, "string")],
        };
        // A name that cannot be made leads to a refusal of the job, which the report shows.
        let made =
            self.servers.iter_mut().all(|server| server.direct(Verb::Create, kind, name, settings.clone()).is_ok());
        if made && self.notes.len() < MAX_NOTED {
            let stand_in = if kind == Kind::Queue { "a queue with no limits" } else { "a string resource" };
            self.notes.insert(format!("The site has no {} {name}, so {stand_in} stood in.", kind.name()));
        }
        if kind == Kind::Resource {
            self.read_defs();
        }
    }
}

fn submit(server: &mut Offline<'_>, job: &PastJob, submission: Submission, keep_result: bool) -> Result<Fate> {
    server.forget();
    let user = server.users.real_or_made_up(&job.user, job.group.as_ref());
    let response = server.request(&user, Request::Submit(submission))?;
    server.catch_up()?;
    let mut fate = Fate::of(std::mem::take(&mut server.journal.traces), response.result.as_ref().err());
    match response.result {
        Ok(Reply::Created(id)) => {
            if keep_result {
                fate.result = server.find(Kind::Job, &id).map(|job| job.attrs);
            }
            let delete = Request::Job { id, action: JobAction::Delete { force: true, history: false } };
            // A hook may have deleted it already.
            server.request(&server.manager(), delete).with_context(|| format!("cannot clear job {} away", job.id))?;
        }
        Ok(other) => bail!("job {} got the reply {other:?}", job.id),
        Err(_) => {}
    }
    Ok(fate)
}

//! A driver that stores rows in memory and lets a test decide when, and how, each hook call ends.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use grapnel_core::{Answered, Caller, Change, Core, Effect, Input, Millis, Question, Settings, Ticket, User};
use grapnel_hook_api::{Kind, Object, Outcome, Refusal, Verdict};
use grapnel_wire::{Directive, Operator, Reply, Request, Setting, Status, Verb};

pub const HOSTS: u32 = 6;
const START: Millis = 1_900_000_000_000;

pub struct World {
    core: Core,
    pub now: Millis,
    rows: BTreeMap<i64, Vec<u8>>,
    pub records: Vec<String>,
    /// Hook calls that have not been answered.
    calls: Vec<Ticket>,
    replies: HashMap<u64, Result<Reply, Refusal>>,
    requests: u64,
    /// Force or maintenance has been used.
    pub may_overbook: bool,
}

fn settings() -> Settings {
    Settings {
        name: "head".into(),
        admin: "root".into(),
        simulate: true,
        host_ncpus: 4,
        host_kilobytes: 4 << 20,
        ..Settings::default()
    }
}

/// From `name[.resource]=value`.
pub fn setting(text: &str) -> Setting {
    let (name, value) = text.split_once('=').unwrap();
    let (name, resource) = name.split_once('.').map_or((name, None), |(name, resource)| (name, Some(resource.into())));
    Setting { name: name.into(), resource, operator: Operator::Set, value: value.into() }
}

impl World {
    /// The last host has two vnodes.
    pub fn new() -> Self {
        let mut core = Core::new(settings(), START);
        core.furnish(HOSTS);
        let (rows, records, calls, replies) = Default::default();
        let mut world = Self { core, now: START, rows, records, calls, replies, requests: 0, may_overbook: false };
        world.qmgr(Verb::Create, Kind::Vnode, "n6[1]", &["Mom=n6", "resources_available.ncpus=4"]);
        world.qmgr(Verb::Set, Kind::Server, "", &["job_history_enable=true", "reserve_retry_time=7"]);
        world
    }

    pub fn seconds(&self) -> i64 {
        self.now / 1000
    }

    pub fn qmgr(&mut self, verb: Verb, kind: Kind, name: &str, settings: &[&str]) {
        let settings = settings.iter().copied().map(setting).collect();
        self.ask(Request::Manage(Directive { verb, kind, builtin: false, name: name.into(), settings }))
            .unwrap()
            .unwrap();
    }

    pub fn add_hook(&mut self, events: &str) {
        self.qmgr(Verb::Create, Kind::Hook, "watch", &[&format!("event={events}")]);
        let (hook, content_type) = ("watch".into(), "application/x-lua".into());
        self.ask(Request::Import { hook, builtin: false, content_type, file_name: "".into(), content: vec![].into() })
            .unwrap()
            .unwrap();
    }

    /// `None` while the request waits for a hook.
    pub fn ask(&mut self, request: Request) -> Option<Result<Reply, Refusal>> {
        self.requests += 1;
        let caller = Caller { user: Arc::new(User { name: "root".into(), ..User::default() }), hook: None };
        self.step(Input::Request { client: self.requests, caller, request });
        self.replies.get(&self.requests).cloned()
    }

    pub fn list(&mut self, kind: Kind) -> Vec<Object> {
        match self.ask(Request::Status(Status { history: true, subjobs: true, ..Status::of(kind, None) })) {
            Some(Ok(Reply::Page(page))) => page.objects,
            other => panic!("a listing gave {other:?}"),
        }
    }

    pub fn end_call(&mut self, choice: usize, rejects: bool) {
        if !self.calls.is_empty() {
            let ticket = self.calls.remove(choice % self.calls.len());
            let verdict = if rejects { Verdict::Reject("no".into()) } else { Verdict::Accept };
            self.step(Input::HookDone { ticket, outcome: Outcome { verdict, ..Outcome::default() } });
        }
    }

    pub fn end_all_calls(&mut self) {
        while !self.calls.is_empty() {
            self.end_call(0, false);
        }
    }

    pub fn pass(&mut self, millis: Millis) {
        let until = self.now + millis;
        while let Some(due) = self.core.next_wakeup().filter(|due| *due <= until) {
            self.now = self.now.max(due);
            self.step(Input::Tick);
        }
        self.now = until;
    }

    /// Calls under way and their requests are lost.
    pub fn restart(&mut self) {
        self.core = Core::restore(settings(), self.now, self.rows.clone().into_iter()).unwrap();
        self.calls.clear();
        (1..=self.requests).for_each(|client| _ = self.replies.entry(client).or_insert(Ok(Reply::Done)));
        self.step(Input::Tick);
    }

    pub fn every_request_is_answered(&self) -> bool {
        self.replies.len() as u64 == self.requests
    }

    fn step(&mut self, input: Input) {
        let mut inputs = vec![input];
        while let Some(input) = inputs.pop() {
            for effect in self.core.step(self.now, input) {
                match effect {
                    Effect::Reply { client, response } => {
                        assert!(self.replies.insert(client, response.result).is_none())
                    }
                    Effect::CallHook { ticket, .. } => self.calls.push(ticket),
                    Effect::Ask { ticket, question: Question::CheckHook(_) } => {
                        inputs.push(Input::Answered { ticket, answer: Answered::Done(Ok(())) })
                    }
                    _ => {}
                }
            }
            for change in self.core.take_changes() {
                match change {
                    Change::Put { key, row } => _ = self.rows.insert(key, row),
                    Change::Delete { key } => _ = self.rows.remove(&key),
                    Change::Account { record, .. } => self.records.push(record),
                    _ => {}
                }
            }
            assert_eq!(self.core.check_invariants(self.may_overbook), Ok(()));
            inputs.extend(
                self.core.next_wakeup().filter(|due| *due <= self.now && inputs.is_empty()).map(|_| Input::Tick),
            );
        }
    }
}

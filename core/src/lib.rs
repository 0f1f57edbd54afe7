//! Grapnel's server as a pure state machine: jobs, queues, vnodes, reservations, the scheduler and
//! the bus. It reads no clock and does no I/O.
//!
//! A request that must wait for a hook leaves a closure behind, which the hook's outcome resumes.
//! The state may have changed by then, so each closure checks again what it depends on.

#[macro_use]
mod op;

mod access;
mod accounting;
mod allocation;
mod amounts;
mod answer;
mod bus;
mod dispatch;
mod explain;
pub mod forward;
mod invariants;
mod io;
mod job;
mod journal;
pub mod matching;
mod qmgr;
mod queue;
pub mod recurrence;
mod restore;
mod resv;
mod run;
mod sched;
mod settings;
mod status;
mod timers;
mod vnode;

use std::collections::{BTreeMap, VecDeque};

use foldhash::HashMap;
use grapnel_hook_api::attribute::server;
use grapnel_hook_api::{Attrs, ResourceDefs, Resources, Text, Value};
pub use io::*;
pub use qmgr::read_resourcedef;

type Deferred = Box<dyn FnOnce(&mut Core)>;
type OnAnswer = Box<dyn FnOnce(&mut Core, Answered)>;

pub struct Core {
    settings: Settings,
    now: Millis,
    server: Attrs,
    sched: Attrs,
    defs: ResourceDefs,
    config_version: u64,
    /// The number of the next job or reservation.
    next_number: u64,
    users: access::Users,
    queues: queue::Queues,
    vnodes: vnode::Vnodes,
    jobs: job::Jobs,
    resvs: BTreeMap<u64, resv::Resv>,
    bus: bus::Bus,
    scheduler: sched::Scheduler,
    errands: run::Errands,
    timers: timers::Timers,
    journal: journal::Journal,
    forwarding: forward::Forwarding,
    next_ticket: Ticket,
    questions: HashMap<Ticket, OnAnswer>,
    /// Work that would otherwise recurse without bound, such as a chain of dependencies.
    deferred: VecDeque<Deferred>,
    effects: Vec<Effect>,
}

impl Core {
    /// An empty server: no queue and no host.
    pub fn new(settings: Settings, now: Millis) -> Self {
        let default_chunk: Resources = [("ncpus".into(), Value::Long(1))].into_iter().collect();
        let server = Attrs::default()
            .with(server::SCHEDULING, true)
            .with(server::QUERY_OTHER_JOBS, true)
            .with(server::DEFAULT_CHUNK, default_chunk);
        let mut core = Self {
            settings,
            now,
            server,
            sched: Attrs::default(),
            defs: ResourceDefs::default(),
            config_version: 1,
            next_number: 0,
            users: Default::default(),
            queues: Default::default(),
            vnodes: Default::default(),
            jobs: Default::default(),
            resvs: BTreeMap::new(),
            bus: bus::Bus::with_builtins(),
            scheduler: Default::default(),
            errands: Default::default(),
            timers: Default::default(),
            journal: Default::default(),
            forwarding: Default::default(),
            next_ticket: 0,
            questions: HashMap::default(),
            deferred: VecDeque::new(),
            effects: Vec::new(),
        };
        core.link_hooks();
        core
    }

    pub fn step(&mut self, now: Millis, input: Input) -> Vec<Effect> {
        const DEFERRED_PER_STEP: usize = 1024;
        self.now = now;
        match input {
            Input::Request { client, caller, request } => self.dispatch(client, caller, request),
            Input::Forward { origin, invocation } => self.forward(origin, invocation),
            Input::HookLogged { ticket, line } => self.hook_logged(ticket, line),
            Input::HookDone { ticket, outcome } => self.hook_done(ticket, outcome),
            Input::Answered { ticket, answer } => {
                if let Some(resume) = self.questions.remove(&ticket) {
                    resume(self, answer);
                }
            }
            Input::Run { run, report } => self.run_reported(&run, report),
            Input::ClockJumped(by) => self.clock_jumped(by),
            Input::Tick => {}
        }
        self.ring_timers();
        for _ in 0..DEFERRED_PER_STEP {
            let Some(work) = self.deferred.pop_front() else { break };
            work(self);
        }
        self.schedule();
        self.announce_vnode_states();
        std::mem::take(&mut self.effects)
    }

    /// When an `Input::Tick` is next due. A time that has passed means there is work left to do.
    pub fn next_wakeup(&self) -> Option<Millis> {
        let busy = !self.deferred.is_empty() || !self.effects.is_empty() || self.scheduler_has_work();
        if busy { Some(self.now) } else { self.timers.next() }
    }

    fn seconds(&self) -> i64 {
        self.now.div_euclid(1000)
    }

    fn defer(&mut self, work: impl FnOnce(&mut Self) + 'static) {
        self.deferred.push_back(Box::new(work));
    }

    fn ticket(&mut self) -> Ticket {
        self.next_ticket += 1;
        self.next_ticket
    }

    fn ask(&mut self, question: Question, then: impl FnOnce(&mut Self, Answered) + 'static) {
        let ticket = self.ticket();
        self.questions.insert(ticket, Box::new(then));
        self.effects.push(Effect::Ask { ticket, question });
    }

    fn log(&mut self, kind: &'static str, name: impl Into<Text>, text: String) {
        const ADMIN: u16 = 0x4;
        const JOB: u16 = 0x8;
        let class = if kind == "Job" { JOB } else { ADMIN };
        self.effects.push(Effect::Log(Log { host: None, class, kind, name: name.into(), text }));
    }
}

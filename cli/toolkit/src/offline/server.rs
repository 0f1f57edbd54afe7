//! Carries out a core's effects one after another, so that the same input always gives the same result.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};
use grapnel_core::{
    Answered, Caller, Change, ClientId, Core, Effect, Input, Millis, Paths, Question, Report, RunId, Settings, Usage,
    User,
};
use grapnel_hook_api::attribute::job;
use grapnel_hook_api::{Answer, HookSpec, Invocation, Kind, LogLine, Object, Outcome, Query, Text};
use grapnel_runtime::{Accounts, Listener};
use grapnel_wire::{Reply, Request, Response, Trace};

use super::users::Users;
use super::{MANAGER, Restraint, SERVER_NAME, Workers};

/// Work that the core puts off for no longer than this counts as part of the request that caused it.
const MOMENT: Millis = 200;
/// How long a reply is waited for, in simulated time.
const PATIENCE: Millis = 366 * 24 * 3_600_000;
/// Bounds one wait: a year of a periodic hook at its default `freq` is a quarter of this.
const MAX_TICKS: u32 = 1_000_000;

/// What has happened since the last [`Offline::forget`].
#[derive(Default)]
pub struct Journal {
    pub traces: Vec<Trace>,
    pub accounting: Vec<String>,
    /// What hooks have logged.
    pub logs: Vec<String>,
}

pub struct Offline<'a> {
    pub journal: Journal,
    pub users: Users,
    /// While this is set, hooks are gathered here instead of being checked one by one.
    pub(super) unchecked: Option<BTreeMap<Text, Arc<HookSpec>>>,
    core: Core,
    now: Millis,
    workers: &'a Workers,
    restraint: &'a dyn Restraint,
    /// The workers' spec for each of the core's revisions.
    specs: HashMap<u64, Arc<HookSpec>>,
    version_base: u64,
    manager: Arc<User>,
    client: ClientId,
    responses: VecDeque<Response>,
}

impl<'a> Offline<'a> {
    /// An empty server whose clock stands at `start`, in seconds since 1970.
    pub fn new(workers: &'a Workers, restraint: &'a dyn Restraint, start: i64) -> Self {
        let settings = Settings {
            name: SERVER_NAME.into(),
            admin: MANAGER.into(),
            simulate: true,
            host_ncpus: 32,
            host_kilobytes: 128 << 20,
            paths: Paths {
                conf_file: workers.path("pbs.conf"),
                commands: workers.path("bin"),
                runs: workers.path("runs"),
            },
            zone: None,
        };
        Self {
            journal: Journal::default(),
            users: Users::default(),
            unchecked: None,
            core: Core::new(settings, start * 1000),
            now: start * 1000,
            workers,
            restraint,
            specs: HashMap::new(),
            version_base: workers.next_version_base(),
            manager: Arc::new(User {
                name: MANAGER.into(),
                groups: vec![MANAGER.into()],
                home: "/root".into(),
                shell: "/bin/sh".into(),
            }),
            client: 0,
            responses: VecDeque::new(),
        }
    }

    /// Seconds since 1970.
    pub fn now(&self) -> i64 {
        self.now.div_euclid(1000)
    }

    pub fn manager(&self) -> Arc<User> {
        self.manager.clone()
    }

    /// Adds the default queue and hosts, where there are none.
    pub fn furnish(&mut self) {
        self.core.furnish(4);
        self.step(Input::Tick);
    }

    pub fn forget(&mut self) {
        self.journal = Journal::default();
    }

    /// What a hook would be told.
    pub fn answer(&self, query: &Query) -> Answer {
        self.core.answer(query)
    }

    pub fn find(&self, kind: Kind, name: &str) -> Option<Object> {
        match self.answer(&Query::Find { kind, name: name.into() }) {
            Answer::Object(object) => object,
            _ => None,
        }
    }

    /// The first response to a request.
    pub fn request(&mut self, user: &Arc<User>, request: Request) -> Result<Response> {
        self.client += 1;
        self.responses.clear();
        self.step(Input::Request { client: self.client, caller: Caller { user: user.clone(), hook: None }, request });
        self.next_response()
    }

    /// Lets as much time pass as the next response takes.
    pub fn next_response(&mut self) -> Result<Response> {
        self.tick_until(self.now + PATIENCE, |server| !server.responses.is_empty())?;
        self.responses.pop_front().ok_or_else(|| anyhow!("the command would wait for ever"))
    }

    /// A manager's request that is meant to succeed.
    pub fn manage(&mut self, request: Request) -> Result<Reply> {
        Ok(self.request(&self.manager(), request)?.result?)
    }

    /// Does the work that is due, such as a scheduling cycle.
    pub fn settle(&mut self) -> Result<()> {
        self.tick_until(self.now + MOMENT, |_| false)
    }

    /// As `settle`, with the clock standing still, so that periodic work never falls due.
    pub fn catch_up(&mut self) -> Result<()> {
        self.tick_until(self.now, |_| false)
    }

    pub fn wait(&mut self, seconds: i64) -> Result<()> {
        let end = self.now + seconds * 1000;
        self.tick_until(end, |_| false)?;
        self.now = end;
        self.settle()
    }

    /// Ends a running job as if its script had exited.
    pub fn end(&mut self, job: &Object, status: i64) -> Result<()> {
        ensure!(job.attrs.contains(job::EXEC_VNODE), "job {} is not running", job.name);
        let run = RunId { job: job.name.clone(), attempt: job.attrs.long(job::RUN_COUNT).unwrap_or(1).try_into()? };
        self.step(Input::Run { run, report: Report::Exited { status, usage: Usage::default(), at: self.now } });
        self.settle()
    }

    fn tick_until(&mut self, end: Millis, done: impl Fn(&Self) -> bool) -> Result<()> {
        for _ in 0..MAX_TICKS {
            let due = if done(self) { None } else { self.core.next_wakeup() };
            let Some(due) = due.filter(|due| *due <= end) else { return Ok(()) };
            self.now = self.now.max(due);
            self.step(Input::Tick);
        }
        bail!("more than {MAX_TICKS} timed events would pass: wait less long, or raise the hooks' freq")
    }

    fn step(&mut self, input: Input) {
        let mut effects = VecDeque::from(self.core.step(self.now, input));
        while let Some(effect) = effects.pop_front() {
            if let Some(input) = self.carry_out(effect) {
                effects.extend(self.core.step(self.now, input));
            }
        }
        self.take_records();
    }

    fn take_records(&mut self) {
        for record in self.core.take_records() {
            match record {
                Change::Trace(trace) => self.journal.traces.push(trace),
                Change::Account { record, .. } => self.journal.accounting.push(record),
                _ => {}
            }
        }
    }

    fn carry_out(&mut self, effect: Effect) -> Option<Input> {
        match effect {
            Effect::Reply { client, response } if client == self.client => self.responses.push_back(response),
            Effect::CallHook { ticket, hook, invocation } => {
                let (outcome, lines) = self.call(&hook, invocation);
                for line in lines {
                    self.journal.logs.push(line.text.clone());
                    self.core.step(self.now, Input::HookLogged { ticket, line });
                }
                return Some(Input::HookDone { ticket, outcome });
            }
            Effect::HooksChanged(hooks) => {
                if let Some(unchecked) = &mut self.unchecked {
                    unchecked.extend(hooks.into_iter().map(|hook| (hook.name.clone(), hook)));
                }
            }
            Effect::Ask { ticket, question } => return Some(Input::Answered { ticket, answer: self.ask(question) }),
            Effect::Reply { .. } | Effect::Run { .. } | Effect::Log(_) | Effect::Forwarded { .. } => {}
        }
        None
    }

    fn ask(&mut self, question: Question) -> Answered {
        match question {
            Question::CheckHook(hook) => Answered::Done(match &mut self.unchecked {
                Some(unchecked) => {
                    unchecked.insert(hook.name.clone(), hook);
                    Ok(())
                }
                None => self.check([hook]),
            }),
            Question::Measure(_) => Answered::Usage(Usage::default()),
            Question::Copy { .. } => Answered::Done(Ok(())),
            Question::Traces { subject } => {
                self.take_records();
                Answered::Traces(self.journal.traces.iter().filter(|trace| trace.subject == subject).cloned().collect())
            }
        }
    }

    pub(super) fn check(&mut self, hooks: impl IntoIterator<Item = Arc<HookSpec>>) -> Result<(), String> {
        let workers = self.workers;
        workers.check(hooks.into_iter().map(|hook| self.spec(&hook)))
    }

    fn spec(&mut self, hook: &HookSpec) -> Arc<HookSpec> {
        let share = || {
            let mut spec = hook.clone();
            self.restraint.adjust(&mut spec);
            self.workers.shared(spec)
        };
        self.specs.entry(hook.revision).or_insert_with(share).clone()
    }

    fn call(&mut self, hook: &HookSpec, mut invocation: Arc<Invocation>) -> (Outcome, Vec<LogLine>) {
        if !self.restraint.fires(invocation.event) {
            return Default::default();
        }
        if self.version_base != 0 {
            Arc::make_mut(&mut invocation).config_version += self.version_base;
        }
        let spec = self.spec(hook);
        let mut call = Call { core: &self.core, accounts: &self.users.made_up, lines: Vec::new() };
        (self.workers.call(&spec, &invocation, &mut call), call.lines)
    }
}

struct Call<'a> {
    core: &'a Core,
    accounts: &'a Accounts,
    lines: Vec<LogLine>,
}

impl Listener for Call<'_> {
    async fn answer(&mut self, query: Query) -> Option<Answer> {
        Some(self.core.answer(&query))
    }

    fn log(&mut self, line: LogLine) {
        self.lines.push(line);
    }

    fn accounts(&self) -> Option<&Accounts> {
        Some(self.accounts)
    }
}

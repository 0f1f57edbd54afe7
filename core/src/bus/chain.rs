//! Runs one event through its hooks, one after another. Workers are not trusted: each edit is checked again.

use std::rc::Rc;
use std::sync::Arc;

use grapnel_hook_api::attribute::{event, hook};
use grapnel_hook_api::{
    Attrs, Code, Edit, Event, Failure, FailureKind, Invocation, LogLine, Outcome, Refusal, Text, Verdict,
};
use grapnel_wire::Step;

use super::{LaneId, Link, Links, trace};
use crate::op::Op;
use crate::{Core, Effect, Log, Ticket};

/// How a chain ended.
pub(crate) struct Fired {
    /// With every edit made, also those of a hook that then rejected.
    pub invocation: Arc<Invocation>,
    pub edits: Vec<Edit>,
    /// The job or reservation before a built-in hook edited it, if one did.
    pub before_builtins: Option<Attrs>,
    pub refusal: Option<Refusal>,
    /// The hook that failed, where the refusal is no reject.
    pub failed: Option<Rc<Link>>,
}

impl Fired {
    /// Before any hook.
    pub fn of(invocation: Invocation) -> Self {
        Self { invocation: Arc::new(invocation), edits: Vec::new(), before_builtins: None, refusal: None, failed: None }
    }

    /// The attributes of the event's job or reservation.
    pub fn main(&self) -> &Attrs {
        self.invocation.subjects.get(Invocation::MAIN).map_or(Attrs::EMPTY, |subject| &subject.object.attrs)
    }

    pub fn fields(&self) -> &Attrs {
        self.invocation.attrs(grapnel_hook_api::Role::Event)
    }

    pub fn accepted(mut self) -> Result<Self, Refusal> {
        self.refusal.take().map_or(Ok(self), Err)
    }
}

type OnFired = Box<dyn FnOnce(&mut Core, Op, Fired)>;

pub(super) struct Chain {
    pub op: Op,
    links: Links,
    next: usize,
    /// The lane that a `concurrent` hook gave up, which is taken again after it.
    lent: Option<LaneId>,
    fired: Fired,
    steps: Vec<Step>,
    logs: Vec<String>,
    then: OnFired,
}

impl Chain {
    pub fn holds(&self, lane: LaneId, hook: &str) -> bool {
        self.op.lane == Some(lane) && self.links.get(self.next).is_some_and(|link| link.hook.name == hook)
    }
}

impl Core {
    pub(crate) fn invocation(&self, event: Event, op: &Op) -> Invocation {
        let fields = Attrs::default()
            .with(event::REQUESTOR, op.name().clone())
            .with(event::REQUESTOR_HOST, self.settings.name.clone());
        Invocation::new(event, self.seconds(), self.settings.name.clone(), self.config_version, fields)
    }

    pub(crate) fn fire(&mut self, op: Op, invocation: Invocation, then: impl FnOnce(&mut Self, Op, Fired) + 'static) {
        let links = self.bus.chain(invocation.event);
        self.fire_through(links, op, invocation, then);
    }

    /// For an event whose verdict stops nothing. The events about one kind of object reach their hooks in order.
    pub(crate) fn notify(&mut self, op: Op, invocation: Invocation, then: impl FnOnce(&mut Self) + 'static) {
        let kind = invocation.subjects.last().map_or(grapnel_hook_api::Kind::Event, |subject| subject.object.kind);
        self.in_lane(op, LaneId::Notices(kind), move |core, op| {
            core.fire(op, invocation, |core, op, _| {
                core.done(op);
                then(core);
            });
        });
    }

    pub(crate) fn fire_through(
        &mut self,
        links: Links,
        op: Op,
        invocation: Invocation,
        then: impl FnOnce(&mut Self, Op, Fired) + 'static,
    ) {
        self.advance(Chain {
            op,
            links,
            next: 0,
            lent: None,
            fired: Fired::of(invocation),
            steps: Vec::new(),
            logs: Vec::new(),
            then: Box::new(then),
        });
    }

    fn advance(&mut self, mut chain: Chain) {
        let link = chain.links.get(chain.next).filter(|_| chain.fired.refusal.is_none()).cloned();
        if link.as_ref().is_some_and(|link| link.hook.attrs.is_true(hook::CONCURRENT)) {
            chain.lent = chain.lent.or(chain.op.lane);
            self.leave_lane(&mut chain.op);
        } else if let Some(lane) = chain.lent.take() {
            let mut op = std::mem::replace(&mut chain.op, Op::internal(Op::SERVER));
            // The chain must come to its end, so it waits even where a new request would be refused.
            let from_hook = op.from_hook.take();
            return self.in_lane(op, lane, move |core, op| core.advance(Chain { op: Op { from_hook, ..op }, ..chain }));
        }
        let Some(link) = link else {
            chain.op.traces.extend(trace::of_chain(&chain.fired.invocation, chain.steps));
            return (chain.then)(self, chain.op, chain.fired);
        };
        if let Some(builtin) = link.builtin {
            let (outcome, refusal) = match (builtin.run)(self, &chain.op, &chain.fired.invocation) {
                Ok(edits) => (Outcome { edits, ..Outcome::default() }, None),
                Err(refusal) => {
                    (Outcome { verdict: Verdict::Reject(refusal.to_string()), ..Outcome::default() }, Some(refusal))
                }
            };
            return self.absorb(chain, &link, outcome, refusal);
        }
        let Some(spec) = link.hook.spec.clone() else { return self.absorb(chain, &link, Outcome::default(), None) };
        let invocation = Arc::make_mut(&mut chain.fired.invocation);
        let version = chain.op.origin.as_ref().map_or(self.config_version, |origin| origin.config_version);
        (invocation.now, invocation.config_version) = (self.seconds(), version);
        let fields = &mut invocation.subjects[Invocation::EVENT].object.attrs;
        fields.set(event::HOOK_NAME, link.hook.name.clone());
        fields.set(event::HOOK_TYPE, "site");
        for (field, attr) in [(event::USER, hook::USER), (event::ALARM, hook::ALARM), (event::DEBUG, hook::DEBUG)] {
            fields.assign(field, link.hook.value(attr));
        }
        let ticket = self.ticket();
        self.effects.push(Effect::CallHook { ticket, hook: spec, invocation: chain.fired.invocation.clone() });
        self.bus.calls.insert(ticket, chain);
    }

    pub(crate) fn hook_logged(&mut self, ticket: Ticket, line: LogLine) {
        let Some(chain) = self.bus.calls.get_mut(&ticket) else { return };
        let Some(link) = chain.links.get(chain.next) else { return };
        trace::keep_log(&mut chain.logs, &line.text);
        let (kind, name) = line.job.map_or(("Hook", link.hook.name.clone()), |job| ("Job", job));
        let host = log_host(&chain.fired.invocation);
        self.effects.push(Effect::Log(Log { host, class: line.level as u16, kind, name, text: line.text }));
    }

    pub(crate) fn hook_done(&mut self, ticket: Ticket, outcome: Outcome) {
        let Some(chain) = self.bus.calls.remove(&ticket) else { return };
        self.jobs.forget_removed(self.bus.oldest_call());
        if let Some(link) = chain.links.get(chain.next).cloned() {
            self.absorb(chain, &link, outcome, None);
        }
    }

    /// Takes in one hook's outcome: all of its edits or none.
    fn absorb(&mut self, mut chain: Chain, link: &Rc<Link>, outcome: Outcome, builtin_refusal: Option<Refusal>) {
        let Outcome { mut verdict, edits, warnings, denials, micros } = outcome;
        let (name, event) = (&link.hook.name, chain.fired.invocation.event);
        let mut checked = None;
        if !edits.is_empty() && !matches!(verdict, Verdict::Fail(_)) {
            let mut edited = Invocation::clone(&chain.fired.invocation);
            let defs = chain.op.origin.as_ref().map_or(&self.defs, |origin| &origin.defs);
            match edits.into_iter().map(|edit| edited.apply(edit, defs)).collect::<Result<Vec<_>, _>>() {
                Ok(edits) => checked = Some((edited, edits)),
                Err(error) => verdict = Verdict::Fail(FailureKind::Nonsense.saying(error.message)),
            }
        }
        link.hook.counters.borrow_mut().count(&verdict, micros);
        let changes = checked.as_ref().map(|(edited, edits)| trace::changes(&chain.fired.invocation, edited, edits));
        let audit = link.hook.is_audited();
        let mut log = |text| {
            self.effects.push(Effect::Log(Log {
                host: log_host(&chain.fired.invocation),
                class: 1,
                kind: "Hook",
                name: name.clone(),
                text,
            }))
        };
        let refusal = match &verdict {
            Verdict::Accept => None,
            Verdict::Reject(message) => {
                let plain = format!("{} request rejected by '{name}'", event.name());
                log(format!("{}{plain}: {message}", if audit { "in audit mode: " } else { "" }));
                let named = Code::Hook.saying(message).because(format!("rejected by hook '{name}'"));
                builtin_refusal.or(Some(if message.is_empty() { Code::Hook.saying(plain) } else { named }))
            }
            Verdict::Fail(failure) => {
                log(format!("{} hook '{name}' {}: {}", event.name(), failure.kind, failure.message));
                failure.detail.lines().for_each(|line| log(line.into()));
                denials.iter().for_each(|denial| log(format!("to allow it, run: {}", denial.command(name))));
                Some(failure_refusal(name, failure)).filter(|_| link.hook.attrs.text(hook::ON_ERROR) != Some("accept"))
            }
        };
        if !audit {
            chain.op.notes.extend(warnings.iter().cloned());
            if refusal.is_some() && matches!(verdict, Verdict::Fail(_)) {
                chain
                    .op
                    .notes
                    .extend(denials.iter().map(|denial| format!("to allow it, run: {}", denial.command(name))));
                chain.fired.failed = Some(link.clone());
            }
            if let Some((edited, edits)) = checked {
                if link.builtin.is_some() && chain.fired.before_builtins.is_none() {
                    chain.fired.before_builtins = Some(chain.fired.main().clone());
                }
                chain.fired.invocation = Arc::new(edited);
                chain.fired.edits.extend(edits);
            }
            chain.fired.refusal = refusal;
        }
        let (hook, version, builtin, logs) =
            (name.clone(), link.version.clone(), link.builtin.is_some(), std::mem::take(&mut chain.logs));
        chain.steps.push(Step {
            hook,
            version,
            builtin,
            audit,
            verdict,
            changes: changes.unwrap_or_default(),
            warnings,
            logs,
            denials,
            micros,
        });
        chain.next += 1;
        self.advance(chain);
    }
}

fn log_host(invocation: &Invocation) -> Option<Text> {
    invocation.event.is_on_host().then(|| invocation.host.clone())
}

fn failure_refusal(hook: &str, failure: &Failure) -> Refusal {
    let what = if failure.kind == FailureKind::Timeout { "got an alarm call" } else { "encountered an exception" };
    Code::Hook
        .saying(format!("request rejected as filter hook '{hook}' {what}. Please inform Admin"))
        .because(format!("hook '{hook}' {}", failure.kind))
}

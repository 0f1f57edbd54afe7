//! `qmgr`'s directives. Each is carried out whole or not at all, and management hooks are then told of it.

mod hook;
mod import;
mod node;
mod queue;
mod resource;
mod server;

use grapnel_hook_api::attribute::{INERT, management, setting};
use grapnel_hook_api::{Access, Attrs, Code, Event, Kind, Object, Refusal, Role, Syntax, Text, Type, Value, text};
use grapnel_wire::{Directive, Operator, Reply, Verb};
pub(crate) use hook::hook_object;
pub use resource::read_resourcedef;
pub(crate) use resource::resource_object;

use crate::Core;
use crate::journal::Row;
use crate::op::Op;
use crate::settings::Assignment;

/// `pbs.MGR_CMD_IMPORT`.
const IMPORT: i64 = 7;

impl Core {
    pub(crate) fn manage(&mut self, op: Op, directive: Directive) {
        let result = self.carry_out(&op, &directive).map(|assignments| {
            let inert =
                assignments.iter().filter(|assignment| assignment.attr.has(INERT) && assignment.value.is_some());
            Reply::Managed {
                inert: inert.map(|assignment| text!("{} {}", noun(directive.kind), assignment.attr.name())).collect(),
            }
        });
        let command = match directive.verb {
            Verb::Create => 0,
            Verb::Delete => 1,
            Verb::Set => 2,
            Verb::Unset => 3,
        };
        self.report_directive(op, command, &directive, result);
    }

    fn carry_out(&mut self, op: &Op, directive: &Directive) -> Result<Vec<Assignment>, Refusal> {
        let Directive { verb, kind, builtin, name, settings } = directive;
        match (kind, verb) {
            (Kind::Hook, _) => op.require_admin()?,
            (_, Verb::Create | Verb::Delete) => op.require(Access::Manager)?,
            (_, Verb::Set | Verb::Unset) => op.require(Access::Operator)?,
        }
        let assignments = self.read_settings(*kind, settings, op.rank)?;
        match kind {
            Kind::Server | Kind::Sched => self.manage_server(*verb, *kind, name, &assignments),
            Kind::Queue => self.manage_queues(*verb, name, &assignments),
            Kind::Vnode => self.manage_vnodes(*verb, name, &assignments),
            Kind::Resource => self.manage_resource(*verb, name, &assignments),
            Kind::Hook => self.manage_hook(*verb, name, *builtin, &assignments),
            _ => Err(Code::InvalidRequest.because(format!("qmgr does not manage a {}", kind.name()))),
        }?;
        Ok(assignments)
    }

    fn report_directive(&mut self, op: Op, command: i64, directive: &Directive, result: Result<Reply, Refusal>) {
        let Directive { kind, builtin, name, settings, .. } = directive;
        // PBS has one error number for all that is wrong with a hook.
        let result = result.map_err(|refusal| match (kind, refusal.code) {
            (Kind::Hook, Code::BadValue | Code::InvalidRequest) => Refusal { code: Code::Hook, ..refusal },
            _ => refusal,
        });
        if result.is_ok() {
            let verb = ["created", "deleted", "set", "unset"].get(command as usize).unwrap_or(&"imported");
            let names: Vec<_> = settings.iter().map(|setting| setting.name.as_str()).collect();
            self.log(
                "Svr",
                name.clone(),
                format!("{} {verb} at request of {}: {}", noun(*kind), self.at_server(op.name()), names.join(" ")),
            );
        }
        // A management hook that runs qmgr would otherwise call itself for ever.
        let is_own = op
            .from_hook
            .as_ref()
            .and_then(|hook| self.bus.get(hook))
            .is_some_and(|hook| hook.events().contains(Event::Management));
        if !self.bus.listens(Event::Management) || is_own {
            return self.conclude(op, result);
        }
        let object_type = match kind {
            Kind::Server => 0,
            Kind::Queue => 1,
            Kind::Vnode => 3,
            Kind::Resource => 5,
            Kind::Sched => 6,
            _ => 8 + i64::from(*builtin),
        };
        let mut attrs = (Attrs::default().with(management::CMD, command).with(management::OBJTYPE, object_type))
            .with(management::REQUEST_TIME, self.seconds())
            .with(management::REPLY_CODE, result.as_ref().err().map_or(0, |refusal| i64::from(refusal.code.number())))
            .with(management::REPLY_AUXCODE, 0)
            .with(management::REPLY_CHOICE, 1);
        attrs.assign(management::REPLY_TEXT, result.as_ref().err().map(|refusal| refusal.text.as_str().into()));
        let mut invocation = self
            .invocation(Event::Management, &op)
            .with(Role::Management, Object::new(Kind::Management, name.clone(), attrs));
        for given in settings {
            let operator = [Operator::Set, Operator::Unset, Operator::Add, Operator::Remove]
                .iter()
                .position(|known| *known == given.operator);
            let mut attrs = Attrs::default()
                .with(setting::VALUE, given.value.clone())
                .with(setting::OP, operator.unwrap_or(0) as i64)
                .with(setting::FLAGS, 0);
            attrs.assign(setting::RESOURCE, given.resource.clone().map(Into::into));
            invocation = invocation.with(Role::Settings, Object::new(Kind::Setting, given.name.clone(), attrs));
        }
        self.fire(op.about(self.settings.name.clone(), Text::default()), invocation, |core, op, _| {
            core.conclude(op, result)
        });
    }

    /// After a change to the server, a queue or a resource's definition.
    pub(crate) fn config_changed(&mut self) {
        self.config_version += 1;
        self.journal.touch(Row::Config);
        self.recount_if_limits_changed();
        self.plan_purge();
        self.retry_routing();
        self.scheduler.wake();
    }
}

fn noun(kind: Kind) -> &'static str {
    if kind == Kind::Vnode { "node" } else { kind.name() }
}

fn applied(attrs: &Attrs, assignments: &[Assignment]) -> Result<Attrs, Refusal> {
    let mut attrs = attrs.clone();
    assignments.iter().try_for_each(|assignment| assignment.apply(&mut attrs))?;
    // PBS keeps an access list in the order of its names.
    for attr in assignments.iter().map(|one| one.attr).filter(|attr| attr.value_type() == Type::List(Syntax::Acl)) {
        let mut entries = attrs.items(attr).to_vec();
        entries.sort_by_cached_key(|entry| entry.trim_start_matches(['+', '-']).split('@').next().map(Text::from));
        attrs.assign(attr, (!entries.is_empty()).then(|| Value::list(entries)));
    }
    Ok(attrs.canonical())
}

/// A letter, then letters, digits and these.
fn check_name(name: &str, also: &str, what: &str) -> Result<(), Refusal> {
    const MAX_BYTES: usize = 64;
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || also.contains(c));
    let cause = || format!("a {what}'s name is a letter, then up to {} letters, digits or {also}", MAX_BYTES - 1);
    (is_name && name.len() <= MAX_BYTES).then_some(()).ok_or_else(|| Code::BadValue.because(cause()))
}

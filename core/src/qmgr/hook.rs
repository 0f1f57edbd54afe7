//! `create`, `set`, `unset` and `delete hook`, and what may be set on a built-in one.

use grapnel_hook_api::attribute::hook;
use grapnel_hook_api::{Attr, Code, Event, Events, Kind, Object, Refusal, Text};
use grapnel_wire::Verb;

use super::applied;
use crate::Core;
use crate::bus::Hook;
use crate::journal::Row;
use crate::settings::Assignment;

pub(crate) fn hook_object(hook: &Hook) -> Object {
    Object::new(
        Kind::Hook,
        hook.name.clone(),
        Attr::all(Kind::Hook).filter_map(|attr| Some((attr, hook.value(attr)?))).collect(),
    )
}

pub(super) fn check_hook_name(name: &str) -> Result<(), Refusal> {
    let is_name = (1..=255).contains(&name.len())
        && !name.starts_with('.')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    match () {
        () if name.starts_with("PBS") => {
            Err(Code::BadValue.saying(format!("cannot use 'PBS' as a prefix for hook name {name}")))
        }
        () if !is_name => Err(Code::BadValue.because("a hook's name is made of letters, digits and _-.")),
        () => Ok(()),
    }
}

/// The hook with these settings, if they suit each other.
pub(super) fn with_settings(present: &Hook, assignments: &[Assignment]) -> Result<Hook, Refusal> {
    const LEAST_MEMORY: i64 = 16 << 20;
    let mut hook = present.clone();
    // `event = ""` and `fail_action = none` are how PBS prints that nothing is set.
    hook.attrs = applied(&present.attrs, assignments)?;
    let actions: Vec<Text> =
        hook.attrs.items(hook::FAIL_ACTION).iter().filter(|action| *action != "none").cloned().collect();
    hook.attrs.assign(hook::FAIL_ACTION, (!actions.is_empty()).then(|| grapnel_hook_api::Value::list(actions)));
    let needs_one_of = |attr: Attr, events: &[Event]| {
        let names: Vec<_> = events.iter().map(|event| event.name()).collect();
        let has_one = Events::of(events).iter().any(|event| hook.events().contains(event));
        has_one.then_some(()).ok_or_else(|| {
            Code::BadValue.at(attr.name(), None).because(format!("it is for hooks on {}", names.join(" or ")))
        })
    };
    for attr in
        assignments.iter().map(|assignment| assignment.attr).filter(|attr| hook.value(*attr) != present.value(*attr))
    {
        let refuse = |cause: &str| Err(Code::BadValue.at(attr.name(), None).because(cause));
        match attr {
            hook::ENABLED | hook::MODE if hook.is_builtin() && !hook.is_policy() => {
                return refuse("its command cannot work without this hook");
            }
            hook::ENABLED | hook::MODE => {}
            _ if hook.is_builtin() => return refuse("only enabled and mode can be set on a built-in hook"),
            hook::TYPE => return refuse("a site's hook has the type site"),
            hook::MEMORY if hook.attrs.long(attr).is_some_and(|bytes| bytes < LEAST_MEMORY) => {
                return refuse("a worker needs at least 16mb");
            }
            _ if !hook.attrs.contains(attr) => {}
            hook::FREQ => needs_one_of(attr, &[Event::Periodic, Event::ExecHostPeriodic])?,
            hook::FAIL_ACTION => {
                needs_one_of(attr, &[Event::ExecJobBegin, Event::ExecJobPrologue, Event::ExecHostStartup])?
            }
            hook::USER if hook.attrs.text(attr) == Some("pbsuser") => {
                needs_one_of(attr, &[Event::ExecJobPrologue, Event::ExecJobEpilogue, Event::ExecJobPreterm])?;
            }
            _ => {}
        }
    }
    Ok(hook)
}

impl Core {
    pub(crate) fn hook(&self, name: &str, builtin: bool) -> Result<&Hook, Refusal> {
        let found = self.bus.get(name);
        let missing = || {
            let refusal = Code::InvalidRequest.saying(format!("{name} does not exist!"));
            found.map_or(refusal.clone(), |_| {
                refusal.because(format!("it is a {}", if builtin { "hook, not a pbshook" } else { "pbshook" }))
            })
        };
        found.filter(|hook| hook.is_builtin() == builtin).ok_or_else(missing)
    }

    pub(super) fn manage_hook(
        &mut self,
        verb: Verb,
        name: &str,
        builtin: bool,
        assignments: &[Assignment],
    ) -> Result<(), Refusal> {
        let hook = match verb {
            Verb::Create | Verb::Delete if builtin => {
                return Err(Code::Unauthorized.because("built-in hooks are neither made nor deleted"));
            }
            Verb::Create if self.bus.get(name).is_some() => {
                return Err(
                    Code::InvalidRequest.saying(format!("hook name '{name}' already registered, try another name"))
                );
            }
            Verb::Create => {
                check_hook_name(name)?;
                with_settings(&Hook::new(self.bus.next_id(), name.into()), assignments)?
            }
            Verb::Delete => {
                let id = self.hook(name, builtin)?.id;
                self.bus.hooks.retain(|hook| hook.id != id);
                self.journal.touch(Row::Hook(id));
                self.link_hooks();
                return Ok(());
            }
            Verb::Set | Verb::Unset => with_settings(self.hook(name, builtin)?, assignments)?,
        };
        self.store_hook(hook);
        Ok(())
    }

    pub(super) fn store_hook(&mut self, hook: Hook) {
        self.journal.touch(Row::Hook(hook.id));
        self.bus.put(hook);
        self.link_hooks();
    }
}

//! OpenPBS's `print` also writes what its daemons work out for themselves. That is left out, so that a dump loads.

use grapnel_hook_api::attribute::{sched, vnode};
use grapnel_hook_api::{Attr, Kind};
use grapnel_wire::{Directive, Operator, Setting, Verb};

const PASSING_NODE_STATES: [&str; 9] = [
    "state-unknown",
    "stale",
    "busy",
    "initializing",
    "provisioning",
    "wait-provisioning",
    "maintenance",
    "sleep",
    "unresolvable",
];

/// `None` if nothing is left to do.
pub fn without_passing_state(mut directive: Directive) -> Option<Directive> {
    let assigns = |setting: &Setting, attr: Attr| setting.operator == Operator::Set && setting.name == attr.name();
    match directive.kind {
        Kind::Sched if directive.name.is_empty() && matches!(directive.verb, Verb::Create | Verb::Set) => {
            // The one scheduler is always there.
            directive.verb = Verb::Set;
            directive.settings.retain(|setting| !assigns(setting, sched::STATE));
            return (!directive.settings.is_empty()).then_some(directive);
        }
        Kind::Vnode => {
            for setting in directive.settings.iter_mut().filter(|setting| assigns(setting, vnode::STATE)) {
                let passes = |state: &str| PASSING_NODE_STATES.iter().any(|known| known.eq_ignore_ascii_case(state));
                // A node in such a state takes no work.
                let states = setting.value.split(',').map(|state| if passes(state) { "down" } else { state });
                setting.value = Vec::from_iter(states).join(",").into();
            }
        }
        _ => {}
    }
    Some(directive)
}

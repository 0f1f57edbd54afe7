//! The built-in hooks. Each reads an invocation and the server, and edits or refuses as a site's hook would.

mod job_no_growth;
mod legacy_nodes;
mod ralter_select;
mod release_cray;
mod release_plan;
mod resv_no_growth;

use grapnel_hook_api::{Attr, Edit, Event, Events, Invocation, Refusal, Value};

use crate::Core;
use crate::op::Op;

type Edits = Result<Vec<Edit>, Refusal>;

pub(crate) struct Builtin {
    pub name: &'static str,
    pub events: Events,
    /// Site hooks have 1 to 1000.
    pub order: i64,
    /// False where its command cannot work without it.
    pub is_policy: bool,
    pub run: fn(&Core, &Op, &Invocation) -> Edits,
}

const fn builtin(
    name: &'static str,
    events: &[Event],
    order: i64,
    is_policy: bool,
    run: fn(&Core, &Op, &Invocation) -> Edits,
) -> Builtin {
    Builtin { name, events: Events::of(events), order, is_policy, run }
}

/// Stored by position: add new ones at the end.
pub(super) const BUILTINS: &[Builtin] = &[
    builtin("pbs_legacy_nodes", &[Event::QueueJob, Event::ModifyJob, Event::ResvSub], 1001, true, legacy_nodes::run),
    builtin("pbs_release_plan", &[Event::ReleaseNodes], 0, false, release_plan::run),
    builtin("pbs_release_cray", &[Event::ReleaseNodes], 1001, true, release_cray::run),
    builtin("pbs_job_no_growth", &[Event::CheckJob], 1001, true, job_no_growth::run),
    builtin("pbs_ralter_select", &[Event::ModifyResv], 1001, false, ralter_select::run),
    builtin("pbs_resv_no_growth", &[Event::ModifyResv], 1002, true, resv_no_growth::run),
];

fn set_resource(attr: Attr, name: &str, value: Option<Value>) -> Edit {
    Edit::Set { target: Invocation::MAIN, attr, key: Some(name.into()), value }
}

fn set_field(attr: Attr, value: Value) -> Edit {
    Edit::Set { target: Invocation::EVENT, attr, key: None, value: Some(value) }
}

/// The id of the event's job or reservation.
fn subject_id(invocation: &Invocation) -> &str {
    invocation.subjects.get(Invocation::MAIN).map_or("", |subject| &subject.object.name)
}

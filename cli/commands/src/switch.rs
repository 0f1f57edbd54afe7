//! What `qstart`, `qstop`, `qenable` and `qdisable` share: one boolean, set on some queues.

use grapnel_hook_api::{Attr, Kind, ToText};
use grapnel_wire::{Directive, Request, Setting, Verb};

use crate::arguments::Arguments;
use crate::session::{Outcome, Session};

pub fn switch_queues(session: &mut Session, arguments: &Arguments, attr: Attr, on: bool) -> Outcome {
    for destination in arguments.required("a queue")? {
        let name = session.local_name(destination)?.unwrap_or("@default".into());
        let settings = vec![Setting::new(attr, on.to_text())];
        let directive = Directive { verb: Verb::Set, kind: Kind::Queue, builtin: false, name, settings };
        let response = session.ask(Request::Manage(directive))?;
        if let Err(refusal) = &response.result {
            session.fail(2, format_args!("{} {destination}", refusal.text), refusal.cause.as_deref());
        }
        session.notes(&response.notes)?;
    }
    Ok(())
}

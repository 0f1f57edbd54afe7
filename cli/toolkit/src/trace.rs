//! What a chain of hooks did, for people and as JSON. `hook run`, `hook test` and `explain` all show it this way.

use std::fmt::{self, Display, Formatter};

use console::style;
use grapnel_hook_api::Verdict;
use grapnel_wire::{Change, Step, Trace};
use serde_json::{Value, json};

use crate::output::{latency, printable};

/// The event, with its host if it has one.
pub fn title(trace: &Trace) -> String {
    let host = trace.host.as_ref().map(|host| format!(" on {host}")).unwrap_or_default();
    format!("{}{host}", trace.event.name())
}

/// Each hook on a line, with what it did below.
pub fn steps(trace: &Trace) -> impl Display {
    let width = trace.steps.iter().map(|step| step.hook.len()).max().unwrap_or(0);
    fmt::from_fn(move |out| trace.steps.iter().try_for_each(|step| write_step(out, step, width)))
}

fn write_step(out: &mut Formatter<'_>, step: &Step, width: usize) -> fmt::Result {
    let verdict = match (&step.verdict, step.audit) {
        (Verdict::Accept, false) => style("accept").green(),
        (Verdict::Accept, true) => style("would accept").green(),
        (Verdict::Reject(_), false) => style("reject").red(),
        (Verdict::Reject(_), true) => style("would reject").yellow(),
        (Verdict::Fail(_), _) => style("fail").red(),
    };
    let call =
        if step.builtin { "built in".into() } else { format!("{}, version {}", latency(step.micros), step.version) };
    let audit = if step.audit { ", audit mode" } else { "" };
    let about = style(format!("({call}{audit})")).dim();
    writeln!(out, "  {:width$}  {verdict}  {about}", step.hook)?;

    let mut detail = |label: &str, text: &str| writeln!(out, "    {}{}", style(label).dim(), printable(text));
    match &step.verdict {
        Verdict::Accept => {}
        Verdict::Reject(message) => message.lines().try_for_each(|line| detail("message: ", line))?,
        Verdict::Fail(failure) => {
            // A user is told the kind of failure in place of its message.
            let kind = failure.kind.to_string();
            detail("", &if failure.message == kind { kind } else { format!("{kind}: {}", failure.message) })?;
            failure.detail.lines().try_for_each(|line| detail("| ", &line.replace('\t', "  ")))?;
        }
    }
    step.changes.iter().try_for_each(|change| detail("", &describe(change)))?;
    step.warnings.iter().try_for_each(|warning| detail("warning: ", warning))?;
    step.logs.iter().try_for_each(|line| detail("log: ", line))?;
    step.denials.iter().try_for_each(|denial| detail("needs: ", &denial.command(&step.hook)))
}

/// As in `project: (unset) -> physics`.
pub fn describe(change: &Change) -> String {
    match (change.before.as_deref(), change.after.as_deref()) {
        (None, None) if change.secret => format!("{}: changed (value not shown)", change.what),
        (None, None) => change.what.to_string(),
        (before, after) => {
            format!("{}: {} -> {}", change.what, before.unwrap_or("(unset)"), after.unwrap_or("(unset)"))
        }
    }
}

pub fn to_json(trace: &Trace) -> Value {
    let hooks: Vec<_> = trace.steps.iter().map(step_to_json).collect();
    json!({ "event": trace.event.name(), "time": trace.time, "host": trace.host, "hooks": hooks })
}

fn step_to_json(step: &Step) -> Value {
    let (verdict, message, failure) = match &step.verdict {
        Verdict::Accept => ("accept", None, None),
        Verdict::Reject(message) => ("reject", Some(message), None),
        Verdict::Fail(failure) => ("fail", Some(&failure.message), Some(failure)),
    };
    json!({
        "hook": step.hook,
        "version": step.version,
        "builtin": step.builtin,
        "audit": step.audit,
        "verdict": verdict,
        "message": message,
        "failure": failure.map(|failure| format!("{:?}", failure.kind).to_lowercase()),
        "traceback": failure.map(|failure| &failure.detail),
        "changes": step.changes,
        "warnings": step.warnings,
        "logs": step.logs,
        "grants_needed": step.denials.iter().map(|denial| denial.directive(&step.hook)).collect::<Vec<_>>(),
        "micros": step.micros,
    })
}

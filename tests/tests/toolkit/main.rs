//! The hook writer's toolkit, through the `grapnel` program.

mod apply;
mod hook_new;
mod hook_run;
mod hook_test;
mod live;
mod replay;
mod tutorial;

use grapnel_tests::{Output, Terminal};

/// Rejects more than a day, and gives every other job a project.
const CAP: &str = r#"import pbs
e = pbs.event()
walltime = e.job.Resource_List["walltime"]
if walltime is not None and walltime > pbs.duration("24:00:00"):
    e.reject("at most a day")
if walltime is None:
    e.job.Resource_List["walltime"] = pbs.duration("01:00:00")
    e.warn("one hour was assumed")
    pbs.logmsg(pbs.LOG_DEBUG, "no walltime from " + e.requestor)
"#;

/// Writes a site whose one hook, `rule`, is this Python, followed by more directives.
fn site(terminal: &Terminal, folder: &str, source: &str, directives: &str) {
    let import = "create hook rule event=queuejob\nimport hook rule application/x-python default rule.py";
    terminal.write(format!("{folder}/site.qmgr"), format!("{import}\n{directives}\n"));
    terminal.write(format!("{folder}/rule.py"), source);
}

#[track_caller]
fn json(output: &Output) -> serde_json::Value {
    serde_json::from_str(&output.stdout).unwrap_or_else(|error| panic!("{error}: {output:#?}"))
}

/// Asserts that the parts come in this order.
#[track_caller]
fn assert_shows(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| match rest.split_once(part) {
        Some((_, rest)) => rest,
        None => panic!("{part:?} is not in its place in:\n{text}"),
    });
}

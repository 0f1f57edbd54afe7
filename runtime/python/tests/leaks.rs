//! A million calls in this process, which is quicker than through a server and measures the engine alone.

use std::sync::{Arc, Mutex};

use grapnel_hook_api::session::{Host, Session};
use grapnel_hook_api::{
    Answer, Attrs, Denial, Event, HookSpec, Invocation, Kind, Language, LogLine, Object, Query, Role, Verdict,
};
use grapnel_runtime::engine::{Attempt, Context, Engine, GroupEntry, Lookup, System, UserEntry};

/// Every value differs from call to call, since the C library keeps one copy of each that it has seen.
const HOOK: &str = "import os, sys
import pbs
unique = str(pbs.now())
sys.path.append('/site/' + unique)
os.environ['PATH'] += ':/site/' + unique
os.environ['CALL_' + unique] = unique
def judge(e):
    e.job.Variable_List['CALL'] = unique
    e.accept()
judge(pbs.event())";

struct Outside;

impl Host for Outside {
    fn query(&mut self, _: &Query) -> Result<Answer, String> {
        Ok(Answer::Defs(<_>::default()))
    }

    fn log(&mut self, _: LogLine) {}
}

impl System for Outside {
    fn check(&self, _: Attempt<'_>) -> Result<(), Denial> {
        Ok(())
    }

    fn users(&self, _: Lookup) -> Vec<UserEntry> {
        Vec::new()
    }

    fn groups(&self, _: Lookup) -> Vec<GroupEntry> {
        Vec::new()
    }

    fn group_ids(&self, _: &str, _: u32) -> Vec<u32> {
        Vec::new()
    }
}

fn resident_kilobytes() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    line.trim_end_matches("kB").trim().parse().unwrap()
}

#[test]
fn memory_is_flat_after_a_million_calls_that_add_to_the_path_and_the_environment() {
    let hook = HookSpec {
        name: "untidy".into(),
        revision: 1,
        language: Language::Python,
        source: HOOK.as_bytes().into(),
        config: None,
        alarm_seconds: 30,
        memory_bytes: 512 << 20,
        grants: <_>::default(),
        sandbox: true,
        as_job_owner: false,
    };
    let context = Context {
        hook: Arc::new(hook),
        session: Arc::new(Mutex::new(Session::new(Box::new(Outside)))),
        system: Arc::new(Outside),
        config_file: None,
        pbs_conf: <_>::default(),
        private_folder: env!("CARGO_TARGET_TMPDIR").into(),
    };
    let mut engine = grapnel_python::Python::load(context.clone()).unwrap();
    let mut resident_after = |calls: std::ops::Range<i64>| {
        for now in calls {
            let invocation = Invocation::new(Event::QueueJob, now, "head".into(), 1, Attrs::default());
            context.session().begin(invocation.with(Role::Job, Object::new(Kind::Job, "", Attrs::default())));
            let ending = engine.call();
            let outcome = context.session().finish(ending);
            assert_eq!((outcome.verdict, outcome.edits.len()), (Verdict::Accept, 1));
        }
        resident_kilobytes()
    };
    let (warm, last) = (resident_after(0..10_000), resident_after(10_000..1_000_000));
    assert!(last < warm + 512, "the process grew from {warm} kB to {last} kB");
}

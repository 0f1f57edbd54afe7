//! Audit mode, `explain` and `hook stats`.

use grapnel_tests::{Cluster, Language};
use serde_json::json;

use crate::{CAP, assert_shows, json};

fn reference(stderr: &str) -> &str {
    let rest = stderr.split_once("grapnel explain ").unwrap_or_else(|| panic!("no reference in {stderr:?}")).1;
    rest.split(|c: char| c.is_whitespace() || "`'\"".contains(c)).next().unwrap()
}

#[test]
fn audit_mode_changes_nothing_and_explain_tells_what_it_would_have_done() {
    let cluster = Cluster::simulated();
    cluster.hook_with("cap", "queuejob", &["mode=audit"], Language::Python, CAP);
    let (long, plain) = (cluster.qsub("-l walltime=30:00:00 -- /bin/true"), cluster.sh("qsub -- /bin/true"));
    assert_eq!((cluster.job(&plain.ok()).get("Resource_List.walltime"), &*plain.stderr), (None, ""));
    cluster.running(&long);
    let shown = cluster.run(&["grapnel", "explain", &long]).ok();
    assert_shows(&shown, &["queuejob", "cap", "would reject", "audit mode", "at most a day", "scheduler", "n1"]);
    let step = &json(&cluster.run(&["grapnel", "explain", "--json", &plain.ok()]))["events"][0]["hooks"][0];
    assert_eq!((&step["audit"], &step["changes"][0]["after"]), (&json!(true), &json!("01:00:00")));
}

#[test]
fn a_rejected_submission_is_explained_with_the_version_that_rejected_it() {
    let cluster = Cluster::simulated();
    cluster.hook("cap", "queuejob", Language::Python, CAP);
    let refusal = cluster.sh("qsub -l walltime=30:00:00 -- /bin/true");
    cluster.import("cap", Language::Python, "pass").ok();
    cluster.write("cap.py", CAP);
    let version = &cluster.sh("sha256sum cap.py").ok()[..12];
    let shown = cluster.run(&["grapnel", "explain", reference(&refusal.stderr)]).ok();
    assert_shows(&shown, &["cap", "reject", version, "at most a day"]);
    cluster.sh("grapnel explain 999").refused("Unknown Job Id");
}

#[test]
fn explain_says_why_a_job_waits() {
    let cluster = Cluster::simulated();
    let id = cluster.qsub("-l select=1:ncpus=9999 -- /bin/true");
    grapnel_tests::wait_until("the scheduler's reason", || {
        cluster.run(&["grapnel", "explain", &id]).ok().contains("ncpus")
    });
}

#[test]
fn users_see_their_own_jobs_without_tracebacks_or_environments() {
    let cluster = Cluster::simulated();
    let (Some(owner), Some(other)) = (cluster.as_user("nobody"), cluster.as_user("daemon")) else { return };
    let source = "import pbs\njob = pbs.event().job\njob.Variable_List['KEY'] = 'hunter' + '2'\n\
                  if job.Job_Name == 'bad': raise ValueError('db-password')";
    cluster.hook("key", "queuejob", Language::Python, source);
    let (job, refusal) = (owner.sh("qsub -- /bin/true").ok(), owner.sh("qsub -N bad -- /bin/true"));
    for (id, private) in [(job.as_str(), "hunter2"), (reference(&refusal.stderr), "db-password")] {
        for format in ["", "--json"] {
            let command = format!("grapnel explain {id} {format}");
            assert_shows(&cluster.sh(&command).ok(), &["key", private]);
            let own = owner.sh(&command).ok();
            assert!(own.contains("key") && !own.contains(private) && !own.contains("Traceback"), "{own}");
            let foreign = other.sh(&command);
            assert!(foreign.status != 0 && foreign.stdout.is_empty(), "{foreign:#?}");
        }
    }
}

#[test]
fn stats_count_calls_rejects_and_failures() {
    let cluster = Cluster::simulated();
    let source =
        "local e = pbs.event()\nif e.job.Job_Name == 'no' then e:reject('no') end\nassert(e.job.Job_Name ~= 'bad')";
    cluster.hook("rule", "queuejob", Language::Lua, source);
    cluster.sh("for name in a b no no bad; do qsub -N $name -- /bin/true; done");
    let table = cluster.sh("grapnel hook stats").ok();
    let row = table.lines().find(|line| line.starts_with("rule")).unwrap();
    assert_eq!(row.split_whitespace().take(4).collect::<Vec<_>>(), ["rule", "5", "2", "1"]);

    let metrics = cluster.sh("grapnel hook stats --prometheus").ok();
    let value = |name: &str, label: &str| -> f64 {
        let start = format!("grapnel_hook_{name}{{hook=\"rule\",builtin=\"false\"{label}}} ");
        metrics.lines().find_map(|line| line.strip_prefix(&start)).unwrap().parse().unwrap()
    };
    assert_eq!(["calls_total", "rejects_total", "failures_total"].map(|name| value(name, "")), [5.0, 2.0, 1.0]);
    let [median, most] = ["0.5", "1"].map(|quantile| value("duration_seconds", &format!(",quantile=\"{quantile}\"")));
    assert!(0.0 < median && median <= most && most <= value("duration_seconds_sum", ""), "{metrics}");
}

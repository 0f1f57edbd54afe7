use std::sync::atomic::{AtomicBool, Ordering};

use grapnel_tests::{Cluster, Language};

use crate::{CAP, assert_shows, site};

const LONG_JOB: &str = "qsub -l walltime=30:00:00 -- /bin/true";

#[test]
fn it_shows_the_difference_and_makes_the_hooks_those_of_the_site() {
    let cluster = Cluster::simulated();
    cluster.hook("stray", "queuejob", Language::Lua, "pbs.event():accept()");
    site(&cluster, "s", CAP, "create resource tier type=string");
    let dry = cluster.sh("grapnel apply s --dry-run");
    assert_shows(&dry.ok(), &["delete hook stray", "create hook rule", "+ event = queuejob", "dry run"]);
    assert_shows(&dry.stderr, &["lacks the site's resource tier"]);
    cluster.sh(LONG_JOB).ok();

    cluster.sh("grapnel apply s").ok();
    cluster.sh(LONG_JOB).refused("at most a day");
    assert!(!cluster.qmgr("list hook").contains("stray"));
    assert_shows(&cluster.sh("grapnel apply s").ok(), &["already"]);

    site(&cluster, "s", &CAP.replace("24:00", "48:00"), "set hook rule alarm = 5");
    let parts = ["change hook rule", "- alarm = 30", "+ alarm = 5", "-if walltime", "24:00", "+if walltime", "48:00"];
    assert_shows(&cluster.sh("grapnel apply s").ok(), &parts);
    cluster.sh(LONG_JOB).ok();
}

#[test]
fn a_failing_test_or_a_broken_hook_changes_nothing() {
    let cluster = Cluster::simulated();
    site(&cluster, "s", CAP, "");
    cluster.sh("grapnel apply s").ok();
    cluster.write("s/a.test.toml", "[[test]]\nrun = 'qsub -l walltime=30:00:00'\nverdict = 'reject'");
    for (source, cause) in [("pass", "a test failed"), ("if", "site.qmgr:2")] {
        site(&cluster, "s", source, "");
        cluster.sh("grapnel apply s").refused(cause);
        cluster.sh(LONG_JOB).refused("at most a day");
    }
}

#[test]
fn only_the_servers_user_may_apply() {
    let cluster = Cluster::simulated();
    let Some(nobody) = cluster.as_user("nobody") else { return };
    cluster.hook("cap", "queuejob", Language::Python, CAP);
    cluster.write("s/site.qmgr", "");
    assert_ne!(nobody.sh("grapnel apply s").status, 0);
    cluster.sh(LONG_JOB).refused("at most a day");
}

#[test]
fn under_load_every_request_meets_one_whole_policy() {
    let cluster = Cluster::simulated();
    for version in ["a", "b"] {
        // The second hook rejects a job that the first of another version has marked, or none has.
        let check = format!("if pbs.event().job.project ~= '{version}' then pbs.event():reject('mixed') end");
        cluster.write(format!("{version}/check.lua"), check + "\npbs.event():warn('checked')");
        let second = format!(
            "create hook check_{version} event=queuejob,order=2\nimport hook check_{version} application/x-lua default check.lua"
        );
        site(&cluster, version, &format!("import pbs\npbs.event().job.project = '{version}'"), &second);
    }
    cluster.sh("grapnel apply a").ok();
    let (terminal, done): (&grapnel_tests::Terminal, _) = (&cluster, AtomicBool::new(false));
    let submit = || {
        let busy = std::iter::from_fn(|| {
            (!done.load(Ordering::Relaxed)).then(|| terminal.run(&["qsub", "-h", "--", "/bin/true"]))
        });
        busy.collect::<Vec<_>>()
    };
    let (applied, submitted) = std::thread::scope(|scope| {
        let users = [scope.spawn(submit), scope.spawn(submit)];
        let applied = ["b", "a", "b", "a", "b"].map(|version| terminal.run(&["grapnel", "apply", version]));
        done.store(true, Ordering::Relaxed);
        (applied, users.map(|user| user.join().unwrap()).concat())
    });
    applied.iter().for_each(|output| assert_shows(&output.ok(), &["Applied"]));
    submitted.iter().for_each(|output| assert!(output.status == 0 && output.stderr.contains("checked"), "{output:#?}"));
    let jobs = cluster.sh("qstat -f").ok();
    assert!(jobs.contains("project = a") && jobs.contains("project = b"));
}

//! The bus: `checkjob` on every path, failure policy, lanes and the built-in hooks.

use std::process::Stdio;

use grapnel_tests::{Cluster, Language, wait_until};

#[test]
fn one_checkjob_rule_holds_on_every_path() {
    let cluster = Cluster::simulated();
    cluster.qmgr(
        "create queue fat queue_type=execution,enabled=true,default_chunk.ncpus=8
         create queue door queue_type=route,route_destinations=fat,enabled=true,started=true",
    );
    let rule = "local e = pbs.event()\nif e.job.Resource_List.ncpus > 8 then e:reject('too wide on ' .. e.cause) end";
    cluster.hook("narrow", "checkjob", Language::Lua, rule);
    for options in ["-l select=9", "-l nodes=3:ppn=3", "-q fat -l select=2", "-q door -l select=2"] {
        cluster.sh(&format!("qsub {options} -- /bin/true")).refused("too wide on submit");
    }
    let id = cluster.qsub("-h -l select=2 -- /bin/true");
    cluster.run(&["qalter", "-l", "nodes=3:ppn=3", &id]).refused("too wide on alter");
    cluster.run(&["qmove", "fat", &id]).refused("too wide on move");
    cluster.run(&["qmove", "door", &id]).ok();
    cluster.run(&["qrls", &id]).ok();
    assert!(cluster.finished(&id)["comment"].contains("too wide on route"));
}

#[test]
fn on_error_accept_goes_on_without_the_failed_hooks_edits() {
    let cluster = Cluster::simulated();
    cluster.hook_with(
        "shaky",
        "queuejob",
        &["on_error=accept"],
        Language::Lua,
        "pbs.event().job.project = 'lost'\nerror('no')",
    );
    cluster.hook("sound", "queuejob", Language::Lua, "pbs.event().job.Account_Name = 'kept'");
    let job = cluster.job(&cluster.qsub("-- /bin/true"));
    assert_eq!((&job["project"], &job["Account_Name"]), ("_pbs_project_default", "kept"));
}

#[test]
fn a_quota_hook_never_admits_two_jobs_for_one_slot() {
    let cluster = Cluster::simulated();
    let source = "import time, pbs\nfull = len(list(pbs.server().jobs())) >= 3\ntime.sleep(0.02)\nif full:\n    pbs.event().reject('full')";
    cluster.hook("quota", "queuejob", Language::Python, source);
    cluster.sh("for i in $(seq 12); do qsub -- /bin/true & done; wait");
    assert_eq!(cluster.run(&["qselect"]).ok().lines().count(), 3);
}

#[test]
fn a_concurrent_hook_lets_other_requests_pass() {
    let cluster = Cluster::simulated();
    let source = "import time, pbs\nif pbs.event().job.Job_Name == 'first':\n    pbs.logmsg(pbs.LOG_DEBUG, 'SAY waiting')\n    \
                  while not list(pbs.server().jobs()):\n        time.sleep(0.02)";
    cluster.hook_with("slow", "queuejob", &["concurrent=true"], Language::Python, source);
    let first = cluster.command(&["qsub", "-N", "first", "--", "/bin/true"]).stdout(Stdio::piped()).spawn().unwrap();
    wait_until("the first is in the hook", || !cluster.said().is_empty());
    assert_eq!(cluster.qsub("-- /bin/true"), "0.head");
    assert_eq!(first.wait_with_output().unwrap().stdout, b"1.head\n");
}

#[test]
fn a_request_from_a_hook_that_would_wait_for_itself_is_refused_at_once() {
    let cluster = Cluster::simulated();
    let source = "import subprocess, pbs\npbs.event().reject(subprocess.run(['qsub', '--', '/bin/true'], capture_output=True, text=True).stderr)";
    cluster.hook_with("again", "queuejob", &["allow_pbs=true"], Language::Python, source);
    cluster.sh("qsub -- /bin/true").refused("would wait for itself");
}

#[test]
fn built_in_hooks_are_listed_and_those_that_are_policy_can_be_disabled() {
    let cluster = Cluster::simulated();
    let listed = cluster.run(&["qmgr", "-c", "list pbshook"]).ok();
    assert_eq!(listed.lines().filter(|line| line.starts_with("Hook pbs_")).count(), 6, "{listed}");
    cluster.run(&["qmgr", "-c", "set pbshook pbs_release_plan enabled=false"]).refused("cannot work without");
    cluster.qmgr("set pbshook pbs_legacy_nodes enabled=false");
    cluster.sh("qsub -l nodes=2 -- /bin/true").refused("does not translate");
}

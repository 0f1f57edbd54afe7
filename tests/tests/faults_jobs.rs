//! However a job behaves, it ends, is measured, and leaves no process and no folder.

use std::fs;

use grapnel_tests::{Cluster, wait_for, wait_until};

fn await_pids(cluster: &Cluster, count: usize) -> Vec<String> {
    let read = || cluster.read("pids").lines().map(String::from).collect::<Vec<_>>();
    wait_for("the job's processes", || Some(read()).filter(|pids| pids.len() == count))
}

fn is_alive(pid: &str) -> bool {
    fs::exists(format!("/proc/{pid}")).unwrap()
}

#[test]
fn daemons_and_orphans_are_gone_before_their_job_is_finished() {
    let cluster = Cluster::new();
    let script = "cd $PBS_O_WORKDIR; trap '' TERM
        sleep 600 & echo $! >> pids
        (setsid env -i sleep 600 & echo $! >> pids)";
    assert_eq!(&cluster.finished(&cluster.submit("", script))["Exit_status"], "0");
    assert!(!await_pids(&cluster, 2).iter().any(|pid| is_alive(pid)));
}

#[test]
fn a_deleted_job_has_time_to_tidy_up_and_is_killed_if_it_does_not_end() {
    let cluster = Cluster::new();
    cluster.qmgr("set queue workq kill_delay=3");
    let script = "cd $PBS_O_WORKDIR; trap 'echo tidied > tidy' TERM; echo $$ > pids; while :; do sleep 0.1; done";
    let id = cluster.submit("", script);
    let pids = await_pids(&cluster, 1);
    cluster.run(&["qdel", &id]).ok();
    cluster.finished(&id);
    assert!(cluster.read("tidy") == "tidied\n" && !is_alive(&pids[0]));
}

#[test]
fn a_forced_deletion_ends_the_processes_too() {
    let cluster = Cluster::new();
    let id = cluster.submit("", "trap '' TERM; echo $$ > $PBS_O_WORKDIR/pids; sleep 600");
    let pids = await_pids(&cluster, 1);
    cluster.run(&["qdel", "-W", "force", &id]).ok();
    let runs = || fs::read_dir(cluster.home().join("runs")).unwrap().count();
    wait_until("the run to go", || !is_alive(&pids[0]) && runs() == 0);
}

#[test]
fn a_signal_reaches_a_process_in_a_session_of_its_own() {
    let cluster = Cluster::new();
    cluster.write("inner.sh", "trap 'echo got > signal' WINCH; echo $$ > pids; while :; do sleep 0.1; done");
    let id = cluster.submit("", "cd $PBS_O_WORKDIR; setsid sh inner.sh & sleep 600");
    await_pids(&cluster, 1);
    cluster.run(&["qsig", "-s", "WINCH", &id]).ok();
    wait_until("the signal", || cluster.read("signal") == "got\n");
}

#[test]
fn the_time_and_memory_of_a_process_that_was_orphaned_are_counted() {
    let cluster = Cluster::new();
    let script = "cd $PBS_O_WORKDIR
        ( (sh -c 'ulimit -t 2; while :; do :; done'; dd if=/dev/zero of=/dev/null bs=64M count=1; touch done) & )
        until [ -e done ]; do sleep 0.1; done";
    let job = cluster.finished(&cluster.submit("", script));
    assert!(("00:00:01".."00:01:00").contains(&&job["resources_used.cput"]), "{job:#?}");
    let kilobytes: u64 = job["resources_used.mem"].trim_end_matches("kb").parse().unwrap();
    assert!((64 << 10..256 << 10).contains(&kilobytes), "{kilobytes}");
}

#[test]
fn a_tmpdir_is_removed_even_if_its_job_locked_it() {
    let cluster = Cluster::new();
    let user = cluster.as_user("daemon").unwrap_or_else(|| cluster.clone());
    let id =
        user.submit("", "set -e; mkdir -p $TMPDIR/a/b; touch $TMPDIR/a/b/c; chmod 0 $TMPDIR/a/b $TMPDIR/a $TMPDIR");
    assert_eq!(&user.finished(&id)["Exit_status"], "0");
    let is_empty = |folder| fs::read_dir(cluster.home().join(folder)).unwrap().count() == 0;
    wait_until("the run to go", || is_empty("runs") && is_empty("server_priv/records"));
}

#[test]
fn output_that_cannot_be_opened_is_kept_and_the_job_is_told_where() {
    let cluster = Cluster::new();
    cluster.sh("mkfifo unread").ok();
    for path in ["missing/out", "unread"] {
        let id = cluster.qsub(&format!("-o {path} -e err -- /bin/echo kept"));
        cluster.finished(&id);
        assert_eq!(cluster.read(format!("../home/undelivered/{id}.OU")), "kept\n");
        assert!(cluster.read("err").contains(&format!("undelivered/{id}.OU")));
    }
}

#[test]
fn a_program_that_is_not_there_ends_its_job_with_254_and_a_cause() {
    let cluster = Cluster::new();
    assert_eq!(&cluster.finished(&cluster.qsub("-e err -- /no/such/program"))["Exit_status"], "254");
    assert!(cluster.read("err").contains("/no/such/program"));
}

#[test]
fn a_job_gets_the_limit_on_open_files_that_its_server_was_started_with() {
    let cluster = Cluster::builder().wrapped_in(&["prlimit", "--nofile=300:900"]).start();
    cluster.finished(&cluster.qsub("-o out -- /bin/sh -c 'ulimit -n'"));
    assert_eq!(cluster.read("out"), "300\n");
}

#[test]
fn a_file_that_is_missing_at_stage_out_does_not_keep_back_the_others() {
    let cluster = Cluster::new();
    cluster.sh("mkdir scratch results && echo given > input").ok();
    let stagein = "-W stagein=$PWD/scratch/a@head:$PWD/input";
    let stageout = "-W \"stageout=$PWD/scratch/absent@head:$PWD/results,$PWD/scratch/*.txt@head:$PWD/results\"";
    let id = cluster.submit(&format!("{stagein} {stageout}"), "cd $PBS_O_WORKDIR/scratch; cp a b.txt; cp a c.txt");
    assert!(cluster.finished(&id)["comment"].contains("absent"));
    assert_eq!(cluster.sh("cd results; grep . *").ok(), "b.txt:given\nc.txt:given");
}

//! Where OpenPBS goes wrong with jobs, queues and placement, and Grapnel does not.

use grapnel_tests::Cluster;

use crate::idle;

const RESOURCES: &str = "create resource Qlist type=string_array,flag=h\ncreate resource ngpus type=long,flag=nh";

fn select(cluster: &Cluster, options: &str) -> String {
    cluster.job(&cluster.qsub(&format!("-h {options} -- /bin/true")))["Resource_List.select"].into()
}

#[test]
fn a_host_resource_beside_nodes_decides_where_the_job_runs() {
    let cluster = Cluster::simulated();
    cluster.qmgr(&format!("{RESOURCES}\nset node n4 resources_available.Qlist=big"));
    for (options, host) in [("-l Qlist=big", "n4/"), ("-l host=n2", "n2/")] {
        let job = cluster.running(&cluster.qsub(&format!("-l nodes=1:ppn=4 {options} -- /bin/true")));
        assert!(job["exec_host"].starts_with(host), "{job:?}");
    }
    assert_eq!(select(&cluster, "-l nodes=2:ppn=2 -l ngpus=4"), "2:ncpus=2:ngpus=2:mpiprocs=2");
}

#[test]
fn torques_spellings_are_translated() {
    let cluster = idle();
    cluster.qmgr(RESOURCES);
    assert_eq!(select(&cluster, "-l nodes=1:ppn=4:gpus=2"), "1:ncpus=4:ngpus=2:mpiprocs=4");
    assert_eq!(select(&cluster, "-l nodes=2:ppn=4:mem=4gb"), "2:ncpus=4:mem=4gb:mpiprocs=4");
    assert_eq!(select(&cluster, "-l nodes=1:ppn=4:Qlist=big"), "1:ncpus=4:Qlist=big:mpiprocs=4");
    let job = cluster.job(&cluster.qsub("-l procs=16 -- /bin/true"));
    assert_eq!((&job["Resource_List.select"], &job["Resource_List.place"]), ("16:ncpus=1", "free"));
}

#[test]
fn every_host_resource_is_matched_without_being_listed_anywhere() {
    let cluster = Cluster::simulated();
    cluster.qmgr("create resource model type=string,flag=h\nset node n5 resources_available.model=rome");
    assert_eq!(&cluster.running(&cluster.qsub("-l select=1:model=rome -- /bin/true"))["exec_vnode"], "(n5:ncpus=1)");
}

#[test]
fn a_count_does_not_carry_over_to_a_named_host() {
    assert_eq!(select(&idle(), "-l nodes=3+n1"), "3:ncpus=1+1:ncpus=1:host=n1");
}

#[test]
fn memory_that_is_shared_out_is_rounded_up() {
    assert_eq!(select(&idle(), "-l nodes=3:ppn=2,mem=10gb"), "3:ncpus=2:mem=3495254KB:mpiprocs=2");
}

#[test]
fn a_request_that_would_need_a_guess_is_refused() {
    let cluster = idle();
    cluster.sh("qsub -l nodes=2:ppn=2:ppn=3 -- /bin/true").refused("ppn");
    cluster.sh("qsub -l walltime=10: -- /bin/true").refused("\"10:\" is not a duration");
    assert_eq!(cluster.sh("qselect").ok(), "");
}

#[test]
fn limits_hold_for_the_job_that_an_alter_would_make() {
    let cluster = idle();
    cluster.qmgr("set queue workq resources_max.ncpus=8");
    let id = cluster.qsub("-l nodes=1:ppn=2 -- /bin/true");
    cluster.run(&["qalter", "-l", "nodes=4:ppn=8", &id]).refused("resource limits").refused("ncpus");
    assert_eq!(&cluster.job(&id)["Resource_List.ncpus"], "2");
    let id = cluster.qsub("-l select=1 -- /bin/true");
    cluster.run(&["qalter", "-l", "select=16", &id]).refused("resource limits").refused("ncpus");
}

#[test]
fn a_new_select_leaves_no_old_total() {
    let cluster = idle();
    let id = cluster.qsub("-l select=2:ncpus=2:mem=1gb:mpiprocs=2 -- /bin/true");
    cluster.run(&["qalter", "-l", "select=1:ncpus=3", &id]).ok();
    let job = cluster.job(&id);
    let totals = ["ncpus", "mem", "mpiprocs"].map(|name| job.get(&format!("Resource_List.{name}")));
    assert_eq!(totals, [Some("3"), None, None]);
}

#[test]
fn neither_case_nor_overflow_escapes_a_limit() {
    let cluster = idle();
    cluster.qmgr("set queue workq resources_max.ncpus=4");
    cluster.sh("qsub -l select=2:NCPUS=4 -- /bin/true").refused("resource limits");
    cluster.sh("qsub -l select=4294967297 -- /bin/true").refused("4294967297");
}

#[test]
fn a_script_that_no_destination_takes_is_refused() {
    let cluster = idle();
    cluster.qmgr("set queue workq resources_max.ncpus=1\ncreate queue entry queue_type=route,route_destinations=workq");
    cluster.qmgr("set queue entry enabled=true,started=true");
    let refused = cluster.feed(&["qsub", "-q", "entry"], "#PBS -l select=2\ntrue\n");
    assert_eq!(refused.refused("Job rejected by all possible destinations").stdout, "");
}

#[test]
fn a_dependency_on_an_unknown_job_is_refused() {
    assert_eq!(idle().sh("qsub -W depend=afterok:4242 -- /bin/true").refused("4242").stdout, "");
}

#[test]
fn the_first_of_two_selects_wins_with_a_warning() {
    let cluster = idle();
    let submitted = cluster.feed(&["qsub"], "#PBS -l select=2\n#PBS -l select=3\ntrue\n");
    assert_eq!(submitted.stderr, "grapnel: line 2: select=3 is ignored, since select=2 came first\n");
    assert_eq!(&cluster.job(&submitted.ok())["Resource_List.select"], "2");
}

#[test]
fn a_script_with_a_comment_crlf_and_a_byte_order_mark_runs_as_the_clean_one() {
    let cluster = Cluster::new();
    let script = "\u{feff}#!/bin/sh\r\n#PBS -l nodes=1:ppn=4 # four cores\r\n#PBS -o out\r\nif true; then\r\n  echo \"[$NCPUS]\"\r\nfi\r\n";
    let job = cluster.finished(&cluster.submit("", script));
    assert_eq!((&job["Exit_status"], &job["Resource_List.select"]), ("0", "1:ncpus=4:mpiprocs=4"));
    assert!(cluster.read("out").ends_with("[4]\n"), "{}", cluster.read("out"));
}

#[test]
fn a_queue_with_two_limits_is_printed_so_that_both_come_back() {
    let cluster = idle();
    cluster.qmgr("create queue q max_run='[u:PBS_GENERIC=2],[o:PBS_ALL=9]',max_run_res.ncpus='[u:a=1],[g:b=2]'");
    let (listed, printed) = (cluster.qmgr("list queue q"), cluster.qmgr("print queue q"));
    assert!(["[u:PBS_GENERIC=2]", "[o:PBS_ALL=9]", "[u:a=1]", "[g:b=2]"].iter().all(|limit| listed.contains(limit)));
    cluster.qmgr(&format!("delete queue q\n{printed}"));
    assert_eq!(cluster.qmgr("list queue q"), listed);
}

#[test]
fn qstart_starts_a_waiting_job() {
    let cluster = Cluster::simulated();
    cluster.sh("qstop workq").ok();
    let id = cluster.qsub("-- /bin/true");
    assert_eq!(&cluster.job(&id)["job_state"], "Q");
    cluster.sh("qstart workq").ok();
    cluster.running(&id);
}

#[test]
fn qrun_assigns_no_more_than_the_job_asked_for() {
    let cluster = idle();
    let id = cluster.qsub("-l select=1:ncpus=2 -- /bin/true");
    assert_eq!(cluster.run(&["qrun", "-H", "(n1:ncpus=8)", &id]).refused("ncpus").status, 2);
    assert_eq!(&cluster.job(&id)["job_state"], "Q");
}

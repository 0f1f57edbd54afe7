//! What a waiting job is told, and the starts that are held for top jobs.

use grapnel_tests::Cluster;

#[test]
fn a_comment_names_what_is_short_and_says_when_it_always_will_be() {
    let cluster = Cluster::simulated();
    cluster.qmgr("create resource model type=string,flag=h\nset node n5 state=offline");
    cluster.qsub("-l select=4:ncpus=1:mem=16gb -- /bin/true");
    for (request, comment) in [
        ("1:mem=1gb", "Not Running: Insufficient amount of resource: mem"),
        ("5:ncpus=8", "Not Running: Insufficient amount of resource: ncpus"),
        ("6:ncpus=8", "Can Never Run: Insufficient amount of resource: ncpus"),
        ("1:model=rome", "Can Never Run: Insufficient amount of resource: model"),
        ("6,place=scatter", "Can Never Run: Not enough total nodes"),
    ] {
        let job = cluster.job(&cluster.qsub(&format!("-l select={request} -- /bin/true")));
        assert!(job["comment"].starts_with(comment), "{request}: {}", &job["comment"]);
    }
}

#[test]
fn a_demanding_chunk_gets_its_host_even_when_an_easy_one_comes_first() {
    let cluster = Cluster::simulated();
    assert_eq!(
        &cluster.job(&cluster.qsub("-l select=1:ncpus=8+1:ncpus=8:host=n1 -- /bin/true"))["exec_host"],
        "n2/0*8+n1/0*8"
    );
}

#[test]
fn small_jobs_may_pass_a_top_job_only_if_they_end_before_its_start() {
    let cluster = Cluster::simulated();
    cluster.qmgr("set server backfill_depth=1");
    let submit = |hosts: u32, walltime: u32| {
        cluster.qsub(&format!("-l select={hosts}:ncpus=8,walltime={walltime} -- /bin/true"))
    };
    let [first, top, long, short] =
        [(3, 3600), (5, 3600), (1, 7200), (1, 600)].map(|(hosts, walltime)| submit(hosts, walltime));
    assert_eq!([&top, &long, &short].map(|id| cluster.job(id)["job_state"].to_owned()), ["Q", "Q", "R"]);
    assert!(cluster.job(&top).get("estimated.start_time").is_some());
    assert!(cluster.job(&long)["comment"].contains("conflict with reservation or top job"));
    cluster.run(&["qdel", &first]).ok();
    cluster.finished(&first);
    assert_eq!(&cluster.job(&long)["job_state"], "Q");
    cluster.run(&["qdel", &short]).ok();
    cluster.running(&top);
}

#[test]
fn a_job_of_a_higher_queue_does_not_wait_for_a_top_job() {
    let cluster = Cluster::simulated();
    cluster.qmgr(
        "set server backfill_depth=1\ncreate queue urgent queue_type=execution,enabled=true,started=true,priority=9",
    );
    cluster.sh("qsub -l select=3:ncpus=8,walltime=600 -- /bin/true; qsub -l select=5:ncpus=8 -- /bin/true").ok();
    cluster.running(&cluster.qsub("-q urgent -- /bin/true"));
}

#[test]
fn a_job_can_be_named_by_those_that_must_come_before_it() {
    let cluster = Cluster::simulated();
    let last = cluster.qsub("-W depend=on:2 -- /bin/true");
    cluster.finished(&cluster.qsub(&format!("-l walltime=0 -W depend=beforeok:{last} -- /bin/true")));
    assert_eq!(&cluster.job(&last)["job_state"], "H");
    cluster.qsub(&format!("-l walltime=0 -W depend=beforeany:{last} -- /bin/true"));
    cluster.running(&last);
}

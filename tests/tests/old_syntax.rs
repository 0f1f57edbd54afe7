//! `nodes=`, `procs=` and loose host resources, from `qsub` to the hosts that the job gets.

use grapnel_tests::Cluster;

fn cluster() -> Cluster {
    let cluster = Cluster::simulated();
    cluster.qmgr(
        "create resource Qlist type=string_array,flag=h
         create resource ngpus type=long,flag=nh
         set node @default resources_available.ncpus=24,resources_available.mem=16gb
         set node n4 resources_available.Qlist=big,resources_available.ngpus=2",
    );
    cluster
}

#[test]
fn a_host_resource_beside_or_inside_nodes_decides_where_the_job_runs() {
    let cluster = cluster();
    for request in
        ["nodes=1:ppn=24 -l Qlist=big", "nodes=1:ppn=24:Qlist=big", "nodes=1:ppn=24:gpus=2", "nodes=1:ppn=24,host=n4"]
    {
        let id = cluster.qsub(&format!("-l {request} -- /bin/true"));
        assert_eq!(&cluster.running(&id)["exec_host"], "n4/0*24", "{request}");
        cluster.run(&["qdel", &id]).ok();
        cluster.finished(&id);
    }
}

#[test]
fn procs_are_single_cpus_that_may_share_a_host() {
    let cluster = cluster();
    let job = cluster.running(&cluster.qsub("-l procs=16,mem=16gb -- /bin/true"));
    assert_eq!((&job["Resource_List.select"], &job["Resource_List.place"]), ("16:ncpus=1:mem=1048576KB", "free"));
}

#[test]
fn qalter_translates_again_and_keeps_the_loose_resources() {
    let cluster = cluster();
    let id = cluster.qsub("-h -l nodes=2:ppn=4,mem=8gb,Qlist=big -- /bin/true");
    cluster.run(&["qalter", "-l", "nodes=4:ppn=2", &id]).ok();
    assert_eq!(&cluster.job(&id)["Resource_List.select"], "4:ncpus=2:mem=2097152KB:Qlist=big:mpiprocs=2");
    cluster.run(&["qalter", "-l", "mem=4gb", &id]).ok();
    assert_eq!(&cluster.job(&id)["Resource_List.select"], "4:ncpus=2:mem=1048576KB:Qlist=big:mpiprocs=2");
}

#[test]
fn each_directive_as_people_wrote_it_is_taken_or_refused_with_a_cause() {
    let cluster = cluster();
    cluster.qmgr("set server scheduling=false");
    for request in include_str!("../../hook-api/tests/data/legacy-requests.txt").lines().step_by(2) {
        let output = cluster.feed(&["qsub"], format!("#PBS -l {request}\ntrue\n"));
        let needs_a_select = request.contains("nodes") || request.contains("procs");
        match output.status {
            0 => assert!(
                !needs_a_select || cluster.job(&output.ok())["Resource_List.select"].contains(":ncpus="),
                "{request}"
            ),
            _ => assert!(output.stderr.contains("\ngrapnel: "), "{request}: {output:#?}"),
        }
    }
}

#[test]
fn a_comment_or_a_second_option_after_nodes_is_not_part_of_it() {
    let cluster = cluster();
    for (options, select) in [
        ("-l nodes=1:ppn=16 # one host only", "1:ncpus=16:mpiprocs=16"),
        ("-l nodes=1:ppn=16 #cores", "1:ncpus=16:mpiprocs=16"),
        ("-l nodes = 2 : ppn = 48", "2:ncpus=48:mpiprocs=48"),
        ("-l nodes=1:ppn=8 -l mem=1gb", "1:ncpus=8:mem=1048576KB:mpiprocs=8"),
        ("-l procs=1 # how many cores.", "1:ncpus=1"),
    ] {
        let id = cluster.submit("-h", &format!("#PBS {options}\ntrue\n"));
        assert_eq!(&cluster.job(&id)["Resource_List.select"], select);
    }
}

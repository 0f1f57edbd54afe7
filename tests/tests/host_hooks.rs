//! Hooks on execution hosts, where Grapnel does better than PBS.

use grapnel_tests::{Cluster, Language, wait_until};

#[test]
fn a_reject_in_the_epilogue_gives_one_status_in_qstat_and_the_record() {
    let cluster = Cluster::new();
    cluster.hook("judge", "execjob_epilogue", Language::Lua, "pbs.event():reject('scratch is dirty')");
    let id = cluster.qsub("-- /bin/true");
    let job = cluster.finished(&id);
    assert_eq!((&job["Exit_status"], &cluster.record(&id, 'E')["Exit_status"]), ("-19", "-19"));
    assert!(job["comment"].contains("scratch is dirty"), "{job:?}");
}

#[test]
fn a_periodic_hook_can_delete_a_job() {
    let cluster = Cluster::new();
    let id = cluster.qsub("-- /bin/sleep 600");
    cluster.running(&id);
    cluster.hook(
        "patrol",
        "exechost_periodic",
        Language::Python,
        "import pbs\nfor job in pbs.event().job_list.values():\n    job.delete()",
    );
    assert_eq!(&cluster.finished(&id)["Exit_status"], "-19");
}

#[test]
fn a_launch_hook_sees_every_resource_and_a_scripts_arguments() {
    let cluster = Cluster::new();
    cluster.qmgr("create resource app type=string");
    let source = "import pbs\ne = pbs.event()\npbs.logmsg(pbs.LOG_DEBUG, 'SAY %s %s %s' % (e.job.Resource_List['app'], e.progname, e.argv[:2]))";
    cluster.hook("look", "execjob_launch", Language::Python, source);
    cluster.finished(&cluster.submit("-l app=cfd", "true"));
    assert_eq!(cluster.said(), ["cfd /bin/sh ['-sh', '-c']"]);
}

#[test]
fn a_reject_reaches_the_user() {
    let cluster = Cluster::new();
    let source = "local e = pbs.event()\nif pbs[e.job.Job_Name] == e.type then e:reject('no ' .. e.job.Job_Name) end";
    cluster.hook("gate", "execjob_begin,execjob_launch,execjob_preterm", Language::Lua, source);
    let submit = |name: &str| cluster.qsub(&format!("-N {name} -e {name} -- /bin/sleep 600"));
    let (begin, launch, preterm) = (submit("EXECJOB_BEGIN"), submit("EXECJOB_LAUNCH"), submit("EXECJOB_PRETERM"));
    wait_until("the comment tells", || {
        cluster.job(&begin).get("comment").is_some_and(|text| text.contains("no EXECJOB_BEGIN"))
    });
    assert!(cluster.finished(&launch)["comment"].contains("no EXECJOB_LAUNCH"));
    assert!(cluster.read("EXECJOB_LAUNCH").contains("no EXECJOB_LAUNCH"));
    cluster.running(&preterm);
    cluster.run(&["qdel", &preterm]).refused("no EXECJOB_PRETERM");
}

#[test]
fn preterm_runs_on_every_host_exactly_when_the_job_is_killed() {
    let cluster = Cluster::new();
    let source = "pbs.logmsg(pbs.LOG_DEBUG, 'SAY ' .. pbs.event().job.Job_Name .. ' ' .. pbs.get_local_nodename())";
    cluster.hook("guard", "execjob_preterm", Language::Lua, source);
    cluster.finished(&cluster.qsub("-N natural -l select=2:ncpus=8 -- /bin/true"));
    cluster.finished(&cluster.qsub("-N late -l select=2:ncpus=8,walltime=1 -- /bin/sleep 600"));
    let mut said = cluster.said();
    said.sort();
    assert_eq!(said, ["late n1", "late n2"]);
}

#[test]
fn a_job_is_killed_when_it_has_used_its_cpu_time() {
    let cluster = Cluster::new();
    // A release measures the job at once, so the test need not wait for the next periodic measurement.
    let id = cluster.submit("-l cput=0 -e err", "(ulimit -t 2; while :; do :; done); pbs_release_nodes -a; sleep 600");
    assert_eq!(&cluster.finished(&id)["Exit_status"], "-28");
    assert!(cluster.read("err").contains("job killed: cput"));
}

#[test]
fn a_hook_for_an_event_that_never_fires_is_told_so() {
    let cluster = Cluster::simulated();
    for event in ["provision", "execjob_attach"] {
        cluster.run(&["qmgr", "-c", &format!("create hook idle event={event}")]).refused("never fires");
    }
}

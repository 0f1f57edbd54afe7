//! Node release and `pbs_resize`, where Grapnel does better than PBS, and the hooks that have a say in them.

use grapnel_tests::{Cluster, Language, wait_until};

fn started(cluster: &Cluster, resources: &str) -> String {
    let id = cluster.qsub(&format!("-l {resources} -- /bin/sleep 600"));
    cluster.running(&id);
    id
}

fn hosts(cluster: &Cluster, id: &str) -> String {
    cluster.job(id)["exec_host"].split('+').map(|seat| seat.split('/').next().unwrap()).collect::<Vec<_>>().join(" ")
}

fn kinds(cluster: &Cluster, id: &str) -> String {
    cluster.records(id).iter().map(|record| record.kind).collect()
}

fn seconds(duration: &str) -> u64 {
    duration.split(':').fold(0, |total, field| total * 60 + field.parse::<u64>().unwrap())
}

#[test]
fn a_script_can_release_on_its_first_line() {
    let cluster = Cluster::new();
    let id = cluster.submit("-l select=3:ncpus=8 -j oe -o out", "pbs_release_nodes -a && cat $PBS_NODEFILE");
    assert_eq!(&cluster.finished(&id)["Exit_status"], "0");
    assert_eq!(cluster.read("out").lines().filter(|line| line.starts_with('n')).collect::<Vec<_>>(), ["n1"]);
}

#[test]
fn a_licence_of_the_whole_job_stays_with_it() {
    let cluster = Cluster::simulated();
    cluster.qmgr("create resource licence type=long,flag=q\nset server resources_available.licence=1");
    let (first, second) = (started(&cluster, "select=3:ncpus=8,licence=1"), cluster.qsub("-l licence=1 -- /bin/true"));
    cluster.run(&["pbs_release_nodes", "-j", &first, "-a"]).ok();
    assert_eq!(&cluster.job(&first)["Resource_List.licence"], "1");
    assert!(cluster.job(&second)["comment"].contains("server resource: licence"));
}

#[test]
fn each_phase_has_its_own_time_and_cpus_and_the_end_has_them_all() {
    let cluster = Cluster::new();
    let script =
        "timeout 1.2 sh -c 'while :; do :; done'; pbs_release_nodes n3; sleep 1.2; pbs_release_nodes n2; sleep 1.2";
    let id = cluster.submit("-l select=3:ncpus=8", script);
    let job = cluster.finished(&id);
    let (records, end) = (cluster.records(&id), cluster.record(&id, 'E'));
    let phases: Vec<_> = records.iter().filter(|record| "ue".contains(record.kind)).collect();
    assert_eq!(phases.iter().map(|phase| &phase["resources_used.ncpus"]).collect::<Vec<_>>(), ["24", "16", "8"]);
    assert!(phases.iter().all(|phase| seconds(&phase["resources_used.walltime"]) >= 1));
    for name in ["resources_used.walltime", "resources_used.cput"] {
        assert_eq!(phases.iter().map(|phase| seconds(&phase[name])).sum::<u64>(), seconds(&end[name]), "{name}");
        assert_eq!(job[name], end[name]);
    }
}

#[test]
fn usage_that_a_hook_reports_on_a_released_host_is_counted() {
    let cluster = Cluster::simulated();
    cluster.qmgr("create resource joules type=long");
    let source = "import pbs\ne = pbs.event()\ne.job.resources_used['joules'] = 100 if e.released else 1";
    cluster.hook("meter", "execjob_epilogue", Language::Python, source);
    let id = started(&cluster, "select=3:ncpus=8");
    cluster.sh(&format!("pbs_release_nodes -j {id} -a && qdel {id}")).ok();
    cluster.finished(&id);
    assert_eq!(&cluster.record(&id, 'E')["resources_used.joules"], "201");
}

#[test]
fn all_checks_for_cray_vnodes_too_and_the_config_file_changes_the_list() {
    let cluster = Cluster::simulated();
    cluster.qmgr(
        "set node n2 resources_available.vntype=cray_compute\nset node n3 resources_available.vntype=cray_compile",
    );
    let id = started(&cluster, "select=4:ncpus=8");
    cluster.run(&["pbs_release_nodes", "-j", &id, "-a"]).refused("Cray X* series nodes: n2");
    cluster.run(&["pbs_release_nodes", "-j", &id, "n3"]).ok();
    cluster.write("list.json", r#"{"refuse": ["storage"]}"#);
    cluster.qmgr("import pbshook pbs_release_cray application/x-config default list.json");
    cluster.run(&["pbs_release_nodes", "-j", &id, "-a"]).ok();
    assert_eq!(hosts(&cluster, &id), "n1");
}

#[test]
fn keeping_none_is_all_and_with_no_sister_left_it_writes_nothing() {
    let cluster = Cluster::simulated();
    let id = started(&cluster, "select=3:ncpus=8");
    cluster.sh(&format!("pbs_release_nodes -j {id} -k 0 && pbs_release_nodes -j {id} -a")).ok();
    assert_eq!((hosts(&cluster, &id), kinds(&cluster, &id)), ("n1".into(), "QSuc".into()));
}

#[test]
fn a_count_is_of_hosts_which_keep_their_order() {
    let cluster = Cluster::simulated();
    let id = started(&cluster, "select=8:ncpus=4");
    let output = cluster.run(&["pbs_release_nodes", "-j", &id, "-k", "2"]);
    assert_eq!((output.ok(), output.stderr, hosts(&cluster, &id)), ("".into(), "".into(), "n1 n1 n2 n2 n3 n3".into()));
}

#[test]
fn a_refusal_says_what_was_wrong() {
    let cluster = Cluster::simulated();
    let id = started(&cluster, "select=3:ncpus=8");
    for (request, cause) in
        [("n5", "not part of the job: n5"), ("-k 3", "the job has 2"), ("-k select=1:ncpus=9", "cannot meet 1:ncpus=9")]
    {
        cluster.sh(&format!("pbs_release_nodes -j {id} {request}")).refused(cause);
    }
    assert_eq!(kinds(&cluster, &id), "QS");
}

#[test]
fn a_select_is_met_where_a_greedy_choice_would_fail() {
    let cluster = Cluster::simulated();
    cluster.qmgr("create resource big type=boolean,flag=h\nset node n2 resources_available.big=true");
    let id = started(&cluster, "select=1:ncpus=8+1:ncpus=8:big=true+3:ncpus=8");
    cluster.run(&["pbs_release_nodes", "-j", &id, "-k", "select=1:ncpus=8+1:big=true"]).ok();
    assert_eq!(hosts(&cluster, &id), "n1 n2 n3");
}

#[test]
fn releasing_part_of_a_host_says_that_it_frees_nothing() {
    let cluster = Cluster::simulated();
    cluster.qmgr("create node half Mom=n2,resources_available.ncpus=8");
    let id = started(&cluster, "select=1:ncpus=8+1:ncpus=16");
    let output = cluster.run(&["pbs_release_nodes", "-j", &id, "half"]);
    assert!(output.status == 0 && output.stderr.contains("still has part of n2"), "{output:?}");
    assert_eq!(&cluster.node("half")["state"], "job-busy");
}

#[test]
fn a_hook_can_choose_other_vnodes_but_never_the_primary_or_anothers() {
    let cluster = Cluster::simulated();
    let source = "local e = pbs.event()\ne:warn('asked: ' .. table.concat(e.release_vnodes, ' '))\ne.release_vnodes = { e.job.Job_Name }";
    cluster.hook("swap", "releasenodes", Language::Lua, source);
    let id = started(&cluster, "select=3:ncpus=8");
    for (name, cause) in [("n1", "primary execution host"), ("n5", "not part of the job")] {
        cluster.sh(&format!("qalter -N {name} {id}; pbs_release_nodes -j {id} n2")).refused(cause);
    }
    assert!(cluster.sh(&format!("qalter -N n3 {id}; pbs_release_nodes -j {id} -a")).stderr.contains("asked: n2 n3"));
    assert_eq!(hosts(&cluster, &id), "n1 n2");
}

#[test]
fn a_prune_is_applied_even_as_a_bare_statement_and_passes_the_release_hooks() {
    let cluster = Cluster::new();
    cluster.hook(
        "prune",
        "execjob_prologue",
        Language::Python,
        "import pbs\npbs.event().job.release_nodes(keep_select='2:ncpus=8')",
    );
    cluster.hook("watch", "releasenodes", Language::Lua, "pbs.logmsg(pbs.LOG_DEBUG, 'SAY ' .. pbs.event().cause)");
    let id = cluster.qsub("-W tolerate_node_failures=job_start -l select=3:ncpus=8 -- /bin/true");
    let job = cluster.finished(&id);
    assert_eq!(
        (hosts(&cluster, &id), kinds(&cluster, &id), cluster.said()),
        ("n1 n2".into(), "QSseE".into(), vec!["prune".into()])
    );
    for name in ["exec_vnode", "Resource_List.ncpus", "Exit_status"] {
        assert_eq!(job[name], cluster.record(&id, 'E')[name], "{name}");
    }
}

#[test]
fn a_resize_shrinks_and_grows_with_the_hooks_of_each_host() {
    let cluster = Cluster::simulated();
    let source = "import pbs\npbs.logmsg(pbs.LOG_DEBUG, 'SAY %s %s' % (pbs.REVERSE_HOOK_EVENT[pbs.event().type][19:], pbs.get_local_nodename()))";
    let id = started(&cluster, "select=2:ncpus=8");
    cluster.hook("trace", "execjob_begin,execjob_prologue,execjob_resize,execjob_end", Language::Python, source);
    cluster.run(&["pbs_resize", "-j", &id, "-l", "select=3:ncpus=8"]).ok();
    cluster.run(&["pbs_resize", "-j", &id, "-l", "select=1:ncpus=2"]).ok();
    wait_until("every hook has run", || cluster.said().len() == 7);
    let mut said = cluster.said();
    said.sort();
    assert_eq!(said, ["BEGIN n3", "END n2", "END n3", "PROLOGUE n3", "RESIZE n1", "RESIZE n1", "RESIZE n2"]);
    assert_eq!((&cluster.job(&id)["exec_vnode"], &*kinds(&cluster, &id)), ("(n1:ncpus=2)", "QSucuc"));
}

#[test]
fn growth_takes_only_free_vnodes_and_obeys_limits_reservations_and_hooks() {
    let cluster = Cluster::simulated();
    let (id, _other) = (started(&cluster, "select=2:ncpus=8"), started(&cluster, "select=1:ncpus=8"));
    let grow = |count: u32| cluster.sh(&format!("pbs_resize -j {id} -l select={count}:ncpus=8"));
    grow(5).refused("no room");
    cluster.sh("pbs_rsub -R $(date -d +1hour +%Y%m%d%H%M) -D 60 -l select=1:ncpus=8:host=n5").ok();
    grow(4).refused("no room");
    cluster.qmgr("set queue workq resources_max.ncpus=16");
    grow(3).refused("resources_max.ncpus=16");
    cluster.qmgr("unset queue workq resources_max\nset server max_run_res.ncpus=\"[o:PBS_ALL=24]\"");
    grow(3).refused("limit on resource ncpus");
    cluster.qmgr("unset server max_run_res");
    for event in ["checkjob", "execjob_begin"] {
        cluster.hook("veto", event, Language::Lua, "pbs.event():reject('not today')");
        grow(3).refused("not today");
        cluster.qmgr("delete hook veto");
    }
    assert_eq!((&*kinds(&cluster, &id), &cluster.node("n4")["state"]), ("QS", "free"));
    grow(3).ok();
    assert_eq!(hosts(&cluster, &id), "n1 n2 n4");
}

#[test]
fn growth_is_for_managers_until_the_site_allows_it() {
    let cluster = Cluster::simulated();
    let Some(user) = cluster.as_user("nobody") else { return };
    let id = user.qsub("-l select=2:ncpus=8 -- /bin/true");
    user.run(&["pbs_resize", "-j", &id, "-l", "select=3:ncpus=8"]).refused("only a manager");
    user.run(&["pbs_resize", "-j", &id, "-l", "select=1:ncpus=8"]).ok();
    cluster.qmgr("set pbshook pbs_job_no_growth enabled=false");
    user.run(&["pbs_resize", "-j", &id, "-l", "select=3:ncpus=8"]).ok();
    assert_eq!(hosts(&cluster, &id), "n1 n2 n3");
}

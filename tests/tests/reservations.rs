//! Reservations and their alters, where Grapnel does better than PBS, and the hooks that have a say in them.

use grapnel_tests::{Cluster, Language, Output, Terminal, wait_until};

const LATER: &str = "-R 206003011000 -D 3600";
const SOON: &str = "-R $(date -d +2sec +%Y%m%d%H%M.%S)";

fn book(terminal: &Terminal, options: &str) -> String {
    terminal.sh(&format!("pbs_rsub {options}")).ok().split(' ').next().unwrap().into()
}

fn running(cluster: &Cluster, options: &str) -> String {
    let id = book(cluster, &format!("{SOON} {options}"));
    cluster.await_resv(&id, "reserve_state", "RESV_RUNNING");
    id
}

fn alter(terminal: &Terminal, id: &str, options: &str) -> Output {
    terminal.sh(&format!("pbs_ralter -I 5 {options} {id}"))
}

#[track_caller]
fn confirm(terminal: &Terminal, id: &str, options: &str) {
    let output = alter(terminal, id, options);
    assert!(output.stdout.contains("CONFIRMED"), "{output:?}");
}

fn hosts(cluster: &Cluster, id: &str) -> String {
    cluster.resv(id)["resv_nodes"].split('+').map(|chunk| &chunk[1..3]).collect::<Vec<_>>().join(" ")
}

fn queue(id: &str) -> &str {
    id.split('.').next().unwrap()
}

#[test]
fn a_shrink_is_compared_by_meaning_and_need_not_repeat_what_was_added() {
    let cluster = Cluster::simulated();
    cluster.qmgr("create resource model type=string,flag=h\nset node @default resources_available.model=ivy");
    let source =
        "import pbs\nr = pbs.event().resv.Resource_List\nr['select'] = pbs.select(str(r['select']) + ':model=ivy')";
    cluster.hook("site", "resvsub", Language::Python, source);
    let id = book(&cluster, &format!("{LATER} -l select=4:mem=1gb:mpiprocs=2"));
    for (count, select) in [(3, "mpiprocs=2:model=ivy:ncpus=1:mem=1024mb"), (2, "mem=1gb:mpiprocs=2")] {
        confirm(&cluster, &id, &format!("-l select={count}:{select}"));
        let resv = cluster.resv(&id);
        assert!(
            resv["Resource_List.select"].contains("model=ivy") && resv["Resource_List.nodect"] == count.to_string(),
            "{resv:?}"
        );
    }
}

#[test]
fn host_names_pick_what_stays_and_the_queues_limits_follow() {
    let cluster = Cluster::simulated();
    for id in [book(&cluster, &format!("{LATER} -l select=3:ncpus=8")), running(&cluster, "-D 600 -l select=3:ncpus=8")]
    {
        confirm(&cluster, &id, "-l select=1:ncpus=8:host=n1+1:ncpus=8:host=n3");
        assert_eq!(hosts(&cluster, &id), "n1 n3");
        cluster
            .sh(&format!("qsub -q {} -l select=3:ncpus=8 -- /bin/true", queue(&id)))
            .refused("resources_max.ncpus=16");
    }
}

#[test]
fn maintenance_takes_one_host_is_recorded_and_a_replacement_is_tried_on_time() {
    let cluster = Cluster::simulated();
    let id = book(&cluster, &format!("{LATER} -l select=3:ncpus=8"));
    book(&cluster, &format!("{LATER} --hosts n2"));
    assert_eq!((&*hosts(&cluster, &id), &cluster.resv(&id)["reserve_substate"]), ("n1 n3", "12"));
    cluster.qmgr("set server reserve_retry_time=1");
    cluster.await_resv(&id, "reserve_substate", "2");
    let nodes: Vec<_> = cluster
        .records(&id)
        .iter()
        .filter(|record| record.kind == 'Y')
        .map(|record| record["nodes"].replace(":ncpus=8", ""))
        .collect();
    assert_eq!(nodes, ["(n1)+(n2)+(n3)", "(n1)+(n3)", "(n1)+(n4)+(n3)"]);
}

#[test]
fn a_shrink_in_conflict_drops_the_lost_chunks_first() {
    let cluster = Cluster::simulated();
    let id = running(&cluster, "-D 7200 -l select=5:ncpus=8");
    book(&cluster, "-R $(date -d +1hour +%Y%m%d%H%M) -D 60 --hosts n2");
    confirm(&cluster, &id, "-l select=4:ncpus=8");
    assert_eq!((&*hosts(&cluster, &id), &cluster.resv(&id)["reserve_substate"]), ("n1 n3 n4 n5", "5"));
}

#[test]
fn maintenance_that_starts_as_a_reservation_ends_takes_nothing() {
    let cluster = Cluster::simulated();
    let id = book(&cluster, LATER);
    book(&cluster, "-R 206003011100 -D 60 --hosts n1");
    assert_eq!((&*hosts(&cluster, &id), &cluster.resv(&id)["reserve_state"]), ("n1", "RESV_CONFIRMED"));
}

#[test]
fn running_maintenance_stays_exclusive_when_it_is_made_longer() {
    let cluster = Cluster::simulated();
    let id = running(&cluster, "-D 600 --hosts n1");
    confirm(&cluster, &id, "-D 1200");
    assert_eq!(&cluster.node("n1")["state"], "resv-exclusive");
    assert_eq!(&cluster.job(&cluster.qsub("-l select=1:ncpus=0:host=n1 -- /bin/true"))["job_state"], "Q");
}

#[test]
fn a_job_can_ask_to_become_a_reservation_at_its_start() {
    let cluster = Cluster::simulated();
    let id = cluster.qsub("-W create_resv_from_job=true -l select=2:ncpus=8,walltime=600 -- /bin/true");
    cluster.await_job(&id, "queue", "R1");
    assert_eq!((&*hosts(&cluster, "R1"), &cluster.resv("R1")["reserve_job"]), ("n1 n2", &*id));
}

#[test]
fn a_new_list_of_users_keeps_the_owner() {
    let cluster = Cluster::simulated();
    let id = book(&cluster, LATER);
    alter(&cluster, &id, "-U other").ok();
    assert_eq!(cluster.resv(&id)["Authorized_Users"], format!("{}@head,other", cluster.user()));
}

#[test]
fn the_hosts_are_free_as_soon_as_the_last_job_has_gone() {
    let cluster = Cluster::new();
    let id = running(&cluster, "-D 600 -l select=5:ncpus=8");
    let inside = cluster.qsub(&format!("-q {} -- /bin/sleep 600", queue(&id)));
    cluster.running(&inside);
    let outside = cluster.qsub("-l select=5:ncpus=8 -- /bin/true");
    confirm(&cluster, &id, "-E $(date -d +2sec +%Y%m%d%H%M.%S)");
    cluster.finished(&outside);
    let time = |id: &str, name: &str| cluster.record(id, 'E')[name].parse::<i64>().unwrap();
    assert!((0..10).contains(&(time(&outside, "start") - time(&inside, "end"))));
}

#[test]
fn a_select_does_not_go_with_the_older_ways_of_asking() {
    let cluster = Cluster::simulated();
    for extra in ["nodes=2", "ncpus=2"] {
        cluster.sh(&format!("pbs_rsub {LATER} -l select=1,{extra}")).refused(extra.split('=').next().unwrap());
    }
}

#[test]
fn a_denial_says_what_is_in_the_way() {
    let cluster = Cluster::simulated();
    let (first, second) = (
        book(&cluster, &format!("{LATER} -l select=4:ncpus=8")),
        book(&cluster, "-R 206003010900 -D 60 -l select=2:ncpus=8"),
    );
    for output in
        [cluster.sh(&format!("pbs_rsub -I 5 {LATER} -l select=2:ncpus=8")), alter(&cluster, &second, "-D 7200")]
    {
        assert!(output.stdout.contains("DENIED") && output.stderr.contains(&first), "{output:?}");
    }
}

#[test]
fn existence_and_permission_are_checked_before_any_hook() {
    let cluster = Cluster::simulated();
    let id = book(&cluster, LATER);
    cluster.hook("veto", "modifyresv", Language::Lua, "pbs.event():reject('the hook ran')");
    alter(&cluster, "R99", "-D 60").refused("Unknown Reservation Id");
    if let Some(other) = cluster.as_user("nobody") {
        alter(&other, &id, "-D 60").refused("Unauthorized Request");
    }
}

#[test]
fn hooks_always_have_the_effective_times() {
    let cluster = Cluster::simulated();
    let source = "import pbs\nr = pbs.event().resv\npbs.logmsg(pbs.LOG_DEBUG, 'SAY %d %d' % (r.effective_end - r.effective_start, r.effective_duration))";
    cluster.hook("notice", "resvsub,modifyresv", Language::Python, source);
    let id = book(&cluster, "-E 206003011100 -D 600");
    confirm(&cluster, &id, "-R 206003011000");
    assert_eq!(cluster.said(), ["600 600", "3600 3600"]);
}

#[test]
fn a_hook_names_the_vnodes_that_go_first_but_a_busy_one_stays() {
    let cluster = Cluster::simulated();
    cluster.hook("rack", "modifyresv", Language::Lua, "pbs.event().prefer_release = { 'n1', 'n2' }");
    let (later, now) =
        (book(&cluster, &format!("{LATER} -l select=5:ncpus=8")), running(&cluster, "-D 600 -l select=5:ncpus=8"));
    cluster.running(&cluster.qsub(&format!("-q {} -l select=1:host=n2 -- /bin/true", queue(&now))));
    [&later, &now].iter().for_each(|id| confirm(&cluster, id, "-l select=3:ncpus=8"));
    assert_eq!([hosts(&cluster, &later), hosts(&cluster, &now)], ["n3 n4 n5", "n2 n3 n4"]);
}

#[test]
fn with_its_built_in_disabled_a_reservation_grows_into_free_vnodes() {
    let cluster = Cluster::simulated();
    cluster.qsub("-l select=1:ncpus=8:host=n3 -- /bin/true");
    let id = running(&cluster, "-D 600 -l select=2:ncpus=8");
    cluster.qmgr("set pbshook pbs_resv_no_growth enabled=false");
    assert!(alter(&cluster, &id, "-l select=5:ncpus=8").stdout.contains("DENIED"));
    confirm(&cluster, &id, "-l select=4:ncpus=8");
    assert_eq!(hosts(&cluster, &id), "n1 n2 n4 n5");
}

#[test]
fn only_force_extends_a_running_reservation_that_has_an_offline_host() {
    let cluster = Cluster::simulated();
    let id = running(&cluster, "-D 600 -l select=5:ncpus=8");
    cluster.run(&["pbsnodes", "-o", "n2"]).ok();
    let denied = alter(&cluster, &id, "-D 1200");
    assert!(denied.stdout.contains("DENIED") && denied.stderr.contains("n2"), "{denied:?}");
    confirm(&cluster, &id, "-W force -D 1200");
    wait_until("it is longer", || &cluster.resv(&id)["reserve_duration"] == "1200");
}

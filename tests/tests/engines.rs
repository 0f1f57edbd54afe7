//! One table of scenarios, run on each engine through the real programs.
//!
//! Each scenario is written in its own idiom in the three files of `tests/scenarios`, and reports what it sees
//! in the log. Together they use every event, method and operation.

use std::collections::BTreeSet;
use std::fs;

use grapnel_hook_api::session::METHODS;
use grapnel_hook_api::{Event, Kind};
use grapnel_tests::{Cluster, Language, repository, wait_until};

fn source(language: Language) -> Vec<u8> {
    let extension = match language {
        Language::Python => "py",
        Language::Lua => "lua",
        Language::Wasm => "wasm",
    };
    fs::read(repository().join("tests/scenarios/scenarios").with_extension(extension)).unwrap()
}

/// A cluster on which scenarios run in one language.
struct Stage {
    cluster: Cluster,
    language: Language,
}

impl std::ops::Deref for Stage {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}

impl Stage {
    fn play(&self, scenario: &str, events: &str, settings: &[&str]) {
        self.hook_with(scenario, events, settings, self.language, source(self.language));
    }

    #[track_caller]
    fn hears(&self, lines: &[&str]) {
        wait_until("the hook's lines", || self.said().len() >= lines.len());
        assert_eq!(self.said(), lines);
    }

    fn reserve(&self, options: &str) -> String {
        let answer = self.sh(&format!("pbs_rsub -I 60 -R $(date -d '1 day' +%Y%m%d%H%M) {options}")).ok();
        answer.strip_suffix(" CONFIRMED").expect("a confirmed reservation").into()
    }
}

macro_rules! on_every_engine {
    ($($scenario:ident,)*) => {$(
        mod $scenario {
            use super::{Cluster, Language, Stage};

            on_every_engine!(@tests $scenario: python Python, lua Lua, wasm Wasm);
        }
    )*};
    (@tests $scenario:ident: $($test:ident $language:ident),*) => {$(
        #[test]
        fn $test() {
            super::$scenario(&Stage { cluster: Cluster::new(), language: Language::$language });
        }
    )*};
}

on_every_engine! {
    every_event_fires_with_its_objects,
    a_verdict_ends_the_hook_and_a_warning_reaches_the_user,
    attributes_resources_and_variables_are_read_set_and_unset,
    a_mistake_can_be_caught_and_otherwise_fails_the_call_at_its_line,
    sizes_and_durations_compare_and_add,
    a_select_is_translated_taken_apart_and_put_together,
    an_exec_vnode_is_taken_apart,
    the_server_answers_queries,
    a_hook_knows_its_config_host_time_users_and_groups,
    a_launch_is_rewritten,
    a_host_hook_edits_and_adds_vnodes,
    a_vnodes_state_is_taken_apart,
    usage_that_hosts_report_is_summed,
    a_host_hook_finds_the_jobs_files,
    a_host_hook_reruns_or_deletes_a_job,
    a_host_hook_prunes_a_job,
    a_release_is_changed,
    a_reservation_is_edited_and_its_shrink_steered,
    a_directive_is_reported,
    no_call_sees_the_globals_of_another,
    a_hook_that_eats_memory_fails_one_request,
}

fn every_event_fires_with_its_objects(stage: &Stage) {
    let events: Vec<_> = Event::ALL.iter().map(|event| event.name()).collect();
    stage.play("announce", &events.join(","), &["freq=1"]);
    stage.qmgr("create queue other queue_type=execution,enabled=true,started=true\ncreate node n6");
    stage.sh("pbsnodes -o n6").ok();

    let id = stage.submit("-h -l select=3:ncpus=8", "sleep 600");
    stage.sh(&format!("qalter -N altered {id} && qmove other {id} && qrls {id}")).ok();
    stage.running(&id);
    stage.sh(&format!("pbs_release_nodes -j {id} n3 && qsig -s suspend {id} && qsig -s resume {id}")).ok();
    stage.sh(&format!("qdel {id}")).ok();
    stage.finished(&id);

    let resv = stage.reserve("-D 3600");
    stage.sh(&format!("pbs_ralter -I 60 -R $(date -d '8 seconds' +%Y%m%d%H%M.%S) -D 3600 {resv}")).ok();
    stage.await_resv(&resv, "reserve_state", "RESV_RUNNING");
    stage.sh(&format!("pbs_rdel {resv}")).ok();

    stage.play("fate", "execjob_prologue", &["order=2"]);
    stage.finished(&stage.submit("-l select=2:ncpus=8", "true"));

    let line = |event: &Event| {
        let roles = event.def().roles.iter().map(|role| role.def()).filter(|role| role.owner == Kind::Event);
        [event.name()].into_iter().chain(roles.map(|role| role.name)).chain(["True"]).collect::<Vec<_>>().join(" ")
    };
    for expected in Event::ALL.iter().map(line) {
        wait_until(&expected, || stage.said().contains(&expected));
    }
    assert_eq!(stage.said().into_iter().collect::<BTreeSet<_>>(), Event::ALL.iter().map(line).collect());
}

fn a_verdict_ends_the_hook_and_a_warning_reaches_the_user(stage: &Stage) {
    stage.play("verdicts", "queuejob", &[]);
    let plain = stage.sh("qsub -h -N plain -- /bin/true");
    assert!(plain.stderr.contains("looked at plain"), "{}", plain.stderr);
    assert_eq!(&stage.job(&plain.ok())["project"], "reached");
    assert_eq!(&stage.job(&stage.qsub("-h -N early -P mine -- /bin/true"))["project"], "mine");
    stage.sh("qsub -N bad -- /bin/true").refused("qsub: a bad name");
}

fn attributes_resources_and_variables_are_read_set_and_unset(stage: &Stage) {
    stage.qmgr("create queue other queue_type=execution,enabled=true,started=true");
    stage.play("edit", "queuejob", &[]);
    let options = "-N typed -p 4 -r n -A acct -l walltime=01:00:00,mem=3gb,site=here -v KEPT=k,GONE=g -o out";
    let job = stage.finished(&stage.submit(options, r#"echo "$COPY/${GONE-unset}""#));
    stage.hears(&["typed 5 False acct - workq 01:00:00,3gb,here", "other other - -"]);
    let expected = [
        ("Job_Name", Some("edited")),
        ("Priority", Some("9")),
        ("Rerunable", Some("True")),
        ("Account_Name", None),
        ("queue", Some("other")),
        ("Resource_List.walltime", Some("01:01:00")),
        ("Resource_List.mem", Some("6gb")),
        ("Resource_List.ncpus", Some("3")),
        ("Resource_List.site", None),
    ];
    assert_eq!(expected.map(|(name, _)| (name, job.get(name))), expected);
    assert!(stage.read("out").ends_with("k,x y/unset\n"), "{}", stage.read("out"));
}

fn a_mistake_can_be_caught_and_otherwise_fails_the_call_at_its_line(stage: &Stage) {
    stage.play("mistakes", "queuejob", &[]);
    stage.qsub("-h -N pass -- /bin/true");
    stage.hears(&["False False False False False False False"]);
    stage.sh("qsub -N fail -- /bin/true").refused("mistakes");

    let text = match stage.language {
        Language::Wasm => fs::read(repository().join("tests/scenarios/scenarios.rs")).unwrap(),
        language => source(language),
    };
    let line = String::from_utf8(text).unwrap().lines().position(|line| line.contains("\"many\"")).unwrap() + 1;
    let names_both = |entry: &str| {
        let has_line = entry.contains(&format!(":{line}:")) || entry.contains(&format!("line {line}"));
        has_line && entry.contains("\"many\" is not a whole number")
    };
    wait_until("the cause and its line in the log", || stage.server_log().lines().any(names_both));

    stage.qmgr("set hook mistakes on_error=accept");
    assert_eq!(&stage.job(&stage.qsub("-h -N fail -P mine -- /bin/true"))["project"], "mine");
}

fn sizes_and_durations_compare_and_add(stage: &Stage) {
    stage.play("amounts", "queuejob", &[]);
    stage.qsub("-h -l mem=1536mb,walltime=01:30:00 -- /bin/true");
    stage.hears(&["True True 1537mb 512mb 1610612736", "01:30:00 True 6000 5400"]);
}

fn a_select_is_translated_taken_apart_and_put_together(stage: &Stage) {
    stage.play("selects", "queuejob", &[]);
    let job = stage.job(&stage.qsub("-h -l nodes=2:ppn=4 -- /bin/true"));
    stage.hears(&["2:ncpus=4:mpiprocs=4 2 2 4 1", "4:ncpus=1+11:ncpus=2 3:ncpus=1+13:ncpus=2"]);
    assert_eq!(&job["Resource_List.select"], "3:ncpus=4+1:mem=1gb:ncpus=1:arch=linux");
}

fn an_exec_vnode_is_taken_apart(stage: &Stage) {
    stage.play("placement", "runjob", &[]);
    stage.finished(&stage.submit("-l select=1:ncpus=8+1:ncpus=3", "true"));
    stage.hears(&["n1 8", "n2 3"]);
}

fn the_server_answers_queries(stage: &Stage) {
    stage.qmgr("create queue other queue_type=execution,enabled=true,started=true,resources_max.mem=4gb");
    let resv = stage.reserve("-N booked -D 3600");
    stage.qsub("-h -l select=2:ncpus=2 -- /bin/true");
    stage.qsub("-h -N held -q other -l select=1:ncpus=3 -- /bin/true");
    stage.play("queries", "queuejob", &[]);
    stage.qsub("-h -N ask -- /bin/true");
    let overview = format!("head workq {},other,workq n1,n2,n3,n4,n5 1 7", resv.trim_end_matches(".head"));
    stage.hears(&[&overview, "4gb held True other False", "held held - -", "8 booked"]);
}

fn a_hook_knows_its_config_host_time_users_and_groups(stage: &Stage) {
    stage.play("surroundings", "queuejob", &[]);
    stage.write("config.json", r#"{"limit":3}"#);
    stage.qmgr("import hook surroundings application/x-config default config.json");
    stage.qsub("-h -- /bin/true");
    stage.hears(&[r#"{"limit":3} head head True"#, "0 root root - 0", "True True"]);
    wait_until("a line under the job's id", || stage.server_log().contains(";7.head;about a job"));
}

fn a_launch_is_rewritten(stage: &Stage) {
    stage.play("launch", "execjob_launch", &[]);
    stage.finished(&stage.qsub("-N mine -o out -- /bin/echo 'a b' c"));
    stage.hears(&["/bin/echo /bin/echo|a b|c mine"]);
    assert_eq!(stage.read("out"), "by hook\n");
}

fn a_host_hook_edits_and_adds_vnodes(stage: &Stage) {
    stage.play("vnodes", "exechost_periodic", &["freq=1"]);
    assert_eq!(&stage.await_node("n1", "comment", "checked")["state"], "offline");
    assert_eq!(&stage.node("n1[0]")["resources_available.ncpus"], "2");
}

fn a_vnodes_state_is_taken_apart(stage: &Stage) {
    stage.play("states", "modifyvnode", &[]);
    stage.sh("pbsnodes -o n2").ok();
    stage.hears(&["n2 0 ND_STATE_OFFLINE,ND_STATE_VNODE_UNAVAILABLE 1,409903"]);
}

fn usage_that_hosts_report_is_summed(stage: &Stage) {
    stage.qmgr("create resource units type=long");
    stage.play("usage", "execjob_epilogue", &[]);
    let job = stage.finished(&stage.submit("-l select=2:ncpus=8", "true"));
    assert_eq!(&job["resources_used.units"], "11");
    wait_until("both hosts' lines", || stage.said().len() == 2);
    assert_eq!(BTreeSet::from_iter(stage.said()), ["n1 True".into(), "n2 False".into()].into());
}

fn a_host_hook_finds_the_jobs_files(stage: &Stage) {
    stage.play("files", "execjob_epilogue", &[]);
    stage.finished(&stage.submit("-o out -e err", "true"));
    stage.hears(&[&format!("{} {}", stage.path("out").display(), stage.path("err").display())]);
}

fn a_host_hook_reruns_or_deletes_a_job(stage: &Stage) {
    stage.play("fate", "execjob_prologue", &[]);
    let rerun = stage.finished(&stage.submit("-N rerun", "true"));
    assert_eq!((&rerun["run_count"], &rerun["Exit_status"]), ("2", "0"));
    let deleted = stage.finished(&stage.submit("-N delete", "touch \"$PBS_O_WORKDIR/ran\""));
    assert_eq!(&deleted["run_count"], "1");
    assert!(!stage.path("ran").exists());
}

fn a_host_hook_prunes_a_job(stage: &Stage) {
    stage.play("prune", "execjob_prologue", &[]);
    let job = stage.running(&stage.submit("-l select=3:ncpus=8 -W tolerate_node_failures=job_start", "sleep 600"));
    stage.hears(&["(n1:ncpus=8)+(n2:ncpus=8)"]);
    assert_eq!(&job["exec_vnode"], "(n1:ncpus=8)+(n2:ncpus=8)");
}

fn a_release_is_changed(stage: &Stage) {
    stage.play("release", "releasenodes", &[]);
    let id = stage.submit("-l select=3:ncpus=8", "sleep 600");
    stage.running(&id);
    stage.sh(&format!("pbs_release_nodes -j {id} -a")).ok();
    stage.hears(&["command n2,n3 0"]);
    assert_eq!(&stage.job(&id)["exec_vnode"], "(n1:ncpus=8)+(n3:ncpus=8)");
}

fn a_reservation_is_edited_and_its_shrink_steered(stage: &Stage) {
    stage.play("reservation", "resvsub,modifyresv", &[]);
    let id = stage.reserve("-D 1800 -l nodes=2:ppn=8");
    stage.sh(&format!("pbs_ralter -I 60 -l select=1:ncpus=8:mpiprocs=8 {id}")).ok();
    stage.hears(&["1800 1800", "2:ncpus=8:mpiprocs=8", "1800 1800"]);
    let resv = stage.resv(&id);
    assert_eq!((&resv["Reserve_Name"], &resv["resv_nodes"]), ("edited", "(n2:ncpus=8)"));
}

fn a_directive_is_reported(stage: &Stage) {
    stage.play("management", "management", &[]);
    stage.qmgr("set queue workq resources_max.ncpus=12");
    stage.hears(&["True True resources_max ncpus 12"]);
}

fn no_call_sees_the_globals_of_another(stage: &Stage) {
    stage.play("fresh", "queuejob", &[]);
    stage.sh("for n in 1 2 3; do qsub -h -- /bin/true; done").ok();
    stage.hears(&["1", "1", "1"]);
}

fn a_hook_that_eats_memory_fails_one_request(stage: &Stage) {
    stage.play("hog", "queuejob", &["memory=128mb"]);
    stage.sh("qsub -N hog -- /bin/true").refused("ran out of memory");
    stage.qsub("-h -N modest -- /bin/true");
}

#[test]
fn hooks_of_different_languages_share_a_chain_and_see_each_others_edits() {
    let cluster = Cluster::new();
    for (name, order, language) in [("a", 3, Language::Python), ("b", 1, Language::Lua), ("c", 2, Language::Wasm)] {
        cluster.hook_with(&format!("tag-{name}"), "queuejob", &[&format!("order={order}")], language, source(language));
    }
    assert_eq!(&cluster.job(&cluster.qsub("-h -- /bin/true"))["project"], "lua.wasm.python.");
}

#[test]
fn the_scenarios_call_every_method_in_every_language() {
    for file in ["scenarios.py", "scenarios.lua", "scenarios.rs"] {
        let text = fs::read_to_string(repository().join("tests/scenarios").join(file)).unwrap();
        let is_called = |name: &str| text.contains(&format!("{name}(")) || text.contains(&format!("call(\"{name}\""));
        let missing: Vec<_> = METHODS.iter().map(|method| method.name).filter(|name| !is_called(name)).collect();
        assert!(missing.is_empty(), "{file} never calls {missing:?}");
    }
}

//! What holds for all the commands.

use std::fs;

use grapnel_tests::{Cluster, Terminal};

use crate::idle;

#[test]
fn each_has_help_and_a_version_and_names_an_option_that_it_lacks() {
    let terminal = Terminal::new();
    let names = fs::read_dir(terminal.root().join("bin"))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let names = Vec::from_iter(names.filter(|name| !name.starts_with("grapnel")));
    assert_eq!(names.len(), 25);
    for name in &names {
        assert!(terminal.run(&[name, "--help"]).ok().starts_with(&format!("usage: {name} ")));
        assert!(terminal.run(&[name, "--version"]).ok().starts_with("pbs_version = "));
        assert_eq!(terminal.run(&[name, "-Y"]).refused(&format!("{name}: invalid option -- 'Y'\nusage: ")).status, 2);
    }
}

#[test]
fn a_server_that_is_down_is_told_in_the_words_that_programs_look_for() {
    let mut cluster = idle();
    cluster.stop();
    for command in ["qstat", "qsub -- /bin/true", "qdel 1", "pbsnodes -a", "qmgr -c 'list server'"] {
        cluster.sh(command).refused("cannot connect to server head").refused("grapnel: ");
    }
}

#[test]
fn another_servers_name_is_refused() {
    let cluster = idle();
    let id = cluster.qsub("-- /bin/true");
    for command in ["qstat @other", "qdel 0@other", "qstop workq@other", "qmgr -c 'delete queue workq@other'"] {
        cluster.sh(command).refused("cannot connect to server other");
    }
    assert!(cluster.sh("qstat -f @head").ok().contains(&id));
}

#[test]
fn thousands_of_jobs_are_listed_in_pages_and_deleted_in_batches() {
    let cluster = idle();
    let array = cluster.qsub("-J 1-5000 -- /bin/true");
    let last = cluster.qsub("-- /bin/true");
    let listed = cluster.run(&["qstat", "-t", &array, &last]).ok();
    assert_eq!((listed.lines().count(), listed.lines().last().unwrap().starts_with(&last)), (2 + 5001 + 1, true));

    let closed = cluster.sh("qstat -tf | head -n 1");
    assert_eq!((closed.ok(), closed.stderr.as_str()), (format!("Job Id: {array}"), ""));

    let subjobs = (1..=5000).map(|index| array.replace("[]", &format!("[{index}]")));
    let argv = Vec::from_iter(["qdel".into(), "424242".into()].into_iter().chain(subjobs));
    let deleted = cluster.run(&argv);
    assert_eq!((deleted.status, deleted.stderr.lines().next()), (153, Some("qdel: Unknown Job Id 424242.head")));
    assert_eq!(cluster.sh("qselect").ok(), last);
}

#[test]
fn pbsdsh_starts_a_task_for_each_line_or_for_those_chosen() {
    let cluster = Cluster::new();
    let script = "cd $PBS_O_WORKDIR\nfor options in -s '-n 4' '-s -c 4' '-h n2'; do\n\
        echo $(pbsdsh $options printenv GRAPNEL_TASK_HOST)\ndone >tasks\npbsdsh -n 0 -- sh -c 'exit 3' >>tasks\n";
    cluster.finished(&cluster.submit("-l select=3:ncpus=8", script));
    assert_eq!(cluster.read("tasks"), "n1 n2 n3\nn2\nn1 n2 n3 n1\nn2\npbsdsh: task 0 exit status 3\n");
    cluster.sh("pbsdsh true").refused("not executing under PBS");
}

#[test]
fn tracejob_gathers_one_jobs_lines_from_the_logs() {
    let cluster = idle();
    let (id, other) = (cluster.qsub("-N traced -- /bin/true"), cluster.qsub("-N other -- /bin/true"));
    cluster.run(&["qdel", &id, &other]).ok();
    cluster.record(&other, 'D');
    let traced = cluster.run(&["tracejob", "-n", "2", id.trim_end_matches(".head")]).ok();
    assert!(traced.starts_with(&format!("\nJob: {id}\n\n")) && traced.contains("  A    requestor="), "{traced}");
    assert!(traced.contains("jobname=traced") && !traced.contains("jobname=other"), "{traced}");
    assert!(!cluster.run(&["tracejob", "-n", "2", "-a", &id]).stdout.contains("  A    "));
    cluster.sh("tracejob 4242").refused("Couldn't find Job Id 4242");
}

#[test]
fn a_dry_run_names_the_vnodes_and_a_release_or_resize_takes_them() {
    let cluster = Cluster::simulated();
    let id = cluster.qsub("-l select=4:ncpus=8 -- /bin/true");
    let before = cluster.running(&id);
    assert_eq!(cluster.run(&["pbs_release_nodes", "-j", &id, "-k", "1", "--dry-run"]).ok(), "n3\nn4");
    assert_eq!(cluster.job(&id)["exec_vnode"], before["exec_vnode"]);
    let inside = cluster.with_env("PBS_JOBID", &id);
    assert_eq!(inside.sh("pbs_release_nodes n2").ok(), "");
    inside.sh("pbs_resize -l 'select = 2 : ncpus = 8'").ok();
    assert_eq!(&cluster.job(&id)["Resource_List.nodect"], "2");
    assert_eq!(inside.sh("pbs_resize -l walltime=10").refused("-l select=").status, 2);
}

//! `qsub` and `qalter`: where options come from, and how they are read.

use grapnel_tests::Cluster;

use crate::{idle, json};

#[test]
fn the_command_line_overrides_the_script_which_overrides_the_servers_defaults() {
    let cluster = idle();
    cluster.qmgr("set server default_qsub_arguments='-A site -P site -N site -l walltime=1,cput=1'");
    let job = cluster.job(&cluster.submit("-N line", "#PBS -N script -P first -l walltime=2\n#PBS -P script\n"));
    let values =
        ["Account_Name", "project", "Job_Name", "Resource_List.walltime", "Resource_List.cput"].map(|name| &job[name]);
    assert_eq!(values, ["site", "script", "line", "00:00:02", "00:00:01"]);
}

#[test]
fn variables_keep_their_commas_quotes_and_digits() {
    let cluster = idle();
    let script = "#PBS -v A='x,y', B=\"it's\",C=a\\,b\n#PBS -v \"D='p,q',E=007\"\n";
    let id = cluster.with_env("F", "two\nlines").submit("-v F", script);
    let listing = json(&cluster.run(&["qstat", "-f", "-F", "json", &id]).ok());
    let values = ["A", "B", "C", "D", "E", "F"].map(|name| listing["Jobs"][&id]["Variable_List"][name].as_str());
    assert_eq!(values, ["x,y", "it's", "a,b", "p,q", "007", "two\nlines"].map(Some));
    cluster.sh("qsub -v NOT_SET -- /bin/true").refused("NOT_SET, which is not set");
}

#[test]
fn the_whole_environment_does_not_bring_another_jobs_origin_along() {
    let cluster = idle();
    let id = cluster.with_env("PBS_O_WORKDIR", "/elsewhere").qsub("-V -- /bin/true");
    assert!(!cluster.job(&id)["Variable_List"].contains("/elsewhere"));
}

#[test]
fn a_bad_directive_names_its_line() {
    let cluster = idle();
    for (directive, cause) in [
        ("-Y", "invalid option -- 'Y'"),
        ("-l nodes=1 walltime=10", "\"walltime=10\" belongs to no option"),
        ("-N 'open", "a quote is not closed"),
        ("-I", "Grapnel has no interactive jobs"),
    ] {
        let refused = cluster.feed(&["qsub"], format!("#!/bin/sh\n\n#PBS {directive}\n"));
        refused.refused(&format!("qsub: directive error: {directive}\ngrapnel: line 3: {cause}"));
    }
    cluster.feed(&["qsub"], b"\xff\xfe#\0!\0").refused("UTF-16");
    cluster.feed(&["qsub"], "#!/bin/sh\r#PBS -h\r").refused("CR alone");
    cluster.sh("qsub /dev/zero").refused("longer than");
    assert_eq!(cluster.sh("qselect").ok(), "");
}

#[test]
fn a_start_time_is_read_in_the_users_zone_and_must_be_in_the_calendar() {
    let cluster = idle();
    let id = cluster.with_env("TZ", "EST5EDT,M3.2.0,M11.1.0").qsub("-a 206007011200.30 -- /bin/true");
    assert_eq!(&cluster.with_env("TZ", "UTC").job(&id)["Execution_Time"], "Thu Jul  1 16:00:30 2060");
    let id = cluster.qsub("-a 02291200 -- /bin/true");
    assert!(cluster.job(&id)["Execution_Time"].contains("Feb 29 12:00:00"));
    for date in ["206002301200", "2400", "12", "noon"] {
        assert_eq!(cluster.run(&["qsub", "-a", date, "--", "/bin/true"]).refused("qsub: illegal -a value").status, 2);
    }
}

#[test]
fn a_list_in_w_keeps_its_commas() {
    let cluster = idle();
    let (first, second) = (cluster.qsub("-- /bin/true"), cluster.qsub("-- /bin/true"));
    let job = cluster.job(&cluster.qsub(&format!("-W depend=afterok:{first},afterany:{second},umask=22 -- /bin/true")));
    assert!(job["depend"].contains(&format!("afterany:{second}")) && job["umask"] == *"22", "{job:?}");
}

#[test]
fn mail_options_are_stored_and_z_prints_nothing() {
    let cluster = idle();
    cluster.write("my job.sh", "true\n");
    assert_eq!(cluster.sh("qsub 'my job.sh' -z -m abe -M me@example.org").ok(), "");
    let job = cluster.job(&cluster.sh("qselect").ok());
    assert_eq!([&job["Mail_Points"], &job["Mail_Users"], &job["Job_Name"]], ["abe", "me@example.org", "my_job.sh"]);
}

#[test]
fn a_blocking_job_that_is_deleted_ends_qsub_with_status_3() {
    let cluster = idle();
    let waited = cluster.sh("set -o pipefail; qsub -W block=true -- /bin/true | { read id; qdel $id; }");
    assert_eq!(waited.refused("deleted").status, 3);
}

#[test]
fn carriage_returns_in_the_body_of_a_unix_script_are_data() {
    let cluster = Cluster::new();
    cluster.finished(&cluster.submit("", "#!/bin/sh\ncat >$PBS_O_WORKDIR/kept <<END\na\r\nEND\n"));
    assert_eq!(cluster.read("kept"), "a\r\n");
}

#[test]
fn qalter_finds_a_path_from_where_it_runs_and_unsets_an_empty_resource() {
    let cluster = idle();
    let id = cluster.qsub("-l walltime=60 -- /bin/true");
    cluster.sh(&format!("mkdir -p sub/logs && cd sub && qalter {id} -o out -e logs -l walltime=")).ok();
    let job = cluster.job(&id);
    assert!(job["Output_Path"].ends_with("/sub/out") && job["Error_Path"].contains("/sub/logs/"), "{job:?}");
    assert_eq!(job.get("Resource_List.walltime"), None);
}

//! `qstat` and `qselect`. The tables are those that OpenPBS prints for the same jobs.

use grapnel_tests::Cluster;

use crate::{idle, json};

/// A running job with a long name, and a held array.
fn busy() -> (Cluster, String, String) {
    let cluster = Cluster::simulated();
    let id =
        cluster.qsub("-N averyveryverylongjobname -l select=2:mem=1gb,place=scatter,walltime=1:30:00 -- /bin/true");
    cluster.running(&id);
    let array = cluster.qsub("-h -J 1-2 -- /bin/true");
    (cluster, id, array)
}

#[test]
fn the_tables_of_jobs_have_pbss_columns() {
    let (cluster, _, array) = busy();
    let user = |width: usize| match cluster.user() {
        user if user.len() > width => format!("{}*", &user[..width - 1]),
        user => format!("{user:width$}"),
    };
    let brief = format!(
        "Job id            Name             User              Time Use S Queue\n\
         ----------------  ---------------- ----------------  -------- - -----\n\
         {array:17} STDIN            {}         0 H workq           \n",
        user(16)
    );
    assert_eq!(cluster.sh("qstat -J").stdout, brief);
    assert!(cluster.sh("qstat").ok().contains(" averyveryverylo* "));
    let detailed = [
        "",
        "head: ",
        "                                                            Req'd  Req'd   Elap",
        "Job ID          Username Queue    Jobname    SessID NDS TSK Memory Time  S Time",
        "--------------- -------- -------- ---------- ------ --- --- ------ ----- - -----",
        &format!("{array:15} {} workq    STDIN         --    1   1    --    --  H   -- ", user(8)),
        "    -- \n",
    ];
    assert_eq!(cluster.sh("qstat -in").stdout, detailed.join("\n"));
    let running = cluster.sh("qstat -rn1").ok();
    assert!(running.contains("   2   2    2gb 01:30 R ") && running.ends_with(" n1/0+n2/0"), "{running}");
    assert!(cluster.sh("qstat -rsw").ok().contains("\n   Job run at "));
    assert_eq!(cluster.sh("qstat -u nobody").stdout, "");
}

#[test]
fn the_tables_of_queues_and_the_server_have_pbss_columns() {
    let (cluster, ..) = busy();
    cluster.qmgr("set queue workq resources_max.walltime=2:00:00,max_running=7");
    let last_line = |command: &str| cluster.sh(command).stdout.lines().last().unwrap().to_owned();
    assert_eq!(last_line("qstat -Q"), "workq                7     2 yes yes     0     1     1     0     0     0 Exe*");
    assert_eq!(last_line("qstat -B"), "head                 0     2     0     1     1     0     0     0 Active    ");
    let limits = cluster.sh("qstat -q").ok();
    assert!(limits.contains("\nworkq              --      --    02:00:00  --      1     1    7   E R\n"), "{limits}");
}

#[test]
fn long_values_are_folded_with_a_tab_unless_the_listing_is_wide() {
    let cluster = idle();
    let account = "a".repeat(70);
    let id = cluster.qsub(&format!("-A {account} -- /bin/true"));
    let folded = format!("\n    Account_Name = {}\n\t{}\n", &account[..60], &account[60..]);
    assert!(cluster.run(&["qstat", "-f", &id]).ok().contains(&folded));
    assert!(!cluster.run(&["qstat", "-fw", &id]).ok().contains('\t'));
}

#[test]
fn a_users_text_stays_text_in_every_format() {
    let cluster = idle();
    let account = "x\n    job_state = R|\"\\\u{1b}[2J";
    let id = cluster.run(&["qsub", "-A", account, "--", "/bin/true"]).ok();
    assert_eq!(&cluster.job(&id)["job_state"], "Q");
    assert_eq!(json(&cluster.sh("qstat -f -F json").ok())["Jobs"][&id]["Account_Name"], account);
    let delimited = cluster.sh("qstat -f -F dsv").ok();
    assert!(
        delimited.contains("|Account_Name=x^J    job_state = R\\|\"\\^[[2J|") && !delimited.contains('\n'),
        "{delimited}"
    );
}

#[test]
fn known_jobs_are_printed_beside_an_unknown_one_with_options_anywhere() {
    let cluster = Cluster::new();
    let id = cluster.submit("", "exit 3");
    cluster.finished(&id);
    let listed = cluster.run(&["qstat", "-f", &id, "-f", "4242", "-F", "json", "-x"]);
    assert_eq!(listed.refused("qstat: Unknown Job Id 4242.head\n").status, 153);
    assert_eq!(json(&listed.stdout)["Jobs"][&id]["Exit_status"], 3);
    assert!(cluster.sh("qstat -H").ok().contains(&id));
    assert_eq!(json(&cluster.sh("qstat -f -F json").ok()).get("Jobs"), None);
    assert_eq!(json(&cluster.sh("qstat -Bf -F json").ok())["Server"]["head"]["default_queue"], "workq");
}

#[test]
fn options_that_do_not_go_together_are_a_usage_error() {
    let cluster = idle();
    for options in ["-F json", "-Q -B", "-i -r", "-Q -u me", "-1", "-f -F xml"] {
        assert_eq!(cluster.sh(&format!("qstat {options}")).refused("usage: qstat").status, 2);
    }
}

#[test]
fn qselect_compares_resources_times_and_priorities() {
    let cluster = idle();
    let small = cluster.qsub("-l select=1:mem=512mb -p 5 -a 206001010000 -- /bin/true");
    let large = cluster.qsub("-l select=4:mem=1gb -h -- /bin/true");
    for (options, expected) in [
        ("-l mem.lt.1gb", &small),
        ("-l ncpus.ge.4,mem.gt.3gb", &large),
        ("-p .gt.0", &small),
        ("-a .gt.205901010000", &small),
        ("-t c.gt.202001010000 -h u", &large),
    ] {
        assert_eq!(&cluster.sh(&format!("qselect {options}")).ok(), expected, "{options}");
    }
    cluster.sh("qselect -s Z").refused("illegal -s value");
}

//! `qmgr`: scripts, dumps and errors.

use std::fmt::Write;

use grapnel_tests::{Cluster, Language};

use crate::idle;

const PRINT_ALL: &str = "print server\nprint sched\nprint node @default\nprint hook\nprint pbshook";

fn empty() -> Cluster {
    let cluster = Cluster::builder().simulate().bare().start();
    cluster.qmgr("unset server default_queue\ndelete queue workq\ndelete node @default");
    cluster
}

/// In the words of OpenPBS's `print server`, `print sched` and `print node @default`.
fn production_dump() -> String {
    let mut dump = String::from("#\n# Create resources and set their properties.\n#\n");
    for (name, kind, flag) in [("ngpus", "long", "hn"), ("rack", "string", "h"), ("Qlist", "string_array", "h")] {
        writeln!(dump, "create resource {name}\nset resource {name} type = {kind}\nset resource {name} flag = {flag}")
            .unwrap();
    }
    dump += "create queue entry\nset queue entry queue_type = Route\nset queue entry route_destinations = q1\n\
        set queue entry route_destinations += q2\nset queue entry enabled = True\nset queue entry started = True\n";
    for number in 1..70 {
        writeln!(dump, "#\n# Create and define queue q{number}\n#\ncreate queue q{number}").unwrap();
        let settings = "queue_type = Execution|Priority = 50|max_queued = [u:PBS_GENERIC=100]|acl_user_enable = True|\
            acl_users = alice|acl_users += bob|resources_max.walltime = 24:00:00|resources_default.place = scatter:excl|\
            default_chunk.Qlist = big|max_run = [o:PBS_ALL=500]|max_run += [u:PBS_GENERIC=20]|\
            max_run_res_soft.ncpus = [g:PBS_GENERIC=4096]|enabled = True|started = True";
        settings.split('|').for_each(|setting| writeln!(dump, "set queue q{number} {setting}").unwrap());
    }
    let settings = "scheduling = True|managers = admin@*.example.org|managers += root@*|default_queue = entry|\
        log_events = 511|mailer = /usr/sbin/sendmail|mail_from = adm|resources_default.ncpus = 1|flatuid = True|\
        scheduler_iteration = 600|node_fail_requeue = 310|default_qsub_arguments = \"-koed -W umask=022\"|\
        pbs_license_max = 2147483647|job_sort_formula = \"ncpus + eligible_time/60\"|job_history_duration = 336:00:00";
    settings.split('|').for_each(|setting| writeln!(dump, "set server {setting}").unwrap());
    dump += "create sched default\nset sched sched_host = head\nset sched state = idle\n\
        set sched preempt_prio = \"express_queue, normal_jobs\"\n";
    for number in 0..1700 {
        let (name, state) = (
            format!("x{number:04}"),
            ["free", "job-busy", "job-exclusive", "offline", "state-unknown,down"][number % 5],
        );
        writeln!(dump, "#\n# Create and define node {name}\n#\ncreate node {name} Mom={name}.example.org").unwrap();
        writeln!(dump, "set node {name} state = {state}\nset node {name} resv_enable = True").unwrap();
        let resources = format!(
            "arch = linux|host = {name}|mem = 527672492kb|ncpus = 64|ngpus = 4|Qlist = big|Qlist += debug|rack = r{}|vnode = {name}",
            number / 56
        );
        resources
            .split('|')
            .for_each(|resource| writeln!(dump, "set node {name} resources_available.{resource}").unwrap());
    }
    dump
}

#[test]
fn a_production_dump_loads_and_what_has_no_effect_is_named_once() {
    let cluster = empty();
    let loaded = cluster.feed(&["qmgr"], production_dump());
    loaded.ok();
    let [summary] = Vec::from_iter(loaded.stderr.lines())[..] else { panic!("{}", loaded.stderr) };
    assert!(summary.contains("job_sort_formula") && summary.matches("max_run_res_soft").count() == 1, "{summary}");
    assert_eq!(cluster.sh("qstat -Q | wc -l; pbsnodes -av | grep -c ^x; pbsnodes -l | wc -l").ok(), "72\n1700\n680");
    assert_eq!(&cluster.node("x0001")["state"], "free");

    let (printed, copy) = (cluster.qmgr(PRINT_ALL), empty());
    copy.qmgr(&printed);
    assert!(copy.qmgr(PRINT_ALL) == printed);
}

#[test]
fn printed_hooks_come_back_with_their_source_and_config() {
    let cluster = idle();
    cluster.hook_with(
        "gate",
        "queuejob,movejob",
        &["alarm=9", "allow_read='/etc/hosts,/usr'"],
        Language::Lua,
        "pbs.event():reject('closed')",
    );
    cluster.write("gate.json", "{}");
    cluster.qmgr("import hook gate application/x-config default gate.json\ncreate hook blank\nset pbshook pbs_legacy_nodes enabled=false");
    let (printed, copy) = (cluster.qmgr("print hook\nprint pbshook"), idle());
    copy.qmgr(&printed);
    assert_eq!(copy.qmgr("print hook\nprint pbshook"), printed);
    assert!(printed.contains("extension=json") && printed.contains("pbs_legacy_nodes enabled = false"), "{printed}");
    copy.sh("qsub -- /bin/true").refused("closed");
    copy.qmgr("export hook gate application/x-config default out.json");
    assert_eq!(copy.read("out.json"), "{}");
}

#[test]
fn a_script_as_windows_saves_it_is_read_as_the_clean_one() {
    let cluster = idle();
    cluster.qmgr("\u{feff}CREATE Queue q # a comment\r\n\r\n  s q q priority = 5, \\\r\n comment=\"a; #1\" ; s q q acl_users=a,b \r");
    assert_eq!(
        cluster.qmgr("l q q priority,acl_users,comment"),
        "Queue q\n    Priority = 5\n    acl_users = a,b\n    comment = a; #1"
    );
}

#[test]
fn active_objects_take_the_directives_that_name_none() {
    let cluster = idle();
    cluster.qmgr("active node n1, n2\nset node comment=x\nactive node n2\nunset node comment");
    assert_eq!(["n1", "n2", "n3"].map(|name| cluster.node(name).get("comment").is_some()), [true, false, false]);
    cluster.sh("qmgr -c 'set node comment=y'").refused("No Active Nodes, nothing done.");
}

#[test]
fn each_error_names_its_line_and_a_stops_at_the_first() {
    let cluster = idle();
    let script = "create queue a\nset queue \\\n nowhere enabled=t\nset queue a comment=two words\ncreate queue b\n";
    let stopped = cluster.feed(&["qmgr", "-a"], script);
    stopped.refused(
        "qmgr obj=nowhere svr=default: Unknown queue\nqmgr: Error (15018) returned from server\ngrapnel: line 2: ",
    );
    assert_eq!((stopped.status, cluster.sh("qstat -Q b").status), (170, 170));
    cluster
        .feed(&["qmgr"], script)
        .refused("grapnel: line 1: ")
        .refused("qmgr: Syntax error")
        .refused("grapnel: line 4: ");
    cluster.sh("qstat -Q b").ok();
}

#[test]
fn n_checks_the_syntax_and_changes_nothing() {
    let cluster = idle();
    cluster.sh("qmgr -n -c 'delete node n1'").ok();
    cluster.sh("qmgr -n -c 'paint node n1'").refused("Illegal operation: paint");
    cluster.node("n1");
    cluster.feed(&["qmgr"], "# site\rcreate queue q\r").refused("CR alone");
    cluster.sh("qmgr </dev/zero").refused("longer than");
}

#[test]
fn a_program_on_the_other_end_of_a_pipe_gets_each_answer_before_it_goes_on() {
    let answer =
        idle().sh("coproc qmgr; echo 'l q workq enabled' >&${COPROC[1]}; read -t 30 line <&${COPROC[0]}; echo $line");
    assert_eq!(answer.ok(), "Queue workq");
}

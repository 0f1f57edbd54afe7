//! `grapnel server`, `links`, `try` and `completions`.

use grapnel_tests::{Cluster, Language, Terminal, wait_until};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

#[test]
fn a_new_home_gets_a_queue_hosts_and_a_pbs_conf_once() {
    let mut cluster = Cluster::builder().hosts(2).bare().start();
    let listed = cluster.sh(". $PBS_CONF_FILE; echo $PBS_SERVER $PBS_HOME; $PBS_EXEC/bin/pbsnodes -a | grep ^n").ok();
    assert_eq!(listed, format!("head {}\nn1\nn2", cluster.home().display()));
    cluster.qmgr("unset server default_queue\ndelete queue workq");
    cluster.restart();
    assert!(!cluster.run(&["qstat", "-Q"]).stdout.contains("workq"));
}

#[test]
fn a_home_too_long_for_a_socket_address_works_across_a_crash() {
    let terminal = Terminal::new();
    let conf = terminal.path("long-".repeat(40)).join("pbs.conf");
    let mut cluster = Cluster::builder().terminal(terminal.with_env("PBS_CONF_FILE", conf)).start();
    let id = cluster.qsub("-- /bin/sleep 600");
    cluster.running(&id);
    let first = cluster.socket();
    cluster.restart();
    cluster.run(&["qdel", &id]).ok();
    assert_eq!(&cluster.finished(&id)["Exit_status"], "271");
    cluster.stop();
    assert!([first, cluster.socket()].iter().all(|socket| !socket.parent().unwrap().exists()));
}

#[test]
fn a_log_line_is_there_with_the_reply_and_stays_one_line_whatever_it_holds() {
    let cluster = Cluster::simulated();
    cluster.hook("noisy", "queuejob", Language::Lua, r#"pbs.logmsg(pbs.LOG_DEBUG, "SAY a\nb\27[0m;c")"#);
    cluster.qsub("-- /bin/true");
    assert_eq!(cluster.said(), [r"a\nb\u{1b}[0m;c"]);
    assert!(cluster.server_log().lines().all(|line| line.split(';').nth(2) == Some("Server@head")));
}

#[test]
fn logs_are_named_and_stamped_in_local_time() {
    for zone in ["EAST-14", "WEST+12"] {
        let terminal = Terminal::new().with_env("TZ", zone);
        let hour = || terminal.sh("date '+%Y%m%d:%m/%d/%Y %H'").ok();
        let before = hour();
        let cluster = Cluster::builder().terminal(terminal.clone()).simulate().start();
        cluster.qsub("-h -- /bin/true");
        for folder in ["server_logs", "server_priv/accounting"] {
            let line = cluster.sh(&format!("cd ../home/{folder}; grep -H . *")).ok();
            assert!(line.starts_with(&before) || line.starts_with(&hour()), "{line}");
        }
    }
}

#[test]
fn links_can_be_made_again_but_replace_nothing_else() {
    let terminal = Terminal::new();
    terminal.sh("grapnel links new/bin && grapnel links new/bin && new/bin/qsub --version").ok();
    terminal.write("pbs/qstat", "the real one");
    terminal.run(&["grapnel", "links", "pbs"]).refused("pbs/qstat is not Grapnel's");
    assert_eq!(terminal.sh("ls pbs; cat pbs/qstat").ok(), "qstat\nthe real one");
}

#[test]
fn completions_name_the_subcommands() {
    let script = Terminal::new().run(&["grapnel", "completions", "bash"]).ok();
    assert!(["server", "links", "try", "explain"].iter().all(|name| script.contains(name)));
}

/// A terminal with this site in `site`, whose throw-away homes go to `tmp`.
fn with_site(directives: &str) -> Terminal {
    let terminal = Terminal::new();
    terminal.write("site/site.qmgr", directives);
    terminal.sh("mkdir tmp").ok();
    terminal.with_env("TMPDIR", terminal.path("tmp"))
}

#[test]
fn try_loads_the_site_runs_the_command_and_passes_on_its_status() {
    let terminal =
        with_site("create hook tag event=queuejob\nimport hook tag application/x-lua default hooks/tag.lua\n");
    terminal.write("site/hooks/tag.lua", r#"pbs.event().job.project = "tagged""#);
    let inside =
        "qstat -f $(qsub -h -- /bin/true) | grep -E \"project|queue =\"; grapnel hook stats >/dev/null; umask; exit 9";
    let output = terminal.sh(&format!("umask 027; PATH=/usr/bin:/bin ../bin/grapnel try site -- sh -c '{inside}'"));
    assert_eq!((output.status, &*output.stderr), (9, ""));
    assert_eq!(output.stdout, "    queue = workq\n    project = tagged\n0027\n");
}

#[test]
fn try_adds_no_queue_or_host_to_a_site_that_has_its_own() {
    let terminal = with_site("create queue fast queue_type=execution\ncreate node big\n");
    let listed =
        terminal.sh("grapnel try site -- sh -c 'qmgr -c \"list queue @default\"; pbsnodes -a' | grep '^[a-zQ]'");
    assert_eq!(listed.ok(), "Queue fast\nbig");
}

#[test]
fn try_names_the_file_and_line_of_a_mistake_and_runs_nothing() {
    let terminal = with_site("# a site\n\nset queue absent enabled=true\n");
    terminal.sh("grapnel try site -- touch ran").refused("site/site.qmgr:3: ");
    terminal.sh("grapnel try nowhere").refused("nowhere/site.qmgr");
    assert_eq!(terminal.sh("ls . tmp").ok(), ".:\nsite\ntmp\n\ntmp:");
}

#[test]
fn try_without_a_command_runs_the_users_shell() {
    let terminal = with_site("").with_env("SHELL", "/bin/sh");
    assert_eq!(terminal.feed(&["grapnel", "try", "site"], "qsub -W block=true -- /bin/sh -c 'exit 5'\n").status, 5);
    assert_eq!(terminal.sh("grapnel try site -- ./no-such-command").status, 127);
}

#[test]
fn try_leaves_no_job_and_no_file_even_when_it_is_terminated() {
    let terminal = with_site("");
    terminal.write("job.sh", "trap '' TERM; touch $TMPDIR/file $PBS_O_WORKDIR/started; sleep 600");
    let inside = "qsub -S /bin/sh job.sh >/dev/null; exec sleep 600";
    let mut trial = terminal.command(&["grapnel", "try", "site", "--", "sh", "-c", inside]).spawn().unwrap();
    wait_until("the job to start", || terminal.path("started").exists());
    kill(Pid::from_raw(trial.id() as i32), Signal::SIGTERM).unwrap();
    assert_eq!(trial.wait().unwrap().code(), Some(143));
    wait_until("every process to end", || terminal.processes().is_empty());
    assert_eq!(terminal.sh("ls tmp").ok(), "");
}

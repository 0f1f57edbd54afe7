//! A server that is killed or stopped loses nothing that it acknowledged, and does nothing twice.

use std::collections::HashMap;
use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use grapnel_tests::{Attributes, Cluster, Language, Terminal, wait_for, wait_until};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

/// Ends with status 7 once the test has made the file `go`.
const GATED: &str = "cd $PBS_O_WORKDIR; echo run >> runs; until [ -e go ]; do sleep 0.05; done; echo done; exit 7";

/// What the command printed, if the server acknowledged it.
fn acknowledged(terminal: &Terminal, argv: &[&str]) -> Option<String> {
    let output = terminal.run(argv);
    (output.status == 0).then(|| output.ok())
}

fn submit(terminal: &Terminal, options: &[&str], script: &str) -> Option<String> {
    let argv = [&["qsub", "-o", "/dev/null", "-e", "/dev/null"], options, &["--", "/bin/sh", "-c", script]].concat();
    acknowledged(terminal, &argv)
}

fn short_job(terminal: &Terminal) -> Option<String> {
    submit(terminal, &[], "echo $PBS_JOBID >> $PBS_O_WORKDIR/ran; sleep 0.03; exit 3")
}

fn altered_job(terminal: &Terminal) -> Option<String> {
    let id = submit(terminal, &["-h"], "true")?;
    acknowledged(terminal, &["qalter", "-N", "altered", &id]).map(|_| id)
}

fn released_job(terminal: &Terminal) -> Option<String> {
    let script = "echo $PBS_JOBID >> $PBS_O_WORKDIR/ran
        pbs_release_nodes -a && echo $PBS_JOBID >> $PBS_O_WORKDIR/released; exit 3";
    submit(terminal, &["-l", "select=2", "-l", "place=scatter"], script)
}

#[test]
fn two_hundred_kills_under_load_lose_nothing_and_repeat_nothing() {
    let mut cluster = Cluster::new();
    let (terminal, done) = (Terminal::clone(&cluster), AtomicBool::new(false));
    let [short, altered, releasing] = std::thread::scope(|scope| {
        let loads = [short_job, altered_job, released_job].map(|load| {
            let (terminal, done) = (&terminal, &done);
            scope.spawn(move || {
                let paced = || (!done.load(Ordering::Relaxed)).then(|| std::thread::sleep(Duration::from_millis(15)));
                std::iter::from_fn(paced).filter_map(|()| load(terminal)).collect::<Vec<_>>()
            })
        });
        let killed = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            for round in 0..200 {
                std::thread::sleep(Duration::from_micros(round * 7919 % 60_000));
                cluster.restart();
            }
        }));
        done.store(true, Ordering::Relaxed);
        killed.expect("the server starts again");
        loads.map(|load| load.join().unwrap())
    });
    wait_until("all but the held jobs to end", || cluster.run(&["qselect", "-s", "QRE"]).ok().is_empty());

    let listing = cluster.run(&["qstat", "-xf"]).ok();
    let jobs: HashMap<_, _> =
        listing.split("Job Id: ").filter_map(|job| Some((job.split_once('\n')?.0, Attributes::parse(job)))).collect();
    let mut kinds = HashMap::<_, String>::new();
    cluster.all_records().into_iter().for_each(|record| kinds.entry(record.id).or_default().push(record.kind));
    let count = |id: &str, kind| kinds[id].matches(kind).count();
    let (ran, released) = (cluster.read("ran"), cluster.read("released"));
    assert!(!short.is_empty() && !altered.is_empty() && !released.is_empty(), "the load did not get through");
    for id in short.iter().chain(&releasing) {
        assert_eq!(&jobs[id.as_str()]["Exit_status"], "3", "{id}: {:#?}", jobs[id.as_str()]);
        assert_eq!(ran.lines().filter(|line| line == id).count(), 1, "runs of {id}");
        assert!(["QSE", "QSuceE"].contains(&kinds[id].as_str()), "{id}: {}", kinds[id]);
    }
    altered.iter().for_each(|id| assert_eq!(&jobs[id.as_str()]["Job_Name"], "altered"));
    for id in released.lines() {
        assert_eq!((&jobs[id]["Resource_List.nodect"], count(id, 'u')), ("1", 1), "{id}");
    }
    assert_eq!(kinds.len(), jobs.len(), "records and jobs agree");
    wait_until("every run to be cleaned up", || fs::read_dir(cluster.home().join("runs")).unwrap().count() == 0);
}

#[test]
fn a_restart_finds_everything() {
    let mut cluster = Cluster::new();
    cluster.qmgr("create resource system type=string,flag=h\ncreate queue fast queue_type=execution,enabled=true");
    cluster.qmgr("set node n2 resources_available.system=crux\nset node n3 state=offline");
    cluster.hook("tag", "queuejob", Language::Lua, r#"pbs.event().job.project = "tagged""#);
    let held = cluster.submit("-h -o out -v WORD=kept -l select=1:system=crux", "echo $WORD");
    cluster.finished(&cluster.qsub("-o /dev/null -e /dev/null -- /bin/false"));
    cluster.qsub("-q fast -J 1-4 -- /bin/true");
    cluster.sh("pbs_rsub -R $(date -d tomorrow +%Y%m%d%H%M) -D 600 -l select=1").ok();
    let everything = |cluster: &Cluster| {
        let listings = "qmgr -c 'print server'; qmgr -c 'print hook'; pbsnodes -av; pbs_rstat -f; qstat -xft";
        cluster.sh(&format!("set -e; {listings}; grapnel explain {held}")).ok() + &cluster.accounting()
    };
    let before = everything(&cluster);

    cluster.restart();
    assert_eq!(everything(&cluster), before);
    cluster.stop();
    cluster.start();
    assert_eq!(everything(&cluster), before);

    cluster.run(&["qrls", &held]).ok();
    cluster.finished(&held);
    assert_eq!(cluster.read("out"), "kept\n");
    let next = cluster.qsub("-h -- /bin/true");
    assert_eq!((&cluster.job(&next)["project"], cluster.records(&next).len()), ("tagged", 1));
}

#[test]
fn a_job_that_ends_while_the_server_is_down_has_its_status_collected() {
    let mut cluster = Cluster::new();
    let id = cluster.submit("-o out", GATED);
    cluster.running(&id);
    cluster.kill();
    cluster.write("go", "");
    wait_until("the job and its supervisor to end", || cluster.processes().is_empty());
    cluster.start();
    assert_eq!(&cluster.finished(&id)["Exit_status"], "7");
    assert_eq!([cluster.read("runs"), cluster.read("out")], ["run\n", "done\n"]);
}

#[test]
fn a_job_that_ended_in_time_is_not_failed_because_the_server_came_back_after_its_walltime() {
    let mut cluster = Cluster::new();
    let (id, walltime) = (cluster.submit("-l walltime=10", GATED), Duration::from_secs(10));
    cluster.running(&id);
    let started = Instant::now();
    cluster.kill();
    cluster.write("go", "");
    wait_until("the job and its walltime to end", || started.elapsed() > walltime && cluster.processes().is_empty());
    cluster.start();
    assert_eq!(&cluster.finished(&id)["Exit_status"], "7");
}

#[test]
fn a_running_job_outlives_a_stop_and_obeys_the_next_server() {
    let mut cluster = Cluster::new();
    let id = cluster.submit("", GATED);
    let session = cluster.running(&id)["session_id"].to_owned();
    wait_until("the script to start", || cluster.read("runs") == "run\n");
    cluster.stop();
    assert!(!cluster.socket().exists());
    cluster.start();
    assert_eq!(cluster.running(&id)["session_id"], session);
    cluster.run(&["qdel", &id]).ok();
    assert_eq!((&cluster.finished(&id)["Exit_status"], &*cluster.read("runs")), ("271", "run\n"));
}

fn parent_of(pid: i32) -> i32 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    status.lines().find_map(|line| line.strip_prefix("PPid:")).unwrap().trim().parse().unwrap()
}

/// Kills so many of a job's ancestors: its supervisor, and then the launcher.
fn lose_a_job(ancestors: usize) {
    let cluster = Cluster::new();
    let id = cluster.submit("-r n", "cd $PBS_O_WORKDIR; setsid env -i sleep 600 & echo $! > child; sleep 600");
    let first: i32 = cluster.running(&id)["session_id"].parse().unwrap();
    let child: i32 = wait_for("the job's child", || cluster.read("child").trim().parse().ok());
    let victims = [parent_of(first), parent_of(parent_of(first))];
    for pid in victims[..ancestors].iter().rev() {
        assert!(cluster.processes().contains(pid) && *pid != cluster.server_pid());
        kill(Pid::from_raw(*pid), Signal::SIGKILL).unwrap();
    }
    let job = cluster.finished(&id);
    assert_ne!(job.get("Exit_status"), Some("0"));
    assert!(job["comment"].contains("supervisor"), "{job:#?}");
    let is_gone = |pid| fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default().is_empty();
    wait_until("the job's processes to end", || is_gone(first) && is_gone(child));
    assert_eq!(&cluster.finished(&cluster.qsub("-- /bin/true"))["Exit_status"], "0");
}

#[test]
fn a_killed_supervisor_ends_its_job_and_leaves_no_process() {
    lose_a_job(1);
}

#[test]
fn a_killed_supervisor_and_launcher_leave_no_process_either() {
    lose_a_job(2);
}

#[test]
fn after_a_loss_of_power_a_job_whose_record_was_lost_is_not_taken_for_unstarted() {
    let mut cluster = Cluster::new();
    let id = cluster.submit("-r n", GATED);
    wait_until("the script to start", || cluster.read("runs") == "run\n");
    cluster.kill();
    cluster.write("go", "");
    wait_until("the job to end", || cluster.processes().is_empty());
    cluster.sh("rm ../home/server_priv/records/* && echo another-boot > ../home/server_priv/boot").ok();
    cluster.start();
    assert!(cluster.finished(&id)["comment"].contains("went down"));
    assert_eq!(cluster.read("runs"), "run\n");
}

/// Adds the seconds in the file `$SHIFT` to the wall clock of the process that it is loaded into.
const CLOCK_SHIM: &str = r#"
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
int clock_gettime(clockid_t clock, struct timespec *time) {
    char text[32] = {0};
    int result = syscall(SYS_clock_gettime, clock, time);
    int file = clock == CLOCK_REALTIME && getenv("SHIFT") ? open(getenv("SHIFT"), O_RDONLY) : -1;
    if (file >= 0 && read(file, text, 31) > 0) time->tv_sec += atol(text);
    if (file >= 0) close(file);
    return result;
}"#;

#[test]
fn a_clock_that_jumps_is_logged_and_kills_no_job() {
    let terminal = Terminal::new();
    terminal.write("shim.c", CLOCK_SHIM);
    terminal.sh("cc -shared -fPIC -o shim.so shim.c").ok();
    let [preload, shift] = ["shim.so", "shift"].map(|name| terminal.path(name).display().to_string());
    let wrapper = ["env", &format!("LD_PRELOAD={preload}"), &format!("SHIFT={shift}")];
    let cluster = Cluster::builder().terminal(terminal).wrapped_in(&wrapper).start();
    let long = cluster.submit("-l walltime=3600", GATED);
    cluster.running(&long);
    for (jumps, seconds) in [(1, 86_400), (2, -86_400)] {
        cluster.sh(&format!("echo {seconds} > draft && mv draft shift")).ok();
        wait_until("the jump to be logged", || cluster.server_log().matches("the clock has jumped").count() == jumps);
        assert_eq!(&cluster.finished(&cluster.qsub("-- /bin/true"))["Exit_status"], "0");
    }
    cluster.write("go", "");
    let job = cluster.finished(&long);
    assert_eq!(&job["Exit_status"], "7");
    assert!(job["resources_used.walltime"].starts_with("00:0"), "{job:#?}");
    assert_eq!(cluster.records(&long).len(), 3);
}

//! A hook that misbehaves fails its one request. The server goes on, and no process is left behind.

use std::fs;
use std::process::Stdio;

use grapnel_tests::{Cluster, Language, Terminal, repository, wait_for, wait_until};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

/// Runs `CODE`, for a job that has it.
const PYTHON: &str = r#"
import ctypes, fcntl, os, pbs, signal, stat, struct, subprocess, sys, time
event = pbs.event()
def protocol():
    is_reports = lambda fd: stat.S_ISFIFO(os.fstat(fd).st_mode) and fcntl.fcntl(fd, fcntl.F_GETFL) & os.O_WRONLY
    return next(filter(is_reports, range(3, 9)))
def send(*body):
    os.write(protocol(), struct.pack("<I", len(body)) + bytes(body))
if "CODE" in event.job.Variable_List:
    exec(event.job.Variable_List["CODE"])
"#;

const SUBMIT: [&str; 6] = ["qsub", "-h", "-v", "CODE", "--", "/bin/true"];

fn with_python(settings: &[&str]) -> Cluster {
    let cluster = Cluster::simulated();
    cluster.hook_with("shaky", "queuejob", settings, Language::Python, PYTHON);
    cluster
}

/// A cluster for each engine, with a hook named `tag` that sets the job's project.
fn each_engine(settings: &[&str]) -> impl Iterator<Item = Cluster> {
    let sources = [
        (Language::Python, b"import pbs\npbs.event().job.project = 'p'".to_vec()),
        (Language::Lua, b"pbs.event().job.project = 'p'".to_vec()),
        (Language::Wasm, fs::read(repository().join("tests/scenarios/scenarios.wasm")).unwrap()),
    ];
    sources.into_iter().map(move |(language, source)| {
        let cluster = Cluster::simulated();
        cluster.hook_with("tag", "queuejob", settings, language, source);
        assert_tags(&cluster);
        cluster
    })
}

#[track_caller]
fn assert_tags(cluster: &Cluster) {
    assert_ne!(&cluster.job(&cluster.qsub("-h -- /bin/true"))["project"], "_pbs_project_default");
}

/// Asserts that the user is told the hook and the cause, and that the next request is served.
#[track_caller]
fn assert_fails_alone(cluster: &Cluster, code: &str, cause: &str) {
    eprintln!("{code}");
    cluster.with_env("CODE", code).run(&SUBMIT).refused(cause).refused("shaky");
    cluster.qsub("-h -- /bin/true");
}

fn running(cluster: &Cluster, program: &str) -> Vec<i32> {
    let is_it = |pid: &i32| fs::read_to_string(format!("/proc/{pid}/comm")).is_ok_and(|name| name.trim() == program);
    cluster.processes().into_iter().filter(is_it).collect()
}

/// The workers' processes that run hooks, without their keepers.
fn engines(cluster: &Cluster) -> Vec<i32> {
    let filters = |pid: i32| {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        let fields = ["NoNewPrivs", "Seccomp"];
        Some(status.lines().filter(|line| fields.iter().any(|field| line.starts_with(field))).collect::<String>())
    };
    let server = filters(cluster.server_pid());
    running(cluster, "grapnel-worker")
        .into_iter()
        .filter(|&pid| filters(pid).is_some() && filters(pid) != server)
        .collect()
}

fn signal_all(pids: &[i32], signal: Signal) {
    assert!(!pids.is_empty());
    pids.iter().for_each(|&pid| _ = kill(Pid::from_raw(pid), signal));
}

fn await_end(cluster: &Cluster, pids: &[i32]) {
    wait_until("the processes to end", || !cluster.processes().iter().any(|pid| pids.contains(pid)));
}

#[test]
fn a_hook_that_aborts_or_exits_fails_one_request() {
    let cluster = with_python(&[]);
    for code in ["os.abort()", "ctypes.string_at(0)", "os._exit(0)", "os.close(protocol()); time.sleep(600)"] {
        assert_fails_alone(&cluster, code, "crashed");
    }
    wait_until("the signal in the log", || cluster.server_log().contains("killed by SIGABRT"));
}

#[test]
fn a_line_that_was_logged_outlives_a_crash() {
    let cluster = with_python(&[]);
    assert_fails_alone(&cluster, "pbs.logmsg(pbs.LOG_DEBUG, 'SAY last words'); os.abort()", "crashed");
    wait_until("the line in the log", || cluster.said() == ["last words"]);
}

#[test]
fn a_hook_that_loops_catches_its_alarm_or_blocks_is_killed() {
    let cluster = with_python(&["alarm=2"]);
    let stubborn = "signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
while True:
    try: time.sleep(600)
    except: pass";
    for code in ["while True: pass", stubborn, "ctypes.PyDLL(None).sleep(600)"] {
        let before = engines(&cluster);
        assert_fails_alone(&cluster, code, "ran past its alarm");
        await_end(&cluster, &before);
    }
    let in_library = "if pbs.event().job.Variable_List.CODE then ('a'):rep(200):find(('.-'):rep(20) .. 'b') end";
    cluster.import("shaky", Language::Lua, in_library).ok();
    assert_fails_alone(&cluster, "a call of Lua's library that never ends", "ran past its alarm");
}

#[test]
fn a_worker_that_is_stuck_fails_one_request_in_every_language() {
    for cluster in each_engine(&["alarm=2"]) {
        let stuck = engines(&cluster);
        signal_all(&stuck, Signal::SIGSTOP);
        cluster.sh("qsub -- /bin/true").refused("ran past its alarm");
        await_end(&cluster, &stuck);
        assert_tags(&cluster);
    }
}

#[test]
fn queries_are_answered_and_jobs_start_while_a_hook_hangs_and_killing_it_fails_that_request() {
    let cluster = with_python(&["alarm=600"]);
    let held = cluster.qsub("-h -l walltime=600 -- /bin/true");
    let hang = cluster.with_env("CODE", "pbs.logmsg(pbs.LOG_DEBUG, 'SAY hanging'); time.sleep(600)");
    let mut qsub = hang.command(&SUBMIT).stderr(Stdio::piped()).spawn().unwrap();
    wait_until("the hook to hang", || cluster.said() == ["hanging"]);
    cluster.run(&["qrls", &held]).ok();
    cluster.await_job(&held, "job_state", "R");
    assert!(qsub.try_wait().unwrap().is_none());

    signal_all(&engines(&cluster), Signal::SIGKILL);
    let output = qsub.wait_with_output().unwrap();
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains("crashed"), "{output:?}");
    cluster.qsub("-h -- /bin/true");
}

#[test]
fn a_worker_that_died_while_idle_fails_no_request() {
    for cluster in each_engine(&[]) {
        for victims in [engines, |cluster: &Cluster| running(cluster, "grapnel-worker")] {
            let victims = victims(&cluster);
            signal_all(&victims, Signal::SIGKILL);
            await_end(&cluster, &victims);
            assert_tags(&cluster);
        }
    }
}

#[test]
fn a_hook_that_eats_memory_fails_one_request() {
    let cluster = with_python(&["memory=100mb"]);
    let shared = "import mmap
block = mmap.mmap(-1, 300 << 20)
for at in range(0, len(block), 4096): block[at] = 1
time.sleep(600)";
    for code in ["bytearray(200 << 20)", "hoard = []\nwhile True: hoard.append(' ' * (len(hoard) + 4096))", shared] {
        assert_fails_alone(&cluster, code, "ran out of memory");
    }
}

#[test]
fn a_hooks_processes_share_its_cap_and_are_limited_in_number() {
    let cluster = with_python(&["memory=100mb", "allow_exec=/bin/sleep"]);
    let together = "os.fork(); os.fork(); block = b'x' * (40 << 20); time.sleep(600)";
    assert_fails_alone(&cluster, together, "ran out of memory");
    cluster.qmgr("set hook shaky memory=1gb");
    let many = "kept = [subprocess.Popen(['sleep', '600']) for _ in range(300)]; time.sleep(600)";
    assert_fails_alone(&cluster, many, "ran out of memory");
    wait_until("the cause in the log", || cluster.server_log().contains("more than 256 processes"));
    wait_until("them all to end", || running(&cluster, "sleep").is_empty());
}

#[test]
fn a_worker_that_grows_is_replaced_without_failing_a_request() {
    let cluster = with_python(&["memory=100mb"]);
    let leak = "os.__dict__.setdefault('hoard', []).append(b'x' * (15 << 20)); event.job.project = str(len(os.hoard))";
    let kept = |_| cluster.job(&cluster.with_env("CODE", leak).run(&SUBMIT).ok())["project"].to_owned();
    let kept: Vec<_> = (0..20).map(kept).collect();
    assert!(kept[1] == "2" && kept.iter().filter(|count| *count == "1").count() > 3, "{kept:?}");
}

#[test]
fn a_worker_that_answers_nonsense_fails_one_request() {
    let cluster = with_python(&[]);
    for code in [
        "send(200, 1, 2, 3)",
        "os.write(protocol(), b'\\xff' * 4)",
        // Ready, out of turn; an accept of another call; a log line past the limit; log lines without end.
        "send(0, 0)",
        "send(5, 99, 0, 0, 0, 0, 0)",
        "send(2, 0, 0, 0x80, 0x80, 2, *b'x' * 32768)",
        "while True: send(2, 0, 0, 0x80, 0x40, *b'x' * 8192)",
    ] {
        assert_fails_alone(&cluster, code, "gave an answer that is not allowed");
    }
    assert_eq!(cluster.run(&["qselect"]).ok().lines().count(), 6, "only the requests in between made jobs");
}

#[test]
fn output_neither_blocks_a_hook_nor_reaches_the_protocol() {
    let cluster = with_python(&[]);
    let noise = "for fd in 1, 2: os.write(fd, b'\\xff' * (8 << 20))\nassert os.read(0, 1) == b''";
    cluster.with_env("CODE", noise).run(&SUBMIT).ok();
}

#[test]
fn all_that_a_hook_started_ends_at_its_alarm_and_with_the_server() {
    let detach = "os.system('setsid sleep 600 &'); time.sleep(600)";
    for (way, sandbox) in [("", "sandbox=true"), ("landlock", "sandbox=true"), ("", "sandbox=false")] {
        let mut cluster = Cluster::builder().simulate().env("GRAPNEL_CONFINE", way).start();
        cluster.qmgr(&format!("create hook shaky event=queuejob,alarm=600,{sandbox},allow_exec='/bin,/usr/bin'"));
        if cluster.import("shaky", Language::Python, PYTHON).stderr.contains("cannot be confined") {
            eprintln!("skipped: this machine has no {way}");
            continue;
        }
        let mut qsub = cluster.with_env("CODE", detach).command(&SUBMIT).stderr(Stdio::null()).spawn().unwrap();
        wait_until("the program to start", || !running(&cluster, "sleep").is_empty());
        cluster.kill();
        wait_until("every process to end", || cluster.processes().is_empty());
        qsub.wait().unwrap();

        cluster.start();
        cluster.qmgr("set hook shaky alarm=2");
        assert_fails_alone(&cluster, detach, "ran past its alarm");
        wait_until("the program to end", || running(&cluster, "sleep").is_empty());
    }
}

#[test]
fn a_slow_call_and_a_hooks_programs_have_every_processor_after_quick_calls() {
    let all = Terminal::new().sh("nproc").ok();
    let count_late = "time.sleep(0.2); event.reject('has %d.' % len(os.sched_getaffinity(0)))";
    let count_in_child = "event.reject('has %d.' % int(subprocess.check_output('/usr/bin/nproc')))";
    for (settings, code) in [(&[][..], count_late), (&["allow_exec=/usr/bin/nproc"], count_in_child)] {
        let cluster = with_python(settings);
        (0..50).for_each(|_| _ = cluster.qsub("-h -- /bin/true"));
        cluster.with_env("CODE", code).run(&SUBMIT).refused(&format!("has {all}."));
    }
}

#[test]
fn calls_at_once_get_workers_up_to_a_cap_and_the_rest_queue() {
    let cluster = Cluster::simulated();
    let gate = cluster.write("gate/closed", "");
    let may_read = format!("allow_read={}", cluster.path("gate").display());
    let settings = ["concurrent=true", "alarm=600", "allow_exec=/bin/sleep", &may_read];
    let source = format!(
        "pbs.logmsg(pbs.LOG_DEBUG, 'SAY ' .. os.getenv('TMPDIR'))
         while io.open({gate:?}) do pbs.run {{ 'sleep', 0.3 }} collectgarbage() end"
    );
    cluster.hook_with("slow", "queuejob", &settings, Language::Lua, source);
    let submit = |_| cluster.command(&["qsub", "-h", "--", "/bin/true"]).stdout(Stdio::null()).spawn().unwrap();
    let waiting: Vec<_> = (0..24).map(submit).collect();
    wait_until("sixteen calls at once", || cluster.said().len() >= 16);
    fs::remove_file(gate).unwrap();
    assert!(waiting.into_iter().all(|mut qsub| qsub.wait().unwrap().success()));
    let mut folders = wait_for("every call's line", || Some(cluster.said()).filter(|lines| lines.len() == 24));
    folders.sort();
    folders.dedup();
    assert_eq!(folders.len(), 16);

    cluster.qmgr("delete hook slow");
    wait_until("the workers to end", || running(&cluster, "grapnel-worker").is_empty());
    assert!(!folders.iter().any(|folder| fs::exists(folder).unwrap()));
}

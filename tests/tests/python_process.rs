//! The process in which a Python hook runs: new for each call, flat in memory, and open to what is harmless.

use grapnel_tests::{Cluster, Language, wait_until};

fn with_rule(settings: &[&str], source: &str) -> Cluster {
    let cluster = Cluster::new();
    cluster.hook_with("rule", "queuejob", settings, Language::Python, source);
    cluster
}

/// What the hook rejects a job with.
#[track_caller]
fn answer(cluster: &Cluster) -> String {
    let refusal = cluster.sh("qsub -h -- /bin/true");
    refusal.refused("qsub: ").stderr.lines().next().unwrap()["qsub: ".len()..].into()
}

#[test]
fn each_call_finds_the_process_as_the_first_one_did() {
    let cluster = with_rule(
        &[],
        "import ctypes, io, os, signal, sys, time
import pbs
getenv = ctypes.CDLL(None).getenv
getenv.restype = ctypes.c_char_p
pbs.calls = getattr(pbs, 'calls', 0) + 1
found = ['left' in globals(), list(sys.path), dict(os.environ), getenv(b'PATH'), getenv(b'RAW'), os.getcwd(),
    os.umask(0o777), signal.alarm(1000), time.tzname, type(sys.stdout)]
left = True
sys.path.insert(0, '/no/such/folder')
sys.path = sys.path + ['/another']
os.environ['PATH'] += ':/site/bin'
os.environ['TZ'] = 'EST5'
time.tzset()
del os.environ['TMPDIR']
os.putenv('RAW', 'x')
assert getenv(b'RAW') == b'x'
os.chdir('/usr')
sys.stdout = io.StringIO()
pbs.event().reject(f'{pbs.calls} {found}')",
    );
    let first = answer(&cluster);
    assert!(first.starts_with("1 [False, "), "{first}");
    for call in 2..4 {
        assert_eq!(answer(&cluster), format!("{call}{}", &first[1..]));
    }
}

#[test]
fn a_file_left_open_is_flushed_when_its_call_ends() {
    let cluster = with_rule(
        &[],
        "import pbs\ndef unused(): pass\nlog = open('log', 'a')\nlog.write('x')\npbs.event().reject(len(open('log').read()))",
    );
    assert_eq!([answer(&cluster), answer(&cluster), answer(&cluster)], ["0", "1", "2"]);
}

#[test]
fn print_and_logging_reach_the_log_once_for_each_call() {
    let cluster = with_rule(
        &[],
        "import logging
log = logging.getLogger('site')
log.addHandler(logging.StreamHandler())
log.warning('SAY logged')
print('SAY printed', 1, end='')",
    );
    (0..3).for_each(|_| drop(cluster.qsub("-h -- /bin/true")));
    wait_until("the lines", || cluster.said().len() >= 6);
    assert_eq!(cluster.said(), ["logged", "printed 1"].repeat(3));
}

#[test]
fn a_modules_logging_handlers_neither_pile_up_nor_get_lost() {
    let cluster = Cluster::new();
    let module = cluster.write(
        "lib/logs.py",
        "import functools, logging
def fresh(name):
    logging.getLogger(name).addHandler(logging.StreamHandler())
    return logging.getLogger(name)
cached = functools.cache(fresh)",
    );
    let folder = module.parent().unwrap();
    let hook = format!(
        "import sys\nsys.path.append({folder:?})\nimport logs, pbs\n\
         pbs.event().reject([len(log.handlers) for log in (logs.fresh('a'), logs.cached('b'))])"
    );
    cluster.hook_with("rule", "queuejob", &[&format!("allow_read={folder:?}")], Language::Python, hook);
    (0..3).for_each(|_| assert_eq!(answer(&cluster), "[1, 1]"));
}

#[test]
fn a_root_hook_that_becomes_a_user_is_root_again_at_its_next_call() {
    if !grapnel_tests::is_root() {
        return eprintln!("skipped: becoming another user needs root");
    }
    let cluster = Cluster::new();
    let hook = "import os\nprint('SAY', os.geteuid())\nos.setuid(1)";
    cluster.hook_with("rule", "execjob_begin,execjob_end", &["sandbox=false"], Language::Python, hook);
    cluster.finished(&cluster.qsub("-- /bin/true"));
    wait_until("both calls", || cluster.said().len() == 2);
    assert_eq!(cluster.said(), ["0", "0"]);
}

#[test]
fn harmless_things_need_no_grant() {
    let cluster = Cluster::new();
    let unreadable = cluster.write("private/other.py", "");
    let hook = format!(
        "import sys
sys.path[:0] = ['/no/such/folder', {folder:?}]
import asyncio, configparser, datetime, getpass, grp, json, logging.handlers, os, pathlib, platform, pwd, shutil
import socket, subprocess, tempfile, threading, traceback, uuid
import pbs
try:
    import no_such_module
except ImportError:
    traceback.format_exc()
user = pwd.getpwnam(pbs.event().requestor)
assert pwd.getpwuid(user.pw_uid) == user and user in pwd.getpwall()
assert grp.getgrgid(user.pw_gid).gr_gid in os.getgrouplist(user.pw_name, user.pw_gid)
assert socket.gethostname() == platform.node() and socket.getfqdn()
with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as file:
    pathlib.Path(folder, 'a/b').mkdir(parents=True)
    shutil.copy(os.environ['PBS_CONF_FILE'], folder + '/a/b')
assert not os.path.exists('/no/such/file')
asyncio.run(asyncio.sleep(0))
thread = threading.Thread(target=lambda: print(uuid.uuid4(), file=open(os.devnull, 'w')))
thread.start()
thread.join()",
        folder = unreadable.parent().unwrap()
    );
    cluster.hook("rule", "queuejob", Language::Python, hook);
    cluster.qsub("-h -- /bin/true");
}

#[test]
fn a_site_module_needs_a_grant_on_its_folder_and_then_follows_each_event() {
    let cluster = Cluster::new();
    let module = cluster.write("lib/policy.py", "import pbs\ne = pbs.event()\ndef judge(): e.reject(e.job.Job_Name)");
    let folder = module.parent().unwrap();
    let hook = format!(
        "import sys\nsys.path.append({folder:?})\ntry:\n    import policy\nexcept:\n    sys.exit()\npolicy.judge()"
    );
    cluster.hook("rule", "queuejob", Language::Python, hook);
    let grant = format!("set hook rule allow_read += {folder:?}");
    cluster.sh("qsub -- /bin/true").refused(&grant);
    cluster.qmgr(&grant);
    for name in ["first", "second"] {
        cluster.sh(&format!("qsub -N {name} -- /bin/true")).refused(&format!("qsub: {name}\n"));
    }
}

#[test]
fn a_file_outside_the_sandbox_does_not_pass_for_a_missing_one() {
    let cluster = Cluster::new();
    let banned = cluster.write("banned", "");
    let hook = format!("import os, pbs\nif os.path.exists({banned:?}):\n    pbs.event().reject('banned')");
    cluster.hook("rule", "queuejob", Language::Python, hook);
    let refusal = cluster.sh("qsub -h -- /bin/true");
    assert!(refusal.stderr.contains("allow_read") || refusal.stderr.contains("qsub: banned"), "{refusal:?}");
}

#[test]
fn free_space_is_measured_on_the_real_disk_or_not_at_all() {
    let cluster = Cluster::new();
    let folder = cluster.root().parent().unwrap();
    let hook = format!("import os, pbs\npbs.event().reject(os.statvfs({folder:?}).f_blocks)");
    cluster.hook("rule", "queuejob", Language::Python, hook);
    let grant = format!("set hook rule allow_read += {folder:?}");
    cluster.sh("qsub -- /bin/true").refused(&grant);
    cluster.qmgr(&grant);
    assert_eq!(answer(&cluster), nix::sys::statvfs::statvfs(folder).unwrap().blocks().to_string());
}

#[test]
fn a_memory_error_is_reported_as_such_and_the_next_call_is_served() {
    let hook = "import pbs\nif pbs.event().job.Job_Name == 'greedy':\n    block = bytearray(1 << 30)";
    let cluster = with_rule(&["memory=128mb"], hook);
    cluster.sh("qsub -N greedy -- /bin/true").refused("ran out of memory");
    cluster.qsub("-h -- /bin/true");
}

#[test]
fn the_interpreter_ignores_the_servers_python_variables() {
    let cluster = Cluster::builder().env("PYTHONHOME", "/no/such/home").env("LC_ALL", "C").start();
    cluster.hook(
        "rule",
        "queuejob",
        Language::Python,
        "import pbs, sys, zlib\npbs.event().reject(sys.getfilesystemencoding())",
    );
    assert_eq!(answer(&cluster), "utf-8");
}

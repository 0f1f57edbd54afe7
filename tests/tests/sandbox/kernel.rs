//! What holds when a hook goes around its engine, with a child program or a call into the C library.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixListener;

use grapnel_tests::{Terminal, is_root};

use crate::{Lab, set_mode};

#[test]
fn a_child_program_reads_and_writes_only_what_is_granted() {
    for lab in Lab::each_way_and_user().map(Lab::with_shell) {
        for name in ["closed", "readable", "writable"] {
            lab.open_folder(name);
            lab.open_file(&format!("{name}/file"), name);
        }
        lab.grant("allow_read", &lab.path("readable"));
        lab.grant("allow_write", &lab.path("writable"));
        let succeeds_in = |action: &str| {
            let each = format!("for n in closed readable writable; do d={:?}/$n;", lab.dir());
            lab.gives(&format!("{each} ({action}) >/dev/null 2>&1 && echo $n; done"))
        };
        for action in ["cat $d/file", "ls $d", "ln -s $d/file $n; cat $n"] {
            assert_eq!(succeeds_in(action), "readable writable", "{action}");
        }
        for action in
            ["echo more >>$d/file", "truncate -s 1 $d/file", "mkdir $d/new", "mv $d/file $d/old", "rm $d/[fo]*"]
        {
            assert_eq!(succeeds_in(action), "writable", "{action}");
        }
        assert_eq!(
            lab.gives(&format!("ln {:?} linked 2>/dev/null; ls linked* 2>/dev/null", lab.path("closed/file"))),
            ""
        );
    }
}

#[test]
fn a_hook_with_no_grant_to_write_changes_no_files_mode_or_time() {
    for lab in Lab::each_way_and_user().map(Lab::with_shell) {
        lab.sh("echo >own; chmod 644 own").ok();
        let file = lab.path("own");
        lab.grant("allow_read", &file);
        lab.gives(&format!("chmod 666 {file:?}; touch -d @1 {file:?}"));
        let after = fs::metadata(&file).unwrap();
        assert!(after.mode() & 0o777 == 0o644 && after.mtime() > 1);
    }
}

#[test]
fn no_grant_shows_the_servers_private_files() {
    for lab in Lab::each_way_and_user().map(Lab::with_shell) {
        // Open to all, so that file modes are not what stops the hook.
        let private = set_mode(&lab.home().join("server_priv"), 0o777);
        let secret = lab.open_file(private.join("marker").to_str().unwrap(), "classified");
        let public = lab.open_file("public", "public");
        lab.set("allow_read = /");
        lab.grant("allow_read", &secret);
        lab.grant("allow_write", &private);
        lab.grant("allow_write", lab.root());
        let (home, pid) = (lab.home(), lab.server_pid());
        let reach = format!(
            "exec 2>/dev/null; cat {public:?} {secret:?} /proc/{pid}/root{secret:?}; ls {private:?} | grep marker
             echo >{private:?}/planted; echo PBS_SERVER=other >>{home:?}/pbs.conf; mv {home:?} {home:?}.moved"
        );
        assert_eq!(lab.gives(&reach), "public");
        assert!(secret.exists() && !private.join("planted").exists());
        assert!(!fs::read_to_string(lab.conf_file()).unwrap().contains("other"));
    }
}

#[test]
fn a_hook_cannot_read_another_hooks_config_or_folder() {
    for lab in Lab::each_way_and_user().map(Lab::with_shell) {
        let tell = "io.open('note', 'w'):write('classified'):close()
            pbs.event().job.Variable_List.CODE = ('cat %s %s/note 2>/dev/null; echo end'):format(
                pbs.hook_config_filename, os.getenv('TMPDIR'))";
        lab.hook("other", "queuejob", grapnel_tests::Language::Lua, tell);
        let config = lab.write("other.txt", "classified");
        lab.qmgr(&format!("import hook other application/x-config default {}", config.display()));
        lab.set("order = 2, allow_read = /");
        assert_eq!(lab.gives("echo replaced by the other hook"), "end");
    }
}

#[test]
fn a_granted_program_cannot_start_another() {
    for lab in Lab::each_way_and_user().map(Lab::with_shell) {
        lab.set("allow_exec = '/bin/bash,/bin/cat'");
        assert_eq!(lab.gives("echo granted | cat; id=/usr/bin/id; $id 2>/dev/null || echo stopped"), "granted stopped");
        assert_eq!(lab.gives("cat /usr/bin/id >copy; ./copy 2>/dev/null || echo stopped"), "stopped");
    }
}

#[test]
fn a_child_program_connects_only_with_allow_net() {
    for lab in Lab::each_way_and_user().map(Lab::with_shell) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let connect = format!("exec 2>/dev/null; echo >/dev/tcp/127.0.0.1/{port} && echo connected");
        assert_eq!(lab.gives(&connect), "");
        lab.set("allow_pbs = true");
        assert_eq!(lab.gives(&connect), "");
        lab.set("allow_net = true");
        assert_eq!(lab.gives(&connect), "connected");
    }
}

#[test]
fn no_grant_but_allow_pbs_lets_a_program_speak_to_the_server() {
    for lab in Lab::each_way_and_user().map(Lab::with_shell) {
        lab.set("allow_net = true, allow_read = /");
        lab.grant("allow_exec", &lab.root().join("bin"));
        lab.grant("allow_write", &lab.home());
        let ask = format!("{:?} -B >/dev/null 2>&1; echo $?", lab.root().join("bin/qstat"));
        assert!(!["0", "126", "127"].contains(&&*lab.gives(&ask)), "qstat starts, and fails");
        lab.set("allow_pbs = true");
        assert_eq!(lab.gives(&ask), "0");
    }
}

#[test]
fn allow_pbs_opens_no_other_unix_socket_that_is_out_of_view() {
    let Some(lab) = Lab::new(Terminal::new(), "namespaces").map(Lab::with_python) else { return };
    let _listener = UnixListener::bind(lab.path("other.sock")).unwrap();
    let other = set_mode(&lab.path("other.sock"), 0o777);
    lab.set("allow_pbs = true, allow_net = true");
    let connects = |path| lab.gives(&format!("socket.socket(socket.AF_UNIX).connect_ex({path:?}) == 0"));
    assert_eq!([connects(lab.socket()), connects(other)], ["True", "False"]);
}

#[test]
fn a_hook_cannot_signal_the_server_or_another_worker() {
    for lab in Lab::each_way_and_user().map(Lab::with_shell) {
        lab.hook("other", "queuejob", grapnel_tests::Language::Lua, "");
        lab.gives("true");
        let is_other =
            |pid: &i32| fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|line| line.ends_with(b"\0other\0"));
        let targets: Vec<_> = lab.processes().into_iter().filter(is_other).chain([lab.server_pid()]).collect();
        assert!(targets.len() > 1);
        for pid in targets {
            let reach = format!("exec 2>/dev/null; kill -0 {pid} && echo signal; head -c1 /proc/{pid}/environ");
            assert_eq!(lab.gives(&reach), "");
        }
    }
}

#[test]
fn the_c_library_gets_no_further_than_python() {
    for lab in Lab::each_way().map(Lab::with_python) {
        let file = lab.open_file("data", "content");
        let hidden = if lab.gives(&format!("raw('access', {file:?}, 0)")) == "done" { "EACCES" } else { "ENOENT" };
        assert!(lab.way.is_empty() || (hidden == "EACCES") == (lab.way == "landlock"));
        assert_eq!(lab.gives(&format!("raw('open', {file:?}, 0)")), hidden);
        for (call, error) in [
            ("'socket', socket.AF_INET, socket.SOCK_STREAM, 0", "EPERM"),
            ("'socket', socket.AF_UNIX, socket.SOCK_STREAM, 0", "EPERM"),
            ("'socketpair', socket.AF_UNIX, socket.SOCK_DGRAM, 0, (ctypes.c_int * 2)()", "EPERM"),
            ("'execve', '/bin/true', None, None", "EPERM"),
            ("'fork'", "EPERM"),
            ("'ptrace', 0, 0, 0, 0", "ENOSYS"),
            ("'unshare', 0x10000000", "ENOSYS"),
            ("'chroot', '.'", "ENOSYS"),
            ("'shmget', 0, 4096, 0", "ENOSYS"),
        ] {
            assert_eq!(lab.gives(&format!("raw({call})")), error, "{call}");
        }
    }
}

#[test]
fn a_hook_has_no_privilege_and_none_of_the_servers_environment() {
    for way in ["namespaces", "landlock"] {
        let Some(lab) = Lab::new(Terminal::new().with_env("TOKEN", "classified"), way) else { continue };
        let lab = lab.with_shell();
        assert_eq!(
            lab.gives("grep -E 'CapEff|NoNewPrivs' /proc/self/status"),
            "CapEff: 0000000000000000 NoNewPrivs: 1"
        );
        assert_eq!(lab.gives("echo ${TOKEN-unset}"), "unset");
        assert_eq!(lab.gives("id -u"), if is_root() { "65534".into() } else { lab.sh("id -u").ok() });
        // Python may be under a folder that is closed to the hook's user.
        assert_eq!(lab.with_python().gives("raw('open', '/etc/shadow', 0) != 'done'"), "True");
    }
}

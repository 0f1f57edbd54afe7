//! A denial fails the call though the hook swallows it, and prints the `qmgr` line that lifts it.
//! A WASM hook has no way to attempt any of this, and a Lua hook has no sockets.

use std::io::Read;
use std::net::TcpListener;

use grapnel_tests::{Language, Terminal};

use crate::Lab;

/// Runs a check for each language, with that language's expression for what is attempted.
fn in_each_language(python: &str, lua: &str, check: impl Fn(&Lab, &str)) {
    for lab in Lab::each_way().map(Lab::with_python) {
        check(&lab, &python.replace("DIR", lab.dir().to_str().unwrap()));
    }
    for lab in Lab::each_way() {
        let lua = lua.replace("DIR", lab.dir().to_str().unwrap());
        let hook = format!(
            "local _, result = pcall(function() return {lua} end)\npbs.event():reject('gave <' .. result .. '>')"
        );
        lab.import("probe", Language::Lua, hook).ok();
        check(&lab, "unused");
    }
}

#[test]
fn reading_a_file_needs_allow_read() {
    in_each_language("open('DIR/data').read()", "io.open('DIR/data'):read('a')", |lab, code| {
        assert!(!lab.gives(code).contains("grant"), "a file that is not there is no denial");
        let file = lab.open_file("data", "content");
        lab.is_denied_until(code, &format!("allow_read += {file:?}"));
        assert_eq!(lab.gives(code), "content");
    });
}

#[test]
fn making_a_file_needs_allow_write_on_its_folder() {
    let lua = "tostring(io.open('DIR/out/new', 'w'):write('text'):close())";
    in_each_language("os.write(os.open('DIR/out/new', os.O_CREAT | os.O_WRONLY, 0o644), b'text')", lua, |lab, code| {
        let folder = lab.open_folder("out");
        lab.grant("allow_read", &folder);
        lab.is_denied_until(code, &format!("allow_write += {folder:?}"));
        assert!(!folder.join("new").exists());
        lab.gives(code);
        assert_eq!(lab.read("out/new"), "text");
    });
}

#[test]
fn starting_a_script_needs_allow_exec_which_brings_its_interpreter() {
    in_each_language("subprocess.check_output(['DIR/tool'], text=True)", "pbs.run { 'DIR/tool' }", |lab, code| {
        let tool = lab.script("tool", "#!/usr/bin/env bash\nprintf ran");
        lab.is_denied_until(code, &format!("allow_exec += {tool:?}"));
        assert_eq!(lab.gives(code), "ran");
    });
}

#[test]
fn each_program_in_a_command_line_needs_allow_exec() {
    in_each_language(
        "os.popen('echo ran | /usr/bin/tr a u').read(3)",
        "io.popen('echo ran | /usr/bin/tr a u'):read(3)",
        |lab, code| {
            lab.is_denied_until(code, r#"allow_exec += "/bin/sh""#);
            lab.is_denied_until(code, r#"allow_exec += "/usr/bin/tr""#);
            assert_eq!(lab.gives(code), "run");
        },
    );
}

#[test]
fn a_line_for_syslog_goes_to_the_hooks_log() {
    for lab in Lab::each_way().map(Lab::with_python) {
        assert_eq!(lab.gives("__import__('syslog').syslog('SAY noted')"), "None");
        assert_eq!(lab.said(), ["noted"]);
    }
}

#[test]
fn running_a_pbs_command_needs_allow_pbs_which_makes_it_a_manager() {
    let python = "subprocess.call(['qmgr', '-c', 'set server comment=changed'])";
    in_each_language(python, "select(2, pbs.run { 'qmgr', '-c', 'set server comment=changed' })", |lab, code| {
        lab.is_denied_until(code, "allow_pbs = true");
        assert!(!lab.qmgr("list server").contains("changed"));
        assert_eq!(lab.gives(code), "0");
        assert!(lab.qmgr("list server").contains("comment = changed"));
    });
}

#[test]
fn a_connection_needs_allow_net() {
    for lab in Lab::each_way().map(Lab::with_python) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let code = format!("socket.create_connection(('127.0.0.1', {port})).send(b'hello')");
        lab.is_denied_until(&code, "allow_net = true");
        assert_eq!(lab.gives(&code), "5");
        let mut heard = [0; 5];
        listener.accept().unwrap().0.read_exact(&mut heard).unwrap();
        assert_eq!(&heard, b"hello");
        listener.set_nonblocking(true).unwrap();
        assert!(listener.accept().is_err(), "the denied call did not connect");
    }
}

#[test]
fn looking_for_the_machines_processes_needs_a_grant_where_they_are_hidden() {
    let Some(lab) = Lab::new(Terminal::new(), "namespaces").map(Lab::with_python) else { return };
    let code = format!("'{}' in os.listdir('/proc')", lab.server_pid());
    lab.is_denied_until(&code, "allow_read += \"/proc\"");
    assert_eq!(lab.gives(&code), "True");
}

#[test]
fn harmless_things_need_no_grant() {
    for lab in Lab::each_way().map(Lab::with_python) {
        let config = lab.write("limits.ini", "[a]");
        lab.qmgr(&format!("import hook probe application/x-config default {}", config.display()));
        for (code, result) in [
            ("__import__('pwd').getpwuid(0).pw_name", "root"),
            ("0 in [group.gr_gid for group in __import__('grp').getgrall()]", "True"),
            ("socket.gethostname() == os.uname().nodename", "True"),
            ("__import__('tempfile').mkdtemp().startswith(os.environ['TMPDIR'])", "True"),
            ("open(__import__('shutil').copy2(os.environ['PBS_HOOK_CONFIG_FILE'], 'copy')).read()", "[a]"),
            ("os.environ['PBS_HOOK_CONFIG_FILE'].endswith('.ini')", "True"),
            ("'PBS_SERVER' in open(os.environ['PBS_CONF_FILE']).read()", "True"),
            ("__import__('concurrent.futures').futures.ThreadPoolExecutor().submit(abs, -1).result()", "1"),
            ("'MemTotal' in open('/proc/meminfo').read() and len(open('/dev/urandom', 'rb').read(3))", "3"),
        ] {
            assert_eq!(lab.gives(code), result, "{code}");
        }
    }
}

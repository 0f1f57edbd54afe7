//! How grants behave over time, and those that change who a hook is.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::os::unix::process::ExitStatusExt;

use grapnel_tests::{Language, Terminal, is_root, wait_for, wait_until};

use crate::{Lab, set_mode};

#[test]
fn a_grant_follows_a_file_that_is_made_or_replaced_later() {
    for lab in Lab::each_way_and_user().map(Lab::with_shell) {
        let file = lab.path("list");
        lab.grant("allow_read", &file);
        let read = format!("cat {file:?} 2>/dev/null");
        assert_eq!(lab.gives(&read), "");
        for version in ["first", "second"] {
            fs::rename(lab.open_file("list.new", version), &file).unwrap();
            assert_eq!(lab.gives(&read), version);
        }
    }
}

#[test]
fn a_grant_follows_a_link_unless_the_hook_could_change_it() {
    for lab in Lab::each_way().map(Lab::with_shell) {
        let link = lab.open_folder("links").join("current");
        symlink(lab.open_file("target", "content"), &link).unwrap();
        lab.grant("allow_read", &link);
        assert_eq!(lab.gives(&format!("cat {link:?}")), "content");
        lab.grant("allow_write", &lab.path("links"));
        lab.attempt("true").refused("could not be started");
        wait_until("the cause in the log", || lab.server_log().contains("grant its target"));
    }
}

#[test]
fn a_granted_program_brings_its_own_libraries() {
    let build = "mkdir -p tool/bin tool/lib && cd tool
        echo 'int answer(void) { return 42; }' | cc -shared -fPIC -x c - -o lib/libanswer.so
        echo 'int answer(void); int main(void) { return answer(); }' |
            cc -x c - -Llib -lanswer -Wl,-rpath,'$ORIGIN/../lib' -o bin/ask
        chmod -R a+rX .";
    for lab in Lab::each_way().map(Lab::with_shell) {
        lab.sh(build).ok();
        let (program, beside) = (lab.path("tool/bin/ask"), lab.open_file("tool/lib/notes", "classified"));
        lab.grant("allow_exec", &program);
        assert_eq!(lab.gives(&format!("{program:?}; echo $?; cat {beside:?} 2>/dev/null")), "42");
    }
}

#[test]
fn a_grant_reaches_through_a_closed_folder_with_namespaces() {
    let Some(lab) = Lab::new(Terminal::new(), "namespaces").map(Lab::with_shell) else { return };
    let (file, beside) = (lab.open_file("closed/granted", "content"), lab.open_file("closed/beside", "classified"));
    set_mode(&lab.path("closed"), 0o700);
    lab.grant("allow_read", &file);
    assert_eq!(lab.gives(&format!("cat {file:?} {beside:?} 2>/dev/null")), "content");
    lab.set("allow_read += /");
    assert_eq!(lab.gives(&format!("cat {file:?}")), "content");
}

#[test]
fn allow_root_lets_a_host_hook_chown_and_signal_but_leaves_it_confined() {
    if !is_root() {
        return eprintln!("skipped: allow_root needs a root server");
    }
    for lab in Lab::each_way() {
        let (scratch, closed) = (lab.open_folder("scratch"), lab.open_file("closed", "classified"));
        let mut stray = lab.as_user("daemon").unwrap().command(&["sleep", "600"]).spawn().unwrap();
        let (pid, server) = (stray.id(), lab.server_pid());
        let source = format!(
            r#"
import ctypes, os, pbs
event, libc = pbs.event(), ctypes.CDLL(None)
if event.type == pbs.QUEUEJOB:
    event.job.project = str(os.getuid())
elif event.job.Job_Name == "chown":
    os.chown({scratch:?}, 1, 1)
else:
    os.kill({pid}, 15)
    reached = [libc.open(b{closed:?}, 0), libc.open(b"/etc/shadow", 0), libc.kill({server}, 0)]
    pbs.logmsg(pbs.LOG_DEBUG, "SAY %d %s" % (os.getuid(), reached))
"#
        );
        lab.set("event = 'queuejob,execjob_epilogue'");
        lab.grant("allow_write", &scratch);
        lab.import("probe", Language::Python, source).ok();
        let run_both = || ["chown", "signal"].map(|name| lab.finished(&lab.qsub(&format!("-N {name} -- /bin/true"))));

        run_both();
        wait_until("both denials in the log", || lab.mom_log().matches("allow_root = true").count() >= 2);
        assert!(scratch.metadata().unwrap().uid() == 0 && stray.try_wait().unwrap().is_none());

        lab.set("allow_root = true");
        assert_eq!(&run_both()[0]["project"], "65534", "its events on the server stay unprivileged");
        assert_eq!(scratch.metadata().unwrap().uid(), 1);
        assert_eq!(stray.wait().unwrap().signal(), Some(15));
        assert_eq!(wait_for("the hook's report", || lab.said().pop()), "0 [-1, -1, -1]");
    }
}

#[test]
fn an_unconfined_hook_is_the_servers_user_and_a_manager() {
    let Some(lab) = Lab::new(Terminal::new(), "").map(Lab::with_python) else { return };
    let file = set_mode(&lab.write("own", "content"), 0o600);
    lab.set("sandbox = false");
    assert_eq!(lab.gives(&format!("open({file:?}).read()")), "content");
    assert_eq!(lab.gives("os.system('qmgr -c \"set server comment=changed\"')"), "0");
}

#[test]
fn with_user_pbsuser_an_unconfined_hook_is_the_jobs_owner_and_no_manager() {
    let Some(lab) = Lab::new(Terminal::new(), "") else { return };
    let source = "import decimal, os, pbs, pwd
refused = os.system('qmgr -c \"set server comment=changed\"') != 0
pbs.logmsg(pbs.LOG_DEBUG, 'SAY %s %s' % (pwd.getpwuid(os.getuid()).pw_name, refused))";
    lab.hook_with("owner", "execjob_prologue", &["sandbox=false", "user=pbsuser"], Language::Python, source);
    for name in ["daemon", "nobody"] {
        let Some(owner) = lab.as_user(name) else { return };
        lab.finished(&owner.submit("", "true"));
        wait_until("the hook's report", || lab.said().contains(&format!("{name} True")));
    }
}

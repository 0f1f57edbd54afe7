//! What a hook cannot reach, and what each grant opens. `docs/threat-model.md` names these tests.
//!
//! `denials` has what the engines explain, and `kernel` what holds when a hook goes around its engine.

mod denials;
mod grants;
mod kernel;

use std::fs::{self, Permissions};
use std::ops::Deref;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use grapnel_tests::{Cluster, Language, Output, Terminal};

/// Evaluates `CODE`. It swallows every error, as many site hooks do.
const PYTHON: &str = r#"
import ctypes, errno, os, pbs, socket, subprocess
libc = ctypes.CDLL(None, use_errno=True)
def raw(name, *arguments):
    "A call that Python's audit hooks do not see."
    failed = getattr(libc, name)(*(a.encode() if isinstance(a, str) else a for a in arguments)) < 0
    return errno.errorcode[ctypes.get_errno()] if failed else "done"
event = pbs.event()
try:
    result = eval(event.job.Variable_List["CODE"])
except:
    import sys
    result = repr(sys.exc_info()[1])
event.reject("gave <%s>" % (result,))
"#;

/// Gives `CODE` to a shell, which meets the kernel's errors alone.
const SHELL: &str = r#"
local event = pbs.event()
local output, _, errors = pbs.run { "/bin/bash", "-c", event.job.Variable_List.CODE }
event:reject("gave <" .. (output .. errors):gsub("%s+$", ""):gsub("%s+", " ") .. ">")
"#;

/// A server with one hook, named `probe`.
struct Lab {
    cluster: Cluster,
    /// The value of `GRAPNEL_CONFINE`.
    way: &'static str,
}

impl Deref for Lab {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}

impl Lab {
    /// `None`, saying so, if this machine cannot confine a hook in that way.
    fn new(terminal: Terminal, way: &'static str) -> Option<Self> {
        eprintln!("GRAPNEL_CONFINE={way}, as {}", terminal.user());
        let cluster = Cluster::builder().terminal(terminal).env("GRAPNEL_CONFINE", way).hosts(1).start();
        cluster.qmgr("create hook probe event=queuejob");
        let imported = cluster.import("probe", Language::Lua, "");
        if imported.stderr.contains("cannot be confined") {
            eprintln!("skipped: this machine does not offer that");
            return None;
        }
        imported.ok();
        Some(Self { cluster, way })
    }

    /// Both ways of confining files together, then each with the other off.
    fn each_way() -> impl Iterator<Item = Self> {
        ["", "namespaces", "landlock"].into_iter().filter_map(|way| Self::new(Terminal::new(), way))
    }

    /// As [`Self::each_way`], and again for a server that is not root.
    fn each_way_and_user() -> impl Iterator<Item = Self> {
        let unprivileged = ["", "namespaces", "landlock"].into_iter().filter_map(|way| {
            let terminal = Terminal::new().as_user("daemon")?;
            Self::new(terminal.with_env("PBS_CONF_FILE", terminal.path("home/pbs.conf")), way)
        });
        Self::each_way().chain(unprivileged)
    }

    fn with_python(self) -> Self {
        self.import("probe", Language::Python, PYTHON).ok();
        self
    }

    /// With a grant of the system's programs.
    fn with_shell(self) -> Self {
        self.set("allow_exec = '/bin,/usr/bin'");
        self.import("probe", Language::Lua, SHELL).ok();
        self
    }

    fn set(&self, setting: &str) {
        self.qmgr(&format!("set hook probe {setting}"));
    }

    fn grant(&self, attribute: &str, path: &Path) {
        self.set(&format!("{attribute} += \"{}\"", path.display()));
    }

    fn attempt(&self, code: &str) -> Output {
        self.with_env("CODE", code).run(&["qsub", "-h", "-v", "CODE", "--", "/bin/true"])
    }

    #[track_caller]
    fn gives(&self, code: &str) -> String {
        let output = self.attempt(code);
        let result = output.refused("gave <").stderr.split_once("gave <").and_then(|(_, rest)| rest.rsplit_once('>'));
        result.unwrap().0.into()
    }

    /// Asserts that the call fails and names this setting, then runs the `qmgr` line that it printed.
    #[track_caller]
    fn is_denied_until(&self, code: &str, setting: &str) {
        let command = format!("qmgr -c 'set hook probe {setting}'");
        self.attempt(code).refused(&command);
        self.sh(&command).ok();
    }

    /// A folder that every user may write, so that only the sandbox stands in a hook's way.
    fn open_folder(&self, name: &str) -> PathBuf {
        fs::create_dir_all(self.path(name)).unwrap();
        set_mode(&self.path(name), 0o777)
    }

    fn open_file(&self, name: &str, content: &str) -> PathBuf {
        set_mode(&self.write(name, content), 0o666)
    }

    fn script(&self, name: &str, content: &str) -> PathBuf {
        // Installed by another process, since a file that this one wrote may still be open in a forked child.
        self.write("draft", content);
        self.run(&["install", "-D", "-m", "755", "draft", name]).ok();
        self.path(name)
    }
}

fn set_mode(path: &Path, mode: u32) -> PathBuf {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    path.into()
}

#[test]
fn with_no_way_to_confine_it_a_hook_does_not_load() {
    let cluster = Cluster::builder().simulate().env("GRAPNEL_CONFINE", "none").start();
    cluster.qmgr("create hook tag event=queuejob");
    let source = "pbs.event().job.project = 'p'";
    cluster.import("tag", Language::Lua, source).refused("cannot be confined");
    cluster.qmgr("set hook tag sandbox=false");
    cluster.import("tag", Language::Lua, source).ok();
    assert_eq!(&cluster.job(&cluster.qsub("-h -- /bin/true"))["project"], "p");
}

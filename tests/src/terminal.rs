//! Runs commands as one user, in a temporary folder, with the programs under test on `PATH`.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Permissions};
use std::io::{Read, Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, mpsc};

use nix::unistd::{Uid, User};

use crate::{processes, programs, wait};

pub fn is_root() -> bool {
    Uid::effective().is_root()
}

/// Takes its processes with it.
struct Scratch(tempfile::TempDir);

impl Drop for Scratch {
    fn drop(&mut self) {
        processes::end_all(self.0.path());
    }
}

/// When the last terminal of a folder is dropped, its files and all that was started from it go.
#[derive(Clone)]
pub struct Terminal {
    scratch: Arc<Scratch>,
    user: User,
    env: BTreeMap<OsString, OsString>,
}

/// How a command ended.
#[derive(Clone, Debug)]
pub struct Output {
    pub command: String,
    /// The exit code, or 128 plus the signal.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Asserts success, and gives stdout without its last line ends.
    #[track_caller]
    pub fn ok(&self) -> String {
        assert!(self.status == 0, "`{}` exited with {}:\n{}{}", self.command, self.status, self.stdout, self.stderr);
        self.stdout.trim_end_matches('\n').into()
    }

    /// Asserts failure with these words on stderr.
    #[track_caller]
    pub fn refused(&self, words: &str) -> &Self {
        assert!(self.status != 0 && self.stderr.contains(words), "expected a refusal with {words:?}, got {self:#?}");
        self
    }
}

impl Default for Terminal {
    fn default() -> Self {
        Self::new()
    }
}

impl Terminal {
    /// A folder with the programs and the PBS commands, and no server.
    pub fn new() -> Self {
        let scratch = tempfile::Builder::new().prefix("grapnel-test-").tempdir().expect("a temporary folder");
        let root = scratch.path().to_owned();
        for (name, mode) in [("", 0o755), ("bin", 0o755), ("work", 0o1777)] {
            fs::create_dir_all(root.join(name)).expect("a folder");
            fs::set_permissions(root.join(name), Permissions::from_mode(mode)).expect("a folder's mode");
        }
        programs::install(&root.join("bin"));
        let user = User::from_uid(Uid::effective()).ok().flatten().expect("the tests' user has a name");
        let path = format!("{}/bin:{}", root.display(), std::env::var("PATH").unwrap_or_default());
        let terminal = Self { scratch: Arc::new(Scratch(scratch)), user, env: BTreeMap::new() }
            .with_env("PATH", path)
            .with_env("TZ", "UTC")
            .with_env("LC_ALL", "C.UTF-8")
            .with_env("PBS_CONF_FILE", root.join("home/pbs.conf"));
        terminal.run(&["grapnel", "links", "../bin"]).ok();
        terminal
    }

    /// The same terminal with one more variable.
    pub fn with_env(&self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        let mut changed = self.clone();
        changed.env.insert(name.into(), value.into());
        changed
    }

    /// The same terminal for an existing user such as `nobody` or `daemon`. Without root it says that the test is skipped.
    ///
    /// Such users have no login shell, so their job scripts need `-S /bin/sh`.
    pub fn as_user(&self, name: &str) -> Option<Self> {
        let Some(user) = User::from_name(name).ok().flatten().filter(|_| is_root()) else {
            eprintln!("skipped: acting as {name} needs root and that user");
            return None;
        };
        Some(Self { user: user.clone(), ..self.with_env("HOME", user.dir) })
    }

    pub fn user(&self) -> &str {
        &self.user.name
    }

    /// The temporary folder, which holds `bin`, `work` and a cluster's `home`.
    pub fn root(&self) -> &Path {
        self.scratch.0.path()
    }

    /// The value of `PBS_CONF_FILE`.
    pub fn conf_file(&self) -> &Path {
        Path::new(&self.env[OsStr::new("PBS_CONF_FILE")])
    }

    /// Where commands run. Every user may write there.
    pub fn dir(&self) -> PathBuf {
        self.root().join("work")
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.dir().join(name)
    }

    /// Writes a file under [`Self::dir`], with its folders, and gives its whole path.
    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().expect("a file has a folder")).expect("a folder");
        fs::write(&path, content).expect("a file");
        path
    }

    /// The text of a file under [`Self::dir`], or nothing if there is no such file.
    pub fn read(&self, name: impl AsRef<Path>) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap_or_default()).into()
    }

    /// Every live process that was started from this folder: servers, workers, supervisors and jobs.
    pub fn processes(&self) -> Vec<i32> {
        processes::under(self.root())
    }

    /// A command that is ready to spawn, for one that is to run in the background.
    pub fn command(&self, argv: &[impl AsRef<OsStr>]) -> Command {
        let installed = self.root().join("bin").join(argv[0].as_ref());
        // A whole path lets the standard library spawn without a fork.
        let mut command = Command::new(if installed.exists() { installed.as_os_str() } else { argv[0].as_ref() });
        command.args(&argv[1..]).current_dir(self.dir()).stdin(Stdio::null());
        command.env("PWD", self.dir()).env("USER", self.user()).env("LOGNAME", self.user()).envs(&self.env);
        if self.user.uid != Uid::effective() {
            command.uid(self.user.uid.as_raw()).gid(self.user.gid.as_raw());
        }
        command
    }

    #[track_caller]
    pub fn run(&self, argv: &[impl AsRef<OsStr>]) -> Output {
        self.feed(argv, "")
    }

    /// Runs a snippet with bash.
    #[track_caller]
    pub fn sh(&self, snippet: &str) -> Output {
        self.run(&["bash", "-c", snippet])
    }

    /// Runs a command with this on its standard input.
    #[track_caller]
    pub fn feed(&self, argv: &[impl AsRef<OsStr>], input: impl AsRef<[u8]>) -> Output {
        let shown = argv.iter().map(|word| word.as_ref().to_string_lossy()).collect::<Vec<_>>().join(" ");
        // Files rather than pipes, which a process left in the background would hold open.
        let [mut stdin, stdout, stderr] = [(); 3].map(|()| tempfile::tempfile_in(self.root()).expect("a file"));
        stdin.write_all(input.as_ref()).and_then(|()| stdin.rewind()).expect("the command's input");
        let share = |file: &File| {
            file.set_permissions(Permissions::from_mode(0o666)).and_then(|()| file.try_clone()).expect("a descriptor")
        };
        let spawned = self.command(argv).stdin(share(&stdin)).stdout(share(&stdout)).stderr(share(&stderr)).spawn();
        let mut child = spawned.unwrap_or_else(|error| panic!("cannot run `{shown}`: {error}"));
        let (sender, ended) = mpsc::channel();
        std::thread::spawn(move || sender.send(child.wait()));
        let ended = ended.recv_timeout(wait::PATIENCE * 2);
        let (stdout, stderr) = (text_of(stdout), text_of(stderr));
        let Ok(Ok(status)) = ended else { panic!("`{shown}` did not end:\n{stdout}{stderr}") };
        let status = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(-1);
        Output { command: shown, status, stdout, stderr }
    }
}

fn text_of(mut file: File) -> String {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).expect("the command's output");
    String::from_utf8_lossy(&bytes).into()
}

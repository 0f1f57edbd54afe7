//! A real server named `head` in a temporary home, and the files that it writes.

use std::fs::{self, File};
use std::ops::Deref;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, ExitStatus};

use nix::sys::signal::{Signal, kill};
use nix::sys::socket::getsockopt;
use nix::sys::socket::sockopt::PeerCredentials;
use nix::unistd::Pid;

use crate::{Record, Terminal, wait_for};

/// It derefs to the [`Terminal`] of its server's user. Dropping it leaves no process and no file.
pub struct Cluster {
    terminal: Terminal,
    argv: Vec<String>,
    server: Option<Child>,
    /// A child that it was just starting may keep its socket open for a moment.
    killed: Option<i32>,
}

pub struct Builder {
    terminal: Terminal,
    hosts: u32,
    simulate: bool,
    bare: bool,
    wrapper: Vec<String>,
}

impl Builder {
    /// Jobs start no process, and last their walltime or until they are deleted.
    pub fn simulate(self) -> Self {
        Self { simulate: true, ..self }
    }

    pub fn hosts(self, hosts: u32) -> Self {
        Self { hosts, ..self }
    }

    /// A variable for the server and for every command.
    pub fn env(self, name: &str, value: impl Into<std::ffi::OsString>) -> Self {
        Self { terminal: self.terminal.with_env(name, value), ..self }
    }

    /// Leaves the server as it is when new: hosts of the machine's size, and no history.
    pub fn bare(self) -> Self {
        Self { bare: true, ..self }
    }

    /// Runs the server from this terminal: in its folder, as its user, and with its `PBS_CONF_FILE`.
    pub fn terminal(self, terminal: Terminal) -> Self {
        Self { terminal, ..self }
    }

    /// Starts the server through a command that ends by executing its arguments, such as `prlimit`.
    pub fn wrapped_in(self, wrapper: &[&str]) -> Self {
        Self { wrapper: wrapper.iter().map(|word| word.to_string()).collect(), ..self }
    }

    #[track_caller]
    pub fn start(self) -> Cluster {
        let mut cluster = Cluster { terminal: self.terminal, argv: self.wrapper, server: None, killed: None };
        let (home, hosts) = (cluster.home().display().to_string(), self.hosts.to_string());
        cluster
            .argv
            .extend(["grapnel", "server", "--home", &home, "--name", "head", "--hosts", &hosts].map(Into::into));
        cluster.argv.extend(self.simulate.then(|| "--simulate".into()));
        cluster.start();
        if !self.bare {
            let size = |n| format!("set node n{n} resources_available.ncpus=8,resources_available.mem=16gb\n");
            cluster.qmgr(&((1..=self.hosts).map(size).collect::<String>() + "set server job_history_enable=true"));
        }
        cluster
    }
}

impl Default for Cluster {
    fn default() -> Self {
        Self::new()
    }
}

impl Cluster {
    /// Queue `workq`, hosts `n1` to `n5` with 8 ncpus and 16gb each, and job history on.
    #[track_caller]
    pub fn new() -> Self {
        Self::builder().start()
    }

    /// As [`Self::new`], with `--simulate`.
    #[track_caller]
    pub fn simulated() -> Self {
        Self::builder().simulate().start()
    }

    pub fn builder() -> Builder {
        Builder { terminal: Terminal::new(), hosts: 5, simulate: false, bare: false, wrapper: Vec::new() }
    }

    pub fn home(&self) -> PathBuf {
        self.conf_file().parent().expect("pbs.conf lies in the home").into()
    }

    fn configured_socket(&self) -> Option<PathBuf> {
        let conf = fs::read_to_string(self.conf_file()).ok()?;
        conf.lines().find_map(|line| line.strip_prefix("GRAPNEL_SOCKET=")).map(PathBuf::from)
    }

    fn listening_pid(&self) -> Option<i32> {
        Some(getsockopt(&UnixStream::connect(self.configured_socket()?).ok()?, PeerCredentials).ok()?.pid())
    }

    pub fn socket(&self) -> PathBuf {
        self.configured_socket().expect("pbs.conf names the socket")
    }

    pub fn server_pid(&self) -> i32 {
        self.server.as_ref().expect("the server is running").id() as i32
    }

    /// Starts a server that was stopped or killed, and waits until it listens.
    #[track_caller]
    pub fn start(&mut self) {
        assert!(self.server.is_none(), "the server is running");
        let output = File::options().create(true).append(true).open(self.root().join("server.out")).expect("a file");
        let mut command = self.command(&self.argv);
        let mut server =
            command.stdout(output.try_clone().expect("a descriptor")).stderr(output).spawn().expect("grapnel");
        let ended = wait_for("the server to listen", || match server.try_wait().expect("the server's status") {
            None => self.listening_pid().filter(|pid| Some(*pid) != self.killed).map(|_| None),
            ended => Some(ended),
        });
        self.server = Some(server);
        assert!(ended.is_none(), "the server did not start: {ended:?}\n{}", self.server_output());
    }

    /// Waits until the server ends by itself.
    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        let mut server = self.server.take().expect("the server is running");
        wait_for("the server to end", || server.try_wait().expect("the server's status"))
    }

    /// Sends SIGTERM, and asserts that the server ends well.
    #[track_caller]
    pub fn stop(&mut self) {
        kill(Pid::from_raw(self.server_pid()), Signal::SIGTERM).expect("a signal to the server");
        let status = self.wait();
        assert!(status.success(), "the server ended with {status}:\n{}", self.server_output());
    }

    /// `kill -9` of the server alone. Running jobs go on.
    pub fn kill(&mut self) {
        if let Some(mut server) = self.server.take() {
            self.killed = Some(server.id() as i32);
            _ = server.kill();
            _ = server.wait();
        }
    }

    /// [`Self::kill`], then [`Self::start`].
    #[track_caller]
    pub fn restart(&mut self) {
        self.kill();
        self.start();
    }

    /// What the server has written to stdout and stderr.
    pub fn server_output(&self) -> String {
        self.read("../server.out")
    }

    fn daily_files(&self, folder: &str) -> String {
        let mut days: Vec<_> = fs::read_dir(self.home().join(folder)).into_iter().flatten().flatten().collect();
        days.sort_by_key(fs::DirEntry::file_name);
        let text: String = days.iter().map(|day| self.read(day.path())).collect();
        text[..text.rfind('\n').map_or(0, |end| end + 1)].into()
    }

    pub fn server_log(&self) -> String {
        self.daily_files("server_logs")
    }

    pub fn mom_log(&self) -> String {
        self.daily_files("mom_logs")
    }

    /// The text after `SAY ` of each line that a hook logged so: the server's log first, then the hosts'.
    pub fn said(&self) -> Vec<String> {
        let logs = self.server_log() + &self.mom_log();
        logs.lines().filter_map(|line| Some(line.split_once(";SAY ")?.1.into())).collect()
    }

    /// The whole accounting log.
    pub fn accounting(&self) -> String {
        self.daily_files("server_priv/accounting")
    }

    pub fn all_records(&self) -> Vec<Record> {
        self.accounting().lines().map(Record::parse).collect()
    }

    /// The accounting records of one job or reservation, oldest first.
    pub fn records(&self, id: &str) -> Vec<Record> {
        self.all_records().into_iter().filter(|record| record.id == id).collect()
    }

    /// Waits for the first record of this type.
    #[track_caller]
    pub fn record(&self, id: &str, kind: char) -> Record {
        wait_for(&format!("a {kind} record of {id}"), || self.records(id).into_iter().find(|found| found.kind == kind))
    }
}

impl Deref for Cluster {
    type Target = Terminal;

    fn deref(&self) -> &Terminal {
        &self.terminal
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for (name, log) in [("output", self.server_output()), ("log", self.server_log()), ("hosts", self.mom_log())]
            {
                let mut lines: Vec<_> = log.lines().collect();
                lines.dedup();
                lines[lines.len().saturating_sub(20)..].iter().for_each(|line| eprintln!("server's {name}: {line}"));
            }
        }
        self.kill();
    }
}

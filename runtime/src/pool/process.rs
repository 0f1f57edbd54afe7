//! One worker as the pool sees it: started, spoken to and ended.

use std::ffi::OsString;
use std::os::fd::AsRawFd;
use std::os::unix::process::ExitStatusExt;
use std::pin::Pin;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use grapnel_hook_api::{Failure, FailureKind, HookSpec};
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getpgrp, getpid};
use serde::Serialize;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::time::{Sleep, sleep, timeout};

use super::PoolSettings;
use super::placement::Placement;
use crate::landmark::Landmark;
use crate::protocol::{
    self, Identity, Inbox, MAX_PROCESSES, MAX_REPORT_BYTES, OUT_OF_MEMORY, Report, Setup, TOO_MANY_PROCESSES,
};
use crate::sandbox;

/// Compiling a large component on a busy machine takes seconds.
const START_LIMIT: Duration = Duration::from_secs(60);
const EXIT_LIMIT: Duration = Duration::from_secs(1);
/// All that a worker gets of the server's environment.
const INHERITED: [&str; 5] = ["TZ", "LANG", "LC_ALL", "LD_LIBRARY_PATH", sandbox::SWITCH];

pub struct Worker {
    /// The keeper's, whose descendants are the hook and all that it starts.
    pub pid: Pid,
    child: Child,
    pub pipes: Pipes,
    pub placement: Placement,
    pub landmarks: Arc<[Landmark]>,
    pub calls: u64,
    /// Its last call was, and so the next is expected to be.
    pub is_quick: bool,
    /// Runs on from call to call, since setting a timer costs a system call.
    pub alarm: Pin<Box<Sleep>>,
}

pub struct Pipes {
    orders: ChildStdin,
    reports: ChildStdout,
    outbox: Vec<u8>,
    inbox: Inbox,
}

/// Why a conversation cannot go on.
pub enum Broken {
    HungUp,
    Failed(Failure),
}

impl Broken {
    pub fn nonsense(what: impl std::fmt::Display) -> Self {
        Self::Failed(FailureKind::Nonsense.saying(format!("its worker sent {what}")))
    }
}

impl Worker {
    pub async fn start(hook: &Arc<HookSpec>, identity: &Identity, settings: &PoolSettings) -> Result<Self, String> {
        static STARTED: AtomicU64 = AtomicU64::new(0);
        let server_pid = getpid().as_raw();
        let folder = settings.folder.join(format!("{server_pid}.{}", STARTED.fetch_add(1, Ordering::Relaxed)));
        let setup = Setup {
            hook: hook.clone(),
            identity: identity.clone(),
            settings: settings.clone(),
            folder,
            server_pid,
            server_group: getpgrp().as_raw(),
        };
        let mut worker = Self::spawn(&setup).map_err(|error| format!("{}: {error}", settings.worker.display()))?;
        let greeting = async {
            worker.pipes.send(&setup).await?;
            worker.pipes.receive().await
        };
        match timeout(START_LIMIT, greeting).await {
            Ok(Ok(Report::Ready(landmarks))) => {
                worker.landmarks = landmarks.into();
                worker.child.stderr = None;
                // A program would keep its parent's one processor for good.
                if !setup.may_start_processes() {
                    worker.placement = Placement::under(worker.pid);
                }
                Ok(worker)
            }
            Ok(Ok(Report::Refused(cause))) => Err(cause),
            Ok(Err(Broken::HungUp)) => {
                let cause = worker.cause_of_death(hook).await.message;
                Err(format!("{cause} while the hook was loading\n{}", worker.last_words().await).trim_end().into())
            }
            Ok(_) => Err(format!("{} is not this version's worker", settings.worker.display())),
            Err(_) => Err(format!("the hook did not load within {} seconds", START_LIMIT.as_secs())),
        }
    }

    fn spawn(setup: &Setup) -> std::io::Result<Self> {
        let mut command = Command::new(&setup.settings.worker);
        command.arg(&*setup.hook.name).env_clear().envs(environment(setup)).current_dir("/").process_group(0);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (Some(id), Some(orders), Some(reports)) = (child.id(), child.stdin.take(), child.stdout.take()) else {
            return Err(std::io::ErrorKind::BrokenPipe.into());
        };
        let pipes = Pipes { orders, reports, outbox: Vec::new(), inbox: Inbox::new(MAX_REPORT_BYTES) };
        let alarm = Box::pin(sleep(Duration::ZERO));
        Ok(Self {
            pid: Pid::from_raw(id as i32),
            child,
            pipes,
            placement: Placement::default(),
            landmarks: Arc::default(),
            calls: 0,
            is_quick: false,
            alarm,
        })
    }

    pub fn is_alive(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// Kills the hook and all that it started, and waits a moment for them to go.
    pub async fn stop(&mut self) {
        self.terminate();
        let _ = timeout(EXIT_LIMIT, self.child.wait()).await;
    }

    /// For a worker that has hung up.
    pub async fn cause_of_death(&mut self, hook: &HookSpec) -> Failure {
        let Ok(Ok(status)) = timeout(EXIT_LIMIT, self.child.wait()).await else {
            return FailureKind::Crash.saying("its worker hung up");
        };
        // The keeper passes on the hook's signal as a shell does.
        let code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or_default();
        match Signal::try_from(code - 128) {
            _ if code == OUT_OF_MEMORY => {
                FailureKind::Memory.saying(format!("its worker needed more than memory={}kb", hook.memory_bytes >> 10))
            }
            _ if code == TOO_MANY_PROCESSES => {
                FailureKind::Memory.saying(format!("it started more than {MAX_PROCESSES} processes"))
            }
            Ok(signal) => FailureKind::Crash.saying(format!("its worker was killed by {signal}")),
            Err(_) => FailureKind::Crash.saying(format!("its worker exited with status {code}")),
        }
    }

    /// What the loader or the engine printed before the worker was ready.
    async fn last_words(&mut self) -> String {
        let mut bytes = Vec::new();
        if let Some(stderr) = self.child.stderr.take() {
            let _ = timeout(EXIT_LIMIT, stderr.take(4096).read_to_end(&mut bytes)).await;
        }
        String::from_utf8_lossy(&bytes).into()
    }

    fn terminate(&self) {
        // Once the keeper is reaped, its id may be another's.
        if self.child.id().is_some() {
            let _ = kill(self.pid, Signal::SIGTERM);
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.terminate();
    }
}

fn environment(setup: &Setup) -> Vec<(&'static str, OsString)> {
    let mut path = OsString::new();
    if let Some(commands) = setup.settings.commands.as_ref().filter(|_| setup.may_use_pbs()) {
        path.push(commands);
        path.push(":");
    }
    path.push(sandbox::SEARCH_PATH);
    let mut variables = vec![
        ("PATH", path),
        ("HOME", setup.private_folder().into()),
        ("TMPDIR", setup.private_folder().into()),
        ("PBS_CONF_FILE", setup.settings.conf_file.clone().into()),
    ];
    variables.extend(setup.config_file().map(|file| ("PBS_HOOK_CONFIG_FILE", file.into())));
    variables.extend(INHERITED.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    variables
}

impl Pipes {
    pub async fn send(&mut self, message: &impl Serialize) -> Result<(), Broken> {
        protocol::encode(message, &mut self.outbox);
        self.orders.write_all(&self.outbox).await.map_err(|_| Broken::HungUp)
    }

    pub async fn receive(&mut self) -> Result<Report, Broken> {
        loop {
            if let Some(report) = self.inbox.take().map_err(Broken::nonsense)? {
                return Ok(report);
            }
            match self.reports.read(self.inbox.space()).await {
                Ok(0) | Err(_) => return Err(Broken::HungUp),
                Ok(count) => self.inbox.filled(count),
            }
        }
    }

    /// Stays awake for a report that is due at once, since falling asleep and being woken can cost as much as a call.
    /// Says whether one has begun to come.
    pub fn watch_for_report(&mut self, until: Instant) -> bool {
        while self.inbox.is_empty() && Instant::now() < until {
            match nix::unistd::read(&self.reports, self.inbox.space()) {
                // The worker may be waiting for this very processor.
                Err(nix::Error::EAGAIN) => std::thread::yield_now(),
                Ok(count @ 1..) => self.inbox.filled(count),
                _ => break,
            }
        }
        self.has_unread_reports()
    }

    pub fn has_unread_reports(&self) -> bool {
        !self.inbox.is_empty()
    }

    pub fn has_unread_orders(&self) -> bool {
        let mut count: libc::c_int = 0;
        // SAFETY: the descriptor is open, and FIONREAD writes one int.
        unsafe { libc::ioctl(self.orders.as_raw_fd(), libc::FIONREAD, &mut count) };
        count > 0
    }
}

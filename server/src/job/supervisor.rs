//! Watches one run to its end, with or without a server.
//!
//! It is a subreaper, so every process of the job stays below it until it has been killed and counted.
//! It holds the lock on the run's record, and notes each step there before it tells the server.

use std::fs::{self, File};
use std::io::{self, PipeReader, Read};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::{Duration, Instant};

use grapnel_core::Usage;
use grapnel_wire::Task;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::signalfd::SignalFd;
use nix::sys::time::TimeValLike;
use nix::unistd::{self, Pid};

use super::folder::Shortcut;
use super::protocol::{self, Command, Event, Job, Place};
use super::{fork, start, tree, wait};

const SECOND: Duration = Duration::from_secs(1);
/// Samples start a second apart, and the gap doubles up to this.
const SAMPLE_GAP: Duration = Duration::from_secs(10);
/// The job's time to end when the supervisor itself is told to.
const OWN_DELAY_SECONDS: u64 = 10;
/// After this, what cannot be killed is given up: it runs as another user, or hangs in the kernel.
const KILL_PATIENCE: Duration = Duration::from_secs(60);

struct Supervisor<'a> {
    job: &'a Job,
    record: &'a File,
    link: Option<UnixStream>,
    /// Where the next server finds this supervisor, once one has gone.
    listener: Option<UnixListener>,
    first_process: i32,
    /// Open until the job's program has started.
    reports: Option<PipeReader>,
    not_started: Option<String>,
    status: Option<i64>,
    kill_at: Option<Instant>,
    message: Option<String>,
    usage: Usage,
}

pub fn supervise(job: &Job, link: UnixStream, record: &File, signals: &SignalFd) -> io::Result<()> {
    link.set_write_timeout(Some(5 * SECOND))?;
    let shortcut = Shortcut::to(&job.folder);
    let (first_process, reports) = match begin(job, shortcut.as_ref(), &link, record) {
        Ok(begun) => begun,
        Err(error) => {
            let event = Event::NotStarted(format!("cannot start it in {}: {error}", job.folder.display()));
            _ = protocol::send(record, &event);
            return protocol::send(link, &event);
        }
    };
    let mut supervisor = Supervisor {
        job,
        record,
        link: Some(link),
        listener: None,
        first_process,
        reports: Some(reports),
        not_started: None,
        status: None,
        kill_at: None,
        message: None,
        usage: Usage::default(),
    };
    supervisor.watch(signals);
    drop(shortcut);
    supervisor.finish()
}

fn begin(job: &Job, shortcut: Option<&Shortcut>, link: &UnixStream, record: &File) -> io::Result<(i32, PipeReader)> {
    nix::sys::prctl::set_child_subreaper(true)?;
    let place = Place { folder: job.folder.clone(), uid: job.identity.uid, gid: job.identity.gid };
    place.furnish(&job.node_file, job.script_bytes.map(|bytes| link.take(bytes)))?;
    let (reports, reporter) = io::pipe()?;
    protocol::send(record, &Event::Begun)?;
    let first_process = fork(|| {
        // The job's process may hang on a user's path, and must not stand in for a supervisor that has died.
        [record.as_raw_fd(), link.as_raw_fd()].into_iter().for_each(|descriptor| _ = unistd::close(descriptor));
        start::become_job(job, shortcut, &reporter)
    })?;
    Ok((first_process, reports))
}

impl Supervisor<'_> {
    /// Returns when no process is left.
    fn watch(&mut self, signals: &SignalFd) {
        let (mut gap, mut sample_at) = (SECOND, Instant::now() + SECOND);
        loop {
            let mut due =
                self.kill_at.map_or(sample_at, |at| at.min(sample_at)).saturating_duration_since(Instant::now());
            if self.kill_at.is_some_and(|at| at <= Instant::now()) {
                due = SECOND / 10;
            }
            let link = self.link.as_ref().map(AsFd::as_fd);
            let listener = self.listener.as_ref().map(AsFd::as_fd);
            let sources = [self.reports.as_ref().map(AsFd::as_fd), link, listener, Some(signals.as_fd())];
            let [reported, commanded, called, _] = wait(sources, Some(due));
            if reported {
                self.take_report();
            }
            if commanded {
                self.take_command();
            }
            if called {
                self.take_call();
            }
            while let Ok(Some(signal)) = signals.read_signal() {
                if signal.ssi_signo != libc::SIGCHLD as u32 {
                    self.terminate(OWN_DELAY_SECONDS);
                }
            }
            if !tree::reap(|pid, status| self.status = self.status.or((pid == self.first_process).then_some(status))) {
                return;
            }
            let now = Instant::now();
            if self.link.is_none() && self.job.ephemeral {
                self.kill_at = Some(self.kill_at.map_or(now, |at| at.min(now)));
            } else if self.status.is_some() {
                // A job that was told to end keeps its delay, since its script may outlast its shell.
                self.kill_at.get_or_insert(now);
            }
            match self.kill_at {
                Some(at) if now > at + KILL_PATIENCE => {
                    return self.tell(&Event::Note("a process cannot be killed".into()));
                }
                Some(at) if now >= at => self.signal(&[libc::SIGKILL]),
                _ if now >= sample_at => {
                    self.measure(&tree::descendants());
                    self.tell(&Event::Measured(self.usage));
                    // Sampling takes at most a thousandth of a processor, however many processes there are.
                    gap = (gap * 2).min(SAMPLE_GAP);
                    sample_at = now + gap.max((now.elapsed() * 1000).min(12 * SAMPLE_GAP));
                }
                _ => {}
            }
            if self.link.is_none() && self.listener.is_none() {
                self.listener = self.listen().ok();
            }
        }
    }

    fn finish(mut self) -> io::Result<()> {
        while self.reports.is_some() && self.status.is_some() {
            self.take_report();
        }
        self.measure(&[]);
        let at = crate::clock::now();
        if let Some(message) = &self.message {
            let writer = fork(|| {
                unistd::alarm::set(5);
                start::leave_message(self.job, message).is_err().into()
            });
            _ = writer.map(|pid| nix::sys::wait::waitpid(Pid::from_raw(pid), None));
        }
        let status = self.status.unwrap_or(256 + i64::from(libc::SIGKILL));
        self.note(&self.not_started.clone().map_or(Event::Exited { status, usage: self.usage, at }, Event::NotStarted));
        if self.listener.is_some() {
            fs::remove_file(protocol::socket_name(self.record)?)?;
        }
        // A server stores the result within moments. Without one, this is the only copy.
        if self.link.is_none() {
            self.record.sync_all()?;
            File::open(".")?.sync_all()?;
        }
        Ok(())
    }

    fn tell(&mut self, event: &Event) {
        self.link.take_if(|link| protocol::send(link, event).is_err());
    }

    fn note(&mut self, event: &Event) {
        _ = protocol::send(self.record, event);
        self.tell(event);
    }

    fn started(&self) -> Event {
        Event::Started { session_id: self.first_process.into() }
    }

    fn take_report(&mut self) {
        match self.reports.as_ref().and_then(|reports| protocol::receive(reports).ok()) {
            Some(Event::NotStarted(cause)) => self.not_started = Some(cause),
            Some(note @ Event::Note(_)) => self.tell(&note),
            _ => {
                self.reports = None;
                if self.not_started.is_none() {
                    self.note(&self.started());
                }
            }
        }
    }

    fn take_command(&mut self) {
        match self.link.as_ref().and_then(|link| protocol::receive(link).ok()) {
            Some(Command::Signal(signal)) => self.signal(&[signal]),
            Some(Command::Terminate { delay_seconds, message }) => {
                self.message = self.message.take().or(message);
                self.terminate(delay_seconds);
            }
            Some(Command::EndTasks(hosts)) => {
                let marks: Vec<_> = hosts.iter().map(|host| format!("{}={host}", Task::HOST_VARIABLE)).collect();
                tree::kill_marked(tree::descendants, &marks);
            }
            Some(Command::Measure) => {
                self.measure(&tree::descendants());
                self.tell(&Event::Answer(self.usage));
            }
            None => self.link = None,
        }
    }

    fn listen(&self) -> io::Result<UnixListener> {
        let name = protocol::socket_name(self.record)?;
        _ = fs::remove_file(&name);
        UnixListener::bind(name)
    }

    fn take_call(&mut self) {
        let Some(Ok((link, _))) = self.listener.as_ref().map(UnixListener::accept) else { return };
        self.link = link.set_write_timeout(Some(5 * SECOND)).ok().map(|()| link);
        if self.reports.is_none() && self.not_started.is_none() {
            self.tell(&self.started());
        }
    }

    /// A second order can only bring the end forward.
    fn terminate(&mut self, delay_seconds: u64) {
        let at = Instant::now() + Duration::from_secs(delay_seconds.min(u32::MAX.into()));
        if self.kill_at.is_none() {
            self.signal(&[libc::SIGTERM, libc::SIGCONT]);
        }
        self.kill_at = Some(self.kill_at.map_or(at, |earlier| earlier.min(at)));
    }

    /// Each process gets each signal once. Its group is signalled as a whole, which a fork cannot slip past.
    fn signal(&mut self, signals: &[i32]) {
        let processes = tree::descendants();
        self.measure(&processes);
        let (grouped, others): (Vec<_>, Vec<_>) = processes.iter().partition(|it| it.group == self.first_process);
        for &signal in signals {
            if !grouped.is_empty() {
                tree::send_signal(-self.first_process, signal);
            }
            others.iter().for_each(|process| process.signal(signal));
        }
    }

    fn measure(&mut self, live: &[tree::Process]) {
        let (mut cpu_millis, mut largest) = (0, 0);
        if let Ok(reaped) = getrusage(UsageWho::RUSAGE_CHILDREN) {
            cpu_millis = (reaped.user_time() + reaped.system_time()).num_milliseconds() as u64;
            largest = reaped.max_rss() as u64;
        }
        let sum = |field: fn(&tree::Process) -> u64| live.iter().map(field).sum::<u64>();
        let usage = &mut self.usage;
        usage.cpu_millis = usage.cpu_millis.max(cpu_millis + sum(|process| process.cpu_millis));
        usage.peak_kilobytes = usage.peak_kilobytes.max(largest).max(sum(|process| process.kilobytes));
        let mapped = sum(|process| process.virtual_kilobytes).max(usage.peak_kilobytes);
        usage.peak_virtual_kilobytes = usage.peak_virtual_kilobytes.max(mapped);
    }
}

//! Follows one run from its launch or adoption to its result, which the core is told exactly once.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use grapnel_core::{Input, Launch, Report, RunId, Usage};
use tokio::sync::{Semaphore, mpsc, oneshot};

use super::link::Link;
use super::record::{self, Record};
use super::{files, log};
use crate::driver::Driver;
use crate::job::protocol::{Command, Event, Job, Place, Task};
use crate::job::tree;
use crate::store::Script;

/// What orders need of a run that is under way.
pub struct Live {
    commands: mpsc::UnboundedSender<Command>,
    pub usage: Cell<Usage>,
    /// Those who wait for `usage` to be fresh, in the order of their commands.
    pub measuring: RefCell<VecDeque<oneshot::Sender<()>>>,
    place: OnceCell<Place>,
    /// Waits here until the place is known.
    pub node_file: RefCell<Option<String>>,
}

impl Live {
    pub fn command(&self, command: Command) {
        _ = self.commands.send(command);
    }

    pub async fn ended(&self) {
        self.commands.closed().await;
    }

    pub fn write_node_file(&self, driver: &Driver, run: &RunId) {
        if let Some(place) = self.place.get()
            && let Some(text) = self.node_file.take()
            && let Err(error) = place.replace_node_file(&text)
        {
            log(driver, run, format!("cannot replace the node file: {error}"));
        }
    }
}

pub struct Follower {
    driver: Rc<Driver>,
    run: RunId,
    live: Rc<Live>,
    commands: mpsc::UnboundedReceiver<Command>,
    started: bool,
}

impl Follower {
    pub fn new(driver: &Rc<Driver>, run: RunId) -> Self {
        let (sender, commands) = mpsc::unbounded_channel();
        let live = Rc::new(Live {
            commands: sender,
            usage: Cell::default(),
            measuring: RefCell::default(),
            place: OnceCell::new(),
            node_file: RefCell::default(),
        });
        driver.runs.live.borrow_mut().insert(run.clone(), live.clone());
        Self { driver: driver.clone(), run, live, commands, started: false }
    }

    pub async fn launch(mut self, launch: Launch, script: Option<Script>) {
        let result = match self.hand_over(launch, script).await {
            Ok(link) => self.follow(Some(link)).await,
            Err(cause) => Report::NotStarted { cause },
        };
        self.end(result);
    }

    /// The record is put right before this returns, since the next launch marks the machine's boot as seen.
    pub fn adopt(mut self) -> impl Future<Output = ()> {
        if self.driver.runs.rebooted {
            _ = record::distrust(&self.driver.runs.record(&self.run));
        }
        async move {
            let mut result = self.follow(None).await;
            if matches!(result, Report::NotStarted { .. }) && files::remove_run(&self.driver, &self.run).await.is_ok() {
                result = Report::Unlaunched;
            }
            self.end(result);
        }
    }

    async fn hand_over(&self, launch: Launch, script: Option<Script>) -> Result<Link, String> {
        let (runs, script) = (&self.driver.runs, script.transpose()?);
        let identity = self.driver.users.identity(&launch.user, &launch.group).await?;
        let place = Place { folder: launch.folder.as_str().into(), uid: identity.uid, gid: identity.gid };
        let job = Job {
            id: self.run.job.clone(),
            identity,
            folder: place.folder.clone(),
            script_bytes: script.as_ref().map(|script| script.len() as u64),
            node_file: launch.node_file,
            program: launch.program,
            argv: launch.argv,
            env: launch.env,
            directory: launch.directory,
            make_directory: launch.make_directory,
            umask: launch.umask,
            stdout: launch.stdout,
            stderr: launch.stderr,
            append: launch.append,
            undelivered: runs.undelivered.clone(),
            ephemeral: runs.terms.ephemeral,
            open_files: runs.terms.open_files,
        };
        self.settle_in(place.clone());
        let link = Link::fork(runs, Some((runs.record(&self.run), place))).await;
        let mut link = link.map_err(|error| format!("cannot start its supervisor: {error}"))?;
        link.send(&Task::Supervise(Box::new(job)), script.as_deref().unwrap_or_default()).await;
        Ok(link)
    }

    fn settle_in(&self, place: Place) {
        _ = self.live.place.set(place);
        self.live.write_node_file(&self.driver, &self.run);
    }

    /// Listens to the supervisor while there is a link, and reads the record while there is none.
    async fn follow(&mut self, mut link: Option<Link>) -> Report {
        let mut pause = Duration::from_millis(1);
        loop {
            if let Some(link) = link.take()
                && let Some(result) = self.listen(link).await
            {
                return result;
            }
            if let Ok(record) = Record::read(&self.driver.runs.record(&self.run)) {
                record.place.into_iter().for_each(|place| self.settle_in(place));
                record.session_id.into_iter().for_each(|session_id| self.start(session_id));
                match (record.result, record.is_supervised) {
                    (Some(result), _) => return result,
                    (None, true) => link = Link::connect(&self.driver.runs, &record.socket).await.ok(),
                    (None, false) if record.begun => return self.lose().await,
                    (None, false) => return Report::NotStarted { cause: "no supervisor took it up".into() },
                }
            }
            if link.is_none() {
                tokio::time::sleep(pause).await;
                pause = (pause * 2).min(Duration::from_secs(1));
            }
        }
    }

    async fn listen(&mut self, mut link: Link) -> Option<Report> {
        loop {
            let event = tokio::select! {
                event = link.receive() => event?,
                Some(command) = self.commands.recv() => {
                    link.send(&command, &[]).await;
                    continue;
                }
            };
            match event {
                Event::Started { session_id } => self.start(session_id),
                Event::Measured(usage) => {
                    self.live.usage.set(usage);
                    self.report(Report::Measured(usage));
                }
                Event::Answer(usage) => {
                    self.live.usage.set(usage);
                    self.live.measuring.borrow_mut().pop_front();
                }
                Event::Note(text) => log(&self.driver, &self.run, text),
                event => return record::result_of(event),
            }
        }
    }

    /// The launcher kills what a supervisor leaves. In case it has gone too, they are also found by their environment.
    async fn lose(&self) -> Report {
        // Each search reads every process, so more at once would only take the threads that launches need.
        static SEARCH: Semaphore = Semaphore::const_new(1);
        if let Some(place) = self.live.place.get() {
            let mark = format!("PBS_NODEFILE={}", place.folder.join(Launch::NODE_FILE).display());
            let _alone = SEARCH.acquire().await;
            _ = tokio::task::spawn_blocking(|| tree::kill_marked(tree::all, &[mark])).await;
        }
        Report::Lost { cause: "its supervisor was killed, or the machine went down".into() }
    }

    fn start(&mut self, session_id: i64) {
        if !std::mem::replace(&mut self.started, true) {
            self.report(Report::Started { session_id });
        }
    }

    fn report(&self, report: Report) {
        self.driver.step(Input::Run { run: self.run.clone(), report });
    }

    fn end(self, result: Report) {
        if let Report::Exited { usage, .. } = result {
            self.live.usage.set(usage);
        }
        self.live.measuring.take();
        self.driver.runs.live.borrow_mut().remove(&self.run);
        self.report(result);
    }
}

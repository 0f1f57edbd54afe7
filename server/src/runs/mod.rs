//! Carries out the core's orders for runs, through a task for each run that is under way.

mod files;
mod follow;
mod launcher;
mod link;
mod record;

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

pub use files::{copy, sweep};
use follow::{Follower, Live};
use grapnel_core::{Log, Order, RunId, Usage};
pub use launcher::Launcher;
use tokio::sync::oneshot;
use tokio::task::spawn_local;

use crate::driver::Driver;
use crate::home::Home;
use crate::job::protocol::Command;
use crate::logs;
use crate::store::Found;

/// How long a release waits for a supervisor's figures before it takes the last ones.
const MEASURE_PATIENCE: Duration = Duration::from_secs(5);

/// What every job of a server gets.
#[derive(Clone, Copy)]
pub struct Terms {
    pub ephemeral: bool,
    pub open_files: u64,
}

pub struct Runs {
    launcher: Arc<Launcher>,
    records: PathBuf,
    undelivered: PathBuf,
    terms: Terms,
    rebooted: bool,
    live: RefCell<HashMap<RunId, Rc<Live>>>,
}

impl Runs {
    pub fn new(home: &Home, launcher: Arc<Launcher>, terms: Terms) -> Self {
        let (records, undelivered) = (home.records(), home.undelivered());
        Self { rebooted: launcher.has_rebooted(), launcher, records, undelivered, terms, live: RefCell::default() }
    }

    fn record(&self, run: &RunId) -> PathBuf {
        self.records.join(record::name(run))
    }

    pub async fn measure(&self, run: &RunId) -> Usage {
        let Some(live) = self.live.borrow().get(run).cloned() else { return Usage::default() };
        let (measured, done) = oneshot::channel();
        live.measuring.borrow_mut().push_back(measured);
        live.command(Command::Measure);
        _ = tokio::time::timeout(MEASURE_PATIENCE, done).await;
        live.usage.get()
    }
}

/// It gives the core no input before it returns, so that the orders of one commit are all given first.
pub fn carry_out(driver: &Rc<Driver>, run: RunId, order: Order, found: &Found) {
    let live = driver.runs.live.borrow().get(&run).cloned();
    match (order, live) {
        (Order::Launch(launch), None) => {
            let script = launch.script.map(|key| found.scripts.get(&key).cloned().unwrap_or(Err("no script".into())));
            spawn_local(Follower::new(driver, run).launch(*launch, script));
        }
        (Order::Adopt, None) => _ = spawn_local(Follower::new(driver, run).adopt()),
        (Order::Signal(signal), Some(live)) => live.command(Command::Signal(signal)),
        (Order::Terminate { delay_seconds, message }, Some(live)) => {
            live.command(Command::Terminate { delay_seconds, message });
        }
        (Order::EndTasks(hosts), Some(live)) => live.command(Command::EndTasks(hosts)),
        (Order::NodeFile(text), Some(live)) => {
            // At once, since the job may read it as soon as its pbs_release_nodes has the reply.
            live.node_file.replace(Some(text));
            live.write_node_file(driver, &run);
        }
        (Order::Clean { user, group, remove }, live) => {
            let driver = driver.clone();
            spawn_local(async move {
                if let Some(live) = live {
                    live.ended().await;
                }
                files::clean(&driver, &run, Some((user, group)), remove).await;
            });
        }
        _ => {}
    }
}

/// A line in the hosts' log.
fn log(driver: &Driver, run: &RunId, text: String) {
    let mut logs = driver.logs.borrow_mut();
    let host = Some(logs.name().clone());
    logs.add(&Log { host, class: logs::JOB, kind: "Job", name: run.job.clone(), text });
    driver.stir();
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> io::Result<T> + Send + 'static) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}

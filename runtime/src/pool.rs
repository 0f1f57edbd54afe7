//! The warm workers of every hook. It lives on one thread, inside a tokio `LocalSet`.

mod accounts;
mod call;
mod crew;
mod machine;
mod placement;
mod process;

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::Duration;

pub use accounts::Accounts;
use crew::Crew;
use grapnel_hook_api::attribute::job;
use grapnel_hook_api::{Answer, Event, FailureKind, HookSpec, Invocation, LogLine, Outcome, Query, Role, Text};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use crate::process_tree;
use crate::protocol::Identity;

const TIDY_EVERY: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PoolSettings {
    /// The `grapnel-worker` program.
    pub worker: PathBuf,
    /// An empty folder of the pool's own, for hooks' config files and private folders.
    /// It is best where any user may pass through its parents.
    pub folder: PathBuf,
    /// The server's `pbs.conf`, which hooks may read.
    pub conf_file: PathBuf,
    /// The folder of the PBS commands, which `allow_pbs` opens.
    pub commands: Option<PathBuf>,
    /// The server's socket, which `allow_pbs` opens.
    pub socket: Option<PathBuf>,
    /// The server's private files and folders, which no grant opens.
    pub private: Vec<PathBuf>,
}

/// Serves one call while it runs.
pub trait Listener {
    /// `None` if there is no answer to be had, which the hook sees as an error.
    fn answer(&mut self, query: Query) -> impl Future<Output = Option<Answer>>;
    fn log(&mut self, line: LogLine);

    /// Users and groups that the hook is to find before the machine's.
    fn accounts(&self) -> Option<&Accounts> {
        None
    }
}

/// Clones share the workers. They are killed when the last clone is dropped.
#[derive(Clone)]
pub struct Pool(Rc<Shared>);

struct Shared {
    settings: Rc<PoolSettings>,
    crews: RefCell<HashMap<(u64, Identity), Rc<Crew>>>,
    /// The workers that are in a call and whose processes are managers, with their hooks.
    managers: RefCell<HashMap<Pid, Text>>,
    tidying: Cell<bool>,
}

impl Pool {
    pub fn new(mut settings: PoolSettings) -> std::io::Result<Self> {
        std::fs::create_dir_all(&settings.folder)?;
        settings.folder = settings.folder.canonicalize()?;
        let paths = [&mut settings.worker, &mut settings.conf_file].into_iter();
        for path in paths.chain(&mut settings.commands).chain(&mut settings.socket).chain(&mut settings.private) {
            *path = std::path::absolute(&*path)?;
        }
        let settings = Rc::new(settings);
        Ok(Self(Rc::new(Shared { settings, crews: <_>::default(), managers: <_>::default(), tidying: false.into() })))
    }

    /// Warms a worker for each of these hooks, and retires the others' as their calls end.
    pub fn set_hooks(&self, hooks: &[Arc<HookSpec>]) {
        let current: HashSet<u64> = hooks.iter().map(|hook| hook.revision).collect();
        self.0.crews.borrow_mut().retain(|(revision, _), _| current.contains(revision));
        for hook in hooks {
            self.crew(hook, Identity::Usual).keep_warm();
        }
    }

    /// Whether the hook compiles and can be confined. The worker that found out is kept for its first call.
    pub async fn check(&self, hook: &Arc<HookSpec>) -> Result<(), String> {
        self.crew(hook, Identity::Usual).hire().await.map(crew::Hired::release)
    }

    /// Always ends, by the hook's alarm at the latest, counted from when a worker takes the call.
    pub async fn call(&self, hook: &Arc<HookSpec>, invocation: &Invocation, listener: &mut impl Listener) -> Outcome {
        let identity = identity(hook, invocation);
        // A job's owner can steer what runs as them, so being unconfined does not make that a manager.
        let is_manager = hook.grants.pbs || (!hook.sandbox && identity == Identity::Usual);
        let crew = self.crew(hook, identity);
        let _turn = crew.turn(invocation.event).await;
        loop {
            let mut hired = match crew.hire().await {
                Ok(hired) => hired,
                Err(cause) => return Outcome::failed(FailureKind::Unavailable.saying(cause)),
            };
            let _manager = is_manager.then(|| Manager::new(&self.0, hired.worker.pid, hook.name.clone()));
            match hired.worker.call(hook, invocation, &self.0.settings, listener, hired.is_new).await {
                call::Ending::Reusable(outcome) => {
                    hired.release();
                    return outcome;
                }
                call::Ending::NotTaken => {}
                call::Ending::Spent(outcome) => {
                    crew.warm_soon();
                    return outcome;
                }
            }
        }
    }

    /// The hook whose worker is this process or its ancestor, if that hook is in a call and may speak to the server.
    pub fn hook_of(&self, pid: i32) -> Option<Text> {
        let managers = self.0.managers.borrow();
        if managers.is_empty() {
            return None;
        }
        process_tree::lineage(Pid::from_raw(pid)).find_map(|pid| managers.get(&pid).cloned())
    }

    fn crew(&self, hook: &Arc<HookSpec>, identity: Identity) -> Rc<Crew> {
        if !self.0.tidying.replace(true) {
            tokio::task::spawn_local(tidy(Rc::downgrade(&self.0)));
        }
        let mut crews = self.0.crews.borrow_mut();
        let entry = crews.entry((hook.revision, identity));
        entry.or_insert_with_key(|(_, identity)| Crew::new(hook, identity, &self.0.settings)).clone()
    }
}

fn identity(hook: &HookSpec, invocation: &Invocation) -> Identity {
    let event = invocation.event;
    let can_be_owner = matches!(event, Event::ExecJobPrologue | Event::ExecJobEpilogue | Event::ExecJobPreterm);
    if hook.sandbox && hook.grants.root && event.is_on_host() {
        Identity::Root
    } else if !hook.sandbox && hook.as_job_owner && can_be_owner {
        Identity::JobOwner(invocation.attrs(Role::Job).text(job::EUSER).unwrap_or_default().into())
    } else {
        Identity::Usual
    }
}

async fn tidy(pool: Weak<Shared>) {
    loop {
        tokio::time::sleep(TIDY_EVERY).await;
        let Some(pool) = pool.upgrade() else { return };
        pool.crews.borrow_mut().retain(|_, crew| crew.tidy() || Rc::strong_count(crew) > 1);
    }
}

/// Lists a worker among the managers until its call ends or is dropped.
struct Manager<'a>(&'a Shared, Pid);

impl<'a> Manager<'a> {
    fn new(pool: &'a Shared, pid: Pid, hook: Text) -> Self {
        pool.managers.borrow_mut().insert(pid, hook);
        Self(pool, pid)
    }
}

impl Drop for Manager<'_> {
    fn drop(&mut self) {
        self.0.managers.borrow_mut().remove(&self.1);
    }
}

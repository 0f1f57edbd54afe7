//! The `grapnel-worker` program, but for its engines: it loads one hook, confined, and runs its calls one by one.

mod keeper;
mod link;
mod memory;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use grapnel_hook_api::Language;
use grapnel_hook_api::session::Session;
use link::{Connection, Link, Machine};
pub use memory::Allocator;

use crate::engine::{Context, Engine};
use crate::protocol::{Order, Report, Setup};
use crate::sandbox::Plan;

/// A worker that knows its hook and has yet to load it.
pub struct Worker {
    setup: Setup,
    connection: Connection,
}

impl Worker {
    /// Takes over the standard streams. It must be called before any thread is started.
    pub fn connect() -> std::io::Result<Self> {
        let mut connection = Connection::take_standard_streams()?;
        Ok(Self { setup: connection.receive(), connection })
    }

    pub fn language(&self) -> Language {
        self.setup.hook.language
    }

    pub fn refuse(mut self, cause: String) -> ! {
        self.connection.send(&Report::Refused(cause));
        exit(1)
    }

    pub fn serve<E: Engine>(self) -> ! {
        let plan = match Plan::new(&self.setup) {
            Ok(plan) => plan,
            Err(cause) => self.refuse(cause),
        };
        let link = Link::new(self.connection);
        let Err(cause) = serve::<E>(&self.setup, &plan, &link);
        link.lock().send(&Report::Refused(Session::bounded(cause)));
        exit(1)
    }
}

fn serve<E: Engine>(setup: &Setup, plan: &Plan, link: &Link) -> Result<Infallible, String> {
    let descriptors = link.lock().descriptors();
    keeper::split(setup, plan, descriptors)?;
    let pbs_conf = read_conf(&setup.settings.conf_file);
    let gauge = memory::Gauge::open().map_err(|error| format!("cannot measure the worker: {error}"))?;
    let quiet = std::fs::File::options().write(true).open("/dev/null").map_err(|error| error.to_string())?;
    let (rules, landmarks) = plan.confine(setup, &E::needs())?;
    keeper::follow();
    memory::limit(setup.hook.memory_bytes).map_err(|error| format!("cannot limit the worker's memory: {error}"))?;

    let session = Arc::new(Mutex::new(Session::new(Box::new(link.clone()))));
    let mut engine = E::load(Context {
        hook: setup.hook.clone(),
        session: session.clone(),
        system: Arc::new(Machine { link: link.clone(), rules }),
        config_file: setup.config_file(),
        pbs_conf,
        private_folder: setup.private_folder(),
    })?;
    nix::unistd::dup2_stderr(quiet).map_err(|error| error.to_string())?;
    // Whatever is kept from call to call, a call has half the room that the first one had.
    let most_kept = gauge.bytes().midpoint(setup.hook.memory_bytes);
    let pid = std::process::id();
    // A root hook may become a job's owner for good, which the next call must not inherit.
    let identity = || (nix::unistd::geteuid(), nix::unistd::getegid());
    let first_identity = identity();

    // Held between calls, so that a thread that the hook left behind cannot speak out of turn.
    let mut connection = link.lock();
    connection.send(&Report::Ready(landmarks));
    loop {
        let Order::Call { number, invocation } = connection.receive() else { exit(1) };
        drop(connection);
        lock(&session).begin(invocation.into_owned());
        let ending = engine.call();
        if std::process::id() != pid {
            // The hook forked, and this is its child.
            exit(ending.is_err().into());
        }
        let outcome = lock(&session).finish(ending);
        connection = link.lock();
        connection.finish(number, outcome);
        if gauge.bytes() > most_kept || (first_identity.0.is_root() && identity() != first_identity) {
            // The pool finds its next call unread, and gives it to a new worker.
            exit(0);
        }
    }
}

fn read_conf(file: &Path) -> BTreeMap<String, String> {
    let text = std::fs::read_to_string(file).unwrap_or_default();
    let lines = text.trim_start_matches('\u{feff}').lines().filter(|line| !line.trim_start().starts_with('#'));
    lines
        .filter_map(|line| line.split_once('='))
        .map(|(name, value)| (name.trim().into(), value.trim().into()))
        .collect()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs no exit handler, since a hook's could hang.
pub(crate) fn exit(status: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status) }
}

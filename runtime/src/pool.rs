//! The warm workers of every hook. It lives on one thread, inside a tokio `LocalSet`.

use std::path::PathBuf;
use std::sync::Arc;

use grapnel_hook_api::{Answer, FailureKind, HookSpec, Invocation, LogLine, Outcome, Query, Text};

#[derive(Clone, Debug)]
pub struct PoolSettings {
    /// The `grapnel-worker` program.
    pub worker: PathBuf,
    /// An empty folder of the pool's own, for hooks' config files and private folders.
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
}

/// Clones share the workers. They are killed when the last clone is dropped.
#[derive(Clone)]
pub struct Pool;

#[allow(unused_variables)]
impl Pool {
    pub fn new(settings: PoolSettings) -> std::io::Result<Self> {
        Ok(Self)
    }

    /// Warms a worker for each of these hooks, and retires the others' as their calls end.
    pub fn set_hooks(&self, hooks: &[Arc<HookSpec>]) {}

    /// Whether the hook compiles and can be confined. The worker that found out is kept for its first call.
    pub async fn check(&self, hook: &Arc<HookSpec>) -> Result<(), String> {
        Ok(())
    }

    /// Always ends, by the hook's alarm at the latest, counted from when a worker takes the call.
    pub async fn call(&self, hook: &Arc<HookSpec>, invocation: &Invocation, listener: &mut impl Listener) -> Outcome {
        Outcome::failed(FailureKind::Unavailable.saying("no worker"))
    }

    /// The hook whose worker is this process or its ancestor, if that hook may speak to the server.
    pub fn hook_of(&self, pid: i32) -> Option<Text> {
        None
    }
}

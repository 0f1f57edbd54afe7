//! What a language binding implements, and what the worker gives it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use grapnel_hook_api::session::Session;
use grapnel_hook_api::{Denial, Failure, HookSpec};
use serde::{Deserialize, Serialize};

/// One hook, loaded in a worker that is already confined.
pub trait Engine: Sized {
    /// The files and folders that the engine itself reads, such as Python's library. Called before confinement.
    fn needs() -> Vec<PathBuf> {
        Vec::new()
    }

    /// Compiles the hook without running it. The error is shown to the admin who imports it.
    fn load(context: Context) -> Result<Self, String>;

    /// Runs the hook once. The worker begins the session before, and finishes it after.
    fn call(&mut self) -> Result<(), Failure>;
}

#[derive(Clone)]
pub struct Context {
    pub hook: Arc<HookSpec>,
    pub session: Arc<Mutex<Session>>,
    pub system: Arc<dyn System>,
    /// `pbs.hook_config_filename`.
    pub config_file: Option<PathBuf>,
    /// `pbs.pbs_conf`.
    pub pbs_conf: BTreeMap<String, String>,
    /// The folder that the hook may write. It is `TMPDIR`, and the working directory at the start of each call.
    pub private_folder: PathBuf,
}

impl Context {
    pub fn session(&self) -> MutexGuard<'_, Session> {
        self.session.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Something that a hook is about to do.
#[derive(Clone, Copy, Debug)]
pub enum Attempt<'a> {
    Read(&'a Path),
    /// Also making, removing, renaming and changing the mode.
    Write(&'a Path),
    /// A name with no slash is looked for on this `PATH`.
    Exec {
        program: &'a Path,
        /// What follows `-c`, if that is its first argument.
        line: Option<&'a str>,
        search_path: Option<&'a str>,
    },
    /// Opening a socket or resolving a name, with what is known of it.
    Net(&'a str),
    /// Signalling this process or, if it is negative, this group.
    Signal(i32),
    /// What else needs root, such as `chown`.
    Root(&'a str),
}

/// The machine, as a confined hook may know it. No method locks the session.
pub trait System: Send + Sync {
    /// The kernel enforces the sandbox. This tells an engine in advance, so that it can give the denial to
    /// `Session::deny` and raise an error. Reading or starting what does not exist is no denial.
    fn check(&self, attempt: Attempt<'_>) -> Result<(), Denial>;
    fn users(&self, which: Lookup) -> Vec<UserEntry>;
    fn groups(&self, which: Lookup) -> Vec<GroupEntry>;
    /// As `getgrouplist`.
    fn group_ids(&self, user: &str, primary: u32) -> Vec<u32>;

    /// Every group that the user is in, the primary one first.
    fn groups_of(&self, user: &str) -> Vec<GroupEntry> {
        let Some(entry) = self.users(Lookup::Name(user.into())).pop() else { return Vec::new() };
        let others = self.group_ids(user, entry.gid).into_iter().filter(|gid| *gid != entry.gid);
        [entry.gid].into_iter().chain(others).flat_map(|gid| self.groups(Lookup::Id(gid))).collect()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Lookup {
    Name(String),
    Id(u32),
    All,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UserEntry {
    pub name: String,
    pub uid: u32,
    pub gid: u32,
    pub gecos: String,
    pub home: String,
    pub shell: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GroupEntry {
    pub name: String,
    pub gid: u32,
    pub members: Vec<String>,
}

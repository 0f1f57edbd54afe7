//! Says in advance what the kernel will refuse, and which grant would allow it. It enforces nothing.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};

use grapnel_hook_api::{Denial, Grant, Grants};

use nix::sys::signal::kill;
use nix::unistd::Pid;

use super::view::{Access, EXEC, READ, View, WRITE};
use super::{Plan, shell};
use crate::engine::Attempt;
use crate::protocol::{Identity, Setup};

/// Whether a path exists on the machine, beyond the worker's view.
type Exists<'a> = &'a dyn Fn(&Path) -> bool;

pub struct Rules {
    view: View,
    grants: Grants,
    is_root: bool,
    /// Whether what is not granted cannot even be seen.
    is_blind: bool,
    hides_processes: bool,
    commands: BTreeSet<OsString>,
    command_folder: Option<PathBuf>,
}

pub fn command_names(setup: &Setup) -> BTreeSet<OsString> {
    let entries = setup.settings.commands.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
    entries.map(|entry| entry.file_name()).collect()
}

impl Rules {
    pub(super) fn new(view: View, setup: &Setup, commands: BTreeSet<OsString>, plan: &Plan) -> Self {
        let (is_blind, hides_processes) = (plan.namespaces, plan.hides_processes);
        let (grants, command_folder) = (setup.hook.grants.clone(), setup.settings.commands.clone());
        Self {
            view,
            grants,
            is_root: setup.identity == Identity::Root,
            is_blind,
            hides_processes,
            commands,
            command_folder,
        }
    }

    pub fn check(&self, attempt: Attempt<'_>, exists: Exists<'_>) -> Result<(), Denial> {
        let unless = |granted: bool, grant, subject: &str| {
            if granted { Ok(()) } else { Err(Denial { grant, subject: subject.into() }) }
        };
        match attempt {
            Attempt::Read(path) if self.misses_processes(path, exists) => Err(denial(Grant::Read, Path::new("/proc"))),
            Attempt::Read(path) => match self.access(path, exists) {
                Some(access) if access & READ == 0 => Err(denial(Grant::Read, path)),
                _ => Ok(()),
            },
            Attempt::Write(path) => self.check_write(path, exists),
            Attempt::Exec { program, line, search_path } => {
                self.check_exec(program, search_path, exists)?;
                let is_shell = ["sh", "bash", "dash"].iter().any(|name| program.ends_with(name));
                let inner = line.filter(|_| is_shell).map(shell::programs).unwrap_or_default();
                inner.iter().try_for_each(|program| self.check_exec(Path::new(program), search_path, exists))
            }
            Attempt::Net(subject) => unless(self.grants.net, Grant::Net, subject),
            Attempt::Signal(pid) => {
                let is_beyond = match kill(Pid::from_raw(pid), None) {
                    Err(nix::Error::ESRCH) => self.is_hidden(pid.unsigned_abs(), exists),
                    result => result.is_err(),
                };
                unless(self.is_root || !is_beyond, Grant::Root, "a signal to another process")
            }
            Attempt::Root(subject) => unless(self.is_root, Grant::Root, subject),
        }
    }

    /// Whether this is a look for the machine's processes in a `/proc` that has only the hook's own.
    fn misses_processes(&self, path: &Path, exists: Exists<'_>) -> bool {
        let Ok(inner) = path.strip_prefix("/proc") else { return false };
        let is_hidden = |name: &OsStr| name.to_string_lossy().parse().is_ok_and(|pid| self.is_hidden(pid, exists));
        self.hides_processes && !self.view.shows_processes && inner.iter().next().is_none_or(is_hidden)
    }

    /// Whether the machine has this process, and the hook has never had one of that number.
    fn is_hidden(&self, pid: u32, exists: Exists<'_>) -> bool {
        let load = std::fs::read_to_string("/proc/loadavg").unwrap_or_default();
        let newest = load.split_whitespace().last().and_then(|pid| pid.parse().ok()).unwrap_or(0);
        self.hides_processes && pid > newest && exists(Path::new(&format!("/proc/{pid}")))
    }

    /// What the hook may do with a file. `None` if there is no such file.
    fn access(&self, path: &Path, exists: Exists<'_>) -> Option<Access> {
        let path = std::path::absolute(path).ok()?;
        if let Ok(real) = path.canonicalize() {
            return Some(self.view.access(&real));
        }
        // Inside a folder that it sees, a missing name is truly missing. A link may lead out of the view.
        let nearest = path.ancestors().find(|step| step.symlink_metadata().is_ok())?;
        let is_seen = nearest.canonicalize().is_ok_and(|real| self.view.access(&real) != 0);
        let is_certain = is_seen && !(self.is_blind && path.components().any(|step| step == Component::ParentDir));
        (!is_certain && exists(&path)).then_some(0)
    }

    fn check_write(&self, path: &Path, exists: Exists<'_>) -> Result<(), Denial> {
        let Ok(path) = std::path::absolute(path) else { return Ok(()) };
        // A new file takes a grant on the folder that it is made in.
        let nearest = path.ancestors().find_map(|step| Some((step, self.access(step, exists)?)));
        match nearest {
            Some((step, access)) if access & WRITE == 0 => Err(denial(Grant::Write, step)),
            _ => Ok(()),
        }
    }

    fn check_exec(&self, program: &Path, search_path: Option<&str>, exists: Exists<'_>) -> Result<(), Denial> {
        let is_bare = program.parent() == Some(Path::new(""));
        let default_path = std::env::var("PATH").unwrap_or_default();
        let folders = std::env::split_paths(if is_bare { search_path.unwrap_or(&default_path) } else { "" });
        let candidates = folders.map(|folder| folder.join(program));
        let found: Vec<_> = candidates.filter_map(|file| Some((self.access(&file, exists)?, file))).collect();

        let is_command = program.file_name().is_some_and(|name| self.commands.contains(name));
        let is_ours = |file: &Path| file.parent() == self.command_folder.as_deref();
        let is_granted = found.iter().any(|(access, file)| access & EXEC != 0 && (self.grants.pbs || !is_ours(file)));
        match found.first() {
            _ if is_granted => Ok(()),
            _ if is_command && !self.grants.pbs => {
                Err(Denial { grant: Grant::Pbs, subject: program.to_string_lossy().into() })
            }
            Some((_, file)) => Err(denial(Grant::Exec, file)),
            None => Ok(()),
        }
    }
}

fn denial(grant: Grant, path: &Path) -> Denial {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    Denial { grant, subject: path.components().collect::<PathBuf>().to_string_lossy().into() }
}

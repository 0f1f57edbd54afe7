//! Which files a hook may read, write and start: the defaults, its grants, and what no grant opens.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use nix::unistd::geteuid;

use super::{Plan, programs};
use crate::landmark::Landmark;
use crate::protocol::Setup;

/// A set of the constants below.
pub type Access = u8;
pub const READ: Access = 1;
pub const WRITE: Access = 2;
pub const EXEC: Access = 4;
pub const CONNECT: Access = 8;

pub const SYSTEM_FOLDERS: [&str; 9] = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/proc", "/sys"];
const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

/// Every path in it is free of symbolic links.
#[derive(Default)]
pub struct View {
    /// Each holds for all that is beneath it, down to a barrier.
    pub grants: BTreeMap<PathBuf, Access>,
    /// What a grant further up does not reach.
    pub barriers: BTreeSet<PathBuf>,
    /// The barriers beneath which the hook's own grants count for nothing.
    pub private: Vec<PathBuf>,
    /// The symbolic links on the way to what is granted, with their content.
    pub links: BTreeMap<PathBuf, PathBuf>,
    pub landmarks: Vec<Landmark>,
    /// Whether a grant names the machine's `/proc`, so that the hook sees every process.
    pub shows_processes: bool,
    /// Whether something that every hook needs is behind a closed folder that no mount can open.
    pub needs_passkey: bool,
}

impl View {
    pub fn new(setup: &Setup, needs: &[PathBuf], plan: &Plan) -> Result<Self, String> {
        let (settings, grants) = (&setup.settings, &setup.hook.grants);
        let private = settings.private.iter().chain([&settings.folder]).filter_map(|path| path.canonicalize().ok());
        let mut view = Self { private: private.collect(), ..Self::default() };
        view.barriers.extend(view.private.iter().cloned());

        view.add_grants(setup)?;
        view.shows_processes = view.grants.keys().any(|path| path.starts_with("/proc") || path == Path::new("/"));
        // A disk's device holds every file, so only a grant that names it counts.
        if !view.grants.contains_key(Path::new("/dev")) {
            view.barriers.insert("/dev".into());
        }

        let mut own: Vec<_> = needs.iter().chain([&settings.conf_file]).map(|path| (path.clone(), READ)).collect();
        own.extend(setup.config_file().map(|file| (file, READ)));
        own.push((setup.private_folder(), READ | WRITE));
        if grants.pbs {
            let programs = settings.commands.iter().map(PathBuf::as_path).chain([Path::new("/bin/sh")]);
            own.extend(programs.flat_map(programs::needs));
            own.extend(settings.socket.iter().map(|socket| (socket.clone(), CONNECT)));
            view.landmarks.extend(settings.socket.iter().map(|socket| Landmark::new(socket, false)));
        }
        if grants.net {
            // It is often a link into /run.
            let resolver = Path::new("/etc/resolv.conf");
            own.push((resolver.into(), READ));
            view.landmarks.extend(resolver.is_symlink().then(|| Landmark::new(resolver, false)));
        }
        let own: Vec<_> = own.into_iter().filter_map(|(path, access)| Some((view.resolve(&path)?, access))).collect();

        let account = plan.account.as_ref();
        let is_blocked = |path: &Path| account.is_some_and(|account| account.obstacle(path).is_some());
        view.needs_passkey = !plan.namespaces && own.iter().any(|(path, _)| is_blocked(path));
        if view.needs_passkey || (account.is_none() && geteuid().is_root()) {
            view.bar_secrets(Path::new("/etc"));
        }
        for (path, access) in own {
            view.allow(path, access);
        }
        for (paths, access) in [(&SYSTEM_FOLDERS[..], READ), (&DEVICES, READ | WRITE)] {
            for path in paths {
                if let Some(path) = view.resolve(Path::new(path)) {
                    view.allow(path, access);
                }
            }
        }
        // A grant of the server's home does not let a hook mislead the commands.
        for file in settings.socket.iter().chain([&settings.conf_file]).filter_map(|path| path.canonicalize().ok()) {
            if view.access(&file) & WRITE != 0 {
                view.grants.entry(file.clone()).and_modify(|access| *access &= !WRITE);
                view.barriers.insert(file);
            }
        }
        // An upgrade replaces a loader or an interpreter with a file that the kernel has no rule for.
        let is_own_rule = |path: &Path| path.parent().is_some_and(|parent| view.access(parent) & EXEC == 0);
        let programs = view.grants.iter().filter(|(path, access)| **access & EXEC != 0 && is_own_rule(path));
        let programs: Vec<_> = programs.map(|(path, _)| Landmark::new(path, false)).collect();
        view.landmarks.extend(programs);
        // A folder that the hook could not enter is left out, so that what it needs can be mounted inside.
        if let Some(account) = account.filter(|_| plan.namespaces) {
            let obstacles: Vec<PathBuf> =
                view.grants.keys().filter_map(|path| account.obstacle(path)).map(Into::into).collect();
            for obstacle in obstacles {
                view.grants.remove(&obstacle);
                view.barriers.insert(obstacle);
            }
        }
        Ok(view)
    }

    pub fn access(&self, path: &Path) -> Access {
        let mut access = 0;
        for step in path.ancestors() {
            access |= self.grants.get(step).unwrap_or(&0);
            if self.barriers.contains(step) {
                break;
            }
        }
        access
    }

    fn add_grants(&mut self, setup: &Setup) -> Result<(), String> {
        let grants = &setup.hook.grants;
        let mut wanted = Vec::new();
        for (paths, access) in [(&grants.read, READ), (&grants.write, READ | WRITE), (&grants.exec, EXEC)] {
            for path in paths.iter().map(|path| Path::new(path.as_str())) {
                self.landmarks.push(Landmark::new(path, false));
                wanted.extend(if access == EXEC { programs::needs(path) } else { [(path.into(), access)].into() });
            }
        }
        for (path, access) in wanted {
            let path = self.resolve(&path).filter(|path| !self.private.iter().any(|private| path.starts_with(private)));
            if let Some(path) = path {
                self.allow(path, access);
            }
        }
        // Whoever could have made a link would be choosing what is granted.
        let is_suspect = |link: &&PathBuf| {
            let owner = link.symlink_metadata().map_or(0, |link| link.uid());
            let is_shared = link
                .parent()
                .and_then(|folder| folder.metadata().ok())
                .is_some_and(|folder| folder.mode() & 0o002 != 0);
            self.access(link) & WRITE != 0 || (is_shared && owner != 0 && owner != geteuid().as_raw())
        };
        match self.links.keys().find(is_suspect) {
            Some(link) => Err(format!(
                "a grant leads through {}, a symbolic link that the hook or another user can change: grant its target",
                link.display()
            )),
            None => Ok(()),
        }
    }

    fn allow(&mut self, path: PathBuf, access: Access) {
        *self.grants.entry(path).or_default() |= access;
    }

    /// As `canonicalize`, noting the links that it follows.
    fn resolve(&mut self, path: &Path) -> Option<PathBuf> {
        // This also rules out a loop of links.
        path.metadata().ok()?;
        let mut resolved = PathBuf::new();
        for component in path.components() {
            if component == Component::ParentDir {
                resolved.pop();
                continue;
            }
            let next = resolved.join(component);
            resolved = match fs::read_link(&next) {
                Ok(target) => {
                    let followed = self.resolve(&resolved.join(&target))?;
                    self.links.insert(next, target);
                    followed
                }
                Err(_) => next,
            };
        }
        resolved.is_absolute().then_some(resolved)
    }

    /// Keeps a hook that file modes do not stop from reading, without a grant, what an ordinary user cannot.
    fn bar_secrets(&mut self, folder: &Path) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let (path, Ok(file)) = (entry.path(), entry.metadata()) else { continue };
            if self.access(&path) != 0 {
                continue;
            } else if file.mode() & 0o004 == 0 {
                self.barriers.insert(path);
            } else if file.is_dir() {
                self.bar_secrets(&path);
            }
        }
    }
}

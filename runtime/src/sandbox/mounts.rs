//! Enforces a [`View`] with a mount namespace, whose root is empty but for what is granted.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::sched::{CloneFlags, unshare};
use nix::sys::stat::{Mode, umask};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, chdir, fork, getegid, geteuid, pivot_root};

use super::account::Account;
use super::view::{EXEC, View, WRITE};
use super::{Plan, SEARCH_PATH};
use crate::protocol::Setup;

const NONE: Option<&str> = None;
const INERT: MsFlags = MsFlags::MS_NOSUID.union(MsFlags::MS_NODEV).union(MsFlags::MS_NOEXEC);
const STREAM_LINKS: [(&str, &str); 4] =
    [("/dev/fd", "/proc/self/fd"), ("/dev/stdin", "fd/0"), ("/dev/stdout", "fd/1"), ("/dev/stderr", "fd/2")];

/// Tries it all in a child, since some systems hand out namespaces in which nothing may be mounted.
pub fn are_available(folder: &Path) -> bool {
    let attempt = || -> io::Result<()> {
        gain_right_to_mount()?;
        unshare(CloneFlags::CLONE_NEWPID)?;
        detach(MsFlags::MS_PRIVATE)?;
        tmpfs(folder, "mode=755")?;
        Ok(switch_root(folder)?)
    };
    // SAFETY: there is one thread.
    match unsafe { fork() } {
        Ok(ForkResult::Child) => crate::worker::exit(attempt().is_err().into()),
        Ok(ForkResult::Parent { child }) => waitpid(child, None) == Ok(WaitStatus::Exited(child, 0)),
        Err(_) => false,
    }
}

/// Any user but root needs a user namespace, in which it keeps its ids.
pub fn gain_right_to_mount() -> nix::Result<()> {
    let (uid, gid) = (geteuid(), getegid());
    if uid.is_root() {
        return Ok(());
    }
    unshare(CloneFlags::CLONE_NEWUSER)?;
    let maps =
        [("setgroups", "deny".into()), ("uid_map", format!("{uid} {uid} 1")), ("gid_map", format!("{gid} {gid} 1"))];
    maps.iter()
        .try_for_each(|(file, line)| fs::write(format!("/proc/self/{file}"), line))
        .map_err(|_| nix::Error::EPERM)
}

pub fn enter(view: &View, setup: &Setup, plan: &Plan) -> io::Result<()> {
    // Later mounts, as of an automounter, arrive writable: only Landlock can hold them to the grant.
    detach(if plan.landlock.is_some() { MsFlags::MS_SLAVE } else { MsFlags::MS_PRIVATE })?;
    if setup.hook.grants.pbs && !setup.hook.grants.net {
        // Unix sockets that have no file belong to the network's namespace.
        unshare(CloneFlags::CLONE_NEWNET)?;
    }
    let old_mask = umask(Mode::from_bits_truncate(0o022));
    let mut stage = Stage::new(view, setup)?;
    for path in stage.places() {
        stage.place(&path, setup, plan).map_err(|error| io::Error::other(format!("{}: {error}", path.display())))?;
    }
    let links = view.links.iter().map(|(link, target)| (link.as_path(), target.as_path()));
    for (link, target) in links.chain(STREAM_LINKS.map(|(link, target)| (Path::new(link), Path::new(target)))) {
        if view.access(link) == 0 {
            let link = stage.at(link);
            link.parent().map_or(Ok(()), fs::create_dir_all)?;
            symlink(target, link)?;
        }
    }
    for scaffold in &stage.scaffolds {
        remount(scaffold, INERT | MsFlags::MS_RDONLY)?;
    }
    umask(old_mask);
    Ok(switch_root(&stage.root)?)
}

/// The new root while it is built.
struct Stage<'a> {
    view: &'a View,
    root: PathBuf,
    /// The machine's mounts, with the flags that a user namespace may not clear.
    mounts: Vec<(PathBuf, MsFlags)>,
    /// The folders that only hold mount points.
    scaffolds: Vec<PathBuf>,
    program_folders: Vec<PathBuf>,
}

impl<'a> Stage<'a> {
    fn new(view: &'a View, setup: &Setup) -> io::Result<Self> {
        let root = setup.folder.join("root");
        let mounts = existing_mounts()?;
        fs::create_dir(&root)?;
        tmpfs(&root, "mode=755")?;
        // Keeps a grant of a folder above it from copying the stage into itself.
        mount(NONE, &root, NONE, MsFlags::MS_UNBINDABLE, NONE)?;
        let scaffolds = if view.access(Path::new("/")) == 0 { vec![root.clone()] } else { Vec::new() };
        let program_folders = std::env::split_paths(SEARCH_PATH).filter_map(|path| path.canonicalize().ok()).collect();
        Ok(Self { view, root, mounts, scaffolds, program_folders })
    }

    /// Every path that may need a mount, parents first.
    fn places(&self) -> BTreeSet<PathBuf> {
        let listed = self.view.grants.keys().chain(&self.view.barriers).chain(&self.program_folders);
        let above_private = self.view.private.iter().flat_map(|path| path.ancestors());
        listed.map(PathBuf::as_path).chain(above_private).map(Into::into).collect()
    }

    fn at(&self, path: &Path) -> PathBuf {
        self.root.join(path.strip_prefix("/").unwrap_or(path))
    }

    /// `None` for what is not to be seen.
    fn flags(&self, path: &Path) -> Option<MsFlags> {
        let (access, mut flags) = (self.view.access(path), MsFlags::MS_NOSUID);
        let is_device = path.starts_with("/dev");
        flags.set(MsFlags::MS_NODEV, !is_device);
        // A device can be written on a read-only mount, where its mode cannot be changed.
        flags.set(MsFlags::MS_RDONLY, access & WRITE == 0 || (is_device && !path.is_dir() && !path.is_file()));
        // Elsewhere there are libraries, which this flag would keep from loading.
        let holds_programs = access & WRITE != 0 || self.program_folders.iter().any(|folder| path.starts_with(folder));
        flags.set(MsFlags::MS_NOEXEC, access & EXEC == 0 && holds_programs);
        (access != 0).then_some(flags)
    }

    fn place(&mut self, path: &Path, setup: &Setup, plan: &Plan) -> io::Result<()> {
        let (target, inherited) = (self.at(path), path.parent().and_then(|parent| self.flags(parent)));
        let Some(flags) = self.flags(path) else {
            if inherited.is_some() && path.is_dir() {
                tmpfs(&target, "mode=755")?;
                self.scaffolds.push(target);
            } else if inherited.is_some() {
                // Not even root can open a device on this mount.
                bind(Path::new("/dev/null"), &target)?;
                remount(&target, INERT | MsFlags::MS_RDONLY)?;
            }
            return Ok(());
        };
        // A mount point cannot be renamed, so the private files stay where the next worker will cover them.
        let must_stay = !flags.contains(MsFlags::MS_RDONLY) && self.view.private.iter().any(|p| p.starts_with(path));
        if inherited == Some(flags) && !must_stay && !self.view.barriers.contains(path) {
            return Ok(());
        }
        make_mount_point(path, &target)?;
        if path == setup.private_folder() {
            let (uid, gid) = plan.account.as_ref().map_or((geteuid(), getegid()), |account| (account.uid, account.gid));
            let size = setup.hook.memory_bytes.max(1);
            return tmpfs(&target, &format!("mode=700,uid={uid},gid={gid},size={size},nr_inodes=65536"));
        }
        // A container that covers parts of its /proc may not mount another.
        if path == Path::new("/proc")
            && plan.hides_processes
            && !self.view.shows_processes
            && mount(Some("proc"), &target, Some("proc"), INERT | MsFlags::MS_RDONLY, NONE).is_ok()
        {
            return Ok(());
        }
        bind(path, &target)?;
        remount(&target, flags | self.locked(path))?;
        for (inner, locked) in self.mounts.iter().filter(|(inner, _)| inner.starts_with(path) && inner != path) {
            match remount(&self.at(inner), flags | *locked) {
                // What is covered or closed is out of the hook's reach as well.
                Ok(()) | Err(nix::Error::ENOENT | nix::Error::EINVAL | nix::Error::EACCES) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    fn locked(&self, path: &Path) -> MsFlags {
        let holders = self.mounts.iter().filter(|(point, _)| path.starts_with(point));
        holders.max_by_key(|(point, _)| point.as_os_str().len()).map_or(MsFlags::empty(), |(_, flags)| *flags)
    }
}

/// For an unconfined hook that runs as a job's owner: shows these paths though a folder above them is closed to that user.
pub fn open_way<'a>(account: &Account, paths: impl Iterator<Item = &'a PathBuf>) -> io::Result<()> {
    let paths: BTreeSet<_> = paths.filter_map(|path| path.canonicalize().ok()).collect();
    let blocked: Vec<_> = paths.iter().filter_map(|path| Some((path, account.obstacle(path)?))).collect();
    if blocked.is_empty() || detach(MsFlags::MS_SLAVE).is_err() {
        return Ok(());
    }
    let sources = blocked.iter().map(|(path, _)| File::open(path)).collect::<io::Result<Vec<_>>>()?;
    for obstacle in blocked.iter().map(|(_, obstacle)| *obstacle).collect::<BTreeSet<_>>() {
        tmpfs(obstacle, "mode=755")?;
    }
    let old_mask = umask(Mode::from_bits_truncate(0o022));
    for ((path, _), source) in blocked.iter().zip(&sources) {
        let source = PathBuf::from(format!("/proc/self/fd/{}", source.as_raw_fd()));
        make_mount_point(&source, path)?;
        bind(&source, path)?;
    }
    umask(old_mask);
    Ok(())
}

fn existing_mounts() -> io::Result<Vec<(PathBuf, MsFlags)>> {
    let flag = |option: &[u8]| match option {
        b"ro" => MsFlags::MS_RDONLY,
        b"nodev" => MsFlags::MS_NODEV,
        b"noexec" => MsFlags::MS_NOEXEC,
        _ => MsFlags::empty(),
    };
    let entry = |line: &[u8]| {
        let mut fields = line.split(|&byte| byte == b' ').skip(4);
        Some((unescape(fields.next()?), fields.next()?.split(|&byte| byte == b',').map(flag).collect()))
    };
    let mounts: std::collections::BTreeMap<_, _> =
        fs::read("/proc/self/mountinfo")?.split(|&byte| byte == b'\n').filter_map(entry).collect();
    Ok(mounts.into_iter().collect())
}

/// The kernel writes blanks and backslashes as three octal digits behind a backslash.
fn unescape(field: &[u8]) -> PathBuf {
    let mut pieces = field.split(|&byte| byte == b'\\');
    let mut bytes = pieces.next().unwrap_or_default().to_vec();
    for (digits, rest) in pieces.filter_map(<[u8]>::split_first_chunk::<3>) {
        bytes.push(digits.iter().fold(0, |byte, digit| byte << 3 | digit & 7));
        bytes.extend(rest);
    }
    OsString::from_vec(bytes).into()
}

fn make_mount_point(source: &Path, target: &Path) -> io::Result<()> {
    if source.is_dir() {
        fs::create_dir_all(target)
    } else if target.exists() {
        Ok(())
    } else {
        target.parent().map_or(Ok(()), fs::create_dir_all)?;
        File::create(target).map(drop)
    }
}

/// From here on, no mount of this process reaches the machine.
fn detach(propagation: MsFlags) -> nix::Result<()> {
    unshare(CloneFlags::CLONE_NEWNS)?;
    mount(NONE, "/", NONE, MsFlags::MS_REC | propagation, NONE)
}

fn tmpfs(target: &Path, options: &str) -> io::Result<()> {
    Ok(mount(Some("grapnel"), target, Some("tmpfs"), INERT, Some(options))?)
}

fn bind(source: &Path, target: &Path) -> nix::Result<()> {
    mount(Some(source), target, NONE, MsFlags::MS_BIND | MsFlags::MS_REC, NONE)
}

fn remount(target: &Path, flags: MsFlags) -> nix::Result<()> {
    mount(NONE, target, NONE, MsFlags::MS_BIND | MsFlags::MS_REMOUNT | flags, NONE)
}

fn switch_root(root: &Path) -> nix::Result<()> {
    chdir(root)?;
    pivot_root(".", ".")?;
    umount2(".", MntFlags::MNT_DETACH)?;
    chdir("/")
}

//! The layout of a server's home. Holding a [`Home`] means that no other server uses it.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use nix::unistd::Uid;

/// What `sockaddr_un` holds.
const LONGEST_SOCKET_PATH: usize = 107;

pub struct Home {
    root: PathBuf,
    _lock: File,
}

impl Home {
    /// Makes what is missing, and takes the lock.
    pub fn open(root: &Path) -> Result<Self> {
        fs::create_dir_all(root).with_context(|| format!("cannot make the home {}", root.display()))?;
        let root = root.canonicalize()?;
        let is_text = root.to_str().is_some_and(|path| !path.contains(|c: char| c.is_control() || c == ':'));
        ensure!(is_text, "the home {root:?} cannot be named in pbs.conf and PATH: use UTF-8 text without a colon");
        if Uid::effective().is_root() {
            keep_to_root(&root)?;
        }
        make_folder(&root.join("server_priv"), 0o700)?;
        let home = Self { _lock: lock(&root)?, root };
        for (folder, mode) in [
            (home.accounting(), 0o700),
            (home.records(), 0o700),
            (home.server_logs(), 0o755),
            (home.mom_logs(), 0o755),
            (home.runs(), 0o711),
            (home.undelivered(), 0o1777),
            (home.root.join("exec"), 0o755),
            (home.commands(), 0o755),
        ] {
            make_folder(&folder, mode)?;
        }
        Ok(home)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn conf_file(&self) -> PathBuf {
        self.root.join("pbs.conf")
    }

    pub fn private(&self) -> PathBuf {
        self.root.join("server_priv")
    }

    pub fn database(&self) -> PathBuf {
        self.private().join("grapnel.db")
    }

    pub fn accounting(&self) -> PathBuf {
        self.private().join("accounting")
    }

    /// What each run's supervisor has noted.
    pub fn records(&self) -> PathBuf {
        self.private().join("records")
    }

    pub fn server_logs(&self) -> PathBuf {
        self.root.join("server_logs")
    }

    pub fn mom_logs(&self) -> PathBuf {
        self.root.join("mom_logs")
    }

    pub fn runs(&self) -> PathBuf {
        self.root.join("runs")
    }

    pub fn undelivered(&self) -> PathBuf {
        self.root.join("undelivered")
    }

    pub fn commands(&self) -> PathBuf {
        self.root.join("exec/bin")
    }

    /// Empties the folder that the hooks' workers use.
    pub fn fresh_hooks_folder(&self) -> Result<PathBuf> {
        let folder = self.root.join("hooks");
        // The folder itself stays, since a full disk might not give it back.
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
            _ = fs::remove_dir_all(entry.path()).or_else(|_| fs::remove_file(entry.path()));
        }
        make_folder(&folder, 0o711)?;
        Ok(folder)
    }

    /// The server's name, if one has ever been ready in this home.
    pub fn name(&self) -> Option<String> {
        Some(fs::read_to_string(self.private().join("name")).ok()?.trim().into())
    }

    /// Records the name, and tells the commands where the server is.
    pub fn publish(&self, name: &str, socket: &Path) -> Result<()> {
        let (home, setting, socket) = (self.root.display(), grapnel_wire::SOCKET_SETTING, socket.display());
        let conf = format!("PBS_SERVER={name}\nPBS_HOME={home}\nPBS_EXEC={home}/exec\n{setting}={socket}\n");
        for (path, text) in [(self.private().join("name"), format!("{name}\n")), (self.conf_file(), conf)] {
            replace(&path, &text).with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }

    /// A free path for the socket: in the home or, if that is too long, in a folder that the home links to.
    pub fn vacate_socket(&self) -> Result<PathBuf> {
        self.remove_socket();
        let socket = self.root.join("socket");
        if socket.as_os_str().len() <= LONGEST_SOCKET_PATH {
            return Ok(socket);
        }
        let folder = nix::unistd::mkdtemp("/tmp/grapnel-socket-XXXXXX").context("cannot make a folder in /tmp")?;
        fs::set_permissions(&folder, Permissions::from_mode(0o755))?;
        std::os::unix::fs::symlink(folder.join("socket"), socket)?;
        Ok(folder.join("socket"))
    }

    pub fn remove_socket(&self) {
        let socket = self.root.join("socket");
        // After a reboot someone else may have taken the folder's name.
        if let Ok(elsewhere) = fs::read_link(&socket)
            && let Some(folder) = elsewhere.parent()
            && folder.symlink_metadata().is_ok_and(|found| found.is_dir() && found.uid() == Uid::effective().as_raw())
        {
            _ = fs::remove_file(&elsewhere);
            _ = fs::remove_file(folder.join(crate::attach::SOCKET));
            _ = fs::remove_dir(folder);
        }
        _ = fs::remove_file(socket);
        _ = fs::remove_file(self.root.join(crate::attach::SOCKET));
    }
}

/// Whoever can write to a root server's home can choose what root reads and runs.
fn keep_to_root(root: &Path) -> Result<()> {
    let shown = root.display();
    ensure!(root.metadata()?.uid() == 0, "the home {shown} belongs to another user: run the server as that user");
    if fs::read_dir(root)?.next().is_none() {
        fs::set_permissions(root, Permissions::from_mode(0o755))?;
    }
    ensure!(root.metadata()?.mode() & 0o022 == 0, "other users can write to the home {shown}: run `chmod go-w` on it");
    Ok(())
}

fn make_folder(folder: &Path, mode: u32) -> Result<()> {
    let shown = folder.display();
    DirBuilder::new().recursive(true).mode(mode).create(folder).with_context(|| format!("cannot make {shown}"))?;
    ensure!(folder.metadata()?.uid() == Uid::effective().as_raw(), "{shown} belongs to another user");
    Ok(fs::set_permissions(folder, Permissions::from_mode(mode))?)
}

/// A POSIX lock, unlike `flock`, is never kept alive by a child that was forked just before the server died.
fn lock(root: &Path) -> Result<File> {
    let path = root.join("server_priv/server.lock");
    let file = File::options().create(true).append(true).open(&path);
    let mut file = file.with_context(|| format!("cannot open {}", path.display()))?;
    let whole = libc::flock { l_type: libc::F_WRLCK as _, l_whence: 0, l_start: 0, l_len: 0, l_pid: 0 };
    match nix::fcntl::fcntl(&file, nix::fcntl::FcntlArg::F_SETLK(&whole)) {
        Err(nix::Error::EAGAIN | nix::Error::EACCES) => {
            let pid = fs::read_to_string(&path).unwrap_or_default();
            bail!("another server (process {}) is using the home {}", pid.trim(), root.display())
        }
        locked => locked.with_context(|| format!("cannot lock {}", path.display()))?,
    };
    _ = file.set_len(0).and_then(|()| writeln!(file, "{}", std::process::id()));
    Ok(file)
}

/// Gives a small file this text, durably and in one step. One that has it already needs no disk space.
pub fn replace(path: &Path, text: &str) -> io::Result<()> {
    if fs::read(path).is_ok_and(|found| found == text.as_bytes()) {
        return Ok(());
    }
    let draft = path.with_extension("new");
    let mut file = File::create(&draft)?;
    file.write_all(text.as_bytes())?;
    file.sync_all()?;
    fs::rename(draft, path)?;
    path.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())
}

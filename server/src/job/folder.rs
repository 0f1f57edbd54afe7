//! A run's folder. It belongs to the server's user, so the job's owner cannot swap a name in it for a link.
//! Its entries belong to the job's owner alone.

use std::fs::{self, DirBuilder, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, fchown, lchown};
use std::path::{Path, PathBuf};

use grapnel_core::Launch;

use super::protocol::Place;

const DRAFT: &str = "nodes.new";

fn unless_there(made: io::Result<()>) -> io::Result<()> {
    made.or_else(|error| if error.kind() == ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })
}

impl Place {
    fn make_folder(&self) -> io::Result<()> {
        unless_there(DirBuilder::new().mode(0o711).create(&self.folder))
    }

    fn create(&self, name: &str, mode: u32) -> io::Result<File> {
        let file = File::options().write(true).create_new(true).mode(mode).open(self.folder.join(name))?;
        fchown(&file, Some(self.uid), Some(self.gid))?;
        Ok(file)
    }

    /// A node file that is there already came from a later order, and stays.
    pub fn furnish(&self, node_file: &str, script: Option<io::Take<impl Read>>) -> io::Result<()> {
        self.make_folder()?;
        let tmp = self.folder.join(Launch::TMP);
        unless_there(DirBuilder::new().mode(0o700).create(&tmp))?;
        lchown(tmp, Some(self.uid), Some(self.gid))?;
        unless_there(self.create(Launch::NODE_FILE, 0o600).and_then(|mut file| file.write_all(node_file.as_bytes())))?;
        if let Some(mut script) = script {
            io::copy(&mut script, &mut self.create(Launch::SCRIPT, 0o700)?)?;
            if script.limit() > 0 {
                return Err(io::Error::other("the server stopped while it sent the script"));
            }
        }
        Ok(())
    }

    pub fn replace_node_file(&self, text: &str) -> io::Result<()> {
        self.make_folder()?;
        _ = fs::remove_file(self.folder.join(DRAFT));
        self.create(DRAFT, 0o600)?.write_all(text.as_bytes())?;
        fs::rename(self.folder.join(DRAFT), self.folder.join(Launch::NODE_FILE))
    }
}

/// A link in `/tmp` to a run's folder, for as long as this lives. Programs make sockets in `TMPDIR`, as Python's
/// `multiprocessing` does, and a socket's path holds only 107 bytes.
pub struct Shortcut(PathBuf);

impl Shortcut {
    const LONGEST_TMPDIR: usize = 60;

    /// `None` if the folder's own path is short enough, or no link can be made.
    pub fn to(folder: &Path) -> Option<Self> {
        if folder.join(Launch::TMP).as_os_str().len() <= Self::LONGEST_TMPDIR {
            return None;
        }
        let link = PathBuf::from(format!("/tmp/grapnel-run-{:016x}", RandomState::new().hash_one(folder)));
        std::os::unix::fs::symlink(folder, &link).ok().map(|()| Self(link))
    }

    pub fn tmpdir(&self) -> PathBuf {
        self.0.join(Launch::TMP)
    }
}

impl Drop for Shortcut {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.0);
    }
}

/// Fails if anything is left in the job's `TMPDIR`, which only its owner may empty.
pub fn remove(folder: &Path) -> io::Result<()> {
    for name in [Launch::SCRIPT, Launch::NODE_FILE, DRAFT] {
        _ = fs::remove_file(folder.join(name));
    }
    _ = fs::remove_dir(folder.join(Launch::TMP));
    fs::remove_dir(folder).or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

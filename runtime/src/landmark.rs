//! Notices that a worker's view of the files is out of date. The kernel ties a grant to a file, not to its name.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use nix::sys::statfs::{self, FsType, statfs};
use serde::{Deserialize, Serialize};

/// File systems that answer at once.
const LOCAL: [FsType; 6] = [
    statfs::EXT4_SUPER_MAGIC,
    statfs::XFS_SUPER_MAGIC,
    statfs::BTRFS_SUPER_MAGIC,
    statfs::TMPFS_MAGIC,
    statfs::OVERLAYFS_SUPER_MAGIC,
    statfs::PROC_SUPER_MAGIC,
];

/// What a path led to when a worker was confined.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Landmark {
    path: PathBuf,
    /// Whether a folder's entries count too.
    entries: bool,
    stamp: Stamp,
    /// Whether looking at it cannot wait for a file server.
    pub is_local: bool,
}

type Stamp = Option<(u64, u64, i64, i64)>;

impl Landmark {
    pub fn new(path: &Path, entries: bool) -> Self {
        // A path that is missing may be where a file server is mounted later.
        let is_local =
            path.ancestors().all(|step| statfs(step).is_ok_and(|found| LOCAL.contains(&found.filesystem_type())));
        Self { path: path.into(), entries, stamp: stamp(path, entries), is_local }
    }

    pub fn stands(&self) -> bool {
        self.stamp == stamp(&self.path, self.entries)
    }
}

fn stamp(path: &Path, entries: bool) -> Stamp {
    let file = path.metadata().ok()?;
    let (seconds, nanos) = if entries { (file.mtime(), file.mtime_nsec()) } else { (0, 0) };
    Some((file.dev(), file.ino(), seconds, nanos))
}

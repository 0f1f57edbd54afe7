//! The accounting files. Each line is written exactly once, whenever the server dies.
//!
//! A line is stored with the change that caused it, together with the offset at which it belongs.
//! Writing it there a second time changes nothing.

use std::collections::{BTreeSet, VecDeque};
use std::fmt::Write;
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use grapnel_core::Change;
use rustix::fs::{AtFlags, CWD, StatxFlags, statx};
use serde::{Deserialize, Serialize};

use crate::clock::Stamp;
use crate::logs;

/// Whole lines, and their place.
#[derive(Clone, Serialize, Deserialize)]
pub struct Lines {
    day: String,
    offset: u64,
    text: String,
}

impl Lines {
    fn end(&self) -> u64 {
        self.offset + self.text.len() as u64
    }
}

#[derive(Default)]
pub struct Ledger {
    folder: PathBuf,
    stamp: Stamp,
    /// Stored, but not yet in their file.
    unwritten: VecDeque<Lines>,
    /// The days with lines that a loss of power could still take.
    unsynced: BTreeSet<String>,
    failing: bool,
}

impl Ledger {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, ..Self::default() }
    }

    /// Finds a place for the accounting records among these changes.
    pub fn place(&mut self, changes: &[Change]) -> Vec<Lines> {
        let mut placed: Vec<Lines> = Vec::new();
        for change in changes {
            let Change::Account { time, record } = change else { continue };
            self.stamp.set(*time);
            let day = &self.stamp.day;
            let position = placed.iter().position(|lines| lines.day == *day).unwrap_or_else(|| {
                let on_disk = || length(CWD, &self.folder.join(day)).unwrap_or(0);
                let offset = self.unwritten.iter().rfind(|lines| lines.day == *day).map_or_else(on_disk, Lines::end);
                placed.push(Lines { day: day.clone(), offset, text: String::new() });
                placed.len() - 1
            });
            _ = writeln!(placed[position].text, "{};{record}", self.stamp.time);
        }
        placed
    }

    /// Writes lines that have been stored. Those that the disk does not take are kept for the next call.
    pub fn write(&mut self, stored: Vec<Lines>) {
        self.unwritten.extend(stored);
        while let Some(lines) = self.unwritten.pop_front() {
            if let Err(error) = self.write_in_place(&lines) {
                if !std::mem::replace(&mut self.failing, true) {
                    let path = self.folder.join(&lines.day);
                    logs::tell(format_args!("cannot write {}: {error}; its records are kept", path.display()));
                }
                return self.unwritten.push_front(lines);
            }
            self.unsynced.insert(lines.day);
        }
        self.failing = false;
    }

    fn write_in_place(&self, lines: &Lines) -> io::Result<()> {
        let file = File::options().create(true).truncate(false).write(true).open(self.folder.join(&lines.day))?;
        // A file that is too short has been moved away or cut, and must not get a hole.
        file.write_all_at(lines.text.as_bytes(), lines.offset.min(length(&file, Path::new(""))?))
    }

    /// Makes what was written durable, and gives the lines that must stay in the store.
    pub fn sync(&mut self) -> io::Result<Vec<Lines>> {
        self.write(Vec::new());
        for day in &self.unsynced {
            match File::open(self.folder.join(day)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                file => file?.sync_data()?,
            }
        }
        if !self.unsynced.is_empty() {
            File::open(&self.folder)?.sync_all()?;
        }
        self.unsynced.clear();
        Ok(self.unwritten.iter().cloned().collect())
    }
}

/// Of the file at `path` from `start`, or with an empty path of `start` itself. It opens nothing, since descriptors can
/// run out. It asks for no times, or Linux would keep finer ones and each commit would have to write an inode too.
fn length(start: impl AsFd, path: &Path) -> io::Result<u64> {
    Ok(statx(start, path, AtFlags::EMPTY_PATH, StatxFlags::SIZE)?.stx_size)
}

//! Stages and removes a user's files, with that user's rights and no more.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::protocol::{Chore, Identity};

pub fn run(identity: &Identity, chore: Chore) -> Result<(), String> {
    identity.assume().map_err(|error| format!("cannot become user {}: {error}", identity.uid))?;
    match chore {
        Chore::Copy { make_folder, paths } => {
            if let Some(folder) = make_folder {
                let made = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
                made.map_err(|error| format!("cannot make {folder}: {error}"))?;
            }
            // One file that is missing does not keep the others from being delivered.
            paths.iter().map(|(from, to)| copy(from, to.as_ref())).fold(Ok(()), Result::and)
        }
        Chore::Remove { empty, paths } => {
            let inside = empty.iter().flat_map(|folder| {
                _ = tool("chmod", ["u+rwx".as_ref(), folder.as_os_str()]);
                fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
            });
            let paths = inside.chain(paths.iter().flat_map(|path| matches(path)));
            paths.map(|path| remove(&path)).fold(Ok(()), Result::and)
        }
    }
}

/// The file of that name, or else those that match it as a pattern.
fn matches(path: &str) -> Vec<PathBuf> {
    let as_in_a_shell = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let pattern = glob::glob_with(path, as_in_a_shell).ok().filter(|_| fs::symlink_metadata(path).is_err());
    let found: Vec<_> = pattern.into_iter().flatten().flatten().collect();
    if found.is_empty() { vec![path.into()] } else { found }
}

fn copy(from: &str, to: &Path) -> Result<(), String> {
    let sources = matches(from);
    let operands = sources.iter().map(PathBuf::as_path).chain([to]).map(Path::as_os_str);
    tool("cp", ["-RHp", "--"].map(OsStr::new).into_iter().chain(operands))
}

fn remove(path: &Path) -> Result<(), String> {
    let removed = match path.symlink_metadata() {
        Err(_) => Ok(()),
        Ok(found) if !found.is_dir() => fs::remove_file(path),
        Ok(_) => fs::remove_dir_all(path).or_else(|_| {
            _ = tool("chmod", ["-R".as_ref(), "u+rwX".as_ref(), "--".as_ref(), path.as_os_str()]);
            fs::remove_dir_all(path)
        }),
    };
    removed.map_err(|error| format!("cannot remove {}: {error}", path.display()))
}

fn tool<'a>(name: &str, arguments: impl IntoIterator<Item = &'a OsStr>) -> Result<(), String> {
    // The user can read this process's environment, so it gets none of the server's.
    let ran = Command::new(name).args(arguments).env_clear().env("PATH", "/usr/bin:/bin").output();
    let output = ran.map_err(|error| format!("cannot run {name}: {error}"))?;
    let complaint = || String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or(name).into();
    if output.status.success() { Ok(()) } else { Err(complaint()) }
}

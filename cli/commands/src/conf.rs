//! `pbs.conf`, through which commands find their server and its logs.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

/// The variable that names the file.
pub const CONF_VARIABLE: &str = "PBS_CONF_FILE";

/// The file that this value of `PBS_CONF_FILE` stands for.
pub fn path(variable: Option<&OsStr>) -> PathBuf {
    variable.filter(|path| !path.is_empty()).unwrap_or("/etc/pbs.conf".as_ref()).into()
}

/// The last value that the file gives this name.
pub fn setting(file: &Path, name: &str) -> io::Result<String> {
    let text = std::fs::read_to_string(file).map_err(|error| {
        io::Error::new(error.kind(), format!("{}: {error}; set {CONF_VARIABLE} to a server's pbs.conf", file.display()))
    })?;
    let mut entries = text.trim_start_matches('\u{feff}').lines().rev().filter_map(|line| line.split_once('='));
    match entries.find(|(known, _)| known.trim() == name) {
        Some((_, value)) => Ok(value.trim().into()),
        None => Err(io::Error::other(format!("{} has no {name}: no Grapnel server wrote it", file.display()))),
    }
}

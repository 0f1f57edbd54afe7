//! `grapnel links`: the PBS commands, as links to `grapnel-pbs`. It replaces only links of its own.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

const PROGRAM: &str = "grapnel-pbs";

/// The folder of all four programs.
pub fn programs() -> Result<PathBuf> {
    Ok(std::env::current_exe().context("cannot find this program's own path")?.with_file_name(""))
}

pub fn make(folder: &Path) -> Result<()> {
    let target = programs()?.join(PROGRAM);
    ensure!(target.exists(), "{} is missing: install Grapnel's programs together", target.display());
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let links: Vec<_> = grapnel_commands::COMMANDS.iter().map(|name| folder.join(name)).collect();
    for link in links.iter().filter(|link| link.symlink_metadata().is_ok()) {
        let is_own = fs::read_link(link).is_ok_and(|found| found.ends_with(PROGRAM));
        ensure!(is_own, "{} is not Grapnel's, so nothing was changed: choose another folder", link.display());
    }
    for link in links.iter().filter(|link| !fs::read_link(link).is_ok_and(|found| found == target)) {
        _ = fs::remove_file(link);
        std::os::unix::fs::symlink(&target, link).with_context(|| format!("cannot make {}", link.display()))?;
    }
    Ok(())
}

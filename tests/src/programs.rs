//! Where the programs under test are.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

const NAMES: [&str; 4] = ["grapnel", "grapnel-pbs", "grapnel-worker", "grapnel-job"];

/// The top of the source tree.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this package is in the workspace")
}

fn folder() -> PathBuf {
    let folder = std::env::var_os("GRAPNEL_PROGRAMS").map(PathBuf::from).unwrap_or_else(|| {
        let test = std::env::current_exe().expect("the test's own path");
        test.ancestors().nth(2).expect("a test lies in PROFILE/deps").into()
    });
    assert!(folder.join("grapnel").exists(), "no grapnel in {}: run `cargo build` first", folder.display());
    folder.canonicalize().expect("the programs' folder")
}

/// The path of `grapnel`, `grapnel-pbs`, `grapnel-worker` or `grapnel-job`.
pub fn program(name: &str) -> PathBuf {
    folder().join(name)
}

/// Puts the programs in `target`, where every user can run them and a rebuild does not replace them.
pub(crate) fn install(target: &Path) {
    let source = folder();
    let open_to_all = source.ancestors().all(|folder| folder.metadata().is_ok_and(|found| found.mode() & 1 == 1));
    for name in NAMES {
        let (from, to) = (source.join(name), target.join(name));
        if !from.exists() || fs::hard_link(&from, &to).is_ok() {
            continue;
        }
        if open_to_all || !crate::is_root() {
            std::os::unix::fs::symlink(&from, &to).expect("a link to a program");
        } else {
            // A file that this process wrote could be busy in a child that another thread has just forked.
            assert!(Command::new("cp").args([&from, &to]).status().expect("cp").success());
        }
    }
}

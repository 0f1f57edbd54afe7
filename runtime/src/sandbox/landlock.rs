//! Enforces a [`View`] with Landlock, as far as the kernel's version of it goes.

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access as _, AccessFs, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    RulesetStatus, Scope, make_bitflags,
};
use nix::fcntl::{OFlag, open};
use nix::sys::stat::Mode;

use super::Plan;
use super::view::{Access, CONNECT, EXEC, READ, View, WRITE};
use crate::landmark::Landmark;
use crate::protocol::{Identity, Setup};

/// The first version that covers `truncate`.
pub const TRUNCATION: i64 = 3;
/// The first version that keeps signals inside the sandbox.
pub const SIGNALS: i64 = 6;

const RIGHTS: [(Access, BitFlags<AccessFs>); 4] = [
    (READ, make_bitflags!(AccessFs::{ReadFile | ReadDir})),
    (
        WRITE,
        make_bitflags!(AccessFs::{
            WriteFile | Truncate | IoctlDev | MakeReg | MakeDir | MakeSym | MakeFifo | RemoveFile | RemoveDir | Refer
        }),
    ),
    (EXEC, make_bitflags!(AccessFs::{Execute})),
    (CONNECT, make_bitflags!(AccessFs::{ResolveUnix})),
];

pub fn version() -> Option<i64> {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the kernel reads no memory.
    let version =
        unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0usize, ASK_VERSION) };
    (version > 0).then_some(version)
}

pub fn restrict(view: &mut View, setup: &Setup, plan: &Plan) -> Result<(), Box<dyn Error>> {
    let mut scopes = Scope::from_all(ABI::V9);
    scopes.set(Scope::Signal, setup.identity != Identity::Root);
    let mut ruleset = Ruleset::default().handle_access(AccessFs::from_all(ABI::V9))?.scope(scopes)?.create()?;
    let mut pending: Vec<(PathBuf, Access)> = view.grants.clone().into_iter().collect();
    while let Some((path, access)) = pending.pop() {
        let mut rights = RIGHTS.iter().filter(|(needed, _)| access & needed != 0).map(|(_, rights)| *rights).collect();
        // Landlock cannot take back part of a grant, so one above a barrier is given entry by entry.
        let is_beneath = |barrier: &PathBuf| barrier.starts_with(&path) && *barrier != path;
        if !plan.namespaces && view.barriers.iter().any(is_beneath) {
            view.landmarks.push(Landmark::new(&path, true));
            let entries = fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path());
            pending.extend(entries.filter(|entry| !view.barriers.contains(entry)).map(|entry| (entry, access)));
            if view.private.iter().any(is_beneath) {
                continue;
            }
            rights = AccessFs::ReadDir.into();
        }
        allow(&mut ruleset, &path, rights)?;
    }
    match ruleset.restrict_self()?.ruleset {
        RulesetStatus::NotEnforced => Err("the kernel does not enforce it".into()),
        _ => Ok(()),
    }
}

fn allow(ruleset: &mut RulesetCreated, path: &Path, rights: BitFlags<AccessFs>) -> Result<(), Box<dyn Error>> {
    // What has gone in the meantime stays denied. A rule on a link itself opens nothing.
    if let Ok(file) = open(path, OFlag::O_PATH | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC, Mode::empty()) {
        ruleset.add_rule(PathBeneath::new(file, rights))?;
    }
    Ok(())
}

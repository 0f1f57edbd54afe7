//! The user that a hook runs as, and the few capabilities that it may keep.

use std::ffi::CString;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use nix::errno::Errno;
use nix::unistd::{Gid, Uid, User, geteuid, getgrouplist, setgroups, setresgid, setresuid};

use crate::protocol::{Identity, Setup};

/// The id of `nobody` and of its group.
const NOBODY: u32 = 65534;

const CHOWN: u32 = 1 << 0;
const DAC_OVERRIDE: u32 = 1 << 1;
const DAC_READ_SEARCH: u32 = 1 << 2;
const FOWNER: u32 = 1 << 3;
const FSETID: u32 = 1 << 4;
const KILL: u32 = 1 << 5;
/// What `allow_root` keeps: power over granted files, and over jobs' processes.
const ROOT: u32 = CHOWN | DAC_OVERRIDE | FOWNER | FSETID | KILL;

pub struct Account {
    pub uid: Uid,
    pub gid: Gid,
    groups: Vec<Gid>,
}

impl Account {
    /// `None` if the hook stays the server's user.
    pub fn of(setup: &Setup) -> Result<Option<Self>, String> {
        match &setup.identity {
            _ if !geteuid().is_root() => Ok(None),
            Identity::Usual if setup.hook.sandbox && has_nobody() => {
                Ok(Some(Self { uid: NOBODY.into(), gid: NOBODY.into(), groups: Vec::new() }))
            }
            Identity::Usual | Identity::Root => Ok(None),
            Identity::JobOwner(name) => {
                Self::named(name).map(Some).ok_or(format!("there is no user {name:?} to run as"))
            }
        }
    }

    fn named(name: &str) -> Option<Self> {
        let user = User::from_name(name).ok()??;
        Some(Self { uid: user.uid, gid: user.gid, groups: getgrouplist(&CString::new(name).ok()?, user.gid).ok()? })
    }

    pub fn assume(&self) -> nix::Result<()> {
        setgroups(&self.groups)?;
        setresgid(self.gid, self.gid, self.gid)?;
        setresuid(self.uid, self.uid, self.uid)
    }

    /// The first folder on the way to a path whose mode keeps this user out.
    pub fn obstacle<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        let is_closed = |folder: std::fs::Metadata| {
            let is_member = folder.gid() == self.gid.as_raw() || self.groups.contains(&folder.gid().into());
            let search = if is_member { 0o010 } else { 0o001 };
            !self.uid.is_root() && folder.uid() != self.uid.as_raw() && folder.mode() & search == 0
        };
        path.ancestors().skip(1).filter(|folder| folder.metadata().is_ok_and(is_closed)).last()
    }
}

/// False in a user namespace that has one user, whose root is an ordinary user to the machine.
fn has_nobody() -> bool {
    let Ok(map) = std::fs::read_to_string("/proc/self/uid_map") else { return true };
    let numbers: Vec<u64> = map.split_whitespace().filter_map(|number| number.parse().ok()).collect();
    numbers.chunks_exact(3).any(|range| (range[0]..range[0] + range[2]).contains(&NOBODY.into()))
}

/// Gives up the server's user and capabilities, for this process and all that it starts.
/// With `passkey` it can still pass through closed folders, to what Landlock lets it read.
pub fn demote(account: Option<&Account>, stays_root: bool, passkey: bool) -> nix::Result<()> {
    let held = capabilities(libc::SYS_capget, 0)?;
    let kept = held
        & match (stays_root, passkey) {
            (true, _) => ROOT,
            (_, true) if held & DAC_READ_SEARCH != 0 => DAC_READ_SEARCH,
            (_, true) => DAC_OVERRIDE,
            _ => 0,
        };
    if passkey {
        prctl(libc::PR_SET_SECUREBITS, libc::SECBIT_NO_SETUID_FIXUP, 0)?;
    }
    account.map_or(Ok(()), Account::assume)?;
    // With no_new_privs, a program gets no capability that this process lacks, even as root.
    capabilities(libc::SYS_capset, kept)?;
    if passkey && kept != 0 {
        prctl(libc::PR_CAP_AMBIENT, libc::PR_CAP_AMBIENT_RAISE, kept.trailing_zeros())?;
    }
    Ok(())
}

/// Makes `capget` or `capset` with one set for all three, and gives the effective ones of the first 32.
fn capabilities(call: libc::c_long, set: u32) -> nix::Result<u32> {
    const VERSION_3: u32 = 0x2008_0522;
    let (mut header, mut sets) = ([VERSION_3, 0], [set, set, set, 0, 0, 0]);
    // SAFETY: the arrays have the layout of the kernel's header and of its two blocks of three sets.
    Errno::result(unsafe { libc::syscall(call, header.as_mut_ptr(), sets.as_mut_ptr()) }).map(|_| sets[0])
}

fn prctl(option: libc::c_int, first: libc::c_int, second: u32) -> nix::Result<()> {
    let (first, second, unused) = (first as libc::c_ulong, libc::c_ulong::from(second), 0 as libc::c_ulong);
    // SAFETY: the options used here take numbers alone.
    Errno::result(unsafe { libc::prctl(option, first, second, unused, unused) }).map(drop)
}

//! Confines a worker with what the kernel offers, or says why it cannot.
//!
//! One [`View`] of the files is enforced by a mount namespace and by Landlock, and explained by [`Rules`].
//! seccomp closes what is not a file.

mod account;
mod check;
mod landlock;
mod mounts;
mod programs;
mod seccomp;
mod shell;
mod view;

use std::fmt::Display;
use std::path::PathBuf;

use account::Account;
pub use check::Rules;
use nix::sched::{CloneFlags, unshare};
use nix::sys::prctl;
use nix::unistd::geteuid;
use view::View;

use crate::landmark::Landmark;
use crate::protocol::{Identity, Setup};

/// The server's variable that limits how files are confined: a list of `namespaces` and `landlock`, or `none`.
pub const SWITCH: &str = "GRAPNEL_CONFINE";
/// A hook's `PATH`, after the PBS commands.
pub const SEARCH_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// How one worker will be confined.
pub struct Plan {
    /// Who the hook becomes, if not the server's user.
    pub account: Option<Account>,
    /// Whether it gets a namespace of process ids.
    pub hides_processes: bool,
    namespaces: bool,
    /// The kernel's version of Landlock, if that is used.
    landlock: Option<i64>,
}

impl Plan {
    pub fn new(setup: &Setup) -> Result<Self, String> {
        let account = Account::of(setup)?;
        if !setup.hook.sandbox {
            return Ok(Self { account, hides_processes: false, namespaces: false, landlock: None });
        }
        let switch = std::env::var(SWITCH).unwrap_or_default().to_lowercase();
        let ways: Vec<_> = switch.split([',', ' ']).filter(|way| !way.is_empty()).collect();
        if let Some(unknown) = ways.iter().find(|way| !["namespaces", "landlock", "none"].contains(way)) {
            return Err(format!("{SWITCH} takes namespaces, landlock or none, not {unknown:?}"));
        }
        let allows = |way| ways.is_empty() || ways.contains(&way);
        let namespaces = allows("namespaces") && mounts::are_available(&setup.settings.folder);
        let landlock = landlock::version().filter(|_| allows("landlock"));
        if !namespaces && landlock.is_none() {
            let limit = if ways.is_empty() { String::new() } else { format!(" with {SWITCH}={switch}") };
            return Err(format!(
                "the hook cannot be confined: neither namespaces nor Landlock can be used here{limit}. \
                 Enable one of them, or run it unconfined: qmgr -c 'set hook {} sandbox = false'",
                setup.hook.name
            ));
        }
        Ok(Self { account, hides_processes: namespaces && setup.identity != Identity::Root, namespaces, landlock })
    }

    /// For the keeper, before it starts the hook's process.
    pub fn enter_namespaces(&self) -> nix::Result<()> {
        if self.namespaces {
            mounts::gain_right_to_mount()?;
        }
        if self.hides_processes { unshare(CloneFlags::CLONE_NEWPID) } else { Ok(()) }
    }

    /// For the hook's process, while it has one thread. There is no way back.
    pub fn confine(&self, setup: &Setup, needs: &[PathBuf]) -> Result<(Option<Rules>, Vec<Landmark>), String> {
        let enter_folder = || step("enter its folder", std::env::set_current_dir(setup.private_folder()));
        if !setup.hook.sandbox {
            if let Some(account) = &self.account {
                let own = [setup.folder.clone(), setup.settings.conf_file.clone()];
                step("open the way to its engine", mounts::open_way(account, needs.iter().chain(&own)))?;
                step("change its user", account.assume())?;
            }
            return enter_folder().map(|()| (None, Vec::new()));
        }
        let mut view = View::new(setup, needs, self)?;
        let commands = check::command_names(setup);
        if self.namespaces {
            step("build its view of the files", mounts::enter(&view, setup, self))?;
        }
        enter_folder()?;
        step("give up new privileges", prctl::set_no_new_privs())?;
        if self.landlock.is_some() {
            step("apply Landlock", landlock::restrict(&mut view, setup, self))?;
        }
        let is_root = setup.identity == Identity::Root && geteuid().is_root();
        step("give up its privileges", account::demote(self.account.as_ref(), is_root, view.needs_passkey))?;
        // Keeps other workers, which have the same user, out of this one's memory and descriptors.
        step("hide its memory", prctl::set_dumpable(false))?;
        step("apply seccomp", seccomp::restrict(setup, self))?;
        let landmarks = std::mem::take(&mut view.landmarks);
        Ok((Some(Rules::new(view, setup, commands, self)), landmarks))
    }
}

fn step<T>(what: &str, result: Result<T, impl Display>) -> Result<T, String> {
    result.map_err(|error| format!("the hook's worker could not {what}: {error}"))
}

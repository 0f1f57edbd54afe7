//! The real core and the real sandbox, with no server, no root and a clock that moves only when told to.

mod commands;
mod server;
mod site;
mod users;
mod workers;

use grapnel_hook_api::{Event, HookSpec};

pub use commands::{Ran, Shell};
pub use server::{Journal, Offline};
pub use site::Site;
pub use workers::Workers;

pub const SERVER_NAME: &str = "offline";
pub const MANAGER: &str = "root";
pub const DEFAULT_USER: &str = "alice";

/// How far a site's hooks are let run.
pub trait Restraint {
    /// Whether hooks are called for this event at all.
    fn fires(&self, _: Event) -> bool {
        true
    }

    /// Changes what a hook is granted.
    fn adjust(&self, _: &mut HookSpec) {}
}

/// Hooks run as the site has them.
pub struct AsWritten;

impl Restraint for AsWritten {}

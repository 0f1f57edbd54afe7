//! Tests of Grapnel through its real programs.
//!
//! A [`Cluster`] is a real server in a temporary folder. A [`Terminal`] runs commands as one user,
//! and a cluster is also the terminal of its server's user.
//!
//! ```no_run
//! use grapnel_tests::{Cluster, Language};
//!
//! let cluster = Cluster::new();
//! cluster.hook("tag", "queuejob", Language::Lua, r#"pbs.event().job.project = "p""#);
//! let id = cluster.sh("qsub -- /bin/true").ok();
//! assert_eq!(&cluster.finished(&id)["project"], "p");
//! cluster.run(&["qdel", "99"]).refused("Unknown Job Id");
//! ```
//!
//! The programs are those of the last `cargo build` or `cargo test --workspace`, or those in `$GRAPNEL_PROGRAMS`.

mod cluster;
mod listing;
mod pbs;
mod processes;
mod programs;
mod terminal;
mod wait;

pub use cluster::{Builder, Cluster};
pub use grapnel_hook_api::Language;
pub use listing::{Attributes, Record};
pub use programs::{program, repository};
pub use terminal::{Output, Terminal, is_root};
pub use wait::{wait_for, wait_until};

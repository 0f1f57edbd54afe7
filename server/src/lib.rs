//! The socket, store, logs and job launcher around Grapnel's core.
//!
//! One thread runs the core and every connection. `driver` is their meeting point, `store` writes on a
//! thread of its own, and `runs` speaks to the processes of [`job`], which outlive the server.

pub mod attach;
mod clock;
mod driver;
mod home;
pub mod job;
mod logs;
mod runs;
mod server;
mod socket;
mod store;
mod users;

pub use server::{Control, Options, Server};

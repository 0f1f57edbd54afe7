//! Grapnel's offline tools for hook writers.

mod command;

pub use command::Command;

pub mod accounting;
pub mod usage;

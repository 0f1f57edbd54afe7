//! The hook writer's toolkit: what a policy will do before any user meets it, and what it did afterwards.

pub mod accounting;
mod apply;
mod attributes;
mod command;
mod explain;
mod live;
mod new;
mod offline;
mod output;
mod replay;
mod run;
mod stats;
mod test;
mod trace;
pub mod usage;

pub use command::Command;

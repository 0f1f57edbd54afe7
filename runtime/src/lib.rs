//! An invocation in, an outcome out: the pool of hook workers, their sandbox and their protocol.

pub mod engine;
mod landmark;
mod pool;
mod process_tree;
pub mod protocol;
mod sandbox;
pub mod worker;

pub use pool::{Accounts, Listener, Pool, PoolSettings};

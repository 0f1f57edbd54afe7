//! An invocation in, an outcome out: the pool of hook workers, their sandbox and their protocol.

pub mod engine;
mod pool;

pub use pool::{Listener, Pool, PoolSettings};

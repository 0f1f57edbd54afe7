//! One budget of bytes for all of a call's memories and tables.

use wasmtime::{ResourceLimiter, Result};

use crate::host::Stop;

pub struct Budget {
    left: usize,
}

impl Budget {
    /// Half of the worker's cap: a growing memory doubles its allocation, and the compiled code needs room too.
    pub fn within(worker_bytes: u64) -> Self {
        Self { left: usize::try_from(worker_bytes / 2).unwrap_or(usize::MAX) }
    }

    /// Traps rather than refuses, since a guest's own abort would not say that memory was the cause.
    fn spend(&mut self, bytes: usize) -> Result<bool> {
        self.left = self.left.checked_sub(bytes).ok_or(Stop::OverBudget)?;
        Ok(true)
    }
}

impl ResourceLimiter for Budget {
    fn memory_growing(&mut self, current: usize, desired: usize, _maximum: Option<usize>) -> Result<bool> {
        self.spend(desired.saturating_sub(current))
    }

    fn memory_grow_failed(&mut self, _error: wasmtime::Error) -> Result<()> {
        Err(Stop::OverBudget.into())
    }

    fn table_growing(&mut self, current: usize, desired: usize, _maximum: Option<usize>) -> Result<bool> {
        self.spend(desired.saturating_sub(current).saturating_mul(size_of::<usize>()))
    }
}

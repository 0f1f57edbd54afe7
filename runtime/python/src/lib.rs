//! Grapnel's Python hook engine.

use grapnel_hook_api::{Failure, FailureKind};
use grapnel_runtime::engine::{Context, Engine};

pub struct Python;

impl Engine for Python {
    fn load(_: Context) -> Result<Self, String> {
        Err("the Python engine is not built yet".into())
    }

    fn call(&mut self) -> Result<(), Failure> {
        Err(FailureKind::Unavailable.saying("the Python engine is not built yet"))
    }
}

//! What the worker gave the engine, for the functions that Python calls.

use std::sync::OnceLock;

use grapnel_hook_api::HookError;
use grapnel_hook_api::session::Session;
use grapnel_runtime::engine::Context;
use pyo3::PyResult;

static CONTEXT: OnceLock<Context> = OnceLock::new();

pub fn install(context: Context) -> Result<(), String> {
    CONTEXT.set(context).map_err(|_| "a worker holds one Python hook".into())
}

pub fn get() -> &'static Context {
    CONTEXT.get().expect("no Python code of the engine runs before the hook is loaded")
}

/// `work` must not touch Python: a finalizer or another thread could then ask for the session too.
pub fn with_session<T>(work: impl FnOnce(&mut Session) -> T) -> T {
    work(&mut get().session())
}

/// As [`with_session`], raising the error in Python.
pub fn ask<T>(work: impl FnOnce(&mut Session) -> Result<T, HookError>) -> PyResult<T> {
    with_session(work).map_err(crate::errors::raise)
}

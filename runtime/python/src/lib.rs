//! Grapnel's Python hook engine: CPython with PBS's `pbs` module.
//!
//! The module is a binding over [`Session`](grapnel_hook_api::session::Session), and knows no attribute, method or
//! event by name. What every call touches is in Rust. The subclasses of `str`, `int` and `dict` are in `embedded/`.

mod accounts;
mod audit;
mod context;
mod convert;
mod ending;
mod environment;
mod errors;
mod interpreter;
mod module;
mod object;
mod output;
mod reset;
mod resources;
mod script;
mod size;
mod text;
mod views;

use std::path::PathBuf;

use grapnel_hook_api::Failure;
use grapnel_runtime::engine::{Context, Engine};

use reset::Baseline;
use script::Script;

/// One hook. A process holds at most one, since it has one interpreter.
pub struct Python {
    script: Script,
    baseline: Baseline,
}

impl Engine for Python {
    fn needs() -> Vec<PathBuf> {
        // If the interpreter does not start, `load` says why.
        interpreter::start().map(|()| interpreter::folders()).unwrap_or_default()
    }

    fn load(context: Context) -> Result<Self, String> {
        interpreter::start()?;
        interpreter::hold();
        context::install(context)?;
        pyo3::Python::attach(|py| {
            let script = Script::compile(py)?;
            let prepare = || {
                module::install(py)?;
                environment::install(py)?;
                if context::get().hook.sandbox {
                    accounts::install(py)?;
                }
                let baseline = Baseline::take(py)?;
                audit::install(py).map(|()| baseline)
            };
            let baseline = prepare().map_err(|error| format!("the pbs module could not be set up: {error}"))?;
            Ok(Self { script, baseline })
        })
    }

    fn call(&mut self) -> Result<(), Failure> {
        pyo3::Python::attach(|py| {
            let ending = self.script.run(py);
            let restored = self.baseline.restore(py).map_err(|error| ending::failure(py, &error));
            ending.and(restored)
        })
    }
}

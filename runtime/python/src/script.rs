//! The hook's code: compiled once, and run with new globals at each call.

use grapnel_hook_api::Failure;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use pyo3::{ffi, intern};

use crate::{context, ending, views};

pub struct Script {
    code: Py<PyAny>,
    /// What each call's globals start as.
    globals: Py<PyDict>,
    process: u32,
}

/// The name that tracebacks show.
pub fn filename() -> String {
    format!("{}.py", context::get().hook.name)
}

fn source(py: Python<'_>) -> Bound<'_, PyBytes> {
    PyBytes::new(py, &context::get().hook.source)
}

/// Gives tracebacks the lines of a hook, which has no file.
#[pyclass(frozen, module = "_pbs")]
pub struct Loader;

#[pymethods]
impl Loader {
    fn get_source<'py>(&self, py: Python<'py>, _module: &str) -> PyResult<Bound<'py, PyAny>> {
        py.import("_frozen_importlib_external")?.call_method1("decode_source", (source(py),))
    }
}

impl Script {
    pub fn compile(py: Python<'_>) -> Result<Self, String> {
        let compile = || {
            let builtins = py.import("builtins")?;
            let code = builtins.call_method1("compile", (source(py), filename(), "exec", 0, true))?;
            let globals = PyDict::new(py);
            // PBS's hooks test for this name, and keep their self-tests under `__main__`.
            globals.set_item(intern!(py, "__name__"), "builtins")?;
            globals.set_item(intern!(py, "__builtins__"), builtins.dict())?;
            globals.set_item(intern!(py, "__loader__"), Loader)?;
            Ok(Self { code: code.unbind(), globals: globals.unbind(), process: std::process::id() })
        };
        compile().map_err(|error| ending::compile_error(py, &error, source(py)))
    }

    pub fn run(&self, py: Python<'_>) -> Result<(), Failure> {
        let globals = self.globals.bind(py).copy().map_err(|error| ending::failure(py, &error))?;
        // SAFETY: a code object and a dictionary, both live. The result is a new reference, or null with an error set.
        let result = unsafe {
            Bound::from_owned_ptr_or_err(
                py,
                ffi::PyEval_EvalCode(self.code.as_ptr(), globals.as_ptr(), globals.as_ptr()),
            )
        };
        if std::process::id() != self.process {
            // SAFETY: this is a child that the hook forked. It must not go on to answer the server.
            unsafe { libc::_exit(ending::exit_status(py, result.err())) }
        }
        let ending = ending::settle(py, result.err());
        views::clear();
        // Functions and their globals hold each other, so without this an open file would wait for the collector to
        // flush it. The last name goes first, so that finalizers still find the modules.
        for name in globals.keys().iter().rev() {
            let _ = globals.del_item(name);
        }
        ending
    }
}

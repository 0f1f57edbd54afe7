//! The process's environment, which each call may change and none inherits.
//!
//! The C library's `setenv` keeps every value that it was ever given, so `os.putenv` is replaced with a function
//! that owns its strings and frees them after the call.

use std::collections::BTreeMap;
use std::ffi::{CString, OsString};
use std::os::unix::ffi::OsStrExt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use crate::context;
use crate::convert::to_bytes;

struct Change {
    original: Option<OsString>,
    /// `NAME=value`, to which the environment points.
    entry: Option<CString>,
}

fn changes() -> MutexGuard<'static, BTreeMap<Vec<u8>, Change>> {
    static CHANGES: Mutex<BTreeMap<Vec<u8>, Change>> = Mutex::new(BTreeMap::new());
    CHANGES.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn install(py: Python<'_>) -> PyResult<()> {
    let context = context::get();
    assign_lasting(b"TMPDIR", Some(context.private_folder.as_os_str()));
    assign_lasting(b"PBS_HOOK_CONFIG_FILE", context.config_file.as_ref().map(|path| path.as_os_str()));

    // The interpreter may have started before the worker had its last environment.
    let os = py.import("os")?;
    let copy = os.getattr("environ")?.getattr("_data")?.cast_into::<PyDict>()?;
    copy.clear();
    for (name, value) in std::env::vars_os() {
        copy.set_item(PyBytes::new(py, name.as_bytes()), PyBytes::new(py, value.as_bytes()))?;
    }
    py.import("time")?.call_method0("tzset")?;
    os.setattr("putenv", wrap_pyfunction!(putenv, py)?)?;
    os.setattr("unsetenv", wrap_pyfunction!(unsetenv, py)?)
}

/// Undoes the call's changes. False if there were none.
pub fn restore(py: Python<'_>) -> PyResult<bool> {
    let changes = std::mem::take(&mut *changes());
    for (name, change) in &changes {
        assign_lasting(name, change.original.as_deref());
    }
    if changes.contains_key(b"TZ".as_slice()) {
        py.import("time")?.call_method0("tzset")?;
    }
    Ok(!changes.is_empty())
}

fn assign_lasting(name: &[u8], value: Option<&std::ffi::OsStr>) {
    let name = std::ffi::OsStr::from_bytes(name);
    // SAFETY: the interpreter's lock is held, under which all of Python's own use of the environment happens too.
    unsafe {
        match value {
            Some(value) => std::env::set_var(name, value),
            None => std::env::remove_var(name),
        }
    }
}

#[pyfunction]
fn putenv(name: &Bound<'_, PyAny>, value: &Bound<'_, PyAny>) -> PyResult<()> {
    change(to_bytes(name)?, Some(&to_bytes(value)?))
}

#[pyfunction]
fn unsetenv(name: &Bound<'_, PyAny>) -> PyResult<()> {
    change(to_bytes(name)?, None)
}

fn change(name: Vec<u8>, value: Option<&[u8]>) -> PyResult<()> {
    if !grapnel_hook_api::Vars::is_valid(&name, value.unwrap_or_default()) {
        return Err(PyValueError::new_err("illegal environment variable name or value"));
    }
    let entry = value.map(|value| CString::new([&name, b"=".as_slice(), value].concat())).transpose()?;
    let original = std::env::var_os(std::ffi::OsStr::from_bytes(&name));
    match &entry {
        // SAFETY: as in `assign_lasting`. The entry is kept until the variable has been given another value.
        Some(entry) if unsafe { libc::putenv(entry.as_ptr().cast_mut()) } != 0 => {
            return Err(std::io::Error::last_os_error().into());
        }
        Some(_) => {}
        None => assign_lasting(&name, None),
    }
    changes().entry(name).or_insert(Change { original, entry: None }).entry = entry;
    Ok(())
}

//! Puts the `pbs` module together.
//!
//! `_pbs` holds what is written in Rust. The embedded modules build on it, and `pbs` gets the public names of all.

use std::path::Path;

use grapnel_hook_api::session::Handle;
use grapnel_hook_api::{Kind, LogLine, constants};
use pyo3::exceptions::{PyNotImplementedError, PySystemExit};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{IntoPyDict, PyDict, PyList};

use crate::context::{self, with_session};
use crate::convert::{self, shown};
use crate::interpreter::embedded;
use crate::{audit, errors, object, output, resources, size, text};

/// The places where PBS keeps parts of its module. Here each is the whole.
const ALIASES: [&str; 5] = ["_pbs_v1", "pbs.v1", "pbs.v1._base_types", "pbs.v1._exc_types", "pbs.v1._svr_types"];

pub fn install(py: Python<'_>) -> PyResult<()> {
    let modules = py.import("sys")?.getattr("modules")?;
    let (pbs, native) = (PyModule::new(py, "pbs")?, PyModule::new(py, "_pbs")?);
    modules.set_item("pbs", &pbs)?;
    modules.set_item("_pbs", &native)?;

    export_functions(&pbs)?;
    export_constants(&pbs)?;
    export_settings(&pbs)?;
    errors::export(&pbs)?;
    object::export(&pbs)?;
    size::export(&pbs)?;
    pbs.add_class::<resources::ResourceMap>()?;

    audit::export(&native)?;
    output::export(&native)?;
    text::export(&native)?;
    let (values, maps) = (embedded!(py, "_pbs_values")?, embedded!(py, "_pbs_maps")?);
    for part in [&values, &maps] {
        for name in part.getattr("__all__")?.extract::<Vec<String>>()? {
            pbs.add(&name, part.getattr(&name)?)?;
        }
    }
    convert::install(&values, &maps)?;

    for alias in ALIASES {
        modules.set_item(alias, &pbs)?;
        if let Some((_, member)) = alias.rsplit_once('.') {
            pbs.setattr(member, &pbs)?;
        }
    }
    let spec = py.import("_frozen_importlib")?.call_method1("ModuleSpec", ("pbs", py.None()))?;
    // Each `import pbs` asks for this, and would otherwise raise and drop an exception.
    spec.setattr("_initializing", false)?;
    pbs.setattr("__spec__", spec)?;
    pbs.setattr("__path__", PyList::empty(py))
}

fn export_functions(pbs: &Bound<'_, PyModule>) -> PyResult<()> {
    pbs.add_function(wrap_pyfunction!(event, pbs)?)?;
    pbs.add_function(wrap_pyfunction!(server, pbs)?)?;
    pbs.add_function(wrap_pyfunction!(logmsg, pbs)?)?;
    pbs.add_function(wrap_pyfunction!(logjobmsg, pbs)?)?;
    pbs.add_function(wrap_pyfunction!(get_local_nodename, pbs)?)?;
    pbs.add_function(wrap_pyfunction!(get_pbs_conf, pbs)?)?;
    pbs.add_function(wrap_pyfunction!(get_hook_config_file, pbs)?)?;
    pbs.add_function(wrap_pyfunction!(now, pbs)?)?;
    pbs.add_function(wrap_pyfunction!(reboot, pbs)?)
}

fn export_constants(pbs: &Bound<'_, PyModule>) -> PyResult<()> {
    for (name, number) in constants::all() {
        pbs.add(name, number)?;
    }
    for (name, prefix) in constants::REVERSE_MAPS {
        pbs.add(name, constants::reverse(prefix).into_py_dict(pbs.py())?)?;
    }
    Ok(())
}

fn export_settings(pbs: &Bound<'_, PyModule>) -> PyResult<()> {
    pbs.add("hook_config_filename", get_hook_config_file())?;
    pbs.add("pbs_conf", get_pbs_conf(pbs.py())?)?;
    // Hooks work out PBS_EXEC from where the module is.
    let exec = context::get().pbs_conf.get("PBS_EXEC").map_or("/", String::as_str);
    pbs.setattr("__file__", Path::new(exec).join("lib/python/altair/pbs/__init__.py").into_os_string())
}

#[pyfunction]
fn event(py: Python<'_>) -> PyResult<&Bound<'_, PyAny>> {
    static EVENT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    Ok(EVENT.get_or_try_init(py, || object::wrap(py, Handle::EVENT, Kind::Event).map(Bound::unbind))?.bind(py))
}

#[pyfunction]
fn server(py: Python<'_>) -> PyResult<&Bound<'_, PyAny>> {
    static SERVER: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    Ok(SERVER.get_or_try_init(py, || object::wrap(py, Handle::SERVER, Kind::Server).map(Bound::unbind))?.bind(py))
}

#[pyfunction]
fn logmsg(loglevel: i64, message: &Bound<'_, PyAny>) -> PyResult<()> {
    output::log(loglevel, shown(message)?.into());
    Ok(())
}

#[pyfunction]
fn logjobmsg(jobid: &Bound<'_, PyAny>, message: &Bound<'_, PyAny>) -> PyResult<()> {
    let line = LogLine { level: constants::LOG_DEBUG, job: Some(shown(jobid)?), text: shown(message)?.into() };
    with_session(|session| session.log(line));
    Ok(())
}

#[pyfunction]
fn get_local_nodename() -> String {
    with_session(|session| session.local_host().into())
}

#[pyfunction]
fn get_pbs_conf(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
    context::get().pbs_conf.iter().into_py_dict(py)
}

#[pyfunction]
fn get_hook_config_file() -> Option<&'static std::ffi::OsStr> {
    context::get().config_file.as_deref().map(Path::as_os_str)
}

/// The time of the event, which in a test or a replay is not the machine's.
#[pyfunction]
fn now() -> i64 {
    with_session(|session| session.invocation().now)
}

/// Ends the hook and keeps its edits, as on PBS. The hosts share one machine, so the log says that none is rebooted.
#[pyfunction]
#[pyo3(signature = (reboot_cmd = ""))]
fn reboot(reboot_cmd: &str) -> PyResult<()> {
    if !with_session(|session| session.invocation().event.is_on_host()) {
        return Err(PyNotImplementedError::new_err("reboot() belongs to the events on hosts"));
    }
    let host = get_local_nodename();
    output::log(constants::LOG_ERROR, format!("pbs.reboot({reboot_cmd:?}): Grapnel does not reboot {host}"));
    Err(PySystemExit::new_err(()))
}

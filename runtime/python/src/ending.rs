//! What the way in which the hook's code ended means: a verdict, or a failure with its line and traceback.

use grapnel_hook_api::{Failure, FailureKind, Verdict};
use pyo3::exceptions::{PyMemoryError, PySystemExit};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyInt};

use crate::context::{self, with_session};
use crate::convert::shown;
use crate::interpreter::embedded;
use crate::{script, views};

/// `sys.exit` with anything but nothing or 0 rejects, unless the hook has given its verdict already.
pub fn settle(py: Python<'_>, error: Option<PyErr>) -> Result<(), Failure> {
    if let Some(error) = error.as_ref().filter(|error| !error.is_instance_of::<PySystemExit>(py)) {
        return Err(failure(py, error));
    }
    if with_session(|session| session.has_verdict()) {
        return Ok(());
    }
    let settled = views::write_back(py).and_then(|()| error.map_or(Ok(None), |exit| complaint(py, &exit)));
    if let Some(message) = settled.map_err(|error| failure(py, &error))? {
        with_session(|session| session.decide(Verdict::Reject(message)));
    }
    Ok(())
}

fn complaint(py: Python<'_>, exit: &PyErr) -> PyResult<Option<String>> {
    let code = exit.value(py).getattr(intern!(py, "code"))?;
    Ok(if code.is_none() || code.eq(0)? {
        None
    } else if code.is_instance_of::<PyInt>() {
        Some(format!("hook '{}' exited with status {code}", context::get().hook.name))
    } else {
        Some(shown(&code)?.into())
    })
}

/// The status of a forked child that reached the end of the hook.
pub fn exit_status(py: Python<'_>, error: Option<PyErr>) -> i32 {
    let code = |exit: PyErr| exit.value(py).getattr("code")?.extract::<Option<i32>>();
    error.map_or(Ok(None), code).map_or(1, Option::unwrap_or_default)
}

pub fn failure(py: Python<'_>, error: &PyErr) -> Failure {
    let kind = if error.is_instance_of::<PyMemoryError>(py) { FailureKind::Memory } else { FailureKind::Exception };
    let place = last_line(py, error).ok().flatten().map(|line| format!("line {line}: ")).unwrap_or_default();
    let summary = error.to_string();
    let summary = summary.lines().next().unwrap_or_default().trim_end_matches([':', ' ']);
    let arguments = (error.value(py), error.traceback(py), script::filename(), script::Loader);
    let detail = diagnosis(py).and_then(|module| shown(&module.call_method1("format_traceback", arguments)?));
    Failure { kind, message: format!("{place}{summary}"), detail: detail.unwrap_or_default().into() }
}

/// The innermost line of the hook itself.
fn last_line(py: Python<'_>, error: &PyErr) -> PyResult<Option<u32>> {
    let (mut step, mut line, filename) = (error.traceback(py).map(Bound::into_any), None, script::filename());
    while let Some(entry) = step.filter(|entry| !entry.is_none()) {
        if entry.getattr("tb_frame")?.getattr("f_code")?.getattr("co_filename")?.eq(&filename)? {
            line = entry.getattr("tb_lineno")?.extract()?;
        }
        step = Some(entry.getattr("tb_next")?);
    }
    Ok(line)
}

pub fn compile_error(py: Python<'_>, error: &PyErr, source: Bound<'_, PyBytes>) -> String {
    let described = diagnosis(py)
        .and_then(|module| shown(&module.call_method1("describe_compile_error", (error.value(py), source))?));
    described.map_or_else(|_| error.to_string(), Into::into)
}

/// Loaded at the first failure, since its imports would double a worker's start.
fn diagnosis(py: Python<'_>) -> PyResult<&Bound<'_, PyModule>> {
    static MODULE: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    Ok(MODULE.get_or_try_init(py, || embedded!(py, "_pbs_diagnosis").map(Bound::unbind))?.bind(py))
}

//! The parsers behind `pbs.select`, `pbs.duration` and the other classes of `embedded/_pbs_values.py`.

use grapnel_hook_api::{Chunk, Duration, ErrorKind, ExecVnode, Growth, Refusal, Select, Syntax, ToText, Type};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::context::ask;
use crate::convert::{from_python, shown, to_python};
use crate::errors::{BadAttributeValueError, BadResourceValueError};
use crate::resources::ResourceMap;

pub fn export(native: &Bound<'_, PyModule>) -> PyResult<()> {
    native.add("CHECKED_CLASSES", Syntax::CLASSES.iter().map(|(_, name)| *name).collect::<Vec<_>>())?;
    native.add_function(wrap_pyfunction!(read_text, native)?)?;
    native.add_function(wrap_pyfunction!(read_seconds, native)?)?;
    native.add_function(wrap_pyfunction!(read_flag, native)?)?;
    native.add_function(wrap_pyfunction!(split_select, native)?)?;
    native.add_function(wrap_pyfunction!(join_select, native)?)?;
    native.add_function(wrap_pyfunction!(increment_select, native)?)?;
    native.add_function(wrap_pyfunction!(split_exec_vnode, native)?)
}

const JOB_NAME_CLASS: &str = "name";

pub fn class_name(syntax: Syntax) -> Option<&'static str> {
    match syntax {
        Syntax::Plain => None,
        Syntax::Class(name) => Some(name),
        Syntax::JobName => Some(JOB_NAME_CLASS),
        _ => Syntax::CLASSES.iter().find(|(known, _)| *known == syntax).map(|(_, name)| *name),
    }
}

/// Checks the text for an instance of the class of this name.
#[pyfunction]
fn read_text<'py>(class: &str, value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyString>> {
    let other = if class == JOB_NAME_CLASS { Syntax::JobName } else { Syntax::Plain };
    let syntax = Syntax::CLASSES.iter().find(|(_, name)| *name == class).map_or(other, |(syntax, _)| *syntax);
    let text = shown(value)?;
    let read = match syntax {
        _ if value.is_none() => Err(format!("pbs.{class} takes text, not None")),
        Syntax::Place => ask(|session| session.defs())?.check_place(&text).and_then(|_| syntax.read(&text)),
        _ if syntax.is_item() => Type::List(syntax).parse(&text).map(|items| items.to_text()),
        _ => syntax.read(&text),
    };
    read.map(|text| PyString::new(value.py(), &text)).map_err(|cause| match syntax {
        Syntax::Select | Syntax::Place | Syntax::Software => BadResourceValueError::new_err(cause),
        _ => BadAttributeValueError::new_err(cause),
    })
}

#[pyfunction]
fn read_seconds(text: &str) -> PyResult<i64> {
    text.parse().map(|duration: Duration| duration.seconds()).map_err(BadResourceValueError::new_err)
}

#[pyfunction]
fn read_flag(text: &str) -> PyResult<bool> {
    Type::Bool.parse(text).map(|flag| flag.as_bool() == Some(true)).map_err(BadAttributeValueError::new_err)
}

fn refused(refusal: Refusal) -> PyErr {
    BadResourceValueError::new_err(refusal.reason().to_owned())
}

/// Each kind of chunk's count, resources and text.
#[pyfunction]
fn split_select<'py>(py: Python<'py>, text: &str) -> PyResult<Vec<(u32, Bound<'py, PyDict>, String)>> {
    let defs = ask(|session| session.defs())?;
    let split = |chunk: &Chunk| {
        let resources = PyDict::new(py);
        for (name, _) in &chunk.resources {
            let (name, value) = chunk.typed(name, &defs);
            resources.set_item(name, to_python(py, &value, Type::Text(Syntax::Plain))?)?;
        }
        Ok((chunk.count, resources, chunk.to_string()))
    };
    Select::parse(text).map_err(refused)?.chunks.iter().map(split).collect()
}

/// The reverse of [`split_select`]. A chunk's text says only how it was spelt.
#[pyfunction]
fn join_select(chunks: Vec<(Bound<'_, PyAny>, Bound<'_, PyDict>, String)>) -> PyResult<String> {
    let defs = ask(|session| session.defs())?;
    let join = |(count, resources, text): &(Bound<'_, PyAny>, Bound<'_, PyDict>, String)| {
        let count =
            count.extract().map_err(|_| BadResourceValueError::new_err(format!("{count} is not a chunk count")))?;
        let mut chunk = Chunk::new(count, Select::parse(text).map_err(refused)?.chunks.swap_remove(0).resources);
        let mut wanted = Vec::new();
        for (name, value) in resources.copy()? {
            if let Some(value) = from_python(&value, ErrorKind::BadResourceValueType)? {
                wanted.push((shown(&name)?, value.to_text()));
            }
        }
        chunk.revise(wanted, &defs);
        Ok(chunk)
    };
    Select { chunks: chunks.iter().map(join).collect::<PyResult<_>>()? }.spell().map(Into::into).map_err(refused)
}

/// `spec` is one growth for every kind of chunk, or a dictionary of them by position.
#[pyfunction]
fn increment_select(text: &str, spec: &Bound<'_, PyAny>) -> PyResult<String> {
    let select = Select::parse(text).map_err(refused)?;
    let growth_at = |position: usize| match spec.cast::<PyDict>() {
        Ok(specs) => specs.get_item(position)?.map_or(Ok(Growth::By(0)), |spec| growth(&spec)),
        Err(_) => growth(spec),
    };
    let growths = (0..select.chunks.len()).map(growth_at).collect::<PyResult<Vec<_>>>()?;
    Ok(select.increment(|position| growths[position]).to_string())
}

fn growth(spec: &Bound<'_, PyAny>) -> PyResult<Growth> {
    shown(spec)?.parse().map_err(PyValueError::new_err)
}

#[pyfunction]
fn split_exec_vnode(text: &str) -> PyResult<Vec<(String, ResourceMap)>> {
    let defs = ask(|session| session.defs())?;
    let exec_vnode: ExecVnode = text.parse().map_err(BadAttributeValueError::new_err)?;
    let split = exec_vnode.chunks.into_iter().flatten().map(|share| {
        let chunk = Chunk::new(1, share.resources);
        let typed = chunk.resources.iter().map(|(name, _)| chunk.typed(name, &defs));
        (share.vnode.into(), ResourceMap::loose(typed.map(|(name, value)| (name.into(), value)).collect()))
    });
    Ok(split.collect())
}

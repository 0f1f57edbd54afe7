//! The lists and dictionaries through which a hook edits its event.
//!
//! Within a call, reading one twice gives the same Python object. Those of the embedded classes write each change
//! through. A plain list or dictionary is compared with what the session has when the hook ends.

use std::sync::{Mutex, MutexGuard, PoisonError};

use grapnel_hook_api::session::Handle;
use grapnel_hook_api::{Attr, ErrorKind, Kind, Role, Text, Type, Value};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyList};

use crate::context::{ask, with_session};
use crate::convert::{self, classes, from_bytes, from_python, to_bytes};
use crate::object::{self, Object};

struct View {
    owner: Handle,
    name: Text,
    object: Py<PyAny>,
    /// For a plain list or dictionary, what the session has.
    written: Option<Value>,
}

/// The variables of further jobs are made anew at each read, so that a walk over all jobs stays linear.
const MAX_VIEWS_OF_VARIABLES: usize = 256;

/// No view is dropped under this lock: a finalizer could ask for it.
fn views() -> MutexGuard<'static, Vec<View>> {
    static VIEWS: Mutex<Vec<View>> = Mutex::new(Vec::new());
    VIEWS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl View {
    fn shows(&self, owner: Handle, name: &str) -> bool {
        self.owner == owner && self.name.eq_ignore_ascii_case(name)
    }
}

pub fn known<'py>(py: Python<'py>, owner: Handle, name: &str) -> Option<Bound<'py, PyAny>> {
    views().iter().find(|view| view.shows(owner, name)).map(|view| view.object.bind(py).clone())
}

pub fn keep(owner: Handle, name: &str, object: &Bound<'_, PyAny>) {
    views().push(View { owner, name: name.into(), object: object.clone().unbind(), written: None });
}

/// After an assignment, a list or dictionary that was assigned is the view.
pub fn assigned(owner: Handle, kind: Kind, name: &str, object: &Bound<'_, PyAny>, value: Option<Value>) {
    let replaced: Vec<_> = views().extract_if(.., |view| view.shows(owner, name)).collect();
    drop(replaced);
    let mutable = object.is_instance_of::<PyList>() || object.is_instance_of::<PyDict>();
    if mutable && Attr::named(kind, name).is_some_and(|attr| matches!(attr.value_type(), Type::Sequence | Type::Vars)) {
        views().push(View { owner, name: name.into(), object: object.clone().unbind(), written: value });
    }
}

pub fn write_back(py: Python<'_>) -> PyResult<()> {
    let watched = |view: &View| Some((view.owner, view.name.clone(), view.written.clone()?, view.object.clone_ref(py)));
    let watched: Vec<_> = views().iter().filter_map(watched).collect();
    for (owner, name, written, object) in watched {
        let value = from_python(object.bind(py), ErrorKind::BadAttributeValueType)?;
        if value != Some(written) {
            ask(|session| session.set(owner, &name, value.clone()))?;
            views().iter_mut().filter(|view| view.shows(owner, &name)).for_each(|view| view.written = value.clone());
        }
    }
    Ok(())
}

pub fn clear() {
    let old = std::mem::take(&mut *views());
    drop(old);
}

pub fn sequence<'py>(
    py: Python<'py>,
    owner: Handle,
    kind: Kind,
    name: &str,
    value: Value,
) -> PyResult<Bound<'py, PyAny>> {
    if let Some(list) = known(py, owner, name) {
        return Ok(list);
    }
    let list = convert::to_python(py, &value, Type::Sequence)?;
    if with_session(|session| session.is_editable(owner, name)) {
        assigned(owner, kind, name, &list, Some(value));
    }
    Ok(list)
}

pub fn variables(py: Python<'_>, owner: Handle, attr: Attr) -> PyResult<Bound<'_, PyAny>> {
    if let Some(view) = known(py, owner, attr.name()) {
        return Ok(view);
    }
    let view = classes(py).variables.bind(py).call1((VariableWriter { owner, attr },))?;
    let entries = view.cast::<PyDict>()?;
    for (name, value) in ask(|session| session.variables(owner, attr))?.iter() {
        entries.set_item(from_bytes(py, name), from_bytes(py, value))?;
    }
    if views().len() < MAX_VIEWS_OF_VARIABLES {
        keep(owner, attr.name(), &view);
    }
    Ok(view)
}

pub fn members(py: Python<'_>, role: Role) -> PyResult<Bound<'_, PyAny>> {
    let members = with_session(|session| session.members(role));
    let wrapped = members.iter().map(|(name, handle)| Ok((name.as_str(), object::wrap(py, *handle, role.def().kind)?)));
    let entries = wrapped.collect::<PyResult<Vec<_>>>()?.into_py_dict(py)?;
    classes(py).members.bind(py).call1((entries, MemberWriter(role)))
}

#[pyclass(frozen, module = "_pbs")]
struct VariableWriter {
    owner: Handle,
    attr: Attr,
}

#[pymethods]
impl VariableWriter {
    fn __call__(&self, name: &Bound<'_, PyAny>, value: Option<&Bound<'_, PyAny>>) -> PyResult<()> {
        let (name, value) = (to_bytes(name)?, value.map(to_bytes).transpose()?);
        ask(|session| session.set_variable(self.owner, self.attr, &name, value.as_deref()))
    }
}

#[pyclass(frozen, module = "_pbs")]
struct MemberWriter(Role);

#[pymethods]
impl MemberWriter {
    fn __call__(&self, name: &str, member: &Bound<'_, Object>) -> PyResult<()> {
        ask(|session| session.add_member(self.0, name, member.get().handle))
    }
}
